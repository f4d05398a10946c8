/* The machine code of stubs, veneers and patches. */
#include "agent/arch/aarch64/stubs.h"

#include "agent/core/system.h"

void arch_enter(void) __attribute__((visibility("hidden")));
void arch_wrap(void) __attribute__((visibility("hidden")));

uintptr_t arch_thunk_returns[THUNKS_MAX];
uint64_t arch_trial_control;

enum {
    X16 = 16,
    INLINE_CODE_MAX = STUB_SLOW - STUB_RESUME,
    AUTHENTICATES = 0x80, /* what turns paciasp and pacibsp into autiasp and autibsp */
};

#define A64_RET 0xd65f03c0U
#define TO_SLOW(reg, offset) (0xb6f80000U | (STUB_SLOW - (offset)) / 4 << 5 | (reg)) /* tbz reg, #63, slow */

/* It leaves the flags alone. A signal could come between a load and a store, so the increment is atomic. */
// clang-format off
static const uint32_t stub_template[STUB_BYTES / WORD_BYTES] = {
    A64_NOP,                                   /* or autiasp, if the function has signed its return address */
    A64_NOP,                                   /* the switch: or b resume */
    0xa9bf47f0,                                /* stp x16, x17, [sp, #-16]! */
    A64_ADRP | X16, 0xf9400210,                /* ldr x16, alive */
    TO_SLOW(16, STUB_ALIVE + 8),
    0xd53bd051,                                /* mrs x17, tpidr_el0 */
    0xd2800010, 0xf2a00010,                    /* mov x16, #counter_base */
    0xf8706a31,                                /* ldr x17, [x17, x16] */
    TO_SLOW(17, STUB_BASE + 16),
    A64_ADRP | X16, 0xf9400210,                /* ldr x16, control */
    TO_SLOW(16, STUB_CONTROL + 8),
    0x8b110210,                                /* add x16, x16, x17 */
    0xd2800031, 0xf831021f,                    /* mov x17, #1; stadd x17, [x16] */
    0xa8c147f0,                                /* ldp x16, x17, [sp], #16 */
    [STUB_SLOW / WORD_BYTES] =                 /* resume: the moved code, or a jump to it */
    0x10ffff90,                                /* slow: adr x16, resume */
    A64_B,                                     /* b gate */
};

static const uint32_t gate_template[GATE_TARGETS / WORD_BYTES] = {
    0x58000011 | (GATE_TARGETS - GATE_ENTER) / 4 << 5,    0xd61f0220, /* ldr x17, arch_enter; br x17 */
    0x58000011 | (GATE_TARGETS + 8 - GATE_WRAP) / 4 << 5, 0xd61f0220, /* ldr x17, arch_wrap; br x17 */
    0xa9bf07e0,                                /* stp x0, x1, [sp, #-16]!: the increment, before Armv8.1 */
    0xc85f7e00, 0x91000400, 0xc8017e00,        /* 1: ldxr x0, [x16]; add x0, x0, #1; stxr w1, x0, [x16] */
    0x35ffffa1,                                /* cbnz w1, 1b */
    0xa8c107e0, 0xd61f0220,                    /* ldp x0, x1, [sp], #16; br x17 */
};
// clang-format on

static uint32_t *word_of(uint8_t *code, unsigned offset)
{
    return (uint32_t *)(code + offset);
}

static bool write_jump(uint32_t *word, const void *target)
{
    *word = A64_B;
    return a64_aim(word, (uintptr_t)word, (uintptr_t)target);
}

/* Completes an adrp and the ldr after it. */
static bool aim_load(uint32_t *words, const uint64_t *target)
{
    words[1] |= (uint32_t)((uintptr_t)target & 0xfff) / 8 << 10;
    return a64_aim(words, (uintptr_t)words, (uintptr_t)target);
}

/* Into x16, in two instructions. */
static bool write_address(uint32_t *words, const void *target)
{
    words[0] = A64_ADRP | X16;
    words[1] = a64_add_offset(X16, (uintptr_t)target);
    return a64_aim(words, (uintptr_t)words, (uintptr_t)target);
}

/* As in a linker's veneer, this changes x16, which the calling convention allows ahead of a function's entry. */
static bool write_far_jump(uint32_t *words, const void *target)
{
    words[2] = A64_BR_X16;
    return write_address(words, target);
}

static bool write_moved(uint8_t *moved, const uint8_t *entry, const struct order_site *site, const uint8_t *code)
{
    bool fits = true;
    for (unsigned at = 0; at < site->code_size; at += WORD_BYTES) {
        uint32_t *word = word_of(moved, at);
        *word = word_at(code + at);
        if (site->fixups >> at & 1)
            fits &= a64_aim(word, (uintptr_t)word, a64_target(*word, (uintptr_t)entry + at));
    }
    return fits;
}

void arch_gate_write(uint8_t *gate)
{
    const uintptr_t targets[] = {(uintptr_t)arch_enter, (uintptr_t)arch_wrap};
    bytes_copy(gate, gate_template, sizeof gate_template);
    bytes_copy(gate + GATE_TARGETS, targets, sizeof targets);
}

