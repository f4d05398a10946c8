#include "plan/stack_tracker.h"

void stack_tracker_start(struct stack_tracker *tracker)
{
    tracker->depth = arch.entry_depth;
    tracker->link_depth = 0;
    tracker->copies = 0;
    if (tracker->branch_depths && g_hash_table_size(tracker->branch_depths))
        g_hash_table_remove_all(tracker->branch_depths);
}

void stack_tracker_clear(struct stack_tracker *tracker)
{
    g_clear_pointer(&tracker->branch_depths, g_hash_table_unref);
}

int32_t stack_tracker_depth(const struct stack_tracker *tracker, uint8_t reg)
{
    if (reg == arch.sp)
        return tracker->depth;
    return tracker->copies >> reg & 1 ? tracker->copied_depths[reg] : DEPTH_UNKNOWN;
}

static int32_t raise_by(int32_t depth, int32_t bytes)
{
    int32_t raised;
    return depth == DEPTH_UNKNOWN || __builtin_sub_overflow(depth, bytes, &raised) ? DEPTH_UNKNOWN : raised;
}

static void follow_flow(struct stack_tracker *tracker, const struct instruction *instruction, uint64_t next)
{
    enum instruction_flow flow = instruction->flow;
    if (!tracker->branch_depths)
        tracker->branch_depths = g_hash_table_new(NULL, NULL);
    if ((flow == FLOW_JUMP || flow == FLOW_BRANCH) && instruction->target >= next && tracker->depth != DEPTH_UNKNOWN)
        g_hash_table_insert(tracker->branch_depths, GSIZE_TO_POINTER(instruction->target),
                            GINT_TO_POINTER(tracker->depth));

    bool ends_block = flow == FLOW_JUMP || flow == FLOW_JUMP_INDIRECT || flow == FLOW_RETURN || flow == FLOW_STOP;
    if (ends_block || (flow == FLOW_NOP && tracker->depth == DEPTH_UNKNOWN)) {
        void *depth;
        bool is_known = g_hash_table_lookup_extended(tracker->branch_depths, GSIZE_TO_POINTER(next), NULL, &depth);
        tracker->depth = is_known ? GPOINTER_TO_INT(depth) : DEPTH_UNKNOWN;
    }
}

void stack_tracker_step(struct stack_tracker *tracker, const struct instruction *instruction, uint64_t next)
{
    switch (instruction->stack) {
    case STACK_UNCHANGED:
        if (instruction->flow != FLOW_NEXT)
            follow_flow(tracker, instruction, next);
        break;
    case STACK_ADJUST:
    case STACK_FROM_REGISTER:
        tracker->depth = raise_by(stack_tracker_depth(tracker, instruction->stack_register), instruction->stack_delta);
        break;
    case STACK_TO_REGISTER:
        tracker->copies |= 1U << instruction->stack_register;
        tracker->copied_depths[instruction->stack_register] = raise_by(tracker->depth, instruction->stack_delta);
        break;
    default:
        tracker->depth = DEPTH_UNKNOWN;
    }
    if (instruction->link == LINK_SAVED && !tracker->link_depth)
        tracker->link_depth = MAX(raise_by(tracker->depth, instruction->slot_offset), 0);
}
