/*
 * How the members of a squad make one index, on the side line. The leader numbers the call paths for all, and writes
 * the file; the others ask it for each path that is new to them, and send it their leaves.
 */
#include "index/builder.h"

enum {
    PARCEL_BYTES = 256 << 10
};

/* A parcel has any number of these, each with its value after it. */
enum item {
    ITEM_LEAF, /* and then a piece */
    ITEM_SEEN,
    ITEM_QUESTION,
    ITEM_THREAD,
    ITEM_PLACE,
    ITEM_ESTIMATED_NAME,
    ITEM_END,
};

struct question {
    uint32_t parent, subject;
};

struct answer {
    uint32_t number;
    struct node node;
};

struct numbered_thread {
    uint64_t number;
    struct thread_entry entry;
};

#define PUT_ITEM(builder, item, value) \
    (parcel_put_number((builder)->parcel, item), PARCEL_PUT((builder)->parcel, value))

static void send_parcel(struct builder *builder)
{
    squad_send(builder->squad, SQUAD_LEADER, SQUAD_SIDE_LINE, builder->parcel);
}

static void make_room(struct index *index, enum index_part part, uint32_t at)
{
    g_array_set_size(index->parts[part], MAX(count_in(index, part), at + 1));
}

uint32_t contribution_ask_node(struct builder *builder, uint32_t parent, uint32_t subject)
{
    struct question question = {parent, subject};
    struct answer answer;
    PUT_ITEM(builder, ITEM_QUESTION, question);
    send_parcel(builder);
    if (!squad_receive(builder->squad, SQUAD_LEADER, SQUAD_SIDE_LINE, builder->parcel))
        return NODE_DEEPER;
    struct unpacking from = parcel_open(builder->parcel);
    PARCEL_TAKE(&from, answer);
    g_byte_array_set_size(builder->parcel, 0);
    make_room(builder->index, PART_NODES, answer.number);
    make_room(builder->index, PART_NAMES, answer.node.name);
    *node_at(builder->index, answer.number) = answer.node;
    return *(uint32_t *)tally_get(&builder->nodes, tally_pair(parent, subject)) = answer.number;
}

void contribution_add_leaf(struct builder *builder, const struct summary *summary, const GByteArray *bytes)
{
    PUT_ITEM(builder, ITEM_LEAF, *summary);
    parcel_put_piece(builder->parcel, bytes->data, bytes->len);
    if (builder->parcel->len < PARCEL_BYTES)
        return;
    PUT_ITEM(builder, ITEM_SEEN, builder->seen);
    builder->seen = 0;
    send_parcel(builder);
}

void contribution_finish(struct builder *builder)
{
    const struct index *index = builder->index;
    for (uint32_t i = 0; i < count_in(index, PART_THREADS); i++) {
        struct numbered_thread thread = {i, *thread_at(index, i)};
        if (builder->lanes[i].has_begun)
            PUT_ITEM(builder, ITEM_THREAD, thread);
    }
    for (uint32_t i = 0; i < builder->places.count; i++)
        PUT_ITEM(builder, ITEM_PLACE, *(struct place *)tally_row(&builder->places, i));
    for (uint64_t name = 0; name < count_in(index, PART_NAMES); name++)
        if (name_at(index, (uint32_t)name)->quality == QUALITY_ESTIMATED)
            PUT_ITEM(builder, ITEM_ESTIMATED_NAME, name);
    PUT_ITEM(builder, ITEM_END, builder->unplaced_ns);
    send_parcel(builder);
}

struct courier {
    struct builder *builder;
    uint32_t member;
    GThread *thread;
};

static void take_leaf(struct builder *builder, struct unpacking *from)
{
    struct summary summary;
    PARCEL_TAKE(from, summary);
    struct unpacking bytes = parcel_take_piece(from);
    binding_store(builder, &summary, bytes.next, bytes.left);
}

static void take_question(struct builder *builder, struct unpacking *from, GByteArray *reply)
{
    struct question question;
    PARCEL_TAKE(from, question);
    struct answer answer = {.number = node_of(builder, question.parent, question.subject)};
    answer.node = *node_at(builder->index, answer.number);
    PARCEL_PUT(reply, answer);
}

static void take_thread(struct builder *builder, struct unpacking *from)
{
    struct numbered_thread thread;
    PARCEL_TAKE(from, thread);
    *thread_at(builder->index, (uint32_t)thread.number) = thread.entry;
    builder->lanes[thread.number].is_elsewhere = true;
}

/* Returns whether more will come. */
static bool take_item(struct builder *builder, struct unpacking *from, GByteArray *reply)
{
    struct place place;
    switch ((enum item)parcel_take_number(from)) {
    case ITEM_LEAF:
        take_leaf(builder, from);
        break;
    case ITEM_SEEN:
        builder->seen += parcel_take_number(from);
        break;
    case ITEM_QUESTION:
        take_question(builder, from, reply);
        break;
    case ITEM_THREAD:
        take_thread(builder, from);
        break;
    case ITEM_PLACE:
        PARCEL_TAKE(from, place);
        intake_add_place(builder, &place);
        break;
    case ITEM_ESTIMATED_NAME:
        name_at(builder->index, (uint32_t)parcel_take_number(from))->quality = QUALITY_ESTIMATED;
        break;
    case ITEM_END:
        builder->unplaced_ns += (int64_t)parcel_take_number(from);
        return false;
    }
    return true;
}

static void *carry(void *data)
{
    const struct courier *courier = data;
    struct builder *builder = courier->builder;
    g_autoptr(GByteArray) parcel = g_byte_array_new();
    g_autoptr(GByteArray) reply = g_byte_array_new();
    for (bool goes_on = true; goes_on && squad_receive(builder->squad, courier->member, SQUAD_SIDE_LINE, parcel);) {
        g_mutex_lock(&builder->mutex);
        for (struct unpacking from = parcel_open(parcel); from.left > 0;)
            goes_on = take_item(builder, &from, reply);
        g_mutex_unlock(&builder->mutex);
        if (reply->len > 0)
            squad_send(builder->squad, courier->member, SQUAD_SIDE_LINE, reply);
    }
    return NULL;
}

void couriers_start(struct builder *builder)
{
    builder->couriers = g_ptr_array_new_with_free_func(g_free);
    FOR_EACH_FOLLOWER (member, builder->squad) {
        struct courier *courier = g_new(struct courier, 1);
        *courier = (struct courier){builder, member, NULL};
        g_ptr_array_add(builder->couriers, courier);
        courier->thread = g_thread_try_new("courier", carry, courier, NULL);
        if (!courier->thread)
            squad_break(builder->squad, "no thread could be started");
    }
}

void couriers_await(struct builder *builder)
{
    for (guint i = 0; i < builder->couriers->len; i++) {
        const struct courier *courier = builder->couriers->pdata[i];
        if (courier->thread)
            g_thread_join(courier->thread);
    }
    g_clear_pointer(&builder->couriers, g_ptr_array_unref);
}
