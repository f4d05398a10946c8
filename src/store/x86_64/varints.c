/* Varints by AVX-512, in windows of 64 bytes. */
#include "store/varints.h"

#include <immintrin.h>

#define TARGET __attribute__((target("avx512f,avx512bw,avx512vbmi,avx512vbmi2,bmi,bmi2,popcnt")))

enum {
    WINDOW_BYTES = 64,
    LANES = 8
};

/* The lowest COUNT bits, or all. */
TARGET static inline uint64_t low_bits(size_t count)
{
    return count < 64 ? _bzhi_u64(~UINT64_C(0), (unsigned)count) : ~UINT64_C(0);
}

/* Beyond END it is filled with zeros. */
TARGET static inline __m512i load_window(const uint8_t *next, const uint8_t *end)
{
    return _mm512_maskz_loadu_epi8(low_bits((size_t)(end - next)), next);
}

/* A bit for each byte that ends one of the first COUNT values. */
TARGET static inline uint64_t find_stops(__m512i window, size_t count)
{
    return _pdep_u64(low_bits(count), ~_mm512_movepi8_mask(window));
}

static inline size_t bytes_up_to_last(uint64_t stops)
{
    return (size_t)(64 - __builtin_clzll(stops));
}

/* Whether a value takes more than BYTES, which are 4 or 8. */
static inline int has_longer_value(uint64_t stops, int bytes)
{
    uint64_t continued = ~stops & (~UINT64_C(0) >> __builtin_clzll(stops));
    for (int length = 1; length < bytes; length *= 2)
        continued &= continued >> length;
    return continued != 0;
}

/* Each byte holds its own index. */
TARGET static inline __m512i byte_places(void)
{
    return _mm512_set_epi64(0x3f3e3d3c3b3a3938, 0x3736353433323130, 0x2f2e2d2c2b2a2928, 0x2726252423222120,
                            0x1f1e1d1c1b1a1918, 0x1716151413121110, 0x0f0e0d0c0b0a0908, 0x0706050403020100);
}

/* Lanes of BYTES for the values from the FIRST on: each has its value's septets, joined by fours, and then zeros. */
TARGET static inline __m512i gather_septets(__m512i window, __m512i starts, size_t first, int bytes)
{
    __m512i within = _mm512_and_si512(byte_places(), _mm512_set1_epi8((char)(bytes - 1)));
    __m512i lane = _mm512_srli_epi16(_mm512_sub_epi8(byte_places(), within), bytes == 4 ? 2 : 3);
    __m512i start = _mm512_permutexvar_epi8(_mm512_add_epi8(lane, _mm512_set1_epi8((char)first)), starts);
    __m512i words = _mm512_permutexvar_epi8(_mm512_add_epi8(start, within), window);
    __m512i ends = _mm512_andnot_si512(words, _mm512_set1_epi8((char)0x80));
    __m512i below =
        bytes == 4 ? _mm512_sub_epi32(ends, _mm512_set1_epi32(1)) : _mm512_sub_epi64(ends, _mm512_set1_epi64(1));
    __m512i septets = words & (ends ^ below) & _mm512_set1_epi8(0x7f);
    __m512i pairs = _mm512_maddubs_epi16(_mm512_set1_epi16((short)0x8001), septets);
    return _mm512_madd_epi16(pairs, _mm512_set1_epi32(0x40000001));
}

TARGET static inline __m512i decode_zigzags(__m512i bits)
{
    return _mm512_srli_epi64(bits, 1) ^ _mm512_srai_epi64(_mm512_slli_epi64(bits, 63), 63);
}

/* The COUNT values of at most eight bytes, whose places in WINDOW are the bytes of STARTS. */
TARGET static inline void read_long_values(__m512i window, __m512i starts, int64_t *values, size_t count)
{
    uint64_t wanted = low_bits(count);
    for (size_t at = 0; at < count; at += LANES) {
        __m512i halves = gather_septets(window, starts, at, 8);
        __m512i bits = (halves & _mm512_set1_epi64(UINT32_MAX)) | _mm512_slli_epi64(_mm512_srli_epi64(halves, 32), 28);
        _mm512_mask_storeu_epi64(values + at, (__mmask8)(wanted >> at), decode_zigzags(bits));
    }
}

/* The same for values of at most four bytes. */
TARGET static inline void read_short_values(__m512i window, __m512i starts, int64_t *values, size_t count)
{
    uint64_t wanted = low_bits(count);
    for (size_t at = 0; at < count; at += (size_t)2 * LANES) {
        __m512i bits = gather_septets(window, starts, at, 4);
        __m512i all = _mm512_srli_epi32(bits, 1) ^ _mm512_srai_epi32(_mm512_slli_epi32(bits, 31), 31);
        _mm512_mask_storeu_epi64(values + at, (__mmask8)(wanted >> at),
                                 _mm512_cvtepi32_epi64(_mm512_castsi512_si256(all)));
        _mm512_mask_storeu_epi64(values + at + LANES, (__mmask8)(wanted >> at >> LANES),
                                 _mm512_cvtepi32_epi64(_mm512_extracti64x4_epi64(all, 1)));
    }
}

TARGET static inline void read_single_bytes(const uint8_t *next, int64_t *values)
{
    for (size_t i = 0; i < WINDOW_BYTES; i += LANES)
        _mm512_storeu_si512(values + i,
                            decode_zigzags(_mm512_cvtepu8_epi64(_mm_loadl_epi64((const void *)(next + i)))));
}

TARGET static size_t count_by_vectors(const uint8_t *next, const uint8_t *end)
{
    size_t count = (size_t)(end - next);
    for (; end - next > WINDOW_BYTES; next += WINDOW_BYTES)
        count -= (size_t)_mm_popcnt_u64(_mm512_movepi8_mask(_mm512_loadu_si512(next)));
    return count - (size_t)_mm_popcnt_u64(_mm512_movepi8_mask(load_window(next, end)));
}

TARGET static const uint8_t *read_by_vectors(const uint8_t *next, const uint8_t *end, int64_t *values, size_t count)
{
    while (count > 0) {
        __m512i window = load_window(next, end);
        uint64_t stops = find_stops(window, count);
        size_t found = stops != 0 ? (size_t)_mm_popcnt_u64(stops) : 1;
        if (found == WINDOW_BYTES) {
            read_single_bytes(next, values);
            next += WINDOW_BYTES;
        } else if (stops == 0 || has_longer_value(stops, 8)) {
            next = varints_portable.read(next, end, values, found);
        } else {
            __m512i starts = _mm512_maskz_compress_epi8(stops << 1 | 1, byte_places());
            if (has_longer_value(stops, 4))
                read_long_values(window, starts, values, found);
            else
                read_short_values(window, starts, values, found);
            next += bytes_up_to_last(stops);
        }
        values += found;
        count -= found;
    }
    return next;
}

TARGET static const uint8_t *pass_by_vectors(const uint8_t *next, const uint8_t *end, size_t count)
{
    for (; count > 0; next += WINDOW_BYTES) {
        __m512i window = load_window(next, end);
        size_t found = (size_t)_mm_popcnt_u64(~_mm512_movepi8_mask(window));
        if (found >= count)
            return next + bytes_up_to_last(find_stops(window, count));
        count -= found;
    }
    return next;
}

const struct varint_kernel *varints_fastest(void)
{
    static const struct varint_kernel by_vectors = {count_by_vectors, read_by_vectors, pass_by_vectors};
    /* Every processor that has these has the others too. */
    return __builtin_cpu_supports("avx512vbmi2") && __builtin_cpu_supports("bmi2") ? &by_vectors : &varints_portable;
}
