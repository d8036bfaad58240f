/* A poll, step by step: the uploads, the driver, the parts, the objects, the verdict, and then, if
 * that verdict rests on silence, a look at the rest of the prefix until the next poll is due.
 *
 * The uploads come first. An upload that completes meanwhile then shows as a landing, where the
 * other order would show neither. */
#include "internal.h"

#include "landfall/scan/plan.h"

/* Between the first polls of different jobs, when there is room for that in the interval. */
#define FIRST_POLLS_APART ((millis)5)
#define CLOCK_WENT_BACK (5 * MINUTE)

static void begin(void *arg);

static void wait_until(struct job *job, millis time)
{
    timer_start(job_loop(job), &job->next_poll, time - clock_mono(), begin, job);
}

static void end(struct job *job, struct scan_outcome outcome)
{
    struct scheduler *scheduler = job->source->scheduler;
    const struct scheduler_options *options = &scheduler->options;
    if (outcome.error)
        job_poll_failed(job, outcome.error);
    job_publish(job);
    job->began = 0;
    job->due = max64(job->due, clock_mono() + delay_after(outcome, job->source->settings, 0));
    if (!options->once)
        wait_until(job, job->hurry ? 0 : job->due);
    if (options->polled)
        options->polled(options->arg);
    if (!job->polled) {
        job->polled = true;
        scheduler_turn_done(scheduler);
    }
}

static struct pass_request pass_request(struct job *job, bool *chosen, scan_done *done)
{
    return (struct pass_request){
        .lane = job->lane,
        .table = &job->table,
        .history = &job->history,
        .prefix = job->location.prefix,
        .settings = job->source->settings,
        .chosen = chosen,
        .deadline = INT64_MAX,
        .stop_at_landing = INT64_MAX,
        .done = done,
        .arg = job,
    };
}

static void on_wider_look(void *arg, struct scan_outcome outcome)
{
    struct job *job = arg;
    job->pass = NULL;
    /* After a failure the next poll includes the look, so a lasting fault ends in `unknown`. */
    if (outcome.error)
        job->look_since = max64(job->look_since, job->doubt_since);
    else
        job_judge(job);
    end(job, outcome);
}

static void on_objects(void *arg, struct scan_outcome outcome)
{
    struct job *job = arg;
    const struct job_settings *settings = job->source->settings;
    job->pass = NULL;
    if (outcome.error) {
        end(job, outcome);
        return;
    }
    if (!job->hurry)
        job->look_since = 0;
    ledger_settle(&job->history.ledger, settings);
    struct judgement judgement = job_judge(job);
    job_poll_succeeded(job);
    job->doubt_since = judgement.needs_look_since;
    struct pass_request request =
        pass_request(job, plan_since(&job->table, job->doubt_since), on_wider_look);
    request.deadline = max64(job->due, clock_mono() + settings->poll_interval / 2);
    request.stop_at_landing = judgement.refuted_after;
    job->pass = pass_start(&request);
    if (job->pass)
        job_publish(job);
    else
        end(job, outcome);
}

static void on_parts(void *arg, struct scan_outcome outcome)
{
    struct job *job = arg;
    job->inspection = NULL;
    if (outcome.error) {
        end(job, outcome);
        return;
    }
    if (s3_lane_dialect(job->lane) == DIALECT_SEAWEEDFS)
        table_make_serial(&job->table);
    struct poll_plan plan = {
        .settings = job->source->settings,
        .ledger = &job->history.ledger,
        .now = job->history.ledger.now,
        .elapsed = job->elapsed,
        .polls = job->status.polls,
        .look_since = job->look_since,
    };
    struct pass_request request = pass_request(job, plan_poll(&job->table, &plan), on_objects);
    job->pass = pass_start(&request);
    if (!job->pass)
        on_objects(job, outcome);
}

static void inspect(struct job *job)
{
    job->inspection = inspection_start(&(struct inspection_request){
        .lane = job->lane,
        .ledger = &job->history.ledger,
        .settings = &job->source->settings,
        .everything = job->source->scheduler->options.all_sizes,
        .done = on_parts,
        .arg = job,
    });
    if (!job->inspection)
        on_parts(job, (struct scan_outcome){0});
}