uint32_t arch_stub_annex_bytes(const struct order_site *site)
{
    if (!site->is_wrapped && site->code_size <= INLINE_CODE_MAX)
        return 0;
    return site->code_size > FAR_JUMP_BYTES ? site->code_size : FAR_JUMP_BYTES;
}

uint32_t arch_veneer_bytes(const struct order_site *site)
{
    return VENEER_MOVED + site->code_size;
}

static bool write_counting(uint8_t *stub, const struct stub_context *context, const uint64_t *control)
{
    uintptr_t thread_pointer;
    __asm__("mrs %0, tpidr_el0" : "=r"(thread_pointer));
    uintptr_t base = (uintptr_t)context->counter_base - thread_pointer;
    *word_of(stub, STUB_BASE + 4) |= (uint32_t)(base & 0xffff) << 5;
    *word_of(stub, STUB_BASE + 8) |= (uint32_t)(base >> 16 & 0xffff) << 5;
    bool fits = base <= UINT32_MAX;
    fits &= aim_load(word_of(stub, STUB_ALIVE), context->alive);
    fits &= aim_load(word_of(stub, STUB_CONTROL), control);
    if (!arch_host.has_atomics) {
        *word_of(stub, STUB_INCREMENT) = 0x10000051; /* adr x17, the ldp */
        fits &= write_jump(word_of(stub, STUB_INCREMENT + 4), context->gate + GATE_INCREMENT);
    }
    if (!write_jump(word_of(stub, STUB_SLOW + 4), (const void *)arch_enter))
        fits &= write_jump(word_of(stub, STUB_SLOW + 4), context->gate + GATE_ENTER);
    return fits;
}

bool arch_stub_write(uint8_t *stub, uint8_t *annex, const struct stub_context *context, const uint64_t *control,
                     const uint8_t *entry, const struct order_site *site, const uint8_t *code)
{
    bytes_copy(stub, stub_template, sizeof stub_template);
    if (site_signs(site, entry))
        *word_of(stub, 0) = word_at(entry) | AUTHENTICATES;
    bool fits = write_counting(stub, context, control);

    uint8_t *moved = stub + STUB_RESUME, *veneer = context->veneer;
    if (arch_stub_annex_bytes(site) > 0) {
        fits &= write_jump(word_of(moved, 0), annex);
        moved = annex;
    }
    if (veneer != NULL) {
        fits &= write_far_jump(word_of(veneer, 0), stub);
        *word_of(veneer, FAR_JUMP_BYTES) = A64_BTI_C;
        fits &= write_far_jump(word_of(moved, 0), veneer + FAR_JUMP_BYTES);
        moved = veneer + VENEER_MOVED;
    }
    return write_moved(moved, entry, site, code) && fits;
}

void arch_stub_wrap(uint8_t *stub, const void *wrapped, const struct stub_context *context)
{
    uint32_t *words = word_of(stub, STUB_RESUME);
    write_address(words, wrapped);
    if (!write_jump(words + 2, (const void *)arch_wrap))
        write_jump(words + 2, context->gate + GATE_WRAP);
}

/* Settled calls take the tuner's own short way. */
void arch_stub_guard(uint8_t *stub, uint8_t *place, // NOLINT(readability-non-const-parameter): others write them
                     const struct tuned_function *function, void *const *home)
{
    (void)stub;
    (void)place;
    (void)function;
    (void)home;
}

/* A first instruction that does nothing is passed over. */
static uint32_t patch_for(const uint8_t *place, const uint8_t *stub)
{
    uint32_t jump = A64_B;
    a64_aim(&jump, (uintptr_t)place, (uintptr_t)stub + (word_at(stub) == A64_NOP ? WORD_BYTES : 0));
    return jump;
}

static void replace(uint8_t *place, uint32_t word)
{
    __atomic_store_n(word_of(place, 0), word, __ATOMIC_RELAXED);
    arch_code_written(place, WORD_BYTES);
}

void arch_patch(uint8_t *place, const uint8_t *stub)
{
    replace(place, patch_for(place, stub));
}

bool arch_is_patched(const uint8_t *place, const uint8_t *stub)
{
    return word_at(place) == patch_for(place, stub);
}

/* Under another thread, the architecture allows only a few instructions to replace each other, such as b and nop. */
bool arch_can_unpatch(const uint8_t *place)
{
    (void)place;
    return false;
}

void arch_unpatch(uint8_t *place, const uint8_t *original)
{
    replace(place, word_at(original));
}

void arch_stub_bypass(uint8_t *stub)
{
    replace(stub + STUB_SWITCH, A64_B | (STUB_RESUME - STUB_SWITCH) / WORD_BYTES);
}

bool arch_describe_empty_function(const uint8_t *entry, struct order_site *site, const uint8_t **code)
{
    static const uint32_t just_return = A64_RET;
    site->patch_offset = word_at(entry) == A64_BTI_C ? WORD_BYTES : 0;
    uint32_t word = word_at(entry + site->patch_offset);
    /* Unoptimised, it starts with a nop. Anything else may be a debugger's breakpoint. */
    if (word != A64_RET && !(word == A64_NOP && word_at(entry + site->patch_offset + WORD_BYTES) == A64_RET))
        return false;
    bytes_copy(site->original, &word, sizeof word);
    site->code_size = sizeof just_return;
    site->fixups = 0;
    *code = (const uint8_t *)&just_return;
    return true;
}
