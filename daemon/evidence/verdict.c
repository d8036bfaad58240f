#include "landfall/evidence/verdict.h"

#include "landfall/base/units.h"

const struct verdict_info verdicts[] = {
    {"unknown", SEVERITY_UNKNOWN},  {"silent_no_write", SEVERITY_CRITICAL},
    {"stalled", SEVERITY_CRITICAL}, {"leaking", SEVERITY_WARNING},
    {"unproven", SEVERITY_WARNING}, {"landing", SEVERITY_OK},
    {"writing", SEVERITY_OK},       {"idle", SEVERITY_OK},
};

static const char *const causes[] = {
    [COMMITTER_UNKNOWN] = "whatever the job reports, check its committer and commitProtocolClass "
                          "with `landfall audit`",
    [COMMITTER_MAGIC] = "the names fit the magic committer, whose job commit did not complete "
                        "them, so check the driver for crashes and run `landfall audit`",
    [COMMITTER_STAGING] = "a staging committer ran, and its upload lists reach the driver only "
                          "through a shared fs.defaultFS, so set fs.s3a.committer.name=magic or "
                          "share the staging path",
    [COMMITTER_FILE] = "they lie in FileOutputCommitter's staging tree, so check the job for dead "
                       "tasks",
};

struct case_file {
    const struct evidence *evidence;
    const struct job_settings *settings;
    struct buf reason;
    struct judgement judgement;
};

millis evidence_quiet_since(const struct evidence *evidence)
{
    return evidence->last_landing || !evidence->totals.objects ? evidence->last_landing
                                                               : evidence->watched_since;
}

static struct short_text ago(const struct case_file *file, millis time)
{
    return format_age(max64(file->evidence->now - time, 0));
}

static const char *is_are(int64_t count)
{
    return count == 1 ? "is" : "are";
}

/* Some writer aims at the prefix. */
static bool url_is_right(const struct evidence *evidence)
{
    const int64_t *count = evidence->pending.count;
    return count[CLASS_IN_FLIGHT] || count[CLASS_DRIFT] || count[CLASS_BASELINE] ||
           evidence->claim.records || evidence->diagnosis.success;
}

static void say_last_landing(struct case_file *file)
{
    const struct evidence *evidence = file->evidence;
    if (evidence->last_landing)
        buf_printf(&file->reason, "the last landing was %s ago%s",
                   ago(file, evidence->last_landing).text,
                   evidence->totals.objects ? "" : " and the prefix is now empty");
    else if (evidence->totals.objects)
        buf_puts(&file->reason, "no object has a date that can be true");
    else if (url_is_right(evidence))
        buf_puts(&file->reason, "the prefix is empty of data objects");
    else
        buf_puts(&file->reason, "the prefix is empty (no data objects; is the URL a typo?)");
}

static bool rests_on_silence(struct case_file *file, millis since, millis refuted_after)
{
    file->judgement.needs_look_since = min64(since, file->evidence->now);
    file->judgement.refuted_after = refuted_after;
    return true;
}

static bool uploads_unanswered(struct case_file *file)
{
    const struct suspicion *found = &file->evidence->pending.unanswered;
    if (!found->count)
        return false;
    buf_printf(&file->reason,
               "%s%s %s overdue with nothing landed since, the oldest begun %s ago, "
               "and ",
               file->evidence->pending.lower_bound ? "at least " : "",
               format_count(found->count, "upload").text, is_are(found->count),
               ago(file, found->oldest).text);
    say_last_landing(file);
    buf_printf(&file->reason, "; %s", causes[found->committer]);
    return rests_on_silence(file, found->since, found->newest);
}

static bool writes_lost(struct case_file *file, enum verdict standing)
{
    const struct suspicion *found = &file->evidence->pending.repeated;
    if (found->count < LOST_WRITES_ALARM)
        return false;
    buf_printf(&file->reason,
               "%s begun in the last %s left only uploads and landed no file, "
               "whatever else lands here; %s",
               format_count(found->count, "write").text, ago(file, found->oldest).text,
               causes[found->committer]);
    /* The three change as the window slides, and a full look for each would cost too much. */
    return rests_on_silence(file, standing == VERDICT_SILENT_NO_WRITE ? 0 : found->since,
                            INT64_MAX);
}

static bool claim_unanswered(struct case_file *file)
{
    const struct claim *claim = &file->evidence->claim;
    millis due = claim->finished + file->settings->commit_window;
    if (!claim->records || file->evidence->now <= due)
        return false;
    buf_printf(&file->reason, "Spark reports %s written by a job that finished %s ago, but ",
               format_count(claim->records, "record").text, ago(file, claim->finished).text);
    say_last_landing(file);
    buf_puts(&file->reason, "; run `landfall audit` on the driver's URL");
    return rests_on_silence(file, due, claim->started);
}

