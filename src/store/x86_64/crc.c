/* Carry-less multiplication folds any number of blocks into one that has the same remainder. */
#include "store/crc.h"

#include <immintrin.h>
#include <zlib.h>

enum {
    LANES = 4,
    BLOCK_BYTES = LANES * sizeof(__m128i)
};

__attribute__((target("pclmul"))) static uint32_t crc_of_blocks(const __m128i *next, size_t count)
{
    /* x^(512 - 32) and x^(512 + 32) modulo the polynomial, reflected: they move a lane on by one block. */
    const __m128i factors = _mm_set_epi64x(0x1c6e41596, 0x154442bd4);
    __m128i lanes[LANES];
    for (int i = 0; i < LANES; i++)
        lanes[i] = _mm_loadu_si128(next++);
    /* The CRC starts from all ones. They are put in here, and zlib is told to start from zeros. */
    lanes[0] = _mm_xor_si128(lanes[0], _mm_cvtsi32_si128(-1));
    while (--count > 0) {
#pragma GCC unroll 4
        for (int i = 0; i < LANES; i++)
            lanes[i] = _mm_clmulepi64_si128(lanes[i], factors, 0x00) ^ _mm_clmulepi64_si128(lanes[i], factors, 0x11) ^
                       _mm_loadu_si128(next++);
    }
    return (uint32_t)crc32_z(UINT32_MAX, (const uint8_t *)lanes, sizeof lanes);
}

size_t crc_of_start(const uint8_t *bytes, size_t size, uint32_t *crc)
{
    size_t count = __builtin_cpu_supports("pclmul") ? size / BLOCK_BYTES : 0;
    *crc = count > 0 ? crc_of_blocks((const void *)bytes, count) : 0;
    return count * BLOCK_BYTES;
}
