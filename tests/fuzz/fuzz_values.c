/* One piece of text as a unit, as every setting's value, and as output. */
#include "fuzz.h"
#include "landfall/base/units.h"
#include "landfall/config/options.h"

static void as_units(const char *text)
{
    int64_t value, again;
    if (parse_duration(text, &value) == 0)
        REQUIRE(parse_duration(format_duration(value).text, &again) == 0 && again == value);
    if (parse_time(text, &value) == 0 && value >= 0 && value < 250000000000 * SECOND)
        REQUIRE(parse_time(format_time(value).text, &again) == 0 &&
                again == value - value % SECOND);
    if (parse_size(text, &value) == 0)
        REQUIRE(value >= 0 && parse_size(format_size(value).text, &again) == 0);
    if (parse_count(text, &value) == 0)
        REQUIRE(value == strtoll(text, NULL, 10) && *format_count(value, "key").text);
}

static void as_settings(const char *text)
{
    struct config config = {0};
    struct job_settings job = {0};
    struct buf out = {0};
    struct error err;
    for (const struct option_spec *option = options; option->name; option++) {
        void *owner = option->scope == SCOPE_TOP ? (void *)&config : &job;
        if (option_set(option, owner, text, &err) == 0)
            option_print(option, owner, &out);
    }
    REQUIRE(!strchr(buf_text(&out), '\n'));
    options_free(&config, SCOPE_TOP);
    options_free(&job, ~(unsigned)SCOPE_TOP);
    buf_free(&out);
}

static void as_output(const char *text)
{
    struct buf safe = {0};
    buf_put_safe(&safe, text);
    REQUIRE(!strpbrk(buf_text(&safe), "\x1b\r\n\a\b"));
    /* jansson is a second judge of UTF-8. */
    json_t *checked = json_string(buf_text(&safe)), *raw = json_string(text);
    REQUIRE(checked && !raw == (text[utf8_valid_length(text)] != '\0'));
    json_decref(checked);
    json_decref(raw);
    buf_free(&safe);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    strings lines = input_lines(data, size);
    vec_each (line, &lines) {
        as_units(*line);
        as_settings(*line);
        as_output(*line);
    }
    strings_free(&lines);
    return 0;
}