static bool stalled(struct case_file *file)
{
    const struct evidence *evidence = file->evidence;
    millis since = evidence->last_landing ? evidence->last_landing : evidence->watched_since;
    if (!evidence->expect_every || evidence->now - since <= evidence->expect_every)
        return false;
    buf_printf(&file->reason, "a landing is expected every %s%s, but ",
               format_duration(evidence->expect_every).text,
               file->settings->expect_every == EXPECT_AUTO ? " (learned)" : "");
    say_last_landing(file);
    if (evidence->diagnosis.success > since + file->settings->commit_window)
        buf_printf(&file->reason,
                   "; a job wrote _SUCCESS %s ago and no data, so unless its input "
                   "was empty, run `landfall audit`",
                   ago(file, evidence->diagnosis.success).text);
    else
        buf_puts(&file->reason, "; check that the job runs and has input, and if its batches are "
                                "green, run `landfall audit`");
    return rests_on_silence(file, since + evidence->expect_every,
                            evidence->now - evidence->expect_every);
}

static bool leaking(struct case_file *file)
{
    const struct pending *pending = &file->evidence->pending;
    int64_t drift = pending->count[CLASS_DRIFT];
    if (!drift)
        return false;
    buf_printf(&file->reason, "%s%s became overdue in the last %s, over a baseline of %s, and ",
               pending->lower_bound ? "at least " : "", format_count(drift, "upload").text,
               format_duration(file->settings->drift_window).text,
               format_count(pending->count[CLASS_BASELINE], NULL).text);
    say_last_landing(file);
    if (pending->retrying)
        buf_puts(&file->reason, "; a long batch failed, and what seems its retry is still writing");
    else
        buf_printf(&file->reason, "; look for %s with `landfall uploads`",
                   pending->litter == drift ? "failed tasks in writes that otherwise landed"
                                            : "a crashed or failed batch");
    return true;
}

static bool unproven(struct case_file *file)
{
    const struct pending *pending = &file->evidence->pending;
    if (!pending->lower_bound && !pending->undecided)
        return false;
    buf_puts(&file->reason, "nothing wrong is seen and ");
    say_last_landing(file);
    if (pending->lower_bound)
        buf_puts(&file->reason, ", but MinIO cannot list all the uploads under a prefix; rely on "
                                "expect_every here");
    else
        buf_printf(&file->reason,
                   ", but the server gives no age for %s; `serve` knows after "
                   "watching for commit_window",
                   format_count(pending->undecided, "pending upload").text);
    return true;
}

static enum verdict healthy(struct case_file *file)
{
    const struct evidence *evidence = file->evidence;
    const int64_t *count = evidence->pending.count;
    millis window = file->settings->drift_window;
    say_last_landing(file);
    buf_printf(&file->reason, ", %s %s in flight and none is newly overdue",
               format_count(count[CLASS_IN_FLIGHT], "upload").text, is_are(count[CLASS_IN_FLIGHT]));
    if (count[CLASS_BASELINE])
        buf_printf(&file->reason, ", over a baseline of %s",
                   format_count(count[CLASS_BASELINE], "old orphan").text);
    if (evidence->last_landing && evidence->now - evidence->last_landing <= window)
        return VERDICT_LANDING;
    rests_on_silence(file, evidence->last_landing + window, evidence->now - window);
    return count[CLASS_IN_FLIGHT] ? VERDICT_WRITING : VERDICT_IDLE;
}

static enum verdict first_that_holds(struct case_file *file, enum verdict standing)
{
    if (uploads_unanswered(file) || writes_lost(file, standing) || claim_unanswered(file))
        return VERDICT_SILENT_NO_WRITE;
    if (stalled(file))
        return VERDICT_STALLED;
    if (leaking(file))
        return VERDICT_LEAKING;
    return unproven(file) ? VERDICT_UNPROVEN : healthy(file);
}

struct judgement judge_evidence(const struct evidence *evidence,
                                const struct job_settings *settings, enum verdict standing)
{
    struct case_file file = {.evidence = evidence, .settings = settings};
    const struct diagnosis *diagnosis = &evidence->diagnosis;
    enum verdict verdict = first_that_holds(&file, standing);
    if (verdict != VERDICT_SILENT_NO_WRITE && diagnosis->bypassed)
        buf_puts(&file.reason, "; the S3A committer was bypassed, so set commitProtocolClass to "
                               "PathOutputCommitProtocol");
    else if (verdict != VERDICT_SILENT_NO_WRITE && diagnosis->committer != COMMITTER_UNKNOWN)
        buf_printf(&file.reason, " (committer: %s)", committer_names[diagnosis->committer]);
    file.judgement.verdict = verdict;
    file.judgement.reason = buf_take(&file.reason);
    return file.judgement;
}
