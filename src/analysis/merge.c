#include "analysis/merge.h"

#include "analysis/own_time.h"

/* Both arrays have room for all functions. */
struct part_functions {
    struct part_function *each;
    uint32_t *places; /* by function: its index in `each` plus one, or 0 */
    uint32_t count;
};

/* A rank whose threads are being added. */
struct open_rank {
    struct part part;
    struct part_functions functions, threads_functions;
    struct owners *owners;
    bool is_plain; /* it has one thread, and no list of its functions is wanted */
};

/* The nearest frames above a node that say something about it. */
struct landmarks {
    uint32_t named, hinted;
    bool is_startup;
};

struct merger *merger_new(struct profile *profile, const struct profile_options *options)
{
    struct merger *merger = g_new(struct merger, 1);
    *merger = (struct merger){
        .profile = profile,
        .options = options,
        .estimate = estimate_new(),
        .fold = options->folds && options->folds[0] ? fold_new(options->folds) : NULL,
        .sums = g_array_new(FALSE, TRUE, sizeof(struct function_sums)),
        .in_focus = g_array_new(FALSE, FALSE, sizeof(bool)),
        .nodes = TALLY_OF(uint32_t),
        .heaviest_ns = g_array_new(FALSE, TRUE, sizeof(double)),
    };
    return merger;
}

void merger_free(struct merger *merger)
{
    if (!merger)
        return;
    estimate_free(merger->estimate);
    fold_free(merger->fold);
    g_array_unref(merger->sums);
    g_array_unref(merger->in_focus);
    g_array_unref(merger->heaviest_ns);
    tally_clear(&merger->nodes);
    g_free(merger);
}

bool merger_is_in_focus(struct merger *merger, uint32_t function)
{
    if (!merger->options->focus)
        return false;
    while (merger->in_focus->len <= function) {
        bool matches =
            catalog_function_matches(merger->profile->catalog, merger->in_focus->len, merger->options->focus);
        g_array_append_val(merger->in_focus, matches);
    }
    return g_array_index(merger->in_focus, bool, function);
}

static struct function_sums *sums_of(const struct merger *merger, uint32_t function)
{
    return &g_array_index(merger->sums, struct function_sums, function);
}

static const struct process *process_of(const struct recording *recording, const struct thread *thread)
{
    return &g_array_index(recording->processes, struct process, thread->process);
}

const struct estimate *merger_estimate(struct merger *merger, const struct recording *recording,
                                       const struct thread *thread, const struct activity *activity)
{
    estimate_thread(merger->estimate, recording, process_of(recording, thread), activity);
    if (merger->fold)
        fold_apply(merger->fold, merger->estimate);
    return merger->estimate;
}

double *merger_make_room(struct merger *merger, uint32_t count)
{
    g_array_set_size(merger->heaviest_ns, MAX(merger->heaviest_ns->len, merger->profile->paths.count + count));
    return (double *)(void *)merger->heaviest_ns->data;
}

uint32_t merger_node(struct merger *merger, uint32_t parent, uint32_t function)
{
    uint32_t *known = tally_get(&merger->nodes, tally_pair(parent, function));
    if (*known == TREE_ROOT)
        *known = tree_add(&merger->profile->paths, parent, function);
    return *known;
}

static void add_paths(struct merger *merger)
{
    struct estimate *estimate = merger->estimate;
    struct tree *paths = &merger->profile->paths;
    double *heaviest_ns = merger_make_room(merger, estimate->tree.count);
    uint32_t *merged = estimate->merged = g_renew(uint32_t, estimate->merged, estimate->tree.capacity);
    const struct tree_node *nodes = estimate->tree.nodes;
    const uint32_t *functions = estimate->functions;
    struct tree known = *paths; /* which no store can alter, as the compiler can see */
    uint32_t own = merged[TREE_ROOT] = TREE_ROOT;
    for (size_t at = 1, count = estimate->tree.count; at < count; at++) {
        uint32_t function = functions[nodes[at].function], parent = merged[nodes[at].parent];
        if (!tree_has_at(&known, ++own, parent, function)) {
            own = merger_node(merger, parent, function);
            known = *paths;
        }
        merged[at] = own;
        known.nodes[own].self_ns += nodes[at].self_ns;
        heaviest_ns[own] = MAX(heaviest_ns[own], nodes[at].total_ns);
    }
    merger->profile->paths_are_estimated |= estimate->has_unknown_context;
    estimate->merged_count = paths->count;
}

/* What a function's loops do, or what lies beside it, says nothing about its callees. */
static bool describes_callees(const char *hint)
{
    return hint && !g_str_has_prefix(hint, "a ") && !g_str_has_prefix(hint, "near ");
}

