#include "parallel/openmp_tables.h"

#include <math.h>

/* Far beyond any run, and small enough that sums stay finite. */
#define MAX_VARIANCE_NS2 1e60

enum {
    MEMBERS_MAX = 4096,
};

struct file_region {
    uint32_t process, function;
    int64_t address;
    struct started_region started;
};

struct rank_window {
    int64_t rank, start_ns, end_ns;
    bool has_end;
};

struct line_of {
    const char *file;
    int64_t line;
};

struct openmp_reader {
    const struct profile_listener *next;
    struct openmp_profile *openmp;
    struct tally indexes[2]; /* guint: 1 + a region's index in the profile, by whether it is nested and by its place */
    struct tally lines;      /* struct line_of, by place */
    /* These hold for one file. */
    struct tally regions; /* struct file_region, by id */
    struct tally ranks;   /* struct rank_window, by process */
    int64_t end_ns, cpu_count;
};

struct openmp_reader *openmp_reader_new(const struct profile_listener *next)
{
    struct openmp_reader *reader = g_new(struct openmp_reader, 1);
    *reader = (struct openmp_reader){.next = next,
                                     .openmp = openmp_profile_new(),
                                     .indexes = {TALLY_OF(guint), TALLY_OF(guint)},
                                     .lines = TALLY_OF(struct line_of),
                                     .regions = TALLY_OF(struct file_region),
                                     .ranks = TALLY_OF(struct rank_window)};
    return reader;
}

static void forget_file(struct openmp_reader *reader)
{
    for (uint32_t i = 0; i < reader->regions.count; i++)
        g_array_unref(((struct file_region *)tally_row(&reader->regions, i))->started.sums.members);
    tally_clear(&reader->regions);
    tally_clear(&reader->ranks);
    reader->end_ns = reader->cpu_count = 0;
}

struct openmp_profile *openmp_reader_finish(struct openmp_reader *reader)
{
    struct openmp_profile *openmp = reader->openmp;
    forget_file(reader);
    tally_clear(&reader->indexes[0]);
    tally_clear(&reader->indexes[1]);
    tally_clear(&reader->lines);
    g_free(reader);
    if (openmp->regions->len == 0)
        g_clear_pointer(&openmp, openmp_profile_free);
    return openmp;
}

static void define_region(struct openmp_reader *reader, struct recording *recording,
                          const struct parallel_region_row *row)
{
    if (tally_find(&reader->regions, (uint64_t)row->id))
        return;
    uint32_t thread = recording_thread(recording, row->thread);
    *(struct file_region *)tally_get(&reader->regions, (uint64_t)row->id) =
        (struct file_region){.process = g_array_index(recording->threads, struct thread, thread).process,
                             .function = row->function ? recording_function(recording, row->function) : 0,
                             .address = row->address,
                             .started = {.thread = thread, .sums = region_sums_empty()}};
}

static struct region_sums *find_sums(struct openmp_reader *reader, struct recording *recording, int64_t id)
{
    struct file_region *region = tally_find(&reader->regions, (uint64_t)id);
    recording->refers_to_lost |= !region;
    return region ? &region->started.sums : NULL;
}

static double sane_variance(double variance_ns2)
{
    return fabs(variance_ns2) < MAX_VARIANCE_NS2 ? variance_ns2 : 0;
}

static void add_time(struct region_sums *sums, const struct parallel_time_row *row)
{
    if (!sums)
        return;
    region_sums_add(sums, &(struct region_sums){.flags = row->flags,
                                                .least_threads = CLAMP(row->least_threads, 0, INT32_MAX),
                                                .most_threads = CLAMP(row->most_threads, 0, INT32_MAX),
                                                .instances = row->instances,
                                                .timed_instances = row->timed_instances,
                                                .task_instances = row->task_instances,
                                                .time_ns = (double)row->time_ns,
                                                .time_variance_ns2 = sane_variance(row->time_variance_ns2),
                                                .split_ns = (double)row->split_ns,
                                                .mean_work_ns = (double)row->mean_work_ns,
                                                .longest_work_ns = (double)row->longest_work_ns,
                                                .barrier_variance_ns2 = sane_variance(row->barrier_variance_ns2)});
}

static void add_member(struct region_sums *sums, const struct member_time_row *row)
{
    if (!sums || row->number < 0 || row->number >= MEMBERS_MAX)
        return;
    struct member_total *member = region_sums_member(sums, (guint)row->number);
    member->time_ns += (double)row->time_ns;
    member->parts_ns[TEAM_WORK] += (double)row->work_ns;
    member->parts_ns[TEAM_BARRIER_WAIT] += (double)row->barrier_ns;
    member->parts_ns[TEAM_END_WAIT] += (double)row->end_ns;
    member->parts_ns[TEAM_RUNTIME] +=
        (double)row->time_ns - (double)row->work_ns - (double)row->barrier_ns - (double)row->end_ns;
    member->busiest_instances = add_saturating(member->busiest_instances, row->busiest_instances);
}

static uint64_t process_key(struct recording *recording, int64_t id)
{
    return (uint64_t)(recording_process(recording, id) - (struct process *)recording->processes->data);
}

static void end_rank(struct rank_window *window, const struct rank_end_row *row)
{
    if (!window)
        return;
    window->has_end = true;
    window->end_ns = row->time_ns;
}

static void add_line(struct openmp_reader *reader, struct recording *recording, const struct line_row *row)
{
    struct line_of *line =
        tally_get(&reader->lines, tally_pair(recording_function(recording, row->function), (uint32_t)row->address));
    if (!line->file && *row->file)
        *line = (struct line_of){catalog_keep(recording->catalog, row->file), row->line};
}

