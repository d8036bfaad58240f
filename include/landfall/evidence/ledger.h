/* The pending uploads under a prefix, followed one by one and grouped into writes. */
#pragma once

#include "landfall/config/config.h"
#include "landfall/evidence/keys.h"

#include <uthash.h>

#define UNKNOWN_BYTES (-1)
/* A plain stream starts an upload only after it has filled a part of at least this size. */
#define PART_BYTES_MIN (5 << 20)

struct listed_upload {
    char *key; /* whole, not relative; owns the id's bytes too */
    const char *id;
    millis initiated; /* 0 if the server gave no date that can be true */
};

/* One complete listing, sorted by key and id, without repeats. */
struct upload_list {
    VEC(struct listed_upload) uploads;
    millis asked;     /* the server's clock when the listing began */
    millis date;      /* the same in whole seconds, as the server gave it */
    bool lower_bound; /* the server may have left uploads out */
};

struct listed_upload listed_upload_new(const char *key, const char *id, millis initiated);
int listed_upload_compare(const void *a, const void *b);
void upload_list_free(struct upload_list *list);

/* What ListParts showed. */
struct parts {
    millis first, last; /* 0 if there is no part */
    int64_t bytes;
    bool undated; /* a part's date cannot be true */
};

enum upload_class { CLASS_IN_FLIGHT, CLASS_DRIFT, CLASS_BASELINE, CLASS_COUNT };
extern const char *const upload_class_names[CLASS_COUNT];

/* The files that share the UUID in a Spark file name, or one upload without such a name. */
struct write {
    uint64_t id; /* 0 for an upload that stands alone */
    char uuid[UUID_LENGTH + 1];
    enum committer committer; /* the likeliest, by the uploads' names */
    int64_t uploads;          /* pending now */
    millis began, first_seen; /* of its first upload */
    millis activity;          /* the newest upload or part */
    millis landed;            /* when a file of it was last seen among the data; 0 if never */
    size_t place;             /* scratch for ledger_summarize */
    UT_hash_handle hh;
};

struct upload {
    struct listed_upload listed;
    struct write *write;
    int64_t task;
    millis began;         /* Initiated, or else the first part or the first sighting */
    millis seen;          /* the last listing that showed it */
    millis parts_checked; /* 0 if never */
    millis last_part;
    int64_t bytes;
    bool unbounded;    /* undated, and there from our first listing: it may be of any age */
    bool parts_failed; /* ListParts has failed for it before */
    bool landed;       /* once gone: its key landed */
};

typedef VEC(struct upload *) upload_refs;

enum { LIFETIME_BUCKETS = 12 };
extern const millis lifetime_bounds[LIFETIME_BUCKETS];

struct lifetimes {
    int64_t within[LIFETIME_BUCKETS], count; /* cumulative */
    millis sum;
};

/* All zeros is a new ledger. */
struct ledger {
    upload_refs pending; /* sorted by key and id */
    upload_refs gone;    /* since the last ledger_settle, sorted likewise */
    struct write *writes;
    int64_t pending_writes; /* of those with a UUID */
    size_t prefix_length;
    millis now;         /* of the last listing */
    millis landed_span; /* how long the latest writes that landed had been at work */
    bool lower_bound, new_write;
    struct lifetimes lifetimes;
};

void ledger_free(struct ledger *ledger);
/* Takes in the part of a listing that lies under the prefix. */
void ledger_update(struct ledger *ledger, const struct upload_list *list, const char *prefix);
/* After the server's clock has gone back: nothing can have happened later than `now`. */
void ledger_rewind(struct ledger *ledger, millis now);
/* Call once the places of the gone uploads have been looked at. */
void ledger_settle(struct ledger *ledger, const struct job_settings *settings);

/* A data object with this whole key has landed. Returns when an upload to that key, now gone, was
 * last seen; or 0. */
millis ledger_note_landing(struct ledger *ledger, const char *key);
/* A data object of this write is there. A write that has just landed is remembered for a while
 * even without pending uploads, as they may show later and compaction may take the file. */
void ledger_note_file(struct ledger *ledger, uint64_t write, bool just_landed);

enum upload_class ledger_class(const struct ledger *ledger, const struct upload *upload,
                               const struct job_settings *settings);
/* Whether the upload's class or size waits on a fresh look at its parts. */
bool ledger_needs_parts(const struct ledger *ledger, const struct upload *upload,
                        const struct job_settings *settings);
/* `parts` is NULL if they could not be listed. */
void ledger_note_parts(struct ledger *ledger, struct upload *upload, const struct parts *parts);