/* That stripped code runs under __libc_start_main says nothing, so the frames above the program are passed over. */
void merger_find_landmarks(struct merger *merger)
{
    const struct catalog *catalog = merger->profile->catalog;
    const struct tree *paths = &merger->profile->paths;
    g_autofree struct landmarks *below = g_new(struct landmarks, paths->count);
    below[TREE_ROOT] = (struct landmarks){.is_startup = true};
    for (uint32_t at = 1; at < paths->count; at++) {
        uint32_t index = paths->nodes[at].function;
        const struct function *function = catalog_function(catalog, index);
        struct landmarks above = below[paths->nodes[at].parent];
        below[at] = above;
        below[at].is_startup = above.is_startup && catalog_module(catalog, function->module)->is_startup;
        if (*function->symbol) {
            if (!below[at].is_startup)
                below[at] = (struct landmarks){.named = index};
            continue;
        }
        if (describes_callees(function->hint))
            below[at].hinted = index;
        struct function_sums *sums = sums_of(merger, index);
        if (g_array_index(merger->heaviest_ns, double, at) >= sums->heaviest_path_ns) {
            sums->heaviest_path_ns = g_array_index(merger->heaviest_ns, double, at);
            sums->named_caller = above.named;
            sums->hinted_caller = above.hinted;
        }
    }
}

static int compare_part_functions(const void *a, const void *b)
{
    const struct part_function *first = a, *second = b;
    return (first->self_ns < second->self_ns) - (first->self_ns > second->self_ns);
}

static struct part_functions part_functions_for(const struct catalog *catalog)
{
    guint count = catalog->functions->len;
    return (struct part_functions){g_new(struct part_function, count), g_new0(uint32_t, count), 0};
}

static void part_functions_empty(struct part_functions *functions)
{
    for (uint32_t i = 0; i < functions->count; i++)
        functions->places[functions->each[i].function] = 0;
    functions->count = 0;
}

static void part_functions_release(struct part_functions *functions)
{
    g_free(functions->each);
    g_free(functions->places);
}

static GArray *list_functions(const struct part_functions *functions, guint limit)
{
    guint count = limit ? MIN(limit, functions->count) : functions->count;
    GArray *list = g_array_sized_new(FALSE, FALSE, sizeof(struct part_function), count);
    if (count == 1) {
        const struct part_function *dearest = functions->each;
        for (uint32_t i = 1; i < functions->count; i++)
            dearest = functions->each[i].self_ns > dearest->self_ns ? &functions->each[i] : dearest;
        return g_array_append_vals(list, dearest, 1);
    }
    g_autoptr(GArray) all = g_array_sized_new(FALSE, FALSE, sizeof(struct part_function), functions->count);
    g_array_append_vals(all, functions->each, functions->count);
    g_array_sort(all, compare_part_functions);
    return g_array_append_vals(list, all->data, count);
}

static void add_part_functions(struct part_functions *functions, const struct estimate *estimate)
{
    for (guint i = 0; i < estimate->usages->len; i++) {
        const struct usage *usage = estimate_usage(estimate, i);
        uint32_t *place = &functions->places[usage->function];
        if (usage->is_folded || usage->is_region)
            continue;
        if (*place == 0) {
            functions->each[functions->count] =
                (struct part_function){usage->function, usage->calls.calls, usage->self_ns, usage->total_ns};
            *place = ++functions->count;
            continue;
        }
        struct part_function *function = &functions->each[*place - 1];
        function->calls = add_saturating(function->calls, usage->calls.calls);
        function->self_ns += usage->self_ns;
        function->total_ns += usage->total_ns;
    }
}

static void count_samples(struct merger *merger, const struct activity *activity)
{
    for (uint32_t i = 0; i < activity->samples.count; i++) {
        const struct sample_sum *sum = tally_row(&activity->samples, i);
        if (sum->count > 0 && sum->weight_ns > 0) {
            merger->samples.count += sum->count;
            merger->samples.weight_ns += sum->weight_ns;
            merger->samples.squares_ns2 += sum->squares_ns2;
        }
    }
}

