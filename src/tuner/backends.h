/* The BLAS and LAPACK libraries that calls may be sent to, and the ways: each a backend with a number of threads. */
#ifndef SONDE_TUNER_BACKENDS_H
#define SONDE_TUNER_BACKENDS_H

#include "tuner/library.h"

enum {
    BACKENDS_MAX = 8,
    INSTANCES_MAX = 2 * BACKENDS_MAX,
};

/* In the order in which they are tried. */
enum family {
    FAMILY_OPENBLAS,
    FAMILY_MKL,
    FAMILY_BLIS,
    FAMILY_REFERENCE,
    FAMILY_UNKNOWN,
};

/*
 * A loaded backend. Its setting never changes under another thread's call: one instance always has one thread, and a
 * second, whose number changes, serves the main thread alone. MKL keeps the number by thread.
 */
struct instance {
    void *handle;
    bool has_failed;
    size_t bytes_to_copy; /* before it can be loaded */
    unsigned lanes_max;   /* how many threads may be in it at once */
    unsigned threads;
    void (*set_threads)(long threads);
    void (*set_openmp_threads)(int threads);
    int (*set_local_threads)(int threads);
    int (*end_threads)(void); /* of the second instance of OpenBLAS, which it also does before any fork */
};

struct backend {
    enum family family;
    struct library library;
    void *shared; /* the program's own MKL, which is used as it is; else NULL */
    struct instance instances[2];
};

struct setting {
    struct backend *backend;
    struct instance *instance;
    unsigned instance_number; /* below INSTANCES_MAX */
    struct tuning_choice choice;
};

/* A library of the program's. */
struct host {
    char build[TUNING_BUILD_BYTES];
    const char *name;
    enum family family;
    unsigned threads;        /* as the program had it at the first call */
    struct backend *backend; /* the same library, or NULL */
};

/* These need the tuner's lock. */

/* Finds the installed backends if that is still to do. False if the library at ENTRY can't be told. */
bool host_describe(const void *entry, struct host *host);

/* The way for an earlier run's choice, or WAY_OWN if its backend is not here. */
unsigned way_find(const struct tuning_choice *choice, unsigned threads);

/* False if its instance can't be loaded. */
bool way_open(unsigned way);

/* Tells the monitor of them again, in a forked child. */
void ways_restart(void);

/* These don't. */

unsigned way_count(void);
const struct setting *way_setting(unsigned way);

/* The main thread is ending, and the threads that served it must not keep the process alive. */
void ways_end_threads(void);

/* WAY, which is open, need not be entered while one of these is among a thread's `ready_ways`. */
uint32_t way_bits(unsigned way);

/* Sets the number of threads for the calling thread's next calls. Some ways must be left after every call. */
bool way_must_be_left(unsigned way);
void way_enter(struct lane *lane, unsigned way);
void way_leave(struct lane *lane, unsigned way);

#endif
