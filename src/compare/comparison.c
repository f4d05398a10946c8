#include "compare/comparison.h"

#include "render/words.h"

#include <math.h>
#include <string.h>

/* Without an interval, a smaller change is not looked into. */
#define NOTABLE_CHANGE 0.03

/* Of the change in wall time. */
#define MAJOR_SHARE 0.3
#define MINOR_SHARE 0.1

static void warn(struct comparison *comparison, const char *format, ...) G_GNUC_PRINTF(2, 3);

static void warn(struct comparison *comparison, const char *format, ...)
{
    va_list rest;
    va_start(rest, format);
    g_ptr_array_add(comparison->warnings, g_strdup_vprintf(format, rest));
    va_end(rest);
}

static void warn_of_trials(struct comparison *comparison, const struct side *side, char letter)
{
    struct drift drift = series_drift(side_series(side, MEASURE_TIME));
    size_t outliers = series_outliers(side_series(side, MEASURE_TIME), NULL);
    if (side->failed_count > 0)
        warn(comparison, "%u of %c's %u trials failed or were incorrect, and are left out.", side->failed_count, letter,
             side->failed_count + side->run_count);
    if (drift.is_found)
        warn(comparison, "%c's times drift by %+.1f%% from first to last%s.", letter, 100 * drift.fraction,
             comparison->is_paired ? "" : "; variants of one experiment take turns, which cancels that");
    if (outliers > 0)
        warn(comparison, "%zu of %c's times %s far from the rest, and counted.", outliers, letter,
             outliers > 1 ? "are" : "is");
    if (side->unreadable_count > 0)
        warn(comparison, "%u of %c's runs can't be read, so only their times count.", side->unreadable_count, letter);
    if (letter == 'B' && side->experiment == comparison->sides[SIDE_A]->experiment)
        return;
    if (!side->experiment->is_finished)
        warn(comparison, "%c's experiment is not finished.", letter);
    for (guint i = 0; i < side->experiment->warnings->len; i++)
        warn(comparison, "%c: %s", letter, (const char *)side->experiment->warnings->pdata[i]);
}

static void warn_of_side(struct comparison *comparison, int which)
{
    const struct side *side = comparison->sides[which];
    char letter = which == SIDE_A ? 'A' : 'B';
    if (side->experiment)
        warn_of_trials(comparison, side, letter);
    if (side->digests->len == 0)
        return;
    const struct digest *digest = side_digest(side, 0);
    if (!side->experiment && digest->has_failed)
        warn(comparison, "%c's command failed, so its time may not be that of the whole work.", letter);
    if (!digest->is_complete)
        warn(comparison, "%c is not complete, so its times may be too low.", letter);
    if (digest->charges->len == 0)
        warn(comparison, "%c has no time in any function, so none is compared.", letter);
    if (side->queued_share >= QUEUED_NOTABLE_SHARE)
        warn(comparison, "%c waited for a CPU %.0f%% of the time, which counts as computing.", letter,
             100 * side->queued_share);
}

static void warn_of_strangers(struct comparison *comparison)
{
    bool has_function = false;
    for (guint i = 0; i < comparison->contrasts->len; i++) {
        const struct contrast *contrast = contrast_at(comparison, i);
        if (contrast->kind == CHARGE_FUNCTION && contrast->sides[SIDE_A].is_present &&
            contrast->sides[SIDE_B].is_present)
            return;
        has_function |= contrast->kind == CHARGE_FUNCTION;
    }
    if (has_function)
        warn(comparison, "A and B have no function in common, so they may be different programs.");
}

bool comparison_is_distorted(const struct comparison *comparison)
{
    const struct side *a = comparison->sides[SIDE_A], *b = comparison->sides[SIDE_B];
    const struct interval *time = comparison->measures[MEASURE_TIME].sides;
    double gap_s = fabs(b->overhead_s - a->overhead_s);
    return a->digests->len > 0 && b->digests->len > 0 &&
           gap_s >= NOTABLE_CHANGE * fmin(time[SIDE_A].value, time[SIDE_B].value) &&
           gap_s >= MINOR_SHARE * fabs(time[SIDE_B].value - time[SIDE_A].value);
}

