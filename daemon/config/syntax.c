#include "landfall/config/syntax.h"

#include "landfall/base/text.h"

#include <ctype.h>

#define NAME_BYTES "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-*"
enum { NESTING_MAX = 16 };

/* Each returns where the token ends, or NULL. */

static char *skip_comment(char *at, struct error *err)
{
    if (!starts_with(at, "/*"))
        return strchrnul(at, '\n');
    char *end = strstr(at + 2, "*/");
    if (!end || memmem(at + 2, (size_t)(end + 1 - (at + 2)), "/*", 2)) {
        error_set(err, "this /* comment is not closed%s; close it with */, or use # comments",
                  end ? " before the next /*" : "");
        return NULL;
    }
    return end + 2;
}

static char *skip_string(char *at, const char *previous, struct error *err)
{
    if (previous && *previous == '"') {
        error_set(err, "two strings in a row; put a comma between them, or make them one");
        return NULL;
    }
    for (at++; *at && *at != '"' && *at != '\n'; at++)
        at += *at == '\\' && at[1] && at[1] != '\n';
    if (*at == '"')
        return at + 1;
    error_set(err, "a quote is not closed on this line");
    return NULL;
}

static char *skip_word(char *at, struct error *err)
{
    int length = (int)strspn(at, NAME_BYTES ".");
    int digits = (int)strspn(at, "0123456789");
    if (digits && at[digits] != '.' &&
        (digits != length || digits > 9 || (*at == '0' && digits > 1))) {
        error_set(err,
                  "%.*s: expected a number of at most 9 digits without a leading zero; "
                  "durations and sizes go in quotes, as in \"90s\"",
                  length > 40 ? 40 : length, at);
        return NULL;
    }
    return at + length;
}

static char *skip_token(char *at, const char *previous, struct error *err)
{
    if (*at == '"')
        return skip_string(at, previous, err);
    if (isalnum((unsigned char)*at))
        return skip_word(at, err);
    if (*at == '@')
        error_set(err, "@include is not supported; keep the jobs in one file");
    else if (*at == '\'' || *at & 0x80)
        error_set(err, "%s outside a string; strings take plain double quotes",
                  *at == '\'' ? "a single quote" : "a curly quote, odd space or other non-ASCII");
    else
        return at + 1;
    return NULL;
}

int syntax_screen(char *text, int *line, struct error *err)
{
    char *previous = NULL;
    int depth = 0;
    *line = 1;
    for (char *at = text, *end; *at; at = end) {
        if (isspace((unsigned char)*at)) {
            end = at + 1;
        } else if (*at == '#' || starts_with(at, "//") || starts_with(at, "/*")) {
            end = skip_comment(at, err);
        } else {
            end = skip_token(at, previous, err);
            if (previous && *previous == ',' && (*at == ')' || *at == ']'))
                *previous = ' ';
            depth += !!strchr("({[", *at) - !!strchr(")}]", *at);
            previous = at;
        }
        if (!end)
            return -1;
        if (depth > NESTING_MAX)
            return fail(err, "brackets are nested more than %d deep", NESTING_MAX);
        for (; at < end; at++)
            *line += *at == '\n';
    }
    return 0;
}
