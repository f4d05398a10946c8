#include "experiment/summary.h"

#include "render/words.h"

#include <math.h>
#include <string.h>

enum {
    LISTED_OUTLIERS_MAX = 8,
    NOTABLE_OVERHEAD_PCT = 5,
};

static void count_trials(struct summary *summary)
{
    for (guint i = 0; i < summary->experiment->trials->len; i++) {
        const struct trial *trial = summary->experiment->trials->pdata[i];
        struct variant_summary *variant = &summary->variants[trial->variant];
        bool is_bad = trial->status != TRIAL_OK;
        variant->counts[trial->status] += !trial->is_warmup;
        variant->runs += !trial->is_warmup;
        variant->bad_warmups += trial->is_warmup && is_bad;
        summary->bad += is_bad;
        if (is_bad && !variant->first_bad)
            variant->first_bad = trial;
        if (!is_bad && !trial->is_warmup)
            variant->last_good = trial;
    }
}

static void sum_measures(struct summary *summary, enum trial_measure measure)
{
    g_autoptr(GArray) first = experiment_values(summary->experiment, 0, measure);
    for (guint i = 0; i < summary->count; i++) {
        g_autoptr(GArray) values = experiment_values(summary->experiment, i, measure);
        summary->variants[i].measures[measure] = (struct measure_summary){
            series_summarize(series_of(values)), interval_of_mean(series_of(values)),
            i > 0 ? interval_of_paired_ratio(series_of(first), series_of(values)) : (struct interval){NAN, NAN, NAN}};
    }
}

static void sum_counters(struct variant_summary *variant, const GPtrArray *counted)
{
    variant->counters = g_array_new(FALSE, FALSE, sizeof(struct counter_summary));
    g_autofree double *values = g_new(double, counted->len);
    for (guint i = 0; variant->last_good && i < variant->last_good->counters->len; i++) {
        const char *name = ((const struct named_text *)variant->last_good->counters->pdata[i])->name;
        for (guint j = 0; j < counted->len; j++) {
            const char *text = named_texts_get(((const struct trial *)counted->pdata[j])->counters, name);
            values[j] = text && *text ? g_ascii_strtod(text, NULL) : NAN;
        }
        struct counter_summary counter = {name, interval_of_mean((struct series){values, counted->len})};
        g_array_append_val(variant->counters, counter);
    }
}

static void look_at_times(struct variant_summary *variant, const GPtrArray *counted)
{
    g_autofree double *times = g_new(double, counted->len);
    g_autofree bool *is_outlier = g_new0(bool, counted->len);
    for (guint i = 0; i < counted->len; i++)
        times[i] = ((const struct trial *)counted->pdata[i])->measures[TRIAL_TIME];
    series_outliers((struct series){times, counted->len}, is_outlier);
    variant->drift = series_drift((struct series){times, counted->len});
    variant->outliers = g_array_new(FALSE, FALSE, sizeof(guint));
    for (guint i = 0; i < counted->len; i++)
        if (is_outlier[i])
            g_array_append_val(variant->outliers, ((const struct trial *)counted->pdata[i])->number);
    g_autofree double *overheads = g_new(double, counted->len);
    for (guint i = 0; i < counted->len; i++)
        overheads[i] = ((const struct trial *)counted->pdata[i])->overhead_pct;
    variant->overhead_pct = series_summarize((struct series){overheads, counted->len}).median;
}

static void warn(struct summary *summary, const char *format, ...) G_GNUC_PRINTF(2, 3);

static void warn(struct summary *summary, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_ptr_array_add(summary->warnings, g_strdup_vprintf(format, arguments));
    va_end(arguments);
}

static void warn_of_failures(struct summary *summary, const struct variant_summary *variant)
{
    static const char *const verbs[TRIAL_STATUS_COUNT] = {NULL, "failed", "gave a wrong result", "timed out"};
    g_autoptr(GString) what = g_string_new(NULL);
    for (int status = TRIAL_FAILED; status < TRIAL_STATUS_COUNT; status++)
        if (variant->counts[status] > 0)
            g_string_append_printf(what, "%s%u of %u runs %s", what->len > 0 ? ", " : "", variant->counts[status],
                                   variant->runs, verbs[status]);
    if (what->len == 0)
        g_string_printf(what, "a warm-up %s", verbs[variant->first_bad->status]);
    bool is_biased = variant->counts[TRIAL_TIMED_OUT] > 0 && variant->last_good;
    warn(summary, "%s: %s, which no figure includes%s. In %s: %s", variant->variant->name, what->str,
         is_biased ? ", so the true mean is higher" : "", variant->first_bad->folder, variant->first_bad->reason);
}

