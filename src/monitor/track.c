#include "monitor/track.h"

#include "monitor/burst.h"
#include "monitor/charm.h"
#include "monitor/gpu.h"
#include "monitor/heartbeat.h"
#include "monitor/sites.h"
#include "monitor/stream.h"
#include "monitor/teams.h"

#include <math.h>

enum {
    SHORT_CALL_NS = 1000,
    UNREST_COMMITS = 2, /* a call that was just beginning or ending at one commit shows at the next */
};

/* One function's running sums in one thread. */
struct sums {
    uint64_t calls, timed_calls;
    int64_t total_ticks;
    uint32_t cut_calls;
    double untimed_ticks, untimed_variance;
};

struct tally {
    uint32_t slot;
    uint32_t last_node; /* 0 for none */
    uint64_t timed_calls, untimed_calls;
    int64_t steady_ticks;
    uint32_t steady_calls;
    struct burst_estimate estimate;
    struct sums committed;
};

struct node_state {
    uint32_t path, caller, function; /* all 0 for a node that stands for nothing */
    uint32_t earlier_node;           /* of the same tally */
    uint64_t committed_calls;
    int64_t committed_ticks;
};

struct shape_state {
    uint64_t committed_calls;
    int64_t committed_ticks;
};

struct track *track_new(struct process *process, pid_t tid, uint64_t start_ticks)
{
    struct track *track = g_new0(struct track, 1);
    track->process = process;
    track->tid = tid;
    track->start_ticks = track->read_ticks = process->threads_seen == 0 ? process->start_ticks : start_ticks;
    track->counts = g_array_new(FALSE, TRUE, sizeof(uint64_t));
    track->tally_numbers = g_array_new(FALSE, TRUE, sizeof(uint32_t));
    track->tallies = g_array_new(FALSE, TRUE, sizeof(struct tally));
    track->unrest = g_array_new(FALSE, TRUE, sizeof(uint8_t));
    track->nodes = g_array_set_size(g_array_new(FALSE, TRUE, sizeof(struct node_state)), 1);
    track->shapes = g_array_new(FALSE, TRUE, sizeof(struct shape_state));
    track->number = process->threads_seen++;
    g_ptr_array_add(process->tracks, track);
    return track;
}

void track_free(struct track *track)
{
    g_array_unref(track->counts);
    g_array_unref(track->tally_numbers);
    g_array_unref(track->tallies);
    g_array_unref(track->unrest);
    g_clear_pointer(&track->slots_by_function, g_hash_table_unref);
    g_array_unref(track->nodes);
    g_array_unref(track->shapes);
    g_clear_pointer(&track->samples, g_hash_table_unref);
    sites_free(track->sites);
    teams_free(track->teams);
    charm_free(track->charm);
    stream_free(track->stream);
    g_free(track);
}

static int64_t span_ns(const struct track *track, int64_t ticks)
{
    return tick_clock_span_ns(&track->process->session->clock, ticks);
}

/* Its tally, which is about to change. */
static struct tally *tally_for(struct track *track, uint32_t slot)
{
    if (slot >= track->tally_numbers->len)
        g_array_set_size(track->tally_numbers, slot + 1);
    uint32_t *number = &g_array_index(track->tally_numbers, uint32_t, slot);
    if (*number == 0) {
        g_array_append_val(track->tallies, ((struct tally){.slot = slot}));
        *number = track->tallies->len;
        g_array_set_size(track->unrest, *number);
    }
    g_array_index(track->unrest, uint8_t, *number - 1) = UNREST_COMMITS;
    return &g_array_index(track->tallies, struct tally, *number - 1);
}

