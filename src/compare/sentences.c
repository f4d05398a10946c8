#include "compare/output.h"
#include "render/words.h"

#include <math.h>
#include <string.h>

enum {
    NAME_WIDTH = 60,
    VALUE_WIDTH = 24,
    MOST_MENTIONS = 3,
};

/* Of a change, or of a shortfall. */
#define MENTIONED_SHARE 0.15
#define GOOD_EFFICIENCY 0.95

static const char *const cause_words[SHORTFALL_CAUSE_COUNT][2] = {
    [SHORTFALL_STARTUP] = {"startup", "start-up"},
    [SHORTFALL_SERIAL] = {"serial_or_replicated", "serial or replicated work"},
    [SHORTFALL_EXTRA] = {"extra_computing", "extra computing"},
    [SHORTFALL_IMBALANCE] = {"imbalance", "imbalance"},
    [SHORTFALL_COMMUNICATION] = {"communication", "communication"},
};

const char *shortfall_cause_key(enum shortfall_cause cause)
{
    return cause_words[cause][0];
}

const char *shortfall_cause_title(enum shortfall_cause cause)
{
    return cause_words[cause][1];
}

const char *compare_verdict(struct interval time_ratio)
{
    static const char *const words[] = {"inconclusive", "same", "faster", "slower"};
    return words[interval_change(time_ratio)];
}

const char *compare_measure_verdict(const struct comparison *comparison, enum measure measure)
{
    struct interval ratio = comparison->measures[measure].ratio;
    enum ratio_change change = interval_change(ratio);
    if (measure == MEASURE_TIME || change < CHANGE_LOWER)
        return compare_verdict(ratio);
    if (measure == MEASURE_ENERGY)
        return change == CHANGE_LOWER ? "less" : "more";
    return (change == CHANGE_LOWER) == comparison->sides[SIDE_B]->experiment->merit.is_lower_better ? "better"
                                                                                                    : "worse";
}

static char *say_as(double ratio, bool is_factor)
{
    return is_factor ? g_strdup_printf(ratio < 999 ? "%#.3gx" : "%.0fx", ratio)
                     : g_strdup_printf("%+.1f%%", 100 * (ratio - 1));
}

static bool suits_factor(double ratio)
{
    return ratio >= 2 || ratio <= 0.5;
}

char *compare_say_ratio(double ratio)
{
    return isnan(ratio) ? g_strdup("?") : say_as(ratio, suits_factor(ratio));
}

char *compare_say_bounds(struct interval ratio)
{
    if (!interval_has_bounds(ratio))
        return g_strdup("");
    g_autofree char *low = say_as(ratio.low, suits_factor(ratio.value)),
                    *high = say_as(ratio.high, suits_factor(ratio.value));
    return g_strdup_printf("%s to %s", low, high);
}

/* "takes 5.2% more time than A" */
static char *say_change(double ratio)
{
    if (suits_factor(ratio))
        return g_strdup_printf("takes %.3g times as long as A", ratio);
    return g_strdup_printf("takes %.1f%% %s time than A", 100 * fabs(ratio - 1), ratio < 1 ? "less" : "more");
}

static char *say_ratio_verdict(struct interval ratio, const char *manner)
{
    g_autofree char *change = say_change(ratio.value), *bounds = compare_say_bounds(ratio);
    switch (interval_change(ratio)) {
    case CHANGE_SAME:
        return g_strdup_printf("B is the same as A%s, within 1%% (95%% interval %s).", manner, bounds);
    case CHANGE_INCONCLUSIVE:
        return g_strdup_printf("Inconclusive: B %s%s, which may be noise (95%% interval %s). More runs would tell.",
                               change, manner, bounds);
    default:
        return g_strdup_printf("B is %s: it %s%s (95%% interval %s).", compare_verdict(ratio), change, manner, bounds);
    }
}

char *compare_say_verdict(const struct comparison *comparison)
{
    const struct measured_change *time = &comparison->measures[MEASURE_TIME];
    const struct side *a = comparison->sides[SIDE_A], *b = comparison->sides[SIDE_B];
    if (isnan(time->ratio.value))
        return g_strdup_printf("Inconclusive: %s has no run whose time counts.",
                               time->sides[SIDE_A].value > 0 ? "B" : "A");
    if (interval_has_bounds(time->ratio))
        return say_ratio_verdict(time->ratio, "");
    g_autofree char *change = say_change(time->ratio.value);
    return g_strdup_printf("B %s. %s can't give an interval, so this is inconclusive; `sonde bench` repeats a command.",
                           change, a->run_count == 1 && b->run_count == 1 ? "Two single runs" : "A single run");
}

