/* The parsers behind the credential sources. They take bytes, do no I/O, and never quote their
 * input in an error, since it holds secrets. */
#pragma once

#include "landfall/base/text.h"
#include "landfall/s3/sigv4.h"

/* Keys and how long they last. All zeros is the empty one. */
struct grant {
    struct credentials keys;
    millis expires; /* by the issuer's clock; 0 if they do not */
};

void grant_free(struct grant *grant);
/* Copies the keys into the grant, unless one is missing or could not stand in a header. */
int grant_set(struct grant *grant, const char *access_key, const char *secret_key,
              const char *session_token, struct error *err);
/* Whether the text can be the value of an HTTP header. */
bool fits_header(const char *text);

enum grant_format { GRANT_PROCESS, GRANT_METADATA };

/* The JSON of a credential_process, or of the container and instance metadata services. */
int grant_parse_json(struct grant *grant, enum grant_format format, const char *bytes,
                     size_t length, struct error *err);

struct sts_reply {
    struct grant grant;
    char *code, *message; /* of an error document, or NULL. The message may echo a token. */
};

/* Succeeds for a grant and for an error document. Free the reply either way. */
int sts_parse(struct sts_reply *reply, const char *bytes, size_t length, struct error *err);
void sts_reply_free(struct sts_reply *reply);

enum profile_file { FILE_CONFIG, FILE_CREDENTIALS };

/* Adds a file to `sections`, an object such as {"profile dev": {"region": "eu-west-1"}}. A later
 * value replaces an earlier one, and a setting in a nested block is named "s3.endpoint_url". */
int profile_parse(json_t *sections, enum profile_file file, const char *bytes, size_t length,
                  struct error *err);
