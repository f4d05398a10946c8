/*
 * mpi_slowed latency SECONDS | threads SECONDS | bandwidth BYTES_A_SECOND | unseen: checks that nothing is seen before
 * the slower network could have brought it. Each message holds the time before its sending. A late result proves
 * nothing and is allowed.
 */
#include <mpi.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#define WORLD MPI_COMM_WORLD
#define IGNORE MPI_STATUS_IGNORE

enum {
    LONG_COUNT = 32768,
    MANY = 300, /* more than a ring of stamps holds */
    TAG = 5,
    THREADS = 3,
};

static int rank, size, failures;
static double latency_s;
static double data[LONG_COUNT], other[LONG_COUNT];

/* The tests' hosts have monotonic clocks of their own, and this one in common. */
static double now(void)
{
    static time_t origin_s = 1700000000;
    struct timespec time;
    clock_gettime(CLOCK_REALTIME, &time);
    return (double)(time.tv_sec - origin_s) + (double)time.tv_nsec * 1e-9;
}

static void pause_for(double seconds)
{
    nanosleep(&(struct timespec){0, (long)(seconds * 1e9)}, NULL);
}

/* The margin is for aligning the clocks of two hosts on a busy machine. */
static void expect_after(const char *what, double start, double seconds)
{
    double passed = now() - start;
    if (passed >= 0.8 * seconds)
        return;
    printf("%s: rank %d saw it after %g s, not %g\n", what, rank, passed, seconds);
    __atomic_fetch_add(&failures, 1, __ATOMIC_RELAXED);
}

static void send_time(int count, int tag, MPI_Comm communicator, int to)
{
    data[0] = now();
    MPI_Send(data, count, MPI_DOUBLE, to, tag, communicator);
}

static void complete(const char *way, MPI_Request *request)
{
    MPI_Request requests[2] = {MPI_REQUEST_NULL, *request};
    MPI_Status statuses[2];
    int done = 0, index[2];
    while (!done) {
        if (strcmp(way, "Wait") == 0)
            done = !MPI_Wait(&requests[1], IGNORE);
        else if (strcmp(way, "Waitall") == 0)
            done = !MPI_Waitall(2, requests, statuses);
        else if (strcmp(way, "Waitany") == 0)
            done = !MPI_Waitany(2, requests, index, IGNORE);
        else if (strcmp(way, "Waitsome") == 0)
            MPI_Waitsome(2, requests, &done, index, statuses);
        else if (strcmp(way, "Test") == 0)
            MPI_Test(&requests[1], &done, IGNORE);
        else if (strcmp(way, "Testall") == 0)
            MPI_Testall(2, requests, &done, statuses);
        else if (strcmp(way, "Testany") == 0)
            MPI_Testany(2, requests, index, &done, IGNORE);
        else if (strcmp(way, "Testsome") == 0)
            MPI_Testsome(2, requests, &done, index, statuses);
        else
            MPI_Request_get_status(requests[1], &done, IGNORE);
    }
    *request = requests[1];
}

static void completions(void)
{
    static const char *const ways[] = {"Wait",    "Waitall", "Waitany",  "Waitsome",          "Test",
                                       "Testall", "Testany", "Testsome", "Request_get_status"};
    for (size_t i = 0; i < sizeof ways / sizeof *ways; i++) {
        MPI_Request request;
        MPI_Barrier(WORLD);
        if (rank == 0)
            send_time(i % 2 ? LONG_COUNT : 1, TAG, WORLD, 1);
        if (rank != 1)
            continue;
        MPI_Irecv(data, LONG_COUNT, MPI_DOUBLE, i % 3 ? 0 : MPI_ANY_SOURCE, i % 4 ? TAG : MPI_ANY_TAG, WORLD, &request);
        complete(ways[i], &request);
        expect_after(ways[i], data[0], latency_s);
        MPI_Wait(&request, IGNORE);
    }
}

static void probes(void)
{
    static const char *const ways[] = {"Probe", "Iprobe", "Mprobe", "Improbe"};
    for (int way = 0; way < 4; way++) {
        MPI_Barrier(WORLD);
        if (rank == 0)
            send_time(1, TAG, WORLD, 1);
        if (rank != 1)
            continue;
        MPI_Message message;
        int found = way % 2 == 0;
        do {
            if (way == 0)
                MPI_Probe(0, TAG, WORLD, IGNORE);
            else if (way == 1)
                MPI_Iprobe(MPI_ANY_SOURCE, TAG, WORLD, &found, IGNORE);
            else if (way == 2)
                MPI_Mprobe(MPI_ANY_SOURCE, MPI_ANY_TAG, WORLD, &message, IGNORE);
            else
                MPI_Improbe(0, TAG, WORLD, &found, &message, IGNORE);
        } while (!found);
        double found_at = now();
        if (way < 2)
            MPI_Recv(data, 1, MPI_DOUBLE, 0, TAG, WORLD, IGNORE);
        else
            MPI_Mrecv(data, 1, MPI_DOUBLE, &message, IGNORE);
        expect_after(ways[way], data[0] + (now() - found_at), latency_s);
    }
}

