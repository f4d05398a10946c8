/* Reads an experiment's folder, which may be anybody's: no value in it is trusted to be of the right kind. */
#include "experiment/record.h"

#include <math.h>
#include <string.h>

enum {
    MANIFEST_BYTES_MAX = 64 << 20,
    JOURNAL_BYTES_MAX = 512 << 20,
    NAMED_TEXTS_MAX = 1000,
    FILES_MAX = 20000,
};

static const char *text_at(const json_t *object, const char *key)
{
    return json_string_value(json_object_get(object, key));
}

static char *copy_at(const json_t *object, const char *key)
{
    return g_strdup(text_at(object, key) ?: "");
}

static double number_at(const json_t *object, const char *key, double otherwise)
{
    const json_t *value = json_object_get(object, key);
    return json_is_number(value) ? json_number_value(value) : otherwise;
}

static guint count_at(const json_t *object, const char *key)
{
    return (guint)CLAMP(number_at(object, key, 0), 0, G_MAXINT / 2);
}

static bool flag_at(const json_t *object, const char *key)
{
    return json_is_true(json_object_get(object, key));
}

static int choice_at(const json_t *object, const char *key, const char *const *names, int count)
{
    for (int i = 0; i < count; i++)
        if (g_strcmp0(text_at(object, key), names[i]) == 0)
            return i;
    return -1;
}

static void read_texts(const json_t *object, const char *key, GPtrArray *texts)
{
    json_t *entries = json_object_get(object, key);
    for (void *at = json_object_iter(entries); at && texts->len < NAMED_TEXTS_MAX;
         at = json_object_iter_next(entries, at)) {
        const json_t *value = json_object_iter_value(at);
        char digits[G_ASCII_DTOSTR_BUF_SIZE] = "";
        if (json_is_number(value))
            g_ascii_dtostr(digits, sizeof digits, json_number_value(value));
        named_texts_set(texts, json_object_iter_key(at), json_string_value(value) ?: digits);
    }
}

static struct variant *read_variant(const json_t *object)
{
    struct variant *variant = variant_new();
    const json_t *words = json_object_get(object, "command");
    variant->name = copy_at(object, "name");
    variant->command = g_new0(char *, json_array_size(words) + 1);
    for (size_t i = 0; i < json_array_size(words); i++)
        variant->command[i] = g_strdup(json_string_value(json_array_get(words, i)) ?: "");
    read_texts(object, "parameters", variant->parameters);
    read_texts(object, "environment", variant->environment);
    return variant;
}

static bool read_file(struct experiment *experiment, const json_t *object)
{
    int role = choice_at(object, "role", file_role_names, FILE_ROLE_COUNT);
    if (role < 0 || experiment->files->len >= FILES_MAX)
        return false;
    struct experiment_file *file = g_new(struct experiment_file, 1);
    *file = (struct experiment_file){.role = role,
                                     .name = copy_at(object, "name"),
                                     .path = copy_at(object, "path"),
                                     .sha256 = copy_at(object, "sha256"),
                                     .bytes = json_integer_value(json_object_get(object, "bytes")),
                                     .is_folder = flag_at(object, "folder"),
                                     .is_written = flag_at(object, "written"),
                                     .is_kept = flag_at(object, "kept"),
                                     .is_seen = flag_at(object, "seen"),
                                     .is_opened = flag_at(object, "opened")};
    experiment_put_file(experiment, file);
    return true;
}

/* ROUNDS counts the trials of each variant, so that a lost line leaves no gap. */
static bool read_trial(struct experiment *experiment, const json_t *object, guint *rounds)
{
    GPtrArray *trials = experiment->trials;
    int status = choice_at(object, "status", trial_status_names, TRIAL_STATUS_COUNT);
    double variant = number_at(object, "variant", -1);
    guint last = trials->len > 0 ? ((const struct trial *)trials->pdata[trials->len - 1])->number : 0;
    if (status < 0 || variant < 0 || variant >= experiment->variants->len || count_at(object, "number") <= last)
        return false;
    struct trial *trial = trial_new(experiment, count_at(object, "number"));
    trial->variant = (guint)variant;
    trial->sitting = count_at(object, "sitting");
    trial->is_warmup = flag_at(object, "warmup");
    trial->round = trial->is_warmup ? rounds[trial->variant] : rounds[trial->variant]++;
    trial->status = status;
    trial->reason = status == TRIAL_OK ? NULL : copy_at(object, "reason");
    trial->exit_code = (int)CLAMP(number_at(object, "exit_code", -1), -1, 255);
    trial->start_unix_s = number_at(object, "start_unix_s", NAN);
    for (int measure = 0; measure < TRIAL_MEASURE_COUNT; measure++) {
        double value = number_at(object, trial_measure_keys[measure], NAN);
        trial->measures[measure] = measure == TRIAL_MERIT || (value >= 0 && value < 1e18) ? value : NAN;
    }
    trial->overhead_pct = number_at(object, "overhead_pct", NAN);
    trial->output_sha256 = g_strdup(text_at(object, "output_sha256"));
    read_texts(object, "results", trial->results);
    read_texts(object, "counters", trial->counters);
    read_texts(object, "place", trial->place);
    g_ptr_array_add(trials, trial);
    return true;
}

