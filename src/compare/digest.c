#include "compare/digest.h"

#include "analysis/resources.h"
#include "host/quantity.h"
#include "render/words.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#define SEPARATOR " | "
#define BARRIER_MOST_NS 100e3

enum {
    MOST_VALUES = 8
};

static int by_text(const void *a, const void *b)
{
    return strcmp(*(char *const *)a, *(char *const *)b);
}

void digest_add_fact(GHashTable *facts, const char *key, const char *value)
{
    g_autofree char *valid_key = g_utf8_make_valid(key, -1), *valid = g_utf8_make_valid(value, -1);
    key = g_intern_string(valid_key);
    const char *known = g_hash_table_lookup(facts, key);
    if (!known || strcmp(known, valid) == 0) {
        g_hash_table_insert(facts, (char *)key, (char *)g_intern_string(valid));
        return;
    }
    g_autofree char *all = g_strconcat(known, SEPARATOR, valid, NULL);
    g_auto(GStrv) values = g_strsplit(all, SEPARATOR, -1);
    qsort(values, g_strv_length(values), sizeof *values, by_text);
    g_autoptr(GString) joined = g_string_new(NULL);
    for (guint i = 0, kept = 0; values[i] && kept < MOST_VALUES; i++)
        if (i == 0 || strcmp(values[i], values[i - 1]) != 0)
            g_string_append_printf(joined, "%s%s", kept++ ? SEPARATOR : "", values[i]);
    g_hash_table_insert(facts, (char *)key, (char *)g_intern_string(joined->str));
}

/* Takes VALUE. */
static void state(struct digest *digest, const char *key, char *value)
{
    digest_add_fact(digest->facts, key, value);
    g_free(value);
}

char *digest_command_line(char *const *words, guint count)
{
    GString *line = g_string_new(NULL);
    for (guint i = 0; i < count; i++) {
        g_autofree char *word = words_quoted(words[i]);
        g_string_append_printf(line, "%s%s", i ? " " : "", word);
    }
    return g_string_free(line, FALSE);
}

static void state_settings(struct digest *digest, const struct facts *facts)
{
    const struct network_change *network = &facts->injected.asked;
    if (facts->command->len > 0)
        state(digest, "command", digest_command_line((char **)facts->command->pdata, facts->command->len));
    if (facts->source)
        state(digest, "sonde.imported_from", g_strdup(facts->source));
    if (facts->has_launch && !facts->source) {
        state(digest, "sonde.budget",
              facts->budget_pct < 0 ? g_strdup("off") : g_strdup_printf("%g%%", facts->budget_pct));
        state(digest, "sonde.trace", g_strdup(facts->is_traced ? "on" : "off"));
        state(digest, "sonde.tune", g_strdup(facts->tuned.mode != TUNING_OFF ? "on" : "off"));
        state(digest, "sonde.version", g_strdup(facts->version ?: ""));
    }
    if (network->added_latency_s > 0)
        state(digest, "sonde.add_latency", quantity_format(network->added_latency_s, DIMENSION_TIME));
    if (network->max_bandwidth > 0)
        state(digest, "sonde.max_bandwidth", quantity_format(network->max_bandwidth, DIMENSION_BANDWIDTH));
}

static void state_hosts(struct digest *digest, const struct profile *profile)
{
    const GArray *hosts = profile->facts.hosts;
    state(digest, "hosts", g_strdup_printf("%u", hosts->len));
    for (guint i = 0; i < hosts->len; i++) {
        const struct host *host = &g_array_index(hosts, struct host, i);
        const char *const known[][2] = {
            {"host", host->name}, {"cpu.name", host->cpu}, {"kernel.release", host->kernel}};
        for (size_t k = 0; k < G_N_ELEMENTS(known); k++)
            if (known[k][1] && *known[k][1] && (k == 0 || !profile->resources->is_recorded))
                digest_add_fact(digest->facts, known[k][0], known[k][1]);
    }
    for (guint i = 0; i < profile->resources->hosts->len; i++) {
        GHashTableIter at;
        g_hash_table_iter_init(&at, ((const struct host_survey *)profile->resources->hosts->pdata[i])->facts);
        for (void *key, *value; g_hash_table_iter_next(&at, &key, &value);)
            digest_add_fact(digest->facts, key, value);
    }
}

static void add_modules(struct digest *digest, const struct charger *charger, const struct catalog *catalog)
{
    for (guint i = 0; i < catalog->modules->len; i++) {
        const char *name = g_intern_string(catalog_module(catalog, i)->name);
        if (!g_hash_table_contains(digest->module_ns, name))
            g_hash_table_insert(digest->module_ns, (char *)name, g_new0(double, 1));
        *(double *)g_hash_table_lookup(digest->module_ns, name) += charger_module_ns(charger, i);
    }
}

