#include "query/breakdown.h"

#include "analysis/estimate.h"
#include "parallel/tables.h"

#include <math.h>

/* Calls between functions are kept only with a focus, and no name has a newline. */
#define FOCUS_ON_NOTHING "\n"

struct thread_calls {
    double time_ns[CATEGORY_COUNT];
    int64_t calls, timed_calls;
};

/* A process of the file that is being read. */
struct open_process {
    struct process_part part;
    uint32_t main_thread; /* that initialised the library; THREAD_LOST if none did */
    double alive_ns, library_ns;
};

struct path_sum {
    double self_ns, total_ns;
};

struct reading {
    struct breakdown *breakdown;
    struct room room;
    struct profile_listener tables;
    struct tree paths;
    struct tally nodes; /* uint32_t, by the pair of parent and function */
    bool paths_are_estimated;

    /* Of one file: */
    struct tally roles;     /* enum call_role, by a site's id */
    struct tally calls;     /* struct thread_calls, by thread */
    struct tally processes; /* struct open_process, by process */

    /* Of the process whose threads are being added: */
    uint32_t process;
    struct tally functions; /* struct part_function, by function */
    struct tally path_sums; /* struct path_sum, by node; a parent comes before its children */
};

static struct open_process *open_process(struct reading *reading, uint32_t process)
{
    struct open_process *open = tally_get(&reading->processes, process);
    if (open->part.member.world_size == 0)
        open->part.member.rank = -1;
    return open;
}

static void add_rank(struct reading *reading, struct recording *recording, const struct rank_row *row)
{
    const GArray *ranks = reading->breakdown->gatherer.mpi->ranks;
    const struct process *process = recording_process(recording, row->process);
    struct open_process *open =
        open_process(reading, (uint32_t)(process - (const struct process *)recording->processes->data));
    open->main_thread = recording_thread(recording, row->thread);
    open->part.member.world = g_array_index(ranks, struct mpi_rank, ranks->len - 1).world;
    open->part.member.rank = (int32_t)row->rank;
    open->part.member.world_size = (int32_t)row->size;
}

static void add_site_time(struct reading *reading, struct recording *recording, const struct site_time_row *row)
{
    const enum call_role *known = tally_find(&reading->roles, (uint64_t)row->site);
    if (known && !role_blocks(*known))
        return;
    struct thread_calls *calls = tally_get(&reading->calls, recording_thread(recording, row->thread));
    calls->time_ns[known ? category_of_role(*known) : CATEGORY_UNKNOWN] += (double)row->time_ns;
    calls->calls = add_saturating(calls->calls, row->calls);
    calls->timed_calls = add_saturating(calls->timed_calls, row->timed_calls);
}

static void add_site_times(void *data, struct recording *recording, const struct site_time_row *rows, size_t count)
{
    struct reading *reading = data;
    reading->tables.site_times.add(reading->tables.site_times.data, recording, rows, count);
    for (size_t i = 0; i < count; i++)
        add_site_time(reading, recording, &rows[i]);
}

static void add_row(void *data, struct recording *recording, const struct row *row)
{
    struct reading *reading = data;
    const GArray *ranks = reading->breakdown->gatherer.mpi->ranks;
    guint rank_count = ranks->len;
    reading->tables.add_row(reading->tables.data, recording, row);
    if (ranks->len > rank_count && row->table == TABLE_RANK) {
        add_rank(reading, recording, &row->as.rank);
    } else if (row->table == TABLE_SITE) {
        int64_t role = row->as.site.role;
        *(enum call_role *)tally_get(&reading->roles, (uint64_t)row->as.site.id) =
            role >= 0 && role < CALL_ROLE_COUNT ? (enum call_role)role : CALL_MANAGEMENT;
    }
}

static int compare_functions(const void *a, const void *b)
{
    const struct part_function *first = a, *second = b;
    return (first->total_ns < second->total_ns) - (first->total_ns > second->total_ns);
}

