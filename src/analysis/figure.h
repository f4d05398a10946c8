/* A number together with how well it is known, and the statistics behind its interval. */
#ifndef SONDE_ANALYSIS_FIGURE_H
#define SONDE_ANALYSIS_FIGURE_H

#include <stdint.h>

/* From best to worst known. */
enum quality {
    QUALITY_EXACT,
    QUALITY_ESTIMATED,
    QUALITY_AT_LEAST,
    QUALITY_UNAVAILABLE,
};

struct figure {
    double value;
    double low, high; /* the 95% interval of an estimate; otherwise the value */
    enum quality quality;
};

struct count {
    int64_t value;
    enum quality quality;
};

/* How far the truth may lie from a sum. Independent errors add in squares, biases as they are. */
struct margin {
    double below_squared, above_squared;
    double below_bias, above_bias;
};

struct bounds {
    double low, high;
};

/* Standard deviations on either side of a 95% interval. */
#define Z_95 1.96

/* Poisson's 95% upper bound on the mean when nothing was seen. */
#define UNSEEN_SAMPLES 3.0

/* As JSON spells it. */
const char *quality_name(enum quality quality);
enum quality quality_weaker(enum quality a, enum quality b);

/* Wilson's 95% interval of a proportion; 0 to 1 without trials. */
struct bounds bounds_of_share(double successes, double trials);

/* The 95% interval of a Poisson mean, as factors of the COUNT > 0 that was seen. */
struct bounds bounds_of_count(double count);

/* Samples of unequal weights tell only as much as fewer equal ones. COUNT equal ones weigh WEIGHT together. */
double squares_of_weights(double count, double weight);
double effective_count(double weight, double squares);

/* Adds an independent error: the truth about a term VALUE lies between LOW and HIGH. */
void margin_add_noise(struct margin *margin, double value, double low, double high);

/* Adds a bias: by another reading the term VALUE would be OTHER. */
void margin_add_bias(struct margin *margin, double value, double other);

static inline void margin_add(struct margin *margin, const struct margin *other)
{
    margin->below_squared += other->below_squared;
    margin->above_squared += other->above_squared;
    margin->below_bias += other->below_bias;
    margin->above_bias += other->above_bias;
}

/* A figure without an interval. */
struct figure figure_of(double value, enum quality quality);

/* An estimate whose interval is cut to what is certain, but always holds VALUE. */
struct figure figure_estimate(double value, const struct margin *margin, struct bounds certain);

/* The larger distance from the value to an end of its interval. */
double figure_error(struct figure figure);

/* A number of things that was summed or scaled as a double. */
int64_t count_of(double value);

/* A + B, stopping at the ends of the type, since a file may hold any number. */
static inline int64_t add_saturating(int64_t a, int64_t b)
{
    int64_t sum;
    if (__builtin_add_overflow(a, b, &sum))
        return b > 0 ? INT64_MAX : INT64_MIN;
    return sum;
}

#endif
