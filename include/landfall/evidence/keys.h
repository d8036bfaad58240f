/* What a key's name says about it. Keys here are relative to the job's prefix. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum key_class {
    KEY_DATA,      /* what a reader of the table would see */
    KEY_OTHER,     /* hidden, a marker or empty */
    KEY_SUCCESS,   /* the table's own _SUCCESS */
    KEY_MAGIC,     /* in the magic committer's tree */
    KEY_TEMPORARY, /* in a _temporary that every FileOutputCommitter job there shares */
    KEY_STAGING,   /* in one job's private .spark-staging or .hive-staging */
};

/* For the last three classes, *tree_length is the length of the tree's path. */
enum key_class key_classify(const char *key, int64_t size, size_t *tree_length);

enum { UUID_LENGTH = 36 };

/* part-00003-<uuid>-c000.orc */
struct spark_name {
    const char *uuid; /* points into the key */
    uint64_t write;   /* a hash of the UUID, never 0 */
    int64_t task;
    bool staged; /* a staging committer has added a second UUID */
};

bool key_spark_name(const char *key, struct spark_name *name);
/* Whether Flink's file sink could have chosen the name, with any part prefix and suffix. */
bool key_may_be_flink(const char *key);
/* The length of the key's directory, slash included. */
size_t key_directory_length(const char *key);
