/* What a job's Spark driver says that it wrote, kept to hold against the bucket. */
#pragma once

#include "landfall/evidence/snapshot.h"
#include "landfall/spark/driver.h"

/* All zeros is a job without a driver. */
struct claims {
    struct spark_driver *driver;
    struct driver_state state;
    VEC(struct claim) recent;
    struct claim standing; /* outlives the driver's memory, and the driver */
};

void claims_free(struct claims *claims);
/* `now` is the S3 server's clock. */
void claims_take_report(struct claims *claims, const struct spark_report *report, millis now);
/* The times of the oldest claim that began after `answered`, and the records of all such. */
struct claim claims_unanswered(struct claims *claims, millis answered);
