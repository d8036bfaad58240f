/* The verdict table, and what each verdict asks to be looked at first. */
#include "evidence_support.h"

static struct judgement judgement;
static char reason[1024];

static void assert_verdict_of(struct evidence evidence, enum verdict expected)
{
    evidence.now = lake.now;
    evidence.watched_since = T0;
    evidence.last_landing = lake.history.last_landing;
    evidence.totals.objects += evidence.last_landing != 0;
    evidence.pending = *summary();
    judgement = judge_evidence(&evidence, &lake.settings, VERDICT_LANDING);
    snprintf(reason, sizeof reason, "%s", judgement.reason);
    free(judgement.reason);
    if (judgement.verdict != expected)
        fail_msg("%s, not %s: %s", verdicts[judgement.verdict].name, verdicts[expected].name,
                 reason);
}

static void assert_verdict(enum verdict expected)
{
    assert_verdict_of((struct evidence){0}, expected);
}

static void assert_says(const char *words)
{
    if (!strstr(reason, words))
        fail_msg("\"%s\" is not in: %s", words, reason);
}

TEST(a_healthy_table_is_landing_writing_or_idle)
{
    list_after(0);
    assert_verdict(VERDICT_IDLE);
    assert_says("typo");
    land("t/a");
    list_after(HOUR);
    assert_verdict(VERDICT_LANDING);
    assert_int_equal(judgement.needs_look_since, 0);
    list_after(1);
    assert_verdict(VERDICT_IDLE);
    assert_int_equal(judgement.needs_look_since, T0 + HOUR);
    begin_write(1, 1, 0);
    list_after(0);
    assert_verdict(VERDICT_WRITING);
}

TEST(an_overdue_upload_is_critical_until_something_lands_after_it)
{
    land("t/a");
    begin_write(1, 65, -MINUTE);
    list_after(17 * MINUTE);
    assert_verdict(VERDICT_SILENT_NO_WRITE);
    assert_says("65 uploads");
    assert_int_equal(judgement.needs_look_since, T0 + 16 * MINUTE);
    assert_int_equal(judgement.refuted_after, T0 + MINUTE);
    see("t/backfill", "e", T0 - DAY, SIGHTING_LANDED, T0);
    list_after(30 * DAY);
    assert_verdict(VERDICT_SILENT_NO_WRITE);
    land("t/b");
    assert_verdict(VERDICT_LANDING);
}

TEST(a_prefix_with_uploads_is_no_typo)
{
    begin_write(1, 1, HOUR);
    list_after(0);
    assert_verdict(VERDICT_SILENT_NO_WRITE);
    assert_says("empty");
    assert_null(strstr(reason, "typo"));
}

TEST(an_acknowledged_incident_is_baseline)
{
    begin_write(1, 2, 20 * MINUTE);
    lake.settings.ignore_uploads_before = T0;
    list_after(0);
    assert_verdict(VERDICT_IDLE);
    assert_says("2 old orphans");
}

TEST(the_third_lost_write_in_drift_is_critical_whatever_lands)
{
    for (int write = 1; write <= 3; write++)
        begin_write(write, 2, (15 - 5 * write) * MINUTE);
    list_after(15 * MINUTE);
    land("t/sibling");
    assert_verdict(VERDICT_LEAKING);
    list_after(1);
    assert_verdict(VERDICT_SILENT_NO_WRITE);
    assert_int_equal(judgement.needs_look_since, T0 + 15 * MINUTE);
    list_after(50 * MINUTE);
    assert_verdict(VERDICT_LEAKING);
}

TEST(uploads_without_a_uuid_are_no_repeated_loss)
{
    begin_at("t/a", T0 - 20 * MINUTE);
    begin_at("t/b", T0 - 30 * MINUTE);
    begin_at("t/c", T0 - 40 * MINUTE);
    list_after(0);
    land("t/d");
    assert_verdict(VERDICT_LEAKING);
}

/* A batch that has run for an hour dies at T0. */
static void crash_long_batch(void)
{
    see("t/yesterday", "e", T0 - DAY, SIGHTING_FIRST_SCAN, 0);
    begin_at(spark_key("", 1, 0), T0 - HOUR);
    begin_at(spark_key("", 1, 1), T0);
}

TEST(a_long_batchs_retry_holds_the_alarm_while_it_works)
{
    crash_long_batch();
    list_after(5 * MINUTE);
    for (int task = 0; task < 18; task++) {
        begin_at(spark_key("", 2, task), lake.now);
        list_after(11 * MINUTE);
        assert_verdict(task < 6 ? VERDICT_LEAKING : VERDICT_WRITING);
    }
    list_after(5 * MINUTE);
    assert_verdict(VERDICT_SILENT_NO_WRITE);
}

