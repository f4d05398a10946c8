/* Where a rank's time outside MPI or OpenSHMEM went, in terms of the program's own functions. */
#ifndef SONDE_ANALYSIS_OWN_TIME_H
#define SONDE_ANALYSIS_OWN_TIME_H

#include "analysis/estimate.h"

/* Knows whose time that of each of a profile's PATHS is. It serves the ranks of one file. */
struct owners *owners_new(struct recording *recording, const struct tree *paths);
void owners_free(struct owners *owners);

/* Sets PROCESS's dearest functions from the merged ESTIMATE of its main thread, and adds all of them to its team's. */
void own_time_add(struct owners *owners, struct process *process, const struct estimate *estimate);

/* Whether MODULE is MPI or OpenSHMEM, or a part of them. */
bool module_is_mpi(const struct module *module);

#endif
