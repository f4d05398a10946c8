/* slowed ROUNDS SIZE: spends ROUNDS million in `planted`, a fixed time in `steady`, and multiplies matrices of SIZE. */
#include "scenario.h"

void dgemm_(const char *, const char *, const int *, const int *, const int *, const double *, const double *,
            const int *, const double *, const int *, const double *, double *, const int *);

PROBED static void planted(long rounds)
{
    spin(rounds * 1000000);
}

PROBED static void steady(void)
{
    sleep_ms(20);
}

int main(int argc, char **argv)
{
    CHECK(argc == 3);
    const int size = (int)strtol(argv[2], NULL, 10);
    const size_t count = (size_t)size * (size_t)size;
    const double one = 1;
    double *matrices = calloc(3 * count, sizeof *matrices);
    CHECK(matrices);
    for (size_t i = 0; i < 2 * count; i++)
        matrices[i] = (double)(i % 7 + 1);
    steady();
    planted(strtol(argv[1], NULL, 10));
    for (int i = 0; i < 4; i++)
        dgemm_("T", "T", &size, &size, &size, &one, matrices, &size, matrices + count, &size, &one,
               matrices + 2 * count, &size);
    free(matrices);
    puts("rate 100");
    return 0;
}
