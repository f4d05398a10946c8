#include "analysis/estimate.h"

#include "analysis/entries.h"

#include <math.h>
#include <string.h>

/* A thread that was sampled for less of its life is estimated from bursts. */
#define MIN_SAMPLE_COVERAGE 0.5

/* Reading the clock drains the pipeline, so a timed call does not overlap with its caller as an untimed one does. */
#define SHORT_CALL_NS 100.0
#define SHORT_CALL_BIAS_NS 15.0

struct estimate *estimate_new(void)
{
    struct estimate *estimate = g_new0(struct estimate, 1);
    estimate->usages = g_array_new(FALSE, FALSE, sizeof(struct usage));
    estimate->node_of_path = g_array_new(FALSE, TRUE, sizeof(uint32_t));
    estimate->usage_of_function = g_array_new(FALSE, TRUE, sizeof(uint32_t));
    estimate->paths_seen = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    estimate->doubtful = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    return estimate;
}

void estimate_free(struct estimate *estimate)
{
    if (!estimate)
        return;
    tree_release(&estimate->tree);
    g_array_unref(estimate->usages);
    g_array_unref(estimate->node_of_path);
    g_array_unref(estimate->usage_of_function);
    g_array_unref(estimate->paths_seen);
    g_array_unref(estimate->doubtful);
    g_free(estimate->functions);
    g_free(estimate->merged);
    g_free(estimate);
}

/* For COUNT more usages. */
static void make_room(struct estimate *estimate, size_t count)
{
    guint used = estimate->usages->len;
    if (used + count <= estimate->room)
        return;
    estimate->room = (guint)(2 * (used + count));
    estimate->functions = g_renew(uint32_t, estimate->functions, estimate->room);
    g_array_set_size(g_array_set_size(estimate->usages, estimate->room), used);
}

/* All but its calls. Part by part, because the compiler clears the whole of it far more slowly. */
static inline void begin_usage(struct usage *usage, uint32_t function, const struct function *entry, bool is_probed)
{
    usage->sample_count = usage->self_ns = usage->total_ns = 0;
    usage->self_margin = (struct margin){0};
    usage->total_margin = (struct margin){0};
    usage->is_probed = usage->is_all_timed = is_probed;
    usage->is_removed = usage->self_is_exact = false;
    usage->has_unmeasured_calls = usage->is_open_ended = usage->is_folded = usage->has_lost_time = false;
    usage->function = function;
    usage->is_leaf = entry->is_leaf;
    usage->is_region = entry->is_region;
}

/* Once the array has room, its length is raised without a call. */
static uint32_t add_usage(struct estimate *estimate, uint32_t function)
{
    uint32_t *known = &g_array_index(estimate->usage_of_function, uint32_t, function);
    if (*known == 0) {
        make_room(estimate, 1);
        struct usage *usage = estimate_usage(estimate, estimate->usages->len);
        begin_usage(usage, function, catalog_function(estimate->recording->catalog, function), false);
        usage->calls = (struct calls_sum){.min_ns = -1, .max_ns = -1};
        estimate->functions[estimate->usages->len] = function;
        *known = ++estimate->usages->len;
    }
    return *known - 1;
}

const struct usage *estimate_find_usage(const struct estimate *estimate, uint32_t path)
{
    uint32_t function = g_array_index(estimate->recording->paths, struct path, path).function;
    uint32_t known = g_array_index(estimate->usage_of_function, uint32_t, function);
    return known ? estimate_usage(estimate, known - 1) : NULL;
}

