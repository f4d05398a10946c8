/* Which of a process's threads did its work, told from their samples, for programs that make their own threads. */
#ifndef SONDE_COMPARE_WORKFORCE_H
#define SONDE_COMPARE_WORKFORCE_H

#include "analysis/recording.h"

struct workforce {
    double life_ns, main_awake_ns, busiest_awake_ns;
    int64_t worker_count; /* threads other than the main one that were awake for a good part of its life */
};

/* One for each of RECORDING's processes. The caller frees them. */
struct workforce *workforces_of(const struct recording *recording);

/* How many worked side by side; at least 1. */
int64_t workforce_size(const struct workforce *workforce);

/* Whether THREAD leaves the work to others of its workforce while it sleeps. */
bool workforce_spares(const struct workforce *workforce, const struct thread *thread);

/* The sum of a thread's samples, whose weight is the time that it ran or was ready to. */
struct sample_sum workforce_samples(const struct thread *thread);

#endif
