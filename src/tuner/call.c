/* The way of a call through the tuner. It is classed, counted, now and then timed, and passed on. */
#include "shm/ticks.h"
#include "tuner/sites.h"
#include "tuner/transforms.h"

#include <errno.h>

#define UNLIKELY(condition) __builtin_expect(!!(condition), 0)
#define NOINLINE __attribute__((noinline))
#define ALWAYS_INLINE inline __attribute__((always_inline))

enum {
    PAGE_BYTES = 4096,
};

/* What the program would notice of the tuner's other files, or of the C library. */
struct aside {
    struct floats floats;
    int error, cancel_state;
};

static void step_aside(struct aside *aside)
{
    floats_save(&aside->floats);
    aside->error = errno;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &aside->cancel_state);
}

static void step_back(const struct aside *aside)
{
    pthread_setcancelstate(aside->cancel_state, NULL);
    errno = aside->error;
    floats_restore(&aside->floats);
}

static ALWAYS_INLINE uint64_t call_own(const uint64_t *words, const struct tuned_function *function)
{
    if (function->rule.argument_count <= WRAP_ARGUMENT_COUNT_MAX)
        return call_with(function->code, words, function->rule.argument_count);
    return tuner.services.call(function->code, words, function->rule.argument_count);
}

/* The sizes to a power of two, and the options. 0 for a call with nothing to do. */
static ALWAYS_INLINE uint64_t key_of(const uint64_t *words, const struct wrap_rule *rule)
{
    bool by_value = rule->flags & TUNE_BY_VALUE;
    uint64_t key = 1;
    for (const uint8_t *at = rule->at + AT_SIZES; at < rule->at + AT_OPTIONS && *at != WRAP_ABSENT; at++) {
        int32_t size = by_value ? (int32_t)words[*at] : *(const int32_t *)words[*at];
        if (UNLIKELY(size <= 0))
            return 0;
        key = key << 5 | (unsigned)__builtin_clz((uint32_t)size);
    }
    if (UNLIKELY(tuner.mode == TUNING_FORCED))
        key = 1;
    for (const uint8_t *at = rule->at + AT_OPTIONS; at < rule->at + AT_OPTIONS + TUNE_OPTIONS && *at != WRAP_ABSENT;
         at++)
        key = key << 5 | ((by_value ? words[*at] : *(const uint8_t *)words[*at]) & 31);
    return key << 1;
}

static uintptr_t origin_of(struct lane *lane, uintptr_t caller)
{
    uintptr_t page = caller / PAGE_BYTES * PAGE_BYTES, *known = &lane->callers[caller / PAGE_BYTES % LANE_CALLERS];
    if (UNLIKELY((*known ^ page) >= PAGE_BYTES))
        *known = page | tuner.services.module_at(caller).flags;
    return *known ^ page;
}

static NOINLINE void change_way(struct lane *lane, unsigned way, void (*change)(struct lane *, unsigned))
{
    struct aside aside;
    step_aside(&aside);
    change(lane, way);
    step_back(&aside);
}

static ALWAYS_INLINE bool may_go_elsewhere(const struct lane *lane, size_t stack_bytes)
{
    return lane_has_stack(lane, stack_bytes) && !floats_are_unusual(floats_control());
}

static ALWAYS_INLINE void enter_way(struct lane *lane, const struct class *class)
{
    if (!(lane->thread.ready_ways & class->way_bits))
        change_way(lane, class->way, way_enter);
}

/* OpenBLAS's LAPACK is declared to return an int, which is always 0. */
static ALWAYS_INLINE uint64_t call_backend(struct lane *lane, const struct class *class, const uint64_t *words)
{
    const struct site *site = class->site;
    bool is_done = true;
    if (site->routine.flags & ROUTINE_HAS_WORKSPACE) /* LAPACK has nothing in vector registers */
        is_done = workspace_call(site, class->guard.code, words);
    else /* these have few arguments */
        call_with(class->guard.code, words, site->routine.argument_count);
    if (class->must_leave)
        change_way(lane, class->way, way_leave);
    return is_done ? 0 : call_own(words, site->function);
}

