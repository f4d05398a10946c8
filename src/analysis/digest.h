/*
 * A host file boiled down: the sums of its threads' estimates, and its other tables as they were. It depends on nothing
 * but the file and the options, so any thread of any task can make it, and a profile that takes the digests in the
 * order of the files is the same to the last bit whoever did. Only the program that made one can read it.
 */
#ifndef SONDE_ANALYSIS_DIGEST_H
#define SONDE_ANALYSIS_DIGEST_H

#include "analysis/weigher.h"

/* Of the file at INDEX, after reader_divide(). */
GBytes *digest_make(const struct reader *run, guint index, const struct profile_options *options);

/* One that is being read, by the three functions below in their order. */
struct digest {
    const uint8_t *next, *end;
};

struct digest digest_open(GBytes *bytes);

/* Gives READER the findings. False if the file could not be opened, and there is no more. */
bool digest_take_start(struct digest *digest, struct reader *reader);

/* False after the last. */
bool digest_next_chunk(struct digest *digest, struct payload *payload);

/* Does for WEIGHER, which has been given those chunks, what weigher_end_file() would. */
void digest_take_sums(struct digest *digest, struct weigher *weigher, const char *host);

#endif
