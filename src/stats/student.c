#include "stats/student.h"

#include <math.h>

enum {
    MAX_TERMS = 300,
    MAX_STEPS = 100
};

static double away_from_zero(double x)
{
    return fabs(x) < 1e-300 ? 1e-300 : x;
}

/* The continued fraction of the incomplete beta function, by Lentz's method. */
static double beta_fraction(double a, double b, double x)
{
    double c = 1, d = 1 / away_from_zero(1 - (a + b) * x / (a + 1)), product = d;
    for (int term = 2; term < MAX_TERMS; term++) {
        double m = floor(term / 2.0);
        double numerator = (term % 2 ? -(a + m) * (a + b + m) : m * (b - m)) * x / ((a + term - 1) * (a + term));
        d = 1 / away_from_zero(1 + numerator * d);
        c = away_from_zero(1 + numerator / c);
        product *= c * d;
        if (term % 2 && fabs(c * d - 1) < 1e-10)
            break;
    }
    return product;
}

static double tails_beyond(double t, double degrees, double log_beta)
{
    double a = degrees / 2, b = 0.5, x = degrees / (degrees + t * t);
    double front = exp(a * log(x) + b * log1p(-x) - log_beta);
    return x < (a + 1) / (a + b + 2) ? front * beta_fraction(a, b, x) / a : 1 - front * beta_fraction(b, a, 1 - x) / b;
}

double student_critical(double tails, double degrees)
{
    int sign;
    double log_beta = lgamma_r(degrees / 2, &sign) + lgamma_r(0.5, &sign) - lgamma_r(degrees / 2 + 0.5, &sign);
    /* The tails are convex in t, so Newton's method climbs to the root from below and never passes it. */
    double t = 0;
    for (int i = 0; i < MAX_STEPS; i++) {
        double density = exp(-(degrees + 1) / 2 * log1p(t * t / degrees) - log_beta) / sqrt(degrees);
        double step = ((t > 0 ? tails_beyond(t, degrees, log_beta) : 1) - tails) / (2 * density);
        t += step;
        if (fabs(step) < 1e-4 * t)
            break;
    }
    return t;
}
