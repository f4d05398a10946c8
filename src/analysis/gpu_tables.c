/* From the rows of store/gpu_records.h to a struct gpu_profile. */
#include "analysis/gpu.h"

#include <inttypes.h>

struct file_process {
    bool is_defined;
    struct gpu_process_row row;
    uint32_t index; /* in the profile, at the file's end */
};

struct gpu_reader {
    const struct profile_listener *next;
    struct gpu_profile *gpu;
    struct tally works;  /* struct gpu_work, by function */
    GHashTable *devices; /* by host and address: the index in the profile */
    /* These hold for one file, and their rows' processes and functions are indexes. */
    struct tally processes;  /* struct file_process */
    struct tally identities; /* struct gpu_device_row, by process and device */
    struct tally places;     /* only numbers them, by the same */
    struct tally cells;      /* struct gpu_time_row, by place, size class and function */
    struct tally names, counters;
};

#define ARRAY_OF(type) g_array_new(FALSE, TRUE, sizeof(struct type))

struct gpu_reader *gpu_reader_new(const struct profile_listener *next)
{
    struct gpu_reader *reader = g_new(struct gpu_reader, 1);
    *reader = (struct gpu_reader){
        .next = next,
        .gpu = g_new(struct gpu_profile, 1),
        .works = TALLY_OF(struct gpu_work),
        .devices = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
        .processes = TALLY_OF(struct file_process),
        .identities = TALLY_OF(struct gpu_device_row),
        .places = TALLY_OF(char),
        .cells = TALLY_OF(struct gpu_time_row),
        .names = TALLY_OF(char),
        .counters = TALLY_OF(struct gpu_counter_row),
    };
    *reader->gpu = (struct gpu_profile){.kernels = ARRAY_OF(gpu_work),
                                        .copies = ARRAY_OF(gpu_work),
                                        .devices = ARRAY_OF(gpu_device),
                                        .processes = ARRAY_OF(gpu_process),
                                        .readings = ARRAY_OF(gpu_reading)};
    return reader;
}

static uint32_t process_index(struct recording *recording, int64_t id)
{
    return (uint32_t)(recording_process(recording, id) - (struct process *)(void *)recording->processes->data);
}

static void add_process(struct gpu_reader *reader, struct recording *recording, struct gpu_process_row row)
{
    row.vendor = row.vendor == GPU_AMD ? GPU_AMD : GPU_NVIDIA;
    row.state = row.state >= 0 && row.state < GPU_STATE_COUNT ? row.state : GPU_UNUSED;
    row.library = catalog_keep(recording->catalog, row.library);
    row.reason = catalog_keep(recording->catalog, row.reason);
    *(struct file_process *)tally_get(&reader->processes, process_index(recording, row.process)) =
        (struct file_process){.is_defined = true, .row = row};
}

/* Vendors differ in case, and in the zeros before the domain. */
static void add_identity(struct gpu_reader *reader, struct recording *recording, struct gpu_device_row row)
{
    g_autofree char *pci = g_ascii_strdown(row.pci, -1);
    row.name = catalog_keep(recording->catalog, row.name);
    row.pci = catalog_keep(recording->catalog, pci + (strcspn(pci, ":") == 8 && g_str_has_prefix(pci, "0000") ? 4 : 0));
    *(struct gpu_device_row *)tally_get(&reader->identities,
                                        tally_pair(process_index(recording, row.process), (uint32_t)row.device)) = row;
}

static void add_time(struct gpu_reader *reader, struct recording *recording, const struct gpu_time_row *row)
{
    if (row->operation < 0 || row->operation >= GPU_OPERATION_COUNT)
        return;
    uint32_t process = process_index(recording, row->process), function = recording_function(recording, row->function);
    uint32_t place = tally_index(&reader->places, tally_pair(process, (uint32_t)row->device));
    struct gpu_time_row *cell = tally_get(&reader->cells, tally_pair(place << 8 | (uint8_t)row->size_class, function));
    tally_get(&reader->processes, process);
    *cell = (struct gpu_time_row){
        .process = process,
        .device = (uint32_t)row->device,
        .function = function,
        .operation = row->operation,
        .count = add_saturating(cell->count, row->count),
        .bytes = add_saturating(cell->bytes, row->bytes),
        .timed = add_saturating(cell->timed, row->timed),
        .time_ns = add_saturating(cell->time_ns, row->time_ns),
        .squares_ns2 = cell->squares_ns2 + row->squares_ns2,
        .min_ns = row->min_ns,
        .max_ns = row->max_ns,
    };
}

