/*
 * What a run's ranks did in MPI or OpenSHMEM, as plain values. Times are nanoseconds, summed over ranks and threads.
 * docs/mpi.md says how each figure comes about.
 */
#ifndef SONDE_PARALLEL_MPI_H
#define SONDE_PARALLEL_MPI_H

#include "analysis/facts.h"
#include "analysis/figure.h"
#include "trace/waits.h"

enum wait_cause {
    LATE_SENDER,
    LATE_RECEIVER,
    LATE_IN_COLLECTIVE,
    WAIT_CAUSE_COUNT,
};

/* A time in calls of which, perhaps, only some were timed. */
struct call_time {
    double ns;
    double variance_ns2; /* of what was extrapolated */
    double doubt_ns;     /* what was extrapolated with an unknown variance */
    bool is_extrapolated;
};

/* Calls, summed in any way. All zeros is none. */
struct call_sums {
    int64_t calls, bytes;
    struct call_time time;
    double waits_ns[WAIT_CAUSE_COUNT];
};

/* The calls from one site; or all of one name, and then only the site's name and role count. */
struct mpi_calls {
    struct call_site site;
    struct call_sums sums;
    double blocking_ns; /* the part of their time that counts against the efficiency */
    int64_t sizes[SIZE_CLASS_COUNT];
};

struct volume {
    int64_t count, bytes;
};

enum rank_state {
    RANK_RUNNING, /* or its end was not recorded */
    RANK_EXITED,
    RANK_KILLED,
};

struct mpi_rank {
    uint32_t world;
    int32_t rank;
    const char *host;
    int64_t pid;
    struct call_sums sums; /* of all its threads */
    struct volume sent;    /* point to point */

    /* From the end of its initialisation to the start of its finalisation, and of the thread that initialised: */
    double start_ns; /* on the trace's clock; without one, all start together */
    double window_ns;
    struct call_time blocked;                  /* in calls that are not local */
    double file_ns;                            /* the part of that in MPI-IO */
    struct own_time functions[RANK_FUNCTIONS]; /* the dearest; unused ones have no time */

    double caused_ns, path_ns; /* from a trace: the others' waiting for it, and its part of the critical path */

    bool has_finalised;
    enum rank_state state;
    int64_t exit_status;
    double life_ns; /* from the end of its initialisation to its last sign of life */
};

/* One rank's calls of one name. */
struct rank_calls {
    uint32_t world;
    int32_t rank;
    const char *name;
    struct call_sums sums;
};

/* The ranks of one launch. A script may launch several. */
struct mpi_world {
    int32_t size;
    int32_t recorded;    /* how many of its ranks are in the run */
    struct tally own_ns; /* double, by function: own time, summed over its ranks */
};

struct mpi_pair {
    int32_t from, to;
    uint32_t world;
    struct volume volume;
};

/* By where the two ends are. */
struct locality {
    struct volume within_hosts, between_hosts, unknown;
};

/* A thread that was in a call when its process ended, or is now. */
struct blocked_thread {
    uint32_t world;
    int32_t rank;
    struct call_site site;
    double waited_ns;
    bool has_peer, is_sending;
    int32_t peer, tag;
};

/* The POP model, in shares of the time that all ranks had. */
struct efficiency {
    struct figure parallel, load_balance, communication;
    struct figure serialisation, transfer; /* the factors of communication, from a trace */
    double elapsed_ns;                     /* the length of the worlds' windows together */
    double available_ns;                   /* the same, times their ranks */
};

/* What a rank was doing, as in struct code. */
struct mpi_code {
    enum code_kind kind;
    uint32_t function;
    struct call_site site;
};

/* Ranks waited at `site` because `rank` spent longer on `code`. */
struct mpi_cause {
    struct call_site site;
    enum wait_cause cause;
    uint32_t world;
    int32_t rank;
    struct mpi_code code;
    double wait_ns;
};

struct mpi_step {
    struct mpi_code code;
    double time_ns;
};

struct host_clock {
    const char *name;
    struct trace_clock clock;
};

