/*
 * Where one thread's time went: its call paths, weighted so that they add up to wall time, and its functions.
 *
 * The timed calls fix how long each context lasted. What ran below a context untimed is found from samples
 * (samples.c), or where there are too few from bursts (bursts.c). docs/report.md explains both.
 */
#ifndef SONDE_ANALYSIS_ESTIMATE_H
#define SONDE_ANALYSIS_ESTIMATE_H

#include "analysis/figure.h"
#include "analysis/recording.h"
#include "analysis/tree.h"

/* One function in one thread. */
struct usage {
    uint32_t function; /* in the catalog */
    struct calls_sum calls;
    double sample_count;
    double self_ns, total_ns;
    struct margin self_margin, total_margin;
    bool is_leaf, is_region, is_probed, is_removed;
    bool is_all_timed; /* so its total is exact */
    bool self_is_exact;
    bool has_unmeasured_calls; /* some of its calls were seen by no burst */
    bool is_open_ended;        /* some of its calls were seen by neither bursts nor samples */
    bool is_folded;            /* all of its time is charged to an entry */
    bool has_lost_time;        /* an estimate has moved time out of its contexts */
};

/* It is filled anew for thread after thread, and keeps its memory in between. */
struct estimate {
    struct tree tree; /* its nodes' functions are indexes into `usages` */
    GArray *usages;
    uint32_t *functions; /* of the usages; walking the tree through these spares the cache */
    bool is_sampled;
    bool has_unknown_context; /* so no path's time is exact */
    double alive_ns;
    double from_samples_ns; /* how much of the time samples have placed */
    const struct recording *recording;
    struct entries *entries; /* NULL outside of estimate_thread(), and without samples */
    /* By path, the node; by function, the usage plus one. Zero outside of estimate_thread(). */
    GArray *node_of_path, *usage_of_function;
    GArray *paths_seen; /* has room for all paths; the first `seen_count` have a node */
    GArray *doubtful;   /* uint32_t: the usages whose calls may not all be timed */
    guint seen_count;
    guint room; /* of `functions` */
    /* Once it is added to a profile: by node, the profile's, of which there are `merged_count`. */
    uint32_t *merged, merged_count;
};

struct estimate *estimate_new(void);
void estimate_free(struct estimate *estimate);

/* ACTIVITY belongs to a thread of PROCESS. Leaves the tree with its totals, but not with all its links. */
void estimate_thread(struct estimate *estimate, const struct recording *recording, const struct process *process,
                     const struct activity *activity);

static inline struct usage *estimate_usage(const struct estimate *estimate, uint32_t index)
{
    return &g_array_index(estimate->usages, struct usage, index);
}

static inline struct usage *estimate_usage_at(const struct estimate *estimate, uint32_t node)
{
    return estimate_usage(estimate, estimate->tree.nodes[node].function);
}

/* For the two estimators. */

/* PATH's node, which is added with its ancestors if need be. Adding moves nodes and usages. */
uint32_t estimate_node(struct estimate *estimate, uint32_t path);

/* The usage of the function in which PATH ends, or NULL if the thread has none so far. */
const struct usage *estimate_find_usage(const struct estimate *estimate, uint32_t path);

/* How far the time of CALL_COUNT calls may be off because calls as short as these are hard to time. */
double timing_bias_ns(const struct calls_sum *calls, int64_t call_count);

void estimate_from_samples(struct estimate *estimate, const struct activity *activity);
void estimate_from_bursts(struct estimate *estimate);

#endif
