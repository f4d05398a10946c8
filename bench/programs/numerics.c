/*
 * Calls BLAS, LAPACK or FFTW in rounds, and prints for each item the seconds that a round of it took.
 *   usage: numerics ROUNDS SECONDS ITEM...      an item is ROUTINE:M:N:K:CALLS, and a "/" begins a new phase
 * A phase ends after ROUNDS, or earlier after SECONDS. With NUMERICS_LEAST set, the quickest round counts, not the
 * mean.
 */
#include <fftw3.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

void dgemm_(const char *, const char *, int *, int *, int *, double *, double *, int *, double *, int *, double *,
            double *, int *);
void dgemv_(const char *, int *, int *, double *, double *, int *, double *, int *, double *, double *, int *);
double ddot_(int *, double *, int *, double *, int *);
void dsyev_(const char *, const char *, int *, double *, int *, double *, double *, int *, int *);

struct item {
    char routine[8];
    int m, n, k, calls;
    double *a, *b, *c, seconds, least_s;
    fftw_plan plan;
};

static double now_s(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

static double *numbers(size_t count)
{
    double *array = fftw_alloc_real(count);
    for (size_t i = 0; i < count; i++)
        array[i] = drand48() - 0.5;
    return array;
}

static void prepare(struct item *item, char *text)
{
    snprintf(item->routine, sizeof item->routine, "%s", strsep(&text, ":"));
    int *fields[] = {&item->m, &item->n, &item->k, &item->calls};
    for (int i = 0; i < 4; i++)
        *fields[i] = text != NULL ? (int)strtol(strsep(&text, ":"), NULL, 10) : 1;
    size_t m = (size_t)item->m, n = (size_t)item->n, k = (size_t)item->k, count = 2 * (m * n + m * k + n * k) + 64 * n;
    item->a = numbers(count);
    item->b = numbers(count);
    item->c = numbers(count);
    if (strncmp(item->routine, "fft", 3) == 0)
        item->plan = fftw_plan_dft_2d(item->m, item->n, (void *)item->a, (void *)item->c, FFTW_FORWARD,
                                      getenv("NUMERICS_MEASURE") != NULL ? FFTW_MEASURE : FFTW_ESTIMATE);
}

static void run(struct item *item)
{
    static int unit = 1;
    static double one = 1, zero = 0;
    int *m = &item->m, *n = &item->n, *k = &item->k, length = 64 * *n, info;
    double start_s = now_s();
    for (int call = 0; call < item->calls; call++) {
        if (item->plan != NULL) {
            fftw_execute(item->plan);
        } else if (item->routine[1] == 'd') {
            ddot_(n, item->a, &unit, item->b, &unit);
        } else if (item->routine[4] == 'm') {
            dgemm_("N", "N", m, n, k, &one, item->a, m, item->b, k, &zero, item->c, m);
        } else if (item->routine[1] == 'g') {
            dgemv_("N", m, n, &one, item->a, m, item->b, &unit, &zero, item->c, &unit);
        } else {
            memcpy(item->c, item->a, sizeof(double) * *n * *n);
            dsyev_("V", "U", n, item->c, n, item->b, item->b + *n, &length, &info);
        }
    }
    double round_s = now_s() - start_s;
    item->least_s = item->seconds == 0 || round_s < item->least_s ? round_s : item->least_s;
    item->seconds += round_s;
}

int main(int argc, char **argv)
{
    static struct item items[64];
    for (int first = 3, end = 3; first < argc && argc < 64; first = ++end) {
        for (; end < argc && strcmp(argv[end], "/") != 0; end++)
            prepare(&items[end], argv[end]);
        long rounds = 0;
        for (double limit_s = now_s() + strtod(argv[2], NULL);
             rounds == 0 || (rounds < strtol(argv[1], NULL, 10) && now_s() < limit_s); rounds++) {
            for (int i = first; i < end; i++)
                run(&items[i]);
        }
        for (int i = first; i < end; i++)
            printf("%.9f\n", getenv("NUMERICS_LEAST") != NULL ? items[i].least_s : items[i].seconds / (double)rounds);
    }
    return 0;
}
