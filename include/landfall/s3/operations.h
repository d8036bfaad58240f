/* The S3 operations that Landfall uses: what is asked, and what comes back. */
#pragma once

#include "landfall/base/buf.h"
#include "landfall/base/clock.h"

#include <stdbool.h>

enum s3_operation {
    S3_LIST_OBJECTS,
    S3_LIST_UPLOADS,
    S3_LIST_PARTS,
    S3_GET_LIFECYCLE,
    S3_ABORT_UPLOAD,
    S3_OPERATION_COUNT
};

struct s3_operation_info {
    const char *name, *method;
    const char *action;       /* the IAM action that allows it */
    const char *root, *entry; /* elements of its reply */
};

extern const struct s3_operation_info s3_operations[S3_OPERATION_COUNT];

enum { S3_PAGE_KEYS = 1000 };

/* What does not apply is NULL. */
struct s3_request {
    enum s3_operation operation;
    bool directories; /* objects: group keys at the next slash */
    bool ordered;     /* objects: a page that is not in byte order after `after` is a bad reply */
    bool encoded;     /* uploads: ask for percent-encoded keys, as is always done for objects */
    const char *prefix;
    const char *after;              /* objects: only keys beyond this one */
    const char *key, *upload_id;    /* parts and abort */
    const char *marker, *id_marker; /* where the previous page ended */
};

/* An object, upload, part or lifecycle rule. */
struct s3_entry {
    const char *key; /* for a rule, its prefix; empty for a part */
    const char *id;  /* an upload's id or an object's ETag */
    int64_t size;
    int64_t number; /* of a part; for a rule, the days after which it aborts uploads */
    millis time;    /* LastModified or Initiated; an upload may have none */
};

struct s3_page {
    VEC(struct s3_entry) entries; /* of rules, only the enabled ones that abort uploads */
    strings directories;
    bool truncated;
    char *marker, *id_marker;
};

/* Appends the query string, encoded and sorted as SigV4 wants it. */
void s3_put_query(struct buf *query, const struct s3_request *request);

/* A date cannot be true if it lies in the future or before multipart uploads existed, which is
 * where some emulators' constant dates lie. Returns the date, or 0. */
millis s3_believe(millis date, millis now);
