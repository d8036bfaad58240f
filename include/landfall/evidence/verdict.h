/* The verdict table. */
#pragma once

#include "landfall/evidence/history.h"
#include "landfall/evidence/pending.h"

/* The first that holds wins. */
enum verdict {
    VERDICT_UNKNOWN,
    VERDICT_SILENT_NO_WRITE,
    VERDICT_STALLED,
    VERDICT_LEAKING,
    VERDICT_UNPROVEN,
    VERDICT_LANDING,
    VERDICT_WRITING,
    VERDICT_IDLE,
    VERDICT_COUNT
};

/* Worst first. */
enum severity { SEVERITY_CRITICAL, SEVERITY_UNKNOWN, SEVERITY_WARNING, SEVERITY_OK };

struct verdict_info {
    const char *name;
    enum severity severity;
};
extern const struct verdict_info verdicts[VERDICT_COUNT];

/* A write with rows that Spark calls finished, by the server's clock. */
struct claim {
    millis started, finished;
    int64_t records;
};

/* All that the table asks about, as of one complete poll. */
struct evidence {
    millis now;
    millis watched_since; /* the first poll */
    millis looked_since;  /* every range has been listed since */
    struct totals totals;
    struct changes changes;
    millis last_landing;
    millis expect_every; /* in force; 0 for none */
    struct pending pending;
    struct lifetimes lifetimes;
    struct diagnosis diagnosis;
    struct claim claim; /* the oldest that no landing answers; no records if there is none */
};

struct judgement {
    enum verdict verdict;
    char *reason;
    /* The verdict rests on nothing having landed, and holds only if every range has been listed
     * since this time. A landing after `refuted_after` overturns it. */
    millis needs_look_since, refuted_after;
};

/* The last landing; or if there are objects and none has a true date, when the watch began. */
millis evidence_quiet_since(const struct evidence *evidence);
struct judgement judge_evidence(const struct evidence *evidence,
                                const struct job_settings *settings, enum verdict standing);
