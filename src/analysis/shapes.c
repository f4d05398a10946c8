#include "analysis/shapes.h"

#include <math.h>

/* What the shapes of one function cover. */
struct coverage {
    double calls, time_ns;
};

void shapes_add(struct tally *shapes, uint32_t function, const struct shape_row *row)
{
    const int64_t low[SHAPE_AXES] = {row->low0, row->low1, row->low2};
    const int64_t high[SHAPE_AXES] = {row->high0, row->high1, row->high2};
    uint32_t magnitudes = 0;
    for (int i = 0; i < SHAPE_AXES; i++)
        magnitudes = magnitudes << 8 | (low[i] > 0 ? g_bit_storage((gulong)low[i]) + 1 : low[i] == 0);
    uint32_t count_before = shapes->count;
    struct shape *shape = tally_get(shapes, tally_pair(function, magnitudes));
    bool is_new = shapes->count > count_before;
    shape->function = function;
    for (int i = 0; i < SHAPE_AXES; i++) {
        shape->low[i] = is_new ? low[i] : MIN(shape->low[i], low[i]);
        shape->high[i] = is_new ? high[i] : MAX(shape->high[i], high[i]);
    }
    shape->timed_calls += (double)row->timed_calls;
    shape->timed_ns += (double)row->total_ns;
}

/*
 * PART of what was SEEN, scaled to WHOLE. Bursts are runs of consecutive calls and far from a random sample, so the
 * interval is what is certain: from none of the unseen calls having this shape to all of them.
 */
static struct figure scale(double part, double seen, struct figure whole, bool all_were_seen)
{
    if (all_were_seen)
        return figure_of(part, whole.quality == QUALITY_EXACT ? QUALITY_EXACT : QUALITY_AT_LEAST);
    if (whole.quality > QUALITY_ESTIMATED || seen <= 0)
        return figure_of(part, QUALITY_AT_LEAST);
    double value = part * fmax(whole.value / seen, 1);
    return (struct figure){value, part, fmax(part + whole.high - seen, value), QUALITY_ESTIMATED};
}

static int compare_shapes(const void *a, const void *b)
{
    const struct shape *first = a, *second = b;
    return (first->total.value < second->total.value) - (first->total.value > second->total.value);
}

void shapes_finish(const struct tally *shapes, struct profile *profile)
{
    struct tally coverages = TALLY_OF(struct coverage);
    for (uint32_t i = 0; i < shapes->count; i++) {
        struct shape shape = *(const struct shape *)tally_row(shapes, i);
        if (shape.timed_calls <= 0 || !profile_find(profile, shape.function))
            continue;
        shape.timed_ns = fmax(shape.timed_ns, 0);
        struct coverage *coverage = tally_get(&coverages, shape.function);
        coverage->calls += shape.timed_calls;
        coverage->time_ns += shape.timed_ns;
        g_array_append_val(profile->shapes, shape);
    }
    for (guint i = 0; i < profile->shapes->len; i++) {
        struct shape *shape = &g_array_index(profile->shapes, struct shape, i);
        const struct function_profile *function = profile_find(profile, shape->function);
        const struct coverage *coverage = tally_find(&coverages, shape->function);
        struct figure calls = figure_of((double)function->calls.value, function->calls.quality);
        bool all_were_seen = coverage->calls >= calls.value;
        shape->calls = scale(shape->timed_calls, coverage->calls, calls, all_were_seen);
        shape->total = scale(shape->timed_ns, coverage->time_ns, function->total, all_were_seen);
    }
    g_array_sort(profile->shapes, compare_shapes);
    tally_clear(&coverages);
}
