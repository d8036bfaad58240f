/* Where the scheduler posts snapshots and the other threads read them. */
#pragma once

#include "landfall/evidence/snapshot.h"

struct daemon_status {
    bool reload_failed;
    millis loaded; /* when a configuration last took effect */
};

/* The snapshots at one moment, by name. */
struct view {
    VEC(struct snapshot *) jobs;
    struct daemon_status daemon;
    uint64_t generation;
};

struct board;

struct board *board_new(void);
void board_free(struct board *board);

/* Takes over the caller's hold, and replaces the snapshot of the same name. */
void board_post(struct board *board, struct snapshot *snapshot);
void board_remove(struct board *board, const char *name);
void board_set_daemon(struct board *board, struct daemon_status status);

/* Changes with each of the above. */
uint64_t board_generation(struct board *board);
size_t board_size(struct board *board);
struct view board_view(struct board *board);
void view_free(struct view *view);
/* Reorders the view: worst verdict first, then by name. */
void view_sort_worst_first(struct view *view);
