/* Reading a figure of merit from what a program wrote, and checking that it computed the right thing. */
#ifndef SONDE_EXPERIMENT_CHECKS_H
#define SONDE_EXPERIMENT_CHECKS_H

#include "experiment/experiment.h"
#include "experiment/placeholders.h"

struct check {
    char *name;
    char *sought;  /* as it was typed */
    GRegex *regex; /* for a line; its first group, if any, is the value */
    char *file;    /* within the working folder; NULL for the output */
    char *equals;  /* or NULL */
    double tolerance, least, most;
    bool is_merit, is_forbidden, takes_every;
};

/* Adds to CHECKS, of struct check *, all that NODE describes. */
bool checks_parse(const struct scope *scope, const struct node *node, GPtrArray *checks, GError **error);

/* The same for the figure of merit. MERIT is filled if it has no name yet. */
bool checks_parse_merit(const struct scope *scope, const struct node *node, GPtrArray *checks, struct merit *merit,
                        GError **error);
void check_free(struct check *check);

/* Whether the value is only noted, and held against nothing. */
bool check_only_notes(const struct check *check);

/*
 * Reads the files, which may be of any size and hold any bytes, and sets TRIAL's results and figure of merit. If a
 * check fails, the trial becomes incorrect. OUTPUTS are the paths of stdout and stderr.
 */
void checks_apply(const GPtrArray *checks, const char *const outputs[2], const char *directory, struct trial *trial);

/* The last line of the file at PATH that says anything, shortened; or NULL. */
char *checks_last_line(const char *path);

#endif
