/* landfall audit: Spark's write-path preconditions, from a file or from a running driver. */
#include "landfall/spark/audit.h"

#include "landfall/base/log.h"
#include "landfall/base/units.h"
#include "landfall/cli/commands.h"

#include <getopt.h>
#include <stdio.h>

static const char usage[] =
    "Usage: landfall audit FILE|URL [options]\n"
    "\n"
    "Checks the preconditions of Spark's write path to S3. FILE is a spark-defaults.conf or a\n"
    "SparkApplication manifest, and - is standard input. URL is a driver's UI: http://host:4040.\n"
    "Exits 0 when it passes, 1 on warnings, 2 on errors, 3 when it could not audit.\n"
    "\n"
    "  --spark-version V        default: from the jars, manifest or driver, else 4.2\n"
    "  --shared-destination     other jobs write under the same path at the same time\n"
    "  --jars DIR               the job's whole classpath, such as $SPARK_HOME/jars; may repeat\n"
    "  --hadoop-cloud yes|no    whether spark-hadoop-cloud is there, if no jar's name shows it\n"
    "  --hadoop-aws yes|no      the same for hadoop-aws\n"
    "  --conf KEY=VALUE         a setting on top of the input, as for spark-submit; may repeat\n"
    "  --bucket NAME            the destination, so that other buckets' settings are left out\n"
    "  --allow-warnings         exit 0 on warnings, as an init container should\n"
    "  --json                   print JSON\n";

static const char *const level_names[] = {"pass", "note", "warning", "error"};

struct request {
    const char *source, *bucket;
    int spark;
    VEC(const char *) jar_directories, settings;
    enum presence hadoop_cloud, hadoop_aws;
    bool shared_destination, allow_warnings, json, help;
};

static int parse_presence(const char *flag, const char *text, enum presence *presence,
                          struct error *err)
{
    if (strcmp(text, "yes") != 0 && strcmp(text, "no") != 0)
        return fail(err, "%s \"%s\": expected yes or no", flag, text);
    *presence = *text == 'y' ? PRESENCE_YES : PRESENCE_NO;
    return 0;
}

static int parse_switch(const char *text, bool *value, struct error *err)
{
    if (text && strcmp(text, "true") != 0 && strcmp(text, "false") != 0)
        return fail(err, "\"%s\": expected true or false", text);
    *value = !text || *text == 't';
    return 0;
}

static int take_option(struct request *request, int option, const char *value, struct error *err)
{
    switch (option) {
    case 'v':
        request->spark = release_parse(value);
        return request->spark
                   ? 0
                   : fail(err, "--spark-version \"%s\": expected one such as 4.2.1", value);
    case 'd':
        vec_push(&request->jar_directories, value);
        return 0;
    case 'c':
        vec_push(&request->settings, value);
        return strchr(value, '=') ? 0 : fail(err, "--conf: expected KEY=VALUE");
    case 'b':
        request->bucket = value;
        return *value && !strchr(value, '/') ? 0 : fail(err, "--bucket: expected a bare name");
    case 'C':
        return parse_presence("--hadoop-cloud", value, &request->hadoop_cloud, err);
    case 'A':
        return parse_presence("--hadoop-aws", value, &request->hadoop_aws, err);
    case 's':
        return parse_switch(value, &request->shared_destination, err);
    case 'w':
        return parse_switch(value, &request->allow_warnings, err);
    case 'j':
        return parse_switch(value, &request->json, err);
    default:
        request->help = true;
        return 0;
    }
}

static int parse_request(struct request *request, int argc, char **argv, struct error *err)
{
    static const struct option options[] = {
        {"spark-version", required_argument, NULL, 'v'},
        {"jars", required_argument, NULL, 'd'},
        {"conf", required_argument, NULL, 'c'},
        {"bucket", required_argument, NULL, 'b'},
        {"hadoop-cloud", required_argument, NULL, 'C'},
        {"hadoop-aws", required_argument, NULL, 'A'},
        {"shared-destination", optional_argument, NULL, 's'},
        {"allow-warnings", optional_argument, NULL, 'w'},
        {"json", optional_argument, NULL, 'j'},
        {"help", no_argument, NULL, 'h'},
        {0},
    };
    optind = 0;
    for (int option; (option = getopt_long(argc, argv, ":h", options, NULL)) != -1;) {
        const char *word = argv[optind - 1];
        if (option == ':')
            return fail(err, "%s needs a value", word);
        if (option == '?' && optopt && optopt != 'h')
            return fail(err, "unknown option -%c; see landfall audit --help", optopt);
        if (option == '?')
            return fail(err, "unknown option %.*s; see landfall audit --help",
                        (int)strcspn(word, "="), word);
        if (take_option(request, option, optarg, err) < 0)
            return -1;
    }
    if (!request->help && argc - optind != 1)
        return fail(err, "audit takes one FILE or URL; see landfall audit --help");
    request->source = argv[optind];
    return 0;
}

