#include "internal.h"

#include "landfall/base/text.h"
#include "landfall/base/units.h"

enum { UNKNOWN_AFTER_POLLS = 3 };

struct job *job_new(struct source *source, const char *name, const char *prefix)
{
    struct scheduler *scheduler = source->scheduler;
    const struct job_settings *settings = source->settings;
    struct job *job = xcalloc(1, sizeof *job);
    job->source = source;
    job->name = xstrdup(name);
    job->location = (struct location){xstrdup(settings->location.bucket), xstrdup(prefix)};
    job->lane = s3_lane_new(&scheduler->clients, &settings->s3, job->location.bucket);
    job->reason = xstrdup("no poll has completed yet");
    table_init(&job->table);
    HASH_ADD_KEYPTR(hh, scheduler->jobs, job->name, strlen(job->name), job);
    scheduler->unfinished++;
    job_publish(job);
    return job;
}

void job_free(struct job *job)
{
    struct scheduler *scheduler = job->source->scheduler;
    poll_cancel(job);
    timer_cancel(job_loop(job), &job->expiry);
    HASH_DEL(scheduler->jobs, job);
    board_remove(scheduler->options.board, job->name);
    scheduler->unfinished -= !job->polled;
    feed_free(job->own_feed);
    s3_lane_free(job->lane);
    table_free(&job->table);
    ledger_free(&job->history.ledger);
    claims_free(&job->claims);
    findings_release(job->findings);
    location_free(&job->location);
    vec_free(&job->requests);
    free(job->name);
    free(job->reason);
    free(job->error);
    free(job);
}

void job_publish(struct job *job)
{
    struct scheduler *scheduler = job->source->scheduler;
    const struct scheduler_options *options = &scheduler->options;
    s3_tallies_move(&job->requests, s3_lane_tallies(job->lane));
    feed_take_tallies(job_feed(job), &job->requests);
    if (job->source->discovery.lane)
        s3_tallies_move(&job->requests, s3_lane_tallies(job->source->discovery.lane));
    if (options->reaper)
        reaper_collect(options->reaper, job->name, &job->status.reaper, &job->requests);
    job->status.lifecycle = feed_lifecycle(job_feed(job), job->location.prefix);

    struct snapshot *snapshot =
        snapshot_new(scheduler->config, job->source->settings, job->name, &job->location);
    snapshot->status = job->status;
    snapshot->reason = xstrdup(job->reason);
    snapshot->error = xstrdup(job->error);
    snapshot->findings = findings_hold(job->findings);
    vec_each (tally, &job->requests)
        vec_push(&snapshot->requests, *tally);
    const struct driver_state *driver = &job->claims.state;
    snapshot->driver.up = driver->up;
    snapshot->driver.records_written = driver->up == TRI_UNKNOWN ? -1 : driver->records_written;
    vec_each (precondition, &driver->preconditions)
        vec_push(&snapshot->driver.preconditions, *precondition);
    board_post(options->board, snapshot);
}

/* Takes over the reason. */
static void set_verdict(struct job *job, enum verdict verdict, char *reason)
{
    if (verdict != job->status.verdict)
        log_event(verdicts[verdict].severity == SEVERITY_OK ? LEVEL_INFO : LEVEL_WARN, "verdict",
                  "job", job->name, "verdict", verdicts[verdict].name, "was",
                  verdicts[job->status.verdict].name, "reason", reason);
    job->status.verdict = verdict;
    free(job->reason);
    job->reason = reason;
}

static struct findings *gather(struct job *job)
{
    const struct job_settings *settings = job->source->settings;
    struct history *history = &job->history;
    struct findings *findings = findings_hold(xcalloc(1, sizeof *findings));
    struct evidence *evidence = &findings->evidence;
    staging_runs staging = {0};
    struct table_summary table = table_summarize(&job->table, &staging);
    *evidence = (struct evidence){
        .now = history->ledger.now,
        .watched_since = job->watched_since,
        .looked_since = table.looked_since,
        .totals = table.totals,
        .changes = history->changes,
        .last_landing = history->last_landing,
        .expect_every = settings->expect_every,
        .lifetimes = history->ledger.lifetimes,
        .diagnosis = diagnose(&history->traces, &staging, &history->ledger, settings),
    };
    vec_free(&staging);
    if (settings->expect_every == EXPECT_AUTO) {
        history_mark_attempts(history, settings);
        evidence->expect_every =
            cadence_expectation(&history->cadence, history->last_landing, settings->drift_window);
    }
    millis quiet_since = evidence_quiet_since(evidence);
    evidence->claim =
        claims_unanswered(&job->claims, max64(quiet_since, settings->ignore_uploads_before));
    ledger_summarize(&history->ledger, settings, quiet_since,
                     job->source->scheduler->options.all_uploads, &evidence->pending);
    return findings;
}

