/* What holds for a whole experiment. recipe.c reads what may differ between variants. */
#include "experiment/description_keys.h"

#include "experiment/files.h"
#include "experiment/typed.h"
#include "render/words.h"

#include <math.h>
#include <string.h>

enum {
    RUNS_MAX = 1000000,
    USUAL_WARMUPS = 1,
    USUAL_LEAST = 5,
    USUAL_MOST = 30,
    USUAL_PATIENCE_S = 300,
};

#define USUAL_PRECISION 0.01

static const char *const key_names[KEY_COUNT] = {
    [KEY_COMMAND] = "command cmd",
    [KEY_COMMANDS] = "commands",
    [KEY_NAME] = "name title",
    [KEY_DESCRIPTION] = "description",
    [KEY_SHELL] = "shell",
    [KEY_PATHS] = "paths",
    [KEY_PARAMETERS] = "parameters params matrix",
    [KEY_ENVIRONMENT] = "environment env",
    [KEY_ENVIRONMENTS] = "environments",
    [KEY_INPUTS] = "inputs input input_files",
    [KEY_DIRECTORY] = "directory workdir cwd",
    [KEY_MERIT] = "figure_of_merit merit fom metric",
    [KEY_CHECKS] = "checks check",
    [KEY_EXIT_CODES] = "exit_codes exit_code",
    [KEY_TIME_LIMIT] = "time_limit timeout",
    [KEY_COUNTERS] = "counters",
    [KEY_BUDGET] = "budget",
    [KEY_FUNCTIONS] = "functions",
    [KEY_EXCLUDE] = "exclude",
    [KEY_TRACE] = "trace",
    [KEY_TUNE] = "tune",
    [KEY_WARMUP] = "warmup warmups",
    [KEY_RUNS] = "runs repeats repeat repetitions",
    [KEY_MIN_RUNS] = "min_runs",
    [KEY_MAX_RUNS] = "max_runs",
    [KEY_PRECISION] = "precision",
    [KEY_TOTAL_TIME_LIMIT] = "total_time_limit",
};

static enum description_key key_of_option(const char *option)
{
    enum description_key key = 0;
    while (key < KEY_COUNT &&
           (strcspn(key_names[key], " ") != strlen(option) || !g_str_has_prefix(key_names[key], option)))
        key++;
    return key;
}

bool description_option_is_repeats(const char *key)
{
    return key_of_option(key) >= KEY_WARMUP;
}

static void apply_options(struct draft *draft)
{
    const GPtrArray *options = draft->request->options;
    if (named_texts_get(options, "min_runs") || named_texts_get(options, "max_runs") ||
        named_texts_get(options, "precision"))
        draft->keys[KEY_RUNS] = NULL;
    if (named_texts_get(options, "runs"))
        draft->keys[KEY_MIN_RUNS] = draft->keys[KEY_MAX_RUNS] = NULL;
    for (guint i = 0; i < options->len; i++) {
        const struct named_text *option = options->pdata[i];
        enum description_key key = key_of_option(option->name);
        if (key >= KEY_TIME_LIMIT && key < KEY_COUNT) {
            draft->keys[key] = outline_add_option(&draft->outline, option->name, option->text);
            named_texts_set(draft->description->experiment->options, option->name, option->text);
        }
    }
}

static bool read_count(const struct node *node, guint least, guint *count, GError **error)
{
    double number;
    if (!node)
        return true;
    if (!typed_number(node->text, &number) || number < least || number > RUNS_MAX || number != floor(number))
        return node_refuse(node, error, "%s: not a number of runs; write a whole number from %u to %d",
                           *node->text ? node->text : "this", least, RUNS_MAX);
    *count = (guint)number;
    return true;
}

/* As for --budget, a bare number is percent; but a small one is too likely to be meant as a fraction. */
static bool read_precision(const struct node *node, double *precision, GError **error)
{
    if (!node)
        return true;
    g_autofree char *text = g_strdup(node->text);
    bool has_sign = g_str_has_suffix(text, "%");
    if (has_sign)
        text[strlen(text) - 1] = '\0';
    if (!typed_number(text, precision) || *precision <= 0 || *precision > 100 || (!has_sign && *precision < 1))
        return node_refuse(node, error, "%s: not a precision; write a percentage, like 2%%", node->text);
    *precision /= 100;
    return true;
}

bool draft_read_limit(const struct node *node, const char *text, double *limit_s, GError **error)
{
    static const char *const none[] = {"none", "off", "no", "0", "unlimited", NULL};
    *limit_s = 0;
    return g_strv_contains(none, text) || typed_duration(text, limit_s) ||
           node_refuse(node, error, "%s: not a time limit; write it like 90s, 10min, 1h30m or none",
                       *text ? text : "this");
}

