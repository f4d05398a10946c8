/* What a description says about checks. checks_output.c applies them. */
#include "experiment/checks.h"

#include "experiment/files.h"
#include "experiment/typed.h"

#include <math.h>
#include <string.h>

/* Any commas are taken in, so that "3,14" is refused rather than read as 3; and so is a NaN, lest a later number do. */
#define NUMBER_AFTER                                                                           \
    "(?:|.*?(?<![\\w.]))([-+]?(?:(?:\\d+(?:,\\d+)*(?:\\.\\d+|\\.(?=[eEdD][-+]?\\d))?|\\.\\d+)" \
    "(?:[eEdD][-+]?\\d+)?|(?i:nan|inf(?:inity)?)\\b))"
#define WORD_AFTER "[\\s:=]*(\\S+)"

enum field {
    FIELD_AFTER,
    FIELD_PATTERN,
    FIELD_NAME,
    FIELD_FILE,
    FIELD_SHARED_COUNT,
    FIELD_UNIT = FIELD_SHARED_COUNT,
    FIELD_BETTER,
    FIELD_HIGHER_IS_BETTER,
    FIELD_LOWER_IS_BETTER,
    FIELD_MERIT_COUNT,
    FIELD_CONTAINS = FIELD_SHARED_COUNT,
    FIELD_ABSENT,
    FIELD_EQUALS,
    FIELD_TOLERANCE,
    FIELD_AT_LEAST,
    FIELD_AT_MOST,
    FIELD_EVERY,
    FIELD_COUNT,
};

#define SHARED_KEYS "after", "pattern regex regexp match matches", "name", "file"

static const char *const merit_keys[FIELD_MERIT_COUNT] = {SHARED_KEYS, "unit units", "better", "higher_is_better",
                                                          "lower_is_better"};
static const char *const check_keys[FIELD_COUNT] = {
    SHARED_KEYS, "contains",     "absent",      "equals equal expect expected value",
    "tolerance", "at_least min", "at_most max", "every"};

struct fields {
    const struct node *node, *nodes[FIELD_COUNT];
    char *texts[FIELD_COUNT];
};

static void fields_clear(struct fields *fields)
{
    for (int i = 0; i < FIELD_COUNT; i++)
        g_free(fields->texts[i]);
}

void check_free(struct check *check)
{
    g_free(check->name);
    g_free(check->sought);
    g_free(check->file);
    g_free(check->equals);
    g_clear_pointer(&check->regex, g_regex_unref);
    g_free(check);
}

/* A text alone is a pattern. */
static bool read_fields(const struct scope *scope, bool is_merit, struct fields *fields, GError **error)
{
    if (fields->node->kind == NODE_TEXT)
        fields->nodes[FIELD_PATTERN] = fields->node;
    else if (!node_sort_keys(fields->node, is_merit ? "the figure of merit" : "a check",
                             is_merit ? merit_keys : check_keys, is_merit ? FIELD_MERIT_COUNT : FIELD_COUNT,
                             fields->nodes, error))
        return false;
    for (int i = 0; i < FIELD_COUNT; i++) {
        const struct node *node = fields->nodes[i];
        if (node && node->kind == NODE_LIST &&
            (i <= FIELD_PATTERN || (!is_merit && (i == FIELD_CONTAINS || i == FIELD_ABSENT))))
            return node_refuse(node, error,
                               "a check looks for one text; list several under `checks:`, each with a "
                               "dash, or put this in 'quotes'");
        if (node && !(fields->texts[i] =
                          placeholders_fill(scope, node, i == FIELD_PATTERN ? FILLING_PATTERN : FILLING_PLAIN, error)))
            return false;
        if (node && !*fields->texts[i] && !(is_merit && i == FIELD_UNIT))
            return node_refuse(node, error, "the value is missing; give one, or drop the key");
    }
    return true;
}

