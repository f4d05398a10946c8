/* A function's figures summed over threads, and the rules that say how well each is known. */
#ifndef SONDE_ANALYSIS_SUMS_H
#define SONDE_ANALYSIS_SUMS_H

#include "analysis/estimate.h"
#include "analysis/profile.h"

/* All zeros is a function that has not run. */
struct function_sums {
    struct calls_sum calls;
    double sample_count;
    double self_ns, total_ns;
    struct margin self_margin, total_margin;
    struct spread ranks, threads;
    double heaviest_path_ns;
    uint32_t named_caller, hinted_caller;
    uint32_t probed_in, sampled_in; /* the last such process, by its serial number in the run */
    enum rung lowest_rung;
    bool has_run, is_probed, is_visible;
    bool has_uncounted_calls; /* it was removed, or ran where it had no probe */
    bool has_untimed_calls, has_inexact_self, has_unmeasured_calls, is_open_ended;
};

/* What a function's qualities depend on beyond itself. */
struct run_evidence {
    bool is_whole, has_lost_calls;
    double period_ns;    /* between samples; 0 if there were none */
    double alive_ns;     /* of all threads */
    double unsampled_ns; /* of the threads that are estimated from bursts */
    double clock_step_ns;
};

/* Adds a thread to ALL, which is by function. PROCESS counts from 1, and its threads come one after the other. */
void sums_add_estimate(struct function_sums *all, const struct estimate *estimate, uint32_t process,
                       const struct thread_name *name, bool is_whole_rank);

/* Adds the sums of other processes. */
void sums_merge(struct function_sums *sums, const struct function_sums *more);

struct function_profile sums_judge(const struct function_sums *sums, const struct run_evidence *evidence);

/* The estimate of a time that samples may have missed altogether. */
struct figure estimate_with_unseen(double value_ns, struct margin margin, double period_ns, struct bounds certain);

static inline void spread_add(struct spread *spread, double self_ns, const struct thread_name *name)
{
    if (spread->count == 0 || self_ns > spread->max_ns) {
        spread->max_ns = self_ns;
        spread->busiest = *name;
    }
    spread->sum_ns += self_ns;
    spread->count++;
}

#endif
