/*
 * Mapping further parts of the process's memory file. The agent keeps no descriptor, and opening one could take a
 * number that the program expects. But a shared mapping can be duplicated with a greater length, which reaches further
 * into its file.
 */
#ifndef SONDE_AGENT_CORE_REACH_H
#define SONDE_AGENT_CORE_REACH_H

#include "agent/core/system.h"

/* Call it whenever the process gets a memory file FD; or with -1, when it loses it. */
void reach_prepare(int fd);

/* The BYTES at OFFSET in the file, of which KNOWN is a mapping from KNOWN_OFFSET on. NULL on failure. */
void *reach_map(const void *known, uint64_t known_offset, uint64_t offset, size_t bytes);

#endif
