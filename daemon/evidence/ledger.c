#include "landfall/evidence/ledger.h"

#include "landfall/base/text.h"

/* Of writes that landed and have no pending upload. */
#define REMEMBER_FOR DAY
enum { REMEMBERED_MAX = 2000 };

const char *const upload_class_names[] = {"in_flight", "drift", "baseline"};

const millis lifetime_bounds[] = {10 * SECOND, 30 * SECOND, MINUTE,      2 * MINUTE,
                                  5 * MINUTE,  10 * MINUTE, 15 * MINUTE, 30 * MINUTE,
                                  HOUR,        3 * HOUR,    6 * HOUR,    DAY};

struct listed_upload listed_upload_new(const char *key, const char *id, millis initiated)
{
    char *both = xasprintf("%s%c%s", key, '\0', id);
    return (struct listed_upload){both, both + strlen(key) + 1, initiated};
}

int listed_upload_compare(const void *a, const void *b)
{
    const struct listed_upload *left = a, *right = b;
    int order = strcmp(left->key, right->key);
    return order ? order : strcmp(left->id, right->id);
}

void upload_list_free(struct upload_list *list)
{
    vec_each (upload, &list->uploads)
        free(upload->key);
    vec_free(&list->uploads);
}

static struct write *find_write(struct ledger *ledger, uint64_t id, bool create)
{
    struct write *write;
    unsigned hash = (unsigned)(id >> 32);
    HASH_FIND_BYHASHVALUE(hh, ledger->writes, &id, sizeof id, hash, write);
    if (!write && create) {
        write = xcalloc(1, sizeof *write);
        write->id = id;
        HASH_ADD_BYHASHVALUE(hh, ledger->writes, id, sizeof id, hash, write);
    }
    return write;
}

static void join_write(struct ledger *ledger, struct upload *upload)
{
    const char *key = upload->listed.key + ledger->prefix_length;
    struct spark_name name;
    size_t unused;
    bool spark = key_spark_name(key, &name);
    struct write *write = spark ? find_write(ledger, name.write, true) : xcalloc(1, sizeof *write);
    if (spark) {
        memcpy(write->uuid, name.uuid, UUID_LENGTH);
        write->committer = name.staged ? COMMITTER_STAGING : COMMITTER_MAGIC;
        upload->task = name.task;
        ledger->pending_writes += !write->uploads;
        ledger->new_write |= !write->uploads;
    }
    if (key_classify(key, 1, &unused) >= KEY_TEMPORARY)
        write->committer = COMMITTER_FILE;
    if (!write->first_seen)
        write->first_seen = write->began = ledger->now;
    write->uploads++;
    upload->write = write;
}

static struct upload *upload_new(struct ledger *ledger, const struct listed_upload *listed,
                                 bool first_listing)
{
    struct upload *upload = xcalloc(1, sizeof *upload);
    upload->listed = listed_upload_new(listed->key, listed->id, listed->initiated);
    upload->began = listed->initiated ? listed->initiated : ledger->now;
    upload->unbounded = !listed->initiated && first_listing;
    upload->bytes = UNKNOWN_BYTES;
    join_write(ledger, upload);
    return upload;
}

static void leave(struct ledger *ledger, struct upload *upload)
{
    if (!--upload->write->uploads && upload->write->id)
        ledger->pending_writes--;
    vec_push(&ledger->gone, upload);
}

static void upload_free(struct upload *upload)
{
    if (!upload->write->id)
        free(upload->write);
    free(upload->listed.key);
    free(upload);
}

static int compare_refs(const void *a, const void *b)
{
    return listed_upload_compare(&(*(struct upload *const *)a)->listed,
                                 &(*(struct upload *const *)b)->listed);
}

/* When an undated upload was first seen is no activity once its parts tell better. */
static void note_activity(const struct ledger *ledger, struct upload *upload)
{
    struct write *write = upload->write;
    millis activity = upload->last_part;
    write->began = min64(write->began, upload->began);
    if (upload->listed.initiated || (upload->parts_checked && !upload->last_part))
        activity = max64(activity, upload->began);
    write->activity = min64(max64(write->activity, activity), ledger->now + SECOND);
}

void ledger_update(struct ledger *ledger, const struct upload_list *list, const char *prefix)
{
    bool first_listing = !ledger->now;
    ledger->now = list->asked;
    ledger->lower_bound = list->lower_bound;
    ledger->prefix_length = strlen(prefix);
    upload_refs before = ledger->pending;
    ledger->pending = (upload_refs){0};
    size_t old = 0;
    for (size_t i = vec_lower_bound(&list->uploads, &prefix, strings_compare);
         i < list->uploads.count; i++) {
        const struct listed_upload *listed = &list->uploads.items[i];
        if (!starts_with(listed->key, prefix))
            break;
        int order = 1;
        while (old < before.count &&
               (order = listed_upload_compare(&before.items[old]->listed, listed)) < 0)
            leave(ledger, before.items[old++]);
        struct upload *upload =
            order == 0 ? before.items[old++] : upload_new(ledger, listed, first_listing);
        if (listed->initiated) {
            upload->began = upload->listed.initiated = listed->initiated;
            upload->unbounded = false;
        }
        upload->seen = ledger->now;
        note_activity(ledger, upload);
        vec_push(&ledger->pending, upload);
    }
    while (old < before.count)
        leave(ledger, before.items[old++]);
    vec_free(&before);
    vec_sort(&ledger->gone, compare_refs);
}

