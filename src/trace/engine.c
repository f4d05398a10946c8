/* Setting up a pass, and taking it down. */
#include "trace/engine.h"

#include "trace/pe_messages.h"

#include <math.h>

enum {
    MIN_ACTORS_PER_WORKER = 32, /* with fewer, the workers would mostly wait for each other */
    /* What all actors together may do between two stalls, and the limits for each. */
    EPOCH_CALLS = 1 << 18,
    MIN_ALLOWANCE = 96,
    MAX_ALLOWANCE = 1 << 13,
    /* Sends that never complete are forgotten beyond this. */
    OPEN_SENDS = 1 << 20,
    MIN_OPEN_SENDS = 512,
};

#define MAX_COST_NS 1e6

static uint32_t count_own(const struct engine *engine)
{
    return (uint32_t)(engine->end_of_own - engine->first_own);
}

static uint32_t choose_worker_count(const struct engine *engine)
{
    if (engine->pass == PASS_DELIVERY || engine->trace->has_pes)
        return 1;
    if (engine->trace->options.cores > 0)
        return MAX(MIN((uint32_t)engine->trace->options.cores, count_own(engine)), 1);
    return MAX(MIN(crew_count_cores(), count_own(engine) / MIN_ACTORS_PER_WORKER), 1);
}

static struct worker *worker_new(struct engine *engine, uint32_t index)
{
    struct worker *worker = g_new(struct worker, 1);
    *worker = (struct worker){
        .engine = engine,
        .index = index,
        .first_woken = NO_INDEX,
        .turns = g_new(uint32_t, count_own(engine) / engine->worker_count + 1),
        .ready = g_new0(uint64_t, engine->actor_count / 64 + 1),
        .first_word = NO_INDEX,
        .slabs = g_ptr_array_new_with_free_func(g_free),
        .have_run = g_array_new(FALSE, FALSE, sizeof(uint32_t)),
        .outboxes = g_new0(GArray *, engine->worker_count + squad_size(engine->squad)),
        .inbox = g_ptr_array_new_with_free_func((GDestroyNotify)g_array_unref),
    };
    if (engine->pass == PASS_ANALYSIS)
        worker->books = books_of(engine->trace);
    return worker;
}

void worker_add_ties(struct worker *worker)
{
    struct tie *slab = g_new0(struct tie, SLAB_TIES);
    g_ptr_array_add(worker->slabs, slab);
    for (int i = SLAB_TIES; i-- > 0;)
        tie_release(worker, &slab[i]);
}

/* The first of MEMBER's actors. Each has as many as its share of the cores. */
static struct actor *first_of_member(const struct engine *engine, uint32_t member)
{
    uint64_t before = 0, all = 0;
    for (uint32_t i = 0; i < squad_size(engine->squad); i++) {
        all += squad_cores(engine->squad, i);
        before += i < member ? squad_cores(engine->squad, i) : 0;
    }
    return &engine->actors[engine->actor_count * before / MAX(all, 1)];
}

static void assign_workers(struct engine *engine)
{
    engine->first_own = first_of_member(engine, squad_own_number(engine->squad));
    engine->end_of_own = first_of_member(engine, squad_own_number(engine->squad) + 1);
    engine->worker_count = choose_worker_count(engine);
    engine->workers = g_new(struct worker *, engine->worker_count);
    for (uint32_t i = 0; i < engine->worker_count; i++)
        engine->workers[i] = worker_new(engine, i);
    engine->abroad = g_new(struct worker, squad_size(engine->squad));
    for (uint32_t member = 0; member < squad_size(engine->squad); member++) {
        engine->abroad[member] = (struct worker){.engine = engine, .index = engine->worker_count + member};
        const struct actor *end = first_of_member(engine, member + 1);
        for (struct actor *actor = first_of_member(engine, member); actor < end; actor++)
            actor->worker = &engine->abroad[member];
    }
    for (uint64_t i = 0; i < count_own(engine); i++)
        engine->first_own[i].worker = engine->workers[i * engine->worker_count / count_own(engine)];
}

static void list_process(struct engine *engine, GArray *order, uint32_t process)
{
    if (process == NO_INDEX || !origin_of(engine->trace, process)->threads)
        return;
    engine->actor_of_process[process] = order->len;
    engine->strand_count += origin_of(engine->trace, process)->threads->len;
    g_array_append_val(order, process);
}

