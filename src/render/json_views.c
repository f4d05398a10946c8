/* The views of the functions that an option asks for. */
#include "render/json.h"

#include "analysis/paths.h"
#include "analysis/timeline.h"

enum {
    TIMELINE_FUNCTIONS = 20,
    HOTTEST_PATHS = 10
};

static void put_path_times(json_t *object, const struct profile *profile, uint32_t node)
{
    put_time(object, "total", path_total(profile, node));
    put_time(object, "self", path_self(profile, node));
}

/* A flat list, since a nested one would be as deep as the program's recursion. */
static json_t *paths_of(const struct document *document)
{
    const struct profile *profile = document->profile;
    g_autoptr(GArray) entries = paths_pruned(profile, view_path_share(document->view));
    g_autofree guint *index_of_node = g_new(guint, profile->paths.count);
    json_t *array = json_array();
    for (guint i = 0; i < entries->len; i++) {
        struct path_entry entry = g_array_index(entries, struct path_entry, i);
        const struct tree_node *node = &profile->paths.nodes[entry.node];
        index_of_node[entry.node] = i;
        json_t *object = append_object(array);
        put_identity(object, document, node->function);
        put(object, "depth", json_integer(entry.depth));
        put(object, "parent", entry.depth > 0 ? json_integer(index_of_node[node->parent]) : json_null());
        put_path_times(object, profile, entry.node);
    }
    return array;
}

/* Of all functions if FUNCTION is NULL. */
static json_t *lines_of(const struct document *document, const struct function_profile *function)
{
    const GArray *lines = document->profile->lines;
    json_t *array = json_array();
    for (guint i = 0; i < lines->len && json_array_size(array) < view_rows(document->view, lines->len, G_MAXUINT);
         i++) {
        const struct source_line *line = &g_array_index(lines, struct source_line, i);
        if (function && line->function != function->function)
            continue;
        json_t *object = append_object(array);
        put(object, "file", json_string(line->file));
        put(object, "line", json_integer(line->line));
        put(object, "function", name_of(document, line->function));
        put(object, "samples", json_integer(count_of(line->sample_count)));
        put_time_with_interval(object, "cpu", line->time);
    }
    return array;
}

static json_t *dimensions_of(const struct catalog *catalog, const struct shape *shape)
{
    g_auto(GStrv) names = g_strsplit(catalog_function(catalog, shape->function)->dimensions, " ", -1);
    json_t *array = json_array();
    for (guint i = 0; i < SHAPE_AXES; i++) {
        if (shape->high[i] < 0)
            continue;
        json_t *object = append_object(array);
        put(object, "name", json_string(i < g_strv_length(names) ? names[i] : "size"));
        put(object, "low", json_integer(shape->low[i]));
        put(object, "high", json_integer(shape->high[i]));
    }
    return array;
}

/* Of all functions if FUNCTION is NULL. */
static json_t *sizes_of(const struct document *document, const struct function_profile *function)
{
    const GArray *shapes = document->profile->shapes;
    json_t *array = json_array();
    for (guint i = 0; i < shapes->len && json_array_size(array) < view_rows(document->view, shapes->len, G_MAXUINT);
         i++) {
        const struct shape *shape = &g_array_index(shapes, struct shape, i);
        if (function && shape->function != function->function)
            continue;
        json_t *object = append_object(array);
        put(object, "function", name_of(document, shape->function));
        put(object, "dimensions", dimensions_of(document->profile->catalog, shape));
        put_calls(object, (struct count){count_of(shape->calls.value), shape->calls.quality});
        if (shape->calls.quality == QUALITY_ESTIMATED) {
            put(object, "calls_low", json_integer(count_of(shape->calls.low)));
            put(object, "calls_high", json_integer(count_of(shape->calls.high)));
        }
        put(object, "timed_calls", json_integer(count_of(shape->timed_calls)));
        put_time_with_interval(object, "total", shape->total);
    }
    return array;
}

static json_t *timeline_of(const struct document *document)
{
    const struct profile *profile = document->profile;
    const struct timeline_interval *intervals = (const struct timeline_interval *)profile->timeline->data;
    json_t *timeline = json_object(), *spans = json_array(), *functions = json_array();
    for (guint i = 0; i < profile->timeline->len; i++) {
        json_t *span = append_object(spans);
        put(span, "start_s", seconds(facts_since_start_ns(&profile->facts, intervals[i].start_unix_ns)));
        put(span, "end_s", seconds(facts_since_start_ns(&profile->facts, intervals[i].end_unix_ns)));
        put(span, "time_s", seconds(interval_time_ns(&intervals[i])));
    }
    for (guint at = 0; at < view_rows(document->view, profile->functions->len, TIMELINE_FUNCTIONS); at++) {
        uint32_t function = profile_function_at(profile, at)->function;
        json_t *object = append_object(functions), *times = json_array();
        for (guint i = 0; i < profile->timeline->len; i++)
            json_array_append_new(times, seconds(interval_self_ns(&intervals[i], function)));
        put_identity(object, document, function);
        put(object, "self_s", times);
    }
    put(timeline, "quality", json_string(quality_name(QUALITY_ESTIMATED)));
    put(timeline, "intervals", spans);
    put(timeline, "functions", functions);
    return timeline;
}

