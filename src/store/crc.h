/* The part of zlib's CRC-32 that a processor can do faster than zlib. */
#ifndef SONDE_STORE_CRC_H
#define SONDE_STORE_CRC_H

#include <stddef.h>
#include <stdint.h>

/* Sets *CRC to that of the first of SIZE bytes, and returns how many these are; maybe none. */
size_t crc_of_start(const uint8_t *bytes, size_t size, uint32_t *crc);

#endif
