/*
 * The rows of a run. docs/run-format.md says how they are stored.
 *
 * Each host file is self-contained: ids count from 1 within it, 0 means none, and a row is defined before it is
 * referred to. Times are nanoseconds; points in time count from the host row's start. Rows marked "increment" hold
 * what was added during their chunk's interval, so a reader sums them; single increments may be negative.
 * Every column is an int64_t, a double or a string that is never NULL.
 */
#ifndef SONDE_STORE_RECORDS_H
#define SONDE_STORE_RECORDS_H

#include "shm/event_kinds.h"
#include "store/charm_records.h"
#include "store/gpu_records.h"
#include "store/sensor_records.h"

#include <stdbool.h>
#include <stdint.h>

/* Tables are numbered in the order in which a chunk's rows are delivered. The numbers are not stored. */
enum table {
    TABLE_INTERVAL,
    TABLE_LAUNCH,
    TABLE_ARGUMENT,
    TABLE_HOST,
    TABLE_MODULE,
    TABLE_FUNCTION,
    TABLE_HINT,
    TABLE_PATH,
    TABLE_PROCESS,
    TABLE_THREAD,
    TABLE_CALLS,
    TABLE_PATH_TIME,
    TABLE_EDGE,
    TABLE_SAMPLE,
    TABLE_LINE,
    TABLE_HIT,
    TABLE_SHAPE,
    TABLE_THREAD_TIME,
    TABLE_SITE,
    TABLE_RANK,
    TABLE_MEMBER,
    TABLE_STREAM,
    TABLE_SITE_TIME,
    TABLE_MESSAGE_SIZE,
    TABLE_TRAFFIC,
    TABLE_BLOCKED,
    TABLE_RANK_END,
    TABLE_PARALLEL_REGION,
    TABLE_PARALLEL_TIME,
    TABLE_MEMBER_TIME,
    TABLE_INJECTION,
    TABLE_TUNING,
    TABLE_TUNING_SETTING,
    TABLE_TUNING_WISDOM,
    TABLE_CHARM,
    TABLE_CHARM_GAP,
    TABLE_PE,
    TABLE_CHARE_TYPE,
    TABLE_ENTRY,
    TABLE_CHARM_STEP,
    TABLE_CHARM_STAMP,
    TABLE_CHARM_FLOW,
    TABLE_ENTRY_TIME,
    TABLE_PE_TIME,
    TABLE_CHARM_COUNTER,
    TABLE_FACT,
    TABLE_SENSOR,
    TABLE_TRACK,
    TABLE_READING,
    TABLE_USAGE,
    TABLE_PLACEMENT,
    TABLE_COUNTER,
    TABLE_COUNTED,
    TABLE_GPU_PROCESS,
    TABLE_GPU_DEVICE,
    TABLE_GPU_STREAM,
    TABLE_GPU_TIME,
    TABLE_GPU_COUNTER,
    TABLE_RUNG,
    TABLE_GAP,
    TABLE_PROCESS_END,
    TABLE_TASK,
    TABLE_NOTE,
    TABLE_END,
    TABLE_COUNT,
};

/* The time that a chunk's increments cover. */
struct interval_row {
    int64_t start_ns, end_ns;
    int64_t monitor_cpu_ns; /* increment: the monitor's CPU time, except while the program was waiting for it */
};

/* A slower network, as `sonde run` was asked for it. */
struct network_change {
    double added_latency_s;
    double max_bandwidth; /* bytes a second; 0 for no cap */
    bool between_hosts;   /* and not within one */
};

static inline bool network_change_is_any(struct network_change change)
{
    return change.added_latency_s > 0 || change.max_bandwidth > 0;
}

/* What was asked for. The same in every file of a run. */
struct launch_row {
    const char *id;
    const char *version; /* of sonde */
    const char *directory;
    double budget_pct; /* negative: off */
    const char *policy;
    int64_t task_count; /* how many `sonde run` share the run: 1, or the launcher's number of tasks */
    int64_t traces;     /* the run has events too */
    const char *source; /* what it was imported from; "" if sonde measured it */
    /* As in struct network_change. */
    double added_latency_s, max_bandwidth;
    int64_t between_hosts;
    int64_t tuning; /* enum tuning_mode */
};

