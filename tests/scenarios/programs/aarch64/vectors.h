/* The vectors of calling_convention.c. */
#include "../scenario.h"

#include <arm_neon.h>
#include <sys/auxv.h>

/* Its callers keep more in registers than those of other functions do. */
PROBED __attribute__((aarch64_vector_pcs)) static float64x2_t in_neon_registers(float64x2_t a, float64x2_t b)
{
    return a / b;
}

/* In scalable.c, which is compiled for SVE. */
double divide_in_sve_registers(double x);

static void print_vectors(double x)
{
    float64x2_t a = {x, 2}, b = {3, x + 7}, result = in_neon_registers(a, b) + a * b;
    printf("%a %a\n", result[0], result[1]);
    if (getauxval(AT_HWCAP) & HWCAP_SVE)
        printf("%a\n", divide_in_sve_registers(x));
}

static void expect_vectors(long calls)
{
    EXPECT(in_neon_registers, calls);
    if (getauxval(AT_HWCAP) & HWCAP_SVE)
        EXPECT(in_sve_registers, calls);
}

static unsigned float_control(void)
{
    unsigned long control;
    __asm__ volatile("mrs %0, fpcr" : "=r"(control));
    return (unsigned)control;
}
