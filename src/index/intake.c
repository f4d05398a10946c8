/* From sightings to records. Only a later call tells whether failed polls were waiting, so these are held back. */
#include "index/builder.h"

#include "parallel/traced.h"

#include <string.h>

enum {
    MAX_HELD = 1 << 19, /* sightings, of all threads */
    MAX_HELD_EACH = 1 << 17,
    NEGLIGIBLE_PART = 10000, /* of all waiting */
};

/* The waiting in a spin that has yet to be given to records. */
struct spin_wait {
    struct interval whole; /* of a tight spin */
    int64_t inside_ns;     /* within the polls of another */
    int64_t placed_ns;
};

/* A call's details, and what it waited for. */
struct call_parts {
    const struct sighting *details, *dependences, *end;
};

/* Makes room, and writes the start of a record. Its first byte is at the lane's size until end_record(). */
static inline uint8_t *begin_record(struct lane *lane, enum record_kind kind, int64_t time_ns, size_t detail_count,
                                    struct spin_wait *spin)
{
    size_t needed = lane->size + 2 * RECORD_MAX_BYTES + detail_count * DETAIL_MAX_BYTES;
    if (needed > lane->capacity) {
        lane->capacity = (uint32_t)(needed + needed / 4);
        lane->bytes = g_realloc(lane->bytes, lane->capacity);
    }
    uint8_t *head = lane->bytes + lane->size;
    int64_t idle_ns = spin ? interval_overlap_ns(spin->whole, lane->at.time_ns, time_ns) : 0;
    *head = (uint8_t)(kind | (idle_ns > 0 ? RECORD_HAS_IDLE : 0));
    uint8_t *next = varint_put(head + 1, (uint64_t)(time_ns - lane->at.time_ns));
    lane->at.time_ns = time_ns;
    if (idle_ns <= 0)
        return next;
    spin->placed_ns += idle_ns;
    return varint_put(next, (uint64_t)idle_ns);
}

static inline void end_record(struct builder *builder, struct lane *lane, const uint8_t *end)
{
    lane->size = (uint32_t)(end - lane->bytes);
    if (lane->size >= builder->bundle_bytes)
        binding_bind(builder, lane, false);
}

static void add_hole(struct builder *builder, struct lane *lane, int64_t start_ns, int64_t end_ns)
{
    uint8_t *next = begin_record(lane, RECORD_HOLE, start_ns, 0, NULL);
    lane->at.time_ns = MAX(end_ns, start_ns);
    end_record(builder, lane, varint_put(next, (uint64_t)(lane->at.time_ns - start_ns)));
}

/* Returns when the sighting's record starts. */
static inline int64_t arrive(struct builder *builder, struct lane *lane, const struct sighting *sighting)
{
    if (!lane->has_begun) {
        lane->at.time_ns = sighting->time_ns;
        lane->bound = lane->at;
        lane->has_begun = true;
    }
    if (lane->has_just_lost)
        add_hole(builder, lane, lane->at.time_ns, sighting->time_ns);
    lane->has_just_lost = false;
    return MAX(sighting->time_ns, lane->at.time_ns);
}

static inline void add_enter(struct builder *builder, struct lane *lane, uint32_t function, int64_t time_ns,
                             struct spin_wait *spin)
{
    if (lane->at.depth == lane->stack_capacity) {
        lane->stack_capacity = MAX(2 * lane->stack_capacity, 4);
        lane->stack = g_renew(struct open_function, lane->stack, lane->stack_capacity);
    }
    lane->stack[lane->at.depth++] = (struct open_function){time_ns, lane->at.node};
    lane->at.node = node_of(builder, lane->at.node, function);
    end_record(builder, lane, node_put(begin_record(lane, RECORD_ENTER, time_ns, 0, spin), lane->at.node));
}

static inline void add_leave(struct builder *builder, struct lane *lane, int64_t time_ns, struct spin_wait *spin)
{
    const struct open_function *function = &lane->stack[--lane->at.depth];
    uint8_t *next = node_put(begin_record(lane, RECORD_LEAVE, time_ns, 0, spin), function->outer);
    lane->at.node = function->outer;
    end_record(builder, lane, varint_put(next, (uint64_t)(time_ns - function->start_ns)));
}

static inline uint8_t *put_detail(struct builder *builder, const struct lane *lane, const struct sighting *detail,
                                  uint8_t *next)
{
    uint8_t *head = next++;
    *head = detail->kind;
    if (!detail_has_fields(detail->kind))
        return next;
    bool is_one_sided = detail->kind >= EVENT_PUT && detail->kind <= EVENT_ATOMIC;
    uint32_t sender = detail->other != UINT32_MAX ? builder->lane_of[detail->other] : NONE, peer = NONE;
    if (detail->kind == EVENT_SEND || (is_one_sided && builder->counts_one_sided))
        *head |= DETAIL_IS_SENT;
    if (detail->flags & SIGHTING_BETWEEN_PES) {
        *head |= DETAIL_BETWEEN_PES;
        builder->index->facts.has_pes = true;
        peer = sender != NONE ? thread_at(builder->index, sender)->rank : NONE;
    } else if (detail->kind < EVENT_READ) {
        peer = roster_find_rank(builder->index->roster, lane->world, detail->peer);
    }
    next = varint_put(varint_put(next, (uint32_t)(peer + 1)), (uint32_t)detail->tag + 1);
    next = varint_put(next, (uint64_t)MAX(detail->bytes, 0));
    if (sender == NONE)
        return next;
    *head |= DETAIL_IS_MATCHED;
    return varint_put(varint_put(next, sender), (uint64_t)(lane->at.time_ns - detail->time_ns));
}