static void add_regions(struct digest *digest, const struct openmp_profile *openmp, const struct catalog *catalog)
{
    for (guint i = 0; i < openmp->regions->len; i++) {
        const struct openmp_region *region = openmp_region_at(openmp, i);
        g_autofree char *name = catalog_name(catalog, region->place.caller);
        const struct region_loss loss = {g_intern_string(name),
                                         region->lost_ns[THREADS_WAITING] + region->lost_ns[THREADS_UNUSED],
                                         region->lost_ns[THREADS_RUNTIME], region->sums.instances};
        g_array_append_val(digest->regions, loss);
    }
}

static struct scale scale_of(const struct explanation *explanation, const struct charger *charger)
{
    const struct profile *profile = explanation->profile;
    if (explanation->charm && explanation->charm->pe_count > 0)
        return (struct scale){explanation->charm->pe_count, 1};
    struct scale scale = {explanation->mpi ? MAX(explanation->mpi->size, 1) : 1, charger_working_threads(charger)};
    int64_t cpu_count = 1;
    for (guint i = 0; i < profile->facts.hosts->len; i++)
        cpu_count = MAX(cpu_count, g_array_index(profile->facts.hosts, struct host, i).cpu_count);
    scale.threads = explanation->openmp && explanation->openmp->most_threads > 1 ? explanation->openmp->most_threads
                                                                                 : MIN(scale.threads, cpu_count);
    return scale;
}

/* Moves up to WANTED_NS out of the work. */
static void spend(struct digest *digest, enum expense expense, double wanted_ns)
{
    double time_ns = fmax(fmin(wanted_ns, digest->expenses_ns[EXPENSE_WORK]), 0);
    digest->expenses_ns[expense] += time_ns;
    digest->expenses_ns[EXPENSE_WORK] -= time_ns;
}

static void divide_among_pes(struct digest *digest, const struct charm_profile *charm)
{
    if (charm->span.quality == QUALITY_UNAVAILABLE || charm->idle.quality == QUALITY_UNAVAILABLE)
        return;
    spend(digest, EXPENSE_STARTUP, digest->expenses_ns[EXPENSE_WORK] - charm->span.value);
    spend(digest, EXPENSE_RANK_WAITS, charm->idle.value);
    spend(digest, EXPENSE_COMMUNICATION, charm->runtime.value);
}

/* A barrier moves no data, so what it takes beyond any network's latency is waiting. */
static double barrier_waits_ns(const struct mpi_profile *mpi)
{
    double waits_ns = 0;
    for (guint i = 0; i < mpi->calls->len; i++) {
        const struct mpi_calls *calls = &g_array_index(mpi->calls, struct mpi_calls, i);
        if (strcasestr(calls->site.name, "_barrier"))
            waits_ns += fmax(calls->blocking_ns - BARRIER_MOST_NS * (double)calls->sums.calls, 0);
    }
    return waits_ns;
}

static void divide_among_ranks(struct digest *digest, const struct mpi_profile *mpi)
{
    const struct efficiency *efficiency = &mpi->efficiency;
    double all_ns = fmin(efficiency->elapsed_ns * scale_units(digest->scale), digest->expenses_ns[EXPENSE_WORK]);
    double in_mpi_ns = all_ns * (1 - efficiency->parallel.value);
    double waits_ns = fmax(all_ns * (efficiency->communication.value - efficiency->parallel.value),
                           fmin(barrier_waits_ns(mpi) * (double)digest->scale.threads, in_mpi_ns));
    spend(digest, EXPENSE_STARTUP, digest->expenses_ns[EXPENSE_WORK] - all_ns);
    spend(digest, EXPENSE_RANK_WAITS, waits_ns);
    spend(digest, EXPENSE_COMMUNICATION, in_mpi_ns - waits_ns);
}

static void divide_among_teams(struct digest *digest, const struct openmp_profile *openmp)
{
    /* While a rank is in MPI outside a region its other threads are idle, and that is counted already. */
    double in_mpi_ns = digest->expenses_ns[EXPENSE_RANK_WAITS] + digest->expenses_ns[EXPENSE_COMMUNICATION];
    spend(digest, EXPENSE_THREAD_WAITS, openmp->lost_ns[THREADS_WAITING] + openmp->lost_ns[THREADS_UNUSED]);
    spend(digest, EXPENSE_THREAD_RUNTIME, openmp->lost_ns[THREADS_RUNTIME]);
    spend(digest, EXPENSE_SERIAL,
          openmp->lost_ns[THREADS_SERIAL] - in_mpi_ns * (1 - 1 / (double)digest->scale.threads));
}

