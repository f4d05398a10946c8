/* What an AArch64 instruction does to control flow, to the stack pointer, to the link register and with addresses. */
#include "plan/aarch64/encoding.h"
#include "plan/arch.h"

#include <elf.h>

enum {
    PRESERVED = 0x7ff << 19, /* x19 to x29 */
    PAGE_USE_WORDS_MAX = 64,
};

const struct arch arch = {
    .name = "AArch64",
    .elf_machine = EM_AARCH64,
    .sp = SP,
    .fp = FP,
    .arguments = {0, 1, 2, 3, 4, 5, 6, 7},
    .argument_count = 8,
    .preserved_registers = PRESERVED,
    .has_link_register = true,
    .frame_return_slot = 8,
    .signature_bits = UINT64_C(0xffff) << 48,
    .guard_property = 0xc0000000, /* GNU_PROPERTY_AARCH64_FEATURE_1_AND, whose bit 0 is BTI */
    .guard_protection = 0x10,     /* PROT_BTI */
    .relocation_relative = R_AARCH64_RELATIVE,
    .relocation_indirect = R_AARCH64_IRELATIVE,
    .relocation_absolute = R_AARCH64_ABS64,
    .relocation_got = R_AARCH64_GLOB_DAT,
    .relocation_plt = R_AARCH64_JUMP_SLOT,
};

static void set_stack(struct instruction *instruction, enum instruction_stack effect, uint8_t reg, int32_t delta)
{
    instruction->stack = effect;
    instruction->stack_register = reg;
    instruction->stack_delta = delta;
}

static void set_operand(struct instruction *instruction, enum instruction_operand operand, uint8_t reg, uint64_t target)
{
    instruction->operand = operand;
    instruction->reg = reg;
    instruction->target = target;
}

static void set_branch(struct instruction *instruction, enum instruction_flow flow, uint64_t address, int64_t words)
{
    instruction->flow = flow;
    instruction->target = address + (uint64_t)words * WORD_BYTES;
}

static void describe_control(uint32_t word, uint64_t address, struct instruction *instruction)
{
    static const uint8_t register_flows[8] = {FLOW_JUMP_INDIRECT, FLOW_CALL_INDIRECT, FLOW_RETURN, FLOW_STOP,
                                              FLOW_STOP,          FLOW_STOP,          FLOW_STOP,   FLOW_STOP};
    if ((word & 0x7c000000) == A64_B)
        set_branch(instruction, a64_is_b(word) ? FLOW_JUMP : FLOW_CALL, address, a64_signed(word, 0, 26));
    else if ((word & 0xff000000) == 0x54000000 || (word & 0x7e000000) == 0x34000000) /* b.cond, cbz */
        set_branch(instruction, FLOW_BRANCH, address, a64_signed(word, 5, 19));
    else if ((word & 0x7e000000) == 0x36000000) /* tbz */
        set_branch(instruction, FLOW_BRANCH, address, a64_signed(word, 5, 14));
    else if ((word & 0x7e000000) == 0x74000000) /* compare and branch */
        set_branch(instruction, FLOW_BRANCH, address, a64_signed(word, 5, 9));
    else if ((word & 0xfe000000) == 0xd6000000)
        instruction->flow = register_flows[a64_bits(word, 21, 3)];
    else if ((word & 0xffc00000) == 0x55000000) /* retaasppc */
        instruction->flow = FLOW_RETURN;
    else if ((word & 0xff000000) == 0xd4000000 && (word & 0xe0001f) != 1) /* a trap, but for svc */
        instruction->flow = FLOW_STOP;
    else if (word == A64_NOP)
        instruction->flow = FLOW_NOP;

    if (word == 0xd50320ff) /* xpaclri */
        instruction->link = LINK_STRIPPED;
    else if (instruction->flow == FLOW_RETURN)
        instruction->link = LINK_UNUSED;
    else if (instruction->flow == FLOW_CALL_INDIRECT)
        instruction->link = LINK_WRITTEN;
}

static void describe_access(const struct access *access, uint64_t address, struct instruction *instruction)
{
    if (access->is_literal) {
        if (!access->is_prefetch)
            set_operand(instruction, OPERAND_MEMORY, access->first, address + (uint64_t)(int64_t)access->offset);
        return;
    }
    if (access->moves_base && access->base == SP)
        set_stack(instruction, STACK_ADJUST, SP, access->offset);
    if ((access->base != SP && access->base != FP) || access->index != SP || !access->bytes)
        return;
    if (access->first != LR && access->second != LR) {
        instruction->slot_base = access->moves_base || access->is_prefetch ? ARCH_NO_REGISTER : access->base;
        instruction->slot_offset = access->offset;
    } else if (!access->is_load) {
        int32_t first = access->moves_base_after ? -access->offset : access->moves_base ? 0 : access->offset;
        instruction->link = access->base == SP ? LINK_SAVED : LINK_UNUSED;
        instruction->slot_offset = first + (access->first == LR ? 0 : access->bytes);
    }
}

