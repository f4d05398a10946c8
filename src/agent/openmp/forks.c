/* The wrappers of the calls that start and end regions. */
#include "agent/openmp/team.h"

enum {
    LLVM_COUNT_ARGUMENT = 1,
    LLVM_FUNCTION_ARGUMENT = 2,
    LLVM_FIRST_SHARED_ARGUMENT = 3,
};

static ALWAYS_INLINE uint32_t rank_context(void)
{
    const struct rank_block *rank = &agent.process->rank;
    return rank->library != LIBRARY_NONE && rank->finalize_ticks == 0 ? PARALLEL_IN_RANK : 0;
}

static bool lasts_one_call(enum openmp_action action)
{
    return action == OPENMP_GNU_PARALLEL || action == OPENMP_LLVM_FORK;
}

static ALWAYS_INLINE struct instance *innermost(struct team_thread *team)
{
    return team->depth > 0 ? &team->instances[team->depth - 1] : NULL;
}

/* OpenMP forbids leaving a region by a jump or an exception, but in a team of one it works. */
static __attribute__((noinline)) void forget_abandoned(struct team_thread *team, uintptr_t stack_address)
{
    for (struct instance *instance; (instance = innermost(team)) != NULL && lasts_one_call(instance->action) &&
                                    instance->stack_address <= stack_address;) {
        team->depth--;
        team->deep_calls = team->deep_starts = 0;
        team->member = instance->outer;
        if (instance->pid != agent.pid)
            continue;
        instance->region->open_beat = instance->region->open_ticks = 0;
        instance->region->flags |= PARALLEL_PARTLY_TIMED;
    }
}

/* The main thread needs no asking, which spares the profile a runtime that sets itself up under our question. */
static RARELY void ask_origin(struct team_thread *team, const struct wrapped *wrapped)
{
    bool is_nested = SYSTEM(SYS_gettid) != agent.pid && service_ask(services_of(wrapped), OPENMP_LEVEL) > 0;
    team->origin = is_nested ? THREAD_OF_RUNTIME : THREAD_OF_PROGRAM;
}

/* Counts an instance of the region at ADDRESS. Returns NULL if it is too deep for more than that. */
static ALWAYS_INLINE struct instance *instance_begin(struct thread *thread, uintptr_t address, const uint64_t *words,
                                                     const struct wrapped *wrapped)
{
    struct team_thread *team = thread->team;
    if (UNLIKELY(team->origin == THREAD_UNASKED))
        ask_origin(team, wrapped);
    if (UNLIKELY(team->depth > 0))
        forget_abandoned(team, (uintptr_t)words);
    uint32_t level = team->depth + (team->origin == THREAD_OF_RUNTIME);
    struct parallel_region *region =
        region_find(&thread->block->teams, address, rank_context() | (level > 0 ? PARALLEL_NESTED : 0));
    region->instances++;
    if (UNLIKELY(level >= TIMED_LEVELS)) {
        region->flags |= PARALLEL_PARTLY_TIMED;
        return NULL;
    }
    struct instance *instance = &team->instances[team->depth++];
    instance->region = region;
    instance->stack_address = (uintptr_t)words;
    instance->action = wrapped->rule.action;
    instance->pid = agent.pid;
    instance->inner_serial_regions = 0;
    instance->outer = team->member;
    team->member = NULL;
    if (LIKELY(pace_passes(&region->pace))) {
        instance->start_ticks = 0;
        region->open_beat = instance->beat = beat_now();
    } else {
        instance->serial++;
        instance->team_size = 0;
        region->open_ticks = instance->start_ticks = ticks_now();
    }
    return instance;
}

static __attribute__((noinline)) void end_timed(struct team_block *block, const struct instance *instance)
{
    struct parallel_region *region = instance->region;
    uint64_t end_ticks = ticks_now();
    if ((region->context & PARALLEL_IN_RANK) != rank_context())
        region->flags |= PARALLEL_SPANS_RANK;
    SHARED_STORE(region->open_ticks, 0);
    region_add_instance(block, instance, end_ticks);
}

static ALWAYS_INLINE void instance_end(struct thread *thread, const struct instance *instance)
{
    struct team_thread *team = thread->team;
    team->depth = (uint32_t)(instance - team->instances);
    team->member = instance->outer;
    /* A child that was forked within the instance has no such region. */
    if (UNLIKELY(*agent.alive == 0 || instance->pid != agent.pid))
        return;
    if (UNLIKELY(instance->start_ticks != 0)) {
        end_timed(&thread->block->teams, instance);
        return;
    }
    thread->block->teams.passed_calls++;
    instance->region->open_beat = 0;
    pace_passed(&instance->region->pace, instance->beat);
}