static void read_timing(struct track *track, struct tally *tally, uint64_t calls, uint64_t stretch_ticks)
{
    struct timing timing = track->block->timings[tally->slot];
    track->timed_calls += timing.timed_calls - tally->timed_calls;
    tally->timed_calls = timing.timed_calls;

    int64_t steady_ticks = timing.steady_ticks - tally->steady_ticks;
    if (timing.steady_calls != tally->steady_calls)
        burst_observe(&tally->estimate, timing.steady_calls - tally->steady_calls, (double)steady_ticks);
    tally->steady_calls = timing.steady_calls;
    tally->steady_ticks = timing.steady_ticks;

    /* A call is counted a moment before it is timed, so one seems untimed now and then. */
    uint64_t untimed_calls = calls > timing.timed_calls + 1 ? calls - timing.timed_calls : 0;
    if (untimed_calls > tally->untimed_calls) {
        burst_extrapolate(&tally->estimate, untimed_calls - tally->untimed_calls,
                          (double)stretch_ticks - (double)steady_ticks,
                          SHORT_CALL_NS / track->process->session->clock.ns_per_tick);
        tally->untimed_calls = untimed_calls;
    }
}

void track_read(struct track *track, uint64_t now_ticks)
{
    if (track->block == NULL)
        return;
    uint32_t slot_count = MIN(SHARED_LOAD(track->process->block->slot_count), SLOTS_MAX - 1) + 1;
    if (slot_count > track->counts->len)
        g_array_set_size(track->counts, slot_count);
    uint64_t *seen = (uint64_t *)(void *)track->counts->data;
    uint64_t stretch_ticks = now_ticks > track->read_ticks ? now_ticks - track->read_ticks : 0;
    track->read_ticks = now_ticks;

    for (uint32_t slot = 1; slot < slot_count; slot++) {
        uint64_t calls = SHARED_LOAD(track->block->counts[slot]);
        struct probed *probed = calls != seen[slot] ? process_probed(track->process, slot) : NULL;
        if (probed == NULL)
            continue;
        uint64_t fresh = calls - seen[slot];
        seen[slot] = calls;
        track->calls += fresh;
        heartbeat_wake(track->process, slot);
        probed->beat_calls += fresh;
        probed->beat_calls_busiest = MAX(probed->beat_calls_busiest, fresh);
        read_timing(track, tally_for(track, slot), calls, stretch_ticks);
    }
}

static struct node_state *node_at(const struct track *track, uint32_t index)
{
    return &g_array_index(track->nodes, struct node_state, index);
}

/* Callers within the C library (start_thread, qsort's helpers) would only lengthen every path. */
static uint32_t caller_at(const struct track *track, uint64_t return_address)
{
    struct location location = space_locate(track->process->space, return_address - 1, false);
    if (location.function == IMAGE_NO_FUNCTION || location.binary->kind == MODULE_C_LIBRARY ||
        location.binary->kind == MODULE_FORBIDDEN)
        return 0;
    return catalogue_function(track->process->session->catalogue, location.binary, location.function);
}

void track_resolve_nodes(struct track *track)
{
    struct catalogue *catalogue = track->process->session->catalogue;
    uint32_t count = track->block != NULL ? MIN(SHARED_LOAD(track->block->node_count), NODES_MAX) : 0;
    for (uint32_t index = track->nodes->len; index < count; index++) {
        const struct node *node = &track->block->nodes[index];
        uint32_t slot = node->slot, parent_index = node->parent;
        const struct probed *probed = process_probed(track->process, slot);
        struct node_state state = {0};
        if (probed != NULL && parent_index < index) {
            const struct node_state *parent = node_at(track, parent_index);
            bool is_tail_call = space_is_thunk(track->process->space, node->return_address);
            state.function = probed->function;
            state.caller = is_tail_call ? 0 : caller_at(track, node->return_address);
            if (state.caller == 0)
                state.caller = parent->function;
            state.path =
                catalogue_path(catalogue, catalogue_path(catalogue, parent->path, state.caller), state.function);
            struct tally *tally = tally_for(track, slot); /* a call that was running at a fork has no count */
            state.earlier_node = tally->last_node;
            tally->last_node = index;
        }
        g_array_append_val(track->nodes, state);
    }
}