static int load(const char *source, spark_setups *setups, struct error *err)
{
    if (starts_with(source, "http://") || starts_with(source, "https://"))
        return spark_setups_fetch(setups, source, err);
    if (strstr(source, "://"))
        return fail(err, "audit reads Spark's configuration: expected a file, or a driver's "
                         "http:// or https:// address");
    bool piped = !strcmp(source, "-");
    struct buf text = {0};
    int status = buf_read_file(&text, piped ? "/dev/stdin" : source, SPARK_FILE_BYTES_MAX, err);
    /* Most likely the command before the pipe failed, and that must not pass. */
    if (status == 0 && piped && !text.length)
        status = fail(err, "standard input is empty");
    if (status == 0)
        status = spark_setups_parse(setups, piped ? "stdin" : source, buf_text(&text), err);
    buf_free(&text);
    return status;
}

/* Lays the command line over what the input said. */
static int complete(struct spark_setup *setup, const struct request *request, struct error *err)
{
    struct spark_classpath *classpath = &setup->classpath;
    setup->shared_destination = request->shared_destination;
    setup->bucket = request->bucket;
    vec_each (setting, &request->settings) {
        char *key = xstrndup(*setting, strcspn(*setting, "="));
        spark_setup_set(setup, key, *setting + strlen(key) + 1);
        free(key);
    }
    vec_each (directory, &request->jar_directories)
        if (spark_classpath_read(classpath, *directory, err) < 0)
            return fail(err, "--jars %s", err->text);
    spark_setup_add_named_jars(setup);
    if (request->jar_directories.count)
        spark_classpath_close(classpath);
    if (request->hadoop_cloud)
        classpath->hadoop_cloud = request->hadoop_cloud;
    if (request->hadoop_aws)
        classpath->hadoop_aws = request->hadoop_aws;
    /* Asking about another version is asking about an upgrade, which replaces Spark's jars. */
    if (request->spark && classpath->spark && request->spark / 1000 != classpath->spark / 1000) {
        classpath->spark = classpath->hadoop = 0;
        classpath->hadoop_aws_releases.count = 0;
    }
    if (request->spark)
        setup->spark = request->spark;
    int spark = classpath->spark ? classpath->spark : setup->spark;
    if (spark && spark < SPARK_OLDEST)
        return fail(err, "%s: Spark " RELEASE_FORMAT ": the audit knows 3.0 and later", setup->name,
                    RELEASE_PARTS(spark));
    return 0;
}

static void put_field(struct buf *out, const char *label, const char *text)
{
    buf_printf(out, "    %-8s", label);
    buf_put_safe(out, text);
    buf_putc(out, '\n');
}

static void put_paths(struct buf *out, const struct audit *audit)
{
    vec_each (path, &audit->paths) {
        const char *dot = strrchr(path->protocol, '.');
        buf_puts(out, "  ");
        if (audit->paths.count > 1)
            buf_puts(out, path->hadoop_cloud ? "with spark-hadoop-cloud: " : "without it: ");
        buf_puts(out, "committer ");
        buf_put_safe(out, path->committer);
        buf_puts(out, ", protocol ");
        buf_put_safe(out, dot && !strchr(dot, '}') ? dot + 1 : path->protocol);
        buf_putc(out, '\n');
    }
}