static void add_counter(struct gpu_reader *reader, struct recording *recording, struct gpu_counter_row row)
{
    row.process = process_index(recording, row.process);
    row.name = g_intern_string(catalog_keep(recording->catalog, row.name));
    row.reason = catalog_keep(recording->catalog, row.reason);
    tally_get(&reader->processes, (uint64_t)row.process);
    uint64_t key = tally_pair((uint32_t)row.process, tally_index(&reader->names, (uintptr_t)row.name));
    *(struct gpu_counter_row *)tally_get(&reader->counters, key) = row;
}

static void add_row(void *data, struct recording *recording, const struct row *row)
{
    struct gpu_reader *reader = data;
    reader->next->add_row(reader->next->data, recording, row);
    if (row->table == TABLE_GPU_PROCESS)
        add_process(reader, recording, row->as.gpu_process);
    else if (row->table == TABLE_GPU_DEVICE)
        add_identity(reader, recording, row->as.gpu_device);
    else if (row->table == TABLE_GPU_TIME)
        add_time(reader, recording, &row->as.gpu_time);
    else if (row->table == TABLE_GPU_COUNTER)
        add_counter(reader, recording, row->as.gpu_counter);
}

static struct gpu_device *find_device(struct gpu_reader *reader, const struct gpu_process *process,
                                      const struct gpu_time_row *cell)
{
    const struct gpu_device_row *known =
        tally_find(&reader->identities, tally_pair((uint32_t)cell->process, (uint32_t)cell->device));
    struct gpu_device device = {.host = process->host,
                                .name = known ? known->name : "",
                                .pci = known ? known->pci : "",
                                .vendor = (enum gpu_vendor)process->row.vendor,
                                .number = cell->device};
    char *key = g_strdup_printf("%s %" PRId64 " %s", device.pci, *device.pci ? 0 : device.number, device.host);
    guint index = GPOINTER_TO_UINT(g_hash_table_lookup(reader->devices, key));
    if (index == 0)
        index = g_array_append_val(reader->gpu->devices, device)->len;
    g_hash_table_insert(reader->devices, key, GUINT_TO_POINTER(index));
    return &g_array_index(reader->gpu->devices, struct gpu_device, index - 1);
}

static uint32_t index_in_profile(const struct gpu_reader *reader, int64_t process)
{
    return ((const struct file_process *)tally_find(&reader->processes, (uint64_t)process))->index;
}

static void add_cell(struct gpu_reader *reader, const struct gpu_time_row *cell)
{
    struct gpu_process *process =
        &g_array_index(reader->gpu->processes, struct gpu_process, index_in_profile(reader, cell->process));
    struct gpu_sum sum = gpu_sum_of(cell, (double)process->row.slack_ns);
    if (sum.count == 0)
        return;
    struct gpu_work *work = tally_get(&reader->works, (uint64_t)cell->function << 1 | (cell->operation > GPU_GRAPH));
    work->function = (uint32_t)cell->function;
    work->operation = (enum gpu_operation)cell->operation;
    gpu_sum_add(&work->sum, &sum);
    struct gpu_totals *all[] = {&reader->gpu->totals, &process->totals, &find_device(reader, process, cell)->totals};
    for (size_t i = 0; i < G_N_ELEMENTS(all); i++)
        gpu_sum_add(cell->operation <= GPU_GRAPH ? &all[i]->kernels : &all[i]->copies, &sum);
}

static void forget_file(struct gpu_reader *reader)
{
    struct tally *tallies[] = {&reader->processes, &reader->identities, &reader->places,
                               &reader->cells,     &reader->names,      &reader->counters};
    for (size_t i = 0; i < G_N_ELEMENTS(tallies); i++)
        tally_clear(tallies[i]);
}

