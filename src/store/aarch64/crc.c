#include "store/crc.h"

size_t crc_of_start(const uint8_t *bytes, size_t size, uint32_t *crc)
{
    (void)bytes, (void)size;
    *crc = 0;
    return 0;
}
