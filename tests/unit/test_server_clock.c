#include "../../daemon/s3/server_clock.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>

#define NOON (1798891200 * SECOND)

/* A reply that takes 20 ms from a server whose clock read NOON + `shift` at 0. */
static bool observe(struct server_clock *clock, millis at, millis shift)
{
    millis stamp = NOON + shift + at + 10;
    return server_clock_observe(clock, stamp - stamp % SECOND, at, at + 20);
}

static void it_closes_in_on_the_server_and_is_never_ahead(void **state)
{
    (void)state;
    for (millis shift = -5 * MINUTE; shift <= 5 * MINUTE; shift += 12345) {
        struct server_clock clock = server_clock_start(0, NOON);
        for (millis at = 0; at < 10 * SECOND; at += 37) {
            assert_true(observe(&clock, at, shift));
            assert_true(clock.trusted <= NOON + shift);
        }
        assert_true(clock.trusted > NOON + shift - 100);
    }
}

static void one_jump_is_not_believed(void **state)
{
    (void)state;
    struct server_clock clock = server_clock_start(0, NOON);
    for (millis at = 0; at < 5 * SECOND; at += SECOND) {
        assert_true(observe(&clock, at, 0));
        assert_false(observe(&clock, at + 100, DAY));
        assert_false(observe(&clock, at + 200, -DAY));
        assert_in_range(clock.trusted, NOON - SECOND, NOON);
    }
}

static void a_second_reply_confirms_a_jump(void **state)
{
    (void)state;
    struct server_clock clock = server_clock_start(0, NOON);
    assert_false(observe(&clock, 0, -DAY));
    assert_in_range(clock.latest, NOON - DAY - SECOND, NOON - DAY);
    assert_true(observe(&clock, 100, -DAY));
    assert_in_range(clock.trusted, NOON - DAY - SECOND, NOON - DAY);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(it_closes_in_on_the_server_and_is_never_ahead),
        cmocka_unit_test(one_jump_is_not_believed),
        cmocka_unit_test(a_second_reply_confirms_a_jump),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