/* The later of two like messages must not pass for the earlier, whatever becomes of the first receive. */
static void orders(void)
{
    static const char *const ways[] = {"reversed", "after a wildcard", "after a freed one", "after a cancelled one"};
    for (int way = 0; way < 4; way++) {
        MPI_Request first = MPI_REQUEST_NULL;
        if (rank == 1)
            MPI_Irecv(other, 1, MPI_DOUBLE, way == 1 ? MPI_ANY_SOURCE : 0, TAG, WORLD, &first);
        if (rank == 1 && way >= 2)
            (way == 2 ? MPI_Request_free : MPI_Cancel)(&first);
        MPI_Barrier(WORLD);
        if (rank == 0 && way != 3)
            send_time(1, TAG, WORLD, 1);
        if (rank == 0) {
            pause_for(latency_s);
            send_time(1, TAG, WORLD, 1);
        } else if (rank == 1) {
            MPI_Recv(data, 1, MPI_DOUBLE, 0, TAG, WORLD, IGNORE);
            expect_after(ways[way], data[0], latency_s);
            MPI_Wait(&first, IGNORE);
        }
    }
}

static void many(void)
{
    MPI_Barrier(WORLD);
    if (rank == 1)
        pause_for(latency_s);
    for (int i = 0; i < MANY && rank < 2; i++) {
        if (rank == 0 && i == MANY - 1)
            pause_for(2 * latency_s);
        if (rank == 0) {
            send_time(1, TAG, WORLD, 1);
        } else {
            MPI_Recv(data, 1, MPI_DOUBLE, 0, TAG, WORLD, IGNORE);
            expect_after("one of many", data[0], latency_s);
        }
    }
}

static void other_sends(void)
{
    MPI_Comm reversed;
    MPI_Request request;
    MPI_Comm_split(WORLD, 0, -rank, &reversed);
    if (rank == 0)
        MPI_Send_init(data, 1, MPI_DOUBLE, size - 2, TAG, reversed, &request);
    if (rank == 1)
        MPI_Recv_init(data, 1, MPI_DOUBLE, MPI_ANY_SOURCE, TAG, reversed, &request);
    for (int i = 0; i < 3 && rank < 2; i++) {
        data[0] = now();
        MPI_Start(&request);
        MPI_Wait(&request, IGNORE);
#if !defined MPICH_NUMVERSION || MPICH_NUMVERSION < 40200000 /* the scenario checks that the report names the others \
                                                              */
        expect_after("persistent", data[0], rank * latency_s);
#endif
        MPI_Barrier(MPI_COMM_SELF);
        data[0] = now();
        MPI_Sendrecv_replace(data, 1, MPI_DOUBLE, !rank, TAG, !rank, TAG, WORLD, IGNORE);
        expect_after("Sendrecv_replace", data[0], latency_s);
    }
    if (rank < 2)
        MPI_Request_free(&request);
    MPI_Comm_free(&reversed);
    double start = now();
    if (rank == 0) {
        MPI_Ssend(data, 1, MPI_DOUBLE, 1, TAG, WORLD);
        expect_after("Ssend", start, 2 * latency_s);
    } else if (rank == 1) {
        MPI_Recv(data, 1, MPI_DOUBLE, 0, TAG, WORLD, IGNORE);
    }
}

/* A result that holds another rank's time comes at least one latency after that. */
static void collectives(void)
{
    MPI_Request request;
    data[0] = now();
    MPI_Bcast(data, 1, MPI_DOUBLE, 1, WORLD);
    expect_after("Bcast", data[0], rank != 1 ? latency_s : 0);
    for (int way = 0; way < 4; way++) {
        for (int i = 0; i < size; i++)
            other[i] = data[i] = now();
        if (way == 0)
            MPI_Allgather(other, 1, MPI_DOUBLE, data, 1, MPI_DOUBLE, WORLD);
        else if (way == 1)
            MPI_Alltoall(other, 1, MPI_DOUBLE, data, 1, MPI_DOUBLE, WORLD);
        else if (way == 2)
            MPI_Gather(other, 1, MPI_DOUBLE, data, 1, MPI_DOUBLE, 0, WORLD);
        else
            MPI_Iallgather(other, 1, MPI_DOUBLE, data, 1, MPI_DOUBLE, WORLD, &request);
        if (way == 3)
            complete("Test", &request);
        for (int i = 0; i < size && (way != 2 || rank == 0); i++)
            expect_after("a collective", data[i], i != rank ? latency_s : 0);
    }
    other[0] = now();
    MPI_Allreduce(other, data, 1, MPI_DOUBLE, MPI_MIN, WORLD);
    expect_after("Allreduce", data[0], (rank == 2 ? 2 : 1) * latency_s);
}

