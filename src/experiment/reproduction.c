/* The verdicts. */
#include "experiment/reproduction.h"

#include <math.h>
#include <string.h>

enum performance_verdict reproduction_judge_ratio(struct interval ratio, double tolerance)
{
    double least = 1 - tolerance, most = 1 + tolerance;
    if (!interval_has_bounds(ratio))
        return PERFORMANCE_INCONCLUSIVE;
    if (ratio.low >= least && ratio.high <= most)
        return PERFORMANCE_REPRODUCED;
    return ratio.low > most ? PERFORMANCE_SLOWER : ratio.high < least ? PERFORMANCE_FASTER : PERFORMANCE_INCONCLUSIVE;
}

/* The result NAME, or with NULL the output's hash, if all trials gave the same. */
static const char *steady_result(const GPtrArray *trials, const char *name)
{
    const char *first = NULL;
    for (guint i = 0; i < trials->len; i++) {
        const struct trial *trial = trials->pdata[i];
        const char *text = name ? named_texts_get(trial->results, name) : trial->output_sha256;
        if (!text || (first && strcmp(first, text) != 0))
            return NULL;
        first = text;
    }
    return first;
}

static GPtrArray *good_trials(const struct summary *summary, const struct variant_summary *variant)
{
    GPtrArray *good = g_ptr_array_new();
    for (guint i = 0; i < summary->experiment->trials->len; i++) {
        struct trial *trial = summary->experiment->trials->pdata[i];
        if (trial->status == TRIAL_OK && &summary->variants[trial->variant] == variant)
            g_ptr_array_add(good, trial);
    }
    return good;
}

static void conclude(struct repeated_variant *variant, enum results_verdict results, char *reason)
{
    g_free(variant->reason);
    variant->results = results;
    variant->reason = reason;
}

/* Each check that passed counts for the results; one that only notes a value does if the value is the same. */
static void judge_checks(struct repeated_variant *variant, const GPtrArray *checks, const GPtrArray *then,
                         const GPtrArray *here)
{
    for (guint i = 0; i < checks->len; i++) {
        const struct check *check = checks->pdata[i];
        const char *before = check_only_notes(check) ? steady_result(then, check->name) : NULL;
        const char *now = steady_result(here, check->name);
        if (before && g_strcmp0(before, now) != 0) {
            conclude(
                variant, RESULTS_DIFFER,
                g_strdup_printf("\"%s\" was %s, and is %s", check->name, before, now ?: "not the same in all runs"));
            return;
        }
        if (!check->is_merit && (before || !check_only_notes(check)))
            conclude(variant, RESULTS_REPRODUCED, NULL);
    }
}

static void judge_results(const struct reproduction *reproduction, struct repeated_variant *variant,
                          const GPtrArray *checks)
{
    const struct trial *bad = variant->here->first_bad;
    if (bad) {
        conclude(variant, RESULTS_DIFFER,
                 g_strdup_printf("in %s: %s%s", bad->folder, bad->reason,
                                 variant->then && variant->then->first_bad ? " (the original had bad runs too)" : ""));
        return;
    }
    if (!variant->then || !variant->then->last_good || !variant->here->last_good) {
        conclude(variant, RESULTS_UNCHECKED,
                 g_strdup(variant->here->last_good ? "the original has no good run of it" : "it was not run"));
        return;
    }
    g_autoptr(GPtrArray) then = good_trials(reproduction->then, variant->then);
    g_autoptr(GPtrArray) here = good_trials(reproduction->here, variant->here);
    conclude(variant, RESULTS_UNCHECKED,
             g_strdup("it ran without a failure, but it has no checks, and no output that is the same in every run"));
    judge_checks(variant, checks, then, here);
    const char *before = steady_result(then, NULL), *now = steady_result(here, NULL);
    if (variant->results != RESULTS_UNCHECKED || !before || !now)
        return;
    if (strcmp(before, now) == 0)
        conclude(variant, RESULTS_REPRODUCED, NULL);
    else if (then->len > 1 && here->len > 1)
        conclude(variant, RESULTS_DIFFER,
                 g_strdup_printf("its output differs; see %s/stdout and %s/stdout", variant->then->last_good->folder,
                                 variant->here->last_good->folder));
}

