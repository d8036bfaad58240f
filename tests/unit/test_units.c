#include "landfall/base/mem.h"
#include "landfall/base/units.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

typedef int parser(const char *text, int64_t *value);

static void assert_reads(parser *parse, const char *text, int64_t expected)
{
    int64_t value = 0;
    if (parse(text, &value) < 0 || value != expected)
        fail_msg("\"%s\" gave %lld, not %lld", text, (long long)value, (long long)expected);
}

static void assert_refuses(parser *parse, const char *const *texts)
{
    for (int64_t value; *texts; texts++)
        if (parse(*texts, &value) == 0)
            fail_msg("\"%s\" was taken", *texts);
}
#define REFUSES(parse, ...) assert_refuses(parse, (const char *const[]){__VA_ARGS__, NULL})

static void counts_are_digits_alone(void **state)
{
    (void)state;
    assert_reads(parse_count, "0", 0);
    assert_reads(parse_count, "9223372036854775807", INT64_MAX);
    REFUSES(parse_count, "", "-1", "+1", " 1", "1 ", "1.0", "1e3", "9223372036854775808");
}

static void durations_need_a_unit(void **state)
{
    (void)state;
    assert_reads(parse_duration, "500ms", 500);
    assert_reads(parse_duration, "1h 30m", 90 * MINUTE);
    assert_reads(parse_duration, "1.5h", 90 * MINUTE);
    assert_reads(parse_duration, "2w", 14 * DAY);
    REFUSES(parse_duration, "", "90", "1h30", "h", "-1s", "1M", "1,5h", "1e3s", "0x10s", "infs",
            "1.2.3s", "36501d");
}

static void sizes_tell_binary_from_decimal(void **state)
{
    (void)state;
    assert_reads(parse_size, "16MiB", 16 << 20);
    assert_reads(parse_size, "1.5 GB", 1500000000);
    REFUSES(parse_size, "16", "16M", "16Mb", "9999PiB");
}

static void times_need_a_zone(void **state)
{
    (void)state;
    millis nine = 1798880400 * SECOND;
    assert_reads(parse_time, "2027-01-02T09:00:00Z", nine);
    assert_reads(parse_time, "2027-01-02 09:00:00.123456789z", nine + 123);
    assert_reads(parse_time, "2027-01-02T14:30:00+05:30", nine);
    assert_reads(parse_time, "2027-01-01T23:00:00-1000", nine);
    REFUSES(parse_time, "", "2027-01-02", "2027-01-02T09:00:00", "2027-01-02T09:00:00Z ",
            "2027-02-29T09:00:00Z", "2100-02-29T09:00:00Z", "2027-13-02T09:00:00Z",
            "2027-01-02T24:00:00Z", "2027-01-02T09:00:00+1", "02/01/2027");
}

/* format_time is the C library's calendar, and parse_time is ours. */
static void every_day_of_four_centuries_reads_back(void **state)
{
    (void)state;
    for (millis time = 0; time < 146097 * DAY; time += DAY - SECOND)
        assert_reads(parse_time, format_time(time).text, time);
}

static void numbers_are_written_for_people(void **state)
{
    (void)state;
    assert_string_equal(format_duration(8 * DAY + MINUTE + 5).text, "8d1m5ms");
    assert_string_equal(format_age(3 * HOUR + 12 * MINUTE + 59 * SECOND).text, "3h12m");
    assert_string_equal(format_age(999).text, "0s");
    assert_string_equal(format_size(1023).text, "1023 B");
    assert_string_equal(format_size(3 << 29).text, "1.5 GiB");
    assert_string_equal(format_count(1, "upload").text, "1 upload");
    assert_string_equal(format_count(1200, "upload").text, "1,200 uploads");
    assert_string_equal(format_count(INT64_MIN, NULL).text, "-9,223,372,036,854,775,808");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(counts_are_digits_alone),
        cmocka_unit_test(durations_need_a_unit),
        cmocka_unit_test(sizes_tell_binary_from_decimal),
        cmocka_unit_test(times_need_a_zone),
        cmocka_unit_test(every_day_of_four_centuries_reads_back),
        cmocka_unit_test(numbers_are_written_for_people),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
