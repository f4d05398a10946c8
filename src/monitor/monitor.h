/* The monitor: the one process per run and host that plans patches, holds the budget, samples and writes. */
#ifndef SONDE_MONITOR_MONITOR_H
#define SONDE_MONITOR_MONITOR_H

#include <glib.h>
#include <stdbool.h>

struct job;

/* The same as below for a JOB that no `sonde run` has started, in a new run within SPOOL. */
bool monitor_serve_job(const struct job *job, const char *spool, int listener, GError **error);

/* Serves LISTENER for the run in FOLDER until the host's part of it has ended. False if it can't begin. */
bool monitor_serve(const char *folder, int listener, GError **error);

#endif
