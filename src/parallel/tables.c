#include "parallel/tables.h"

#include "parallel/worlds.h"

#include <math.h>
#include <string.h>

/* Far beyond any run, and small enough that sums stay finite. */
#define MAX_VARIANCE_NS2 1e60

enum {
    KIND_BITS = 3
};

/* A process that has initialised. */
struct member {
    uint32_t rank;   /* in mpi->ranks */
    uint32_t thread; /* in the recording */
    int64_t start_ns, end_ns;
    bool has_finalised;
};

struct thread_site {
    int64_t calls, timed_calls, bytes;
    double time_ns, variance_ns2;
};

struct source {
    const char *file;
    int64_t line;
};

/* What holds for one file only. Processes and threads are indexes into its recording. */
struct file_tables {
    struct tally sites;   /* uint32_t: the gatherer's index, by id */
    struct tally members; /* struct member, by process */
    struct tally calls;   /* struct thread_site, by the pair of thread and site */
    struct tally traffic; /* struct volume, by the pair of process with kind, and peer */
    GArray *blocked;      /* struct blocked_row, with indexes for ids: the final ones, and the latest chunk's */
    int64_t end_ns, cpu_count;
};

struct table_reader {
    struct gatherer *gatherer;
    struct world_finder *worlds;
    struct file_tables file;
    struct tally sources;  /* struct source, by the pair of function and the address's low bits */
    GArray *blocked_sites; /* uint32_t, beside mpi->blocked: a site's line may come in a later file */
};

static struct file_tables file_tables_empty(void)
{
    return (struct file_tables){
        .sites = TALLY_OF(uint32_t),
        .members = TALLY_OF(struct member),
        .calls = TALLY_OF(struct thread_site),
        .traffic = TALLY_OF(struct volume),
        .blocked = g_array_new(FALSE, FALSE, sizeof(struct blocked_row)),
    };
}

static void file_tables_release(struct file_tables *file)
{
    tally_clear(&file->sites);
    tally_clear(&file->members);
    tally_clear(&file->calls);
    tally_clear(&file->traffic);
    g_array_unref(file->blocked);
}

/* The next file will need as much memory. */
static void file_tables_reset(struct file_tables *file)
{
    tally_empty(&file->sites);
    tally_empty(&file->members);
    tally_empty(&file->calls);
    tally_empty(&file->traffic);
    g_array_set_size(file->blocked, 0);
    file->end_ns = file->cpu_count = 0;
}

struct table_reader *table_reader_new(struct gatherer *gatherer)
{
    struct table_reader *reader = g_new(struct table_reader, 1);
    *reader = (struct table_reader){
        .gatherer = gatherer,
        .worlds = world_finder_new(),
        .file = file_tables_empty(),
        .sources = TALLY_OF(struct source),
        .blocked_sites = g_array_new(FALSE, FALSE, sizeof(uint32_t)),
    };
    return reader;
}

void table_reader_free(struct table_reader *reader)
{
    world_finder_free(reader->worlds);
    file_tables_release(&reader->file);
    tally_clear(&reader->sources);
    g_array_unref(reader->blocked_sites);
    g_free(reader);
}

static uint32_t find_process(struct recording *recording, int64_t id)
{
    return (uint32_t)(recording_process(recording, id) - (struct process *)recording->processes->data);
}

static uint32_t find_site(struct table_reader *reader, struct recording *recording, int64_t id)
{
    const uint32_t *known = tally_find(&reader->file.sites, (uint64_t)id);
    if (known)
        return *known;
    recording->refers_to_lost = true;
    return gather_site(reader->gatherer, &(struct call_site){.name = "[lost]", .role = CALL_WAIT});
}

static struct mpi_rank *rank_of_process(const struct table_reader *reader, uint32_t process)
{
    const struct member *member = tally_find(&reader->file.members, process);
    return member ? &g_array_index(reader->gatherer->mpi->ranks, struct mpi_rank, member->rank) : NULL;
}