uint32_t estimate_node(struct estimate *estimate, uint32_t path)
{
    const struct path *paths = (const struct path *)estimate->recording->paths->data;
    uint32_t *node_of_path = (uint32_t *)estimate->node_of_path->data;
    uint32_t *seen = (uint32_t *)estimate->paths_seen->data;
    guint first_new = estimate->seen_count;
    for (uint32_t at = path; at != PATH_ROOT && node_of_path[at] == TREE_ROOT; at = paths[at].parent)
        seen[estimate->seen_count++] = at;
    for (guint i = estimate->seen_count; i > first_new; i--) {
        uint32_t at = seen[i - 1], parent = node_of_path[paths[at].parent];
        uint32_t entry = entries_find_missing(estimate->entries, paths[paths[at].parent].function, paths[at].function);
        if (entry != 0)
            parent = tree_add(&estimate->tree, parent, add_usage(estimate, entry));
        node_of_path[at] = tree_add(&estimate->tree, parent, add_usage(estimate, paths[at].function));
    }
    return node_of_path[path];
}

static bool has_short_calls(const struct calls_sum *calls)
{
    return calls->total_ns < SHORT_CALL_NS * (double)calls->timed_calls;
}

double timing_bias_ns(const struct calls_sum *calls, int64_t call_count)
{
    return SHORT_CALL_BIAS_NS * (double)(call_count & -(int64_t)has_short_calls(calls));
}

/* Sums of increments can fall below zero by rounding, or when a chunk is lost. */
static void drop_negatives(struct calls_sum *calls)
{
    calls->timed_calls = MAX(calls->timed_calls, 0);
    calls->calls = MAX(calls->calls, calls->timed_calls);
    calls->cut_calls = CLAMP(calls->cut_calls, 0, calls->timed_calls);
    calls->min_ns = MAX(calls->min_ns, -1);
    calls->max_ns = MAX(calls->max_ns, -1);
    calls->total_ns = MAX(calls->total_ns, 0);
    calls->untimed_ns = calls->calls > calls->timed_calls ? MAX(calls->untimed_ns, 0) : 0;
    calls->untimed_variance_ns2 = calls->untimed_ns > 0 ? MAX(calls->untimed_variance_ns2, 0) : 0;
}

/* What a thread's contexts may hide. */
struct untimed {
    bool exists;
    bool is_unmeasured; /* some of it was seen by no burst */
};

/* As nearly all are. */
static inline bool is_plainly_timed(const struct unpacked *values, size_t row)
{
    const int64_t(*of)[SHEAF_ROWS] = values->columns;
    int64_t untimed = (of[CALLS_ALL][row] ^ of[CALLS_TIMED][row]) | of[CALLS_CUT][row] | of[CALLS_UNTIMED_NS][row] |
                      of[CALLS_UNTIMED_VARIANCE_NS2][row];
    return untimed == 0 && of[CALLS_ALL][row] > 0 &&
           (of[CALLS_MIN_NS][row] | of[CALLS_MAX_NS][row] | of[CALLS_TOTAL_NS][row]) >= 0;
}

/* A probed function is taken to be all timed until there is a reason to look closer. */
static void doubt(struct estimate *estimate, uint32_t index)
{
    if (estimate_usage(estimate, index)->is_all_timed)
        g_array_append_val(estimate->doubtful, index);
    estimate_usage(estimate, index)->is_all_timed = false;
}

static void add_calls(struct estimate *estimate, const struct sheaf *sheaf)
{
    struct unpacked values;
    sheaf_unpack(sheaf, &values);
    make_room(estimate, sheaf->count);
    uint32_t *known = (uint32_t *)(void *)estimate->usage_of_function->data, *functions = estimate->functions;
    struct usage *usages = estimate_usage(estimate, 0);
    const struct function *entries = catalog_function(estimate->recording->catalog, 0);
    uint32_t count = estimate->usages->len;
    for (size_t i = 0, end = sheaf->count; i < end; i++) {
        uint32_t function = sheaf->keys[i];
        bool is_plain = is_plainly_timed(&values, i);
        if (known[function]) {
            struct calls_sum calls;
            unpacked_get_calls(&values, i, &calls);
            calls_sum_add(&usages[known[function] - 1].calls, &calls);
        } else {
            begin_usage(&usages[count], function, &entries[function], true);
            unpacked_get_calls(&values, i, &usages[count].calls);
            functions[count] = function;
            known[function] = ++count;
        }
        if (!is_plain)
            doubt(estimate, known[function] - 1);
    }
    estimate->usages->len = count;
}