char *compare_say_study(const struct study *study)
{
    guint counts[CHANGE_HIGHER + 1] = {0};
    for (guint i = 0; i < study->comparisons->len; i++)
        counts[interval_change(
            ((const struct comparison *)study->comparisons->pdata[i])->measures[MEASURE_TIME].ratio)]++;
    g_autofree char *mean = compare_say_ratio(study->ratio.value), *bounds = compare_say_bounds(study->ratio);
    return g_strdup_printf(
        "B is slower in %u of %u comparisons, faster in %u and the same in %u; %u %s inconclusive. The "
        "geometric mean of its time against A's is %s%s%s%s.",
        counts[CHANGE_HIGHER], study->comparisons->len, counts[CHANGE_LOWER], counts[CHANGE_SAME],
        counts[CHANGE_INCONCLUSIVE], counts[CHANGE_INCONCLUSIVE] == 1 ? "is" : "are", mean,
        *bounds ? " (95% interval " : "", bounds, *bounds ? ")" : "");
}

static void append_name(GString *text, const char *name, const char *hint)
{
    g_autofree char *brief = words_short_name(name, NAME_WIDTH);
    g_string_append(text, brief);
    if (hint)
        g_string_append_printf(text, " [%.*s]", (int)strcspn(hint, ";"), hint);
}

static void append_share(GString *text, double share)
{
    if (share > 1.1)
        g_string_append(text, " accounts for more than the whole change");
    else if (share >= 0.995)
        g_string_append(text, " accounts for all of the change");
    else
        g_string_append_printf(text, " accounts for %.0f%% of the change", 100 * share);
}

static void append_blame(GString *text, const struct contrast *contrast)
{
    if (contrast->kind == CHARGE_KERNEL)
        g_string_append(text, "the kernel ");
    append_name(text, contrast->name, contrast->hint);
    g_string_append(text, contrast->is_clear ? "" : " probably");
    append_share(text, contrast->share);
    double calls_ratio = contrast_calls_ratio(contrast);
    if (calls_ratio > 1.05)
        g_string_append_printf(text, calls_ratio < 999 ? ", with %.3g times the calls" : ", with %.0f times the calls",
                               calls_ratio);
    else if (calls_ratio < 0.95)
        g_string_append_printf(text, ", with %.0f%% fewer calls", floor(100 * (1 - calls_ratio)));
}

static void append_difference(GString *text, const struct difference *difference)
{
    static const char *const prefixes[][2] = {{"env.", ""}, {"parameter.", ""}, {"input.", "the input "}};
    const char *a = difference->values[SIDE_A] ?: "not set", *b = difference->values[SIDE_B] ?: "not set";
    const char *name = difference->what, *before = strcmp(name, "command") == 0 ? "the " : "";
    if (difference->phrase) {
        g_string_append(text, difference->phrase);
        return;
    }
    for (size_t i = 0; i < G_N_ELEMENTS(prefixes); i++)
        if (g_str_has_prefix(difference->what, prefixes[i][0]))
            name += strlen(prefixes[i][0]), before = prefixes[i][1];
    if (strlen(a) <= VALUE_WIDTH && strlen(b) <= VALUE_WIDTH && !*before)
        g_string_append_printf(text, "%s is %s in A and %s in B", name, a, b);
    else
        g_string_append_printf(text, "%s%s differs", before, name);
}

/* Other sentences tell of the scale, and a parameter tells of the command that it is in. */
static bool is_worth_mention(const struct comparison *comparison, const struct difference *difference, guint told)
{
    if (difference->weight < WEIGHT_LIKELY || (comparison->scaling && strcmp(difference->kind, "scale") == 0))
        return false;
    return strcmp(difference->what, "command") != 0 || (told == 0 && !comparison->scaling);
}

static guint append_differences(GString *text, const struct comparison *comparison)
{
    guint told = 0;
    for (guint i = 0; i < comparison->differences->len && told < MOST_MENTIONS; i++) {
        const struct difference *difference = &g_array_index(comparison->differences, struct difference, i);
        if (!is_worth_mention(comparison, difference, told))
            continue;
        g_string_append(text, told++ ? ", " : "");
        append_difference(text, difference);
    }
    return told;
}

static void append_binary(GString *text, const struct difference *difference, const struct contrast *blamed)
{
    append_difference(text, difference);
    g_string_append(text, ", and ");
    if (blamed && blamed->share >= difference->share / 2) {
        append_blame(text, blamed);
        return;
    }
    g_string_append(text, "its code");
    append_share(text, difference->share);
}

/* A binary's functions also take longer on another processor, or with another input. */
static void append_rivals(GString *text, const struct comparison *comparison)
{
    guint told = 0;
    for (guint i = 1; i < comparison->differences->len && told < MOST_MENTIONS; i++) {
        const struct difference *difference = &g_array_index(comparison->differences, struct difference, i);
        if (difference->weight < WEIGHT_RIVAL || strcmp(difference->kind, "scale") == 0)
            continue;
        g_string_append(text, told++ ? ", " : " Also, ");
        append_difference(text, difference);
    }
    g_string_append(text, told ? "." : "");
}

