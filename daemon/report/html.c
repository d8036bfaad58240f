#include "landfall/report/report.h"

#include "landfall/base/text.h"
#include "phrases.h"

#include <openssl/evp.h>
#include <openssl/sha.h>

enum { OVERDUE_SHOWN = 5, STEP = 4, BAND = 20, WIDTH = STEP * RECENT_POLLS };

static const char style[] =
    ":root{color-scheme:light dark;--bg:#f6f7f9;--card:#fff;--ink:#1c2330;--dim:#5b6577;"
    "--line:#dde1e8;--critical:#c62828;--unknown:#7b4bb7;--warning:#a86400;--ok:#22793f;"
    "--flight:#3b7dd8}"
    "@media(prefers-color-scheme:dark){:root{--bg:#12161d;--card:#1b212b;--ink:#e4e8ef;"
    "--dim:#98a2b3;--line:#2d3542;--critical:#ff6b6b;--unknown:#bd9bf0;--warning:#f0b04a;"
    "--ok:#5fc982;--flight:#6aa7f5}}"
    "body{margin:0 auto;max-width:72rem;padding:1rem;font:15px/1.45 system-ui,sans-serif;"
    "background:var(--bg);color:var(--ink)}"
    "header{display:flex;flex-wrap:wrap;gap:.5rem;align-items:center}"
    "h1{font-size:1.4rem;margin:0 .75rem 0 0}h2{display:inline;font-size:1rem;margin:0 .5rem}"
    "a{color:inherit}input{flex:1;min-width:10rem;padding:.35rem .6rem;font:inherit}"
    ".critical{--c:var(--critical)}.unknown{--c:var(--unknown)}.warning{--c:var(--warning)}"
    ".ok{--c:var(--ok)}"
    ".verdict{color:var(--c);font-weight:600;border:1px solid;border-radius:1rem;"
    "padding:.1rem .6rem;white-space:nowrap;text-decoration:none}"
    "article{display:grid;grid-template-columns:minmax(0,1fr) auto;gap:0 1.5rem;margin:.6rem 0;"
    "padding:.7rem 1rem;background:var(--card);border:1px solid var(--line);"
    "border-left:5px solid var(--c);border-radius:6px;overflow-wrap:anywhere;"
    "content-visibility:auto;contain-intrinsic-size:auto 7rem}"
    "article[hidden]{display:none}p{margin:.4rem 0}"
    "code,th,.note,summary{color:var(--dim);font-size:.87rem}summary{cursor:pointer}"
    "table{border-collapse:collapse;font-size:.87rem}"
    "th,td{text-align:left;vertical-align:top;padding:.05rem .8rem .05rem 0}"
    "th,.short{font-weight:400;white-space:nowrap}"
    "svg{fill:none;stroke-width:3}.landed{stroke:var(--ok);color:var(--ok)}"
    ".in_flight{stroke:var(--flight);color:var(--flight)}"
    ".drift{stroke:var(--critical);color:var(--critical)}"
    ".baseline{stroke:var(--dim)}.failed{stroke:var(--unknown);color:var(--unknown)}"
    ".axis{stroke:var(--line);stroke-width:1}"
    "@media(max-width:45rem){article{grid-template-columns:minmax(0,1fr)}}";

/* The filter lives in the address, so it lasts through the reload. */
static const char script[] =
    "const box=document.querySelector('input'),jobs=[...document.querySelectorAll('article')];"
    "function filter(){const words=box.value.toLowerCase().split(' ');"
    "for(const job of jobs){const title=job.querySelector('.title').textContent.toLowerCase();"
    "job.hidden=!words.every(word=>title.includes(word))}}"
    "onhashchange=()=>{box.value=new URLSearchParams(location.hash.slice(1)).get('q')||'';filter()};"
    "box.oninput=()=>{history.replaceState(null,'','#'+new URLSearchParams({q:box.value}));filter()};"
    "onhashchange();"
    "setInterval(()=>{if(document.activeElement!==box&&getSelection().isCollapsed)location.reload()},"
    "30000)";

static const char *const severity_names[] = {"critical", "unknown", "warning", "ok"};

static void put_text(struct buf *out, const char *before, const char *text, const char *after)
{
    buf_puts(out, before);
    buf_put_escaped(out, text, "&<>\"'",
                    (const char *const[]){"&amp;", "&lt;", "&gt;", "&quot;", "&#39;"});
    buf_puts(out, after);
}

/* Row 0 is the landings; rows 1 to 3 are the classes, stacked from the baseline up. */
static int64_t height_of(const struct poll_point *point, int row)
{
    int64_t height = row ? 0 : point->landed;
    for (int class = CLASS_COUNT - 1; row && class >= row - 1; class--)
        height += point->pending[class];
    return height;
}

static void put_bars(struct buf *out, const struct job_status *status, int row, int64_t top)
{
    size_t start = out->length;
    buf_printf(out, "<path class=%s d=\"", row ? upload_class_names[row - 1] : "landed");
    size_t empty = out->length;
    for (int i = 0; i < status->points; i++) {
        const struct poll_point *point = &status->recent[i];
        if (top && (row ? point->pending[row - 1] : point->landed))
            buf_printf(out, "M%d %dv-%d", WIDTH - STEP * (status->points - i) + STEP / 2,
                       row ? 2 * BAND + 6 : BAND, (int)((height_of(point, row) * BAND + top - 1) / top));
    }
    if (out->length == empty)
        buf_truncate(out, start);
    else
        buf_puts(out, "\"/>");
}

