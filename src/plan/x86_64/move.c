/* Rewrites the instructions that a patch covers so that they run elsewhere. */
#include "plan/arch.h"
#include "plan/x86_64/encoding.h"

#include <string.h>

enum {
    OPCODE_JUMP = 0xe9,
    STATUS_FLAGS = 0x8d5
};

/* At most four bytes of instructions, which widening triples, precede one of 15 bytes and its 20 of call sequence. */
G_STATIC_ASSERT(ORDER_CODE_MAX >= 3 * (ORDER_PATCH_BYTES - 1) + ZYDIS_MAX_INSTRUCTION_LENGTH + 20);

struct assembly {
    uint8_t *bytes;
    unsigned size;
    uint64_t fixups;
    uint32_t entry;
    bool is_out_of_reach;
};

static void emit(struct assembly *assembly, const uint8_t *bytes, size_t size)
{
    memcpy(assembly->bytes + assembly->size, bytes, size);
    assembly->size += size;
}

#define EMIT(assembly, ...) emit(assembly, (const uint8_t[]){__VA_ARGS__}, sizeof((const uint8_t[]){__VA_ARGS__}))

/* Points the 32 bits at OFFSET, in the instruction emitted last, at TARGET. */
static void aim(struct assembly *assembly, unsigned offset, uint64_t target)
{
    int64_t distance = (int64_t)(target - assembly->entry - assembly->size);
    int32_t field = (int32_t)distance;
    assembly->is_out_of_reach |= field != distance;
    memcpy(assembly->bytes + offset, &field, sizeof(field));
    assembly->fixups |= UINT64_C(1) << offset;
}

static void emit_relative(struct assembly *assembly, uint64_t target)
{
    EMIT(assembly, 0, 0, 0, 0);
    aim(assembly, assembly->size - 4, target);
}

static void emit_jump(struct assembly *assembly, uint64_t target)
{
    EMIT(assembly, OPCODE_JUMP);
    emit_relative(assembly, target);
}

static void emit_copy(struct assembly *assembly, const uint8_t *code, const ZydisDecodedInstruction *full,
                      uint64_t next)
{
    unsigned start = assembly->size;
    emit(assembly, code, full->length);
    if (full->attributes & ZYDIS_ATTRIB_IS_RELATIVE)
        aim(assembly, start + full->raw.disp.offset, next + (uint64_t)full->raw.disp.value);
}

/*
 * Pushes the return address that the call would have pushed where it stood, since exceptions are matched by it. A real
 * call makes the slot, so that the processor's stack of predicted returns keeps its depth; a call to the very next
 * byte would not count there.
 */
static void emit_return_address(struct assembly *assembly, uint64_t address)
{
    EMIT(assembly, 0xe8, 1, 0, 0, 0, 0xcc); /* call 1f; int3; 1: */
    EMIT(assembly, 0x50, 0x48, 0x8d, 0x05); /* push %rax; lea address(%rip), %rax */
    emit_relative(assembly, address);
    EMIT(assembly, 0x48, 0x89, 0x44, 0x24, 0x08, 0x58); /* mov %rax, 8(%rsp); pop %rax */
}

static bool uses_stack_pointer(const ZydisDecodedInstruction *full)
{
    bool has_sib = full->attributes & ZYDIS_ATTRIB_HAS_SIB;
    return !full->raw.rex.B && (has_sib ? full->raw.sib.base : full->raw.modrm.rm) == 4;
}

static bool can_move(const ZydisDecodedInstruction *full, const struct instruction *instruction)
{
    /* A trap or system call reports its own address, and may be resumed there. */
    if (instruction->flow == FLOW_STOP || instruction->flow == FLOW_FILLER ||
        full->meta.category == ZYDIS_CATEGORY_SYSCALL || full->meta.category == ZYDIS_CATEGORY_INTERRUPT ||
        full->meta.branch_type == ZYDIS_BRANCH_TYPE_FAR)
        return false;
    if (instruction->flow == FLOW_BRANCH) /* loop, jrcxz and xbegin have no long form */
        return (full->opcode & 0xf0) == 0x70 || (full->opcode & 0xf0) == 0x80;
    if (instruction->flow == FLOW_CALL_INDIRECT && uses_stack_pointer(full))
        return false;
    bool has_relative_operand = full->attributes & ZYDIS_ATTRIB_IS_RELATIVE && full->raw.disp.size;
    return !has_relative_operand || full->address_width == 64;
}

