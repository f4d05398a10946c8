/* What the answers share, and the short ones. */
#include "index/answers.h"

#include "index/course.h"
#include "render/mpi.h"

struct selection selection_read(const struct index *index, struct query *query)
{
    const struct index_facts *facts = &index->facts;
    int64_t from_ns = query_time_ns(query, "from", INT64_MIN);
    int64_t to_ns = query_time_ns(query, "to", MAX(facts->end_ns, from_ns));
    from_ns = from_ns == INT64_MIN ? MIN(facts->start_ns, to_ns) : from_ns;
    if (to_ns < from_ns)
        query_fail(query, QUERY_ERROR_MALFORMED, "to: it is before from");
    return (struct selection){
        .from_ns = from_ns,
        .to_ns = to_ns,
        .interval = {from_ns, to_ns + (to_ns == facts->end_ns)},
        .ranks = query_ranks(query, "ranks", index->rank_count, true),
        .is_all_time = from_ns <= facts->start_ns && to_ns >= facts->end_ns,
    };
}

struct scope scope_new(const struct index *index, bool has_waits)
{
    struct scope scope = {QUALITY_EXACT, g_string_new(NULL)};
    if (index->facts.lacks_events)
        scope_limit(&scope, QUALITY_AT_LEAST, "%s",
                    index->facts.is_running ? "The run is still in progress." : "The trace lacks events.");
    if (has_waits && index->facts.unplaced_wait_ns > 0)
        scope_limit(&scope, QUALITY_ESTIMATED, "Of the waiting in long loops of polls, %.3g s are not shown as such.",
                    (double)index->facts.unplaced_wait_ns / 1e9);
    return scope;
}

/* A lower bound that has been estimated is no bound. */
void scope_limit(struct scope *scope, enum quality quality, const char *format, ...)
{
    scope->quality = scope->quality == QUALITY_ESTIMATED || quality == QUALITY_ESTIMATED
                         ? QUALITY_ESTIMATED
                         : quality_weaker(scope->quality, quality);
    g_string_append(scope->note, scope->note->len ? " " : "");
    va_list rest;
    va_start(rest, format);
    g_string_append_vprintf(scope->note, format, rest);
    va_end(rest);
}

void scope_write(GString *out, struct scope *scope, const struct selection *selection)
{
    out_text(out, "basis", "trace");
    out_seconds(out, "from_s", selection->from_ns);
    out_seconds(out, "to_s", selection->to_ns);
    out_text(out, "quality", quality_name(scope->quality));
    if (scope->note->len > 0)
        out_text(out, "note", scope->note->str);
    g_string_free(g_steal_pointer(&scope->note), TRUE);
}

void name_write(GString *out, const struct index *index, uint32_t name)
{
    const struct name_entry *entry = name_at(index, name);
    out_text(out, "name", text_at(index, entry->name));
    out_text(out, "category", category_name(entry->category));
    out_text(out, "kind", entry->is_call ? "call" : "function");
    if (entry->module)
        out_text(out, "module", text_at(index, entry->module));
    if (entry->caller)
        out_text(out, "caller", text_at(index, entry->caller));
    if (entry->file) {
        out_text(out, "file", text_at(index, entry->file));
        out_integer(out, "line", entry->line);
    }
}

void names_write(GString *out, const struct index *index, struct tally *names)
{
    out_open(out, "names", '[');
    for (uint32_t i = 0; i < names->count; i++) {
        out_open(out, NULL, '{');
        name_write(out, index, (uint32_t)names->keys[i]);
        out_close(out, '}');
    }
    out_close(out, ']');
    tally_clear(names);
}

void answer_layout(struct index *index, struct query *query, GString *out)
{
    (void)query;
    json_t *layout = json_pack("{sb}", "traced", true);
    roster_put(layout, index->roster, (const uint32_t(*)[2])index->rank_threads);
    out_members(out, layout);
    out_seconds(out, "start_s", index->facts.start_ns);
    out_seconds(out, "end_s", index->facts.end_ns);
    out_open(out, "threads", '[');
    for (uint32_t i = 0; i < count_in(index, PART_THREADS); i++) {
        const struct thread_entry *thread = thread_at(index, i);
        out_open(out, NULL, '{');
        out_text(out, "label", text_at(index, thread->label));
        out_integer(out, "rank", thread->rank);
        out_text(out, "kind", thread->is_gpu ? "gpu" : "cpu");
        out_integer(out, "depth", thread->depth);
        out_close(out, '}');
    }
    out_close(out, ']');
}

