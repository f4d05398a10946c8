/*
 * When a module's compressed debug data is inflated to look up lines, and whether it is then kept. That takes time and
 * megabytes, so it waits until the module has enough samples. One that gets there only late in a run is let go again,
 * or the monitor would grow for as long as the run lasts.
 */
#ifndef SONDE_MONITOR_INFLATION_H
#define SONDE_MONITOR_INFLATION_H

#include <stdbool.h>
#include <stdint.h>

struct inflation {
    int64_t sampled_ns;      /* in the module; the caller adds to it */
    int64_t inflated_for_ns; /* what that was when its data was last let go, or 0 */
};

enum inflation_choice {
    INFLATION_WAIT,
    INFLATION_KEEP,
    INFLATION_USE_ONCE,
};

/* COST_BYTES is what would have to be inflated now. ALL_SAMPLED_NS is of all modules, and NOW_NS since the start. */
enum inflation_choice inflation_choose(struct inflation *inflation, uint64_t cost_bytes, int64_t all_sampled_ns,
                                       int64_t now_ns, bool is_last);

#endif