/* Of threads that no runtime tells about, all time that no function has is waiting. */
static void divide_among_threads(struct digest *digest)
{
    double work_ns = 0;
    for (guint i = 0; i < digest->charges->len; i++) {
        const struct charge *charge = &g_array_index(digest->charges, struct charge, i);
        if (charge->kind == CHARGE_FUNCTION)
            work_ns += charge->parts_ns[PART_ALL] - charge->parts_ns[PART_ASLEEP];
    }
    spend(digest, EXPENSE_THREAD_WAITS, digest->expenses_ns[EXPENSE_WORK] - work_ns);
}

static void divide(struct digest *digest, const struct explanation *explanation)
{
    const struct mpi_profile *mpi = explanation->mpi;
    const struct openmp_profile *openmp = explanation->openmp;
    digest->expenses_ns[EXPENSE_WORK] = fmax(explanation->profile->facts.wall_ns, 0) * scale_units(digest->scale);
    if (digest->is_charm) {
        divide_among_pes(digest, explanation->charm);
        return;
    }
    if (mpi && mpi->efficiency.parallel.quality != QUALITY_UNAVAILABLE)
        divide_among_ranks(digest, mpi);
    else if (openmp)
        spend(digest, EXPENSE_STARTUP,
              digest->expenses_ns[EXPENSE_WORK] - openmp->window_ns * scale_units(digest->scale));
    if (digest->is_openmp)
        divide_among_teams(digest, openmp);
    else if (digest->scale.threads > 1)
        divide_among_threads(digest);
}

static double queued_share_of(const struct profile *profile)
{
    struct figure queued = usage_figure(&profile->resources->usage, USAGE_WAITING);
    struct figure running = usage_figure(&profile->resources->usage, USAGE_CPU);
    if (queued.quality == QUALITY_UNAVAILABLE || running.quality == QUALITY_UNAVAILABLE)
        return NAN;
    return queued.value / fmax(queued.value + running.value, profile->facts.wall_ns);
}

static struct digest *digest_of(const struct explanation *explanation, const struct charger *charger)
{
    const struct profile *profile = explanation->profile;
    const struct facts *facts = &profile->facts;
    const struct openmp_profile *openmp = explanation->openmp;
    struct figure energy = profile->resources->energy.total;
    struct digest *digest = g_new(struct digest, 1);
    *digest = (struct digest){
        .wall_s = facts->wall_ns > 0 ? facts->wall_ns / 1e9 : NAN,
        .energy_j = energy.quality <= QUALITY_ESTIMATED && energy.value > 0 ? energy.value : NAN,
        .queued_share = queued_share_of(profile),
        .overhead_s = (overhead_total_ns(&facts->overhead) - facts->overhead.monitor_ns) / 1e9,
        .has_failed = facts->has_exit_code && facts->exit_code != 0,
        .is_complete = facts->is_complete && !facts->is_running,
        .scale = scale_of(explanation, charger),
        .is_openmp = openmp && openmp->most_threads > 1,
        .is_charm = explanation->charm && explanation->charm->pe_count > 0,
        .gpu_count = explanation->gpu ? explanation->gpu->devices->len : 0,
        .charges = charger_charges(charger, explanation),
        .regions = g_array_new(FALSE, FALSE, sizeof(struct region_loss)),
        .facts = g_hash_table_new(NULL, NULL),
        .module_ns = g_hash_table_new_full(NULL, NULL, NULL, g_free),
    };
    state_settings(digest, facts);
    state_hosts(digest, profile);
    add_modules(digest, charger, profile->catalog);
    if (openmp)
        add_regions(digest, openmp, profile->catalog);
    divide(digest, explanation);
    return digest;
}

struct digest *digest_read(const char *run, GError **error)
{
    struct charger *charger = charger_new();
    const struct profile_listener listener = charger_listener(charger);
    struct explanation_options options = {.profile.listener = &listener};
    struct explanation *explanation = explanation_read(run, &options, error);
    struct digest *digest = explanation ? digest_of(explanation, charger) : NULL;
    explanation_free(explanation);
    charger_free(charger);
    return digest;
}

void digest_free(struct digest *digest)
{
    if (!digest)
        return;
    g_array_unref(digest->charges);
    g_array_unref(digest->regions);
    g_hash_table_unref(digest->facts);
    g_hash_table_unref(digest->module_ns);
    g_free(digest);
}
