/* Unwinding from within a stub, by pretending that the thread is at the matching instruction of the function. */
#include "agent/arch/aarch64/stubs.h"
#include "agent/core/system.h"

/*
 * Moved code is the signing of the return address, if the function begins so; what stands for the replaced
 * instruction, which takes effect at its end; and the jump back, unless that instruction leaves.
 */
static bool origin_in_moved(uintptr_t offset, const uint8_t *entry, const struct order_site *site, const uint8_t *code,
                            struct origin *origin)
{
    uint32_t first = site_signs(site, entry) ? WORD_BYTES : 0;
    *origin = (struct origin){(uintptr_t)entry + (offset >= first ? site->patch_offset : 0), 0};
    if (offset >= site->code_size)
        return false;
    if (offset > first && offset + WORD_BYTES == site->code_size)
        origin->address += WORD_BYTES;
    else if (offset > first && word_at(code + first) == A64_PUSH_X16)
        origin->stack_bytes = 16;
    return true;
}

bool arch_stub_origin(uintptr_t pc, const uint8_t *stub, const uint8_t *annex, const uint8_t *entry,
                      const struct order_site *site, const uint8_t *code, struct origin *origin)
{
    uintptr_t offset = pc - (uintptr_t)stub;
    const uint8_t *moved = arch_stub_annex_bytes(site) > 0 ? annex : stub + STUB_RESUME;
    bool is_far = word_at(moved + FAR_JUMP_BYTES - WORD_BYTES) == A64_BR_X16;
    if (!is_far && pc - (uintptr_t)moved < site->code_size)
        return origin_in_moved(pc - (uintptr_t)moved, entry, site, code, origin);
    bool has_pushed = offset < STUB_BYTES && stub_stack_bytes((uint32_t)offset) > 0;
    *origin = (struct origin){(uintptr_t)entry + (offset == 0 ? site->patch_offset : 0), has_pushed ? 16 : 0};
    return true;
}

bool arch_veneer_origin(uint32_t offset, const uint8_t *entry, const struct order_site *site, const uint8_t *code,
                        struct origin *origin)
{
    if (offset >= VENEER_MOVED)
        return origin_in_moved(offset - VENEER_MOVED, entry, site, code, origin);
    *origin = (struct origin){(uintptr_t)entry + (offset < FAR_JUMP_BYTES ? site->patch_offset : 0), 0};
    return true;
}

/* All entries look alike to an unwinder, so any will do. */
struct origin arch_gate_origin(uint32_t offset)
{
    uint32_t stack_bytes = 16;
    if (offset >= GATE_WRAP && offset < GATE_INCREMENT)
        stack_bytes = 0;
    else if (offset > GATE_INCREMENT && offset < GATE_INCREMENT_END - WORD_BYTES)
        stack_bytes = 32;
    return (struct origin){(uintptr_t)arch_trial_bare, stack_bytes};
}

const void *arch_rule_write(struct arch_rule *rule, struct origin origin)
{
    enum {
        DESCRIPTION = 16,
        CFA = 43,
        SP = 48,
        ADDRESS = 53,
        PC_COLUMN = 96, /* libgcc's own for a signal's frame, so that x30 stays what it is */
    };
    /* clang-format off */
    static const uint8_t template[sizeof *rule] = {
        12, 0, 0, 0, 0, 0, 0, 0, 1, 'z', 'S', 0, 4, 0x78, PC_COLUMN, 0, /* the common entry: a signal's frame */
        [DESCRIPTION] = 44, 0, 0, 0, 20, 0, 0, 0,                       /* libgcc is told the range in another way */
        [CFA - 2] = 0x0c, 31, 0,                                        /* def_cfa sp */
        0x16, 31, 2, 0x8f, [SP] = 0,                                    /* val_expression sp: breg31 */
        0x16, PC_COLUMN, 9, 0x0e,                                       /* val_expression pc: const8u */
    };
    /* clang-format on */
    uint8_t *bytes = (uint8_t *)rule;
    bytes_copy(bytes, template, sizeof template);
    bytes[CFA] = (uint8_t)(origin.stack_bytes + 4); /* unlike any other frame's, as for thunks */
    bytes[SP] = (uint8_t)origin.stack_bytes;
    bytes_copy(bytes + ADDRESS, &origin.address, sizeof origin.address);
    return bytes + DESCRIPTION;
}
