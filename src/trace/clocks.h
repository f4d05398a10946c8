/*
 * Aligning clocks from what must have come first. Each cause on one clock and its effect on another bound the two
 * clocks' difference from one side; the best line runs midway between the bounds from both sides.
 */
#ifndef SONDE_TRACE_CLOCKS_H
#define SONDE_TRACE_CLOCKS_H

#include "crew/parcel.h"
#include "trace/map.h"

enum {
    CLOCK_PIECES = 32 /* of the run, within each of which a clock's rate is taken as constant */
};

struct clock {
    double corrections_ns[CLOCK_PIECES + 1]; /* what is added to its times, at the pieces' ends */
    int64_t uncertainty_ns;                  /* against the first clock; -1 if nothing bounds it */
};

struct clocks {
    struct clock *each;
    uint32_t count;
    int64_t start_ns; /* of the first piece */
    double pieces_per_ns;
};

static inline double clocks_interpolate(const struct clocks *clocks, const double *values, double time_ns)
{
    double at = (time_ns - (double)clocks->start_ns) * clocks->pieces_per_ns;
    int piece = (int)CLAMP(at, 0, CLOCK_PIECES - 1);
    return values[piece] + (values[piece + 1] - values[piece]) * (at - piece);
}

/* The tightest bounds so far, for each ordered pair of clocks. They don't depend on the order of adding. */
struct evidence {
    struct map pairs;
};

/* CAUSE_NS on the clock FROM was no later than EFFECT_NS on the clock TO. */
void evidence_add(struct evidence *evidence, const struct clocks *clocks, uint32_t from, int64_t cause_ns, uint32_t to,
                  int64_t effect_ns);

/* Appends it to PARCEL. The second adds all that is in one. */
void evidence_pack(const struct evidence *evidence, GByteArray *parcel);
void evidence_unpack(struct evidence *evidence, const struct clocks *clocks, const GByteArray *parcel);
void evidence_clear(struct evidence *evidence);

/* A bound on the higher-numbered clock's lead over the other, at a time of the latter. */
struct bound {
    int64_t time_ns;
    int64_t slack_ns; /* the effect's time less the cause's */
};

/* The bounds of a pair, of which only the lower convex hull of each piece is kept. */
struct hulls {
    GArray *pieces[CLOCK_PIECES]; /* struct bound, by time; or NULL */
};

/* NULL if there are none. */
const struct hulls *evidence_hulls(const struct evidence *evidence, uint32_t from, uint32_t to);

/* Sets all corrections. A clock that nothing bounds stays as it is. */
void clocks_fit(struct clocks *clocks, const struct evidence *evidence);

#endif
