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
    uint32_t node, parent; /* in the profile's paths */
    double self_ns, total_ns;
};

/* Rows by a small key, in order of arrival. It is filled for each process, where a tally would take far longer. */
struct sheet {
    GArray *rows;   /* with room for one for each key */
    GArray *places; /* uint32_t, by key: its row's index plus one, or 0 */
    uint32_t count;
};

struct reading {
    struct breakdown *breakdown;
    struct room room;
    struct profile_listener tables;

    /* Of one file: */
    struct tally roles;     /* enum call_role, by a site's id */
    struct tally calls;     /* struct thread_calls, by thread */
    struct tally processes; /* struct open_process, by process */
    GArray *categories;     /* enum category, by function */

    /* Of the process whose threads are being added: */
    uint32_t process;
    struct sheet functions; /* struct part_function, by function */
    struct sheet path_sums; /* struct path_sum, by node; a parent comes before its children */
};

static struct sheet sheet_new(guint row_size)
{
    return (struct sheet){g_array_new(FALSE, FALSE, row_size), g_array_new(FALSE, TRUE, sizeof(uint32_t)), 0};
}

static void sheet_release(struct sheet *sheet)
{
    g_array_unref(sheet->rows);
    g_array_unref(sheet->places);
}

/* Returns the places. */
static uint32_t *sheet_make_room(struct sheet *sheet, guint key_count)
{
    g_array_set_size(sheet->rows, key_count);
    return (uint32_t *)(void *)g_array_set_size(sheet->places, key_count)->data;
}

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

/* Keeps the COUNT longest times that it is offered, the shortest of them first. Most are turned away at once. */
static inline void heap_offer(double *heap_ns, size_t count, double time_ns)
{
    if (time_ns <= heap_ns[0])
        return;
    size_t at = 0;
    for (size_t child; (child = 2 * at + 1) < count; at = child) {
        child += child + 1 < count && heap_ns[child + 1] < heap_ns[child];
        if (heap_ns[child] >= time_ns)
            break;
        heap_ns[at] = heap_ns[child];
    }
    heap_ns[at] = time_ns;
}

/* The time at OFFSET in SHEET's rows that would be at INDEX if they were sorted, the longest first. */
static double select_time(const struct sheet *sheet, size_t offset, size_t index)
{
    g_autofree double *heap_ns = g_new(double, index + 1);
    for (size_t i = 0; i <= index; i++)
        heap_ns[i] = -INFINITY;
    size_t row_size = g_array_get_element_size(sheet->rows);
    for (size_t i = 0; i < sheet->count; i++)
        heap_offer(heap_ns, index + 1, G_STRUCT_MEMBER(double, sheet->rows->data, i *row_size + offset));
    return heap_ns[0];
}

/* Empties FUNCTIONS. */
static void keep_functions(struct process_part *part, struct sheet *functions, guint limit)
{
    struct part_function *all = (struct part_function *)(void *)functions->rows->data;
    for (uint32_t i = 0; i < functions->count; i++)
        g_array_index(functions->places, uint32_t, all[i].function) = 0;
    part->lacks_functions = functions->count > limit;
    if (part->lacks_functions) {
        double least_ns = select_time(functions, offsetof(struct part_function, total_ns), limit - 1);
        size_t count = 0;
        for (uint32_t i = 0; i < functions->count; i++)
            if (all[i].total_ns >= least_ns)
                all[count++] = all[i];
        qsort(all, count, sizeof *all, compare_functions);
    }
    part->function_count = MIN(functions->count, limit);
    GArray *kept = g_array_sized_new(FALSE, FALSE, sizeof *all, part->function_count);
    part->functions = (void *)g_array_free(g_array_append_vals(kept, all, part->function_count), FALSE);
    functions->count = 0;
}

/* Empties SUMS. */
static void keep_paths(struct process_part *part, struct sheet *sums, guint limit)
{
    struct path_sum *all = (struct path_sum *)(void *)sums->rows->data;
    uint32_t *places = (uint32_t *)(void *)sums->places->data;
    /* That of the dearest path for which there is no room. */
    double threshold_ns = sums->count > limit ? select_time(sums, offsetof(struct path_sum, total_ns), limit) : -1;
    part->lacks_paths = threshold_ns > 0;
    part->paths = g_new(struct path_part, MIN(sums->count, limit));
    for (uint32_t i = sums->count; i-- > 0;) {
        const struct path_sum *sum = &all[i];
        uint32_t parent = places[sum->parent];
        if (sum->total_ns <= threshold_ns && parent != 0)
            all[parent - 1].self_ns += sum->self_ns;
        else if (sum->total_ns > threshold_ns && sum->self_ns > 0)
            part->paths[part->path_count++] = (struct path_part){sum->node, (float)sum->self_ns};
        places[sum->node] = 0;
    }
    sums->count = 0;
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
    keep_paths(part, &reading->path_sums, MAX(reading->room.paths / sharers, 1));
}

