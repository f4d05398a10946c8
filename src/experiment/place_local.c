/* Trials on this host, which may be the first of a Slurm job's. */
#include "experiment/place_backend.h"

static bool run(struct place_job *job, GError **error)
{
    g_strlcpy(job->progress->job, g_getenv("SLURM_JOB_ID") ?: "", sizeof job->progress->job);
    g_strlcpy(job->progress->nodes, g_getenv("SLURM_JOB_NODELIST") ?: "", sizeof job->progress->nodes);
    g_autoptr(GPtrArray) words = place_words(NULL, NULL);
    place_add_sonde(words, job);
    const struct place_process process = {
        .words = words, .directory = job->trial->directory, .environment = job->trial->environment};
    return place_process_run(job, &process, error);
}

const struct place_backend place_local = {.name = "local", .run = run};
