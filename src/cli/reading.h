/* What the commands that read a run share: their options, finding the run, and the output. */
#ifndef SONDE_CLI_READING_H
#define SONDE_CLI_READING_H

#include "render/render.h"

/* The --fold option, which fills the char ** at DESTINATION. */
#define FOLD_OPTION(destination)                                                                       \
    {                                                                                                  \
        "fold", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, destination,                                        \
            "Charge a library's internals to its entry: a glob, @group, or all; repeatable", "LIBRARY" \
    }

struct usage_text {
    const char *summary, *examples;
};

/*
 * Parses the options and at most one RUN, which the caller frees. Returns 0, or says what is wrong and returns the
 * exit status. --help exits.
 */
int reading_parse(int argc, char **argv, const GOptionEntry *entries, struct usage_text text, char **run);

/* The same for a command whose operand is no run. USAGE is how --help shows it. */
int reading_parse_operand(int argc, char **argv, const GOptionEntry *entries, struct usage_text text, const char *usage,
                          char **operand);

/* The same for any number of operands; without any, *OPERANDS stays NULL. */
int reading_parse_operands(int argc, char **argv, const GOptionEntry *entries, struct usage_text text,
                           const char *usage, char ***operands);

/* Says why a run could not be read, and returns the exit status. */
int reading_fail(const GError *error);

/* If *RUN is NULL, sets it to the newest run here. Returns 0, or says that there is none and returns the status. */
int reading_choose_run(const char *command, char **run);

/*
 * If *RUN names one variant of an experiment, replaces it by that variant's typical run. Returns 0, also for what is no
 * experiment; or says what to name instead, and returns the status.
 */
int reading_resolve_variant(char **run);

/* For --top, whose TEXT may be NULL. Returns 0, or says what is wrong and returns the status. */
int reading_parse_top(const char *text, guint *rows);

/* The profile; or NULL, after saying why. */
struct profile *reading_load(const char *run, const struct profile_options *options);

/* The same with all that the ranks did. */
struct explanation *reading_explain(const char *run, const struct explanation_options *options);

/* As cli_print_summary(), for a run that has been read. */
void cli_print_explained_summary(const struct explanation *explanation, const char *run);

/* For output that has no place for them: prints the run's warnings on stderr, if it is not complete. */
void reading_warn_if_incomplete(const struct profile *profile);

/* What the terminal on FD can show, or the plain style if FD is none. */
struct style terminal_style(int fd);
int terminal_height(int fd);

/* Flushes OUT. Returns 0, or says why writing to NAME failed and returns the exit status. */
int output_flush(FILE *out, const char *name);

#endif
