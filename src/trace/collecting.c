/* Dropping and summing the stretches of all paths at a stall. In a squad the leader does so, for the same result. */
#include "trace/engine.h"

enum {
    MIN_COLLECTED_BYTES = 4 << 20
};

size_t paths_new_bytes(const struct engine *engine)
{
    size_t bytes = 0;
    for (uint32_t i = 0; i < engine->worker_count; i++)
        bytes += engine->workers[i]->books.nursery.total_bytes;
    return bytes;
}

bool paths_are_due(const struct engine *engine, size_t new_bytes)
{
    return new_bytes >= MIN_COLLECTED_BYTES + 4 * engine->survivors.total_bytes;
}

static GPtrArray *list_roots(struct engine *engine)
{
    GPtrArray *roots = g_ptr_array_new();
    for (struct actor *actor = engine->first_own; actor < engine->end_of_own; actor++) {
        for (uint32_t i = 0; i < actor->strand_count; i++) {
            roots_add(roots, &actor->strands[i].ledger.path);
            roots_add(roots, &actor->strands[i].call.cause.path);
        }
        roots_add(roots, &actor->span.end.path);
    }
    for (uint32_t i = 0; i < engine->worker_count; i++) {
        const GPtrArray *slabs = engine->workers[i]->slabs;
        for (guint j = 0; j < slabs->len; j++)
            for (int k = 0; k < SLAB_TIES; k++)
                roots_add(roots, &((struct tie *)slabs->pdata[j])[k].moment.path);
        collectives_list_roots(engine->workers[i], roots);
    }
    return roots;
}

static void send_paths(struct engine *engine, uint32_t to, void *const *roots, guint count)
{
    g_autoptr(GByteArray) parcel = g_byte_array_new();
    parcel_put_number(parcel, count);
    for (guint i = 0; i < count; i++)
        path_pack(&engine->post, parcel, *(struct stretch **)roots[i], to);
    squad_send(engine->squad, to, SQUAD_MAIN_LINE, parcel);
}

/* Appends them to PATHS. */
static void receive_paths(struct engine *engine, uint32_t member, GPtrArray *paths)
{
    g_autoptr(GByteArray) parcel = g_byte_array_new();
    squad_receive(engine->squad, member, SQUAD_MAIN_LINE, parcel);
    struct unpacking from = parcel_open(parcel);
    for (uint64_t count = parcel_take_number(&from); count > 0; count--)
        g_ptr_array_add(paths, path_unpack(&engine->post, &from, member));
}

static void collect_for_all(struct engine *engine, GPtrArray *roots)
{
    g_autoptr(GPtrArray) theirs = g_ptr_array_new();
    guint ends[SQUAD_MEMBERS_MAX] = {roots->len};
    FOR_EACH_FOLLOWER (member, engine->squad) {
        receive_paths(engine, member, theirs);
        ends[member] = roots->len + theirs->len;
    }
    for (guint i = 0; i < theirs->len; i++)
        g_ptr_array_add(roots, (void *)&theirs->pdata[i]);
    struct nursery survivors = {0};
    path_collect(roots, &survivors);
    nursery_clear(&engine->survivors);
    engine->survivors = survivors;
    path_post_clear(&engine->post);
    FOR_EACH_FOLLOWER (member, engine->squad)
        send_paths(engine, member, roots->pdata + ends[member - 1], ends[member] - ends[member - 1]);
}

static void have_collected(struct engine *engine, const GPtrArray *roots)
{
    g_autoptr(GPtrArray) paths = g_ptr_array_new();
    send_paths(engine, SQUAD_LEADER, roots->pdata, roots->len);
    path_post_clear(&engine->post);
    receive_paths(engine, SQUAD_LEADER, paths);
    for (guint i = 0; i < roots->len; i++)
        *(struct stretch **)roots->pdata[i] = i < paths->len ? paths->pdata[i] : NULL;
}

void paths_collect(struct engine *engine)
{
    g_autoptr(GPtrArray) roots = list_roots(engine);
    if (squad_leads(engine->squad))
        collect_for_all(engine, roots);
    else
        have_collected(engine, roots);
    for (uint32_t i = 0; i < engine->worker_count; i++)
        nursery_reset(&engine->workers[i]->books.nursery);
}
