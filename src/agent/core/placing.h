/* Finding memory that a jump from a module's code can reach. */
#ifndef SONDE_AGENT_CORE_PLACING_H
#define SONDE_AGENT_CORE_PLACING_H

#include "agent/core/system.h"

/* Writable memory, all of it less than REACH from all of LOW to HIGH; or NULL. */
uint8_t *placing_map_near(size_t bytes, uintptr_t low, uintptr_t high, uintptr_t reach);

/* Where other libraries take all memory within reach, patches go to veneers in the padding after the module's code. */
struct veneers {
    uint8_t *start; /* NULL if it has none */
    uint32_t each_bytes;
};

/* Makes room for the veneers of ORDER, and leaves it writable. False if there is too little. */
bool veneers_open(struct veneers *veneers, const struct order *order, uintptr_t bias);
bool veneers_close(const struct veneers *veneers, const struct order *order);

static inline uint8_t *veneer_of(const struct veneers *veneers, size_t site)
{
    return veneers->start != NULL ? veneers->start + site * veneers->each_bytes : NULL;
}

#endif
