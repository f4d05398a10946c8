/* What a class of BLAS or LAPACK calls is offered, and what it starts with. */
#include "tuner/sites.h"

#include <stdio.h>
#include <string.h>

/* Guesses, which only decide when a trial is affordable. */
static const double loading_ns = 1.5e6, loading_ns_per_byte = 0.2, copying_ns_per_byte = 0.7, checking_ns = 0.3e6;
static const double threads_pay_from_ns = 4e3;
/* What a guard's checks add to a call that goes to another library. */
static const double detour_ns = 5;
/* In multiplications. The reference BLAS can win below the first; above the last, one call takes it seconds. */
static const double tiny_work = 4096, small_work = 32768, huge_work = 4e9;

/* In proportion to the operations, as far as that matters within a class. */
static double work_of(const struct routine *routine, const int64_t *sizes)
{
    double work = 1;
    unsigned degree = 0;
    for (unsigned extent = 0; extent < EXTENT_LESSER; extent++) {
        work *= sizes[extent] > 0 ? (double)sizes[extent] : 1;
        degree += sizes[extent] > 0;
    }
    for (; degree < routine->level && degree < 3; degree++)
        work *= (double)sizes[sizes[EXTENT_M] > 0 ? EXTENT_LESSER : EXTENT_N];
    return work;
}

static void describe_shape(const struct routine *routine, const uint64_t *words, bool is_from_lapack, char *text,
                           size_t room)
{
    int64_t sizes[EXTENT_COUNT];
    operands_sizes(routine, words, sizes);
    char letters[TUNE_OPTIONS + 1] = "";
    for (unsigned i = routine->has_layout, count = 0; i < routine->operand_count; i++) {
        const struct operand *operand = &routine->operands[i];
        if (operand->kind == OPERAND_OPTION && count + routine->has_layout < TUNE_OPTIONS)
            letters[count++] = operand->letters[operands_option(routine, operand, words)];
    }
    size_t at = 0;
    for (unsigned extent = 0; extent < EXTENT_LESSER && tuner.mode != TUNING_FORCED; extent++) {
        unsigned low = sizes[extent] > 0 ? 1U << (63 - __builtin_clzll((uint64_t)sizes[extent])) : 0;
        if (low > 0)
            at += (size_t)snprintf(text + at, room - at, low > 1 ? "%c=%u..%u " : "%c=%u ", "mnk"[extent], low,
                                   2 * low - 1);
    }
    bool by_rows = routine->has_layout && operands_option(routine, routine->operands, words) != 0;
    at += (size_t)snprintf(text + at, room - at, "%s%s%s%s", letters, *letters ? " " : "", by_rows ? "by rows " : "",
                           is_from_lapack ? "in LAPACK " : "");
    text[at > 0 ? at - 1 : 0] = '\0';
}

static size_t stack_for(unsigned way)
{
    return way_setting(way)->choice.threads > 1 ? THREADED_STACK_BYTES : SERIAL_STACK_BYTES;
}

static bool is_possible(const struct lane *lane, const struct site *site, unsigned way)
{
    const struct setting *setting = way_setting(way);
    const struct instance *instance = setting->instance;
    enum family family = setting->backend->family;
    return !LOAD(instance->has_failed) && !LOAD(site->is_refused[setting->instance_number]) &&
           (LOAD(instance->handle) == NULL || lane->number < instance->lanes_max) &&
           (setting->choice.threads == 1 || lane->is_main) &&
           (site->routine.level != LEVEL_LAPACK || family == FAMILY_OPENBLAS || family == FAMILY_MKL) &&
           lane_has_stack(lane, stack_for(way));
}

/* The same backend with one thread. */
static unsigned serial_way(unsigned way)
{
    unsigned serial = 1;
    while (way_setting(serial)->backend != way_setting(way)->backend)
        serial++;
    return serial;
}

static bool is_promising(const struct class *class, const struct setting *setting, double work)
{
    const struct host *host = class->site->host;
    if (class->learner.best != WAY_OWN || setting->backend->family == FAMILY_REFERENCE)
        return false;
    if (host->family == FAMILY_REFERENCE)
        return class->site->routine.level >= 2 && work >= tiny_work && setting->choice.threads == 1;
    return host->threads > class->cores && setting->backend == host->backend && setting->choice.threads == class->cores;
}

