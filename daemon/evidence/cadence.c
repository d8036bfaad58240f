#include "landfall/evidence/cadence.h"

#include <stdbool.h>

enum {
    MINUTES_A_DAY = 24 * 60,
    WEEK = 7 * MINUTES_A_DAY,
    WINDOW = 8 * MINUTES_A_DAY,
    /* With less, a job that rests one day a week may not have shown that yet. */
    HISTORY_NEEDED = 25 * MINUTES_A_DAY / 4,
    /* A gap that comes this often in the window is the schedule, whatever last week was like. */
    HABIT = 4,
    MARGIN = 2,
};

static uint64_t *word_of(const struct cadence *cadence, int64_t minute)
{
    return (uint64_t *)&cadence->minutes[minute % CADENCE_MINUTES / 64];
}

void cadence_mark(struct cadence *cadence, millis time)
{
    int64_t minute = time / MINUTE;
    if (minute <= 0 || minute <= cadence->newest - CADENCE_MINUTES)
        return;
    for (int64_t reused = max64(cadence->newest, minute - CADENCE_MINUTES) + 1; reused <= minute;
         reused++)
        *word_of(cadence, reused) &= ~(1ULL << reused % 64);
    cadence->newest = max64(cadence->newest, minute);
    *word_of(cadence, minute) |= 1ULL << minute % 64;
}

/* The first marked minute from `minute` to `last`, or last + 1. */
static int64_t next_mark(const struct cadence *cadence, int64_t minute, int64_t last)
{
    minute = max64(minute, max64(cadence->newest - CADENCE_MINUTES + 1, 0));
    for (int64_t end = min64(last, cadence->newest); minute <= end; minute += 64 - minute % 64) {
        uint64_t bits = *word_of(cadence, minute) >> minute % 64;
        if (bits && minute + __builtin_ctzll(bits) <= end)
            return minute + __builtin_ctzll(bits);
    }
    return last + 1;
}

static int64_t longest_silence(const struct cadence *cadence, int64_t from, int64_t to)
{
    int64_t longest = 0;
    for (int64_t next; from < to; from = next) {
        next = next_mark(cadence, from + 1, to - 1);
        longest = max64(longest, next - from);
    }
    return longest;
}

struct gap {
    int64_t start, length;
};

/* A rare gap was an outage if the job wrote through the same hours a week before. A weekend or a
 * weekly pause was silent then too. */
static int64_t length_without_outage(const struct cadence *cadence, struct gap gap)
{
    int64_t usual = longest_silence(cadence, gap.start - WEEK, gap.start + gap.length - WEEK);
    return usual < gap.length / 2 ? usual : gap.length;
}

millis cadence_expectation(const struct cadence *cadence, millis last_landing, millis floor)
{
    int64_t last = last_landing / MINUTE, first = next_mark(cadence, last - WINDOW, last);
    if (last - first < HISTORY_NEEDED)
        return 0;
    struct gap longest[HABIT] = {{0}};
    for (int64_t from = first, next; from < last; from = next) {
        next = next_mark(cadence, from + 1, last - 1);
        struct gap gap = {from, next - from};
        for (int i = 0; i < HABIT; i++)
            if (gap.length > longest[i].length) {
                struct gap shorter = longest[i];
                longest[i] = gap;
                gap = shorter;
            }
    }
    int64_t normal = longest[HABIT - 1].length;
    if (!normal)
        return 0;
    for (int i = 0; i < HABIT - 1; i++)
        normal = max64(normal, length_without_outage(cadence, longest[i]));
    return max64(MARGIN * normal * MINUTE, floor);
}
