/* What the fuzz targets share. */
#pragma once

#include "landfall/base/text.h"

#include <stdio.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* A promise of the code under test; unlike assert() it holds in every build. */
#define REQUIRE(condition) ((condition) ? (void)0 : broken(#condition, __LINE__))

static inline _Noreturn void broken(const char *condition, int line)
{
    fprintf(stderr, "line %d does not hold: %s\n", line, condition);
    abort();
}

/* The input up to its first NUL byte; the caller frees it. */
static inline char *input_text(const uint8_t *data, size_t size)
{
    return xstrndup(size ? (const char *)data : "", size);
}

/* Each line in a block of its own, so that reading past one is seen. */
static inline strings input_lines(const uint8_t *data, size_t size)
{
    strings lines = {0};
    char *text = input_text(data, size), *rest = text;
    while (rest)
        vec_push(&lines, xstrdup(strsep(&rest, "\n")));
    free(text);
    return lines;
}
