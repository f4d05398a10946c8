/* How a process comes to be measured: at its start, and as the child of a fork. */
#include "agent/core/agent.h"

#include "agent/core/carry.h"
#include "agent/core/census.h"
#include "agent/core/frames.h"
#include "agent/core/link.h"
#include "agent/core/loader.h"
#include "agent/core/modules.h"
#include "agent/core/reach.h"

#include <pthread.h>

enum {
    TRIAL_ROUNDS = 8,
    TRIAL_CALLS = ARCH_TRIAL_CALLS,
    INHERITED_FRAMES_MAX = 256,
};

struct agent agent;

static int32_t find_rank(char *const *environment)
{
    static const char *const names[] = {RANK_VARIABLES};
    for (size_t i = 0; i < sizeof names / sizeof *names; i++) {
        const char *digit = environment_find(environment, names[i]);
        if (digit == NULL || *digit < '0' || *digit > '9')
            continue;
        int32_t rank = 0;
        for (; *digit >= '0' && *digit <= '9' && rank < INT32_MAX / 10; digit++)
            rank = rank * 10 + (*digit - '0');
        return rank;
    }
    return -1;
}

static uint64_t find_job(char *const *environment)
{
    uint64_t hash = 0;
    for (const char *name = environment_find(environment, "PMIX_NAMESPACE"); name != NULL && *name != '\0'; name++)
        hash = hash * 131 + (uint8_t)*name;
    return hash % INT64_MAX;
}

/* The least time that TRIAL_CALLS calls take, and in *INSIDE the least that the probes saw of it. */
static uint64_t trial(struct thread_block *block, void (*function)(void), uint64_t *inside)
{
    uint64_t least = UINT64_MAX;
    *inside = UINT64_MAX;
    for (unsigned round = 0; round < TRIAL_ROUNDS; round++) {
        block->timings[0].total_ticks = 0;
        uint64_t start = ticks_now();
        for (unsigned call = 0; call < TRIAL_CALLS; call++)
            function();
        uint64_t ticks = ticks_now() - start;
        if (ticks < least)
            least = ticks;
        if ((uint64_t)block->timings[0].total_ticks < *inside)
            *inside = (uint64_t)block->timings[0].total_ticks;
    }
    return least;
}

static uint64_t excess(uint64_t value, uint64_t base)
{
    return value > base ? value - base : 0;
}

/* The clock may tick in steps that are longer than a reading. */
static uint32_t clock_cost(void)
{
    uint64_t least = UINT64_MAX;
    for (unsigned round = 0; round < TRIAL_ROUNDS; round++) {
        uint64_t start = ticks_now(), end = start;
        for (unsigned reading = 0; reading < TRIAL_CALLS; reading++)
            end = ticks_now();
        least = end - start < least ? end - start : least;
    }
    return (uint32_t)(least / TRIAL_CALLS);
}

/* Measures the probes on slot 0, which belongs to no function. It takes about 30 µs. */
static void calibrate(struct thread *thread)
{
    struct thread_block *block = thread->block;
    bool is_traced = thread->is_traced;
    thread->is_traced = false;
    uint64_t inside;
    uint64_t bare = trial(block, arch_trial_bare, &inside);
    arch_trial_control = control_make(MODE_COUNTING, 0, 0, 0);
    uint64_t counted = excess(trial(block, arch_trial_probed, &inside), bare);
    arch_trial_control = control_make(MODE_ALWAYS, 0, 0, 0);
    uint64_t timed = excess(trial(block, arch_trial_probed, &inside), bare);

    inside = excess(inside, bare);
    agent.costs.counted_milliticks = (uint32_t)(counted * 1000 / TRIAL_CALLS);
    agent.costs.inner_ticks = (uint32_t)(inside / TRIAL_CALLS);
    agent.costs.outer_ticks = (uint32_t)(excess(timed, inside) / TRIAL_CALLS);
    agent.costs.clock_ticks = clock_cost();
    agent.process->costs = agent.costs;
    block->counts[0] = 0;
    thread->is_traced = is_traced;
}

/* All since START_TICKS was sonde's doing. */
static void charge_loading(struct thread *thread, uint64_t start_ticks)
{
    struct thread_block *block = thread->block;
    block->switched_at = ticks_now();
    block->start_ticks = start_ticks;
    block->paused_ticks = block->loading_ticks = block->switched_at - start_ticks;
}

/* The calls that were running at the fork go on in the child, as time without a call. */
static void inherit_frames(struct thread *thread, const struct slot *functions, uint32_t count)
{
    struct thread_block *block = thread->block;
    for (uint32_t i = 0; i < count; i++) {
        uint64_t *control = modules_control_of(functions[i]);
        uint64_t word = control == NULL ? 0 : control_is_unseen(*control) ? modules_give_slot(control) : *control;
        struct frame *frame = &thread->frames[thread->depth];
        *frame = (struct frame){.address = thread->frames[i].address,
                                .return_address = thread->frames[i].return_address,
                                .slot = control_slot(word),
                                .flags = FRAME_INHERITED | (thread->frames[i].flags & FRAME_TAIL_CALL)};
        if (frame->slot != 0)
            frame->node = node_find(thread, block->nodes[block->node].anchor, frame->slot, frame->return_address);
        if (frame->node != 0)
            frame_open(thread, block, frame);
    }
}

