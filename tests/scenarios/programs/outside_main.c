/* Hazard: probed code runs before main and after it: an IFUNC resolver, preinit, constructors, atexit, destructors. */
#include "scenario.h"

PROBED static int chosen(int value)
{
    return value * 3 + 1000;
}

PROBED static int (*choose(void))(int)
{
    return chosen;
}

int dispatched(int value) __attribute__((ifunc("choose")));

PROBED static void before_constructors(void)
{
    mix_times(1, 1);
}

__attribute__((section(".preinit_array"), used)) static void (*preinit)(void) = before_constructors;

PROBED __attribute__((constructor)) static void before_main(void)
{
    mix_times(1, 10);
}

PROBED static void at_exit(void)
{
    mix_times(1, 100);
}

PROBED __attribute__((destructor)) static void after_main(void)
{
    printf("%lu\n", mix_times(1, 1000));
}

int main(void)
{
    atexit(at_exit);
    CHECK(dispatched(1) == 1003);
    EXPECT(dispatched, 1); /* the implementations of an IFUNC go by its name */
#if __GLIBC_PREREQ(2, 34)
    EXPECT(before_constructors, 1);
    EXPECT(mix, 1);
#endif
    EXPECT(before_main, 1);
    EXPECT(at_exit, 1);
    EXPECT(after_main, 1);
    EXPECT(mix, 1110);
    return 0;
}
