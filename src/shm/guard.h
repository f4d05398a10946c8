/*
 * Guards: the short way of a BLAS call whose class is settled. The agent writes a guard's code once for each routine,
 * from its rule. The code compares a call with the few `struct guard` that the tuner keeps for that routine and thread,
 * counts it, and jumps to the library. Any other call goes on to the wrapper, so the tuner is right without guards.
 */
#ifndef SONDE_SHM_GUARD_H
#define SONDE_SHM_GUARD_H

#include <stdbool.h>
#include <stdint.h>

enum {
    GUARD_BYTES = 512, /* of code */
    GUARDS_MAX = 1024, /* routines in a process; number 0 has no guard */
};

/* Where a routine's rule has each kind of argument in its `at`. A run ends at WRAP_ABSENT, or where the next begins. */
enum {
    AT_SIZES = 0,
    AT_OPTIONS = 3,
    AT_LEADINGS = 8, /* from here on, only for BLAS */
    AT_STRIDES = 11,
    AT_SCALARS = 13, /* those that are passed by reference */
    AT_ARRAYS = 15,  /* if the rule's `variant` is not 0, the first is written */
    AT_END = 18,
};

/* One class of calls in one thread. */
struct guard {
    /* A call is of the class if it passes these three. */
    uint32_t lows[AT_OPTIONS - AT_SIZES];       /* each size is at least this, and less than twice this */
    uint32_t options[AT_LEADINGS - AT_OPTIONS]; /* a letter, or CBLAS's code */
    uintptr_t first_caller, caller_span;        /* the return address is at most the span above the first */
    struct guard *next;                         /* to try if it is not, or NULL */

    int32_t countdown; /* the call that takes it to 0 or below is timed, by the tuner */
    uint64_t *calls;

    /* Unless it stays with the program's own library, a call must also have: each leading dimension at least the size
     * that `sides` names, strides above 0, no NULL pointer, a written array that is no other, enough stack, the default
     * floating-point control, and one of these bits in its thread's `ready_ways`. */
    bool is_own;
    uint8_t sides[AT_STRIDES - AT_LEADINGS];
    uint32_t way_bits;
    const void *code;
};

/* A thread's word for the tuner is NULL, or points to this. */
struct guarded_thread {
    bool is_busy;     /* calls go straight to the program's own library, */
    bool has_nesting; /* and set this */
    uint32_t ready_ways;
    uintptr_t stack_floor, stack_span; /* the stack is enough from the floor up to the span above it */
    struct guard *firsts[GUARDS_MAX];  /* by the routine's number */
};

#endif
