#include "store/event_block.h"

#include "store/chunk.h"

#include <string.h>

enum {
    PADDING_BYTES = 128, /* more than any event reads, so that the end is checked once for each */
    MAX_WINDOWED_BYTES = 4 * BLOCK_TARGET_BYTES, /* each window unpacks all of its block */
};

/* A stored block whose checksum is right. */
struct packed {
    uint64_t first, times_bytes, shapes_bytes;
    const uint8_t *times, *shapes, *end;
};

static void free_decompressor(void *decompressor)
{
    ZSTD_freeDCtx(decompressor);
}

static ZSTD_DCtx *own_decompressor(void)
{
    static GPrivate key = G_PRIVATE_INIT(free_decompressor);
    if (!g_private_get(&key))
        g_private_set(&key, ZSTD_createDCtx());
    return g_private_get(&key);
}

void event_buffer_reserve(struct event_buffer *buffer, size_t more)
{
    if (buffer->count + more <= buffer->capacity)
        return;
    buffer->capacity = MAX(buffer->count + more, buffer->capacity + buffer->capacity / 2);
    buffer->events = g_renew(struct event, buffer->events, buffer->capacity);
}

void block_decoder_close(struct block_decoder *decoder)
{
    g_free(decoder->bytes);
    *decoder = (struct block_decoder){0};
}

void block_decoder_prefetch(const struct block_decoder *decoder)
{
    if (decoder->shape >= decoder->shapes_end)
        return;
    for (size_t ahead = 0; ahead < PADDING_BYTES; ahead += PADDING_BYTES / 2) {
        __builtin_prefetch(decoder->shape + ahead);
        __builtin_prefetch(decoder->time + ahead);
    }
    for (uint64_t used = decoder->context.used_guesses; used; used &= used - 1) {
        const struct guess *guess = &decoder->context.guesses[__builtin_ctzll(used)];
        __builtin_prefetch(guess);
        __builtin_prefetch(&guess->operation);
    }
}

void block_decoder_copy(struct block_decoder *copy, const struct block_decoder *decoder)
{
    *copy = (struct block_decoder){0};
    if (decoder->shape >= decoder->shapes_end)
        return;
    *copy = *decoder;
    size_t size = (size_t)(decoder->shapes_end - decoder->time) + PADDING_BYTES;
    copy->time = copy->bytes = memcpy(g_malloc(size), decoder->time, size);
    copy->times_end = copy->bytes + (decoder->times_end - decoder->time);
    copy->shape = copy->bytes + (decoder->shape - decoder->time);
    copy->shapes_end = copy->bytes + (decoder->shapes_end - decoder->time);
}

static bool parse_block(const uint8_t *stored, size_t size, struct packed *block)
{
    uint32_t crc;
    if (size < sizeof crc)
        return false;
    memcpy(&crc, stored, sizeof crc);
    stored += sizeof crc;
    size -= sizeof crc;
    if (GUINT32_FROM_LE(crc) != chunk_crc(stored, size))
        return false;

    uint8_t header[3 * VARINT_MAX_BYTES] = {0};
    const uint8_t *next = memcpy(header, stored, MIN(size, sizeof header));
    block->first = varint_take(&next);
    block->times_bytes = varint_take(&next);
    block->shapes_bytes = varint_take(&next);
    size_t header_bytes = (size_t)(next - header);
    if (header_bytes > size || block->times_bytes > size - header_bytes || block->shapes_bytes > BLOCK_MAX_BYTES)
        return false;
    block->times = stored + header_bytes;
    block->shapes = block->times + block->times_bytes;
    block->end = stored + size;
    return true;
}

static bool unpack_shapes(const struct packed *block, uint8_t *shapes)
{
    return own_decompressor() && ZSTD_decompressDCtx(own_decompressor(), shapes, block->shapes_bytes, block->shapes,
                                                     (size_t)(block->end - block->shapes)) == block->shapes_bytes;
}

