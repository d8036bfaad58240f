/* All that a job has learned of its data objects, beyond which are there now. */
#pragma once

#include "landfall/evidence/cadence.h"
#include "landfall/evidence/committer.h"
#include "landfall/s3/operations.h"

struct totals {
    int64_t objects, bytes, small, largest;
};

void totals_add(struct totals *sum, struct totals more);

struct changes {
    int64_t landed, landed_bytes, removed;
};

/* All zeros is a new history. */
struct history {
    struct ledger ledger;
    struct changes changes;
    millis last_landing;
    struct cadence cadence;
    struct traces traces;
};

enum sighting {
    SIGHTING_FIRST_SCAN,
    SIGHTING_KNOWN,  /* the previous look held it */
    SIGHTING_LANDED, /* it did not */
};

/* Takes in a data object that a listing showed at `now`, and returns its date: for a landing, the
 * earliest that it can have happened. Seeing an object twice does no harm. */
millis history_see(struct history *history, const struct s3_entry *object, enum sighting sighting,
                   millis previous_look, millis now);
/* Counts the lost writes as times at which the job meant to land, so that their outage does not
 * pass for its schedule. */
void history_mark_attempts(struct history *history, const struct job_settings *settings);
/* After the server's clock has gone back: nothing can have happened later than `now`. */
void history_rewind(struct history *history, millis now);
