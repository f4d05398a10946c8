/* What differs from the original, as far as can be told before anything runs. */
#include "experiment/reproduction.h"

#include "analysis/profile.h"
#include "analysis/resources.h"
#include "experiment/files.h"
#include "experiment/record.h"
#include "host/machine.h"
#include "sensors/environment.h"

#include <string.h>

static void discrepancy_free(void *data)
{
    struct discrepancy *discrepancy = data;
    g_free(discrepancy->what);
    g_free(discrepancy->then);
    g_free(discrepancy->here);
    g_free(discrepancy);
}

void reproduction_add_discrepancy(struct survey *survey, const char *what, const char *then, const char *here,
                                  bool is_input)
{
    if (g_strcmp0(then, here) == 0)
        return;
    struct discrepancy *discrepancy = g_new(struct discrepancy, 1);
    *discrepancy =
        (struct discrepancy){g_strdup(what), g_strdup(then ?: "not set"), g_strdup(here ?: "not set"), is_input};
    g_ptr_array_add(survey->discrepancies, discrepancy);
}

static void compare_hashes(struct survey *survey, const char *role, const char *name, const char *then,
                           const char *here, bool is_input)
{
    g_autofree char *what = g_strconcat(role, " ", name, NULL);
    g_autofree char *before = g_strdup_printf("sha256 %.12s", then);
    g_autofree char *now = !here   ? g_strdup("not found there")
                           : *here ? g_strdup_printf("sha256 %.12s", here)
                                   : g_strdup("unreadable");
    if (g_strcmp0(then, here) == 0)
        survey->matches++;
    else
        reproduction_add_discrepancy(survey, what, before, strcmp(before, now) == 0 ? here : now, is_input);
}

static char *hash_of_file(const char *path)
{
    return g_file_test(path, G_FILE_TEST_IS_REGULAR) ? files_hash(path, &(int64_t){0}, NULL) : NULL;
}

static bool is_named_too(const struct experiment *original, const struct experiment_file *seen)
{
    for (guint i = 0; i < original->files->len; i++) {
        const struct experiment_file *file = original->files->pdata[i];
        if (!file->is_seen && file->role == FILE_PROGRAM && strcmp(file->sha256, seen->sha256) == 0)
            return true;
    }
    return false;
}

static void survey_file(struct survey *survey, const struct experiment *original, const struct description *description,
                        const struct experiment_file *then)
{
    const char *role = then->role == FILE_NAMED ? "file" : file_role_names[then->role];
    const struct experiment_file *here =
        then->is_seen ? NULL : experiment_find_file(description->experiment, then->name);
    if (then->is_seen && !is_named_too(original, then)) {
        g_autofree char *hash = hash_of_file(then->path);
        compare_hashes(survey, role, then->name, then->sha256, hash, false);
    }
    /* With other values of --set, some inputs are not needed. */
    if (then->is_seen || (!here && then->role == FILE_INPUT))
        return;
    compare_hashes(survey, role, then->name, then->sha256, here ? here->sha256 : NULL, then->role == FILE_INPUT);
    if (!here || strcmp(here->path, then->path) == 0 || strcmp(here->sha256, then->sha256) != 0)
        return;
    g_autofree char *there = hash_of_file(then->path);
    if (there && strcmp(there, then->sha256) != 0)
        g_ptr_array_add(survey->notes,
                        g_strdup_printf("%s has changed since, and its hash differs; an unchanged copy is "
                                        "used instead. --directory takes the files of a folder as they are.",
                                        then->path));
}

static void survey_variables(struct survey *survey, const struct variant *variant, const struct host_survey *host)
{
    g_autoptr(GPtrArray) here = named_texts_new();
    g_auto(GStrv) environment = g_get_environ();
    for (char **entry = environment; *entry; entry++) {
        const char *value;
        g_autofree char *key = environment_fact(*entry, &value);
        if (key && g_str_has_prefix(key, "env."))
            named_texts_set(here, key, value);
    }
    /* What the run has beyond these may be a launcher's doing, and is compared afterwards. */
    for (guint i = 0; i < here->len; i++) {
        const struct named_text *entry = here->pdata[i];
        const char *name = entry->name + strlen("env.");
        if (!named_texts_get(variant->environment, name))
            reproduction_add_discrepancy(survey, name, g_hash_table_lookup(host->facts, entry->name), entry->text,
                                         false);
    }
}

