/*
 * What one thread did in some span of time. Nearly all rows of a run end here, so they are only appended: a function
 * or path may come several times, and whoever reads them adds these up.
 */
#ifndef SONDE_ANALYSIS_ACTIVITY_H
#define SONDE_ANALYSIS_ACTIVITY_H

#include "analysis/figure.h"
#include "analysis/tally.h"

#include <stdbool.h>

struct calls_sum {
    int64_t calls, timed_calls, cut_calls;
    int64_t min_ns, max_ns; /* -1 if no timed call has ended */
    double total_ns, untimed_ns, untimed_variance_ns2;
};

struct sample_sum {
    double count, weight_ns;
    double squares_ns2; /* of the weights, which differ when the period changes */
};

struct function_calls {
    uint32_t function;
    struct calls_sum sum;
};

struct path_time {
    uint32_t path;
    double exclusive_ns;
};

/* When it is full, equal keys are joined before it grows, so it stays within a multiple of their number. */
struct pile {
    void *rows;
    size_t count, capacity;
};

struct activity {
    struct pile calls, times;
    struct tally samples; /* struct sample_sum, by the pair of context and path */
    double alive_ns, sampled_ns;
};

struct activity activity_empty(void);
void activity_clear(struct activity *activity);

/* These return COUNT new rows for the caller to fill. LIKE is one that may end up with as many, or NULL. */
struct function_calls *activity_add_calls(struct activity *activity, size_t count, const struct activity *like);
struct path_time *activity_add_times(struct activity *activity, size_t count, const struct activity *like);

static inline const struct function_calls *activity_calls(const struct activity *activity)
{
    return activity->calls.rows;
}

static inline const struct path_time *activity_times(const struct activity *activity)
{
    return activity->times.rows;
}

static inline void calls_sum_add(struct calls_sum *sum, const struct calls_sum *more)
{
    sum->calls = add_saturating(sum->calls, more->calls);
    sum->timed_calls = add_saturating(sum->timed_calls, more->timed_calls);
    sum->cut_calls = add_saturating(sum->cut_calls, more->cut_calls);
    bool is_less = more->min_ns >= 0 && (uint64_t)more->min_ns < (uint64_t)sum->min_ns;
    sum->min_ns = is_less ? more->min_ns : sum->min_ns;
    sum->max_ns = more->max_ns > sum->max_ns ? more->max_ns : sum->max_ns;
    sum->total_ns += more->total_ns;
    sum->untimed_ns += more->untimed_ns;
    sum->untimed_variance_ns2 += more->untimed_variance_ns2;
}

#endif