static void warn_of_variant(struct summary *summary, const struct variant_summary *variant)
{
    const char *name = variant->variant->name;
    const GArray *outliers = variant->outliers;
    if (variant->first_bad)
        warn_of_failures(summary, variant);
    g_autoptr(GString) numbers = g_string_new(NULL);
    for (guint i = 0; i < MIN(outliers->len, LISTED_OUTLIERS_MAX); i++)
        g_string_append_printf(numbers, "%s%u", i > 0 ? ", " : "", g_array_index(outliers, guint, i));
    if (outliers->len > 0)
        warn(summary, "%s: %s %s%s %s, and still counted; something else may have been running.", name,
             outliers->len > 1 ? "trials" : "trial", numbers->str,
             outliers->len > LISTED_OUTLIERS_MAX ? " and more" : "",
             outliers->len > 1 ? "are outliers" : "is an outlier");
    g_autofree char *change = variant->drift.is_found ? words_percent(fabs(variant->drift.fraction)) : NULL;
    if (change)
        warn(summary, "%s: its time drifts, %s by %s from the first run to the last; %s.", name,
             variant->drift.fraction > 0 ? "rising" : "falling", change,
             variant->drift.fraction > 0 ? "the machine may be heating up or filling" : "try more warm-ups");
}

/* One sentence for the variant where it is most, since short commands would all have one. */
static void warn_of_overhead(struct summary *summary)
{
    const struct variant_summary *worst = NULL;
    for (const struct variant_summary *variant = summary->variants; variant < summary->variants + summary->count;
         variant++)
        if (variant->overhead_pct > (worst ? worst->overhead_pct : NOTABLE_OVERHEAD_PCT))
            worst = variant;
    g_autofree char *share = worst ? words_percent(fmin(worst->overhead_pct, 1e6) / 100) : NULL;
    if (worst)
        warn(summary,
             "The times include sonde's own cost, which adds an estimated %s to %s. It weighs less in longer runs.",
             share, worst->variant->name);
}

static void warn_of_files(struct summary *summary)
{
    const GPtrArray *files = summary->experiment->files;
    g_autoptr(GHashTable) seen = g_hash_table_new(g_str_hash, g_str_equal);
    for (guint i = 0; i < files->len; i++) {
        const struct experiment_file *file = files->pdata[i];
        guint times = file->is_seen ? GPOINTER_TO_UINT(g_hash_table_lookup(seen, file->name)) + 1 : 0;
        if (file->is_seen)
            g_hash_table_insert(seen, file->name, GUINT_TO_POINTER(times));
        if (times == 2)
            warn(summary, "%s changed during the experiment, so the runs are not all of the same code.", file->name);
        else if (file->is_written)
            warn(summary, "%s changed during the experiment%s.", file->name,
                 file->role == FILE_NAMED ? "; unless it is an output, the runs are not alike" : "");
        else if (file->role == FILE_INPUT && !file->is_kept)
            warn(summary, "%s is too large to be kept in the experiment, which has only its hash.", file->name);
    }
}

struct summary *summary_new(const struct experiment *experiment)
{
    struct summary *summary = g_new(struct summary, 1);
    *summary = (struct summary){.experiment = experiment,
                                .variants = g_new0(struct variant_summary, experiment->variants->len),
                                .count = experiment->variants->len,
                                .stop = schedule_next(experiment).stop,
                                .warnings = g_ptr_array_new_with_free_func(g_free)};
    for (guint i = 0; i < experiment->warnings->len; i++)
        warn(summary, "%s", (const char *)experiment->warnings->pdata[i]);
    count_trials(summary);
    for (enum trial_measure measure = 0; measure < TRIAL_MEASURE_COUNT; measure++)
        sum_measures(summary, measure);
    for (guint i = 0; i < summary->count; i++) {
        struct variant_summary *variant = &summary->variants[i];
        g_autoptr(GPtrArray) counted = experiment_counted_trials(experiment, i);
        variant->variant = experiment->variants->pdata[i];
        sum_counters(variant, counted);
        look_at_times(variant, counted);
        warn_of_variant(summary, variant);
    }
    warn_of_overhead(summary);
    warn_of_files(summary);
    return summary;
}

void summary_free(struct summary *summary)
{
    for (guint i = 0; i < summary->count; i++) {
        g_array_unref(summary->variants[i].counters);
        g_array_unref(summary->variants[i].outliers);
    }
    g_free(summary->variants);
    g_ptr_array_unref(summary->warnings);
    g_free(summary);
}