static void add_row(void *data, struct recording *recording, const struct row *row)
{
    struct openmp_reader *reader = data;
    reader->next->add_row(reader->next->data, recording, row);
    switch (row->table) {
    case TABLE_INTERVAL:
        reader->end_ns = MAX(reader->end_ns, row->as.interval.end_ns);
        break;
    case TABLE_HOST:
        reader->cpu_count = row->as.host.cpu_count;
        break;
    case TABLE_LINE:
        add_line(reader, recording, &row->as.line);
        break;
    case TABLE_RANK:
        *(struct rank_window *)tally_get(&reader->ranks, process_key(recording, row->as.rank.process)) =
            (struct rank_window){.rank = row->as.rank.rank, .start_ns = row->as.rank.time_ns};
        break;
    case TABLE_RANK_END:
        end_rank(tally_find(&reader->ranks, process_key(recording, row->as.rank_end.process)), &row->as.rank_end);
        break;
    case TABLE_PARALLEL_REGION:
        define_region(reader, recording, &row->as.parallel_region);
        break;
    case TABLE_PARALLEL_TIME:
        add_time(find_sums(reader, recording, row->as.parallel_time.region), &row->as.parallel_time);
        break;
    case TABLE_MEMBER_TIME:
        add_member(find_sums(reader, recording, row->as.member_time.region), &row->as.member_time);
        break;
    default:
        break;
    }
}

static guint place_region(struct openmp_reader *reader, const struct file_region *region)
{
    bool is_nested = region->started.sums.flags & PARALLEL_NESTED;
    guint *index = tally_get(&reader->indexes[is_nested], tally_pair(region->function, (uint32_t)region->address));
    if (*index == 0) {
        struct openmp_region fresh = {.place = {.caller = region->function, .address = region->address},
                                      .is_nested = is_nested,
                                      .sums = region_sums_empty()};
        g_array_append_val(reader->openmp->regions, fresh);
        *index = reader->openmp->regions->len;
    }
    return *index - 1;
}

struct file_process {
    GArray *regions; /* struct started_region */
    double loading_ns;
};

/* Returns the size of its largest team. */
static int64_t close_process(struct openmp_reader *reader, const struct process *process,
                             const struct rank_window *rank, const struct file_process *own, const char *host)
{
    double end_ns = (double)(process->has_ended ? process->end.end_ns : reader->end_ns);
    struct openmp_process identity = {.host = host,
                                      .pid = process->pid,
                                      .rank = rank ? rank->rank : -1,
                                      .window_ns = fmax(end_ns - (double)process->start_ns - own->loading_ns, 0)};
    double rank_ns = rank ? fmax((rank->has_end ? (double)rank->end_ns : end_ns) - (double)rank->start_ns, 0) : -1;
    GArray *processes = reader->openmp->processes;
    openmp_add_process(reader->openmp, identity, rank_ns, (const struct started_region *)own->regions->data,
                       own->regions->len);
    return g_array_index(processes, struct openmp_process, processes->len - 1).threads;
}

static void end_file(void *data, const struct recording *recording, const char *host)
{
    struct openmp_reader *reader = data;
    reader->next->end_file(reader->next->data, recording, host);
    struct tally processes = TALLY_OF(struct file_process);
    for (uint32_t i = 0; i < reader->regions.count; i++) {
        struct file_region *region = tally_row(&reader->regions, i);
        if (region->started.sums.instances <= 0 || region->process == PROCESS_LOST)
            continue;
        struct file_process *own = tally_get(&processes, region->process);
        if (!own->regions)
            own->regions = g_array_new(FALSE, FALSE, sizeof(struct started_region));
        region->started.region = place_region(reader, region);
        g_array_append_val(own->regions, region->started);
    }
    for (guint i = 0; i < recording->threads->len; i++) {
        const struct thread *thread = &g_array_index(recording->threads, struct thread, i);
        struct file_process *own = tally_find(&processes, thread->process);
        if (own)
            own->loading_ns += fmax(thread->cost.loading_ns, 0);
    }
    int64_t rank_threads = 0;
    for (uint32_t i = 0; i < processes.count; i++) {
        const struct file_process *own = tally_row(&processes, i);
        const struct rank_window *rank = tally_find(&reader->ranks, processes.keys[i]);
        int64_t threads = close_process(reader, &g_array_index(recording->processes, struct process, processes.keys[i]),
                                        rank, own, host);
        rank_threads += rank ? threads : 0;
        reader->openmp->is_crowded |= reader->cpu_count > 0 && MAX(threads, rank_threads) > reader->cpu_count;
        g_array_unref(own->regions);
    }
    tally_clear(&processes);
    forget_file(reader);
}

static void end_run(void *data, struct facts *facts)
{
    const struct openmp_reader *reader = data;
    reader->next->end_run(reader->next->data, facts);
    for (guint i = 0; i < reader->openmp->regions->len; i++) {
        struct call_site *place = &g_array_index(reader->openmp->regions, struct openmp_region, i).place;
        const struct line_of *line = tally_find(&reader->lines, tally_pair(place->caller, (uint32_t)place->address));
        if (line && line->file) {
            place->file = line->file;
            place->line = line->line;
        }
    }
    openmp_conclude(reader->openmp, facts->is_whole);
}

struct profile_listener openmp_reader_listener(struct openmp_reader *reader)
{
    return (struct profile_listener){reader, add_row, NULL, end_file, end_run, reader->next->site_times};
}
