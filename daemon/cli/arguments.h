/* Command lines: a command's own flags, and one for each setting. */
#pragma once

#include "landfall/cli/commands.h"
#include "landfall/config/options.h"

struct own_flag {
    const char *name;
    const char *value_name; /* NULL for a switch */
    const char *help;
    const char **value; /* set to the text, or for a switch to anything but NULL */
};

struct command {
    const char *usage, *summary;
    const struct own_flag *flags; /* ends at a NULL name; or NULL */
    bool one_directory;           /* exactly one URL without wildcards, and no --config */
    /* Settings that the command starts from, as pairs of name and value; NULL-terminated. */
    const char *const *presets;
    /* Gets the loaded configuration, and the source to load it from again. */
    int (*run)(struct config *config, const struct config_source *source, void *arg);
    void *arg;
};

/* Runs the command with its log settings applied, or prints help or an error. Returns the exit
 * code. */
int command_run(const struct command *command, int argc, char **argv);

/* Prints the text and frees it. Returns `status`, or EXIT_UNKNOWN if it could not be written. */
int print_result(struct buf *text, int status);
