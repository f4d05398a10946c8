/* What the programs for the tuner's scenarios share. They link to libblas.so.3, so LD_LIBRARY_PATH chooses it. */
#ifndef SCENARIO_TUNING_NUMERICS_H
#define SCENARIO_TUNING_NUMERICS_H

#include <complex.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

void dgemm_(const char *, const char *, const int *, const int *, const int *, const double *, const double *,
            const int *, const double *, const int *, const double *, double *, const int *);
void dgemv_(const char *, const int *, const int *, const double *, const double *, const int *, const double *,
            const int *, const double *, double *, const int *);
void cblas_dgemm(int, int, int, int, int, int, double, const double *, int, const double *, int, double, double *, int);
void daxpy_(const int *, const double *, const double *, const int *, double *, const int *);
double ddot_(const int *, const double *, const int *, const double *, const int *);
double complex zdotc_(const int *, const double complex *, const int *, const double complex *, const int *);
void dgeqrf_(const int *, const int *, double *, const int *, double *, double *, const int *, int *);
void dsyev_(const char *, const char *, const int *, double *, const int *, double *, double *, const int *, int *);
void zgesdd_(const char *, const int *, const int *, double complex *, const int *, double *, double complex *,
             const int *, double complex *, const int *, double complex *, const int *, double *, int *, int *);
void dgeqp3_(const int *, const int *, double *, const int *, int *, double *, double *, const int *, int *);

static const int unit = 1;
static const double one = 1, zero = 0;

#define REQUIRE(condition) ((condition) ? (void)0 : (printf("wrong: %s\n", #condition), exit(1)))

static inline uint64_t hash_of(uint64_t hash, const void *bytes, size_t count)
{
    for (size_t i = 0; i < count; i++)
        hash = (hash ^ ((const uint8_t *)bytes)[i]) * 1099511628211U;
    return hash;
}

static inline double *random_numbers(size_t count, uint32_t seed)
{
    double *numbers = malloc(count * sizeof *numbers);
    REQUIRE(numbers != NULL);
    for (size_t i = 0; i < count; i++)
        numbers[i] = (seed = seed * 1664525 + 1013904223) / 4294967296.0 - 0.5;
    return numbers;
}

#endif
