#include "landfall/evidence/pending.h"

#include "landfall/base/text.h"

enum { NOTES_SHOWN = 10, LOST_SHOWN = 20, PARTITIONS_SHOWN = 10 };
/* Delta and Spark's file sink give each file a UUID of its own. One crash then leaves several
 * "writes" of one file each, begun together by different tasks. */
#define SAME_CRASH (2 * MINUTE)
/* Of activity. A shorter batch is retried, and lands, well within any sensible commit_window. */
#define LONG_BATCH (5 * MINUTE)

struct tally {
    struct lost_write lost;
    const char *last_key; /* relative */
    int64_t task;
    bool counts; /* towards LOST_WRITES_ALARM */
};
typedef VEC(struct tally) tallies;

bool upload_is_lost(const struct ledger *ledger, const struct upload *upload,
                    const struct job_settings *settings)
{
    return !upload->write->landed && upload->began >= settings->ignore_uploads_before &&
           ledger_class(ledger, upload, settings) != CLASS_IN_FLIGHT;
}

static void add_bytes(int64_t *sum, int64_t bytes)
{
    if (*sum == UNKNOWN_BYTES || bytes == UNKNOWN_BYTES || __builtin_add_overflow(*sum, bytes, sum))
        *sum = UNKNOWN_BYTES;
}

static void suspect(struct suspicion *suspicion, millis began, enum committer committer)
{
    if (!suspicion->count++ || began < suspicion->oldest)
        suspicion->oldest = began;
    if (began >= suspicion->newest) {
        suspicion->newest = began;
        suspicion->committer = committer;
    }
}

/* A write that was overdue when first seen may have landed and been compacted away unseen. A lost
 * batch has data and a first task, where a failed task leaves one empty upload of any task. */
static bool may_be_compacted_litter(const struct upload *upload,
                                    const struct job_settings *settings)
{
    const struct write *write = upload->write;
    return write->first_seen - write->activity > settings->commit_window && write->uploads == 1 &&
           upload->task && !upload->bytes;
}

/* Uploads come in key order, so those of one partition come together. */
static void tally_lost(tallies *all, const struct upload *upload, const char *key, bool counts,
                       bool everything)
{
    struct write *write = upload->write;
    if (write->place >= all->count ||
        strcmp(all->items[write->place].lost.uuid, write->uuid) != 0) {
        write->place = all->count;
        vec_push(all, (struct tally){.lost = {.committer = write->committer,
                                              .began = upload->began,
                                              .activity = write->activity},
                                     .task = upload->task,
                                     .counts = counts});
        memcpy(vec_last(all)->lost.uuid, write->uuid, UUID_LENGTH);
    }
    struct tally *tally = &all->items[write->place];
    struct lost_write *lost = &tally->lost;
    size_t length = key_directory_length(key);
    if (!tally->last_key || key_directory_length(tally->last_key) != length ||
        strncmp(tally->last_key, key, length) != 0) {
        if (lost->partition_count++ < PARTITIONS_SHOWN || everything)
            vec_push(&lost->partitions, xstrndup(key, length - (length > 0)));
    }
    tally->last_key = key;
    lost->began = min64(lost->began, upload->began);
    lost->files++;
    add_bytes(&lost->bytes, upload->bytes);
}

static int by_activity(const void *a, const void *b)
{
    return ORDER(((const struct tally *)a)->lost.activity,
                 ((const struct tally *)b)->lost.activity);
}

static bool may_be_plain_stream(const struct lost_write *lost)
{
    return lost->files == 1 && (lost->bytes <= 0 || lost->bytes >= PART_BYTES_MIN);
}

static bool same_crash(const struct tally *first, const struct tally *later)
{
    return first && may_be_plain_stream(&first->lost) && may_be_plain_stream(&later->lost) &&
           first->task != later->task && later->lost.activity - first->lost.activity < SAME_CRASH;
}

static void summarize_lost(tallies *all, const struct job_settings *settings, bool everything,
                           struct pending *pending)
{
    vec_sort(all, by_activity);
    const struct tally *counted = NULL;
    vec_each (tally, all) {
        if (!tally->counts || same_crash(counted, tally))
            continue;
        suspect(&pending->repeated, tally->lost.began, tally->lost.committer);
        if (pending->repeated.count == LOST_WRITES_ALARM)
            pending->repeated.since = tally->lost.activity + settings->commit_window;
        counted = tally;
    }
    pending->lost_count = (int64_t)all->count;
    for (size_t i = all->count; i--;)
        if (everything || pending->lost.count < LOST_SHOWN)
            vec_push(&pending->lost, all->items[i].lost);
        else
            strings_free(&all->items[i].lost.partitions);
    vec_free(all);
}

