/* How long the monitor of a run goes on once there is nothing that it must wait for. */
#ifndef SONDE_MONITOR_LINGER_H
#define SONDE_MONITOR_LINGER_H

#include <stdbool.h>
#include <stdint.h>

enum {
    STRAGGLER_NS = 200000000, /* a launcher may return while its ranks are still dying */
    IDLE_NS = 2000000000,     /* with nobody to say when the run is over, this long without a process is */
};

struct lingering {
    bool had_task;       /* a `sonde run` has been here */
    bool tasks_are_done; /* and each has said that its command has ended */
    bool had_process;
    bool has_work;     /* processes or connections */
    bool awaits_child; /* one that was forked and has not run yet */
};

static inline int64_t linger_ns(struct lingering state)
{
    if (state.tasks_are_done)
        return state.has_work || state.awaits_child ? STRAGGLER_NS : 0;
    if (!state.had_task && !state.has_work && state.had_process) /* started by an agent, as the next one will be */
        return state.awaits_child ? STRAGGLER_NS : 0;
    return IDLE_NS;
}

#endif
