#include "store/event_reader.h"

#include "store/scanner.h"

#include <fcntl.h>
#include <sys/resource.h>
#include <unistd.h>

enum {
    BATCH_EVENTS = 256,
    /* A run may have more files than a process may keep open. */
    MAX_KEPT_OPEN = 256,
    KEPT_OPEN_PART = 4, /* of those that it may */
    ALL_WINDOWS_BYTES = 96 << 20,
    MIN_WINDOW_BYTES = 2 << 10,
};

static int kept_open; /* atomic */

struct block_place {
    int64_t offset;
    uint32_t size;
    bool has_cancels;
};

static void stream_free(void *data)
{
    struct event_stream *stream = data;
    g_array_unref(stream->blocks);
    g_free(stream);
}

static int open_file(const char *path)
{
    return open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
}

static int keep_open(const char *path)
{
    struct rlimit limit = {0};
    getrlimit(RLIMIT_NOFILE, &limit);
    int most = (int)MIN(limit.rlim_cur / KEPT_OPEN_PART, MAX_KEPT_OPEN);
    int fd = g_atomic_int_add(&kept_open, 1) < most ? open_file(path) : -1;
    if (fd < 0)
        g_atomic_int_add(&kept_open, -1);
    return fd;
}

struct event_file *event_file_new(const char *path)
{
    struct event_file *file = g_new(struct event_file, 1);
    *file = (struct event_file){
        .path = g_strdup(path),
        .fd = keep_open(path),
        .streams = g_ptr_array_new_with_free_func(stream_free),
        .stream_by_thread = g_hash_table_new(g_int64_hash, g_int64_equal),
    };
    return file;
}

void event_file_free(struct event_file *file)
{
    if (!file)
        return;
    g_hash_table_unref(file->stream_by_thread);
    g_ptr_array_unref(file->streams);
    if (file->fd >= 0) {
        close(file->fd);
        g_atomic_int_add(&kept_open, -1);
    }
    g_free(file->path);
    g_free(file);
}

static struct event_stream *stream_of(struct event_file *file, int64_t thread)
{
    struct event_stream *stream = g_hash_table_lookup(file->stream_by_thread, &thread);
    if (stream)
        return stream;
    stream = g_new(struct event_stream, 1);
    *stream = (struct event_stream){file, thread, 0, g_array_new(FALSE, FALSE, sizeof(struct block_place))};
    g_ptr_array_add(file->streams, stream);
    g_hash_table_insert(file->stream_by_thread, &stream->thread, stream);
    return stream;
}

void event_file_add_chunk(struct event_file *file, const uint8_t *directory, size_t size, int64_t blocks_offset,
                          int64_t blocks_bytes)
{
    const uint8_t *next = directory, *end = directory + size;
    uint64_t number = varint_take(&next);
    if (number <= file->last_chunk)
        return;
    file->lost_chunks += number - file->last_chunk - 1;
    file->last_chunk = number;
    while (next < end) {
        uint64_t thread = varint_take(&next), event_count = varint_take(&next), mark = varint_take(&next);
        uint64_t bytes = mark >> 1;
        if (next > end || bytes == 0 || bytes > (uint64_t)blocks_bytes)
            return;
        struct event_stream *stream = stream_of(file, (int64_t)thread);
        struct block_place place = {blocks_offset, (uint32_t)bytes, mark & 1};
        g_array_append_val(stream->blocks, place);
        stream->event_count = event_count;
        blocks_offset += (int64_t)bytes;
        blocks_bytes -= (int64_t)bytes;
    }
}

uint32_t event_cursor_window(uint32_t count)
{
    uint32_t bytes = ALL_WINDOWS_BYTES / MAX(count, 1);
    return bytes > BLOCK_TARGET_BYTES ? 0 : MAX(bytes, MIN_WINDOW_BYTES);
}

static int has_failed; /* atomic */

bool event_reading_has_failed(void)
{
    return g_atomic_int_get(&has_failed);
}

