/*
 * Writing one host's file of a run.
 *
 * Rows gather in a batch, and a batch becomes one chunk. A chunk is either appended to HOST.sonde for good, or
 * becomes HOST.tail, which is replaced every time and holds what has happened since the last appended chunk. The
 * tail is how a long run stays both small and at most a second behind.
 */
#ifndef SONDE_STORE_WRITER_H
#define SONDE_STORE_WRITER_H

#include "store/events.h"
#include "store/records.h"

#include <glib.h>
#include <stdbool.h>

struct batch;

struct batch *batch_new(void);
void batch_free(struct batch *batch);

/* Copies ROW, which is TABLE's struct from records.h. A NULL string is stored as "". */
void batch_add(struct batch *batch, enum table table, const void *row);

/* Adds all rows of OTHER after those that BATCH has. */
void batch_extend(struct batch *batch, const struct batch *other);
size_t batch_row_count(const struct batch *batch);
void batch_clear(struct batch *batch);

struct writer;

/* Creates HOST.sonde in the folder RUN, or HOST.2.sonde and so on if that exists. Nothing is ever overwritten. */
struct writer *writer_create(const char *run, const char *host, GError **error);

/*
 * Appends BATCH as a chunk and removes the tail, which it supersedes. After a failure (a full disk) the file is as it
 * was before, so the caller can try again later with the same rows and more.
 */
bool writer_append(struct writer *writer, const struct batch *batch, GError **error);

/* Replaces the tail by BATCH, atomically. */
bool writer_replace_tail(struct writer *writer, const struct batch *batch, GError **error);

/*
 * Adds the next COUNT events of THREAD's stream, never part of a call. Their times are the file's, and their subjects
 * ids that the file's tables define, before or after. They gather in memory and are appended when there are enough;
 * if that fails they become an EVENT_LOSS. Events and the tail don't disturb each other.
 */
void writer_add_events(struct writer *writer, int64_t thread, const struct event *events, size_t count);

/* THREAD will have no more events, so that it can be forgotten once they are written. */
void writer_end_events(struct writer *writer, int64_t thread);

/* Appends all events that have gathered. Returns how many have been lost so far. */
int64_t writer_flush_events(struct writer *writer);

/* Appends the events that have gathered, too. */
void writer_close(struct writer *writer);

#endif