/* Any run of blanks stands for any other. */
static char *literal_pattern(const char *text, const char *rest)
{
    GString *pattern = g_string_new(NULL);
    for (; *text; text++) {
        if (!g_ascii_isspace(*text))
            g_string_append_printf(pattern, "%s%c", g_ascii_ispunct(*text) ? "\\" : "", *text);
        else if (text[1] && !g_ascii_isspace(text[1]))
            g_string_append(pattern, "\\s+");
    }
    return g_string_free(g_string_append(pattern, rest), FALSE);
}

static bool compile(const struct fields *fields, int field, struct check *check, GError **error)
{
    const char *text = fields->texts[field];
    double number;
    const char *value = check->equals && !typed_number(check->equals, &number) ? WORD_AFTER : NUMBER_AFTER;
    g_autofree char *pattern =
        field == FIELD_PATTERN ? g_strchomp(g_strdup(text)) : literal_pattern(text, field == FIELD_AFTER ? value : "");
    g_autoptr(GError) fault = NULL;
    check->sought = g_strdup(text);
    check->regex = g_regex_new(pattern, G_REGEX_RAW, 0, &fault);
    if (!check->regex) {
        const char *why = g_strrstr(fault->message, ": ");
        return node_refuse(fields->nodes[field], error,
                           "%s: not a regular expression: %s; put a backslash before a bracket that is meant as such, "
                           "or use `%s:` for plain text",
                           text, why ? why + 2 : fault->message, check->is_merit ? "after" : "contains");
    }
    bool needs_value = check->is_merit || check->equals || isfinite(check->least) || isfinite(check->most);
    return !needs_value || g_regex_get_capture_count(check->regex) > 0 ||
           node_refuse(fields->nodes[field], error,
                       "%s: nothing marks the value; use `after:` with the text before it, or `pattern:` with "
                       "(brackets) round it",
                       text);
}

static bool read_source(const struct fields *fields, struct check *check, GError **error)
{
    static const int sources[] = {FIELD_AFTER, FIELD_PATTERN, FIELD_CONTAINS, FIELD_ABSENT};
    int source = -1, count = 0;
    for (size_t i = 0; i < (check->is_merit ? 2 : G_N_ELEMENTS(sources)); i++) {
        count += fields->texts[sources[i]] != NULL;
        source = fields->texts[sources[i]] ? sources[i] : source;
    }
    if (count != 1)
        return node_refuse(fields->node, error, "%s",
                           check->is_merit ? "the figure of merit takes either `after: TEXT` or `pattern: REGEX`"
                                           : "a check takes one of after, pattern, contains and absent; begin each "
                                             "of several checks with a dash");
    check->is_forbidden = source == FIELD_ABSENT;
    check->name = g_strdup(fields->texts[FIELD_NAME] ?: fields->texts[source]);
    if (fields->texts[FIELD_FILE]) {
        check->file = files_clean_path(fields->texts[FIELD_FILE]);
        if (!files_is_inside(check->file))
            return node_refuse(fields->nodes[FIELD_FILE], error, "%s: name a file within the working folder",
                               check->file);
    }
    return compile(fields, source, check, error);
}

static bool read_number(const struct fields *fields, int field, double *number, GError **error)
{
    return !fields->texts[field] || typed_number(fields->texts[field], number) ||
           node_refuse(fields->nodes[field], error, "%s: not a number; write it like 0.908 or 1e-6",
                       fields->texts[field]);
}

static bool read_tolerance(const struct fields *fields, struct check *check, GError **error)
{
    char *text = fields->texts[FIELD_TOLERANCE];
    if (!text)
        return true;
    bool is_relative = g_str_has_suffix(text, "%");
    double expected;
    if (is_relative)
        text[strlen(text) - 1] = '\0';
    if (!check->equals || !typed_number(check->equals, &expected))
        return node_refuse(fields->nodes[FIELD_TOLERANCE], error, "a tolerance needs `equals:` with a number");
    if (!typed_number(text, &check->tolerance) || check->tolerance < 0)
        return node_refuse(fields->nodes[FIELD_TOLERANCE], error, "%s: not a tolerance; write it like 1e-6 or 0.01%%",
                           text);
    check->tolerance *= is_relative ? fabs(expected) / 100 : 1;
    return true;
}

