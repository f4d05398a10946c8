/* What the processor, the kernel and the loader offer. */
#include "agent/arch/arch.h"
#include "agent/core/system.h"

#include <elf.h>
#include <sys/auxv.h>

/* Only since glibc 2.32, whose loader was also the first to guard code. */
extern char __libc_single_threaded __attribute__((weak)); // NOLINT: glibc's name

/* Newer than some C libraries' headers. */
enum {
    HAS_ATOMICS = 1 << 8,
    HAS_SVE = 1 << 22,
    HAS_BTI = 1 << 17, /* these two are in AT_HWCAP2 */
    HAS_SME = 1 << 23,
    PROTECTION_BTI = 0x10,
    SEGMENT_GNU_PROPERTY = 0x6474e553,
    NOTE_HEADER_WORDS = 4,
};

#define PROPERTY_FEATURES 0xc0000000U

struct arch_host arch_host;

__attribute__((constructor(101))) static void learn_host(void)
{
    const uint8_t *random = (const uint8_t *)getauxval(AT_RANDOM);
    bool guards = (getauxval(AT_HWCAP2) & HAS_BTI) != 0 && &__libc_single_threaded != NULL;
    arch_host.page_bytes = getauxval(AT_PAGESZ);
    arch_host.has_atomics = (getauxval(AT_HWCAP) & HAS_ATOMICS) != 0;
    arch_host.pointer_key = random != NULL ? *(const unaligned_uint64 *)(random + 8) : 0;
    arch_host.protections = PROT_READ | PROT_WRITE | PROT_EXEC | (guards ? PROTECTION_BTI : 0);
}

/* No vector is live before this, and the many system calls of the start are quicker without. */
void arch_prepare(void)
{
    arch_host.saved_vectors = (getauxval(AT_HWCAP) & HAS_SVE ? 1 : 0) | (getauxval(AT_HWCAP2) & HAS_SME ? 2 : 0);
}

/* The rule suits libgcc and debuggers alike, and no call is timed under another unwinder. */
void arch_thunks_suit_libgcc(bool libgcc)
{
    (void)libgcc;
}

/* A guarded control stack; or signatures that reach below bit 48, which the thunks' rule would not strip. */
bool arch_has_shadow_stack(void)
{
    const uint64_t widest = (UINT64_C(1) << 48) - 1;
    uint64_t is_unguarded, stripped;
    __asm__ volatile("mov x16, 1; hint 40; mov %0, x16" : "=r"(is_unguarded) : : "x16");         /* chkfeat */
    __asm__ volatile("mov x30, %1; hint 7; mov %0, x30" : "=r"(stripped) : "r"(widest) : "x30"); /* xpaclri */
    return !is_unguarded || stripped != widest;
}

static bool asks_for_guard(const uint32_t *note, size_t words)
{
    for (size_t at = NOTE_HEADER_WORDS; at + 2 < words; at += 2 + ((size_t)note[at + 1] + 7) / 8 * 2) {
        if (note[at] == PROPERTY_FEATURES)
            return (note[at + 2] & 1) != 0;
    }
    return false;
}

uint32_t arch_loader_protection(uintptr_t base)
{
    const Elf64_Ehdr *header = (const Elf64_Ehdr *)base;
    uint32_t protection = PROT_READ | PROT_EXEC;
    for (unsigned i = 0; base != 0 && i < header->e_phnum; i++) {
        const Elf64_Phdr *segment = (const Elf64_Phdr *)(base + header->e_phoff) + i;
        if (segment->p_type == SEGMENT_GNU_PROPERTY &&
            asks_for_guard((const uint32_t *)(base + segment->p_vaddr), segment->p_filesz / sizeof(uint32_t)))
            protection |= PROTECTION_BTI;
    }
    return protection;
}

/* Some processors say that they need neither step. */
void arch_code_written(const void *code, uintptr_t bytes)
{
    enum {
        DATA_IS_COHERENT = 1 << 28,
        INSTRUCTIONS_ARE_COHERENT = 1 << 29,
    };
    static uint64_t caches; /* reading it may trap */
    if (caches == 0)
        __asm__("mrs %0, ctr_el0" : "=r"(caches));
    uintptr_t data_line = (uintptr_t)4 << (caches >> 16 & 15), instruction_line = (uintptr_t)4 << (caches & 15);
    uintptr_t start = (uintptr_t)code, end = start + bytes;
    for (uintptr_t line = start & -data_line; !(caches & DATA_IS_COHERENT) && line < end; line += data_line)
        __asm__ volatile("dc cvau, %0" : : "r"(line) : "memory");
    __asm__ volatile("dsb ish" : : : "memory");
    for (uintptr_t line = start & -instruction_line; !(caches & INSTRUCTIONS_ARE_COHERENT) && line < end;
         line += instruction_line)
        __asm__ volatile("ic ivau, %0" : : "r"(line) : "memory");
    __asm__ volatile("dsb ish; isb" : : : "memory");
}