static void add_thread(struct merger *merger, struct recording *recording, const struct thread *thread,
                       struct open_rank *rank)
{
    struct process *process = &g_array_index(recording->processes, struct process, thread->process);
    const struct estimate *estimate = merger_estimate(merger, recording, thread, &thread->whole);
    if (estimate->usages->len == 0)
        return;
    struct part part = {
        .name = {process->rank, process->pid, thread->number},
        .host = rank->part.host,
        .executable = process->executable,
        .tid = thread->tid,
        .thread_count = 1,
        .alive_ns = estimate->alive_ns,
        .time_ns = estimate->tree.nodes[TREE_ROOT].total_ns,
    };
    sums_add_estimate(sums_of(merger, 0), estimate, merger->process_serial, &part.name,
                      rank->is_plain && process->rank >= 0);
    add_paths(merger);
    if (process->is_member && thread == &g_array_index(recording->threads, struct thread, process->main_thread))
        own_time_add(rank->owners, process, estimate);
    const struct profile_listener *listener = merger->options->listener;
    if (listener && listener->add_thread)
        listener->add_thread(listener->data, thread, estimate);
    if (estimate->is_sampled)
        count_samples(merger, &thread->whole);
    else
        merger->unsampled_ns += part.alive_ns;
    merger->alive_ns += part.alive_ns;
    merger->profile->thread_count++;

    if (process->rank >= 0) {
        if (rank->part.thread_count++ == 0 || part.time_ns > rank->part.time_ns) {
            rank->part.name = part.name;
            rank->part.executable = part.executable;
        }
        rank->part.alive_ns += part.alive_ns;
        rank->part.time_ns += part.time_ns;
        if (!rank->is_plain)
            add_part_functions(&rank->functions, estimate);
    }
    if (merger->options->threads) {
        add_part_functions(&rank->threads_functions, estimate);
        part.functions = list_functions(&rank->threads_functions, merger->options->part_function_limit);
        g_array_append_val(merger->profile->threads, part);
        part_functions_empty(&rank->threads_functions);
    }
}

static void close_rank(struct merger *merger, struct open_rank *rank)
{
    struct profile *profile = merger->profile;
    if (rank->part.thread_count == 0)
        return;
    profile->rank_count++;
    for (uint32_t i = 0; i < rank->functions.count; i++) {
        const struct part_function *function = &rank->functions.each[i];
        spread_add(&sums_of(merger, function->function)->ranks, function->self_ns, &rank->part.name);
        if (merger->options->focus && merger_is_in_focus(merger, function->function)) {
            struct focus_part part = {rank->part.name.rank, *function};
            g_array_append_val(profile->focus_parts, part);
        }
    }
    if (merger->options->ranks) {
        rank->part.functions = list_functions(&rank->functions, merger->options->part_function_limit);
        g_array_append_val(profile->ranks, rank->part);
    }
    part_functions_empty(&rank->functions);
    rank->part = (struct part){.host = rank->part.host};
}

static void add_rungs(const struct merger *merger, const struct tally *rungs)
{
    for (uint32_t i = 0; i < rungs->count; i++) {
        struct function_sums *sums = sums_of(merger, (uint32_t)rungs->keys[i]);
        enum rung rung = (enum rung)(*(const int64_t *)tally_row(rungs, i));
        sums->lowest_rung = MAX(sums->lowest_rung, rung);
    }
}

struct thread_order {
    int64_t rank;
    const struct thread *thread;
};

static int compare_threads(const void *a, const void *b)
{
    const struct thread_order *first = a, *second = b;
    if (first->rank != second->rank)
        return first->rank < second->rank ? -1 : 1;
    if (first->thread->process != second->thread->process)
        return first->thread->process < second->thread->process ? -1 : 1;
    return (first->thread > second->thread) - (first->thread < second->thread);
}

void merger_add_file(struct merger *merger, struct recording *recording, const char *host)
{
    g_array_set_size(merger->sums, recording->catalog->functions->len);
    add_rungs(merger, &recording->rungs);

    guint count = recording->threads->len;
    g_autofree struct thread_order *order = g_new(struct thread_order, count);
    for (guint i = 0; i < count; i++) {
        const struct thread *thread = &g_array_index(recording->threads, struct thread, i);
        order[i] = (struct thread_order){process_of(recording, thread)->rank, thread};
    }
    qsort(order, count, sizeof *order, compare_threads);

    struct open_rank rank = {
        .part.host = host,
        .functions = part_functions_for(recording->catalog),
        .threads_functions = part_functions_for(recording->catalog),
        .owners = owners_new(recording, &merger->profile->paths),
    };
    for (guint i = 0; i < count; i++) {
        if (i == 0 || order[i].thread->process != order[i - 1].thread->process)
            merger->process_serial++;
        bool is_last = i + 1 == count || order[i + 1].rank != order[i].rank;
        rank.is_plain = is_last && rank.part.thread_count == 0 && !merger->options->ranks && !merger->options->focus;
        add_thread(merger, recording, order[i].thread, &rank);
        if (is_last)
            close_rank(merger, &rank);
    }
    part_functions_release(&rank.functions);
    part_functions_release(&rank.threads_functions);
    owners_free(rank.owners);
}
