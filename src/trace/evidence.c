#include "trace/clocks.h"

/* Whether MIDDLE lies on or above the line from LEFT to RIGHT. */
static bool is_redundant(struct bound left, struct bound middle, struct bound right)
{
    return (__int128)(middle.slack_ns - left.slack_ns) * (right.time_ns - left.time_ns) >=
           (__int128)(right.slack_ns - left.slack_ns) * (middle.time_ns - left.time_ns);
}

static struct bound bound_at(const GArray *hull, guint index)
{
    return g_array_index(hull, struct bound, index);
}

static void hull_add(GArray *hull, struct bound bound)
{
    guint at = hull->len;
    while (at > 0 && bound_at(hull, at - 1).time_ns >= bound.time_ns)
        at--;
    if (at < hull->len && bound_at(hull, at).time_ns == bound.time_ns) {
        if (bound_at(hull, at).slack_ns <= bound.slack_ns)
            return;
        g_array_remove_index(hull, at);
    }
    if (at > 0 && at < hull->len && is_redundant(bound_at(hull, at - 1), bound, bound_at(hull, at)))
        return;
    while (at + 1 < hull->len && is_redundant(bound, bound_at(hull, at), bound_at(hull, at + 1)))
        g_array_remove_index(hull, at);
    guint first = at;
    while (first > 1 && is_redundant(bound_at(hull, first - 2), bound_at(hull, first - 1), bound))
        first--;
    if (first == at) {
        g_array_insert_val(hull, at, bound);
        return;
    }
    g_array_index(hull, struct bound, first) = bound;
    if (at > first + 1)
        g_array_remove_range(hull, first + 1, at - first - 1);
}

static void add_bound(struct evidence *evidence, const struct clocks *clocks, struct key pair, struct bound bound)
{
    struct slot *slot = map_get(&evidence->pairs, pair);
    if (!slot->pointers[0])
        slot->pointers[0] = g_new0(struct hulls, 1);
    double at = (double)(bound.time_ns - clocks->start_ns) * clocks->pieces_per_ns;
    GArray **hull = &((struct hulls *)slot->pointers[0])->pieces[(int)CLAMP(at, 0, CLOCK_PIECES - 1)];
    if (!*hull)
        *hull = g_array_new(FALSE, FALSE, sizeof(struct bound));
    hull_add(*hull, bound);
}

void evidence_add(struct evidence *evidence, const struct clocks *clocks, uint32_t from, int64_t cause_ns, uint32_t to,
                  int64_t effect_ns)
{
    if (from != to)
        add_bound(evidence, clocks, key_with(0, from, to),
                  (struct bound){from < to ? cause_ns : effect_ns, effect_ns - cause_ns});
}

struct packed_bound {
    struct key pair;
    struct bound bound;
};

void evidence_pack(const struct evidence *evidence, GByteArray *parcel)
{
    FOR_EACH_SLOT (slot, &evidence->pairs) {
        const struct hulls *hulls = slot->pointers[0];
        for (int piece = 0; piece < CLOCK_PIECES; piece++) {
            for (guint i = 0; hulls->pieces[piece] && i < hulls->pieces[piece]->len; i++) {
                struct packed_bound packed = {slot->key, bound_at(hulls->pieces[piece], i)};
                PARCEL_PUT(parcel, packed);
            }
        }
    }
}

void evidence_unpack(struct evidence *evidence, const struct clocks *clocks, const GByteArray *parcel)
{
    for (struct unpacking from = parcel_open(parcel); from.left > 0;) {
        struct packed_bound packed;
        PARCEL_TAKE(&from, packed);
        add_bound(evidence, clocks, packed.pair, packed.bound);
    }
}

void evidence_clear(struct evidence *evidence)
{
    FOR_EACH_SLOT (slot, &evidence->pairs) {
        struct hulls *hulls = slot->pointers[0];
        for (int piece = 0; piece < CLOCK_PIECES; piece++)
            if (hulls->pieces[piece])
                g_array_unref(hulls->pieces[piece]);
        g_free(hulls);
    }
    map_clear(&evidence->pairs);
}

const struct hulls *evidence_hulls(const struct evidence *evidence, uint32_t from, uint32_t to)
{
    const struct slot *slot = map_find(&evidence->pairs, key_with(0, from, to));
    return slot ? slot->pointers[0] : NULL;
}
