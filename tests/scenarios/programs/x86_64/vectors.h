/* The vectors of calling_convention.c. */
#include "../scenario.h"

#include <immintrin.h>

PROBED __attribute__((target("avx"))) static __m256d in_avx_registers(__m256d a, __m256d b)
{
    return a / b;
}

PROBED __attribute__((target("avx512f"))) static __m512d in_avx512_registers(__m512d a, __m512d b)
{
    return a / b;
}

__attribute__((target("avx"))) static void print_avx(double x)
{
    __m256d result = in_avx_registers((__m256d){x, 2, 3, x + 4}, (__m256d){3, 7, x + 11, 13});
    printf("%a %a %a %a\n", result[0], result[1], result[2], result[3]);
}

__attribute__((target("avx512f"))) static void print_avx512(double x)
{
    __m512d result = in_avx512_registers((__m512d){x, 2, 3, 4, 5, 6, 7, x}, _mm512_set1_pd(7));
    printf("%a %a %a\n", result[0], result[4], result[7]);
}

static void print_vectors(double x)
{
    if (__builtin_cpu_supports("avx"))
        print_avx(x);
    if (__builtin_cpu_supports("avx512f"))
        print_avx512(x);
}

static void expect_vectors(long calls)
{
    if (__builtin_cpu_supports("avx"))
        EXPECT(in_avx_registers, calls);
}

static unsigned float_control(void)
{
    return _mm_getcsr();
}
