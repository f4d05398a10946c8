/* Traced runs with a known truth: written call by call in true time, and stored as the hosts' clocks would see them. */
#ifndef SONDE_TESTS_SCRIPT_H
#define SONDE_TESTS_SCRIPT_H

#include "generated.h"
#include "trace/waits.h"

/* The ids of the sites and functions, which are their indexes in the trace too. */
enum site {
    INIT = 1,
    FINALIZE,
    SEND,
    RECV,
    IRECV,
    SENDRECV,
    START,
    PROBE,
    MRECV,
    WAIT,
    TEST,
    COLLECTIVE,
    WTIME,
    SITE_END,
};

enum {
    WORK = 1,
    EXTRA,
    SETUP,
    FUNCTION_END,
};

enum {
    MAX_HOSTS = 8,
    LATENCY = 1000,
    CALL_TIME = 100,
    SCRIPT_START = 1000000, /* when all have initialised */
};

struct host_clock {
    int64_t offset_ns;
    double drift_ppm, drift_change_ppm; /* the second over a second */
};

struct script {
    struct generated *run;
    int ranks, threads, hosts; /* thread t is of rank t % ranks, which is on host rank % hosts */
    GArray **events;
    int64_t *now_ns;
    GArray *members; /* member_row, with the rank as its process */
    struct host_clock clocks[MAX_HOSTS];
    struct stream_row costs;
    int64_t job, start_ns, shared_clock;
    unsigned missing_hosts; /* a bit for each */
    bool ends_processes;    /* else the run is not whole */
};

/* Without any events. */
struct script *script_new_empty(struct generated *run, int ranks, int threads);

/* All ranks have initialised. */
struct script *script_new(struct generated *run, int ranks, int threads);
void script_free(struct script *script);

void add_event(struct script *script, int thread, struct event event);
void compute(struct script *script, int thread, uint32_t function, int64_t time_ns);

/* A call that begins now and ends CALL_TIME after NOT_BEFORE_NS, or after now. Returns when it began. */
int64_t call(struct script *script, int thread, enum site site, int64_t not_before_ns);

#define DETAIL(script, thread, event_kind, ...) \
    add_event(script, thread, (struct event){.kind = event_kind, .communicator = COMMUNICATOR_WORLD, __VA_ARGS__})

/* These return when they began. */
int64_t send_to(struct script *script, int thread, int peer, int64_t bytes);
int64_t receive_from(struct script *script, int thread, int peer, int64_t bytes, int64_t sent_ns);

/* Of all ranks, which leave it together. */
void collective(struct script *script, enum operation operation, int root, int64_t bytes);
void finalize(struct script *script);
void script_write(const struct script *script);

struct outcome {
    struct trace *trace;
    struct trace_analysis *analysis;
    const struct trace_findings *findings;
};

struct outcome analyse(const struct generated *run, struct trace_options options);

/* Finalises, writes, frees and analyses the script. */
struct outcome conclude(struct script *script);
void outcome_free(struct outcome *outcome);

uint32_t process_of_rank(const struct outcome *outcome, int rank);
const struct process_sum *sum_of_rank(const struct outcome *outcome, int rank);
int64_t caused_by(const struct outcome *outcome, int rank, enum code_kind kind, uint32_t id);
int64_t on_path(const struct outcome *outcome, enum code_kind kind, uint32_t id);
bool warns_of(const struct outcome *outcome, const char *text);

/* All values, by rank instead of process, as text. The caller frees it. */
char *outcome_describe(const struct outcome *outcome);

/*
 * Reads the trace into a script on one host, and checks what trace_read() promises. Where a message's bytes are its
 * name, *WRONG counts the receives that were matched with another's send.
 */
struct script *script_read(struct generated *run, struct trace *trace, int *wrong);

#define assert_near(value, wanted, tolerance)                                                  \
    assert_in_range((value) + (INT64_C(1) << 50), (wanted) - (tolerance) + (INT64_C(1) << 50), \
                    (wanted) + (tolerance) + (INT64_C(1) << 50))

/* A program of STEPS random operations that can't deadlock. Each message's bytes name it. */
void script_add_random(struct script *script, uint32_t seed, int steps);

/* Replaces the run by such a program, whose ranks, hosts, clocks and costs vary with SEED. */
void write_random(struct generated *run, uint32_t seed, int steps);

/* Gives COUNT events a field that makes no sense. */
void script_spoil(struct script *script, uint32_t seed, int count);

/* More sends than an analysis keeps. Returns how many. */
int64_t script_add_flood(struct script *script, int thread, int peer);

void assert_same_lines(const char *first, const char *second);

#endif
