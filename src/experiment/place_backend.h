/* What the files place*.c share. A backend is one file and one row of the table in place.c. */
#ifndef SONDE_EXPERIMENT_PLACE_BACKEND_H
#define SONDE_EXPERIMENT_PLACE_BACKEND_H

#include "experiment/place.h"

#include <sys/stat.h>

#define PLACE_SCRIPT "job.sh"

struct place {
    const struct place_backend *backend;
    const struct place_backend *engine; /* of the container: the backend itself, one within Slurm's jobs, or NULL */
    struct place_request request;       /* a copy with the defaults filled in, and the image as it was found */
    GPtrArray *options;                 /* the request's, as words */
    char *sonde;                        /* its path within the place */
    char *image_file;                   /* Apptainer's, and how it was when it was hashed */
    struct stat image_status;
    bool is_rootless;   /* Docker's daemon */
    bool lacks_perfmon; /* the engine or the kernel refuses that capability */
};

/* How a trial is going. It is in memory that the runner shares with the keeper. */
struct place_progress {
    _Atomic bool has_started;
    enum place_ending ending;
    int exit_code;
    double waited_s;
    char reason[1024], job[64], nodes[1024];
};

/*
 * A trial as its keeper sees it. The keeper is a child of the runner and outlives it, so a trial is tidied away even if
 * the runner is killed. All of a trial's processes on this host descend from the keeper.
 */
struct place_job {
    const struct place *place;
    const struct place_trial *trial;
    const char *name; /* of the job or container; no other has it */
    struct place_progress *progress;
    int runner; /* a pipe that is closed when the runner wants the trial ended, or has died */
    gint64 created_us, started_us;
};

struct place_backend {
    const char *name;
    const char *program; /* that it needs, or NULL */
    bool has_daemon;     /* other processes than the program's run the container */
    /* Finds the image, and sets the request's image_id and image_digest. NULL where there is no image. */
    bool (*find_image)(struct place *place, bool may_pull, GError **error);
    /* Adds the words that start `env` in the container, which sees MOUNTS. */
    bool (*add_engine)(const struct place_job *job, const GPtrArray *mounts, GPtrArray *words, GError **error);
    /* In the keeper: runs the trial until it ends or place_job_goes_on() says no. False if it could not be started. */
    bool (*run)(struct place_job *job, GError **error);
    /* Removes the job or container NAME, if there is one. May be NULL. */
    void (*remove)(const char *name);
};

extern const struct place_backend place_local, place_sbatch, place_srun, place_docker, place_podman, place_apptainer,
    place_buildah;

/* place.c */

const struct place_backend *place_backend_find(const char *name);

/* place_tools.c: command lines, as arrays that own their words */

bool place_fail(GError **error, const char *format, ...) G_GNUC_PRINTF(2, 3);
GPtrArray *place_words(const char *first, ...) G_GNUC_NULL_TERMINATED;
void place_add(GPtrArray *words, const char *format, ...) G_GNUC_PRINTF(2, 3);
void place_add_list(GPtrArray *words, char *const *list);
void place_add_words(GPtrArray *words, const GPtrArray *more);

/* Adds `sonde run ... -- COMMAND`. */
void place_add_sonde(GPtrArray *words, const struct place_job *job);

/* Runs a tool and frees WORDS. Returns its output, or NULL with its last words in ERROR. */
char *place_ask(GPtrArray *words, GError **error);

/* The last few lines of TEXT as one printable line, and the same of a file's. */
char *place_last_words(const char *text);
char *place_last_words_of(const char *path);

/* Whether FOLDER has NAME now, even if another host has just made it. */
bool place_folder_has(const char *folder, const char *name);

/* place_keeper.c */

char *place_new_name(void);

/* Waits for up to PAUSE_MS. False once the trial must be ended, with the reason in the progress. */
bool place_job_goes_on(struct place_job *job, int pause_ms);

/* place_process.c */

struct place_process {
    const GPtrArray *words;
    const char *directory;
    char **environment; /* NAME=VALUE, on top of ours */
    bool has_helpers;   /* it leaves processes that must live on */
    /* If not NULL, it is called now and then. False ends the process. */
    bool (*is_worth_waiting)(struct place_job *job, void *data);
    void *data;
};

/* Runs PROCESS with the trial's output files, sets the exit code, and ends all that it has started. */
bool place_process_run(struct place_job *job, const struct place_process *process, GError **error);

/* place_container.c */

/* "nvidia", "amd" or "none", by the devices under DEVICES, which is /dev. */
const char *place_gpu_vendor(const char *devices);

/* Chooses the engine if there is none, finds the image, and sonde within it. */
bool place_container_open(struct place *place, GError **error);

/* Tries the pinned image, its digest, and then its name, with FIND, which takes any of these. */
bool place_container_find(struct place *place, bool may_pull,
                          bool (*find)(struct place *place, const char *reference, GError **error), GError **error);

/* Sets the request's image_id and image_digest. Without a DIGEST, the image was never in a registry, and its id serves.
 */
bool place_container_record(struct place *place, const char *id, const char *digest, GError **error);

/* The whole command line of the trial in its container, or NULL. */
GPtrArray *place_container_words(const struct place_job *job, GError **error);
bool place_container_run(struct place_job *job, GError **error);

/* The paths to mount for TRIAL, none within another. */
GPtrArray *place_container_mounts(const struct place_trial *trial, char **asked_for);

/* Adds --mount=type=bind,..., as Docker, Podman and Apptainer take it. */
void place_add_mounts(GPtrArray *words, const GPtrArray *mounts);

/* A folder of sonde's cache, which is made if need be. */
char *place_cache_folder(const char *name, GError **error);

/* The variables by which a user or Slurm chooses GPUs. */
extern const char *const place_gpu_variables[];

/* place_slurm.c */

struct place_shape {
    bool has_launcher; /* the command starts its tasks itself */
    unsigned tasks, threads;
};

/* What a trial needs of a cluster, as far as its command and OMP_NUM_THREADS say. */
struct place_shape place_shape_of(char **command, char **environment);

#endif
