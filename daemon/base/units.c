#include "landfall/base/units.h"

#include "landfall/base/mem.h"

#include <ctype.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <string.h>
#include <time.h>

struct unit {
    const char *name;
    int64_t size;
};

static const struct unit time_units[] = {{"w", 7 * DAY}, {"d", DAY}, {"h", HOUR}, {"m", MINUTE},
                                         {"s", SECOND},  {"ms", 1},  {0}};
static const struct unit size_units[] = {{"B", 1},
                                         {"KiB", 1L << 10},
                                         {"MiB", 1L << 20},
                                         {"GiB", 1L << 30},
                                         {"TiB", 1L << 40},
                                         {"PiB", 1L << 50},
                                         {"kB", 1000},
                                         {"KB", 1000},
                                         {"MB", 1000000},
                                         {"GB", 1000000000},
                                         {0}};

int parse_count(const char *text, int64_t *count)
{
    int64_t value = 0;
    do {
        if (!isdigit((unsigned char)*text) || __builtin_mul_overflow(value, 10, &value) ||
            __builtin_add_overflow(value, *text - '0', &value))
            return -1;
    } while (*++text);
    *count = value;
    return 0;
}

/* Reads `width` digits, then one byte of `then` if that is given. A failure sets *at to NULL. */
static int field(const char **at, int width, const char *then)
{
    int value = 0;
    while (*at && width--) {
        unsigned digit = (unsigned)(**at - '0');
        *at = digit <= 9 ? *at + 1 : NULL;
        value = value * 10 + (int)digit;
    }
    if (*at && then)
        *at = **at && strchr(then, **at) ? *at + 1 : NULL;
    return value;
}

static int parse_zone(const char *at, millis *offset)
{
    if (*at == 'Z' || *at == 'z')
        return at[1] ? -1 : 0;
    if (*at != '+' && *at != '-')
        return -1;
    int sign = *at++ == '-' ? -1 : 1;
    int hours = field(&at, 2, NULL);
    if (at && *at == ':')
        at++;
    int minutes = field(&at, 2, NULL);
    *offset = sign * (hours * HOUR + minutes * MINUTE);
    return at && !*at && hours < 24 && minutes < 60 ? 0 : -1;
}

/* This runs once per listed key, where strptime and timegm would cost as much as the XML. */
int parse_time(const char *text, millis *time)
{
    static const int days_before[] = {0, 31, 59, 90, 120, 151, 181, 212, 243, 273, 304, 334, 365};
    const char *at = text;
    int year = field(&at, 4, "-"), month = field(&at, 2, "-"), day = field(&at, 2, "Tt ");
    int hour = field(&at, 2, ":"), minute = field(&at, 2, ":"), second = field(&at, 2, NULL);
    if (!at || year < 1 || month < 1 || month > 12 || hour > 23 || minute > 59 || second > 60)
        return -1;
    int leap = year % 4 == 0 && (year % 100 != 0 || year % 400 == 0);
    if (day < 1 || day > days_before[month] - days_before[month - 1] + (month == 2 && leap))
        return -1;
    millis fraction = 0, offset = 0;
    if (*at == '.')
        for (int scale = 100; isdigit((unsigned char)*++at); scale /= 10)
            fraction += (*at - '0') * scale;
    if (parse_zone(at, &offset) < 0)
        return -1;
    enum { DAYS_TO_EPOCH = 719162 };
    int past = year - 1;
    millis days = past * 365 + past / 4 - past / 100 + past / 400 - DAYS_TO_EPOCH +
                  days_before[month - 1] + (month > 2 && leap) + day - 1;
    *time = days * DAY + hour * HOUR + minute * MINUTE + second * SECOND + fraction - offset;
    return 0;
}

/* Sums terms such as "1h" and "30 m". */
static int parse_quantity(const char *text, const struct unit *units, double most, int64_t *out)
{
    double total = 0;
    text += strspn(text, " ");
    do {
        char *end;
        double number = strtod(text, &end);
        if (end == text || end != text + strspn(text, "0123456789."))
            return -1;
        text = end + strspn(end, " ");
        size_t length = strcspn(text, "0123456789 ");
        const struct unit *unit = units;
        while (unit->name &&
               (strlen(unit->name) != length || strncmp(unit->name, text, length) != 0))
            unit++;
        if (!unit->name)
            return -1;
        total += number * (double)unit->size;
        text += length + strspn(text + length, " ");
    } while (*text);
    if (total > most)
        return -1;
    *out = llround(total);
    return 0;
}

int parse_duration(const char *text, millis *duration)
{
    return parse_quantity(text, time_units, 36500.0 * DAY, duration);
}

int parse_size(const char *text, int64_t *bytes)
{
    return parse_quantity(text, size_units, 1e18, bytes);
}

struct short_text format_time(millis time)
{
    struct short_text out = {""};
    struct tm parts;
    time_t seconds = time / SECOND;
    if (gmtime_r(&seconds, &parts))
        strftime(out.text, sizeof out.text, "%Y-%m-%dT%H:%M:%SZ", &parts);
    return out;
}

static struct short_text format_units(millis left, int most_units)
{
    struct short_text out = {"0s"};
    int length = 0;
    for (const struct unit *unit = time_units + 1; unit->name && most_units; unit++) {
        if (left >= unit->size)
            length += snprintf(out.text + length, sizeof out.text - (size_t)length, "%" PRId64 "%s",
                               left / unit->size, unit->name);
        left %= unit->size;
        most_units -= length > 0;
    }
    return out;
}

struct short_text format_duration(millis duration)
{
    return format_units(duration, COUNT_OF(time_units));
}

struct short_text format_age(millis duration)
{
    return format_units(duration - duration % SECOND, 2);
}

struct short_text format_size(int64_t bytes)
{
    struct short_text out;
    const struct unit *unit = size_units;
    while (unit[1].size > unit->size && bytes >= unit[1].size)
        unit++;
    snprintf(out.text, sizeof out.text, "%.*f %s", unit->size > 1,
             (double)bytes / (double)unit->size, unit->name);
    return out;
}

struct short_text format_count(int64_t count, const char *noun)
{
    struct short_text out = {""};
    char digits[24];
    size_t length = 0;
    int left = snprintf(digits, sizeof digits, "%" PRId64, count);
    for (const char *digit = digits; *digit; digit++) {
        out.text[length++] = *digit;
        if (--left && left % 3 == 0 && *digit != '-')
            out.text[length++] = ',';
    }
    if (noun)
        snprintf(out.text + length, sizeof out.text - length, " %s%s", noun, count == 1 ? "" : "s");
    return out;
}
