#include "internal.h"

#include "landfall/base/text.h"
#include "landfall/config/wildcard.h"

/* A refusal is not tried again sooner than a poll for each ten pages that it cost. */
enum { ENTRIES_A_POLL = 10 * S3_PAGE_KEYS };

millis delay_after(struct scan_outcome outcome, const struct job_settings *settings, millis usual)
{
    return max64(usual, min64(outcome.over_limit / ENTRIES_A_POLL * settings->poll_interval,
                              settings->full_scan_interval));
}

static void publish_problem(struct source *source)
{
    struct scheduler *scheduler = source->scheduler;
    const struct job_settings *settings = source->settings;
    if (!source->problem) {
        board_remove(scheduler->options.board, source->name);
        return;
    }
    struct snapshot *snapshot =
        snapshot_new(scheduler->config, settings, source->name, &settings->location);
    snapshot->reason = xstrdup(source->problem);
    snapshot->error = source->searched ? xstrdup(source->problem) : NULL;
    snapshot->status.poll_success = source->searched ? TRI_NO : TRI_UNKNOWN;
    board_post(scheduler->options.board, snapshot);
}

static char *match_name(const struct job_settings *settings, const char *prefix)
{
    const char *below = prefix + wildcard_parent_length(settings->location.prefix);
    return xasprintf("%s/%.*s", settings->match_name, (int)strlen(below) - 1, below);
}

static void drop_jobs(struct source *source, const strings *matches)
{
    size_t kept = 0;
    vec_each (job, &source->jobs) {
        char *prefix = (*job)->location.prefix;
        if ((!matches || (matches->count && bsearch(&prefix, matches->items, matches->count,
                                                    sizeof prefix, strings_compare))) &&
            job_covers(source->settings, prefix) >= 0 &&
            shard_owns(source->scheduler->config->shard, (*job)->name))
            source->jobs.items[kept++] = *job;
        else
            job_free(*job);
    }
    source->jobs.count = kept;
}

/* A job that is configured by name takes the place of the match that would have that name. */
static int add_job(struct source *source, const char *name, const char *prefix, struct error *err)
{
    struct scheduler *scheduler = source->scheduler;
    struct job *job;
    struct source *named;
    HASH_FIND_STR(scheduler->jobs, name, job);
    HASH_FIND_STR(scheduler->sources, name, named);
    const struct location *other = job ? &job->location : named ? &named->settings->location : NULL;
    if (other && (strcmp(other->prefix, prefix) != 0 ||
                  strcmp(other->bucket, source->settings->location.bucket) != 0))
        return fail(err, "the match %s is not watched, as another job is named \"%s\"; rename one",
                    prefix, name);
    if (other)
        return 0;
    if (HASH_COUNT(scheduler->jobs) >= scheduler->config->max_jobs)
        return fail(err,
                    "some matches are not watched, as there are more than max_jobs = %lld "
                    "jobs; raise it, add `exclude` globs or use shards",
                    (long long)scheduler->config->max_jobs);
    vec_push(&source->jobs, job_new(source, name, prefix));
    return 0;
}

static int adopt_matches(struct source *source, const strings *matches, struct error *err)
{
    int status = 0;
    drop_jobs(source, matches);
    size_t known = source->jobs.count;
    vec_each (prefix, matches) {
        char *name = match_name(source->settings, *prefix);
        if (shard_owns(source->scheduler->config->shard, name) &&
            add_job(source, name, *prefix, err) < 0)
            status = -1;
        free(name);
    }
    for (size_t i = known; i < source->jobs.count; i++)
        poll_schedule_first(source->jobs.items[i], i - known, source->jobs.count - known);
    return matches->count ? status
                          : fail(err, "no directory matches the wildcard; is the URL a typo?");
}

static void search(void *arg)
{
    struct source *source = arg;
    source->searching = true;
    if (source->unshared)
        discovery_start(&source->discovery, NULL);
    else
        feed_read(source->feed, &source->reader);
}

