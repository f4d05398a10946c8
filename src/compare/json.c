#include "render/json.h"

#include "compare/output.h"

#include <math.h>

enum {
    MOST_LOSS_PARTS = 20
};

static json_t *number(double value)
{
    return isfinite(value) ? json_real(value) : json_null();
}

static json_t *text_or_null(const char *text)
{
    return text ? take_string(g_utf8_make_valid(text, -1)) : json_null();
}

/* NAME, NAME_low and NAME_high, each followed by UNIT. */
static void put_interval(json_t *object, const char *name, const char *unit, struct interval interval)
{
    g_autofree char *low = g_strconcat("_low", unit, NULL), *high = g_strconcat("_high", unit, NULL);
    put_suffixed(object, name, unit, number(interval.value));
    put_suffixed(object, name, low, number(interval.low));
    put_suffixed(object, name, high, number(interval.high));
}

static json_t *side_json(const struct side *side)
{
    json_t *object = json_object();
    put(object, "name", text_or_null(side->name));
    put(object, "variant", text_or_null(side->variant ? side->variant->name : NULL));
    put(object, "runs", json_integer(side->run_count));
    put(object, "failed", json_integer(side->failed_count));
    put(object, "ranks", integer_if(side->scale.ranks > 0 && side->digests->len > 0, side->scale.ranks));
    put(object, "threads", integer_if(side->scale.ranks > 0 && side->digests->len > 0, side->scale.threads));
    put_interval(object, "time", "_s", interval_of_mean(side_series(side, MEASURE_TIME)));
    return object;
}

static void put_measure(json_t *root, const struct comparison *comparison, enum measure measure)
{
    const struct measured_change *change = &comparison->measures[measure];
    if (isnan(change->ratio.value))
        return;
    json_t *object = json_object();
    if (measure == MEASURE_MERIT) {
        const struct merit *merit = &comparison->sides[SIDE_B]->experiment->merit;
        put(object, "name", text_or_null(merit->name));
        put(object, "unit", text_or_null(merit->unit));
        put(object, "lower_is_better", json_boolean(merit->is_lower_better));
    }
    put(object, "verdict", json_string(compare_measure_verdict(comparison, measure)));
    put_interval(object, "ratio", "", change->ratio);
    put_interval(object, "a", measure == MEASURE_ENERGY ? "_j" : "", change->sides[SIDE_A]);
    put_interval(object, "b", measure == MEASURE_ENERGY ? "_j" : "", change->sides[SIDE_B]);
    put(root, measure == MEASURE_ENERGY ? "energy" : "merit", object);
}

static void put_contrast(json_t *object, const struct contrast *contrast)
{
    put(object, "name", text_or_null(contrast->name));
    put(object, "kind", json_string(charge_kind_names[contrast->kind]));
    if (contrast->hint)
        put(object, "hint", text_or_null(contrast->hint));
    bool is_known = true;
    for (int side = 0; side < SIDE_COUNT; side++) {
        const struct account *account = &contrast->sides[side];
        const char *letter = side == SIDE_A ? "a" : "b";
        put_time_with_interval(object, letter, account->time);
        put_suffixed(object, letter, "_module", text_or_null(account->module));
        put_suffixed(object, letter, "_calls",
                     integer_if(account->calls.quality != QUALITY_UNAVAILABLE, account->calls.value));
        put_suffixed(object, letter, "_calls_quality", json_string(quality_name(account->calls.quality)));
        is_known &= account->time.quality != QUALITY_UNAVAILABLE;
    }
    put(object, "calls_ratio", number(contrast_calls_ratio(contrast)));
    put(object, "change_s", is_known ? seconds(contrast->change_ns) : json_null());
    put(object, "asleep", json_boolean(contrast_is_asleep(contrast)));
    put(object, "significant", json_boolean(contrast->is_clear));
    put(object, "share", number(contrast->is_likely ? contrast->share : NAN));
}

