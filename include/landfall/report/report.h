/* Snapshots as text. Each function appends to `out`, and all keep users' text from being markup. */
#pragma once

#include "landfall/evidence/board.h"
#include "landfall/reaper/sweep.h"

/* Prometheus's text format, version 0.0.4. */
void report_metrics(struct view *view, struct buf *out);
void report_jobs_json(struct view *view, struct buf *out);
/* Reorders the view. */
void report_status_page(struct view *view, struct buf *out);

/* For a person at a terminal. Reorders the view. */
void report_check(struct view *view, bool colour, struct buf *out);

/* The job's verdict must not be unknown. */
void report_uploads(const struct snapshot *job, struct buf *out);
void report_uploads_json(const struct snapshot *job, struct buf *out);

void report_sweep(const struct sweep_report *report, bool dry_run, struct buf *out);
void report_sweep_json(const struct sweep_report *report, const char *url, bool dry_run,
                       struct buf *out);
