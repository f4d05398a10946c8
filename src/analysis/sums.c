#include "analysis/sums.h"

#include <math.h>

/* Text gives three digits of a time. */
#define NEGLIGIBLE_STEP_SHARE 0.001

double spread_imbalance(const struct spread *spread)
{
    return spread->count > 1 && spread->sum_ns > 0 ? spread->max_ns * (double)spread->count / spread->sum_ns : 0;
}

enum quality function_time_quality(const struct function_profile *function)
{
    return quality_weaker(function->self.quality, function->total.quality);
}

/* Whether the last process in which it was sampled had no probe on it. */
static bool ran_unprobed(const struct function_sums *sums)
{
    return sums->sampled_in > sums->probed_in;
}

static inline void add_usage(struct function_sums *sums, const struct usage *usage, uint32_t process)
{
    if (!sums->has_run)
        sums->calls.min_ns = sums->calls.max_ns = -1;
    sums->has_run = true;
    calls_sum_add(&sums->calls, &usage->calls);
    sums->sample_count += usage->sample_count;
    sums->total_ns += usage->total_ns;
    margin_add(&sums->total_margin, &usage->total_margin);
    if (!usage->is_folded) {
        sums->self_ns += usage->self_ns;
        margin_add(&sums->self_margin, &usage->self_margin);
        sums->has_inexact_self |= !usage->self_is_exact;
    }

    if (sums->sampled_in != process)
        sums->has_uncounted_calls |= ran_unprobed(sums);
    if (usage->sample_count > 0)
        sums->sampled_in = process;
    if (usage->is_probed)
        sums->probed_in = process;
    sums->is_probed |= usage->is_probed;
    sums->is_visible |= !usage->is_folded;
    sums->has_untimed_calls |= !usage->is_all_timed;
    sums->has_unmeasured_calls |= usage->has_unmeasured_calls || !usage->is_probed;
    sums->is_open_ended |= usage->is_open_ended;
}

/* The same as add_usage(), for one that was timed throughout and never sampled, in a function that has run so before.
 */
static inline bool add_plain_usage(struct function_sums *restrict sums, const struct usage *restrict usage,
                                   uint32_t process)
{
    if (!usage->is_all_timed || usage->is_folded || usage->sample_count != 0 || !sums->is_probed || ran_unprobed(sums))
        return false;
    struct calls_sum *calls = &sums->calls;
    calls->calls = add_saturating(calls->calls, usage->calls.calls);
    calls->timed_calls = add_saturating(calls->timed_calls, usage->calls.calls);
    calls->min_ns = (int64_t)MIN((uint64_t)calls->min_ns, (uint64_t)usage->calls.min_ns);
    calls->max_ns = MAX(calls->max_ns, usage->calls.max_ns);
    calls->total_ns += usage->calls.total_ns;
    sums->self_ns += usage->self_ns;
    sums->total_ns += usage->total_ns;
    margin_add(&sums->self_margin, &usage->self_margin);
    sums->has_inexact_self |= !usage->self_is_exact;
    sums->is_visible = true;
    sums->probed_in = process;
    return true;
}

void sums_add_estimate(struct function_sums *restrict all, const struct estimate *estimate, uint32_t process,
                       const struct thread_name *name, bool is_whole_rank)
{
    const struct usage *usages = estimate_usage(estimate, 0), *end = usages + estimate->usages->len;
    for (const struct usage *usage = usages; usage < end; usage++) {
        struct function_sums *sums = &all[usage->function];
        if (!add_plain_usage(sums, usage, process))
            add_usage(sums, usage, process);
        spread_add(&sums->threads, usage->self_ns, name);
        if (is_whole_rank && !usage->is_folded && !usage->is_region)
            spread_add(&sums->ranks, usage->self_ns, name);
    }
}

static void spread_merge(struct spread *spread, const struct spread *more)
{
    if (more->count > 0 && (spread->count == 0 || more->max_ns > spread->max_ns)) {
        spread->max_ns = more->max_ns;
        spread->busiest = more->busiest;
    }
    spread->sum_ns += more->sum_ns;
    spread->count += more->count;
}

void sums_merge(struct function_sums *sums, const struct function_sums *more)
{
    sums->lowest_rung = MAX(sums->lowest_rung, more->lowest_rung);
    if (!more->has_run)
        return;
    if (!sums->has_run)
        sums->calls.min_ns = sums->calls.max_ns = -1;
    sums->has_run = true;
    calls_sum_add(&sums->calls, &more->calls);
    sums->sample_count += more->sample_count;
    sums->self_ns += more->self_ns;
    sums->total_ns += more->total_ns;
    margin_add(&sums->self_margin, &more->self_margin);
    margin_add(&sums->total_margin, &more->total_margin);
    spread_merge(&sums->ranks, &more->ranks);
    spread_merge(&sums->threads, &more->threads);
    sums->is_probed |= more->is_probed;
    sums->is_visible |= more->is_visible;
    sums->has_uncounted_calls |= more->has_uncounted_calls || ran_unprobed(more);
    sums->has_untimed_calls |= more->has_untimed_calls;
    sums->has_inexact_self |= more->has_inexact_self;
    sums->has_unmeasured_calls |= more->has_unmeasured_calls;
    sums->is_open_ended |= more->is_open_ended;
}

struct figure estimate_with_unseen(double value_ns, struct margin margin, double period_ns, struct bounds certain)
{
    margin.above_squared = fmax(margin.above_squared, pow(UNSEEN_SAMPLES * period_ns, 2));
    return figure_estimate(value_ns, &margin, certain);
}

