#include "analysis/figure.h"

#include <math.h>

const char *quality_name(enum quality quality)
{
    static const char *const names[] = {
        [QUALITY_EXACT] = "exact",
        [QUALITY_ESTIMATED] = "estimated",
        [QUALITY_AT_LEAST] = "at_least",
        [QUALITY_UNAVAILABLE] = "unavailable",
    };
    return names[quality];
}

enum quality quality_weaker(enum quality a, enum quality b)
{
    return a > b ? a : b;
}

struct bounds bounds_of_share(double successes, double trials)
{
    if (trials <= 0)
        return (struct bounds){0, 1};
    double z2 = Z_95 * Z_95;
    double centre = (successes + z2 / 2) / (trials + z2);
    double radius = Z_95 * sqrt(fmax(successes * (trials - successes), 0) / trials + z2 / 4) / (trials + z2);
    return (struct bounds){fmax(centre - radius, 0), fmin(centre + radius, 1)};
}

/* Byar's approximation, which is within 2% of the exact upper limit even for a single count. */
struct bounds bounds_of_count(double count)
{
    double next = count + 1;
    double low = pow(1 - 1 / (9 * count) - Z_95 / (3 * sqrt(count)), 3);
    double high = next / count * pow(1 - 1 / (9 * next) + Z_95 / (3 * sqrt(next)), 3);
    return (struct bounds){fmax(low, 0), high};
}

double squares_of_weights(double count, double weight)
{
    return count > 0 ? weight * weight / count : 0;
}

double effective_count(double weight, double squares)
{
    return squares > 0 ? fmax(weight * weight / squares, 1) : 1;
}

void margin_add_noise(struct margin *margin, double value, double low, double high)
{
    if (low < value)
        margin->below_squared += (value - low) * (value - low);
    if (high > value)
        margin->above_squared += (high - value) * (high - value);
}

void margin_add_bias(struct margin *margin, double value, double other)
{
    if (other < value)
        margin->below_bias += value - other;
    else
        margin->above_bias += other - value;
}

struct figure figure_of(double value, enum quality quality)
{
    return (struct figure){value, value, value, quality};
}

struct figure figure_estimate(double value, const struct margin *margin, struct bounds certain)
{
    double low = fmax(value - sqrt(margin->below_squared) - margin->below_bias, certain.low);
    double high = fmin(value + sqrt(margin->above_squared) + margin->above_bias, certain.high);
    return (struct figure){value, fmin(low, value), fmax(high, value), QUALITY_ESTIMATED};
}

double figure_error(struct figure figure)
{
    return fmax(figure.value - figure.low, figure.high - figure.value);
}

int64_t count_of(double value)
{
    return value < (double)INT64_MAX ? llround(fmax(value, 0)) : INT64_MAX;
}
