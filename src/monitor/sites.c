#include "monitor/sites.h"

#include "calls/calls.h"

#include <math.h>

/* In units of a timed probe's cost, which each process measures. docs/performance.md has what these rest on. */
static const double call_cost = 1, traced_call_cost = 1.2, repeat_cost = 0.2, traced_function_cost = 0.6;

enum {
    BLOCKED_NS = 100000000, /* a call that has lasted so long is worth showing live */
};

struct site_sums {
    uint64_t calls, untimed_calls, bytes, spread;
    int64_t ticks;
};

struct site_state {
    uint32_t id, caller;
    bool is_poll;
    struct site_sums committed;
    uint64_t sizes[SIZE_CLASS_COUNT];
};

struct sites {
    GArray *states;  /* by number */
    GArray *traffic; /* struct traffic as committed, by number */
    double cost_ticks, polling_cost_ticks;
    /* For telling since when a thread has done nothing but poll. */
    uint64_t other_calls, polling_since_ticks;
};

void sites_free(struct sites *sites)
{
    if (sites == NULL)
        return;
    g_array_unref(sites->states);
    g_array_unref(sites->traffic);
    g_free(sites);
}

struct wrapper_costs wrapper_costs_of(const struct process *process)
{
    const struct probe_costs *costs = &process->block->costs;
    double probe = costs->inner_ticks + costs->outer_ticks;
    double call = probe * (process->session->launch.traces ? traced_call_cost : call_cost);
    return (struct wrapper_costs){costs->clock_ticks, fmax(call - costs->clock_ticks, 0), probe * repeat_cost,
                                  probe * traced_function_cost};
}

static bool describe(const struct process *process, const struct site *site, struct call_description *description)
{
    const struct patched_module *module = space_patched(process->space, site->module);
    const struct image *image = module != NULL ? module->binary->image : NULL;
    uint32_t count, function = image != NULL ? image_function_at(image, site->entry) : IMAGE_NO_FUNCTION;
    for (unsigned alias = 0;
         function != IMAGE_NO_FUNCTION && alias < image_functions(image, &count)[function].name_count; alias++) {
        if (calls_describe(image_function_name(image, function, alias), description))
            return true;
    }
    return false;
}

static void define(struct process *process, const struct site *site, struct site_state *state)
{
    struct catalogue *catalogue = process->session->catalogue;
    struct call_description description;
    if (!describe(process, site, &description))
        return;
    state->is_poll = description.role == CALL_POLL;
    struct location location = space_locate(process->space, site->return_address - 1, true);
    if (location.binary != NULL)
        state->caller = catalogue_function(catalogue, location.binary, location.function);
    state->id = catalogue_site(catalogue, &(struct site_row){.name = description.name,
                                                             .role = description.role,
                                                             .function = state->caller,
                                                             .address = state->caller != 0 ? location.address : 0});
}

void sites_resolve(struct track *track)
{
    uint32_t count = track->block != NULL ? MIN(SHARED_LOAD(track->block->calls.site_count), SITES_MAX - 1) : 0;
    if (count == 0)
        return;
    if (track->sites == NULL) {
        track->sites = g_new0(struct sites, 1);
        track->sites->states = g_array_set_size(g_array_new(FALSE, TRUE, sizeof(struct site_state)), 1);
        track->sites->traffic = g_array_new(FALSE, TRUE, sizeof(struct traffic));
    }
    GArray *states = track->sites->states;
    for (uint32_t number = states->len; number <= count; number++) {
        g_array_set_size(states, number + 1);
        define(track->process, &track->block->calls.sites[number], &g_array_index(states, struct site_state, number));
    }
}

uint32_t sites_id(struct track *track, uint32_t number)
{
    if (track->sites == NULL || number >= track->sites->states->len)
        sites_resolve(track);
    bool exists = track->sites != NULL && number < track->sites->states->len;
    return exists ? g_array_index(track->sites->states, struct site_state, number).id : 0;
}

double sites_cost_s(const struct track *track)
{
    return track->sites != NULL ? track->sites->cost_ticks * track->process->session->clock.ns_per_tick * 1e-9 : 0;
}

double sites_polling_cost_s(const struct track *track)
{
    double ticks = track->sites != NULL ? track->sites->polling_cost_ticks : 0;
    return ticks * track->process->session->clock.ns_per_tick * 1e-9;
}

