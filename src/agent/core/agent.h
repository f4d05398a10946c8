/* The state of the process as a whole. */
#ifndef SONDE_AGENT_CORE_AGENT_H
#define SONDE_AGENT_CORE_AGENT_H

#include "agent/core/system.h"

struct agent {
    struct process_block *process; /* NULL in a launcher */
    uint64_t *alive;               /* zero in a forked child, until it has memory of its own */
    struct probe_costs costs;
    uint32_t number; /* by which the monitor knows this process; 0 once there is no monitor to ask */
    int32_t pid, rank;
    uint64_t job; /* a hash of what the launcher calls this world, or 0 */
    bool says_goodbye;
    bool is_forked;
};

extern struct agent agent HIDDEN;

/* From the linker. */
extern const uint8_t __ehdr_start[] HIDDEN, etext[] HIDDEN; // NOLINT: the linker's names

/* Whether ADDRESS is in the agent's code, its thunks included. */
static inline bool agent_holds(uintptr_t address)
{
    return address >= (uintptr_t)__ehdr_start && address < (uintptr_t)etext;
}

static inline void agent_report(enum trouble trouble)
{
    if (agent.process != NULL)
        __atomic_fetch_or(&agent.process->troubles, trouble, __ATOMIC_RELAXED);
}

/* The same for a trouble by which calls go uncounted, so that no count of the run passes for exact. */
static inline void agent_report_loss(enum trouble trouble)
{
    agent_report(trouble);
    if (agent.process != NULL)
        __atomic_fetch_add(&agent.process->lost_calls, 1, __ATOMIC_RELAXED);
}

/* Gives a forked child memory of its own in place of its parent's. False while another thread is doing so. */
bool agent_adopt_child(void);

/* The constructor. Only its first call does anything. */
void agent_start(int argc, char **argv, char **environment);

#endif
