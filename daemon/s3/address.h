/* Where a request goes. */
#pragma once

#include "landfall/base/buf.h"
#include "landfall/s3/settings.h"

struct address {
    const char *scheme;
    struct buf host, path; /* encoded for the wire */
};

/* `key` is NULL for the bucket itself. */
struct address address_of(const struct s3_settings *settings, const char *region,
                          const char *bucket, const char *key);
void address_free(struct address *address);
