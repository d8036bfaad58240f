/* One attempt at a request, and what to make of its reply. */
#include "address.h"
#include "internal.h"

#include "landfall/base/log.h"
#include "landfall/base/text.h"

/* A page of the longest keys, all percent-encoded, takes a quarter of this. */
#define REPLY_BYTES_MAX ((size_t)16 << 20)
/* MinIO sends all its uploads in one page, at about 500 bytes each. */
#define UPLOADS_REPLY_BYTES_MAX ((size_t)64 << 20)
#define BACKOFF_FIRST (SECOND / 10)
#define BACKOFF_MAX (5 * SECOND)
#define SKEW_SUSPECTED (4 * MINUTE)
enum {
    CORRECTIONS_MAX = 3, /* of region, dates or encoding, which do not count as attempts */
    /* AWS sends empty pages while it skips delete markers. But a listing of endless thin pages
     * would not reach any limit on entries for weeks. */
    THIN_PAGE = 10,
    SHORTFALL_MAX = 10000 * THIN_PAGE,
};

void s3_send(struct s3_lane *lane, const struct s3_request *request, s3_handler *handler, void *arg)
{
    /* Without an id, Ceph and Garage take an abort for DeleteObject. */
    if (request->operation == S3_ABORT_UPLOAD &&
        (lane->client->access != S3_MAY_ABORT || !*request->upload_id || !*request->key))
        abort();
    call_new(lane, request, handler, arg);
}

/* A loop may hand out ever new markers, so a page is known by its last entry if it has one. */
static uint64_t page_signature(const struct s3_page *page)
{
    const char *first = page->marker ? page->marker : "";
    const char *second = page->id_marker ? page->id_marker : "";
    uint64_t seed = 0;
    if (page->entries.count) {
        const struct s3_entry *last = vec_last(&page->entries);
        first = last->key, second = last->id, seed = (uint64_t)last->number;
    } else if (page->directories.count) {
        first = *vec_last(&page->directories);
    }
    return hash_bytes(first, strlen(first), hash_bytes(second, strlen(second), seed));
}

/* If asking again gives the same old page, one bad marker may have sent the listing back to its
 * start. Uploads may come twice, so their listing goes on from there, once. */
static bool loops(const struct s3_call *call, const struct s3_page *page)
{
    bool goes_on =
        call->request.operation == S3_LIST_UPLOADS && call->attempts && !call->paging.repeated;
    return page_signature(page) == call->paging.landmark && !goes_on;
}

void s3_continue(const struct s3_result *result)
{
    const struct s3_call *call = result->call;
    const struct s3_page *page = result->page;
    struct s3_request request = call->request;
    request.marker = page->marker;
    request.id_marker = page->id_marker;
    if (request.ordered && page->entries.count)
        request.after = vec_last(&page->entries)->key;
    struct paging paging = call->paging;
    int64_t count = (int64_t)(page->entries.count + page->directories.count);
    paging.shortfall = max64(paging.shortfall + THIN_PAGE - count, 0);
    paging.repeated |= page_signature(page) == paging.landmark;
    if ((paging.pages & (paging.pages + 1)) == 0)
        paging.landmark = page_signature(page);
    paging.pages++;
    call_new(call->lane, &request, call->handler, call->arg)->paging = paging;
}

void call_forget_attempt(struct s3_call *call)
{
    s3_reply_free(call->reply);
    call->reply = NULL;
    call->has_body = false;
    replace_string(&call->region, NULL);
    replace_string(&call->token, NULL);
    replace_string(&call->host, NULL);
}

/* The reader is made as late as can be, so a request that waits holds no parser. */
static struct s3_reply *reader_of(struct s3_call *call)
{
    if (!call->reply)
        call->reply = s3_reply_new(&call->request);
    return call->reply;
}

static bool receive(void *arg, const char *bytes, size_t length)
{
    /* The reader keeps its error for s3_reply_finish; the status decides whether it matters. */
    struct error later;
    struct s3_call *call = arg;
    call->has_body |= length > 0;
    return s3_reply_feed(reader_of(call), bytes, length, &later) == 0;
}

