/* What names say. The Spark names are those that real jobs left. */
#include "evidence_support.h"

#define W "0f1e2d3c-aaaa-4bbb-8ccc-0123456789ab"
#define U "12345678-1111-4222-8333-444444444444"

TEST(data_is_what_a_reader_would_see)
{
    const char *const data[] = {"a.orc", "dt=1/a.orc", "_x=1/a.orc", "a_b/c.d/e",   "a//b",
                                "a.crc", "x.pending",  "é/東京",     "a_$folder$x", "k=_v/a"};
    const char *const other[] = {"",           "dt=1/",         ".a.crc",      "dt=1/.a.crc",
                                 ".x=1/a.orc", "_metadata",     "a_$folder$",  "a.orc._COPYING_",
                                 "_temporary", "dt=1/_SUCCESS", "_hidden/x=1", "_delta_log/0.json"};
    size_t length;
    for (size_t i = 0; i < COUNT_OF(data); i++) {
        assert_int_equal(key_classify(data[i], 1, &length), KEY_DATA);
        assert_int_equal(key_classify(data[i], 0, &length), KEY_OTHER);
    }
    for (size_t i = 0; i < COUNT_OF(other); i++)
        assert_int_equal(key_classify(other[i], 1, &length), KEY_OTHER);
    assert_int_equal(key_classify("_SUCCESS", 0, &length), KEY_SUCCESS);
}

TEST(a_staging_tree_is_named_by_its_outermost_hidden_directory)
{
    const struct {
        const char *tree, *rest;
        enum key_class class;
    } cases[] = {
        {"__magic", "/job-" U "/00/task.pendingset", KEY_MAGIC},
        {"__magic_job-" U, "/", KEY_MAGIC},
        {"_temporary", "/0/_temporary/attempt_1/a.orc", KEY_TEMPORARY},
        {"dt=1/_temporary", "/0/", KEY_TEMPORARY},
        {".spark-staging-" W, "/_temporary/0/a.orc", KEY_STAGING},
        {".hive-staging_hive_2026", "/-ext-10000/a", KEY_STAGING},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        char *key = xasprintf("%s%s", cases[i].tree, cases[i].rest);
        size_t length = 0;
        assert_int_equal(key_classify(key, 0, &length), cases[i].class);
        assert_int_equal(length, strlen(cases[i].tree));
        free(key);
    }
}

TEST(every_spark_name_gives_its_first_uuid_and_its_task)
{
    const struct {
        const char *key;
        bool staged;
    } cases[] = {
        {"part-00007-" W "-c000.zstd.orc", false},
        {"hour=0/part-00007-" W ".c000.zstd.orc", false},
        {"part-00007-" W "_00003.c000.snappy.parquet", false},
        {"part-r-00007-" W ".gz.parquet", false},
        {"run=x-" U "/part-00007-" W ".c000.orc", false},
        {"hour=0/part-00007-" W "-" U ".c000.zstd.orc", true},
        {"part-00007-" W "-c000-" U ".zstd.orc", true},
    };
    struct spark_name first, name;
    assert_true(key_spark_name(cases[0].key, &first));
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        assert_true(key_spark_name(cases[i].key, &name));
        assert_memory_equal(name.uuid, W, UUID_LENGTH);
        assert_int_equal(name.write, first.write);
        assert_int_equal(name.task, 7);
        assert_int_equal(name.staged, cases[i].staged);
        assert_false(key_may_be_flink(cases[i].key));
    }
    assert_true(key_spark_name("part-00007-" U ".c000.orc", &name));
    assert_int_not_equal(name.write, first.write);
}

TEST(other_writers_names_form_no_write)
{
    const char *const keys[] = {
        "part-00000.orc",
        (W ".parquet"),
        ("part-" W "-12"),
        ("00000-0-" W "-00001.parquet"),
        ("part-00000-" W "/a.orc"),
        "part-00000-0f1e2d3c-aaaa-4bbb-8ccc-0123456789a",
        "part-00000-0f1e2d3c-aaaa-4bbb-8ccc-0123456789ag.orc",
        "orders+3+0000001234.avro",
        "-",
        "",
    };
    struct spark_name name;
    for (size_t i = 0; i < COUNT_OF(keys); i++)
        assert_false(key_spark_name(keys[i], &name));
}

TEST(flink_is_known_under_any_prefix_and_suffix)
{
    assert_true(key_may_be_flink("2026-06-01--09/part-" W "-0"));
    assert_true(key_may_be_flink("clicks-" W "-3-17.parquet"));
    assert_true(key_may_be_flink(".uncompacted-part-" W "-3-17"));
    assert_true(key_may_be_flink("part-3-17.json"));
    assert_false(key_may_be_flink("part-00003-00017.json"));
    assert_false(key_may_be_flink("part-3-17/data.json"));
    assert_false(key_may_be_flink("backup.tar"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(data_is_what_a_reader_would_see),
        cmocka_unit_test(a_staging_tree_is_named_by_its_outermost_hidden_directory),
        cmocka_unit_test(every_spark_name_gives_its_first_uuid_and_its_task),
        cmocka_unit_test(other_writers_names_form_no_write),
        cmocka_unit_test(flink_is_known_under_any_prefix_and_suffix),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
