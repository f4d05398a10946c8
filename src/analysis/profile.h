/*
 * The profile of a run: plain values that the terminal, JSON and CSV all render. Times are nanoseconds, summed over
 * all threads. A function is an index into the catalog. docs/report.md says how each figure comes about.
 */
#ifndef SONDE_ANALYSIS_PROFILE_H
#define SONDE_ANALYSIS_PROFILE_H

#include "analysis/facts.h"
#include "analysis/figure.h"
#include "analysis/tree.h"

enum {
    SHAPE_AXES = 3
};

struct estimate;

/* Takes the rows of `site_time` many at once, as they are most of those that a listener gets. */
struct site_time_taker {
    void *data;
    void (*add)(void *data, struct recording *recording, const struct site_time_row *rows, size_t count);
};

/* Lets a higher layer read a run in the same pass. Each function gets `data`. */
struct profile_listener {
    void *data;
    /* Every row but those about functions' calls, paths and samples, after RECORDING has taken it. */
    void (*add_row)(void *data, struct recording *recording, const struct row *row);
    /* After a file's rows, each of its threads that ran anything. If it is not NULL, one thread reads all files. */
    void (*add_thread)(void *data, const struct thread *thread, const struct estimate *estimate);
    void (*end_file)(void *data, const struct recording *recording, const char *host);
    /* Before any figure is judged, so it may still find that the run is not whole. */
    void (*end_run)(void *data, struct facts *facts);
    struct site_time_taker site_times; /* if it is set, add_row() does not get them */
};

/* What to work out beyond the facts and the functions. Each costs time and memory. */
struct profile_options {
    bool paths; /* and with them libraries and groups */
    bool ranks, threads, lines, shapes, timeline;
    guint function_limit;                    /* if not 0, only so many are listed, and no option above may be set */
    guint part_function_limit;               /* how many functions each rank and thread lists; 0 for all */
    const char *focus;                       /* a name or glob: keeps these functions' spread and history */
    const char *const *folds;                /* see fold.h; may be NULL */
    const struct profile_listener *listener; /* may be NULL */
};

struct thread_name {
    int64_t rank, pid, number;
};

/* How a function's self time is spread over all ranks, or over the threads that ran it. */
struct spread {
    double sum_ns, max_ns;
    int64_t count;
    struct thread_name busiest; /* of a rank, only the rank */
};

struct function_profile {
    uint32_t function;
    struct count calls;
    int64_t timed_calls;
    struct figure self, total;
    struct figure min, max; /* of the timed calls */
    struct spread ranks, threads;
    enum rung lowest_rung;
    /* For stripped code, the nearest callers on its heaviest path that have a name and a hint; 0 if none has. */
    uint32_t named_caller, hinted_caller;
};

/* A library or a group. */
struct collection {
    const char *name;
    const char *path; /* NULL for a group */
    int64_t function_count;
    struct count calls;
    struct figure self, total;
};

struct part_function {
    uint32_t function;
    int64_t calls;
    double self_ns, total_ns;
};

/* A rank or a thread. Its figures are known no better than the same function's over the whole run. */
struct part {
    struct thread_name name;
    const char *host, *executable;
    int64_t tid, thread_count;
    double alive_ns, time_ns; /* summed over its threads: their lives, and the self time of their functions */
    GArray *functions;        /* struct part_function, by self time */
};

struct focus_part {
    int64_t rank;
    struct part_function figures;
};

struct rung_change {
    uint32_t function;
    enum rung rung;
    int64_t rank, pid;
    int64_t time_unix_ns;
};

struct source_line {
    uint32_t function;
    const char *file;
    int64_t line;
    double sample_count;
    struct figure time; /* user-mode CPU time */
};

/* The calls of a function whose dimensions lie within the same powers of two. */
struct shape {
    uint32_t function;
    int64_t low[SHAPE_AXES], high[SHAPE_AXES]; /* -1 for a dimension that it does not have */
    double timed_calls, timed_ns;
    struct figure calls, total;
};

struct timeline_interval {
    int64_t start_unix_ns, end_unix_ns;
    struct tally self_ns; /* double, by function; estimates */
};

/* Arrays that the options do not ask for are empty. */
struct profile {
    struct catalog *catalog;
    struct facts facts;
    struct resources *resources; /* analysis/resources.h */
    double time_ns;              /* the self time of all functions */
    int64_t rank_count, thread_count;
    bool has_samples;
    GArray *functions, *regions; /* struct function_profile, by self time and by total time */
    uint32_t *position;          /* by function: its index in `functions` plus one, or 0 */
    GArray *libraries, *groups;  /* struct collection, by self time and by total time */
    struct tree paths;
    bool paths_are_estimated; /* even those of functions that were always timed */
    struct tally timed_calls; /* int64_t, by the pair of caller (0 if unknown) and callee */
    GArray *ranks, *threads;  /* struct part */
    GArray *lines;            /* struct source_line, by time */
    GArray *shapes;           /* struct shape, by total time */
    GArray *timeline;         /* struct timeline_interval, in order */
    GArray *focus;            /* uint32_t: the functions that match, by self time */
    GArray *focus_parts, *rung_changes;
};

/* Fails only if RUN is no run or none of it can be read; damage is told in the facts. */
struct profile *profile_read(const char *run, const struct profile_options *options, GError **error);

/* In a task that does not lead its crew (crew/crew.h): does a part of the leader's profile_read(). */
void profile_help(const char *run, const struct profile_options *options);

/* Without facts and resources. */
struct profile *profile_new(void);
void profile_free(struct profile *profile);

static inline const struct function_profile *profile_function_at(const struct profile *profile, guint position)
{
    return &g_array_index(profile->functions, struct function_profile, position);
}

/* NULL for a function that has no row. */
const struct function_profile *profile_find(const struct profile *profile, uint32_t function);

/* The weaker of the qualities of self and total time. */
enum quality function_time_quality(const struct function_profile *function);

const char *rung_name(enum rung rung);

#define NOTABLE_IMBALANCE 1.1

/* The maximum over the mean; 0 where there is nothing to compare. */
double spread_imbalance(const struct spread *spread);

/* A guess at what stripped code is, or NULL. The caller frees it. */
char *profile_hint(const struct profile *profile, const struct function_profile *function);

/* The function whose uneven spread over the ranks costs the most, or NULL if none costs a notable part of the run. */
const struct function_profile *profile_worst_imbalance(const struct profile *profile);

#endif
