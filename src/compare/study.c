#include "compare/study.h"

#include <math.h>
#include <string.h>

enum {
    RUNS_IN_ALL = 240,
    LEAST_RUNS = 4,
    MOST_RUNS = 20
};

guint study_most_runs(guint side_count)
{
    return CLAMP(RUNS_IN_ALL / MAX(side_count, 1), LEAST_RUNS, MOST_RUNS);
}

static struct side *side_at(const GPtrArray *sides, guint index)
{
    return sides->pdata[index];
}

static bool varies(const GPtrArray *sides, const struct side *side, const char *name)
{
    const char *value = named_texts_get(side->variant->parameters, name);
    for (guint i = 0; i < sides->len; i++)
        if (side_at(sides, i)->experiment == side->experiment &&
            g_strcmp0(named_texts_get(side_at(sides, i)->variant->parameters, name), value) != 0)
            return true;
    return false;
}

/* Alternatives go before sizes: one rarely asks whether a larger problem is slower. */
static const char *usual_axis(const GPtrArray *sides, const struct side *side)
{
    const char *axis = NULL;
    int best = 0;
    for (guint i = 0; i < side->variant->parameters->len; i++) {
        const struct named_text *parameter = side->variant->parameters->pdata[i];
        int rank = strcmp(parameter->name, "command") == 0                                ? 4
                   : !g_ascii_isdigit(parameter->text[0])                                 ? 3
                   : strstr(parameter->name, "rank") || strstr(parameter->name, "thread") ? 2
                                                                                          : 1;
        if (rank > best && varies(sides, side, parameter->name))
            best = rank, axis = parameter->name;
    }
    return axis;
}

struct side *study_baseline(const GPtrArray *sides, const struct side *side, const char *by)
{
    const char *axis = NULL;
    for (guint i = 0; side->experiment && side_at(sides, i) != side; i++) {
        struct side *other = side_at(sides, i);
        if (other->experiment != side->experiment)
            continue;
        axis = axis ?: by ?: usual_axis(sides, other);
        if (!axis)
            return other;
        g_autofree char *own = curves_other_parameters(side->variant, axis);
        g_autofree char *others = curves_other_parameters(other->variant, axis);
        if (strcmp(own, others) == 0)
            return other;
    }
    return NULL;
}

static void add_comparison(struct study *study, struct side *a, struct side *b)
{
    const struct operand *second = study->operands[SIDE_B];
    guint count = study->operands[SIDE_A]->sides->len + (second ? second->sides->len : 0);
    g_ptr_array_add(study->comparisons, comparison_new(a, b, study_most_runs(count)));
}

static bool pair_within(struct study *study, const char *text, const char *by, GError **error)
{
    const GPtrArray *sides = study->operands[SIDE_A]->sides;
    if (sides->len < 2) {
        g_set_error(error, G_OPTION_ERROR, G_OPTION_ERROR_FAILED, "%s: %s; name a second run or experiment", text,
                    side_at(sides, 0)->experiment ? "there is only one variant" : "this is one run");
        return false;
    }
    for (guint i = 0; i < sides->len; i++) {
        struct side *baseline = study_baseline(sides, side_at(sides, i), by);
        if (baseline)
            add_comparison(study, baseline, side_at(sides, i));
    }
    if (study->comparisons->len == 0 && by) {
        g_autofree char *listing = operand_listing(study->operands[SIDE_A]);
        g_set_error(error, G_OPTION_ERROR, G_OPTION_ERROR_BAD_VALUE,
                    "--by %s: no two variants differ in such a parameter alone; these exist:%s", by, listing);
        return false;
    }
    for (guint i = 1, found = study->comparisons->len; !found && i < sides->len; i++)
        add_comparison(study, side_at(sides, 0), side_at(sides, i));
    study->curves = curves_through(sides, study_most_runs(sides->len));
    return true;
}

static int by_word(const void *a, const void *b)
{
    return strcmp(*(char *const *)a, *(char *const *)b);
}

/* Its values of the parameters that vary among SIDES, in a fixed order. */
static char *varying_parameters(const GPtrArray *sides, const struct side *side)
{
    g_autoptr(GPtrArray) words = g_ptr_array_new_with_free_func(g_free);
    for (guint i = 0; i < side->variant->parameters->len; i++) {
        const struct named_text *parameter = side->variant->parameters->pdata[i];
        if (varies(sides, side, parameter->name))
            g_ptr_array_add(words, g_strconcat(parameter->name, "=", parameter->text, NULL));
    }
    g_ptr_array_sort(words, by_word);
    g_ptr_array_add(words, NULL);
    return g_strjoinv(" ", (char **)words->pdata);
}

