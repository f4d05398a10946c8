#include "analysis/tally.h"

#include <glib.h>
#include <string.h>

enum {
    FIRST_CAPACITY = 8,
    GROWTH = 4
};

void tally_clear(struct tally *tally)
{
    g_free(tally->keys);
    g_free(tally->rows);
    g_free(tally->slots);
    *tally = (struct tally){.row_size = tally->row_size};
}

void tally_empty(struct tally *tally)
{
    /* Or else one large use would make each of many small ones pay for it. */
    if (tally->count < tally->capacity / (GROWTH * GROWTH))
        tally_clear(tally);
    else if (tally->count > 0)
        memset(tally->slots, 0, 2 * (size_t)tally->capacity * sizeof *tally->slots);
    tally->count = 0;
}

/* The slot that holds KEY, or the empty one where it belongs. */
static inline uint32_t *find_slot(const struct tally *tally, uint64_t key)
{
    const uint64_t golden_ratio = 0x9e3779b97f4a7c15;
    size_t mask = 2 * (size_t)tally->capacity - 1;
    size_t at = (key * golden_ratio) >> __builtin_clzl(mask);
    while (tally->slots[at] != 0 && tally->keys[tally->slots[at] - 1] != key)
        at = (at + 1) & mask;
    return &tally->slots[at];
}

static void grow(struct tally *tally)
{
    tally->capacity = tally->capacity ? GROWTH * tally->capacity : FIRST_CAPACITY;
    tally->keys = g_renew(uint64_t, tally->keys, tally->capacity);
    tally->rows = g_realloc_n(tally->rows, tally->capacity, tally->row_size);
    g_free(tally->slots);
    tally->slots = g_new0(uint32_t, 2 * (size_t)tally->capacity);
    for (uint32_t i = 0; i < tally->count; i++)
        *find_slot(tally, tally->keys[i]) = i + 1;
}

uint32_t tally_index(struct tally *tally, uint64_t key)
{
    if (tally->count == tally->capacity)
        grow(tally);
    uint32_t *slot = find_slot(tally, key);
    if (*slot == 0) {
        tally->keys[tally->count] = key;
        memset(tally_row(tally, tally->count), 0, tally->row_size);
        *slot = ++tally->count;
    }
    return *slot - 1;
}

void *tally_get(struct tally *tally, uint64_t key)
{
    return tally_row(tally, tally_index(tally, key));
}

void *tally_find(const struct tally *tally, uint64_t key)
{
    uint32_t slot = tally->count > 0 ? *find_slot(tally, key) : 0;
    return slot ? tally_row(tally, slot - 1) : NULL;
}
