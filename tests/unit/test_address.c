#include "../../daemon/s3/address.h"
#include "landfall/s3/location.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

static void assert_url(struct s3_settings settings, const char *bucket, const char *key,
                       const char *expected)
{
    struct address address = address_of(&settings, settings.region, bucket, key);
    char *url =
        xasprintf("%s://%s%s", address.scheme, buf_text(&address.host), buf_text(&address.path));
    assert_string_equal(url, expected);
    free(url);
    address_free(&address);
}

static struct s3_settings aws(char *region)
{
    return (struct s3_settings){.region = region};
}

static void on_aws_a_bucket_is_a_host_if_it_can_be(void **state)
{
    (void)state;
    assert_url(aws("eu-west-1"), "lake", NULL, "https://lake.s3.eu-west-1.amazonaws.com/");
    assert_url(aws("us-east-1"), "my.lake", NULL, "https://s3.us-east-1.amazonaws.com/my.lake");
    assert_url(aws("us-east-1"), "Old_Lake", "a", "https://s3.us-east-1.amazonaws.com/Old_Lake/a");
    assert_url(aws("us-east-1"), "lake-", NULL, "https://s3.us-east-1.amazonaws.com/lake-");
}

static void each_partition_has_its_domain(void **state)
{
    (void)state;
    assert_url(aws("cn-north-1"), "lake", NULL, "https://lake.s3.cn-north-1.amazonaws.com.cn/");
    assert_url(aws("us-gov-west-1"), "lake", NULL, "https://lake.s3.us-gov-west-1.amazonaws.com/");
    assert_url(aws("eusc-de-east-1"), "lake", NULL, "https://lake.s3.eusc-de-east-1.amazonaws.eu/");
    assert_url(aws("us-isob-east-1"), "lake", NULL,
               "https://lake.s3.us-isob-east-1.sc2s.sgov.gov/");
}

static void an_endpoint_keeps_its_path_and_unusual_port(void **state)
{
    (void)state;
    struct s3_settings settings = {.endpoint = "http://localhost:443/s3/"};
    assert_url(settings, "lake", "a b/../+=é",
               "http://localhost:443/s3/lake/a%20b/../%2B%3D%C3%A9");
    settings =
        (struct s3_settings){.endpoint = "https://localhost:443", .addressing = ADDRESSING_VIRTUAL};
    assert_url(settings, "lake", "a", "https://lake.localhost/a");
}

static void a_prefix_is_a_directory_taken_literally(void **state)
{
    (void)state;
    const char *const cases[][2] = {
        {"s3://lake", ""}, {"S3A://lake/", ""}, {"s3n://lake/a%20b", "a%20b/"}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct location location;
        struct error err;
        assert_int_equal(location_parse(cases[i][0], &location, &err), 0);
        assert_string_equal(location.bucket, "lake");
        assert_string_equal(location.prefix, cases[i][1]);
        location_free(&location);
    }
}

static void a_url_that_would_watch_the_wrong_place_is_refused(void **state)
{
    (void)state;
    const char *const urls[] = {"lake/t",
                                "s3:///t",
                                "s3://lake//t",
                                "s3://lake/a/../t",
                                "s3://l*/t",
                                "s3://host:9000/lake",
                                "s3://key:secret@lake/t",
                                "s3://lake--use1-az4--x-s3/t",
                                "s3://lake/\xff",
                                "s3://lake/t\u00a0"};
    for (size_t i = 0; i < COUNT_OF(urls); i++) {
        struct location location;
        struct error err;
        assert_int_equal(location_parse(urls[i], &location, &err), -1);
        assert_null(strstr(err.text, "secret"));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(on_aws_a_bucket_is_a_host_if_it_can_be),
        cmocka_unit_test(each_partition_has_its_domain),
        cmocka_unit_test(an_endpoint_keeps_its_path_and_unusual_port),
        cmocka_unit_test(a_prefix_is_a_directory_taken_literally),
        cmocka_unit_test(a_url_that_would_watch_the_wrong_place_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
