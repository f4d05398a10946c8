/* A process's address space: which binary is where, and which of them are patched under which number. */
#ifndef SONDE_MONITOR_SPACE_H
#define SONDE_MONITOR_SPACE_H

#include "monitor/binaries.h"
#include "monitor/unwinders.h"
#include "shm/blocks.h"

/* A binary that is loaded again gets its old number and control words, so its functions keep their slots. */
struct patched_module {
    struct binary *binary;
    const struct sealed_order *order;
    uint64_t bias;
    uint64_t control_offset, control_bytes;
    bool is_loaded;
};

struct space {
    GArray *mappings; /* in order of bias */
    GArray *patched;  /* struct patched_module, by number */
    uint64_t control_bytes;
    struct unwinders unwinders;
    bool forbids_timing;
    uint64_t charm_symbols; /* of the patched modules; see charm_wraps_add() */
    uint64_t agent_start, agent_end, thunks_start;
};

struct space *space_new(void);
struct space *space_copy(const struct space *space);
void space_free(struct space *space);

void space_map(struct space *space, uint64_t bias, struct binary *binary);
void space_unmap(struct space *space, uint64_t bias);

/* The number under which BINARY is to be patched, or -1 if there is no room. */
int space_patch(struct space *space, uint64_t bias, struct binary *binary, const struct sealed_order *order);

/* NULL if there is no such number. */
const struct patched_module *space_patched(const struct space *space, uint32_t number);

/* What the patches of all loaded modules add to the process. */
uint64_t space_patch_bytes(const struct space *space);

static inline bool space_is_thunk(const struct space *space, uint64_t address)
{
    return address - space->thunks_start < (uint64_t)THUNKS_MAX * THUNK_BYTES;
}

struct location {
    struct binary *binary; /* NULL for code in no file */
    uint32_t address;      /* in the file */
    uint32_t function;     /* its index in the image, or IMAGE_NO_FUNCTION */
};

/* What is at ADDRESS. Unless MAY_PLAN, a binary that has not been planned yet counts as no file. */
struct location space_locate(const struct space *space, uint64_t address, bool may_plan);

/* If ADDRESS is in one of the stubs that STUBS gives by module number: its function's entry, and *OFFSET in it. */
bool space_locate_stub(const struct space *space, const uint64_t *stubs, uint64_t address, struct location *location,
                       uint32_t *offset);

#endif
