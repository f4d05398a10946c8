/* Calls BLAS and LAPACK in the way that its argument names, and ends with 1 if a result is wrong. */
#include "numerics.h"

#include <dlfcn.h>
#include <errno.h>
#include <fenv.h>
#include <math.h>
#include <pthread.h>
#include <stdbool.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    THREADS = 12,
    GENERATIONS = 3,
    ROUNDS = 16,
    SIDE_MAX = 80, /* large enough for OpenBLAS to use its threads */
};

/* With small integers, every library must give exactly the same. */
static void multiply_exactly(int n, int salt)
{
    double *a = calloc(3 * (size_t)n * n, sizeof *a), *b = a + n * n, *c = b + n * n;
    for (int i = 0; i < n * n; i++) {
        a[i] = i % n + salt;
        b[i] = (i - i % n) / (double)n + 1;
        c[i] = NAN;
    }
    dgemm_("N", "N", &n, &n, &n, &one, a, &n, b, &n, &zero, c, &n);
    for (int i = 0; i < n * n; i++)
        REQUIRE(c[i] == n * a[i] * b[i]);
    REQUIRE(ddot_(&n, b, &unit, b + n, &unit) == 2 * n);
    REQUIRE(zdotc_(&unit, (double complex[]){1 + 2 * I}, &unit, (double complex[]){3 + 5 * I}, &unit) == 13 - I);
    daxpy_(&n, &(double){3}, b, &unit, b + n, &unit);
    REQUIRE(b[2 * n - 1] == 5);
    free(a);
}

static void *work(void *salt)
{
    for (int round = 0; round < ROUNDS; round++)
        multiply_exactly(SIDE_MAX - round % 4 * 23, (int)(intptr_t)salt + round);
    return NULL;
}

/* Threads come and go, every third with a small stack, while the main thread has the threaded backends. */
static void threads(void)
{
    int (*get_threads)(void) = (int (*)(void))dlsym(RTLD_DEFAULT, "openblas_get_num_threads");
    int before = get_threads != NULL ? get_threads() : 0;
    for (int generation = 0; generation < GENERATIONS; generation++) {
        pthread_t team[THREADS];
        for (intptr_t i = 0; i < THREADS; i++) {
            pthread_attr_t attributes;
            pthread_attr_init(&attributes);
            pthread_attr_setstacksize(&attributes, i % 3 == 0 && before == 0 ? 200 << 10 : 4 << 20);
            REQUIRE(pthread_create(&team[i], &attributes, work, (void *)i) == 0);
        }
        work(NULL);
        for (int i = 0; i < THREADS; i++)
            pthread_join(team[i], NULL);
    }
    REQUIRE(get_threads == NULL || get_threads() == before);
}

static void forks(void)
{
    work(NULL);
    pid_t child = fork();
    work(NULL);
    int status = 0;
    REQUIRE(child == 0 || (waitpid(child, &status, 0) == child && status == 0));
    if (child == 0)
        _exit(0);
}

static void state(void)
{
    double x[64] = {1};
    for (int round = 0; round < ROUNDS; round++) {
        errno = EDOM;
        feclearexcept(FE_ALL_EXCEPT);
        REQUIRE(ddot_(&(int){64}, x, &unit, x, &unit) == 1);
        REQUIRE(errno == EDOM && fetestexcept(FE_ALL_EXCEPT) == 0 && dlerror() == NULL);
    }
    int traps = feenableexcept(FE_INVALID | FE_DIVBYZERO) == -1 ? 0 : FE_INVALID | FE_DIVBYZERO;
    if (traps == 0) /* most Arm processors can't, and this is treated alike */
        fesetround(FE_UPWARD);
    for (int round = 0; round < ROUNDS; round++)
        daxpy_(&(int){32}, &one, x, &unit, x + 32, &unit);
    REQUIRE(x[32] == ROUNDS && fegetexcept() == traps);
}

/* The least workspace that LAPACK allows, with a guard behind it. */
static void workspace(void)
{
    for (int round = 0; round < ROUNDS; round++) {
        int n = 20, info;
        double *a = random_numbers(400, round), tau[20], space[20 + 1000] = {0};
        double length = sqrt(ddot_(&n, a, &unit, a, &unit));
        double best_length;
        dgeqrf_(&n, &n, a, &n, tau, &best_length, &(int){-1}, &info);
        dgeqrf_(&n, &n, a, &n, tau, space, &n, &info);
        REQUIRE(info == 0 && fabs(fabs(a[0]) - length) < 1e-12 && (space[0] == n || space[0] == best_length));
        for (int i = n; i < n + 1000; i++)
            REQUIRE(space[i] == 0);
        free(a);

        double complex matrix[4] = {3, 0, 0, 4 * I}, u[4], vt[4], elements[1000];
        double values[2], reals[5 * 2 + 1] = {0};
        n = 2;
        zgesdd_("N", &n, &n, matrix, &n, values, u, &n, vt, &n, elements, &(int){1000}, reals, (int[16]){0}, &info);
        REQUIRE(info == 0 && values[0] == 4 && values[1] == 3 && reals[10] == 0);
    }
}

