#include "landfall/evidence/keys.h"

#include "landfall/base/text.h"
#include "landfall/s3/location.h"

#include <ctype.h>

static enum key_class hidden_class(const char *name, const char *key)
{
    if (!strchr(name, '/'))
        return name == key && !strcmp(name, "_SUCCESS") ? KEY_SUCCESS : KEY_OTHER;
    if (starts_with(name, "__magic"))
        return KEY_MAGIC;
    if (starts_with(name, "_temporary/"))
        return KEY_TEMPORARY;
    if (starts_with(name, ".spark-staging") || starts_with(name, ".hive-staging"))
        return KEY_STAGING;
    return KEY_OTHER;
}

enum key_class key_classify(const char *key, int64_t size, size_t *tree_length)
{
    for (const char *name = key;;) {
        const char *end = strchrnul(name, '/');
        if (component_is_hidden(name)) {
            *tree_length = (size_t)(end - key);
            return hidden_class(name, key);
        }
        if (!*end)
            return size && *name && !ends_with(name, "_$folder$") && !ends_with(name, "._COPYING_")
                       ? KEY_DATA
                       : KEY_OTHER;
        name = end + 1;
    }
}

size_t key_directory_length(const char *key)
{
    const char *slash = strrchr(key, '/');
    return slash ? (size_t)(slash + 1 - key) : 0;
}

static bool is_uuid(const char *text)
{
    static const char shape[] = "xxxxxxxx-xxxx-xxxx-xxxx-xxxxxxxxxxxx";
    for (size_t i = 0; i < UUID_LENGTH; i++)
        if (shape[i] == '-' ? text[i] != '-' : !isxdigit((unsigned char)text[i]))
            return false;
    return true;
}

/* The first UUID that follows a dash. */
static const char *find_uuid(const char *text)
{
    while ((text = strchr(text, '-')))
        if (is_uuid(++text))
            return text;
    return NULL;
}

/* Flink puts a counter after the UUID; Spark puts "c000", a dot or another UUID there. */
static bool counter_follows(const char *uuid)
{
    const char *after = uuid + UUID_LENGTH;
    return *after == '-' && isdigit((unsigned char)after[1]) && !is_uuid(after + 1);
}

bool key_spark_name(const char *key, struct spark_name *name)
{
    const char *file = key + key_directory_length(key), *uuid = find_uuid(file);
    if (!uuid || counter_follows(uuid))
        return false;
    const char *task = uuid - 1;
    while (task > file && isdigit((unsigned char)task[-1]))
        task--;
    if (task == uuid - 1 || task == file || task[-1] != '-')
        return false;
    *name = (struct spark_name){
        .uuid = uuid,
        .write = hash_bytes(uuid, UUID_LENGTH, 0) | 1,
        .task = strtoll(task, NULL, 10),
        .staged = find_uuid(uuid + UUID_LENGTH) != NULL,
    };
    return true;
}

/* The end of an unpadded number that follows the dash at `text`, or NULL. */
static const char *after_number(const char *text)
{
    size_t digits = *text == '-' ? strspn(text + 1, "0123456789") : 0;
    return digits && (digits == 1 || text[1] != '0') ? text + 1 + digits : NULL;
}

bool key_may_be_flink(const char *key)
{
    const char *file = key + key_directory_length(key);
    for (const char *uuid = file; (uuid = find_uuid(uuid)); uuid += UUID_LENGTH)
        if (counter_follows(uuid))
            return true;
    if (find_uuid(file))
        return false;
    /* The older StreamingFileSink: <prefix>-<subtask>-<counter><suffix>. */
    for (const char *dash = file; (dash = strchr(dash, '-')); dash++)
        if (after_number(dash) && after_number(after_number(dash)))
            return true;
    return false;
}
