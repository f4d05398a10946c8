/*
 * A long run that keeps making and dropping what sonde keeps track of: messages, requests, communicators, threads,
 * libraries and processes. It mostly sleeps.
 *   usage: churn SECONDS
 */
#include <dlfcn.h>
#include <mpi.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    MESSAGES = 20,
    STEPS = 20000,
    PAUSE_US = 100000,
    ROUNDS_PER_PROCESS = 20,
};

static __attribute__((noinline)) void *work(void *unused)
{
    for (volatile int step = 0; step < STEPS; step++)
        continue;
    return unused;
}

static void exchange(int rank, int round)
{
    MPI_Comm communicator;
    MPI_Comm_dup(MPI_COMM_WORLD, &communicator);
    for (int i = 0, received; i < MESSAGES; i++) {
        MPI_Request requests[2];
        MPI_Irecv(&received, 1, MPI_INT, rank ^ 1, round, communicator, &requests[0]);
        MPI_Isend(&i, 1, MPI_INT, rank ^ 1, round, communicator, &requests[1]);
        MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
    }
    MPI_Comm_free(&communicator);
}

static void come_and_go(int round)
{
    pthread_t thread;
    if (pthread_create(&thread, NULL, work, NULL) != 0 || pthread_join(thread, NULL) != 0)
        abort();
    if (round % ROUNDS_PER_PROCESS != 0)
        return;
    void *library = dlopen("libresolv.so.2", RTLD_NOW);
    if (library == NULL || dlclose(library) != 0)
        abort();
    pid_t child = fork();
    if (child == 0) {
        execlp("true", "true", NULL);
        _exit(1);
    }
    waitpid(child, NULL, 0);
}

int main(int argc, char **argv)
{
    int rank, level, round = 0;
    MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &level);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    double end_s = MPI_Wtime() + strtod(argv[1], NULL);
    for (int goes_on = 1; goes_on; round++) {
        exchange(rank, round);
        come_and_go(round);
        usleep(PAUSE_US);
        goes_on = MPI_Wtime() < end_s;
        MPI_Bcast(&goes_on, 1, MPI_INT, 0, MPI_COMM_WORLD);
        if (rank == 0 && round == 0) {
            printf("%d\n", getpid());
            fflush(stdout);
        }
    }
    if (rank == 0)
        printf("%d messages\n", 2 * MESSAGES * round);
    return MPI_Finalize();
}