static void end_file(void *data, const struct recording *recording, const char *host)
{
    struct gpu_reader *reader = data;
    reader->next->end_file(reader->next->data, recording, host);
    for (uint32_t i = 0; i < reader->processes.count; i++) {
        struct file_process *own = tally_row(&reader->processes, i);
        const struct process *process = &g_array_index(recording->processes, struct process, reader->processes.keys[i]);
        struct gpu_process whole = {.host = catalog_keep(recording->catalog, host ?: ""),
                                    .pid = process->pid,
                                    .rank = process->rank,
                                    .has_ended = process->has_ended,
                                    .row = {.library = "", .reason = ""}};
        whole.row = own->is_defined ? own->row : whole.row;
        own->index = reader->gpu->processes->len;
        g_array_append_val(reader->gpu->processes, whole);
    }
    for (uint32_t i = 0; i < reader->cells.count; i++)
        add_cell(reader, tally_row(&reader->cells, i));
    for (uint32_t i = 0; i < reader->counters.count; i++) {
        const struct gpu_counter_row *row = tally_row(&reader->counters, i);
        struct gpu_reading reading = {index_in_profile(reader, row->process), row->name, row->reason, row->value};
        g_array_append_val(reader->gpu->readings, reading);
    }
    forget_file(reader);
}

static int compare_works(const void *a, const void *b)
{
    const struct gpu_work *first = a, *second = b;
    if (first->sum.time_ns != second->sum.time_ns)
        return first->sum.time_ns < second->sum.time_ns ? 1 : -1;
    return (first->function > second->function) - (first->function < second->function);
}

static void qualify(struct gpu_totals *totals, bool is_partial, bool is_unknown)
{
    totals->kernels.lacks_operations = totals->copies.lacks_operations = is_partial;
    totals->kernels.is_unknown = totals->copies.is_unknown = is_unknown;
}

/* What one process missed may have been any kernel, on any device. */
static void end_run(void *data, struct facts *facts)
{
    const struct gpu_reader *reader = data;
    struct gpu_profile *gpu = reader->gpu;
    reader->next->end_run(reader->next->data, facts);
    bool is_partial = !facts->is_whole, is_unknown = gpu->devices->len == 0;
    for (guint i = 0; i < gpu->processes->len; i++) {
        struct gpu_process *process = &g_array_index(gpu->processes, struct gpu_process, i);
        qualify(&process->totals, gpu_process_is_partial(process) || !facts->is_whole,
                process->row.state == GPU_UNAVAILABLE);
        is_partial |= gpu_process_is_partial(process);
        is_unknown &= process->row.state == GPU_UNAVAILABLE;
    }
    qualify(&gpu->totals, is_partial, is_unknown);
    for (guint i = 0; i < gpu->devices->len; i++)
        qualify(&g_array_index(gpu->devices, struct gpu_device, i).totals, is_partial, false);
    for (uint32_t i = 0; i < reader->works.count; i++) {
        struct gpu_work *work = tally_row(&reader->works, i);
        work->sum.lacks_operations = is_partial;
        g_array_append_val(work->operation <= GPU_GRAPH ? gpu->kernels : gpu->copies, *work);
    }
    g_array_sort(gpu->kernels, compare_works);
    g_array_sort(gpu->copies, compare_works);
    gpu_profile_warn(gpu, facts);
}

struct profile_listener gpu_reader_listener(struct gpu_reader *reader)
{
    return (struct profile_listener){reader, add_row, NULL, end_file, end_run, reader->next->site_times};
}

struct gpu_profile *gpu_reader_finish(struct gpu_reader *reader)
{
    struct gpu_profile *gpu = reader->gpu;
    forget_file(reader);
    tally_clear(&reader->works);
    g_hash_table_unref(reader->devices);
    g_free(reader);
    if (gpu->processes->len == 0)
        g_clear_pointer(&gpu, gpu_profile_free);
    return gpu;
}