static bool hold_whole(struct block_decoder *decoder, const struct packed *block)
{
    uint8_t *times = decoder->bytes = g_malloc(block->times_bytes + block->shapes_bytes + PADDING_BYTES);
    uint8_t *shapes = mempcpy(times, block->times, block->times_bytes);
    memset(shapes + block->shapes_bytes, 0, PADDING_BYTES);
    if (!unpack_shapes(block, shapes))
        return false;
    decoder->time = times;
    decoder->times_end = decoder->shape = shapes;
    decoder->shapes_end = shapes + block->shapes_bytes;
    return true;
}

/* Copies HELD of the REST bytes before END, padded with those that follow. Returns where the padding ends. */
static uint8_t *copy_padded(uint8_t *to, const uint8_t *end, size_t rest, size_t held)
{
    memset(to + held, 0, PADDING_BYTES);
    memcpy(to, end - rest, MIN(rest, held + PADDING_BYTES));
    return to + held + PADDING_BYTES;
}

/* Holds the start of the block's last TIMES and SHAPES bytes, in proportion, so that both run out together. */
static bool hold_window(struct block_decoder *decoder, const struct packed *block, size_t times, size_t shapes,
                        size_t window_bytes)
{
    if (times > block->times_bytes || shapes > block->shapes_bytes || shapes == 0)
        return false;
    g_autofree uint8_t *unpacked = g_malloc(block->shapes_bytes);
    if (!unpack_shapes(block, unpacked))
        return false;
    size_t held_times = MIN(times, times * window_bytes / (times + shapes));
    size_t held_shapes = MIN(shapes, window_bytes - held_times);
    g_free(decoder->bytes);
    decoder->time = decoder->bytes = g_malloc(window_bytes + (size_t)2 * PADDING_BYTES);
    uint8_t *shape = copy_padded(decoder->bytes, block->shapes, times, held_times);
    copy_padded(shape, unpacked + block->shapes_bytes, shapes, held_shapes);
    decoder->times_end = decoder->time + held_times;
    decoder->shape = shape;
    decoder->shapes_end = shape + held_shapes;
    decoder->times_left = (uint32_t)(times - held_times);
    decoder->shapes_left = (uint32_t)(shapes - held_shapes);
    return true;
}

bool block_decoder_open(struct block_decoder *decoder, const uint8_t *stored, size_t size, size_t window_bytes,
                        uint64_t *first)
{
    block_decoder_close(decoder);
    struct packed block;
    if (!parse_block(stored, size, &block))
        return false;
    *first = block.first;
    uint64_t bytes = block.times_bytes + block.shapes_bytes;
    return window_bytes == 0 || bytes <= window_bytes || bytes > MAX_WINDOWED_BYTES || block.shapes_bytes == 0
               ? hold_whole(decoder, &block)
               : hold_window(decoder, &block, block.times_bytes, block.shapes_bytes, window_bytes);
}

bool block_decoder_feed(struct block_decoder *decoder, const uint8_t *stored, size_t size, size_t window_bytes)
{
    struct packed block;
    return parse_block(stored, size, &block) &&
           hold_window(decoder, &block, (size_t)(decoder->times_end - decoder->time + decoder->times_left),
                       (size_t)(decoder->shapes_end - decoder->shape + decoder->shapes_left), window_bytes);
}

static inline uint64_t take_difference(const uint8_t **next, uint64_t from)
{
    uint64_t zigzag = varint_take(next);
    return from + (zigzag >> 1 ^ -(zigzag & 1));
}

