#include "arguments.h"
#include "landfall/base/text.h"
#include "landfall/report/report.h"
#include "survey.h"

#include <unistd.h>

static const int exit_codes[] = {
    [SEVERITY_CRITICAL] = EXIT_CRITICAL,
    [SEVERITY_UNKNOWN] = EXIT_UNKNOWN,
    [SEVERITY_WARNING] = EXIT_WARNING,
    [SEVERITY_OK] = EXIT_OK,
};

static bool wants_colour(void)
{
    const char *refusal = getenv("NO_COLOR");
    return isatty(STDOUT_FILENO) && !(refusal && *refusal) && !same_text(getenv("TERM"), "dumb");
}

static int check(struct config *config, const struct config_source *source, void *arg)
{
    (void)source;
    bool json = *(const char **)arg;
    struct view view = survey(config, false);
    enum severity worst = SEVERITY_OK;
    vec_each (job, &view.jobs)
        if (verdicts[(*job)->status.verdict].severity < worst)
            worst = verdicts[(*job)->status.verdict].severity;
    struct buf out = {0};
    if (json)
        report_jobs_json(&view, &out);
    else
        report_check(&view, wants_colour(), &out);
    view_free(&view);
    return print_result(&out, exit_codes[worst]);
}

int cli_check(int argc, char **argv)
{
    const char *json = NULL;
    const struct command command = {
        .usage = "check [URL... | --config FILE] [--json] [SETTINGS]",
        .summary = "Polls each job once and prints its verdict. Exits 0 for landing, writing and "
                   "idle,\n1 for leaking and unproven, 2 for silent_no_write and stalled, 3 for "
                   "unknown.",
        .flags = (const struct own_flag[]){{"json", NULL, "print JSON", &json}, {0}},
        .presets = (const char *const[]){"log_level", "error", NULL},
        .run = check,
        .arg = &json,
    };
    return command_run(&command, argc, argv);
}
