/* Where a rank's time outside MPI or OpenSHMEM went, in terms of the program's own functions. */
#ifndef SONDE_ANALYSIS_OWN_TIME_H
#define SONDE_ANALYSIS_OWN_TIME_H

#include "analysis/estimate.h"

/*
 * Sets PROCESS's dearest functions from ESTIMATE, which is of its main thread, and adds all of them to its team's.
 * HOMES has a zero for each function at the start of a file, and lasts from rank to rank.
 */
void own_time_add(struct recording *recording, struct process *process, const struct estimate *estimate,
                  uint8_t *homes);

/* Whether MODULE is MPI or OpenSHMEM, or a part of them. */
bool module_is_mpi(const struct module *module);

#endif
