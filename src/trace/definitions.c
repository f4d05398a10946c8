/* From the tables of the hosts' files to the definitions of one trace. */
#include "trace/model.h"

#include "store/reader.h"
#include "trace/map.h"

#include <inttypes.h>

enum {
    MAX_ID_GAP = 1 << 20, /* ids count up, so one that lies further beyond those defined is refused */
    MAX_WORLD_SIZE = 1 << 24,
};

#define HIDDEN_STREAM (NO_INDEX - 1)

struct reading {
    struct trace *trace;
    bool is_traced;
    struct map sites; /* by address, caller and name */
    struct map lines; /* by address and function */
    GHashTable *names, *hosts;
    /* Of the file that is being read: */
    struct source source;
    size_t row_count;
    struct map modules, processes, threads, gpu_streams;
};

static void define_id(const struct reading *reading, GArray *indexes, int64_t id, uint32_t index)
{
    if (id < 1 || (uint64_t)id > reading->row_count + MAX_ID_GAP)
        return;
    if (id >= indexes->len)
        g_array_set_size(indexes, (guint)id + 1);
    g_array_index(indexes, uint32_t, id) = index;
}

static uint32_t function_of(const struct reading *reading, int64_t id)
{
    return id == (uint32_t)id ? index_of_id(reading->source.functions, (uint32_t)id) : FUNCTION_LOST;
}

static uint32_t look_up(const struct map *ids, int64_t id, uint32_t otherwise)
{
    const struct slot *slot = map_find(ids, key_of((uint64_t)id));
    return slot ? (uint32_t)slot->numbers[0] : otherwise;
}

static void remember(struct map *ids, int64_t id, uint32_t index)
{
    map_get(ids, key_of((uint64_t)id))->numbers[0] = index;
}

/* Numbers texts from 0, in order of arrival. */
static uint32_t number_text(GHashTable *numbers, const char *text)
{
    uint32_t *number = g_hash_table_lookup(numbers, text);
    if (!number) {
        number = g_new(uint32_t, 1);
        *number = g_hash_table_size(numbers);
        g_hash_table_insert(numbers, g_strdup(text), number);
    }
    return *number;
}

static const char *keep(const struct reading *reading, const char *text)
{
    return catalog_keep(reading->trace->definitions.catalog, text);
}

static void name_host(struct reading *reading, const char *name)
{
    GPtrArray *hosts = reading->trace->definitions.hosts;
    reading->source.host = number_text(reading->hosts, name);
    if (reading->source.host == hosts->len)
        g_ptr_array_add(hosts, (char *)keep(reading, name));
}

static void add_site(struct reading *reading, const struct site_row *row)
{
    GArray *sites = reading->trace->definitions.sites;
    uint32_t caller = function_of(reading, row->function);
    struct slot *slot =
        map_get(&reading->sites, key_with((uint64_t)row->address, caller, number_text(reading->names, row->name)));
    if (slot->numbers[0] == SITE_LOST) {
        struct call_site site = {
            .name = keep(reading, row->name),
            .role = row->role >= 0 && row->role < CALL_ROLE_COUNT ? (enum call_role)row->role : CALL_MANAGEMENT,
            .caller = caller,
            .address = row->address,
        };
        slot->numbers[0] = sites->len;
        g_array_append_val(sites, site);
    }
    define_id(reading, reading->source.sites, row->id, (uint32_t)slot->numbers[0]);
}

static void add_line(struct reading *reading, const struct line_row *row)
{
    struct slot *slot =
        map_get(&reading->lines, key_with((uint64_t)row->address, function_of(reading, row->function), 0));
    if (slot->pointers[0] || !*row->file)
        return;
    slot->pointers[0] = (char *)keep(reading, row->file);
    slot->numbers[1] = row->line;
}

static void add_process(struct reading *reading, const struct process_row *row)
{
    struct trace *trace = reading->trace;
    if (reading->source.host == NO_INDEX)
        name_host(reading, "[lost]");
    struct trace_process process = {
        .host = reading->source.host,
        .rank = -1,
        .main_thread = NO_INDEX,
        .pid = row->pid,
        .executable = keep(reading, row->executable),
        .library = "",
    };
    struct process_origin origin = {.source = trace->sources->len};
    remember(&reading->processes, row->id, trace->processes->len);
    g_array_append_val(trace->definitions.processes, process);
    g_array_append_val(trace->processes, origin);
}

static void add_thread(struct reading *reading, const struct thread_row *row)
{
    struct trace *trace = reading->trace;
    struct trace_thread thread = {
        .process = look_up(&reading->processes, row->process, NO_INDEX), .tid = row->tid, .number = row->number};
    if (thread.process == NO_INDEX)
        return;
    if (process_at(trace, thread.process)->main_thread == NO_INDEX)
        process_at(trace, thread.process)->main_thread = trace->threads->len;
    remember(&reading->threads, row->id, trace->threads->len);
    g_array_append_val(trace->definitions.threads, thread);
    g_array_set_size(trace->threads, trace->threads->len + 1);
}

