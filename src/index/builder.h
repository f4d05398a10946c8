/*
 * Making an index, for the parts that do so. The analysis's sightings become records (intake.c), which each thread
 * gathers until they fill some leaves (binding.c). In a squad each member has a builder for its own threads, and the
 * leader's gets the others' leaves (contributions.c).
 */
#ifndef SONDE_INDEX_BUILDER_H
#define SONDE_INDEX_BUILDER_H

#include "analysis/profile.h"
#include "index/books.h"
#include "trace/witness.h"

struct open_function {
    int64_t start_ns;
    uint32_t outer; /* the node to return to */
};

/* One thread. With thousands, it has left the cache whenever its turn comes, so what each record needs is together. */
struct lane {
    uint8_t *bytes; /* records that are in no leaf yet */
    uint32_t size, capacity;
    struct position at; /* after them */
    struct open_function *stack;
    GArray *held; /* struct sighting: those since failed polls that may turn out to have been waiting; or NULL */
    uint32_t stack_capacity, world;
    bool has_begun, has_just_lost;
    bool is_elsewhere; /* another member has made its leaves */

    int64_t spin_start_ns, spin_released_ns; /* the second: the time in its polls that could not be held back */
    struct position bound;                   /* before the records */
    struct tally books[BOOK_COUNT];          /* struct sums, up to there */
    uint64_t untabled_bytes[BOOK_COUNT];     /* of records since the last table */
};

struct builder {
    struct index *index;
    struct sink out;
    struct sink summaries; /* of the leaves, which would need the memory just when the analysis does */
    struct lane *lanes;    /* by thread of the index */
    uint32_t *lane_of;     /* by thread of the trace; NONE without events */
    uint64_t event_count;
    uint32_t bundle_bytes; /* what a lane gathers, so that its leaves lie together */
    uint32_t table_spacing_bytes;
    bool counts_one_sided; /* as messages, which is all that OpenSHMEM has */

    const struct catalog *catalog;
    bool has_chares;
    uint32_t function_count, profiled_count; /* the second: those that the profile knows */
    GArray *sites;                           /* struct call_site */
    uint32_t *same_sites;                    /* by site: the first that users can't tell from it */
    struct tally names;                      /* by subject; the rows are those of PART_NAMES */
    struct tally nodes;                      /* by parent and subject; likewise */
    struct tally places;                     /* struct place, by name and cause */

    size_t held_count;
    int64_t wait_ns, unplaced_ns;
    struct records records;
    GByteArray *leaf;
    uint64_t seen; /* sightings; in the leader, of all members */

    struct squad *squad; /* may be NULL */
    GByteArray *parcel;  /* of a member that does not lead: leaves that have yet to be sent */
    GMutex mutex;        /* of all of it, while the leader has couriers */
    GPtrArray *couriers;
};

struct summary {
    struct leaf leaf;
    uint64_t thread;
};

/* naming.c. A subject is a function of the catalog, or a site after those. */
void naming_begin(struct builder *builder, const struct trace *trace);
uint32_t naming_add_node(struct builder *builder, uint32_t parent, uint32_t subject);
void naming_finish(struct builder *builder, const struct profile *profile);

static inline uint32_t node_of(struct builder *builder, uint32_t parent, uint32_t subject)
{
    const uint32_t *node = tally_find(&builder->nodes, tally_pair(parent, subject));
    return node ? *node : naming_add_node(builder, parent, subject);
}

/* intake.c */
void intake_add(struct builder *builder, const struct sightings *batch);
void intake_add_place(struct builder *builder, const struct place *place);

/* Makes the last leaves of this member's threads. Those that nobody has seen are the leader's. */
void intake_close_lanes(struct builder *builder);
void intake_finish(struct builder *builder);

/* binding.c */
void binding_begin(struct builder *builder);

/* Makes leaves of the lane's records: of all, and a closing one, if it IS_FINISHED. */
void binding_bind(struct builder *builder, struct lane *lane, bool is_finished);

/* Writes a leaf, and sets its blob. */
void binding_store(struct builder *builder, struct summary *summary, const void *bytes, size_t size);

/* Reads the summaries back into the index. Returns an errno, or 0. */
int binding_finish(struct builder *builder);

/* contributions.c, for a member that does not lead: */
uint32_t contribution_ask_node(struct builder *builder, uint32_t parent, uint32_t subject);
void contribution_add_leaf(struct builder *builder, const struct summary *summary, const GByteArray *bytes);
void contribution_finish(struct builder *builder);

/* and for the leader, whose couriers are threads that take the others' contributions until they have finished. */
void couriers_start(struct builder *builder);
void couriers_await(struct builder *builder);

#endif
