/* Runs an experiment's trials, one after the other, and records each when it has ended. */
#ifndef SONDE_EXPERIMENT_RUNNER_H
#define SONDE_EXPERIMENT_RUNNER_H

#include "experiment/journal.h"
#include "experiment/place.h"
#include "experiment/schedule.h"

struct runner_observer {
    void (*begins)(const struct experiment *experiment, struct step step, void *data);
    bool (*keeps_going)(enum place_phase phase, void *data); /* false interrupts */
    void (*ended)(const struct experiment *experiment, const struct trial *trial, void *data);
    void *data;
};

/*
 * Goes on until the schedule stops or the observer interrupts. Fails if the folder can't be written, or the very first
 * trial can't start. Neither the trial at that moment nor an interrupted one is recorded.
 */
bool runner_run(struct journal *journal, const struct description *description, struct place *place,
                const struct runner_observer *observer, GError **error);

#endif
