/* An event loop: timers and descriptors. One thread owns a loop and all that runs on it; only
 * loop_stop may be called from another. Callbacks never run inside the call that set them up. */
#pragma once

#include "landfall/base/clock.h"

#include <stdbool.h>
#include <stddef.h>

struct loop;
typedef void callback(void *arg);

/* Embed one and start it from zeros. It must be cancelled before its memory goes. */
struct timer {
    callback *fire;
    void *arg;
    millis due;
    size_t place; /* in the heap, from 1; 0 when not running */
};

struct loop *loop_new(void);
/* Every transfer, timer and watch must have ended. */
void loop_free(struct loop *loop);
/* Runs until loop_stop, which may come first. It can be run again afterwards. */
void loop_run(struct loop *loop);
void loop_stop(struct loop *loop);

/* Fires once. Starting a running timer moves it. */
void timer_start(struct loop *loop, struct timer *timer, millis delay, callback *fire, void *arg);
void timer_cancel(struct loop *loop, struct timer *timer);

static inline bool timer_running(const struct timer *timer)
{
    return timer->place != 0;
}

/* Calls `ready` whenever the non-blocking descriptor may be read. Unwatch it before closing it. */
void loop_watch(struct loop *loop, int fd, callback *ready, void *arg);
void loop_unwatch(struct loop *loop, int fd);
