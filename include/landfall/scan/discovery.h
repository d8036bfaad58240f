/* Finds the directories that a job's wildcard URL matches. */
#pragma once

#include "landfall/scan/pass.h"

/* Embed it, zeroed. To cancel, cancel the lane; either way, call discovery_clear. */
struct discovery {
    struct s3_lane *lane;                       /* a failure cancels it */
    const struct job_settings *const *settings; /* may be swapped for one with the same URL */
    int64_t limit;
    scan_done *done;
    void *arg;
    strings matches; /* whole prefixes, sorted, once `done` has run without an error */

    VEC(struct level_query *) queries;
    int64_t running, listed;
};

/* Set the first five fields first. A table that has only pending uploads shows in no object
 * listing, so the uploads' directories count as matches too. */
void discovery_start(struct discovery *discovery, const struct upload_list *uploads);
void discovery_clear(struct discovery *discovery);
