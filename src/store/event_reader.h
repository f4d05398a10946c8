/*
 * Reading the events of one host file as they are stored: with its own ids and its own clock. src/trace/trace.h makes
 * one consistent trace of all files. As with rows, the form is vouched for and the values are not.
 */
#ifndef SONDE_STORE_EVENT_READER_H
#define SONDE_STORE_EVENT_READER_H

#include "store/event_block.h"

enum {
    DIRECTORY_PADDING_BYTES = 3 * VARINT_MAX_BYTES
};

/* Where one thread's blocks are. That takes 16 bytes for some thousand events. */
struct event_stream {
    const struct event_file *file;
    int64_t thread;
    uint64_t event_count;
    GArray *blocks;
};

struct event_file {
    char *path;
    int fd;             /* -1 if it is opened for each block */
    GPtrArray *streams; /* in order of appearance */
    GHashTable *stream_by_thread;
    uint64_t last_chunk, lost_chunks;
    bool has_damage; /* some bytes of the file are no chunk, and may have been the last events */
};

/* reader_index_events() makes and fills one. */
struct event_file *event_file_new(const char *path);
void event_file_free(struct event_file *file);

/* Takes note of a chunk whose DIRECTORY is followed by DIRECTORY_PADDING_BYTES zeros here, and in the file by its
 * blocks. */
void event_file_add_chunk(struct event_file *file, const uint8_t *directory, size_t size, int64_t blocks_offset,
                          int64_t blocks_bytes);

/* A place in a stream. It holds one block and no file descriptor. Cursors may be used on different threads. */
struct event_cursor {
    const struct event_stream *stream;
    guint next_block;
    uint32_t window_bytes; /* if not 0, it holds only so much of a block, and reads that several times */
    uint64_t next_event;
    int64_t last_ns;
    int64_t damaged_blocks;
    struct block_decoder decoder;
};

#define EVENT_CURSOR_OF(of) ((struct event_cursor){.stream = (of)})

/* The `window_bytes` for each of COUNT cursors that are open at once. */
uint32_t event_cursor_window(uint32_t count);

/*
 * Appends about WANTED events to BUFFER, in whole calls, and returns how many; 0 at the end. An EVENT_LOSS stands for
 * what is damaged or could not be written.
 */
size_t event_cursor_read(struct event_cursor *cursor, struct event_buffer *buffer, size_t wanted);
void event_cursor_copy(struct event_cursor *copy, const struct event_cursor *cursor);
void event_cursor_close(struct event_cursor *cursor);

/* Whether the system has ever refused this process a block, which then counted as damaged. */
bool event_reading_has_failed(void);

/* Appends the request of every EVENT_CANCEL, as a uint64_t. Only the blocks that have one are read. */
void event_stream_list_cancels(const struct event_stream *stream, GArray *requests);

#endif
