/* What an x86-64 instruction does to control flow, to the stack pointer and with addresses. */
#include "plan/arch.h"
#include "plan/x86_64/encoding.h"

#include <elf.h>
#include <string.h>

/* DWARF's numbers, and below them the order in which instructions number the same registers. */
enum {
    RAX,
    RDX,
    RCX,
    RBX,
    RSI,
    RDI,
    RBP,
    RSP,
    R8,
    R9,
    R10,
    R11,
    R12,
    R13,
    R14,
    R15
};
static const uint8_t registers[16] = {RAX, RCX, RDX, RBX, RSP, RBP, RSI, RDI, R8, R9, R10, R11, R12, R13, R14, R15};

const struct arch arch = {
    .name = "x86-64",
    .elf_machine = EM_X86_64,
    .sp = RSP,
    .fp = RBP,
    .arguments = {RDI, RSI, RDX, RCX, R8, R9},
    .argument_count = 6,
    .preserved_registers = 1 << RBX | 1 << RBP | 1 << R12 | 1 << R13 | 1 << R14 | 1 << R15,
    .entry_depth = 8,
    .return_slot = -8,
    .frame_return_slot = 8,
    .plt_stub_bytes = 16,
    .relocation_relative = R_X86_64_RELATIVE,
    .relocation_indirect = R_X86_64_IRELATIVE,
    .relocation_absolute = R_X86_64_64,
    .relocation_got = R_X86_64_GLOB_DAT,
    .relocation_plt = R_X86_64_JUMP_SLOT,
};

/* What a ModRM byte selects. */
struct operands {
    uint8_t reg;
    uint8_t direct; /* the other operand, if it is a register */
    uint8_t base;   /* its base, if it is in memory */
    uint8_t extension;
    bool is_indexed;
};

static struct operands read_operands(const struct encoding *encoding, uint64_t next, struct instruction *instruction)
{
    struct operands operands = {.reg = ARCH_NO_REGISTER, .direct = ARCH_NO_REGISTER, .base = ARCH_NO_REGISTER};
    if (!encoding->has_modrm)
        return operands;

    unsigned mod = encoding->modrm >> 6, rm = encoding->modrm & 7, high = encoding->rex & REX_B ? 8 : 0;
    operands.extension = encoding->modrm >> 3 & 7;
    operands.reg = registers[operands.extension | (encoding->rex & REX_R ? 8 : 0)];
    if (mod == 3) {
        operands.direct = registers[rm | high];
        return operands;
    }
    unsigned base = rm == 4 ? encoding->sib & 7 : rm;
    operands.is_indexed = rm == 4 && ((encoding->sib >> 3 & 7) != 4 || encoding->rex & REX_X);
    if (mod == 0 && base == 5) {
        if (!encoding->is_thread_local) {
            instruction->operand = operands.is_indexed ? OPERAND_TABLE : OPERAND_MEMORY;
            instruction->target = (rm == 5 ? next : 0) + (uint64_t)(int64_t)encoding->displacement;
        }
        return operands;
    }
    operands.base = registers[base | high];
    bool is_scaled = encoding->map == MAP_EVEX && mod == 1; /* by the vector's width, which is not decoded */
    if ((operands.base == RSP || operands.base == RBP) && !operands.is_indexed && !is_scaled) {
        instruction->slot_base = operands.base;
        instruction->slot_offset = encoding->displacement;
    }
    return operands;
}

static void set_stack(struct instruction *instruction, enum instruction_stack effect, uint8_t reg, int64_t delta)
{
    instruction->stack = effect;
    instruction->stack_register = reg;
    instruction->stack_delta = (int32_t)delta;
}

static void set_branch(struct instruction *instruction, enum instruction_flow flow, uint64_t next, int64_t distance)
{
    instruction->flow = flow;
    instruction->target = next + (uint64_t)distance;
}

static void set_value(struct instruction *instruction, uint8_t reg, int64_t value)
{
    if (instruction->operand != OPERAND_NONE && value < 0x10000)
        return; /* too small for an address, so the place that it is stored to says more */
    instruction->operand = OPERAND_VALUE;
    instruction->reg = reg;
    instruction->target = (uint64_t)value;
}

