/* AWS's dialect of INI. inih splits the settings; it cuts section names at 49 bytes and hides empty
 * sections and indentation, so those are noted as each line is handed to it. */
#include "parse.h"

#include <ctype.h>
#include <ini.h>
#include <pthread.h>

/* A session token is some kilobytes long. */
enum { LINE_BYTES_MAX = 32 * 1024 };

struct parser {
    const char *next, *end;
    enum profile_file file;
    json_t *sections, *section;
    size_t indent;
    char *block; /* the setting without a value that opened a nested block, or NULL */
    size_t block_indent;
    int line;
    const char *problem;
};

static void configure_inih(void)
{
    ini_max_line = LINE_BYTES_MAX;
    ini_allow_multiline = false;
    ini_allow_inline_comments = false;
    ini_stop_on_first_error = true;
}

static char *unquote(char *text)
{
    size_t length = strlen(text);
    if (length < 2 || !strchr("\"'", *text) || text[length - 1] != *text)
        return text;
    text[length - 1] = '\0';
    return text + 1;
}

/* The config file says [default] and [profile dev] where the credentials file says [dev]. */
static char *section_key(enum profile_file file, char *header)
{
    if (file == FILE_CREDENTIALS || same_text(header, "default"))
        return xasprintf("profile %s", header);
    int kind = (int)strcspn(header, " \t");
    const char *name = unquote(text_trim(header + kind));
    return xasprintf("%.*s %s", kind, header, name);
}

static void open_section(struct parser *parser, const char *start)
{
    char *header = xstrndup(start, strcspn(start, "]"));
    char *key = section_key(parser->file, text_trim(header));
    if (!json_object_get(parser->sections, key))
        json_object_set_new_nocheck(parser->sections, key, json_object());
    parser->section = json_object_get(parser->sections, key);
    replace_string(&parser->block, NULL);
    free(header);
    free(key);
}

static char *next_line(char *line, int size, void *arg)
{
    struct parser *parser = arg;
    size_t left = (size_t)(parser->end - parser->next), length = 0;
    if (!left)
        return NULL;
    while (length < left && parser->next[length] != '\n' && parser->next[length] != '\r')
        length++;
    parser->line++;
    if (length >= (size_t)size) {
        parser->problem = "the line is longer than 32 KiB";
        return NULL;
    }
    memcpy(line, parser->next, length);
    line[length] = '\0';
    bool crlf = left - length >= 2 && !memcmp(parser->next + length, "\r\n", 2);
    parser->next += length + (length < left) + crlf;
    parser->indent = strspn(line, " \t");
    if (line[parser->indent] == '[')
        open_section(parser, line + parser->indent + 1);
    return line;
}

/* Drops a trailing comment and quotes, as the Go SDK does. */
static char *plain_value(char *value)
{
    for (char *at = value; *at; at++) {
        if (isblank((unsigned char)*at) && (at[1] == '#' || at[1] == ';')) {
            *at = '\0';
            break;
        }
    }
    return unquote(text_trim(value));
}

static int take_setting(void *arg, const char *cut_section, const char *name, const char *value)
{
    (void)cut_section;
    struct parser *parser = arg;
    if (!parser->section) {
        parser->problem = "a setting comes before any [section], such as [default]";
        return 0;
    }
    bool nested = parser->block && parser->indent > parser->block_indent;
    char *key = nested ? xasprintf("%s.%s", parser->block, name) : xstrdup(name);
    for (char *at = key; *at; at++)
        *at = (char)tolower((unsigned char)*at);
    if (!nested) {
        replace_string(&parser->block, *value ? NULL : key);
        parser->block_indent = parser->indent;
    }
    char *copy = xstrdup(value);
    /* A command's quotes and comments are for the shell to read. */
    const char *text = same_text(key, "credential_process") ? copy : plain_value(copy);
    if (*text)
        json_object_set_new_nocheck(parser->section, key, json_string_nocheck(text));
    free(copy);
    free(key);
    return 1;
}

int profile_parse(json_t *sections, enum profile_file file, const char *bytes, size_t length,
                  struct error *err)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, configure_inih);
    struct parser parser = {
        .next = bytes, .end = bytes + length, .file = file, .sections = sections};
    int bad_line = ini_parse_stream(next_line, &parser, take_setting, &parser);
    free(parser.block);
    if (!bad_line && !parser.problem)
        return 0;
    return fail(err, "line %d: %s", parser.line,
                parser.problem ? parser.problem : "expected [section] or name = value");
}
