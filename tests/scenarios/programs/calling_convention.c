/* Hazard: every way of passing arguments and results, and the floating-point state, must cross a probe unchanged. */
#include "scenario.h"
#include "vectors.h"

#include <complex.h>
#include <fenv.h>
#include <stdarg.h>

enum {
    ROUNDS = 50,
};

struct pair {
    double first, second;
};

struct large {
    long numbers[9];
};

PROBED static double many_arguments(long a, long b, long c, long d, long e, long f, long g, long h, double p, double q,
                                    double r, double s, double t, double u, double v, double w, double x, float y)
{
    long integers = a + 2 * b + 3 * c + 5 * d + 7 * e + 11 * f + 13 * g + 17 * h;
    return (double)integers + p / 3 + q / 5 + r / 7 + s / 11 + t / 13 + u / 17 + v / 19 + w / 23 + x / 29 + y / 31;
}

PROBED static double variadic(int count, ...)
{
    va_list arguments;
    double sum = 0;
    va_start(arguments, count);
    for (int i = 0; i < count; i++)
        sum = sum / 3 + va_arg(arguments, double);
    va_end(arguments);
    return sum;
}

PROBED static struct pair in_two_vector_registers(struct pair pair)
{
    return (struct pair){pair.second / 3, pair.first / 7};
}

PROBED static unsigned __int128 in_two_integer_registers(unsigned long value)
{
    return (unsigned __int128)value * 0xfedcba9876543211UL;
}

PROBED static struct large in_memory(struct large large)
{
    for (int i = 1; i < 9; i++)
        large.numbers[i] += 3 * large.numbers[i - 1];
    return large;
}

PROBED static long double complex on_the_x87_stack(long double real, long double imaginary)
{
    return real / 3 + imaginary / 7 * I;
}

static void print_results(long n)
{
    double x = (double)n;
    printf("%a\n", many_arguments(n, 2, 3, 4, 5, 6, 7, n + 8, x, 2, 3, 4, 5, 6, 7, 8, x + 9, 10));
    printf("%a\n", variadic(10, x, 2., 3., 4., 5., 6., 7., 8., 9., x));
    struct pair pair = in_two_vector_registers((struct pair){x, x + 1});
    unsigned __int128 wide = in_two_integer_registers(n << 40);
    printf("%a %a %lx %lx\n", pair.first, pair.second, (unsigned long)(wide >> 64), (unsigned long)wide);
    printf("%ld\n", in_memory((struct large){{n, 2, 3, 4, 5, 6, 7, 8, 9}}).numbers[8]);
    long double complex z = on_the_x87_stack(x, x + 1);
    printf("%La %La\n", creall(z), cimagl(z));
    print_vectors(x);
}

int main(void)
{
    static const int modes[] = {FE_UPWARD, FE_DOWNWARD, FE_TOWARDZERO, FE_TONEAREST};
    printf("at the start: flags %x, control %x\n", fetestexcept(FE_ALL_EXCEPT), float_control());
    for (int i = 0; i < 4; i++) {
        fesetround(modes[i]);
        for (long round = 1; round <= ROUNDS; round++)
            print_results(round);
        CHECK(fegetround() == modes[i]);
    }

    /* Any inexact arithmetic within a probe would now trap, on a processor that can. */
    feclearexcept(FE_ALL_EXCEPT);
    int traps = feenableexcept(FE_ALL_EXCEPT) == -1 ? 0 : FE_ALL_EXCEPT;
    mix_times(1, 1000);
    CHECK(fetestexcept(FE_ALL_EXCEPT) == 0 && fegetexcept() == traps);

    EXPECT(many_arguments, 4L * ROUNDS);
    EXPECT(variadic, 4L * ROUNDS);
    EXPECT(in_two_vector_registers, 4L * ROUNDS);
    EXPECT(in_two_integer_registers, 4L * ROUNDS);
    EXPECT(in_memory, 4L * ROUNDS);
    EXPECT(on_the_x87_stack, 4L * ROUNDS);
    EXPECT(mix, 1000);
    expect_vectors(4L * ROUNDS);
    return 0;
}
