/* All that a comparison needs of one run, in little memory. Texts are interned, since many runs have the same. */
#ifndef SONDE_COMPARE_DIGEST_H
#define SONDE_COMPARE_DIGEST_H

#include "compare/charges.h"

struct scale {
    int64_t ranks, threads; /* threads of each rank; Charm++'s PEs are ranks */
};

static inline double scale_units(struct scale scale)
{
    return (double)scale.ranks * (double)scale.threads;
}

/* The wall time of a run times its units, divided. */
enum expense {
    EXPENSE_STARTUP,
    EXPENSE_SERIAL, /* of threads that have nothing to do outside OpenMP's regions */
    EXPENSE_WORK,
    EXPENSE_THREAD_WAITS,
    EXPENSE_THREAD_RUNTIME,
    EXPENSE_RANK_WAITS,
    EXPENSE_COMMUNICATION,
    EXPENSE_COUNT,
};

/* What an OpenMP region's threads lost. */
struct region_loss {
    const char *name;
    double waits_ns, runtime_ns;
    int64_t instances;
};

struct digest {
    double wall_s, energy_j; /* NAN if not known */
    double queued_share;     /* of the time in which its threads could run, that which they waited for a CPU; or NAN */
    double overhead_s;       /* how long sonde itself held it up, by estimate */
    bool has_failed, is_complete;
    struct scale scale;
    bool is_openmp, is_charm;
    int64_t gpu_count;
    double expenses_ns[EXPENSE_COUNT];
    GArray *charges, *regions;
    GHashTable *facts;     /* by key, the different values that the hosts have, joined */
    GHashTable *module_ns; /* double *, by name */
};

struct digest *digest_read(const char *run, GError **error);
void digest_free(struct digest *digest);

/* Adds VALUE to the values that FACTS has for KEY. Both tables and texts are by address. */
void digest_add_fact(GHashTable *facts, const char *key, const char *value);

/* WORDS as a shell would take them. The caller frees it. */
char *digest_command_line(char *const *words, guint count);

#endif