/* One word of the command, in order. */
struct argument_row {
    const char *text;
};

struct host_row {
    const char *name, *cpu, *kernel;
    int64_t cpu_count;
    int64_t start_unix_ns;
    /*
     * 0: the file has a clock of its own, which a trace's analysis aligns with the others. Files with the same other
     * number share one: their start_unix_ns are exact against each other. An importer of aligned times sets it to 1.
     */
    int64_t clock;
    int64_t clock_step_ns; /* by how much its clock advances at once; 0 if that is too fine to matter, or not known */
};

struct module_row {
    int64_t id;
    const char *name; /* the file name that it was loaded under; "[vdso]"; "[anonymous]" for generated code */
    const char *path;
    const char *build_id; /* in hexadecimal, or "" */
    int64_t is_executable;
};

enum function_row_flag {
    FUNCTION_ROW_EXPORTED = 1 << 0,
    FUNCTION_ROW_LEAF = 1 << 1,   /* calls nothing that could be probed */
    FUNCTION_ROW_REGION = 1 << 2, /* a named region: `symbol` is the user's text, and it has no module or paths */
};

/* The same function in another file has the same module (by build ID, else path) and offset. */
struct function_row {
    int64_t id, module;
    int64_t offset, size;   /* size 0: the code of the module that lies in no known function */
    const char *symbol;     /* "" for stripped code */
    const char *group;      /* "blas", or "" */
    const char *dimensions; /* the names of its shapes' dimensions, "m n k", or "" */
    int64_t flags;          /* enum function_row_flag */
};

/* A guess at what an unnamed function is. Only functions that took noticeable time get one. */
struct hint_row {
    int64_t function;
    const char *text;
};

/* A call path: its parent's, and one function more. Direct recursion is one step. */
struct path_row {
    int64_t id, parent, function;
};

/* One program image in one process: after an exec, the same pid has a new row. Launchers have none. */
struct process_row {
    int64_t id, pid;
    int64_t rank; /* -1 outside an MPI launch; a rank's children carry its number too */
    const char *executable;
    int64_t start_ns;
};

struct thread_row {
    int64_t id, process, tid;
    int64_t number; /* within its process, in order of discovery; the main thread is 0 */
    int64_t start_ns;
};

/* Increment, per thread, for a probed function or a region. Probe costs are already subtracted from all times. */
struct calls_row {
    int64_t thread, function;
    int64_t calls;
    int64_t timed_calls;
    int64_t total_ns;       /* of the timed calls, those still running included, recursion counted once */
    int64_t min_ns, max_ns; /* not increments: over all timed calls that have ended so far; -1 if none has */
    int64_t cut_calls;      /* timed calls whose end was not seen when it happened (longjmp, coroutines) */
    /* The total time of the calls that were not timed, extrapolated from bursts, and the variance of that. */
    int64_t untimed_ns;
    double untimed_variance_ns2;
};

/*
 * Increment: the wall time for which the last function of `path` was the innermost timed call of the thread. That is
 * its self time plus all that ran below it untimed. The path's earlier steps are timed calls and their direct callers.
 */
struct path_time_row {
    int64_t thread, path;
    int64_t timed_calls;
    int64_t exclusive_ns;
};

/* Increment: timed calls by direct caller, over all threads. `caller` is 0 if unknown. */
struct edge_row {
    int64_t caller, callee;
    int64_t timed_calls;
};

/* Increment: samples of user-mode CPU time. */
struct sample_row {
    int64_t thread;
    int64_t context; /* the path whose exclusive time they fell in; 0 outside all timed calls; -1 if not known */
    int64_t path;    /* the context continued down to the function that was running; often the context itself */
    int64_t count;
    int64_t weight_ns; /* the sum of their sampling periods, stretched by the thread's waiting for a CPU */
};

/* The source line of a sampled address or a site. It may come in a later chunk than those. */
struct line_row {
    int64_t function, address;
    const char *file;
    int64_t line;
};

/* Increment: samples by address in the module, over all threads. */
struct hit_row {
    int64_t function, address;
    int64_t count, weight_ns;
};