static void judge_timing(struct usage *usage, struct untimed *untimed)
{
    struct calls_sum *calls = &usage->calls;
    drop_negatives(calls);
    bool has_untimed = calls->calls > calls->timed_calls, lacks_times = has_untimed || calls->cut_calls > 0;
    usage->is_all_timed = calls->calls > 0 && !lacks_times && !usage->is_removed && usage->function != FUNCTION_LOST;
    usage->has_unmeasured_calls = usage->is_removed || (has_untimed && calls->untimed_ns == 0);
    untimed->exists |= lacks_times && !usage->is_region;
    untimed->is_unmeasured |= usage->has_unmeasured_calls && !usage->is_region;
}

static struct untimed add_probed_functions(struct estimate *estimate, const struct process *process,
                                           const struct activity *activity)
{
    for (const struct sheaf *sheaf = NULL; (sheaf = pile_next(&activity->calls, sheaf));)
        add_calls(estimate, sheaf);
    const uint32_t *known = (const uint32_t *)estimate->usage_of_function->data;
    /* A removed function may leave no trace in the threads that call it. */
    struct untimed untimed = {.is_unmeasured = process->removed.count > 0};
    for (uint32_t i = 0; i < process->removed.count; i++) {
        uint32_t index = known[process->removed.keys[i]];
        if (index != 0) {
            estimate_usage(estimate, index - 1)->is_removed = true;
            doubt(estimate, index - 1);
        }
    }
    if (known[FUNCTION_LOST])
        doubt(estimate, known[FUNCTION_LOST] - 1);
    for (guint i = 0; i < estimate->doubtful->len; i++)
        judge_timing(estimate_usage(estimate, g_array_index(estimate->doubtful, uint32_t, i)), &untimed);
    g_array_set_size(estimate->doubtful, 0);
    untimed.exists |= untimed.is_unmeasured;
    return untimed;
}

/* Adds the rows up to the first that lacks its parent's node or its function's usage. Returns how many that are. */
static size_t add_plain_times(struct estimate *estimate, const uint32_t *keys, const int64_t *times_ns, size_t count)
{
    const struct path *paths = (const struct path *)estimate->recording->paths->data;
    const uint32_t *known = (const uint32_t *)estimate->usage_of_function->data;
    uint32_t *node_of_path = (uint32_t *)estimate->node_of_path->data;
    uint32_t *seen = (uint32_t *)estimate->paths_seen->data + estimate->seen_count;
    struct tree_node *nodes = estimate->tree.nodes;
    uint32_t first = estimate->tree.count, next = first;
    size_t done = 0;
    for (count = MIN(count, estimate->tree.capacity - first); done < count && times_ns[done] >= 0; done++) {
        uint32_t path = keys[done];
        if (node_of_path[path] != TREE_ROOT) {
            nodes[node_of_path[path]].self_ns += (double)times_ns[done];
            continue;
        }
        uint32_t parent = node_of_path[paths[path].parent], usage = known[paths[path].function];
        if (parent == TREE_ROOT || usage == 0)
            break;
        nodes[next] = (struct tree_node){.parent = parent, .function = usage - 1, .self_ns = (double)times_ns[done]};
        *seen++ = path;
        node_of_path[path] = next++;
    }
    estimate->tree.count = next;
    estimate->seen_count += next - first;
    return done;
}

