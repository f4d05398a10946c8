#include "analysis/recording.h"

#include <string.h>

enum {
    /* Ids count up, so one that lies further beyond those defined than a lost chunk explains is refused. */
    MAX_ID_GAP = 1 << 20,
    MAX_PATH_DEPTH = 4096, /* deeper functions hang at this depth; printing paths costs its square */
};

static bool id_define(struct id_map *map, int64_t id, uint32_t index)
{
    if (id < 1 || (uint64_t)id > map->defined + MAX_ID_GAP)
        return false;
    if ((size_t)id >= map->size) {
        size_t size = 2 * (size_t)id;
        map->indexes = g_renew(uint32_t, map->indexes, size);
        memset(map->indexes + map->size, 0, (size - map->size) * sizeof *map->indexes);
        map->size = size;
    }
    if (map->indexes[id] != 0)
        return false;
    map->indexes[id] = index + 1;
    map->defined++;
    return true;
}

static inline uint32_t id_resolve(struct recording *recording, const struct id_map *map, int64_t id, uint32_t lost)
{
    if ((uint64_t)id < map->size && map->indexes[id] != 0)
        return map->indexes[id] - 1;
    recording->refers_to_lost = true;
    return lost;
}

uint32_t recording_function(struct recording *recording, int64_t id)
{
    return id_resolve(recording, &recording->function_ids, id, FUNCTION_LOST);
}

struct process *recording_process(struct recording *recording, int64_t id)
{
    return &g_array_index(recording->processes, struct process,
                          id_resolve(recording, &recording->process_ids, id, PROCESS_LOST));
}

uint32_t recording_thread(struct recording *recording, int64_t id)
{
    return id_resolve(recording, &recording->thread_ids, id, THREAD_LOST);
}

static struct thread *find_thread(struct recording *recording, int64_t id)
{
    return &g_array_index(recording->threads, struct thread, recording_thread(recording, id));
}

static uint32_t find_path(struct recording *recording, int64_t id)
{
    return id_resolve(recording, &recording->path_ids, id, PATH_LOST);
}

static void append_process(struct recording *recording, const struct process_row *row)
{
    struct process process = {
        .pid = row->pid,
        .rank = MAX(row->rank, -1),
        .executable = catalog_keep(recording->catalog, row->executable),
        .start_ns = row->start_ns,
        .removed = TALLY_OF(char),
    };
    g_array_append_val(recording->processes, process);
}

static void append_thread(struct recording *recording, const struct thread_row *row, uint32_t process)
{
    struct thread thread = {
        .process = process,
        .tid = row->tid,
        .number = row->number,
        .whole = activity_empty(),
        .recent = activity_empty(),
    };
    g_array_append_val(recording->threads, thread);
}

struct recording *recording_new(struct catalog *catalog, bool keeps_recent)
{
    struct recording *recording = g_new(struct recording, 1);
    *recording = (struct recording){
        .catalog = catalog,
        .keeps_recent = keeps_recent,
        .paths = g_array_new(FALSE, FALSE, sizeof(struct path)),
        .processes = g_array_new(FALSE, FALSE, sizeof(struct process)),
        .threads = g_array_new(FALSE, FALSE, sizeof(struct thread)),
        .roles = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
        .rungs = TALLY_OF(int64_t),
        .kinds = TALLY_OF(char),
        .occurrences = TALLY_OF(uint32_t),
        .teams = TALLY_OF(struct tally),
    };
    const struct path first_paths[] = {[PATH_ROOT] = {0}, [PATH_LOST] = {PATH_ROOT, FUNCTION_LOST, 1}};
    g_array_append_vals(recording->paths, first_paths, G_N_ELEMENTS(first_paths));
    append_process(recording, &(struct process_row){.rank = -1, .executable = ""});
    append_thread(recording, &(struct thread_row){0}, PROCESS_LOST);
    return recording;
}

void recording_forget_recent(struct recording *recording)
{
    for (guint i = 0; i < recording->threads->len; i++)
        activity_clear(&g_array_index(recording->threads, struct thread, i).recent);
}

