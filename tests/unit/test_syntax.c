#include "landfall/base/text.h"
#include "landfall/config/syntax.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

static void assert_becomes(const char *text, const char *expected)
{
    struct error err;
    int line;
    char *copy = xstrdup(text);
    assert_int_equal(syntax_screen(copy, &line, &err), 0);
    assert_string_equal(copy, expected);
    free(copy);
}

static void assert_refused(const char *text, int expected_line, const char *named)
{
    struct error err = {""};
    int line;
    char *copy = xstrdup(text);
    if (syntax_screen(copy, &line, &err) == 0 || line != expected_line || !strstr(err.text, named))
        fail_msg("%.80s: line %d: %s", text, line, err.text);
    free(copy);
}

static void comments_go_and_lines_stay(void **state)
{
    (void)state;
    assert_becomes("a=1 # \"\r\n/* '\n*/b=2// x\rc=3", "a=1     \n    \n  b=2    \nc=3");
}

static void strings_are_left_alone(void **state)
{
    (void)state;
    const char *text = "a=\"s3://b/*/ # @ \\\" \\\\x00 ,] \\\\\";";
    assert_becomes(text, text);
}

static void trailing_commas_go(void **state)
{
    (void)state;
    assert_becomes("a=([1,],#\n)", "a=([1 ]  \n)");
}

static void what_would_be_misread_is_refused_at_its_line(void **state)
{
    (void)state;
    assert_refused("a=1;\n/* b=2;\nc=3;", 2, "not closed");
    assert_refused("/* a=1;\n/* b */ c=3;", 1, "before the next");
    assert_refused("/*/", 1, "not closed");
    assert_refused("\r\ra=\"b\\\"\n\";", 3, "quote");
    assert_refused("a=\"b\\", 1, "quote");
    assert_refused("a=[\"b\" # c\n\"d\"]", 2, "comma");
    assert_refused("a=0x10", 1, "9 digits");
    assert_refused("a=4294967297", 1, "9 digits");
    assert_refused("a=-4294967295", 1, "9 digits");
    assert_refused("a=010", 1, "leading zero");
    assert_refused("\n@include \"b\"", 2, "@include");
}

static void each_group_has_its_own_allowance(void **state)
{
    (void)state;
    struct buf text = {0};
    for (int i = 0; i < 256; i++)
        buf_puts(&text, "a={b=1;c:2};\n");
    assert_becomes(text.data, text.data);
    buf_puts(&text, "z=1");
    assert_refused(text.data, 257, "256 settings");
    buf_free(&text);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(comments_go_and_lines_stay),
        cmocka_unit_test(strings_are_left_alone),
        cmocka_unit_test(trailing_commas_go),
        cmocka_unit_test(what_would_be_misread_is_refused_at_its_line),
        cmocka_unit_test(each_group_has_its_own_allowance),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
