/*
 * Where the trials of an experiment run: here, through Slurm, or in a container. A trial is `sonde run -- COMMAND`, and
 * sonde runs within the place. So the run's own wall time holds neither a wait in a queue nor a container's start, and
 * is the only time that may be reported as the program's.
 */
#ifndef SONDE_EXPERIMENT_PLACE_H
#define SONDE_EXPERIMENT_PLACE_H

#include <glib.h>
#include <jansson.h>
#include <stdbool.h>

/* What the user asks for. All may be NULL. */
struct place_request {
    char *name;                    /* one of place_names; without one, "local", or with an image "container" */
    char *image;                   /* a container's */
    char *gpus;                    /* whose GPUs a container gets: nvidia, amd or none; by default this host's */
    char **options;                /* further arguments of sbatch, srun or the container engine */
    char **mounts;                 /* further folders that a container sees, under the same paths */
    char *image_id, *image_digest; /* of an earlier experiment, whose image is taken if it can still be had */
};

extern const char *const place_names[]; /* ends with NULL */

/* Adds --on, --image, --gpus, --place-option and --mount, which fill REQUEST. */
void place_add_options(GOptionContext *context, struct place_request *request);
void place_request_clear(struct place_request *request);

/* What REQUEST gives, under the keys of place_describe(). */
json_t *place_request_json(const struct place_request *request);

/*
 * Fills REQUEST from what place_describe() gave, if it names neither a place nor an image. Where the images then have
 * the same name, it pins the described one. Takes any JSON.
 */
void place_request_from_json(struct place_request *request, const json_t *description);

struct place;

/*
 * Checks that the place can be used, and pins the image, so that all trials get the same one whatever happens to its
 * tag. A wrong request is a G_OPTION_ERROR. Errors name the way out.
 */
struct place *place_open(const struct place_request *request, GError **error);
void place_close(struct place *place);

/* A new object: name, and where they apply image, image_id, image_digest, gpus, options[] and mounts[]. */
json_t *place_describe(const struct place *place);

/* Whether commands are found in an image, so that this host's files of the same names say nothing about them. */
bool place_has_image(const struct place *place);

enum place_phase {
    PLACE_WAITING, /* in a queue, or for a container to start */
    PLACE_RUNNING,
};

/* Paths are absolute. Lists end with NULL, or are NULL. */
struct place_trial {
    char **run_options; /* of `sonde run`, besides -o and --quiet */
    char **command;
    char **environment;    /* NAME=VALUE, on top of ours, or of the image's */
    char **paths;          /* files and folders that the command needs, which a container must see */
    const char *directory; /* the command's working directory */
    const char *folder;    /* an existing folder of this trial alone, in which the place may keep files named job* */
    const char *run;       /* the run's folder, which does not exist yet */
    const char *out, *err; /* the files that get the command's output; its input is empty */
    double limit_s;        /* from the command's start; 0 for none */
    bool has_secrets;      /* its variables may hold some, so they must not stay in any file */
    /* If not NULL, it is called some ten times a second. False ends the trial, as for Ctrl-C. */
    bool (*keeps_going)(enum place_phase phase, void *data);
    void *data;
};

enum place_ending {
    PLACE_ENDED,       /* by itself */
    PLACE_TIMED_OUT,   /* at limit_s */
    PLACE_INTERRUPTED, /* by keeps_going() */
    PLACE_NOT_STARTED, /* there is no run: the job was refused, the command does not exist, ... */
};

struct place_outcome {
    enum place_ending ending;
    int exit_code;   /* of PLACE_ENDED; 128 plus the number of a signal */
    char *reason;    /* of PLACE_NOT_STARTED, in the words of whoever refused */
    char *job;       /* Slurm's job id, or NULL */
    char *nodes;     /* Slurm's list of nodes, or NULL */
    double waited_s; /* roughly how long it took until the command started */
};

/*
 * Runs TRIAL to its end, and leaves no process, job or container behind. The trial is in a session of its own, so
 * the terminal's Ctrl-C reaches only the caller, who passes it on through keeps_going().
 */
void place_run(struct place *place, const struct place_trial *trial, struct place_outcome *outcome);
void place_outcome_clear(struct place_outcome *outcome);

/* Ends the job or container of a trial whose host went down, or waits until it has been ended. Call it before deleting
 * an unfinished trial's FOLDER.
 */
void place_abandon(const char *folder);

#endif
