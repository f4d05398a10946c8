#include "store/chunk.h"

#include "store/crc.h"

#include <string.h>
#include <zlib.h>

enum {
    AT_VERSION = 4,
    AT_KIND = 6,
    AT_SEQUENCE = 8,
    AT_STORED_BYTES = 16,
    AT_RAW_BYTES = 20,
    AT_PAYLOAD_CRC = 24,
    AT_HEADER_CRC = 28,
};

static const uint8_t magic[] = CHUNK_MAGIC;

static void put_little_endian(uint8_t *bytes, size_t size, uint64_t value)
{
    for (size_t i = 0; i < size; i++)
        bytes[i] = (uint8_t)(value >> (8 * i));
}

static uint64_t get_little_endian(const uint8_t *bytes, size_t size)
{
    uint64_t value = 0;
    for (size_t i = 0; i < size; i++)
        value |= (uint64_t)bytes[i] << (8 * i);
    return value;
}

uint32_t chunk_crc(const void *bytes, size_t size)
{
    uint32_t crc;
    size_t done = crc_of_start(bytes, size, &crc);
    return (uint32_t)crc32_z(crc, (const uint8_t *)bytes + done, size - done);
}

void chunk_header_encode(const struct chunk_header *header, uint8_t bytes[CHUNK_HEADER_BYTES])
{
    memcpy(bytes, magic, CHUNK_MAGIC_BYTES);
    put_little_endian(bytes + AT_VERSION, 2, header->version);
    put_little_endian(bytes + AT_KIND, 2, header->kind);
    put_little_endian(bytes + AT_SEQUENCE, 8, header->sequence);
    put_little_endian(bytes + AT_STORED_BYTES, 4, header->stored_bytes);
    put_little_endian(bytes + AT_RAW_BYTES, 4, header->raw_bytes);
    put_little_endian(bytes + AT_PAYLOAD_CRC, 4, header->payload_crc);
    put_little_endian(bytes + AT_HEADER_CRC, 4, chunk_crc(bytes, AT_HEADER_CRC));
}

bool chunk_header_decode(const uint8_t bytes[CHUNK_HEADER_BYTES], struct chunk_header *header)
{
    if (memcmp(bytes, magic, CHUNK_MAGIC_BYTES) != 0 ||
        get_little_endian(bytes + AT_HEADER_CRC, 4) != chunk_crc(bytes, AT_HEADER_CRC))
        return false;
    *header = (struct chunk_header){
        .version = (uint16_t)get_little_endian(bytes + AT_VERSION, 2),
        .kind = (uint16_t)get_little_endian(bytes + AT_KIND, 2),
        .sequence = get_little_endian(bytes + AT_SEQUENCE, 8),
        .stored_bytes = (uint32_t)get_little_endian(bytes + AT_STORED_BYTES, 4),
        .raw_bytes = (uint32_t)get_little_endian(bytes + AT_RAW_BYTES, 4),
        .payload_crc = (uint32_t)get_little_endian(bytes + AT_PAYLOAD_CRC, 4),
    };
    return true;
}
