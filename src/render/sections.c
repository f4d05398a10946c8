#include "render/sections.h"

#include "analysis/paths.h"
#include "analysis/timeline.h"
#include "render/mpi.h"
#include "render/words.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

enum {
    SPREAD_ROWS = 10,
    TIMELINE_ROWS = 10,
    MAX_INDENT = 30,
    SPARKLINE_MAX_CELLS = 48,
    SPARKLINE_MIN_CELLS = 8,
    SPARKLINE_OTHER_COLUMNS = 56,
};

static void list_collections(struct page *page, const struct view *view, const GArray *collections, bool are_groups)
{
    const struct column columns[] = {
        {"share", false, 0},
        {"self", false, 0},
        {page_error_title(page), false, 2},
        {"total", false, 0},
        {page_error_title(page), false, 2},
        {"calls", false, 1},
        {"functions", false, 3},
        {are_groups ? "group" : "library", true, 0},
    };
    struct page_table *table = table_new(page, columns, G_N_ELEMENTS(columns));
    guint count = view_rows(view, collections->len, SECTION_ROWS);
    for (guint i = 0; i < count; i++) {
        const struct collection *collection = &g_array_index(collections, struct collection, i);
        const char *cells[] = {
            page_share(page, are_groups ? collection->total : collection->self, page->profile->time_ns),
            page_time(page, collection->self),
            page_error(page, collection->self),
            page_time(page, collection->total),
            page_error(page, collection->total),
            page_count(page, collection->calls),
            page_keep(page, words_integer(collection->function_count)),
            page_format(page, "%s%s", are_groups ? "@" : "", collection->name),
        };
        table_add_row(table, cells);
    }
    table_finish(table);
    note_rest(page, count, collections->len, "more", "more");
}

void section_libraries(struct page *page, const struct view *view)
{
    if (page->profile->libraries->len == 0)
        page_paragraph(page, TONE_PLAIN, "No library was measured.");
    list_collections(page, view, page->profile->libraries, false);
    if (page->profile->groups->len == 0)
        return;
    page_gap(page);
    page_paragraph(page, TONE_PLAIN, "A group's share is of its total time, with callees.");
    list_collections(page, view, page->profile->groups, true);
}

static const char *describe_thread(struct page *page, struct thread_name name)
{
    if (name.rank >= 0)
        return page_format(page, "rank %" PRId64 " thread %" PRId64, name.rank, name.number);
    return page_format(page, "pid %" PRId64 " thread %" PRId64, name.pid, name.number);
}

static void list_spreads(struct page *page, const struct view *view, bool over_ranks)
{
    const struct profile *profile = page->profile;
    const struct column columns[] = {
        {"mean self", false, 0}, {"max self", false, 0}, {"max/mean", false, 0},
        {"threads", false, 1},   {"max in", false, 0},   {"function", true, 0},
    };
    struct page_table *table = table_new(page, columns, G_N_ELEMENTS(columns));
    guint count = view_rows(view, profile->functions->len, SPREAD_ROWS);
    const char **names = names_of_top(page, count);
    for (guint i = 0; i < count; i++) {
        const struct function_profile *function = profile_function_at(profile, i);
        const struct spread *spread = over_ranks ? &function->ranks : &function->threads;
        enum quality quality = function->self.quality;
        if (spread_imbalance(spread) == 0)
            continue;
        const char *cells[] = {
            page_time(page, figure_of(spread->sum_ns / (double)spread->count, quality)),
            page_time(page, figure_of(spread->max_ns, quality)),
            imbalance_cell(page, spread, quality),
            over_ranks ? "" : page_keep(page, words_integer(spread->count)),
            over_ranks ? page_format(page, "rank %" PRId64, spread->busiest.rank)
                       : describe_thread(page, spread->busiest),
            names[i],
        };
        table_add_row(table, cells);
    }
    table_finish(table);
}

