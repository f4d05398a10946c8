#include "analysis/resources_private.h"

#include <math.h>
#include <string.h>

enum {
    SENSORS_MAX = 64
};

#define ALL_KINDS ((1U << USAGE_KIND_COUNT) - 1)

struct figure usage_figure(const struct usage_sum *sum, enum usage_kind kind)
{
    return figure_of(sum->values[kind], !(sum->known & 1U << kind)  ? QUALITY_UNAVAILABLE
                                        : sum->lacking & 1U << kind ? QUALITY_AT_LEAST
                                                                    : QUALITY_EXACT);
}

static void usage_merge(struct usage_sum *sum, const struct usage_sum *more)
{
    for (enum usage_kind kind = 0; kind < USAGE_KIND_COUNT; kind++)
        sum->values[kind] =
            kind == USAGE_PEAK ? fmax(sum->values[kind], more->values[kind]) : sum->values[kind] + more->values[kind];
    sum->known |= more->known;
    sum->lacking |= more->lacking;
}

static double both(int64_t a, int64_t b)
{
    return a < 0 || b < 0 ? -1 : (double)a + (double)b;
}

static void usage_take(struct usage_sum *sum, const struct usage_row *row)
{
    struct usage_sum more = {
        .values = {both(row->user_ns, row->system_ns), (double)row->user_ns, (double)row->system_ns,
                   (double)row->waiting_ns, row->peak_bytes > 0 || row->is_final ? (double)row->peak_bytes : -1,
                   both(row->minor_faults, row->major_faults), (double)row->major_faults,
                   both(row->voluntary_switches, row->forced_switches), (double)row->forced_switches,
                   (double)row->read_bytes, (double)row->written_bytes, (double)row->storage_read_bytes,
                   (double)row->storage_written_bytes},
        .lacking = row->is_final ? 1U << USAGE_WAITING : ALL_KINDS};
    for (enum usage_kind kind = 0; kind < USAGE_KIND_COUNT; kind++) {
        *(more.values[kind] >= 0 ? &more.known : &more.lacking) |= 1U << kind;
        more.values[kind] = fmax(more.values[kind], 0);
    }
    usage_merge(sum, &more);
}

/*
 * The tasks' sums have the launcher and what had no agent, but only what was waited for. Their peak may be the
 * launcher's.
 */
static struct usage_sum usage_of_host(struct usage_sum processes, const struct usage_sum *tasks)
{
    bool tasks_saw_all = tasks->values[USAGE_CPU] >= processes.values[USAGE_CPU];
    for (enum usage_kind kind = 0; kind < USAGE_KIND_COUNT; kind++) {
        unsigned bit = 1U << kind;
        if (!(tasks->known & bit) || (kind == USAGE_PEAK && processes.known & ~processes.lacking & bit))
            continue;
        processes.values[kind] = fmax(processes.values[kind], tasks->values[kind]);
        processes.known |= bit;
        if (tasks_saw_all)
            processes.lacking &= ~bit;
    }
    return processes;
}

static int compare_keys(gconstpointer a, gconstpointer b)
{
    return strverscmp(a, b);
}

GList *host_survey_keys(const struct host_survey *host)
{
    return g_list_sort(g_hash_table_get_keys(host->facts), compare_keys);
}

const struct sensor_row *host_survey_sensor(const struct host_survey *host, const char *name)
{
    for (guint i = 0; i < host->sensors->len; i++)
        if (g_str_equal(g_array_index(host->sensors, struct sensor_row, i).name, name))
            return &g_array_index(host->sensors, struct sensor_row, i);
    return NULL;
}

const struct host_survey *resources_host(const struct resources *resources, const char *name)
{
    return g_hash_table_lookup(resources->host_by_name, name);
}

static void host_survey_free(gpointer data)
{
    struct host_survey *host = data;
    g_hash_table_unref(host->facts);
    g_array_unref(host->sensors);
    g_free(host);
}

void resources_free(struct resources *resources)
{
    if (!resources)
        return;
    g_hash_table_unref(resources->host_by_name);
    g_ptr_array_unref(resources->hosts);
    g_array_unref(resources->ranks);
    tally_clear(&resources->energy.regions);
    counts_clear(&resources->counts);
    tracks_free(resources->tracks);
    g_free(resources);
}

static void computer_free(gpointer computer)
{
    g_hash_table_unref(((struct computer *)computer)->metered);
    g_free(computer);
}

