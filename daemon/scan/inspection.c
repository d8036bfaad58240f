#include "landfall/scan/inspection.h"

/* A poll; the rest wait for the next ones, and go by their start until then. */
enum { UPLOADS_MAX = 1000 };

struct task {
    struct parts_query query; /* first, so that a query is its task */
    struct inspection *inspection;
    struct upload *upload;
};

struct inspection {
    struct inspection_request request;
    VEC(struct task) tasks;
    size_t begun, running, answered;
};

void inspection_cancel(struct inspection *inspection)
{
    if (!inspection)
        return;
    s3_lane_cancel(inspection->request.lane);
    vec_free(&inspection->tasks);
    free(inspection);
}

static void finish(struct inspection *inspection, const char *error)
{
    struct inspection_request request = inspection->request;
    inspection_cancel(inspection);
    request.done(request.arg, (struct scan_outcome){error, 0});
}

static bool needed(const struct inspection_request *request, const struct upload *upload)
{
    return request->everything || ledger_needs_parts(request->ledger, upload, *request->settings);
}

static void on_parts(struct parts_query *query, const struct s3_result *result);

/* One fresh part answers for its whole write, so the need is weighed again at each turn. */
static void begin_tasks(struct inspection *inspection)
{
    struct s3_lane *lane = inspection->request.lane;
    while (inspection->begun < inspection->tasks.count && s3_lane_has_room(lane)) {
        struct task *task = &inspection->tasks.items[inspection->begun++];
        if (!needed(&inspection->request, task->upload))
            continue;
        inspection->running++;
        parts_query_start(&task->query, lane, &task->upload->listed, on_parts);
    }
}

static void on_parts(struct parts_query *query, const struct s3_result *result)
{
    struct task *task = (struct task *)query;
    struct inspection *inspection = task->inspection;
    struct ledger *ledger = inspection->request.ledger;
    inspection->running--;
    /* A passing fault must not make a live upload overdue, so it fails the poll; but a lasting
     * one must not blind the job, so it does that once. */
    if (result->failure == S3_FAILED && !task->upload->parts_failed) {
        vec_each (other, &inspection->tasks)
            other->upload->parts_failed = true;
        finish(inspection, result->error);
        return;
    }
    task->upload->parts_failed = result->failure == S3_FAILED;
    ledger_note_parts(ledger, task->upload, result->page ? &query->parts : NULL);
    inspection->answered += result->failure == S3_OK || result->failure == S3_ABSENT;
    /* Without the permission, or with the operation down, the rest would fare no better. */
    while (!inspection->answered && inspection->begun < inspection->tasks.count)
        ledger_note_parts(ledger, inspection->tasks.items[inspection->begun++].upload, NULL);
    begin_tasks(inspection);
    if (!inspection->running)
        finish(inspection, NULL);
}

static int likeliest_alive_first(const void *a, const void *b)
{
    const struct upload *left = ((const struct task *)a)->upload;
    const struct upload *right = ((const struct task *)b)->upload;
    return ORDER(max64(right->began, right->last_part), max64(left->began, left->last_part));
}

struct inspection *inspection_start(const struct inspection_request *request)
{
    struct inspection *inspection = xcalloc(1, sizeof *inspection);
    inspection->request = *request;
    vec_each (upload, &request->ledger->pending)
        if (needed(request, *upload))
            vec_push(&inspection->tasks,
                     (struct task){.inspection = inspection, .upload = *upload});
    if (!inspection->tasks.count) {
        free(inspection);
        return NULL;
    }
    vec_sort(&inspection->tasks, likeliest_alive_first);
    if (!request->everything && inspection->tasks.count > UPLOADS_MAX)
        inspection->tasks.count = UPLOADS_MAX;
    begin_tasks(inspection);
    return inspection;
}
