#include "store/event_writer.h"

#include "store/chunk.h"

enum {
    CHUNK_TARGET_BYTES = 256 << 10,
    GATHERED_MAX_BYTES = 64 << 20, /* beyond that, blocks end before they are full */
    ENCODER_BYTES = 5 << 10,       /* of one that is empty */
};

struct stream {
    int64_t thread;
    uint64_t added, sealed;        /* events */
    struct block_encoder *encoder; /* NULL unless the stream is among the open ones */
};

struct sealed_block {
    struct stream *stream;
    uint64_t count;
};

struct event_writer {
    ZSTD_CCtx *compressor;
    event_sink *sink;
    void *data;
    GHashTable *streams;
    GPtrArray *open, *ended;
    size_t gathered_bytes;
    GArray *sealed;
    GString *directory, *blocks;
    uint64_t chunk_count;
    int64_t lost_events;
};

static void stream_free(void *data)
{
    struct stream *stream = data;
    block_encoder_free(stream->encoder);
    g_free(stream);
}

struct event_writer *event_writer_new(ZSTD_CCtx *compressor, event_sink *sink, void *data)
{
    struct event_writer *writer = g_new(struct event_writer, 1);
    *writer = (struct event_writer){
        .compressor = compressor,
        .sink = sink,
        .data = data,
        .streams = g_hash_table_new_full(g_int64_hash, g_int64_equal, NULL, stream_free),
        .open = g_ptr_array_new(),
        .ended = g_ptr_array_new(),
        .sealed = g_array_new(FALSE, FALSE, sizeof(struct sealed_block)),
        .directory = g_string_new(NULL),
        .blocks = g_string_new(NULL),
    };
    return writer;
}

void event_writer_free(struct event_writer *writer)
{
    if (!writer)
        return;
    g_hash_table_unref(writer->streams);
    g_ptr_array_unref(writer->open);
    g_ptr_array_unref(writer->ended);
    g_array_unref(writer->sealed);
    g_string_free(writer->directory, TRUE);
    g_string_free(writer->blocks, TRUE);
    g_free(writer);
}

static void open_stream(struct event_writer *writer, struct stream *stream)
{
    if (stream->encoder)
        return;
    stream->encoder = block_encoder_new();
    writer->gathered_bytes += ENCODER_BYTES;
    g_ptr_array_add(writer->open, stream);
}

static void append_varint(GString *text, uint64_t value)
{
    uint8_t bytes[VARINT_MAX_BYTES];
    g_string_append_len(text, (char *)bytes, varint_put(bytes, value) - bytes);
}

static void write_chunk(struct event_writer *writer)
{
    if (writer->sealed->len == 0)
        return;
    g_autoptr(GString) chunk = g_string_set_size(g_string_new(NULL), CHUNK_HEADER_BYTES);
    append_varint(chunk, writer->chunk_count + 1);
    g_string_append_len(chunk, writer->directory->str, (gssize)writer->directory->len);
    size_t directory_bytes = chunk->len - CHUNK_HEADER_BYTES;
    struct chunk_header header = {
        .version = FORMAT_VERSION,
        .kind = CHUNK_KIND_EVENTS,
        .stored_bytes = (uint32_t)(directory_bytes + writer->blocks->len),
        .raw_bytes = (uint32_t)directory_bytes,
        .payload_crc = chunk_crc(chunk->str + CHUNK_HEADER_BYTES, directory_bytes),
    };
    chunk_header_encode(&header, (uint8_t *)chunk->str);
    g_string_append_len(chunk, writer->blocks->str, (gssize)writer->blocks->len);

    bool is_written = writer->sink(writer->data, chunk);
    writer->chunk_count += is_written;
    /* A stream's next block, be it empty, tells the reader by its first event's number what is missing. */
    for (guint i = 0; !is_written && i < writer->sealed->len; i++) {
        const struct sealed_block *block = &g_array_index(writer->sealed, struct sealed_block, i);
        writer->lost_events += (int64_t)block->count;
        open_stream(writer, block->stream);
    }
    g_array_set_size(writer->sealed, 0);
    g_string_truncate(writer->directory, 0);
    g_string_truncate(writer->blocks, 0);
}

static void seal(struct event_writer *writer, struct stream *stream)
{
    struct sealed_block block = {stream, stream->added - stream->sealed};
    size_t before = writer->blocks->len;
    bool has_cancels = block_encoder_has_cancels(stream->encoder);
    writer->gathered_bytes -= block_encoder_bytes(stream->encoder);
    if (block_encoder_seal(stream->encoder, stream->sealed, writer->compressor, writer->blocks)) {
        append_varint(writer->directory, (uint64_t)stream->thread);
        append_varint(writer->directory, stream->added);
        append_varint(writer->directory, (writer->blocks->len - before) << 1 | has_cancels);
        g_array_append_val(writer->sealed, block);
    } else {
        writer->lost_events += (int64_t)block.count;
    }
    stream->sealed = stream->added;
}

void event_writer_end(struct event_writer *writer, int64_t thread)
{
    struct stream *stream = g_hash_table_lookup(writer->streams, &thread);
    if (stream)
        g_ptr_array_add(writer->ended, stream);
}

/* One that is open again has a loss still to tell. */
static void forget_ended(struct event_writer *writer)
{
    for (guint i = writer->ended->len; i-- > 0;) {
        struct stream *stream = writer->ended->pdata[i];
        if (stream->encoder)
            continue;
        g_ptr_array_remove_index_fast(writer->ended, i);
        g_hash_table_remove(writer->streams, &stream->thread);
    }
}

int64_t event_writer_flush(struct event_writer *writer)
{
    g_autoptr(GPtrArray) open = writer->open;
    writer->open = g_ptr_array_new();
    for (guint i = 0; i < open->len; i++) {
        struct stream *stream = open->pdata[i];
        seal(writer, stream);
        g_clear_pointer(&stream->encoder, block_encoder_free);
        writer->gathered_bytes -= ENCODER_BYTES;
        if (writer->blocks->len >= CHUNK_TARGET_BYTES)
            write_chunk(writer);
    }
    write_chunk(writer);
    forget_ended(writer);
    return writer->lost_events;
}

void event_writer_add(struct event_writer *writer, int64_t thread, const struct event *events, size_t count)
{
    struct stream *stream = g_hash_table_lookup(writer->streams, &thread);
    if (!stream) {
        stream = g_new0(struct stream, 1);
        stream->thread = thread;
        g_hash_table_insert(writer->streams, &stream->thread, stream);
    }
    for (size_t done = 0; done < count;) {
        open_stream(writer, stream);
        writer->gathered_bytes -= block_encoder_bytes(stream->encoder);
        size_t taken = block_encoder_add(stream->encoder, events + done, count - done);
        writer->gathered_bytes += block_encoder_bytes(stream->encoder);
        stream->added += taken;
        done += taken;
        if (block_encoder_bytes(stream->encoder) >= BLOCK_TARGET_BYTES)
            seal(writer, stream);
        if (writer->blocks->len >= CHUNK_TARGET_BYTES)
            write_chunk(writer);
    }
    if (writer->gathered_bytes > GATHERED_MAX_BYTES)
        event_writer_flush(writer);
}
