/* Runs a shell command on the loop and collects its standard output. Its standard error is dropped,
 * since it may hold secrets. */
#pragma once

#include "landfall/base/buf.h"
#include "landfall/net/loop.h"

struct process;

/* `problem` is NULL if the command exited with 0 within its limits. The process is gone when this
 * returns. */
typedef void process_done(void *arg, const struct buf *output, const char *problem);

/* NULL if the shell could not be started. */
struct process *process_start(struct loop *loop, const char *command, millis timeout,
                              size_t output_limit, process_done *done, void *arg,
                              struct error *err);
/* Kills a process whose `done` has not been called, and its group. NULL is ignored. */
void process_cancel(struct process *process);
