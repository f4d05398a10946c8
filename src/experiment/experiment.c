#include "experiment/experiment.h"

#include <math.h>
#include <string.h>

const char *const trial_status_names[] = {"ok", "failed", "incorrect", "timed_out"};
const char *const file_role_names[] = {"input", "named", "program", "library"};

static void named_text_free(void *data)
{
    struct named_text *entry = data;
    g_free(entry->name);
    g_free(entry->text);
    g_free(entry);
}

GPtrArray *named_texts_new(void)
{
    return g_ptr_array_new_with_free_func(named_text_free);
}

static struct named_text *find_text(const GPtrArray *texts, const char *name)
{
    for (guint i = 0; i < texts->len; i++)
        if (strcmp(((struct named_text *)texts->pdata[i])->name, name) == 0)
            return texts->pdata[i];
    return NULL;
}

void named_texts_set(GPtrArray *texts, const char *name, const char *text)
{
    struct named_text *entry = find_text(texts, name);
    if (!entry) {
        entry = g_new0(struct named_text, 1);
        entry->name = g_strdup(name);
        g_ptr_array_add(texts, entry);
    }
    char *copy = g_strdup(text);
    g_free(entry->text);
    entry->text = copy;
}

const char *named_texts_get(const GPtrArray *texts, const char *name)
{
    const struct named_text *entry = find_text(texts, name);
    return entry ? entry->text : NULL;
}

struct variant *variant_new(void)
{
    struct variant *variant = g_new0(struct variant, 1);
    variant->parameters = named_texts_new();
    variant->environment = named_texts_new();
    return variant;
}

void variant_free(struct variant *variant)
{
    if (!variant)
        return;
    g_free(variant->name);
    g_ptr_array_unref(variant->parameters);
    g_strfreev(variant->command);
    g_ptr_array_unref(variant->environment);
    g_free(variant);
}

struct trial *trial_new(const struct experiment *experiment, guint number)
{
    struct trial *trial = g_new0(struct trial, 1);
    g_autofree char *name = g_strdup_printf("%04u", number);
    trial->number = number;
    trial->exit_code = -1;
    trial->overhead_pct = NAN;
    for (int measure = 0; measure < TRIAL_MEASURE_COUNT; measure++)
        trial->measures[measure] = NAN;
    trial->results = named_texts_new();
    trial->counters = named_texts_new();
    trial->place = named_texts_new();
    trial->folder = g_build_filename(experiment->folder, "trials", name, NULL);
    trial->run = g_build_filename(trial->folder, "run", NULL);
    return trial;
}

void trial_free(struct trial *trial)
{
    if (!trial)
        return;
    g_free(trial->reason);
    g_free(trial->output_sha256);
    g_ptr_array_unref(trial->results);
    g_ptr_array_unref(trial->counters);
    g_ptr_array_unref(trial->place);
    g_free(trial->folder);
    g_free(trial->run);
    g_free(trial);
}

void experiment_file_free(struct experiment_file *file)
{
    if (!file)
        return;
    g_free(file->name);
    g_free(file->path);
    g_free(file->sha256);
    g_free(file);
}

struct experiment *experiment_new(const char *folder)
{
    struct experiment *experiment = g_new0(struct experiment, 1);
    experiment->folder = g_strdup(folder);
    experiment->settings = named_texts_new();
    experiment->options = named_texts_new();
    experiment->variants = g_ptr_array_new_with_free_func((GDestroyNotify)variant_free);
    experiment->trials = g_ptr_array_new_with_free_func((GDestroyNotify)trial_free);
    experiment->files = g_ptr_array_new_with_free_func((GDestroyNotify)experiment_file_free);
    experiment->warnings = g_ptr_array_new_with_free_func(g_free);
    return experiment;
}

void experiment_free(struct experiment *experiment)
{
    if (!experiment)
        return;
    char *texts[] = {experiment->folder,        experiment->id,         experiment->name,
                     experiment->sonde_version, experiment->reproduces, experiment->directory,
                     experiment->source_sha256, experiment->merit.name, experiment->merit.unit};
    for (size_t i = 0; i < G_N_ELEMENTS(texts); i++)
        g_free(texts[i]);
    GPtrArray *arrays[] = {experiment->settings, experiment->options, experiment->variants,
                           experiment->trials,   experiment->files,   experiment->warnings};
    for (size_t i = 0; i < G_N_ELEMENTS(arrays); i++)
        g_ptr_array_unref(arrays[i]);
    json_decref(experiment->place);
    g_free(experiment);
}

GPtrArray *experiment_counted_trials(const struct experiment *experiment, guint variant)
{
    GPtrArray *counted = g_ptr_array_new();
    for (guint i = 0; i < experiment->trials->len; i++) {
        struct trial *trial = experiment->trials->pdata[i];
        if (trial->variant == variant && trial->status == TRIAL_OK && !trial->is_warmup)
            g_ptr_array_add(counted, trial);
    }
    return counted;
}

GArray *experiment_values(const struct experiment *experiment, guint variant, enum trial_measure measure)
{
    GArray *values = g_array_new(FALSE, FALSE, sizeof(double));
    for (guint i = 0; i < experiment->trials->len; i++) {
        const struct trial *trial = experiment->trials->pdata[i];
        double value = trial->status == TRIAL_OK ? trial->measures[measure] : NAN;
        if (trial->variant == variant && !trial->is_warmup)
            g_array_append_val(values, value);
    }
    return values;
}
