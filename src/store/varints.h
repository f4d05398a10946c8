/* Numbers in as few bytes as they need: one by one, and in series as columns hold them. */
#ifndef SONDE_STORE_VARINTS_H
#define SONDE_STORE_VARINTS_H

#include <stddef.h>
#include <stdint.h>

enum {
    VARINT_MAX_BYTES = 10
};

static inline uint8_t *varint_put(uint8_t *next, uint64_t value)
{
    for (; value >= 0x80; value >>= 7)
        *next++ = (uint8_t)(value | 0x80);
    *next++ = (uint8_t)value;
    return next;
}

/* Reads at most VARINT_MAX_BYTES, so the caller pads its bytes and checks for the end afterwards. */
static inline uint64_t varint_take(const uint8_t **next)
{
    uint64_t byte = *(*next)++, value = byte & 0x7f;
    for (unsigned shift = 7; byte >= 0x80 && shift < 64; shift += 7) {
        byte = *(*next)++;
        value |= (byte & 0x7f) << shift;
    }
    return value;
}

/* For one that is known to end. One that is too long gives nonsense. */
static inline uint64_t varint_read(const uint8_t **next)
{
    const uint8_t *at = *next;
    uint64_t value = *at & 0x7f;
    for (unsigned shift = 7; *at++ >= 0x80; shift += 7)
        value |= (uint64_t)(*at & 0x7f) << (shift % 64);
    *next = at;
    return value;
}

static inline int64_t zigzag_decode(uint64_t bits)
{
    return (int64_t)((bits >> 1) ^ (0 - (bits & 1)));
}

static inline uint64_t zigzag_encode(int64_t value)
{
    return (uint64_t)value << 1 ^ (0 - ((uint64_t)value >> 63));
}

/* For series of zigzag varints. All kernels give the same, and read nothing from END on. */
struct varint_kernel {
    /* How many end before END. */
    size_t (*count)(const uint8_t *next, const uint8_t *end);
    /* For COUNT that are known to do so. Both return the byte after the last. */
    const uint8_t *(*read)(const uint8_t *next, const uint8_t *end, int64_t *values, size_t count);
    const uint8_t *(*pass)(const uint8_t *next, const uint8_t *end, size_t count);
};

extern const struct varint_kernel varints_portable;

/* The fastest that this processor can run. */
const struct varint_kernel *varints_fastest(void);

#endif
