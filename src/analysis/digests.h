/* The digests of a run's files in their order, made by this process's threads and by the other tasks of its crew. */
#ifndef SONDE_ANALYSIS_DIGESTS_H
#define SONDE_ANALYSIS_DIGESTS_H

#include "analysis/digest.h"

struct digests;

/* READER is divided, and like OPTIONS outlasts them. */
struct digests *digests_start(const char *run, struct reader *reader, const struct profile_options *options);

/* NULL after the last. The caller unrefs it. */
GBytes *digests_next(struct digests *digests);

/* After the last. */
void digests_finish(struct digests *digests);

/* Makes this task's share of them for the leader. */
void digests_help(const char *run, struct reader *reader, const struct profile_options *options);

#endif