static void put_contrasts(json_t *root, const struct comparison *comparison, guint top)
{
    static const char *const lists[CHARGE_KIND_COUNT] = {
        [CHARGE_FUNCTION] = "functions", [CHARGE_MPI] = "functions", [CHARGE_KERNEL] = "kernels",
        [CHARGE_COPY] = "kernels",       [CHARGE_ENTRY] = "entries", [CHARGE_WAITING] = "waits"};
    put(root, "functions", json_array());
    for (guint i = 0; i < comparison->contrasts->len; i++) {
        const char *key = lists[contrast_at(comparison, i)->kind];
        if (!json_object_get(root, key))
            put(root, key, json_array());
        json_t *list = json_object_get(root, key);
        if (top == 0 || json_array_size(list) < top)
            put_contrast(append_object(list), contrast_at(comparison, i));
    }
}

json_t *compare_differences_json(const GArray *differences)
{
    json_t *list = json_array();
    for (guint i = 0; i < differences->len; i++) {
        const struct difference *difference = &g_array_index(differences, struct difference, i);
        json_t *object = append_object(list);
        put(object, "what", text_or_null(difference->what));
        put(object, "a", text_or_null(difference->values[SIDE_A]));
        put(object, "b", text_or_null(difference->values[SIDE_B]));
        put(object, "kind", json_string(difference->kind));
        if (difference->weight > WEIGHT_SCALE) {
            put(object, "share", number(difference->share));
            put(object, "function", text_or_null(difference->blamed ? difference->blamed->name : NULL));
        }
    }
    return list;
}

static void put_loss(json_t *object, const struct shortfall *loss)
{
    json_t *parts = json_array();
    for (guint i = 0; i < MIN(loss->parts->len, MOST_LOSS_PARTS); i++) {
        const struct shortfall_part *part = &g_array_index(loss->parts, struct shortfall_part, i);
        json_t *row = append_object(parts);
        put(row, "name", text_or_null(part->name));
        if (part->hint)
            put(row, "hint", text_or_null(part->hint));
        put(row, "seconds", number(part->time_s));
        put(row, "time_ratio", number(part->time_ratio));
        put(row, "calls_ratio", number(part->calls_ratio));
    }
    put(object, "cause", json_string(shortfall_cause_key(loss->cause)));
    put(object, "seconds", number(loss->time_s));
    put(object, "functions", parts);
}

static json_t *scaling_json(const struct comparison *comparison)
{
    const struct scaling *scaling = comparison->scaling;
    json_t *object = json_object(), *losses = json_array();
    put(object, "text", take_string(compare_say_scaling(comparison)));
    put(object, "from", json_string(scaling->smaller == SIDE_A ? "a" : "b"));
    put_interval(object, "speedup", "", scaling->speedup);
    put(object, "ideal_speedup", number(scaling->ideal_speedup));
    put(object, "efficiency", number(scaling->efficiency));
    put(object, "shortfall_s", number(scaling->shortfall_s));
    put(object, "computing_ratio", number(scaling->work_ratio));
    for (int i = 0; i < SHORTFALL_CAUSE_COUNT; i++)
        put_loss(append_object(losses), &scaling->losses[i]);
    put(object, "losses", losses);
    return object;
}

json_t *compare_side_json(const struct side *side, const struct side *baseline)
{
    json_t *object = side_json(side), *times = json_array();
    struct series series = side_series(side, MEASURE_TIME);
    for (size_t i = 0; i < series.count; i++)
        json_array_append_new(times, number(series.values[i]));
    put(object, "times_s", times);
    put_interval(object, "merit", "", interval_of_mean(side_series(side, MEASURE_MERIT)));
    put(object, "merit_name", text_or_null(side->experiment ? side->experiment->merit.name : NULL));
    if (baseline) {
        struct interval ratio = side_ratio(baseline, side, MEASURE_TIME);
        put(object, "verdict", json_string(compare_verdict(ratio)));
        put_interval(object, "ratio", "", ratio);
    }
    return object;
}

