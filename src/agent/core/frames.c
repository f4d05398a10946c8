#include "agent/core/frames.h"

#include "agent/core/modules.h"
#include "agent/core/shapes.h"

enum {
    THUNK_INDEX_LENGTH = 2 * THUNKS_MAX,
    /* A signal handler runs at least this far below the code that it interrupts: the red zone and the kernel's frame.
     */
    SIGNAL_FRAME_BYTES = 512,
    SEARCHED_FRAME_BYTES = 1 << 20,
};

static uint16_t thunk_index[THUNK_INDEX_LENGTH];
static uint32_t thunk_callers[THUNKS_MAX];
static uint32_t thunk_count = ARCH_FIRST_THUNK, signal_thunk_count = 1;

static uint64_t hash(uint64_t value)
{
    return value * UINT64_C(0x9e3779b97f4a7c15);
}

/* The next number of *COUNT, or 0 if that has reached LIMIT. */
static uint32_t take_number(uint32_t *count, uint32_t limit) // NOLINT(readability-non-const-parameter): it is written
{
    uint32_t number = SHARED_LOAD(*count) < limit ? __atomic_fetch_add(count, 1, __ATOMIC_RELAXED) : limit;
    return number < limit ? number : 0;
}

/* Call sites are many times more than callers, so a function's call sites share one node. */
static RARELY uint16_t thunk_make(struct thread *thread, uintptr_t return_address)
{
    if (SHARED_LOAD(thunk_count) >= THUNKS_MAX)
        return 0;
    uint64_t start_ticks = ticks_now();
    bool ends_handler =
        ARCH_FIRST_THUNK > 1 && system_is_readable(return_address) && arch_is_signal_return(return_address);
    uint32_t thunk =
        ends_handler ? take_number(&signal_thunk_count, ARCH_FIRST_THUNK) : take_number(&thunk_count, THUNKS_MAX);
    if (thunk == 0)
        return 0;
    arch_thunk_returns[thunk] = return_address;
    thunk_callers[thunk] = modules_function_key(return_address - 1) ?: UINT32_MAX - thunk;
    (void)*(const volatile uint8_t *)arch_thunks[thunk]; /* its page's first touch is sonde's time too */
    thread_pause(thread, start_ticks);
    return (uint16_t)thunk;
}

/* The thunk that returns to RETURN_ADDRESS, for all threads and for good. 0 if all are taken. */
static uint16_t thunk_for(struct thread *thread, uintptr_t return_address)
{
    uint16_t made = 0;
    for (uint64_t at = hash(return_address) >> 40;; at++) {
        uint16_t *entry = &thunk_index[at % THUNK_INDEX_LENGTH];
        uint16_t found = SHARED_LOAD(*entry);
        if (found == 0 && made == 0 && (made = thunk_make(thread, return_address)) == 0)
            return 0;
        if (found == 0 && __atomic_compare_exchange_n(entry, &found, made, false, __ATOMIC_ACQ_REL, __ATOMIC_ACQUIRE))
            return made;
        if (arch_thunk_returns[found] == return_address)
            return found;
    }
}

/* The link that holds such a child of PARENT, or where it belongs. */
static uint16_t *child_link(struct thread_block *block, uint16_t parent, uint16_t slot, uint32_t caller)
{
    uint16_t *link = &block->nodes[parent].first_child;
    for (uint64_t bits = hash((uint64_t)caller << 16 | slot); *link != 0; bits <<= 1) {
        struct node *node = &block->nodes[*link];
        if (node->caller == caller && node->slot == slot)
            break;
        link = &node->siblings[bits >> 63];
    }
    return link;
}

/* Recursion would grow the tree without bound, so the calls under a recursive call join those under the outer one. */
static uint16_t anchor_for(const struct thread_block *block, uint16_t index)
{
    uint16_t slot = block->nodes[index].slot;
    if (block->timings[slot].open_calls == 0)
        return index;
    for (uint16_t above = block->nodes[index].parent; above != 0; above = block->nodes[above].parent) {
        if (block->nodes[above].slot == slot)
            return above;
    }
    return index;
}

static RARELY uint16_t node_add(struct thread *thread, struct node node)
{
    struct thread_block *block = thread->block;
    if (block->node_count >= NODES_IN_CONTEXT_MAX) {
        if (!(agent.process->troubles & TROUBLE_PATHS_FULL))
            agent_report(TROUBLE_PATHS_FULL);
        node.parent = 0;
    }
    uint16_t *link = child_link(block, node.parent, node.slot, node.caller);
    if (*link != 0 || block->node_count >= NODES_MAX)
        return *link;

    uint64_t start_ticks = ticks_now();
    uint16_t index = (uint16_t)block->node_count;
    node.extras = (shape_has(node.slot) ? NODE_HAS_SHAPE : 0) |
                  (thread->is_traced && !modules_slot_is_wrapped(node.slot) ? NODE_IS_TRACED : 0);
    block->nodes[index] = node;
    block->nodes[index].anchor = anchor_for(block, index);
    SHARED_STORE(block->node_count, index + 1U);
    *link = index;
    thread_pause(thread, start_ticks);
    return index;
}

