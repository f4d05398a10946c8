/* Tuning the calls of a BLAS or LAPACK routine. */
#ifndef SONDE_TUNER_SITES_H
#define SONDE_TUNER_SITES_H

#include "tuner/backends.h"

/* A routine of one of the program's libraries. */
struct site {
    struct site *next;
    const struct tuned_function *function;
    const struct host *host; /* NULL if the routine must be left alone */
    struct routine routine;
    bool has_nesting; /* it has been seen to call another wrapped routine, which must then be left alone */
    /* By instance: the routine there once it has passed its checks, and whether it has failed them. */
    const void *codes[INSTANCES_MAX];
    bool is_refused[INSTANCES_MAX];
};

/* sites.c; these need the tuner's lock. */

/* NULL if memory has run out. */
struct site *site_find(const struct tuned_function *function);

/* Loads and checks WAY for SITE, unless that has been done. False if it can't be used. */
bool site_open(struct lane *lane, struct site *site, unsigned way);

/* choices.c */

/* The class for a call that has none yet; NULL if this call is to be left alone. */
struct class *choices_begin(struct lane *lane, const struct tuned_function *function, uint64_t key,
                            const uint64_t *words, const struct floats *floats);

/* CLASS stays with the program's own library from now on. */
void choices_fix(struct class *class);

/* Learns from a timed call, and chooses the way for the next ones. */
void choices_note(struct lane *lane, struct class *class, const int64_t *sizes, uint64_t ticks,
                  const struct floats *floats);

/* workspace.c */

/* Calls CODE with as much workspace as it wants. False, with nothing done, if the call is for the program's own. */
bool workspace_call(const struct site *site, const void *code, const uint64_t *words);

#endif
