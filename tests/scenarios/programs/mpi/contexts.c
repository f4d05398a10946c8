/* Calls from several threads, from within other calls, and calls that fail. */
#include "modes.h"

/* MPICH 5 returns success once a handler of the program's own has seen the error. */
#define FAIL(function, ...)                                                                                   \
    (errors_before = errors_seen, CHECK(function(__VA_ARGS__) != MPI_SUCCESS || errors_seen > errors_before), \
     truth_add(#function, 0))

enum {
    THREADS = 3,
    MESSAGES = 20,
};

struct lane {
    int tag;
    MPI_Request for_main; /* begun by the thread, and completed after its end */
    int buffer[MESSAGES + 1][SHORT];
};

static void *exchange_in_thread(void *argument)
{
    struct lane *lane = argument;
    MPI_Request requests[2 * MESSAGES];
    for (int i = 0; i < MESSAGES; i++) {
        MOVE(RECEIVED(i), MPI_Irecv, lane->buffer[i], SHORT, MPI_INT, previous, lane->tag, WORLD, &requests[i]);
        MOVE(SENT(i), MPI_Isend, TO_NEXT(i, lane->tag), &requests[MESSAGES + i]);
    }
    CALL(MPI_Waitall, 2 * MESSAGES, requests, MPI_STATUSES_IGNORE);
    MOVE(RECEIVED(90), MPI_Irecv, lane->buffer[MESSAGES], SHORT, MPI_INT, previous, lane->tag, WORLD, &lane->for_main);
    return NULL;
}

void use_threads(void)
{
    static struct lane lanes[THREADS];
    pthread_t threads[THREADS];
    for (int i = 0; i < THREADS; i++) {
        lanes[i].tag = 200 + i;
        threads[i] = start_thread(exchange_in_thread, &lanes[i], 0);
    }
    for (int i = 0; i < THREADS; i++) {
        join_thread(threads[i]);
        MOVE(SENT(90), MPI_Send, TO_NEXT(90, lanes[i].tag));
        finish(&lanes[i].for_main);
        for (int message = 0; message <= MESSAGES; message++)
            digest(lanes[i].buffer[message][0]);
    }
}

/* As libraries do that keep a communicator of their own beside the user's. */
static int say_farewell(MPI_Comm comm, int key, void *value, void *state)
{
    (void)comm, (void)key, (void)state;
    MPI_Comm *inner = value;
    MOVE(SENT(91), MPI_Sendrecv, out, 91 + rank, MPI_INT, next, 0, in, SHORT, MPI_INT, previous, 0, *inner,
         MPI_STATUS_IGNORE);
    CALL(MPI_Comm_free, inner);
    return MPI_SUCCESS;
}

void use_callbacks(void)
{
    static MPI_Comm inner, until_finalize;
    MPI_Comm outer;
    int key = 0;
    CALL(MPI_Comm_create_keyval, MPI_COMM_NULL_COPY_FN, say_farewell, &key, NULL);
    CALL(MPI_Comm_dup, WORLD, &outer);
    CALL(MPI_Comm_dup, outer, &inner);
    CALL(MPI_Comm_set_attr, outer, key, &inner);
    CALL(MPI_Comm_free, &outer);
    digest_input();
    CALL(MPI_Comm_dup, WORLD, &until_finalize);
    CALL(MPI_Comm_set_attr, MPI_COMM_SELF, key, &until_finalize);
}

static int errors_seen, errors_before;

static void count_error(MPI_Comm *comm, int *code, ...) // NOLINT(readability-non-const-parameter): MPI's type
{
    (void)comm, (void)code;
    errors_seen++;
}

static void make_mistakes(void)
{
    MPI_Request request = MPI_REQUEST_NULL;
    MPI_Comm comm = MPI_COMM_NULL;
    FAIL(MPI_Send, out, 1, MPI_INT, RANKS + 5, 0, WORLD);
    FAIL(MPI_Send, out, -1, MPI_INT, next, 0, WORLD);
    FAIL(MPI_Send, out, 1, MPI_DATATYPE_NULL, next, 0, WORLD);
    FAIL(MPI_Isend, out, 1, MPI_INT, next, 0, MPI_COMM_NULL, &request);
    FAIL(MPI_Irecv, in, 1, MPI_INT, RANKS + 5, 0, WORLD, &request);
    FAIL(MPI_Recv, in, 1, MPI_DATATYPE_NULL, previous, 0, WORLD, MPI_STATUS_IGNORE);
    FAIL(MPI_Bcast, in, 1, MPI_INT, RANKS + 5, WORLD);
    FAIL(MPI_Allreduce, out, in, 1, MPI_INT, MPI_SUM, MPI_COMM_NULL);
    FAIL(MPI_Comm_dup, MPI_COMM_NULL, &comm);
    FAIL(MPI_Wait, NULL, MPI_STATUS_IGNORE);
    FAIL(MPI_Waitall, 1, NULL, MPI_STATUSES_IGNORE);
}

static void handle_errors_with(MPI_Errhandler handler)
{
    CALL(MPI_Comm_set_errhandler, WORLD, handler);
    CALL(MPI_Comm_set_errhandler, MPI_COMM_SELF, handler);
}

/* A wrapper that asks MPI about a bad handle would add errors of its own. */
void use_errors(void)
{
    MPI_Errhandler counter;
    handle_errors_with(MPI_ERRORS_RETURN);
    make_mistakes();
#if defined(MPICH_NUMVERSION) && MPICH_NUMVERSION >= 50000000
    /* sonde can't tell that these calls fail, and counts their bytes. So they are made only where that is not checked.
     */
    if (getenv("HANDLE_ERRORS") == NULL) {
        handle_errors_with(MPI_ERRORS_ARE_FATAL);
        return;
    }
#endif
    CALL(MPI_Comm_create_errhandler, count_error, &counter);
    handle_errors_with(counter);
    make_mistakes();
    digest(errors_seen + rank);
    handle_errors_with(MPI_ERRORS_ARE_FATAL);
    CALL(MPI_Errhandler_free, &counter);
}
