#include "experiment/matrix.h"

#include "experiment/description.h"

#include <string.h>

static void choice_clear(void *data)
{
    g_free(((struct choice *)data)->text);
}

static void axis_free(void *data)
{
    struct axis *axis = data;
    g_array_unref(axis->choices);
    g_free(axis);
}

struct matrix matrix_new(struct outline *outline, GPtrArray *settings)
{
    return (struct matrix){outline, settings, g_ptr_array_new_with_free_func(axis_free), g_ptr_array_new()};
}

void matrix_clear(struct matrix *matrix)
{
    g_ptr_array_unref(matrix->axes);
    g_ptr_array_unref(matrix->companions);
}

static GArray *choices_new(void)
{
    GArray *choices = g_array_new(FALSE, FALSE, sizeof(struct choice));
    g_array_set_clear_func(choices, choice_clear);
    return choices;
}

static struct axis *add_axis(struct matrix *matrix, enum axis_kind kind, const char *name, const struct node *key)
{
    struct axis *axis = g_new(struct axis, 1);
    *axis = (struct axis){kind, name, key, choices_new()};
    g_ptr_array_add(matrix->axes, axis);
    return axis;
}

static const struct choice *find_choice(const GArray *choices, const char *text)
{
    for (guint i = 0; i < choices->len; i++)
        if (strcmp(g_array_index(choices, struct choice, i).text, text) == 0)
            return &g_array_index(choices, struct choice, i);
    return NULL;
}

/* A command may be given twice, to see what chance does. */
static bool add_choice(struct axis *axis, const char *text, const struct node *node, const struct node *further,
                       GError **error)
{
    bool is_repeated = find_choice(axis->choices, text) != NULL;
    if (is_repeated && axis->kind != AXIS_COMMAND)
        return node_refuse(node, error, "%s: it has the value %s twice; `runs:` says how often to repeat", axis->name,
                           text);
    if (axis->choices->len >= VARIANTS_MAX)
        return node_refuse(node, error, "%s: it has more than %d values", axis->name, VARIANTS_MAX);
    struct choice choice = {is_repeated ? g_strdup_printf("%s (%u)", text, axis->choices->len + 1) : g_strdup(text),
                            node, further};
    g_array_append_val(axis->choices, choice);
    return true;
}

static bool check_variables(const struct node *node, GError **error)
{
    if (!node || node_is_empty(node))
        return true;
    if (node->kind != NODE_MAP)
        return node_refuse(node, error, "write each variable as `NAME: value`, on an indented line without a dash");
    for (guint i = 0; i < node->keys->len; i++)
        if (!g_regex_match_simple("^[A-Za-z_]\\w*\\z", node_key(node, i)->text, G_REGEX_RAW, 0))
            return node_refuse(node_key(node, i), error, "%s: not the name of a variable; write `NAME: value`",
                               node_key(node, i)->text);
    return true;
}

static char *text_of_command(const struct node *node)
{
    if (node->kind == NODE_TEXT)
        return g_strstrip(g_strdelimit(g_strdup(node->text), "\n", ' '));
    GString *text = g_string_new(NULL);
    for (guint i = 0; i < node->items->len; i++) {
        const char *word = ((const struct node *)node->items->pdata[i])->text;
        g_autofree char *quoted = *word && !strpbrk(word, " \t\n") ? g_strdup(word) : g_shell_quote(word);
        g_string_append_printf(text, "%s%s", i > 0 ? " " : "", quoted);
    }
    return g_string_free(text, FALSE);
}

static bool add_command(struct matrix *matrix, struct axis *axis, const char *name, const struct node *node,
                        GError **error)
{
    static const char *const keys[] = {"command cmd run", "name", "environment env"};
    const struct node *values[G_N_ELEMENTS(keys)] = {node};
    if (node->kind == NODE_MAP) {
        values[0] = NULL;
        if (!node_sort_keys(node, "a command", keys, G_N_ELEMENTS(keys), values, error)) {
            if (node->keys->len == 1 && strchr(node_key(node, 0)->text, ' ')) {
                g_clear_error(error);
                node_refuse(node, error, "put a command that holds a colon in 'quotes'");
            }
            return false;
        }
    }
    if (node_is_empty(values[0]))
        return node_refuse(node, error, "the command is missing; write it like `command: ./app input`");
    g_autofree char *text = text_of_command(values[0]);
    values[2] = outline_as_map(matrix->outline, values[2]);
    return check_variables(values[2], error) &&
           add_choice(axis, values[1] && *values[1]->text ? values[1]->text : name ?: text, values[0], values[2], error);
}

bool matrix_add_command(struct matrix *matrix, const struct node *node, GError **error)
{
    return !node || add_command(matrix, add_axis(matrix, AXIS_COMMAND, "command", node), NULL, node, error);
}

