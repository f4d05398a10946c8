/* The JSON document, and what it says about the run as a whole. */
#include "render/json.h"

#include "render/resources.h"

static json_t *overhead_of(const struct facts *facts)
{
    const struct overhead *overhead = &facts->overhead;
    const struct {
        const char *key;
        double cost_ns;
    } parts[] = {
        {"estimated_pct", overhead_total_ns(overhead)}, {"timing_pct", overhead->cost.timing_ns},
        {"counting_pct", overhead->cost.counting_ns},   {"sampling_pct", overhead->cost.sampling_ns},
        {"loading_pct", overhead->cost.loading_ns},     {"wrapping_pct", overhead->cost.wrapping_ns},
        {"monitor_pct", overhead->monitor_ns},          {"polling_pct", overhead->cost.polling_ns},
    };
    json_t *object = json_object();
    put(object, "budget_pct", facts->budget_pct >= 0 ? json_real(facts->budget_pct) : json_null());
    for (size_t i = 0; i < G_N_ELEMENTS(parts); i++)
        put(object, parts[i].key, rounded(facts_overhead_pct(facts, parts[i].cost_ns)));
    put(object, "may_be_low", json_boolean(facts_overhead_may_be_low(facts)));
    put(object, "policy", take_string(g_strdup(facts->policy)));
    return object;
}

static json_t *run_of(const struct profile *profile)
{
    const struct facts *facts = &profile->facts;
    json_t *run = json_object();
    put(run, "command", strings_of(facts->command));
    put(run, "exit_code", integer_if(facts->has_exit_code, facts->exit_code));
    put(run, "wall_s", facts->wall_ns >= 0 ? seconds(facts->wall_ns) : json_null());
    put(run, "processes", integer_if(facts->process_count > 0 || !facts->source, facts->process_count));
    put(run, "ranks", json_integer(profile->rank_count));
    put(run, "threads", json_integer(profile->thread_count));
    put(run, "complete", json_boolean(facts->is_complete));
    put(run, "running", json_boolean(facts->is_running));
    put(run, "sampled", json_boolean(profile->has_samples));
    put(run, "dropped_events",
        json_integer(add_saturating(add_saturating(facts->lost_calls, facts->lost_samples), facts->lost_events)));
    put(run, "overhead", overhead_of(facts));
    put(run, "clock_step_s", facts->clock_step_ns > 0 ? seconds(facts->clock_step_ns) : json_null());
    put(run, "warnings", strings_of(facts->warnings));
    if (facts->source)
        put(run, "imported_from", json_string(facts->source));
    put(run, "directory", take_string(g_strdup(facts->directory)));
    put(run, "sonde_version", take_string(g_strdup(facts->version)));
    return run;
}

static json_t *injection_of(const struct injected *injected)
{
    json_t *object = json_object(), *unslowed = json_array();
    put(object, "added_latency_s", json_real(injected->asked.added_latency_s));
    put(object, "max_bandwidth",
        injected->asked.max_bandwidth > 0 ? json_real(injected->asked.max_bandwidth) : json_null());
    put(object, "between_hosts", json_boolean(injected->asked.between_hosts));
    put(object, "applied", json_boolean(injected_is_everywhere(injected)));
    put(object, "ranks", json_integer(injected->ranks[INJECTION_ACTIVE]));
    put(object, "messages", json_integer(injected->messages));
    put(object, "collectives", json_integer(injected->collectives));
    put(object, "estimated_delays", json_integer(injected->estimates));
    for (enum unslowed what = 0; what < UNSLOWED_COUNT; what++)
        if (injected->unslowed & 1U << what)
            json_array_append_new(unslowed, json_string(unslowed_key(what)));
    put(object, "not_slowed", unslowed);
    return object;
}

static json_t *hosts_of(const struct facts *facts, const struct resources *resources)
{
    json_t *hosts = json_array();
    for (guint i = 0; i < facts->hosts->len; i++) {
        const struct host *host = &g_array_index(facts->hosts, struct host, i);
        json_t *object = append_object(hosts);
        put(object, "name", json_string(host->name));
        put(object, "cpu", json_string(host->cpu));
        put(object, "kernel", json_string(host->kernel));
        put(object, "cpus", integer_if(host->cpu_count > 0, host->cpu_count));
        put_host_survey(object, resources_host(resources, host->name));
    }
    return hosts;
}

void render_json(FILE *out, const struct explanation *explanation, const struct view *view)
{
    const struct profile *profile = explanation->profile;
    guint function_count = profile->catalog->functions->len;
    g_autofree json_t **names = g_new0(json_t *, function_count);
    g_autoptr(GHashTable) matrices = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    const struct document document = {explanation, profile, view, names, matrices};
    json_t *root = json_object(), *machine = json_object();
    put(root, "schema_version", json_integer(JSON_SCHEMA_VERSION));
    put(root, "run", run_of(profile));
    put(machine, "hosts", hosts_of(&profile->facts, profile->resources));
    put(root, "machine", machine);
    put_resources(root, &document);
    if (network_change_is_any(profile->facts.injected.asked))
        put(root, "injection", injection_of(&profile->facts.injected));
    put_verdict(root, &document);
    put_mpi(root, &document);
    put_trace(root, &document);
    put_openmp(root, &document);
    put_tuning(root, &document);
    put_charm(root, &document);
    put_gpu(root, &document);
    put_functions(root, &document);
    put_views(root, &document);

    write_document(out, &document, root);
    json_decref(root);
    for (guint i = 0; i < function_count; i++)
        json_decref(names[i]);
}
