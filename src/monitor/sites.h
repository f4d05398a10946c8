/* A thread's calls of MPI and OpenSHMEM: naming their sites, and turning what has changed into rows. */
#ifndef SONDE_MONITOR_SITES_H
#define SONDE_MONITOR_SITES_H

#include "monitor/track.h"

struct sites;

void sites_free(struct sites *sites);

/* Gives ids to new sites, whose callers must still be mapped. */
void sites_resolve(struct track *track);

/* The id of the thread's site NUMBER, or 0. */
uint32_t sites_id(struct track *track, uint32_t number);

/* The track must have its id. */
void sites_write(struct track *track, struct batch *rows, uint64_t now_ticks, enum track_writing writing);

/* What wrappers had cost the thread at the last writing. */
double sites_cost_s(const struct track *track);
double sites_polling_cost_s(const struct track *track); /* a part of that */

/* What recording costs, in ticks, going by the process's probes. */
struct wrapper_costs {
    double call_inner, call_outer, repeat, function;
};

struct wrapper_costs wrapper_costs_of(const struct process *process);

#endif
