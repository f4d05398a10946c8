#include "tuning/learner.h"

#include <math.h>

#define MS 1e6

/* Calls are timed about this far apart, which keeps the cost of timing below half a percent. Short ones, which never
 * stall, are timed more rarely once they have settled. */
static const double stint_ns = 0.05 * MS;
/* In a longer call, cold caches and sleeping threads do not matter. */
static const double long_call_ns = 20 * MS;
static const double short_call_ns = 1000;
/* So much of a call to the program's own library may be the profiler's probes, which a backend does not have. */
static const double probes_ns = 400;
/* A way must be so much better to replace the best. */
static const double winning_ratio = 0.97;
/* Two windows that differ by more belong to different phases. */
static const double phase_ratio = 1.5;
/* A way waits for its next trial so many times what its last one lost. */
static const double patience = 150;
/* What trying again must leave of the allowance, for new classes and changes of phase. */
static const double account_reserve_ns = 25 * MS;
/* One stall in a call that stands for hundreds would count hundreds of times. */
static const double sampled_stall_ratio = 20;

enum {
    STINT_MAX = 1 << 16,
    DOUBLINGS_MAX = 4,
    WARMING_CALLS = 8, /* if they are short; else one */
};

static double lesser(double a, double b)
{
    return a < b ? a : b;
}

static double greater(double a, double b)
{
    return a > b ? a : b;
}

static struct timings combined(struct timings old, double weight, struct timings fresh)
{
    return (struct timings){old.count * weight + fresh.count, old.ns * weight + fresh.ns,
                            old.work * weight + fresh.work, old.squares * weight + fresh.squares,
                            old.span_ns * weight + fresh.span_ns};
}

static double rate_of(struct timings timings)
{
    return timings.work > 0 ? timings.ns / timings.work : 0;
}

/* The variance of a call's rate, over the square of the mean. */
static double spread_of(struct timings timings)
{
    return greater(timings.squares * timings.work / (timings.ns * timings.ns) - 1, 0);
}

/* The standard error of the rate, as a share of it. Few calls can't be as alike as they may seem. */
static double error_of(struct timings timings, double least_spread)
{
    return sqrt((greater(spread_of(timings), least_spread) + 0.01 / timings.count) / greater(timings.count - 1, 1));
}

static struct timings best_timings(const struct learner *learner)
{
    return combined(learner->usual, 1, learner->window);
}

static struct timings own_timings(const struct learner *learner)
{
    return learner->best == WAY_OWN ? best_timings(learner) : learner->own;
}

double learner_rate(const struct learner *learner)
{
    return rate_of(best_timings(learner));
}

double learner_own_rate(const struct learner *learner)
{
    return rate_of(own_timings(learner));
}

double account_allowance_ns(const struct account *account)
{
    double elapsed_ns = account->elapsed_ns;
    return lesser(0.08 * elapsed_ns, 60 * MS + 0.003 * elapsed_ns) +
           lesser(0.1 * greater(account->saved_ns, 0), 80 * MS + 0.01 * elapsed_ns + account->mishaps_ns) -
           account->spent_ns;
}

/* Savings may pay for a mishap beyond their usual limit, or one would end all exploring. */
static void spend(struct account *account, double loss_ns, double foreseen_ns)
{
    account->spent_ns += greater(loss_ns, 0);
    account->mishaps_ns += greater(loss_ns - foreseen_ns - 10 * MS, 0);
}

void learner_forget(struct learner *learner)
{
    for (struct way *way = learner->ways; way < learner->ways + WAYS_MAX; way++) {
        /* What was far off stays suspect, or a load that comes and goes would have it tried again and again. */
        way->due_ns = lesser(way->due_ns, learner->clock_ns + 20 * way->loss_ns);
        way->trials = way->trials > 0;
        way->is_urgent = true;
    }
    learner->look_ns = 0;
    learner->own_is_stale = true;
}

/* Sets what the calls would have taken the program's own way against what they took. */
static void price(struct learner *learner, struct account *account, double work, unsigned calls, double span_ns)
{
    struct timings own = own_timings(learner);
    learner->unpriced_work += work * calls;
    learner->unpriced_ns += span_ns;
    if (own.count == 0)
        return;
    double own_ns = learner->unpriced_work * rate_of(own);
    double least_error = learner->own_is_stale && learner->best != WAY_OWN ? 0.5 : 0.15;
    least_error = greater(least_error, lesser(probes_ns / (work * rate_of(own)), 1));
    learner->saved_ns += own_ns - learner->unpriced_ns;
    learner->saved_error_ns += own_ns * greater(2 * error_of(own, 0), least_error);
    account->saved_ns += own_ns - learner->unpriced_ns;
    learner->unpriced_work = learner->unpriced_ns = 0;
}

