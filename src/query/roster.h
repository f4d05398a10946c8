/*
 * The viewer's numbering of ranks, which is the same in all answers: the worlds' ranks by world and rank, with a place
 * for each that was not recorded, and then the other processes by host and pid.
 */
#ifndef SONDE_QUERY_ROSTER_H
#define SONDE_QUERY_ROSTER_H

#include "query/query.h"

#define ROSTER_NONE UINT32_MAX

struct roster_member {
    const char *host, *executable; /* "" for a rank that was not recorded */
    int64_t pid;
    uint32_t world;
    int32_t rank, world_size; /* the rank is -1 for a process that is none */
};

struct roster {
    GArray *members;      /* struct roster_member */
    uint32_t rank_count;  /* so many of the first are in a world */
    uint32_t world_count; /* one more than the last rank's world */
    GPtrArray *hosts;     /* names, in the order of their first members */
    uint32_t *host_of;    /* by member */
    GHashTable *by_process;
    GStringChunk *texts;
};

/* PROCESSES are in any order, and are copied. One that is no rank shares its place with any of its host and pid. */
struct roster *roster_new(const struct roster_member *processes, size_t count);
void roster_free(struct roster *roster);

static inline const struct roster_member *roster_at(const struct roster *roster, uint32_t index)
{
    return &g_array_index(roster->members, struct roster_member, index);
}

/* These return an index, or ROSTER_NONE. The first goes by host, pid and rank, so it needs no agreement on worlds. */
uint32_t roster_find_process(const struct roster *roster, const struct roster_member *process);
uint32_t roster_find_rank(const struct roster *roster, uint32_t world, int32_t rank);

/* "3", or in the first of several worlds "1:3", or "bash 4711". The caller frees it. */
char *roster_label(const struct roster *roster, uint32_t index);

/* Sets a layout's `hosts`, `ranks`, `mpi_ranks` and `worlds`. THREADS has each member's first thread and count, or is
 * NULL. */
void roster_put(json_t *layout, const struct roster *roster, const uint32_t (*threads)[2]);

#endif
