#include "landfall/s3/settings.h"

#include "landfall/base/text.h"

#include <curl/curl.h>
#include <stddef.h>

static const size_t string_fields[] = {
    offsetof(struct s3_settings, endpoint), offsetof(struct s3_settings, region),
    offsetof(struct s3_settings, ca_file),  offsetof(struct s3_settings, profile),
    offsetof(struct s3_settings, role_arn), offsetof(struct s3_settings, external_id),
};

static char **string_at(const struct s3_settings *settings, size_t index)
{
    return (char **)((char *)settings + string_fields[index]);
}

int s3_endpoint_check(const char *endpoint, struct error *err)
{
    if (strchr(endpoint, '@'))
        return fail(err, "it must not hold a user name or password");
    CURLU *url = curl_url();
    bool valid = (starts_with(endpoint, "http://") || starts_with(endpoint, "https://")) &&
                 !strpbrk(endpoint, "?# ") && !strstr(endpoint, ":///") &&
                 curl_url_set(url, CURLUPART_URL, endpoint, 0) == CURLUE_OK;
    curl_url_cleanup(url);
    return valid ? 0 : fail(err, "expected a URL such as https://host or http://host:9000");
}

bool s3_region_valid(const char *region)
{
    size_t length = strspn(region, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
                                   "0123456789-_");
    return length && length < 64 && !region[length];
}

const char *s3_region_domain(const char *region)
{
    static const char *const partitions[][2] = {
        {"cn-", "amazonaws.com.cn"},    {"eusc-", "amazonaws.eu"},
        {"us-iso-", "c2s.ic.gov"},      {"us-isob-", "sc2s.sgov.gov"},
        {"us-isof-", "csp.hci.ic.gov"}, {"eu-isoe-", "cloud.adc-e.uk"},
    };
    for (size_t i = 0; i < COUNT_OF(partitions); i++)
        if (starts_with(region, partitions[i][0]))
            return partitions[i][1];
    return "amazonaws.com";
}

bool s3_settings_equal(const struct s3_settings *a, const struct s3_settings *b)
{
    for (size_t i = 0; i < COUNT_OF(string_fields); i++)
        if (!same_text(*string_at(a, i), *string_at(b, i)))
            return false;
    return a->anonymous == b->anonymous && a->requester_pays == b->requester_pays &&
           a->addressing == b->addressing && a->dialect == b->dialect &&
           a->concurrency == b->concurrency && a->max_attempts == b->max_attempts &&
           a->request_timeout == b->request_timeout;
}

struct s3_settings s3_settings_copy(const struct s3_settings *settings)
{
    struct s3_settings copy = *settings;
    for (size_t i = 0; i < COUNT_OF(string_fields); i++)
        *string_at(&copy, i) = xstrdup(*string_at(settings, i));
    return copy;
}

void s3_settings_free(struct s3_settings *settings)
{
    for (size_t i = 0; i < COUNT_OF(string_fields); i++)
        replace_string(string_at(settings, i), NULL);
}