static bool is_one_of(const char *code, const char *const *codes)
{
    while (*codes && !same_text(code, *codes))
        codes++;
    return *codes;
}
#define ONE_OF(code, ...) is_one_of(code, (const char *const[]){__VA_ARGS__, NULL})

/* A proxy such as nginx replaces the Server header, but not the request id. MinIO's is the time in
 * nanoseconds, in hex; SeaweedFS adds eight random digits to that. */
static enum s3_dialect dialect_by_request_id(const struct fetch_reply *reply)
{
    enum { TIME_DIGITS = 16, RANDOM_DIGITS = 8 };
    const char *id = fetch_header(reply, "x-amz-request-id");
    size_t length = id ? strspn(id, "0123456789ABCDEF") : 0;
    if ((length != TIME_DIGITS && length != TIME_DIGITS + RANDOM_DIGITS) || id[length])
        return DIALECT_STANDARD;
    char *digits = xstrndup(id, TIME_DIGITS);
    millis time = (millis)(strtoull(digits, NULL, 16) / 1000000);
    free(digits);
    if (llabs(time - fetch_date(reply)) > DAY)
        return DIALECT_STANDARD;
    return length == TIME_DIGITS ? DIALECT_MINIO : DIALECT_SEAWEEDFS;
}

static void learn_dialect(struct s3_client *client, const struct fetch_reply *reply)
{
    const char *server = fetch_header(reply, "Server");
    if (client->settings.dialect != DIALECT_AUTO)
        return;
    if (server && strcasestr(server, "minio"))
        client->dialect = DIALECT_MINIO;
    else if (server && strcasestr(server, "seaweedfs"))
        client->dialect = DIALECT_SEAWEEDFS;
    else if (client->dialect == DIALECT_AUTO)
        client->dialect = dialect_by_request_id(reply);
}

enum remedy { GIVE_UP, BACK_OFF, CORRECTED };

struct outcome {
    struct s3_result result;
    enum remedy remedy;
    struct error error;
};

/* An object whose date has changed counts as replaced, and so as a landing. Dates that cannot be
 * true are therefore passed on only once a second reply has had them too. */
static bool doubt_dates(struct s3_call *call, const struct s3_page *page, millis now)
{
    if (call->request.operation != S3_LIST_OBJECTS || call->lane->odd_dates)
        return false;
    vec_each (object, &page->entries)
        if (object->size && !s3_believe(object->time, now)) {
            call->lane->odd_dates = call->odd_dates;
            call->odd_dates = true;
            return !call->lane->odd_dates;
        }
    return false;
}

static void judge_page(struct s3_call *call, const struct s3_page *page, bool date_trusted,
                       struct outcome *outcome)
{
    struct error *err = &outcome->error;
    if (page && !outcome->result.date) {
        error_set(err, "it has no Date header, so ages are not known");
    } else if (page && !date_trusted) {
        error_set(err, "its Date header keeps jumping");
        outcome->remedy = CORRECTED;
    } else if (page && doubt_dates(call, page, outcome->result.date)) {
        error_set(err, "it has a LastModified that cannot be true");
        outcome->remedy = CORRECTED;
    } else if (page && page->truncated && loops(call, page)) {
        error_set(err, "the paging loops");
    } else if (page && page->truncated && call->paging.shortfall >= SHORTFALL_MAX) {
        error_set(err, "the paging goes on and on, with next to nothing in %d pages",
                  SHORTFALL_MAX / THIN_PAGE);
    } else if (page) {
        outcome->result.page = page;
        outcome->result.failure = S3_OK;
        return;
    }
    if (s3_reply_disordered(call->reply))
        outcome->result.failure = S3_DISORDERED;
    error_set(err,
              "%s: bad reply from %s: %s; check that the endpoint is an S3 server and that "
              "no proxy answers for it",
              s3_operations[call->request.operation].name, call->host, err->text);
}

/* AWS writes a key's control characters as references that XML forbids, unless it is asked to
 * encode keys. One such upload would blind the job for good. */