static void define_site(struct table_reader *reader, struct recording *recording, const struct site_row *row)
{
    struct call_site site = {
        .name = row->name,
        /* A role that a later version adds is hardly a local one. */
        .role = row->role >= 0 && row->role < CALL_ROLE_COUNT ? (enum call_role)row->role : CALL_MANAGEMENT,
        .caller = row->function ? recording_function(recording, row->function) : 0,
        .address = row->address,
    };
    *(uint32_t *)tally_get(&reader->file.sites, (uint64_t)row->id) = gather_site(reader->gatherer, &site);
}

static void add_line(struct table_reader *reader, struct recording *recording, const struct line_row *row)
{
    struct source *source =
        tally_get(&reader->sources, tally_pair(recording_function(recording, row->function), (uint32_t)row->address));
    if (!source->file && *row->file)
        *source = (struct source){catalog_keep(recording->catalog, row->file), row->line};
}

static void add_rank(struct table_reader *reader, struct recording *recording, const struct rank_row *row)
{
    struct mpi_profile *mpi = reader->gatherer->mpi;
    uint32_t process = find_process(recording, row->process);
    /* OpenSHMEM and MPI may both be initialised. */
    if (process == PROCESS_LOST || tally_find(&reader->file.members, process))
        return;
    if (row->rank < 0 || row->rank >= row->size || row->size > INT32_MAX) {
        recording->refers_to_lost = true;
        return;
    }
    *(struct member *)tally_get(&reader->file.members, process) = (struct member){
        .rank = mpi->ranks->len, .thread = recording_thread(recording, row->thread), .start_ns = row->time_ns};
    struct mpi_rank rank = {.world = world_finder_place(reader->worlds, mpi, row), .rank = (int32_t)row->rank};
    g_array_append_val(mpi->ranks, rank);
}

static void end_rank(struct table_reader *reader, struct recording *recording, const struct rank_end_row *row)
{
    struct member *member = tally_find(&reader->file.members, find_process(recording, row->process));
    if (member && !member->has_finalised) {
        member->has_finalised = true;
        member->end_ns = row->time_ns;
    }
}

static void add_site_times(void *data, struct recording *recording, const struct site_time_row *rows, size_t count)
{
    struct table_reader *reader = data;
    reader->gatherer->catalog = recording->catalog;
    uint32_t next = 0;
    for (const struct site_time_row *row = rows; row < rows + count; row++) {
        uint64_t key = tally_pair(recording_thread(recording, row->thread), find_site(reader, recording, row->site));
        struct thread_site *sum = tally_get_next(&reader->file.calls, key, &next);
        sum->calls = add_saturating(sum->calls, row->calls);
        sum->timed_calls = add_saturating(sum->timed_calls, row->timed_calls);
        sum->bytes = add_saturating(sum->bytes, row->bytes);
        sum->time_ns += (double)row->time_ns;
        sum->variance_ns2 += fabs(row->time_variance_ns2) < MAX_VARIANCE_NS2 ? row->time_variance_ns2 : 0;
    }
}

static void add_traffic(struct table_reader *reader, struct recording *recording, const struct traffic_row *row)
{
    if (row->kind < 0 || row->kind >= TRAFFIC_KIND_COUNT)
        return;
    uint32_t origin = find_process(recording, row->process) << KIND_BITS | (uint32_t)row->kind;
    uint32_t peer = row->peer >= 0 && row->peer <= INT32_MAX ? (uint32_t)row->peer : UINT32_MAX;
    volume_add(tally_get(&reader->file.traffic, tally_pair(origin, peer)), (struct volume){row->count, row->bytes});
}

static void add_blocked(struct table_reader *reader, struct recording *recording, struct blocked_row row)
{
    row.thread = recording_thread(recording, row.thread);
    row.site = find_site(reader, recording, row.site);
    g_array_append_val(reader->file.blocked, row);
}

static void begin_chunk(struct file_tables *file, const struct interval_row *row)
{
    file->end_ns = MAX(file->end_ns, row->end_ns);
    for (guint i = file->blocked->len; i-- > 0;)
        if (!g_array_index(file->blocked, struct blocked_row, i).is_final)
            g_array_remove_index_fast(file->blocked, i);
}