static double setup_ns_of(const struct site *site, const struct setting *setting)
{
    if (LOAD(setting->instance->handle) == NULL)
        return loading_ns + loading_ns_per_byte * (double)setting->backend->library.bytes +
               copying_ns_per_byte * (double)setting->instance->bytes_to_copy;
    return LOAD(site->codes[setting->instance_number]) == NULL ? checking_ns : 0;
}

static struct offer offer_of(const struct lane *lane, const struct class *class, unsigned way, double work)
{
    const struct site *site = class->site;
    const struct learner *learner = &class->learner;
    if (way == WAY_OWN)
        return (struct offer){.is_open = true, .risk = site->host->family == FAMILY_REFERENCE ? 20 : 1};
    const struct setting *setting = way_setting(way), *best = way_setting(learner->best);
    unsigned threads = setting->choice.threads;
    unsigned best_threads = learner->best == WAY_OWN ? site->host->threads : best->choice.threads;
    bool is_same = setting->backend == (learner->best == WAY_OWN ? site->host->backend : best->backend);
    double serial_ratio = learner->ways[serial_way(way)].ratio;
    /* Threads that stall can cost far more than any guess, so another library first shows what it does with one. */
    bool is_held_back = serial_ratio > threads || (serial_ratio == 0 && best_threads <= 2);
    if (!is_possible(lane, site, way) || threads > class->cores ||
        (setting->backend == site->host->backend && threads == site->host->threads) ||
        (setting->backend->family == FAMILY_REFERENCE && work > (site->routine.level == 3 ? tiny_work : small_work)) ||
        (threads > 1 && (learner->call_ns < threads_pay_from_ns || (!is_same && is_held_back))))
        return (struct offer){0};
    double thread_loss = best_threads > threads ? (double)best_threads / threads : 1;
    return (struct offer){.is_open = true,
                          .is_promising = is_promising(class, setting, work) ||
                                          (is_same && threads == best_threads / 2 && learner_sees_stalls(learner)),
                          .risk = thread_loss * (is_same ? 1.2 : 2) - 1,
                          .setup_ns = setup_ns_of(site, setting)};
}

/* The time that this takes is the class's loss. */
static bool open_way(struct lane *lane, struct class *class, unsigned way, bool is_sure)
{
    if (way == WAY_OWN)
        return true;
    const struct setting *setting = way_setting(way);
    if (!is_possible(lane, class->site, way))
        return false;
    if (LOAD(class->site->codes[setting->instance_number]) != NULL)
        return lane->number < setting->instance->lanes_max;
    double start_ns = tuner_elapsed_ns();
    if (!tuner_lock())
        return false;
    bool is_open = site_open(lane, class->site, way);
    tuner_unlock();
    learner_charge(&class->learner, &lane->account, tuner_elapsed_ns() - start_ns, is_sure);
    return is_open;
}

static void go_on(struct class *class)
{
    unsigned way = class->learner.current;
    class->guard.is_own = way == WAY_OWN;
    if (way != WAY_OWN) {
        class->guard.code = LOAD(class->site->codes[way_setting(way)->instance_number]);
        class->stack_bytes = stack_for(way);
        class->must_leave = way_must_be_left(way);
        class->way_bits = way_bits(way);
        if (way_setting(way)->choice.threads > 1)
            workers_make_way();
        class->guard.way_bits = class->must_leave || class->stack_bytes > SERIAL_STACK_BYTES ? 0 : class->way_bits;
    }
    class_publish(class, &way_setting(class->learner.best)->choice);
}

static void follow(struct lane *lane, struct class *class, const struct tuning_decision *known)
{
    unsigned way = WAY_OWN;
    if (known->choice.library[0] != '\0' && tuner_lock()) {
        way = way_find(&known->choice, lane->is_main ? known->choice.threads : 1);
        tuner_unlock();
        /* Loading a library must not cost more than it brought last time. */
        if (way != WAY_OWN && tuner.mode != TUNING_FROZEN && known->own_rate > 0 && known->rate > 0 &&
            LOAD(way_setting(way)->instance->handle) == NULL &&
            known->time_ns * (known->own_rate / known->rate - 1) <= setup_ns_of(class->site, way_setting(way)))
            return;
        if (way == WAY_OWN || !open_way(lane, class, way, true)) {
            if (tuner.mode == TUNING_FROZEN)
                tuner_note("Some frozen decisions were not followed, so results may differ: build %s of %s is not "
                           "here, or can't be used.",
                           known->choice.build, known->choice.library);
            return;
        }
    }
    learner_adopt(&class->learner, way, known->own_rate);
}

