/* A growing, NUL-terminated byte string; all zeros is the empty one. */
#pragma once

#include "landfall/base/error.h"

struct buf {
    char *data;
    size_t length, capacity;
};

void buf_add(struct buf *buf, const void *bytes, size_t length);
void buf_puts(struct buf *buf, const char *text);
void buf_putc(struct buf *buf, char byte);
void buf_printf(struct buf *buf, const char *format, ...) PRINTF_LIKE(2, 3);
void buf_truncate(struct buf *buf, size_t length);
const char *buf_text(const struct buf *buf) NEVER_NULL;
/* Hands the bytes to the caller and leaves the buffer empty. */
char *buf_take(struct buf *buf) NEVER_NULL;
void buf_free(struct buf *buf);

/* Reads a text file of at most `limit` bytes into an empty buffer, without a leading UTF-8 BOM.
 * NUL bytes, as in UTF-16, are refused. Errors name the path; after a failed open errno is kept. */
int buf_read_file(struct buf *buf, const char *path, size_t limit, struct error *err);