/* Whether NODE is `name: something` alone, as an item of a list. */
static bool is_named_item(const struct node *node)
{
    static const char *const keys[] = {"command", "cmd", "run", "name", NULL};
    return node->kind == NODE_MAP && node->keys->len == 1 && !g_strv_contains(keys, node_key(node, 0)->text) &&
           !strchr(node_key(node, 0)->text, ' ');
}

bool matrix_add_commands(struct matrix *matrix, const struct node *node, GError **error)
{
    if (!node)
        return true;
    struct axis *axis = add_axis(matrix, AXIS_COMMAND, "command", node);
    for (guint i = 0; node->kind == NODE_MAP && i < node->keys->len; i++)
        if (!add_command(matrix, axis, node_key(node, i)->text, node_value(node, i), error))
            return false;
    for (guint i = 0; node->kind != NODE_MAP && i < node_count(node); i++) {
        const struct node *item = node_item(node, i);
        if (!(is_named_item(item) ? add_command(matrix, axis, node_key(item, 0)->text, node_value(item, 0), error)
                                  : add_command(matrix, axis, NULL, item, error)))
            return false;
    }
    return axis->choices->len > 0 || node_refuse(node, error, "commands: there is none; list them below it");
}

static char *text_of_variables(const struct node *map)
{
    GString *text = g_string_new(map->keys->len == 0 ? "default" : "");
    for (guint i = 0; i < map->keys->len; i++)
        g_string_append_printf(text, "%s%s=%s", i > 0 ? " " : "", node_key(map, i)->text, node_value(map, i)->text);
    return g_string_free(text, FALSE);
}

bool matrix_add_environments(struct matrix *matrix, const struct node *node, GError **error)
{
    if (node_is_empty(node))
        return true;
    struct axis *axis = add_axis(matrix, AXIS_ENVIRONMENT, "environment", node);
    for (guint i = 0; i < node->items->len; i++) {
        const char *given = node->kind == NODE_MAP ? node_key(node, i)->text : NULL;
        const struct node *set = node->items->pdata[i];
        set = outline_as_map(matrix->outline, given ? set : outline_without_name(matrix->outline, set, &given));
        if (node->kind == NODE_MAP && !node_is_empty(set) && set->kind != NODE_MAP)
            return node_refuse(set, error, "environments: it takes named sets of variables; did you mean environment?");
        g_autofree char *name = g_strdup(given) ?: text_of_variables(set);
        if (!check_variables(set, error) || !add_choice(axis, name, set, set, error))
            return false;
    }
    return axis->choices->len > 0 ||
           node_refuse(node, error, "environments: write each like `NAME: {OMP_PROC_BIND: close}`");
}

/* Values are separated by commas, and `\,` is a comma within one. A value that the file has keeps what it brings. */
static bool apply_setting(struct matrix *matrix, struct axis *axis, GError **error)
{
    const char *text = named_texts_get(matrix->settings, axis->name);
    if (!text)
        return axis->choices->len > 0 ||
               node_refuse(axis->key, error, "%s: it has no value; give one with --set %s=VALUE", axis->name,
                           axis->name);
    g_autoptr(GArray) known = axis->choices;
    axis->choices = choices_new();
    g_autoptr(GString) value = g_string_new(NULL);
    for (const char *at = text;; at++) {
        if (*at && *at != ',') {
            at += g_str_has_prefix(at, "\\,");
            g_string_append_c(value, *at);
            continue;
        }
        const struct choice *choice = find_choice(known, value->str);
        if (!add_choice(axis, value->str, outline_add_option(matrix->outline, "set", value->str),
                        choice ? choice->further : NULL, error))
            return false;
        g_string_truncate(value, 0);
        if (!*at)
            return true;
    }
}

static bool add_plain_value(struct axis *axis, const struct node *value, GError **error)
{
    if (value->kind != NODE_TEXT)
        return node_refuse(value, error,
                           "%s: a value is one text; for several words write '-a -b', and {%s...} where "
                           "they go",
                           axis->name, axis->name);
    return add_choice(axis, value->text, value, NULL, error);
}

/* `1, 2` and `[1 2]` are each one text to YAML. Without blanks, commas are usual in a variable. */
static bool has_its_commas(const struct axis *axis, const struct node *values, GError **error)
{
    const struct node *only = node_count(values) == 1 ? node_item(values, 0) : values;
    const char *several = axis->kind == AXIS_PARAMETER ? "^[\\d.]+((, *| +|\\.\\.)[\\d.]+)+$" : "^\\d+(,? +\\d+)+$";
    return !only->is_plain || !g_regex_match_simple(several, only->text, G_REGEX_RAW, 0) ||
           node_refuse(values, error, "%s: write several values like [1, 2, 4], or put a single one in 'quotes'",
                       axis->name);
}

