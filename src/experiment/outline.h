/* A YAML text as a tree whose scalars stay as they were typed: `no`, `010` and `1.10` are texts like any other. */
#ifndef SONDE_EXPERIMENT_OUTLINE_H
#define SONDE_EXPERIMENT_OUTLINE_H

#include <glib.h>
#include <stdbool.h>

enum node_kind {
    NODE_TEXT,
    NODE_LIST,
    NODE_MAP,
};

struct node {
    enum node_kind kind;
    guint line;         /* from 1; 0 for what the command line gave */
    const char *option; /* with line 0, the option's name */
    char *text;         /* "" unless it is a text */
    bool is_plain;      /* written without quotes */
    GPtrArray *items;   /* struct node *: a list's items, or a map's values */
    GPtrArray *keys;    /* struct node *, which are texts */
    size_t start, end;  /* of a text, in characters */
    size_t weight;      /* its nodes and bytes, with aliases spelt out */
};

/* It owns all nodes. Aliases share theirs, and `<<` is merged. */
struct outline {
    GPtrArray *nodes;
    const struct node *root;
};

/* The domain of mistakes in a description. Their messages begin with "line N: " or "--OPTION: " where that is known. */
#define OUTLINE_ERROR g_quark_from_static_string("sonde-outline")

bool outline_parse(struct outline *outline, const char *source, size_t size, GError **error);
void outline_clear(struct outline *outline);

/* Takes TEXT over. */
struct node *outline_add_node(struct outline *outline, enum node_kind kind, size_t line, char *text);

/* A list of `NAME=value`, `NAME: value` or `{name: NAME, values: ...}`, each name once, as a map; else NODE itself. */
const struct node *outline_as_map(struct outline *outline, const struct node *node);

/* The variables of an item of a list, which may have a *NAME: {name: N, A: 1}, {name: N, env: {A: 1}} or {N: {A: 1}}.
 */
const struct node *outline_without_name(struct outline *outline, const struct node *map, const char **name);

/* A text that an option gave. */
const struct node *outline_add_option(struct outline *outline, const char *option, const char *text);

/* Sets ERROR to a mistake at NODE, and returns false. */
bool node_refuse(const struct node *node, GError **error, const char *format, ...) G_GNUC_PRINTF(3, 4);

/* Whether NODE is NULL, or nothing was written after its key. */
bool node_is_empty(const struct node *node);

/* Any node as a list: one that is empty has no items, and a text or map is its own only item. */
guint node_count(const struct node *node);
const struct node *node_item(const struct node *node, guint index);

static inline const struct node *node_key(const struct node *map, guint index)
{
    return map->keys->pdata[index];
}

static inline const struct node *node_value(const struct node *map, guint index)
{
    return map->items->pdata[index];
}

/*
 * Sorts the values of MAP into VALUES by their keys. Each of the COUNT NAMES is a key followed by its other spellings,
 * with spaces between. Case, hyphens and underscores don't matter. WHAT says what MAP is, for messages.
 */
bool node_sort_keys(const struct node *map, const char *what, const char *const *names, size_t count,
                    const struct node **values, GError **error);

/* Appends TEXT, which may be any bytes, as a scalar that outline_parse() gives back. */
void outline_append_text(GString *yaml, const char *text);

#endif
