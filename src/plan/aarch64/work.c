/* What kind of work AArch64 instructions do, for hints. */
#include "plan/aarch64/encoding.h"
#include "plan/arch.h"

static unsigned work_of(uint32_t word)
{
    static const struct {
        uint32_t mask, bits;
        enum work work;
    } rows[] = {
        {0xff20cc00, 0x1e200800, WORK_FLOATING_POINT}, /* fmul, fdiv, fadd, fsub */
        {0xff3ffc00, 0x1e21c000, WORK_FLOATING_POINT}, /* fsqrt */
        {0xff000000, 0x1f000000, WORK_FLOATING_POINT}, /* fmadd and the like */
        {0x9f20c400, 0x0e20c400, WORK_FLOATING_POINT}, /* the same on vectors */
        {0x8f803400, 0x0f801000, WORK_FLOATING_POINT}, /* and with one element of a vector */
        {0xfe000000, 0x64000000, WORK_FLOATING_POINT}, /* SVE */
        {0xfe000000, 0xe4000000, WORK_STORES},         {0xfe000000, 0xa4000000, WORK_LOADS},
        {0xbe000000, 0x84000000, WORK_LOADS},
    };
    struct access access;
    if (encoding_access(word, &access))
        return access.base == SP || access.is_literal || access.is_prefetch ? 0
               : access.is_load                                             ? WORK_LOADS
                                                                            : WORK_STORES;
    for (size_t i = 0; i < G_N_ELEMENTS(rows); i++)
        if ((word & rows[i].mask) == rows[i].bits)
            return rows[i].work;
    return 0;
}

unsigned arch_work(const uint8_t *code, size_t size)
{
    unsigned work = 0;
    for (size_t at = 0; at + WORD_BYTES <= size; at += WORD_BYTES)
        work |= work_of(word_at(code + at));
    return work;
}
