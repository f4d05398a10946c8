/* Which registers and memory an AArch64 instruction uses. */
#ifndef SONDE_PLAN_AARCH64_ENCODING_H
#define SONDE_PLAN_AARCH64_ENCODING_H

#include "shm/a64.h"

#include <string.h>

enum {
    WORD_BYTES = 4,
    FP = 29,
    LR = 30,
    SP = 31, /* or the zero register, as the instruction has it */
};

/* A load or a store. */
struct access {
    int32_t offset;        /* from `base`, or for a literal from the instruction */
    uint8_t base, index;   /* `index` is SP if there is none */
    uint8_t first, second; /* the general registers that are moved, or SP */
    uint8_t bytes;         /* of each; 0 if the offset is not known */
    bool is_load, is_signed, is_literal, is_prefetch;
    bool moves_base; /* by `offset` */
    bool moves_base_after;
};

/* Sets of general registers, without SP. */
struct effects {
    uint32_t reads, writes;
};

static inline uint32_t word_at(const uint8_t *code)
{
    uint32_t word;
    memcpy(&word, code, sizeof(word));
    return word;
}

static inline uint8_t word_rd(uint32_t word)
{
    return word & 31;
}

static inline uint8_t word_rn(uint32_t word)
{
    return word >> 5 & 31;
}

static inline uint8_t word_rm(uint32_t word)
{
    return word >> 16 & 31;
}

static inline bool word_is_adr(uint32_t word)
{
    return (word & 0x9f000000) == 0x10000000;
}

/* Of 12 bits to a 64-bit register, which is how an address is completed. */
static inline bool word_adds_offset(uint32_t word)
{
    return (word & 0xffc00000) == A64_ADD;
}

/* False if WORD is no load or store, or is one of SVE's. */
bool encoding_access(uint32_t word, struct access *access);

/* Leaves out vector instructions, except moves to and from a general register. */
struct effects encoding_effects(uint32_t word);

#endif