/* One such call the program's own way could be most of the run. */
static void leap(struct lane *lane, struct class *class, double work)
{
    for (unsigned way = 1; way < way_count() && class->site->host->family == FAMILY_REFERENCE; way++) {
        if (offer_of(lane, class, way, work).is_promising && open_way(lane, class, way, true)) {
            learner_adopt(&class->learner, way, 0);
            return;
        }
    }
}

static bool forbids_others(const struct floats *floats)
{
    if (floats_are_unusual(floats->control))
        tuner_note("Calls are left alone while the program traps floating-point exceptions or changes the rounding.");
    return floats_are_unusual(floats->control);
}

struct class *choices_begin(struct lane *lane, const struct tuned_function *function, uint64_t key,
                            const uint64_t *words, const struct floats *floats)
{
    if (!tuner_lock())
        return NULL;
    struct site *site = site_find(function);
    tuner_unlock();
    if (site == NULL || site->host == NULL)
        return site != NULL ? class_new(lane, function, key, NULL) : NULL;
    if (!operands_are_plain(&site->routine, words))
        return NULL;
    struct tuning_decision decision = {.own_threads = site->host->threads};
    memcpy(decision.function, site->routine.name, sizeof decision.function);
    memcpy(decision.own_build, site->host->build, sizeof decision.own_build);
    describe_shape(&site->routine, words, key & KEY_FROM_LAPACK, decision.shape, sizeof decision.shape);
    struct class *class = class_new(lane, function, key, &decision);
    if (class == NULL)
        return NULL;
    class->site = site;
    class->result->is_kept_alike =
        tuner.keeps_ranks_alike && (key & KEY_FROM_LAPACK || site->routine.flags & ROUTINE_IS_AMBIGUOUS);
    class->is_fixed = class->result->is_kept_alike || forbids_others(floats);

    int64_t sizes[EXTENT_COUNT];
    operands_sizes(&site->routine, words, sizes);
    const struct tuning_decision *known = class->is_fixed ? NULL : class_recall(class);
    if (known != NULL)
        follow(lane, class, known);
    else if (!class->is_fixed && tuner.mode == TUNING_LEARNS && work_of(&site->routine, sizes) >= huge_work)
        leap(lane, class, huge_work);
    go_on(class);
    return class;
}

static void take_next_way(struct lane *lane, struct class *class, double work)
{
    unsigned way = class->learner.current, count = way_count();
    /* Where threads are of no use, they can make a call a thousand times slower. */
    bool takes_threads = work >= small_work;
    do
        way = (way + 1) % count;
    while ((way_setting(way)->choice.threads > 1 && !takes_threads) || !open_way(lane, class, way, true));
    learner_adopt(&class->learner, way, 0);
    /* Later, a way gets several calls in a row, so that guards are tested too. */
    uint64_t calls = *class->guard.calls;
    class->learner.stint = calls > 10000 ? 61 : calls > 100 ? 7 : 1;
}

static void explore(struct lane *lane, struct class *class, double work)
{
    struct offer offers[WAYS_MAX];
    unsigned count = way_count();
    for (unsigned way = 0; way < count; way++)
        offers[way] = offer_of(lane, class, way, work);
    unsigned way = learner_choose(&class->learner, &lane->account, offers, count);
    if (way != class->learner.best && open_way(lane, class, way, offers[way].is_promising))
        learner_try(&class->learner, way);
}

void choices_fix(struct class *class)
{
    class->is_fixed = true;
    learner_adopt(&class->learner, WAY_OWN, 0);
    go_on(class);
}

void choices_note(struct lane *lane, struct class *class, const int64_t *sizes, uint64_t ticks,
                  const struct floats *floats)
{
    double work = work_of(&class->site->routine, sizes);
    class_note(lane, class, ticks + (class->way != WAY_OWN ? (uint64_t)(detour_ns / tuner.block->ns_per_tick) : 0),
               work);
    if (!class->is_fixed && forbids_others(floats))
        choices_fix(class);
    if (!class->is_fixed && tuner.mode == TUNING_FORCED)
        take_next_way(lane, class, work);
    else if (!class->is_fixed && tuner.mode == TUNING_LEARNS && learner_is_curious(&class->learner))
        explore(lane, class, work);
    go_on(class);
}
