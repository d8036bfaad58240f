#include "internal.h"

#include "landfall/base/text.h"

struct scheduler *scheduler_new(const struct scheduler_options *options)
{
    struct scheduler *scheduler = xcalloc(1, sizeof *scheduler);
    scheduler->options = *options;
    scheduler->clients = (struct s3_clients){.loop = options->loop, .access = S3_READ_ONLY};
    return scheduler;
}

static void drop_source(struct scheduler *scheduler, struct source *source)
{
    HASH_DEL(scheduler->sources, source); // NOLINT(clang-analyzer-unix.Malloc): uthash
    source_free(source);
}

void scheduler_free(struct scheduler *scheduler)
{
    if (!scheduler)
        return;
    while (scheduler->sources)
        drop_source(scheduler, scheduler->sources); // NOLINT(clang-analyzer-unix.Malloc): uthash
    s3_clients_prune(&scheduler->clients);
    config_release(scheduler->config);
    free(scheduler);
}

static void stop_if_done(struct scheduler *scheduler)
{
    if (scheduler->options.once && !scheduler->unfinished)
        loop_stop(scheduler->options.loop);
}

void scheduler_turn_done(struct scheduler *scheduler)
{
    scheduler->unfinished--;
    stop_if_done(scheduler);
}

/* Every shard searches for a wildcard's matches, and takes its own. */
static bool ours(const struct config *config, const struct job_settings *settings)
{
    return settings->match_name || shard_owns(config->shard, settings->name);
}

static bool same_evidence(const struct job_settings *a, const struct job_settings *b)
{
    return !strcmp(a->location.bucket, b->location.bucket) &&
           !strcmp(a->location.prefix, b->location.prefix) &&
           same_text(a->match_name, b->match_name) && s3_settings_equal(&a->s3, &b->s3) &&
           a->small_file_size == b->small_file_size;
}

/* A job that is now configured by name displaces a wildcard's match of that name. */
static void free_name(struct scheduler *scheduler, const char *name)
{
    struct job *job;
    HASH_FIND_STR(scheduler->jobs, name, job);
    if (!job)
        return;
    vec_each (slot, &job->source->jobs)
        if (*slot == job)
            *slot = job->source->jobs.items[--job->source->jobs.count];
    job_free(job);
}

void scheduler_configure(struct scheduler *scheduler, struct config *config)
{
    struct config *old = scheduler->config;
    struct source *source, *next;
    scheduler->config = config_hold(config);
    vec_each (settings, &config->jobs) {
        HASH_FIND_STR(scheduler->sources, settings->name, source);
        if (source && ours(config, settings) && same_evidence(source->settings, settings))
            source_reconfigure(source, settings);
    }
    HASH_ITER (hh, scheduler->sources, source, next)
        if (source->settings < config->jobs.items || source->settings > vec_last(&config->jobs))
            drop_source(scheduler, source);
    vec_each (settings, &config->jobs) {
        HASH_FIND_STR(scheduler->sources, settings->name, source);
        if (source || !ours(config, settings))
            continue;
        free_name(scheduler, settings->name);
        source = source_new(scheduler, settings, (size_t)(settings - config->jobs.items),
                            config->jobs.count);
        HASH_ADD_KEYPTR(hh, scheduler->sources, source->name, strlen(source->name), source);
    }
    config_release(old);
    s3_clients_prune(&scheduler->clients);
    stop_if_done(scheduler);
}

void scheduler_look_everywhere(struct scheduler *scheduler)
{
    for (struct job *job = scheduler->jobs; job; job = job->hh.next) {
        job->look_since = INT64_MAX;
        job->hurry = true;
        poll_reschedule(job);
    }
}

struct progress scheduler_progress(const struct scheduler *scheduler)
{
    struct progress progress = {0};
    for (const struct job *job = scheduler->jobs; job; job = job->hh.next) {
        progress.jobs++;
        progress.jobs_polled += job->polled;
        progress.keys +=
            job->pass ? pass_keys_listed(job->pass) : table_summarize(&job->table, NULL).keys;
    }
    return progress;
}
