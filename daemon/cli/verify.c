#include "arguments.h"
#include "landfall/base/text.h"
#include "landfall/base/units.h"
#include "landfall/schedule/scheduler.h"

enum { POLLS_BEFORE_FULL_LOOK = 10 };

struct gate {
    const char *since_text, *within_text;
    struct loop *loop;
    struct board *board;
    struct scheduler *scheduler;
    struct timer timer;
    millis pause;    /* before the next look everywhere */
    millis deadline; /* monotonic */
    millis since;    /* 0 until the server's clock says what "now" is */
    millis landing;  /* the first seen since then; later writers cannot hold the gate shut */
    millis landing_seen;
    bool since_now, passed, decided;
    struct buf finding;
};

/* Dates may be cut to the second. "Now" is, so what the first scan found in that second is old. */
static bool landed_since(const struct gate *gate, const struct evidence *evidence)
{
    millis landing = evidence->last_landing;
    if (gate->since_now)
        return landing >= gate->since + (evidence->changes.landed ? 0 : SECOND);
    return landing && landing + (landing % SECOND ? 0 : SECOND - 1) >= gate->since;
}

/* Initiated may be cut to the second, and an upload of unknown age may be one of ours. AWS dates a
 * file by its upload's start, so the rest of a half-committed write can seem later than the
 * landing. */
static bool holds_gate(const struct gate *gate, const struct upload_note *note)
{
    millis until = note->write_landed ? max64(gate->landing, gate->landing_seen) : gate->landing;
    return note->unbounded || (note->began >= gate->since - gate->since % SECOND &&
                               (!gate->landing || note->began <= until));
}

/* Says in gate->finding how things stand. */
static bool weigh(struct gate *gate, const struct evidence *evidence)
{
    struct buf *finding = &gate->finding;
    if (!gate->since) {
        gate->since = evidence->watched_since;
        gate->since_now = true;
    }
    struct short_text since = format_time(gate->since);
    if (!gate->landing && landed_since(gate, evidence)) {
        gate->landing = evidence->last_landing;
        gate->landing_seen = evidence->now + SECOND;
    }
    const struct upload_note *first = NULL;
    int64_t open = 0;
    vec_each (note, &evidence->pending.notes)
        if (holds_gate(gate, note)) {
            first = first ? first : note;
            open++;
        }
    if (gate->landing)
        buf_printf(finding, "objects landed since %s, at %s", since.text,
                   format_time(gate->landing).text);
    else
        buf_printf(finding, "nothing has landed since %s%s", since.text,
                   evidence->totals.objects ? "" : " (the prefix is empty; is the URL a typo?)");
    if (first) {
        buf_printf(finding,
                   ", %s %s begun since then %s still pending, such as %s; see `landfall "
                   "uploads`",
                   gate->landing ? "but" : "and", format_count(open, "upload").text,
                   open == 1 ? "is" : "are", first->listed.key);
    } else if (gate->landing) {
        buf_puts(finding, evidence->pending.lower_bound
                              ? ", but MinIO cannot show that no upload is left (unproven)"
                              : ", and every upload begun in between is gone");
    }
    return gate->landing && !first && !evidence->pending.lower_bound;
}

static void polled(void *arg)
{
    struct gate *gate = arg;
    if (gate->decided)
        return;
    struct view view = board_view(gate->board);
    const struct snapshot *job = view.jobs.items[0];
    const struct evidence *evidence = job->error ? NULL : &job->findings->evidence;
    buf_truncate(&gate->finding, 0);
    if (evidence)
        gate->passed = weigh(gate, evidence);
    else
        buf_printf(&gate->finding, "unknown: %s", job->error);
    bool late = clock_mono() >= gate->deadline;
    /* The gate shuts only after a poll that has looked everywhere. */
    gate->decided =
        gate->passed || (late && (!evidence || evidence->looked_since >= evidence->now));
    if (gate->decided)
        loop_stop(gate->loop);
    else if (late)
        scheduler_look_everywhere(gate->scheduler);
    view_free(&view);
}

/* Polls list only where keys are likely. So look everywhere too: ever more rarely while nothing has
 * landed, and when the time is up. */
static void look_everywhere(void *arg)
{
    struct gate *gate = arg;
    millis left = gate->deadline - clock_mono();
    if (!gate->landing || left <= 0)
        scheduler_look_everywhere(gate->scheduler);
    gate->pause *= 2;
    if (left > 0)
        timer_start(gate->loop, &gate->timer, min64(gate->pause, left), look_everywhere, gate);
}

static int read_times(struct gate *gate, millis *within, struct error *err)
{
    bool stated = gate->since_text && strcmp(gate->since_text, "now") != 0;
    if (stated && parse_moment(gate->since_text, &gate->since, err) < 0)
        return fail(err, "--since: \"%.80s\": %s", gate->since_text, err->text);

    gate->since = stated ? max64(gate->since, 1) : 0;
    if (same_text(gate->within_text, "0"))
        *within = 0;
    else if (gate->within_text && parse_duration(gate->within_text, within) < 0)
        return fail(err, "--within: \"%.80s\": expected a duration such as 90s or 15m",
                    gate->within_text);
    return 0;
}

static int verify(struct config *config, const struct config_source *source, void *arg)
{
    (void)source;
    struct gate *gate = arg;
    struct error err;
    millis within = config->jobs.items[0].commit_window;
    if (read_times(gate, &within, &err) < 0) {
        complain("%s", err.text);
        return EXIT_UNKNOWN;
    }
    gate->loop = loop_new();
    gate->board = board_new();
    gate->deadline = clock_mono() + within;
    gate->scheduler = scheduler_new(&(struct scheduler_options){.loop = gate->loop,
                                                                .board = gate->board,
                                                                .all_uploads = true,
                                                                .polled = polled,
                                                                .arg = gate});
    scheduler_configure(gate->scheduler, config);
    gate->pause = POLLS_BEFORE_FULL_LOOK * config->jobs.items[0].poll_interval;
    timer_start(gate->loop, &gate->timer, min64(gate->pause, within), look_everywhere, gate);
    loop_run(gate->loop);
    timer_cancel(gate->loop, &gate->timer);
    scheduler_free(gate->scheduler);
    board_free(gate->board);
    loop_free(gate->loop);
    struct buf out = {0};
    buf_puts(&out, gate->passed ? "verified: " : "not verified: ");
    buf_put_safe(&out, buf_text(&gate->finding));
    buf_putc(&out, '\n');
    buf_free(&gate->finding);
    return print_result(&out, gate->passed ? EXIT_OK : EXIT_CRITICAL);
}

int cli_verify(int argc, char **argv)
{
    struct gate gate = {0};
    const struct command command = {
        .usage = "verify URL [--since TIME] [--within DURATION] [SETTINGS]",
        .summary = "A gate after a deploy or a batch. Exits 0 once objects have landed since TIME "
                   "and every\nupload begun between TIME and that landing is gone; else 2.",
        .flags =
            (const struct own_flag[]){
                {"since", "TIME", "2027-01-02T09:00:00Z, @epoch or how long ago (now)",
                 &gate.since_text},
                {"within", "DURATION", "how long to wait (commit_window)", &gate.within_text},
                {0}},
        .one_directory = true,
        .presets = (const char *const[]){"log_level", "warn", "poll_interval", "2s", NULL},
        .run = verify,
        .arg = &gate,
    };
    return command_run(&command, argc, argv);
}