static void add_row(void *data, struct recording *recording, const struct row *row)
{
    struct table_reader *reader = data;
    reader->gatherer->catalog = recording->catalog;
    switch (row->table) {
    case TABLE_INTERVAL:
        begin_chunk(&reader->file, &row->as.interval);
        break;
    case TABLE_LAUNCH:
        reader->gatherer->mpi->has_events |= row->as.launch.traces != 0;
        break;
    case TABLE_HOST:
        reader->file.cpu_count = row->as.host.cpu_count;
        break;
    case TABLE_LINE:
        add_line(reader, recording, &row->as.line);
        break;
    case TABLE_SITE:
        define_site(reader, recording, &row->as.site);
        break;
    case TABLE_RANK:
        add_rank(reader, recording, &row->as.rank);
        break;
    case TABLE_RANK_END:
        end_rank(reader, recording, &row->as.rank_end);
        break;
    case TABLE_MESSAGE_SIZE:
        gather_size(reader->gatherer, find_site(reader, recording, row->as.message_size.site),
                    row->as.message_size.size_class, row->as.message_size.count);
        break;
    case TABLE_TRAFFIC:
        add_traffic(reader, recording, &row->as.traffic);
        break;
    case TABLE_BLOCKED:
        add_blocked(reader, recording, row->as.blocked);
        break;
    default:
        break;
    }
}

static double distance_ns(int64_t from_ns, int64_t to_ns)
{
    return fmax((double)to_ns - (double)from_ns, 0);
}

static void add_own_times(struct mpi_world *world, const struct tally *team)
{
    for (uint32_t i = 0; i < team->count; i++)
        *(double *)tally_get(&world->own_ns, team->keys[i]) += *(const double *)tally_row(team, i);
}

static void close_ranks(struct table_reader *reader, const struct recording *recording, const char *host)
{
    const struct file_tables *file = &reader->file;
    struct tally crowd = TALLY_OF(int64_t);
    g_autofree bool *is_added = g_new0(bool, recording->teams.count + 1);
    for (uint32_t i = 0; i < file->members.count; i++) {
        const struct member *member = tally_row(&file->members, i);
        const struct process *process = &g_array_index(recording->processes, struct process, file->members.keys[i]);
        struct mpi_rank *rank = rank_of_process(reader, (uint32_t)file->members.keys[i]);
        rank->host = host;
        rank->pid = process->pid;
        rank->life_ns = distance_ns(member->start_ns, process->has_ended ? process->end.end_ns : file->end_ns);
        rank->window_ns = member->has_finalised ? distance_ns(member->start_ns, member->end_ns) : rank->life_ns;
        rank->has_finalised = member->has_finalised;
        if (process->has_ended && process->end.ending != ENDING_OUTLIVED)
            rank->state = process->end.ending == ENDING_KILLED ? RANK_KILLED : RANK_EXITED;
        rank->exit_status = process->end.status;
        memcpy(rank->functions, process->dearest, sizeof rank->functions);
        if (process->is_member && !is_added[process->team])
            add_own_times(&g_array_index(reader->gatherer->mpi->worlds, struct mpi_world, rank->world),
                          tally_row(&recording->teams, process->team));
        is_added[process->team] |= process->is_member;
        int64_t neighbours = ++*(int64_t *)tally_get(&crowd, rank->world);
        reader->gatherer->mpi->is_crowded |= file->cpu_count > 0 && neighbours > file->cpu_count;
    }
    tally_clear(&crowd);
}

