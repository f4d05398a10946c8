/* Follows the stack pointer through code that has no unwind table, in one pass over its instructions. */
#ifndef SONDE_PLAN_STACK_TRACKER_H
#define SONDE_PLAN_STACK_TRACKER_H

#include "plan/arch.h"

#define DEPTH_UNKNOWN INT32_MIN

/* A depth is the CFA less an address. */
struct stack_tracker {
    int32_t depth;                         /* of the stack pointer, before the next instruction */
    int32_t copied_depths[ARCH_REGISTERS]; /* of each register in `copies` */
    int32_t link_depth;                    /* of where the link register was first saved, or 0 */
    uint32_t copies;                       /* a bit for each register that was set from the stack pointer */
    GHashTable *branch_depths;             /* by target */
};

/* At a function's entry. A tracker starts as zeros, and may be restarted for another function. */
void stack_tracker_start(struct stack_tracker *tracker);
void stack_tracker_clear(struct stack_tracker *tracker);

/* Passes over INSTRUCTION, which ends at the address NEXT. */
void stack_tracker_step(struct stack_tracker *tracker, const struct instruction *instruction, uint64_t next);

/* The depth of the stack pointer, or of a register that was set from it. */
int32_t stack_tracker_depth(const struct stack_tracker *tracker, uint8_t reg);

#endif
