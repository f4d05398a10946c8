/* All that is known of a run, as the values that the terminal, JSON and CSV render. */
#ifndef SONDE_PARALLEL_EXPLANATION_H
#define SONDE_PARALLEL_EXPLANATION_H

#include "analysis/gpu.h"
#include "analysis/profile.h"
#include "parallel/charm.h"
#include "parallel/openmp_verdict.h"
#include "parallel/stall.h"
#include "parallel/verdict.h"

struct explanation {
    struct profile *profile;
    struct mpi_profile *mpi; /* NULL if the run called neither MPI nor OpenSHMEM */
    struct stall *stall;     /* NULL if all went well */
    struct verdict verdict;
    struct openmp_profile *openmp; /* NULL if it had no parallel region */
    struct thread_verdict thread_verdict;
    struct gpu_profile *gpu;     /* NULL if no process used a GPU */
    struct charm_profile *charm; /* NULL if it is none of Charm++ */
};

struct explanation_options {
    struct profile_options profile; /* of its listener, only add_thread and end_file are called */
    struct mpi_options mpi;
};

/* Fails as profile_read() does. */
struct explanation *explanation_read(const char *run, const struct explanation_options *options, GError **error);
void explanation_free(struct explanation *explanation);

#endif