static void add_gpu_stream(struct reading *reading, const struct gpu_stream_row *row)
{
    struct trace *trace = reading->trace;
    struct trace_thread thread = {.process = look_up(&reading->processes, row->process, NO_INDEX),
                                  .number = row->number,
                                  .is_gpu_stream = true,
                                  .gpu = row->device};
    if (thread.process == NO_INDEX || look_up(&reading->threads, row->thread, NO_INDEX) != NO_INDEX)
        return;
    bool is_shown = trace->options.shows_gpu_streams || trace->options.witness;
    remember(&reading->gpu_streams, row->thread, is_shown ? trace->threads->len : HIDDEN_STREAM);
    if (is_shown) {
        g_array_append_val(trace->definitions.threads, thread);
        g_array_set_size(trace->threads, trace->threads->len + 1);
    }
}

static void add_rank(struct reading *reading, const struct rank_row *row)
{
    struct trace *trace = reading->trace;
    uint32_t index = look_up(&reading->processes, row->process, NO_INDEX);
    if (index == NO_INDEX || process_at(trace, index)->rank >= 0 || row->rank < 0 || row->rank >= row->size ||
        row->size > MAX_WORLD_SIZE)
        return;
    struct trace_process *process = process_at(trace, index);
    uint32_t thread = look_up(&reading->threads, row->thread, NO_INDEX);
    if (thread != NO_INDEX && process_of_thread(trace, thread) == index)
        process->main_thread = thread;
    process->rank = (int32_t)row->rank;
    process->world_size = (int32_t)row->size;
    process->library = keep(reading, row->library);
    origin_of(trace, index)->job = row->job;
    origin_of(trace, index)->init_ns = time_within_limits(row->time_ns);
}

/* Without MPI beneath it, the processes of Charm++ take their own numbers as ranks. */
static void add_pe(struct reading *reading, const struct pe_row *row)
{
    struct trace *trace = reading->trace;
    uint32_t thread = look_up(&reading->threads, row->thread, NO_INDEX);
    if (thread == NO_INDEX || row->pe < 0 || row->pe >= MAX_WORLD_SIZE)
        return;
    struct trace_thread *definition = &g_array_index(trace->definitions.threads, struct trace_thread, thread);
    definition->pe = (int32_t)row->pe;
    trace->has_pes = definition->is_pe = true;
    struct trace_process *process = process_at(trace, process_of_thread(trace, thread));
    if (process->rank < 0 && row->node >= 0 && row->node < row->node_count && row->node_count <= MAX_WORLD_SIZE) {
        process->rank = (int32_t)row->node;
        process->world_size = (int32_t)row->node_count;
        process->library = "Charm++";
    }
}

static void add_member(struct reading *reading, const struct member_row *row)
{
    struct membership membership = {look_up(&reading->processes, row->process, NO_INDEX), NO_INDEX, *row};
    if (membership.process != NO_INDEX)
        g_array_append_val(reading->trace->memberships, membership);
}

static void add_costs(struct reading *reading, const struct stream_row *row)
{
    uint32_t thread = look_up(&reading->threads, row->thread, NO_INDEX);
    if (thread != NO_INDEX)
        g_array_index(reading->trace->threads, struct thread_origin, thread).costs = *row;
}

static void add_function(struct reading *reading, const struct function_row *row)
{
    uint32_t module = look_up(&reading->modules, row->module, MODULE_LOST);
    define_id(reading, reading->source.functions, row->id,
              catalog_add_function(reading->trace->definitions.catalog, row, module));
}

static void add_row(struct reading *reading, const struct row *row)
{
    struct source *source = &reading->source;
    reading->row_count++;
    switch (row->table) {
    case TABLE_INTERVAL:
        source->length_ns = MAX(source->length_ns, time_within_limits(row->as.interval.end_ns));
        break;
    case TABLE_LAUNCH:
        reading->is_traced |= row->as.launch.traces != 0;
        break;
    case TABLE_HOST:
        name_host(reading, row->as.host.name);
        source->start_unix_ns = CLAMP(row->as.host.start_unix_ns, 0, INT64_MAX / 2);
        source->shared_clock = row->as.host.clock;
        break;
    case TABLE_MODULE:
        remember(&reading->modules, row->as.module.id,
                 catalog_add_module(reading->trace->definitions.catalog, &row->as.module));
        break;
    case TABLE_FUNCTION:
        add_function(reading, &row->as.function);
        break;
    case TABLE_PROCESS:
        add_process(reading, &row->as.process);
        break;
    case TABLE_THREAD:
        add_thread(reading, &row->as.thread);
        break;
    case TABLE_GPU_STREAM:
        add_gpu_stream(reading, &row->as.gpu_stream);
        break;
    case TABLE_LINE:
        add_line(reading, &row->as.line);
        break;
    case TABLE_SITE:
        add_site(reading, &row->as.site);
        break;
    case TABLE_RANK:
        add_rank(reading, &row->as.rank);
        break;
    case TABLE_PE:
        add_pe(reading, &row->as.pe);
        break;
    case TABLE_MEMBER:
        add_member(reading, &row->as.member);
        break;
    case TABLE_STREAM:
        add_costs(reading, &row->as.stream);
        break;
    default:
        break;
    }
}

