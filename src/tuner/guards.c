/* The tuner's side of shm/guard.h: which classes have a guard, and what it lets through. */
#include "tuner/sites.h"

enum {
    CHAIN_MAX = 4, /* guards of one routine; a call of any other class tries them all in vain */
};

static inline int32_t integer_at(const struct wrap_rule *rule, unsigned at, const uint64_t *words)
{
    uint64_t word = words[rule->at[at]];
    return rule->flags & TUNE_BY_VALUE ? (int32_t)word : *(const int32_t *)word;
}

static inline uint32_t option_at(const struct wrap_rule *rule, unsigned at, const uint64_t *words)
{
    uint64_t word = words[rule->at[at]];
    return rule->flags & TUNE_BY_VALUE ? (uint32_t)word : *(const uint8_t *)word;
}

/* Which of the routine's sizes it is. */
static uint8_t place_of(const struct routine *routine, enum extent extent)
{
    uint8_t place = 0;
    for (const struct operand *operand = routine->operands; operand->kind != OPERAND_SIZE || operand->extent != extent;
         operand++)
        place += operand->kind == OPERAND_SIZE;
    return place;
}

static void follow_call(struct guard *guard, const struct wrap_rule *rule, const uint64_t *words)
{
    for (unsigned at = AT_SIZES; at < AT_OPTIONS && rule->at[at] != WRAP_ABSENT; at++)
        guard->lows[at - AT_SIZES] = 0x80000000U >> __builtin_clz((uint32_t)integer_at(rule, at, words));
    for (unsigned at = AT_OPTIONS; at < AT_LEADINGS && rule->at[at] != WRAP_ABSENT; at++)
        guard->options[at - AT_OPTIONS] = option_at(rule, at, words);
}

void guard_describe(struct class *class, const uint64_t *words)
{
    const struct routine *routine = &class->site->routine;
    struct guard *guard = &class->guard;
    if (routine->level == LEVEL_LAPACK)
        return;
    bool is_new = guard->lows[0] == 0;
    follow_call(guard, &class->site->function->rule, words);
    if (!is_new)
        return;
    bool by_rows = routine->has_layout && operands_option(routine, routine->operands, words) != 0;
    for (unsigned i = 1, count = 0; i < routine->operand_count; i++) {
        const struct operand *array = &routine->operands[i - 1];
        if (routine->operands[i].kind != OPERAND_LEADING)
            continue;
        bool form =
            array->chooser != NO_ARGUMENT && operands_option(routine, &routine->operands[array->chooser], words) != 0;
        guard->sides[count++] = place_of(routine, array->sides[form][by_rows]);
    }
}

/* Where ranks are kept alike, the caller's module decides a call's class. One that has no patches is not LAPACK. */
static void admit_callers(struct class *class, uintptr_t caller)
{
    struct guard *guard = &class->guard;
    if (!tuner.keeps_ranks_alike) {
        guard->caller_span = UINTPTR_MAX;
    } else if (caller - guard->first_caller > guard->caller_span) {
        struct tuned_module module = tuner.services.module_at(caller);
        guard->first_caller = module.end != 0 ? module.start : caller;
        guard->caller_span = module.end != 0 ? module.end - 1 - module.start : 0;
    }
}

void guard_post(struct lane *lane, struct class *class, uintptr_t caller)
{
    unsigned number = class->site->function->guard;
    struct guard *guard = &class->guard, **first = &lane->thread.firsts[number];
    if (LOAD(class->site->has_nesting) || number == 0 || lane->is_refining) {
        *first = NULL;
        return;
    }
    /* Also for one that is in the chain already. */
    if (!guard->is_own && guard->way_bits != 0)
        lane->has_shortcuts = true;
    if (guard->countdown <= 1)
        return;
    admit_callers(class, caller);
    struct guard **link = first;
    for (unsigned length = 1; *link != NULL && *link != guard && length < CHAIN_MAX; length++)
        link = &(*link)->next;
    *link = *link == guard ? guard->next : NULL;
    guard->next = *first;
    *first = guard;
    if (lane->guard_limit <= number)
        lane->guard_limit = number + 1;
}

bool guard_passes(const struct class *class, const uint64_t *words)
{
    const struct wrap_rule *rule = &class->site->function->rule;
    const struct guard *guard = &class->guard;
    if (rule->flags & TUNE_LAPACK)
        return false;
    bool is_plain = true;
    for (unsigned at = AT_OPTIONS; at < AT_LEADINGS && rule->at[at] != WRAP_ABSENT; at++)
        is_plain &= option_at(rule, at, words) == guard->options[at - AT_OPTIONS];
    for (unsigned at = AT_LEADINGS; at < AT_STRIDES && rule->at[at] != WRAP_ABSENT; at++)
        is_plain &= integer_at(rule, at, words) >= integer_at(rule, AT_SIZES + guard->sides[at - AT_LEADINGS], words);
    for (unsigned at = AT_STRIDES; at < AT_SCALARS && rule->at[at] != WRAP_ABSENT; at++)
        is_plain &= integer_at(rule, at, words) > 0;
    for (unsigned at = AT_SCALARS; at < AT_ARRAYS && rule->at[at] != WRAP_ABSENT; at++)
        is_plain &= words[rule->at[at]] != 0;
    uint64_t first = words[rule->at[AT_ARRAYS]];
    for (unsigned at = AT_ARRAYS + 1; at < AT_END && rule->at[at] != WRAP_ABSENT; at++)
        is_plain &= words[rule->at[at]] != 0 && (words[rule->at[at]] != first || rule->variant == 0);
    return is_plain && first != 0;
}
