/* What the members of a squad have found in an analysis, on its way into the leader's books. */
#include "trace/engine.h"

struct actor_return {
    struct process_sum sum;
    struct moment end;
    int64_t taken_ns;
    uint64_t actor;
};

static size_t count_sizes(const struct engine *engine)
{
    return (size_t)engine->trace->definitions.sites->len * SIZE_CLASS_COUNT;
}

static void pack_map(GByteArray *parcel, const struct map *map)
{
    guint piece = parcel_begin_piece(parcel);
    FOR_EACH_SLOT (slot, map)
        PARCEL_PUT(parcel, *slot);
    parcel_end_piece(parcel, piece);
}

static void add_to_map(struct map *map, struct unpacking slots)
{
    map_reserve(map, map->count + (uint32_t)(slots.left / sizeof(struct slot)));
    for (struct slot more; slots.left > 0;) {
        PARCEL_TAKE(&slots, more);
        struct slot *slot = map_get(map, more.key);
        slot->numbers[0] += more.numbers[0];
        slot->numbers[1] += more.numbers[1];
    }
}

static void add_numbers(int64_t *sums, size_t count, struct unpacking *from)
{
    for (size_t i = 0; i < count; i++)
        sums[i] += (int64_t)parcel_take_number(from);
}

void returns_send(struct engine *engine, const struct trace_analysis *rows)
{
    g_autoptr(GByteArray) parcel = g_byte_array_new();
    parcel_put_rows(parcel, rows->sites);
    parcel_put_rows(parcel, rows->codes);
    parcel_put_rows(parcel, rows->traffic);
    guint piece = parcel_begin_piece(parcel);
    for (const struct actor *actor = engine->first_own; actor < engine->end_of_own; actor++) {
        struct actor_return own = {actor->span.sum, actor->span.end, actor->pace.taken_ns, actor->index};
        PARCEL_PUT(parcel, own);
        path_pack(&engine->post, parcel, own.end.path, SQUAD_LEADER);
    }
    parcel_end_piece(parcel, piece);
    for (uint32_t i = 0; i < engine->worker_count; i++) {
        struct worker *worker = engine->workers[i];
        books_enter_causes(&worker->books);
        PARCEL_PUT(parcel, worker->longest_shift_ns);
        PARCEL_PUT(parcel, worker->counts);
        parcel_put(parcel, worker->books.sizes, count_sizes(engine) * sizeof(int64_t));
        pack_map(parcel, &worker->books.waits);
        pack_map(parcel, &worker->books.causes);
    }
    squad_send(engine->squad, SQUAD_LEADER, SQUAD_MAIN_LINE, parcel);
}

void returns_receive(struct engine *engine, uint32_t member, struct trace_analysis *rows)
{
    g_autoptr(GByteArray) parcel = g_byte_array_new();
    squad_receive(engine->squad, member, SQUAD_MAIN_LINE, parcel);
    struct unpacking from = parcel_open(parcel);
    parcel_take_rows(&from, rows->sites);
    parcel_take_rows(&from, rows->codes);
    parcel_take_rows(&from, rows->traffic);
    for (struct unpacking actors = parcel_take_piece(&from); actors.left > 0;) {
        struct actor_return theirs;
        PARCEL_TAKE(&actors, theirs);
        struct actor *actor = &engine->actors[theirs.actor];
        actor->span.sum = theirs.sum;
        actor->span.end = theirs.end;
        actor->span.end.path = path_unpack(&engine->post, &actors, member);
        actor->pace.taken_ns = theirs.taken_ns;
    }
    for (struct worker *worker = engine->workers[0]; from.left > 0;) {
        int64_t shift_ns = (int64_t)parcel_take_number(&from);
        worker->longest_shift_ns = MAX(worker->longest_shift_ns, shift_ns);
        add_numbers(worker->counts, COUNT_KIND_COUNT, &from);
        add_numbers(worker->books.sizes, count_sizes(engine), &from);
        add_to_map(&worker->books.waits, parcel_take_piece(&from));
        add_to_map(&worker->books.causes, parcel_take_piece(&from));
    }
}
