/* The inline half of arch.h for AArch64. */
#ifndef SONDE_AGENT_ARCH_AARCH64_MACHINE_H
#define SONDE_AGENT_ARCH_AARCH64_MACHINE_H

#include "shm/a64.h"
#include "shm/stub.h"

/* What the kernel says of this machine, before any other of the agent's code runs. */
struct arch_host {
    uint64_t saved_vectors; /* first, for vectors.S: bit 0 for SVE and bit 1 for SME, once arch_prepare() has run */
    uint64_t has_atomics;   /* second, for entry.S */
    uintptr_t page_bytes;
    uint64_t pointer_key;
    int protections;
};

extern struct arch_host arch_host __attribute__((visibility("hidden")));

#define ARCH_PAGE_BYTES (arch_host.page_bytes)
#define ARCH_PROTECTIONS (arch_host.protections)
#define ARCH_REACH_BYTES ((uintptr_t)0x7f00000)
#define ARCH_VENEER_REACH_BYTES ((uintptr_t)0xfff00000)

enum {
    ARCH_GATE_BYTES = 64,
    ARCH_SEARCH_STEP_BYTES = 1 << 20,
    ARCH_TRIAL_CALLS = 512, /* the clock may step by 40 ns */
    ARCH_HAS_LINK_REGISTER = 1,
    ARCH_FIRST_THUNK = 8,
    METHOD_THUNK_BYTES = 12,
};

/* As entry.S stores them. Arguments beyond the eighth follow. */
struct registers {
    uint64_t x[16];
    uint64_t resume, unused;
    uint64_t flags, return_address;
    uint64_t x16, x17;
};

/* Room for the control registers, and for SVE's 32 vectors and 16 predicates at their longest. */
struct arch_save_area {
    uint8_t bytes[64 + 34 * 256];
} __attribute__((aligned(64)));

struct arch_rule {
    uint64_t words[8];
};

typedef int32_t unaligned_int32 __attribute__((aligned(1), may_alias));
typedef uint64_t unaligned_uint64 __attribute__((aligned(1), may_alias));

long arch_syscall(long number, long a, long b, long c, long d, long e, long f) __attribute__((visibility("hidden")));

static inline uint64_t arch_argument(const struct registers *registers, unsigned index)
{
    return index < 8 ? registers->x[index] : ((const uint64_t *)(registers + 1))[index - 8];
}

static inline uint64_t arch_result(const struct registers *registers)
{
    return registers->x[0];
}

static inline uintptr_t arch_return_address(const struct registers *registers)
{
    return registers->return_address;
}

static inline void arch_set_return_address(struct registers *registers, uintptr_t address)
{
    registers->return_address = address;
}

static inline uintptr_t arch_frame_address(const struct registers *registers)
{
    return (uintptr_t)(registers + 1);
}

static inline uintptr_t arch_frame_return_address(uintptr_t address)
{
    return *(const uintptr_t *)address & ((UINT64_C(1) << 48) - 1);
}

/* mov x8, #139 */
static inline bool arch_is_signal_return(uintptr_t address)
{
    return address % 4 == 0 && *(const uint32_t *)address == 0xd2801168;
}

/* glibc keeps the stack pointer in word 13, scrambled with a key. */
static inline uintptr_t arch_jump_frame_address(const uint64_t *buffer)
{
    return buffer[13] ^ arch_host.pointer_key;
}

/* With 47 or 48 address bits, or with 39. */
static inline bool arch_is_like_mapping(uint64_t word)
{
    return (word >> 44) - 5 < 11 || (word >> 36) - 5 < 3;
}

static inline void arch_increment(uint64_t *counter) // NOLINT(readability-non-const-parameter): the builtin writes it
{
    __atomic_fetch_add(counter, 1, __ATOMIC_RELAXED);
}

static inline void arch_prefetch_for_writing(const void *place)
{
    __builtin_prefetch(place, 1);
}

/* A wrapper's words are x0 to x7, x8 (where a large result goes), the return address, and the stack's arguments. */
enum {
    ARCH_REGISTER_ARGUMENTS = 8,
    ARCH_RETURN_WORD = 9,
};

static inline unsigned arch_argument_word(unsigned index)
{
    return index < 8 ? index : index + 2;
}

static inline unsigned arch_word_argument(unsigned word)
{
    return word < 8 ? word : word - 2;
}

/* C has no way to pass x8. */
uint64_t arch_call_with_8(const void *code, const uint64_t *words) __attribute__((visibility("hidden")));
uint64_t arch_call_with_16(const void *code, const uint64_t *words) __attribute__((visibility("hidden")));

static inline __attribute__((always_inline)) uint64_t arch_call_with(const void *code, const uint64_t *words,
                                                                     unsigned count)
{
    return count <= 8 ? arch_call_with_8(code, words) : arch_call_with_16(code, words);
}

static inline __attribute__((always_inline)) void arch_copy_ints(void *to, const void *from, uintptr_t bytes)
{
    uintptr_t done = 0;
    for (; done + 8 <= bytes; done += 8)
        *(volatile unaligned_uint64 *)((uint8_t *)to + done) =
            *(const unaligned_uint64 *)((const uint8_t *)from + done);
    if (bytes & 4)
        *(unaligned_int32 *)((uint8_t *)to + done) = *(const unaligned_int32 *)((const uint8_t *)from + done);
}

static inline uint64_t *arch_stub_control(uintptr_t resume)
{
    const uint32_t *load = (const uint32_t *)(resume - STUB_RESUME + STUB_CONTROL);
    uint32_t page = load[0] | A64_ADRP; /* as it is, which spares a64_target() the other cases */
    return (uint64_t *)a64_target(page & 0xf0ffffff, (uintptr_t)load) + a64_bits(load[1], 10, 12);
}

/* The processor fetches instructions from a cache of its own, which a store does not reach. */
void arch_code_written(const void *code, uintptr_t bytes);

#endif