void recording_free(struct recording *recording)
{
    if (!recording)
        return;
    recording_forget_recent(recording);
    for (guint i = 0; i < recording->threads->len; i++)
        activity_clear(&g_array_index(recording->threads, struct thread, i).whole);
    for (guint i = 0; i < recording->processes->len; i++)
        tally_clear(&g_array_index(recording->processes, struct process, i).removed);
    for (uint32_t i = 0; i < recording->teams.count; i++)
        tally_clear(tally_row(&recording->teams, i));
    tally_clear(&recording->teams);
    tally_clear(&recording->rungs);
    tally_clear(&recording->kinds);
    tally_clear(&recording->occurrences);
    g_hash_table_unref(recording->roles);
    g_array_unref(recording->paths);
    g_array_unref(recording->processes);
    g_array_unref(recording->threads);
    g_free(recording->module_ids.indexes);
    g_free(recording->function_ids.indexes);
    g_free(recording->path_ids.indexes);
    g_free(recording->process_ids.indexes);
    g_free(recording->thread_ids.indexes);
    g_free(recording);
}

void cost_add(struct cost *sum, const struct cost *more, double factor)
{
    sum->timing_ns += factor * more->timing_ns;
    sum->counting_ns += factor * more->counting_ns;
    sum->sampling_ns += factor * more->sampling_ns;
    sum->loading_ns += factor * more->loading_ns;
    sum->wrapping_ns += factor * more->wrapping_ns;
    sum->polling_ns += factor * more->polling_ns;
}

double cost_total_ns(const struct cost *cost)
{
    return cost->timing_ns + cost->counting_ns + cost->sampling_ns + cost->loading_ns + cost->wrapping_ns;
}

static void define_function(struct recording *recording, const struct function_row *row)
{
    uint32_t module =
        row->module == 0 ? MODULE_LOST : id_resolve(recording, &recording->module_ids, row->module, MODULE_LOST);
    id_define(&recording->function_ids, row->id, catalog_add_function(recording->catalog, row, module));
}

static void add_hint(struct recording *recording, const struct hint_row *row)
{
    uint32_t index = recording_function(recording, row->function);
    struct function *function = catalog_function(recording->catalog, index);
    if (index != FUNCTION_LOST && !function->hint && *row->text)
        function->hint = catalog_keep(recording->catalog, row->text);
}

static void define_path(struct recording *recording, const struct path_row *row)
{
    struct path path = {
        .parent = row->parent == 0 ? PATH_ROOT : find_path(recording, row->parent),
        .function = recording_function(recording, row->function),
    };
    if (catalog_function(recording->catalog, path.function)->is_region)
        path.function = FUNCTION_LOST;
    const struct path *parent = &g_array_index(recording->paths, struct path, path.parent);
    path.depth = MIN(parent->depth + 1, MAX_PATH_DEPTH);
    if (parent->depth == MAX_PATH_DEPTH)
        path.parent = parent->parent;
    if (id_define(&recording->path_ids, row->id, recording->paths->len))
        g_array_append_val(recording->paths, path);
}

/* How a table's rows get into a pile. The members are offsets in a row. */
struct piling {
    size_t thread, key;
    size_t column_count, columns[CALLS_COLUMNS];
    void (*add)(struct activity *, const uint32_t *keys, size_t count, const struct packed_numbers *columns);
};

static const struct piling calls_piling = {
    offsetof(struct calls_row, thread),
    offsetof(struct calls_row, function),
    CALLS_COLUMNS,
    {
        [CALLS_ALL] = offsetof(struct calls_row, calls),
        [CALLS_TIMED] = offsetof(struct calls_row, timed_calls),
        [CALLS_CUT] = offsetof(struct calls_row, cut_calls),
        [CALLS_MIN_NS] = offsetof(struct calls_row, min_ns),
        [CALLS_MAX_NS] = offsetof(struct calls_row, max_ns),
        [CALLS_TOTAL_NS] = offsetof(struct calls_row, total_ns),
        [CALLS_UNTIMED_NS] = offsetof(struct calls_row, untimed_ns),
        [CALLS_UNTIMED_VARIANCE_NS2] = offsetof(struct calls_row, untimed_variance_ns2),
    },
    activity_add_calls,
};

