/* The answers about functions: their sums, their call paths, and all about one. */
#include "query/profile_session.h"

#include "analysis/paths.h"

#include <math.h>
#include <string.h>

/* Narrower paths are less than a pixel wide even when a hundredth of the run fills the screen. */
#define LEAST_PATH_SHARE 1e-5

enum {
    MOST_PATHS = 5000,
    MOST_NAMESAKES = 16,
};

static struct document document_of(const struct profile_session *session, const struct view *view)
{
    return (struct document){.profile = session->breakdown->profile, .view = view, .names = session->names};
}

static void put_named(json_t *object, const struct profile_session *session, uint32_t function)
{
    const struct document document = document_of(session, NULL);
    put(object, "name", name_of(&document, function));
    put(object, "category", json_string(category_name(breakdown_category(session->breakdown, function))));
    put(object, "kind", json_string("function"));
    put(object, "module", json_string(catalog_module_of(document.profile->catalog, function)->name));
}

/* Figures of some ranks are known no better than the whole's, whose interval is not theirs. */
static struct figure part_of(struct figure whole, double time_ns, bool is_partial)
{
    return figure_of(time_ns, is_partial && whole.quality == QUALITY_EXACT ? QUALITY_AT_LEAST : whole.quality);
}

static int compare_self(const void *a, const void *b)
{
    const struct function_profile *first = a, *second = b;
    return (first->self.value < second->self.value) - (first->self.value > second->self.value);
}

struct function_sum {
    struct part_function figures;
    guint processes, abridged; /* that have it; and of those, how many lack others */
};

/* An array of struct function_profile by self time, which the caller frees. */
static GArray *sum_functions(const struct profile *profile, const struct choice *choice, bool *is_abridged)
{
    g_autofree struct function_sum *sums = g_new0(struct function_sum, profile->catalog->functions->len);
    guint abridged = 0;
    for (guint i = 0; i < choice->processes->len; i++) {
        const struct process_part *part = choice->processes->pdata[i];
        abridged += part->lacks_functions;
        for (guint at = 0; at < part->function_count; at++) {
            const struct part_function *function = &part->functions[at];
            struct function_sum *sum = &sums[function->function];
            sum->figures.calls = add_saturating(sum->figures.calls, function->calls);
            sum->figures.self_ns += function->self_ns;
            sum->figures.total_ns += function->total_ns;
            sum->processes++;
            sum->abridged += part->lacks_functions;
        }
    }
    GArray *functions = g_array_new(FALSE, FALSE, sizeof(struct function_profile));
    for (guint i = 0; i < profile->functions->len; i++) {
        struct function_profile function = *profile_function_at(profile, i);
        const struct function_sum *sum = &sums[function.function];
        bool is_partial = sum->abridged < abridged;
        function.calls.value = sum->figures.calls;
        function.calls.quality = quality_weaker(function.calls.quality, is_partial ? QUALITY_AT_LEAST : QUALITY_EXACT);
        function.self = part_of(function.self, sum->figures.self_ns, is_partial);
        function.total = part_of(function.total, sum->figures.total_ns, is_partial);
        if (sum->processes > 0)
            g_array_append_val(functions, function);
    }
    g_array_sort(functions, compare_self);
    *is_abridged = abridged > 0;
    return functions;
}

json_t *profile_functions_answer(struct profile_session *session, struct query *query, const struct choice *choice)
{
    (void)query;
    const struct profile *profile = session->breakdown->profile;
    bool is_abridged = false;
    g_autoptr(GArray) functions =
        choice->is_all ? g_array_ref(profile->functions) : sum_functions(profile, choice, &is_abridged);
    void (*put_figure)(json_t *, const char *, struct figure) = choice->is_all ? put_time_with_interval : put_time;
    enum quality quality = profile->facts.is_whole && !is_abridged ? QUALITY_EXACT : QUALITY_AT_LEAST;
    json_t *array = json_array();
    for (guint i = 0; i < functions->len; i++) {
        const struct function_profile *function = &g_array_index(functions, struct function_profile, i);
        json_t *object = append_object(array);
        put_named(object, session, function->function);
        put_calls(object, function->calls);
        put_figure(object, "self", function->self);
        put_figure(object, "total", function->total);
        put(object, "quality", json_string(quality_name(function_time_quality(function))));
        char *hint = profile_hint(profile, function);
        if (hint)
            put(object, "hint", take_string(hint));
        if (quality == QUALITY_EXACT && function->self.quality != QUALITY_EXACT)
            quality = QUALITY_ESTIMATED;
    }
    json_t *answer =
        profile_scope(session, quality,
                      is_abridged ? "With so many ranks only each one's dearest functions are kept; select "
                                    "all ranks to see the rest."
                                  : NULL);
    put(answer, "functions", array);
    return answer;
}

/* The run's paths with the chosen processes' times. The caller releases it. */
static struct tree sum_paths(const struct tree *whole, const struct choice *choice, bool *is_abridged)
{
    struct tree tree = {g_malloc_n(whole->count, sizeof *whole->nodes), whole->count, whole->count};
    for (uint32_t at = 0; at < tree.count; at++)
        tree.nodes[at] = whole->nodes[at];
    if (choice->is_all)
        return tree;
    for (uint32_t at = 0; at < tree.count; at++)
        tree.nodes[at].self_ns = 0;
    for (guint i = 0; i < choice->processes->len; i++) {
        const struct process_part *part = choice->processes->pdata[i];
        *is_abridged |= part->lacks_paths;
        for (guint at = 0; at < part->path_count; at++)
            tree.nodes[part->paths[at].node].self_ns += part->paths[at].self_ns;
    }
    tree_sum(&tree);
    return tree;
}