/* Frees NEIGHBOURS. */
static json_t *neighbours_of(const struct document *document, GArray *neighbours)
{
    json_t *array = json_array();
    for (guint i = 0; i < neighbours->len; i++) {
        const struct neighbour *neighbour = &g_array_index(neighbours, struct neighbour, i);
        json_t *object = append_object(array);
        if (neighbour->is_unknown)
            put(object, "name", json_null());
        else
            put_identity(object, document, neighbour->function);
        put_calls(object, neighbour->calls);
        put_time(object, "time", neighbour->time);
    }
    g_array_unref(neighbours);
    return array;
}

static json_t *hottest_paths_of(const struct document *document, uint32_t function)
{
    g_autoptr(GArray) nodes = paths_of_function(document->profile, function);
    json_t *array = json_array();
    for (guint i = 0; i < view_rows(document->view, nodes->len, HOTTEST_PATHS); i++) {
        g_autoptr(GArray) frames = paths_frames(document->profile, g_array_index(nodes, uint32_t, i));
        json_t *object = append_object(array), *names = json_array();
        for (guint at = 0; at < frames->len; at++)
            json_array_append_new(names, name_of(document, g_array_index(frames, uint32_t, at)));
        put(object, "frames", names);
        put_path_times(object, document->profile, g_array_index(nodes, uint32_t, i));
    }
    return array;
}

static json_t *focus_ranks_of(const struct profile *profile, const struct function_profile *function)
{
    json_t *array = json_array();
    for (guint i = 0; i < profile->focus_parts->len; i++) {
        const struct focus_part *part = &g_array_index(profile->focus_parts, struct focus_part, i);
        if (part->figures.function != function->function)
            continue;
        json_t *object = append_object(array);
        put(object, "rank", json_integer(part->rank));
        put_part_function(object, function, &part->figures);
    }
    return array;
}

static json_t *rungs_of(const struct profile *profile, uint32_t function)
{
    json_t *array = json_array();
    for (guint i = 0; i < profile->rung_changes->len; i++) {
        const struct rung_change *change = &g_array_index(profile->rung_changes, struct rung_change, i);
        if (change->function != function)
            continue;
        json_t *object = append_object(array);
        put(object, "time_s", seconds(facts_since_start_ns(&profile->facts, change->time_unix_ns)));
        put(object, "rank", integer_if(change->rank >= 0, change->rank));
        put(object, "pid", json_integer(change->pid));
        put(object, "rung", json_string(rung_name(change->rung)));
    }
    return array;
}

static json_t *details_of(const struct document *document)
{
    const struct profile *profile = document->profile;
    json_t *array = json_array();
    for (guint i = 0; i < profile->focus->len; i++) {
        uint32_t index = g_array_index(profile->focus, uint32_t, i);
        const struct function_profile *function = profile_find(profile, index);
        json_t *object = append_object(array);
        put_function(object, document, function);
        put(object, "callers", neighbours_of(document, paths_callers(profile, index)));
        put(object, "callees", neighbours_of(document, paths_callees(profile, index)));
        put(object, "paths", hottest_paths_of(document, index));
        put_unless_empty(object, "lines", lines_of(document, function));
        put_unless_empty(object, "sizes", sizes_of(document, function));
        put_unless_empty(object, "ranks", focus_ranks_of(profile, function));
        put_unless_empty(object, "rungs", rungs_of(profile, index));
    }
    return array;
}

void put_views(json_t *root, const struct document *document)
{
    const struct profile *profile = document->profile;
    const struct view *view = document->view;
    put_unless_empty(root, "details", details_of(document));
    if (view->sections & SECTION_PATHS)
        put_unless_empty(root, "paths", paths_of(document));
    if (view->sections & SECTION_LINES)
        put_unless_empty(root, "lines", lines_of(document, NULL));
    if (view->sections & SECTION_SIZES)
        put_unless_empty(root, "sizes", sizes_of(document, NULL));
    if (view->sections & SECTION_TIMELINE && profile->timeline->len > 0)
        put(root, "timeline", timeline_of(document));
}
