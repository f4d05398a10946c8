#include "monitor/inflation.h"

enum {
    BYTES_PER_SAMPLED_S = 200000, /* inflating then costs under 1% of the time that it explains */
    NOTABLE_SAMPLED_NS = 200000000,
    BYTES_FOR_MOST_TIME = 1 << 20,
};

static const int64_t late_ns = 60000000000;

static bool is_affordable(int64_t sampled_ns, uint64_t cost_bytes, int64_t all_sampled_ns)
{
    bool has_most_time = 2 * sampled_ns >= all_sampled_ns && 2 * sampled_ns >= NOTABLE_SAMPLED_NS;
    return (double)cost_bytes <=
           (double)sampled_ns * 1e-9 * BYTES_PER_SAMPLED_S + (has_most_time ? BYTES_FOR_MOST_TIME : 0);
}

enum inflation_choice inflation_choose(struct inflation *inflation, uint64_t cost_bytes, int64_t all_sampled_ns,
                                       int64_t now_ns, bool is_last)
{
    if (cost_bytes == 0)
        return INFLATION_KEEP;
    /* Once for each doubling, so that the share of time stays what it was the first time. */
    bool is_due = inflation->inflated_for_ns > 0 ? is_last || inflation->sampled_ns >= 2 * inflation->inflated_for_ns
                                                 : is_affordable(inflation->sampled_ns, cost_bytes, all_sampled_ns);
    if (!is_due)
        return INFLATION_WAIT;
    if (now_ns < late_ns)
        return INFLATION_KEEP;
    inflation->inflated_for_ns = inflation->sampled_ns;
    return INFLATION_USE_ONCE;
}