static void survey_machine(struct survey *survey, const struct experiment *original)
{
    const struct trial *trial = NULL;
    for (guint i = 0; !trial && i < original->trials->len; i++)
        if (((const struct trial *)original->trials->pdata[i])->status == TRIAL_OK)
            trial = original->trials->pdata[i];
    struct profile *profile =
        trial ? profile_read(trial->run, &(struct profile_options){.function_limit = 1}, NULL) : NULL;
    if (profile && profile->facts.hosts->len > 0) {
        const struct host *host = &g_array_index(profile->facts.hosts, struct host, 0);
        const struct host_survey *facts = resources_host(profile->resources, host->name);
        struct machine machine;
        machine_describe(&machine);
        g_autofree char *then = g_strdup_printf("%" G_GINT64_FORMAT, host->cpu_count);
        g_autofree char *here = g_strdup_printf("%d", machine.cpu_count);
        reproduction_add_discrepancy(survey, "processor", host->cpu, machine.cpu, false);
        reproduction_add_discrepancy(survey, "processors", then, here, false);
        reproduction_add_discrepancy(survey, "kernel", host->kernel, machine.kernel, false);
        reproduction_add_discrepancy(survey, "host", host->name, machine.name, false);
        if (facts)
            survey_variables(survey, original->variants->pdata[trial->variant], facts);
        machine_clear(&machine);
    } else {
        g_ptr_array_add(survey->notes,
                        g_strdup("The original has no good run that could be read, so its machine is not known."));
    }
    profile_free(profile);
}

struct survey reproduction_survey(const struct experiment *original, const struct description *description,
                                  bool is_local)
{
    struct survey survey = {g_ptr_array_new_with_free_func(discrepancy_free), g_ptr_array_new_with_free_func(g_free),
                            0};
    const struct experiment *wanted = description->experiment;
    compare_hashes(&survey, "description", SOURCE_NAME, original->source_sha256, wanted->source_sha256, true);
    for (guint i = 0; i < wanted->settings->len; i++) {
        const struct named_text *setting = wanted->settings->pdata[i];
        reproduction_add_discrepancy(&survey, setting->name, named_texts_get(original->settings, setting->name),
                                     setting->text, false);
    }
    for (enum file_role role = 0; role < FILE_ROLE_COUNT; role++) {
        for (guint i = 0; i < original->files->len; i++) {
            const struct experiment_file *file = original->files->pdata[i];
            if (role == FILE_NAMED && file->role == role && file->is_folder && !file->is_opened &&
                !experiment_find_file(wanted, file->name)) {
                g_autofree char *what = g_strconcat("folder ", file->name, NULL);
                reproduction_add_discrepancy(&survey, what, file->path, "not found there", false);
            }
            if (file->role == role && *file->sha256 && (!file->is_written || role == FILE_INPUT) &&
                (is_local || !file->is_seen))
                survey_file(&survey, original, description, file);
        }
    }
    if (is_local)
        survey_machine(&survey, original);
    reproduction_add_discrepancy(&survey, "sonde", original->sonde_version, wanted->sonde_version, false);
    for (guint i = 0; i < original->warnings->len; i++)
        g_ptr_array_add(survey.notes, g_strdup(original->warnings->pdata[i]));
    if (!original->is_finished)
        g_ptr_array_add(survey.notes, g_strdup("The original was not finished."));
    return survey;
}

void reproduction_survey_clear(struct survey *survey)
{
    g_clear_pointer(&survey->discrepancies, g_ptr_array_unref);
    g_clear_pointer(&survey->notes, g_ptr_array_unref);
}