static bool read_switch(const struct fields *fields, int field, bool *is_on, GError **error)
{
    return !fields->texts[field] || typed_switch(fields->texts[field], is_on) ||
           node_refuse(fields->nodes[field], error, "%s: write yes or no", fields->texts[field]);
}

static struct check *add_check(GPtrArray *checks)
{
    struct check *check = g_new(struct check, 1);
    *check = (struct check){.least = -INFINITY, .most = INFINITY};
    g_ptr_array_add(checks, check);
    return check;
}

static bool read_check(struct fields *fields, GPtrArray *checks, GError **error)
{
    struct check *check = add_check(checks);
    check->equals = g_strdup(fields->texts[FIELD_EQUALS]);
    if (!read_number(fields, FIELD_AT_LEAST, &check->least, error) ||
        !read_number(fields, FIELD_AT_MOST, &check->most, error) || !read_tolerance(fields, check, error) ||
        !read_switch(fields, FIELD_EVERY, &check->takes_every, error) || !read_source(fields, check, error))
        return false;
    /* Results are kept by name. */
    for (guint i = 0; i + 1 < checks->len; i++) {
        const struct check *other = checks->pdata[i];
        if (!other->is_merit && strcmp(other->name, check->name) == 0) {
            g_autofree char *name = check->name;
            check->name = g_strdup_printf("%s (%u)", name, checks->len);
        }
    }
    return true;
}

bool checks_parse(const struct scope *scope, const struct node *node, GPtrArray *checks, GError **error)
{
    bool is_read = true;
    for (guint i = 0; is_read && i < node_count(node); i++) {
        struct fields fields = {.node = node_item(node, i)};
        is_read = read_fields(scope, false, &fields, error) && read_check(&fields, checks, error);
        fields_clear(&fields);
    }
    return is_read;
}

static bool read_merit(const struct fields *fields, struct merit *merit, GError **error)
{
    static const char *const higher[] = {"higher", "high", "more", "larger", "max", NULL};
    static const char *const lower[] = {"lower", "low", "less", "smaller", "min", NULL};
    g_autofree char *better = g_ascii_strdown(fields->texts[FIELD_BETTER] ?: "higher", -1);
    bool is_lower = g_strv_contains(lower, better), is_higher = true;
    if (!is_lower && !g_strv_contains(higher, better))
        return node_refuse(fields->nodes[FIELD_BETTER], error, "better: %s: write higher or lower", better);
    if (!read_switch(fields, FIELD_HIGHER_IS_BETTER, &is_higher, error) ||
        !read_switch(fields, FIELD_LOWER_IS_BETTER, &is_lower, error))
        return false;
    const char *unit = fields->texts[FIELD_UNIT] ?: "";
    if (!merit->name)
        *merit = (struct merit){g_strdup(fields->texts[FIELD_NAME] ?: "figure of merit"), g_strdup(unit),
                                is_lower || !is_higher};
    return true;
}

bool checks_parse_merit(const struct scope *scope, const struct node *node, GPtrArray *checks, struct merit *merit,
                        GError **error)
{
    if (node_count(node) == 0)
        return true;
    if (node_count(node) > 1)
        return node_refuse(node, error, "an experiment has one figure of merit; put other values under `checks:`");
    struct fields fields = {.node = node_item(node, 0)};
    struct check *check = add_check(checks);
    check->is_merit = true;
    bool is_read = read_fields(scope, true, &fields, error) && read_source(&fields, check, error) &&
                   read_merit(&fields, merit, error);
    fields_clear(&fields);
    return is_read;
}
