/* What happens when no actor can go on. In a squad, the leader is told of all actors and decides for all. */
#include "trace/pe_messages.h"

enum {
    /* With a backlog beyond this, only the earliest actor goes on. */
    ORDERLY_BACKLOG = 1 << 15,
    ORDERLY_BACKLOG_PER_ACTOR = 32,
    /* Beyond this, causes that are overdue are given up; beyond twice as much, the backlog is dropped. */
    LARGE_BACKLOG = 1 << 19,
    MAX_EXCHANGE_BACKLOG = 1 << 23, /* it is larger by what an exchange of all with all needs, up to this */
};

/* Of an actor that has run since the last stall. */
struct standing {
    int64_t time_ns;
    uint32_t actor, awaited_sender;
    uint32_t state, follows_loss;
};

struct load {
    int64_t backlog;
    uint64_t new_path_bytes;
};

enum remedy {
    REMEDY_NONE, /* all have finished */
    REMEDY_EVICT,
    REMEDY_NEW_EPOCH,
    /* For one actor: */
    REMEDY_GIVE_UP,
    REMEDY_RELEASE,
    REMEDY_ALLOW,
};

struct decision {
    uint32_t remedy, actor;
    uint32_t is_hopeless, collects;
};

static struct standing standing_of(const struct actor *actor)
{
    const struct tie *awaited = actor->state == ACTOR_BLOCKED ? actor->awaited : NULL;
    bool has_sender = awaited && awaited->kind != EVENT_COLLECTIVE && !awaited->is_between_pes;
    return (struct standing){
        .time_ns = actor->state == ACTOR_PAUSED ? actor->pace.time_ns : actor->waits_until_ns,
        .actor = actor->index,
        .awaited_sender = has_sender ? actor_of_rank(actor, (int32_t)key_first(awaited->channel))->index : NO_INDEX,
        .state = actor->state,
        .follows_loss = actor->follows_loss,
    };
}

static void note_standing(struct engine *engine, struct standing standing)
{
    struct actor *actor = &engine->actors[standing.actor];
    actor->state = standing.state;
    actor->follows_loss = standing.follows_loss;
    actor->awaited_sender = standing.awaited_sender;
    actor->has_run = false;
    for (enum actor_state state = ACTOR_PAUSED; state < ACTOR_FINISHED; state++)
        if (state == actor->state)
            heap_set(&engine->waiting[state], actor->index, standing.time_ns);
        else
            heap_remove(&engine->waiting[state], actor->index);
}

/* They go into PARCEL too, if that is not NULL. */
static void note_own_standings(struct engine *engine, GByteArray *parcel)
{
    for (uint32_t i = 0; i < engine->worker_count; i++) {
        GArray *have_run = engine->workers[i]->have_run;
        for (guint j = 0; j < have_run->len; j++) {
            struct standing standing = standing_of(&engine->actors[g_array_index(have_run, uint32_t, j)]);
            note_standing(engine, standing);
            if (parcel)
                PARCEL_PUT(parcel, standing);
        }
        g_array_set_size(have_run, 0);
    }
}

/* The trace is so unbalanced that what waits for its other end would fill the memory. */
static void evict_backlog(struct engine *engine)
{
    for (struct actor *actor = engine->first_own; actor < engine->end_of_own; actor++)
        messages_drop_unreceived(actor, true);
    for (uint32_t i = 0; i < engine->actor_count; i++)
        engine->actors[i].follows_loss = true;
    for (uint32_t i = 0; i < engine->worker_count; i++)
        collectives_abandon(engine->workers[i]);
    pe_messages_drop_unreceived(engine);
}

static bool awaits_pe(const struct actor *actor)
{
    return actor->awaited && actor->awaited->is_between_pes;
}

/* Whether the sender that ACTOR waits for has ended, or events were lost between them. */
static bool is_hopeless(const struct engine *engine, const struct actor *actor)
{
    if (awaits_pe(actor))
        return pe_message_is_hopeless(actor);
    if (actor->awaited_sender == NO_INDEX)
        return false;
    const struct actor *sender = &engine->actors[actor->awaited_sender];
    return sender->state == ACTOR_FINISHED || sender->follows_loss || actor->follows_loss;
}

static int64_t earliest_ns(const struct heap *heap)
{
    return heap->count > 0 ? heap->entries[0].key : INT64_MAX;
}

/*
 * The earliest of the unsure can be told that nothing has caused its end, once no paused actor is earlier: all that is
 * still to come follows from one of them, and so is later.
 */
