/* One combination of the matrix: its values are put into everything that may hold a placeholder. */
#include "experiment/description_keys.h"

#include "experiment/files.h"
#include "experiment/typed.h"
#include "sensors/counters.h"

#include <math.h>
#include <string.h>

/* Only these options of `sonde run` can be had, so that a stranger's file can't choose where it writes. */
static const struct run_option {
    const char *flag;
    enum description_key key;
    bool is_switch;
} run_options[] = {
    {"--counters", KEY_COUNTERS, false}, {"--budget", KEY_BUDGET, false}, {"--functions", KEY_FUNCTIONS, false},
    {"--exclude", KEY_EXCLUDE, false},   {"--trace", KEY_TRACE, true},    {"--tune", KEY_TUNE, true},
};

struct combination {
    struct draft *draft;
    guint index;
    struct scope scope;
    struct recipe *recipe;
};

void recipe_free(struct recipe *recipe)
{
    g_ptr_array_unref(recipe->run_options);
    g_ptr_array_unref(recipe->inputs);
    g_ptr_array_unref(recipe->checks);
    g_clear_pointer(&recipe->needs, g_ptr_array_unref);
    g_free(recipe);
}

static void take_values(struct combination *combination)
{
    const struct draft *draft = combination->draft;
    GPtrArray *values = combination->scope.values;
    const GPtrArray *paths = draft->description->paths, *settings = draft->request->settings;
    for (guint i = 0; i < settings->len; i++)
        named_texts_set(values, ((struct named_text *)settings->pdata[i])->name,
                        ((struct named_text *)settings->pdata[i])->text);
    for (guint i = 0; i < draft->matrix.axes->len; i++) {
        const struct axis *axis = draft->matrix.axes->pdata[i];
        const struct choice *choice = matrix_choice(&draft->matrix, combination->index, i);
        for (guint j = 0; axis->kind == AXIS_PARAMETER && choice->further && j < choice->further->keys->len; j++)
            if (!named_texts_get(settings, node_key(choice->further, j)->text))
                named_texts_set(values, node_key(choice->further, j)->text, node_value(choice->further, j)->text);
        /* What is still to be filled in is no value yet. */
        if (axis->kind == AXIS_PARAMETER ||
            (axis->kind == AXIS_VARIABLE && (axis->choices->len > 1 || !strpbrk(choice->text, "{$"))))
            named_texts_set(values, axis->name, choice->text);
    }
    for (guint i = 0; i < paths->len; i++)
        named_texts_set(values, ((struct named_text *)paths->pdata[i])->name,
                        ((struct named_text *)paths->pdata[i])->text);
    if (!named_texts_get(values, "here"))
        named_texts_set(values, "here", draft->request->directory);
}

static bool has_companions(const struct combination *combination, GError **error)
{
    const GPtrArray *companions = combination->draft->matrix.companions,
                    *all = combination->recipe->variant->parameters;
    g_autoptr(GString) values = g_string_new(NULL);
    for (guint i = 0; i < all->len; i++) {
        const struct named_text *parameter = all->pdata[i];
        g_string_append_printf(values, " %s=%s", parameter->name, parameter->text);
    }
    for (guint i = 0; i < companions->len; i++)
        if (!named_texts_get(combination->scope.values, companions->pdata[i]))
            return node_refuse(combination->draft->keys[KEY_PARAMETERS], error,
                               "%s: the file gives no %s for%s; add it there, or give it with --set %s=VALUE",
                               (char *)companions->pdata[i], (char *)companions->pdata[i], values->str,
                               (char *)companions->pdata[i]);
    return true;
}

static void name_variant(const struct combination *combination, struct variant *variant)
{
    const struct draft *draft = combination->draft;
    GString *name = g_string_new(NULL);
    for (guint i = 0; i < draft->matrix.axes->len; i++) {
        const struct axis *axis = draft->matrix.axes->pdata[i];
        const char *text = matrix_choice(&draft->matrix, combination->index, i)->text;
        bool is_value = axis->kind >= AXIS_VARIABLE;
        if (axis->choices->len > 1 || axis->kind == AXIS_PARAMETER ||
            named_texts_get(draft->request->settings, axis->name))
            named_texts_set(variant->parameters, axis->name, text);
        if (axis->choices->len > 1)
            g_string_append_printf(name, "%s%s%s%s", name->len > 0 ? " " : "", is_value ? axis->name : "",
                                   is_value ? "=" : "", text);
    }
    if (name->len == 0)
        g_string_assign(name, draft->keys[KEY_COMMANDS] ? matrix_choice(&draft->matrix, combination->index, 0)->text
                                                        : draft->description->experiment->name);
    variant->name = g_string_free(name, FALSE);
}

