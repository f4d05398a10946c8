/* An experiment's folder, finished or not, as plain values. docs/experiments.md describes the files. */
#ifndef SONDE_EXPERIMENT_EXPERIMENT_H
#define SONDE_EXPERIMENT_EXPERIMENT_H

#include <glib.h>
#include <jansson.h>
#include <stdbool.h>
#include <stdint.h>

enum {
    EXPERIMENT_FORMAT = 1,
    VARIANTS_MAX = 10000,
};

struct named_text {
    char *name, *text;
};

/* An array of struct named_text *, which it owns. */
GPtrArray *named_texts_new(void);

/* Adds copies, or replaces the text of that name. */
void named_texts_set(GPtrArray *texts, const char *name, const char *text);

/* NULL if there is none. */
const char *named_texts_get(const GPtrArray *texts, const char *name);

/* One command with one value of each parameter. */
struct variant {
    char *name;            /* unique, and the same on every machine: "new size=30", or the command if it is alone */
    GPtrArray *parameters; /* named texts, as typed; "command" and "environment" name those, where there are several */
    char **command;
    GPtrArray *environment; /* named texts; a $NAME in them is not yet expanded */
};

enum trial_status {
    TRIAL_OK,
    TRIAL_FAILED,
    TRIAL_INCORRECT,
    TRIAL_TIMED_OUT,
    TRIAL_STATUS_COUNT,
};

/* As JSON spells them. */
extern const char *const trial_status_names[TRIAL_STATUS_COUNT];

enum trial_measure {
    TRIAL_TIME,   /* seconds: the run's wall time */
    TRIAL_ENERGY, /* joules */
    TRIAL_MERIT,
    TRIAL_CPU,    /* seconds */
    TRIAL_MEMORY, /* bytes, of the largest process */
    TRIAL_MEASURE_COUNT,
};

/* One finished execution of a variant. */
struct trial {
    guint number;  /* its place in the order of execution, from 1 */
    guint variant; /* an index */
    guint round;   /* from 0: how many trials of its variant came before, not counting warm-ups */
    guint sitting; /* from 1; each resumption begins another */
    bool is_warmup;
    enum trial_status status;
    char *reason;  /* why it is not ok; else NULL */
    int exit_code; /* 128 and more for a signal; -1 if not known */
    double start_unix_s;
    double overhead_pct;                  /* the run's own estimate of what measuring added; NAN if not known */
    double measures[TRIAL_MEASURE_COUNT]; /* NAN where not known */
    GPtrArray *results;                   /* named texts: what each check read from the output */
    GPtrArray *counters;                  /* named texts: numbers, or "" if unavailable */
    GPtrArray *place;                     /* named texts: the host, job or image */
    char *output_sha256;                  /* of stdout; NULL if that is very long */
    char *folder, *run;                   /* paths that begin with the experiment's; a failed trial may have no run */
};

enum file_role {
    FILE_INPUT,   /* declared as one */
    FILE_NAMED,   /* a script or other file that a command names */
    FILE_PROGRAM, /* an executable that a command names, or that a run saw */
    FILE_LIBRARY,
    FILE_ROLE_COUNT,
};

extern const char *const file_role_names[FILE_ROLE_COUNT];

/* A file that the results depend on. */
struct experiment_file {
    enum file_role role;
    char *name;   /* as the experiment calls it; for one that a run saw, its path */
    char *path;   /* where it was */
    char *sha256; /* in hex; "" if it could not be read */
    int64_t bytes;
    bool is_folder;  /* then its hash is that of all that it holds, if it is an input */
    bool is_written; /* the command changes it, so its hash says nothing */
    bool is_kept;    /* there is a copy, inputs/NAME */
    bool is_seen;    /* it is known from a run, and not from the description */
    bool is_opened;  /* no command names it, but trials opened it in their working folder, or wrote into it */
};

struct merit {
    char *name; /* NULL if the experiment has no figure of merit */
    char *unit; /* may be "" */
    bool is_lower_better;
};

/* How often to run each variant. */
struct repeats {
    guint warmups, least, most; /* least == most for a fixed number */
    double precision;           /* the half-width of the interval that is aimed at, as a fraction */
    double total_limit_s;       /* 0 for none */
    double patience_s;          /* the same, but it gives way to `least` */
};

struct experiment {
    char *folder; /* as it was given */
    char *id, *name, *sonde_version;
    char *reproduces;     /* the id of the experiment that this one repeats, or NULL */
    char *directory;      /* to which the description's paths were relative */
    char *source_sha256;  /* of experiment.yaml */
    GPtrArray *settings;  /* named texts: what --set gave */
    GPtrArray *options;   /* named texts: keys of the description that the command line replaced */
    bool has_own_folders; /* each trial ran in a fresh folder */
    json_t *place;        /* as place_describe() gave it */
    struct merit merit;
    struct repeats repeats;
    GPtrArray *variants; /* struct variant * */
    GPtrArray *trials;   /* struct trial *, in order */
    GPtrArray *files;    /* struct experiment_file * */
    GPtrArray *warnings; /* sentences on damage */
    guint sittings;
    bool is_finished;
};

/* Whether PATH is an experiment's folder, as opposed to a run or anything else. */
bool experiment_exists(const char *path);

/* Fails, naming FOLDER, only if that is no experiment or a newer one; of a damaged journal it keeps what is whole. */
struct experiment *experiment_read(const char *folder, GError **error);
void experiment_free(struct experiment *experiment);

/* The trials of VARIANT that may be averaged: those that are ok and no warm-up, in order. It does not own them. */
GPtrArray *experiment_counted_trials(const struct experiment *experiment, guint variant);

/* MEASURE by round, as doubles: NAN where a trial is not ok or the value not known. These make a struct series. */
GArray *experiment_values(const struct experiment *experiment, guint variant, enum trial_measure measure);

/* For those who build these values. */
struct experiment *experiment_new(const char *folder);
struct variant *variant_new(void);
void variant_free(struct variant *variant);
struct trial *trial_new(const struct experiment *experiment, guint number);
void trial_free(struct trial *trial);
void experiment_file_free(struct experiment_file *file);

#endif