static void list_parts(struct page *page, const struct view *view, const GArray *parts, bool are_ranks)
{
    const struct profile *profile = page->profile;
    const struct column columns[] = {
        {"rank", false, 0},  {"pid", false, 0},   {are_ranks ? "threads" : "thread", false, 0},
        {"alive", false, 0}, {"share", false, 0}, {"top function", true, 0},
        {"host", true, 1},
    };
    struct page_table *table = table_new(page, columns, G_N_ELEMENTS(columns));
    guint count = view_rows(view, parts->len, SECTION_ROWS);
    for (guint i = 0; i < count; i++) {
        const struct part *part = &g_array_index(parts, struct part, i);
        const struct part_function *top =
            part->functions->len ? &g_array_index(part->functions, struct part_function, 0) : NULL;
        const struct function_profile *whole = top ? profile_find(profile, top->function) : NULL;
        const char *cells[] = {
            part->name.rank >= 0 ? page_format(page, "%" PRId64, part->name.rank) : "",
            page_format(page, "%" PRId64, part->name.pid),
            page_format(page, "%" PRId64, are_ranks ? part->thread_count : part->name.number),
            page_time(page, figure_of(part->alive_ns, profile->facts.is_whole ? QUALITY_EXACT : QUALITY_AT_LEAST)),
            whole ? page_share(page, figure_of(top->self_ns, whole->self.quality), part->time_ns) : "",
            whole ? page_name(page, top->function) : "",
            profile->facts.hosts->len > 1 ? part->host : "",
        };
        table_add_row(table, cells);
    }
    table_finish(table);
    note_rest(page, count, parts->len, "more", "more");
    if (parts->len > 1) {
        page_gap(page);
        list_spreads(page, view, are_ranks);
    }
}

void section_ranks(struct page *page, const struct view *view)
{
    if (page->profile->ranks->len == 0)
        page_paragraph(page, TONE_PLAIN, "This run has no MPI ranks; --threads lists its processes and threads.");
    list_parts(page, view, page->profile->ranks, true);
    if (page->explanation->mpi && !(view->sections & SECTION_MPI)) {
        page_gap(page);
        list_mpi_ranks(page, view);
    }
}

void section_threads(struct page *page, const struct view *view)
{
    if (page->profile->threads->len == 0)
        page_paragraph(page, TONE_PLAIN, "No thread was measured.");
    list_parts(page, view, page->profile->threads, false);
}

void section_paths(struct page *page, const struct view *view)
{
    const struct profile *profile = page->profile;
    static const struct column columns[] = {
        {"share", false, 0}, {"total", false, 0}, {"self", false, 1}, {"call path", true, 0}, {"hint", true, 2}};
    g_autoptr(GArray) entries = paths_pruned(profile, view_path_share(view));
    g_autofree uint32_t *functions = g_new(uint32_t, entries->len + 1);
    for (guint i = 0; i < entries->len; i++)
        functions[i] = profile->paths.nodes[g_array_index(entries, struct path_entry, i).node].function;
    const char **names = page_names(page, functions, entries->len);
    struct page_table *table = table_new(page, columns, G_N_ELEMENTS(columns));
    for (guint i = 0; i < entries->len; i++) {
        struct path_entry entry = g_array_index(entries, struct path_entry, i);
        const char *cells[] = {
            page_share(page, path_total(profile, entry.node), profile->time_ns),
            page_time(page, path_total(profile, entry.node)),
            page_time(page, path_self(profile, entry.node)),
            entry.depth <= MAX_INDENT ? page_format(page, "%*s%s", (int)entry.depth, "", names[i])
                                      : page_format(page, "%*s[%u] %s", MAX_INDENT, "", entry.depth, names[i]),
            hint_cell(page, functions[i]),
        };
        table_add_row(table, cells);
    }
    table_finish(table);
    page_paragraph(page, TONE_FAINT,
                   page_format(page,
                               "Paths under %s are left out (--top %u shows more), as are untimed frames that no "
                               "sample or call saw.",
                               page_keep(page, words_percent(view_path_share(view))),
                               2 * (view->top ? view->top : SECTION_ROWS)));
}

