/*
 * The memory file that a process shares with its monitor: a process block, the control words of all its modules, and
 * a block per thread. The file is sparse, so only what is used takes memory.
 *
 * Nothing that the program needs to run correctly is kept here, and the monitor checks every index that it reads.
 * Each field has one writer, which is the agent unless a comment says otherwise.
 */
#ifndef SONDE_SHM_BLOCKS_H
#define SONDE_SHM_BLOCKS_H

#include "shm/call_blocks.h"
#include "shm/charm_blocks.h"
#include "shm/gpu_block.h"
#include "shm/injection.h"
#include "shm/order.h"
#include "shm/stub.h"
#include "shm/team_blocks.h"

#include <stdint.h>
#include <sys/resource.h>

#define SHARED_LOAD(place) __atomic_load_n(&(place), __ATOMIC_ACQUIRE)
#define SHARED_STORE(place, value) __atomic_store_n(&(place), (value), __ATOMIC_RELEASE)

enum {
    SLOTS_MAX = 65536, /* functions that run; slot 0 takes what has no room */
    MODULES_MAX = 4096,
    THREADS_MAX = 4096, /* at one time */
    REGIONS_MAX = 1024,
    REGION_NAME_BYTES = 244,
    NODES_MAX = 32768,
    NODES_IN_CONTEXT_MAX = 24576, /* beyond this, a new call path keeps only its last caller */
    SHAPES_MAX = 2048,
    CUT_CALLS_MAX = (1 << 24) - 1,
    LOG_LENGTH = 8192,
    LOG_MIN_TICKS = 2048,
    BURST_WARM_UP_CALLS = 8, /* the first calls of a burst run cold and overstate short functions */
    THUNK_BYTES = 16,
    THUNKS_MAX = 65536,
    SLOT_MODULE_REGION = MODULES_MAX + 1,
    BLOCK_ALIGNMENT = 64 * 1024, /* a multiple of any page size */
};

enum slot_state {
    SLOT_EMPTY,
    SLOT_PATCHED,
    SLOT_REMOVED,
    SLOT_STUCK, /* the kernel refused the removal */
};

/* Which function a number stands for. Numbers are given out at the first call, so that arrays stay dense. */
struct slot {
    uint32_t site;   /* in the module's order, or the index of a region */
    uint16_t module; /* or SLOT_MODULE_REGION */
    uint16_t state;  /* enum slot_state */
};

struct region {
    uint64_t control;
    uint32_t length; /* 1 + the name's, once it is written; 0 while the entry is free */
    char name[REGION_NAME_BYTES];
};

/* Where an agent had to step aside. */
enum trouble {
    TROUBLE_NO_LOADER_HOOK = 1 << 0,
    TROUBLE_NO_MONITOR_FOR_LOAD = 1 << 1,
    TROUBLE_NO_ROOM_FOR_STUBS = 1 << 2,
    TROUBLE_TEXT_PROTECTED = 1 << 3,
    TROUBLE_MODULE_DIFFERS = 1 << 4,
    TROUBLE_SHADOW_STACK = 1 << 5,
    TROUBLE_SLOTS_FULL = 1 << 6,
    TROUBLE_PATHS_FULL = 1 << 7,
    TROUBLE_REGIONS_FULL = 1 << 8,
    TROUBLE_REGION_NOT_BEGUN = 1 << 9,
    TROUBLE_NO_MONITOR_FOR_CHILD = 1 << 10,
    TROUBLE_NO_ROOM_FOR_THREAD = 1 << 11,
    TROUBLE_THREADS_MERGED = 1 << 12,
    TROUBLE_SITES_FULL = 1 << 13,
    TROUBLE_PEERS_FULL = 1 << 14,
    TROUBLE_NO_ROOM_FOR_MPI = 1 << 15,
    TROUBLE_SECOND_MPI = 1 << 16,
};

enum thread_state {
    THREAD_FREE,    /* set by the monitor, once it has read and emptied the block of a thread that has gone */
    THREAD_CLAIMED, /* by a new thread, or by the monitor */
    THREAD_RUNNING,
    THREAD_EXITING,
};

/* What probes cost, as the agent measured it. */
struct probe_costs {
    uint32_t inner_ticks; /* the part of a timed call's cost that lies between its two clock readings */
    uint32_t outer_ticks; /* the rest, which its caller sees */
    uint32_t counted_milliticks;
    uint32_t clock_ticks; /* between two readings of the clock, which is all that a wrapper adds to a call's time */
};

/* What the kernel said of the process as it exited. */
struct last_words {
    struct rusage usage;
    char io[256], status[4096]; /* the start of these files of /proc/self, or "" */
    uint32_t is_written;
};

enum {
    TUNING_BLOCK_BYTES = 7 << 19,
};

struct process_block {
    /* Written by the monitor. */
    uint32_t first_mode, first_credit; /* for a function's first call */
    uint64_t grace_ticks;              /* what a thread may spend on timing beyond credits, from the start */
    uint32_t timing_ppm;               /* and as a share of its life */
    uint32_t is_traced;
    uint32_t gpu_budget_ppm; /* 0 for no budget */
    uint32_t has_own_filter; /* of system calls, which the monitor lacks; it may kill for leaving last words */
    uint64_t beat;           /* see beat_after() */

