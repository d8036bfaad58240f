/* Lists the parts of the uploads that are about to count as overdue: a fresh part keeps a write in
 * flight, and the sizes show what orphans cost. */
#pragma once

#include "landfall/scan/uploads.h"

struct inspection;

struct inspection_request {
    struct s3_lane *lane; /* for the inspection alone until it ends */
    struct ledger *ledger;
    const struct job_settings *const *settings; /* may be swapped meanwhile */
    bool everything;                            /* all uploads, in flight too, however many */
    scan_done *done;                            /* the inspection is gone when this runs */
    void *arg;
};

/* NULL, and `done` is not called, if no upload needs it. */
struct inspection *inspection_start(const struct inspection_request *request);
/* Never calls `done`. NULL is ignored. */
void inspection_cancel(struct inspection *inspection);
