/* Gathering the threads' events into blocks, and blocks into chunks. writer.h is the interface. */
#ifndef SONDE_STORE_EVENT_WRITER_H
#define SONDE_STORE_EVENT_WRITER_H

#include "store/event_block.h"

/* Appends CHUNK to the file, all or nothing. */
typedef bool event_sink(void *data, const GString *chunk);

struct event_writer;

/* COMPRESSOR is only borrowed. */
struct event_writer *event_writer_new(ZSTD_CCtx *compressor, event_sink *sink, void *data);
void event_writer_free(struct event_writer *writer);
void event_writer_add(struct event_writer *writer, int64_t thread, const struct event *events, size_t count);
void event_writer_end(struct event_writer *writer, int64_t thread);
int64_t event_writer_flush(struct event_writer *writer);

#endif