/* What only a trace tells. */
struct mpi_trace {
    int64_t events, lost_events, unmatched, backwards, unmatched_collectives, shifted;
    double longest_shift_ns, compensated_ns;
    GArray *clocks; /* struct host_clock */
    bool is_compensated;
    bool gives_sums;      /* it has all calls, so the profile's sums are its own */
    enum quality quality; /* of all waits */
    double waits_ns[WAIT_CAUSE_COUNT];
    double run_ns, ideal_ns, path_ns;
    GArray *causes; /* struct mpi_cause, by time */
    GArray *path;   /* struct mpi_step, by time */
};

struct mpi_profile {
    bool is_shmem;   /* it calls OpenSHMEM and no MPI */
    bool is_whole;   /* else sums are lower bounds */
    bool is_crowded; /* some host had more ranks than CPUs */
    int64_t size;    /* of the largest world */
    GArray *worlds;  /* struct mpi_world */
    GArray *ranks;   /* struct mpi_rank, by world and rank */
    GArray *sites;   /* struct mpi_calls, by time */
    GArray *calls;   /* struct mpi_calls, by time */
    GArray *blocked; /* struct blocked_thread, by world and rank */
    struct volume traffic[TRAFFIC_KIND_COUNT];
    struct efficiency efficiency;
    bool has_events;         /* the run was traced */
    struct mpi_trace *trace; /* NULL unless that trace was analysed */

    /* Only if the options ask for them: */
    GArray *pairs[TRAFFIC_KIND_COUNT]; /* struct mpi_pair, in order and summed over the worlds */
    struct locality locality[TRAFFIC_KIND_COUNT];
    GArray *rank_calls; /* struct rank_calls, by world, rank and name */
};

struct mpi_options {
    bool pairs, rank_calls;
    bool trace;                          /* analyse it, if there is one; that takes as long as the trace is */
    bool keeps_overhead;                 /* leave the cost of recording in its times */
    const struct trace_witness *witness; /* of the analysis; may be NULL */
};

struct mpi_profile *mpi_profile_new(void);
void mpi_profile_free(struct mpi_profile *mpi);

void mpi_order_ranks(struct mpi_profile *mpi);

/* Orders the rest of what has been gathered, and derives `calls`, `locality` and `efficiency`. Call it once. */
void mpi_profile_conclude(struct mpi_profile *mpi, const struct catalog *catalog);

void call_time_add(struct call_time *time, const struct call_time *more);
struct margin call_time_margin(const struct call_time *time);
void call_sums_add(struct call_sums *sums, const struct call_sums *more);
double call_sums_wait_ns(const struct call_sums *sums);
void volume_add(struct volume *volume, struct volume more);

/* A sum with the quality that it has in this run. */
struct count mpi_count(const struct mpi_profile *mpi, int64_t value);
struct figure mpi_time(const struct mpi_profile *mpi, const struct call_sums *sums);
struct figure mpi_wait(const struct mpi_profile *mpi, double wait_ns);
struct figure mpi_useful_time(const struct mpi_profile *mpi, const struct mpi_rank *rank);

/* A time that the trace's analysis has shared out among causes, which is a judgement and no measurement. */
struct figure mpi_attributed(const struct mpi_profile *mpi, double time_ns);

/* Whether time in such a call counts against the efficiency. */
bool role_blocks(enum call_role role);

/* By world, then by rank. */
int compare_ranks(uint32_t first_world, int32_t first_rank, uint32_t second_world, int32_t second_rank);

/* NULL if it was not recorded. The ranks must be in order. */
struct mpi_rank *mpi_find_rank(const struct mpi_profile *mpi, uint32_t world, int32_t rank);

/* The bytes that MPI-IO has read, or written. */
int64_t mpi_file_bytes(const struct mpi_profile *mpi, bool is_written);

/* How far into its caller a site without a source line lies; 0 if that is not known or not needed. */
int64_t site_offset(const struct catalog *catalog, const struct call_site *site);

/* By what users see of them, so that the order does not depend on that of the files. */
int compare_sites(const struct catalog *catalog, const struct call_site *first, const struct call_site *second);

#endif
