/* Unwinding from within a stub, by pretending that the thread is at the matching instruction of the function. */
#include "agent/arch/arch.h"
#include "agent/core/system.h"

/* How the planner moves a call: the steps that push its return address, and the stack that each starts with. */
static const uint8_t moved_call[] = {0xe8, 1, 0, 0, 0, 0xcc, 0x50};
static const struct {
    uint8_t offset, stack_bytes;
} moved_call_steps[] = {{0, 0}, {6, 8}, {7, 16}, {14, 16}, {19, 16}, {20, 8}};

static bool origin_in_call(uint32_t offset, struct origin *origin)
{
    for (size_t i = 0; i < sizeof moved_call_steps / sizeof *moved_call_steps; i++) {
        origin->stack_bytes = moved_call_steps[i].stack_bytes;
        if (moved_call_steps[i].offset == offset)
            return true;
    }
    return false;
}

/* Moved code is the original, byte for byte, except in relative addresses, widened branches and a last call. */
static bool origin_in_moved(uint32_t offset, const uint8_t *entry, const struct order_site *site, const uint8_t *code,
                            struct origin *origin)
{
    for (uint32_t moved = 0, original = 0; moved <= offset && offset < site->code_size;) {
        *origin = (struct origin){(uintptr_t)entry + original, 0};
        if (moved == offset)
            return true;
        if (site->code_size - moved > sizeof moved_call && bytes_equal(code + moved, moved_call, sizeof moved_call))
            return origin_in_call(offset - moved, origin);

        uint8_t byte = original < ORDER_PATCH_BYTES ? site->original[original] : entry[original];
        uint32_t step = site->fixups >> moved & 1 ? 4 : 1;
        if (step == 4 || code[moved] == byte) {
            moved += step;
            original += step;
        } else if (code[moved] == 0x0f && (byte & 0xf0) == 0x70) {
            moved += 6;
            original += 2;
        } else {
            break;
        }
    }
    return false;
}

bool arch_stub_origin(uintptr_t pc, const uint8_t *stub, const uint8_t *annex, const uint8_t *entry,
                      const struct order_site *site, const uint8_t *code, struct origin *origin)
{
    uintptr_t offset = pc - (uintptr_t)stub;
    if (offset >= STUB_BYTES)
        return origin_in_moved((uint32_t)(pc - (uintptr_t)annex), entry, site, code, origin);
    int stack_bytes = stub_stack_bytes((uint32_t)offset);
    if (stack_bytes < 0 && site->is_wrapped)
        stack_bytes = offset == STUB_WRAP ? 0 : 8;
    if (stack_bytes < 0)
        return origin_in_moved((uint32_t)offset - STUB_RESUME, entry, site, code, origin);
    *origin = (struct origin){(uintptr_t)entry, (uint32_t)stack_bytes};
    return true;
}

/* There are none. */
bool arch_veneer_origin(uint32_t offset, const uint8_t *entry, const struct order_site *site, const uint8_t *code,
                        struct origin *origin)
{
    return origin_in_moved(offset, entry, site, code, origin);
}

/* All entries look alike to an unwinder, so any will do. */
struct origin arch_gate_origin(uint32_t offset)
{
    (void)offset;
    return (struct origin){(uintptr_t)arch_trial_bare, 8};
}

const void *arch_rule_write(struct arch_rule *rule, struct origin origin)
{
    enum {
        DESCRIPTION = 16,
        CFA = 43,
        RSP = 48,
        ADDRESS = 53
    };
    /* clang-format off */
    static const uint8_t template[sizeof *rule] = {
        12, 0, 0, 0, 0, 0, 0, 0, 1, 'z', 'S', 0, 1, 0x78, 16, 0, /* the common entry: a signal's frame */
        [DESCRIPTION] = 44, 0, 0, 0, 20, 0, 0, 0,                /* libgcc is told the range in another way */
        [CFA - 2] = 0x0c, 7, 0,                                  /* def_cfa %rsp */
        0x16, 7, 2, 0x77, [RSP] = 0,                             /* val_expression %rsp: breg7 */
        0x16, 16, 9, 0x0e,                                       /* val_expression pc: const8u */
    };
    /* clang-format on */
    uint8_t *bytes = (uint8_t *)rule;
    bytes_copy(bytes, template, sizeof template);
    bytes[CFA] = (uint8_t)(origin.stack_bytes + 4); /* unlike any other frame's, as for thunks */
    bytes[RSP] = (uint8_t)origin.stack_bytes;
    bytes_copy(bytes + ADDRESS, &origin.address, sizeof origin.address);
    return bytes + DESCRIPTION;
}
