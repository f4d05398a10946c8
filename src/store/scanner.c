#include "store/scanner.h"

#include "store/chunk.h"
#include "store/event_reader.h"

#include <errno.h>
#include <inttypes.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zstd.h>

enum {
    SEARCH_BLOCK_BYTES = 4096,
    MAX_LOST_TEXT_BYTES = 60,
    ZSTD_MAX_RATIO = 32768, /* a block of 128 KiB takes at least 4 bytes */
};

struct buffer {
    uint8_t *bytes;
    size_t capacity;
};

struct scanner {
    int fd;
    bool is_in_tail;
    int64_t offset, size_bytes;
    int64_t wasted_bytes; /* of payloads that turned out damaged */
    uint64_t last_sequence;
    struct buffer stored, raw;
    ZSTD_DCtx *decompressor;
    struct scan_faults faults;
    struct event_file *events;
};

enum outcome {
    CHUNK_READ,
    CHUNK_SKIPPED,
    CHUNK_DAMAGED,
    CHUNK_CUT_OFF
};

static void start_file(struct scanner *scanner, int fd)
{
    struct stat status;
    scanner->fd = fd;
    scanner->offset = scanner->wasted_bytes = 0;
    scanner->size_bytes = fstat(fd, &status) == 0 ? status.st_size : 0;
}

struct scanner *scanner_new(int fd)
{
    struct scanner *scanner = g_new0(struct scanner, 1);
    scanner->decompressor = ZSTD_createDCtx();
    scanner->faults = (struct scan_faults){.lost_chunks = g_string_new(NULL), .truncated_at = -1, .damaged_from = -1};
    start_file(scanner, fd);
    return scanner;
}

void scanner_free(struct scanner *scanner)
{
    if (!scanner)
        return;
    close(scanner->fd);
    ZSTD_freeDCtx(scanner->decompressor);
    g_string_free(scanner->faults.lost_chunks, TRUE);
    g_free(scanner->stored.bytes);
    g_free(scanner->raw.bytes);
    g_free(scanner);
}

void scanner_continue_in_tail(struct scanner *scanner, int fd)
{
    close(scanner->fd);
    start_file(scanner, fd);
    scanner->is_in_tail = true;
}

void scanner_index_events(struct scanner *scanner, struct event_file *file)
{
    scanner->events = file;
}

const struct scan_faults *scanner_faults(const struct scanner *scanner)
{
    return &scanner->faults;
}

static bool buffer_reserve(struct buffer *buffer, size_t size)
{
    if (buffer->bytes && size <= buffer->capacity)
        return true;
    g_free(buffer->bytes);
    buffer->bytes = g_try_malloc(size + 1);
    buffer->capacity = size;
    return buffer->bytes != NULL;
}

bool file_read_at(int fd, void *bytes, size_t size, int64_t offset)
{
    for (size_t done = 0; done < size;) {
        ssize_t count = pread(fd, (char *)bytes + done, size - done, offset + (int64_t)done);
        if (count > 0)
            done += (size_t)count;
        else if (count == 0 || errno != EINTR)
            return false;
    }
    return true;
}

int file_write_at(int fd, const void *bytes, size_t size, int64_t offset)
{
    for (size_t done = 0; done < size;) {
        ssize_t count = pwrite(fd, (const char *)bytes + done, size - done, offset + (int64_t)done);
        if (count > 0)
            done += (size_t)count;
        else if (count == 0)
            return ENOSPC;
        else if (errno != EINTR)
            return errno;
    }
    return 0;
}

static bool unpack(struct scanner *scanner, const struct chunk_header *header, struct payload *payload)
{
    if (!scanner->decompressor || header->raw_bytes > CHUNK_MAX_BYTES ||
        header->raw_bytes / ZSTD_MAX_RATIO > header->stored_bytes || !buffer_reserve(&scanner->raw, header->raw_bytes))
        return false;
    size_t size = ZSTD_decompressDCtx(scanner->decompressor, scanner->raw.bytes, header->raw_bytes,
                                      scanner->stored.bytes, header->stored_bytes);
    return size == header->raw_bytes && payload_open(payload, scanner->raw.bytes, size);
}

/* The blocks have checksums of their own, and are read later. */
static void index_events(struct scanner *scanner, const struct chunk_header *header)
{
    size_t size = header->raw_bytes;
    int64_t offset = scanner->offset + CHUNK_HEADER_BYTES;
    if (size > header->stored_bytes || !buffer_reserve(&scanner->stored, size + DIRECTORY_PADDING_BYTES) ||
        !file_read_at(scanner->fd, scanner->stored.bytes, size, offset) ||
        chunk_crc(scanner->stored.bytes, size) != header->payload_crc) {
        scanner->events->last_chunk++;
        scanner->events->lost_chunks++;
        return;
    }
    memset(scanner->stored.bytes + size, 0, DIRECTORY_PADDING_BYTES);
    event_file_add_chunk(scanner->events, scanner->stored.bytes, size, offset + (int64_t)size,
                         header->stored_bytes - header->raw_bytes);
}

