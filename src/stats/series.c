#include "stats/series.h"

#include <glib.h>
#include <math.h>
#include <stdlib.h>

enum {
    OUTLIER_MIN_COUNT = 5,
    DRIFT_MAX_COUNT = 500 /* every pair is looked at, so longer series are thinned */
};

static const double deviations_per_mad = 1.4826;
static const double outlier_deviations = 5, outlier_min_fraction = 0.03;
static const double drift_min_z = 2.576, drift_min_fraction = 0.01;

static int by_value(const void *a, const void *b)
{
    double x = *(const double *)a, y = *(const double *)b;
    return (x > y) - (x < y);
}

/* Sorts VALUES. */
static double median_of(double *values, size_t count)
{
    if (!count)
        return NAN;
    qsort(values, count, sizeof *values, by_value);
    return (values[(count - 1) / 2] + values[count / 2]) / 2;
}

static double *present_values(struct series series, size_t *count)
{
    double *values = g_new(double, series.count + 1);
    *count = 0;
    for (size_t i = 0; i < series.count; i++)
        if (isfinite(series.values[i]))
            values[(*count)++] = series.values[i];
    return values;
}

struct series_summary series_summarize(struct series series)
{
    size_t count;
    g_autofree double *values = present_values(series, &count);
    if (!count)
        return (struct series_summary){0, NAN, NAN, NAN, NAN, NAN};
    double median = median_of(values, count), sum = 0, squares = 0;
    for (size_t i = 0; i < count; i++)
        sum += values[i];
    double mean = sum / (double)count;
    for (size_t i = 0; i < count; i++)
        squares += (values[i] - mean) * (values[i] - mean);
    double deviation = count > 1 ? sqrt(squares / (double)(count - 1)) : NAN;
    return (struct series_summary){count, mean, median, values[0], values[count - 1], deviation};
}

size_t series_outliers(struct series series, bool *is_outlier)
{
    size_t count, found = 0;
    g_autofree double *values = present_values(series, &count);
    double median = median_of(values, count);
    for (size_t i = 0; i < count; i++)
        values[i] = fabs(values[i] - median);
    double reach =
        fmax(outlier_deviations * deviations_per_mad * median_of(values, count), outlier_min_fraction * fabs(median));
    for (size_t i = 0; i < series.count; i++) {
        double value = series.values[i];
        bool is_far = count >= OUTLIER_MIN_COUNT && isfinite(value) && fabs(value - median) > reach;
        found += is_far;
        if (is_outlier)
            is_outlier[i] = is_far;
    }
    return found;
}

/* Mann and Kendall's test of a trend, with Theil and Sen's slope: neither is swayed by outliers. */
struct drift series_drift(struct series series)
{
    size_t present;
    g_autofree double *values = present_values(series, &present);
    size_t stride = present / DRIFT_MAX_COUNT + 1, count = present / stride, pair_count = 0;
    if (count < 3)
        return (struct drift){0};
    g_autofree double *slopes = g_new(double, count *(count - 1) / 2);
    double score = 0, n = (double)count;
    for (size_t i = 0; i < count; i++)
        for (size_t j = 0; j < i; j++) {
            double rise = values[i * stride] - values[j * stride];
            score += (rise > 0) - (rise < 0);
            slopes[pair_count++] = rise / (double)(i - j);
        }
    double z = (fabs(score) - 1) / sqrt(n * (n - 1) * (2 * n + 5) / 18);
    double fraction = median_of(slopes, pair_count) * (n - 1) / fabs(median_of(values, present));
    if (!isfinite(fraction))
        return (struct drift){0};
    return (struct drift){z > drift_min_z && fabs(fraction) >= drift_min_fraction, fraction};
}