int64_t track_node_path(const struct track *track, uint32_t node)
{
    return node < track->nodes->len ? (int64_t)node_at(track, node)->path : -1;
}

int64_t track_latest_path(struct track *track, uint32_t function)
{
    if (track->slots_by_function == NULL)
        track->slots_by_function = g_hash_table_new(NULL, NULL);
    for (; track->indexed_tallies < track->tallies->len; track->indexed_tallies++) {
        uint32_t slot = g_array_index(track->tallies, struct tally, track->indexed_tallies).slot;
        gpointer key = GUINT_TO_POINTER(g_array_index(track->process->probed, struct probed, slot).function);
        if (!g_hash_table_contains(track->slots_by_function, key))
            g_hash_table_insert(track->slots_by_function, key, GUINT_TO_POINTER(slot));
    }
    uint32_t slot = GPOINTER_TO_UINT(g_hash_table_lookup(track->slots_by_function, GUINT_TO_POINTER(function)));
    uint32_t node = slot != 0 ? track->block->timings[slot].last_node : 0;
    return node != 0 ? track_node_path(track, node) : -1;
}

/* Returns whether a timed call is running. */
static bool write_calls(struct track *track, struct tally *tally, struct batch *rows, uint64_t own_now,
                        enum track_writing writing)
{
    struct timing timing = track->block->timings[tally->slot];
    uint64_t calls = tally->slot < track->counts->len ? g_array_index(track->counts, uint64_t, tally->slot) : 0;
    uint64_t least = ~timing.min_ticks_inverted, greatest = timing.max_ticks;
    struct sums now = {calls,
                       MIN(timing.timed_calls, calls),
                       timing.total_ticks,
                       timing.cut_calls,
                       tally->estimate.time,
                       tally->estimate.variance};
    if (timing.open_calls > 0) {
        int64_t open_ticks = MAX((int64_t)(own_now - timing.open_since), 0);
        now.total_ticks += open_ticks;
        if (writing == TRACK_FINAL && calls > 0) {
            least = MIN(least, (uint64_t)open_ticks);
            greatest = MAX(greatest, (uint64_t)open_ticks);
        }
    }

    const struct sums *before = &tally->committed;
    uint32_t function = g_array_index(track->process->probed, struct probed, tally->slot).function;
    double ns_per_tick = track->process->session->clock.ns_per_tick;
    if (now.calls != before->calls || now.timed_calls != before->timed_calls ||
        now.total_ticks != before->total_ticks || now.cut_calls != before->cut_calls)
        batch_add(rows, TABLE_CALLS,
                  &(struct calls_row){.thread = track->id,
                                      .function = function,
                                      .calls = (int64_t)(now.calls - before->calls),
                                      .timed_calls = (int64_t)(now.timed_calls - before->timed_calls),
                                      .total_ns = span_ns(track, now.total_ticks - before->total_ticks),
                                      .min_ns = least == UINT64_MAX ? -1 : span_ns(track, (int64_t)least),
                                      .max_ns = least == UINT64_MAX ? -1 : span_ns(track, (int64_t)greatest),
                                      .cut_calls = now.cut_calls - before->cut_calls,
                                      .untimed_ns = llround((now.untimed_ticks - before->untimed_ticks) * ns_per_tick),
                                      .untimed_variance_ns2 = (now.untimed_variance - before->untimed_variance) *
                                                              ns_per_tick * ns_per_tick});
    if (writing != TRACK_PREVIEW) {
        catalogue_weigh_total(track->process->session->catalogue, function,
                              span_ns(track, now.total_ticks - before->total_ticks));
        tally->committed = now;
    }
    return timing.open_calls > 0;
}

