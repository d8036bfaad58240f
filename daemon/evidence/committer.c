#include "landfall/evidence/committer.h"

#include "landfall/base/text.h"

#include <stdio.h>

const char *const committer_names[] = {"unknown", "magic", "staging", "file"};
const char *const hazard_names[] = {"temporary_shared", "stale_staging", "unexpected_committer"};

void staging_add(staging_runs *runs, const char *key, struct staging_run one, size_t tree_length)
{
    struct spark_name name;
    one.tree = hash_bytes(key, tree_length, 0);
    one.write = one.class == KEY_TEMPORARY && key_spark_name(key, &name) ? name.write : 0;
    struct staging_run *last = runs->count ? vec_last(runs) : NULL;
    if (!last || last->tree != one.tree || last->write != one.write) {
        const char *slash = memrchr(key, '/', tree_length);
        one.parent_length = slash ? (size_t)(slash + 1 - key) : 0;
        one.parent = hash_bytes(key, one.parent_length, 0);
        vec_push(runs, one);
        return;
    }
    last->bytes += one.bytes;
    last->oldest = min64(last->oldest, one.oldest);
    last->newest = max64(last->newest, one.newest);
}

static void see(struct traces *traces, enum committer committer, millis time)
{
    traces->seen[committer] = max64(traces->seen[committer], time);
}

void traces_note_file(struct traces *traces, const char *key, const struct spark_name *name,
                      const char *etag, millis modified)
{
    /* Only a committer makes a multipart upload of a single part. */
    const char *parts = strchr(etag, '-');
    if (name->staged)
        see(traces, COMMITTER_STAGING, modified);
    else if (!parts || strtol(parts + 1, NULL, 10) == 1)
        see(traces, parts ? COMMITTER_MAGIC : COMMITTER_UNKNOWN, modified);
    size_t slot = name->write != traces->latest[0].write && modified < traces->latest[0].time;
    bool known = name->write == traces->latest[slot].write;
    if (known)
        traces->latest[slot].began = min64(traces->latest[slot].began, modified);
    if (modified < traces->latest[slot].time)
        return;
    millis began = known ? traces->latest[slot].began : modified;
    if (!slot && name->write == traces->latest[1].write)
        began = traces->latest[1].began;
    if (!slot && name->write != traces->latest[0].write)
        traces->latest[1] = traces->latest[0];
    traces->latest[slot].write = name->write;
    traces->latest[slot].began = began;
    traces->latest[slot].time = modified;
    snprintf(traces->latest[slot].key, sizeof traces->latest[slot].key, "%s", key);
}

static void name_committer(struct traces traces, const staging_runs *runs,
                           const struct ledger *ledger, const struct job_settings *settings,
                           struct diagnosis *diagnosis)
{
    int64_t success_bytes = 0;
    millis committed = max64(traces.seen[COMMITTER_MAGIC], traces.seen[COMMITTER_STAGING]);
    vec_each (run, runs) {
        if (run->class == KEY_SUCCESS) {
            diagnosis->success = run->newest;
            success_bytes = run->bytes;
        } else if (run->class != KEY_MAGIC || run->bytes) {
            see(&traces, run->class == KEY_MAGIC ? COMMITTER_MAGIC : COMMITTER_FILE, run->newest);
        }
    }
    vec_each (ref, &ledger->pending) {
        const struct upload *upload = *ref;
        enum committer committer = upload->write->committer;
        bool small = upload->bytes != UNKNOWN_BYTES && upload->bytes < PART_BYTES_MIN;
        if (committer != COMMITTER_UNKNOWN && (committer != COMMITTER_MAGIC || small))
            see(&traces, committer, upload->began);
    }
    enum committer newest = COMMITTER_UNKNOWN;
    for (enum committer other = COMMITTER_FILE; other > COMMITTER_UNKNOWN; other--)
        if (traces.seen[other] && traces.seen[other] >= traces.seen[newest])
            newest = other;
    /* Plain files were renamed into place or written there. FileOutputCommitter's _SUCCESS is
     * empty, and an S3A committer's is not. */
    millis plain = newest == COMMITTER_UNKNOWN ? traces.seen[COMMITTER_UNKNOWN] : 0;
    bool marked = plain && diagnosis->success >= plain - SECOND &&
                  diagnosis->success <= plain + settings->commit_window;
    /* A committer's files are back-dated, so they may have landed after a compaction's plain ones,
     * and brought the _SUCCESS with them. */
    if (marked && success_bytes && committed >= plain - settings->commit_window)
        newest = committed == traces.seen[COMMITTER_STAGING] ? COMMITTER_STAGING : COMMITTER_MAGIC;
    else
        diagnosis->bypassed = marked && success_bytes;
    if (marked ? !success_bytes
               : plain && traces.seen[COMMITTER_FILE] >= plain - settings->drift_window)
        newest = COMMITTER_FILE;
    diagnosis->committer = newest;
    if (settings->expect_committer != COMMITTER_UNKNOWN)
        diagnosis->hazards[HAZARD_UNEXPECTED_COMMITTER] =
            newest != COMMITTER_UNKNOWN
                ? newest != settings->expect_committer
                : diagnosis->bypassed || (plain && settings->expect_committer != COMMITTER_FILE);
}

