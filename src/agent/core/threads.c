#include "agent/core/threads.h"

#include "agent/core/frames.h"
#include "agent/core/reach.h"
#include "shm/control.h"
#include "shm/ticks.h"

#include <errno.h>
#include <pthread.h>
#include <sys/resource.h>

enum {
    OWN_BLOCKS_LEAST = 64, /* up to so many, a thread gets a block of its own even where one is abandoned */
    ADDRESS_SPACE_PARTS = 10,
    KEYS_WITHOUT_MALLOC = 32, /* glibc keeps this many in the thread's descriptor */
};

__thread uint64_t thread_counter_base;
__thread struct thread *thread_self;

/* By block index. They stay mapped when a thread ends, for the next one. */
static struct thread *threads[THREADS_MAX];
static uint64_t lost_counts[SLOTS_MAX];
static pthread_key_t exit_key;
static bool has_exit_key;

/* The thread may still call probed functions after this, so the monitor keeps its block until it is really gone. */
static void thread_exiting(void *unused)
{
    (void)unused;
    struct thread *thread = thread_self;
    if (thread == NULL || *agent.alive == 0)
        return;
    uint64_t mask = system_block_signals();
    frames_cut_from(thread, 0, ticks_now());
    thread->block->end_ticks = ticks_now();
    SHARED_STORE(agent.process->thread_states[thread->index], THREAD_EXITING);
    system_restore_signals(mask);
}

static void ask_for_exit_call(void)
{
    pthread_setspecific(exit_key, thread_self);
}

void threads_prepare(void)
{
    arch_prepare();
    has_exit_key = pthread_key_create(&exit_key, thread_exiting) == 0 && exit_key < KEYS_WITHOUT_MALLOC;
}

static struct thread_block *map_block(uint32_t index)
{
    const void *known = agent.process;
    uint64_t known_offset = 0;
    for (uint32_t i = index; i-- > 0;) {
        const struct thread *neighbour = SHARED_LOAD(threads[i]);
        if (neighbour != NULL) {
            known = neighbour->block;
            known_offset = THREAD_BLOCK_OFFSET(i);
            break;
        }
    }
    return reach_map(known, known_offset, THREAD_BLOCK_OFFSET(index), THREAD_BLOCK_BYTES);
}

static struct thread *thread_at(uint32_t index)
{
    if (threads[index] != NULL)
        return threads[index];
    struct thread *thread = system_map(NULL, sizeof *thread, PROT_READ | PROT_WRITE, 0, -1, 0);
    if (thread == NULL)
        return NULL;
    SYSTEM(SYS_madvise, thread, sizeof *thread, MADV_NOHUGEPAGE);
    thread->block = map_block(index);
    if (thread->block == NULL) {
        system_unmap(thread, sizeof *thread);
        return NULL;
    }
    SHARED_STORE(threads[index], thread);
    return thread;
}

static bool claim(uint32_t index, uint8_t state)
{
    uint8_t *place = &agent.process->thread_states[index];
    return SHARED_LOAD(*place) == state &&
           __atomic_compare_exchange_n(place, &state, THREAD_CLAIMED, false, __ATOMIC_ACQ_REL, __ATOMIC_RELAXED);
}

/* A free block among the first LIMIT, or THREADS_MAX. */
static uint32_t claim_free(uint32_t limit)
{
    struct process_block *process = agent.process;
    for (uint32_t index = 0; index < limit; index++) {
        if (!claim(index, THREAD_FREE))
            continue;
        uint32_t count = SHARED_LOAD(process->thread_count);
        while (count <= index && !__atomic_compare_exchange_n(&process->thread_count, &count, index + 1, false,
                                                              __ATOMIC_ACQ_REL, __ATOMIC_ACQUIRE))
            continue;
        return index;
    }
    return THREADS_MAX;
}

/* Threads can come and go faster than the monitor frees their blocks. Then one adds to the figures of another. */
static uint32_t claim_abandoned(void)
{
    for (uint32_t index = 0, count = SHARED_LOAD(agent.process->thread_count); index < count && index < THREADS_MAX;
         index++) {
        const struct thread *thread = SHARED_LOAD(threads[index]);
        if (thread == NULL || !claim(index, THREAD_EXITING))
            continue;
        if (SYSTEM(SYS_tgkill, agent.pid, thread->block->tid, 0) == -ESRCH) {
            agent_report(TROUBLE_THREADS_MERGED);
            return index;
        }
        SHARED_STORE(agent.process->thread_states[index], THREAD_EXITING);
    }
    return THREADS_MAX;
}

