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

/* Whose time a node's is. */
struct owner {
    uint32_t usage;    /* plus one; 0 if none of the program's functions is above it, or it is within the library */
    uint32_t is_final; /* it is that of all below too */
};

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

static struct owner owner_below(struct owner above, uint32_t usage, enum code_home home)
{
    if (above.is_final)
        return above;
    if (home == HOME_PROGRAM)
        return (struct owner){usage + 1, false};
    return (struct owner){home == HOME_LIBRARY ? 0 : above.usage, home != HOME_RUNTIME};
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
static void add_errors(struct own_time *dearest, const struct estimate *estimate, const struct owner *owners)
{
    g_autofree uint8_t *places = g_new0(uint8_t, estimate->usages->len + 1);
    for (int i = 0; i < RANK_FUNCTIONS && dearest[i].time_ns > 0; i++)
        places[dearest[i].function + 1] = (uint8_t)(i + 1);
    for (uint32_t at = 1; at < estimate->tree.count; at++) {
        int place = places[owners[at].usage];
        if (place > 0 && estimate->tree.nodes[at].self_ns > 0)
            dearest[place - 1].error_ns += error_of(estimate_usage_at(estimate, at), estimate->tree.nodes[at].self_ns);
    }
    for (int i = 0; i < RANK_FUNCTIONS && dearest[i].time_ns > 0; i++) {
        settle_error(&dearest[i], estimate_usage(estimate, dearest[i].function));
        dearest[i].function = estimate->functions[dearest[i].function];
    }
}

void own_time_add(struct recording *recording, struct process *process, const struct estimate *estimate, uint8_t *homes)
{
    g_autofree double *times_ns = g_new0(double, estimate->usages->len + 1);
    g_autofree struct owner *owners = g_new0(struct owner, estimate->tree.count);
    const uint32_t *functions = estimate->functions;
    for (guint i = 0; i < estimate->usages->len; i++)
        if (homes[functions[i]] == HOME_PENDING)
            homes[functions[i]] = (uint8_t)home_of(recording, functions[i]);
    const struct tree_node *nodes = estimate->tree.nodes;
    for (uint32_t at = 1, count = estimate->tree.count; at < count; at++) {
        struct owner owner =
            owner_below(owners[nodes[at].parent], nodes[at].function, homes[functions[nodes[at].function]]);
        owners[at] = owner;
        times_ns[owner.usage] += nodes[at].self_ns;
    }
    struct tally *team = tally_row(&recording->teams, process->team);
    for (uint32_t i = 0, guess = 0; i < estimate->usages->len; i++) {
        if (times_ns[i + 1] <= 0)
            continue;
        /* Ranks mostly have the same functions in the same order. */
        if (guess >= team->count || team->keys[guess] != estimate->functions[i])
            guess = tally_index(team, estimate->functions[i]);
        ((double *)(void *)team->rows)[guess++] += times_ns[i + 1];
        keep_if_among_dearest(process->dearest, (struct own_time){i, times_ns[i + 1], 0});
    }
    add_errors(process->dearest, estimate, owners);
}
