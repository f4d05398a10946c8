#include "experiment/schedule.h"

#include "stats/interval.h"

#include <math.h>

enum {
    HOPELESS_FAILURES = 3
};

const char *const stop_names[] = {"unfinished", "precision", "runs", "time", "failures"};

struct standing {
    guint warmups, rounds, successes;
    bool is_given_up;
};

static bool is_tight(const struct experiment *experiment, enum trial_measure measure)
{
    guint count = experiment->variants->len;
    g_autoptr(GPtrArray) arrays = g_ptr_array_new_with_free_func((GDestroyNotify)g_array_unref);
    g_autofree struct series *series = g_new(struct series, count);
    for (guint i = 0; i < count; i++) {
        GArray *values = experiment_values(experiment, i, measure);
        g_ptr_array_add(arrays, values);
        series[i] = (struct series){(const double *)(void *)values->data, values->len};
    }
    return intervals_are_tight(series, count, experiment->repeats.precision);
}

static enum stop stop_between_rounds(const struct experiment *experiment, guint rounds, double spent_s)
{
    const struct repeats *repeats = &experiment->repeats;
    if (rounds < repeats->least)
        return STOP_NOT_YET;
    if (repeats->least < repeats->most && is_tight(experiment, TRIAL_TIME) &&
        (!experiment->merit.name || is_tight(experiment, TRIAL_MERIT)))
        return STOP_PRECISE;
    if (rounds >= repeats->most)
        return STOP_RUNS;
    return repeats->patience_s > 0 && spent_s >= repeats->patience_s ? STOP_TIME : STOP_NOT_YET;
}

/* Returns the time that all trials took. */
static double take_stock(const struct experiment *experiment, struct standing *standings)
{
    double spent_s = 0;
    for (guint i = 0; i < experiment->trials->len; i++) {
        const struct trial *trial = experiment->trials->pdata[i];
        struct standing *standing = &standings[trial->variant];
        standing->warmups += trial->is_warmup;
        standing->rounds += !trial->is_warmup;
        standing->successes += trial->status == TRIAL_OK;
        standing->is_given_up = experiment->repeats.least < experiment->repeats.most && standing->successes == 0 &&
                                standing->warmups + standing->rounds >= HOPELESS_FAILURES;
        spent_s += isfinite(trial->measures[TRIAL_TIME]) ? trial->measures[TRIAL_TIME] : 0;
    }
    return spent_s;
}

struct step schedule_next(const struct experiment *experiment)
{
    const struct repeats *repeats = &experiment->repeats;
    guint count = experiment->variants->len, least = G_MAXUINT, most = 0, coldest = count;
    g_autofree struct standing *standings = g_new0(struct standing, count);
    double spent_s = take_stock(experiment, standings);
    for (guint i = 0; i < count; i++) {
        const struct standing *standing = &standings[i];
        if (standing->is_given_up)
            continue;
        least = MIN(least, standing->rounds);
        most = MAX(most, standing->rounds);
        if (standing->rounds == 0 &&
            standing->warmups < (coldest < count ? standings[coldest].warmups : repeats->warmups))
            coldest = i;
    }
    enum stop stop = least == G_MAXUINT ? STOP_FAILURES
                     : least == most    ? stop_between_rounds(experiment, least, spent_s)
                                        : STOP_NOT_YET;
    if (stop == STOP_NOT_YET && repeats->total_limit_s > 0 && spent_s >= repeats->total_limit_s)
        stop = STOP_TIME;
    if (stop != STOP_NOT_YET)
        return (struct step){.stop = stop};
    if (coldest < count)
        return (struct step){.variant = coldest, .is_warmup = true};
    guint variant = least % count;
    while (standings[variant].is_given_up || standings[variant].rounds != least)
        variant = (variant + 1) % count;
    return (struct step){.variant = variant, .round = least};
}
