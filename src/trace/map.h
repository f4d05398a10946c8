/*
 * A hash table with two words of key and two of value in each slot. Every message passes through several, and unlike a
 * tally it can forget: a look-up touches one cache line and allocates nothing.
 */
#ifndef SONDE_TRACE_MAP_H
#define SONDE_TRACE_MAP_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* `low` is never 0. */
struct key {
    uint64_t high, low;
};

struct slot {
    struct key key;
    union {
        void *pointers[2];
        int64_t numbers[2];
    };
};

/* All zeros is empty. Adding or removing a key moves the slots. */
struct map {
    struct slot *slots;
    uint32_t count, capacity;
};

static inline struct key key_of(uint64_t number)
{
    return (struct key){number, 1};
}

/* FIRST is below 2^31. */
static inline struct key key_with(uint64_t number, uint32_t first, uint32_t second)
{
    return (struct key){number, (uint64_t)(first + 1) << 32 | second};
}

static inline uint32_t key_first(struct key key)
{
    return (uint32_t)(key.low >> 32) - 1;
}

static inline uint32_t key_second(struct key key)
{
    return (uint32_t)key.low;
}

void map_clear(struct map *map);
void map_grow(struct map *map);

/* Slots that are copied from one map in its order would crowd the start of another that has yet to grow. */
static inline void map_reserve(struct map *map, uint32_t count)
{
    while (3 * (uint64_t)count >= 2 * (uint64_t)map->capacity)
        map_grow(map);
}

void map_remove(struct map *map, struct slot *slot);

static inline uint32_t map_home(const struct map *map, struct key key)
{
    uint64_t hash = key.high * 0x9e3779b97f4a7c15 + key.low * 0xc2b2ae3d27d4eb4f;
    return (uint32_t)((hash >> 32) * map->capacity >> 32);
}

/* The slot that holds KEY, or the empty one where it belongs. */
static inline struct slot *map_probe(const struct map *map, struct key key)
{
    for (uint32_t at = map_home(map, key);; at = (at + 1) & (map->capacity - 1)) {
        struct slot *slot = &map->slots[at];
        if (slot->key.low == 0 || (slot->key.low == key.low && slot->key.high == key.high))
            return slot;
    }
}

static inline struct slot *map_find(const struct map *map, struct key key)
{
    struct slot *slot = map->count > 0 ? map_probe(map, key) : NULL;
    return slot && slot->key.low ? slot : NULL;
}

/* KEY's slot, which is added with a value of zeros if there is none. */
static inline struct slot *map_get(struct map *map, struct key key)
{
    if (3 * map->count >= 2 * map->capacity)
        map_grow(map);
    struct slot *slot = map_probe(map, key);
    if (slot->key.low == 0) {
        *slot = (struct slot){.key = key};
        map->count++;
    }
    return slot;
}

/* The next slot in use after AFTER, or the first if that is NULL. */
struct slot *map_next(const struct map *map, const struct slot *after);

#define FOR_EACH_SLOT(name, map) for (struct slot * (name) = map_next(map, NULL); (name); (name) = map_next(map, name))

#endif