static bool active(const struct staging_run *run, const struct ledger *ledger,
                   const struct job_settings *settings)
{
    return run->newest >= ledger->now - settings->commit_window;
}

static bool in_destination(const struct staging_run *run, const char *key)
{
    return strnlen(key, run->parent_length) == run->parent_length &&
           hash_bytes(key, run->parent_length, 0) == run->parent;
}

/* Any job's commit to the same destination deletes the _temporary that `mine` is using. */
static bool has_company(const struct staging_run *mine, const struct traces *traces,
                        const staging_runs *runs, const struct ledger *ledger,
                        const struct job_settings *settings)
{
    vec_each (run, runs)
        if (active(run, ledger, settings) &&
            ((run->class == KEY_MAGIC && run->parent == mine->parent) ||
             (run->tree == mine->tree && mine->write && run->write && run->write != mine->write)))
            return true;
    vec_each (ref, &ledger->pending) {
        const struct write *write = (*ref)->write;
        if (write->id && write->committer != COMMITTER_FILE && write->id != mine->write &&
            (mine->write || write->committer == COMMITTER_STAGING) &&
            ledger_class(ledger, *ref, settings) == CLASS_IN_FLIGHT &&
            in_destination(mine, (*ref)->listed.key + ledger->prefix_length))
            return true;
    }
    for (size_t i = 0; i < COUNT_OF(traces->latest); i++)
        if (mine->write && traces->latest[i].write != mine->write &&
            traces->latest[i].time > mine->oldest && traces->latest[i].time < mine->looked &&
            in_destination(mine, traces->latest[i].key))
            return true;
    return false;
}

static int by_tree(const void *a, const void *b)
{
    const struct staging_run *left = a, *right = b;
    return left->tree != right->tree ? ORDER(left->tree, right->tree)
                                     : ORDER(right->newest, left->newest);
}

struct diagnosis diagnose(const struct traces *traces, staging_runs *runs,
                          const struct ledger *ledger, const struct job_settings *settings)
{
    struct diagnosis diagnosis = {0};
    name_committer(*traces, runs, ledger, settings, &diagnosis);
    vec_sort(runs, by_tree);
    bool stale = false;
    int asked = 0;
    vec_each (run, runs) {
        if (run == runs->items || run->tree != run[-1].tree) {
            millis idle = run->looked - run->newest;
            stale = run->class != KEY_SUCCESS && run->newest &&
                    idle > settings->commit_window + settings->drift_window;
            diagnosis.stale_trees += stale;
        }
        diagnosis.stale_bytes += stale ? run->bytes : 0;
        /* A few runs answer for all, and keep this from growing with the square of their number. */
        if (run->class == KEY_TEMPORARY && active(run, ledger, settings) && asked++ < 16)
            diagnosis.hazards[HAZARD_TEMPORARY_SHARED] |=
                has_company(run, traces, runs, ledger, settings);
    }
    diagnosis.hazards[HAZARD_STALE_STAGING] = diagnosis.stale_trees > 0;
    return diagnosis;
}