static struct interval ratio_of(const struct reproduction *reproduction, const struct repeated_variant *variant,
                                enum trial_measure measure)
{
    if (!variant->then)
        return (struct interval){NAN, NAN, NAN};
    g_autoptr(GArray) then = experiment_values(reproduction->then->experiment,
                                               (guint)(variant->then - reproduction->then->variants), measure);
    g_autoptr(GArray) here = experiment_values(reproduction->here->experiment,
                                               (guint)(variant->here - reproduction->here->variants), measure);
    return interval_of_unpaired_ratio(series_of(then), series_of(here));
}

/* Where there is a figure of merit, both it and the time must hold. */
static void judge_performance(const struct reproduction *reproduction, struct repeated_variant *variant)
{
    const struct merit *merit = &reproduction->here->experiment->merit;
    variant->time_ratio = ratio_of(reproduction, variant, TRIAL_TIME);
    variant->merit_ratio = ratio_of(reproduction, variant, TRIAL_MERIT);
    enum performance_verdict by_time = reproduction_judge_ratio(variant->time_ratio, reproduction->tolerance);
    enum performance_verdict by_merit = reproduction_judge_ratio(variant->merit_ratio, reproduction->tolerance);
    if (!merit->is_lower_better && by_merit >= PERFORMANCE_FASTER)
        by_merit = by_merit == PERFORMANCE_FASTER ? PERFORMANCE_SLOWER : PERFORMANCE_FASTER;
    variant->performance = merit->name ? MAX(by_time, by_merit) : by_time;
}

/* By their values, since a name leaves out those that --set has made the only one. */
static bool is_counterpart(const struct variant *then, const struct variant *here)
{
    for (guint i = 0; i < here->parameters->len; i++) {
        const struct named_text *parameter = here->parameters->pdata[i];
        if (g_strcmp0(named_texts_get(then->parameters, parameter->name), parameter->text) != 0)
            return false;
    }
    return true;
}

struct reproduction *reproduction_new(const struct experiment *original, const struct experiment *repetition,
                                      const GPtrArray *recipes, const struct survey *survey, double tolerance)
{
    struct reproduction *reproduction = g_new(struct reproduction, 1);
    *reproduction = (struct reproduction){.then = summary_new(original),
                                          .here = summary_new(repetition),
                                          .survey = survey,
                                          .tolerance = tolerance,
                                          .variants = g_new0(struct repeated_variant, repetition->variants->len)};
    for (guint i = 0; i < repetition->variants->len; i++) {
        struct repeated_variant *variant = &reproduction->variants[i];
        variant->here = &reproduction->here->variants[i];
        for (guint j = 0; !variant->then && j < original->variants->len; j++)
            if (is_counterpart(reproduction->then->variants[j].variant, variant->here->variant))
                variant->then = &reproduction->then->variants[j];
        judge_results(reproduction, variant, ((const struct recipe *)recipes->pdata[i])->checks);
        judge_performance(reproduction, variant);
        reproduction->results = MAX(reproduction->results, variant->results);
        reproduction->performance = MAX(reproduction->performance, variant->performance);
    }
    for (guint i = 0; i < survey->discrepancies->len; i++)
        reproduction->has_other_inputs |= ((const struct discrepancy *)survey->discrepancies->pdata[i])->is_input;
    if (reproduction->has_other_inputs)
        reproduction->results = RESULTS_DIFFER;
    return reproduction;
}

void reproduction_free(struct reproduction *reproduction)
{
    for (guint i = 0; i < reproduction->here->count; i++)
        g_free(reproduction->variants[i].reason);
    g_free(reproduction->variants);
    summary_free(reproduction->then);
    summary_free(reproduction->here);
    g_free(reproduction);
}