bool list_lines(struct page *page, const struct function_profile *function, guint row_count)
{
    const struct profile *profile = page->profile;
    const struct column columns[] = {
        {"share", false, 0},   {"CPU time", false, 0},   {page_error_title(page), false, 1},
        {"samples", false, 2}, {"source line", true, 0}, {"function", true, 0}};
    struct page_table *table = table_new(page, columns, G_N_ELEMENTS(columns));
    guint count = 0;
    for (guint i = 0; i < profile->lines->len && count < row_count; i++) {
        const struct source_line *line = &g_array_index(profile->lines, struct source_line, i);
        if (function && line->function != function->function)
            continue;
        const char *slash = strrchr(line->file, '/');
        const char *cells[] = {
            page_share(page, line->time, profile->time_ns),
            page_time(page, line->time),
            page_error(page, line->time),
            page_format(page, "%.0f", line->sample_count),
            page_format(page, "%s:%" PRId64, slash && !function ? slash + 1 : line->file, line->line),
            function ? "" : page_name(page, line->function),
        };
        table_add_row(table, cells);
        count++;
    }
    table_finish(table);
    return count > 0;
}

void section_lines(struct page *page, const struct view *view)
{
    if (list_lines(page, NULL, view_rows(view, G_MAXUINT, SECTION_ROWS)))
        return;
    page_paragraph(page, TONE_PLAIN,
                   page->profile->has_samples
                       ? "No sample has a source line: build with -g, or install the debug package, and run again."
                       : "Source lines come from samples, and this run has none.");
}

static const char *describe_shape(struct page *page, const struct shape *shape)
{
    g_auto(GStrv) names = g_strsplit(catalog_function(page->profile->catalog, shape->function)->dimensions, " ", -1);
    GString *text = g_string_new(NULL);
    for (guint i = 0; i < SHAPE_AXES; i++) {
        if (shape->high[i] < 0)
            continue;
        g_string_append_printf(text, "%s%s=%" PRId64, text->len ? " " : "",
                               i < g_strv_length(names) ? names[i] : "size", shape->low[i]);
        if (shape->high[i] != shape->low[i])
            g_string_append_printf(text, "..%" PRId64, shape->high[i]);
    }
    return page_keep(page, g_string_free(text, FALSE));
}

bool list_sizes(struct page *page, const struct function_profile *function, guint row_count)
{
    const struct profile *profile = page->profile;
    static const struct column columns[] = {{"share", false, 0},      {"total", false, 0}, {"calls", false, 0},
                                            {"timed mean", false, 1}, {"size", true, 0},   {"function", true, 0}};
    struct page_table *table = table_new(page, columns, G_N_ELEMENTS(columns));
    guint count = 0;
    for (guint i = 0; i < profile->shapes->len && count < row_count; i++) {
        const struct shape *shape = &g_array_index(profile->shapes, struct shape, i);
        if (function && shape->function != function->function)
            continue;
        const char *cells[] = {
            page_share(page, shape->total, profile->time_ns),
            page_time(page, shape->total),
            page_count(page, (struct count){count_of(shape->calls.value), shape->calls.quality}),
            page_time(page,
                      figure_of(shape->timed_ns / shape->timed_calls, MIN(shape->total.quality, QUALITY_ESTIMATED))),
            describe_shape(page, shape),
            function ? "" : page_name(page, shape->function),
        };
        table_add_row(table, cells);
        count++;
    }
    table_finish(table);
    return count > 0;
}

void section_sizes(struct page *page, const struct view *view)
{
    guint count = view_rows(view, page->profile->shapes->len, SECTION_ROWS);
    if (!list_sizes(page, NULL, count))
        page_paragraph(page, TONE_PLAIN, "No call to BLAS, LAPACK or FFTW was timed, so there are no problem sizes.");
    note_rest(page, count, page->profile->shapes->len, "more size", "more sizes");
}

