/* What happens when a stub can't simply count, and when a timed function returns. */
#include "agent/core/frames.h"
#include "agent/core/hooks.h"
#include "agent/core/modules.h"
#include "agent/core/shapes.h"

/* A burst would show a function in a trace only now and then, and what MPI calls is part of MPI's time. */
static __attribute__((noinline)) void open_with_extras(struct thread *thread, struct frame *frame,
                                                       const struct registers *registers, enum control_mode mode)
{
    struct thread_block *block = thread->block;
    unsigned extras = block->nodes[frame->node].extras;
    if (extras & NODE_HAS_SHAPE)
        shape_begin(thread, frame, registers);
    frame_open(thread, block, frame);
    if ((extras & NODE_IS_TRACED) && mode != MODE_BURST && frame->address >= thread->wrapping.open_at) {
        frame->flags |= FRAME_TRACED;
        ring_add_function(thread, EVENT_ENTER, frame->slot, block->switched_at);
    }
}

/* Starts timing a call. Returns the thunk that it is to return through, or 0 if it needs or gets none. */
static ALWAYS_INLINE uintptr_t time_call(struct thread *thread, const struct registers *registers, size_t slot,
                                         enum control_mode mode)
{
    struct thread_block *block = thread->block;
    uintptr_t address = arch_frame_address(registers);
    uintptr_t return_address = arch_return_address(registers);

    /* A tail call takes over its caller's place on the stack; any other call there means that the old one is over. */
    if (thread->depth > 0 && UNLIKELY(thread->frames[thread->depth - 1].address <= address))
        frames_reap(thread, address_is_thunk(return_address) ? address - 1 : address);
    if (UNLIKELY(thread->depth == FRAMES_MAX))
        return 0;

    struct timing *timing = &block->timings[slot];
    uint16_t parent = block->nodes[block->node].anchor;
    uint16_t index = timing->last_node;
    if (UNLIKELY(index == 0 || block->nodes[index].return_address != return_address ||
                 block->nodes[index].parent != parent)) {
        index = timing->last_node = node_find(thread, parent, (uint16_t)slot, return_address);
        if (index == 0)
            return 0;
    }
    struct node *node = &block->nodes[index];
    uint16_t thunk = node->thunk;
    /* The node is in memory that others can write, and the program's return must not depend on that. */
    if (UNLIKELY(arch_thunk_returns[thunk] != return_address)) {
        if (!address_is_thunk(return_address))
            return 0;
        thunk = 0;
    }

    struct frame *frame = &thread->frames[thread->depth];
    frame->address = address;
    frame->return_address = return_address;
    frame->node = index;
    frame->slot = (uint16_t)slot;
    frame->shape = 0;
    frame->flags = (timing->spent > BURST_WARM_UP_CALLS ? FRAME_WARM : 0) | (thunk == 0 ? FRAME_TAIL_CALL : 0);
    node->calls++;
    timing->timed_calls++;
    if (UNLIKELY(node->extras != 0))
        open_with_extras(thread, frame, registers, mode);
    else
        frame_open(thread, block, frame);
    return thunk != 0 ? (uintptr_t)arch_thunks[thunk] : 0;
}

static inline void count_call(struct thread *thread, uint16_t slot)
{
    arch_increment(&thread->block->counts[slot]);
}

static ALWAYS_INLINE uintptr_t count_and_time(struct thread *thread, const struct registers *registers,
                                              uint64_t *control, uint64_t word)
{
    uint16_t slot = control_slot(word);
    count_call(thread, slot);
    if (!thread_enter_agent(thread, arch_frame_address(registers)))
        return 0;
    uintptr_t thunk = 0;
    if (timing_take_credit(thread, &thread->block->timings[slot], control, word))
        thunk = time_call(thread, registers, slot, control_mode(word));
    thread_leave_agent(thread);
    return thunk;
}

static inline bool mode_times(enum control_mode mode)
{
    return mode == MODE_TIMED || mode == MODE_BURST || mode == MODE_ALWAYS;
}

