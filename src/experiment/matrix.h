/* The axes along which an experiment's variants differ. Private to description.c. */
#ifndef SONDE_EXPERIMENT_MATRIX_H
#define SONDE_EXPERIMENT_MATRIX_H

#include "experiment/outline.h"

enum axis_kind {
    AXIS_COMMAND,
    AXIS_ENVIRONMENT, /* named sets of variables */
    AXIS_VARIABLE,
    AXIS_PARAMETER,
};

struct choice {
    char *text;                 /* the value, or the name of the command or the set */
    const struct node *node;    /* the command; or the variable's value */
    const struct node *further; /* a map of the variables or values that it brings with it; or NULL */
};

struct axis {
    enum axis_kind kind;
    const char *name;
    const struct node *key;
    GArray *choices; /* struct choice */
};

struct matrix {
    struct outline *outline;
    GPtrArray *settings;   /* named texts */
    GPtrArray *axes;       /* struct axis * */
    GPtrArray *companions; /* the names of the values that come with others */
};

struct matrix matrix_new(struct outline *outline, GPtrArray *settings);
void matrix_clear(struct matrix *matrix);

/* Each adds axes. NODE may be NULL. */
bool matrix_add_command(struct matrix *matrix, const struct node *node, GError **error);
bool matrix_add_commands(struct matrix *matrix, const struct node *node, GError **error);
bool matrix_add_environments(struct matrix *matrix, const struct node *node, GError **error);
bool matrix_add_variables(struct matrix *matrix, const struct node *node, GError **error);
bool matrix_add_parameters(struct matrix *matrix, const struct node *node, GError **error);

/* The number of combinations, or more than VARIANTS_MAX. */
guint matrix_size(const struct matrix *matrix);

/* What combination number VARIANT has on an axis. The last axis changes fastest. */
const struct choice *matrix_choice(const struct matrix *matrix, guint variant, guint axis);

#endif
