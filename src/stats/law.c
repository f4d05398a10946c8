#include "stats/law.h"

#include <math.h>

/* Sums for a weighted least-squares line v = intercept + slope * u. */
struct line_sums {
    double weight, u, v, uu, uv;
};

static void line_add(struct line_sums *sums, double u, double v, double weight)
{
    sums->weight += weight;
    sums->u += weight * u;
    sums->v += weight * v;
    sums->uu += weight * u * u;
    sums->uv += weight * u * v;
}

static bool is_usable(double x, double y)
{
    return isfinite(x) && isfinite(y) && x > 0 && y > 0;
}

static bool has_three_scales(const double *x, const double *y, size_t count)
{
    double seen[2] = {0, 0};
    for (size_t i = 0; i < count; i++) {
        if (!is_usable(x[i], y[i]) || x[i] == seen[0] || x[i] == seen[1])
            continue;
        if (seen[1] > 0)
            return true;
        seen[seen[0] > 0] = x[i];
    }
    return false;
}

/* Neither the serial nor the parallel time can be negative. */
static struct law amdahl_of(const struct line_sums *sums, double serial, double parallel)
{
    if (serial < 0)
        return (struct law){.kind = LAW_AMDAHL, .factor = sums->uv / sums->uu, .shape = 0};
    if (parallel < 0)
        return (struct law){.kind = LAW_AMDAHL, .factor = sums->v / sums->weight, .shape = 1};
    return (struct law){.kind = LAW_AMDAHL, .factor = serial + parallel, .shape = serial / (serial + parallel)};
}

bool law_fit(enum law_kind kind, const double *x, const double *y, size_t count, struct law *law)
{
    if (!has_three_scales(x, y, count))
        return false;
    struct line_sums sums = {0};
    for (size_t i = 0; i < count; i++) {
        if (!is_usable(x[i], y[i]))
            continue;
        if (kind == LAW_AMDAHL)
            line_add(&sums, 1 / x[i], y[i], 1 / (y[i] * y[i]));
        else
            line_add(&sums, log(x[i]), log(y[i]), 1);
    }
    double slope = (sums.weight * sums.uv - sums.u * sums.v) / (sums.weight * sums.uu - sums.u * sums.u);
    double intercept = (sums.v - slope * sums.u) / sums.weight;
    *law = kind == LAW_AMDAHL ? amdahl_of(&sums, intercept, slope)
                              : (struct law){.kind = LAW_POWER, .factor = exp(intercept), .shape = slope};
    double squares = 0, used = 0;
    for (size_t i = 0; i < count; i++)
        if (is_usable(x[i], y[i]))
            used++, squares += pow(law_at(law, x[i]) / y[i] - 1, 2);
    law->misfit_fraction = sqrt(squares / used);
    return isfinite(law->misfit_fraction);
}

double law_at(const struct law *law, double x)
{
    return law->factor * (law->kind == LAW_AMDAHL ? law->shape + (1 - law->shape) / x : pow(x, law->shape));
}

const char *law_name(enum law_kind kind)
{
    return kind == LAW_AMDAHL ? "amdahl" : "power";
}