static void describe_pop(struct instruction *instruction, uint8_t destination)
{
    set_stack(instruction, destination == RSP ? STACK_SWITCH : STACK_ADJUST, RSP, 8);
    instruction->slot_base = RSP;
    instruction->slot_offset = 0;
}

static void describe_copy(struct instruction *instruction, uint8_t destination, uint8_t source)
{
    if (destination == RSP)
        set_stack(instruction, STACK_FROM_REGISTER, source, 0);
    else if (source == RSP)
        set_stack(instruction, STACK_TO_REGISTER, destination, 0);
    instruction->operand = OPERAND_COPY;
    instruction->reg = destination;
    instruction->target = source;
}

static void describe_lea(struct instruction *instruction, struct operands operands, int32_t displacement)
{
    if (instruction->operand == OPERAND_MEMORY)
        instruction->operand = OPERAND_ADDRESS;
    instruction->reg = operands.reg;
    if (operands.reg != RSP) {
        if (operands.base == RSP)
            set_stack(instruction, STACK_TO_REGISTER, operands.reg, displacement);
        return;
    }
    instruction->slot_base = ARCH_NO_REGISTER;
    if (operands.base == RSP)
        set_stack(instruction, operands.is_indexed ? STACK_UNKNOWN : STACK_ADJUST, RSP, displacement);
    else if (operands.base == ARCH_NO_REGISTER)
        instruction->stack = STACK_SWITCH;
    else
        set_stack(instruction, STACK_FROM_REGISTER, operands.base, displacement);
}

static void describe_stack_load(struct instruction *instruction, uint8_t base)
{
    /* Clang addresses a realigned frame of variable size through rbx. */
    if (base == RBP || base == RBX)
        set_stack(instruction, STACK_FROM_FRAME, base, 0);
    else
        instruction->stack = base == RSP ? STACK_UNKNOWN : STACK_SWITCH;
}

static void describe_arithmetic(struct instruction *instruction, struct operands operands, int64_t immediate)
{
    enum {
        ADD = 0,
        OR = 1,
        SUB = 5,
        CMP = 7
    };
    if (operands.extension == OR && immediate == 0)
        instruction->slot_base = ARCH_NO_REGISTER; /* `lock or $0, (%rsp)` is a fence */
    if (operands.direct != RSP || operands.extension == CMP)
        return;
    if (operands.extension == ADD || operands.extension == SUB)
        set_stack(instruction, STACK_ADJUST, RSP, operands.extension == ADD ? immediate : -immediate);
    else
        instruction->stack = STACK_UNKNOWN;
}

static void describe_primary(const struct encoding *encoding, struct operands operands, uint64_t next,
                             struct instruction *instruction)
{
    uint8_t embedded = registers[(encoding->opcode & 7) | (encoding->rex & REX_B ? 8 : 0)];