/*
 * Increment: the timed calls of one function, over all threads, whose dimensions lie within the same powers of two.
 * low and high are the least and greatest values so far; -1 for a dimension that the function does not have.
 */
struct shape_row {
    int64_t function;
    int64_t low0, low1, low2, high0, high1, high2;
    int64_t timed_calls, total_ns;
};

/* Increment: how long a thread lived, for how much of that it was sampled, and what measuring it cost. */
struct thread_time_row {
    int64_t thread;
    int64_t alive_ns, sampled_ns;
    int64_t timing_cost_ns, counting_cost_ns, sampling_cost_ns;
    int64_t loading_cost_ns; /* waiting for plans and patching, at start-up and in dlopen */
    int64_t wrapping_cost_ns;
    int64_t polling_cost_ns; /* the part of that which went to polls */
};

/* What a call of MPI or OpenSHMEM is for. These numbers are stored. */
enum call_role {
    CALL_LOCAL, /* it involves no other rank and can't wait, so its time counts as the program's own */
    CALL_INIT,
    CALL_FINALIZE,
    CALL_SEND,
    CALL_RECEIVE,
    CALL_EXCHANGE, /* MPI_Sendrecv and its kin, whose bytes are those sent */
    CALL_START,    /* of persistent requests */
    CALL_PROBE,
    CALL_WAIT,
    CALL_POLL,
    CALL_COLLECTIVE,
    CALL_MANAGEMENT, /* it makes or frees what ranks share: communicators, windows, symmetric memory */
    CALL_ONE_SIDED,
    CALL_SYNCHRONISE, /* of one-sided communication */
    CALL_FILE,
    CALL_ROLE_COUNT,
};

/* A place in the program that calls MPI or OpenSHMEM. Calls that the libraries make themselves have none. */
struct site_row {
    int64_t id;
    const char *name;          /* the C name, "MPI_Send", from any language */
    int64_t role;              /* enum call_role */
    int64_t function, address; /* the caller, or 0, and an address within its call instruction */
};

/* A process has initialised MPI or OpenSHMEM. */
struct rank_row {
    int64_t process;
    int64_t thread; /* that did so */
    int64_t rank, size;
    int64_t job; /* the same for all ranks of one world, and for few others; 0 if the launcher gave no clue */
    const char *library;
    int64_t time_ns; /* when the initialisation returned */
};

/* It has begun to finalise. */
struct rank_end_row {
    int64_t process, time_ns;
};

/* In a trace: a process is in a communicator other than the world. */
struct member_row {
    int64_t communicator, process;
    int64_t place, size; /* its rank in its own group, and the size of that */
    int64_t remote_size; /* 0 unless it is an intercommunicator */
    int64_t side;        /* which of an intercommunicator's groups is its own: 0 or 1 */
};

/* A thread has events. Recording each has delayed it by about so much. */
struct stream_row {
    int64_t thread;
    double call_inner_ns, call_outer_ns; /* a call: between its two times, and outside them */
    double repeat_ns;                    /* each further call of a run of polls or queries */
    double function_ns;                  /* an ENTER or LEAVE */
};

/*
 * Increment: the calls from a site, the one that is still running included. A call's bytes are those that it sent, or
 * if it sent none those that it received; a receive that completes later adds to the site that started it.
 */
struct site_time_row {
    int64_t thread, site;
    int64_t calls, timed_calls; /* they differ only for CALL_LOCAL and CALL_POLL, whose time is then extrapolated */
    int64_t time_ns;
    double time_variance_ns2;
    int64_t bytes;
};

/* Increment, over all threads: how the bytes of a site's operations are distributed. */
struct message_size_row {
    int64_t site, size_class;
    int64_t count;
};

/* Increment: what a process started towards a world rank. A send that was cancelled is taken back. */
struct traffic_row {
    int64_t process, peer;
    int64_t kind; /* enum traffic_kind */
    int64_t count, bytes;
};

/* A thread was within a call, or had last polled in vain, when its process ended or when this chunk was written. */
struct blocked_row {
    int64_t thread, site;
    int64_t since_ns, until_ns;
    int64_t is_final; /* else it holds only in the last chunk of its file */
    int64_t has_peer; /* it was for a message, or the first of several, from or to `peer` with `tag` */
    int64_t peer, tag;
    int64_t is_sending;
};

