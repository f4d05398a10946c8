#include "compare/curves.h"

#include <math.h>
#include <string.h>

static void curve_free(struct curve *curve)
{
    g_free(curve->parameter);
    g_free(curve->name);
    g_array_unref(curve->points);
    g_array_unref(curve->laws);
    g_free(curve);
}

char *curves_other_parameters(const struct variant *variant, const char *except)
{
    GString *words = g_string_new(NULL);
    for (guint i = 0; i < variant->parameters->len; i++) {
        const struct named_text *parameter = variant->parameters->pdata[i];
        if (strcmp(parameter->name, except) != 0)
            g_string_append_printf(words, "%s%s=%s", words->len ? " " : "", parameter->name, parameter->text);
    }
    return g_string_free(words, FALSE);
}

static void add_point(GPtrArray *curves, const char *parameter, const char *name, double x, const struct side *side)
{
    const struct curve_point point = {x, side, interval_of_mean(side_series(side, MEASURE_TIME)),
                                      interval_of_mean(side_series(side, MEASURE_MERIT))};
    if (!(point.time.value > 0) || !(x > 0) || !isfinite(x))
        return;
    struct curve *curve = NULL;
    for (guint i = 0; i < curves->len && !curve; i++) {
        struct curve *known = curves->pdata[i];
        if (strcmp(known->parameter, parameter) == 0 && strcmp(known->name, name) == 0)
            curve = known;
    }
    if (!curve) {
        curve = g_new(struct curve, 1);
        *curve = (struct curve){g_strdup(parameter), g_strdup(name), false, g_array_new(FALSE, FALSE, sizeof point),
                                g_array_new(FALSE, FALSE, sizeof(struct law))};
        g_ptr_array_add(curves, curve);
    }
    g_array_append_val(curve->points, point);
}

static void add_variant(GPtrArray *curves, const struct side *side, bool names_experiment)
{
    for (guint i = 0; i < side->variant->parameters->len; i++) {
        const struct named_text *parameter = side->variant->parameters->pdata[i];
        char *end;
        double x = g_ascii_strtod(parameter->text, &end);
        g_autofree char *others = curves_other_parameters(side->variant, parameter->name);
        g_autofree char *name = g_strjoin(" ", names_experiment ? side->experiment->folder : "", others, NULL);
        g_autofree char *valid = g_utf8_make_valid(g_strstrip(name), -1);
        if (!*end)
            add_point(curves, parameter->name, valid, x, side);
    }
}

static int by_x(const void *a, const void *b)
{
    double first = ((const struct curve_point *)a)->x, second = ((const struct curve_point *)b)->x;
    return (first > second) - (first < second);
}

static int by_misfit(const void *a, const void *b)
{
    double first = ((const struct law *)a)->misfit_fraction, second = ((const struct law *)b)->misfit_fraction;
    return (first > second) - (first < second);
}

static bool is_named_as_scale(const char *parameter)
{
    static const char *const names[] = {"ranks",  "np",    "procs", "nprocs",  "processes", "tasks",
                                        "ntasks", "nodes", "pes",   "threads", "nthreads",  "omp_num_threads",
                                        "cores",  "gpus",  NULL};
    g_autofree char *lower = g_ascii_strdown(parameter, -1);
    return g_strv_contains(names, lower);
}

/* False if it is no curve. */
static bool conclude(struct curve *curve, guint most_runs)
{
    g_array_sort(curve->points, by_x);
    const struct curve_point *first = (const struct curve_point *)curve->points->data,
                             *last = first + curve->points->len - 1;
    if (first->x == last->x)
        return false;
    side_study((struct side *)first->side, most_runs);
    side_study((struct side *)last->side, most_runs);
    double growth = scale_units(last->side->scale) / scale_units(first->side->scale);
    curve->is_scale = is_named_as_scale(curve->parameter) || fabs(growth * first->x / last->x - 1) < 1e-9;
    g_autofree double *x = g_new(double, curve->points->len), *y = g_new(double, curve->points->len);
    for (guint i = 0; i < curve->points->len; i++)
        x[i] = first[i].x, y[i] = first[i].time.value;
    for (int kind = 0; kind < LAW_KIND_COUNT; kind++) {
        struct law law;
        if ((kind != LAW_AMDAHL || curve->is_scale) && law_fit(kind, x, y, curve->points->len, &law))
            g_array_append_val(curve->laws, law);
    }
    g_array_sort(curve->laws, by_misfit);
    return true;
}

static void keep_curves(GPtrArray *curves, guint most_runs)
{
    for (guint i = curves->len; i-- > 0;)
        if (!conclude(curves->pdata[i], most_runs))
            g_ptr_array_remove_index(curves, i);
}

/* Without parameters, the runs themselves tell their scale. */
static void add_by_scale(GPtrArray *curves, const GPtrArray *sides, guint most_runs)
{
    bool has_ranks = false, has_threads = false;
    for (guint i = 0; i < sides->len; i++) {
        struct side *side = sides->pdata[i];
        side_study(side, most_runs);
        has_ranks |= side->scale.ranks > 1;
        has_threads |= side->scale.threads > 1;
    }
    for (guint i = 0; i < sides->len; i++) {
        const struct side *side = sides->pdata[i];
        if (side->digests->len > 0)
            add_point(curves,
                      has_ranks && has_threads ? "ranks times threads"
                      : has_threads            ? "threads"
                                               : "ranks",
                      "", scale_units(side->scale), side);
    }
}

GPtrArray *curves_through(const GPtrArray *sides, guint most_runs)
{
    GPtrArray *curves = g_ptr_array_new_with_free_func((GDestroyNotify)curve_free);
    const struct side *const *all = (const struct side *const *)sides->pdata;
    bool has_several = false;
    for (guint i = 1; i < sides->len; i++)
        has_several |= all[i]->experiment != all[0]->experiment;
    for (guint i = 0; i < sides->len; i++)
        if (all[i]->experiment)
            add_variant(curves, all[i], has_several);
    keep_curves(curves, most_runs);
    if (curves->len == 0) {
        add_by_scale(curves, sides, most_runs);
        keep_curves(curves, most_runs);
    }
    return curves;
}
