/* What the parts that read a description share. */
#ifndef SONDE_EXPERIMENT_DESCRIPTION_KEYS_H
#define SONDE_EXPERIMENT_DESCRIPTION_KEYS_H

#include "experiment/description.h"
#include "experiment/matrix.h"

enum description_key {
    KEY_COMMAND,
    KEY_COMMANDS,
    KEY_NAME,
    KEY_DESCRIPTION,
    KEY_SHELL,
    KEY_PATHS,
    KEY_PARAMETERS,
    KEY_ENVIRONMENT,
    KEY_ENVIRONMENTS,
    KEY_INPUTS,
    KEY_DIRECTORY,
    KEY_MERIT,
    KEY_CHECKS,
    KEY_EXIT_CODES,
    KEY_TIME_LIMIT,
    KEY_COUNTERS,
    KEY_BUDGET,
    KEY_FUNCTIONS,
    KEY_EXCLUDE,
    KEY_TRACE,
    KEY_TUNE,
    KEY_WARMUP, /* from here on they say how often to run */
    KEY_RUNS,
    KEY_MIN_RUNS,
    KEY_MAX_RUNS,
    KEY_PRECISION,
    KEY_TOTAL_TIME_LIMIT,
    KEY_COUNT,
};

struct draft {
    const struct description_request *request;
    struct description *description;
    struct outline outline;
    const struct node *keys[KEY_COUNT];
    struct matrix matrix;
    GHashTable *used; /* the names of the placeholders */
};

/* Adds the variant and the recipe of the matrix's combination number INDEX. */
bool draft_add_recipe(struct draft *draft, guint index, GError **error);
void recipe_free(struct recipe *recipe);

/* TEXT came from NODE. "none" is 0. */
bool draft_read_limit(const struct node *node, const char *text, double *limit_s, GError **error);

#endif
