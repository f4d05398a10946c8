/* An experiment for programs: JSON and CSV. docs/experiments.md lists the keys. */
#include "experiment/summary.h"

#include "experiment/record.h"
#include "render/csv.h"

#include <math.h>
#include <string.h>

static json_t *json_of_interval(const char *key, struct interval interval)
{
    return json_pack("{so so so}", key, record_number(interval.value), "low", record_number(interval.low), "high",
                     record_number(interval.high));
}

static json_t *json_of_measure(const struct measure_summary *measure)
{
    const struct series_summary *values = &measure->values;
    if (values->count == 0)
        return json_null();
    json_t *object = json_of_interval("mean", measure->mean);
    json_t *rest = json_pack("{so so so so sI so so so}", "median", record_number(values->median), "min",
                             record_number(values->min), "max", record_number(values->max), "deviation",
                             record_number(values->deviation), "count", (json_int_t)values->count, "ratio",
                             record_number(measure->ratio.value), "ratio_low", record_number(measure->ratio.low),
                             "ratio_high", record_number(measure->ratio.high));
    json_object_update(object, rest);
    json_decref(rest);
    return object;
}

static json_t *json_of_variant(const struct variant_summary *variant)
{
    json_t *object = record_variant(variant->variant), *counters = json_object(), *outliers = json_array();
    json_object_set_new(object, "runs", json_integer(variant->runs));
    for (int status = 0; status < TRIAL_STATUS_COUNT; status++)
        json_object_set_new(object, trial_status_names[status], json_integer(variant->counts[status]));
    for (int measure = 0; measure < TRIAL_MEASURE_COUNT; measure++)
        json_object_set_new(object, trial_measure_keys[measure], json_of_measure(&variant->measures[measure]));
    for (guint i = 0; i < variant->counters->len; i++) {
        const struct counter_summary *counter = &g_array_index(variant->counters, struct counter_summary, i);
        json_object_set_new(counters, counter->name, json_of_interval("mean", counter->mean));
    }
    for (guint i = 0; i < variant->outliers->len; i++)
        json_array_append_new(outliers, json_integer(g_array_index(variant->outliers, guint, i)));
    json_object_set_new(object, "counters", counters);
    json_object_set_new(object, "outliers", outliers);
    json_object_set_new(object, "drift", record_number(variant->drift.is_found ? variant->drift.fraction : NAN));
    return object;
}

json_t *summary_json(const struct summary *summary)
{
    const struct experiment *experiment = summary->experiment;
    json_t *root = record_manifest(experiment), *variants = json_array(), *trials = json_array(),
           *warnings = json_array();
    for (guint i = 0; i < summary->count; i++)
        json_array_append_new(variants, json_of_variant(&summary->variants[i]));
    for (guint i = 0; i < experiment->trials->len; i++) {
        const struct trial *trial = experiment->trials->pdata[i];
        json_t *object = record_trial(trial);
        json_object_set_new(object, "folder", record_text(trial->folder));
        json_object_set_new(object, "run", record_text(trial->run));
        json_array_append_new(trials, object);
    }
    for (guint i = 0; i < summary->warnings->len; i++)
        json_array_append_new(warnings, record_text(summary->warnings->pdata[i]));
    json_object_set_new(root, "folder", record_text(experiment->folder));
    json_object_set_new(root, "complete", json_boolean(summary->stop != STOP_NOT_YET));
    json_object_set_new(root, "stopped_by",
                        record_text(summary->stop != STOP_NOT_YET ? stop_names[summary->stop] : NULL));
    json_object_set_new(root, "variants", variants);
    json_object_set_new(root, "trials", trials);
    json_object_set_new(root, "warnings", warnings);
    return root;
}

static void put_text(GString *row, const char *text)
{
    g_autofree char *valid = g_utf8_make_valid(text ?: "", -1);
    csv_put_text(row, valid);
}

static void put_number(GString *row, double number)
{
    char digits[G_ASCII_DTOSTR_BUF_SIZE];
    g_string_append_printf(row, "%s,", isfinite(number) ? g_ascii_formatd(digits, sizeof digits, "%.15g", number) : "");
}

