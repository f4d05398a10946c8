/* The unwinders that may run in a process, and whether all of them can pass a timed call. */
#ifndef SONDE_MONITOR_UNWINDERS_H
#define SONDE_MONITOR_UNWINDERS_H

#include "plan/image.h"

/* All zeros for a process without modules. */
struct unwinders {
    const char *holders[UNWINDER_COUNT]; /* by kind, the name of a module with one that may run, or NULL */
    enum image_unwinder shared;          /* the first that is exported, to which libraries bind */
    bool shared_is_global;               /* it came at the start, so libraries that come later bind to it too */
    bool throws;                         /* there is a C++ runtime */
    bool hides_nongnu;                   /* a module has that for its own exceptions */
};

struct unwinder_source {
    const char *name; /* must outlive the unwinders */
    enum image_unwinder exported, hidden;
    bool is_library; /* nothing but an unwinder, which therefore runs only if others bind to it */
    bool is_at_start;
};

/* Modules must be added in the loader's order. */
void unwinders_add(struct unwinders *unwinders, struct unwinder_source source);

/* Why no call may be timed, as what follows "because", or NULL. The caller frees it. */
char *unwinders_objection(const struct unwinders *unwinders, bool thunks_suit_llvm);

/* Whether the thunks' unwind rule must be the one for libgcc, which is not right for others. */
bool unwinders_want_libgcc_rule(const struct unwinders *unwinders);

#endif