/* A call's time is added after its mark has gone, so reading in this order never counts it twice. */
static struct site_sums read_site(const struct call_block *block, uint32_t number, uint64_t now_ticks)
{
    const struct site *site = &block->sites[number];
    struct site_sums sums = {.ticks = SHARED_LOAD(site->ticks), .bytes = site->bytes, .spread = site->spread};
    uint32_t gap = site->gap, skip = site->skip;
    uint64_t unsettled = gap > skip ? gap - skip : 0, unsettled_ticks = unsettled * site->last_ticks;
    sums.calls = SHARED_LOAD(site->calls);
    sums.untimed_calls = MIN(site->untimed_calls + unsettled, sums.calls);
    sums.ticks += (int64_t)unsettled_ticks;
    sums.spread += (unsettled_ticks / SPREAD_UNIT_TICKS) * (unsettled_ticks / SPREAD_UNIT_TICKS);
    uint32_t mark = SHARED_LOAD(block->open.mark);
    if ((mark & MARK_TIMED) && (uint16_t)mark == number)
        sums.ticks += MAX((int64_t)(now_ticks - block->open.start_ticks), 0);
    sums.ticks = MAX(sums.ticks, 0);
    return sums;
}

static void write_sizes(const struct site *site, struct site_state *state, struct batch *rows, bool commit)
{
    for (int size_class = 0; size_class < SIZE_CLASS_COUNT; size_class++) {
        uint64_t count = site->sizes[size_class];
        if (count != state->sizes[size_class])
            batch_add(rows, TABLE_MESSAGE_SIZE,
                      &(struct message_size_row){state->id, size_class, (int64_t)(count - state->sizes[size_class])});
        if (commit)
            state->sizes[size_class] = count;
    }
}

static struct site_sums write_site(struct track *track, uint32_t number, struct batch *rows, uint64_t now_ticks,
                                   bool commit)
{
    const struct session *session = track->process->session;
    struct site_state *state = &g_array_index(track->sites->states, struct site_state, number);
    const struct site_sums now = read_site(&track->block->calls, number, now_ticks), before = state->committed;
    if (state->id == 0)
        return now;
    write_sizes(&track->block->calls.sites[number], state, rows, commit);
    if (memcmp(&now, &before, sizeof now) == 0)
        return now;
    int64_t calls = (int64_t)(now.calls - before.calls);
    int64_t time_ns = tick_clock_span_ns(&session->clock, now.ticks - before.ticks);
    double unit_ns = SPREAD_UNIT_TICKS * session->clock.ns_per_tick;
    batch_add(
        rows, TABLE_SITE_TIME,
        &(struct site_time_row){.thread = track->id,
                                .site = state->id,
                                .calls = calls,
                                .timed_calls = calls - (int64_t)(now.untimed_calls - before.untimed_calls),
                                .time_ns = time_ns,
                                .time_variance_ns2 = (double)(int64_t)(now.spread - before.spread) * unit_ns * unit_ns,
                                .bytes = (int64_t)(now.bytes - before.bytes)});
    if (commit && state->caller != 0)
        catalogue_weigh_total(session->catalogue, state->caller, time_ns);
    if (commit)
        state->committed = now;
    return now;
}

static void write_traffic(struct track *track, struct batch *rows, bool commit)
{
    const struct call_block *block = &track->block->calls;
    GArray *committed = track->sites->traffic;
    g_array_set_size(committed, MAX(MIN(SHARED_LOAD(block->traffic_count), TRAFFIC_MAX - 1) + 1, committed->len));
    for (guint number = 0; number < committed->len; number++) {
        struct traffic now = block->traffic[number], *before = &g_array_index(committed, struct traffic, number);
        if (now.count != before->count || now.bytes != before->bytes)
            batch_add(rows, TABLE_TRAFFIC,
                      &(struct traffic_row){track->process->id, number == 0 ? PEER_UNKNOWN : now.peer, now.kind,
                                            now.count - before->count, now.bytes - before->bytes});
        if (commit)
            *before = now;
    }
}