static bool read_repeats(const struct node *const *keys, struct repeats *repeats, GError **error)
{
    const struct node *least = keys[KEY_MIN_RUNS], *most = keys[KEY_MAX_RUNS], *total = keys[KEY_TOTAL_TIME_LIMIT];
    bool is_usual = !most && !total && !keys[KEY_PRECISION] && !keys[KEY_RUNS], warms = true;
    *repeats =
        (struct repeats){USUAL_WARMUPS, USUAL_LEAST, USUAL_MOST, USUAL_PRECISION, 0, is_usual * USUAL_PATIENCE_S};
    if (keys[KEY_RUNS] && keys[KEY_RUNS]->kind == NODE_MAP)
        return node_refuse(keys[KEY_RUNS], error, "runs: write a whole number, or the keys min_runs and max_runs");
    if (keys[KEY_RUNS] && (least || most))
        return node_refuse(least ?: most, error, "runs fixes the number of runs; drop either that or this limit");
    if (keys[KEY_WARMUP] && typed_switch(keys[KEY_WARMUP]->text, &warms))
        repeats->warmups = warms;
    else if (!read_count(keys[KEY_WARMUP], 0, &repeats->warmups, error))
        return false;
    if (!read_count(keys[KEY_RUNS] ?: least, 1, &repeats->least, error) ||
        !read_count(keys[KEY_RUNS] ?: most, 1, &repeats->most, error) ||
        !read_precision(keys[KEY_PRECISION], &repeats->precision, error) ||
        (total && !draft_read_limit(total, total->text, &repeats->total_limit_s, error)))
        return false;
    if (least && most && repeats->least > repeats->most)
        return node_refuse(most, error, "max_runs is %u, which is less than min_runs", repeats->most);
    if (most)
        repeats->least = MIN(repeats->least, repeats->most);
    repeats->most = MAX(repeats->least, repeats->most);
    return true;
}

/* A bare name that is no file there is left to be found in PATH. */
static char *resolve_path(const char *base, const char *text)
{
    g_autofree char *path = files_absolute(base, text);
    return strchr(text, '/') || g_file_test(path, G_FILE_TEST_EXISTS) ? g_steal_pointer(&path) : g_strdup(text);
}

static bool read_path(struct draft *draft, const struct node *key, const struct node *value, GError **error)
{
    static const char *const names[] = {"default", "about description"};
    const struct node *fields[2] = {value->kind == NODE_TEXT ? value : NULL};
    if (value->kind != NODE_TEXT && !node_sort_keys(value, "a path", names, 2, fields, error))
        return false;
    if (!placeholder_is_name(key->text))
        return node_refuse(key, error, "%s: a path's name is made of letters, digits, _ and -", key->text);
    const char *set = named_texts_get(draft->request->settings, key->text);
    const char *text = set ?: fields[0] ? fields[0]->text : "";
    g_autofree char *about = g_strstrip(g_strdup(fields[1] ? fields[1]->text : "it"));
    if (!*text)
        return node_refuse(key, error, "%s: say where %s is on this machine, with --set %s=PATH", key->text, about,
                           key->text);
    g_autofree char *current = g_get_current_dir();
    g_autofree char *path = resolve_path(set ? current : draft->request->directory, text);
    named_texts_set(draft->description->paths, key->text, path);
    return true;
}

static bool read_paths(struct draft *draft, GError **error)
{
    const struct node *paths = draft->keys[KEY_PATHS];
    if (!node_is_empty(paths) && paths->kind != NODE_MAP)
        return node_refuse(paths, error, "write each path like `app: ./build/app`, or `app:` if it must be given");
    for (guint i = 0; paths && i < paths->keys->len; i++)
        if (!read_path(draft, node_key(paths, i), node_value(paths, i), error))
            return false;
    return true;
}

static bool read_settings(struct draft *draft, GError **error)
{
    g_autoptr(GPtrArray) names = g_ptr_array_new();
    const GPtrArray *paths = draft->description->paths, *settings = draft->request->settings;
    for (guint i = 0; i < paths->len; i++)
        g_ptr_array_add(names, ((struct named_text *)paths->pdata[i])->name);
    for (guint i = 0; i < draft->matrix.axes->len; i++) {
        const struct axis *axis = draft->matrix.axes->pdata[i];
        if (axis->kind >= AXIS_VARIABLE && g_ptr_array_find_with_equal_func(names, axis->name, g_str_equal, NULL))
            return node_refuse(axis->key, error, "%s: a path or variable has this name too; rename one", axis->name);
        if (axis->kind >= AXIS_VARIABLE)
            g_ptr_array_add(names, (char *)axis->name);
    }
    for (guint i = 0; i < draft->matrix.companions->len; i++)
        if (!g_ptr_array_find_with_equal_func(names, draft->matrix.companions->pdata[i], g_str_equal, NULL))
            g_ptr_array_add(names, draft->matrix.companions->pdata[i]);
    for (guint i = 0; i < settings->len; i++) {
        const struct named_text *setting = settings->pdata[i];
        if (!g_ptr_array_find_with_equal_func(names, setting->name, g_str_equal, NULL)) {
            g_autofree char *suggestion = typed_suggestion(setting->name, (const char **)names->pdata, names->len);
            return node_refuse(&(struct node){.option = "set", .text = setting->name}, error,
                               "%s: no parameter or path has this name; %s", setting->name, suggestion);
        }
        named_texts_set(draft->description->experiment->settings, setting->name,
                        named_texts_get(paths, setting->name) ?: setting->text);
    }
    return true;
}