/* The block before the cursor's next, which the caller frees; or NULL. */
static uint8_t *read_block(const struct event_cursor *cursor, size_t *size)
{
    struct block_place place = g_array_index(cursor->stream->blocks, struct block_place, cursor->next_block - 1);
    const struct event_file *file = cursor->stream->file;
    int fd = file->fd >= 0 ? file->fd : open_file(file->path);
    uint8_t *stored = g_malloc(*size = place.size);
    if (fd < 0 || !file_read_at(fd, stored, place.size, place.offset)) {
        g_clear_pointer(&stored, g_free);
        g_atomic_int_set(&has_failed, true);
    }
    if (fd != file->fd)
        close(fd);
    return stored;
}

static bool open_block(struct event_cursor *cursor, uint64_t *first)
{
    size_t size;
    cursor->next_block++;
    g_autofree uint8_t *stored = read_block(cursor, &size);
    return stored && block_decoder_open(&cursor->decoder, stored, size, cursor->window_bytes, first);
}

static bool feed(struct event_cursor *cursor)
{
    size_t size;
    g_autofree uint8_t *stored = read_block(cursor, &size);
    if (stored && block_decoder_feed(&cursor->decoder, stored, size, cursor->window_bytes))
        return true;
    cursor->damaged_blocks++;
    block_decoder_close(&cursor->decoder);
    return false;
}

static size_t add_loss(struct event_cursor *cursor, struct event_buffer *buffer, uint64_t until)
{
    if (until <= cursor->next_event)
        return 0;
    event_buffer_reserve(buffer, 1);
    buffer->events[buffer->count++] = (struct event){
        .kind = EVENT_LOSS,
        .time_ns = cursor->last_ns,
        .end_ns = cursor->last_ns,
        .count = (int64_t)(until - cursor->next_event),
    };
    cursor->next_event = until;
    return 1;
}

size_t event_cursor_read(struct event_cursor *cursor, struct event_buffer *buffer, size_t wanted)
{
    for (;;) {
        size_t count = block_decoder_read(&cursor->decoder, buffer, wanted);
        while (block_decoder_is_starved(&cursor->decoder) && feed(cursor))
            count += block_decoder_read(&cursor->decoder, buffer, wanted - MIN(count, wanted));
        if (count > 0) {
            cursor->next_event += count;
            cursor->last_ns = buffer->events[buffer->count - 1].end_ns;
            return count;
        }
        if (cursor->next_block == cursor->stream->blocks->len) {
            event_cursor_close(cursor);
            return add_loss(cursor, buffer, cursor->stream->event_count);
        }
        uint64_t first;
        if (!open_block(cursor, &first))
            cursor->damaged_blocks++;
        else if (add_loss(cursor, buffer, first))
            return 1;
    }
}

void event_cursor_copy(struct event_cursor *copy, const struct event_cursor *cursor)
{
    *copy = *cursor;
    block_decoder_copy(&copy->decoder, &cursor->decoder);
}

void event_stream_list_cancels(const struct event_stream *stream, GArray *requests)
{
    struct event_cursor cursor = EVENT_CURSOR_OF(stream);
    struct event_buffer buffer = {0};
    for (guint block = 0; block < stream->blocks->len; block++) {
        uint64_t first;
        cursor.next_block = block;
        if (!g_array_index(stream->blocks, struct block_place, block).has_cancels || !open_block(&cursor, &first))
            continue;
        for (; block_decoder_read(&cursor.decoder, &buffer, BATCH_EVENTS) > 0; buffer.count = 0)
            for (size_t i = 0; i < buffer.count; i++)
                if (buffer.events[i].kind == EVENT_CANCEL)
                    g_array_append_val(requests, buffer.events[i].request);
    }
    g_free(buffer.events);
    event_cursor_close(&cursor);
}

void event_cursor_close(struct event_cursor *cursor)
{
    block_decoder_close(&cursor->decoder);
}
