#include "plan/aarch64/encoding.h"

static uint32_t bit(unsigned reg)
{
    return reg == SP ? 0 : 1U << reg;
}

static bool is_vector(uint32_t word)
{
    return word >> 26 & 1;
}

static void read_literal(uint32_t word, struct access *access)
{
    unsigned kind = word >> 30;
    access->is_literal = access->is_load = true;
    access->is_prefetch = kind == 3;
    access->is_signed = kind == 2 && !is_vector(word);
    access->bytes = access->is_signed ? 4 : 4 << kind;
    access->offset = (int32_t)a64_signed(word, 5, 19) * 4;
}

static void read_pair(uint32_t word, struct access *access)
{
    unsigned kind = word >> 30, mode = a64_bits(word, 23, 2);
    access->bytes = 4 << (is_vector(word) ? kind : kind >> 1);
    access->offset = (int32_t)a64_signed(word, 15, 7) * access->bytes;
    access->second = is_vector(word) ? SP : a64_bits(word, 10, 5);
    access->moves_base = mode & 1;
    access->moves_base_after = mode == 1;
}

static void read_single(uint32_t word, struct access *access)
{
    unsigned size = word >> 30, kind = a64_bits(word, 22, 2), mode = a64_bits(word, 10, 2);
    access->bytes = is_vector(word) && kind & 2 ? 16 : 1 << size;
    access->is_load = is_vector(word) ? kind & 1 : kind != 0;
    access->is_signed = !is_vector(word) && kind & 2;
    access->is_prefetch = access->is_signed && size == 3;
    if (word >> 24 & 1) {
        access->offset = (int32_t)a64_bits(word, 10, 12) * access->bytes;
    } else if (!(word >> 21 & 1)) {
        access->offset = (int32_t)a64_signed(word, 12, 9);
        access->moves_base = mode & 1;
        access->moves_base_after = mode == 1;
    } else if (mode == 2) {
        access->index = word_rm(word);
    } else { /* atomic, or with an authenticated base */
        *access = (struct access){.base = access->base, .index = SP, .first = access->first, .second = SP};
        access->is_load = true;
    }
}

bool encoding_access(uint32_t word, struct access *access)
{
    if ((word & 0x0a000000) != 0x08000000)
        return false;
    *access = (struct access){.base = word_rn(word), .index = SP, .second = SP, .is_load = word >> 22 & 1};
    access->first = is_vector(word) ? SP : word_rd(word);
    if ((word & 0x3b000000) == 0x18000000)
        read_literal(word, access);
    else if ((word & 0x38000000) == 0x28000000)
        read_pair(word, access);
    else if ((word & 0x38000000) == 0x38000000)
        read_single(word, access);
    if (access->is_prefetch)
        access->first = SP;
    return true;
}

static struct effects of_access(const struct access *access)
{
    uint32_t moved = bit(access->first) | bit(access->second), base = access->is_literal ? 0 : bit(access->base);
    return (struct effects){base | bit(access->index) | (access->is_load ? 0 : moved),
                            (access->moves_base ? base : 0) | (access->is_load ? moved : 0)};
}

static struct effects of_registers(uint32_t word)
{
    uint32_t d = bit(word_rd(word)), n = bit(word_rn(word)), m = bit(word_rm(word));
    if ((word & 0xffff0000) == 0xdac10000) /* pointer authentication leaves an address what it was, unless it strips */
        return (struct effects){a64_bits(word, 11, 5) == 8 ? d : 0, 0};
    if ((word & 0x5fe00000) == 0x5ac00000) /* one source */
        return (struct effects){n, d};
    if ((word & 0x1fe00000) == 0x1a400000) /* ccmp, ccmn */
        return (struct effects){n | (word >> 11 & 1 ? 0 : m), 0};
    return (struct effects){n | m | ((word & 0x1f000000) == 0x1b000000 ? bit(a64_bits(word, 10, 5)) : 0), d};
}

static struct effects of_control(uint32_t word)
{
    uint32_t t = bit(word_rd(word));
    if ((word & 0xfc000000) == 0x94000000) /* bl */
        return (struct effects){0, bit(LR)};
    if ((word & 0xfe000000) == 0xd6000000) /* br, blr, ret */
        return (struct effects){bit(word_rn(word)), a64_bits(word, 21, 3) == 1 ? bit(LR) : 0};
    if ((word & 0x7c000000) == 0x34000000 || (word & 0xffe00000) == 0xd5000000) /* cbz, tbz; msr, sys */
        return (struct effects){t, 0};
    return (struct effects){0, (word & 0xffe00000) == 0xd5200000 ? t : 0}; /* mrs */
}

struct effects encoding_effects(uint32_t word)
{
    uint32_t d = bit(word_rd(word)), n = bit(word_rn(word));
    struct access access;
    if (encoding_access(word, &access))
        return of_access(&access);
    if ((word & 0x1c000000) == 0x10000000) { /* with an immediate; adr and mov have no source */
        unsigned kind = a64_bits(word, 23, 3);
        return (struct effects){kind < 2 || kind == 5 ? 0 : n, d};
    }
    if ((word & 0x0e000000) == 0x0a000000)
        return of_registers(word);
    if ((word & 0x1c000000) == 0x14000000)
        return of_control(word);
    if ((word & 0x5f20fc00) == 0x1e200000) { /* fmov and conversions */
        unsigned kind = a64_bits(word, 16, 3);
        return kind == 2 || kind == 3 || kind == 7 ? (struct effects){n, 0} : (struct effects){0, d};
    }
    return (struct effects){0};
}
