#include "compare/side.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum {
    HASH_DIGITS = 16,
    MOST_LISTED = 20
};

static struct side *side_new(const char *name)
{
    struct side *side = g_new0(struct side, 1);
    side->name = g_utf8_make_valid(name, -1);
    side->runs = g_ptr_array_new_with_free_func(g_free);
    side->digests = g_ptr_array_new_with_free_func((GDestroyNotify)digest_free);
    return side;
}

static void side_free(struct side *side)
{
    for (int measure = 0; measure < MEASURE_COUNT; measure++)
        g_array_unref(side->values[measure]);
    g_clear_pointer(&side->facts, g_hash_table_unref);
    g_ptr_array_unref(side->digests);
    g_ptr_array_unref(side->runs);
    g_free(side->typical_run);
    g_free(side->name);
    g_free(side);
}

static struct side *side_of_run(const char *run, GError **error)
{
    struct digest *digest = digest_read(run, error);
    if (!digest)
        return NULL;
    struct side *side = side_new(run);
    const double values[MEASURE_COUNT] = {digest->wall_s, digest->energy_j, NAN};
    for (int measure = 0; measure < MEASURE_COUNT; measure++)
        side->values[measure] = g_array_append_vals(g_array_new(FALSE, FALSE, sizeof(double)), &values[measure], 1);
    side->run_count = 1;
    side->scale = digest->scale;
    side->typical_run = g_strdup(run);
    g_ptr_array_add(side->digests, digest);
    return side;
}

static struct side *side_of_variant(const struct experiment *experiment, guint index)
{
    static const enum trial_measure measures[MEASURE_COUNT] = {TRIAL_TIME, TRIAL_ENERGY, TRIAL_MERIT};
    const struct variant *variant = experiment->variants->pdata[index];
    g_autofree char *name =
        g_strconcat(experiment->folder, experiment->variants->len > 1 ? ":" : NULL, variant->name, NULL);
    struct side *side = side_new(name);
    side->experiment = experiment;
    side->variant = variant;
    for (int measure = 0; measure < MEASURE_COUNT; measure++)
        side->values[measure] = experiment_values(experiment, index, measures[measure]);
    for (guint i = 0; i < side->values[MEASURE_TIME]->len; i++)
        if (g_array_index(side->values[MEASURE_TIME], double, i) < 1e-9)
            g_array_index(side->values[MEASURE_TIME], double, i) = NAN;
    for (guint i = 0; i < experiment->trials->len; i++) {
        const struct trial *trial = experiment->trials->pdata[i];
        side->failed_count += trial->variant == index && !trial->is_warmup && trial->status != TRIAL_OK;
    }
    g_autoptr(GPtrArray) trials = experiment_counted_trials(experiment, index);
    double median = series_summarize(side_series(side, MEASURE_TIME)).median, nearest = INFINITY;
    side->run_count = trials->len;
    side->start_unix_s = trials->len ? ((const struct trial *)trials->pdata[0])->start_unix_s : 0;
    for (guint i = 0; i < trials->len; i++) {
        const struct trial *trial = trials->pdata[i];
        if (!trial->run)
            continue;
        g_ptr_array_add(side->runs, g_strdup(trial->run));
        double distance = fabs(trial->measures[TRIAL_TIME] - median);
        if (distance < nearest && g_file_test(trial->run, G_FILE_TEST_IS_DIR)) {
            nearest = distance;
            g_free(side->typical_run);
            side->typical_run = g_strdup(trial->run);
        }
    }
    return side;
}

bool sides_took_turns(const struct side *a, const struct side *b)
{
    return a->experiment && b->experiment && a->experiment->id && *a->experiment->id &&
           g_strcmp0(a->experiment->id, b->experiment->id) == 0;
}

struct interval side_ratio(const struct side *a, const struct side *b, enum measure measure)
{
    struct series of_a = side_series(a, measure), of_b = side_series(b, measure);
    if (sides_took_turns(a, b))
        return interval_of_paired_ratio(of_a, of_b);
    if (a->start_unix_s <= b->start_unix_s)
        return interval_of_unpaired_ratio(of_a, of_b);
    return interval_inverse(interval_of_unpaired_ratio(of_b, of_a));
}