static void note_zero_return(struct job *job)
{
    const struct evidence *evidence = &job->findings->evidence;
    const struct pending *pending = &evidence->pending;
    struct job_status *status = &job->status;
    if (status->verdict == VERDICT_SILENT_NO_WRITE || pending->count[CLASS_DRIFT])
        status->zero_return = TRI_NO;
    else if (status->verdict == VERDICT_UNKNOWN || pending->lower_bound || pending->undecided)
        status->zero_return = TRI_UNKNOWN;
    else
        status->zero_return = TRI_YES;
    if (status->zero_return == TRI_YES)
        status->last_zero_return = evidence->now;
}

struct judgement job_judge(struct job *job)
{
    findings_release(job->findings);
    job->findings = gather(job);
    const struct evidence *evidence = &job->findings->evidence;
    struct judgement judgement =
        judge_evidence(evidence, job->source->settings, job->status.verdict);
    if (evidence->looked_since >= judgement.needs_look_since) {
        set_verdict(job, judgement.verdict, judgement.reason);
        judgement.needs_look_since = 0;
    } else {
        if (job->status.verdict == VERDICT_UNKNOWN)
            replace_string(&job->reason, "polls work again; the whole prefix is being listed "
                                         "before a verdict is given");
        free(judgement.reason);
    }
    judgement.reason = NULL;
    note_zero_return(job);
    return judgement;
}

static void add_point(struct job_status *status, struct poll_point point)
{
    if (status->points == RECENT_POLLS)
        memmove(status->recent, status->recent + 1, --status->points * sizeof point);
    status->recent[status->points++] = point;
}

static void say_unknown(struct job *job)
{
    const char *why = job->error ? job->error : "the current one is still running";
    struct short_text silence = format_age(clock_mono() - job->last_complete);
    set_verdict(job, VERDICT_UNKNOWN,
                job->last_complete
                    ? xasprintf("no poll has completed for %s: %s", silence.text, why)
                    : xasprintf("no poll has completed: %s", why));
}

static void expire(void *arg)
{
    struct job *job = arg;
    job->status.poll_success = TRI_NO;
    job->status.zero_return = TRI_UNKNOWN;
    say_unknown(job);
    job_publish(job);
}

void job_watch_expiry(struct job *job)
{
    millis life = UNKNOWN_AFTER_POLLS * job->source->settings->poll_interval;
    if (job->last_complete && !job->source->scheduler->options.once)
        timer_start(job_loop(job), &job->expiry, job->last_complete + life - clock_mono(), expire,
                    job);
}

void job_poll_succeeded(struct job *job)
{
    struct job_status *status = &job->status;
    const struct evidence *evidence = &job->findings->evidence;
    if (job->error)
        log_event(LEVEL_INFO, "polls work again", "job", job->name);
    replace_string(&job->error, NULL);
    job->last_complete = clock_mono();
    status->polls++;
    status->poll_success = TRI_YES;
    status->poll_duration = job->last_complete - job->began;
    status->last_poll = clock_wall();
    struct poll_point point = {.complete = true};
    point.landed = (int32_t)min64(evidence->changes.landed - job->charted, INT32_MAX);
    for (int class = 0; class < CLASS_COUNT; class ++)
        point.pending[class] = (int32_t)evidence->pending.count[class];
    job->charted = evidence->changes.landed;
    add_point(status, point);
    job_watch_expiry(job);
}

void job_poll_failed(struct job *job, const char *error)
{
    log_event(job->error ? LEVEL_DEBUG : LEVEL_WARN, "poll failed", "job", job->name, "error",
              error);
    replace_string(&job->error, error);
    job->status.poll_success = TRI_NO;
    job->status.poll_duration = clock_mono() - job->began;
    add_point(&job->status, (struct poll_point){0});
    if (job->status.verdict == VERDICT_UNKNOWN)
        say_unknown(job);
}