/* The one of COUNT times that would be at INDEX if they were sorted, the longest first. It rearranges them. */
static double select_time(double *times_ns, size_t count, size_t index)
{
    for (size_t first = 0, end = count;;) {
        double pivot = times_ns[first + (end - first) / 2];
        size_t longer = first, shorter = end;
        for (size_t at = first; at < shorter;) {
            double time_ns = times_ns[at];
            size_t other = time_ns > pivot ? longer++ : time_ns < pivot ? --shorter : at;
            times_ns[at] = times_ns[other];
            times_ns[other] = time_ns;
            at += !(time_ns < pivot);
        }
        if (index >= longer && index < shorter)
            return pivot;
        *(index < longer ? &end : &first) = index < longer ? longer : shorter;
    }
}

static void keep_functions(struct process_part *part, struct tally *functions, guint limit)
{
    part->lacks_functions = functions->count > limit;
    if (part->lacks_functions) {
        struct part_function *all = tally_row(functions, 0);
        g_autofree double *totals_ns = g_new(double, functions->count);
        for (uint32_t i = 0; i < functions->count; i++)
            totals_ns[i] = all[i].total_ns;
        double least_ns = select_time(totals_ns, functions->count, limit - 1);
        size_t count = 0;
        for (uint32_t i = 0; i < functions->count; i++)
            if (all[i].total_ns >= least_ns)
                all[count++] = all[i];
        qsort(all, count, sizeof *all, compare_functions);
    }
    part->function_count = MIN(functions->count, limit);
    GArray *kept = g_array_sized_new(FALSE, FALSE, functions->row_size, part->function_count);
    part->functions = (void *)g_array_free(g_array_append_vals(kept, functions->rows, part->function_count), FALSE);
}

/* The total time of the dearest path for which there is no room; negative if there is room for all. */
static double find_path_threshold_ns(const struct tally *sums, guint limit)
{
    if (sums->count <= limit)
        return -1;
    g_autofree double *totals_ns = g_new(double, sums->count);
    for (uint32_t i = 0; i < sums->count; i++)
        totals_ns[i] = ((const struct path_sum *)tally_row(sums, i))->total_ns;
    return select_time(totals_ns, sums->count, limit);
}

static void keep_paths(struct process_part *part, const struct reading *reading, guint limit)
{
    const struct tally *sums = &reading->path_sums;
    double threshold_ns = find_path_threshold_ns(sums, limit);
    part->lacks_paths = threshold_ns > 0;
    part->paths = g_new(struct path_part, MIN(sums->count, limit));
    for (uint32_t i = sums->count; i-- > 0;) {
        const struct path_sum *sum = tally_row(sums, i);
        struct path_part kept = {(uint32_t)sums->keys[i], (float)sum->self_ns};
        struct path_sum *parent = tally_find(sums, reading->paths.nodes[kept.node].parent);
        if (sum->total_ns <= threshold_ns && parent)
            parent->self_ns += sum->self_ns;
        else if (sum->total_ns > threshold_ns && sum->self_ns > 0)
            part->paths[part->path_count++] = kept;
    }
}

static void close_process(struct reading *reading, const struct recording *recording)
{
    if (reading->functions.count == 0 && reading->path_sums.count == 0)
        return;
    const struct breakdown *breakdown = reading->breakdown;
    int64_t expected = MAX(breakdown->gatherer.mpi->size, breakdown->processes->len + recording->processes->len - 1);
    guint sharers = (guint)MAX(expected, 1);
    struct process_part *part = &open_process(reading, reading->process)->part;
    keep_functions(part, &reading->functions, MAX(reading->room.functions / sharers, 1));
    keep_paths(part, reading, MAX(reading->room.paths / sharers, 1));
    tally_clear(&reading->functions);
    tally_clear(&reading->path_sums);
}

