/*
 * A digest is a series of pieces, each with its size before it, and a list of pieces ends with an empty one. Its
 * functions are indexes into a catalog of the file's own, and one piece gives their ids.
 */
#ifndef SONDE_ANALYSIS_DIGEST_PIECES_H
#define SONDE_ANALYSIS_DIGEST_PIECES_H

#include "analysis/digest.h"

enum {
    PIECE_ALIGNMENT = 8
};

struct digest_start {
    uint64_t chunk_count;
    bool is_open, data_is_missing, is_running;
};

struct digest_totals {
    struct sample_sum samples;
    double alive_ns, unsampled_ns;
    int64_t rank_count, thread_count;
    bool paths_are_estimated, refers_to_lost;
};

struct digest_process {
    struct own_time dearest[RANK_FUNCTIONS];
    bool has_calls;
};

#endif
