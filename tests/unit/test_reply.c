#include "landfall/base/text.h"
#include "landfall/s3/reply.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

#define E(name, text) "<" #name ">" text "</" #name ">"
#define DATE "2027-01-02T09:00:00.000Z"
#define LAST E(IsTruncated, "false")
#define MORE E(IsTruncated, "true")
#define ENCODED E(EncodingType, "url")
#define OBJECT(key) E(Contents, E(Key, key) E(LastModified, DATE) E(ETag, "e") E(Size, "7"))
#define OBJECTS(body) E(ListBucketResult, body)
#define UPLOADS(body) E(ListMultipartUploadsResult, body)
#define RULE(body) E(Rule, body E(AbortIncompleteMultipartUpload, E(DaysAfterInitiation, "3")))
#define ON E(Status, "Enabled")

static const struct s3_request objects = {S3_LIST_OBJECTS, .prefix = "t/", .after = "t/0",
                                          .ordered = true};
static const struct s3_request directories = {S3_LIST_OBJECTS, .prefix = "t/", .directories = true};
static const struct s3_request uploads = {S3_LIST_UPLOADS, .prefix = "t/", .marker = "m"};
static const struct s3_request encoded = {S3_LIST_UPLOADS, .prefix = "t/", .encoded = true};
static const struct s3_request parts = {S3_LIST_PARTS, .key = "t/a", .upload_id = "id"};
static const struct s3_request rules = {.operation = S3_GET_LIFECYCLE};

static struct s3_reply *reply;
static struct error err;

/* A byte at a time, since text may arrive in any pieces. The page holds until the next call. */
static const struct s3_page *read_part(const struct s3_request *request, const char *xml,
                                       size_t length)
{
    s3_reply_free(reply);
    reply = s3_reply_new(request);
    for (size_t i = 0; i < length; i++)
        s3_reply_feed(reply, xml + i, 1, &err);
    return s3_reply_finish(reply, &err);
}

static const struct s3_page *page_of(const struct s3_request *request, const char *xml,
                                     size_t entries)
{
    const struct s3_page *page = read_part(request, xml, strlen(xml));
    if (!page) {
        fail_msg("%s", err.text);
        abort();
    }
    assert_int_equal(page->entries.count, entries);
    return page;
}

static void keys_are_decoded_only_if_the_reply_says_so(void **state)
{
    (void)state;
    const struct s3_entry *entry =
        page_of(&objects, OBJECTS(OBJECT("t%2Fa+%2B&amp;") LAST ENCODED), 1)->entries.items;
    assert_string_equal(entry->key, "t/a +&");
    assert_int_equal(entry->size, 7);
    assert_int_equal(entry->time, 1798880400 * SECOND);
    entry = page_of(&objects, OBJECTS(LAST OBJECT("t/a+%2B")), 1)->entries.items;
    assert_string_equal(entry->key, "t/a+%2B");
}

static void an_uploads_key_is_decoded_only_if_that_was_asked(void **state)
{
    (void)state;
    const char *xml =
        UPLOADS(MORE ENCODED E(NextKeyMarker, "t/%01") E(Upload, E(Key, "t/a+") E(UploadId, "i+")));
    assert_string_equal(page_of(&uploads, xml, 1)->entries.items->key, "t/a+");
    const struct s3_page *page = page_of(&encoded, xml, 1);
    assert_string_equal(page->entries.items->key, "t/a ");
    assert_string_equal(page->entries.items->id, "i+");
    assert_string_equal(page->marker, "t/\x01");
    assert_int_equal(page->entries.items->time, 0);
}

static void a_reply_cut_anywhere_is_refused(void **state)
{
    (void)state;
    const char *xml = OBJECTS(LAST OBJECT("t/a") OBJECT("t/b"));
    page_of(&objects, xml, 2);
    for (size_t length = 0; length < strlen(xml); length++)
        assert_null(read_part(&objects, xml, length));
}

static void only_enabled_rules_for_every_upload_count(void **state)
{
    (void)state;
    const struct s3_page *page = page_of(
        &rules,
        E(LifecycleConfiguration,
          RULE(ON E(Prefix, "old/")) RULE(ON E(Filter, E(And, E(Prefix, "new/"))))
              RULE(E(Status, "Disabled")) RULE(ON E(Filter, E(Tag, E(Key, "a") E(Value, "b"))))
                  RULE(ON E(Filter, E(ObjectSizeLessThan, "5")))
                      E(Rule, ON E(Expiration, E(Days, "1")))),
        2);
    assert_string_equal(page->entries.items[0].key, "old/");
    assert_string_equal(page->entries.items[1].key, "new/");
    assert_int_equal(page->entries.items[1].number, 3);
}

