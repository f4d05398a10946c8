/* The layout of a stub, which the agent writes and in which the monitor's samples may fall. */
#ifndef SONDE_SHM_STUB_H
#define SONDE_SHM_STUB_H

#include <stdint.h>

#if defined(__x86_64__)
/* Site i's stub is the i-th of its module. agent/arch/x86_64/stubs.c has the instructions. */
enum {
    ORDER_PATCH_BYTES = 5, /* how many bytes of a function become a jump */
    THUNKS_SUIT_LLVM = 1,  /* whether its unwinder can follow their rule */
    STUB_LOAD = 1,
    STUB_CONTROL_FIELD = 4,
    STUB_ALIVE_FIELD = 11,
    STUB_BASE_FIELD = 20,
    STUB_POP = 29,
    STUB_RESUME = 30,
    STUB_WRAP = 35, /* the way to a wrapper; before it is room for a jump to a guard */
    STUB_SLOW = 52,
    STUB_GATE_FIELD = 60,
    STUB_BYTES = 64,
};

/* How far the stack has grown since the function's entry, at OFFSET in its stub; -1 within the moved code. */
static inline int stub_stack_bytes(uint32_t offset)
{
    if (offset == 0 || offset == STUB_RESUME)
        return 0;
    return offset < STUB_RESUME || offset >= STUB_SLOW ? 8 : -1;
}
#elif defined(__aarch64__)
/* agent/arch/aarch64/stubs.c has the instructions. */
enum {
    ORDER_PATCH_BYTES = 4,
    THUNKS_SUIT_LLVM = 0,
    STUB_SWITCH = 4,
    STUB_PUSH = 8,
    STUB_ALIVE = 12,
    STUB_BASE = 24,
    STUB_CONTROL = 44,
    STUB_INCREMENT = 60,
    STUB_POP = 68,
    STUB_RESUME = 72,
    STUB_SLOW = 88,
    STUB_BYTES = 96,
};

static inline int stub_stack_bytes(uint32_t offset)
{
    if (offset <= STUB_PUSH || offset == STUB_RESUME)
        return 0;
    return offset < STUB_RESUME || offset >= STUB_SLOW ? 16 : -1;
}
#else
#error "no stubs for this architecture"
#endif

#endif
