/* What `sonde compare` does with its operands: which sides are compared with which, and the verdict on them all. */
#ifndef SONDE_COMPARE_STUDY_H
#define SONDE_COMPARE_STUDY_H

#include "compare/comparison.h"
#include "compare/curves.h"

struct study {
    struct operand *operands[SIDE_COUNT]; /* B is NULL for one experiment's variants */
    GPtrArray *comparisons;               /* at least one */
    const struct comparison *leading;     /* the one with the clearest change */
    struct interval ratio;                /* of the times; the geometric mean over the comparisons */
    GPtrArray *unmatched;                 /* sides that were compared with none */
    GPtrArray *curves;                    /* of one experiment alone; else empty */
};

/*
 * A and B are as for operand_open(). Without B, A's variants are compared along the parameter BY, which may be NULL.
 * Operands that can't be compared are a G_OPTION_ERROR.
 */
struct study *study_open(const char *a, const char *b, const char *by, GError **error);
void study_free(struct study *study);

/* How many runs of each of SIDE_COUNT sides are worth reading. */
guint study_most_runs(guint side_count);

/* The variant among SIDES that SIDE is compared with along BY, which may be NULL; NULL if it is a baseline itself. */
struct side *study_baseline(const GPtrArray *sides, const struct side *side, const char *by);

/* The one of OTHERS with the name of SIDE, or its values of what varies among SIDES, as `X:old` and `X:new` have. */
struct side *study_counterpart(const GPtrArray *sides, const struct side *side, const GPtrArray *others);

/* Whether B is slower than a limit allows. From best to worst. */
enum gate {
    GATE_PASSED,
    GATE_UNDECIDED, /* the interval reaches beyond the limit, yet shows no such slowdown */
    GATE_SLOWER,
    GATE_BROKEN, /* a side has no time that counts, or B's command failed */
};

enum gate gate_of_ratio(struct interval ratio, double limit_fraction);

/* The worst over all comparisons, and in WORST the one that it is of. */
enum gate study_gate(const struct study *study, double limit_fraction, const struct comparison **worst);

#endif