/* A first call, a new thread or process, a removal or a hook. */
static RARELY struct continuation enter_unusually(struct registers *registers, uintptr_t resume)
{
    const struct continuation untimed = {resume, 0};
    uint64_t *control = arch_stub_control(resume);
    if (control_mode(*control) == MODE_HOOK)
        return (struct continuation){hook_run(control_slot(*control), registers, resume), 0};
    if (*agent.alive == 0 && !agent_adopt_child())
        return untimed;

    struct thread *thread = thread_attach();
    uint64_t start_ticks = ticks_now();
    uint64_t word = SHARED_LOAD(*control);
    if (control_is_unseen(word))
        word = modules_give_slot(control);
    if (control_mode(word) == MODE_REMOVE)
        modules_remove_patch(control);
    if (thread == NULL)
        return untimed;

    uint16_t slot = control_slot(word);
    if (thread_enter_agent(thread, arch_frame_address(registers))) {
        /* The first touch of these pages is sonde's time, not the function's. */
        __atomic_fetch_add(&thread->block->counts[slot], 0, __ATOMIC_RELAXED);
        __atomic_fetch_add(&thread->block->timings[slot].steady_calls, 0, __ATOMIC_RELAXED);
        thread_pause(thread, start_ticks);
        thread_leave_agent(thread);
    }
    if (mode_times(control_mode(word)))
        return (struct continuation){resume, count_and_time(thread, registers, control, word)};
    count_call(thread, slot);
    return untimed;
}

struct continuation probe_enter(struct registers *registers, uintptr_t resume)
{
    uint64_t *control = arch_stub_control(resume);
    uint64_t word = SHARED_LOAD(*control) & *agent.alive;
    struct thread *thread = thread_self;
    if (UNLIKELY(thread == NULL || !mode_times(control_mode(word))))
        return enter_unusually(registers, resume);
    return (struct continuation){resume, count_and_time(thread, registers, control, word)};
}

/* A signal handler with timed calls may have run since the clock was read. */
static inline uint64_t not_before_last_switch(const struct thread *thread, uint64_t now)
{
    return UNLIKELY((int64_t)(now - thread->block->switched_at) < 0) ? thread->block->switched_at : now;
}

/* The return of a call that is not simply the top frame: frames lie above it, or it ends a chain of tail calls. */
static __attribute__((noinline)) void leave_unusually(const struct registers *registers, uint64_t now)
{
    if (*agent.alive == 0) {
        if (!agent_adopt_child())
            return;
        now = ticks_now();
    }
    struct thread *thread = thread_self;
    uintptr_t address = arch_frame_address(registers);
    if (thread == NULL || !thread_enter_agent(thread, address))
        return;
    now = not_before_last_switch(thread, now);

    /* There is no frame if it was given up, or began in another thread. */
    uint32_t depth = thread->depth;
    while (depth > 0 && thread->frames[depth - 1].address != address)
        depth--;
    if (depth > 0)
        frames_cut_from(thread, depth, now);
    for (; depth > 0 && thread->frames[depth - 1].address == address; depth--) {
        if (thread->frames[depth - 1].flags & FRAME_MAKES_HANDLE)
            shape_remember_handle(thread, arch_result(registers));
        frame_close(thread, &thread->frames[depth - 1], now, agent.costs.inner_ticks, false);
    }
    thread_leave_agent(thread);
}

void probe_leave(const struct registers *registers)
{
    uint64_t now = ticks_now();
    struct thread *thread = thread_self;
    uintptr_t address = arch_frame_address(registers);
    if (LIKELY(*agent.alive != 0 && thread != NULL && thread->busy_at == 0) && thread_enter_agent(thread, address)) {
        const struct frame *top = &thread->frames[thread->depth > 0 ? thread->depth - 1 : 0];
        bool is_usual =
            thread->depth > 0 && top->address == address && !(top->flags & (FRAME_TAIL_CALL | FRAME_MAKES_HANDLE));
        if (LIKELY(is_usual))
            frame_close(thread, top, not_before_last_switch(thread, now), agent.costs.inner_ticks, false);
        thread_leave_agent(thread);
        if (LIKELY(is_usual))
            return;
    }
    leave_unusually(registers, now);
}
