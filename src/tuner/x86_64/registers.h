/* What the tuner must know of the calling convention. */
#ifndef SONDE_TUNER_X86_64_REGISTERS_H
#define SONDE_TUNER_X86_64_REGISTERS_H

#include <elf.h>
#include <stdbool.h>
#include <stdint.h>

#define MACHINE_FOLDER "x86_64-linux-gnu"

enum {
    MACHINE_ELF = EM_X86_64,
    WORDS_MAX = 34, /* the arguments as a wrapper gets them, with two other words among them */
    FLOAT_CONTROL_DEFAULT = 0x1f80,
};

/* No tuned function has more than two floating-point arguments or results. */
struct floats {
    struct {
        uint64_t low, high;
    } registers[2];
    uint32_t control;
};

static inline unsigned word_of(unsigned argument)
{
    return argument < 6 ? argument : argument + 2;
}

/* Calls CODE with the first COUNT of the arguments in WORDS, or a few more. COUNT is at most 16. */
static inline __attribute__((always_inline)) uint64_t call_with(const void *code, const uint64_t *words, unsigned count)
{
    typedef uint64_t function(uint64_t, ...);
    const uint64_t *w = words;
    if (count <= 6)
        return ((function *)code)(w[0], w[1], w[2], w[3], w[4], w[5]);
    return ((function *)code)(w[0], w[1], w[2], w[3], w[4], w[5], w[8], w[9], w[10], w[11], w[12], w[13], w[14], w[15],
                              w[16], w[17]);
}

/* Until floats_restore(), the tuner may do arithmetic without the program's flags, traps or rounding. */
static inline void floats_save(struct floats *floats)
{
    static const uint32_t control = FLOAT_CONTROL_DEFAULT;
    __asm__ volatile("movups %%xmm0, %0; movups %%xmm1, %1; stmxcsr %2; ldmxcsr %3"
                     : "=m"(floats->registers[0]), "=m"(floats->registers[1]), "=m"(floats->control)
                     : "m"(control)
                     : "memory");
}

static inline void floats_restore(const struct floats *floats)
{
    __asm__ volatile("movups %0, %%xmm0; movups %1, %%xmm1; ldmxcsr %2"
                     :
                     : "m"(floats->registers[0]), "m"(floats->registers[1]), "m"(floats->control)
                     : "memory");
}

static inline uint32_t floats_control(void)
{
    uint32_t control;
    __asm__ volatile("stmxcsr %0" : "=m"(control));
    return control;
}

/* Whether the program traps floating-point exceptions or rounds in another way than to the nearest. */
static inline bool floats_are_unusual(uint32_t control)
{
    return (control & 0x7f80) != FLOAT_CONTROL_DEFAULT;
}

#endif
