/* Letters to the other members of a squad. They travel between rounds, by way of the leader. */
#include "trace/engine.h"

enum {
    /* An exchange takes about as long as so many events. With fewer to each, the leader is quicker alone. */
    EVENTS_PER_EXCHANGE = 1000,
    FREE_EXCHANGES = 2000,
};

/* The start of a parcel. In the leader's, it speaks for all. */
struct news {
    int64_t events;
    uint64_t has_work;
};

static GArray **outbox_to(const struct worker *worker, uint32_t member)
{
    return &worker->outboxes[worker->engine->worker_count + member];
}

bool abroad_has_letters(const struct engine *engine)
{
    for (uint32_t i = 0; i < engine->worker_count; i++)
        for (uint32_t member = 0; member < squad_size(engine->squad); member++)
            if (*outbox_to(engine->workers[i], member))
                return true;
    return false;
}

/*
 * Of those that arrive at a collective, only the root and the latest can be anyone's cause, except in a scan. The
 * others' paths would be most of what travels, and all to one keeper.
 */
static void drop_needless_paths(GArray *letters)
{
    struct map latest = {0};
    for (guint i = 0; i < letters->len; i++) {
        struct letter *letter = &g_array_index(letters, struct letter, i);
        const struct seat *seat = &letter->seat;
        if (letter->kind != LETTER_ARRIVAL || seat->is_root || seat->need == NEED_LOWER)
            continue;
        struct slot *slot = map_get(&latest, key_with(seat->sequence, seat->communicator, seat->side));
        struct moment *loser = &letter->moment;
        if (!slot->pointers[0] || moment_is_later(loser, slot->pointers[0])) {
            loser = slot->pointers[0];
            slot->pointers[0] = &letter->moment;
        }
        if (loser)
            loser->path = NULL;
    }
    map_clear(&latest);
}

/* Appends a piece with all letters to MEMBER. */
static void pack_letters(struct engine *engine, uint32_t member, GByteArray *parcel)
{
    guint piece = parcel_begin_piece(parcel);
    for (uint32_t i = 0; i < engine->worker_count; i++) {
        g_autoptr(GArray) letters = g_steal_pointer(outbox_to(engine->workers[i], member));
        if (!letters)
            continue;
        drop_needless_paths(letters);
        parcel_put_rows(parcel, letters);
        for (guint j = 0; j < letters->len; j++)
            if (g_array_index(letters, struct letter, j).moment.path)
                path_pack(&engine->post, parcel, g_array_index(letters, struct letter, j).moment.path, member);
    }
    parcel_end_piece(parcel, piece);
}

static struct worker *addressee_of(const struct engine *engine, const struct letter *letter)
{
    if (letter->kind == LETTER_SEND || letter->kind == LETTER_CAUSE)
        return engine->actors[letter->to].worker;
    return engine->workers[engine->assemblies[letter->to].worker];
}

static void unpack_letters(struct engine *engine, uint32_t member, struct unpacking piece)
{
    while (piece.left > 0) {
        for (struct unpacking letters = parcel_take_piece(&piece); letters.left > 0;) {
            struct letter letter;
            PARCEL_TAKE(&letters, letter);
            if (letter.moment.path)
                letter.moment.path = path_unpack(&engine->post, &piece, member);
            GPtrArray *inbox = addressee_of(engine, &letter)->inbox;
            if (inbox->len == 0)
                g_ptr_array_add(inbox, g_array_new(FALSE, FALSE, sizeof letter));
            g_array_append_val(inbox->pdata[inbox->len - 1], letter);
        }
    }
}

/* The leader's. Each parcel has a piece for each member, and becomes one with a piece from each. */
static void sort_parcels(struct engine *engine, GByteArray *own)
{
    struct squad *squad = engine->squad;
    g_autoptr(GPtrArray) parcels = g_ptr_array_new_with_free_func((GDestroyNotify)g_byte_array_unref);
    struct unpacking from[SQUAD_MEMBERS_MAX] = {0};
    struct news all = {0}, news;
    g_ptr_array_add(parcels, g_byte_array_append(g_byte_array_new(), own->data, own->len));
    for (uint32_t member = 0; member < squad_size(squad); member++) {
        if (member != SQUAD_LEADER) {
            g_ptr_array_add(parcels, g_byte_array_new());
            squad_receive(squad, member, SQUAD_MAIN_LINE, parcels->pdata[member]);
        }
        from[member] = parcel_open(parcels->pdata[member]);
        PARCEL_TAKE(&from[member], news);
        all = (struct news){all.events + news.events, all.has_work | news.has_work};
    }
    if (++engine->exchanges > FREE_EXCHANGES + all.events / EVENTS_PER_EXCHANGE && !squad_is_forced(squad))
        squad_break(squad, "its ranks wait for each other too often for that to pay");
    g_autoptr(GByteArray) sorted = g_byte_array_new();
    for (uint32_t to = 0; to < squad_size(squad); to++) {
        GByteArray *parcel = to == SQUAD_LEADER ? g_byte_array_set_size(own, 0) : sorted;
        PARCEL_PUT(parcel, all);
        for (uint32_t member = 0; member < squad_size(squad); member++) {
            struct unpacking piece = parcel_take_piece(&from[member]);
            parcel_put_piece(parcel, piece.next, piece.left);
        }
        if (to != SQUAD_LEADER)
            squad_send(squad, to, SQUAD_MAIN_LINE, parcel);
    }
}

bool abroad_exchange(struct engine *engine, bool has_work)
{
    struct squad *squad = engine->squad;
    g_autoptr(GByteArray) parcel = g_byte_array_new();
    struct news news = {engine_count(engine, COUNT_EVENTS), has_work || abroad_has_letters(engine)};
    PARCEL_PUT(parcel, news);
    for (uint32_t member = 0; member < squad_size(squad); member++)
        pack_letters(engine, member, parcel);
    if (squad_leads(squad))
        sort_parcels(engine, parcel);
    else if (squad_send(squad, SQUAD_LEADER, SQUAD_MAIN_LINE, parcel))
        squad_receive(squad, SQUAD_LEADER, SQUAD_MAIN_LINE, parcel);
    if (squad_is_broken(squad))
        return true;
    struct unpacking from = parcel_open(parcel);
    PARCEL_TAKE(&from, news);
    for (uint32_t member = 0; member < squad_size(squad); member++)
        unpack_letters(engine, member, parcel_take_piece(&from));
    return news.has_work;
}