static void close_calls(struct table_reader *reader, const struct recording *recording)
{
    const struct file_tables *file = &reader->file;
    for (uint32_t i = 0; i < file->calls.count; i++) {
        const struct thread_site *calls = tally_row(&file->calls, i);
        uint32_t thread = (uint32_t)(file->calls.keys[i] >> 32), site = (uint32_t)file->calls.keys[i];
        uint32_t process = g_array_index(recording->threads, struct thread, thread).process;
        struct mpi_rank *rank = rank_of_process(reader, process);
        struct call_sums sums = {.calls = calls->calls,
                                 .bytes = calls->bytes,
                                 .time = {.ns = calls->time_ns,
                                          .variance_ns2 = calls->variance_ns2,
                                          .is_extrapolated = calls->timed_calls < calls->calls}};
        gather_calls(reader->gatherer, rank, site, &sums);
        const struct member *member = tally_find(&file->members, process);
        struct mpi_calls *all = gathered_site(reader->gatherer, site);
        if (!member || member->thread != thread || !role_blocks(all->site.role))
            continue;
        call_time_add(&rank->blocked, &sums.time);
        all->blocking_ns += sums.time.ns;
        rank->file_ns += all->site.role == CALL_FILE ? sums.time.ns : 0;
    }
}

static void close_traffic(struct table_reader *reader)
{
    const struct tally *traffic = &reader->file.traffic;
    for (uint32_t i = 0; i < traffic->count; i++) {
        uint32_t origin = (uint32_t)(traffic->keys[i] >> 32);
        gather_traffic(reader->gatherer, rank_of_process(reader, origin >> KIND_BITS),
                       (enum traffic_kind)(origin & ((1U << KIND_BITS) - 1)), (uint32_t)traffic->keys[i],
                       *(const struct volume *)tally_row(traffic, i));
    }
}

static void close_blocked(struct table_reader *reader, const struct recording *recording)
{
    for (guint i = 0; i < reader->file.blocked->len; i++) {
        const struct blocked_row *row = &g_array_index(reader->file.blocked, struct blocked_row, i);
        const struct mpi_rank *rank =
            rank_of_process(reader, g_array_index(recording->threads, struct thread, row->thread).process);
        if (!rank || (rank->has_finalised && rank->state == RANK_EXITED))
            continue;
        struct blocked_thread blocked = {
            .world = rank->world,
            .rank = rank->rank,
            .waited_ns = distance_ns(row->since_ns, row->until_ns),
            .has_peer = row->has_peer && row->peer >= PEER_ANY && row->peer <= INT32_MAX,
            .is_sending = row->is_sending != 0,
            .peer = (int32_t)CLAMP(row->peer, PEER_UNKNOWN, INT32_MAX),
            .tag = row->has_peer ? (int32_t)CLAMP(row->tag, TAG_ANY, INT32_MAX) : TAG_ANY,
        };
        uint32_t site = (uint32_t)row->site;
        g_array_append_val(reader->gatherer->mpi->blocked, blocked);
        g_array_append_val(reader->blocked_sites, site);
    }
}

static void end_file(void *data, const struct recording *recording, const char *host)
{
    struct table_reader *reader = data;
    close_ranks(reader, recording, host);
    close_calls(reader, recording);
    close_traffic(reader);
    close_blocked(reader, recording);
    file_tables_reset(&reader->file);
}

static void end_run(void *data, struct facts *facts)
{
    const struct table_reader *reader = data;
    struct mpi_profile *mpi = reader->gatherer->mpi;
    for (guint i = 0; i < mpi->sites->len; i++) {
        struct call_site *site = &gathered_site(reader->gatherer, i)->site;
        const struct source *source = tally_find(&reader->sources, tally_pair(site->caller, (uint32_t)site->address));
        if (source && source->file) {
            site->file = source->file;
            site->line = source->line;
        }
    }
    for (guint i = 0; i < mpi->blocked->len; i++)
        g_array_index(mpi->blocked, struct blocked_thread, i).site =
            gathered_site(reader->gatherer, g_array_index(reader->blocked_sites, uint32_t, i))->site;
    mpi_order_ranks(mpi);
    worlds_check(mpi, facts);
    mpi->is_whole = facts->is_whole;
}

struct profile_listener table_reader_listener(struct table_reader *reader)
{
    return (struct profile_listener){reader, add_row, NULL, end_file, end_run, {reader, add_site_times}};
}
