/* A monitor that no `sonde run` has started, and that writes a part of a job into the site's spool. */
#ifndef SONDE_MONITOR_JOB_H
#define SONDE_MONITOR_JOB_H

#include "store/writer.h"

#include <glib.h>
#include <stdbool.h>

enum {
    JOB_LINGER_MS = 2000 /* how long the monitor waits for the job's next program */
};

/* All that the run keeps of the environment. What is not known is "". */
struct job {
    const char *scheduler, *id, *step, *array_id, *array_index, *project, *cluster;
};

/* From ENVIRONMENT. Without a scheduler, the job is the SESSION on this host. The texts last for good. */
struct job job_identify(char **environment, const char *session);

void job_describe(const struct job *job, struct batch *batch);

/* Makes a new run in SPOOL that only this user can enter, and makes it the current folder. */
bool job_enter_run(const struct job *job, const char *spool, GError **error);

/* Removes the run that is the current folder. */
void job_discard_run(void);

/* Turns agents away for a while, which costs them less than starting a monitor each. */
void job_refuse_all(int listener);

#endif
