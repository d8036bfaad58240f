/* What a ledger amounts to at one moment. */
#pragma once

#include "landfall/evidence/ledger.h"

struct upload_note {
    struct listed_upload listed;
    char write[UUID_LENGTH + 1]; /* empty if it stands alone */
    enum upload_class class;
    millis began;
    bool unbounded;    /* it began at `began` or at any time before */
    bool write_landed; /* another file of its write has */
    int64_t bytes;
};

/* An overdue write with a UUID, none of whose files has landed. */
struct lost_write {
    char uuid[UUID_LENGTH + 1];
    enum committer committer;
    millis began, activity;
    strings partitions; /* "" is the table's own directory */
    int64_t partition_count, files, bytes;
};

/* Overdue uploads that point to a silent no-write. */
struct suspicion {
    int64_t count;
    millis oldest, newest;    /* when they began */
    millis since;             /* when there first were enough of them */
    enum committer committer; /* of the newest */
};

enum { LOST_WRITES_ALARM = 3 };

struct pending {
    int64_t count[CLASS_COUNT];
    millis oldest;               /* 0 if there is none, or it is not known */
    int64_t overdue_bytes;       /* or UNKNOWN_BYTES */
    bool lower_bound;            /* the server leaves uploads out */
    int64_t undecided;           /* uploads of unknown age that may be overdue */
    bool flink;                  /* some upload may be Flink's */
    int64_t litter;              /* uploads in drift whose write partly landed */
    bool retrying;               /* a long batch has crashed, and its retry is still at work */
    struct suspicion unanswered; /* uploads begun after the last landing */
    struct suspicion repeated;   /* lost writes in drift */
    int64_t lost_count;
    VEC(struct lost_write) lost;   /* newest first */
    VEC(struct upload_note) notes; /* oldest first */
};

/* With `everything`, the notes cover all uploads and no list is cut short; otherwise they cover the
 * oldest few that are overdue. */
void ledger_summarize(const struct ledger *ledger, const struct job_settings *settings,
                      millis last_landing, bool everything, struct pending *pending);
void pending_free(struct pending *pending);

/* Whether it is overdue, unacknowledged and of a write that landed nothing. */
bool upload_is_lost(const struct ledger *ledger, const struct upload *upload,
                    const struct job_settings *settings);
