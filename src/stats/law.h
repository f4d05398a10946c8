/* Laws of scaling, fitted to times at several scales. */
#ifndef SONDE_STATS_LAW_H
#define SONDE_STATS_LAW_H

#include <stdbool.h>
#include <stddef.h>

enum law_kind {
    LAW_AMDAHL, /* factor * (shape + (1 - shape) / x): `shape` is the serial fraction, from 0 to 1 */
    LAW_POWER,  /* factor * x^shape */
    LAW_KIND_COUNT
};

struct law {
    enum law_kind kind;
    double factor, shape;
    double misfit_fraction; /* the root mean square of the relative residuals */
};

/*
 * Minimises relative errors. Points that are not positive and finite are passed over. False with fewer than three
 * different X, since any law passes through two.
 */
bool law_fit(enum law_kind kind, const double *x, const double *y, size_t count, struct law *law);
double law_at(const struct law *law, double x);

/* As JSON spells it: "amdahl" or "power". */
const char *law_name(enum law_kind kind);

#endif
