/* Times that can be added over any number of runs and keep their quality. */
#ifndef SONDE_CENSUS_AMOUNT_H
#define SONDE_CENSUS_AMOUNT_H

#include "analysis/figure.h"

/* Stored in the database. Without either an amount is exact. */
enum amount_doubt {
    AMOUNT_ESTIMATED = 1 << 0,
    AMOUNT_PARTIAL = 1 << 1, /* something is missing, so `high` bounds only what was recorded */
};

/* All zeros is the sum of nothing. */
struct amount {
    double value, low, high;
    unsigned doubts;
};

/* FIGURE in a unit that is FACTOR times its own. */
struct amount amount_of(struct figure figure, double factor);

/* The part of WHOLE that was found to be VALUE. All of the whole's error may lie in it. */
struct amount amount_part(struct amount whole, double value);

/* The runs of a site share their biases, so the ends of intervals are added, and not their squares. */
void amount_add(struct amount *sum, struct amount more);

/* A sum with estimates in it is no lower bound, even if something is missing. */
enum quality amount_quality(struct amount amount);

#endif