static const struct piling times_piling = {
    offsetof(struct path_time_row, thread),
    offsetof(struct path_time_row, path),
    TIMES_COLUMNS,
    {[TIMES_EXCLUSIVE_NS] = offsetof(struct path_time_row, exclusive_ns)},
    activity_add_times,
};

static bool has_positive(struct numbers numbers, size_t count)
{
    int64_t values[SHEAF_ROWS];
    numbers_read(&numbers, values, count);
    for (size_t i = 0; i < count; i++)
        if (values[i] > 0)
            return true;
    return false;
}

static void add_sheaf(struct recording *recording, const struct piling *piling, struct thread *thread,
                      const uint32_t *keys, size_t count, struct numbers *columns)
{
    struct process *process = &g_array_index(recording->processes, struct process, thread->process);
    if (piling == &calls_piling && !process->has_calls)
        process->has_calls = has_positive(columns[CALLS_ALL], count);
    uint8_t room[CALLS_COLUMNS][SHEAF_ROWS * VARINT_MAX_BYTES];
    struct packed_numbers packed[CALLS_COLUMNS];
    for (size_t i = 0; i < piling->column_count; i++)
        packed[i] = numbers_take_packed(&columns[i], count, room[i]);
    piling->add(&thread->whole, keys, count, packed);
    if (recording->keeps_recent)
        piling->add(&thread->recent, keys, count, packed);
}

static void read_keys(struct recording *recording, enum table table, struct numbers *ids, uint32_t *keys, size_t count)
{
    const struct id_map map = table == TABLE_CALLS ? recording->function_ids : recording->path_ids;
    uint32_t lost = table == TABLE_CALLS ? FUNCTION_LOST : PATH_LOST;
    int64_t values[SHEAF_ROWS];
    numbers_read(ids, values, count);
#pragma GCC unroll 4
    for (size_t i = 0; i < count; i++)
        keys[i] = id_resolve(recording, &map, values[i], lost);
}

void recording_add_piled(struct recording *recording, const struct payload *payload, enum table table)
{
    const struct piling *piling = table == TABLE_CALLS ? &calls_piling : &times_piling;
    struct numbers threads = payload_numbers(payload, table, piling->thread);
    struct numbers ids = payload_numbers(payload, table, piling->key), columns[CALLS_COLUMNS];
    for (size_t i = 0; i < piling->column_count; i++)
        columns[i] = payload_numbers(payload, table, piling->columns[i]);
    for (uint64_t left = payload->tables[table].rows_left, count; left > 0; left -= count) {
        int64_t thread;
        uint32_t keys[SHEAF_ROWS];
        count = numbers_read_run(&threads, &thread, MIN(left, SHEAF_ROWS));
        read_keys(recording, table, &ids, keys, count);
        add_sheaf(recording, piling, find_thread(recording, thread), keys, count, columns);
    }
}

static void add_samples(struct recording *recording, struct activity *activity, const struct sample_row *row)
{
    uint32_t context = row->context == 0 ? PATH_ROOT : CONTEXT_UNKNOWN;
    if (row->context > 0)
        context = find_path(recording, row->context);
    struct sample_sum *sum = tally_get(&activity->samples, tally_pair(context, find_path(recording, row->path)));
    sum->count += (double)row->count;
    sum->weight_ns += (double)row->weight_ns;
    sum->squares_ns2 += squares_of_weights((double)row->count, (double)row->weight_ns);
}

static void add_to_activity(struct recording *recording, struct activity *activity, const struct row *row)
{
    if (row->table == TABLE_SAMPLE) {
        add_samples(recording, activity, &row->as.sample);
    } else {
        activity->alive_ns += (double)row->as.thread_time.alive_ns;
        activity->sampled_ns += (double)row->as.thread_time.sampled_ns;
    }
}

static struct thread *add_to_thread(struct recording *recording, int64_t id, const struct row *row)
{
    struct thread *thread = find_thread(recording, id);
    add_to_activity(recording, &thread->whole, row);
    if (recording->keeps_recent)
        add_to_activity(recording, &thread->recent, row);
    return thread;
}