/* The child's memory file, or -1. */
static int ask_for_memory(uint64_t start_ticks)
{
    struct request request = {.kind = REQUEST_FORK, .start_ticks = start_ticks};
    struct reply reply = {0};
    int fd = -1, connection = agent.number != 0 ? link_request(&request, NULL, 0) : -1;
    if (connection >= 0)
        link_receive(connection, &reply, &fd);
    link_close(connection);
    agent.number = fd >= 0 ? reply.process : 0;
    return fd;
}

static void adopt(void)
{
    static struct slot inherited[INHERITED_FRAMES_MAX];
    uint64_t start_ticks = ticks_now();
    struct thread *thread = thread_self;
    uint32_t depth = 0;
    for (; thread != NULL && depth < thread->depth && depth < INHERITED_FRAMES_MAX; depth++)
        inherited[depth] = agent.process->slots[thread->frames[depth].slot];

    /* Without a monitor the child counts into memory that nobody reads. */
    int fd = ask_for_memory(start_ticks);
    if (fd < 0)
        agent_report_loss(TROUBLE_NO_MONITOR_FOR_CHILD); /* in what is still the parent's memory */
    system_map(agent.process, PROCESS_BLOCK_BYTES, PROT_READ | PROT_WRITE, MAP_FIXED, fd, 0);
    SYSTEM(SYS_madvise, agent.process, PROCESS_BLOCK_BYTES, MADV_DONTDUMP);
    if (fd < 0)
        agent.process->first_mode = MODE_COUNTING;
    agent.process->costs = agent.costs;
    agent.pid = (int32_t)SYSTEM(SYS_getpid);
    agent.is_forked = true;
    agent.says_goodbye &= fd >= 0;
    reach_prepare(fd);
    modules_restart(fd);
    threads_restart(fd);
    link_close(fd);

    if (thread == NULL)
        return;
    charge_loading(thread, start_ticks);
    if (thread->busy_at == 0) {
        thread->depth = 0;
        inherit_frames(thread, inherited, depth);
    }
}

bool agent_adopt_child(void)
{
    /* The second word of the page is wiped by a fork too, so it is a lock that no child inherits. */
    uint64_t mask = system_block_signals();
    if (__atomic_exchange_n(&agent.alive[1], 1, __ATOMIC_ACQUIRE) == 0) {
        adopt();
        SHARED_STORE(*agent.alive, UINT64_MAX);
    }
    system_restore_signals(mask);
    return SHARED_LOAD(*agent.alive) != 0;
}

/* The parent may end before its child first runs, and the monitor must then wait. */
static void before_fork(void)
{
    __atomic_fetch_add(&agent.process->fork_count, 1, __ATOMIC_RELAXED);
}

/* A child would be adopted at its first probe anyway. This covers one that has none, and kernels that wipe no page. */
static void after_fork(void)
{
    if (SYSTEM(SYS_getpid) == agent.pid)
        return;
    agent.alive[0] = agent.alive[1] = 0;
    agent_adopt_child();
}

/* A monitor that an agent has started ends with its last process, perhaps just as this one calls. */
static bool greet_run(char *const *environment)
{
    bool is_origin = !link_start_monitor(environment);
    return loader_start() || (!is_origin && link_start_monitor(environment) && loader_start());
}

static bool greet_job(char *const *environment)
{
    return census_join(environment) && (loader_start() || (census_join(environment) && loader_start()));
}

/* Runs before every other constructor, libc's included, which is why getenv() would not work yet. */
__attribute__((constructor)) void agent_start(int argc, char **argv, char **environment)
{
    (void)argc;
    static bool has_started;
    if (has_started)
        return;
    has_started = true;
    uint64_t start_ticks = ticks_now();
    if (environment == NULL)
        return;
    bool is_run = link_configure(environment);
    if (!is_run)
        census_yield_to_sanitizer();
    if (!(is_run || census_wants(environment)) || !census_is_last_agent())
        return;
    if (is_run)
        carry_through_srun(argv, environment);
    agent.alive = system_map(NULL, ARCH_PAGE_BYTES, PROT_READ | PROT_WRITE, 0, -1, 0);
    if (agent.alive == NULL)
        return;
    system_mark_alive(agent.alive);
    agent.pid = (int32_t)SYSTEM(SYS_getpid);
    agent.rank = find_rank(environment);
    agent.job = find_job(environment);

    uint64_t mask = system_block_signals();
    bool is_welcome = is_run ? greet_run(environment) : greet_job(environment);
    if (is_welcome && agent.process != NULL) {
        threads_prepare();
        struct thread *thread = thread_attach();
        if (thread != NULL)
            calibrate(thread);
        pthread_atfork(before_fork, NULL, after_fork);
        if (thread != NULL)
            charge_loading(thread, start_ticks);
    }
    system_restore_signals(mask);
}