uint16_t node_find(struct thread *thread, uint16_t parent, uint16_t slot, uintptr_t return_address)
{
    uint16_t thunk = 0;
    if (!address_is_thunk(return_address) && (thunk = thunk_for(thread, return_address)) == 0)
        return 0;
    uint32_t caller = thunk_callers[thunk];
    uint16_t index = *child_link(thread->block, parent, slot, caller);
    if (UNLIKELY(index == 0))
        index = node_add(
            thread, (struct node){.return_address = return_address, .slot = slot, .parent = parent, .caller = caller});
    if (LIKELY(index != 0)) {
        thread->block->nodes[index].return_address = return_address;
        thread->block->nodes[index].thunk = thunk;
    }
    return index;
}

void frames_cut_from(struct thread *thread, uint32_t depth, uint64_t now)
{
    while (thread->depth > depth)
        frame_close(thread, &thread->frames[thread->depth - 1], now, 0, true);
}

void frames_reap(struct thread *thread, uintptr_t address)
{
    uint32_t depth = thread->depth;
    if (depth == 0 || thread->frames[depth - 1].address > address)
        return;
    /* An alternate signal stack may lie above the frames that its handler has interrupted. */
    uintptr_t low, high;
    if (!system_on_signal_stack(&low, &high))
        low = 0;
    while (depth > 0 && thread->frames[depth - 1].address <= address && thread->frames[depth - 1].address >= low)
        depth--;
    frames_cut_from(thread, depth, ticks_now());
}

void frames_jump(struct thread *thread, uintptr_t address)
{
    uintptr_t low, high;
    if (thread->depth == 0)
        return;
    if (!system_on_signal_stack(&low, &high) || (address >= low && address < high))
        low = high = 0;
    uint32_t depth = thread->depth;
    for (; depth > 0; depth--) {
        uintptr_t top = thread->frames[depth - 1].address;
        if (top > address && (top < low || top >= high))
            break;
    }
    frames_cut_from(thread, depth, ticks_now());
}

/* Whether a thunk's address is still in the frame of the call at ADDRESS, which reaches down no further than LOW. */
static bool holds_thunk(uintptr_t address, uintptr_t low)
{
    if (!ARCH_HAS_LINK_REGISTER)
        return system_is_readable(address) && address_is_thunk(arch_frame_return_address(address));
    for (uintptr_t place = address - sizeof place, page = 0; address - place <= SEARCHED_FRAME_BYTES;
         place -= sizeof place) {
        if ((low <= address && place < low) || (page_floor(place) != page && !system_is_readable(place)))
            return false;
        page = page_floor(place);
        if (address_is_thunk(arch_frame_return_address(place)))
            return true;
    }
    return low <= address; /* a huge frame, unless what follows is on another stack */
}

void frames_verify(struct thread *thread, uintptr_t address)
{
    frames_reap(thread, address - 1);
    uint32_t depth = 0;
    for (const struct frame *frames = thread->frames; depth < thread->depth; depth++) {
        bool is_top = depth + 1 == thread->depth;
        if (!is_top && frames[depth + 1].address == frames[depth].address && ARCH_HAS_LINK_REGISTER)
            continue; /* a tail call, which shares its fate */
        if (!holds_thunk(frames[depth].address, is_top ? address : frames[depth + 1].address))
            break;
    }
    frames_cut_from(thread, depth, ticks_now());
}

bool frames_were_abandoned(const struct thread *thread, uintptr_t address)
{
    uintptr_t low, high;
    return address + SIGNAL_FRAME_BYTES > thread->busy_at && !system_on_signal_stack(&low, &high);
}

/* A function may take half of what the thread has left, so that one hot newcomer leaves some for the next. */
bool timing_is_affordable(const struct thread *thread, uint32_t spent)
{
    const struct thread_block *block = thread->block;
    uint64_t life = block->switched_at - block->start_ticks;
    uint64_t allowed = agent.process->grace_ticks + life / 1000000 * agent.process->timing_ppm;
    uint64_t used = block->paused_ticks - block->loading_ticks;
    return used + (uint64_t)spent * (agent.costs.inner_ticks + agent.costs.outer_ticks) < allowed;
}
