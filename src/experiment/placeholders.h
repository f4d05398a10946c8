/* Putting values in for {name}. A value never becomes syntax: not of a shell, a pattern or a variable's text. */
#ifndef SONDE_EXPERIMENT_PLACEHOLDERS_H
#define SONDE_EXPERIMENT_PLACEHOLDERS_H

#include "experiment/outline.h"

struct scope {
    GPtrArray *values; /* named texts */
    GHashTable *used;  /* gets the names that were put in */
};

enum filling {
    FILLING_PLAIN,
    FILLING_PATTERN,  /* values are escaped, and what is not a known name stays, like \p{L} */
    FILLING_VARIABLE, /* the dollars of values are doubled */
};

bool placeholder_is_name(const char *text);

/* The text of NODE, which must be one. NULL on failure. */
char *placeholders_fill(const struct scope *scope, const struct node *node, enum filling filling, GError **error);

/* The words of a list, or of a text split as a shell would split it. */
char **placeholders_fill_words(const struct scope *scope, const struct node *node, GError **error);

/* The words that run NODE with /bin/sh. Values that are not plain are passed as $1, $2 and so on. */
char **placeholders_fill_script(const struct scope *scope, const struct node *node, GError **error);

/* TEXT so written that only the placeholders among the named texts KEPT are filled. */
char *placeholders_escape(const char *text, const GPtrArray *kept);

/* TEXT with $NAME and ${NAME} from this process's environment, and $$ as a dollar. */
char *placeholders_expand_variables(const char *text);

/* Whether COMMAND has a variable, a tilde or a star outside quotes. */
bool placeholders_expects_shell(const struct node *command);

#endif