static void add_exclusive_times(struct estimate *estimate, const struct activity *activity)
{
    struct tree *tree = &estimate->tree;
    bool has_negative = false;
    for (const struct sheaf *sheaf = NULL; (sheaf = pile_next(&activity->times, sheaf));) {
        struct unpacked values;
        sheaf_unpack(sheaf, &values);
        const int64_t *times_ns = values.columns[TIMES_EXCLUSIVE_NS];
        for (size_t i = 0; i < sheaf->count; i++) {
            uint32_t node = estimate_node(estimate, sheaf->keys[i]);
            tree->nodes[node].self_ns += (double)times_ns[i];
            has_negative |= times_ns[i] < 0;
            if (!estimate->entries)
                i += add_plain_times(estimate, sheaf->keys + i + 1, times_ns + i + 1, sheaf->count - i - 1);
        }
    }
    for (uint32_t node = 1; has_negative && node < tree->count; node++)
        tree->nodes[node].self_ns = MAX(tree->nodes[node].self_ns, 0);
}

/* PATHS_NS is the weight of the paths through the function. */
static void settle_total(struct usage *usage, double paths_ns, bool is_sampled, double alive_ns)
{
    const struct calls_sum *calls = &usage->calls;
    double burst_ns = fmin(calls->total_ns + calls->untimed_ns, fmax(alive_ns, calls->total_ns));
    double burst_error_ns = Z_95 * sqrt(calls->untimed_variance_ns2);
    usage->total_ns = fmax(calls->total_ns, paths_ns);
    if (calls->untimed_ns == 0)
        return;

    /* A sample may lack the outer frames of a deep stack, which bursts do not miss. And regions have no paths. */
    double paths_high_ns = paths_ns + sqrt(usage->total_margin.above_squared);
    bool bursts_see_more = !usage->is_leaf && !has_short_calls(calls) && burst_ns - burst_error_ns > paths_high_ns;
    bool paths_fall_short = is_sampled ? bursts_see_more : paths_ns == 0;
    if (paths_fall_short && burst_ns > usage->total_ns) {
        usage->total_margin = (struct margin){0};
        margin_add_noise(&usage->total_margin, burst_ns, burst_ns - burst_error_ns, burst_ns + burst_error_ns);
        if (is_sampled && paths_ns > 0)
            margin_add_bias(&usage->total_margin, burst_ns, usage->total_ns);
        usage->total_ns = burst_ns;
    }
    if (!is_sampled && paths_ns == 0)
        usage->self_margin.above_bias += burst_ns + burst_error_ns;
}

static void widen(struct margin *margin, double below_ns, double above_ns)
{
    margin->below_bias += below_ns;
    margin->above_bias += above_ns;
}

static void settle_usage(const struct estimate *estimate, struct usage *usage, double paths_ns, struct untimed untimed)
{
    const struct calls_sum *calls = &usage->calls;
    bool is_sampled = estimate->is_sampled && !usage->is_region;
    if (usage->is_all_timed) {
        usage->total_ns = calls->total_ns;
        usage->total_margin = (struct margin){0};
        usage->self_ns = MIN(usage->self_ns, usage->total_ns);
        usage->self_is_exact = !usage->has_lost_time && (usage->is_leaf || !untimed.exists);
    } else {
        settle_total(usage, paths_ns, is_sampled, estimate->alive_ns);
        /* A function that ends in a jump leaves no frame, so it may be above any sample. */
        if (is_sampled && !usage->is_leaf && usage->has_unmeasured_calls)
            usage->total_margin.above_bias += estimate->from_samples_ns;
        usage->is_open_ended = !is_sampled && (usage->has_unmeasured_calls || !usage->is_probed);
    }
    if (usage->self_is_exact) {
        usage->self_margin = (struct margin){0};
        return;
    }

    double bias_ns = timing_bias_ns(calls, is_sampled ? calls->timed_calls : calls->calls);
    if (usage->is_all_timed && is_sampled) {
        widen(&usage->self_margin, bias_ns, bias_ns);
        return;
    }
    /* A cut call may have ended at any time before that was noticed. */
    double whole_calls_ns = (double)(calls->timed_calls - calls->cut_calls) * (double)MAX(calls->min_ns, 0);
    double cut_ns = calls->cut_calls > 0 ? fmax(calls->total_ns - whole_calls_ns, 0) : 0;
    double open_ns = usage->is_open_ended ? estimate->alive_ns : 0;
    widen(&usage->self_margin, bias_ns + cut_ns, bias_ns + open_ns);
    if (!usage->is_all_timed)
        widen(&usage->total_margin, bias_ns + cut_ns, bias_ns + open_ns);
    if (!is_sampled && !usage->is_leaf && untimed.is_unmeasured)
        widen(&usage->self_margin, usage->self_ns, 0);
}

