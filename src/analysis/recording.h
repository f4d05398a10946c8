/* One host file's definitions, and its increments summed by thread. Nothing is estimated here. */
#ifndef SONDE_ANALYSIS_RECORDING_H
#define SONDE_ANALYSIS_RECORDING_H

#include "analysis/activity.h"
#include "analysis/catalog.h"

/* Indexes into a recording's arrays. The lost ones stand in for definitions that damage has taken. */
enum {
    PATH_ROOT = 0,
    PATH_LOST = 1,
    PROCESS_LOST = 0,
    THREAD_LOST = 0
};
#define CONTEXT_UNKNOWN UINT32_MAX

struct path {
    uint32_t parent;
    uint32_t function; /* in the catalog */
    uint32_t depth;
};

/* What measuring cost. */
struct cost {
    double timing_ns, counting_ns, sampling_ns, loading_ns, wrapping_ns;
    double polling_ns; /* a part of wrapping_ns */
};

struct thread {
    uint32_t process;
    int64_t tid, number;
    struct cost cost;
    struct activity whole;
    struct activity recent; /* since recording_forget_recent(), if it is kept */
};

enum {
    RANK_FUNCTIONS = 8,
};

/* A function's time outside MPI or OpenSHMEM, with that of the run-time libraries below it. */
struct own_time {
    uint32_t function;
    double time_ns;
    double error_ns; /* 0 if it is exact */
};

struct process {
    int64_t pid, rank;
    const char *executable;
    int64_t start_ns;
    bool has_ended, has_calls;
    struct process_end_row end;
    struct tally removed; /* its keys are the functions that lost their probes */

    /* If it has initialised MPI or OpenSHMEM: */
    bool is_member;
    uint32_t main_thread;                    /* that did so */
    uint32_t team;                           /* the file's ranks of one world */
    struct own_time dearest[RANK_FUNCTIONS]; /* of that thread, once it is estimated; unused ones have no time */
};

/* A file's ids, as indexes. */
struct id_map {
    uint32_t *indexes; /* plus one; 0 if the id is not defined */
    size_t size, defined;
};

struct recording {
    struct catalog *catalog;
    bool keeps_recent;
    GArray *paths, *processes, *threads;
    struct id_map module_ids, function_ids, path_ids, process_ids, thread_ids;
    struct tally rungs;              /* int64_t, by function: the lowest rung that it reached */
    GHashTable *roles;               /* by a call's name: CALL_LOCAL, or another role if it may wait */
    struct tally kinds, occurrences; /* tell the teams apart */
    struct tally teams;              /* struct tally of double, by function: its ranks' own time */
    bool refers_to_lost;             /* a row has referred to an id that is not defined */
};

struct recording *recording_new(struct catalog *catalog, bool keeps_recent);
void recording_free(struct recording *recording);

static inline bool table_is_piled(enum table table)
{
    return table == TABLE_CALLS || table == TABLE_PATH_TIME;
}

/* Takes all rows of such a table, which also stay to be read. */
void recording_add_piled(struct recording *recording, const struct payload *payload, enum table table);

/* Takes the other rows that define something or belong to a thread or process, and passes over the rest. */
void recording_add_block(struct recording *recording, const struct row_block *block);
void recording_forget_recent(struct recording *recording);

/* The catalog's index for a function's id in the file; FUNCTION_LOST if there is none. */
uint32_t recording_function(struct recording *recording, int64_t id);

/* The index of the thread of that id in the file, or THREAD_LOST. */
uint32_t recording_thread(struct recording *recording, int64_t id);

/* The process of that id in the file, or the lost one. */
struct process *recording_process(struct recording *recording, int64_t id);

void cost_add(struct cost *sum, const struct cost *more, double factor);
double cost_total_ns(const struct cost *cost);

#endif