/* Their size comes first, and mostly takes one byte. */
static inline uint8_t *put_details(struct builder *builder, const struct lane *lane, struct call_parts parts,
                                   uint8_t *start)
{
    uint8_t *next = start + 1, length[VARINT_MAX_BYTES];
    for (const struct sighting *detail = parts.details; detail != parts.dependences; detail++)
        next = put_detail(builder, lane, detail, next);
    size_t size = (size_t)(next - start - 1), length_bytes = (size_t)(varint_put(length, size) - length);
    if (length_bytes > 1)
        memmove(start + length_bytes, start + 1, size);
    return varint_put(start, size) + size;
}

/* Of equally long waits, the same is kept in whatever order the threads come. */
void intake_add_place(struct builder *builder, const struct place *place)
{
    struct place *known = tally_get(&builder->places, tally_pair(place->name, place->cause));
    int64_t total_ns = known->total_ns + place->total_ns;
    if (place->longest_ns > known->longest_ns ||
        (place->longest_ns == known->longest_ns && place->thread < known->thread))
        *known = *place;
    known->total_ns = total_ns;
    builder->wait_ns += place->total_ns;
}

static void note_place(struct builder *builder, const struct lane *lane, uint32_t node, const struct sighting *call,
                       const struct sighting *dependence)
{
    int64_t wait_ns = dependence->blocked_ns + dependence->spun_ns;
    const struct place place = {
        .total_ns = wait_ns,
        .longest_ns = wait_ns,
        .start_ns = dependence->spun_ns > 0 ? lane->spin_start_ns : call->time_ns,
        .end_ns = call->end_ns,
        .name = node_at(builder->index, node)->name,
        .cause = wait_cause_of(dependence->wait),
        .thread = (uint32_t)(lane - builder->lanes),
        .late_thread = builder->lane_of[dependence->other],
    };
    intake_add_place(builder, &place);
}

static int64_t take_spin_wait(struct spin_wait *spin, const struct sighting *call)
{
    int64_t inside_ns = call->flags & SIGHTING_SPINS ? MIN(spin->inside_ns, call->inside_ns) : 0;
    int64_t wait_ns = inside_ns + interval_overlap_ns(spin->whole, call->time_ns, call->end_ns);
    spin->inside_ns -= inside_ns;
    spin->placed_ns += wait_ns;
    return wait_ns;
}

static inline void add_call(struct builder *builder, struct lane *lane, const struct sighting *call,
                            struct call_parts parts, struct spin_wait *spin)
{
    int64_t start_ns = arrive(builder, lane, call), length_ns = MAX(call->end_ns - start_ns, 0);
    int64_t wait_ns = spin ? take_spin_wait(spin, call) : 0;
    uint32_t node = node_of(builder, lane->at.node, builder->function_count + builder->same_sites[call->subject]);
    const struct sighting *hop = NULL;
    for (const struct sighting *dependence = parts.dependences; dependence != parts.end; dependence++) {
        wait_ns += dependence->blocked_ns;
        hop = dependence->flags & SIGHTING_HOPS ? dependence : hop;
        if (dependence->blocked_ns + dependence->spun_ns > 0)
            note_place(builder, lane, node, call, dependence);
    }
    if (call->flags & SIGHTING_ESTIMATED)
        name_at(builder->index, node_at(builder->index, node)->name)->quality = QUALITY_ESTIMATED;
    bool is_run = call->count != 1 || call->inside_ns != length_ns, has_details = parts.details != parts.dependences;
    uint8_t *next =
        begin_record(lane, RECORD_CALL, start_ns, has_details ? (size_t)(parts.dependences - parts.details) : 0, spin);
    lane->bytes[lane->size] |= (wait_ns > 0 ? RECORD_HAS_WAIT : 0) | (is_run ? RECORD_IS_RUN : 0) |
                               (hop ? RECORD_HAS_HOP : 0) | (has_details ? RECORD_HAS_DETAILS : 0);
    lane->at.time_ns += length_ns;
    next = varint_put(node_put(next, node), (uint64_t)length_ns);
    if (wait_ns > 0)
        next = varint_put(next, (uint64_t)MIN(wait_ns, length_ns));
    if (is_run)
        next = varint_put(varint_put(next, (uint64_t)CLAMP(call->inside_ns, 0, length_ns)), (uint64_t)call->count);
    if (hop)
        next = varint_put(varint_put(next, builder->lane_of[hop->other]),
                          (uint64_t)MAX(lane->at.time_ns - hop->time_ns, 0));
    end_record(builder, lane, has_details ? put_details(builder, lane, parts, next) : next);
}

