/*
 * Rewrites the one instruction that a patch replaces so that it runs elsewhere. A landing pad stays where it is, and
 * the instruction after it is replaced. If that pad has signed the return address, the stub undoes it, and the moved
 * code signs again.
 */
#include "plan/aarch64/encoding.h"
#include "plan/arch.h"

enum {
    SCRATCH = 16,
    MOVED_WORDS_MAX = ORDER_CODE_MAX / WORD_BYTES,
};

struct assembly {
    uint32_t words[MOVED_WORDS_MAX];
    unsigned count;
    uint64_t fixups;
    uint32_t entry;
    bool is_out_of_reach;
};

static void emit(struct assembly *assembly, uint32_t word)
{
    assembly->words[assembly->count++] = word;
}

/* WORD is a b or an adrp. */
static void emit_aimed(struct assembly *assembly, uint32_t word, uint64_t target)
{
    unsigned offset = assembly->count * WORD_BYTES;
    assembly->is_out_of_reach |= !a64_aim(&word, (uint64_t)assembly->entry + offset, target);
    assembly->fixups |= UINT64_C(1) << offset;
    emit(assembly, word);
}

static void emit_address(struct assembly *assembly, unsigned reg, uint64_t target)
{
    emit_aimed(assembly, A64_ADRP | reg, target);
    emit(assembly, a64_add_offset(reg, target));
}

static void emit_literal_load(struct assembly *assembly, uint32_t word, uint64_t target)
{
    static const uint32_t loads[2][3] = {{0xb9400000, 0xf9400000, 0xb9800000},  /* ldr w, ldr x, ldrsw */
                                         {0xbd400000, 0xfd400000, 0x3dc00000}}; /* ldr s, ldr d, ldr q */
    bool is_vector = word >> 26 & 1, spills = is_vector || word_rd(word) == SP;
    unsigned base = spills ? SCRATCH : word_rd(word);
    if (spills)
        emit(assembly, A64_PUSH_X16);
    emit_address(assembly, base, target);
    emit(assembly, loads[is_vector][word >> 30] | base << 5 | word_rd(word));
    if (spills)
        emit(assembly, A64_POP_X16);
}

/* cbz and tbz reach only so far, so their opposite skips a jump. */
static void emit_branch(struct assembly *assembly, uint32_t word, uint64_t target)
{
    uint32_t distance_field = word >> 25 & 1 ? 0x7ffe0 : 0xffffe0;
    emit(assembly, ((word & ~distance_field) ^ 1U << 24) | 2 << 5);
    emit_aimed(assembly, A64_B, target);
}

static void emit_moved(struct assembly *assembly, uint32_t word, const struct instruction *instruction,
                       uint64_t address)
{
    struct access access;
    if (instruction->flow == FLOW_JUMP)
        emit_aimed(assembly, A64_B, instruction->target);
    else if (instruction->flow == FLOW_BRANCH)
        emit_branch(assembly, word, instruction->target);
    else if (a64_is_adrp(word))
        emit_aimed(assembly, word, a64_target(word, address));
    else if (word_is_adr(word))
        emit_address(assembly, word_rd(word), a64_target(word, address));
    else if (!encoding_access(word, &access) || !access.is_literal)
        emit(assembly, word);
    else if (!access.is_prefetch)
        emit_literal_load(assembly, word, instruction->target);
    if (instruction->flow == FLOW_NEXT || instruction->flow == FLOW_NOP || instruction->flow == FLOW_BRANCH)
        emit_aimed(assembly, A64_B, address + WORD_BYTES);
}

struct pattern {
    uint32_t mask, bits;
};

static bool is_among(uint32_t word, const struct pattern *patterns, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if ((word & patterns[i].mask) == patterns[i].bits)
            return true;
    return false;
}

static enum image_refusal judge(uint32_t word, enum instruction_flow flow)
{
    /* No calling convention passes flags. */
    static const struct pattern no_entry[] = {
        {0xff000000, 0x54000000}, /* b.cond */
        {0x1fe00000, 0x1a000000}, /* adc, sbc */
        {0x1fe00000, 0x1a400000}, /* ccmp, ccmn */
        {0x1fe00000, 0x1a800000}, /* csel and the like */
        {0xff200400, 0x1e200400}, /* fccmp, fcsel */
        {0xffffffff, 0xd2801168}, /* mov x8, #139, by which unwinders recognise a signal trampoline */
    };
    static const struct pattern unmovable[] = {
        {0xff000000, 0xd4000000}, /* a trap or system call reports its own address, and may be resumed there */
        {0xfffffc00, 0x0420bc00}, /* movprfx must be followed by its instruction */
        {0xff3ee000, 0x04102000}, {0x3b200c00, 0x19000400}, /* and so must the parts of cpy and set */
        {0xffffffff, 0xd50324ff}, /* pacm, paciasppc and the like sign with their own address */
        {0xffffdbff, 0xdac183fe}, {0x7e000000, 0x74000000}, /* compare and branch */
        {0xffc00000, 0x55000000},                           /* retaasppc */
        {0x9f00001f, 0x1000001f},                           /* adr to no register */
    };
    if (is_among(word, no_entry, G_N_ELEMENTS(no_entry)))
        return REFUSAL_NOT_AN_ENTRY;
    /* A call here loses the return address, so it is no function's. */
    bool is_odd = flow == FLOW_CALL || flow == FLOW_CALL_INDIRECT || flow == FLOW_STOP || flow == FLOW_FILLER;
    return is_odd || is_among(word, unmovable, G_N_ELEMENTS(unmovable)) ? REFUSAL_UNMOVABLE : REFUSAL_NONE;
}

unsigned arch_patch_offset(const uint8_t *code, size_t size)
{
    return size >= WORD_BYTES && a64_is_landing_pad(word_at(code)) ? WORD_BYTES : 0;
}

enum image_refusal arch_move_entry(const uint8_t *code, size_t size, size_t room G_GNUC_UNUSED, uint32_t entry,
                                   struct order_site *site, uint8_t moved[ORDER_CODE_MAX])
{
    struct assembly assembly = {.entry = entry};
    struct instruction instruction;
    unsigned offset = arch_patch_offset(code, size);
    if (size < offset + WORD_BYTES)
        return REFUSAL_TOO_SHORT;
    if (!arch_decode(code + offset, WORD_BYTES, (uint64_t)entry + offset, &instruction))
        return REFUSAL_UNMOVABLE;
    uint32_t word = word_at(code + offset);
    enum image_refusal refusal = judge(word, instruction.flow);
    if (refusal != REFUSAL_NONE)
        return refusal;

    if (a64_signs(word_at(code)))
        emit(&assembly, word_at(code));
    emit_moved(&assembly, word, &instruction, (uint64_t)entry + offset);
    if (assembly.is_out_of_reach)
        return REFUSAL_UNMOVABLE;
    *site = (struct order_site){
        .fixups = assembly.fixups, .entry = entry, .code_size = assembly.count * WORD_BYTES, .patch_offset = offset};
    memcpy(site->original, &word, sizeof(word));
    memcpy(moved, assembly.words, site->code_size);
    return REFUSAL_NONE;
}