/* Blocks take little memory but much address space, which the program may need if that is limited. */
static uint32_t block_limit(void)
{
    struct rlimit limit = {RLIM_INFINITY, RLIM_INFINITY};
    SYSTEM(SYS_prlimit64, 0, RLIMIT_AS, NULL, &limit);
    uint64_t blocks = limit.rlim_cur / ADDRESS_SPACE_PARTS / (THREAD_BLOCK_BYTES + sizeof(struct thread)) + 1;
    return blocks < THREADS_MAX ? (uint32_t)blocks : THREADS_MAX;
}

static uint32_t claim_index(void)
{
    uint32_t limit = block_limit(), count = SHARED_LOAD(agent.process->thread_count);
    uint32_t own_blocks = count > OWN_BLOCKS_LEAST ? count : OWN_BLOCKS_LEAST;
    uint32_t index = claim_free(own_blocks < limit ? own_blocks : limit);
    if (index == THREADS_MAX)
        index = claim_abandoned();
    return index == THREADS_MAX ? claim_free(limit) : index;
}

static void thread_begin(struct thread *thread, uint32_t index, uint64_t start_ticks)
{
    struct thread_block *block = thread->block;
    thread->index = index;
    block->tid = (int32_t)SYSTEM(SYS_gettid);
    if (block->node_count == 0) {
        block->node_count = 1;
        block->start_ticks = start_ticks;
        thread->ring = (struct ring_writer){0};
    }
    thread->is_traced = agent.process->is_traced != 0;
    block->switched_at = start_ticks;
    block->end_ticks = 0;
    thread_self = thread;
    thread_counter_base = CONTROL_COUNTING | (uintptr_t)block->counts;
    SHARED_STORE(agent.process->thread_states[index], THREAD_RUNNING);
}

static void attach(void)
{
    uint64_t start_ticks = ticks_now();
    uint32_t index = claim_index();
    struct thread *thread = index < THREADS_MAX ? thread_at(index) : NULL;
    if (thread == NULL) {
        if (index < THREADS_MAX)
            SHARED_STORE(agent.process->thread_states[index], THREAD_FREE);
        agent_report_loss(TROUBLE_NO_ROOM_FOR_THREAD);
        thread_counter_base = CONTROL_COUNTING | (uintptr_t)lost_counts;
        return;
    }
    /* What an earlier owner left running is still open in the block, unless the monitor has emptied that. */
    if (thread->block->node_count != 0)
        frames_cut_from(thread, 0, thread->block->switched_at);
    thread->depth = 0;
    thread->busy_at = 0;
    thread->wrapping = (struct wrapping){0};
    thread->outer_count = 0;
    thread->has_team = false;
    thread_begin(thread, index, start_ticks);
    if (has_exit_key)
        arch_call_preserving(ask_for_exit_call, &thread->save_area);
    thread_pause(thread, start_ticks);
}

struct thread *thread_attach(void)
{
    if (thread_counter_base == 0) {
        uint64_t mask = system_block_signals();
        if (__atomic_load_n(&thread_counter_base, __ATOMIC_RELAXED) == 0) /* a handler may have come first */
            attach();
        system_restore_signals(mask);
    }
    return thread_self;
}

void threads_restart(int fd)
{
    struct thread *self = thread_self;
    for (uint32_t i = 0; i < THREADS_MAX; i++) {
        if (threads[i] == NULL)
            continue;
        if (threads[i] != self) {
            system_unmap(threads[i]->block, THREAD_BLOCK_BYTES);
            system_unmap(threads[i], sizeof *threads[i]);
        }
        threads[i] = NULL;
    }
    thread_counter_base = 0;
    if (self == NULL)
        return;
    /* The same address, because a signal handler that forks may have interrupted a probe that holds it. */
    system_map(self->block, THREAD_BLOCK_BYTES, PROT_READ | PROT_WRITE, MAP_FIXED, fd,
               fd < 0 ? 0 : THREAD_BLOCK_OFFSET(0));
    SYSTEM(SYS_madvise, self->block, THREAD_BLOCK_BYTES, MADV_DONTDUMP);
    threads[0] = self;
    thread_begin(self, claim_free(1), ticks_now());
}

void thread_pause(struct thread *thread, uint64_t since_ticks)
{
    uint64_t ticks = ticks_now() - since_ticks;
    thread->block->paused_ticks += ticks;
    thread->block->switched_at += ticks;
}
