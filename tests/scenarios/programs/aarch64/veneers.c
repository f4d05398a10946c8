/* Leaves the file has-veneers if a function of the far library begins with a jump to just after that library's code. */
#include "../scenario.h"

#include <stdint.h>

long only_returns(long n);

__attribute__((destructor)) static void look_for_veneer(void)
{
    uint32_t word = *(const uint32_t *)only_returns;
    if (word >> 26 == 5 && (word & 0x3ffffff) < 4096)
        CHECK(close(creat("has-veneers", 0666)) == 0);
}