static void write_blocked(struct track *track, struct batch *rows, uint64_t now_ticks, bool is_final)
{
    const struct tick_clock *clock = &track->process->session->clock;
    const struct open_call *shared = &track->block->calls.open;
    uint32_t mark = SHARED_LOAD(shared->mark); /* first, as it is written last */
    const struct open_call open = {mark, shared->peer, shared->tag, shared->start_ticks};
    uint32_t site = sites_id(track, (uint16_t)open.mark);
    if (site == 0 || !(open.mark & (MARK_INSIDE | MARK_POLLED)))
        return;
    uint64_t since_ticks = open.mark & MARK_TIMED ? open.start_ticks : track->sites->polling_since_ticks;
    struct blocked_row row = {.thread = track->id,
                              .site = site,
                              .since_ns = tick_clock_point_ns(clock, MIN(since_ticks, now_ticks)),
                              .until_ns = tick_clock_point_ns(clock, now_ticks),
                              .is_final = is_final};
    if (open.mark & MARK_PEER) {
        row.has_peer = true;
        row.peer = open.peer;
        row.tag = open.tag;
        row.is_sending = (open.mark & MARK_SENDING) != 0;
    }
    /* A thread that polled in vain long ago has gone on to other things. */
    uint64_t polled_ticks = track->block->calls.sites[(uint16_t)open.mark % SITES_MAX].timed_at;
    bool is_current =
        (open.mark & MARK_INSIDE) || tick_clock_span_ns(clock, (int64_t)(now_ticks - polled_ticks)) < 10 * BLOCKED_NS;
    if (is_current && ((is_final && (open.mark & MARK_INSIDE)) || row.until_ns - row.since_ns >= BLOCKED_NS))
        batch_add(rows, TABLE_BLOCKED, &row);
}

static void write_rank(struct track *track)
{
    static const char *const libraries[] = {
        [LIBRARY_OPEN_MPI] = "Open MPI", [LIBRARY_MPICH] = "MPICH", [LIBRARY_SHMEM] = "OpenSHMEM"};
    struct process *process = track->process;
    const struct tick_clock *clock = &process->session->clock;
    struct batch *events = recorder_events(process->session->recorder);
    const struct rank_block *rank = &process->block->rank;
    uint32_t library = SHARED_LOAD(rank->library);
    if (!process->is_rank && library != LIBRARY_NONE && library < G_N_ELEMENTS(libraries) &&
        rank->thread == track->block_index) {
        process->is_rank = true;
        batch_add(events, TABLE_RANK,
                  &(struct rank_row){process->id, track->id, rank->rank, rank->size, (int64_t)rank->job,
                                     libraries[library], tick_clock_point_ns(clock, rank->init_ticks)});
    }
    uint64_t finalize_ticks = SHARED_LOAD(rank->finalize_ticks);
    if (process->is_rank && finalize_ticks != process->finalize_ticks)
        batch_add(events, TABLE_RANK_END,
                  &(struct rank_end_row){process->id, tick_clock_point_ns(clock, finalize_ticks)});
    process->finalize_ticks = process->is_rank ? finalize_ticks : 0;
}

void sites_write(struct track *track, struct batch *rows, uint64_t now_ticks, enum track_writing writing)
{
    sites_resolve(track);
    struct sites *sites = track->sites;
    if (sites == NULL)
        return;
    bool commit = writing != TRACK_PREVIEW;
    struct wrapper_costs costs = wrapper_costs_of(track->process);
    uint64_t other_calls = 0;
    sites->cost_ticks = sites->polling_cost_ticks = 0;
    for (uint32_t number = 1; number < sites->states->len; number++) {
        struct site_sums sums = write_site(track, number, rows, now_ticks, commit);
        double cost_ticks = (double)(sums.calls - sums.untimed_calls) * (costs.call_inner + costs.call_outer) +
                            (double)sums.untimed_calls * costs.repeat;
        sites->cost_ticks += cost_ticks;
        sites->polling_cost_ticks += g_array_index(sites->states, struct site_state, number).is_poll ? cost_ticks : 0;
        other_calls += track->block->calls.sites[number].timed_at == 0 ? sums.calls : 0;
    }
    if (other_calls != sites->other_calls || sites->polling_since_ticks == 0)
        sites->polling_since_ticks = now_ticks;
    sites->other_calls = other_calls;
    write_traffic(track, rows, commit);
    write_blocked(track, rows, now_ticks, writing == TRACK_FINAL);
    write_rank(track);
}