    struct probe_costs costs;
    struct rank_block rank;
    struct injection_block injection;
    uint32_t uses_gpu; /* and so its struct gpu_block */
    uint32_t troubles; /* enum trouble */
    int32_t exit_status;
    uint32_t fork_count; /* counted before each, so the child may not have run yet */
    uint64_t exit_ticks; /* 0 until _exit */
    struct last_words last_words;
    uint64_t lost_calls;
    uint32_t monitor_is_silent;        /* so that a family of forks waits for it only once */
    uint32_t slot_count, thread_count; /* high-water marks */
    uint8_t thread_states[THREADS_MAX];
    uint64_t stubs[MODULES_MAX];         /* where a module's stubs are; 0 if it was not patched */
    uint8_t missed_modules[MODULES_MAX]; /* an order for it could not be carried out */
    struct slot slots[SLOTS_MAX];
    struct region regions[REGIONS_MAX];
    uint64_t tuning[TUNING_BLOCK_BYTES / sizeof(uint64_t)]; /* a struct tuning_block, untouched without --tune */
    struct charm_registry charm;
};

/* One function in one thread. Times are on the thread's own clock, which stands still while sonde works. */
struct timing {
    uint64_t timed_calls;
    int64_t total_ticks;         /* of outermost calls that have ended */
    uint64_t min_ticks_inverted; /* ~minimum, so that zero means none */
    uint64_t max_ticks;
    uint64_t open_since;  /* when the outermost running call began */
    int64_t steady_ticks; /* of calls that are fit to extrapolate from: warm, and not enclosing one of their own */
    uint32_t steady_calls;
    uint32_t spent;                     /* calls since the credit began */
    uint32_t epoch : 8, cut_calls : 24; /* which stops at CUT_CALLS_MAX */
    uint16_t open_calls;
    uint16_t last_node;
};

enum node_extra {
    NODE_HAS_SHAPE = 1 << 0,
    NODE_IS_TRACED = 1 << 1,
};

/* A timed function, reached from one caller, under one chain of timed calls. Node 0 is the root. */
struct node {
    uint64_t return_address; /* of the latest call; all are in the same function */
    int64_t exclusive_ticks;
    uint64_t calls;
    uint16_t slot, parent;
    uint16_t anchor;      /* whose children this one's calls become: itself, or in a recursion the outer call's node */
    uint16_t first_child; /* the children form a binary tree, branching on the bits of their hash */
    uint16_t siblings[2];
    uint16_t thunk;  /* 0 for a tail call, which returns through its caller's */
    uint16_t extras; /* enum node_extra */
    uint32_t caller; /* the agent's number for that function */
};

struct shape {
    uint64_t calls;
    int64_t ticks;
    int32_t low[SHAPE_DIMENSIONS], high[SHAPE_DIMENSIONS];
    uint64_t key; /* the slot in the low 16 bits, then each dimension's power of two */
};

struct thread_block {
    uint64_t switched_at;   /* raw ticks, when `node` last changed */
    uint64_t paused_ticks;  /* the thread's own clock is the raw one less this */
    uint64_t loading_ticks; /* the part of paused_ticks spent on loading modules */
    uint64_t start_ticks, end_ticks;
    uint64_t log_count;
    uint32_t node; /* the innermost timed call */
    uint32_t node_count, shape_count;
    int32_t tid;
    struct node nodes[NODES_MAX];
    /*
     * A ring of (raw ticks << 16 | node): when that node stopped being the innermost, for stretches of LOG_MIN_TICKS
     * or more. The interrupt that takes a sample lasts longer than that, so the monitor finds every sample's node.
     */
    uint64_t log[LOG_LENGTH];
    struct shape shapes[SHAPES_MAX];
    uint64_t counts[SLOTS_MAX]; /* all calls, timed or not */
    struct timing timings[SLOTS_MAX];
    struct call_block calls;
    struct team_block teams;
    struct pe_block pe;
    struct ring ring;
};

#define BLOCK_ROUND(bytes) (((uint64_t)(bytes) + BLOCK_ALIGNMENT - 1) / BLOCK_ALIGNMENT * BLOCK_ALIGNMENT)
#define PROCESS_BLOCK_BYTES BLOCK_ROUND(sizeof(struct process_block))
#define THREAD_BLOCK_BYTES BLOCK_ROUND(sizeof(struct thread_block))
#define GPU_BLOCK_OFFSET PROCESS_BLOCK_BYTES
#define GPU_BLOCK_BYTES BLOCK_ROUND(sizeof(struct gpu_block))
#define THREAD_BLOCK_OFFSET(index) (GPU_BLOCK_OFFSET + GPU_BLOCK_BYTES + (uint64_t)(index)*THREAD_BLOCK_BYTES)
#define CONTROLS_OFFSET THREAD_BLOCK_OFFSET(THREADS_MAX)
#define CONTROLS_BYTES (UINT64_C(64) << 20)
#define MEMORY_FILE_BYTES (CONTROLS_OFFSET + CONTROLS_BYTES)

#endif
