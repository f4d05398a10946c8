/* Tuning: what the monitor tells a process's tuner, what comes of it, and how agent and tuner meet. */
#ifndef SONDE_SHM_TUNING_H
#define SONDE_SHM_TUNING_H

#include "shm/guard.h"
#include "shm/wrap.h"

#include <stdbool.h>

/* How the names of private copies of libraries begin. */
#define TUNING_COPY_PREFIX "sonde-copy-"

enum {
    TUNING_CLASSES_MAX = 4096, /* in a process; the same class in two threads counts twice */
    TUNING_SETTINGS_MAX = 32,
    TUNING_NOTES_MAX = 16,
    TUNING_NOTE_BYTES = 512,
    TUNING_PATH_BYTES = 1024,
    TUNING_BUILD_BYTES = 17,
    TUNING_WISDOMS_MAX = 4,
    TUNING_WISDOM_BYTES = 128 << 10,
};

/* These numbers are stored. */
enum tuning_mode {
    TUNING_OFF,
    TUNING_LEARNS,
    TUNING_FROZEN,
    TUNING_FORCED, /* every alternative in turn, to test them */
};

/* A way to carry out a call. An empty `library` is the program's own, as the program has set it. */
struct tuning_choice {
    char library[16];
    char build[TUNING_BUILD_BYTES];
    uint32_t threads;
};

/* The choice for one class of calls. Rates are nanoseconds for a unit of work, or 0 if not known. */
struct tuning_decision {
    char function[32], shape[96];
    char own_build[TUNING_BUILD_BYTES]; /* of the program's library */
    uint32_t own_threads, cores;
    struct tuning_choice choice;
    double rate, own_rate;
    double time_ns; /* that the class took */
};

struct tuning_result {
    uint64_t calls;
    uint32_t is_ready;
    uint32_t is_kept_alike; /* left alone, so that all ranks get the same result */
    struct tuning_decision decision;
    double saved_ns, saved_error_ns;     /* NaN while the program's own choice has not been timed */
    double exploring_ns, settled_ns;     /* the latter since the first tunable call */
    float gains_ns[TUNING_SETTINGS_MAX]; /* had all calls gone by that setting; 0 if it was not tried */
};

struct tuning_setting {
    struct tuning_choice choice;
    uint32_t is_own_library;
    char path[TUNING_PATH_BYTES];
};

/* FFTW's measured plans, as text. */
struct tuning_wisdom {
    char build[TUNING_BUILD_BYTES];
    char text[TUNING_WISDOM_BYTES];
};

struct tuning_block {
    /* Written by the monitor. */
    uint32_t mode;  /* enum tuning_mode */
    uint32_t cores; /* the process's share of the host's, which changes as processes come and go */
    uint32_t is_rank;
    uint32_t known_count;
    double ns_per_tick;
    char tuner[TUNING_PATH_BYTES], copies[TUNING_PATH_BYTES]; /* the library, and the folder for private copies */

    uint32_t has_started, has_failed;
    uint32_t note_count, setting_count, result_count; /* the first and last may pass their limits */
    char notes[TUNING_NOTES_MAX][TUNING_NOTE_BYTES];
    struct tuning_setting settings[TUNING_SETTINGS_MAX];
    struct tuning_result results[TUNING_CLASSES_MAX];
    struct tuning_wisdom learned[TUNING_WISDOMS_MAX];

    /* Written by the monitor. */
    struct tuning_decision known[TUNING_CLASSES_MAX];
    struct tuning_wisdom wisdoms[TUNING_WISDOMS_MAX];
};

/* A rule's `action`. For a routine, `element_bytes` holds its number in tuning/routines.h. */
enum tuning_action {
    TUNE_ROUTINE,
    TUNE_PLAN, /* for these two, `variant` is an enum transform_kind */
    TUNE_EXECUTE,
    TUNE_DESTROY,
    TUNE_SHIELD, /* left alone, with all that it calls */
    TUNE_REFINE, /* a solver that promises a bound on a residual which it has computed with BLAS */
};

enum transform_kind {
    TRANSFORM_COMPLEX,
    TRANSFORM_FROM_REAL,
    TRANSFORM_TO_REAL,
    TRANSFORM_REAL,
    TRANSFORM_AS_PLANNED, /* fftw_execute(), which names no arrays */
};

/* A rule's `flags`. */
enum {
    TUNE_BY_VALUE = 1 << 0, /* the C interface */
    TUNE_LAPACK = 1 << 1,
    TUNE_SINGLE = 1 << 2, /* fftwf */
    TUNE_AXPY = 1 << 3,   /* by which the width of the module's integers can be found */
    TUNE_SCALAPACK = 1 << 4,
    TUNE_LEVEL_3 = 1 << 5,
    TUNE_RESIDUAL = 1 << 6, /* what a solver of TUNE_REFINE computes that with */
};

static inline bool rule_is_guarded(const struct wrap_rule *rule)
{
    return rule->module == WRAP_TUNE && rule->action == TUNE_ROUTINE && !(rule->flags & TUNE_LAPACK);
}

enum {
    TUNE_OPTIONS = 4,        /* so many of a routine's options tell its classes apart */
    TUNE_ARGUMENTS_MAX = 34, /* also what is passed on to a shielded routine */
};

/* A wrapped function, as the tuner sees it. */
struct tuned_function {
    struct wrap_rule rule;
    uint32_t module;
    uint32_t guard; /* its number, or 0 */
    uint8_t code[]; /* runs the function itself */
};

/* The code of a patched module, and the flags of all its rules. */
struct tuned_module {
    uintptr_t start, end;
    unsigned flags;
};

/* What the agent does for the tuner. None of it touches vector registers. */
struct tuner_services {
    struct tuning_block *block;
    uint64_t (*call)(const void *code, const uint64_t *words, uint32_t argument_count);
    uintptr_t (*entry_of)(const struct tuned_function *function);
    const struct tuned_function *(*axpy_beside)(const struct tuned_function *function); /* or NULL */
    struct tuned_module (*module_at)(uintptr_t address);                                /* or all zeros */
};

/* Carries out a call. LANE is a word of the calling thread's that belongs to the tuner, NULL at first. */
typedef uint64_t tuner_entry(uint64_t *words, const struct tuned_function *function, void **lane, uintptr_t caller);

/* The one symbol that the tuner exports. Returns NULL if it must leave this process alone. */
tuner_entry *sonde_tuner_start(const struct tuner_services *services);

#endif
