#include "analysis/activity.h"

#include <string.h>

enum {
    CACHE_LINE_BYTES = 64,
    BYTES_AHEAD = 6144,
    FEW_BYTES = 4096,
    USUAL_BYTES = 32768,
    NEVER_JOINED_ROWS = 16384, /* fewer take less memory than joining them takes time */
};

/* A row of either pile. */
struct values {
    int64_t of[CALLS_COLUMNS];
};

struct pile_kind {
    size_t column_count;
    void (*add)(struct values *sum, const struct values *more);
};

struct activity activity_empty(void)
{
    return (struct activity){.samples = TALLY_OF(struct sample_sum)};
}

static void pile_clear(struct pile *pile)
{
    g_free(pile->sheaves);
    *pile = (struct pile){0};
}

void activity_clear(struct activity *activity)
{
    pile_clear(&activity->calls);
    pile_clear(&activity->times);
    tally_clear(&activity->samples);
    *activity = activity_empty();
}

const struct sheaf *pile_next(const struct pile *pile, const struct sheaf *sheaf)
{
    size_t at = sheaf ? (size_t)((const uint8_t *)sheaf - pile->sheaves) + sheaf->size : 0;
    /* A thread's rows have left the cache by the end of their file. */
    size_t ahead = sheaf ? at - sheaf->size + BYTES_AHEAD : 0;
    for (size_t end = MIN(at + BYTES_AHEAD, pile->size); ahead < end; ahead += CACHE_LINE_BYTES)
        __builtin_prefetch(pile->sheaves + ahead);
    return at < pile->size ? (const void *)(pile->sheaves + at) : NULL;
}

void sheaf_unpack(const struct sheaf *sheaf, struct unpacked *values)
{
    const uint8_t *next = (const uint8_t *)(sheaf->keys + sheaf->count), *end = (const uint8_t *)sheaf + sheaf->size;
    for (uint32_t column = 0; column < sheaf->column_count; column++)
        next = varints_fastest()->read(next, end, values->columns[column], sheaf->count);
}

/* A pile of more than a few rows gets room for many at once, which spares it the copying as it grows. */
static void *pile_extend(struct pile *pile, size_t size)
{
    pile->size += size;
    if (pile->size > pile->capacity) {
        pile->capacity = MAX(2 * pile->size, pile->size > FEW_BYTES ? USUAL_BYTES : CACHE_LINE_BYTES);
        pile->sheaves = g_realloc(pile->sheaves, pile->capacity);
    }
    return pile->sheaves + pile->size - size;
}

static void pile_append(struct pile *pile, const uint32_t *keys, size_t count, const struct packed_numbers *columns,
                        size_t column_count)
{
    size_t size = sizeof(struct sheaf) + count * sizeof *keys;
    for (size_t i = 0; i < column_count; i++)
        size += columns[i].size;
    size_t padding = -size % _Alignof(struct sheaf);
    struct sheaf *sheaf = pile_extend(pile, size + padding);
    *sheaf = (struct sheaf){size + padding, (uint32_t)count, (uint32_t)column_count};
    uint8_t *end = mempcpy(sheaf->keys, keys, count * sizeof *keys);
    for (size_t i = 0; i < column_count; i++)
        end = mempcpy(end, columns[i].bytes, columns[i].size);
    memset(end, 0, padding);
    pile->count += count;
}

/* Appends the COUNT rows of SUMS from FIRST on. */
static void pile_append_sums(struct pile *pile, const struct tally *sums, uint32_t first, uint32_t count,
                             size_t column_count)
{
    uint32_t keys[SHEAF_ROWS];
    uint8_t bytes[CALLS_COLUMNS * SHEAF_ROWS * VARINT_MAX_BYTES], *end = bytes;
    const struct values *rows = tally_row(sums, first);
    for (uint32_t i = 0; i < count; i++)
        keys[i] = (uint32_t)sums->keys[first + i];
    struct packed_numbers columns[CALLS_COLUMNS];
    for (size_t column = 0; column < column_count; column++) {
        const uint8_t *start = end;
        for (uint32_t i = 0; i < count; i++)
            end = varint_put(end, zigzag_encode(rows[i].of[column]));
        columns[column] = (struct packed_numbers){start, (size_t)(end - start)};
    }
    pile_append(pile, keys, count, columns, column_count);
}

static void pile_join(struct pile *pile, const struct pile_kind *kind)
{
    struct tally sums = TALLY_OF(struct values);
    for (const struct sheaf *sheaf = NULL; (sheaf = pile_next(pile, sheaf));) {
        struct unpacked unpacked;
        sheaf_unpack(sheaf, &unpacked);
        for (uint32_t i = 0; i < sheaf->count; i++) {
            struct values row = {0};
            for (size_t column = 0; column < sheaf->column_count; column++)
                row.of[column] = unpacked.columns[column][i];
            uint32_t known = sums.count;
            struct values *sum = tally_get(&sums, sheaf->keys[i]);
            if (sums.count > known)
                *sum = row;
            else
                kind->add(sum, &row);
        }
    }
    pile_clear(pile);
    for (uint32_t first = 0; first < sums.count; first += SHEAF_ROWS)
        pile_append_sums(pile, &sums, first, MIN(sums.count - first, SHEAF_ROWS), kind->column_count);
    pile->joined_count = sums.count;
    tally_clear(&sums);
}

static void pile_add(struct pile *pile, const struct pile_kind *kind, const uint32_t *keys, size_t count,
                     const struct packed_numbers *columns)
{
    if (pile->count >= MAX(NEVER_JOINED_ROWS, 4 * pile->joined_count))
        pile_join(pile, kind);
    pile_append(pile, keys, count, columns, kind->column_count);
}

static void add_calls(struct values *sum, const struct values *more)
{
    static const int added[] = {CALLS_ALL, CALLS_TIMED, CALLS_CUT, CALLS_TOTAL_NS, CALLS_UNTIMED_NS};
    for (size_t i = 0; i < G_N_ELEMENTS(added); i++)
        sum->of[added[i]] = add_saturating(sum->of[added[i]], more->of[added[i]]);
    sum->of[CALLS_MIN_NS] = shorter_ns(sum->of[CALLS_MIN_NS], more->of[CALLS_MIN_NS]);
    sum->of[CALLS_MAX_NS] = MAX(sum->of[CALLS_MAX_NS], more->of[CALLS_MAX_NS]);
    sum->of[CALLS_UNTIMED_VARIANCE_NS2] = number_of_double(variance_of(sum->of[CALLS_UNTIMED_VARIANCE_NS2]) +
                                                           variance_of(more->of[CALLS_UNTIMED_VARIANCE_NS2]));
}

static void add_times(struct values *sum, const struct values *more)
{
    sum->of[TIMES_EXCLUSIVE_NS] = add_saturating(sum->of[TIMES_EXCLUSIVE_NS], more->of[TIMES_EXCLUSIVE_NS]);
}

void activity_add_calls(struct activity *activity, const uint32_t *functions, size_t count,
                        const struct packed_numbers columns[CALLS_COLUMNS])
{
    pile_add(&activity->calls, &(struct pile_kind){CALLS_COLUMNS, add_calls}, functions, count, columns);
}

void activity_add_times(struct activity *activity, const uint32_t *paths, size_t count,
                        const struct packed_numbers columns[TIMES_COLUMNS])
{
    pile_add(&activity->times, &(struct pile_kind){TIMES_COLUMNS, add_times}, paths, count, columns);
}
