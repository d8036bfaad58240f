#include "splitter.h"

#include "landfall/base/text.h"

#include <math.h>

enum {
    SAMPLE_EVERY = 16,
    RULER_CUTS_A_PAGE = 6, /* each is a guess, and the next page will guess better */
};
#define PAGE ((double)S3_PAGE_KEYS)

struct directory {
    char *path;
    enum { DIRECTORY_ASKED, DIRECTORY_KNOWN, DIRECTORY_WIDE } state;
    strings children; /* sorted */
};

struct splitter {
    struct ruler ruler;
    VEC(struct directory) directories;
};

struct splitter *splitter_new(void)
{
    return xcalloc(1, sizeof(struct splitter));
}

void splitter_free(struct splitter *splitter)
{
    if (!splitter)
        return;
    vec_each (directory, &splitter->directories) {
        free(directory->path);
        strings_free(&directory->children);
    }
    vec_free(&splitter->directories);
    free(splitter);
}

void trail_free(struct trail *trail)
{
    free(trail->first);
    free(trail->last);
}

static int depth_of(const char *path, size_t length)
{
    int depth = 0;
    for (const char *end = path + length; (path = memchr(path, '/', (size_t)(end - path))); path++)
        depth++;
    return (int)min64(depth, RULER_DEPTH - 1);
}

/* Counts `keys` more in each directory of `key`, then closes those that `next` lies outside. */
static void leave(struct trail *trail, const char *key, const char *next, double keys)
{
    int depth = depth_of(key, strlen(key));
    int kept = next ? depth_of(key, common_length(key, next)) : depth;
    for (int i = 0; i <= depth; i++) {
        struct level *level = &trail->levels[i];
        level->run += keys;
        if (i <= kept || level->run == 0)
            continue;
        level->done++;
        level->mean += (level->run - level->mean) / (double)min64(level->done, 8);
        level->run = 0;
    }
}

void splitter_learn(struct splitter *splitter, struct trail *trail, const char *at,
                    const struct s3_entry *entries, size_t count, size_t skip)
{
    const char *previous = at ? at : "", *sampled = NULL;
    const char *slash = strrchr(previous, '/');
    double run = 0;
    for (size_t i = 0; i < count; i++, run++) {
        const char *key = entries[i].key + skip;
        size_t length = slash ? (size_t)(slash + 1 - previous) : 0;
        if (strncmp(previous, key, length) != 0 || strchr(key + length, '/')) {
            leave(trail, previous, key, run);
            previous = key;
            slash = strrchr(key, '/');
            run = 0;
        }
        if (i % SAMPLE_EVERY == 0 || i + 1 == count) {
            ruler_learn(&splitter->ruler, sampled, key);
            sampled = key;
        }
    }
    leave(trail, previous, NULL, run);
    replace_string(&trail->first, entries[0].key + skip);
    replace_string(&trail->last, entries[count - 1].key + skip);
    trail->cuts = 0;
}

static struct directory *find_directory(struct splitter *splitter, const char *path, size_t length)
{
    vec_each (directory, &splitter->directories)
        if (!strncmp(directory->path, path, length) && !directory->path[length])
            return directory;
    return NULL;
}

void splitter_note_directory(struct splitter *splitter, const char *path,
                             const struct s3_page *page, size_t skip)
{
    struct directory *directory = find_directory(splitter, path, strlen(path));
    directory->state = page && !page->truncated ? DIRECTORY_KNOWN : DIRECTORY_WIDE;
    if (!page || page->truncated)
        return;
    vec_each (child, &page->directories)
        vec_push(&directory->children, xstrdup(*child + skip));
    vec_sort(&directory->children, strings_compare);
}

/* How many children sort before the key, or also equal it. NULL is past them all. */
static size_t rank(const strings *children, const char *key, bool or_equal)
{
    size_t place = key ? vec_lower_bound(children, &key, strings_compare) : children->count;
    return place + (or_equal && place < children->count && !strcmp(children->items[place], key));
}

/* In pages. What has run long without ending is expected to run as long again. */
static double sibling_size(const struct level *level)
{
    return fmax(level->mean, level->done ? level->run : 2 * level->run) / PAGE;
}

static double rest_of(const struct level *level)
{
    if (!level->done)
        return fmax(level->mean - level->run, 2 * level->run) / PAGE;
    return fabs(level->mean - level->run) / PAGE;
}

struct survey {
    double pages;
    enum { WAY_NONE, WAY_CHILDREN, WAY_RULER, WAY_LISTING } way;
    char **children; /* the shallowest directories that lie ahead */
    size_t child_count;
    double child_size;
    int depth;              /* of those, or of the directory that the walk ended in */
    struct stretch stretch; /* `shared` is that directory's length */
};

