#include "analysis/own_time.h"

#include <math.h>
#include <string.h>

enum code_home {
    HOME_PENDING,
    HOME_PROGRAM,
    HOME_RUNTIME, /* sleeping, copying, reading the clock: the user wants to know who asked for it */
    HOME_LIBRARY,
    HOME_LOCAL_CALL,
};

/* An owner is a function plus one. It is 0 within the library, and where none of the program's functions is above. */
struct owners {
    struct recording *recording;
    const struct tree *paths;
    GArray *of_node;  /* uint32_t */
    GArray *is_final; /* bool, by node: its owner is that of all below too */
    uint8_t *homes;   /* by function */
    /* By owner, and zero outside of own_time_add(): */
    double *times_ns;
    uint8_t *places; /* among the dearest, plus one */
};

struct owners *owners_new(struct recording *recording, const struct tree *paths)
{
    guint count = recording->catalog->functions->len;
    struct owners *owners = g_new(struct owners, 1);
    *owners = (struct owners){
        .recording = recording,
        .paths = paths,
        .of_node = g_array_set_size(g_array_new(FALSE, TRUE, sizeof(uint32_t)), 1),
        .is_final = g_array_set_size(g_array_new(FALSE, TRUE, sizeof(bool)), 1),
        .homes = g_new0(uint8_t, count),
        .times_ns = g_new0(double, count + 1),
        .places = g_new0(uint8_t, count + 1),
    };
    return owners;
}

void owners_free(struct owners *owners)
{
    if (!owners)
        return;
    g_array_unref(owners->of_node);
    g_array_unref(owners->is_final);
    g_free(owners->homes);
    g_free(owners->times_ns);
    g_free(owners->places);
    g_free(owners);
}

bool module_is_mpi(const struct module *module)
{
    static const char *const prefixes[] = {"libmpi", "libopen-pal", "libopen-rte", "liboshmem", "libpmi",
                                           "mca_",   "libmca_",     "libuc",       "libfabric", "libpsm"};
    for (size_t i = 0; module->is_runtime && i < G_N_ELEMENTS(prefixes); i++)
        if (g_str_has_prefix(module->name, prefixes[i]))
            return true;
    return false;
}

static enum code_home home_of_module(const struct module *module)
{
    return module_is_mpi(module) ? HOME_LIBRARY : module->is_runtime ? HOME_RUNTIME : HOME_PROGRAM;
}

/* A library may be linked into the program, so its calls are known by name, profiling prefix or not. */
static enum code_home home_of(const struct recording *recording, uint32_t function)
{
    const char *symbol = catalog_function(recording->catalog, function)->symbol;
    void *role;
    if (g_str_has_prefix(symbol, "PMPI_") || g_str_has_prefix(symbol, "pshmem_"))
        symbol++;
    if ((g_str_has_prefix(symbol, "MPI_") || g_str_has_prefix(symbol, "shmem_")) &&
        g_hash_table_lookup_extended(recording->roles, symbol, NULL, &role))
        return GPOINTER_TO_INT(role) == CALL_LOCAL ? HOME_LOCAL_CALL : HOME_LIBRARY;
    return home_of_module(catalog_module_of(recording->catalog, function));
}

/* Returns the owners of all nodes, once it has found those of the new ones. */
static const uint32_t *find_owners(struct owners *owners)
{
    uint32_t first = owners->of_node->len, count = owners->paths->count;
    uint32_t *of_node = (uint32_t *)(void *)g_array_set_size(owners->of_node, count)->data;
    bool *is_final = (bool *)g_array_set_size(owners->is_final, count)->data;
    for (uint32_t at = first; at < count; at++) {
        uint32_t parent = owners->paths->nodes[at].parent, function = owners->paths->nodes[at].function;
        if (owners->homes[function] == HOME_PENDING)
            owners->homes[function] = (uint8_t)home_of(owners->recording, function);
        enum code_home home = owners->homes[function];
        bool inherits = is_final[parent] || home == HOME_RUNTIME || home == HOME_LOCAL_CALL;
        of_node[at] = inherits ? of_node[parent] : home == HOME_PROGRAM ? function + 1 : 0;
        is_final[at] = is_final[parent] || home == HOME_LIBRARY || home == HOME_LOCAL_CALL;
    }
    return of_node;
}

static void keep_if_among_dearest(struct own_time *dearest, struct own_time own)
{
    int at = RANK_FUNCTIONS;
    while (at > 0 && own.time_ns > dearest[at - 1].time_ns)
        at--;
    if (at == RANK_FUNCTIONS)
        return;
    memmove(dearest + at + 1, dearest + at, (size_t)(RANK_FUNCTIONS - 1 - at) * sizeof *dearest);
    dearest[at] = own;
}

/* A node's part of its function's error. An estimate has some, however little. */
static double error_of(const struct usage *usage, double self_ns)
{
    if (usage->self_is_exact || usage->self_ns <= 0)
        return 0;
    double error_ns = sqrt(usage->self_margin.below_squared) + usage->self_margin.below_bias;
    return fmax(error_ns * self_ns / usage->self_ns, 1);
}

/* Where samples have only split a timed function among the run-time libraries below it, their sum is no estimate. */
static void settle_error(struct own_time *own, const struct usage *usage)
{
    const double rounding_share = 1e-6;
    if (usage->is_all_timed && fabs(own->time_ns - usage->total_ns) <= rounding_share * usage->total_ns)
        own->error_ns = 0;
}

/* Until now, the functions in DEAREST are usages. */
static void add_errors(const struct owners *owners, struct own_time *dearest, const struct estimate *estimate)
{
    const uint32_t *of_node = (const uint32_t *)(void *)owners->of_node->data, *merged = estimate->merged;
    uint8_t *places = owners->places;
    for (int i = 0; i < RANK_FUNCTIONS && dearest[i].time_ns > 0; i++)
        places[estimate->functions[dearest[i].function] + 1] = (uint8_t)(i + 1);
#pragma GCC unroll 4
    for (size_t at = 1, count = estimate->tree.count; at < count; at++) {
        int place = places[of_node[merged[at]]];
        if (place > 0 && estimate->tree.nodes[at].self_ns > 0)
            dearest[place - 1].error_ns +=
                error_of(estimate_usage_at(estimate, (uint32_t)at), estimate->tree.nodes[at].self_ns);
    }
    for (int i = 0; i < RANK_FUNCTIONS && dearest[i].time_ns > 0; i++) {
        settle_error(&dearest[i], estimate_usage(estimate, dearest[i].function));
        dearest[i].function = estimate->functions[dearest[i].function];
        places[dearest[i].function + 1] = 0;
    }
}

void own_time_add(struct owners *owners, struct process *process, const struct estimate *estimate)
{
    const uint32_t *of_node = find_owners(owners), *functions = estimate->functions, *merged = estimate->merged;
    const struct tree_node *nodes = estimate->tree.nodes;
    double *times_ns = owners->times_ns;
#pragma GCC unroll 4
    for (size_t at = 1, count = estimate->tree.count; at < count; at++)
        times_ns[of_node[merged[at]]] += nodes[at].self_ns;
    struct tally *team = tally_row(&owners->recording->teams, process->team);
    for (uint32_t i = 0, next = 0, count = estimate->usages->len; i < count; i++) {
        double time_ns = times_ns[functions[i] + 1];
        times_ns[functions[i] + 1] = 0;
        if (time_ns <= 0)
            continue;
        *(double *)tally_get_next(team, functions[i], &next) += time_ns;
        keep_if_among_dearest(process->dearest, (struct own_time){i, time_ns, 0});
    }
    add_errors(owners, process->dearest, estimate);
}