json_t *compare_json(const struct comparison *comparison, guint top)
{
    json_t *root = json_object(), *warnings = json_array();
    put(root, "schema_version", json_integer(JSON_SCHEMA_VERSION));
    put(root, "verdict", json_string(compare_verdict(comparison->measures[MEASURE_TIME].ratio)));
    put_interval(root, "ratio", "", comparison->measures[MEASURE_TIME].ratio);
    put(root, "a", side_json(comparison->sides[SIDE_A]));
    put(root, "b", side_json(comparison->sides[SIDE_B]));
    const struct contrast *blamed = comparison_blame(comparison);
    put(root, "paired", json_boolean(comparison->is_paired));
    put(root, "text", take_string(compare_say_verdict(comparison)));
    put(root, "cause", take_string(compare_say_cause(comparison)));
    put(root, "blamed", text_or_null(blamed ? blamed->name : NULL));
    put_measure(root, comparison, MEASURE_ENERGY);
    put_measure(root, comparison, MEASURE_MERIT);
    if (comparison->scaling)
        put(root, "scaling", scaling_json(comparison));
    put(root, "differences", compare_differences_json(comparison->differences));
    put_contrasts(root, comparison, top);
    for (guint i = 0; i < comparison->warnings->len; i++)
        json_array_append_new(warnings, text_or_null(comparison->warnings->pdata[i]));
    put(root, "warnings", warnings);
    return root;
}

static void put_points(json_t *object, const struct curve *curve, const GPtrArray *sides)
{
    json_t *points = json_array();
    const struct curve_point *first = (const struct curve_point *)curve->points->data;
    for (const struct curve_point *point = first; point < first + curve->points->len; point++) {
        json_t *row = append_object(points);
        double speedup = curve->is_scale ? first->time.value / point->time.value : NAN;
        guint index;
        put(row, "name", text_or_null(point->side->name));
        if (sides && g_ptr_array_find((GPtrArray *)sides, point->side, &index))
            put(row, "run", json_integer(index));
        put(row, "x", number(point->x));
        put_interval(row, "time", "_s", point->time);
        put_interval(row, "merit", "", point->merit);
        put(row, "speedup", number(speedup));
        put(row, "efficiency", number(speedup * first->x / point->x));
    }
    put(object, "points", points);
}

json_t *compare_curves_json(const GPtrArray *curves, const GPtrArray *sides)
{
    json_t *list = json_array();
    for (guint i = 0; i < curves->len; i++) {
        const struct curve *curve = curves->pdata[i];
        json_t *object = append_object(list), *fits = json_array();
        put(object, "parameter", text_or_null(curve->parameter));
        put(object, "name", text_or_null(curve->name));
        put(object, "is_scale", json_boolean(curve->is_scale));
        put_points(object, curve, sides);
        for (guint j = 0; j < curve->laws->len; j++) {
            const struct law *law = &g_array_index(curve->laws, struct law, j);
            json_t *fit = append_object(fits);
            put(fit, "law", json_string(law_name(law->kind)));
            put(fit, "factor_s", number(law->factor));
            put(fit, law->kind == LAW_AMDAHL ? "serial_fraction" : "exponent", number(law->shape));
            put(fit, "misfit", number(law->misfit_fraction));
            put(fit, "text", take_string(compare_say_law(law, curve->parameter)));
        }
        put(object, "fits", fits);
    }
    return list;
}

json_t *compare_study_json(const struct study *study, guint top)
{
    json_t *root = compare_json(study->leading, top), *unmatched = json_array();
    if (study->comparisons->len > 1) {
        json_t *variants = json_array();
        for (guint i = 0; i < study->comparisons->len; i++)
            json_array_append_new(variants, compare_json(study->comparisons->pdata[i], top));
        put(root, "verdict", json_string(compare_verdict(study->ratio)));
        put_interval(root, "ratio", "", study->ratio);
        put(root, "text", take_string(compare_say_study(study)));
        put(root, "variants", variants);
    }
    for (guint i = 0; i < study->unmatched->len; i++)
        json_array_append_new(unmatched, text_or_null(((const struct side *)study->unmatched->pdata[i])->name));
    put_unless_empty(root, "unmatched", unmatched);
    put_unless_empty(root, "curves", compare_curves_json(study->curves, NULL));
    return root;
}