/* The intervals are of unequal lengths, so they are spread over cells of equal length. */
static void spread_over_cells(const GArray *timeline, const uint32_t *function, double *cells_ns, int cell_count)
{
    const struct timeline_interval *intervals = (const struct timeline_interval *)timeline->data;
    struct timeline_interval whole = {intervals[0].start_unix_ns, intervals[timeline->len - 1].end_unix_ns, {0}};
    double cell_ns = interval_length_ns(&whole) / cell_count, start_ns = 0;
    memset(cells_ns, 0, (size_t)cell_count * sizeof *cells_ns);
    for (guint i = 0; i < timeline->len; i++) {
        double length_ns = interval_length_ns(&intervals[i]);
        double time_ns = function ? interval_self_ns(&intervals[i], *function) : interval_time_ns(&intervals[i]);
        for (int cell = 0; cell < cell_count; cell++) {
            double overlap_ns = fmin(start_ns + length_ns, (cell + 1) * cell_ns) - fmax(start_ns, cell * cell_ns);
            cells_ns[cell] += time_ns * fmax(overlap_ns, 0) / length_ns;
        }
        start_ns += length_ns;
    }
}

static const char *sparkline(struct page *page, const double *shares, int cell_count, double peak)
{
    static const char *const blocks[] = {" ", "▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"};
    static const char *const letters[] = {" ", "_", ".", ":", "-", "=", "+", "*", "#"};
    const int top_level = G_N_ELEMENTS(blocks) - 1;
    GString *text = g_string_new("|");
    for (int cell = 0; cell < cell_count; cell++) {
        int level = shares[cell] > peak / 100 ? (int)lround(top_level * shares[cell] / peak) : -1;
        g_string_append(text, (page->style->has_unicode ? blocks : letters)[level < 0 ? 0 : MAX(level, 1)]);
    }
    return page_keep(page, g_string_free(g_string_append_c(text, '|'), FALSE));
}

void section_timeline(struct page *page, const struct view *view)
{
    const struct profile *profile = page->profile;
    const GArray *timeline = profile->timeline;
    if (timeline->len < 2) {
        page_paragraph(page, TONE_PLAIN, "The run is too short for a timeline: it was recorded as one interval.");
        return;
    }
    int cell_count = CLAMP(page->style->width - SPARKLINE_OTHER_COLUMNS, SPARKLINE_MIN_CELLS, SPARKLINE_MAX_CELLS);
    double all_ns[SPARKLINE_MAX_CELLS], shares[SPARKLINE_MAX_CELLS];
    spread_over_cells(timeline, NULL, all_ns, cell_count);
    static const struct column columns[] = {
        {"share", false, 0}, {"peak", false, 0}, {"over time", false, 0}, {"function", true, 0}};
    struct page_table *table = table_new(page, columns, G_N_ELEMENTS(columns));
    guint count = view_rows(view, profile->functions->len, TIMELINE_ROWS);
    const char **names = names_of_top(page, count);
    for (guint i = 0; i < count; i++) {
        const struct function_profile *function = profile_function_at(profile, i);
        spread_over_cells(timeline, &function->function, shares, cell_count);
        double peak = 0;
        for (int cell = 0; cell < cell_count; cell++) {
            shares[cell] = all_ns[cell] > 0 ? shares[cell] / all_ns[cell] : 0;
            peak = fmax(peak, shares[cell]);
        }
        const char *cells[] = {page_share(page, function->self, profile->time_ns),
                               page_share(page, figure_of(peak, QUALITY_ESTIMATED), 1),
                               sparkline(page, shares, cell_count, peak), names[i]};
        table_add_row(table, cells);
    }
    table_finish(table);
    page_paragraph(page, TONE_FAINT,
                   page_format(page,
                               "Each bar is the function's estimated share of the time then, up to its peak. The "
                               "run has %u intervals.",
                               timeline->len));
}