static void on_driver(void *arg, const struct spark_report *report)
{
    struct job *job = arg;
    if (report->error && job->claims.state.up != TRI_NO)
        log_event(LEVEL_WARN, "the Spark driver does not answer", "job", job->name, "error",
                  report->error);
    claims_take_report(&job->claims, report, s3_lane_now(job->lane));
    if (job->source->scheduler->options.once)
        inspect(job);
    else
        job_publish(job);
}

/* A daemon does not wait for the driver: its answer counts from the next verdict on. */
static void ask_driver(struct job *job)
{
    const struct job_settings *settings = job->source->settings;
    if (settings->spark_ui && !job->claims.driver)
        job->claims.driver =
            spark_driver_new(job_loop(job), settings->spark_ui, job->location.bucket,
                             job->location.prefix, settings->shared_destination);
    if (job->claims.driver)
        spark_driver_poll(job->claims.driver, on_driver, job);
    if (!job->claims.driver || !job->source->scheduler->options.once)
        inspect(job);
}

static void publish(void *job)
{
    job_publish(job);
}

static void read_uploads(struct job *job)
{
    struct source *source = job->source;
    if (source->unshared && !job->own_feed) {
        job->reader.serial = 0;
        job->own_feed =
            feed_new(&source->scheduler->clients,
                     &(struct feed_options){.settings = &source->settings,
                                            .prefix = job->location.prefix,
                                            .prefix_length = strlen(job->location.prefix),
                                            .once = source->scheduler->options.once,
                                            .rules_read = publish,
                                            .arg = job});
    }
    feed_read(job_feed(job), &job->reader);
}

/* Not the last listing's alone: any reply since, to any job, may have moved the clock. */
static millis latest_time(const struct job *job)
{
    millis latest = max64(job->history.ledger.now, job->history.last_landing);
    vec_each (range, &job->table.ranges)
        latest = max64(latest, range->looked);
    return latest;
}

static void on_uploads(void *arg, const struct upload_list *list, struct scan_outcome outcome)
{
    struct job *job = arg;
    struct ledger *ledger = &job->history.ledger;
    if (outcome.over_limit && job->source->settings->match_name && !job->own_feed) {
        job->source->unshared = true;
        read_uploads(job);
        return;
    }
    if (!list) {
        end(job, outcome);
        return;
    }
    /* A shared listing may be older than our own last look. */
    if (max64(list->asked, s3_lane_now(job->lane)) < latest_time(job) - CLOCK_WENT_BACK) {
        log_event(LEVEL_WARN, "the server's clock went back", "job", job->name);
        history_rewind(&job->history, list->asked);
        table_rewind(&job->table, list->asked);
    }
    job->elapsed = ledger->now ? max64(list->asked - ledger->now, 0) : 0;
    job->watched_since = job->watched_since ? min64(job->watched_since, list->asked) : list->asked;
    ledger_update(ledger, list, job->location.prefix);
    ask_driver(job);
}

static void begin(void *arg)
{
    struct job *job = arg;
    job->began = clock_mono();
    job->hurry = false;
    if (job->polled)
        job->due = max64(job->due, job->began - job->source->settings->poll_interval / 2) +
                   job->source->settings->poll_interval;
    job->reader.ready = on_uploads;
    job->reader.arg = job;
    read_uploads(job);
}

/* First polls follow each other closely, for quick verdicts; the second ones spread the jobs evenly
 * over the interval. */
void poll_schedule_first(struct job *job, size_t rank, size_t count)
{
    millis now = clock_mono(), interval = job->source->settings->poll_interval;
    millis share = interval * (millis)rank / (millis)count;
    job->due = now + interval * (millis)(rank + 1) / (millis)count;
    wait_until(job, job->source->scheduler->options.once
                        ? now
                        : now + min64(share, FIRST_POLLS_APART * (millis)rank));
}

void poll_reschedule(struct job *job)
{
    job->due = min64(job->due, clock_mono() + job->source->settings->poll_interval);
    if (!job->began && job->polled)
        wait_until(job, job->hurry ? 0 : job->due);
}

void poll_cancel(struct job *job)
{
    timer_cancel(job_loop(job), &job->next_poll);
    feed_leave(&job->reader);
    inspection_cancel(job->inspection);
    pass_cancel(job->pass);
}