static const struct {
    const struct s3_request *request;
    const char *xml, *named;
} bad_replies[] = {
    {&objects, E(html, E(body, "")), "<html>"},
    {&objects, "<!DOCTYPE a [<!ENTITY b \"c\">]>" OBJECTS(LAST), "DOCTYPE"},
    {&objects, OBJECTS(LAST) OBJECTS(LAST), "malformed"},
    {&objects, UPLOADS(LAST), "expected <ListBucketResult>"},
    {&objects, OBJECTS(""), "more pages"},
    {&objects, OBJECTS(E(IsTruncated, "maybe")), "more pages"},
    {&objects, OBJECTS(MORE), "no marker"},
    {&objects, OBJECTS(MORE E(NextUploadIdMarker, "a")), "no marker"},
    {&objects, OBJECTS(LAST E(KeyCount, "1")), "KeyCount"},
    {&objects, OBJECTS(LAST OBJECT("u/a")), "ignored the prefix"},
    {&objects, OBJECTS(LAST OBJECT("t/0")), "listed after"},
    {&objects, OBJECTS(LAST OBJECT("t/a") OBJECT("t/a")), "listed after"},
    {&objects, OBJECTS(LAST ENCODED OBJECT("t/a%00")), "NUL"},
    {&objects, OBJECTS(LAST ENCODED OBJECT("t/a%4")), "percent"},
    {&objects, OBJECTS(LAST E(Contents, E(Key, "t/a") E(Size, "-1"))), "Size"},
    {&objects, OBJECTS(LAST E(CommonPrefixes, E(Prefix, "t/a/"))), "delimiter"},
    {&directories, OBJECTS(LAST OBJECT("t/a/b")), "delimiter"},
    {&directories, OBJECTS(LAST E(CommonPrefixes, "")), "no Prefix"},
    {&directories, OBJECTS(LAST E(CommonPrefixes, E(Prefix, "t/a"))), "slash"},
    {&directories, OBJECTS(LAST E(KeyCount, "2") E(CommonPrefixes, E(Prefix, "t/a/"))), "KeyCount"},
    {&uploads, UPLOADS(MORE E(NextKeyMarker, "m")), "does not advance"},
    {&uploads, UPLOADS(LAST E(Upload, E(Key, "t/a") E(UploadId, ""))), "UploadId"},
    {&encoded, UPLOADS(LAST), "encoded"},
    {&parts, E(ListPartsResult, LAST E(UploadId, "other")), "another upload"},
    {&rules, E(LifecycleConfiguration, RULE("")), "Status"},
    {&rules, E(LifecycleConfiguration, E(Rule, E(Action, ""))), "schema"},
};

static void what_is_no_whole_answer_is_refused(void **state)
{
    (void)state;
    for (size_t i = 0; i < COUNT_OF(bad_replies); i++) {
        const char *xml = bad_replies[i].xml;
        if (read_part(bad_replies[i].request, xml, strlen(xml)) ||
            !strstr(err.text, bad_replies[i].named))
            fail_msg("%s: %s", xml, err.text);
    }
}

static void an_error_document_keeps_its_words(void **state)
{
    (void)state;
    const char *xml = E(Error, E(Code, "SlowDown") E(Message, "") E(Region, "eu-west-1"));
    assert_null(read_part(&objects, xml, strlen(xml)));
    assert_string_equal(s3_reply_complaint(reply)->code, "SlowDown");
    assert_string_equal(s3_reply_complaint(reply)->region, "eu-west-1");
    assert_null(s3_reply_complaint(reply)->message);
    assert_false(s3_reply_needs_encoding(reply));
}

static void a_forbidden_character_calls_for_encoding(void **state)
{
    (void)state;
    const char *xml = UPLOADS(LAST E(Upload, E(Key, "t/&#x1;") E(UploadId, "i")));
    assert_null(read_part(&uploads, xml, strlen(xml)));
    assert_true(s3_reply_needs_encoding(reply));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(keys_are_decoded_only_if_the_reply_says_so),
        cmocka_unit_test(an_uploads_key_is_decoded_only_if_that_was_asked),
        cmocka_unit_test(a_reply_cut_anywhere_is_refused),
        cmocka_unit_test(only_enabled_rules_for_every_upload_count),
        cmocka_unit_test(what_is_no_whole_answer_is_refused),
        cmocka_unit_test(an_error_document_keeps_its_words),
        cmocka_unit_test(a_forbidden_character_calls_for_encoding),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
