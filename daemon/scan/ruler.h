/* Measures distances between keys in pages, to guess a cut where no directories show one.
 *
 * Keys are read as numbers of mixed radix. Each place has the alphabet that was seen there, so the
 * constant text in a name takes no room and a hex digit takes sixteen steps. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { RULER_DEPTH = 16, RULER_WIDTH = 96 };

struct alphabet {
    uint64_t bits[4];
};

/* By the slashes before the place, and its offset in the component. All zeros is a new ruler. */
struct ruler {
    struct slot {
        struct alphabet seen;
        bool wrapped; /* it has run past its end and begun again, so its alphabet is whole */
    } slots[RULER_DEPTH][RULER_WIDTH];
};

/* Samples come in key order; `previous` may be NULL. */
void ruler_learn(struct ruler *ruler, const char *previous, const char *key);

/* A page from `first` to `last`, with the keys up to `end` still to list. The three share their
 * first `shared` bytes. A NULL end is the end of all keys that start with those. */
struct stretch {
    const char *first, *last, *end;
    size_t shared;
};

double ruler_pages_left(const struct ruler *ruler, const struct stretch *stretch);
/* A key about `pages` pages past the last one and before the end, or NULL. */
char *ruler_cut(const struct ruler *ruler, const struct stretch *stretch, double pages);

size_t common_length(const char *a, const char *b);
