/* The readers behind spark_setups_parse, and what they share. */
#pragma once

#include "landfall/spark/setup.h"

/* Spark hands the properties that start so to Hadoop. */
#define HADOOP "spark.hadoop."

int properties_parse(spark_setups *setups, const char *name, const char *text, struct error *err);
int manifest_parse(spark_setups *setups, const char *name, const char *text, struct error *err);

/* Every document of a YAML stream, as an array in which each scalar but null is a string, with
 * aliases and merge keys resolved. NULL on failure. */
json_t *yaml_documents(const char *name, const char *text, struct error *err);

/* Paths or URLs, between commas or colons. */
void setup_add_jars(struct spark_setup *setup, const char *list);
/* group:artifact:version, between commas. */
void setup_add_packages(struct spark_setup *setup, const char *list);
