/*
 * A block: some thousand consecutive events of one thread, which can be read without any other block. It keeps what
 * repeats (the shapes: kinds, sites, peers) apart from what is noise (the times), because only the first is worth
 * compressing. docs/run-format.md has the layout.
 */
#ifndef SONDE_STORE_EVENT_BLOCK_H
#define SONDE_STORE_EVENT_BLOCK_H

#include "store/events.h"
#include "store/varints.h"

#include <glib.h>
#include <stdbool.h>
#include <zstd.h>

enum {
    BLOCK_TARGET_BYTES = 16 << 10, /* uncompressed; a reader holds up to one block of every thread */
    BLOCK_MAX_BYTES = 64 << 20,
    BLOCK_MAX_DETAILS = 1 << 20, /* of one call */
    BLOCK_GUESS_COUNT = 64,
};

/* The head of an event in the shapes: its kind, and which fields don't have their usual value. */
enum {
    HEAD_KIND_MASK = 0x1f,
    HEAD_HAS_FLAGS = 0x20,
    HEAD_HAS_COUNT = 0x40,   /* and inside_ns */
    HEAD_HAS_REQUEST = 0x20, /* a detail's */
    HEAD_HAS_CHANGES = 0x40, /* a detail's: a byte of enum change follows */
};

enum change {
    CHANGE_PEER = 1 << 0,
    CHANGE_TAG = 1 << 1,
    CHANGE_BYTES = 1 << 2,
    CHANGE_RECEIVED_BYTES = 1 << 3,
    CHANGE_COMMUNICATOR = 1 << 4,
    CHANGE_MANNER = 1 << 5, /* flags and operation */
};

/* The last detail of some kind at some site. */
struct guess {
    int64_t bytes, received_bytes;
    uint64_t communicator;
    int32_t peer, tag;
    uint8_t flags, operation;
};

/* What both sides know at each point of a block. All zeros at its start. */
struct block_context {
    uint64_t end_ns, request;
    uint64_t used_guesses; /* a bit for each; only the decoder keeps it */
    uint32_t subject;
    struct guess guesses[BLOCK_GUESS_COUNT];
};

static inline struct guess *block_guess(struct block_context *context, unsigned kind)
{
    return &context->guesses[(context->subject + 13 * kind) % BLOCK_GUESS_COUNT];
}

static inline bool event_is_detail(const struct event *event)
{
    return event->kind >= EVENT_SEND;
}

struct block_encoder;

struct block_encoder *block_encoder_new(void);
void block_encoder_free(struct block_encoder *encoder);

/* Takes events until the block is full and a call is whole. Returns how many, which is at least one. */
size_t block_encoder_add(struct block_encoder *encoder, const struct event *events, size_t count);
size_t block_encoder_bytes(const struct block_encoder *encoder);
bool block_encoder_has_cancels(const struct block_encoder *encoder);

/* Appends the block to OUT and starts a new one. FIRST is the number of its first event in the stream. */
bool block_encoder_seal(struct block_encoder *encoder, uint64_t first, ZSTD_CCtx *compressor, GString *out);

/* Events that grow as needed. All zeros is empty. */
struct event_buffer {
    struct event *events;
    size_t count, capacity;
};

void event_buffer_reserve(struct event_buffer *buffer, size_t more);

/* All zeros is a block that has been read to its end. */
struct block_decoder {
    uint8_t *bytes;
    const uint8_t *shape, *shapes_end, *time, *times_end;
    uint32_t shapes_left, times_left; /* of the block, beyond those ends */
    int64_t call_ns;
    struct block_context context;
};

/* Asks the cache for what reading on will need first. */
void block_decoder_prefetch(const struct block_decoder *decoder);

/*
 * False if STORED is damaged. Sets *FIRST to the number of the block's first event. Unless WINDOW_BYTES is 0, it holds
 * only about so much of a block of the usual size, and is starved when it has read that.
 */
bool block_decoder_open(struct block_decoder *decoder, const uint8_t *stored, size_t size, size_t window_bytes,
                        uint64_t *first);

static inline bool block_decoder_is_starved(const struct block_decoder *decoder)
{
    return decoder->shape >= decoder->shapes_end ? decoder->shape - decoder->shapes_end < decoder->shapes_left
                                                 : decoder->time > decoder->times_end;
}

/* Takes the next window from the same block. False if that is damaged now. */
bool block_decoder_feed(struct block_decoder *decoder, const uint8_t *stored, size_t size, size_t window_bytes);

/* Not of one that is starved. */
void block_decoder_copy(struct block_decoder *copy, const struct block_decoder *decoder);
void block_decoder_close(struct block_decoder *decoder);

/*
 * Appends about WANTED events, in whole calls unless it starves. Returns how many: 0 at the end, or where the block is
 * malformed.
 */
size_t block_decoder_read(struct block_decoder *decoder, struct event_buffer *buffer, size_t wanted);

#endif