static void state_texts(struct side *side, const char *prefix, const GPtrArray *texts)
{
    for (guint i = 0; i < texts->len; i++) {
        const struct named_text *text = texts->pdata[i];
        g_autofree char *key = g_strconcat(prefix, text->name, NULL);
        g_hash_table_remove(side->facts, g_intern_string(key));
        if (strcmp(key, "parameter.command") != 0 && strcmp(key, "parameter.environment") != 0)
            digest_add_fact(side->facts, key, text->text);
    }
}

/* A binary that was linked without a build ID is known by its hash. */
static void state_binary(struct side *side, const struct experiment_file *file)
{
    const char *kind = file->role == FILE_PROGRAM ? "program" : "library";
    g_autofree char *name = g_path_get_basename(file->path);
    g_autofree char *path = g_strjoin(".", kind, name, "path", NULL),
                    *build = g_strjoin(".", kind, name, "build_id", NULL);
    if (g_strcmp0(side_fact(side, path), file->path) == 0 && !side_fact(side, build))
        digest_add_fact(side->facts, build, file->sha256);
}

static void state_files(struct side *side)
{
    for (guint i = 0; i < side->experiment->files->len; i++) {
        const struct experiment_file *file = side->experiment->files->pdata[i];
        if (file->is_written || !*file->sha256)
            continue;
        if (file->role > FILE_NAMED) {
            state_binary(side, file);
            continue;
        }
        g_autofree char *name = g_path_is_absolute(file->name) ? g_path_get_basename(file->name) : g_strdup(file->name);
        g_autofree char *key = g_strconcat("input.", name, NULL);
        g_autofree char *value =
            g_strdup_printf("sha256 %.*s, %" PRId64 " bytes", HASH_DIGITS, file->sha256, file->bytes);
        digest_add_fact(side->facts, key, value);
    }
}

/* What the experiment says replaces what its runs saw, which has each trial's own folder in it. */
static void state_experiment(struct side *side)
{
    static const char *const place_keys[] = {"name", "image", "image_id", "image_digest"};
    g_autofree char *command = digest_command_line(side->variant->command, g_strv_length(side->variant->command));
    g_hash_table_remove(side->facts, g_intern_string("command"));
    digest_add_fact(side->facts, "command", command);
    state_texts(side, "parameter.", side->variant->parameters);
    state_texts(side, "env.", side->variant->environment);
    state_files(side);
    for (size_t i = 0; i < G_N_ELEMENTS(place_keys); i++) {
        const char *value = json_string_value(json_object_get(side->experiment->place, place_keys[i]));
        g_autofree char *key = g_strconcat("place.", place_keys[i], NULL);
        if (value)
            digest_add_fact(side->facts, key, value);
    }
}

static struct scale usual_scale(const struct side *side)
{
    struct scale usual = {1, 1};
    guint most = 0;
    for (guint i = 0; i < side->digests->len; i++) {
        guint count = 0;
        for (guint j = 0; j < side->digests->len; j++)
            count += memcmp(&side_digest(side, i)->scale, &side_digest(side, j)->scale, sizeof usual) == 0;
        if (count > most)
            most = count, usual = side_digest(side, i)->scale;
    }
    return usual;
}

void side_study(struct side *side, guint most)
{
    if (side->facts)
        return;
    for (guint i = 0, count = MIN(most, side->runs->len); i < count; i++) {
        struct digest *digest =
            digest_read(side->runs->pdata[(2 * (gsize)i + 1) * side->runs->len / (2 * (gsize)count)], NULL);
        if (digest)
            g_ptr_array_add(side->digests, digest);
        side->unreadable_count += !digest;
    }
    side->scale = usual_scale(side);
    side->facts = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < side->digests->len; i++) {
        side->queued_share += side_digest(side, i)->queued_share / side->digests->len;
        side->overhead_s += side_digest(side, i)->overhead_s / side->digests->len;
        GHashTableIter at;
        g_hash_table_iter_init(&at, side_digest(side, i)->facts);
        for (void *key, *value; g_hash_table_iter_next(&at, &key, &value);)
            if (!side->experiment || !g_str_has_prefix(key, "input.")) /* it knows them better */
                digest_add_fact(side->facts, key, value);
    }
    if (side->experiment)
        state_experiment(side);
}

