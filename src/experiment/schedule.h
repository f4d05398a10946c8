/* Which trial comes next. It follows from the trials so far alone, so a resumed experiment goes on as it would have. */
#ifndef SONDE_EXPERIMENT_SCHEDULE_H
#define SONDE_EXPERIMENT_SCHEDULE_H

#include "experiment/experiment.h"

enum stop {
    STOP_NOT_YET,
    STOP_PRECISE,
    STOP_RUNS,
    STOP_TIME,
    STOP_FAILURES, /* no variant works */
    STOP_COUNT,
};

/* As JSON spells them. */
extern const char *const stop_names[STOP_COUNT];

struct step {
    enum stop stop;
    guint variant, round;
    bool is_warmup;
};

/*
 * Warm-ups come first. Then each round has one trial of each variant, and begins with the next variant. Unless the
 * number of runs is fixed, a variant is given up after three failures without a success.
 */
struct step schedule_next(const struct experiment *experiment);

#endif
