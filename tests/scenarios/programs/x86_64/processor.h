/* What the scenario programs must know of x86-64. */
#ifndef SONDE_SCENARIO_PROCESSOR_H
#define SONDE_SCENARIO_PROCESSOR_H

/* The functions of entries.S: name, calls in units of CALLS, and whether sonde has to be able to probe it. */
#define FUNCTIONS(ROW)                       \
    ROW(loops_to_entry, 1, optional)         \
    ROW(loops_into_patch, 1, optional)       \
    ROW(loops_from_afar, 1, optional)        \
    ROW(entered_sideways, 1, optional)       \
    ROW(enters_sideways, 1, optional)        \
    ROW(table_leads_into_patch, 1, optional) \
    ROW(tiny, 1, optional)                   \
    ROW(tiny_neighbour, 1, optional)         \
    ROW(after_tiny, 1, required)             \
    ROW(falls_through, 1, optional)          \
    ROW(fallen_into, 2, optional)            \
    ROW(reads_relative, 1, required)         \
    ROW(compares_relative, 1, required)      \
    ROW(branches_at_once, 1, required)       \
    ROW(branches_short_only, 1, optional)    \
    ROW(jumps_at_once, 1, optional)          \
    ROW(jumped_to, 2, required)              \
    ROW(starts_with_endbr, 1, required)      \
    ROW(reads_own_address, 1, optional)      \
    ROW(uses_red_zone, 1, required)

/* How many words below the top of a new fiber's stack `hop` has its return address, and its stack pointer. */
enum {
    FIBER_RETURN_WORD = 2,
    FIBER_STACK_WORD = 8,
};

/* unsigned long f(unsigned long value, unsigned long (*function)(unsigned long)): spins, and calls FUNCTION. */
static const unsigned char generated_code[] = {
    0xb9, 0x40, 0x42, 0x0f, 0x00, /* mov $1000000, %ecx */
    0xff, 0xc9,                   /* 1: dec %ecx */
    0x75, 0xfc,                   /* jnz 1b */
    0x53,                         /* push %rbx */
    0xff, 0xd6,                   /* call *%rsi */
    0x5b,                         /* pop %rbx */
    0xc3,                         /* ret */
};

#endif