const char *side_fact(const struct side *side, const char *key)
{
    return g_hash_table_lookup(side->facts, g_intern_string(key));
}

/* The experiment's folder in TEXT, which the caller frees, and the rest in WHICH; NULL if there is none. */
static char *split_operand(const char *text, const char **which)
{
    *which = NULL;
    if (g_file_test(text, G_FILE_TEST_EXISTS))
        return experiment_exists(text) ? g_strdup(text) : NULL;
    for (const char *colon = strchr(text, ':'); colon; colon = strchr(colon + 1, ':')) {
        g_autofree char *folder = g_strndup(text, (gsize)(colon - text));
        *which = colon + 1;
        if (experiment_exists(folder))
            return g_steal_pointer(&folder);
    }
    return NULL;
}

bool operand_is_experiment(const char *text)
{
    const char *which;
    g_autofree char *folder = split_operand(text, &which);
    return folder;
}

static bool variant_has_word(const struct variant *variant, const char *word)
{
    g_auto(GStrv) words = g_strsplit(variant->name, " ", -1);
    for (guint i = 0; i < variant->parameters->len; i++) {
        const struct named_text *parameter = variant->parameters->pdata[i];
        g_autofree char *pair = g_strconcat(parameter->name, "=", parameter->text, NULL);
        if (strcmp(pair, word) == 0)
            return true;
    }
    return !*word || g_strv_contains((const char *const *)words, word);
}

static bool variant_matches(const struct variant *variant, const char *which)
{
    g_auto(GStrv) words = g_strsplit_set(which, " ,", -1);
    for (char **word = words; *word; word++)
        if (!variant_has_word(variant, *word))
            return false;
    return true;
}

/* The variant that WHICH names in full or by number, or -1. */
static int64_t sole_variant(const struct experiment *experiment, const char *which)
{
    for (guint i = 0; i < experiment->variants->len; i++)
        if (strcmp(((const struct variant *)experiment->variants->pdata[i])->name, which) == 0)
            return i;
    guint64 number;
    return experiment->variants->len &&
                   g_ascii_string_to_unsigned(which, 10, 1, experiment->variants->len, &number, NULL)
               ? (int64_t)number - 1
               : -1;
}

static void select_variants(struct operand *operand, const char *which)
{
    const struct experiment *experiment = operand->experiment;
    int64_t sole = sole_variant(experiment, which);
    for (guint i = 0; i < experiment->variants->len; i++)
        if (sole >= 0 ? i == sole : variant_matches(experiment->variants->pdata[i], which))
            g_ptr_array_add(operand->sides, side_of_variant(experiment, i));
}

char *operand_listing(const struct operand *operand)
{
    GString *text = g_string_new(NULL);
    for (guint i = 0; i < MIN(operand->sides->len, MOST_LISTED); i++)
        g_string_append_printf(text, "\n  %s", ((const struct side *)operand->sides->pdata[i])->name);
    if (operand->sides->len > MOST_LISTED)
        g_string_append_printf(text, "\n  and %u more", operand->sides->len - MOST_LISTED);
    return g_string_free(text, FALSE);
}

struct operand *operand_open(const char *text, GError **error)
{
    const char *which;
    g_autofree char *folder = split_operand(text, &which);
    struct operand *operand = g_new0(struct operand, 1);
    operand->sides = g_ptr_array_new_with_free_func((GDestroyNotify)side_free);
    struct side *run = folder ? NULL : side_of_run(text, error);
    if (run)
        g_ptr_array_add(operand->sides, run);
    if (folder && (operand->experiment = experiment_read(folder, error)))
        select_variants(operand, which ?: "");
    if (operand->sides->len > 0)
        return operand;
    if (operand->experiment) {
        select_variants(operand, "");
        g_autofree char *listing = operand_listing(operand);
        g_set_error(error, G_OPTION_ERROR, G_OPTION_ERROR_BAD_VALUE, "%s: there is no such variant; these exist:%s",
                    text, listing);
    }
    operand_free(operand);
    return NULL;
}

void operand_free(struct operand *operand)
{
    if (!operand)
        return;
    g_ptr_array_unref(operand->sides);
    g_clear_pointer(&operand->experiment, experiment_free);
    g_free(operand);
}