static int by_age(const void *a, const void *b)
{
    const struct upload *left = *(struct upload *const *)a, *right = *(struct upload *const *)b;
    int order = ORDER(left->began, right->began);
    return order ? order : listed_upload_compare(&left->listed, &right->listed);
}

static void take_notes(const struct ledger *ledger, const struct job_settings *settings,
                       upload_refs *uploads, bool everything, struct pending *pending)
{
    vec_sort(uploads, by_age);
    for (size_t i = 0; i < uploads->count && (everything || i < NOTES_SHOWN); i++) {
        const struct upload *upload = uploads->items[i];
        struct upload_note note = {
            .listed =
                listed_upload_new(upload->listed.key, upload->listed.id, upload->listed.initiated),
            .class = ledger_class(ledger, upload, settings),
            .began = upload->began,
            .unbounded = upload->unbounded,
            .write_landed = upload->write->landed != 0,
            .bytes = upload->bytes,
        };
        memcpy(note.write, upload->write->uuid, UUID_LENGTH);
        vec_push(&pending->notes, note);
    }
    vec_free(uploads);
}

/* Whether the uploads that no landing answers are all of one long batch, and a write that began
 * before they were overdue is still in flight. That is a retry, and it may take hours to land. */
static bool retry_at_work(const struct ledger *ledger, const struct job_settings *settings,
                          const upload_refs *unanswered)
{
    const struct write *crashed = unanswered->count ? unanswered->items[0]->write : NULL;
    vec_each (upload, unanswered)
        if ((*upload)->write != crashed)
            return false;
    if (!crashed || !crashed->id)
        return false;
    vec_each (upload, &ledger->pending) {
        const struct write *retry = (*upload)->write;
        millis pause = retry->began - crashed->activity;
        millis worked = crashed->activity - crashed->began + retry->activity - retry->began;
        if (retry->id && pause >= 0 && pause <= settings->commit_window &&
            max64(worked, ledger->landed_span) >= LONG_BATCH &&
            ledger_class(ledger, *upload, settings) == CLASS_IN_FLIGHT)
            return true;
    }
    return false;
}

static void summarize_unanswered(const struct ledger *ledger, const struct job_settings *settings,
                                 upload_refs *uploads, struct pending *pending)
{
    struct suspicion *found = &pending->unanswered;
    pending->retrying = retry_at_work(ledger, settings, uploads);
    for (size_t i = 0; i < uploads->count && !pending->retrying; i++) {
        const struct write *write = uploads->items[i]->write;
        millis overdue = write->activity + settings->commit_window;
        found->since = i ? min64(found->since, overdue) : overdue;
        suspect(found, uploads->items[i]->began, write->committer);
    }
    vec_free(uploads);
}

void ledger_summarize(const struct ledger *ledger, const struct job_settings *settings,
                      millis last_landing, bool everything, struct pending *pending)
{
    *pending = (struct pending){.lower_bound = ledger->lower_bound};
    upload_refs noted = {0}, unanswered = {0};
    tallies lost = {0};
    bool all_dated = !ledger->lower_bound;
    vec_each (ref, &ledger->pending) {
        struct upload *upload = *ref;
        const char *key = upload->listed.key + ledger->prefix_length;
        enum upload_class class = ledger_class(ledger, upload, settings);
        pending->count[class]++;
        pending->oldest = pending->oldest ? min64(pending->oldest, upload->began) : upload->began;
        pending->flink = pending->flink || key_may_be_flink(key);
        pending->undecided += upload->unbounded && class == CLASS_IN_FLIGHT;
        pending->litter += class == CLASS_DRIFT && upload->write->landed;
        all_dated &= !upload->unbounded;
        if (everything || class != CLASS_IN_FLIGHT)
            vec_push(&noted, upload);
        if (class != CLASS_IN_FLIGHT)
            add_bytes(&pending->overdue_bytes, upload->bytes);
        if (!upload_is_lost(ledger, upload, settings))
            continue;
        if (upload->write->id)
            tally_lost(&lost, upload, key,
                       class == CLASS_DRIFT && !may_be_compacted_litter(upload, settings),
                       everything);
        /* An upload of unknown age may well be older than the last landing. */
        if (upload->began > last_landing && (!upload->unbounded || !last_landing))
            vec_push(&unanswered, upload);
    }
    if (!all_dated)
        pending->oldest = 0;
    if (ledger->lower_bound || pending->undecided)
        pending->overdue_bytes = UNKNOWN_BYTES;
    summarize_unanswered(ledger, settings, &unanswered, pending);
    summarize_lost(&lost, settings, everything, pending);
    take_notes(ledger, settings, &noted, everything, pending);
}

void pending_free(struct pending *pending)
{
    vec_each (lost, &pending->lost)
        strings_free(&lost->partitions);
    vec_each (note, &pending->notes)
        free(note->listed.key);
    vec_free(&pending->lost);
    vec_free(&pending->notes);
}
