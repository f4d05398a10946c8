/* MPI runs whose truth is known, for the tests of their analysis and of its renderers. */
#ifndef SONDE_TESTS_PLANTED_H
#define SONDE_TESTS_PLANTED_H

#include "generated.h"

#include "parallel/explanation.h"

#include <math.h>

/* The ids of the sites in every file. All but the last lie in main, at comm.c:(100 + id). */
enum planted_site {
    AT_INIT = 1,
    AT_WTIME,
    AT_SEND,
    AT_RECV,
    AT_TEST,
    AT_ALLREDUCE,
    AT_WRITE,
    AT_PUT,
    AT_ABORT,
    AT_FINALIZE,
    AT_STRIPPED_WAIT,
    PLANTED_SITE_COUNT,
};

/* Every rank's initialisation returns then. */
#define INIT_NS (100 * MS)

/* A rank works in pair_compute and in main itself, and then spends `call_ns` in `calls` calls from `site`. */
struct planted_rank {
    int64_t rank, size, job;
    int64_t compute_ns, main_ns;
    enum planted_site site;
    int64_t calls, call_ns, bytes;
    bool never_finalises;
};

/* Starts a file of HOST with the functions and sites. */
void plant_file(struct generated *run, const char *host);

/* Returns the id of its process, which is that of its thread too. */
int64_t plant_rank(struct generated *run, struct planted_rank rank);
void plant_calls(struct generated *run, int64_t thread, enum planted_site site, int64_t calls, int64_t time_ns,
                 int64_t bytes);

/* Four ranks on two hosts, 1,000 s apart, over 2 s. Rank 3 computes for 1.9 s, the others for 0.7 s. */
void plant_imbalance(struct generated *run);

enum {
    ROUNDS = 10
};

#define STEP_NS (100 * MS)

struct turns {
    int64_t transfer_ns; /* the part of each step in which the message is on its way */
    int64_t bytes;
    bool loses_events;
};

/* A trace of two ranks. In each step one rank works and sends, while the other is in its receive. The tables say the
 * same. */
void plant_turns(struct generated *run, struct turns turns);

/* Ends the file at END_NS as Ctrl-C does: each process that has not ended by its own row is killed. */
void plant_interrupt(struct generated *run, int64_t end_ns, int64_t spared_process);

typedef struct explanation *scoped_explanation;
G_DEFINE_AUTO_CLEANUP_FREE_FUNC(scoped_explanation, explanation_free, NULL)

/* With every option on. */
struct explanation *explain(const struct generated *run);

#define assert_close(value, expected) assert_float_equal((double)(value) / (double)(expected), 1, 1e-5)

#endif