/* An address is a page, which adrp computes, and an offset in a later instruction. The adrp stands for both. */
static void describe_page(const uint8_t *code, size_t size, uint64_t page, struct instruction *instruction)
{
    unsigned reg = word_rd(word_at(code));
    size_t at = WORD_BYTES;
    for (unsigned count = 0; count < PAGE_USE_WORDS_MAX && at + WORD_BYTES <= size; count++, at += WORD_BYTES) {
        uint32_t word = word_at(code + at);
        struct access access;
        if (word_adds_offset(word) && word_rn(word) == reg) {
            set_operand(instruction, OPERAND_ADDRESS, word_rd(word), page + a64_bits(word, 10, 12));
            return;
        }
        if ((word & 0x3b000000) == 0x39000000 && encoding_access(word, &access) && access.base == reg) {
            set_operand(instruction, OPERAND_MEMORY, access.first, page + (uint64_t)access.offset);
            return;
        }
        bool leaves = (word & 0xfe200000) == 0xd6000000 || (a64_is_b(word) && a64_signed(word, 0, 26) <= 0);
        if (leaves || encoding_effects(word).writes >> reg & 1)
            return;
        if (a64_is_b(word))
            at = a64_target(word, at) - WORD_BYTES;
    }
}

static void describe_sum(uint32_t word, struct instruction *instruction)
{
    int32_t amount = (int32_t)a64_bits(word, 10, 12) << (word >> 22 & 1 ? 12 : 0);
    int32_t delta = word >> 30 & 1 ? -amount : amount;
    if (word_rd(word) == SP)
        set_stack(instruction, word_rn(word) == SP ? STACK_ADJUST : STACK_FROM_REGISTER, word_rn(word), delta);
    else if (word_rn(word) == SP)
        set_stack(instruction, STACK_TO_REGISTER, word_rd(word), delta);
}

/* add and sub of an extended register, logic with an immediate, and addvl: the other ways to set the stack pointer. */
static bool computes_stack(uint32_t word)
{
    bool is_logic = (word & 0x9f800000) == 0x92000000 && a64_bits(word, 29, 2) != 3;
    return word_rd(word) == SP && ((word & 0xbfe00000) == 0x8b200000 || is_logic || (word & 0xffa0f000) == 0x04205000);
}

static void describe_data(const uint8_t *code, size_t size, uint64_t address, struct instruction *instruction)
{
    uint32_t word = word_at(code);
    if (word_is_adr(word)) {
        set_operand(instruction, OPERAND_ADDRESS, word_rd(word), a64_target(word, address));
    } else if (a64_is_adrp(word)) {
        describe_page(code, size, a64_target(word, address), instruction);
    } else if ((word & 0xbf800000) == A64_ADD) { /* or sub */
        describe_sum(word, instruction);
    } else if (computes_stack(word)) {
        uint8_t source = word >> 24 == 0x04 ? word_rm(word) : word_rn(word);
        set_stack(instruction, source == SP ? STACK_UNKNOWN : STACK_FROM_FRAME, source, 0);
    } else if ((word & 0x7fe00000) == 0x52800000) { /* mov of 16 bits */
        set_operand(instruction, OPERAND_VALUE, word_rd(word), a64_bits(word, 5, 16));
    } else if ((word & 0x7fe0ffe0) == 0x2a0003e0 && word_rm(word) != SP) { /* mov */
        set_operand(instruction, OPERAND_COPY, word_rd(word), word_rm(word));
    }
}

/* Any word counts as an instruction. One that is not known here can't branch, so it does no harm to pass over it. */
bool arch_decode(const uint8_t *code, size_t size, uint64_t address, struct instruction *instruction)
{
    if (size < WORD_BYTES || address % WORD_BYTES)
        return false;
    uint32_t word = word_at(code);
    struct effects effects = encoding_effects(word);
    struct access access;
    *instruction = (struct instruction){.length = WORD_BYTES, .slot_base = ARCH_NO_REGISTER};
    instruction->link = effects.reads >> LR & 1 ? LINK_READ : effects.writes >> LR & 1 ? LINK_WRITTEN : LINK_UNUSED;
    if (word >> 16 == 0) /* udf */
        instruction->flow = word == 0 ? FLOW_FILLER : FLOW_STOP;
    else if ((word & 0x1c000000) == 0x14000000)
        describe_control(word, address, instruction);
    else if (encoding_access(word, &access))
        describe_access(&access, address, instruction);
    else
        describe_data(code, size, address, instruction);
    return true;
}

/* Linkers give the PLT no unwind rules here. */
int32_t arch_plt_depth(const uint8_t *expression G_GNUC_UNUSED, size_t size G_GNUC_UNUSED,
                       uint64_t address G_GNUC_UNUSED)
{
    return 0;
}