static void enclose(struct closure *closure, struct instance *instance, const struct wrapped *wrapped)
{
    closure->services = services_of(wrapped);
    closure->instance = instance;
    closure->serial = instance->serial;
    closure->pid = instance->pid;
}

static void run_gnu_member(const struct closure *closure)
{
    struct member *member = member_begin();
    ((void (*)(void *))closure->function)(closure->data);
    member_end(member, closure);
}

static void put_gnu_closure(struct closure *closure, struct instance *instance, uint64_t *words,
                            const struct wrapped *wrapped)
{
    enclose(closure, instance, wrapped);
    closure->function = words[0];
    closure->data = (void *)words[1];
    closure->first_word = wrapped->rule.flags & OPENMP_READS_DATA ? *(const uint64_t *)closure->data : 0;
    words[0] = (uintptr_t)run_gnu_member;
    words[1] = (uintptr_t)closure;
}

static __attribute__((noinline)) uint64_t time_gnu(struct instance *instance, uint64_t *words,
                                                   const struct wrapped *wrapped)
{
    struct closure closure __attribute__((aligned(64)));
    put_gnu_closure(&closure, instance, words, wrapped);
    return wrapped_call(words, wrapped);
}

/* Calls FUNCTION with the LEADING arguments that are in ARGUMENTS, and then the shared variables in WORDS. */
static ALWAYS_INLINE void call_with_shared(const void *function, uint64_t *arguments, uint32_t leading,
                                           const uint64_t *words, uint32_t shared_count)
{
    for (uint32_t i = 0; i < shared_count; i++)
        arguments[leading + i] = words[arch_argument_word(LLVM_FIRST_SHARED_ARGUMENT + i)];
    arch_call_with_many(function, arguments, leading + shared_count);
}

static ALWAYS_INLINE uint32_t count_shared(const uint64_t *words)
{
    int32_t count = (int32_t)words[LLVM_COUNT_ARGUMENT];
    return count > 0 ? (uint32_t)count : 0;
}

static void run_llvm_member(uint64_t thread_id, uint64_t bound_id, const struct closure *closure)
{
    uint32_t count = count_shared(closure->words);
    uint64_t *arguments = __builtin_alloca((count + (size_t)ARCH_REGISTER_ARGUMENTS) * sizeof *arguments);
    arguments[0] = thread_id;
    arguments[1] = bound_id;
    struct member *member = member_begin();
    call_with_shared((const void *)closure->function, arguments, 2, closure->words, count);
    member_end(member, closure);
}

/* The members take the shared variables from the starter's stack, so the runtime has only the closure to pass on. */
static __attribute__((noinline)) uint64_t time_llvm(struct instance *instance, uint64_t *words,
                                                    const struct wrapped *wrapped)
{
    struct closure closure __attribute__((aligned(64)));
    enclose(&closure, instance, wrapped);
    closure.function = words[LLVM_FUNCTION_ARGUMENT];
    closure.words = words;
    const uint64_t ours[ARCH_RETURN_WORD] = {words[0], 1, (uintptr_t)run_llvm_member, (uintptr_t)&closure};
    return arch_call_with(wrapped + 1, ours, ARCH_REGISTER_ARGUMENTS);
}

static __attribute__((noinline)) uint64_t pass_llvm_many(const uint64_t *words, const struct wrapped *wrapped)
{
    uint32_t count = count_shared(words);
    uint64_t *arguments = __builtin_alloca((count + (size_t)ARCH_REGISTER_ARGUMENTS) * sizeof *arguments);
    for (uint32_t i = 0; i < LLVM_FIRST_SHARED_ARGUMENT; i++)
        arguments[i] = words[i];
    call_with_shared(wrapped + 1, arguments, LLVM_FIRST_SHARED_ARGUMENT, words, count);
    return 0;
}

static ALWAYS_INLINE uint64_t pass_llvm(uint64_t *words, const struct wrapped *wrapped)
{
    uint32_t count = LLVM_FIRST_SHARED_ARGUMENT + count_shared(words);
    return count <= WRAP_ARGUMENT_COUNT_MAX ? arch_call_with(wrapped + 1, words, count)
                                            : pass_llvm_many(words, wrapped);
}

static __attribute__((noinline)) uint64_t pass_deep(struct team_thread *team, wrapper *pass, uint64_t *words,
                                                    const struct wrapped *wrapped)
{
    struct member *member = team->member;
    uint32_t deep_calls = team->deep_calls++;
    team->member = NULL;
    uint64_t result = pass(words, wrapped);
    team->member = member;
    team->deep_calls = deep_calls;
    return result;
}

