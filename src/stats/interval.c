#include "stats/interval.h"

#include "stats/student.h"

#include <glib.h>
#include <math.h>

/* Of the 5% in which an interval may miss, the rest is spent on skew and on stopping when the spread looks small. */
static const double nominal_tails = 0.03;

/*
 * How much of their trend is taken out of two series with up to so many runs together, and how often the result may
 * miss. Simulated with drifts of any slope and with waves, these found the most while erring under 5% of the time.
 */
static const struct levelling {
    double most_runs, trend_share, tails;
} levellings[] = {{20, 1, 0.1}, {30, 0.75, 0.025}, {40, 0.75, 0.018}, {60, 0.75, 0.007}, {INFINITY, 1, 0.02}};

/* The correlation of a short series is mostly chance, so it is shrunk as if there were this many more runs without any.
 */
static const double correlation_prior_runs = 15;
static const double max_correlation = 0.9;

/* Sooner than this an interval must be tighter in proportion, since a lucky streak would else end the repeats. */
static const double settled_rounds = 25;

/* A mean, and how well it is known. */
struct moments {
    double count, mean;
    double variance, degrees; /* of the mean */
    double trend;             /* the change over the whole series along a fitted line */
};

static struct moments moments_of(struct series series)
{
    double n = 0, sum = 0;
    for (size_t i = 0; i < series.count; i++)
        if (isfinite(series.values[i]))
            n++, sum += series.values[i];
    struct moments moments = {.count = n, .mean = n ? sum / n : NAN, .variance = NAN};
    if (n < 2)
        return moments;
    double squares = 0, lagged = 0, tilted = 0, previous = 0, position = -(n - 1) / 2;
    for (size_t i = 0; i < series.count; i++) {
        double residual = series.values[i] - moments.mean;
        if (!isfinite(residual))
            continue;
        squares += residual * residual;
        lagged += residual * previous;
        tilted += residual * position++;
        previous = residual;
    }
    /* Runs that resemble their neighbours tell as much as fewer would. The estimate is corrected for its bias. */
    double correlation = squares > 0 ? lagged / squares : 0;
    correlation =
        CLAMP((correlation + (1 + 3 * correlation) / n) * n / (n + correlation_prior_runs), 0, max_correlation);
    double effective = fmax(n * (1 - correlation) / (1 + correlation), 1);
    moments.variance = squares / (n - 1) / effective;
    moments.degrees = n - 1;
    double lever = n * (n * n - 1) / 12;
    moments.trend = tilted / lever * n;
    return moments;
}

static double half_width(double tails, double variance, double degrees)
{
    return variance > 0 ? student_critical(tails, degrees) * sqrt(variance) : variance;
}

struct interval interval_of_mean(struct series series)
{
    struct moments moments = moments_of(series);
    double half = half_width(nominal_tails, moments.variance, moments.degrees), low = moments.mean - half;
    bool has_negative = false;
    for (size_t i = 0; i < series.count; i++)
        has_negative |= series.values[i] < 0;
    return (struct interval){moments.mean, low < 0 && !has_negative ? 0 : low, moments.mean + half};
}

/* HALF is that of the ratio's logarithm. */
static struct interval ratio_within(double a, double b, double half)
{
    double ratio = b / a;
    if (!isfinite(ratio))
        return (struct interval){NAN, NAN, NAN};
    if (a <= 0 || b <= 0 || !isfinite(ratio * exp(half)))
        return (struct interval){ratio, NAN, NAN};
    return (struct interval){ratio, ratio * exp(-half), ratio * exp(half)};
}

struct interval interval_of_paired_ratio(struct series a, struct series b)
{
    size_t count = MIN(a.count, b.count), pair_count = 0;
    double sum_a = 0, sum_b = 0;
    for (size_t i = 0; i < count; i++)
        if (isfinite(a.values[i]) && isfinite(b.values[i]))
            pair_count++, sum_a += a.values[i], sum_b += b.values[i];
    if (pair_count < 2)
        return interval_of_unpaired_ratio(a, b);
    g_autofree double *differences = g_new(double, count);
    for (size_t i = 0; i < count; i++)
        differences[i] = (b.values[i] / sum_b - a.values[i] / sum_a) * (double)pair_count;
    struct moments moments = moments_of((struct series){differences, count});
    return ratio_within(sum_a, sum_b, half_width(nominal_tails, moments.variance, moments.degrees));
}

static double square(double x)
{
    return x * x;
}

/*
 * A machine that drifted within the two series drifted between them too. So the interval holds both the plain ratio's
 * and that of the ratio with their trend taken out, which is the less certain: a line fitted to N values is off, N/2
 * further on, by about twice as much as their mean.
 */
struct interval interval_of_unpaired_ratio(struct series a, struct series b)
{
    struct moments of_a = moments_of(a), of_b = moments_of(b);
    if (of_a.count < 2 || of_b.count < 2)
        return ratio_within(of_a.mean, of_b.mean, NAN);
    double variance_a = of_a.variance / square(of_a.mean), variance_b = of_b.variance / square(of_b.mean);
    double variance = variance_a + variance_b;
    double degrees = square(variance) / (square(variance_a) / of_a.degrees + square(variance_b) / of_b.degrees);
    struct interval plain = ratio_within(of_a.mean, of_b.mean, half_width(nominal_tails, variance, degrees));
    const struct levelling *levelling = levellings;
    while (of_a.count + of_b.count > levelling->most_runs)
        levelling++;
    double drift = exp(levelling->trend_share * (of_a.trend / of_a.mean + of_b.trend / of_b.mean) / 2);
    double level_variance = (1 + 3 * square(levelling->trend_share)) * variance;
    struct interval level =
        ratio_within(of_a.mean * drift, of_b.mean, half_width(levelling->tails, level_variance, degrees));
    if (!interval_has_bounds(plain))
        return plain;
    return (struct interval){plain.value, fmin(plain.low, level.low), fmax(plain.high, level.high)};
}

struct interval interval_inverse(struct interval ratio)
{
    return (struct interval){ratio.value != 0 ? 1 / ratio.value : NAN, 1 / ratio.high, 1 / ratio.low};
}

bool interval_has_bounds(struct interval interval)
{
    return isfinite(interval.low) && isfinite(interval.high);
}

double interval_width_fraction(struct interval interval)
{
    if (!interval_has_bounds(interval))
        return NAN;
    double width = fmax(interval.high - interval.value, interval.value - interval.low);
    return width > 0 ? width / fabs(interval.value) : 0;
}

enum ratio_change interval_change(struct interval ratio)
{
    if (ratio.low >= 1 - SAME_FRACTION && ratio.high <= 1 + SAME_FRACTION)
        return CHANGE_SAME;
    return ratio.low > 1 ? CHANGE_HIGHER : ratio.high < 1 ? CHANGE_LOWER : CHANGE_INCONCLUSIVE;
}

bool intervals_are_tight(const struct series *variants, size_t count, double width_fraction)
{
    const struct series *first = NULL;
    for (const struct series *variant = variants; variant < variants + count; variant++) {
        double present = moments_of(*variant).count;
        if (!present)
            continue;
        double wanted = width_fraction * fmin(present / settled_rounds, 1);
        if (present < STOPPING_MIN_ROUNDS || !(interval_width_fraction(interval_of_mean(*variant)) <= wanted))
            return false;
        if (first && interval_width_fraction(interval_of_paired_ratio(*first, *variant)) > width_fraction)
            return false;
        first = first ? first : variant;
    }
    return first;
}