static void add_functions(struct sheet *functions, const struct estimate *estimate)
{
    uint32_t *places = sheet_make_room(functions, estimate->recording->catalog->functions->len);
    struct part_function *all = (struct part_function *)(void *)functions->rows->data;
    for (guint i = 0; i < estimate->usages->len; i++) {
        const struct usage *usage = estimate_usage(estimate, i);
        if (usage->is_region)
            continue;
        if (places[usage->function] == 0) {
            all[functions->count] = (struct part_function){.function = usage->function};
            places[usage->function] = ++functions->count;
        }
        struct part_function *function = &all[places[usage->function] - 1];
        function->calls = add_saturating(function->calls, usage->calls.calls);
        function->self_ns += usage->self_ns;
        function->total_ns += usage->total_ns;
    }
}

static void add_paths(struct sheet *sums, const struct estimate *estimate)
{
    uint32_t *places = sheet_make_room(sums, estimate->merged_count);
    struct path_sum *all = (struct path_sum *)(void *)sums->rows->data;
    for (uint32_t at = 1; at < estimate->tree.count; at++) {
        const struct tree_node *node = &estimate->tree.nodes[at];
        uint32_t own = estimate->merged[at];
        if (places[own] == 0) {
            all[sums->count] = (struct path_sum){.node = own, .parent = estimate->merged[node->parent]};
            places[own] = ++sums->count;
        }
        all[places[own] - 1].self_ns += node->self_ns;
        all[places[own] - 1].total_ns += node->total_ns;
    }
}

static const enum category *find_categories(GArray *categories, const struct catalog *catalog)
{
    while (categories->len < catalog->functions->len) {
        enum category category = category_of_function(catalog, categories->len);
        g_array_append_val(categories, category);
    }
    return (const enum category *)(void *)categories->data;
}

/* The time in numerical libraries and in what they call, less that in MPI, as ScaLAPACK's is. */
static void add_library_time(struct open_process *open, const enum category *categories,
                             const struct estimate *estimate)
{
    g_autofree enum category *within = g_new0(enum category, estimate->tree.count);
    for (uint32_t at = 1; at < estimate->tree.count; at++) {
        const struct tree_node *node = &estimate->tree.nodes[at];
        enum category own = categories[estimate->functions[node->function]];
        bool takes_over =
            within[node->parent] != CATEGORY_MESSAGE && (own == CATEGORY_LIBRARY || own == CATEGORY_MESSAGE);
        within[at] = takes_over ? own : within[node->parent];
        if (within[at] == CATEGORY_LIBRARY && node->self_ns > 0) {
            open->library_ns += node->self_ns;
            open->part.is_estimated |= !estimate_usage_at(estimate, at)->self_is_exact;
        }
    }
}

static void add_thread(void *data, const struct thread *thread, const struct estimate *estimate)
{
    struct reading *reading = data;
    if (thread->process != reading->process)
        close_process(reading, estimate->recording);
    reading->process = thread->process;
    add_functions(&reading->functions, estimate);
    add_paths(&reading->path_sums, estimate);
    struct open_process *open = open_process(reading, thread->process);
    const struct thread *threads = (const struct thread *)estimate->recording->threads->data;
    if (open->main_thread != THREAD_LOST ? thread == threads + open->main_thread : thread->number == 0) {
        open->alive_ns = estimate->alive_ns;
        add_library_time(open, find_categories(reading->categories, estimate->recording->catalog), estimate);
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
    g_array_set_size(reading->categories, 0);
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
        .roles = TALLY_OF(enum call_role),
        .calls = TALLY_OF(struct thread_calls),
        .processes = TALLY_OF(struct open_process),
        .categories = g_array_new(FALSE, FALSE, sizeof(enum category)),
        .functions = sheet_new(sizeof(struct part_function)),
        .path_sums = sheet_new(sizeof(struct path_sum)),
    };
    const struct profile_listener listener = {&reading, add_row, add_thread,
                                              end_file, end_run, {&reading, add_site_times}};
    const struct profile_options options = {
        .paths = true, .lines = true, .shapes = true, .focus = FOCUS_ON_NOTHING, .listener = &listener};
    breakdown->profile = profile_read(run, &options, error);
    table_reader_free(tables);
    g_array_unref(reading.categories);
    sheet_release(&reading.functions);
    sheet_release(&reading.path_sums);
    if (!breakdown->profile)
        g_clear_pointer(&breakdown, breakdown_free);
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