static double find_least_share(const struct tree *tree)
{
    for (int doublings = 0;; doublings++) {
        double share = ldexp(LEAST_PATH_SHARE, doublings);
        guint count = 0;
        for (uint32_t at = 1; at < tree->count; at++)
            count +=
                tree->nodes[at].total_ns > 0 && tree->nodes[at].total_ns >= share * tree->nodes[TREE_ROOT].total_ns;
        if (count <= MOST_PATHS)
            return share;
    }
}

json_t *profile_tree_answer(struct profile_session *session, struct query *query, const struct choice *choice)
{
    (void)query;
    struct profile profile = *session->breakdown->profile;
    bool is_abridged = false;
    profile.paths = sum_paths(&profile.paths, choice, &is_abridged);
    profile.paths_are_estimated |= is_abridged;
    g_autoptr(GArray) entries = paths_pruned(&profile, find_least_share(&profile.paths));
    g_autofree int64_t *index_of_node = g_new(int64_t, profile.paths.count);
    index_of_node[TREE_ROOT] = -1;
    struct tally named = TALLY_OF(char);
    enum quality quality = profile.facts.is_whole ? QUALITY_EXACT : QUALITY_AT_LEAST;
    json_t *names = json_array(), *paths = json_array();
    for (guint i = 0; i < entries->len; i++) {
        uint32_t at = g_array_index(entries, struct path_entry, i).node;
        const struct tree_node *node = &profile.paths.nodes[at];
        uint32_t name = tally_index(&named, node->function);
        if (name == json_array_size(names))
            put_named(append_object(names), session, node->function);
        index_of_node[at] = i;
        enum quality own = QUALITY_ESTIMATED;
        if (profile_find(&profile, node->function))
            own = MIN(quality_weaker(path_self(&profile, at).quality, path_total(&profile, at).quality),
                      QUALITY_AT_LEAST);
        if (quality == QUALITY_EXACT && own != QUALITY_EXACT)
            quality = QUALITY_ESTIMATED;
        json_array_append_new(paths,
                              json_pack("{sIsIsososs}", "name", (json_int_t)name, "parent",
                                        (json_int_t)index_of_node[node->parent], "self_s", seconds(node->self_ns),
                                        "total_s", seconds(node->total_ns), "quality", quality_name(own)));
    }
    tally_clear(&named);
    tree_release(&profile.paths);
    json_t *answer = profile_scope(
        session, quality,
        is_abridged ? "With so many ranks, each one's smallest paths count towards their callers." : NULL);
    put(answer, "names", names);
    put(answer, "paths", paths);
    return answer;
}

/* A trace knows a call by its plain name, and a profile perhaps by that with the profiling prefix. */
static void focus_on(const struct profile_session *session, const char *name)
{
    struct profile *profile = session->breakdown->profile;
    const struct document document = document_of(session, NULL);
    g_array_set_size(profile->focus, 0);
    bool is_call = g_str_has_prefix(name, "MPI_") || g_str_has_prefix(name, "shmem_");
    for (guint i = 0; i < profile->functions->len && profile->focus->len < MOST_NAMESAKES; i++) {
        uint32_t function = profile_function_at(profile, i)->function;
        json_t *own = name_of(&document, function);
        const char *text = json_string_value(own) ?: "";
        if (strcmp(text, name) == 0 || (is_call && g_ascii_tolower(*text) == 'p' && strcmp(text + 1, name) == 0))
            g_array_append_val(profile->focus, function);
        json_decref(own);
    }
}

/* Columns by the viewer's ranks, which for thousands is far less than the report's rows. */
static json_t *spread_of(const struct profile_session *session, uint32_t function)
{
    const GArray *processes = session->breakdown->processes;
    guint count = session->roster->members->len;
    g_autofree double *self_ns = g_new0(double, count), *total_ns = g_new0(double, count);
    g_autofree bool *is_known = g_new0(bool, count);
    for (guint i = 0; i < processes->len; i++) {
        const struct process_part *part = &g_array_index(processes, struct process_part, i);
        uint32_t rank = session->rank_of[i];
        guint at = 0;
        while (at < part->function_count && part->functions[at].function != function)
            at++;
        bool has_run = at < part->function_count;
        if (rank == ROSTER_NONE || (!has_run && part->lacks_functions))
            continue;
        is_known[rank] = true;
        self_ns[rank] += has_run ? part->functions[at].self_ns : 0;
        total_ns[rank] += has_run ? part->functions[at].total_ns : 0;
    }
    json_t *ranks = json_array(), *selves = json_array(), *totals = json_array();
    for (guint rank = 0; rank < count; rank++) {
        if (!is_known[rank])
            continue;
        json_array_append_new(ranks, json_integer(rank));
        json_array_append_new(selves, seconds(self_ns[rank]));
        json_array_append_new(totals, seconds(total_ns[rank]));
    }
    return json_pack("{sososo}", "rank", ranks, "self_s", selves, "total_s", totals);
}

json_t *profile_function_answer(struct profile_session *session, struct query *query, const struct choice *choice)
{
    (void)choice;
    const char *name = query_text(query, "name", NULL);
    if (!name)
        return query_fail(query, QUERY_ERROR_MALFORMED, "name: which function?");
    focus_on(session, name);
    const struct view view = {.sections = SECTION_FUNCTION};
    const struct document document = document_of(session, &view);
    json_t *answer = json_pack("{s[]}", "details"), *spreads = json_array();
    put_views(answer, &document);
    for (guint i = 0; i < document.profile->focus->len; i++)
        json_array_append_new(spreads, spread_of(session, g_array_index(document.profile->focus, uint32_t, i)));
    put(answer, "spreads", spreads);
    return answer;
}
