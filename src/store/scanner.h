/* Finding the whole chunks in one file, and naming what lies between and after them. */
#ifndef SONDE_STORE_SCANNER_H
#define SONDE_STORE_SCANNER_H

#include "store/payload.h"

struct event_file;
struct scanner;

/* What a file lacks. */
struct scan_faults {
    GString *lost_chunks;   /* "2, 5-7", or empty */
    int64_t truncated_at;   /* the file's size, if it ends within a chunk; else -1 */
    int64_t damaged_from;   /* where bytes begin that no whole chunk follows; else -1 */
    unsigned newer_version; /* of chunks that were skipped for it; else 0 */
};

/* Takes over FD, and reads it as far as it reaches now. */
struct scanner *scanner_new(int fd);
void scanner_free(struct scanner *scanner);

/* Opens the next whole chunk of tables in PAYLOAD, which lasts until the next call. False at the end. */
bool scanner_next(struct scanner *scanner, struct payload *payload);

/*
 * Goes on in the tail that is open as FD, which it takes over. A chunk that the file has superseded is skipped, and
 * one that makes up for the file's torn end clears that fault.
 */
void scanner_continue_in_tail(struct scanner *scanner, int fd);

/* From now on the chunks of events that are passed are noted in FILE. Otherwise only their headers are read. */
void scanner_index_events(struct scanner *scanner, struct event_file *file);

const struct scan_faults *scanner_faults(const struct scanner *scanner);

/* False unless all SIZE bytes could be read. */
bool file_read_at(int fd, void *bytes, size_t size, int64_t offset);

/* Writes all SIZE bytes. Returns 0 or an errno. */
int file_write_at(int fd, const void *bytes, size_t size, int64_t offset);

#endif
