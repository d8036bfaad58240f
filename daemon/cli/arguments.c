#include "arguments.h"

#include "landfall/base/text.h"

#include <stdio.h>

static const char *value_name(const struct option_spec *option)
{
    static const char *const names[] = {
        [TYPE_TEXT] = "TEXT",         [TYPE_BOOL] = NULL,
        [TYPE_COUNT] = "N",           [TYPE_CHOICE] = "CHOICE",
        [TYPE_DURATION] = "DURATION", [TYPE_EXPECTATION] = "DURATION|auto|never",
        [TYPE_SIZE] = "SIZE",         [TYPE_TIME] = "TIME",
        [TYPE_SHARD] = "I/N",         [TYPE_GLOBS] = "GLOB",
        [TYPE_LABELS] = "NAME=VALUE",
    };
    return names[option->type];
}

static void put_flag(struct buf *out, const char *name, const char *value, const char *help)
{
    char *flag = xasprintf("--%s %s", name, value ? value : "");
    buf_printf(out, "  %-35s %s", flag, help);
    free(flag);
}

static void put_option(struct buf *out, const struct command *command,
                       const struct option_spec *option)
{
    const char *preset = option->type == TYPE_BOOL ? NULL : option->preset;
    for (const char *const *pair = command->presets; preset && pair && *pair; pair += 2)
        preset = strcmp(*pair, option->name) ? preset : pair[1];
    char *flag = option_flag(option);
    put_flag(out, flag, value_name(option), option->help);
    free(flag);
    for (const char *const *choice = option->choices; choice && *choice; choice++)
        buf_printf(out, "%s%s", choice == option->choices ? ": " : "|", *choice);
    if (preset)
        buf_printf(out, " (%s)", preset);
    buf_putc(out, '\n');
}

static int print_help(const struct command *command)
{
    static const char *const titles[] = {
        [SCOPE_TOP] = "Process", [SCOPE_JOB] = "Job", [SCOPE_S3] = "S3", [SCOPE_REAPER] = "Reaper"};
    struct buf out = {0};
    buf_printf(&out, "Usage: landfall %s\n\n%s\n\n", command->usage, command->summary);
    for (const struct own_flag *flag = command->flags; flag && flag->name; flag++) {
        put_flag(&out, flag->name, flag->value_name, flag->help);
        buf_putc(&out, '\n');
    }
    if (!command->one_directory)
        put_flag(&out, "config", "FILE", "read the jobs from a file; flags override it\n");
    for (const struct option_spec *option = options; option->name; option++) {
        if (option == options || option->scope != option[-1].scope)
            buf_printf(&out, "\n%s settings:\n", titles[option->scope]);
        put_option(&out, command, option);
    }
    return print_result(&out, EXIT_OK);
}

struct parser {
    const struct command *command;
    struct config_source *source;
    char **next; /* the arguments not yet read; NULL-terminated */
    struct error error;
};

static const struct option_spec *find_option(const char *name)
{
    for (const struct option_spec *option = options; option->name; option++) {
        char *flag = option_flag(option);
        bool found = !strcmp(flag, name);
        free(flag);
        if (found)
            return option;
    }
    return NULL;
}

/* getopt_long would take any unique start of a name, and `--exe` must never mean --execute. */
static int read_flag(struct parser *parser, const char *name, const char *value)
{
    const struct own_flag config = {"config", "FILE", "", &parser->source->path};
    const struct own_flag *own = parser->command->flags;
    while (own && own->name && strcmp(own->name, name) != 0)
        own++;
    own = own && own->name ? own : NULL;
    own = !strcmp(name, config.name) && !parser->command->one_directory ? &config : own;
    const struct option_spec *option = own ? NULL : find_option(name);
    if (!own && !option)
        return fail(&parser->error, "unknown flag --%.80s", name);
    bool takes_value = own ? own->value_name != NULL : option->type != TYPE_BOOL;
    if (own && !takes_value && value)
        return fail(&parser->error, "--%s takes no value", name);
    if (takes_value && !value && (!*parser->next || starts_with(*parser->next, "--")))
        return fail(&parser->error, "--%s needs a value", name);
    if (own && takes_value && *own->value)
        return fail(&parser->error, "--%s is given twice", name);
    value = value ? value : takes_value ? *parser->next++ : "true";
    if (own)
        *own->value = value;
    else if (!strcmp(name, "url"))
        vec_push(&parser->source->urls, value);
    else
        vec_push(&parser->source->flags, (struct flag_value){option, value});
    return 0;
}

static int read_arguments(struct parser *parser)
{
    struct config_source *source = parser->source;
    while (*parser->next) {
        const char *argument = *parser->next++, *equals = strchr(argument, '=');
        if (*argument != '-') {
            vec_push(&source->urls, argument);
            continue;
        }
        const char *start = argument + strspn(argument, "-");
        char *name = xstrndup(start, strcspn(start, "="));
        int status = read_flag(parser, name, equals ? equals + 1 : NULL);
        free(name);
        if (status < 0)
            return -1;
    }
    if (parser->command->one_directory &&
        (source->urls.count != 1 || strchr(source->urls.items[0], '*')))
        return fail(&parser->error,
                    "expected one URL without wildcards, such as s3://bucket/prefix/");
    if (!source->path == !source->urls.count)
        return fail(&parser->error,
                    "expected either URLs such as s3://bucket/prefix/ or --config FILE");
    return 0;
}

int command_run(const struct command *command, int argc, char **argv)
{
    for (int i = 1; i < argc; i++)
        if (!strcmp(argv[i], "--help") || !strcmp(argv[i], "-h"))
            return print_help(command);
    struct config_source source = {0};
    struct parser parser = {command, &source, argv + 1, {{0}}};
    struct config *config = NULL;
    int status = EXIT_UNKNOWN;
    for (const char *const *pair = command->presets; pair && *pair; pair += 2)
        vec_push(&source.flags, (struct flag_value){option_find(*pair, ~0U), pair[1]});
    if (read_arguments(&parser) < 0) {
        complain("%s; see `landfall %s --help`", parser.error.text, argv[0]);
    } else if (!(config = config_load(&source, &parser.error))) {
        complain("%s", parser.error.text);
    } else if (command->one_directory && config->shard.count > 1) {
        complain("--shard makes no sense for one URL");
    } else {
        log_configure(config->log_level, config->log_format);
        status = command->run(config, &source, command->arg);
    }
    config_release(config);
    vec_free(&source.urls);
    vec_free(&source.flags);
    return status;
}

int print_result(struct buf *text, int status)
{
    if (fputs(buf_text(text), stdout) == EOF || fflush(stdout) == EOF) {
        complain("cannot write the result: %m");
        status = EXIT_UNKNOWN;
    }
    buf_free(text);
    return status;
}
