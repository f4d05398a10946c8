/*
 * Paths on their way between the members of a squad. A member gets each stretch at most once from each other, and keeps
 * one copy of it, so paths meet where they would in one process.
 */
#ifndef SONDE_TRACE_PATH_POST_H
#define SONDE_TRACE_PATH_POST_H

#include "crew/parcel.h"
#include "trace/path.h"

/* All zeros but for the number is empty. */
struct path_post {
    uint32_t own_number;
    struct map by_address; /* the identity, and a bit for each member that has it */
    struct map by_identity;
    struct nursery copies;
    GPtrArray *chain;
};

/* PATH may be NULL. The parcel must get to member TO, and be unpacked in order. */
void path_pack(struct path_post *post, GByteArray *parcel, const struct stretch *path, uint32_t to);
struct stretch *path_unpack(struct path_post *post, struct unpacking *parcel, uint32_t from);

/* Gives up all copies. The members do so at the same point. */
void path_post_clear(struct path_post *post);

#endif