static bool read_directory(struct draft *draft, GError **error)
{
    const struct node *node = draft->keys[KEY_DIRECTORY];
    struct scope scope = {draft->description->paths, draft->used};
    g_autofree char *text = node ? placeholders_fill(&scope, node, FILLING_PLAIN, error) : NULL;
    if (node && !text)
        return false;
    bool is_fresh = text ? strcmp(text, "fresh") == 0 : node_count(draft->keys[KEY_INPUTS]) > 0;
    struct experiment *experiment = draft->description->experiment;
    experiment->has_own_folders = is_fresh || draft->request->insists_on_own_folders;
    experiment->directory = g_strdup(draft->request->directory);
    draft->description->base = files_absolute(experiment->directory, text && !is_fresh ? text : ".");
    return true;
}

static bool read_matrix(struct draft *draft, GError **error)
{
    const struct node *const *keys = draft->keys;
    struct matrix *matrix = &draft->matrix;
    if (!keys[KEY_COMMAND] == !keys[KEY_COMMANDS])
        return node_refuse(keys[KEY_COMMANDS] ?: draft->outline.root, error, "%s",
                           keys[KEY_COMMAND] ? "there are both command and commands; keep one"
                                             : "there is no command; add a line like `command: ./app input`");
    if (!matrix_add_command(matrix, keys[KEY_COMMAND], error) ||
        !matrix_add_commands(matrix, keys[KEY_COMMANDS], error) ||
        !matrix_add_environments(matrix, keys[KEY_ENVIRONMENTS], error) ||
        !matrix_add_parameters(matrix, keys[KEY_PARAMETERS], error) ||
        !matrix_add_variables(matrix, keys[KEY_ENVIRONMENT], error))
        return false;
    return matrix_size(matrix) <= VARIANTS_MAX ||
           node_refuse(keys[KEY_PARAMETERS] ?: draft->outline.root, error,
                       "this makes more than %d variants; divide the experiment", VARIANTS_MAX);
}

static void warn_of_idle_parameters(struct draft *draft)
{
    for (guint i = 0; i < draft->matrix.axes->len; i++) {
        const struct axis *axis = draft->matrix.axes->pdata[i];
        if (axis->kind == AXIS_PARAMETER && !g_hash_table_contains(draft->used, axis->name) &&
            !matrix_choice(&draft->matrix, 0, i)->further)
            g_ptr_array_add(draft->description->warnings,
                            g_strdup_printf("line %u: nothing uses the parameter %s; write {%s} in the command, or "
                                            "move it under `environment:` if it is a variable",
                                            axis->key->line, axis->name, axis->name));
    }
}

/* The program would get such a sign itself, and might well run and be timed all the same. */
static void warn_of_shell_signs(struct draft *draft)
{
    const struct recipe *first = draft->description->recipes->pdata[0];
    const GArray *commands = ((const struct axis *)draft->matrix.axes->pdata[0])->choices;
    for (guint i = 0; !first->is_script && i < commands->len; i++) {
        const struct node *node = g_array_index(commands, struct choice, i).node;
        if (placeholders_expects_shell(node))
            g_ptr_array_add(draft->description->warnings,
                            g_strdup_printf("line %u: no shell runs the command, so $NAME, ~ and * reach it as they "
                                            "are; write {name} for a parameter, or add `shell: true`",
                                            node->line));
    }
}

/* Keys that other tools have, and that the nearest of ours would not help with. */
static bool has_no_foreign_keys(const struct node *root, GError **error)
{
    static const char *const rows[][2] = {
        {"^(slurm|sbatch|srun|container|image|docker|podman|apptainer|on|place|backend)$",
         "the command line says where to run, so that the file serves everywhere; use --on, --image and "
         "--place-option"},
        {"^stdin$", "a command gets no input; write `shell: true`, and `< FILE` in the command"},
        {"^(args|arguments)$", "write the arguments in the command, with {name} for a parameter"},
    };
    for (guint i = 0; i < root->keys->len; i++)
        for (size_t j = 0; j < G_N_ELEMENTS(rows); j++)
            if (g_regex_match_simple(rows[j][0], node_key(root, i)->text, G_REGEX_RAW | G_REGEX_CASELESS, 0))
                return node_refuse(node_key(root, i), error, "%s: an experiment has no such key; %s",
                                   node_key(root, i)->text, rows[j][1]);
    return true;
}

