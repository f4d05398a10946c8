/* Sums by function and by call path. */
#include "index/sums.h"

#include <stdlib.h>

enum {
    MAX_PATHS = 5000
};

struct path_sums {
    struct sums own;
    int64_t total_ns;
    uint32_t first_child, next_sibling; /* of those that occur, the longest first; 0 if none */
    bool occurs;
};

struct paths {
    const struct index *index;
    struct path_sums *each; /* by node */
    GArray *order;          /* the nodes that occur, the longest first; without NODE_OUTSIDE, which is the root */
};

static void add_code(void *data, uint32_t thread, uint64_t key, const struct sums *sums, int64_t weight)
{
    (void)thread;
    struct paths *paths = data;
    if (key < count_in(paths->index, PART_NODES))
        sums_add(&paths->each[key].own, sums, weight);
}

/* A caller comes before its callees. The order does not depend on how the nodes happen to be numbered. */
static int compare_nodes(const struct index *index, uint32_t a, uint32_t b)
{
    int order = node_at(index, a)->depth - node_at(index, b)->depth;
    for (; order == 0 && MIN(a, b) >= ROOT_COUNT && a != b;
         a = node_at(index, a)->parent, b = node_at(index, b)->parent)
        order = names_compare(index, node_at(index, a)->name, node_at(index, b)->name);
    return order ?: (a > b) - (a < b);
}

static int compare_totals(const void *first, const void *second, void *data)
{
    const struct paths *paths = data;
    uint32_t a = *(const uint32_t *)first, b = *(const uint32_t *)second;
    int64_t a_ns = paths->each[a].total_ns, b_ns = paths->each[b].total_ns;
    return (a_ns < b_ns) - (a_ns > b_ns) ?: compare_nodes(paths->index, a, b);
}

static struct paths paths_gather(struct index *index, const struct selection *selection, struct scope *scope)
{
    uint32_t count = count_in(index, PART_NODES);
    struct paths paths = {index, g_new0(struct path_sums, count), g_array_new(FALSE, FALSE, sizeof(uint32_t))};
    sums_gather(index, BOOK_CODE, selection, scope, add_code, &paths);
    for (uint32_t node = count; node-- > 0;) {
        struct path_sums *path = &paths.each[node], *parent = &paths.each[node_at(index, node)->parent];
        if (node_at(index, node)->category == CATEGORY_WAIT)
            path->own.wait_ns = path->own.time_ns;
        path->total_ns += path->own.time_ns;
        path->occurs |= path->own.count > 0 || path->total_ns > 0;
        if (!path->occurs || node == NODE_OUTSIDE)
            continue;
        parent->total_ns += path->total_ns;
        parent->occurs = true;
        g_array_append_val(paths.order, node);
    }
    g_array_sort_with_data(paths.order, compare_totals, &paths);
    return paths;
}

/* Links the COUNT longest paths. The time of the others goes to their nearest caller that is linked. */
static void paths_link(struct paths *paths, guint count)
{
    for (guint i = paths->order->len; i-- > 0;) {
        uint32_t node = g_array_index(paths->order, uint32_t, i);
        struct path_sums *path = &paths->each[node], *parent = &paths->each[node_at(paths->index, node)->parent];
        if (i >= count) {
            parent->own.time_ns += path->total_ns;
            continue;
        }
        path->next_sibling = parent->first_child;
        parent->first_child = node;
    }
}

static void paths_clear(struct paths *paths)
{
    g_free(paths->each);
    g_array_unref(paths->order);
}

typedef void path_visitor(void *data, uint32_t node, bool is_entering);

/* Depth first, without the root. */
static void paths_walk(const struct paths *paths, path_visitor *visit, void *data)
{
    for (uint32_t node = paths->each[NODE_OUTSIDE].first_child; node != NODE_OUTSIDE;) {
        visit(data, node, true);
        uint32_t next = paths->each[node].first_child;
        for (; next == 0 && node != NODE_OUTSIDE; node = node_at(paths->index, node)->parent) {
            visit(data, node, false);
            next = paths->each[node].next_sibling;
        }
        node = next;
    }
}

struct function_sums {
    struct sums own;
    int64_t total_ns;
    uint32_t name, open; /* the second: how often it is on the path that is being walked */
    bool occurs, has_partial_callee;
};

struct functions {
    const struct paths *paths;
    struct function_sums *each; /* by name */
};

static void add_to_function(void *data, uint32_t node, bool is_entering)
{
    const struct functions *functions = data;
    const struct index *index = functions->paths->index;
    const struct path_sums *path = &functions->paths->each[node];
    uint32_t name = node_at(index, node)->name;
    struct function_sums *function = &functions->each[name];
    if (!is_entering) {
        function->open--;
        return;
    }
    sums_add(&function->own, &path->own, 1);
    function->total_ns += function->open++ == 0 ? path->total_ns : 0;
    function->occurs = name != NAME_DEEPER;
    functions->each[node_at(index, node_at(index, node)->parent)->name].has_partial_callee |=
        name_at(index, name)->quality == QUALITY_AT_LEAST;
}

static int compare_functions(const void *first, const void *second, void *index)
{
    const struct function_sums *a = first, *b = second;
    return (a->own.time_ns < b->own.time_ns) - (a->own.time_ns > b->own.time_ns)
               ?: names_compare(index, a->name, b->name);
}