static void on_matches(void *arg, struct scan_outcome outcome)
{
    struct source *source = arg;
    struct scheduler *scheduler = source->scheduler;
    const struct job_settings *settings = source->settings;
    struct error err;
    millis delay = settings->discovery_interval;
    if (outcome.error)
        error_set(&err, "cannot search for the wildcard's matches: %s", outcome.error);
    bool failed = outcome.error || adopt_matches(source, &source->discovery.matches, &err) < 0;
    discovery_clear(&source->discovery);
    if (failed && !(source->problem && source->searched))
        log_event(LEVEL_WARN, "discovery failed", "job", source->name, "error", err.text);
    if (failed && !outcome.over_limit)
        delay = min64(delay, settings->poll_interval);
    bool first = !source->searched;
    source->searched = true;
    source->searching = false;
    replace_string(&source->problem, failed ? err.text : NULL);
    publish_problem(source);
    if (!scheduler->options.once)
        timer_start(scheduler->options.loop, &source->timer, delay_after(outcome, settings, delay),
                    search, source);
    if (first)
        scheduler_turn_done(scheduler);
}

static void on_uploads(void *arg, const struct upload_list *list, struct scan_outcome outcome)
{
    struct source *source = arg;
    source->unshared |= outcome.over_limit > 0;
    /* Without the uploads, a table that has nothing else would seem to have been dropped. */
    if (list || source->unshared)
        discovery_start(&source->discovery, list);
    else
        on_matches(source, outcome);
}

static void publish_jobs(void *arg)
{
    struct source *source = arg;
    vec_each (job, &source->jobs)
        job_publish(*job);
}

struct source *source_new(struct scheduler *scheduler, const struct job_settings *settings,
                          size_t rank, size_t count)
{
    const char *prefix = settings->location.prefix;
    struct source *source = xcalloc(1, sizeof *source);
    source->scheduler = scheduler;
    source->settings = settings;
    source->name = xstrdup(settings->name);
    source->feed =
        feed_new(&scheduler->clients, &(struct feed_options){
                                          .settings = &source->settings,
                                          .prefix = prefix,
                                          .prefix_length = wildcard_parent_length(prefix),
                                          .shared = settings->match_name != NULL,
                                          .once = scheduler->options.once,
                                          .rules_read = publish_jobs,
                                          .arg = source,
                                      });
    if (!settings->match_name) {
        vec_push(&source->jobs, job_new(source, source->name, prefix));
        poll_schedule_first(source->jobs.items[0], rank, count);
        return source;
    }
    source->reader = (struct feed_reader){.ready = on_uploads, .arg = source};
    source->discovery = (struct discovery){
        .lane = s3_lane_new(&scheduler->clients, &settings->s3, settings->location.bucket),
        .settings = &source->settings,
        .done = on_matches,
        .arg = source,
    };
    source->problem = xstrdup("the wildcard's matches have not been found yet");
    scheduler->unfinished++;
    source_reconfigure(source, settings);
    return source;
}

void source_reconfigure(struct source *source, const struct job_settings *settings)
{
    const struct config *config = source->scheduler->config;
    bool other_driver = !same_text(source->settings->spark_ui, settings->spark_ui) ||
                        source->settings->shared_destination != settings->shared_destination;
    source->settings = settings;
    if (settings->match_name) {
        drop_jobs(source, NULL);
        source->discovery.limit = config->max_jobs * config->shard.count;
        publish_problem(source);
        if (!source->searching)
            timer_start(source->scheduler->options.loop, &source->timer, 0, search, source);
    }
    vec_each (job, &source->jobs) {
        if (other_driver)
            claims_free(&(*job)->claims);
        poll_reschedule(*job);
        job_watch_expiry(*job);
    }
    publish_jobs(source);
}

void source_free(struct source *source)
{
    struct scheduler *scheduler = source->scheduler;
    vec_each (job, &source->jobs)
        job_free(*job);
    vec_free(&source->jobs);
    if (source->discovery.lane) {
        timer_cancel(scheduler->options.loop, &source->timer);
        feed_leave(&source->reader);
        s3_lane_free(source->discovery.lane);
        discovery_clear(&source->discovery);
        board_remove(scheduler->options.board, source->name);
        scheduler->unfinished -= !source->searched;
    }
    feed_free(source->feed);
    free(source->problem);
    free(source->name);
    free(source);
}
