#include "arguments.h"
#include "landfall/report/report.h"

struct reaping {
    const char *execute, *json;
    const struct job_settings *job;
    struct loop *loop;
    bool dry_run;
    int status;
};

static void swept(void *arg, const struct sweep_report *report)
{
    struct reaping *reaping = arg;
    struct buf out = {0};
    char *url = location_url(&reaping->job->location);
    if (report->error)
        complain("%s", report->error);
    else if (reaping->json)
        report_sweep_json(report, url, reaping->dry_run, &out);
    else
        report_sweep(report, reaping->dry_run, &out);
    free(url);
    reaping->status = print_result(&out, report->error          ? EXIT_UNKNOWN
                                         : report->stats.errors ? EXIT_WARNING
                                                                : EXIT_OK);
    loop_stop(reaping->loop);
}

static int reap(struct config *config, const struct config_source *source, void *arg)
{
    (void)source;
    struct reaping *reaping = arg;
    const struct job_settings *job = reaping->job = config->jobs.items;
    if (!job->reaper.enabled) {
        complain("`reap` cannot run with --reaper-enabled=false");
        return EXIT_UNKNOWN;
    }
    reaping->dry_run = !reaping->execute || job->reaper.dry_run;
    reaping->loop = loop_new();
    struct s3_clients clients = {.loop = reaping->loop,
                                 .access = reaping->dry_run ? S3_READ_ONLY : S3_MAY_ABORT};
    sweep_memory memory = {0};
    struct sweep_request request = {
        .lane = s3_lane_new(&clients, &job->s3, job->location.bucket),
        .config = config,
        .settings = job,
        .name = job->name,
        .prefix = job->location.prefix,
        .dry_run = reaping->dry_run,
        .memory = &memory,
        .done = swept,
        .arg = reaping,
    };
    sweep_start(&request);
    loop_run(reaping->loop);
    s3_lane_free(request.lane);
    s3_clients_prune(&clients);
    sweep_memory_free(&memory);
    loop_free(reaping->loop);
    return reaping->status;
}

int cli_reap(int argc, char **argv)
{
    struct reaping reaping = {0};
    const struct command command = {
        .usage = "reap URL [--min-age DURATION] [--execute] [--json] [SETTINGS]",
        .summary = "Makes one sweep for old orphans; a dry run without --execute. Exits 0, 1 if "
                   "a part listing\nor an abort failed, 3 if there was no sweep.",
        .flags = (const struct own_flag[]){{"execute", NULL, "really abort; this cannot be undone",
                                            &reaping.execute},
                                           {"json", NULL, "print JSON", &reaping.json},
                                           {0}},
        .one_directory = true,
        .presets = (const char *const[]){"enabled", "true", NULL},
        .run = reap,
        .arg = &reaping,
    };
    return command_run(&command, argc, argv);
}
