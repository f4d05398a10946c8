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

/* Whether a value takes more than a lane's eight bytes. */
static inline int has_long_value(uint64_t stops)
{
    uint64_t continued = ~stops & (~UINT64_C(0) >> __builtin_clzll(stops));
    continued &= continued >> 1;
    continued &= continued >> 2;
    return (continued & continued >> 4) != 0;
}

/* Each lane of WORDS starts with a varint. */
TARGET static inline __m512i join_septets(__m512i words)
{
    __m512i ends = _mm512_andnot_si512(words, _mm512_set1_epi8((char)0x80));
    __m512i own = _mm512_xor_si512(ends, _mm512_sub_epi64(ends, _mm512_set1_epi64(1)));
    __m512i septets = _mm512_and_si512(_mm512_and_si512(words, own), _mm512_set1_epi8(0x7f));
    __m512i pairs = _mm512_maddubs_epi16(_mm512_set1_epi16((short)0x8001), septets);
    __m512i halves = _mm512_madd_epi16(pairs, _mm512_set1_epi32(0x40000001));
    return _mm512_or_si512(_mm512_and_si512(halves, _mm512_set1_epi64(UINT32_MAX)),
                           _mm512_slli_epi64(_mm512_srli_epi64(halves, 32), 28));
}

TARGET static inline __m512i decode_zigzags(__m512i bits)
{
    return _mm512_xor_si512(_mm512_srli_epi64(bits, 1), _mm512_srai_epi64(_mm512_slli_epi64(bits, 63), 63));
}

/* The COUNT values that end at STOPS, eight at a time: each lane gets the eight bytes from its value's start. */
TARGET static inline void read_window(__m512i window, uint64_t stops, int64_t *values, size_t count)
{
    const int64_t ones = 0x0101010101010101;
    const __m512i byte_in_lane = _mm512_set1_epi64(0x0706050403020100);
    __m512i lane = _mm512_set_epi64(7 * ones, 6 * ones, 5 * ones, 4 * ones, 3 * ones, 2 * ones, ones, 0);
    __m512i places = _mm512_add_epi8(_mm512_slli_epi64(lane, 3), byte_in_lane);
    __m512i starts = _mm512_mask_compress_epi8(places, stops << 1 | 1, places);
    uint64_t wanted = low_bits(count);
    for (; wanted != 0; wanted >>= LANES, values += LANES) {
        __m512i sources = _mm512_add_epi8(_mm512_permutexvar_epi8(lane, starts), byte_in_lane);
        __m512i bits = join_septets(_mm512_permutexvar_epi8(sources, window));
        _mm512_mask_storeu_epi64(values, (__mmask8)wanted, decode_zigzags(bits));
        lane = _mm512_add_epi8(lane, _mm512_set1_epi8(LANES));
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
        } else if (stops == 0 || has_long_value(stops)) {
            next = varints_portable.read(next, end, values, found);
        } else {
            read_window(window, stops, values, found);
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
