/* The inline half of arch.h for x86-64. */
#ifndef SONDE_AGENT_ARCH_X86_64_MACHINE_H
#define SONDE_AGENT_ARCH_X86_64_MACHINE_H

#include "shm/stub.h"

#include <stdbool.h>
#include <stdint.h>

#define ARCH_PAGE_BYTES ((uintptr_t)4096)
#define ARCH_PROTECTIONS (~0)
#define ARCH_REACH_BYTES ((uintptr_t)0x7ff00000)
#define ARCH_VENEER_REACH_BYTES ((uintptr_t)0)

enum {
    ARCH_GATE_BYTES = 32,
    ARCH_SEARCH_STEP_BYTES = 16 << 20,
    ARCH_TRIAL_CALLS = 64,
    ARCH_HAS_LINK_REGISTER = 0,
    ARCH_FIRST_THUNK = 1,
    METHOD_THUNK_BYTES = 10,
};

/* As entry.S pushes them. Arguments beyond the sixth follow the return address. */
struct registers {
    uint64_t r11, r10, r9, r8, rdi, rsi, rdx, rcx, rax;
    uint64_t return_address;
};

/* Room for the state up to AVX-512's. */
struct arch_save_area {
    uint8_t bytes[2752];
} __attribute__((aligned(64)));

struct arch_rule {
    uint64_t words[8];
};

typedef int32_t unaligned_int32 __attribute__((aligned(1), may_alias));
typedef uint64_t unaligned_uint64 __attribute__((aligned(1), may_alias));

static inline long arch_syscall(long number, long a, long b, long c, long d, long e, long f)
{
    register long r10 __asm__("r10") = d;
    register long r8 __asm__("r8") = e;
    register long r9 __asm__("r9") = f;
    long result;
    __asm__ volatile("syscall"
                     : "=a"(result)
                     : "a"(number), "D"(a), "S"(b), "d"(c), "r"(r10), "r"(r8), "r"(r9)
                     : "rcx", "r11", "memory");
    return result;
}

static inline uint64_t arch_argument(const struct registers *registers, unsigned index)
{
    const uint64_t first[] = {registers->rdi, registers->rsi, registers->rdx,
                              registers->rcx, registers->r8,  registers->r9};
    return index < 6 ? first[index] : ((const uint64_t *)(registers + 1))[index - 6];
}

static inline uint64_t arch_result(const struct registers *registers)
{
    return registers->rax;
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
    return (uintptr_t)&registers->return_address;
}

static inline uintptr_t arch_frame_return_address(uintptr_t address)
{
    return *(const uintptr_t *)address;
}

static inline bool arch_is_signal_return(uintptr_t address)
{
    (void)address;
    return false;
}

/* glibc keeps the stack pointer in word 6, scrambled with a key from the thread's descriptor. */
static inline uintptr_t arch_jump_frame_address(const uint64_t *buffer)
{
    uint64_t key;
    __asm__("mov %%fs:0x30, %0" : "=r"(key));
    return ((buffer[6] >> 17 | buffer[6] << 47) ^ key) - 8;
}

static inline bool arch_is_like_mapping(uint64_t word)
{
    return (word >> 44) - 5 < 3;
}

static inline void arch_increment(uint64_t *counter) // NOLINT(readability-non-const-parameter): the assembly writes it
{
    __asm__("incq %0" : "+m"(*counter));
}

static inline void arch_prefetch_for_writing(const void *place)
{
    __asm__("prefetchw %0" : : "m"(*(const uint8_t *)place));
}

/* A wrapper's words are the six argument registers, %rax, the return address, and the arguments on the stack. */
enum {
    ARCH_REGISTER_ARGUMENTS = 6,
    ARCH_RETURN_WORD = 7,
};

static inline unsigned arch_argument_word(unsigned index)
{
    return index < 6 ? index : index + 2;
}

static inline unsigned arch_word_argument(unsigned word)
{
    return word < 6 ? word : word - 2;
}

static inline __attribute__((always_inline)) uint64_t arch_call_with(const void *code, const uint64_t *words,
                                                                     unsigned count)
{
    typedef uint64_t function(uint64_t, ...);
    const uint64_t *w = words;
    if (count <= 6)
        return ((function *)code)(w[0], w[1], w[2], w[3], w[4], w[5]);
    if (count <= 8)
        return ((function *)code)(w[0], w[1], w[2], w[3], w[4], w[5], w[8], w[9]);
    return ((function *)code)(w[0], w[1], w[2], w[3], w[4], w[5], w[8], w[9], w[10], w[11], w[12], w[13], w[14], w[15],
                              w[16], w[17]);
}

static inline __attribute__((always_inline)) void arch_copy_ints(void *to, const void *from, uintptr_t bytes)
{
    typedef struct {
        uint8_t bytes[16];
    } __attribute__((may_alias)) vector;
    uintptr_t done = 0;
    for (; done + sizeof(vector) <= bytes; done += sizeof(vector))
        __asm__("movups %1, %%xmm15; movups %%xmm15, %0"
                : "=m"(*(vector *)((uint8_t *)to + done))
                : "m"(*(const vector *)((const uint8_t *)from + done)));
    if (bytes & 8)
        *(unaligned_uint64 *)((uint8_t *)to + done) = *(const unaligned_uint64 *)((const uint8_t *)from + done);
    if (bytes & 4)
        *(unaligned_int32 *)((uint8_t *)to + bytes - 4) = *(const unaligned_int32 *)((const uint8_t *)from + bytes - 4);
}

static inline void arch_code_written(const void *code, uintptr_t bytes)
{
    (void)code;
    (void)bytes;
}

static inline uint64_t *arch_stub_control(uintptr_t resume)
{
    uintptr_t field = resume - STUB_RESUME + STUB_CONTROL_FIELD;
    return (uint64_t *)(field + 4 + (uintptr_t)(intptr_t) * (const unaligned_int32 *)field);
}

#endif