static void begin_file(struct resources_collector *collector)
{
    collector->file = (struct surveyed_file){.work = {INT64_MAX, INT64_MIN},
                                             .first_track = collector->resources->tracks->each->len,
                                             .usage = TALLY_OF(struct usage_row),
                                             .placements = TALLY_OF(struct placement_row),
                                             .region_ns = TALLY_OF(double),
                                             .region_threads = TALLY_OF(char),
                                             .shares = g_array_new(FALSE, FALSE, sizeof(struct region_share)),
                                             .used_gpus = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL)};
}

static void clear_file(struct surveyed_file *file)
{
    tally_clear(&file->usage);
    tally_clear(&file->placements);
    tally_clear(&file->region_ns);
    tally_clear(&file->region_threads);
    g_array_unref(file->shares);
    g_hash_table_unref(file->used_gpus);
}

struct resources_collector *resources_collector_new(struct catalog *catalog)
{
    struct resources *resources = g_new(struct resources, 1);
    *resources = (struct resources){.hosts = g_ptr_array_new_with_free_func(host_survey_free),
                                    .ranks = g_array_new(FALSE, FALSE, sizeof(struct rank_resources)),
                                    .host_by_name = g_hash_table_new(g_str_hash, g_str_equal),
                                    .energy = energy_none(),
                                    .counts = counts_none(),
                                    .tracks = tracks_new()};
    struct resources_collector *collector = g_new(struct resources_collector, 1);
    *collector =
        (struct resources_collector){.catalog = catalog,
                                     .resources = resources,
                                     .launchers_energy = energy_none(),
                                     .computers = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, computer_free),
                                     .ranks = TALLY_OF(struct rank_resources)};
    begin_file(collector);
    return collector;
}

/* Hosts mostly have the same facts, so each text is kept once. */
static const char *keep(const struct resources_collector *collector, const char *text)
{
    return text_keep_once(collector->catalog->texts, text);
}

/* The file's host; NAME is for a file that has none yet. */
static struct host_survey *host_of(struct resources_collector *collector, const char *name)
{
    if (collector->file.host)
        return collector->file.host;
    name = keep(collector, name);
    struct host_survey *host = g_hash_table_lookup(collector->resources->host_by_name, name);
    if (!host) {
        host = g_new(struct host_survey, 1);
        *host = (struct host_survey){name, g_hash_table_new(g_str_hash, g_str_equal),
                                     g_array_new(FALSE, FALSE, sizeof(struct sensor_row))};
        g_hash_table_insert(collector->resources->host_by_name, (char *)name, host);
        g_ptr_array_add(collector->resources->hosts, host);
    }
    return collector->file.host = host;
}

static void add_fact(struct resources_collector *collector, const char *key, const char *value)
{
    if (*key && *value)
        g_hash_table_insert(host_of(collector, "")->facts, (char *)keep(collector, key),
                            (char *)keep(collector, value));
}

static void add_sensor(struct resources_collector *collector, const struct sensor_row *row)
{
    struct host_survey *host = host_of(collector, "");
    struct sensor_row kept = {keep(collector, row->name), CLAMP(row->state, SENSOR_WORKS, SENSOR_LOST),
                              keep(collector, row->reason)};
    struct sensor_row *known = (struct sensor_row *)host_survey_sensor(host, kept.name);
    if (known && known->state != SENSOR_LOST)
        *known = kept;
    else if (!known && host->sensors->len < SENSORS_MAX)
        g_array_append_val(host->sensors, kept);
    collector->resources->is_recorded = true;
}

static void note_work(struct surveyed_file *file, int64_t start_ns, int64_t end_ns)
{
    file->work = (struct stretch){MIN(file->work.start_ns, start_ns), MAX(file->work.end_ns, end_ns)};
}

static void add_usage(struct resources_collector *collector, const struct usage_row *row)
{
    collector->resources->is_recorded = true;
    if (row->process == 0)
        usage_take(&collector->file.tasks, row);
    else
        *(struct usage_row *)tally_get(&collector->file.usage, (uint64_t)row->process) = *row;
}

