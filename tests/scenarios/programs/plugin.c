/* A library for other programs to load. Its constructor shows whether it was patched before its code ran. */
#include "scenario.h"

static volatile unsigned long seed; /* or Clang would run the constructor itself */

PROBED __attribute__((constructor)) static void plugin_start(void)
{
    seed = 17;
}

PROBED unsigned long plugin_work(unsigned long value)
{
    return value * 31 + seed;
}
