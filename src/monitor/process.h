/* A measured process, from its agent's greeting to its end. */
#ifndef SONDE_MONITOR_PROCESS_H
#define SONDE_MONITOR_PROCESS_H

#include "monitor/session.h"
#include "monitor/space.h"

/* What a slot stands for, and what the heartbeat knows of it. */
struct probed {
    uint32_t function; /* 0 until the slot has been seen */
    uint64_t *control;
    bool is_pinned; /* always timed */
    bool is_region;
    bool is_wrapped; /* never removed */
    bool is_awake;
    uint8_t rung; /* as last recorded */
    uint8_t mode; /* as last granted */
    uint8_t epoch, rung_rows;
    uint32_t credit;
    uint64_t calls_on_credit;
    uint64_t beat_calls, beat_calls_busiest; /* during this beat: in all threads, and in one */
};

struct process {
    struct session *session;
    uint32_t id;
    pid_t pid;
    int rank;
    const char *executable;
    bool shares_pids; /* its thread ids are the monitor's too */
    bool reports_exit;
    bool has_unread_calls;
    bool has_unwrapped_mpi; /* it has called an MPI_Init that has no wrapper */
    bool is_rank;
    uint64_t finalize_ticks;

    int memory_fd;
    struct process_block *block;
    GPtrArray *controls; /* by module number; mapped when first needed */
    struct space *space;
    struct gpu *gpu; /* NULL until it has used one */

    GArray *probed;    /* by slot */
    GArray *policy;    /* struct policy_function, by slot */
    GArray *awake;     /* the slots that the next beat has to look at */
    GPtrArray *tracks; /* its threads */
    struct track **by_block;
    uint32_t *method_functions; /* the ids of Charm++'s entry methods in a trace, or NULL */
    uint32_t threads_seen, sampled_threads;
    uint32_t troubles_noted;
    uint64_t lost_samples, lost_events;
    uint32_t child_count; /* of those that it forked and that have reported */
    double unsampled_ns;  /* the lives of ended threads that had few samples or none */
    uint64_t start_ticks, beat_ticks;
    int64_t served_ns, rest_ns; /* its latest beat, and how long it can do without the quick ones of newcomers */
    double ended_threads_counting_s;
    double dearest_thread_s; /* what probes cost the one of its ended threads that paid most */
};

struct process_origin {
    pid_t pid, own_pid;
    int rank;
    const char *executable;
    uint64_t start_ticks;
};

/* Takes SPACE. Returns NULL, with a note in the run, if the shared memory can't be made. */
struct process *process_new(struct session *session, const struct process_origin *origin, struct space *space);

/* Its agent had stopped waiting by the time that the monitor answered. */
void process_was_missed(struct process *process);

/* The control words of the patched module NUMBER; NULL if there is no address space for them. */
uint64_t *process_controls(struct process *process, uint32_t number);

/* What SLOT stands for; NULL if it is no valid slot. The pointer lasts until the next call. */
struct probed *process_probed(struct process *process, uint32_t slot);

/* Gives each thread that has called a probed function its track. */
void process_find_threads(struct process *process);

/* Finds new threads, takes in their counts and samples, and ends those that have gone. */
void process_read(struct process *process);

/* In a trace, takes in its threads' events. Returns how full the fullest ring was. */
double process_drain(struct process *process);

/* The part of that which must not wait when modules are unloaded: all that refers to addresses. */
void process_resolve_addresses(struct process *process);

/* Adds the increments since the last commit to ROWS. */
void process_write(struct process *process, struct batch *rows, bool commit);

/* Records the last increments and the end, and frees PROCESS. Returns its space, which forks may still refer to. */
struct space *process_end(struct process *process, enum process_ending ending, int status, uint64_t end_ticks);

/* What a call costs in this process, in the midst of a real program's work. */
double process_timed_cost_s(const struct process *process);
double process_counted_cost_s(const struct process *process);

#endif