static void judge_encoding(struct s3_call *call, const struct fetch_reply *reply,
                           struct outcome *outcome)
{
    struct s3_request *request = &call->request;
    if (request->operation == S3_LIST_UPLOADS && !request->encoded &&
        same_text(fetch_header(reply, "Server"), "AmazonS3")) {
        request->encoded = true;
        outcome->remedy = CORRECTED;
    } else if (request->operation == S3_LIST_PARTS) {
        /* It echoes the key, and has no way to encode it. */
        outcome->result.failure = S3_REFUSED;
        outcome->remedy = GIVE_UP;
    }
}

static bool learn_region(struct s3_call *call, const struct fetch_reply *reply)
{
    const char *region = fetch_header(reply, "x-amz-bucket-region");
    if (!region)
        region = s3_reply_complaint(call->reply)->region;
    if (!region || !s3_region_valid(region) || !strcmp(region, call->region))
        return false;
    replace_string(&call->lane->bucket->region, region);
    return true;
}

/* What the AWS SDKs try again whatever the status, and a conflict that asks for it. */
static const char *const passing_codes[] = {"RequestTimeout",
                                            "RequestTimeoutException",
                                            "PriorRequestNotComplete",
                                            "OperationAborted",
                                            "SlowDown",
                                            "Throttling",
                                            "ThrottlingException",
                                            "RequestThrottled",
                                            "RequestLimitExceeded",
                                            "TooManyRequestsException",
                                            "BandwidthLimitExceeded",
                                            NULL};

static bool may_pass(const struct s3_call *call, long status, const char *code)
{
    /* A body without a code is a proxy's, or was cut: S3 has not been heard yet. */
    return status == 408 || status == 429 || is_one_of(code, passing_codes) ||
           (status >= 400 && call->has_body && !code);
}

static void judge_refusal(struct s3_call *call, const struct fetch_reply *reply,
                          struct outcome *outcome)
{
    const char *code = s3_reply_complaint(call->reply)->code;
    enum s3_operation operation = call->request.operation;
    long status = reply->status;
    millis date = outcome->result.date;
    explain_refusal(call, status, &outcome->error);
    if (status >= 300 && status < 500 &&
        (learn_region(call, reply) || ONE_OF(code, "RequestTimeTooSkewed") ||
         (date && llabs(date - call->signed_at) > SKEW_SUSPECTED))) {
        outcome->remedy = CORRECTED;
    } else if (ONE_OF(code, "ExpiredToken", "TokenRefreshRequired", "InvalidToken")) {
        identity_refused(call->lane->client->identity);
    } else if (status == 501 || status == 405 || ONE_OF(code, "AccessDenied") ||
               /* An upload under a customer's key shows its parts only to that key. */
               (operation == S3_LIST_PARTS && ONE_OF(code, "InvalidRequest"))) {
        outcome->result.failure = S3_REFUSED;
        outcome->remedy = GIVE_UP;
    } else if (status == 404 && operation >= S3_LIST_PARTS &&
               (ONE_OF(code, "NoSuchUpload", "NoSuchKey", "NoSuchLifecycleConfiguration") ||
                (!call->has_body && operation == S3_GET_LIFECYCLE))) {
        outcome->result.failure = S3_ABSENT;
        outcome->remedy = GIVE_UP;
    } else if (status >= 300 && status < 500 && !may_pass(call, status, code)) {
        if (ONE_OF(code, "InvalidAccessKeyId", "SignatureDoesNotMatch"))
            identity_refused(call->lane->client->identity);
        outcome->remedy = GIVE_UP;
    }
}

