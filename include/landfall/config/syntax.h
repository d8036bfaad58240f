/* Refuses what libconfig would misread without a word: an unclosed comment or quote, which drops
 * the rest of the file; a forgotten comma between strings, which joins them; a number that wraps
 * or that versions read differently; and @include, which can end the process. */
#pragma once

#include "landfall/base/error.h"

/* Blanks out trailing commas, which only some versions take. On failure *line is the place. */
int syntax_screen(char *text, int *line, struct error *err);
