/* scheduler.c keeps the sources, source.c each source's jobs, and poll.c runs a job's polls, whose
 * results job.c judges and publishes. */
#pragma once

#include "claims.h"
#include "feed.h"
#include "landfall/scan/discovery.h"
#include "landfall/scan/inspection.h"
#include "landfall/schedule/scheduler.h"

struct scheduler {
    struct scheduler_options options;
    struct s3_clients clients;
    struct config *config;
    struct source *sources; /* by name */
    struct job *jobs;       /* by name */
    int64_t unfinished;     /* sources and jobs that have not had their first turn */
};

/* One entry of the configuration's list: a job, or a wildcard that stands for many. */
struct source {
    struct scheduler *scheduler;
    char *name;
    const struct job_settings *settings;
    struct feed *feed;
    VEC(struct job *) jobs;
    UT_hash_handle hh;

    /* Of a wildcard. */
    struct feed_reader reader;
    struct discovery discovery;
    struct timer timer;
    char *problem; /* while this is set, the wildcard itself shows as an unknown job */
    bool searched, searching;
    bool unshared; /* its jobs together have too many uploads for one listing */
};

struct job {
    struct source *source;
    char *name;
    struct location location;
    struct s3_lane *lane;
    struct feed *own_feed; /* or NULL, to use the source's */
    struct feed_reader reader;
    struct table table;
    struct history history;
    struct claims claims;
    UT_hash_handle hh;

    struct timer next_poll, expiry;
    millis due, began; /* monotonic: of the next poll, and of the one in progress (else 0) */
    struct inspection *inspection;
    struct pass *pass;
    millis elapsed;     /* since the last poll's listing, by the server's clock */
    millis look_since;  /* the next poll must list all that has not been listed since */
    millis doubt_since; /* the same for the verdict that is waiting to be entered */
    bool hurry, polled; /* poll again at once; has had a turn */

    struct job_status status;
    struct findings *findings;
    char *reason, *error;
    int64_t charted;                     /* landings that status.recent has shown */
    millis watched_since, last_complete; /* the server's clock; monotonic */
    s3_tallies requests;
};

static inline struct loop *job_loop(const struct job *job)
{
    return job->source->scheduler->options.loop;
}

static inline struct feed *job_feed(const struct job *job)
{
    return job->own_feed ? job->own_feed : job->source->feed;
}

/* scheduler.c: one of `unfinished` has had its turn. */
void scheduler_turn_done(struct scheduler *scheduler);

/* source.c. `rank` of `count` places its first polls. */
struct source *source_new(struct scheduler *scheduler, const struct job_settings *settings,
                          size_t rank, size_t count);
void source_free(struct source *source);
void source_reconfigure(struct source *source, const struct job_settings *settings);
/* How long to wait after a step that ended so. */
millis delay_after(struct scan_outcome outcome, const struct job_settings *settings, millis usual);

/* job.c */
struct job *job_new(struct source *source, const char *name, const char *prefix);
void job_free(struct job *job);
/* Judges the job as it stands. The verdict changes unless the judgement needs a longer look. */
struct judgement job_judge(struct job *job);
void job_poll_succeeded(struct job *job);
void job_poll_failed(struct job *job, const char *error);
void job_publish(struct job *job);
void job_watch_expiry(struct job *job);

/* poll.c */
void poll_schedule_first(struct job *job, size_t rank, size_t count);
void poll_reschedule(struct job *job);
void poll_cancel(struct job *job);