void resources_collector_add(struct resources_collector *collector, struct recording *recording, const struct row *row)
{
    struct surveyed_file *file = &collector->file;
    struct placement_row *placement;
    switch (row->table) {
    case TABLE_HOST:
        host_of(collector, row->as.host.name);
        file->cpu_count = row->as.host.cpu_count;
        tracks_add(collector->resources->tracks, row);
        break;
    case TABLE_TRACK:
    case TABLE_READING:
        tracks_add(collector->resources->tracks, row);
        break;
    case TABLE_FACT:
        add_fact(collector, row->as.fact.key, row->as.fact.value);
        break;
    case TABLE_RANK:
        add_fact(collector, "mpi.library", row->as.rank.library);
        break;
    case TABLE_SENSOR:
        add_sensor(collector, &row->as.sensor);
        break;
    case TABLE_USAGE:
        add_usage(collector, &row->as.usage);
        break;
    case TABLE_PLACEMENT:
        placement = tally_get(&file->placements, (uint64_t)row->as.placement.tid);
        *placement = row->as.placement;
        placement->cpus = keep(collector, placement->cpus);
        break;
    case TABLE_COUNTER:
    case TABLE_COUNTED:
        counts_add(&collector->resources->counts, recording, row);
        break;
    case TABLE_PROCESS:
        note_work(file, row->as.process.start_ns, row->as.process.start_ns);
        break;
    case TABLE_PROCESS_END:
        note_work(file, row->as.process_end.end_ns, row->as.process_end.end_ns);
        break;
    case TABLE_TASK:
        note_work(file, row->as.task.start_ns, row->as.task.end_ns);
        break;
    case TABLE_END:
        file->has_ended = true;
        break;
    case TABLE_GPU_DEVICE:
    case TABLE_INTERVAL:
    case TABLE_CALLS:
    case TABLE_THREAD_TIME:
        energy_add_row(file, recording, row);
        break;
    default:
        break;
    }
}

const struct sensor_track *collector_track(const struct resources_collector *collector, const char *name,
                                           const char *part)
{
    const GPtrArray *tracks = collector->resources->tracks->each;
    for (guint i = collector->file.first_track; i < tracks->len; i++) {
        const struct sensor_track *track = tracks->pdata[i];
        if (g_str_equal(track->row.name, name) && g_str_equal(track->row.part, part))
            return track;
    }
    return NULL;
}

static struct computer *computer_of(struct resources_collector *collector, bool only_launches)
{
    const struct host_survey *host = host_of(collector, "");
    g_autofree char *name =
        g_strconcat(only_launches ? "-" : "+", g_hash_table_lookup(host->facts, "kernel.boot_id") ?: host->name, NULL);
    const char *key = keep(collector, name);
    struct computer *computer = g_hash_table_lookup(collector->computers, key);
    if (!computer) {
        computer = g_new(struct computer, 1);
        *computer = (struct computer){
            .host = host->name,
            .only_launches = only_launches,
            .cpu_count = collector->file.cpu_count,
            .metered = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, (GDestroyNotify)g_array_unref)};
        g_hash_table_insert(collector->computers, (char *)key, computer);
    }
    return computer;
}

void resources_collector_end_file(struct resources_collector *collector, struct recording *recording)
{
    struct surveyed_file *file = &collector->file;
    bool has_processes = recording->processes->len > PROCESS_LOST + 1;
    collector->has_processes |= has_processes;
    struct computer *computer = computer_of(collector, !has_processes);
    struct usage_sum processes = {0};
    for (uint32_t i = 0; i < file->usage.count; i++) {
        const struct usage_row *row = tally_row(&file->usage, i);
        usage_take(&processes, row);
        int64_t number = recording_process(recording, row->process)->rank;
        if (number < 0)
            continue;
        struct rank_resources *rank = tally_get(&collector->ranks, (uint64_t)number);
        rank->rank = number;
        rank->host = file->host->name;
        usage_take(&rank->usage, row);
    }
    struct usage_sum used = usage_of_host(processes, &file->tasks);
    usage_merge(&collector->resources->usage, &used);
    binding_end_file(collector, recording);
    energy_end_file(collector, computer);
    spoilers_end_file(collector, computer, &used);
    counts_end_file(&collector->resources->counts);
    tracks_end_file(collector->resources->tracks);
    clear_file(file);
    begin_file(collector);
}

static int compare_ranks(const void *a, const void *b)
{
    const struct rank_resources *first = a, *second = b;
    return (first->rank > second->rank) - (first->rank < second->rank);
}

struct resources *resources_collector_finish(struct resources_collector *collector, struct facts *facts)
{
    struct resources *resources = collector->resources;
    if (!facts->is_whole)
        resources->usage.lacking = ALL_KINDS;
    g_array_append_vals(resources->ranks, collector->ranks.rows, collector->ranks.count);
    g_array_sort(resources->ranks, compare_ranks);
    tracks_finish(resources->tracks);
    energy_finish(collector, facts->is_whole);
    spoilers_finish(collector, facts);
    counts_finish(&resources->counts, facts);
    clear_file(&collector->file);
    tally_clear(&collector->ranks);
    g_hash_table_unref(collector->computers);
    g_free(collector);
    return resources;
}
