/* One side of a comparison: a run, or the trials of one variant of an experiment. */
#ifndef SONDE_COMPARE_SIDE_H
#define SONDE_COMPARE_SIDE_H

#include "compare/digest.h"
#include "experiment/experiment.h"
#include "stats/interval.h"

enum measure {
    MEASURE_TIME,
    MEASURE_ENERGY,
    MEASURE_MERIT,
    MEASURE_COUNT
};

struct side {
    char *name;                          /* as it can be typed: "old", "study:ranks=2" */
    const struct experiment *experiment; /* NULL for a run */
    const struct variant *variant;
    GArray *values[MEASURE_COUNT]; /* double, by round; NAN where it failed */
    guint run_count, failed_count; /* those that count, and those that don't */
    double start_unix_s;           /* of its first trial */
    GPtrArray *runs;               /* the folders of those that count */
    char *typical_run;             /* the one nearest to the median time; NULL if none counts */

    /* After side_study(): */
    GPtrArray *digests;
    guint unreadable_count;
    struct scale scale;
    double queued_share, overhead_s; /* the means of the digests' */
    GHashTable *facts;               /* as in a digest */
};

static inline struct series side_series(const struct side *side, enum measure measure)
{
    return (struct series){(const double *)side->values[measure]->data, side->values[measure]->len};
}

static inline const struct digest *side_digest(const struct side *side, guint index)
{
    return side->digests->pdata[index];
}

/* Whether they are of one experiment, or of copies of it, so that their trials can be paired by round. */
bool sides_took_turns(const struct side *a, const struct side *b);

/* B's mean over A's. */
struct interval side_ratio(const struct side *a, const struct side *b, enum measure measure);

/* Reads up to MOST of its runs, evenly spread, unless that has been done. */
void side_study(struct side *side, guint most);

/* The value of a fact, or NULL. The side must have been studied. */
const char *side_fact(const struct side *side, const char *key);

/* What one operand names. */
struct operand {
    struct experiment *experiment; /* NULL for a run */
    GPtrArray *sides;              /* at least one */
};

/*
 * TEXT is a run, an experiment, or EXPERIMENT:WHICH, where WHICH is a variant's name, its number, or some of its
 * words. A wrong WHICH is a G_OPTION_ERROR.
 */
struct operand *operand_open(const char *text, GError **error);
void operand_free(struct operand *operand);

/* Whether TEXT is an experiment or a part of one. */
bool operand_is_experiment(const char *text);

/* The variants' names, a line for each. The caller frees it. */
char *operand_listing(const struct operand *operand);

#endif