struct side *study_counterpart(const GPtrArray *sides, const struct side *side, const GPtrArray *others)
{
    if (!side->variant || !side_at(others, 0)->variant)
        return NULL;
    for (guint i = 0; i < others->len; i++)
        if (strcmp(side_at(others, i)->variant->name, side->variant->name) == 0)
            return side_at(others, i);
    g_autofree char *own = varying_parameters(sides, side);
    for (guint i = 0; *own && i < others->len; i++) {
        g_autofree char *theirs = varying_parameters(others, side_at(others, i));
        if (strcmp(own, theirs) == 0)
            return side_at(others, i);
    }
    return NULL;
}

static bool pair_between(struct study *study, GError **error)
{
    const GPtrArray *of_a = study->operands[SIDE_A]->sides, *of_b = study->operands[SIDE_B]->sides;
    g_autoptr(GHashTable) taken = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < of_a->len; i++) {
        struct side *a = side_at(of_a, i);
        struct side *b = of_a->len == 1 && of_b->len == 1 ? side_at(of_b, 0) : study_counterpart(of_a, a, of_b);
        if (b && g_hash_table_add(taken, b))
            add_comparison(study, a, b);
        else
            g_ptr_array_add(study->unmatched, a);
    }
    for (guint i = 0; i < of_b->len; i++)
        if (!g_hash_table_contains(taken, side_at(of_b, i)))
            g_ptr_array_add(study->unmatched, side_at(of_b, i));
    if (study->comparisons->len > 0)
        return true;
    g_autofree char *first = operand_listing(study->operands[SIDE_A]);
    g_autofree char *second = operand_listing(study->operands[SIDE_B]);
    g_set_error(error, G_OPTION_ERROR, G_OPTION_ERROR_FAILED,
                "compare: A and B have no variant in common; name one of each:%s%s", first, second);
    return false;
}

/* How far from no change it surely is; or without that, less by far, how far it seems. */
static double clarity(struct interval ratio)
{
    double sure = fmax(log(ratio.low), -log(ratio.high));
    return isnan(ratio.value) ? -1 : sure > 0 ? 1 + sure : tanh(fabs(log(ratio.value)));
}

/* The bounds are averaged like the ratios, as if all erred together, which under drift they do. */
static void conclude(struct study *study)
{
    struct interval logs = {0, 0, 0};
    double count = 0;
    for (guint i = 0; i < study->comparisons->len; i++) {
        const struct comparison *comparison = study->comparisons->pdata[i];
        struct interval ratio = comparison->measures[MEASURE_TIME].ratio;
        if (!study->leading || clarity(ratio) > clarity(study->leading->measures[MEASURE_TIME].ratio))
            study->leading = comparison;
        if (!(ratio.value > 0))
            continue;
        count++;
        logs = (struct interval){logs.value + log(ratio.value), logs.low + log(ratio.low), logs.high + log(ratio.high)};
    }
    study->ratio = (struct interval){exp(logs.value / count), exp(logs.low / count), exp(logs.high / count)};
}

struct study *study_open(const char *a, const char *b, const char *by, GError **error)
{
    struct study *study = g_new0(struct study, 1);
    study->comparisons = g_ptr_array_new_with_free_func((GDestroyNotify)comparison_free);
    study->unmatched = g_ptr_array_new();
    bool is_open = (study->operands[SIDE_A] = operand_open(a, error)) &&
                   (!b || (study->operands[SIDE_B] = operand_open(b, error)));
    if (!is_open || !(b ? pair_between(study, error) : pair_within(study, a, by, error))) {
        study_free(study);
        return NULL;
    }
    study->curves = study->curves ?: g_ptr_array_new();
    conclude(study);
    return study;
}

void study_free(struct study *study)
{
    if (!study)
        return;
    g_clear_pointer(&study->curves, g_ptr_array_unref);
    g_ptr_array_unref(study->unmatched);
    g_ptr_array_unref(study->comparisons);
    operand_free(study->operands[SIDE_A]);
    operand_free(study->operands[SIDE_B]);
    g_free(study);
}

enum gate gate_of_ratio(struct interval ratio, double limit_fraction)
{
    if (isnan(ratio.value))
        return GATE_BROKEN;
    if (ratio.value > 1 + limit_fraction && (!interval_has_bounds(ratio) || ratio.low > 1))
        return GATE_SLOWER;
    return ratio.high <= 1 + limit_fraction ? GATE_PASSED : GATE_UNDECIDED;
}

enum gate study_gate(const struct study *study, double limit_fraction, const struct comparison **worst)
{
    enum gate gate = GATE_PASSED;
    *worst = study->leading;
    for (guint i = 0; i < study->comparisons->len; i++) {
        const struct comparison *comparison = study->comparisons->pdata[i];
        const struct side *b = comparison->sides[SIDE_B];
        bool has_failed = b->experiment ? b->run_count == 0 : side_digest(b, 0)->has_failed;
        enum gate own =
            has_failed ? GATE_BROKEN : gate_of_ratio(comparison->measures[MEASURE_TIME].ratio, limit_fraction);
        if (own > gate)
            gate = own, *worst = comparison;
    }
    return gate;
}
