#include "experiment/record.h"

#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <sys/stat.h>
#include <unistd.h>

const char *const trial_measure_keys[] = {"time_s", "energy_j", "merit", "cpu_s", "max_rss_bytes"};

json_t *record_text(const char *text)
{
    g_autofree char *valid = text ? g_utf8_make_valid(text, -1) : NULL;
    return valid ? json_string(valid) : json_null();
}

json_t *record_number(double number)
{
    return isfinite(number) ? json_real(number) : json_null();
}

json_t *record_texts(const GPtrArray *named_texts)
{
    json_t *object = json_object();
    for (guint i = 0; i < named_texts->len; i++) {
        const struct named_text *entry = named_texts->pdata[i];
        g_autofree char *name = g_utf8_make_valid(entry->name, -1);
        json_object_set_new(object, name, record_text(entry->text));
    }
    return object;
}

json_t *record_words(char *const *words)
{
    json_t *array = json_array();
    for (; words && *words; words++)
        json_array_append_new(array, record_text(*words));
    return array;
}

json_t *record_variant(const struct variant *variant)
{
    return json_pack("{so so so so}", "name", record_text(variant->name), "parameters",
                     record_texts(variant->parameters), "command", record_words(variant->command), "environment",
                     record_texts(variant->environment));
}

json_t *record_file(const struct experiment_file *file)
{
    return json_pack("{ss so so so sI sb sb sb sb sb}", "role", file_role_names[file->role], "name",
                     record_text(file->name), "path", record_text(file->path), "sha256",
                     record_text(*file->sha256 ? file->sha256 : NULL), "bytes", (json_int_t)file->bytes, "folder",
                     file->is_folder, "kept", file->is_kept, "seen", file->is_seen, "written", file->is_written,
                     "opened", file->is_opened);
}

static json_t *record_counters(const GPtrArray *counters)
{
    json_t *object = json_object();
    for (guint i = 0; i < counters->len; i++) {
        const struct named_text *counter = counters->pdata[i];
        json_object_set_new(object, counter->name,
                            record_number(*counter->text ? g_ascii_strtod(counter->text, NULL) : NAN));
    }
    return object;
}

json_t *record_trial(const struct trial *trial)
{
    json_t *object = json_pack("{si si si si sb ss so so so}", "number", trial->number, "variant", trial->variant,
                               "round", trial->round, "sitting", trial->sitting, "warmup", trial->is_warmup, "status",
                               trial_status_names[trial->status], "reason", record_text(trial->reason), "exit_code",
                               trial->exit_code < 0 ? json_null() : json_integer(trial->exit_code), "start_unix_s",
                               record_number(trial->start_unix_s));
    for (int measure = 0; measure < TRIAL_MEASURE_COUNT; measure++)
        json_object_set_new(object, trial_measure_keys[measure], record_number(trial->measures[measure]));
    json_object_set_new(object, "overhead_pct", record_number(trial->overhead_pct));
    json_object_set_new(object, "results", record_texts(trial->results));
    json_object_set_new(object, "counters", record_counters(trial->counters));
    json_object_set_new(object, "output_sha256", record_text(trial->output_sha256));
    json_object_set_new(object, "place", record_texts(trial->place));
    return object;
}

json_t *record_manifest(const struct experiment *experiment)
{
    const struct merit *merit = &experiment->merit;
    const struct repeats *repeats = &experiment->repeats;
    json_t *variants = json_array(), *files = json_array();
    for (guint i = 0; i < experiment->variants->len; i++)
        json_array_append_new(variants, record_variant(experiment->variants->pdata[i]));
    for (guint i = 0; i < experiment->files->len; i++)
        json_array_append_new(files, record_file(experiment->files->pdata[i]));
    return json_pack(
        "{si so so so so so so so so sb sO? so s{si si si sf sf sf} so so}", "schema_version", EXPERIMENT_FORMAT, "id",
        record_text(experiment->id), "name", record_text(experiment->name), "sonde_version",
        record_text(experiment->sonde_version), "reproduces", record_text(experiment->reproduces), "directory",
        record_text(experiment->directory), "source_sha256", record_text(experiment->source_sha256), "settings",
        record_texts(experiment->settings), "options", record_texts(experiment->options), "own_folders",
        experiment->has_own_folders, "place", experiment->place, "figure_of_merit",
        merit->name ? json_pack("{so so ss}", "name", record_text(merit->name), "unit", record_text(merit->unit),
                                "better", merit->is_lower_better ? "lower" : "higher")
                    : json_null(),
        "repeats", "warmups", repeats->warmups, "min_runs", repeats->least, "max_runs", repeats->most, "precision",
        repeats->precision, "total_limit_s", repeats->total_limit_s, "patience_s", repeats->patience_s, "variants",
        variants, "files", files);
}

void experiment_put_file(struct experiment *experiment, struct experiment_file *file)
{
    /* A file that runs saw with two contents has two entries. */
    for (guint i = 0; i < experiment->files->len; i++) {
        struct experiment_file *old = experiment->files->pdata[i];
        if (old->is_seen == file->is_seen && g_str_equal(old->name, file->name) &&
            (!file->is_seen || g_str_equal(old->sha256, file->sha256))) {
            experiment_file_free(old);
            experiment->files->pdata[i] = file;
            return;
        }
    }
    g_ptr_array_add(experiment->files, file);
}

struct experiment_file *experiment_find_file(const struct experiment *experiment, const char *name)
{
    g_autofree char *valid = g_utf8_make_valid(name, -1);
    for (guint i = 0; i < experiment->files->len; i++) {
        struct experiment_file *file = experiment->files->pdata[i];
        if (!file->is_seen && (g_str_equal(file->name, name) || g_str_equal(file->name, valid)))
            return file;
    }
    return NULL;
}

bool record_fail(GError **error, const char *path)
{
    int code = errno;
    g_set_error(error, G_FILE_ERROR, g_file_error_from_errno(code), "%s: %s", path, g_strerror(code));
    return false;
}

int record_open_file(const char *path, GError **error)
{
    struct stat status;
    if (stat(path, &status) == 0 && !S_ISREG(status.st_mode)) {
        g_set_error(error, G_FILE_ERROR, G_FILE_ERROR_INVAL, "%s: it is %s", path,
                    S_ISDIR(status.st_mode) ? "a folder, not a file" : "not a regular file");
        return -1;
    }
    int fd = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    if (fd < 0)
        record_fail(error, path);
    return fd;
}

char *record_read_file(const char *path, size_t limit, size_t *size, GError **error)
{
    int fd = record_open_file(path, error);
    if (fd < 0)
        return NULL;
    GString *text = g_string_new(NULL);
    char block[1 << 16];
    ssize_t count = 0;
    while (text->len <= limit && (count = read(fd, block, sizeof block)) > 0)
        g_string_append_len(text, block, count);
    if (count < 0)
        record_fail(error, path);
    else if (text->len > limit)
        g_set_error(error, G_FILE_ERROR, G_FILE_ERROR_INVAL, "%s: it is longer than %zu KiB", path, limit >> 10);
    close(fd);
    *size = text->len;
    return g_string_free(text, count < 0 || text->len > limit);
}