static void note_settled(struct learner *learner, struct timings call)
{
    struct timings *window = &learner->window;
    *window = combined(*window, 1, call);
    if ((window->count < 16 || window->span_ns < 40 * MS) && (window->count < 4 || window->span_ns < 300 * MS))
        return;
    double change = learner->usual.count > 0 ? rate_of(*window) / rate_of(learner->usual) : 1;
    bool is_new_phase = change > phase_ratio || change < 1 / phase_ratio;
    learner->usual = combined(learner->usual, is_new_phase ? 0 : 0.7, *window);
    *window = (struct timings){0};
    if (is_new_phase)
        learner_forget(learner);
}

static void postpone(struct learner *learner, struct way *way, double loss_ns)
{
    way->loss_ns = greater(loss_ns, 0);
    way->is_urgent = false;
    double least_ns =
        (30 * MS + 8 * learner->call_ns) * (1 << (way->trials < DOUBLINGS_MAX ? way->trials : DOUBLINGS_MAX));
    way->due_ns = learner->clock_ns + greater(patience * way->loss_ns * (way->trials > 0 ? 2 : 1), least_ns);
    way->trials++;
}

static void crown(struct learner *learner, double ratio)
{
    if (learner->best == WAY_OWN) {
        learner->own = best_timings(learner);
        learner->own_is_stale = false;
    }
    struct way *former = &learner->ways[learner->best];
    former->ratio = 1;
    former->trials = 0;
    postpone(learner, former, 2 * learner->call_ns * (1 - ratio));
    for (struct way *way = learner->ways; way < learner->ways + WAYS_MAX; way++)
        way->ratio /= ratio;
    learner->best = learner->current;
    learner->usual = learner->trial;
    learner->window = (struct timings){0};
}

static void end_trial(struct learner *learner, struct account *account, double ratio, bool has_won)
{
    learner->ways[learner->current].ratio = ratio;
    postpone(learner, &learner->ways[learner->current], learner->trial_loss_ns);
    spend(account, learner->trial_loss_ns, 2 * learner->call_ns);
    learner->exploring_ns += greater(learner->trial_loss_ns, 0);
    if (learner->current == WAY_OWN && learner->trial.count > 0) {
        learner->own = combined(learner->own, learner->own_is_stale ? 0 : 0.5, learner->trial);
        learner->own_is_stale = false;
    }
    if (has_won)
        crown(learner, ratio);
    learner->current = learner->best;
    learner->cold_calls = has_won ? WARMING_CALLS : 0;
    learner->look_ns = learner->clock_ns + (has_won ? 0 : 1.5 * learner->call_ns);
}

static void note_trial(struct learner *learner, struct account *account, struct timings call, bool counts)
{
    struct timings best = best_timings(learner), *trial = &learner->trial;
    learner->trial_loss_ns += call.span_ns * (1 - rate_of(best) / rate_of(call));
    if (!counts) {
        if (learner->trial_loss_ns > 5 * MS && rate_of(call) > 2 * rate_of(best))
            end_trial(learner, account, rate_of(call) / rate_of(best), false);
        return;
    }
    *trial = combined(*trial, 1, call);
    double ratio = rate_of(*trial) / rate_of(best);
    double trial_error = error_of(*trial, lesser(spread_of(best), 0.1)) * ratio;
    double best_error = error_of(best, lesser(spread_of(*trial), 0.1));
    double margin = 2.5 * sqrt(trial_error * trial_error + best_error * best_error);
    /* Stalls from too many threads come every few milliseconds, so a shorter trial could miss them. */
    bool is_long = trial->span_ns >= 10 * MS && (trial->count >= 3 || ratio < 0.5);
    /* A way that leads costs nothing to go on with. */
    bool is_over = trial->span_ns >= 20 * MS && trial->count >= (ratio < 1 && ratio > 0.8 ? 128 : 32);
    bool has_won = (is_long && ratio < lesser(winning_ratio, 1 - margin)) ||
                   (is_over && ratio < (best.count >= 32 ? winning_ratio : 0.7));
    bool is_dear = learner->trial_loss_ns > greater(lesser(account_allowance_ns(account) / 4, 5 * MS), 0.5 * MS) &&
                   learner->trial_loss_ns > learner->call_ns / 2;
    /* A lone short call can take twice as long for a miss in a cache, and going on with it costs next to nothing. */
    bool has_lost = ratio > 1 + margin && (learner->call_ns >= short_call_ns || learner->trial_loss_ns > 0.3 * MS);
    if (has_won || is_over || has_lost || (ratio > 1 && is_dear))
        end_trial(learner, account, ratio, has_won);
}

/* Uneven, so that it does not fall in step with the program. */
static unsigned next_stint(struct learner *learner, double call_ns)
{
    learner->dice = learner->dice * 1664525 + 1013904223;
    bool is_lazy = learner->current == learner->best && call_ns < short_call_ns && learner->clock_ns > 100 * MS;
    double calls = (is_lazy ? 8 : 1) * stint_ns / call_ns * (0.5 + learner->dice / 4294967296.0);
    return calls < 2 ? 1 : (unsigned)lesser(calls, STINT_MAX);
}

static bool is_warm(const struct learner *learner)
{
    return learner->cold_calls >= (learner->call_ns < short_call_ns ? WARMING_CALLS : 1);
}

