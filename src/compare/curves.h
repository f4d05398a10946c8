/* Time against a numerical parameter, or against ranks times threads, with the laws that fit. */
#ifndef SONDE_COMPARE_CURVES_H
#define SONDE_COMPARE_CURVES_H

#include "compare/side.h"
#include "stats/law.h"

struct curve_point {
    double x;
    const struct side *side;
    struct interval time, merit;
};

struct curve {
    char *parameter;
    char *name;     /* what its points have in common; may be "" */
    bool is_scale;  /* ranks times threads grow with the parameter, so a speed-up is expected */
    GArray *points; /* by x, which has at least two values */
    GArray *laws;   /* the best fit first; none with fewer than three */
};

/* An array of struct curve *, which it owns, through SIDES. These are studied by at most MOST_RUNS. */
GPtrArray *curves_through(const GPtrArray *sides, guint most_runs);

/* The parameters of VARIANT other than EXCEPT, as words. The caller frees it. */
char *curves_other_parameters(const struct variant *variant, const char *except);

#endif
