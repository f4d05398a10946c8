/* What an experiment's YAML file asks for, with the command line's values put in. docs/experiments.md has the keys. */
#ifndef SONDE_EXPERIMENT_DESCRIPTION_H
#define SONDE_EXPERIMENT_DESCRIPTION_H

#include "experiment/checks.h"

enum {
    DESCRIPTION_BYTES_MAX = 1 << 20,
    EXIT_CODE_COUNT = 256,
};

struct description_request {
    const char *source;
    size_t size;
    const char *name;      /* of the experiment, unless the file gives one */
    const char *directory; /* absolute; the file's paths are relative to it */
    GPtrArray *settings;   /* named texts: --set. Paths among them are relative to the current folder */
    GPtrArray *options;    /* named texts: keys that replace the file's */
    bool insists_on_own_folders;
};

/* How to run a variant, beyond what is recorded of it. */
struct recipe {
    struct variant *variant; /* the experiment's */
    guint command_line;
    bool is_script;
    GPtrArray *run_options; /* of `sonde run`, and a NULL */
    GPtrArray *inputs;      /* named texts: paths or globs, by the name in the working folder that they get */
    GPtrArray *checks;      /* struct check * */
    GPtrArray *needs;       /* see supplies.h */
    bool accepts_exit[EXIT_CODE_COUNT];
    double limit_s; /* 0 for none */
};

struct description {
    struct experiment *experiment; /* without a folder, files or trials */
    char *source;
    size_t size;
    char *base; /* absolute: where the commands run, unless each trial has its own folder, and their files are */
    GPtrArray *origins; /* see supplies.h */
    GPtrArray *paths;   /* named texts: absolute, or names to be found in PATH */
    GPtrArray *recipes; /* struct recipe *, by variant */
    GPtrArray *warnings;
};

/* Touches no file. A mistake is an OUTLINE_ERROR, with its line and a suggestion. */
struct description *description_parse(const struct description_request *request, GError **error);
void description_free(struct description *description);

/* The text of a description of COMMANDS, each a char **, whose parameters are the named texts SETTINGS. */
char *description_of_commands(const GPtrArray *commands, char **inputs, const GPtrArray *settings);

/* Whether the option KEY only says how often to run, so that it may change when an experiment is resumed. */
bool description_option_is_repeats(const char *key);

/* WORDS as one would type them. */
char *description_command_line(char *const *words);

#endif
