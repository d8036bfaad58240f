/* Times, durations, sizes and counts, to and from text. */
#pragma once

#include "landfall/base/clock.h"

/* Returned by value, so that `format_size(n).text` can stand in an argument list. */
struct short_text {
    char text[48];
};

/* Digits only, up to INT64_MAX. */
int parse_count(const char *text, int64_t *count);
/* RFC 3339: 2027-01-02T09:00:00[.123](Z|+01:00|+0100). */
int parse_time(const char *text, millis *time);
/* "500ms", "90s", "1h30m", "1.5h", "7d", "2w"; at most 100 years. */
int parse_duration(const char *text, millis *duration);
/* "512B", "16MiB", "1.5GB". */
int parse_size(const char *text, int64_t *bytes);

/* 2027-01-02T09:00:00Z */
struct short_text format_time(millis time);
/* Exact, in the form that parse_duration reads. */
struct short_text format_duration(millis duration);
/* Rounded down to the two largest units: "3h12m". */
struct short_text format_age(millis duration);
/* Rounded: "1.5 GiB". */
struct short_text format_size(int64_t bytes);
/* "1 upload", "1,200 uploads"; without a noun, the number alone. */
struct short_text format_count(int64_t count, const char *noun);