/* One call in many rounds upwards, as in interval arithmetic. */
static void rounding(void)
{
    double x[64] = {1};
    for (int i = 1; i < 64; i++)
        x[i] = 1e-30;
    for (int call = 1; call <= 12000; call++) {
        bool is_upwards = call > 10000 && call % 61 == 30;
        fesetround(is_upwards ? FE_UPWARD : FE_TONEAREST);
        double sum = ddot_(&(int){64}, x, &unit, x, &unit);
        if (is_upwards)
            printf("%a\n", sum);
    }
}

/* Runs of like calls, which differ from the run before in one size or option. */
static void classes(void)
{
    static const struct {
        int m, k;
        const char *form;
    } runs[] = {{2, 2, "N"}, {3, 3, "n"}, {4, 3, "N"}, {3, 3, "N"}, {3, 1, "N"}, {3, 1, "T"}, {0, 1, "T"}};
    double a[16] = {0}, c[16];
    for (int call = 0; call < 7000; call++) {
        int run = call / 1000, n = 2, side = 4;
        dgemm_("N", runs[run].form, &runs[run].m, &n, &runs[run].k, &one, a, &side, a, &side, &zero, c, &side);
    }
    /* More classes in turn than have guards. The reference's C interface calls dgemm_, which must not count. */
    double x[64] = {0};
    for (int call = 0; call < 6000; call++) {
        ddot_(&(int){1 << call % 6}, x, &unit, x, &unit);
        cblas_dgemm(102, 111, 111, 2, 2, 2, 1, a, 2, a, 2, 0, c, 2);
    }
}

void xerbla_(const char *name, const int *argument)
{
    printf("%.5s refuses argument %d\n", name, *argument);
}

/* Wrong calls among many right ones, where few are timed. Only the program's own library knows its error handler. */
static void errors(void)
{
    double a[16] = {0}, b[16] = {0}, c[16] = {0};
    for (int call = 1; call <= 11000; call++) {
        int fault = call > 10000 ? call % 23 : 0, m = 4, n = 2, k = 3;
        int lda = m - (fault == 1), ldb = n - (fault == 2), ldc = m - (fault == 3), stride = fault != 5;
        dgemm_(fault == 4 ? "." : "N", "T", &m, &n, &k, &one, a, &lda, b, &ldb, &zero, c, &ldc);
        dgemv_("T", &m, &n, &one, a, &lda, b, &unit, &zero, c, &stride);
    }
}

/* The same by rows, where the other side of each matrix counts. */
static void errors_in_c(void)
{
    enum {
        BY_ROWS = 101,
        PLAIN = 111,
        TRANSPOSED = 112
    };
    double a[16] = {0}, b[16] = {0}, c[16] = {0};
    for (int call = 1; call <= 1000; call++) {
        int fault = call > 100 ? call % 23 : 0, m = 2, n = 4, k = 3;
        cblas_dgemm(BY_ROWS, fault == 4 ? PLAIN + 32 : PLAIN, TRANSPOSED, m, n, k, 1, a, k - (fault == 1), b,
                    k - (fault == 2), 0, c, n - (fault == 3));
    }
}

static void scalapack(void)
{
    void *library = dlopen("libfalse_scalapack.so", RTLD_NOW);
    REQUIRE(library != NULL);
    static const char *const names[] = {"pdlahqr_", "pdgemm_", "pddot_"};
    double *a = random_numbers(200, 1);
    for (int round = 0; round < 3 * ROUNDS; round++)
        ((void (*)(int *, double *))dlsym(library, names[round % 3]))(&(int){10}, a);
    free(a);
}

/* Prints what depends on the last bits: of eigenvectors, or of products. */
static void eigenvectors(void)
{
    uint64_t hash = 0;
    for (int round = 0; round < ROUNDS; round++) {
        int n = 24, space_length = 2000, info;
        double *a = random_numbers(3000, round), *b = random_numbers(2000, round), values[48];
        dsyev_("V", "U", &n, a, &n, values, a + 1000, &space_length, &info);
        REQUIRE(info == 0);
        dgeqp3_(&n, &n, b, &n, (int[24]){0}, values, a + 1000, &space_length, &info);
        REQUIRE(info == 0);
        hash = hash_of(hash_of(hash, a, sizeof *a * n * n), b, sizeof *b * n * n);
        multiply_exactly(9, round);
        free(a);
        free(b);
    }
    printf("%016llx\n", (unsigned long long)hash);
}

static void products(int rounds)
{
    int n = 150;
    double *a = random_numbers(2 * (size_t)n * n, 1), *c = a + n * n;
    uint64_t hash = 0;
    for (int round = 0; round < rounds; round++) {
        dgemm_("N", "T", &n, &n, &n, &(double){0.3}, a, &n, a, &n, &zero, c, &n);
        hash = hash_of(hash, c, sizeof *c * n);
    }
    printf("%016llx\n", (unsigned long long)hash);
    free(a);
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*run)(void);
    } modes[] = {{"threads", threads},          {"forks", forks},       {"state", state},
                 {"workspace", workspace},      {"classes", classes},   {"errors", errors},
                 {"errors_in_c", errors_in_c},  {"rounding", rounding}, {"scalapack", scalapack},
                 {"eigenvectors", eigenvectors}};
    for (size_t i = 0; argc == 2 && i < sizeof modes / sizeof *modes; i++) {
        if (strcmp(argv[1], modes[i].name) == 0)
            modes[i].run();
    }
    if (argc == 3)
        products((int)strtol(argv[2], NULL, 10));
    return 0;
}
