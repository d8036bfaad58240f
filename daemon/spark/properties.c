/* spark-defaults.conf, read as java.util.Properties reads it. */
#include "sources.h"

#include <ctype.h>

#define BLANKS " \t\f"

struct reader {
    const char *at;
    int line;
};

static bool at_line_end(const struct reader *reader)
{
    return !*reader->at || *reader->at == '\r' || *reader->at == '\n';
}

/* From the end of a line to the first word of the next. */
static void next_line(struct reader *reader)
{
    reader->at += *reader->at == '\r';
    reader->at += *reader->at == '\n';
    reader->at += strspn(reader->at, BLANKS);
    reader->line++;
}

/* Joins the lines that end in a backslash, and leaves the other escapes as they are. */
static void read_logical_line(struct reader *reader, struct buf *line)
{
    while (!at_line_end(reader)) {
        char byte = *reader->at++;
        if (byte == '\\' && at_line_end(reader)) {
            next_line(reader);
            continue;
        }
        buf_putc(line, byte);
        if (byte == '\\')
            buf_putc(line, *reader->at++);
    }
}

/* Every name and value that a rule compares is ASCII, so other code points stay spelled out. */
static int put_code_point(const char *digits, struct buf *out)
{
    char hex[5] = {0};
    for (int i = 0; i < 4; i++) {
        if (!isxdigit((unsigned char)digits[i]))
            return -1;
        hex[i] = digits[i];
    }
    long code = strtol(hex, NULL, 16);
    if (code > 0 && code < 0x80)
        buf_putc(out, (char)code);
    else
        buf_printf(out, "\\u%s", hex);
    return 0;
}

/* Copies up to the first unescaped byte of `stops`, and returns where that is; NULL on a bad \u. */
static const char *unescape(const char *at, const char *stops, struct buf *out)
{
    static const char letters[] = "tnrf", controls[] = "\t\n\r\f";
    for (; *at && !strchr(stops, *at); at++) {
        if (*at != '\\' || !at[1]) {
            buf_putc(out, *at);
        } else if (*++at == 'u') {
            if (put_code_point(at + 1, out) < 0)
                return NULL;
            at += 4;
        } else {
            const char *letter = strchr(letters, *at);
            buf_putc(out, letter ? controls[letter - letters] : *at);
        }
    }
    return at;
}

static int set_line(struct spark_setup *setup, const char *line)
{
    struct buf key = {0}, value = {0};
    const char *at = unescape(line, BLANKS "=:", &key);
    if (at) {
        at += strspn(at, BLANKS);
        at = unescape(at + (*at == '=' || *at == ':'), "", &value);
    }
    if (at)
        spark_setup_set(setup, buf_text(&key), buf_text(&value));
    buf_free(&key);
    buf_free(&value);
    return at ? 0 : -1;
}

int properties_parse(spark_setups *setups, const char *name, const char *text, struct error *err)
{
    struct spark_setup *setup = spark_setup_new(name);
    vec_push(setups, setup);
    bool any = false;
    for (struct reader reader = {text + strspn(text, BLANKS), 1}; *reader.at; next_line(&reader)) {
        if (at_line_end(&reader) || *reader.at == '#' || *reader.at == '!') {
            reader.at += strcspn(reader.at, "\r\n");
            continue;
        }
        any = true;
        int first = reader.line;
        struct buf line = {0};
        read_logical_line(&reader, &line);
        int status = set_line(setup, buf_text(&line));
        buf_free(&line);
        if (status < 0)
            return fail(err, "%s:%d: \\u needs four hex digits; write a backslash as \\\\", name,
                        first);
    }
    /* A file of comments is Spark's defaults. A file of something else must not pass as that. */
    if (any && !json_object_size(setup->settings) && !setup->dropped.count)
        return fail(err,
                    "%s: no line starts with \"spark.\"; expected a spark-defaults.conf or a "
                    "SparkApplication manifest",
                    name);
    return 0;
}