bool matrix_add_variables(struct matrix *matrix, const struct node *node, GError **error)
{
    node = outline_as_map(matrix->outline, node);
    if (node && node->kind == NODE_LIST && node_count(node) > 0 && node_item(node, 0)->kind == NODE_MAP)
        return node_refuse(node, error, "environment: drop the dashes, or write `environments:` to compare these sets");
    if (!check_variables(node, error))
        return false;
    for (guint i = 0; node && i < node->keys->len; i++) {
        const struct node *values = node_value(node, i);
        struct axis *axis = add_axis(matrix, AXIS_VARIABLE, node_key(node, i)->text, node_key(node, i));
        for (guint j = 0; j < (values->kind == NODE_LIST ? values->items->len : 1); j++)
            if (!add_plain_value(axis, node_item(values, j), error))
                return false;
        if (!has_its_commas(axis, values, error) || !apply_setting(matrix, axis, error))
            return false;
    }
    return true;
}

static bool add_value_with_others(struct matrix *matrix, struct axis *axis, const struct node *value,
                                  const struct node *others, GError **error)
{
    if (!node_is_empty(others) && others->kind != NODE_MAP)
        return node_refuse(others, error, "%s: write its values like [1, 2, 4], or each like `15: {checksum: 7}`",
                           axis->name);
    for (guint i = 0; i < others->keys->len; i++) {
        if (node_value(others, i)->kind != NODE_TEXT || !placeholder_is_name(node_key(others, i)->text))
            return node_refuse(node_key(others, i), error, "%s: write `name: value`, with a single value",
                               node_key(others, i)->text);
        g_ptr_array_add(matrix->companions, node_key(others, i)->text);
    }
    return add_choice(axis, value->text, value, others, error);
}

/* In a list, a map is named by its entry of the parameter's name, or else its first. */
static const struct node *naming_value(const struct node *map, const char *name)
{
    for (guint i = 0; i < map->keys->len; i++)
        if (strcmp(node_key(map, i)->text, name) == 0)
            return node_value(map, i);
    return node_value(map, 0);
}

static bool add_values(struct matrix *matrix, struct axis *axis, const struct node *values, GError **error)
{
    if (!has_its_commas(axis, values, error))
        return false;
    for (guint i = 0; values->kind == NODE_MAP && i < values->keys->len; i++)
        if (!add_value_with_others(matrix, axis, node_key(values, i), node_value(values, i), error))
            return false;
    for (guint i = 0; values->kind != NODE_MAP && i < node_count(values); i++) {
        const struct node *item = node_item(values, i);
        if (!(item->kind == NODE_MAP && item->keys->len > 0
                  ? add_value_with_others(matrix, axis, naming_value(item, axis->name), item, error)
                  : add_plain_value(axis, item, error)))
            return false;
    }
    return true;
}

bool matrix_add_parameters(struct matrix *matrix, const struct node *node, GError **error)
{
    node = outline_as_map(matrix->outline, node);
    if (!node_is_empty(node) && node->kind != NODE_MAP)
        return node_refuse(node, error, "write each parameter like `size: [15, 30]`, indented and without a dash");
    for (guint i = 0; node && i < node->keys->len; i++) {
        const struct node *key = node_key(node, i);
        if (!placeholder_is_name(key->text))
            return node_refuse(key, error, "%s: a parameter's name is made of letters, digits, _ and -", key->text);
        if (g_regex_match_simple("^env(ironments?)?$", key->text, G_REGEX_RAW, 0) &&
            node_value(node, i)->kind == NODE_MAP && node_value(node, i)->keys->len > 0 &&
            node_value(node_value(node, i), 0)->kind == NODE_LIST)
            return node_refuse(key, error, "%s: variables go under `environment:`, which is not indented", key->text);
        struct axis *axis = add_axis(matrix, AXIS_PARAMETER, key->text, key);
        if (!add_values(matrix, axis, node_value(node, i), error) || !apply_setting(matrix, axis, error))
            return false;
    }
    return true;
}

guint matrix_size(const struct matrix *matrix)
{
    guint size = 1;
    for (guint i = 0; i < matrix->axes->len && size <= VARIANTS_MAX; i++)
        size *= ((const struct axis *)matrix->axes->pdata[i])->choices->len;
    return size;
}

const struct choice *matrix_choice(const struct matrix *matrix, guint variant, guint axis)
{
    for (guint i = matrix->axes->len - 1; i > axis; i--)
        variant /= ((const struct axis *)matrix->axes->pdata[i])->choices->len;
    const GArray *choices = ((const struct axis *)matrix->axes->pdata[axis])->choices;
    return &g_array_index(choices, struct choice, variant % choices->len);
}