static void write_node(struct track *track, uint32_t index, int64_t ticks, struct batch *rows, bool commit)
{
    struct node_state *state = node_at(track, index);
    uint64_t calls = track->block->nodes[index].calls;
    int64_t fresh_calls = (int64_t)(calls - state->committed_calls);
    if (state->function == 0 || (fresh_calls == 0 && ticks == state->committed_ticks))
        return;
    int64_t fresh_ns = span_ns(track, ticks - state->committed_ticks);
    batch_add(rows, TABLE_PATH_TIME, &(struct path_time_row){track->id, state->path, fresh_calls, fresh_ns});
    if (fresh_calls != 0)
        batch_add(rows, TABLE_EDGE, &(struct edge_row){state->caller, state->function, fresh_calls});
    if (commit) {
        catalogue_weigh(track->process->session->catalogue, state->function, fresh_ns);
        state->committed_calls = calls;
        state->committed_ticks = ticks;
    }
}

/* The thread may be running. Reading the innermost node's time before the switch time never counts a stretch twice. */
static void write_nodes(struct track *track, const struct tally *tally, struct batch *rows, uint64_t now_ticks,
                        bool commit)
{
    const struct thread_block *block = track->block;
    for (uint32_t index = tally->last_node; index != 0; index = node_at(track, index)->earlier_node) {
        int64_t ticks = SHARED_LOAD(block->nodes[index].exclusive_ticks);
        if (index == SHARED_LOAD(block->node))
            ticks += MAX((int64_t)(now_ticks - SHARED_LOAD(block->switched_at)), 0);
        write_node(track, index, ticks, rows, commit);
    }
}

/* Most functions have long ceased to be called, and are not looked at. */
static void write_functions(struct track *track, struct batch *rows, uint64_t now_ticks, enum track_writing writing)
{
    uint64_t own_now = now_ticks - SHARED_LOAD(track->block->paused_ticks);
    for (guint i = 0; i < track->tallies->len; i++) {
        uint8_t *unrest = &g_array_index(track->unrest, uint8_t, i);
        if (*unrest == 0 && writing != TRACK_FINAL)
            continue;
        struct tally *tally = &g_array_index(track->tallies, struct tally, i);
        bool is_running = write_calls(track, tally, rows, own_now, writing);
        write_nodes(track, tally, rows, now_ticks, writing != TRACK_PREVIEW);
        if (writing == TRACK_COMMIT)
            *unrest = is_running ? UNREST_COMMITS : *unrest - 1;
    }
}

static void write_shapes(struct track *track, struct batch *rows, bool commit)
{
    g_array_set_size(track->shapes, MAX(MIN(SHARED_LOAD(track->block->shape_count), SHAPES_MAX), track->shapes->len));
    for (guint i = 0; i < track->shapes->len; i++) {
        struct shape shape = track->block->shapes[i];
        struct shape_state *state = &g_array_index(track->shapes, struct shape_state, i);
        const struct probed *probed = process_probed(track->process, (uint16_t)shape.key);
        if (probed == NULL || (shape.calls == state->committed_calls && shape.ticks == state->committed_ticks))
            continue;
        batch_add(rows, TABLE_SHAPE,
                  &(struct shape_row){probed->function, shape.low[0], shape.low[1], shape.low[2], shape.high[0],
                                      shape.high[1], shape.high[2], (int64_t)(shape.calls - state->committed_calls),
                                      span_ns(track, shape.ticks - state->committed_ticks)});
        if (commit)
            *state = (struct shape_state){shape.calls, shape.ticks};
    }
}

static void write_samples(struct track *track, struct batch *rows, bool commit)
{
    GHashTableIter iterator;
    gpointer row;
    g_hash_table_iter_init(&iterator, track->samples);
    while (g_hash_table_iter_next(&iterator, &row, NULL)) {
        ((struct sample_row *)row)->thread = track->id;
        batch_add(rows, TABLE_SAMPLE, row);
    }
    if (commit)
        g_clear_pointer(&track->samples, g_hash_table_unref);
}

