/* The machine code of stubs and patches. */
#include "agent/arch/arch.h"
#include "agent/core/system.h"

#include <cpuid.h>

void arch_enter(void) __attribute__((visibility("hidden")));
void arch_wrap(void) __attribute__((visibility("hidden")));
extern uint64_t arch_thunk_cfa_bias __attribute__((visibility("hidden")));

uintptr_t arch_thunk_returns[THUNKS_MAX];
uint64_t arch_trial_control;
static bool has_xsave;

enum {
    OPCODE_JUMP = 0xe9,
    OPCODE_SHORT_JUMP = 0xeb,
    OPCODE_RETURN = 0xc3,
    INLINE_CODE_MAX = STUB_SLOW - STUB_RESUME,
};

/* A counted call runs seven instructions here, and the two jumps that bring it in and back: about 1 ns. */
// clang-format off
static const uint8_t stub_template[STUB_BYTES] = {
    0x50,                                            /* push %rax */
    0x48, 0x8b, 0x05, 0, 0, 0, 0,                    /* mov control(%rip), %rax */
    0x48, 0x23, 0x05, 0, 0, 0, 0,                    /* and alive(%rip), %rax */
    0x64, 0x48, 0x03, 0x04, 0x25, 0, 0, 0, 0,        /* add %fs:counter_base, %rax */
    0x73, STUB_SLOW - 26,                            /* jnc slow */
    0x48, 0xff, 0x00,                                /* incq (%rax) */
    0x58,                                            /* pop %rax */
    [STUB_SLOW] =                                    /* resume: the moved code, or a jump to it */
    0x48, 0x8d, 0x05, 256 + STUB_RESUME - 59, 0xff, 0xff, 0xff, /* slow: lea resume(%rip), %rax */
    OPCODE_JUMP, 0, 0, 0, 0,                         /* jmp gate */
};
// clang-format on

static bool write_int32(uint8_t *field, intptr_t value)
{
    *(unaligned_int32 *)field = (int32_t)value;
    return value == (int32_t)value;
}

static bool write_relative(uint8_t *field, const void *target)
{
    return write_int32(field, (intptr_t)target - (intptr_t)(field + 4));
}

void arch_thunks_suit_libgcc(bool libgcc)
{
    arch_thunk_cfa_bias = libgcc ? 4 : 0;
}

bool arch_has_shadow_stack(void)
{
    uint64_t pointer = 0;
    __asm__ volatile(".byte 0xf3, 0x48, 0x0f, 0x1e, 0xc8" : "+a"(pointer)); /* rdsspq %rax; else a no-op */
    return pointer != 0;
}

void arch_prepare(void)
{
    unsigned eax, ebx, ecx, edx;
    __cpuid(1, eax, ebx, ecx, edx);
    has_xsave = (ecx & bit_OSXSAVE) != 0;
}

__attribute__((force_align_arg_pointer)) void arch_call_preserving(void (*function)(void), struct arch_save_area *area)
{
    const unsigned vector_state = 0xe7;
    if (has_xsave)
        __asm__ volatile("xsave64 %0" : "+m"(*area) : "a"(vector_state), "d"(0) : "memory");
    else
        __asm__ volatile("fxsave64 %0" : "+m"(*area) : : "memory");
    function();
    if (has_xsave)
        __asm__ volatile("xrstor64 %0" : : "m"(*area), "a"(vector_state), "d"(0) : "memory");
    else
        __asm__ volatile("fxrstor64 %0" : : "m"(*area) : "memory");
}

void arch_gate_write(uint8_t *gate)
{
    static const uint8_t jump_indirect[8] = {0xff, 0x25, 2, 0, 0, 0, 0xcc, 0xcc};
    const uintptr_t targets[] = {(uintptr_t)arch_enter, (uintptr_t)arch_wrap};
    for (size_t i = 0; i < 2; i++, gate += ARCH_GATE_BYTES / 2) {
        bytes_copy(gate, jump_indirect, sizeof jump_indirect);
        *(unaligned_uint64 *)(gate + sizeof jump_indirect) = targets[i];
    }
}

uint32_t arch_stub_annex_bytes(const struct order_site *site)
{
    return site->is_wrapped || site->code_size > INLINE_CODE_MAX ? site->code_size : 0;
}

uint32_t arch_veneer_bytes(const struct order_site *site)
{
    (void)site;
    return 0;
}