static struct count judge_calls(const struct function_sums *sums, const struct run_evidence *evidence)
{
    if (!sums->is_probed)
        return (struct count){0, QUALITY_UNAVAILABLE};
    bool is_exact =
        evidence->is_whole && !sums->has_uncounted_calls && !ran_unprobed(sums) && sums->lowest_rung != RUNG_REMOVED;
    return (struct count){sums->calls.calls, is_exact ? QUALITY_EXACT : QUALITY_AT_LEAST};
}

static bool was_always_timed(const struct function_sums *sums)
{
    return !sums->has_untimed_calls && sums->lowest_rung != RUNG_REMOVED;
}

static bool was_never_measured(const struct function_sums *sums)
{
    return sums->calls.timed_calls == 0 && sums->calls.untimed_ns == 0 && sums->sample_count == 0;
}

/* Nothing bounds its time from above, and none of it is extrapolated, which may make it too large. */
static bool is_lower_bound(const struct function_sums *sums)
{
    return sums->is_open_ended && sums->sample_count == 0 && sums->calls.untimed_ns == 0;
}

/* What one missed sample stands for. A function whose bursts show that it ran for less can't have missed as much. */
static double unseen_period_ns(const struct function_sums *sums, const struct run_evidence *evidence)
{
    const struct calls_sum *calls = &sums->calls;
    if (sums->has_unmeasured_calls || sums->lowest_rung == RUNG_REMOVED || calls->untimed_ns <= 0)
        return evidence->period_ns;
    double untimed_ns = fmax(calls->untimed_ns + Z_95 * sqrt(calls->untimed_variance_ns2),
                             (double)(calls->calls - calls->timed_calls) * (double)calls->max_ns);
    return fmin(evidence->period_ns, untimed_ns / UNSEEN_SAMPLES);
}

static struct figure judge_total(const struct function_sums *sums, const struct run_evidence *evidence)
{
    if (was_always_timed(sums))
        return figure_of(sums->total_ns, evidence->is_whole ? QUALITY_EXACT : QUALITY_AT_LEAST);
    if (was_never_measured(sums) && evidence->period_ns == 0)
        return figure_of(sums->total_ns, sums->total_ns > 0 ? QUALITY_AT_LEAST : QUALITY_UNAVAILABLE);
    if (is_lower_bound(sums) && !was_never_measured(sums))
        return figure_of(sums->total_ns, QUALITY_AT_LEAST);
    struct bounds certain = {sums->calls.cut_calls > 0 ? 0 : sums->calls.total_ns, evidence->alive_ns};
    return estimate_with_unseen(sums->total_ns, sums->total_margin, unseen_period_ns(sums, evidence), certain);
}

static struct figure judge_self(const struct function_sums *sums, const struct run_evidence *evidence,
                                struct figure total)
{
    bool is_always_timed = was_always_timed(sums);
    /* A call that found no room leaves its time with its caller. */
    if (is_always_timed && !sums->has_inexact_self && !evidence->has_lost_calls)
        return figure_of(sums->self_ns, total.quality);
    if (was_never_measured(sums) && evidence->period_ns == 0)
        return figure_of(sums->self_ns, QUALITY_UNAVAILABLE);
    if (!is_always_timed && total.quality == QUALITY_AT_LEAST)
        return figure_of(sums->self_ns, QUALITY_AT_LEAST);
    struct bounds certain = {0, total.high};
    return estimate_with_unseen(sums->self_ns, sums->self_margin,
                                is_always_timed ? 0 : unseen_period_ns(sums, evidence), certain);
}

static struct figure judge_extreme(int64_t time_ns, enum quality quality)
{
    return time_ns < 0 ? figure_of(0, QUALITY_UNAVAILABLE) : figure_of((double)time_ns, quality);
}

/* Over many calls a clock's steps even out, but a single call is known only to one of them. */
static struct figure to_one_step(struct figure time, double step_ns)
{
    if (step_ns <= NEGLIGIBLE_STEP_SHARE * time.value || time.quality == QUALITY_UNAVAILABLE)
        return time;
    if (time.quality == QUALITY_AT_LEAST)
        return figure_of(fmax(time.value - step_ns, 0), QUALITY_AT_LEAST);
    return (struct figure){time.value, fmax(time.low - step_ns, 0), time.high + step_ns, QUALITY_ESTIMATED};
}

struct function_profile sums_judge(const struct function_sums *sums, const struct run_evidence *evidence)
{
    struct figure total = judge_total(sums, evidence);
    bool is_exact = total.quality == QUALITY_EXACT;
    struct function_profile profile = {
        .calls = judge_calls(sums, evidence),
        .timed_calls = sums->calls.timed_calls,
        .total = total,
        .self = judge_self(sums, evidence, total),
        .min = judge_extreme(sums->calls.min_ns, is_exact ? QUALITY_EXACT : QUALITY_ESTIMATED),
        .max = judge_extreme(sums->calls.max_ns, is_exact                    ? QUALITY_EXACT
                                                 : sums->calls.cut_calls > 0 ? QUALITY_ESTIMATED
                                                                             : QUALITY_AT_LEAST),
        .ranks = sums->ranks,
        .threads = sums->threads,
        .lowest_rung = sums->lowest_rung,
        .named_caller = sums->named_caller,
        .hinted_caller = sums->hinted_caller,
    };
    /* An untimed call may have been shorter than any timed one, and a cut one than it seemed. */
    if (profile.min.quality == QUALITY_ESTIMATED)
        profile.min.low = 0;
    if (profile.max.quality == QUALITY_ESTIMATED) {
        profile.max.low = 0;
        profile.max.high = fmax(total.high, profile.max.value);
    }
    profile.min = to_one_step(profile.min, evidence->clock_step_ns);
    profile.max = to_one_step(profile.max, evidence->clock_step_ns);
    return profile;
}
