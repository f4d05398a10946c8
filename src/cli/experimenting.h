/* What `sonde bench` and `sonde reproduce` share, and printing an experiment. */
#ifndef SONDE_CLI_EXPERIMENTING_H
#define SONDE_CLI_EXPERIMENTING_H

#include "cli/reading.h"
#include "experiment/runner.h"

enum experiment_output {
    OUTPUT_TEXT,
    OUTPUT_JSON,
    OUTPUT_CSV,
    OUTPUT_TRIALS_CSV,
    OUTPUT_MARKDOWN,
};

enum {
    KEY_OPTION_COUNT = 9
};

struct experiment_options {
    char *folder;
    char **settings;
    char *keys[KEY_OPTION_COUNT];
    struct place_request place;
    gboolean json, is_dry, is_quiet;
    char **operands; /* those before `--` */
};

/* Parses ARGV, which holds no `--`, with the command's own ENTRIES. Returns 0, or says why not and returns the status.
 */
int experimenting_parse(int argc, char **argv, const GOptionEntry *entries, struct usage_text text, const char *usage,
                        struct experiment_options *options);
void experimenting_clear(struct experiment_options *options);

/* Adds --set and the options that stand for keys to REQUEST's named texts. Returns 0 or the status. */
int experimenting_take_options(const struct experiment_options *options, struct description_request *request);

/* The description; or NULL, after saying what is wrong in FILE, which may be NULL. Sets *STATUS. */
struct description *experimenting_describe(const struct description_request *request, const char *file, int *status);

/* A name for a new folder, in PARENT unless that is NULL. */
char *experimenting_new_folder(const char *parent, const char *command, const char *name);

/* An unfinished experiment in the current folder that is like WANTED, or NULL. */
struct experiment *experimenting_find_unfinished(const struct experiment *wanted);

/* The experiment in the current folder that was written last, if that is later than its newest run; else NULL. */
char *experimenting_find_newest(void);

/* Says what failed, and returns the status. */
int experimenting_fail(const GError *error);

/*
 * Runs the experiment in FOLDER, showing progress on stderr. Returns its journal; or NULL, after saying why. If it was
 * interrupted, the process ends by that signal.
 */
struct journal *experimenting_run(const struct description *description, const char *folder, struct place *place,
                                  bool is_quiet);

/* Returns 0 or the status of a failure to print. *HAS_BAD_TRIALS is set unless it is NULL. */
int experimenting_print(const struct experiment *experiment, enum experiment_output output, bool *has_bad_trials);
int experimenting_print_folder(const char *folder, enum experiment_output output);

/* Takes ROOT over. */
void experimenting_print_json(json_t *root);

#endif