void learner_note(struct learner *learner, struct account *account, double call_ns, double work)
{
    unsigned way = learner->current, calls = learner->stint > 0 ? learner->stint : 1;
    double usual_rate = rate_of(way == learner->best ? best_timings(learner) : learner->trial);
    call_ns = greater(call_ns, 1);
    if (calls > 1 && usual_rate > 0)
        call_ns = lesser(call_ns, sampled_stall_ratio * usual_rate * work);
    struct timings call = {1, call_ns, work, call_ns * call_ns / work, call_ns * calls};
    bool counts = is_warm(learner) || call_ns > long_call_ns;
    learner->cold_calls += learner->cold_calls < WARMING_CALLS;
    learner->clock_ns += call.span_ns;
    if (way != WAY_OWN)
        price(learner, account, work, calls, call.span_ns);
    if (way != learner->best)
        note_trial(learner, account, call, counts);
    else if (counts)
        note_settled(learner, call);
    struct timings best = best_timings(learner);
    learner->call_ns = best.count > 0 ? best.ns / best.count : call_ns;
    if (learner->cold_calls == 0 || !counts)
        learner->stint = 1;
    else
        learner->stint = next_stint(learner, learner->current == learner->best ? learner->call_ns : call_ns);
}

bool learner_is_curious(const struct learner *learner)
{
    struct timings best = best_timings(learner);
    return learner->current == learner->best && learner->clock_ns >= learner->look_ns &&
           (best.count >= 2 || best.ns > long_call_ns) && learner->clock_ns >= 1 * MS;
}

bool learner_sees_stalls(const struct learner *learner)
{
    struct timings best = best_timings(learner);
    return best.count >= 8 && spread_of(best) > 0.5;
}

/* What a trial of WAY is likely to lose, or infinity if it is not to be had now. */
static double price_of_trial(const struct learner *learner, const struct account *account, const struct way *way,
                             const struct offer *offer)
{
    if (!offer->is_open || learner->clock_ns < way->due_ns)
        return INFINITY;
    if (offer->is_promising && way->trials == 0)
        return learner->clock_ns >= offer->setup_ns ? 0 : INFINITY;
    /* The profiler's probes slow short calls to the program's own library only at first. Looking again is cheap. */
    if (way == &learner->ways[WAY_OWN] && way->ratio > 0 && way->ratio * learner->call_ns < short_call_ns)
        return 0;
    /* Whatever has made the best way slower than that, nothing must keep the program from its own. */
    if (way == &learner->ways[WAY_OWN] && learner->own.count > 1 && learner_rate(learner) > 1.1 * rate_of(learner->own))
        return 0;
    double risk = way->ratio > 0 ? greater(way->ratio - 1, 0.05) : offer->risk;
    double price_ns = risk * learner->call_ns * (learner->call_ns > long_call_ns ? 1 : 2) + offer->setup_ns;
    /* A class is expected to take as much time again as it has taken, and a part of that must repay the trial. */
    double reserve_ns = way->ratio > 0 && !way->is_urgent ? account_reserve_ns : 0;
    return price_ns + reserve_ns <= account_allowance_ns(account) && 4 * price_ns <= learner->clock_ns ? price_ns
                                                                                                       : INFINITY;
}

unsigned learner_choose(struct learner *learner, const struct account *account, const struct offer *offers,
                        unsigned count)
{
    unsigned choice = learner->best;
    double least = INFINITY;
    for (unsigned number = 0; number < count; number++) {
        const struct way *way = &learner->ways[number];
        /* What was never tried comes first. */
        double rank = price_of_trial(learner, account, way, &offers[number]) + (way->ratio > 0 ? 1e6 * MS : 0);
        if (number != learner->best && rank < least) {
            least = rank;
            choice = number;
        }
    }
    learner->look_ns = learner->clock_ns + lesser(learner->clock_ns / 8, 10 * MS);
    return choice;
}

void learner_try(struct learner *learner, unsigned way)
{
    learner->current = way;
    learner->trial = (struct timings){0};
    learner->trial_loss_ns = 0;
    learner->cold_calls = 0;
    learner->stint = 1;
}

void learner_adopt(struct learner *learner, unsigned way, double own_rate)
{
    learner_try(learner, way);
    learner->best = way;
    learner->usual = learner->window = (struct timings){0};
    if (!(own_rate > 0))
        return;
    learner->own = (struct timings){1, own_rate, 1, own_rate * own_rate, own_rate};
    learner->own_is_stale = true;
    for (struct way *other = learner->ways; other < learner->ways + WAYS_MAX; other++)
        other->due_ns = learner->clock_ns + 500 * MS;
}

void learner_charge(struct learner *learner, struct account *account, double setup_ns, bool is_promising)
{
    learner->saved_ns -= setup_ns;
    learner->exploring_ns += setup_ns;
    account->saved_ns -= setup_ns;
    spend(account, is_promising ? 0 : setup_ns, 0);
}
