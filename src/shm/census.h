/* What agent and monitor agree on when there is no `sonde run`, only a spool. docs/census.md has the method. */
#ifndef SONDE_SHM_CENSUS_H
#define SONDE_SHM_CENSUS_H

#define ENV_SPOOL "SONDE_SPOOL"     /* the folder that takes the runs of all users */
#define ENV_CENSUS "SONDE_CENSUS"   /* "off" opts out, and "all" measures the system's programs too */
#define ENV_PROJECT "SONDE_PROJECT" /* goes before the scheduler's account */

#define AGENT_FILE "libsonde-agent.so"

/* The variables in which a scheduler describes a job; "" where it has none. */
struct scheduler {
    const char *name;
    const char *id, *step, *array_id, *array_index, *project, *cluster;
};

/* The first whose `id` is set counts. A step has a monitor of its own, because all its processes are killed with it. */
#define SCHEDULERS                                                                      \
    {"slurm",                                                                           \
     "SLURM_JOB_ID",                                                                    \
     "SLURM_STEP_ID",                                                                   \
     "SLURM_ARRAY_JOB_ID",                                                              \
     "SLURM_ARRAY_TASK_ID",                                                             \
     "SLURM_JOB_ACCOUNT",                                                               \
     "SLURM_CLUSTER_NAME"},                                                             \
        {"pbs", "PBS_JOBID", "", "PBS_ARRAY_ID", "PBS_ARRAY_INDEX", "PBS_ACCOUNT", ""}, \
        {"lsf", "LSB_JOBID", "", "LSB_JOBID", "LSB_JOBINDEX", "LSB_PROJECT_NAME", ""},  \
        {"flux", "FLUX_JOB_ID", "", "", "", "", ""},

#endif