TEST(a_batch_that_dies_at_once_is_known_to_be_long_from_the_last_one)
{
    begin_write(2, 2, 16 * MINUTE);
    begin_write(3, 2, MINUTE);
    list_after(0);
    see(spark_key("", 1, 1), "e-1", T0 - 21 * HOUR, SIGHTING_FIRST_SCAN, 0);
    assert_verdict(VERDICT_SILENT_NO_WRITE);
    see(spark_key("", 1, 0), "e-1", T0 - DAY, SIGHTING_FIRST_SCAN, 0);
    assert_verdict(VERDICT_LEAKING);
}

TEST(the_next_run_does_not_silence_an_alarm)
{
    crash_long_batch();
    list_after(16 * MINUTE);
    assert_verdict(VERDICT_SILENT_NO_WRITE);
    begin_write(2, 1, 0);
    list_after(MINUTE);
    assert_verdict(VERDICT_SILENT_NO_WRITE);
}

TEST(a_streams_next_batch_is_no_retry)
{
    begin_write(1, 2, 16 * MINUTE);
    begin_write(2, 2, 11 * MINUTE);
    list_after(0);
    assert_verdict(VERDICT_SILENT_NO_WRITE);
}

TEST(silence_stalls_after_expect_every_and_outranks_a_leak)
{
    const struct evidence expecting = {.expect_every = 20 * MINUTE};
    begin_write(1, 1, MINUTE);
    land("t/a");
    list_after(20 * MINUTE);
    assert_verdict_of(expecting, VERDICT_LEAKING);
    list_after(1);
    assert_verdict_of(expecting, VERDICT_STALLED);
    assert_int_equal(judgement.needs_look_since, T0 + 20 * MINUTE);
    assert_verdict_of((struct evidence){.expect_every = MINUTE, .diagnosis.success = lake.now},
                      VERDICT_STALLED);
    assert_says("_SUCCESS");
}

TEST(a_server_that_hides_uploads_proves_no_health_but_can_show_a_loss)
{
    lake.list.lower_bound = true;
    land("t/a");
    list_after(0);
    assert_verdict(VERDICT_UNPROVEN);
    begin_write(1, 2, -MINUTE);
    list_after(HOUR);
    assert_verdict(VERDICT_SILENT_NO_WRITE);
    assert_says("at least 2 uploads");
}

TEST(an_upload_of_unknown_age_is_not_blamed_on_the_present)
{
    see("t/a", "e", T0 - HOUR, SIGHTING_FIRST_SCAN, 0);
    begin_at("t/b", 0);
    list_after(0);
    size_all(0);
    assert_verdict(VERDICT_UNPROVEN);
    list_after(16 * MINUTE);
    assert_verdict(VERDICT_LEAKING);
}

TEST(rows_that_spark_claims_must_land_within_commit_window)
{
    const struct evidence claimed = {.claim = {T0 - MINUTE, T0, 25}};
    list_after(15 * MINUTE);
    assert_verdict_of(claimed, VERDICT_IDLE);
    list_after(1);
    assert_verdict_of(claimed, VERDICT_SILENT_NO_WRITE);
    assert_says("25 records");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        ON_LAKE(a_healthy_table_is_landing_writing_or_idle),
        ON_LAKE(an_overdue_upload_is_critical_until_something_lands_after_it),
        ON_LAKE(a_prefix_with_uploads_is_no_typo),
        ON_LAKE(an_acknowledged_incident_is_baseline),
        ON_LAKE(the_third_lost_write_in_drift_is_critical_whatever_lands),
        ON_LAKE(uploads_without_a_uuid_are_no_repeated_loss),
        ON_LAKE(a_long_batchs_retry_holds_the_alarm_while_it_works),
        ON_LAKE(a_batch_that_dies_at_once_is_known_to_be_long_from_the_last_one),
        ON_LAKE(the_next_run_does_not_silence_an_alarm),
        ON_LAKE(a_streams_next_batch_is_no_retry),
        ON_LAKE(silence_stalls_after_expect_every_and_outranks_a_leak),
        ON_LAKE(a_server_that_hides_uploads_proves_no_health_but_can_show_a_loss),
        ON_LAKE(an_upload_of_unknown_age_is_not_blamed_on_the_present),
        ON_LAKE(rows_that_spark_claims_must_land_within_commit_window),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