static bool read_draft(struct draft *draft, GError **error)
{
    const struct description_request *request = draft->request;
    struct experiment *experiment = draft->description->experiment;
    if (!outline_parse(&draft->outline, request->source, request->size, error))
        return false;
    if (!draft->outline.root)
        return node_refuse(&(struct node){.line = 1}, error, "it is empty; begin with `command: ./app input`");
    if (!has_no_foreign_keys(draft->outline.root, error) ||
        !node_sort_keys(draft->outline.root, "an experiment", key_names, KEY_COUNT, draft->keys, error))
        return false;
    apply_options(draft);
    const struct node *name = draft->keys[KEY_NAME];
    experiment->name = g_strdup(name && *name->text ? name->text : request->name);
    if (!read_repeats(draft->keys, &experiment->repeats, error) || !read_paths(draft, error) ||
        !read_matrix(draft, error) || !read_settings(draft, error) || !read_directory(draft, error))
        return false;
    for (guint i = 0, size = matrix_size(&draft->matrix); i < size; i++)
        if (!draft_add_recipe(draft, i, error))
            return false;
    warn_of_idle_parameters(draft);
    warn_of_shell_signs(draft);
    return true;
}

struct description *description_parse(const struct description_request *request, GError **error)
{
    struct description *description = g_new(struct description, 1);
    *description = (struct description){.experiment = experiment_new(NULL),
                                        .source = memcpy(g_malloc0(request->size + 1), request->source, request->size),
                                        .size = request->size,
                                        .paths = named_texts_new(),
                                        .origins = named_texts_new(),
                                        .recipes = g_ptr_array_new_with_free_func((GDestroyNotify)recipe_free),
                                        .warnings = g_ptr_array_new_with_free_func(g_free)};
    description->experiment->sonde_version = g_strdup(SONDE_VERSION);
    description->experiment->source_sha256 =
        g_compute_checksum_for_data(G_CHECKSUM_SHA256, (const guchar *)request->source, request->size);
    g_autoptr(GHashTable) used = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    struct draft draft = {.request = request, .description = description, .used = used};
    draft.matrix = matrix_new(&draft.outline, request->settings);
    if (!read_draft(&draft, error))
        g_clear_pointer(&description, description_free);
    matrix_clear(&draft.matrix);
    outline_clear(&draft.outline);
    return description;
}

void description_free(struct description *description)
{
    if (!description)
        return;
    g_ptr_array_unref(description->recipes);
    g_ptr_array_unref(description->paths);
    g_ptr_array_unref(description->warnings);
    experiment_free(description->experiment);
    g_free(description->source);
    g_free(description->base);
    g_ptr_array_unref(description->origins);
    g_free(description);
}

static void append_list(GString *yaml, char *const *words, const GPtrArray *settings)
{
    for (char *const *word = words; *word; word++) {
        g_autofree char *escaped = placeholders_escape(*word, settings);
        g_string_append(yaml, word == words ? "[" : ", ");
        outline_append_text(yaml, escaped);
    }
    g_string_append(yaml, "]\n");
}

char *description_of_commands(const GPtrArray *commands, char **inputs, const GPtrArray *settings)
{
    GString *yaml = g_string_new("commands:\n");
    for (guint i = 0; i < commands->len; i++) {
        g_autofree char *name = description_command_line(commands->pdata[i]);
        g_string_append(yaml, "  - name: ");
        outline_append_text(yaml, name);
        g_string_append(yaml, "\n    command: ");
        append_list(yaml, commands->pdata[i], settings);
    }
    if (inputs && *inputs)
        append_list(g_string_append(yaml, "inputs: "), inputs, settings);
    for (guint i = 0; i < settings->len; i++) {
        g_string_append(yaml, i == 0 ? "parameters:\n  " : "  ");
        outline_append_text(yaml, ((const struct named_text *)settings->pdata[i])->name);
        g_string_append(yaml, ":\n");
    }
    return g_string_free(yaml, FALSE);
}

char *description_command_line(char *const *words)
{
    GString *line = g_string_new(NULL);
    for (char *const *word = words; *word; word++) {
        bool is_placeholder = g_regex_match_simple("^[\\w./=-]*\\{[\\w.-]+\\}[\\w./=-]*\\z", *word, G_REGEX_RAW, 0);
        g_autofree char *quoted = is_placeholder ? g_strdup(*word) : words_quoted(*word);
        g_string_append_printf(line, "%s%s", word == words ? "" : " ", quoted);
    }
    return g_string_free(line, FALSE);
}
