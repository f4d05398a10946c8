#include "trace/path_post.h"

#include "crew/squad.h"

/* A stretch's identity is its address in the member that made it, and that member's number. 0 is none. */
enum {
    ALIGNMENT_BITS = 3,
    MEMBER_BITS = 6,
};

G_STATIC_ASSERT(SQUAD_MEMBERS_MAX <= 1 << MEMBER_BITS);

/* Before a stretch's shares. */
struct label {
    uint64_t identity;
    int64_t end_ns;
    uint32_t process, count;
};

static uint32_t maker_of(uint64_t identity)
{
    return identity % (1 << MEMBER_BITS);
}

static struct slot *record_of(struct path_post *post, const struct stretch *stretch)
{
    struct slot *record = map_get(&post->by_address, key_of((uintptr_t)stretch));
    if (record->numbers[0] == 0)
        record->numbers[0] = (int64_t)((uintptr_t)stretch >> ALIGNMENT_BITS << MEMBER_BITS | post->own_number);
    return record;
}

/* Returns whether that is news. */
static bool note_holder(struct slot *record, uint32_t member)
{
    uint64_t holders = (uint64_t)record->numbers[1] | UINT64_C(1) << maker_of((uint64_t)record->numbers[0]);
    record->numbers[1] = (int64_t)(holders | UINT64_C(1) << member);
    return !(holders >> member & 1);
}

/* It goes as the last stretch that TO has, and those after it. */
void path_pack(struct path_post *post, GByteArray *parcel, const struct stretch *path, uint32_t to)
{
    uint64_t head[2] = {0};
    post->chain = post->chain ?: g_ptr_array_new();
    for (; path && head[0] == 0; path = path->parent) {
        struct slot *record = record_of(post, path);
        if (note_holder(record, to))
            g_ptr_array_add(post->chain, (void *)path);
        else
            head[0] = (uint64_t)record->numbers[0];
    }
    head[1] = post->chain->len;
    PARCEL_PUT(parcel, head);
    for (guint i = post->chain->len; i-- > 0;) {
        const struct stretch *stretch = post->chain->pdata[i];
        struct label label = {(uint64_t)record_of(post, stretch)->numbers[0], stretch->end_ns, stretch->process,
                              stretch->count};
        /* Blame looks at no more. Only the leader sums paths, and never from a copy of its own stretch. */
        if (maker_of(label.identity) == SQUAD_LEADER)
            label.count = MIN(label.count, PATH_SORTED_SHARES);
        PARCEL_PUT(parcel, label);
        parcel_put(parcel, stretch->shares, label.count * sizeof(struct share));
    }
    g_ptr_array_set_size(post->chain, 0);
}

static struct stretch *find(const struct path_post *post, uint64_t identity)
{
    if (maker_of(identity) == post->own_number)
        return (struct stretch *)(uintptr_t)(identity >> MEMBER_BITS << ALIGNMENT_BITS);
    const struct slot *slot = map_find(&post->by_identity, key_of(identity));
    return slot ? slot->pointers[0] : NULL;
}

struct stretch *path_unpack(struct path_post *post, struct unpacking *parcel, uint32_t from)
{
    uint64_t head[2];
    PARCEL_TAKE(parcel, head);
    struct stretch *path = find(post, head[0]);
    for (uint64_t i = 0; i < head[1]; i++) {
        struct label label;
        PARCEL_TAKE(parcel, label);
        struct unpacking shares = parcel_take_bytes(parcel, label.count * sizeof(struct share));
        struct stretch *parent = path;
        path = find(post, label.identity);
        if (!path) {
            path = stretch_new(&post->copies, parent, label.process, label.end_ns, label.count);
            path->count = label.count;
            parcel_take(&shares, path->shares, label.count * sizeof(struct share));
            map_get(&post->by_identity, key_of(label.identity))->pointers[0] = path;
        }
        struct slot *record = map_get(&post->by_address, key_of((uintptr_t)path));
        record->numbers[0] = (int64_t)label.identity;
        note_holder(record, from);
    }
    return path;
}

void path_post_clear(struct path_post *post)
{
    map_clear(&post->by_address);
    map_clear(&post->by_identity);
    nursery_clear(&post->copies);
    g_clear_pointer(&post->chain, g_ptr_array_unref);
}