static enum outcome read_chunk(struct scanner *scanner, struct chunk_header *header, struct payload *payload)
{
    uint8_t bytes[CHUNK_HEADER_BYTES];
    int64_t left = scanner->size_bytes - scanner->offset - CHUNK_HEADER_BYTES;
    if (left < 0)
        return CHUNK_CUT_OFF;
    if (!file_read_at(scanner->fd, bytes, sizeof bytes, scanner->offset) || !chunk_header_decode(bytes, header) ||
        header->stored_bytes > CHUNK_MAX_BYTES)
        return CHUNK_DAMAGED;
    if (header->stored_bytes > left)
        return CHUNK_CUT_OFF;
    if (header->version > FORMAT_VERSION)
        scanner->faults.newer_version = header->version;
    else if (header->kind == CHUNK_KIND_EVENTS && scanner->events && !scanner->is_in_tail)
        index_events(scanner, header);
    if (header->version > FORMAT_VERSION || header->kind != CHUNK_KIND_TABLES ||
        header->sequence <= scanner->last_sequence)
        return CHUNK_SKIPPED;
    if (buffer_reserve(&scanner->stored, header->stored_bytes) &&
        file_read_at(scanner->fd, scanner->stored.bytes, header->stored_bytes, scanner->offset + CHUNK_HEADER_BYTES) &&
        chunk_crc(scanner->stored.bytes, header->stored_bytes) == header->payload_crc &&
        unpack(scanner, header, payload))
        return CHUNK_READ;
    scanner->wasted_bytes += header->stored_bytes;
    return CHUNK_DAMAGED;
}

/* The offset of the next magic after the current offset, or the end. */
static int64_t find_magic(const struct scanner *scanner)
{
    /* Damage wastes each byte once. Only a file made of overlapping chunks wastes more, and takes quadratic time. */
    if (scanner->wasted_bytes / 2 > scanner->size_bytes)
        return scanner->size_bytes;
    uint8_t block[SEARCH_BLOCK_BYTES];
    for (int64_t at = scanner->offset + 1; at < scanner->size_bytes; at += SEARCH_BLOCK_BYTES - CHUNK_MAGIC_BYTES) {
        size_t size = (size_t)MIN(SEARCH_BLOCK_BYTES, scanner->size_bytes - at);
        const uint8_t *found =
            file_read_at(scanner->fd, block, size, at) ? memmem(block, size, CHUNK_MAGIC, CHUNK_MAGIC_BYTES) : NULL;
        if (found)
            return at + (found - block);
    }
    return scanner->size_bytes;
}

static void name_lost_chunks(GString *text, uint64_t first, uint64_t last)
{
    if (text->len > MAX_LOST_TEXT_BYTES) {
        if (!g_str_has_suffix(text->str, "more"))
            g_string_append(text, " and more");
        return;
    }
    g_string_append_printf(text, "%s%" PRIu64, text->len ? ", " : "", first);
    if (last > first)
        g_string_append_printf(text, "-%" PRIu64, last);
}

/* From here on, sequence numbers tell what the bytes before this chunk have cost. */
static void accept_chunk(struct scanner *scanner, uint64_t sequence)
{
    if (sequence <= scanner->last_sequence)
        return;
    if (sequence - 1 > scanner->last_sequence)
        name_lost_chunks(scanner->faults.lost_chunks, scanner->last_sequence + 1, sequence - 1);
    scanner->last_sequence = sequence;
    scanner->faults.truncated_at = scanner->faults.damaged_from = -1;
}

static void note_fault(struct scanner *scanner, enum outcome outcome)
{
    struct scan_faults *faults = &scanner->faults;
    /* A file with a tail has no end marker, which says all that a damaged tail could. */
    if (scanner->is_in_tail || faults->truncated_at >= 0 || faults->damaged_from >= 0)
        return;
    if (scanner->events && outcome == CHUNK_DAMAGED)
        scanner->events->has_damage = true;
    if (outcome == CHUNK_CUT_OFF)
        faults->truncated_at = scanner->size_bytes;
    else
        faults->damaged_from = scanner->offset;
}

bool scanner_next(struct scanner *scanner, struct payload *payload)
{
    while (scanner->offset < scanner->size_bytes) {
        struct chunk_header header;
        enum outcome outcome = read_chunk(scanner, &header, payload);
        if (outcome == CHUNK_DAMAGED || outcome == CHUNK_CUT_OFF) {
            note_fault(scanner, outcome);
            scanner->offset = find_magic(scanner);
            continue;
        }
        accept_chunk(scanner, header.sequence);
        scanner->offset += CHUNK_HEADER_BYTES + (int64_t)header.stored_bytes;
        if (outcome == CHUNK_READ)
            return true;
    }
    return false;
}