/* What the thread's own clock leaves out is the probes' cost in a tight loop; the rest goes by their number. */
double track_timing_s(const struct track *track)
{
    if (track->block == NULL)
        return 0;
    const struct probe_costs *costs = &track->process->block->costs;
    double s_per_tick = track->process->session->clock.ns_per_tick * 1e-9;
    double beyond_s = process_timed_cost_s(track->process) - (costs->inner_ticks + costs->outer_ticks) * s_per_tick;
    return (double)(int64_t)(track->block->paused_ticks - track->block->loading_ticks) * s_per_tick +
           (double)track->timed_calls * beyond_s;
}

double track_counting_s(const struct track *track)
{
    return fmax((double)track->calls - (double)track->timed_calls, 0) * process_counted_cost_s(track->process);
}

double track_loading_s(const struct track *track)
{
    return track->block != NULL ? (double)span_ns(track, (int64_t)track->block->loading_ticks) * 1e-9 : 0;
}

static void write_thread_time(struct track *track, struct batch *rows, uint64_t now_ticks, bool commit)
{
    int64_t sampling_ticks = track->sampler != NULL ? (int64_t)(now_ticks - track->sampling_since) : 0;
    struct thread_time_row now = {.alive_ns = span_ns(track, MAX((int64_t)(now_ticks - track->start_ticks), 0)),
                                  .sampled_ns = span_ns(track, (int64_t)track->sampled_ticks + MAX(sampling_ticks, 0)),
                                  .timing_cost_ns = llround(track_timing_s(track) * 1e9),
                                  .counting_cost_ns = llround(track_counting_s(track) * 1e9),
                                  .sampling_cost_ns = track->sampling_cost_ns,
                                  .loading_cost_ns = llround(track_loading_s(track) * 1e9),
                                  .wrapping_cost_ns =
                                      llround((sites_cost_s(track) + teams_cost_s(track) + charm_cost_s(track) +
                                               (track->number == 0 ? gpu_cost_s(track->process) : 0)) *
                                              1e9),
                                  .polling_cost_ns = llround(sites_polling_cost_s(track) * 1e9)};
    const struct thread_time_row *before = &track->committed;
    batch_add(rows, TABLE_THREAD_TIME,
              &(struct thread_time_row){
                  track->id, now.alive_ns - before->alive_ns, now.sampled_ns - before->sampled_ns,
                  now.timing_cost_ns - before->timing_cost_ns, now.counting_cost_ns - before->counting_cost_ns,
                  now.sampling_cost_ns - before->sampling_cost_ns, now.loading_cost_ns - before->loading_cost_ns,
                  now.wrapping_cost_ns - before->wrapping_cost_ns, now.polling_cost_ns - before->polling_cost_ns});
    if (commit)
        track->committed = now;
}

void track_identify(struct track *track)
{
    struct session *session = track->process->session;
    if (track->id != 0)
        return;
    track->id = ++session->thread_count;
    batch_add(recorder_events(session->recorder), TABLE_THREAD,
              &(struct thread_row){track->id, track->process->id, track->tid, track->number,
                                   tick_clock_point_ns(&session->clock, track->start_ticks)});
}

void track_write(struct track *track, struct batch *rows, uint64_t now_ticks, enum track_writing writing)
{
    bool commit = writing != TRACK_PREVIEW;
    if (track->id == 0 && track->block == NULL && track->samples == NULL)
        return;
    track_identify(track);
    if (track->block != NULL) {
        track_resolve_nodes(track);
        write_functions(track, rows, now_ticks, writing);
        write_shapes(track, rows, commit);
        sites_write(track, rows, now_ticks, writing);
        teams_write(track, rows, now_ticks, commit);
        charm_write(track, rows, now_ticks, commit);
    }
    if (track->samples != NULL)
        write_samples(track, rows, commit);
    write_thread_time(track, rows, now_ticks, commit);
}