static inline void add_sighting(struct builder *builder, struct lane *lane, const struct sighting *sighting,
                                struct call_parts parts, struct spin_wait *spin)
{
    if (sighting->kind == EVENT_CALL) {
        add_call(builder, lane, sighting, parts, spin);
        return;
    }
    int64_t time_ns = arrive(builder, lane, sighting);
    if (sighting->kind == EVENT_ENTER)
        add_enter(builder, lane, sighting->subject, time_ns, spin);
    else if (sighting->kind == EVENT_LEAVE && lane->at.depth > 0)
        add_leave(builder, lane, time_ns, spin);
    else if (sighting->kind == EVENT_LOSS || !spin || !interval_has(spin->whole, time_ns))
        add_hole(builder, lane, time_ns, sighting->end_ns);
    lane->has_just_lost = sighting->kind == EVENT_LOSS;
}

static void release_held(struct builder *builder, struct lane *lane, struct spin_wait *spin)
{
    for (guint i = 0; i < lane->held->len; i++) {
        const struct sighting *sighting = &g_array_index(lane->held, struct sighting, i);
        add_sighting(builder, lane, sighting, (struct call_parts){0}, spin);
        lane->spin_released_ns += sighting->flags & SIGHTING_SPINS ? sighting->inside_ns : 0;
    }
    builder->held_count -= lane->held->len;
    g_clear_pointer(&lane->held, g_array_unref);
}

static void hold(struct builder *builder, struct lane *lane, const struct sighting *sighting)
{
    bool begins = sighting->flags & SIGHTING_BEGINS_SPIN;
    if (lane->held && (begins || lane->held->len >= MAX_HELD_EACH || builder->held_count >= MAX_HELD))
        release_held(builder, lane, NULL);
    if (begins) {
        lane->spin_start_ns = sighting->time_ns;
        lane->spin_released_ns = 0;
    }
    lane->held = lane->held ?: g_array_new(FALSE, FALSE, sizeof *sighting);
    g_array_append_vals(lane->held, sighting, 1);
    builder->held_count++;
}

static void end_spin(struct builder *builder, struct lane *lane, const struct sighting *call, struct call_parts parts)
{
    struct spin_wait spin = {0};
    for (const struct sighting *dependence = parts.dependences; dependence != parts.end; dependence++) {
        builder->unplaced_ns += dependence->spun_ns;
        if (dependence->flags & SIGHTING_IS_TIGHT)
            spin.whole = (struct interval){lane->spin_start_ns, lane->spin_start_ns + dependence->spun_ns};
        else
            spin.inside_ns += MAX(dependence->spun_ns - lane->spin_released_ns, 0);
    }
    release_held(builder, lane, &spin);
    add_sighting(builder, lane, call, parts, &spin);
    builder->unplaced_ns -= spin.placed_ns;
}

void intake_add(struct builder *builder, const struct sightings *batch)
{
    const struct sighting *end = batch->each + batch->count;
    struct call_parts parts;
    builder->seen += batch->count;
    for (const struct sighting *sighting = batch->each; sighting < end; sighting = parts.end) {
        parts.details = parts.dependences = sighting + 1;
        while (parts.dependences < end && parts.dependences->kind >= EVENT_SEND &&
               parts.dependences->kind != SIGHTING_DEPENDENCE)
            parts.dependences++;
        for (parts.end = parts.dependences; parts.end < end && parts.end->kind == SIGHTING_DEPENDENCE;)
            parts.end++;
        if (builder->lane_of[sighting->thread] == NONE)
            continue;
        struct lane *lane = &builder->lanes[builder->lane_of[sighting->thread]];
        if (!lane->held && !(sighting->flags & SIGHTING_SPINS))
            add_sighting(builder, lane, sighting, parts, NULL);
        else if (sighting->kind != EVENT_CALL || sighting->flags & (SIGHTING_SPINS | SIGHTING_IS_LOCAL))
            hold(builder, lane, sighting);
        else
            end_spin(builder, lane, sighting, parts);
    }
}

void intake_close_lanes(struct builder *builder)
{
    for (uint32_t i = 0; i < count_in(builder->index, PART_THREADS); i++) {
        struct lane *lane = &builder->lanes[i];
        if (lane->held)
            release_held(builder, lane, NULL);
        if (squad_leads(builder->squad) ? !lane->is_elsewhere : lane->has_begun)
            binding_bind(builder, lane, true);
        g_clear_pointer(&lane->stack, g_free);
    }
}

void intake_finish(struct builder *builder)
{
    if (builder->unplaced_ns > builder->wait_ns / NEGLIGIBLE_PART)
        builder->index->facts.unplaced_wait_ns = builder->unplaced_ns;
    g_array_append_vals(builder->index->parts[PART_PLACES], builder->places.rows, builder->places.count);
}