static void warn_of_overhead(struct comparison *comparison)
{
    if (!comparison_is_distorted(comparison))
        return;
    g_autofree char *of_a = words_duration(1e9 * comparison->sides[SIDE_A]->overhead_s);
    g_autofree char *of_b = words_duration(1e9 * comparison->sides[SIDE_B]->overhead_s);
    warn(comparison,
         "sonde itself added about %s to A and %s to B, which distorts the change and the shares. It starts more "
         "slowly on binaries that it has not seen before.",
         of_a, of_b);
}

static bool have_same_merit(const struct side *a, const struct side *b)
{
    return a->experiment && b->experiment && g_strcmp0(a->experiment->merit.name, b->experiment->merit.name) == 0 &&
           g_strcmp0(a->experiment->merit.unit, b->experiment->merit.unit) == 0;
}

static void measure_all(struct comparison *comparison)
{
    const struct side *a = comparison->sides[SIDE_A], *b = comparison->sides[SIDE_B];
    for (int measure = 0; measure < MEASURE_COUNT; measure++) {
        struct series of_a = side_series(a, measure), of_b = side_series(b, measure);
        comparison->measures[measure] =
            (struct measured_change){{interval_of_mean(of_a), interval_of_mean(of_b)}, side_ratio(a, b, measure)};
    }
    struct interval *merit = &comparison->measures[MEASURE_MERIT].ratio;
    if (isfinite(merit->value) && !have_same_merit(a, b)) {
        *merit = (struct interval){NAN, NAN, NAN};
        warn(comparison, "The figures of merit have different names or units, and are not compared.");
    }
}

struct comparison *comparison_new(struct side *a, struct side *b, guint most_runs)
{
    side_study(a, most_runs);
    side_study(b, most_runs);
    struct comparison *comparison = g_new(struct comparison, 1);
    *comparison = (struct comparison){
        .sides = {a, b}, .is_paired = sides_took_turns(a, b), .warnings = g_ptr_array_new_with_free_func(g_free)};
    measure_all(comparison);
    comparison->contrasts = contrasts_of(comparison);
    differences_find(comparison);
    comparison->scaling = scaling_of(comparison);
    warn_of_side(comparison, SIDE_A);
    warn_of_side(comparison, SIDE_B);
    warn_of_overhead(comparison);
    warn_of_strangers(comparison);
    return comparison;
}

void comparison_free(struct comparison *comparison)
{
    if (!comparison)
        return;
    g_array_unref(comparison->contrasts);
    g_array_unref(comparison->differences);
    g_array_unref(comparison->agreements);
    scaling_free(comparison->scaling);
    g_ptr_array_unref(comparison->warnings);
    g_free(comparison);
}

bool comparison_has_changed(const struct comparison *comparison)
{
    struct interval ratio = comparison->measures[MEASURE_TIME].ratio;
    if (interval_has_bounds(ratio))
        return interval_change(ratio) >= CHANGE_LOWER;
    return fabs(ratio.value - 1) >= NOTABLE_CHANGE;
}

/* Hosts wait for kernels, ranks in MPI for computing, and sleepers for workers: the cause goes before its effects. */
static int precedence(const struct contrast *contrast)
{
    static const int by_kind[CHARGE_KIND_COUNT] = {
        [CHARGE_KERNEL] = 5, [CHARGE_COPY] = 5, [CHARGE_ENTRY] = 5, [CHARGE_FUNCTION] = 4, [CHARGE_MPI] = 3};
    if (contrast->share < MAJOR_SHARE)
        return 0;
    return contrast_is_asleep(contrast) ? 2 : by_kind[contrast->kind];
}

const struct contrast *comparison_blame(const struct comparison *comparison)
{
    const struct contrast *best = NULL;
    for (guint i = 0; i < comparison->contrasts->len; i++) {
        const struct contrast *contrast = contrast_at(comparison, i);
        if (!contrast->is_likely || !(contrast->share >= MINOR_SHARE) || contrast->kind == CHARGE_WAITING)
            continue;
        if (!best || precedence(contrast) > precedence(best) ||
            (precedence(contrast) == precedence(best) && contrast->share > best->share))
            best = contrast;
    }
    return best;
}

const struct difference *comparison_blamed_binary(const struct comparison *comparison)
{
    const struct difference *first = (const struct difference *)comparison->differences->data;
    return comparison->differences->len > 0 && first->weight > WEIGHT_SCALE ? first : NULL;
}