static ALWAYS_INLINE bool is_plain(const struct class *class, const uint64_t *words)
{
    return guard_passes(class, words) || operands_are_plain(&class->site->routine, words);
}

static NOINLINE uint64_t call_other(struct lane *lane, const struct class *class, const uint64_t *words)
{
    if (!may_go_elsewhere(lane, class->stack_bytes) || !is_plain(class, words))
        return call_own(words, class->subject);
    enter_way(lane, class);
    return call_backend(lane, class, words);
}

/* The clock sees only the library, since a guard does the rest much faster for the calls in between. */
static NOINLINE uint64_t call_timed(struct lane *lane, struct class *class, const uint64_t *words, uintptr_t caller)
{
    const struct tuned_function *function = class->subject;
    struct site *site = class->site;
    if (site == NULL || !is_plain(class, words)) {
        class->guard.countdown = site == NULL ? INT32_MAX : 1;
        return call_own(words, function);
    }
    guard_describe(class, words);
    int64_t sizes[EXTENT_COUNT];
    operands_sizes(&site->routine, words, sizes);
    bool is_own = class->way == WAY_OWN || !may_go_elsewhere(lane, class->stack_bytes);
    if (!is_own)
        enter_way(lane, class);
    lane->thread.has_nesting = false;
    uint64_t start_ticks = ticks_now();
    uint64_t result = is_own ? call_own(words, function) : call_backend(lane, class, words);
    uint64_t ticks = ticks_now() - start_ticks;
    if (lane->thread.has_nesting && !site->has_nesting)
        STORE(site->has_nesting, true);
    struct aside aside;
    step_aside(&aside);
    choices_note(lane, class, sizes, (int64_t)ticks > 0 ? ticks : 0, &aside.floats);
    step_back(&aside);
    guard_post(lane, class, caller);
    return result;
}

static NOINLINE struct class *begin_routine(struct lane *lane, const struct tuned_function *function, uint64_t key,
                                            const uint64_t *words)
{
    if (lane->is_full)
        return NULL;
    struct aside aside;
    step_aside(&aside);
    struct class *class = choices_begin(lane, function, key, words, &aside.floats);
    step_back(&aside);
    if (class != NULL && class->site != NULL)
        guard_describe(class, words);
    return class;
}

static NOINLINE void fix_class(struct class *class)
{
    struct aside aside;
    step_aside(&aside);
    choices_fix(class);
    step_back(&aside);
}

/* The product in a refining solver's own precision. Frozen decisions give its caller the same way anyhow. */
static bool is_residual(const struct lane *lane, const struct tuned_function *function)
{
    return lane->is_refining && function->rule.flags & TUNE_RESIDUAL && tuner.mode != TUNING_FROZEN;
}

static ALWAYS_INLINE uint64_t call_routine(struct lane *lane, const uint64_t *words,
                                           const struct tuned_function *function, uintptr_t caller)
{
    uint64_t key = key_of(words, &function->rule);
    if (UNLIKELY(key == 0))
        return call_own(words, function);
    if (tuner.keeps_ranks_alike && !is_residual(lane, function) &&
        must_be_alike(origin_of(lane, caller), &function->rule))
        key |= KEY_FROM_LAPACK;
    struct class *class = *lane_slot(lane, function, key);
    if (UNLIKELY(class == NULL) && (class = begin_routine(lane, function, key, words)) == NULL)
        return call_own(words, function);
    if (UNLIKELY(is_residual(lane, function)) && class->site != NULL && !class->is_fixed)
        fix_class(class);
    ++*class->guard.calls;
    if (UNLIKELY(--class->guard.countdown <= 0))
        return call_timed(lane, class, words, caller);
    return class->way == WAY_OWN ? call_own(words, function) : call_other(lane, class, words);
}

/* What it calls is tuned, but must not get past the tuner by a guard. */
static NOINLINE uint64_t call_refiner(struct lane *lane, const uint64_t *words, const struct tuned_function *function)
{
    for (struct guard **first = lane->thread.firsts; first < lane->thread.firsts + lane->guard_limit; first++)
        *(struct guard *volatile *)first = NULL;
    lane->is_refining = true;
    uint64_t result = call_own(words, function);
    lane->is_refining = false;
    return result;
}

