/*
 * Rows of one size, found by a 64-bit key and kept in order of arrival. Nearly every row of a run passes through one,
 * and a GHashTable would cost an allocation for each.
 */
#ifndef SONDE_ANALYSIS_TALLY_H
#define SONDE_ANALYSIS_TALLY_H

#include <stddef.h>
#include <stdint.h>

struct tally {
    size_t row_size;
    uint32_t count, capacity;
    uint64_t *keys;
    char *rows;
    uint32_t *slots; /* twice the capacity; a row's index plus one, or 0 */
};

/* An empty tally of TYPE's rows. It allocates nothing until it is used. */
#define TALLY_OF(type) ((struct tally){.row_size = sizeof(type)})

/* Frees the rows and leaves the tally empty, ready for use. */
void tally_clear(struct tally *tally);

/* Leaves it empty, but keeps the memory for about as many rows. */
void tally_empty(struct tally *tally);

/* The index of KEY's row, which is added, as zeros, if there is none. Adding moves the rows. */
uint32_t tally_index(struct tally *tally, uint64_t key);
void *tally_get(struct tally *tally, uint64_t key);

/* KEY's row, or NULL. */
void *tally_find(const struct tally *tally, uint64_t key);

static inline void *tally_row(const struct tally *tally, uint32_t index)
{
    return tally->rows + index * tally->row_size;
}

/* As tally_get(), for keys that mostly come in the order of the rows. *NEXT is the index to try first, and moves on. */
static inline void *tally_get_next(struct tally *tally, uint64_t key, uint32_t *next)
{
    uint32_t index = *next < tally->count && tally->keys[*next] == key ? *next : tally_index(tally, key);
    *next = index + 1;
    return tally_row(tally, index);
}

static inline uint64_t tally_pair(uint32_t first, uint32_t second)
{
    return (uint64_t)first << 32 | second;
}

#endif
