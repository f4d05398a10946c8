/* A slower network: what the monitor asks of a process, and what came of it. */
#ifndef SONDE_SHM_INJECTION_H
#define SONDE_SHM_INJECTION_H

#include <stdint.h>

enum {
    BYTE_TIME_SHIFT = 24,
    /* A longer message holds its sender until it has left. */
    EAGER_BYTES_WITHIN_HOST = 4096,
    EAGER_BYTES_BETWEEN_HOSTS = 65536,
};

struct slow_network {
    int64_t latency_ns;
    uint64_t byte_time;     /* nanoseconds << BYTE_TIME_SHIFT; 0 for no cap */
    uint64_t between_hosts; /* only links between hosts are slowed */
};

/* These numbers are stored. */
enum injection_state {
    INJECTION_UNUSED, /* the process has not called MPI_Init */
    INJECTION_ACTIVE,
    INJECTION_RANK_MISSING, /* some rank is not under sonde, or could not take part */
    INJECTION_UNABLE,       /* this one could not */
    INJECTION_ONE_HOST,     /* no link lies between hosts */
    INJECTION_STATE_COUNT,
};

/* What a process used that keeps its real speed. These numbers are stored, as the positions of bits. */
enum unslowed {
    UNSLOWED_ONE_SIDED,
    UNSLOWED_FILES,
    UNSLOWED_SHMEM,
    UNSLOWED_PARTITIONED,
    UNSLOWED_OTHER_WORLDS,
    UNSLOWED_SESSIONS,
    UNSLOWED_UNKNOWN_MPI,
    UNSLOWED_PERSISTENT,
    UNSLOWED_COUNT,
};

struct injection_block {
    struct slow_network network; /* written by the monitor */
    uint32_t state, unslowed;
    uint64_t messages, collectives; /* that were slowed */
    uint64_t estimates;             /* delays that had to do without another rank's time */
};

#endif