static void judge(struct s3_call *call, const struct fetch_reply *reply, struct outcome *outcome)
{
    struct s3_client *client = call->lane->client;
    if (reply->error) {
        error_set(&outcome->error, "%s: no whole reply from %s: %s; %s",
                  s3_operations[call->request.operation].name, call->host, reply->error,
                  reply->permanent ? "check `endpoint`, and name a private CA in `ca_file`"
                                   : "check `endpoint`, the network and the server");
        outcome->remedy = reply->permanent ? GIVE_UP : BACK_OFF;
        return;
    }
    millis date = fetch_date(reply);
    bool trusted = date && server_clock_observe(&client->clock, date, call->sent, clock_mono());
    outcome->result.date = date;
    outcome->result.asked = min64(call->sent + client->clock.trusted, date + SECOND - 1);
    const struct s3_page *page = s3_reply_finish(reader_of(call), &outcome->error);
    bool aborting = call->request.operation == S3_ABORT_UPLOAD;
    if (reply->status != (aborting ? 204 : 200) || s3_reply_complaint(call->reply)->code) {
        judge_refusal(call, reply, outcome);
    } else if (aborting) {
        outcome->result.failure = S3_OK;
    } else {
        if (page && date)
            learn_dialect(client, reply);
        judge_page(call, page, trusted, outcome);
        if (s3_reply_needs_encoding(call->reply))
            judge_encoding(call, reply, outcome);
    }
}

static void replied(void *arg, const struct fetch_reply *reply)
{
    struct s3_call *call = arg;
    struct outcome outcome = {.result.failure = S3_FAILED, .remedy = BACK_OFF};
    bool throttled = reply->status == 503 || reply->status == 429;
    s3_tallies_add(&call->lane->tallies,
                   (struct s3_tally){call->request.operation, (int)reply->status, 1});
    call_release(call, throttled);
    judge(call, reply, &outcome);
    if (outcome.result.failure == S3_OK) {
        call_finish(call, outcome.result);
        return;
    }
    log_event(LEVEL_DEBUG, "request failed", "error", outcome.error.text);
    /* Throttling ends once the window has narrowed, which takes a few rounds. */
    int64_t allowed = call->lane->client->settings.max_attempts * (throttled ? 2 : 1) - throttled;
    if (outcome.remedy == CORRECTED && call->corrections++ < CORRECTIONS_MAX) {
        call_retry(call, 0);
    } else if (outcome.remedy == BACK_OFF && ++call->attempts < allowed) {
        call_retry(call, jitter(min64(BACKOFF_FIRST << min64(call->attempts - 1, 8), BACKOFF_MAX)));
    } else {
        outcome.result.error = outcome.error.text;
        call_finish(call, outcome.result);
    }
}

void call_send(struct s3_call *call, const struct credentials *credentials)
{
    struct s3_client *client = call->lane->client;
    const struct s3_bucket *bucket = call->lane->bucket;
    struct address address =
        address_of(&client->settings, bucket->region, bucket->name, call->request.key);
    struct buf query = {0};
    s3_put_query(&query, &call->request);
    call->sent = clock_mono();
    call->signed_at = call->sent + client->clock.latest;
    call->region = xstrdup(bucket->region);
    call->host = xstrdup(buf_text(&address.host));
    call->token = credentials ? xstrdup(credentials->session_token) : NULL;
    struct sigv4_request signing = {
        .method = s3_operations[call->request.operation].method,
        .host = call->host,
        .path = buf_text(&address.path),
        .query = buf_text(&query),
        .region = call->region,
        .service = "s3",
        .requester_pays = client->settings.requester_pays,
        .time = call->signed_at,
    };
    strings headers = {0};
    sigv4_headers(&signing, credentials, &headers);
    char *url = xasprintf("%s://%s%s?%s", address.scheme, call->host, signing.path, signing.query);
    struct fetch_request request = {
        .method = signing.method,
        .url = url,
        .headers = (const char *const *)headers.items,
        .ca_file = client->settings.ca_file,
        .timeout = client->settings.request_timeout,
        .body_limit =
            call->request.operation == S3_LIST_UPLOADS ? UPLOADS_REPLY_BYTES_MAX : REPLY_BYTES_MAX,
        .receive = receive,
        .done = replied,
        .arg = call,
    };
    call->fetch = fetch_start(client->loop, &request);
    free(url);
    strings_free(&headers);
    buf_free(&query);
    address_free(&address);
}
