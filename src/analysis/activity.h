/*
 * What one thread did in some span of time. Nearly all rows of a run end here, so they are only appended, and their
 * values stay packed as in the file until the thread is estimated: unpacked, a file's rows would not fit in the cache.
 * A function or path may come several times, and whoever reads them adds these up.
 */
#ifndef SONDE_ANALYSIS_ACTIVITY_H
#define SONDE_ANALYSIS_ACTIVITY_H

#include "analysis/figure.h"
#include "analysis/tally.h"
#include "store/payload.h"

#include <math.h>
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

/* The columns of the two piles. */
enum {
    CALLS_ALL,
    CALLS_TIMED,
    CALLS_CUT,
    CALLS_MIN_NS,
    CALLS_MAX_NS,
    CALLS_TOTAL_NS,
    CALLS_UNTIMED_NS,
    CALLS_UNTIMED_VARIANCE_NS2,
    CALLS_COLUMNS,

    TIMES_EXCLUSIVE_NS = 0,
    TIMES_COLUMNS,
};

enum {
    SHEAF_ROWS = 256
};

/* Some rows of a pile. Their keys are functions or paths, and the columns follow the keys, one after the other. */
struct sheaf {
    size_t size; /* of all that, with padding */
    uint32_t count, column_count;
    uint32_t keys[];
};

/* When it has grown long, equal keys are joined, so it stays within a multiple of their number. */
struct pile {
    uint8_t *sheaves;
    size_t size, capacity;
    size_t count, joined_count; /* of rows: now, and after the last joining */
};

struct activity {
    struct pile calls, times;
    struct tally samples; /* struct sample_sum, by the pair of context and path */
    double alive_ns, sampled_ns;
};

struct activity activity_empty(void);
void activity_clear(struct activity *activity);

/* These add COUNT rows, which are at most SHEAF_ROWS. */
void activity_add_calls(struct activity *activity, const uint32_t *functions, size_t count,
                        const struct packed_numbers columns[CALLS_COLUMNS]);
void activity_add_times(struct activity *activity, const uint32_t *paths, size_t count,
                        const struct packed_numbers columns[TIMES_COLUMNS]);

/* The one after SHEAF, or the first if that is NULL. NULL after the last. */
const struct sheaf *pile_next(const struct pile *pile, const struct sheaf *sheaf);

struct unpacked {
    _Alignas(64) int64_t columns[CALLS_COLUMNS][SHEAF_ROWS];
};

void sheaf_unpack(const struct sheaf *sheaf, struct unpacked *values);

static inline double variance_of(int64_t number)
{
    /* Far beyond any run, and small enough that sums of squares stay finite. */
    const double max_variance_ns2 = 1e60;
    return fabs(number_as_double(number)) < max_variance_ns2 ? number_as_double(number) : 0;
}

/* Member by member, since a copy of a struct that was just written so stalls the processor. */
static inline void unpacked_get_calls(const struct unpacked *values, size_t row, struct calls_sum *sum)
{
    int64_t variance = values->columns[CALLS_UNTIMED_VARIANCE_NS2][row];
    sum->calls = values->columns[CALLS_ALL][row];
    sum->timed_calls = values->columns[CALLS_TIMED][row];
    sum->cut_calls = values->columns[CALLS_CUT][row];
    sum->min_ns = values->columns[CALLS_MIN_NS][row];
    sum->max_ns = values->columns[CALLS_MAX_NS][row];
    sum->total_ns = (double)values->columns[CALLS_TOTAL_NS][row];
    sum->untimed_ns = (double)values->columns[CALLS_UNTIMED_NS][row];
    sum->untimed_variance_ns2 = variance == 0 ? 0 : variance_of(variance);
}

/* A negative time is none. */
static inline int64_t shorter_ns(int64_t time_ns, int64_t other_ns)
{
    return other_ns >= 0 && (uint64_t)other_ns < (uint64_t)time_ns ? other_ns : time_ns;
}

static inline void calls_sum_add(struct calls_sum *sum, const struct calls_sum *more)
{
    sum->calls = add_saturating(sum->calls, more->calls);
    sum->timed_calls = add_saturating(sum->timed_calls, more->timed_calls);
    sum->cut_calls = add_saturating(sum->cut_calls, more->cut_calls);
    sum->min_ns = shorter_ns(sum->min_ns, more->min_ns);
    sum->max_ns = more->max_ns > sum->max_ns ? more->max_ns : sum->max_ns;
    sum->total_ns += more->total_ns;
    sum->untimed_ns += more->untimed_ns;
    sum->untimed_variance_ns2 += more->untimed_variance_ns2;
}

#endif
