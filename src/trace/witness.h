/*
 * Seeing every event while a trace is analysed, with what the analysis finds about it. Unlike trace_read(), this costs
 * no second pass, but only the events of each thread are in order.
 */
#ifndef SONDE_TRACE_WITNESS_H
#define SONDE_TRACE_WITNESS_H

#include "crew/squad.h"
#include "trace/waits.h"

enum {
    SIGHTING_DEPENDENCE = EVENT_KIND_COUNT /* a kind: after a call and its details, something that it waited for */
};

enum sighting_flag {
    SIGHTING_ESTIMATED = 1 << 0,   /* a call whose `inside_ns` is extrapolated */
    SIGHTING_IS_LOCAL = 1 << 1,    /* a call that leaves a spin as it is */
    SIGHTING_SPINS = 1 << 2,       /* failed polls, which a later call may find to have been waiting */
    SIGHTING_BEGINS_SPIN = 1 << 3, /* and no call will find that of earlier ones */
    SIGHTING_BETWEEN_PES = 1 << 4, /* a detail with EVENT_BETWEEN_PES */
    SIGHTING_IS_TIGHT = 1 << 5,    /* a dependence: the time between the polls was waiting too */
    SIGHTING_HOPS = 1 << 6,        /* a dependence: the thread's critical path is now that of `other` at `time_ns` */
};

/* An event as trace_read() delivers it. Sends that were cancelled are left out. */
struct sighting {
    int64_t time_ns; /* of a matched receive or a dependence: when the call of `other` began */
    union {
        struct {
            int64_t end_ns, inside_ns, count;
        };
        struct { /* a detail */
            int64_t bytes;
            int32_t peer, tag;
        };
        struct {                /* a dependence */
            int64_t blocked_ns; /* of the call, after what it has waited already */
            int64_t spun_ns;    /* of the spin before the call, from its start */
        };
    };
    uint32_t thread;
    union {
        uint32_t subject;
        uint32_t other; /* the thread that sent, or was waited for; UINT32_MAX if there is none */
    };
    uint8_t kind;  /* enum event_kind */
    uint8_t flags; /* enum sighting_flag */
    uint8_t wait;  /* of a dependence: enum wait_kind */
};

/* It never ends within a call. All zeros is empty. */
struct sightings {
    struct sighting *each;
    size_t count, capacity;
};

/* Each function gets `data`. In a squad, each member's witness sees the threads of that member. */
struct trace_witness {
    void *data;
    /*
     * Told now and then what FRACTION of the trace has been read to align several clocks, before all else. Several
     * threads may call it at once. Returning false ends that, and the times then mean nothing.
     */
    bool (*survey)(void *data, double fraction);
    /* If the squad breaks, the leader's gets it again after `settle`, and must forget what it has seen. */
    void (*begin)(void *data, const struct trace *trace);
    /*
     * Takes BATCH and leaves an empty one, which may have room. Several threads may call it at once. Returning false
     * ends the analysis, whose values then mean nothing.
     */
    bool (*take)(void *data, struct sightings *batch);
    /* No more will come. The leader's is told so once all others have returned from it, or the squad has broken. */
    void (*settle)(void *data);
    /* Only the leader's. */
    void (*end)(void *data, const struct trace *trace, const struct trace_analysis *analysis);
};

/* That which analyses TRACE, or NULL. */
struct squad *trace_squad(const struct trace *trace);

/* Does a member's part in all that the leader of SQUAD analyses, with WITNESS wherever that has one. */
void trace_help(struct squad *squad, const struct trace_witness *witness);

/* How many events THREAD's file claims to have. */
uint64_t trace_count_events(const struct trace *trace, uint32_t thread);

#endif
