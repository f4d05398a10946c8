/*
 * The part of reading a file that grows with threads times call paths: from its rows to the estimates of its threads,
 * and on to their sums in a profile. It needs nothing of other files.
 */
#ifndef SONDE_ANALYSIS_WEIGHER_H
#define SONDE_ANALYSIS_WEIGHER_H

#include "analysis/merge.h"
#include "store/payload.h"

struct weigher {
    struct merger *merger;
    struct row_block *block;

    /* Of one file: */
    struct recording *recording;
    struct interval_row interval; /* of the chunk that is being read */
    int64_t origin_unix_ns;       /* 0 without a host row */
    GArray *timeline;             /* struct timeline_interval, on the file's own clock */
};

struct weigher weigher_open(struct profile *profile, const struct profile_options *options);
void weigher_close(struct weigher *weigher);

/* Unless it ESTIMATES, it only keeps the file's definitions, for sums that come from elsewhere. */
void weigher_begin_file(struct weigher *weigher, bool estimates);

typedef void block_taker(void *data, const struct row_block *block);

/* TAKE gets the blocks that are not weighed, and the calls if there are regions: these share out the energy. */
void weigher_add_chunk(struct weigher *weigher, struct payload *payload, block_taker *take, void *data);

/* Adds the file's threads to the profile. */
void weigher_end_file(struct weigher *weigher, const char *host);
void weigher_forget_file(struct weigher *weigher);

/* Leaves out the tables that the options have no use for. */
void weigher_skip_unwanted(const struct weigher *weigher, struct payload *payload);

/* Whether nothing else needs these rows. */
static inline bool table_is_weighed(enum table table)
{
    return table == TABLE_PATH || table == TABLE_CALLS || table == TABLE_PATH_TIME || table == TABLE_EDGE ||
           table == TABLE_SAMPLE;
}

#endif