char *compare_say_cause(const struct comparison *comparison)
{
    if (!comparison_has_changed(comparison))
        return NULL;
    const struct contrast *blamed = comparison_blame(comparison);
    const struct difference *first = comparison_blamed_binary(comparison);
    GString *text = g_string_new(NULL);
    if (first) {
        append_binary(text, first, blamed && blamed->kind != CHARGE_FUNCTION ? first->blamed : blamed);
    } else if (comparison->scaling) {
        g_string_free(text, TRUE);
        return NULL;
    } else {
        if (append_differences(text, comparison) > 0)
            g_string_append(text, ", and ");
        if (blamed)
            append_blame(text, blamed);
        else
            g_string_append(text, text->len ? "no one function accounts for the change"
                                            : "No one function accounts for the change");
    }
    g_string_append_c(text, '.');
    if (first)
        append_rivals(text, comparison);
    if (g_str_has_prefix(text->str, "the ") || g_str_has_prefix(text->str, "only ") ||
        g_str_has_prefix(text->str, "waiting "))
        text->str[0] = g_ascii_toupper(text->str[0]);
    return g_string_free(text, FALSE);
}

static void append_scale(GString *text, struct scale scale, struct scale other)
{
    g_autofree char *ranks = words_counted(scale.ranks, "rank", "ranks");
    g_autofree char *threads = words_counted(scale.threads, "thread", "threads");
    if (scale.threads == 1 && other.threads == 1)
        g_string_append(text, ranks);
    else if (scale.ranks == 1 && other.ranks == 1)
        g_string_append(text, threads);
    else
        g_string_append_printf(text, "%s of %s", ranks, threads);
}

static void append_loss(GString *text, const struct scaling *scaling, const struct shortfall *loss)
{
    g_autofree char *time = words_duration(loss->time_s * 1e9);
    g_string_append_printf(text, "%s %s", time, shortfall_cause_title(loss->cause));
    if (loss->cause == SHORTFALL_EXTRA && isfinite(scaling->work_ratio))
        g_string_append_printf(text, " (it computes %.2f times as long in all)", scaling->work_ratio);
    const struct shortfall_part *part = loss->parts->len ? (const struct shortfall_part *)loss->parts->data : NULL;
    if (part && part->time_s >= 2 * MENTIONED_SHARE * loss->time_s) {
        g_string_append(text, part->time_s >= loss->time_s / 2 ? ", mostly in " : ", most of all in ");
        append_name(text, part->name, part->hint);
    }
}

char *compare_say_scaling(const struct comparison *comparison)
{
    const struct scaling *scaling = comparison->scaling;
    if (!scaling)
        return NULL;
    struct scale before = comparison->sides[scaling->smaller]->scale,
                 after = comparison->sides[!scaling->smaller]->scale;
    GString *text = g_string_new("From ");
    append_scale(text, before, after);
    g_string_append(text, " to ");
    append_scale(text, after, before);
    g_string_append_printf(text, " the speed-up is %.2f", scaling->speedup.value);
    if (interval_has_bounds(scaling->speedup))
        g_string_append_printf(text, " (%.2f to %.2f)", scaling->speedup.low, scaling->speedup.high);
    g_string_append_printf(text, " of an ideal %.3g, an efficiency of %.0f%%.", scaling->ideal_speedup,
                           100 * scaling->efficiency);
    if (scaling->efficiency >= GOOD_EFFICIENCY || scaling->shortfall_s <= 0)
        return g_string_free(text, FALSE);
    g_autofree char *shortfall = words_duration(scaling->shortfall_s * 1e9);
    g_string_append_printf(text, " It falls short by %s: ", shortfall);
    for (int i = 0;
         i < MOST_MENTIONS && (i == 0 || scaling->losses[i].time_s >= MENTIONED_SHARE * scaling->shortfall_s); i++) {
        g_string_append(text, i ? "; " : "");
        append_loss(text, scaling, &scaling->losses[i]);
    }
    return g_string_free(g_string_append_c(text, '.'), FALSE);
}

char *compare_say_law(const struct law *law, const char *parameter)
{
    double misfit_pct = 100 * law->misfit_fraction;
    if (law->kind == LAW_POWER)
        return g_strdup_printf("Power law: time goes as %s^%.2f (off by %.1f%%)", parameter, law->shape, misfit_pct);
    g_autofree char *floor = words_duration(law->factor * law->shape * 1e9);
    return g_strdup_printf("Amdahl's law: %.1f%% serial, never under %s (off by %.1f%%)", 100 * law->shape, floor,
                           misfit_pct);
}
