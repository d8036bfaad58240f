/* SparkApplication manifests of the Kubeflow operator and of the Apache one. */
#include "sources.h"

enum { APPLICATIONS_MAX = 1000, SETTINGS_MAX = 100000 };

static const char *text_at(const json_t *mapping, const char *key)
{
    return json_string_value(json_object_get(mapping, key));
}

/* Sets a key from a field that the operator renders after those already set. */
static void override(struct spark_setup *setup, const char *key, const char *value,
                     const char *field)
{
    const char *earlier = spark_setup_get(setup, key);
    if (earlier && strcmp(earlier, value) != 0)
        vec_push(&setup->overridden, xasprintf("%s in sparkConf, by spec.%s", key, field));
    spark_setup_set(setup, key, value);
}

static int read_conf(struct spark_setup *setup, const json_t *spec, const char *field,
                     const char *prefix, struct error *err)
{
    json_t *conf = json_object_get(spec, field), *value;
    if (conf && !json_is_null(conf) && !json_is_object(conf))
        return fail(err, "spec.%s: expected a mapping of keys to values", field);
    const char *name;
    json_object_foreach (conf, name, value) {
        if (!json_is_string(value))
            return fail(err, "spec.%s: %s: expected text, such as \"true\"", field, name);
        char *key = xasprintf("%s%s", prefix, name);
        override(setup, key, json_string_value(value), field);
        free(key);
    }
    return 0;
}

static void read_memory(struct spark_setup *setup, const json_t *spec)
{
    static const char *const roles[] = {"driver", "executor"};
    static const char *const sizes[] = {"memory", "memoryOverhead"};
    for (size_t r = 0; r < COUNT_OF(roles); r++)
        for (size_t s = 0; s < COUNT_OF(sizes); s++) {
            const char *value = text_at(json_object_get(spec, roles[r]), sizes[s]);
            char *key = xasprintf("spark.%s.%s", roles[r], sizes[s]);
            if (value)
                override(setup, key, value, key + strlen("spark."));
            free(key);
        }
    const char *factor = text_at(spec, "memoryOverheadFactor");
    if (factor && !spark_setup_get(setup, "spark.kubernetes.memoryOverheadFactor"))
        spark_setup_set(setup, "spark.kubernetes.memoryOverheadFactor", factor);
}

static void read_list(struct spark_setup *setup, const json_t *list,
                      void (*add)(struct spark_setup *, const char *))
{
    size_t index;
    json_t *entry;
    json_array_foreach (list, index, entry)
        if (json_is_string(entry))
            add(setup, json_string_value(entry));
}

static int read_version(struct spark_setup *setup, const char *version, struct error *err)
{
    if (!version || strstr(version, "${") || strstr(version, "{{"))
        return 0;
    setup->spark = release_parse(version + (*version == 'v'));
    return setup->spark ? 0 : fail(err, "sparkVersion \"%s\": expected one such as 4.2.1", version);
}

/* The operator passes sparkConf, then hadoopConf, then the driver's and executors' own fields, and
 * the last --conf wins. */
static int read_kubeflow(struct spark_setup *setup, const json_t *spec, struct error *err)
{
    if (read_conf(setup, spec, "sparkConf", "", err) < 0 ||
        read_conf(setup, spec, "hadoopConf", HADOOP, err) < 0)
        return -1;
    read_memory(setup, spec);
    const json_t *deps = json_object_get(spec, "deps");
    read_list(setup, json_object_get(deps, "jars"), setup_add_jars);
    read_list(setup, json_object_get(deps, "packages"), setup_add_packages);
    setup->hidden_site = text_at(spec, "hadoopConfigMap") || text_at(spec, "sparkConfigMap");
    return read_version(setup, text_at(spec, "sparkVersion"), err);
}

static int read_apache(struct spark_setup *setup, const json_t *spec, struct error *err)
{
    if (read_conf(setup, spec, "sparkConf", "", err) < 0)
        return -1;
    if (text_at(spec, "jars"))
        setup_add_jars(setup, text_at(spec, "jars"));
    return read_version(setup, text_at(json_object_get(spec, "runtimeVersions"), "sparkVersion"),
                        err);
}

static int read_spec(struct spark_setup *setup, const char *api, const json_t *spec,
                     struct error *err)
{
    if (!json_is_object(spec))
        return fail(err, "it has no spec");
    if (api && starts_with(api, "sparkoperator.k8s.io/"))
        return read_kubeflow(setup, spec, err);
    if (api && starts_with(api, "spark.apache.org/"))
        return read_apache(setup, spec, err);
    return fail(err, "apiVersion: expected sparkoperator.k8s.io/... or spark.apache.org/...");
}

/* Any other kind is passed over, so that a whole rendered chart can be piped in. */
static int read_resource(spark_setups *setups, const json_t *resource, struct error *err)
{
    const char *kind = text_at(resource, "kind");
    const json_t *spec = json_object_get(resource, "spec");
    if (same_text(kind, "ScheduledSparkApplication"))
        spec = json_object_get(spec, "template");
    else if (!same_text(kind, "SparkApplication"))
        return 0;
    size_t settings = 0;
    vec_each (earlier, setups)
        settings += json_object_size((*earlier)->settings) + (*earlier)->dropped.count;
    if (setups->count >= APPLICATIONS_MAX || settings > SETTINGS_MAX)
        return fail(err, "more than the limit of %d applications or %d settings", APPLICATIONS_MAX,
                    SETTINGS_MAX);

    const char *name = text_at(json_object_get(resource, "metadata"), "name");
    struct spark_setup *setup = spark_setup_new(name ? name : kind);
    vec_push(setups, setup);
    if (read_spec(setup, text_at(resource, "apiVersion"), spec, err) < 0)
        return fail(err, "%s: %s", setup->name, err->text);
    if (!spark_setup_get(setup, "spark.master"))
        spark_setup_set(setup, "spark.master", "k8s://");
    return 0;
}

static int read_documents(spark_setups *setups, const json_t *documents, struct error *err)
{
    size_t before = setups->count, d, i;
    json_t *document, *item;
    json_array_foreach (documents, d, document) {
        if (read_resource(setups, document, err) < 0)
            return -1;
        /* What `kubectl get -o yaml` prints. */
        json_array_foreach (json_object_get(document, "items"), i, item)
            if (read_resource(setups, item, err) < 0)
                return -1;
    }
    return setups->count > before
               ? 0
               : fail(err, "holds no SparkApplication or ScheduledSparkApplication");
}

int manifest_parse(spark_setups *setups, const char *name, const char *text, struct error *err)
{
    json_t *documents = yaml_documents(name, text, err);
    if (!documents)
        return -1;
    int status = read_documents(setups, documents, err);
    json_decref(documents);
    return status < 0 ? fail(err, "%s: %s", name, err->text) : 0;
}
