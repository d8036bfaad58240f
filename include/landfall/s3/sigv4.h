/* AWS Signature Version 4. libcurl's own signer cannot take a corrected clock, and before 8.14 it
 * mis-signs keys that hold `=` or `+`. */
#pragma once

#include "landfall/base/clock.h"
#include "landfall/base/mem.h"

#include <stdbool.h>

struct credentials {
    char *access_key, *secret_key;
    char *session_token; /* or NULL */
};

/* Path and query are the very bytes that go on the wire: percent-encoded, with the query sorted
 * and every parameter followed by `=`. */
struct sigv4_request {
    const char *method, *host, *path, *query;
    const char *body; /* or NULL */
    const char *region, *service;
    bool requester_pays;
    millis time;
};

/* Appends the headers to send, Host among them, and a closing NULL. Without credentials the
 * request goes unsigned. */
void sigv4_headers(const struct sigv4_request *request, const struct credentials *credentials,
                   strings *headers);