/* WHOLE is what is left of the scope's quality once the budget's part in it is told function by function. */
static void write_function(GString *out, const struct index *index, const struct function_sums *function,
                           enum quality whole, bool lacks_paths)
{
    const struct name_entry *name = name_at(index, function->name);
    enum quality own = lacks_paths && !name->is_call ? QUALITY_AT_LEAST : name->quality;
    bool is_estimated = whole == QUALITY_ESTIMATED || own == QUALITY_ESTIMATED ||
                        (own == QUALITY_EXACT && function->has_partial_callee);
    out_open(out, NULL, '{');
    name_write(out, index, function->name);
    if (function->name == NAME_OUTSIDE)
        out_null(out, "calls");
    else
        out_integer(out, "calls", function->own.count);
    out_seconds(out, "self_s", function->own.time_ns);
    out_seconds(out, "total_s", function->total_ns);
    if (name->is_call || function->own.wait_ns > 0)
        out_seconds(out, "wait_s", function->own.wait_ns);
    out_text(out, "quality", quality_name(is_estimated ? QUALITY_ESTIMATED : quality_weaker(whole, own)));
    out_close(out, '}');
}

static void note_budget(const struct index *index, struct scope *scope)
{
    if (index->facts.lacks_functions)
        scope_limit(scope, QUALITY_ESTIMATED,
                    "The trace has only the calls of functions that the budget allowed to time; the time of the others "
                    "counts for their callers.");
}

void answer_functions(struct index *index, struct query *query, GString *out)
{
    struct selection selection = selection_read(index, query);
    g_autoptr(GArray) ranks = selection.ranks;
    if (query->error)
        return;
    struct scope scope = scope_new(index, true);
    struct paths paths = paths_gather(index, &selection, &scope);
    uint32_t count = count_in(index, PART_NAMES);
    g_autofree struct function_sums *each = g_new0(struct function_sums, count);
    for (uint32_t name = 0; name < count; name++)
        each[name].name = name;
    each[NAME_OUTSIDE].own = paths.each[NODE_OUTSIDE].own;
    each[NAME_OUTSIDE].total_ns = each[NAME_OUTSIDE].own.time_ns;
    each[NAME_OUTSIDE].occurs = each[NAME_OUTSIDE].total_ns > 0;
    paths_link(&paths, paths.order->len);
    paths_walk(&paths, add_to_function, &(struct functions){&paths, each});
    qsort_r(each, count, sizeof *each, compare_functions, index);
    out_open(out, "functions", '[');
    for (uint32_t i = 0; i < count; i++)
        if (each[i].occurs)
            write_function(out, index, &each[i], scope.quality, paths.each[NODE_DEEPER].occurs);
    out_close(out, ']');
    note_budget(index, &scope);
    if (paths.each[NODE_DEEPER].occurs)
        scope_limit(&scope, QUALITY_AT_LEAST,
                    "Some call paths are too deep or too many, and miss from their callers' totals.");
    scope_write(out, &scope, &selection);
    paths_clear(&paths);
}

struct listing {
    const struct paths *paths;
    GString *out;
    struct tally names;
    uint32_t *numbers; /* by node */
    uint32_t count;
};

static void list_path(void *data, uint32_t node, bool is_entering)
{
    struct listing *listing = data;
    const struct node *entry = node_at(listing->paths->index, node);
    const struct path_sums *path = &listing->paths->each[node];
    if (!is_entering)
        return;
    listing->numbers[node] = listing->count++;
    out_open(listing->out, NULL, '{');
    out_integer(listing->out, "name", tally_index(&listing->names, entry->name));
    out_integer(listing->out, "parent", entry->parent == NODE_OUTSIDE ? -1 : (int64_t)listing->numbers[entry->parent]);
    out_seconds(listing->out, "self_s", path->own.time_ns);
    out_seconds(listing->out, "total_s", node == NODE_OUTSIDE ? path->own.time_ns : path->total_ns);
    out_close(listing->out, '}');
}

void answer_tree(struct index *index, struct query *query, GString *out)
{
    struct selection selection = selection_read(index, query);
    g_autoptr(GArray) ranks = selection.ranks;
    if (query->error)
        return;
    struct scope scope = scope_new(index, false);
    struct paths paths = paths_gather(index, &selection, &scope);
    g_autofree uint32_t *numbers = g_new(uint32_t, count_in(index, PART_NODES));
    struct listing listing = {&paths, out, TALLY_OF(char), numbers, 0};
    paths_link(&paths, MAX_PATHS);
    out_open(out, "paths", '[');
    paths_walk(&paths, list_path, &listing);
    if (paths.each[NODE_OUTSIDE].own.time_ns > 0)
        list_path(&listing, NODE_OUTSIDE, true);
    out_close(out, ']');
    names_write(out, index, &listing.names);
    note_budget(index, &scope);
    if (paths.order->len > MAX_PATHS)
        scope_limit(&scope, QUALITY_EXACT, "Of %u paths, those beyond the longest %d count for their callers.",
                    paths.order->len, MAX_PATHS);
    scope_write(out, &scope, &selection);
    paths_clear(&paths);
}