typedef uint64_t timer(struct instance *instance, uint64_t *words, const struct wrapped *wrapped);

static ALWAYS_INLINE uint64_t run_region(uintptr_t function, wrapper *pass, timer *time, uint64_t *words,
                                         const struct wrapped *wrapped)
{
    struct thread *thread = team_thread_self();
    if (UNLIKELY(thread == NULL))
        return pass(words, wrapped);
    struct instance *instance = instance_begin(thread, function, words, wrapped);
    if (UNLIKELY(instance == NULL))
        return pass_deep(thread->team, pass, words, wrapped);
    uint64_t result = LIKELY(instance->start_ticks == 0) ? pass(words, wrapped) : time(instance, words, wrapped);
    instance_end(thread, instance);
    return result;
}

uint64_t wrap_gnu_parallel(uint64_t *words, const struct wrapped *wrapped)
{
    return run_region(words[0], wrapped_call, time_gnu, words, wrapped);
}

uint64_t wrap_llvm_fork(uint64_t *words, const struct wrapped *wrapped)
{
    return run_region(words[LLVM_FUNCTION_ARGUMENT], pass_llvm, time_llvm, words, wrapped);
}

/* For a region that the program runs itself, between two calls. */
static uint64_t start_between(struct instance *instance, uint64_t *words, const struct wrapped *wrapped)
{
    uint64_t result = wrapped_call(words, wrapped);
    if (instance->start_ticks != 0)
        member_begin();
    return result;
}

static uint64_t end_between(struct thread *thread, struct instance *instance, uint64_t *words,
                            const struct wrapped *wrapped)
{
    if (instance->start_ticks != 0)
        member_end(&thread->team->members[thread->team->depth], &instance->closure);
    uint64_t result = wrapped_call(words, wrapped);
    instance_end(thread, instance);
    return result;
}

uint64_t wrap_gnu_start(uint64_t *words, const struct wrapped *wrapped)
{
    struct thread *thread = team_thread_self();
    struct instance *instance = thread != NULL ? instance_begin(thread, words[0], words, wrapped) : NULL;
    if (instance == NULL) {
        if (thread != NULL && thread->team->deep_calls == 0)
            thread->team->deep_starts++;
        return wrapped_call(words, wrapped);
    }
    if (instance->start_ticks != 0)
        put_gnu_closure(&instance->closure, instance, words, wrapped);
    return start_between(instance, words, wrapped);
}

/* The runtimes call this themselves to end a region of one call. */
uint64_t wrap_gnu_end(uint64_t *words, const struct wrapped *wrapped)
{
    struct thread *thread = team_thread_self();
    struct instance *instance = thread != NULL && thread->team->deep_calls == 0 ? innermost(thread->team) : NULL;
    if (instance != NULL && thread->team->deep_starts > 0)
        thread->team->deep_starts--;
    else if (instance != NULL && instance->action == OPENMP_GNU_START)
        return end_between(thread, instance, words, wrapped);
    return wrapped_call(words, wrapped);
}

/* The runtime calls these two itself for a team of one, so within a region they are simply part of that. */
uint64_t wrap_serial_start(uint64_t *words, const struct wrapped *wrapped)
{
    struct thread *thread = team_thread_self();
    if (thread == NULL)
        return wrapped_call(words, wrapped);
    struct team_thread *team = thread->team;
    thread->block->teams.passed_calls += 2; /* with the call that ends it */
    if (team->origin == THREAD_UNASKED)
        ask_origin(team, wrapped);
    if (team->depth > 0)
        innermost(team)->inner_serial_regions++;
    if (team->depth > 0 || team->origin == THREAD_OF_RUNTIME)
        return wrapped_call(words, wrapped);
    struct instance *instance = instance_begin(thread, wrapped_return_address(words) - 1, words, wrapped);
    if (instance->start_ticks != 0)
        enclose(&instance->closure, instance, wrapped);
    return start_between(instance, words, wrapped);
}

uint64_t wrap_serial_end(uint64_t *words, const struct wrapped *wrapped)
{
    struct thread *thread = team_thread_self();
    struct instance *instance = thread != NULL ? innermost(thread->team) : NULL;
    if (instance != NULL && instance->inner_serial_regions > 0)
        instance->inner_serial_regions--;
    else if (instance != NULL && instance->action == OPENMP_LLVM_SERIAL_START)
        return end_between(thread, instance, words, wrapped);
    return wrapped_call(words, wrapped);
}
