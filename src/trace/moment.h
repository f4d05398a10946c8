/* A point in a thread's life as others depend on it, and the pace at which a process's recorded times are delivered. */
#ifndef SONDE_TRACE_MOMENT_H
#define SONDE_TRACE_MOMENT_H

#include "trace/model.h"

struct stretch;

struct moment {
    int64_t true_ns;  /* aligned, and after its causes */
    int64_t time_ns;  /* without the cost of recording too: what is delivered */
    int64_t ideal_ns; /* on an ideal network */
    /* The critical path to here: this stretch, and from its end on `code`. NULL unless the pass keeps accounts. */
    struct stretch *path;
    uint32_t code;
    uint32_t strand; /* NO_INDEX: there is no such moment */
};

#define NO_MOMENT ((struct moment){INT64_MIN, INT64_MIN, INT64_MIN, NULL, 0, NO_INDEX})

static inline bool moment_exists(const struct moment *moment)
{
    return moment->strand != NO_INDEX;
}

/* As delivered. */
static inline bool moment_is_later(const struct moment *moment, const struct moment *other)
{
    return moment->time_ns > other->time_ns || (moment->time_ns == other->time_ns && moment->strand < other->strand);
}

/* Makes LATEST the later of the two on each clock. Returns whether OTHER is the later as delivered. */
static inline bool moment_fold(struct moment *latest, const struct moment *other)
{
    bool is_later = moment_is_later(other, latest);
    int64_t true_ns = MAX(latest->true_ns, other->true_ns), ideal_ns = MAX(latest->ideal_ns, other->ideal_ns);
    if (is_later)
        *latest = *other;
    latest->true_ns = true_ns;
    latest->ideal_ns = ideal_ns;
    return is_later;
}

enum {
    COST_SHIFT = 8,                        /* costs are in 256ths of a nanosecond */
    MAX_CARRIED_COST = 1000 << COST_SHIFT, /* what short intervals could not take is not taken from much later ones */
    AMORTISATION_SHIFT = 7, /* a process that was put off catches up by a 128th of the time that passes */
};

/* All threads of a process share one, so that their events keep their order. Without costs or violations, all three
 * times are equal. */
struct pace {
    int64_t aligned_ns, true_ns, time_ns;
    int64_t lag_ns, lag_since_ns;
    int64_t cost, taken_ns; /* yet to be taken out, and taken so far */
};

static inline struct pace pace_at(int64_t aligned_ns)
{
    return (struct pace){.aligned_ns = aligned_ns, .true_ns = aligned_ns, .time_ns = aligned_ns};
}

static inline int64_t pace_true_ns(const struct pace *pace, int64_t aligned_ns)
{
    aligned_ns = MAX(aligned_ns, pace->aligned_ns);
    int64_t lag_ns = pace->lag_ns > 0 ? pace->lag_ns - ((aligned_ns - pace->lag_since_ns) >> AMORTISATION_SHIFT) : 0;
    return MAX(aligned_ns + MAX(lag_ns, 0), pace->true_ns);
}

static inline void pace_add_cost(struct pace *pace, int64_t cost)
{
    if (cost > 0)
        pace->cost = MIN(pace->cost, MAX_CARRIED_COST) + cost;
}

/* Returns the time to deliver. */
static inline int64_t pace_advance(struct pace *pace, int64_t aligned_ns)
{
    int64_t true_ns = pace_true_ns(pace, aligned_ns), passed_ns = true_ns - pace->true_ns;
    int64_t taken_ns = MIN(pace->cost >> COST_SHIFT, passed_ns);
    pace->cost -= taken_ns * (1 << COST_SHIFT);
    pace->taken_ns += taken_ns;
    pace->aligned_ns = MAX(aligned_ns, pace->aligned_ns);
    pace->true_ns = true_ns;
    return pace->time_ns += passed_ns - taken_ns;
}

/*
 * Ends a call that depends on CAUSE. It keeps only the time that it took after its cause, and takes that after the
 * cause as delivered; so a wait grows or shrinks with what was taken out on either side.
 */
static inline int64_t pace_follow(struct pace *pace, int64_t aligned_ns, const struct moment *cause)
{
    if (cause->true_ns > pace_true_ns(pace, aligned_ns)) {
        pace->lag_since_ns = MAX(aligned_ns, pace->aligned_ns);
        pace->lag_ns = cause->true_ns - pace->lag_since_ns;
    }
    pace->true_ns = MAX(pace->true_ns, cause->true_ns);
    pace->time_ns = MAX(pace->time_ns, cause->time_ns);
    return pace_advance(pace, aligned_ns);
}

#endif
