/* Two sides compared, as the plain values that text, JSON and the viewer render. docs/comparing.md has the methods. */
#ifndef SONDE_COMPARE_COMPARISON_H
#define SONDE_COMPARE_COMPARISON_H

#include "compare/side.h"

enum {
    SIDE_A,
    SIDE_B,
    SIDE_COUNT
};

/* A name's mean over the runs of one side. */
struct account {
    bool is_present;
    const char *module, *engine; /* as in struct charge */
    struct figure time;          /* its interval holds the spread between runs too */
    double noise_ns;             /* how far chance alone reaches, without what the method of estimating may miss */
    double parts_ns[PART_COUNT];
    struct count calls;
};

/* A function, MPI call, kernel or the like on both sides. Its texts are interned. */
struct contrast {
    enum charge_kind kind;
    const char *name, *hint;
    struct account sides[SIDE_COUNT];
    double change_ns;
    double share;   /* of the change in wall time; NAN if that has not changed */
    bool is_likely; /* the change is beyond the noise of both sides */
    bool is_clear;  /* and beyond their whole intervals */
};

/* A fact, which may be the same on both sides. It owns its texts; a value is NULL where a side lacks it. */
struct difference {
    char *what, *values[SIDE_COUNT];
    const char *kind;              /* "library", "program", "input", "setting", "scale" or "machine" */
    int weight;                    /* how likely it is to be the cause */
    char *phrase;                  /* "libblas.so.3 differs", if its name alone won't do */
    double share;                  /* of the change in wall time that passed in a library or program; else NAN */
    const struct contrast *blamed; /* the function with most of that, or NULL */
};

#define OVERHEAD_FACT "sonde's own overhead"

/* From this weight on, a difference is worth a mention in a sentence. */
#define WEIGHT_LIKELY 40

/* From this one on, even beside a binary that is blamed. */
#define WEIGHT_RIVAL 70

/* Of the time, spent waiting for a CPU. */
#define QUEUED_NOTABLE_SHARE 0.15

/* That of ranks and threads. Only a binary in which much of the change passed weighs more. */
#define WEIGHT_SCALE 90

enum shortfall_cause {
    SHORTFALL_STARTUP,
    SHORTFALL_SERIAL,
    SHORTFALL_EXTRA,
    SHORTFALL_IMBALANCE,
    SHORTFALL_COMMUNICATION,
    SHORTFALL_CAUSE_COUNT
};

/* One function's part in a loss. */
struct shortfall_part {
    const char *name, *hint;
    double time_s;
    double time_ratio, calls_ratio; /* the larger side's sum over the smaller's; NAN if not known */
};

struct shortfall {
    enum shortfall_cause cause;
    double time_s; /* of the larger side's wall time; negative for a gain */
    GArray *parts; /* the largest first; they leave out what is within noise */
};

/* From the side with fewer ranks times threads to that with more. */
struct scaling {
    int smaller; /* SIDE_A or SIDE_B */
    struct interval speedup;
    double ideal_speedup, efficiency, shortfall_s;
    double work_ratio;                              /* computing, summed over ranks and threads */
    struct shortfall losses[SHORTFALL_CAUSE_COUNT]; /* the largest first; they add up to the shortfall */
};

struct measured_change {
    struct interval sides[SIDE_COUNT], ratio;
};

struct comparison {
    const struct side *sides[SIDE_COUNT];
    bool is_paired;
    struct measured_change measures[MEASURE_COUNT];
    GArray *contrasts;       /* the largest change first */
    GArray *differences;     /* the likely causes first */
    GArray *agreements;      /* struct difference: the other facts, by name */
    struct scaling *scaling; /* NULL at equal scales */
    GPtrArray *warnings;
};

/* Studies both sides, which must outlast the result, by at most MOST_RUNS of each. */
struct comparison *comparison_new(struct side *a, struct side *b, guint most_runs);
void comparison_free(struct comparison *comparison);

/* Whether the time has changed enough to ask why. */
bool comparison_has_changed(const struct comparison *comparison);

/* Whether sonde itself held up one side so much longer than the other that the ratio misleads. */
bool comparison_is_distorted(const struct comparison *comparison);

/* What accounts best for a change, or NULL. */
const struct contrast *comparison_blame(const struct comparison *comparison);

/* The program or library that differs and holds much of the change, or NULL. */
const struct difference *comparison_blamed_binary(const struct comparison *comparison);

static inline const struct contrast *contrast_at(const struct comparison *comparison, guint index)
{
    return &g_array_index(comparison->contrasts, struct contrast, index);
}

/* B's calls over A's; NAN unless both are exact. */
double contrast_calls_ratio(const struct contrast *contrast);

/* Whether it mostly slept while other threads of its process worked, as in pthread_join(). */
bool contrast_is_asleep(const struct contrast *contrast);

/* The steps of comparison_new(), in their order. */
GArray *contrasts_of(const struct comparison *comparison);
void differences_find(struct comparison *comparison);
void differences_add_binaries(const struct comparison *comparison, GArray *facts);
struct scaling *scaling_of(const struct comparison *comparison);
void scaling_free(struct scaling *scaling);

/* The build ID of the program or library NAME, or NULL. */
const char *side_build_id(const struct side *side, const char *name);

#endif