/* By world and rank, so that neighbours mostly share a worker, and ties are broken alike however the files are cut. */
static GArray *order_processes(struct engine *engine)
{
    const struct trace *trace = engine->trace;
    GArray *order = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    engine->actor_of_process = g_new(uint32_t, trace->processes->len);
    for (uint32_t i = 0; i < trace->processes->len; i++)
        engine->actor_of_process[i] = NO_INDEX;
    for (guint i = 0; i < trace->worlds->len; i++) {
        const struct world *world = &g_array_index(trace->worlds, struct world, i);
        for (int32_t rank = 0; rank < world->size; rank++)
            list_process(engine, order, world->processes[rank]);
    }
    for (uint32_t i = 0; i < trace->processes->len; i++)
        if (process_at(trace, i)->rank < 0)
            list_process(engine, order, i);
    return order;
}

static int64_t cost_of(double cost_ns)
{
    return cost_ns > 0 ? llround(fmin(cost_ns, MAX_COST_NS) * (1 << COST_SHIFT)) : 0;
}

static void set_up_strand(struct engine *engine, struct actor *actor, struct strand *strand, uint32_t thread)
{
    const struct thread_origin *origin = &g_array_index(engine->trace->threads, struct thread_origin, thread);
    bool is_main = thread == process_at(engine->trace, actor->span.process)->main_thread;
    strand->index = (uint32_t)(strand - engine->strands);
    strand->thread = engine->thread_of_strand[strand->index] = thread;
    pe_messages_admit(engine, strand);
    strand->call.cause = NO_MOMENT;
    strand->actor = engine->actor_of_strand[strand->index] = actor->index;
    strand->cursor = EVENT_CURSOR_OF(origin->stream);
    strand->cursor.window_bytes = event_cursor_window(engine->strand_count / squad_size(engine->squad));
    if (engine->pass == PASS_SURVEY && actor_is_own(engine, actor))
        engine->claimed_events += (double)trace_count_events(engine->trace, thread);
    strand->ledger = (struct ledger){
        .strand = strand->index, .is_main = is_main, .span = &actor->span, .books = &actor->worker->books};
    /* The threads of a process keep one pace, so only one thread's costs can be taken out. */
    if ((!is_main && actor->strand_count > 1) || engine->pass == PASS_SURVEY || engine->trace->options.keeps_overhead)
        return;
    strand->costs.inner = cost_of(origin->costs.call_inner_ns);
    strand->costs.outer = cost_of(origin->costs.call_outer_ns);
    strand->costs.repeat = cost_of(origin->costs.repeat_ns);
    strand->costs.function = cost_of(origin->costs.function_ns);
    strand->costs.takes_pauses = true;
}

static void set_up_actor(struct engine *engine, uint32_t index, uint32_t process, struct strand *strands)
{
    const struct trace *trace = engine->trace;
    const struct process_origin *origin = origin_of(trace, process);
    const struct trace_process *definition = process_at(trace, process);
    struct actor *actor = &engine->actors[index];
    *actor = (struct actor){
        .index = index,
        .rank = definition->rank,
        .worker = actor->worker,
        .strands = strands,
        .strand_count = origin->threads->len,
        .source = source_of(trace, process),
        .world = definition->rank >= 0 ? &g_array_index(trace->worlds, struct world, definition->world) : NULL,
        .cancels = origin->cancels->len > 0 ? origin->cancels : NULL,
        .resumed_ns = INT64_MIN,
        .span = {.process = process, .is_open = true, .end = NO_MOMENT},
    };
    for (uint32_t i = 0; i < actor->strand_count; i++)
        set_up_strand(engine, actor, &strands[i], g_array_index(origin->threads, uint32_t, i));
    if (actor_is_own(engine, actor))
        actor_enqueue(actor);
}

/* An actor's seats are by communicator key: the index and the place with the side, and the next sequence number. */
static void seat_members(struct engine *engine)
{
    const struct trace *trace = engine->trace;
    engine->assemblies = g_new0(struct assembly, trace->definitions.communicators->len);
    for (guint i = 0; i < trace->memberships->len; i++) {
        const struct membership *member = &g_array_index(trace->memberships, struct membership, i);
        if (member->communicator == NO_INDEX || engine->actor_of_process[member->process] == NO_INDEX)
            continue;
        struct actor *actor = &engine->actors[engine->actor_of_process[member->process]];
        engine->assemblies[member->communicator].worker = actor->worker->index;
        engine->assemblies[member->communicator].has_two_groups =
            communicator_at(trace, member->communicator)->groups[1];
        engine->assemblies[member->communicator].present[member->row.side]++;
        if (actor_is_own(engine, actor))
            map_get(&actor->seats, key_of((uint64_t)member->row.communicator))->numbers[0] =
                (int64_t)tally_pair(member->communicator, (uint32_t)(member->row.place << 1 | member->row.side));
    }
}

