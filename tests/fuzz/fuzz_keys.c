/* Lines as keys and as URLs. */
#include "fuzz.h"
#include "landfall/evidence/keys.h"
#include "landfall/s3/location.h"

static void as_key(const char *key)
{
    size_t length = strlen(key), tree = 0;
    enum key_class class = key_classify(key, 1, &tree);
    REQUIRE(tree <= length && key_directory_length(key) <= length);
    REQUIRE(class != KEY_DATA || !(*key == '.' || strstr(key, "/.") || ends_with(key, "/")));
    REQUIRE(key_classify(key, 0, &tree) != KEY_DATA);
    struct spark_name name;
    if (key_spark_name(key, &name))
        REQUIRE(name.write && name.uuid >= key && name.uuid + UUID_LENGTH <= key + length);
    key_may_be_flink(key);
}

static void as_url(const char *text)
{
    struct location first, second;
    struct error err;
    if (location_parse(text, &first, &err) < 0)
        return;
    REQUIRE(!*first.prefix || ends_with(first.prefix, "/"));
    char *url = location_url(&first);
    REQUIRE(location_parse(url, &second, &err) == 0);
    REQUIRE(!strcmp(first.bucket, second.bucket) && !strcmp(first.prefix, second.prefix));
    free(url);
    location_free(&first);
    location_free(&second);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    strings lines = input_lines(data, size);
    vec_each (line, &lines) {
        as_key(*line);
        as_url(*line);
    }
    strings_free(&lines);
    return 0;
}