static void add_thread_time(struct recording *recording, const struct row *row)
{
    const struct thread_time_row *time = &row->as.thread_time;
    struct cost cost = {(double)time->timing_cost_ns,  (double)time->counting_cost_ns, (double)time->sampling_cost_ns,
                        (double)time->loading_cost_ns, (double)time->wrapping_cost_ns, (double)time->polling_cost_ns};
    cost_add(&add_to_thread(recording, time->thread, row)->cost, &cost, 1);
}

static void add_rung(struct recording *recording, const struct rung_row *row)
{
    struct process *process = recording_process(recording, row->process);
    uint32_t function = recording_function(recording, row->function);
    int64_t *lowest = tally_get(&recording->rungs, function);
    *lowest = MAX(*lowest, MIN(row->rung, RUNG_REMOVED));
    if (row->rung >= RUNG_REMOVED)
        tally_index(&process->removed, function);
}

static void end_process(struct recording *recording, const struct process_end_row *row)
{
    struct process *process = recording_process(recording, row->process);
    process->has_ended = true;
    process->end = *row;
}

static void add_role(struct recording *recording, const struct site_row *row)
{
    if (!g_hash_table_contains(recording->roles, row->name))
        g_hash_table_insert(recording->roles, g_strdup(row->name),
                            GINT_TO_POINTER(row->role == CALL_LOCAL ? CALL_LOCAL : CALL_MANAGEMENT));
}

/* Worlds that look alike are told apart by their order. */
static void add_member(struct recording *recording, const struct rank_row *row)
{
    struct process *process = recording_process(recording, row->process);
    if (process == &g_array_index(recording->processes, struct process, PROCESS_LOST) || process->is_member ||
        row->rank < 0 || row->rank >= row->size || row->size > INT32_MAX)
        return;
    const uint64_t odd = 0x100000001b3;
    uint32_t kind = tally_index(&recording->kinds, (uint64_t)row->job * odd + (uint64_t)row->size);
    uint32_t *occurrences = tally_get(&recording->occurrences, tally_pair(kind, (uint32_t)row->rank));
    process->is_member = true;
    process->main_thread = recording_thread(recording, row->thread);
    process->team = tally_index(&recording->teams, tally_pair(kind, (*occurrences)++));
    ((struct tally *)tally_row(&recording->teams, process->team))->row_size = sizeof(double);
}

static void add_row(struct recording *recording, const struct row *row)
{
    switch (row->table) {
    case TABLE_MODULE:
        id_define(&recording->module_ids, row->as.module.id, catalog_add_module(recording->catalog, &row->as.module));
        break;
    case TABLE_FUNCTION:
        define_function(recording, &row->as.function);
        break;
    case TABLE_HINT:
        add_hint(recording, &row->as.hint);
        break;
    case TABLE_PATH:
        define_path(recording, &row->as.path);
        break;
    case TABLE_PROCESS:
        if (id_define(&recording->process_ids, row->as.process.id, recording->processes->len))
            append_process(recording, &row->as.process);
        break;
    case TABLE_THREAD:
        if (id_define(&recording->thread_ids, row->as.thread.id, recording->threads->len))
            append_thread(recording, &row->as.thread,
                          id_resolve(recording, &recording->process_ids, row->as.thread.process, PROCESS_LOST));
        break;
    case TABLE_SITE:
        add_role(recording, &row->as.site);
        break;
    case TABLE_RANK:
        add_member(recording, &row->as.rank);
        break;
    case TABLE_SAMPLE:
        add_to_thread(recording, row->as.sample.thread, row);
        break;
    case TABLE_THREAD_TIME:
        add_thread_time(recording, row);
        break;
    case TABLE_RUNG:
        add_rung(recording, &row->as.rung);
        break;
    case TABLE_GAP:
        catalog_module(recording->catalog,
                       id_resolve(recording, &recording->module_ids, row->as.gap.module, MODULE_LOST))
            ->has_gap = true;
        break;
    case TABLE_PROCESS_END:
        end_process(recording, &row->as.process_end);
        break;
    default:
        break;
    }
}

void recording_add_block(struct recording *recording, const struct row_block *block)
{
    if (table_is_piled(block->table) || block->table == TABLE_SITE_TIME || block->table == TABLE_MESSAGE_SIZE)
        return;
    for (size_t i = 0; i < block->count; i++) {
        struct row row;
        row_block_get(block, i, &row);
        add_row(recording, &row);
    }
}
