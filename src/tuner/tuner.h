/*
 * The tuner: a library that the agent loads into a program under --tune. It may use the C library and nothing else.
 * docs/tuning.md describes it.
 *
 * call.c, guards.c and operands.c are built without vector registers, so floating-point arguments and results pass
 * through them. They reach the other files only between floats_save() and floats_restore().
 */
#ifndef SONDE_TUNER_TUNER_H
#define SONDE_TUNER_TUNER_H

#include "registers.h"
#include "shm/tuning.h"
#include "tuning/learner.h"
#include "tuning/routines.h"

#include <pthread.h>
#include <stddef.h>

#define LOAD(place) __atomic_load_n(&(place), __ATOMIC_ACQUIRE)
#define STORE(place, value) __atomic_store_n(&(place), (value), __ATOMIC_RELEASE)
#define COUNT_OF(array) (sizeof(array) / sizeof *(array))

enum {
    LANE_SLOTS = 2048,
    LANE_CALLERS = 64,
    ALWAYS_READY = 1 << WAY_OWN, /* in `ready_ways`, beside the bit of the way whose threads were set last */
    KEY_FROM_LAPACK = 1,         /* or from ScaLAPACK, below level 3 */
    /* OpenBLAS's threaded routines keep tables of over half a megabyte on the stack, and FFTW's buffers nest there. */
    SERIAL_STACK_BYTES = 256 << 10,
    THREADED_STACK_BYTES = 3 << 20,
};

/* The calls of one function and class of shapes in one thread. */
struct class
{
    struct guard guard;  /* for FFTW, only its countdown and its calls */
    const void *subject; /* its struct tuned_function, or for FFTW its struct transform */
    uint64_t key;
    uint32_t way;
    struct site *site;  /* NULL for FFTW */
    size_t stack_bytes; /* that the way needs */
    uint32_t way_bits;  /* see way_bits() */
    bool must_leave;    /* the way, after every call */
    bool is_fixed;      /* it stays with the program's own way */
    uint32_t cores;     /* as last seen */
    double work;        /* of all its calls */
    uint64_t unreported_calls;
    struct tuning_result *result; /* or NULL */
    struct learner learner;
};

/* All that belongs to one thread. When that ends, the next new thread takes it over. */
struct lane {
    struct guarded_thread thread; /* it is busy within a tuned call, or for good */
    bool is_main, is_taken;
    bool is_full;
    bool is_refining;   /* within a solver of TUNE_REFINE */
    bool has_shortcuts; /* it may be in a backend without being busy */
    unsigned number;
    int former_threads; /* of a shared backend */
    unsigned class_count;
    unsigned guard_limit; /* no routine from this number on has a guard */
    uintptr_t stack_low, stack_high;
    void **home; /* the thread's word that points here */
    struct account account;
    uintptr_t callers[LANE_CALLERS]; /* a page, and in its lowest bits the TUNE_*LAPACK flags of its module */
    struct class *classes[LANE_SLOTS];
};

struct tuner {
    struct tuner_services services;
    struct tuning_block *block;
    enum tuning_mode mode;
    bool keeps_ranks_alike;
    uint64_t start_ticks;
    pthread_mutex_t lock; /* for loading and checking */
};

extern struct tuner tuner;

/* call.c */
tuner_entry tuner_call;

/* The word of LANE's table that has the class, or NULL where it would be. */
static inline struct class **lane_slot(struct lane *lane, const void *subject, uint64_t key)
{
    uint64_t slot = ((uintptr_t)subject ^ key) * UINT64_C(0x9e3779b97f4a7c15) >> 53;
    while (lane->classes[slot] != NULL && (lane->classes[slot]->subject != subject || lane->classes[slot]->key != key))
        slot = (slot + 1) % LANE_SLOTS;
    return &lane->classes[slot];
}

/* Whether the calling thread is on its own stack, and has so much of it left. */
static inline bool lane_has_stack(const struct lane *lane, size_t bytes)
{
    uintptr_t here = (uintptr_t)__builtin_frame_address(0);
    return here < lane->stack_high && here > lane->stack_low + bytes;
}

/* ORIGIN has the flags of the caller's module. ScaLAPACK's ranks each work out some norms and rotations, and branch on
 * them. Its products are shared out. */
static inline bool must_be_alike(uintptr_t origin, const struct wrap_rule *rule)
{
    return origin & (rule->flags & TUNE_LEVEL_3 ? TUNE_LAPACK : TUNE_LAPACK | TUNE_SCALAPACK);
}

/* process.c */

/* Gives the calling thread a lane, which is busy for good if its calls must be left alone. */
void lane_open(void **home);

/* A sentence for the report. */
void tuner_note(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* False if another thread has the lock and waiting for it is not worth while. */
bool tuner_lock(void);
void tuner_unlock(void);

double tuner_elapsed_ns(void);

/* How many cores this process can have to itself. */
unsigned tuner_cores(void);

/* classes.c */

/* A class with a row in the report, or NULL if there is no room. DECISION has what tells it from others;
 * without one, the class has no row and its calls are not even timed. */
struct class *class_new(struct lane *lane, const void *subject, uint64_t key, const struct tuning_decision *decision);

/* What an earlier run or the frozen file has decided for it, or NULL. */
const struct tuning_decision *class_recall(const struct class *class);

/* Learns from a timed call. */
void class_note(struct lane *lane, struct class *class, uint64_t ticks, double work);

/* Brings its row up to date, and starts the next stint. BEST describes the learner's best way. */
void class_publish(struct class *class, const struct tuning_choice *best);

/* operands.c */

/* The sizes of a call, by enum extent. Those that the routine lacks are 0. */
void operands_sizes(const struct routine *routine, const uint64_t *words, int64_t sizes[EXTENT_COUNT]);

/* Which of its letters an option is, or -1. */
int operands_option(const struct routine *routine, const struct operand *operand, const uint64_t *words);

/* Whether every library will take the call alike: it is no error, no query and not empty, and nothing overlaps. */
bool operands_are_plain(const struct routine *routine, const uint64_t *words);

/* guards.c */

/* Has the guard of CLASS look for calls like this plain one, whose options may be spelled differently from the last. */
void guard_describe(struct class *class, const uint64_t *words);

/* Puts CLASS first among the guards of its routine, if it may have one. CALLER has made its last call. */
void guard_post(struct lane *lane, struct class *class, uintptr_t caller);

/* For a call of CLASS: quicker than operands_are_plain(), which must decide if this is false. */
bool guard_passes(const struct class *class, const uint64_t *words);

#endif