bool arch_stub_write(uint8_t *stub, uint8_t *annex, const struct stub_context *context, const uint64_t *control,
                     const uint8_t *entry, const struct order_site *site, const uint8_t *code)
{
    uintptr_t thread_pointer;
    __asm__("mov %%fs:0, %0" : "=r"(thread_pointer));

    for (unsigned i = 0; i < STUB_BYTES; i += 8)
        *(unaligned_uint64 *)(stub + i) = *(const unaligned_uint64 *)(stub_template + i);
    bool fits = write_relative(stub + STUB_CONTROL_FIELD, control);
    fits &= write_relative(stub + STUB_ALIVE_FIELD, context->alive);
    fits &= write_int32(stub + STUB_BASE_FIELD, (intptr_t)((uintptr_t)context->counter_base - thread_pointer));
    if (!write_relative(stub + STUB_GATE_FIELD, (const void *)arch_enter))
        fits &= write_relative(stub + STUB_GATE_FIELD, context->gate);

    uint8_t *moved = stub + STUB_RESUME;
    if (arch_stub_annex_bytes(site) > 0) {
        moved[0] = OPCODE_JUMP;
        fits &= write_relative(moved + 1, annex);
        moved = annex;
    }
    for (unsigned i = 0; i < site->code_size; i++)
        moved[i] = code[i];
    for (uint64_t fixups = site->fixups; fixups != 0; fixups &= fixups - 1) {
        unsigned at = (unsigned)__builtin_ctzll(fixups);
        fits &= write_int32(moved + at, *(const unaligned_int32 *)(code + at) + ((intptr_t)entry - (intptr_t)moved));
    }
    return fits;
}

void arch_stub_wrap(uint8_t *stub, const void *wrapped, const struct stub_context *context)
{
    /* push %rax; lea wrapped(%rip), %rax; jmp arch_wrap */
    static const uint8_t code[] = {0x50, 0x48, 0x8d, 0x05, 0, 0, 0, 0, OPCODE_JUMP, 0, 0, 0, 0};
    static const uint8_t no_operation[STUB_WRAP - STUB_RESUME] = {0x0f, 0x1f, 0x44, 0, 0};
    bytes_copy(stub + STUB_RESUME, no_operation, sizeof no_operation);
    bytes_copy(stub + STUB_WRAP, code, sizeof code);
    write_relative(stub + STUB_WRAP + 4, wrapped);
    if (!write_relative(stub + STUB_WRAP + 9, (const void *)arch_wrap))
        write_relative(stub + STUB_WRAP + 9, context->gate + ARCH_GATE_BYTES / 2);
}

void arch_patch(uint8_t *place, const uint8_t *stub)
{
    place[0] = OPCODE_JUMP;
    write_relative(place + 1, stub);
}

bool arch_is_patched(const uint8_t *place, const uint8_t *stub)
{
    return place[0] == OPCODE_JUMP && place + ORDER_PATCH_BYTES + *(const unaligned_int32 *)(place + 1) == stub;
}

/* Another core fetches an aligned word either before or after a store to it, never half of each. */
bool arch_can_unpatch(const uint8_t *place)
{
    return (uintptr_t)place % 8 + ORDER_PATCH_BYTES <= 8;
}

static void store_within_word(uint8_t *place, const uint8_t *bytes, unsigned count)
{
    uint64_t *word = (uint64_t *)((uintptr_t)place & ~(uintptr_t)7);
    uint64_t value = *word;
    bytes_copy((uint8_t *)&value + (uintptr_t)place % 8, bytes, count);
    __atomic_store_n(word, value, __ATOMIC_SEQ_CST);
}

void arch_unpatch(uint8_t *place, const uint8_t *original)
{
    if (arch_can_unpatch(place))
        store_within_word(place, original, ORDER_PATCH_BYTES);
    else
        bytes_copy(place, original, ORDER_PATCH_BYTES);
}

/* The `mov` is replaced and not the `push` before it, since a thread may be between the two. */
void arch_stub_bypass(uint8_t *stub)
{
    static const uint8_t jump_to_pop[] = {OPCODE_SHORT_JUMP, STUB_POP - (STUB_LOAD + 2)};
    store_within_word(stub + STUB_LOAD, jump_to_pop, sizeof jump_to_pop);
}

/* The length of the alignment filler at BYTES, as far as it matters to a patch; 0 if it is something else. */
static unsigned filler_length(const uint8_t *bytes)
{
    unsigned prefixes = 0;
    while (prefixes < 8 && (bytes[prefixes] == 0x66 || bytes[prefixes] == 0x2e))
        prefixes++;
    bytes += prefixes;
    if (bytes[0] == 0x90 || bytes[0] == 0xcc)
        return prefixes + 1;
    if (bytes[0] == 0x0f && bytes[1] == 0x1f)
        return prefixes + (bytes[2] == 0 ? 3 : 4);
    return 0;
}

uint32_t arch_loader_protection(uintptr_t base)
{
    (void)base;
    return PROT_READ | PROT_EXEC;
}

bool arch_describe_empty_function(const uint8_t *entry, struct order_site *site, const uint8_t **code)
{
    static const uint8_t endbr64[] = {0xf3, 0x0f, 0x1e, 0xfa};
    static const uint8_t just_return[] = {OPCODE_RETURN};

    unsigned length = bytes_equal(entry, endbr64, sizeof endbr64) ? sizeof endbr64 : 0;
    if (entry[length] == 0xf3) /* rep ret */
        length++;
    if (entry[length++] != OPCODE_RETURN) /* a debugger's breakpoint, for one */
        return false;
    while (length < ORDER_PATCH_BYTES) {
        unsigned filler = filler_length(entry + length);
        if (filler == 0)
            return false;
        length += filler;
    }
    bytes_copy(site->original, entry, ORDER_PATCH_BYTES);
    site->code_size = sizeof just_return;
    site->fixups = 0;
    *code = just_return;
    return true;
}