static void put_chart(struct buf *out, const struct job_status *status)
{
    int64_t landed = 0, pending = 0;
    for (int i = 0; i < status->points; i++) {
        landed = max64(landed, height_of(&status->recent[i], 0));
        pending = max64(pending, height_of(&status->recent[i], 1));
    }
    buf_printf(out, "<svg width=%d height=%d role=img><title>Last %s: up to %s landed in one, up "
                    "to %s pending</title><path class=axis d=\"M0 %d.5h%dM0 %d.5h%d\"/>",
               WIDTH, 2 * BAND + 8, format_count(status->points, "poll").text,
               format_count(landed, NULL).text, format_count(pending, NULL).text, BAND, WIDTH,
               2 * BAND + 6, WIDTH);
    for (int row = 0; row <= CLASS_COUNT; row++)
        put_bars(out, status, row, row ? pending : landed);
    buf_puts(out, "<path class=failed d=\"");
    for (int i = 0; i < status->points; i++)
        if (!status->recent[i].complete)
            buf_printf(out, "M%d %dv4", WIDTH - STEP * (status->points - i) + STEP / 2, BAND + 1);
    buf_puts(out, "\"/></svg>");
}

static void put_overdue(struct buf *out, const struct evidence *now, bool open)
{
    const struct pending *pending = &now->pending;
    if (!pending->notes.count)
        return;
    buf_printf(out, "<details%s><summary>Oldest overdue uploads</summary><table>", open ? " open" : "");
    for (size_t i = 0; i < pending->notes.count && i < OVERDUE_SHOWN; i++) {
        const struct upload_note *note = &pending->notes.items[i];
        put_text(out, "<tr><td class=short>", phrase_age(note, now->now).text, "");
        buf_printf(out, "<td class=short>%s<td class=short>%s", upload_class_names[note->class],
                   phrase_bytes(note->bytes).text);
        put_text(out, "<td><code>", note->listed.key, "</code>");
    }
    buf_puts(out, "</table></details>");
}

static void put_job(struct buf *out, const struct snapshot *job)
{
    const struct verdict_info *verdict = &verdicts[job->status.verdict];
    char *url = location_url(&job->location);
    buf_printf(out, "<article class=%s><div><div class=title><span class=verdict>%s</span> ",
               severity_names[verdict->severity], verdict->name);
    put_text(out, "<h2>", job->name, "</h2> ");
    put_text(out, "<code>", url, "</code>");
    vec_each (label, &job->settings->labels)
        put_text(out, " <code>", *label, "</code>");
    put_text(out, "</div><p>", job->reason, "</p><table>");
    details lines = details_of(job);
    vec_each (line, &lines) {
        buf_printf(out, "<tr><th>%s", line->label);
        put_text(out, "<td>", line->text, "");
    }
    details_free(&lines);
    buf_puts(out, "</table>");
    if (snapshot_current(job))
        put_overdue(out, snapshot_current(job), verdict->severity == SEVERITY_CRITICAL);
    buf_puts(out, "</div>");
    put_chart(out, &job->status);
    buf_puts(out, "</article>\n");
    free(url);
}

static void put_head(struct buf *out)
{
    unsigned char digest[SHA256_DIGEST_LENGTH], encoded[2 * SHA256_DIGEST_LENGTH];
    SHA256((const unsigned char *)script, strlen(script), digest);
    EVP_EncodeBlock(encoded, digest, sizeof digest);
    buf_printf(out, "<!DOCTYPE html><html lang=en><meta charset=utf-8>"
                    "<meta http-equiv=Content-Security-Policy content=\"default-src 'none'; "
                    "img-src data:; style-src 'unsafe-inline'; script-src 'sha256-%s'\">"
                    "<meta name=viewport content=\"width=device-width,initial-scale=1\">"
                    "<link rel=icon href=data:,><title>Landfall</title><style>%s</style>\n",
               encoded, style);
}

void report_status_page(struct view *view, struct buf *out)
{
    view_sort_worst_first(view);
    put_head(out);
    buf_puts(out, "<header><h1>Landfall</h1>");
    for (size_t first = 0, next = 0; first < view->jobs.count; first = next) {
        enum verdict verdict = view->jobs.items[first]->status.verdict;
        while (next < view->jobs.count && view->jobs.items[next]->status.verdict == verdict)
            next++;
        buf_printf(out, "<a class=\"verdict %s\" href=\"#q=%s\">%s %s</a>",
                   severity_names[verdicts[verdict].severity], verdicts[verdict].name,
                   format_count((int64_t)(next - first), NULL).text, verdicts[verdict].name);
    }
    buf_printf(out, "<input type=search aria-label=Filter placeholder=\"Filter by name, URL, label "
                    "or verdict\"></header><p class=note>As of %s. Charts show the last %d polls: "
                    "<b class=landed>landings</b> above; uploads <b class=in_flight>in flight</b>, "
                    "<b class=drift>in drift</b> and <b>baseline</b> below; <b class=failed>failed "
                    "polls</b> between. <a href=metrics>Metrics</a>, <a href=api/v1/jobs>JSON</a>."
                    "</p>\n",
               format_time(clock_wall()).text, RECENT_POLLS);
    if (view->daemon.reload_failed)
        buf_puts(out, "<p class=drift>The last reload was refused, so the previous settings are in "
                      "force. The log says why.</p>");
    vec_each (job, &view->jobs)
        put_job(out, *job);
    buf_printf(out, "<script>%s</script>\n", script);
}