/* Returns whether control can reach the instruction after it in the moved code. */
static bool emit_moved(struct assembly *assembly, const uint8_t *code, const ZydisDecodedInstruction *full,
                       const struct instruction *instruction, uint64_t next)
{
    switch (instruction->flow) {
    case FLOW_BRANCH:
        EMIT(assembly, 0x0f, 0x80 | (full->opcode & 0x0f));
        emit_relative(assembly, instruction->target);
        return true;
    case FLOW_CALL:
        emit_return_address(assembly, next);
        __attribute__((fallthrough));
    case FLOW_JUMP:
        emit_jump(assembly, instruction->target);
        return false;
    case FLOW_CALL_INDIRECT:
        emit_return_address(assembly, next);
        emit_copy(assembly, code, full, next);
        assembly->bytes[assembly->size - full->length + full->raw.modrm.offset] ^= (0x2 ^ 0x4) << 3; /* call to jmp */
        return false;
    default:
        emit_copy(assembly, code, full, next);
        return instruction->flow != FLOW_RETURN && instruction->flow != FLOW_JUMP_INDIRECT;
    }
}

static bool is_padding(const uint8_t *code, size_t from, size_t room)
{
    struct instruction instruction;
    for (; from < ORDER_PATCH_BYTES; from += instruction.length)
        if (!arch_decode(code + from, room - from, 0, &instruction) ||
            (instruction.flow != FLOW_NOP && instruction.flow != FLOW_FILLER))
            return false;
    return true;
}

/* Unwinders and debuggers recognise a signal trampoline by these very bytes. */
static bool is_signal_return(const uint8_t *code, size_t room)
{
    static const uint8_t wide[] = {0x48, 0xc7, 0xc0, 15, 0, 0, 0, 0x0f, 0x05};
    static const uint8_t narrow[] = {0xb8, 15, 0, 0, 0, 0x0f, 0x05};
    return (room >= sizeof(wide) && memcmp(code, wide, sizeof(wide)) == 0) ||
           (room >= sizeof(narrow) && memcmp(code, narrow, sizeof(narrow)) == 0);
}

unsigned arch_patch_offset(const uint8_t *code G_GNUC_UNUSED, size_t size G_GNUC_UNUSED)
{
    return 0;
}

enum image_refusal arch_move_entry(const uint8_t *code, size_t size, size_t room, uint32_t entry,
                                   struct order_site *site, uint8_t moved[ORDER_CODE_MAX])
{
    struct assembly assembly = {.bytes = moved, .entry = entry};
    uint32_t flags_written = 0;
    size_t offset = 0;
    bool continues = true;

    if (room < ORDER_PATCH_BYTES)
        return REFUSAL_TOO_SHORT;
    if (is_signal_return(code, room))
        return REFUSAL_NOT_AN_ENTRY;
    while (continues && offset < ORDER_PATCH_BYTES) {
        ZydisDecodedInstruction full;
        struct instruction instruction;
        if (offset >= size)
            return REFUSAL_TOO_SHORT;
        if (!encoding_read_fully(code + offset, size - offset, &full) ||
            !arch_decode(code + offset, size - offset, entry + offset, &instruction) ||
            instruction.length != full.length || !can_move(&full, &instruction))
            return REFUSAL_UNMOVABLE;

        const ZydisAccessedFlags *flags = full.cpu_flags;
        if (flags && flags->tested & STATUS_FLAGS & ~flags_written)
            return REFUSAL_NOT_AN_ENTRY; /* no calling convention passes flags */
        if (flags)
            flags_written |= flags->modified | flags->set_0 | flags->set_1 | flags->undefined;

        size_t end = offset + full.length;
        if (instruction.flow == FLOW_CALL_INDIRECT && end < ORDER_PATCH_BYTES)
            return REFUSAL_BRANCH_INTO_PATCH; /* by returning */
        if (instruction.flow == FLOW_CALL && instruction.target > entry && instruction.target < entry + size)
            return REFUSAL_UNMOVABLE; /* a retpoline, or code that looks for its own address */
        continues = emit_moved(&assembly, code + offset, &full, &instruction, entry + end);
        offset = end;
    }
    if (continues)
        emit_jump(&assembly, entry + offset);
    if (!is_padding(code, offset, room))
        return REFUSAL_TOO_SHORT;
    if (assembly.is_out_of_reach)
        return REFUSAL_UNMOVABLE;

    *site = (struct order_site){.fixups = assembly.fixups, .entry = entry, .code_size = (uint8_t)assembly.size};
    memcpy(site->original, code, ORDER_PATCH_BYTES);
    return REFUSAL_NONE;
}
