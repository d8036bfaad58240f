/* Profiles, and the replies of STS, the metadata services and a credential_process. */
#include "../../daemon/s3/credentials/parse.h"
#include "fuzz.h"

static void check_keys(const struct credentials *keys)
{
    REQUIRE(*keys->access_key && *keys->secret_key && !strpbrk(keys->access_key, "\r\n"));
    REQUIRE(!keys->session_token || !strpbrk(keys->session_token, "\r\n"));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const char *bytes = (const char *)data;
    struct error err;
    for (int format = GRANT_PROCESS; format <= GRANT_METADATA; format++) {
        struct grant grant = {0};
        if (grant_parse_json(&grant, format, bytes, size, &err) == 0)
            check_keys(&grant.keys);
        grant_free(&grant);
    }
    struct sts_reply reply = {0};
    if (sts_parse(&reply, bytes, size, &err) == 0 && !reply.code)
        check_keys(&reply.grant.keys);
    sts_reply_free(&reply);
    json_t *sections = json_object();
    profile_parse(sections, FILE_CONFIG, bytes, size, &err);
    profile_parse(sections, FILE_CREDENTIALS, bytes, size, &err);
    json_decref(sections);
    return 0;
}