    switch (encoding->opcode) {
    case 0x01: /* add, and, sub into r/m */
    case 0x21:
    case 0x29:
        if (operands.direct == RSP)
            instruction->stack = STACK_UNKNOWN;
        break;
    case 0x03: /* the same into a register */
    case 0x23:
    case 0x2b:
        if (operands.reg == RSP)
            instruction->stack = STACK_UNKNOWN;
        break;
    case 0x68: /* push */
        set_value(instruction, ARCH_NO_REGISTER, encoding->immediate);
        __attribute__((fallthrough));
    case 0x50 ... 0x57:
    case 0x6a:
    case 0x9c:
        set_stack(instruction, STACK_ADJUST, RSP, -8);
        break;
    case 0x58 ... 0x5f:
        describe_pop(instruction, embedded);
        break;
    case 0x8f:
    case 0x9d:
        describe_pop(instruction, operands.direct);
        break;
    case 0x70 ... 0x7f:
    case 0xe0 ... 0xe3: /* loop, jrcxz */
        set_branch(instruction, FLOW_BRANCH, next, encoding->immediate);
        break;
    case 0x81:
    case 0x83:
        describe_arithmetic(instruction, operands, encoding->immediate);
        break;
    case 0x87: /* xchg */
        if (operands.reg == RSP || operands.direct == RSP)
            instruction->stack = STACK_SWITCH;
        break;
    case 0x89: /* mov */
        if (operands.direct != ARCH_NO_REGISTER)
            describe_copy(instruction, operands.direct, operands.reg);
        break;
    case 0x8b:
        if (operands.direct != ARCH_NO_REGISTER)
            describe_copy(instruction, operands.reg, operands.direct);
        else if (operands.reg == RSP)
            describe_stack_load(instruction, operands.base);
        break;
    case 0x8d:
        describe_lea(instruction, operands, encoding->displacement);
        break;
    case 0x90 ... 0x97: /* xchg with rax */
        if (embedded == RAX)
            instruction->flow = FLOW_NOP;
        else if (embedded == RSP)
            instruction->stack = STACK_SWITCH;
        break;
    case 0xb8 ... 0xbf:
        set_value(instruction, embedded, encoding->immediate);
        break;
    case 0xc2 ... 0xc3:
    case 0xca ... 0xcb:
    case 0xcf:
        instruction->flow = FLOW_RETURN;
        break;
    case 0xc7:
        if (operands.extension == 7) /* xbegin */
            set_branch(instruction, FLOW_BRANCH, next, encoding->immediate);
        else
            set_value(instruction, operands.direct, encoding->immediate);
        break;
    case 0xc8: /* enter */
        instruction->stack = STACK_UNKNOWN;
        break;
    case 0xc9: /* leave */
        set_stack(instruction, STACK_FROM_REGISTER, RBP, 8);
        break;
    case 0xcc:
        instruction->flow = FLOW_FILLER;
        break;
    case 0xe8:
        set_branch(instruction, FLOW_CALL, next, encoding->immediate);
        break;
    case 0xe9:
    case 0xeb:
        set_branch(instruction, FLOW_JUMP, next, encoding->immediate);
        break;
    case 0xf4: /* hlt */
        instruction->flow = FLOW_STOP;
        break;
    case 0xff:
        if (operands.extension == 2 || operands.extension == 3)
            instruction->flow = FLOW_CALL_INDIRECT;
        else if (operands.extension == 4 || operands.extension == 5)
            instruction->flow = FLOW_JUMP_INDIRECT;
        else if (operands.extension == 6)
            set_stack(instruction, STACK_ADJUST, RSP, -8);
        break;
    default:
        break;
    }
}

bool arch_decode(const uint8_t *code, size_t size, uint64_t address, struct instruction *instruction)
{
    struct encoding encoding;
    if (!encoding_read(code, size, &encoding))
        return false;

    uint64_t next = address + encoding.length;
    *instruction = (struct instruction){.length = encoding.length, .slot_base = ARCH_NO_REGISTER};
    if (encoding.map == MAP_0F && encoding.opcode == 0x1f) {
        instruction->flow = FLOW_NOP;
        return true;
    }
    struct operands operands = read_operands(&encoding, next, instruction);
    if (encoding.map == MAP_PRIMARY)
        describe_primary(&encoding, operands, next, instruction);
    else if (encoding.map == MAP_0F && (encoding.opcode & 0xf0) == 0x80)
        set_branch(instruction, FLOW_BRANCH, next, encoding.immediate);
    else if (encoding.map == MAP_0F && (encoding.opcode == 0x0b || encoding.opcode == 0xb9)) /* ud2, ud1 */
        instruction->flow = FLOW_STOP;
    return true;
}

int32_t arch_plt_depth(const uint8_t *expression, size_t size, uint64_t address)
{
    /* rsp + 8 + (((rip & 15) >= N) << 3), where the stub's push ends at its byte N. */
    static const uint8_t before[] = {0x77, 0x08, 0x80, 0x00, 0x3f, 0x1a}, after[] = {0x2a, 0x33, 0x24, 0x22};
    enum {
        LITERAL_0 = 0x30
    };

    if (size != sizeof(before) + 1 + sizeof(after) || memcmp(expression, before, sizeof(before)) != 0 ||
        memcmp(expression + sizeof(before) + 1, after, sizeof(after)) != 0)
        return 0;
    return (int)(address & 15) >= expression[sizeof(before)] - LITERAL_0 ? 16 : 8;
}

bool arch_describe_table(const uint8_t *code G_GNUC_UNUSED, uint64_t start G_GNUC_UNUSED, size_t jump G_GNUC_UNUSED,
                         struct jump_table *table G_GNUC_UNUSED)
{
    return false;
}
