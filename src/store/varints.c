#include "store/varints.h"

#include <glib.h>
#include <string.h>

#define HIGH_BITS UINT64_C(0x8080808080808080)
#define LOW_BITS UINT64_C(0x0101010101010101)

enum {
    COUNTED_BYTES = 240,
    RUN_BYTES = 16,
    WINDOW_BYTES = 64
};

static size_t count_portably(const uint8_t *next, const uint8_t *end)
{
    size_t count = 0;
    /* A fixed length, so that the compiler does it with vectors. */
    for (; end - next >= COUNTED_BYTES; next += COUNTED_BYTES) {
        uint8_t continued = 0;
        for (size_t at = 0; at < COUNTED_BYTES; at++)
            continued += next[at] >> 7;
        count += COUNTED_BYTES - continued;
    }
    for (; next < end; next++)
        count += *next < 0x80;
    return count;
}

static inline uint64_t load_word(const uint8_t *bytes)
{
    uint64_t word;
    memcpy(&word, bytes, sizeof word);
    return GUINT64_FROM_LE(word);
}

/* The varint in the low bytes of WORD, whose other bytes are zero. */
static inline uint32_t join_septets(uint32_t word)
{
    word = (word & 0x007f007f) | (word & 0x7f007f00) >> 1;
    return (word & 0x3fff) | word >> 16 << 14;
}

/* A bit for each byte of a window, set if a varint ends with it. */
static inline uint64_t find_stops(const uint8_t *bytes)
{
    uint64_t stops = 0;
#pragma GCC unroll 8
    for (size_t i = 0; i < WINDOW_BYTES / 8; i++)
        stops |= ((~load_word(bytes + 8 * i) & HIGH_BITS) * 0x0002040810204081) >> 56 << (8 * i);
    return stops;
}

/*
 * The ends of many values are found at once, since a branch on each one's length would mostly be mispredicted, and
 * each would wait for the one before. Runs of single bytes, as most columns are, need not even that.
 */
static const uint8_t *read_portably(const uint8_t *next, const uint8_t *end, int64_t *restrict values, size_t count)
{
    for (const int64_t *last = values + count; values < last;) {
        uint64_t stops = 0;
        if (last - values >= RUN_BYTES && ((load_word(next) | load_word(next + 8)) & HIGH_BITS) == 0) {
            for (size_t i = 0; i < RUN_BYTES; i++)
                values[i] = (next[i] >> 1) ^ -(next[i] & 1);
            values += RUN_BYTES;
            next += RUN_BYTES;
        } else if (end - next < WINDOW_BYTES + 8 || (stops = find_stops(next)) == 0) {
            *values++ = zigzag_decode(varint_read(&next));
        }
        for (const uint8_t *base = next; stops != 0 && values < last; stops &= stops - 1) {
            uint32_t word = (uint32_t)load_word(next), ends = ~word & (uint32_t)HIGH_BITS;
            *values++ = zigzag_decode(ends != 0 ? join_septets(word & (ends ^ (ends - 1))) : varint_read(&next));
            next = base + __builtin_ctzll(stops) + 1;
        }
    }
    return next;
}

static const uint8_t *pass_portably(const uint8_t *next, const uint8_t *end, size_t count)
{
    (void)end;
    for (; count >= 8; next += 8)
        count -= (((~load_word(next) & HIGH_BITS) >> 7) * LOW_BITS) >> 56;
    for (; count > 0; next++)
        count -= *next < 0x80;
    return next;
}

const struct varint_kernel varints_portable = {count_portably, read_portably, pass_portably};