/* Only a function with untimed calls needs the time of its paths, so only the ways to those are linked. */
static void sum_tree(struct estimate *estimate)
{
    struct tree_node *nodes = estimate->tree.nodes;
    struct usage *usages = estimate_usage(estimate, 0);
    bool was_summed = nodes[TREE_ROOT].first_child != 0;
    for (uint32_t at = 0; was_summed && at < estimate->tree.count; at++) {
        nodes[at].first_child = 0;
        nodes[at].total_ns = 0;
    }
    for (uint32_t at = estimate->tree.count - 1; at > TREE_ROOT; at--) {
        struct tree_node *node = &nodes[at], *parent = &nodes[node->parent];
        struct usage *usage = &usages[node->function];
        usage->self_ns += node->self_ns;
        parent->total_ns += node->total_ns += node->self_ns;
        if (node->first_child != 0 || !usage->is_all_timed) {
            node->next_sibling = parent->first_child;
            parent->first_child = at;
        }
    }
}

static void settle(struct estimate *estimate, struct untimed untimed)
{
    const struct tree *tree = &estimate->tree;
    sum_tree(estimate);
    estimate->alive_ns = fmax(estimate->alive_ns, tree->nodes[TREE_ROOT].total_ns);
    g_autofree double *paths_ns = tree_time_by_class(tree, NULL, estimate->usages->len);
    const struct estimate fixed = *estimate; /* which no store can alter, as the compiler can see */
    struct usage *usages = estimate_usage(estimate, 0);
    for (guint i = 0, count = estimate->usages->len; i < count; i++)
        settle_usage(&fixed, &usages[i], paths_ns[i], untimed);
}

/* Sets to zero those of INDEXES that are among the COUNT in USED. */
static void forget(GArray *indexes, const uint32_t *used, guint count)
{
    const guint cleared_for_one = 8;
    uint32_t *all = (uint32_t *)(void *)indexes->data;
    if (indexes->len / cleared_for_one < count)
        memset(all, 0, indexes->len * sizeof *all);
    else
        for (guint i = 0; i < count; i++)
            all[used[i]] = 0;
}

void estimate_thread(struct estimate *estimate, const struct recording *recording, const struct process *process,
                     const struct activity *activity)
{
    estimate->recording = recording;
    estimate->alive_ns = fmax(activity->alive_ns, 0);
    estimate->is_sampled = activity->alive_ns > 0 && activity->sampled_ns >= MIN_SAMPLE_COVERAGE * activity->alive_ns;
    estimate->has_unknown_context = false;
    estimate->from_samples_ns = 0;
    tree_reset(&estimate->tree);
    g_array_set_size(estimate->usages, 0);
    g_array_set_size(estimate->paths_seen, recording->paths->len);
    g_array_set_size(estimate->node_of_path, recording->paths->len);
    g_array_set_size(estimate->usage_of_function, recording->catalog->functions->len);

    struct untimed untimed = add_probed_functions(estimate, process, activity);
    if (estimate->is_sampled)
        estimate->entries = entries_new(estimate, activity);
    add_exclusive_times(estimate, activity);
    if (estimate->is_sampled)
        estimate_from_samples(estimate, activity);
    else
        estimate_from_bursts(estimate);
    settle(estimate, untimed);
    forget(estimate->node_of_path, (const uint32_t *)(void *)estimate->paths_seen->data, estimate->seen_count);
    forget(estimate->usage_of_function, estimate->functions, estimate->usages->len);
    estimate->seen_count = 0;
    g_clear_pointer(&estimate->entries, entries_free);
}