static void put_audit(struct buf *out, const struct spark_setup *setup, const struct audit *audit)
{
    int counts[COUNT_OF(level_names)] = {0};
    buf_put_safe(out, setup->name);
    buf_printf(out, ": Spark " RELEASE_FORMAT "%s, Hadoop " RELEASE_FORMAT "\n",
               RELEASE_PARTS(audit->spark),
               audit->spark_assumed ? " (assumed; see --spark-version)" : "",
               RELEASE_PARTS(audit->hadoop));
    put_paths(out, audit);
    vec_each (finding, &audit->findings) {
        counts[finding->level]++;
        buf_printf(out, "\n  %s: %s%s%s\n", level_names[finding->level], finding->rule,
                   finding->condition ? ", " : "", finding->condition ? finding->condition : "");
        put_field(out, "found", finding->found);
        put_field(out, "effect", finding->consequence);
        put_field(out, "cure", finding->cure);
    }
    buf_printf(out, "\n%s, %s, %s\n", format_count(counts[AUDIT_ERROR], "error").text,
               format_count(counts[AUDIT_WARNING], "warning").text,
               format_count(counts[AUDIT_NOTE], "note").text);
}

static const char *result_name(enum audit_level worst)
{
    return level_names[worst == AUDIT_NOTE ? AUDIT_PASS : worst];
}

static json_t *presence_json(enum presence presence)
{
    return presence == PRESENCE_UNKNOWN ? json_null() : json_boolean(presence == PRESENCE_YES);
}

static json_t *audit_json(const struct spark_setup *setup, const struct audit *audit)
{
    json_t *paths = json_array(), *findings = json_array();
    vec_each (path, &audit->paths)
        json_array_append_new(paths, json_pack("{sb so so}", "hadoop_cloud", path->hadoop_cloud,
                                               "committer", json_text(path->committer), "protocol",
                                               json_text(path->protocol)));
    vec_each (finding, &audit->findings)
        json_array_append_new(findings, json_pack("{ss ss so ss? ss ss}", "rule", finding->rule,
                                                  "level", level_names[finding->level], "found",
                                                  json_text(finding->found), "condition",
                                                  finding->condition, "consequence",
                                                  finding->consequence, "cure", finding->cure));
    return json_pack("{so ss so sb so so so so so}", "name", json_text(setup->name), "result",
                     result_name(audit->worst), "spark_version",
                     json_sprintf(RELEASE_FORMAT, RELEASE_PARTS(audit->spark)),
                     "spark_version_assumed", audit->spark_assumed, "hadoop_version",
                     json_sprintf(RELEASE_FORMAT, RELEASE_PARTS(audit->hadoop)), "hadoop_cloud",
                     presence_json(setup->classpath.hadoop_cloud), "hadoop_aws",
                     presence_json(setup->classpath.hadoop_aws), "write_paths", paths, "findings",
                     findings);
}

static int report(const spark_setups *setups, const struct request *request)
{
    enum audit_level worst = AUDIT_PASS;
    json_t *applications = json_array();
    struct buf out = {0};
    vec_each (setup, setups) {
        struct audit audit;
        audit_run(*setup, &audit);
        worst = audit.worst > worst ? audit.worst : worst;
        if (request->json) {
            json_array_append_new(applications, audit_json(*setup, &audit));
        } else {
            buf_puts(&out, out.length ? "\n" : "");
            put_audit(&out, *setup, &audit);
        }
        audit_free(&audit);
    }
    if (request->json)
        buf_put_json(
            &out, json_pack("{ss sO}", "result", result_name(worst), "applications", applications));
    json_decref(applications);
    fputs(buf_text(&out), stdout);
    buf_free(&out);
    if (worst == AUDIT_ERROR)
        return EXIT_CRITICAL;
    return worst == AUDIT_WARNING && !request->allow_warnings ? EXIT_WARNING : EXIT_OK;
}

static int prepare(const struct request *request, spark_setups *setups, struct error *err)
{
    if (load(request->source, setups, err) < 0)
        return -1;
    vec_each (setup, setups)
        if (complete(*setup, request, err) < 0)
            return -1;
    return 0;
}

int cli_audit(int argc, char **argv)
{
    struct request request = {0};
    spark_setups setups = {0};
    struct error err;
    int code = EXIT_OK;
    if (parse_request(&request, argc, argv, &err) < 0 ||
        (!request.help && prepare(&request, &setups, &err) < 0)) {
        complain("%s", err.text);
        code = EXIT_UNKNOWN;
    } else if (request.help) {
        fputs(usage, stdout);
    } else {
        code = report(&setups, &request);
    }
    spark_setups_free(&setups);
    vec_free(&request.jar_directories);
    vec_free(&request.settings);
    return code;
}
