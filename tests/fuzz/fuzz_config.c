/* Configuration files. What `validate` prints must load, and print the same again. */
#include "fuzz.h"
#include "landfall/config/config.h"

#include <sanitizer/lsan_interface.h>
#include <sys/mman.h>
#include <unistd.h>

/* libconfig 1.5 loses a string that it has read when a syntax error follows. */
const char *__lsan_default_suppressions(void) // NOLINT(bugprone-reserved-identifier)
{
    return "leak:strbuf_append\nleak:libconfig_yylex\n";
}

static bool effective(const void *bytes, size_t size, struct buf *out, struct error *err)
{
    int fd = memfd_create("config", 0);
    REQUIRE(write(fd, bytes, size) == (ssize_t)size);
    char *path = xasprintf("/proc/self/fd/%d", fd);
    struct config *config = config_load(&(struct config_source){.path = path}, err);
    if (config)
        config_print(config, out);
    else
        REQUIRE(starts_with(err->text, path));
    config_release(config);
    free(path);
    close(fd);
    return out->length > 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct buf first = {0}, second = {0};
    struct error err;
    if (effective(data, size, &first, &err)) {
        if (!effective(first.data, first.length, &second, &err))
            broken(err.text, __LINE__);
        REQUIRE(!strcmp(first.data, second.data));
    }
    buf_free(&first);
    buf_free(&second);
    return 0;
}
