/* Functions that can fail return 0 or -1 and describe the failure in a struct error. */
#pragma once

#include "landfall/base/mem.h"

struct error {
    char text[1024];
};

/* The arguments may point into err->text, to put context around an earlier message. */
void error_set(struct error *err, const char *format, ...) PRINTF_LIKE(2, 3);

/* Sets the error and yields -1: `return fail(err, ...)`. */
#define fail(...) (error_set(__VA_ARGS__), error_status())

static inline int error_status(void)
{
    return -1;
}
