/*
 * The jump tables of GCC and Clang, whose entries are distances from a label:
 *
 *   cmp w0, #last; b.hi default; adrp x1, table; add x1, x1, :lo12:table
 *   ldrb w1, [x1, w0, uxtw]; adr x2, label; add x1, x2, w1, sxtb #2; br x1
 */
#include "plan/aarch64/encoding.h"
#include "plan/arch.h"

enum {
    SEARCH_WORDS_MAX = 128,
    BOUND_WORDS_MAX = 12,
};

/* The last instruction before *AT that writes REG, to which *AT moves. 0 if there is none. */
static uint32_t find_writer(const uint8_t *code, size_t *at, unsigned reg)
{
    for (unsigned count = 0; count < SEARCH_WORDS_MAX && *at >= WORD_BYTES; count++) {
        *at -= WORD_BYTES;
        if (encoding_effects(word_at(code + *at)).writes >> reg & 1)
            return word_at(code + *at);
    }
    return 0;
}

/* The address that REG has at AT, or 0. */
static uint64_t find_address(const uint8_t *code, uint64_t start, size_t at, unsigned reg)
{
    uint32_t word = find_writer(code, &at, reg), offset = 0;
    if (word_adds_offset(word)) {
        offset = a64_bits(word, 10, 12);
        word = find_writer(code, &at, word_rn(word));
    }
    return word_is_adr(word) || a64_is_adrp(word) ? a64_target(word, start + at) + offset : 0;
}

static uint32_t find_length(const uint8_t *code, size_t at, unsigned index)
{
    for (unsigned count = 0; count < BOUND_WORDS_MAX && at >= WORD_BYTES; count++) {
        at -= WORD_BYTES;
        uint32_t word = word_at(code + at);
        if ((word & 0x7fc0001f) == 0x7100001f && word_rn(word) == index) /* cmp */
            return a64_bits(word, 10, 12) + 1;
        if (encoding_effects(word).writes >> index & 1)
            break;
    }
    return 0;
}

bool arch_describe_table(const uint8_t *code, uint64_t start, size_t jump, struct jump_table *table)
{
    size_t sum_at = jump;
    uint32_t sum = find_writer(code, &sum_at, word_rn(word_at(code + jump)));
    if ((sum & 0xffc00000) != 0x8b000000) /* add of a register that is extended, or shifted left */
        return false;
    size_t load_at = sum_at;
    struct access load;
    uint64_t base = find_address(code, start, sum_at, word_rn(sum));
    if (!base || !encoding_access(find_writer(code, &load_at, word_rm(sum)), &load) || load.index == SP ||
        load.bytes > 4)
        return false;

    bool is_extended = sum >> 21 & 1;
    *table = (struct jump_table){.address = find_address(code, start, load_at, load.base),
                                 .base = base,
                                 .length = find_length(code, load_at, load.index),
                                 .entry_bytes = load.bytes,
                                 .shift = a64_bits(sum, 10, is_extended ? 3 : 6),
                                 .is_signed = load.is_signed || (is_extended && sum >> 15 & 1)};
    return true;
}
