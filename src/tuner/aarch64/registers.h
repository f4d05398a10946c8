/* What the tuner must know of the calling convention. */
#ifndef SONDE_TUNER_AARCH64_REGISTERS_H
#define SONDE_TUNER_AARCH64_REGISTERS_H

#include <elf.h>
#include <stdbool.h>
#include <stdint.h>

#define MACHINE_FOLDER "aarch64-linux-gnu"

enum {
    MACHINE_ELF = EM_AARCH64,
    WORDS_MAX = 34, /* the arguments as a wrapper gets them, with two other words among them */
};

/* No tuned function has more than two floating-point arguments or results, and a complex one takes two registers. */
struct floats {
    struct {
        uint64_t low, high;
    } registers[4];
    uint32_t control, status;
};

static inline unsigned word_of(unsigned argument)
{
    return argument < 8 ? argument : argument + 2;
}

/*
 * Calls CODE with the first COUNT of the arguments in WORDS, or a few more. COUNT is at most 16. No tuned function
 * returns its result in memory, so x8 is not passed on.
 */
static inline __attribute__((always_inline)) uint64_t call_with(const void *code, const uint64_t *words, unsigned count)
{
    typedef uint64_t function(uint64_t, ...);
    const uint64_t *w = words;
    if (count <= 8)
        return ((function *)code)(w[0], w[1], w[2], w[3], w[4], w[5], w[6], w[7]);
    return ((function *)code)(w[0], w[1], w[2], w[3], w[4], w[5], w[6], w[7], w[10], w[11], w[12], w[13], w[14], w[15],
                              w[16], w[17]);
}

/* Clang's assembler has no floating point in a file that is compiled without it. */
#define WITH_FLOATS ".arch_extension fp\n"

static inline uint32_t floats_control(void)
{
    uint64_t control;
    __asm__ volatile(WITH_FLOATS "mrs %0, fpcr" : "=r"(control));
    return (uint32_t)control;
}

/* Until floats_restore(), the tuner may do arithmetic without the program's flags, traps or rounding. */
static inline void floats_save(struct floats *floats)
{
    uint64_t status;
    floats->control = floats_control();
    __asm__ volatile(WITH_FLOATS "stp q0, q1, [%1]; stp q2, q3, [%1, 32]; mrs %0, fpsr; msr fpcr, xzr"
                     : "=&r"(status)
                     : "r"(floats->registers)
                     : "memory");
    floats->status = (uint32_t)status;
}

static inline void floats_restore(const struct floats *floats)
{
    __asm__ volatile(WITH_FLOATS "ldp q0, q1, [%0]; ldp q2, q3, [%0, 32]; msr fpcr, %1; msr fpsr, %2"
                     :
                     : "r"(floats->registers), "r"((uint64_t)floats->control), "r"((uint64_t)floats->status)
                     : "memory");
}

/* Whether the program traps floating-point exceptions or rounds in another way than to the nearest. */
static inline bool floats_are_unusual(uint32_t control)
{
    return (control & 0xc09f00) != 0;
}

#endif