static void rewind_uploads(upload_refs *uploads, millis now)
{
    vec_each (ref, uploads) {
        struct upload *upload = *ref;
        upload->began = min64(upload->began, now);
        upload->seen = min64(upload->seen, now);
        upload->write->first_seen = min64(upload->write->first_seen, now);
        upload->parts_checked = upload->last_part = upload->write->activity = 0;
    }
}

void ledger_rewind(struct ledger *ledger, millis now)
{
    rewind_uploads(&ledger->pending, now);
    rewind_uploads(&ledger->gone, now);
}

static void observe_lifetime(struct lifetimes *lifetimes, millis lifetime)
{
    for (size_t i = 0; i < LIFETIME_BUCKETS; i++)
        lifetimes->within[i] += lifetime <= lifetime_bounds[i];
    lifetimes->count++;
    lifetimes->sum += lifetime;
}

void ledger_settle(struct ledger *ledger, const struct job_settings *settings)
{
    vec_each (gone, &ledger->gone) {
        /* An orphan that someone aborted says nothing of how long commits take. */
        struct upload *upload = *gone;
        if (upload->landed || upload->seen - upload->write->activity <= settings->commit_window)
            observe_lifetime(&ledger->lifetimes, max64(ledger->now - upload->began, 0));
        upload_free(upload);
    }
    vec_free(&ledger->gone);
    ledger->new_write = false;
    struct write *write, *next;
    int64_t excess = HASH_COUNT(ledger->writes) - ledger->pending_writes - REMEMBERED_MAX / 2;
    HASH_ITER (hh, ledger->writes, write, next) {
        if (!write->uploads && (excess > 0 || write->landed < ledger->now - REMEMBER_FOR)) {
            excess--;
            HASH_DEL(ledger->writes, write); // NOLINT(clang-analyzer-unix.Malloc): uthash
            free(write);
        }
    }
}

void ledger_free(struct ledger *ledger)
{
    vec_each (upload, &ledger->pending)
        upload_free(*upload);
    vec_each (upload, &ledger->gone)
        upload_free(*upload);
    vec_free(&ledger->pending);
    vec_free(&ledger->gone);
    struct write *write = ledger->writes;
    HASH_CLEAR(hh, ledger->writes);
    for (struct write *next; write; write = next) {
        next = write->hh.next;
        free(write);
    }
}

static int compare_key_to_ref(const void *key, const void *ref)
{
    return strcmp(key, (*(struct upload *const *)ref)->listed.key);
}

millis ledger_note_landing(struct ledger *ledger, const char *key)
{
    if (!ledger->gone.count)
        return 0;
    struct upload **found =
        bsearch(key, ledger->gone.items, ledger->gone.count, sizeof *found, compare_key_to_ref);
    if (!found)
        return 0;
    (*found)->landed = true;
    return (*found)->seen;
}

void ledger_note_file(struct ledger *ledger, uint64_t id, bool just_landed)
{
    bool room = HASH_COUNT(ledger->writes) < ledger->pending_writes + REMEMBERED_MAX;
    struct write *write = find_write(ledger, id, just_landed && room);
    if (write)
        write->landed = ledger->now;
}

static millis idle_time(const struct ledger *ledger, const struct upload *upload)
{
    return ledger->now - (upload->write->activity ? upload->write->activity : upload->began);
}

enum upload_class ledger_class(const struct ledger *ledger, const struct upload *upload,
                               const struct job_settings *settings)
{
    millis overdue_by = idle_time(ledger, upload) - settings->commit_window;
    if (upload->began < settings->ignore_uploads_before || overdue_by > settings->drift_window)
        return CLASS_BASELINE;
    return overdue_by > 0 ? CLASS_DRIFT : CLASS_IN_FLIGHT;
}

bool ledger_needs_parts(const struct ledger *ledger, const struct upload *upload,
                        const struct job_settings *settings)
{
    if (!upload->parts_checked && !upload->listed.initiated)
        return true;
    if (!upload->parts_checked)
        return ledger_class(ledger, upload, settings) != CLASS_IN_FLIGHT;
    /* Once on becoming overdue, then each time that the silence has doubled. */
    millis idle = idle_time(ledger, upload);
    millis idle_then = idle - (ledger->now - upload->parts_checked);
    return idle > settings->commit_window &&
           (idle_then <= settings->commit_window || idle > 2 * idle_then);
}

void ledger_note_parts(struct ledger *ledger, struct upload *upload, const struct parts *parts)
{
    upload->parts_checked = ledger->now;
    upload->bytes = parts ? parts->bytes : UNKNOWN_BYTES;
    if (parts && parts->last) {
        upload->last_part = parts->last;
        upload->began =
            upload->listed.initiated ? upload->began : min64(upload->began, parts->first);
        upload->unbounded = false;
    }
    note_activity(ledger, upload);
}