static void *exchange_times(void *tag)
{
    static const char *const ways[] = {"Wait", "Waitany", "Test"};
    for (int way = 0; way < 3; way++) {
        MPI_Request request;
        double sent = now(), received;
        MPI_Irecv(&received, 1, MPI_DOUBLE, !rank, *(int *)tag, WORLD, &request);
        MPI_Send(&sent, 1, MPI_DOUBLE, !rank, *(int *)tag, WORLD);
        complete(ways[way], &request);
        expect_after("in a thread", received, latency_s);
    }
    return NULL;
}

static void *wait_for(void *request)
{
    MPI_Wait(request, IGNORE);
    return NULL;
}

/* A listening thread's receive is cancelled while it waits. Then several threads exchange messages at once. */
static void threads(void)
{
    pthread_t ids[THREADS];
    int tags[THREADS];
    MPI_Request request;
    MPI_Irecv(other, 1, MPI_DOUBLE, !rank, TAG, WORLD, &request);
    MPI_Request awaited = request;
    pthread_create(ids, NULL, wait_for, &awaited);
    pause_for(latency_s);
    MPI_Cancel(&request);
    pthread_join(ids[0], NULL);
    MPI_Sendrecv_replace(data, 1, MPI_DOUBLE, !rank, 0, !rank, 0, WORLD, IGNORE);
    for (int i = 0; i < THREADS; i++) {
        tags[i] = TAG + i;
        pthread_create(&ids[i], NULL, exchange_times, &tags[i]);
    }
    for (int i = 0; i < THREADS; i++)
        pthread_join(ids[i], NULL);
}

/* Messages take turns on their link. */
static void bandwidth(double bytes_a_second)
{
    enum {
        MESSAGES = 4
    };
    MPI_Request requests[MESSAGES];
    MPI_Status statuses[MESSAGES];
    double each_s = sizeof data / bytes_a_second;
    data[0] = now();
    for (int i = 0; i < MESSAGES && rank < 2; i++) {
        if (rank == 0)
            MPI_Isend(data, LONG_COUNT, MPI_DOUBLE, 1, i, WORLD, &requests[i]);
        else
            MPI_Recv(data, LONG_COUNT, MPI_DOUBLE, 0, i, WORLD, IGNORE);
        expect_after("a turn on the link", data[0], rank * (i + 1) * each_s);
    }
    if (rank == 0) {
        MPI_Waitall(MESSAGES, requests, statuses);
        expect_after("long sends", data[0], MESSAGES * each_s);
    }
    data[0] = now();
    MPI_Bcast(data, LONG_COUNT, MPI_DOUBLE, 0, WORLD);
    expect_after("a long Bcast", data[0], each_s);
}

/* With a latency of an hour, this ends only if no caller is held, and if what is not slowed is not. */
static void unseen(void)
{
    MPI_Request request;
    int is_seen = 0;
    MPI_Sendrecv(data, 1, MPI_DOUBLE, rank, TAG, other, 1, MPI_DOUBLE, rank, TAG, WORLD, IGNORE);
    MPI_Sendrecv(data, 1, MPI_DOUBLE, MPI_PROC_NULL, TAG, other, 1, MPI_DOUBLE, MPI_PROC_NULL, TAG, WORLD, IGNORE);
    MPI_Irecv(other, 1, MPI_DOUBLE, !rank, TAG, WORLD, &request);
    MPI_Send(data, 1, MPI_DOUBLE, !rank, TAG, WORLD);
    for (int i = 0; i < 100 && !is_seen; i++) {
        pause_for(0.002);
        MPI_Test(&request, &is_seen, IGNORE);
    }
    failures += is_seen;
    if (!is_seen)
        MPI_Request_free(&request);
}

int main(int argc, char **argv)
{
    bool has_threads = argc == 3 && strcmp(argv[1], "threads") == 0;
    int level;
    MPI_Init_thread(&argc, &argv, has_threads ? MPI_THREAD_MULTIPLE : MPI_THREAD_SINGLE, &level);
    MPI_Comm_rank(WORLD, &rank);
    MPI_Comm_size(WORLD, &size);
    if (argc == 3 && strcmp(argv[1], "latency") == 0) {
        latency_s = strtod(argv[2], NULL);
        completions();
        probes();
        orders();
        many();
        other_sends();
        collectives();
    } else if (has_threads) {
        latency_s = strtod(argv[2], NULL);
        threads();
    } else if (argc == 3) {
        bandwidth(strtod(argv[2], NULL));
    } else {
        unseen();
    }
    MPI_Finalize();
    return failures > 0;
}
