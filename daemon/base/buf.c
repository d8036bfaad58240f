#include "landfall/base/buf.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

static void reserve(struct buf *buf, size_t extra)
{
    if (buf->data && buf->length + extra < buf->capacity)
        return;
    buf->capacity = buf->length + buf->length / 2 + extra + 64;
    buf->data = xreallocarray(buf->data, buf->capacity, 1);
}

void buf_add(struct buf *buf, const void *bytes, size_t length)
{
    reserve(buf, length);
    if (length)
        memcpy(buf->data + buf->length, bytes, length);
    buf->length += length;
    buf->data[buf->length] = '\0';
}

void buf_puts(struct buf *buf, const char *text)
{
    buf_add(buf, text, strlen(text));
}

void buf_putc(struct buf *buf, char byte)
{
    buf_add(buf, &byte, 1);
}

void buf_printf(struct buf *buf, const char *format, ...)
{
    for (size_t needed = 0;;) {
        reserve(buf, needed);
        size_t room = buf->capacity - buf->length;
        va_list args;
        va_start(args, format);
        int length = vsnprintf(buf->data + buf->length, room, format, args);
        va_end(args);
        needed = length < 0 ? 0 : (size_t)length;
        if (needed < room) {
            buf->length += needed;
            return;
        }
    }
}

void buf_truncate(struct buf *buf, size_t length)
{
    if (length < buf->length)
        buf->data[buf->length = length] = '\0';
}

const char *buf_text(const struct buf *buf)
{
    return buf->data ? buf->data : "";
}

char *buf_take(struct buf *buf)
{
    char *text = xreallocarray(buf->data, buf->length + 1, 1);
    text[buf->length] = '\0';
    *buf = (struct buf){0};
    return text;
}

void buf_free(struct buf *buf)
{
    free(buf->data);
    *buf = (struct buf){0};
}

int buf_read_file(struct buf *buf, const char *path, size_t limit, struct error *err)
{
    FILE *file = fopen(path, "re");
    if (!file)
        return fail(err, "%s: %m", path);
    char chunk[16384];
    size_t length;
    buf_puts(buf, "");
    while (buf->length <= limit && (length = fread(chunk, 1, sizeof chunk, file)) > 0) {
        size_t bom = !buf->length && length >= 3 && !memcmp(chunk, "\xEF\xBB\xBF", 3) ? 3 : 0;
        buf_add(buf, chunk + bom, length - bom);
    }
    int status = 0;
    if (ferror(file))
        status = fail(err, "%s: %m", path);
    else if (buf->length > limit)
        status = fail(err, "%s: larger than the limit of %zu bytes", path, limit);
    else if (strlen(buf->data) != buf->length)
        status = fail(err, "%s: holds NUL bytes, as UTF-16 does; save it as UTF-8", path);
    fclose(file);
    if (status < 0)
        buf_free(buf);
    errno = 0;
    return status;
}