static void add_functions(struct reading *reading, const struct estimate *estimate)
{
    for (guint i = 0; i < estimate->usages->len; i++) {
        const struct usage *usage = estimate_usage(estimate, i);
        if (catalog_function(estimate->recording->catalog, usage->function)->is_region)
            continue;
        struct part_function *function = tally_get(&reading->functions, usage->function);
        function->function = usage->function;
        function->calls = add_saturating(function->calls, usage->calls.calls);
        function->self_ns += usage->self_ns;
        function->total_ns += usage->total_ns;
    }
}

static void add_paths(struct reading *reading, const struct estimate *estimate)
{
    g_autofree uint32_t *merged = g_new0(uint32_t, estimate->tree.count);
    for (uint32_t at = 1; at < estimate->tree.count; at++) {
        const struct tree_node *node = &estimate->tree.nodes[at];
        uint32_t function = estimate_usage_at(estimate, at)->function;
        uint32_t *known = tally_get(&reading->nodes, tally_pair(merged[node->parent], function));
        if (*known == TREE_ROOT)
            *known = tree_add(&reading->paths, merged[node->parent], function);
        merged[at] = *known;
        reading->paths.nodes[*known].self_ns += node->self_ns;
        struct path_sum *sum = tally_get(&reading->path_sums, *known);
        sum->self_ns += node->self_ns;
        sum->total_ns += node->total_ns;
    }
    reading->paths_are_estimated |= estimate->has_unknown_context;
}

/* The time in numerical libraries and in what they call, less that in MPI, as ScaLAPACK's is. */
static void add_library_time(struct open_process *open, const struct breakdown *breakdown,
                             const struct estimate *estimate)
{
    g_autofree enum category *within = g_new0(enum category, estimate->tree.count);
    for (uint32_t at = 1; at < estimate->tree.count; at++) {
        const struct tree_node *node = &estimate->tree.nodes[at];
        const struct usage *usage = estimate_usage_at(estimate, at);
        enum category own = category_of_function(breakdown->gatherer.catalog, usage->function);
        bool takes_over =
            within[node->parent] != CATEGORY_MESSAGE && (own == CATEGORY_LIBRARY || own == CATEGORY_MESSAGE);
        within[at] = takes_over ? own : within[node->parent];
        if (within[at] == CATEGORY_LIBRARY && node->self_ns > 0) {
            open->library_ns += node->self_ns;
            open->part.is_estimated |= !usage->self_is_exact;
        }
    }
}

static void add_thread(void *data, const struct thread *thread, const struct estimate *estimate)
{
    struct reading *reading = data;
    if (thread->process != reading->process)
        close_process(reading, estimate->recording);
    reading->process = thread->process;
    add_functions(reading, estimate);
    add_paths(reading, estimate);
    struct open_process *open = open_process(reading, thread->process);
    const struct thread *threads = (const struct thread *)estimate->recording->threads->data;
    if (open->main_thread != THREAD_LOST ? thread == threads + open->main_thread : thread->number == 0) {
        open->alive_ns = estimate->alive_ns;
        add_library_time(open, reading->breakdown, estimate);
    }
}

static void end_file(void *data, const struct recording *recording, const char *host)
{
    struct reading *reading = data;
    reading->tables.end_file(reading->tables.data, recording, host);
    close_process(reading, recording);
    for (uint32_t i = 0; i < reading->processes.count; i++) {
        const struct open_process *open = tally_row(&reading->processes, i);
        const struct process *process =
            &g_array_index(recording->processes, struct process, reading->processes.keys[i]);
        const struct thread_calls *calls = open->main_thread ? tally_find(&reading->calls, open->main_thread) : NULL;
        struct process_part part = open->part;
        part.member.host = host;
        part.member.pid = process->pid;
        part.member.executable = process->executable;
        for (int category = 0; calls && category < CATEGORY_COUNT; category++)
            part.time_ns[category] = fmax(calls->time_ns[category], 0);
        part.is_estimated |= calls && calls->timed_calls < calls->calls;
        /* settle_times() cuts these two to size. */
        part.time_ns[CATEGORY_COMPUTE] = open->alive_ns;
        part.time_ns[CATEGORY_LIBRARY] = open->library_ns;
        g_array_append_val(reading->breakdown->processes, part);
    }
    tally_clear(&reading->roles);
    tally_clear(&reading->calls);
    tally_clear(&reading->processes);
}