/* An OpenMP region as one thread starts it. It has several rows if its first two flags vary. */
struct parallel_region_row {
    int64_t id, thread;
    int64_t function, address; /* its outlined function's entry, or the call that starts it; 0 if not known */
};

/* Increment: the instances of a region, one that is still running included. Times are extrapolated to all of them. */
struct parallel_time_row {
    int64_t region;
    int64_t flags, least_threads, most_threads; /* not increments; the flags are enum parallel_flag */
    int64_t instances, timed_instances, task_instances;
    int64_t time_ns;
    double time_variance_ns2;
    int64_t split_ns;                      /* the part of time_ns that the columns below and the members' rows cover */
    int64_t mean_work_ns, longest_work_ns; /* over the team, summed instance by instance */
    double barrier_variance_ns2;           /* of the members' waits, if only some barriers were timed */
};

/* Increment: how the thread of one number in a region's teams spent `time_ns`. The rest is the runtime's. */
struct member_time_row {
    int64_t region, number;
    int64_t time_ns, work_ns;
    int64_t barrier_ns, end_ns; /* waiting within the region, and at its end for the last to finish */
    int64_t busiest_instances;  /* in which it worked longest */
};

/* When a process ends: what came of slowing its network. shm/injection.h has the numbers. */
struct injection_row {
    int64_t process;
    int64_t state;    /* enum injection_state */
    int64_t unslowed; /* a bit for each enum unslowed that it used */
    int64_t messages, collectives, estimates;
};

/* When a process ends: a class of calls in one of its threads. shm/tuning.h explains the members. */
struct tuning_row {
    int64_t process;
    const char *function, *shape, *own_build;
    const char *library, *build; /* "" for the program's own way */
    int64_t threads, calls;
    double time_ns, rate, own_rate;
    double saved_ns, saved_error_ns; /* the latter is negative if the saving is not known */
    double exploring_ns, settled_ns;
    int64_t is_kept_alike;
};

/* What a process would have gained, had all its BLAS and LAPACK calls gone one way. */
struct tuning_setting_row {
    int64_t process;
    const char *library, *path;
    int64_t threads, is_own_library;
    double gain_ns;
};

/* The plans that a build of FFTW has measured. */
struct tuning_wisdom_row {
    const char *build, *text;
};

enum rung {
    RUNG_TIMED,
    RUNG_BURST,
    RUNG_COUNTED,
    RUNG_REMOVED, /* final; from here on the function's calls in this process are a lower bound */
};

/* A function changed rung. All start on RUNG_TIMED. */
struct rung_row {
    int64_t process, function;
    int64_t rung; /* enum rung */
    int64_t time_ns;
};

/* Some process had this module loaded without its probes, so the counts of its functions are lower bounds. */
struct gap_row {
    int64_t module;
};

enum process_ending {
    ENDING_EXIT,
    ENDING_EXEC,
    ENDING_KILLED,   /* by a signal; its figures are whole up to that moment */
    ENDING_OUTLIVED, /* still running when the command ended; its later work is missing */
};

/* A process without this row is still running, or its monitor died. */
struct process_end_row {
    int64_t process;
    int64_t ending; /* enum process_ending */
    int64_t status; /* the exit status for ENDING_EXIT, else -1 */
    int64_t end_ns;
    int64_t lost_calls; /* how often a thread, child or library went uncounted: all counts are lower bounds */
    int64_t lost_samples, lost_events;
};

/* One `sonde run` saw its command end. */
struct task_row {
    int64_t rank;
    int64_t exit_code; /* 128 + the signal, if one ended it; -1 if an imported trace does not say */
    int64_t signal;    /* or 0 */
    int64_t start_ns, end_ns;
};

/* Something that the user should know, as a whole sentence. */
struct note_row {
    const char *text;
    int64_t data_is_missing; /* the run is not complete because of it */
};

/* The last row of a file that was closed in order. */
struct end_row {
    int64_t end_ns;
};

#endif
