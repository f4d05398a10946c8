/* The AArch64 instructions that the planner's moved code and the agent's stubs have in common. */
#ifndef SONDE_SHM_A64_H
#define SONDE_SHM_A64_H

#include <stdbool.h>
#include <stdint.h>

#define A64_NOP 0xd503201fU
#define A64_BTI_C 0xd503245fU
#define A64_B 0x14000000U
#define A64_ADRP 0x90000000U
#define A64_ADD 0x91000000U      /* of 12 bits, to a 64-bit register */
#define A64_PUSH_X16 0xf81f0ff0U /* str x16, [sp, #-16]! */
#define A64_POP_X16 0xf84107f0U

static inline uint32_t a64_bits(uint32_t word, unsigned low, unsigned count)
{
    return word >> low & ((1U << count) - 1);
}

static inline int64_t a64_signed(uint32_t word, unsigned low, unsigned count)
{
    int64_t sign = INT64_C(1) << (count - 1);
    return (a64_bits(word, low, count) ^ sign) - sign;
}

static inline bool a64_is_b(uint32_t word)
{
    return (word & 0xfc000000) == A64_B;
}

static inline bool a64_is_adrp(uint32_t word)
{
    return (word & 0x9f000000) == A64_ADRP;
}

/* paciasp or pacibsp, which sign the return address. */
static inline bool a64_signs(uint32_t word)
{
    return (word & ~0x40U) == 0xd503233f;
}

/* What an indirect call may land on where branch targets are checked. */
static inline bool a64_is_landing_pad(uint32_t word)
{
    return (word & ~0xc0U) == 0xd503241f || a64_signs(word);
}

/* Of the b, bl, adr or adrp at ADDRESS. */
static inline uint64_t a64_target(uint32_t word, uint64_t address)
{
    if ((word & 0x7c000000) == A64_B)
        return address + (uint64_t)a64_signed(word, 0, 26) * 4;
    uint64_t distance = (uint64_t)a64_signed(word, 5, 19) * 4 + a64_bits(word, 29, 2);
    return a64_is_adrp(word) ? (address & ~UINT64_C(0xfff)) + (distance << 12) : address + distance;
}

/* Points *WORD, a b or an adrp that stands at ADDRESS, at TARGET. False if that is out of its reach. */
static inline bool a64_aim(uint32_t *word, uint64_t address, uint64_t target)
{
    if (a64_is_b(*word)) {
        *word = A64_B | ((uint32_t)((target - address) / 4) & 0x3ffffff);
        return a64_target(*word, address) == target;
    }
    uint32_t pages = (uint32_t)((target >> 12) - (address >> 12));
    *word = A64_ADRP | (pages & 3) << 29 | (pages >> 2 & 0x7ffff) << 5 | (*word & 31);
    return a64_target(*word, address) >> 12 == target >> 12;
}

/* What completes an adrp of TARGET into REG. */
static inline uint32_t a64_add_offset(unsigned reg, uint64_t target)
{
    return A64_ADD | (uint32_t)(target & 0xfff) << 10 | reg << 5 | reg;
}

#endif