static void settle_times(struct process_part *part, const struct mpi_profile *mpi)
{
    const struct mpi_rank *rank = mpi_find_rank(mpi, part->member.world, part->member.rank);
    double useful_ns = rank ? mpi_useful_time(mpi, rank).value : part->time_ns[CATEGORY_COMPUTE];
    part->time_ns[CATEGORY_LIBRARY] = fmin(part->time_ns[CATEGORY_LIBRARY], useful_ns);
    part->time_ns[CATEGORY_COMPUTE] = useful_ns - part->time_ns[CATEGORY_LIBRARY];
}

static void end_run(void *data, struct facts *facts)
{
    const struct reading *reading = data;
    reading->tables.end_run(reading->tables.data, facts);
    GArray *processes = reading->breakdown->processes;
    for (guint i = 0; i < processes->len; i++)
        settle_times(&g_array_index(processes, struct process_part, i), reading->breakdown->gatherer.mpi);
}

struct breakdown *breakdown_read(const char *run, struct room room, GError **error)
{
    static const struct mpi_options mpi_options = {.pairs = true};
    struct breakdown *breakdown = g_new(struct breakdown, 1);
    *breakdown =
        (struct breakdown){NULL, gatherer_open(&mpi_options), g_array_new(FALSE, FALSE, sizeof(struct process_part))};
    struct table_reader *tables = table_reader_new(&breakdown->gatherer);
    struct reading reading = {
        .breakdown = breakdown,
        .room = room,
        .tables = table_reader_listener(tables),
        .nodes = TALLY_OF(uint32_t),
        .roles = TALLY_OF(enum call_role),
        .calls = TALLY_OF(struct thread_calls),
        .processes = TALLY_OF(struct open_process),
        .functions = TALLY_OF(struct part_function),
        .path_sums = TALLY_OF(struct path_sum),
    };
    tree_reset(&reading.paths);
    const struct profile_listener listener = {&reading, add_row, add_thread,
                                              end_file, end_run, {&reading, add_site_times}};
    const struct profile_options options = {
        .lines = true, .shapes = true, .focus = FOCUS_ON_NOTHING, .listener = &listener};
    breakdown->profile = profile_read(run, &options, error);
    table_reader_free(tables);
    tally_clear(&reading.nodes);
    if (!breakdown->profile) {
        tree_release(&reading.paths);
        breakdown_free(breakdown);
        return NULL;
    }
    /* The processes' paths refer to these nodes. */
    tree_release(&breakdown->profile->paths);
    tree_sum(&reading.paths);
    breakdown->profile->paths = reading.paths;
    breakdown->profile->paths_are_estimated = reading.paths_are_estimated;
    return breakdown;
}

void breakdown_free(struct breakdown *breakdown)
{
    if (!breakdown)
        return;
    for (guint i = 0; i < breakdown->processes->len; i++) {
        g_free(g_array_index(breakdown->processes, struct process_part, i).functions);
        g_free(g_array_index(breakdown->processes, struct process_part, i).paths);
    }
    g_array_unref(breakdown->processes);
    gatherer_close(&breakdown->gatherer);
    profile_free(breakdown->profile);
    g_free(breakdown);
}

enum category breakdown_category(const struct breakdown *breakdown, uint32_t function)
{
    const char *symbol = catalog_function(breakdown->profile->catalog, function)->symbol;
    bool has_profiling_prefix = g_str_has_prefix(symbol, "PMPI_") || g_str_has_prefix(symbol, "pshmem_");
    enum call_role role;
    if (gathered_role(&breakdown->gatherer, symbol + has_profiling_prefix, &role))
        return category_of_role(role);
    return category_of_function(breakdown->profile->catalog, function);
}