/* Fortran passes a plan by reference. */
static struct plan *plan_in(const uint64_t *words, const struct wrap_rule *rule)
{
    uintptr_t address = rule->flags & TUNE_BY_VALUE ? words[0] : *(const uintptr_t *)words[0];
    struct plan *plan = plan_slots(address);
    for (const struct plan *end = plan + PLAN_PROBES; plan < end && address != 0; plan++) {
        if (LOAD(plan->address) == address)
            return plan;
    }
    return NULL;
}

/* Arrays that are not like the plan's are an error, but one that the program's own plan may forgive. */
static bool arrays_suit(const struct problem *problem, const struct wrap_rule *rule, uint64_t in, uint64_t out)
{
    return rule->variant == problem->kind && (in == out) == problem->is_in_place &&
           (problem->takes_any_alignment ||
            (in % ALIGNMENT == problem->in.misalignment && out % ALIGNMENT == problem->out.misalignment));
}

static NOINLINE uint64_t execute_plan(struct lane *lane, const uint64_t *words, const struct tuned_function *function)
{
    const struct plan *plan = plan_in(words, &function->rule);
    bool has_arrays = function->rule.variant != TRANSFORM_AS_PLANNED;
    if (plan == NULL || (has_arrays && !arrays_suit(&plan->transform->problem, &function->rule, words[1], words[2])))
        return call_own(words, function);
    struct transform *transform = plan->transform;
    struct class *class = *lane_slot(lane, transform, 0);
    struct aside aside;
    if (UNLIKELY(class == NULL) && !lane->is_full) {
        step_aside(&aside);
        class = transforms_begin(lane, transform, &aside.floats);
        step_back(&aside);
    }
    if (class == NULL)
        return call_own(words, function);
    ++*class->guard.calls;
    bool is_timed = --class->guard.countdown <= 0;
    uint64_t start_ticks = is_timed ? ticks_now() : 0;
    void (*execute)(void *, uint64_t, uint64_t) = transform->execute;
    if (class->way == WAY_OWN || !may_go_elsewhere(lane, SERIAL_STACK_BYTES))
        call_own(words, function);
    else
        execute(transform->measured, has_arrays ? words[1] : plan->in, has_arrays ? words[2] : plan->out);
    if (is_timed) {
        uint64_t ticks = ticks_now() - start_ticks;
        step_aside(&aside);
        transforms_note(lane, class, (int64_t)ticks > 0 ? ticks : 0, &aside.floats);
        step_back(&aside);
    }
    return 0;
}

static NOINLINE uint64_t make_plan(const uint64_t *words, const struct tuned_function *function)
{
    uint64_t address = call_own(words, function);
    struct aside aside;
    step_aside(&aside);
    if (address != 0)
        transforms_add_plan(function, words, address);
    step_back(&aside);
    return address;
}

static NOINLINE struct lane *open_lane(void **home)
{
    struct aside aside;
    step_aside(&aside);
    lane_open(home);
    step_back(&aside);
    return *home;
}

uint64_t tuner_call(uint64_t *words, const struct tuned_function *function, void **home, uintptr_t caller)
{
    enum tuning_action action = function->rule.action;
    /* In whatever thread, since the next plan may get the same address. */
    struct plan *ended = UNLIKELY(action == TUNE_DESTROY) ? plan_in(words, &function->rule) : NULL;
    if (ended != NULL)
        STORE(ended->address, 0);
    struct lane *lane = *home;
    if (UNLIKELY(lane == NULL))
        lane = open_lane(home);
    if (lane->thread.is_busy && !lane->thread.has_nesting)
        lane->thread.has_nesting = true;
    if (lane->thread.is_busy || action == TUNE_DESTROY)
        return call_own(words, function);
    if (UNLIKELY(action == TUNE_REFINE))
        return call_refiner(lane, words, function);
    STORE(lane->thread.is_busy, true);
    uint64_t result = action == TUNE_ROUTINE   ? call_routine(lane, words, function, caller)
                      : action == TUNE_EXECUTE ? execute_plan(lane, words, function)
                      : action == TUNE_PLAN    ? make_plan(words, function)
                                               : call_own(words, function);
    STORE(lane->thread.is_busy, false);
    return result;
}