/* Every variant has the parameters of the first. */
static void put_variant(GString *row, const struct experiment *experiment, const struct variant *variant)
{
    const GPtrArray *parameters = ((const struct variant *)experiment->variants->pdata[0])->parameters;
    put_text(row, variant ? variant->name : "variant");
    for (guint i = 0; i < parameters->len; i++) {
        const char *name = ((const struct named_text *)parameters->pdata[i])->name;
        g_autofree char *title = g_strconcat("parameter_", name, NULL);
        put_text(row, variant ? named_texts_get(variant->parameters, name) : title);
    }
}

void summary_csv(FILE *out, const struct summary *summary)
{
    static const char *const stems[TRIAL_MEASURE_COUNT][2] = {
        {"time", "_s"}, {"energy", "_j"}, {"merit", ""}, {"cpu", "_s"}, {"max_rss", "_bytes"}};
    static const char *const parts[] = {"", "_low", "_high", "_median", "_min", "_max"};
    g_autoptr(GString) row = g_string_new(NULL);
    put_variant(row, summary->experiment, NULL);
    g_string_append(row, "runs,ok,failed,incorrect,timed_out,");
    for (int measure = 0; measure < TRIAL_MEASURE_COUNT; measure++)
        for (size_t i = 0; i < G_N_ELEMENTS(parts); i++)
            g_string_append_printf(row, "%s%s%s,", stems[measure][0], parts[i], stems[measure][1]);
    g_string_append(row, "ratio,ratio_low,ratio_high,outliers,drift,");
    csv_end_row(out, row);
    for (guint i = 0; i < summary->count; i++) {
        const struct variant_summary *variant = &summary->variants[i];
        put_variant(row, summary->experiment, variant->variant);
        put_number(row, variant->runs);
        for (int status = 0; status < TRIAL_STATUS_COUNT; status++)
            put_number(row, variant->counts[status]);
        for (const struct measure_summary *of = variant->measures; of < variant->measures + TRIAL_MEASURE_COUNT; of++) {
            const double numbers[] = {of->mean.value,    of->mean.low,   of->mean.high,
                                      of->values.median, of->values.min, of->values.max};
            for (size_t j = 0; j < G_N_ELEMENTS(numbers); j++)
                put_number(row, numbers[j]);
        }
        struct interval ratio = variant->measures[TRIAL_TIME].ratio;
        const double numbers[] = {ratio.value, ratio.low, ratio.high, variant->outliers->len,
                                  variant->drift.is_found ? variant->drift.fraction : NAN};
        for (size_t j = 0; j < G_N_ELEMENTS(numbers); j++)
            put_number(row, numbers[j]);
        csv_end_row(out, row);
    }
}

void summary_trials_csv(FILE *out, const struct experiment *experiment)
{
    g_autoptr(GString) row = g_string_new("trial,");
    put_variant(row, experiment, NULL);
    g_string_append(row, "round,warmup,status,reason,exit_code,start_unix_s,");
    for (int measure = 0; measure < TRIAL_MEASURE_COUNT; measure++)
        put_text(row, trial_measure_keys[measure]);
    put_text(row, "run");
    csv_end_row(out, row);
    for (guint i = 0; i < experiment->trials->len; i++) {
        const struct trial *trial = experiment->trials->pdata[i];
        put_number(row, trial->number);
        put_variant(row, experiment, experiment->variants->pdata[trial->variant]);
        put_number(row, trial->round);
        put_number(row, trial->is_warmup);
        put_text(row, trial_status_names[trial->status]);
        put_text(row, trial->reason);
        put_number(row, trial->exit_code < 0 ? NAN : (double)trial->exit_code);
        put_number(row, trial->start_unix_s);
        for (int measure = 0; measure < TRIAL_MEASURE_COUNT; measure++)
            put_number(row, trial->measures[measure]);
        put_text(row, trial->run);
        csv_end_row(out, row);
    }
}