struct engine *engine_new(struct trace *trace, enum pass pass)
{
    struct engine *engine = g_new(struct engine, 1);
    *engine = (struct engine){.trace = trace, .pass = pass, .epoch = 1};
    engine->witness = pass == PASS_ANALYSIS ? trace->options.witness : NULL;
    engine->squad = pass != PASS_DELIVERY ? trace->squad : NULL;
    engine->post.own_number = squad_own_number(engine->squad);
    g_autoptr(GArray) order = order_processes(engine);
    engine->actor_count = order->len;
    engine->allowance = CLAMP(EPOCH_CALLS / MAX(order->len, 1), MIN_ALLOWANCE, MAX_ALLOWANCE);
    engine->max_open_sends = MAX(OPEN_SENDS / MAX(order->len, 1), MIN_OPEN_SENDS);
    engine->actors = g_new0(struct actor, engine->actor_count + 1);
    assign_workers(engine);
    engine->strands = g_new0(struct strand, engine->strand_count);
    engine->actor_of_strand = g_new(uint32_t, engine->strand_count);
    engine->thread_of_strand = g_new(uint32_t, engine->strand_count);
    for (uint32_t i = 0, strand = 0; i < engine->actor_count; strand += engine->actors[i++].strand_count)
        set_up_actor(engine, i, g_array_index(order, uint32_t, i), &engine->strands[strand]);
    for (int state = ACTOR_PAUSED; state < ACTOR_FINISHED; state++)
        engine->waiting[state] = heap_of(engine->actor_count);
    seat_members(engine);
    return engine;
}

int64_t engine_count(const struct engine *engine, enum count_kind kind)
{
    int64_t count = 0;
    for (uint32_t i = 0; i < engine->worker_count; i++)
        count += engine->workers[i]->counts[kind];
    return count;
}

static void worker_free(struct worker *worker)
{
    for (uint32_t i = 0; i < worker->engine->worker_count + squad_size(worker->engine->squad); i++)
        g_clear_pointer(&worker->outboxes[i], g_array_unref);
    books_clear(&worker->books);
    evidence_clear(&worker->evidence);
    g_ptr_array_unref(worker->slabs);
    g_array_unref(worker->have_run);
    g_free((void *)worker->outboxes);
    g_ptr_array_unref(worker->inbox);
    g_free(worker->sightings.each);
    g_free(worker->turns);
    g_free(worker->ready);
    g_free(worker);
}

void engine_free(struct engine *engine)
{
    for (uint32_t i = 0; i < engine->worker_count; i++)
        collectives_abandon(engine->workers[i]);
    for (uint32_t i = 0; i < engine->worker_count; i++)
        worker_free(engine->workers[i]);
    for (uint32_t i = 0; i < engine->strand_count; i++) {
        struct strand *strand = &engine->strands[i];
        event_cursor_close(&strand->cursor);
        ledger_clear(&strand->ledger);
        g_free(strand->buffer.events);
        g_free(strand->frames);
        g_free(strand->matches);
    }
    for (uint32_t i = 0; i < engine->actor_count; i++) {
        struct actor *actor = &engine->actors[i];
        struct map *maps[] = {&actor->requests, &actor->channels, &actor->seats, &actor->foreseen,
                              &actor->span.traffic};
        for (size_t j = 0; j < G_N_ELEMENTS(maps); j++)
            map_clear(maps[j]);
        heap_clear(&actor->order);
    }
    for (int state = ACTOR_PAUSED; state < ACTOR_FINISHED; state++)
        heap_clear(&engine->waiting[state]);
    map_clear(&engine->strand_of_pe);
    map_clear(&engine->pe_channels);
    nursery_clear(&engine->survivors);
    path_post_clear(&engine->post);
    g_free(engine->abroad);
    delivery_free(engine->delivery);
    g_free(engine->actors);
    g_free(engine->strands);
    g_free((void *)engine->workers);
    g_free(engine->actor_of_process);
    g_free(engine->actor_of_strand);
    g_free(engine->thread_of_strand);
    g_free(engine->assemblies);
    g_free(engine);
}