/* The rest of the innermost directory that is known, where no children help. */
static void survey_rest(struct splitter *splitter, const struct trail *trail, int depth,
                        const struct directory *directory, struct survey *survey)
{
    const struct level *level = &trail->levels[depth];
    struct stretch *stretch = &survey->stretch;
    bool inside = trail->last && common_length(trail->first, trail->last) >= stretch->shared;
    bool flat = inside && (directory ? directory->state == DIRECTORY_WIDE : false);
    flat |= inside && !strchr(trail->last + stretch->shared, '/');
    double rest = rest_of(level);
    if (stretch->end && strncmp(stretch->end, trail->last ? trail->last : "", stretch->shared) != 0)
        stretch->end = NULL;
    if (flat && (stretch->end || !level->done || level->run > level->mean))
        rest = ruler_pages_left(&splitter->ruler, stretch);
    else if (flat)
        rest = fmin(rest, ruler_pages_left(&splitter->ruler, stretch));
    survey->pages += rest;
    if (survey->way == WAY_NONE && flat && trail->cuts < RULER_CUTS_A_PAGE)
        survey->way = WAY_RULER;
    else if (survey->way == WAY_NONE && !flat && inside && !directory)
        survey->way = WAY_LISTING;
}

/* Walks down the directories of `at`, from the one that it shares with `end`. */
static struct survey survey_of(struct splitter *splitter, const struct trail *trail, const char *at,
                               const char *end)
{
    const char *slash = end ? memrchr(at, '/', common_length(at, end)) : NULL;
    struct survey survey = {.stretch = {trail->first, trail->last, end, 0}};
    size_t length = slash ? (size_t)(slash + 1 - at) : 0;
    for (;; length = (size_t)(slash + 1 - at)) {
        int depth = depth_of(at, length), below = (int)min64(depth + 1, RULER_DEPTH - 1);
        const struct directory *directory = find_directory(splitter, at, length);
        slash = strchr(at + length, '/');
        if (!slash || !directory || directory->state != DIRECTORY_KNOWN) {
            survey.stretch.shared = length;
            survey_rest(splitter, trail, depth, directory, &survey);
            return survey;
        }
        size_t first = rank(&directory->children, at, true);
        size_t beyond = rank(&directory->children, end, false);
        if (beyond <= first)
            continue;
        double size = sibling_size(&trail->levels[below]);
        survey.pages += size * (double)(beyond - first);
        if (survey.way != WAY_NONE)
            continue;
        survey.way = WAY_CHILDREN;
        survey.children = directory->children.items + first;
        survey.child_count = beyond - first;
        survey.child_size = size;
        survey.depth = below;
    }
}

double splitter_estimate(struct splitter *splitter, const struct trail *trail, const char *at,
                         const char *end)
{
    struct survey survey = survey_of(splitter, trail, at, end);
    return survey.way == WAY_NONE ? 0 : survey.pages;
}

/* The directory, and at once those below it that the whole page lay in. */
static void ask(struct splitter *splitter, const struct trail *trail, size_t length,
                strings *wanted)
{
    const char *key = trail->last;
    size_t shared = common_length(trail->first, key);
    for (const char *slash; length <= shared && (slash = strchr(key + length, '/'));) {
        if (!find_directory(splitter, key, length)) {
            vec_push(&splitter->directories, (struct directory){.path = xstrndup(key, length)});
            vec_push(wanted, xstrndup(key, length));
        }
        length = (size_t)(slash + 1 - key);
    }
}

char *splitter_cut(struct splitter *splitter, struct trail *trail, const char *at, const char *end,
                   struct trail *upper, strings *wanted)
{
    struct survey survey = survey_of(splitter, trail, at, end);
    *upper = *trail;
    upper->first = upper->last = NULL;
    if (survey.way == WAY_LISTING) {
        ask(splitter, trail, survey.stretch.shared, wanted);
        return NULL;
    }
    if (survey.way == WAY_RULER) {
        /* The further the end seems, the likelier that keys stop short of it. */
        double pages = fmin((survey.pages + 1) / 2, pow(survey.pages, 0.8));
        char *cut = ruler_cut(&splitter->ruler, &survey.stretch, pages);
        trail->cuts = cut ? trail->cuts + 1 : RULER_CUTS_A_PAGE;
        return cut;
    }
    /* This cursor has a page on its way, so it keeps a little more than half. */
    double given = round((survey.pages - 0.5) / 2 / fmax(survey.child_size, 1 / PAGE));
    size_t count = (size_t)fmax(fmin(given, (double)survey.child_count), 1);
    for (int i = survey.depth; i < RULER_DEPTH; i++) {
        struct level *level = &upper->levels[i];
        level->mean = level->done ? level->mean : sibling_size(level) * PAGE;
        level->run = 0;
    }
    return xstrdup(survey.children[survey.child_count - count]);
}