static bool set_variable(struct combination *combination, const char *name, const struct node *value, GError **error)
{
    g_autofree char *text = placeholders_fill(&combination->scope, value, FILLING_VARIABLE, error);
    if (text)
        named_texts_set(combination->recipe->variant->environment, name, text);
    return text != NULL;
}

/* A command's own variables come last, and a named set's before them. */
static bool read_environment(struct combination *combination, GError **error)
{
    const struct matrix *matrix = &combination->draft->matrix;
    for (enum axis_kind kind = AXIS_PARAMETER; kind-- > 0;) {
        for (guint i = 0; i < matrix->axes->len; i++) {
            const struct axis *axis = matrix->axes->pdata[i];
            const struct choice *choice = matrix_choice(matrix, combination->index, i);
            if (axis->kind != kind)
                continue;
            if (kind == AXIS_VARIABLE && !set_variable(combination, axis->name, choice->node, error))
                return false;
            for (guint j = 0; choice->further && j < choice->further->keys->len; j++)
                if (!set_variable(combination, node_key(choice->further, j)->text, node_value(choice->further, j),
                                  error))
                    return false;
        }
    }
    return true;
}

static bool read_switch(const struct combination *combination, const struct node *node, bool *is_on, GError **error)
{
    *is_on = false;
    g_autofree char *text = node ? placeholders_fill(&combination->scope, node, FILLING_PLAIN, error) : NULL;
    return !node || (text && (typed_switch(text, is_on) || node_refuse(node, error, "%s: write yes or no", text)));
}

static bool read_command(struct combination *combination, GError **error)
{
    struct recipe *recipe = combination->recipe;
    const struct node *node = matrix_choice(&combination->draft->matrix, combination->index, 0)->node;
    if (!read_switch(combination, combination->draft->keys[KEY_SHELL], &recipe->is_script, error))
        return false;
    char **words =
        (recipe->is_script ? placeholders_fill_script : placeholders_fill_words)(&combination->scope, node, error);
    recipe->command_line = node->line;
    recipe->variant->command = words;
    return words && ((words[0] && *words[0]) || node_refuse(node, error, "the command is empty; name a program"));
}

static bool add_input(struct combination *combination, const struct node *target, const struct node *source,
                      GError **error)
{
    g_autofree char *path = placeholders_fill(&combination->scope, source, FILLING_PLAIN, error);
    g_autofree char *typed =
        path && target ? placeholders_fill(&combination->scope, target, FILLING_PLAIN, error) : NULL;
    if (!path || (target && !typed))
        return false;
    g_autofree char *clean = files_clean_path(typed ?: path);
    g_autofree char *name =
        target || (files_is_inside(clean) && *path != '~') ? g_strdup(clean) : g_path_get_basename(clean);
    if (!*path || !files_is_inside(name) || strcmp(name, ".") == 0)
        return node_refuse(source, error,
                           "%s: write an input like `data/in.txt`, or like `in.txt: ../other.txt` to "
                           "give it a name within the working folder",
                           typed ?: path);
    const char *earlier = named_texts_get(combination->recipe->inputs, name);
    if (earlier && strcmp(earlier, path) != 0)
        return node_refuse(source, error, "%s: two inputs would get this name; write one like `other-name: %s`", name,
                           path);
    named_texts_set(combination->recipe->inputs, name, path);
    return true;
}

static bool read_inputs(struct combination *combination, GError **error)
{
    const struct node *inputs = combination->draft->keys[KEY_INPUTS];
    for (guint i = 0; i < node_count(inputs); i++) {
        const struct node *item = node_item(inputs, i);
        if (item->kind != NODE_MAP && !add_input(combination, NULL, item, error))
            return false;
        for (guint j = 0; j < item->keys->len; j++)
            if (!add_input(combination, node_key(item, j), node_value(item, j), error))
                return false;
    }
    return true;
}

