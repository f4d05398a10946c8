/* Work that is divided, replicated, serial and uneven, among ranks or OpenMP's threads. It sleeps, to need no CPUs. */
#include "scenario.h"

#ifdef WITH_MPI
#include <mpi.h>
#else
#include <omp.h>
#endif

PROBED static void divided(int size)
{
    sleep_ms(200 / size);
}

PROBED static void replicated(void)
{
    sleep_ms(200);
}

PROBED static void alone(void)
{
    sleep_ms(200);
}

PROBED static void uneven(int member, int size)
{
    sleep_ms(size == 1 ? 400 : member ? 330 : 70);
}

static void share(int member, int size)
{
    divided(size);
    replicated();
    uneven(member, size);
}

int main(void)
{
#ifdef WITH_MPI
    int rank, size;
    MPI_Init(NULL, NULL);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    if (rank == 0)
        alone();
    MPI_Barrier(MPI_COMM_WORLD);
    share(rank, size);
    MPI_Barrier(MPI_COMM_WORLD);
    MPI_Finalize();
#else
    alone();
#pragma omp parallel
    share(omp_get_thread_num(), omp_get_num_threads());
#endif
    return 0;
}