static int compare_places(const void *first, const void *second, void *index)
{
    const struct place *a = first, *b = second;
    if (a->total_ns != b->total_ns)
        return a->total_ns < b->total_ns ? 1 : -1;
    return names_compare(index, a->name, b->name) ?: (int)a->cause - (int)b->cause;
}

void answer_places(struct index *index, struct query *query, GString *out)
{
    (void)query;
    GArray *places = index->parts[PART_PLACES];
    g_array_sort_with_data(places, compare_places, index);
    out_open(out, "places", '[');
    for (guint i = 0; i < places->len; i++) {
        const struct place *place = &g_array_index(places, struct place, i);
        out_open(out, NULL, '{');
        name_write(out, index, place->name);
        out_text(out, "wait", wait_terms[place->cause].key);
        out_seconds(out, "total_s", place->total_ns);
        out_integer(out, "thread", place->thread);
        out_seconds(out, "start_s", place->start_ns);
        out_seconds(out, "end_s", place->end_ns);
        if (place->late_thread < count_in(index, PART_THREADS))
            out_integer(out, "late_thread", place->late_thread);
        out_close(out, '}');
    }
    out_close(out, ']');
}

struct step {
    int64_t thread, start_ns, end_ns;
};

struct steps {
    const struct index *index;
    GArray *each;
    struct interval interval;
    int64_t pixel_ns, longest_ns; /* the second: of what the last step stands for */
};

/* Steps that together are shorter than a pixel become one, in the thread of the longest. */
static void add_step(void *data, uint32_t thread, int64_t start_ns, int64_t end_ns)
{
    struct steps *steps = data;
    struct step step = {thread, MAX(start_ns, steps->interval.from_ns), MIN(end_ns, steps->interval.to_ns)};
    int64_t length_ns = step.end_ns - step.start_ns;
    if (length_ns <= 0 || thread >= count_in(steps->index, PART_THREADS))
        return;
    struct step *last = steps->each->len ? &g_array_index(steps->each, struct step, steps->each->len - 1) : NULL;
    if (!last || last->end_ns != step.start_ns ||
        (last->thread != thread && step.end_ns - last->start_ns > steps->pixel_ns)) {
        g_array_append_val(steps->each, step);
        steps->longest_ns = length_ns;
        return;
    }
    last->end_ns = step.end_ns;
    last->thread = length_ns > steps->longest_ns ? thread : last->thread;
    steps->longest_ns = MAX(steps->longest_ns, length_ns);
}

void answer_path(struct index *index, struct query *query, GString *out)
{
    static const struct out_column columns[] = {
        {"thread", offsetof(struct step, thread), out_integer},
        {"start_s", offsetof(struct step, start_ns), out_seconds},
        {"end_s", offsetof(struct step, end_ns), out_seconds},
    };
    struct selection selection = selection_read(index, query);
    int64_t width = query_integer(query, "width", 1, MAX_WIDTH, USUAL_WIDTH);
    g_array_unref(selection.ranks);
    if (query->error)
        return;
    g_autoptr(GArray) each = g_array_new(FALSE, FALSE, sizeof(struct step));
    struct steps steps = {index, each, selection.interval, (selection.to_ns - selection.from_ns) / width, 0};
    struct open_leaf open = {0};
    for (uint32_t i = 0; i < count_in(index, PART_LEGS); i++) {
        const struct leg *leg = &g_array_index(index->parts[PART_LEGS], struct leg, i);
        if (interval_overlap_ns(selection.interval, leg->start_ns, leg->end_ns) == 0)
            continue;
        if (leg->end_ns - leg->start_ns <= steps.pixel_ns)
            add_step(&steps, leg->thread, leg->start_ns, leg->end_ns);
        else
            course_read(index, leg, &open, add_step, &steps);
    }
    open_leaf_clear(&open);
    out_columns(out, columns, G_N_ELEMENTS(columns), each);
}