static inline void take_timed(struct block_context *context, const uint8_t **shape, const uint8_t **time,
                              struct event *event)
{
    unsigned head = *(*shape)++, kind = head & HEAD_KIND_MASK;
    context->subject = (uint32_t)varint_take(shape);
    uint64_t time_ns = context->end_ns + varint_take(time);
    uint64_t span_ns = kind == EVENT_CALL || kind == EVENT_PAUSE ? varint_take(time) : 0;
    context->end_ns = time_ns + span_ns;
    *event = (struct event){
        .time_ns = (int64_t)time_ns,
        .end_ns = (int64_t)context->end_ns,
        .inside_ns = kind == EVENT_CALL ? (int64_t)span_ns : 0,
        .count = kind == EVENT_CALL,
        .subject = context->subject,
        .kind = (uint8_t)kind,
    };
    if (head & HEAD_HAS_FLAGS)
        event->flags = *(*shape)++;
    if (head & HEAD_HAS_COUNT) {
        event->count = (int64_t)varint_take(time);
        event->inside_ns = (int64_t)varint_take(time);
    }
}

static inline void take_changes(const uint8_t **shape, struct guess *guess)
{
    unsigned changes = *(*shape)++;
    if (changes & CHANGE_PEER)
        guess->peer = (int32_t)take_difference(shape, (uint64_t)guess->peer);
    if (changes & CHANGE_TAG)
        guess->tag = (int32_t)take_difference(shape, (uint64_t)guess->tag);
    if (changes & CHANGE_BYTES)
        guess->bytes = (int64_t)varint_take(shape);
    if (changes & CHANGE_RECEIVED_BYTES)
        guess->received_bytes = (int64_t)varint_take(shape);
    if (changes & CHANGE_COMMUNICATOR)
        guess->communicator = varint_take(shape);
    if (changes & CHANGE_MANNER) {
        guess->flags = *(*shape)++;
        guess->operation = *(*shape)++;
    }
}

static inline void take_detail(struct block_context *context, const uint8_t **shape, int64_t call_ns,
                               struct event *event)
{
    unsigned head = *(*shape)++, kind = head & HEAD_KIND_MASK;
    struct guess *guess = block_guess(context, kind);
    if (head & HEAD_HAS_CHANGES) {
        take_changes(shape, guess);
        context->used_guesses |= UINT64_C(1) << (guess - context->guesses);
    }
    if (head & HEAD_HAS_REQUEST)
        context->request = take_difference(shape, context->request);
    *event = (struct event){
        .time_ns = call_ns,
        .end_ns = (int64_t)context->end_ns,
        .bytes = guess->bytes,
        .received_bytes = guess->received_bytes,
        .communicator = guess->communicator,
        .request = head & HEAD_HAS_REQUEST ? context->request : 0,
        .peer = guess->peer,
        .tag = guess->tag,
        .kind = (uint8_t)kind,
        .flags = guess->flags,
        .operation = guess->operation,
    };
}

size_t block_decoder_read(struct block_decoder *decoder, struct event_buffer *buffer, size_t wanted)
{
    const uint8_t *shape = decoder->shape, *time = decoder->time;
    size_t before = buffer->count, count = before;
    int64_t call_ns = decoder->call_ns;
    while (shape < decoder->shapes_end) {
        bool is_detail = (*shape & HEAD_KIND_MASK) >= EVENT_SEND;
        if (count - before >= wanted && !is_detail)
            break;
        if (count == buffer->capacity) {
            buffer->count = count;
            event_buffer_reserve(buffer, count - before < wanted ? wanted : 1);
        }
        struct event *event = &buffer->events[count++];
        if (is_detail)
            take_detail(&decoder->context, &shape, call_ns, event);
        else
            take_timed(&decoder->context, &shape, &time, event);
        call_ns = event->time_ns;
        bool is_malformed = count - before > wanted + BLOCK_MAX_DETAILS || event->kind >= EVENT_KIND_COUNT;
        if (shape <= decoder->shapes_end && time <= decoder->times_end && !is_malformed)
            continue;
        if (is_malformed || shape - decoder->shapes_end > decoder->shapes_left ||
            time - decoder->times_end > decoder->times_left) {
            shape = decoder->shapes_end;
            decoder->shapes_left = 0;
            count = before;
        }
        break;
    }
    decoder->call_ns = call_ns;
    decoder->shape = shape;
    decoder->time = time;
    buffer->count = count;
    return count - before;
}