static bool is_valid_option(const struct node *node, enum description_key key, char *text, GError **error)
{
    g_autoptr(GError) fault = NULL;
    if (key == KEY_COUNTERS)
        g_strfreev(counter_names_parse((char *[]){text, NULL}, &fault));
    if (fault)
        return node_refuse(node, error, "%s", fault->message);
    return key != KEY_BUDGET || g_regex_match_simple("^((?=.*[1-9])\\d*\\.?\\d+ *%?|off)$", text, G_REGEX_RAW, 0) ||
           node_refuse(node, error, "%s: not a budget; write a percentage above 0, like 2%%, or off", text);
}

static bool read_run_option(struct combination *combination, const struct run_option *option, GError **error)
{
    const struct node *node = combination->draft->keys[option->key];
    bool is_on = false;
    if (option->is_switch && !read_switch(combination, node, &is_on, error))
        return false;
    if (is_on)
        g_ptr_array_add(combination->recipe->run_options, g_strdup(option->flag));
    for (guint i = 0; !option->is_switch && i < node_count(node); i++) {
        g_autofree char *text = placeholders_fill(&combination->scope, node_item(node, i), FILLING_PLAIN, error);
        if (!text || !is_valid_option(node_item(node, i), option->key, text, error))
            return false;
        g_ptr_array_add(combination->recipe->run_options, g_strconcat(option->flag, "=", text, NULL));
    }
    return true;
}

static bool read_exit_codes(struct combination *combination, GError **error)
{
    const struct node *codes = combination->draft->keys[KEY_EXIT_CODES];
    combination->recipe->accepts_exit[0] = node_count(codes) == 0;
    for (guint i = 0; i < node_count(codes); i++) {
        g_autofree char *text = placeholders_fill(&combination->scope, node_item(codes, i), FILLING_PLAIN, error);
        guint64 code;
        if (!text)
            return false;
        if (!g_ascii_string_to_unsigned(text, 10, 0, EXIT_CODE_COUNT - 1, &code, NULL))
            return node_refuse(codes, error, "%s: not an exit status; list those that are right, like [0, 1]", text);
        combination->recipe->accepts_exit[code] = true;
    }
    return true;
}

static bool read_running(struct combination *combination, GError **error)
{
    const struct node *limit = combination->draft->keys[KEY_TIME_LIMIT];
    g_autofree char *text = limit ? placeholders_fill(&combination->scope, limit, FILLING_PLAIN, error) : NULL;
    if (limit && (!text || !draft_read_limit(limit, text, &combination->recipe->limit_s, error)))
        return false;
    for (size_t i = 0; i < G_N_ELEMENTS(run_options); i++)
        if (!read_run_option(combination, &run_options[i], error))
            return false;
    g_ptr_array_add(combination->recipe->run_options, NULL);
    return read_exit_codes(combination, error);
}

bool draft_add_recipe(struct draft *draft, guint index, GError **error)
{
    struct experiment *experiment = draft->description->experiment;
    struct recipe *recipe = g_new(struct recipe, 1);
    *recipe = (struct recipe){.variant = variant_new(),
                              .run_options = g_ptr_array_new_with_free_func(g_free),
                              .inputs = named_texts_new(),
                              .checks = g_ptr_array_new_with_free_func((GDestroyNotify)check_free)};
    g_ptr_array_add(experiment->variants, recipe->variant);
    g_ptr_array_add(draft->description->recipes, recipe);
    g_autoptr(GPtrArray) values = named_texts_new();
    struct combination combination = {draft, index, {values, draft->used}, recipe};
    take_values(&combination);
    name_variant(&combination, recipe->variant);
    return has_companions(&combination, error) && read_command(&combination, error) &&
           read_environment(&combination, error) && read_inputs(&combination, error) &&
           checks_parse(&combination.scope, draft->keys[KEY_CHECKS], recipe->checks, error) &&
           checks_parse_merit(&combination.scope, draft->keys[KEY_MERIT], recipe->checks, &experiment->merit, error) &&
           read_running(&combination, error);
}
