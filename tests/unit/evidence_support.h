/* A prefix "t/" with a clock, for the tests of daemon/evidence. */
#pragma once

#include "landfall/base/text.h"
#include "landfall/evidence/verdict.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>

#include <cmocka.h>

/* A Monday at midnight. */
#define T0 ((millis)1780272000 * SECOND)

#define TEST(name) static void name(void **state __attribute__((unused)))
#define ON_LAKE(test) cmocka_unit_test_setup_teardown(test, lake_open, lake_close)

static struct {
    struct job_settings settings;
    struct history history;
    struct upload_list list;
    struct pending pending;
    millis now;
} lake;

static inline int lake_open(void **state)
{
    (void)state;
    memset(&lake, 0, sizeof lake);
    lake.settings = (struct job_settings){.commit_window = 15 * MINUTE, .drift_window = HOUR};
    lake.now = T0;
    return 0;
}

static inline int lake_close(void **state)
{
    (void)state;
    ledger_free(&lake.history.ledger);
    upload_list_free(&lake.list);
    pending_free(&lake.pending);
    return 0;
}

/* The whole key of a Spark file; valid until the next call. */
static inline const char *spark_key(const char *directory, int write, int task)
{
    static char key[256];
    snprintf(key, sizeof key, "t/%spart-%05d-%08d-aaaa-4bbb-8ccc-dddddddddddd.c000.orc", directory,
             task, write);
    return key;
}

static inline void begin_at(const char *key, millis initiated)
{
    vec_push(&lake.list.uploads, listed_upload_new(key, "id", initiated));
}

static inline void begin_write(int write, int files, millis age)
{
    for (int task = 0; task < files; task++)
        begin_at(spark_key("", write, task), lake.now - age);
}

static inline void end_upload(const char *key)
{
    vec_each (upload, &lake.list.uploads)
        if (!strcmp(upload->key, key)) {
            free(upload->key);
            *upload = lake.list.uploads.items[--lake.list.uploads.count];
            return;
        }
    fail_msg("no upload to %s", key);
}

/* Moves the clock, ends the previous poll and lists the uploads. */
static inline void list_after(millis time)
{
    ledger_settle(&lake.history.ledger, &lake.settings);
    lake.list.asked = lake.now += time;
    vec_sort(&lake.list.uploads, listed_upload_compare);
    ledger_update(&lake.history.ledger, &lake.list, "t/");
}

static inline millis see(const char *key, const char *etag, millis modified, enum sighting sighting,
                         millis previous_look)
{
    struct s3_entry object = {.key = key, .id = etag, .time = modified, .size = 1};
    return history_see(&lake.history, &object, sighting, previous_look, lake.now);
}

static inline void land(const char *key)
{
    see(key, "e-1", lake.now, SIGHTING_LANDED, 0);
}

static inline struct upload *upload_at(size_t index)
{
    assert_true(index < lake.history.ledger.pending.count);
    return lake.history.ledger.pending.items[index];
}

static inline void size_all(int64_t bytes)
{
    vec_each (upload, &lake.history.ledger.pending)
        ledger_note_parts(&lake.history.ledger, *upload, &(struct parts){.bytes = bytes});
}

static inline const struct pending *summary(void)
{
    pending_free(&lake.pending);
    ledger_summarize(&lake.history.ledger, &lake.settings, lake.history.last_landing, false,
                     &lake.pending);
    return &lake.pending;
}
