/* What the scenario programs must know of AArch64. */
#ifndef SONDE_SCENARIO_PROCESSOR_H
#define SONDE_SCENARIO_PROCESSOR_H

/* The functions of entries.S: name, calls in units of CALLS, and whether sonde has to be able to probe it. */
#define FUNCTIONS(ROW)                        \
    ROW(loops_to_entry, 1, optional)          \
    ROW(loops_after_patch, 1, required)       \
    ROW(loops_after_landing_pad, 1, optional) \
    ROW(table_leads_to_entry, 1, optional)    \
    ROW(switches, 1, required)                \
    ROW(only_returns, 1, required)            \
    ROW(falls_through, 1, optional)           \
    ROW(fallen_into, 2, optional)             \
    ROW(takes_address, 1, required)           \
    ROW(takes_page, 1, required)              \
    ROW(loads_64_bits, 1, required)           \
    ROW(loads_32_bits, 1, required)           \
    ROW(loads_signed, 1, required)            \
    ROW(loads_float, 1, required)             \
    ROW(loads_double, 1, required)            \
    ROW(loads_vector, 1, required)            \
    ROW(prefetches, 1, required)              \
    ROW(branches_on_zero, 1, required)        \
    ROW(branches_on_bit, 1, required)         \
    ROW(jumps_at_once, 1, required)           \
    ROW(jumped_to, 2, required)               \
    ROW(starts_with_landing_pad, 1, required) \
    ROW(signs, 1, required)                   \
    ROW(signs_with_other_key, 1, required)    \
    ROW(signs_and_loads, 1, required)         \
    ROW(reads_own_address, 1, required)       \
    ROW(returns_through_another, 2, required) \
    ROW(jumps_through_pointer, 1, required)

/* How many words below the top of a new fiber's stack `hop` has its return address, and its stack pointer. */
enum {
    FIBER_RETURN_WORD = 1,
    FIBER_STACK_WORD = 12,
};

/* unsigned long f(unsigned long value, unsigned long (*function)(unsigned long)): spins, and calls FUNCTION. */
static const unsigned generated_code[] = {
    0x52a00202, /* mov w2, #0x100000 */
    0x71000442, /* 1: subs w2, w2, #1 */
    0x54ffffe1, /* b.ne 1b */
    0xa9bf7bfd, /* stp x29, x30, [sp, #-16]! */
    0xd63f0020, /* blr x1 */
    0xa8c17bfd, /* ldp x29, x30, [sp], #16 */
    0xd65f03c0, /* ret */
};

#endif
