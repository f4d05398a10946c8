/* Repeated measurements of one thing, and what can be said of them without a model. */
#ifndef SONDE_STATS_SERIES_H
#define SONDE_STATS_SERIES_H

#include <stdbool.h>
#include <stddef.h>

/*
 * Values in the order in which they were measured. What is not finite is missing, and is passed over: give NAN for a
 * round that failed, so that the series of interleaved variants stay aligned.
 */
struct series {
    const double *values;
    size_t count;
};

/* NAN where there are too few values. */
struct series_summary {
    size_t count; /* of the values that are not missing */
    double mean, median, min, max, deviation;
};

struct series_summary series_summarize(struct series series);

/*
 * Returns how many values lie far from the rest, and sets IS_OUTLIER, if that is not NULL, for each of the series.
 * They are only flagged: every interval counts them.
 */
size_t series_outliers(struct series series, bool *is_outlier);

struct drift {
    bool is_found;   /* a steady rise or fall that is neither chance nor negligible */
    double fraction; /* the change from the first value to the last along the trend, over the median */
};

struct drift series_drift(struct series series);

#endif