static void attach_stream(struct trace *trace, uint32_t thread, const struct event_stream *stream)
{
    struct process_origin *origin = origin_of(trace, process_of_thread(trace, thread));
    if (!origin->threads) {
        origin->threads = g_array_new(FALSE, FALSE, sizeof(uint32_t));
        origin->cancels = g_array_new(FALSE, FALSE, sizeof(uint64_t));
    }
    g_array_index(trace->threads, struct thread_origin, thread).stream = stream;
    g_array_append_val(origin->threads, thread);
    event_stream_list_cancels(stream, origin->cancels);
}

static void attach_gpu_stream(struct trace *trace, uint32_t thread, const struct event_stream *stream)
{
    if (thread == HIDDEN_STREAM)
        return;
    struct process_origin *origin = origin_of(trace, process_of_thread(trace, thread));
    if (!origin->gpu_streams)
        origin->gpu_streams = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    g_array_index(trace->threads, struct thread_origin, thread).stream = stream;
    g_array_append_val(origin->gpu_streams, thread);
}

static void attach_streams(struct reading *reading)
{
    struct trace *trace = reading->trace;
    const struct event_file *events = reading->source.events;
    g_autofree char *name = g_filename_display_basename(events->path);
    int64_t orphaned = 0;
    for (guint i = 0; i < events->streams->len; i++) {
        const struct event_stream *stream = events->streams->pdata[i];
        uint32_t thread = look_up(&reading->threads, stream->thread, NO_INDEX);
        uint32_t gpu_stream = look_up(&reading->gpu_streams, stream->thread, NO_INDEX);
        if (gpu_stream != NO_INDEX)
            attach_gpu_stream(trace, gpu_stream, stream);
        else if (thread == NO_INDEX)
            orphaned += (int64_t)stream->event_count;
        else
            attach_stream(trace, thread, stream);
    }
    reading->is_traced |= events->streams->len > 0;
    trace->orphaned_events += orphaned;
    if (orphaned > 0)
        trace_warn(trace, "%s has %" PRId64 " events of threads that it does not define; they were left out.", name,
                   orphaned);
    if (events->lost_chunks > 0)
        trace_warn(trace, "%s is damaged: %" PRIu64 " of its chunks of events could not be read.", name,
                   events->lost_chunks);
    else if (events->has_damage)
        trace_warn(trace, "%s is damaged: its last events may be missing.", name);
}

static void read_file(struct reading *reading, struct reader *reader)
{
    reading->source = (struct source){
        .events = reader_index_events(reader),
        .functions = g_array_new(FALSE, TRUE, sizeof(uint32_t)),
        .sites = g_array_new(FALSE, TRUE, sizeof(uint32_t)),
        .host = NO_INDEX,
        .clock = NO_INDEX,
    };
    reading->row_count = 0;
    for (struct row row; reader_next_row(reader, &row);)
        add_row(reading, &row);
    attach_streams(reading);
    g_array_append_val(reading->trace->sources, reading->source);
    map_clear(&reading->modules);
    map_clear(&reading->processes);
    map_clear(&reading->threads);
    map_clear(&reading->gpu_streams);
}

int requests_compare(const void *a, const void *b)
{
    return (*(const uint64_t *)a > *(const uint64_t *)b) - (*(const uint64_t *)a < *(const uint64_t *)b);
}

static void complete_definitions(const struct reading *reading)
{
    const struct trace *trace = reading->trace;
    for (guint i = 0; i < trace->definitions.sites->len; i++) {
        struct call_site *site = &g_array_index(trace->definitions.sites, struct call_site, i);
        const struct slot *line = map_find(&reading->lines, key_with((uint64_t)site->address, site->caller, 0));
        if (line && site->caller != FUNCTION_LOST) {
            site->file = line->pointers[0];
            site->line = line->numbers[1];
        }
    }
    for (guint i = 0; i < trace->processes->len; i++)
        if (origin_of(trace, i)->cancels)
            g_array_sort(origin_of(trace, i)->cancels, requests_compare);
}

bool definitions_read(struct trace *trace, const char *run, GError **error)
{
    struct reader *reader = reader_open(run, error);
    if (!reader)
        return false;
    g_autoptr(GHashTable) names = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    g_autoptr(GHashTable) hosts = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    struct reading reading = {.trace = trace, .names = names, .hosts = hosts};
    struct call_site lost = {.name = "[lost]", .role = CALL_MANAGEMENT};
    g_array_append_val(trace->definitions.sites, lost);
    for (enum table table = TABLE_CALLS; table <= TABLE_SAMPLE; table++)
        reader_pass_over(reader, table);
    while (reader_next_file(reader))
        read_file(&reading, reader);
    reader_close(reader);
    complete_definitions(&reading);
    trace->definitions.function_count = trace->definitions.catalog->functions->len;
    map_clear(&reading.sites);
    map_clear(&reading.lines);
    if (!reading.is_traced)
        g_set_error(error, G_FILE_ERROR, G_FILE_ERROR_NODEV, "%s: it has no trace: record one with `sonde run --trace`",
                    run);
    return reading.is_traced;
}