static bool read_entry(struct experiment *experiment, const json_t *entry, guint *rounds)
{
    const json_t *trial = json_object_get(entry, "trial"), *file = json_object_get(entry, "file");
    const json_t *sitting = json_object_get(entry, "sitting");
    if (sitting) {
        experiment->sittings++;
        experiment->is_finished = false;
    }
    if (json_object_get(entry, "finished"))
        experiment->is_finished = true;
    if (trial)
        return read_trial(experiment, trial, rounds);
    return file ? read_file(experiment, file) : json_is_object(entry);
}

static void read_journal(struct experiment *experiment)
{
    g_autofree char *path = g_build_filename(experiment->folder, JOURNAL_NAME, NULL);
    g_autoptr(GError) error = NULL;
    size_t size = 0;
    g_autofree char *text = record_read_file(path, JOURNAL_BYTES_MAX, &size, &error);
    if (!text) {
        g_ptr_array_add(experiment->warnings, g_strdup_printf("No run is known: %s.", error->message));
        return;
    }
    g_autofree guint *rounds = g_new0(guint, experiment->variants->len);
    guint damaged = 0;
    /* A last line without its end is one that is being written, or that never was. */
    for (const char *line = text, *end; (end = memchr(line, '\n', size - (size_t)(line - text))); line = end + 1) {
        json_t *entry = json_loadb(line, (size_t)(end - line), 0, NULL);
        damaged += line + strspn(line, " \r") < end && !read_entry(experiment, entry, rounds);
        json_decref(entry);
    }
    if (damaged > 0)
        g_ptr_array_add(experiment->warnings,
                        g_strdup_printf("%s is damaged: %u of its lines could not be read, so runs may be missing.",
                                        JOURNAL_NAME, damaged));
}

static void read_manifest(struct experiment *experiment, const json_t *root)
{
    const json_t *merit = json_object_get(root, "figure_of_merit"), *repeats = json_object_get(root, "repeats");
    const json_t *variants = json_object_get(root, "variants"), *files = json_object_get(root, "files");
    experiment->id = copy_at(root, "id");
    experiment->name = copy_at(root, "name");
    experiment->sonde_version = copy_at(root, "sonde_version");
    experiment->reproduces = g_strdup(text_at(root, "reproduces"));
    experiment->directory = copy_at(root, "directory");
    experiment->source_sha256 = copy_at(root, "source_sha256");
    experiment->has_own_folders = flag_at(root, "own_folders");
    experiment->place = json_incref(json_object_get(root, "place"));
    read_texts(root, "settings", experiment->settings);
    read_texts(root, "options", experiment->options);
    experiment->merit = (struct merit){g_strdup(text_at(merit, "name")), copy_at(merit, "unit"),
                                       g_strcmp0(text_at(merit, "better"), "lower") == 0};
    experiment->repeats = (struct repeats){count_at(repeats, "warmups"),           count_at(repeats, "min_runs"),
                                           count_at(repeats, "max_runs"),          number_at(repeats, "precision", 0),
                                           number_at(repeats, "total_limit_s", 0), number_at(repeats, "patience_s", 0)};
    for (size_t i = 0; i < json_array_size(variants); i++)
        g_ptr_array_add(experiment->variants, read_variant(json_array_get(variants, i)));
    for (size_t i = 0; i < json_array_size(files); i++)
        read_file(experiment, json_array_get(files, i));
}

bool experiment_exists(const char *path)
{
    g_autofree char *manifest = g_build_filename(path, MANIFEST_NAME, NULL);
    return g_file_test(manifest, G_FILE_TEST_EXISTS);
}

static json_t *load_manifest(const char *folder, GError **error)
{
    if (!experiment_exists(folder)) {
        g_set_error(error, G_FILE_ERROR, G_FILE_ERROR_NOENT,
                    "%s: %s; an experiment is the folder that `sonde bench` writes", folder,
                    g_file_test(folder, G_FILE_TEST_EXISTS) ? "it is no experiment" : "no such folder");
        return NULL;
    }
    g_autofree char *path = g_build_filename(folder, MANIFEST_NAME, NULL);
    size_t size = 0;
    g_autofree char *text = record_read_file(path, MANIFEST_BYTES_MAX, &size, error);
    if (!text)
        return NULL;
    json_error_t fault;
    size_t mark = g_str_has_prefix(text, "\xEF\xBB\xBF") ? 3 : 0;
    json_t *root = json_loadb(text + mark, size - mark, 0, &fault);
    guint format = count_at(root, "schema_version");
    size_t variants = json_array_size(json_object_get(root, "variants"));
    if (format > EXPERIMENT_FORMAT)
        g_set_error(error, G_FILE_ERROR, G_FILE_ERROR_INVAL,
                    "%s: it is of format %u, and this sonde reads format %d; use a newer one", folder, format,
                    EXPERIMENT_FORMAT);
    else if (format == 0 || variants == 0 || variants > VARIANTS_MAX)
        g_set_error(error, G_FILE_ERROR, G_FILE_ERROR_INVAL,
                    "%s: it is damaged (%s); the runs under trials/ can still be read one by one", path,
                    root ? "its version or variants are wrong" : fault.text);
    else
        return root;
    json_decref(root);
    return NULL;
}

struct experiment *experiment_read(const char *folder, GError **error)
{
    json_t *root = load_manifest(folder, error);
    if (!root)
        return NULL;
    struct experiment *experiment = experiment_new(folder);
    read_manifest(experiment, root);
    json_decref(root);
    read_journal(experiment);
    return experiment;
}
