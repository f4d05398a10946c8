/* Confidence intervals of means and their ratios, and when they are tight enough. docs/comparing.md has the methods. */
#ifndef SONDE_STATS_INTERVAL_H
#define SONDE_STATS_INTERVAL_H

#include "stats/series.h"

/* At least 95%, also with skew, drift and early stopping. The value is NAN without data; the bounds with too little. */
struct interval {
    double value, low, high;
};

struct interval interval_of_mean(struct series series);

/* The mean of B over that of A, where A and B took turns: values with the same index are of the same round. */
struct interval interval_of_paired_ratio(struct series a, struct series b);

/* The same where A was measured first and B later, so that drift does not cancel. */
struct interval interval_of_unpaired_ratio(struct series a, struct series b);

/* That of A over B, from that of B over A. */
struct interval interval_inverse(struct interval ratio);

bool interval_has_bounds(struct interval interval);

/* The larger distance from the value to a bound, over the value. NAN without bounds. */
double interval_width_fraction(struct interval interval);

/* Ratios within this of 1 are the same. */
#define SAME_FRACTION 0.01

enum ratio_change {
    CHANGE_INCONCLUSIVE,
    CHANGE_SAME,
    CHANGE_LOWER,
    CHANGE_HIGHER,
};

enum ratio_change interval_change(struct interval ratio);

/* A stop for tightness never comes sooner: the spread of fewer values is too often small by chance. */
#define STOPPING_MIN_ROUNDS 5

/*
 * The rule for when to stop repeating, to be asked after each whole round: true when the mean of each of the COUNT
 * interleaved VARIANTS, and its ratio to the first, is known within WIDTH_FRACTION, and in early rounds better.
 * Variants with no value at all are passed over. Limits on rounds and time are the caller's.
 */
bool intervals_are_tight(const struct series *variants, size_t count, double width_fraction);

#endif