static struct decision decide(struct engine *engine, int64_t backlog)
{
    const struct heap *paused = &engine->waiting[ACTOR_PAUSED], *blocked = &engine->waiting[ACTOR_BLOCKED];
    const struct heap *unsure = &engine->waiting[ACTOR_UNSURE];
    int64_t others_ns = MIN(earliest_ns(unsure), earliest_ns(paused)), actors = engine->actor_count;
    int64_t large_backlog = LARGE_BACKLOG + MIN(actors * actors / 2, MAX_EXCHANGE_BACKLOG);
    int64_t *counts = engine->workers[0]->counts;
    if (others_ns == INT64_MAX && blocked->count == 0)
        return (struct decision){.remedy = REMEDY_NONE};
    if (backlog > 2 * large_backlog) {
        counts[COUNT_EVICTIONS]++;
        return (struct decision){.remedy = REMEDY_EVICT};
    }
    const struct actor *overdue = earliest_ns(blocked) < others_ns ? &engine->actors[blocked->entries[0].number] : NULL;
    if (overdue && (others_ns == INT64_MAX || backlog > large_backlog || is_hopeless(engine, overdue))) {
        counts[COUNT_CYCLES] += !is_hopeless(engine, overdue) && !awaits_pe(overdue);
        return (struct decision){REMEDY_GIVE_UP, overdue->index, is_hopeless(engine, overdue), false};
    }
    if (paused->count > 0 && backlog <= ORDERLY_BACKLOG + ORDERLY_BACKLOG_PER_ACTOR * actors)
        return (struct decision){.remedy = REMEDY_NEW_EPOCH};
    if (earliest_ns(unsure) <= earliest_ns(paused))
        return (struct decision){.remedy = REMEDY_RELEASE, .actor = unsure->entries[0].number};
    return (struct decision){.remedy = REMEDY_ALLOW, .actor = paused->entries[0].number};
}

static void hear_followers(struct engine *engine, struct load *all)
{
    FOR_EACH_FOLLOWER (member, engine->squad) {
        g_autoptr(GByteArray) parcel = g_byte_array_new();
        squad_receive(engine->squad, member, SQUAD_MAIN_LINE, parcel);
        struct unpacking from = parcel_open(parcel);
        struct load load;
        PARCEL_TAKE(&from, load);
        *all = (struct load){all->backlog + load.backlog, all->new_path_bytes + load.new_path_bytes};
        for (struct standing standing; from.left > 0; note_standing(engine, standing))
            PARCEL_TAKE(&from, standing);
    }
}

static struct decision agree(struct engine *engine)
{
    struct load load = {engine_count(engine, COUNT_BACKLOG), paths_new_bytes(engine)};
    struct decision decision = {0};
    if (squad_leads(engine->squad)) {
        note_own_standings(engine, NULL);
        hear_followers(engine, &load);
        decision = decide(engine, load.backlog);
        decision.collects = paths_are_due(engine, load.new_path_bytes);
    } else {
        g_autoptr(GByteArray) parcel = g_byte_array_new();
        PARCEL_PUT(parcel, load);
        note_own_standings(engine, parcel);
        squad_send(engine->squad, SQUAD_LEADER, SQUAD_MAIN_LINE, parcel);
    }
    if (engine->squad && !squad_share(engine->squad, &decision, sizeof decision))
        return (struct decision){.remedy = REMEDY_NONE};
    return decision;
}

static void begin_epoch(struct engine *engine)
{
    const struct heap *paused = &engine->waiting[ACTOR_PAUSED];
    engine->epoch++;
    for (uint32_t i = 0; i < paused->count; i++)
        if (actor_is_own(engine, &engine->actors[paused->entries[i].number]))
            actor_enqueue(&engine->actors[paused->entries[i].number]);
}

static void let_go_on(const struct engine *engine, struct actor *actor, struct decision decision)
{
    if (decision.remedy == REMEDY_GIVE_UP)
        actor->is_hopeless = decision.is_hopeless;
    if (decision.remedy == REMEDY_ALLOW)
        actor->allowance = engine->allowance;
    else
        actor->is_released = true;
    actor_enqueue(actor);
}

bool stall_resolve(struct engine *engine)
{
    struct decision decision = agree(engine);
    if (decision.collects)
        paths_collect(engine);
    if (decision.remedy == REMEDY_EVICT)
        evict_backlog(engine);
    else if (decision.remedy == REMEDY_NEW_EPOCH)
        begin_epoch(engine);
    else if (decision.remedy != REMEDY_NONE && actor_is_own(engine, &engine->actors[decision.actor]))
        let_go_on(engine, &engine->actors[decision.actor], decision);
    return decision.remedy != REMEDY_NONE;
}
