#include "agent/core/system.h"

#include <errno.h>
#include <linux/futex.h>
#include <signal.h>

/* Newer than some C libraries' headers. */
enum {
    ADVICE_WIPE_ON_FORK = 18,
    ADVICE_POPULATE_WRITE = 23,
};

void *system_map(void *address, size_t bytes, int protection, int flags, int fd, uint64_t offset)
{
    flags |= fd < 0 ? MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE : MAP_SHARED;
    long result = SYSTEM(SYS_mmap, address, bytes, protection, flags, fd, offset);
    return result < 0 ? NULL : (void *)result;
}

void system_unmap(const void *address, size_t bytes)
{
    SYSTEM(SYS_munmap, address, bytes);
}

bool system_protect(const void *address, size_t bytes, int protection)
{
    uintptr_t start = page_floor((uintptr_t)address);
    return SYSTEM(SYS_mprotect, start, page_ceiling((uintptr_t)address + bytes) - start,
                  protection & ARCH_PROTECTIONS) == 0;
}

void system_populate(const void *address, size_t bytes)
{
    uintptr_t start = page_floor((uintptr_t)address);
    SYSTEM(SYS_madvise, start, page_ceiling((uintptr_t)address + bytes) - start, ADVICE_POPULATE_WRITE);
}

void system_mark_alive(uint64_t *page)
{
    SYSTEM(SYS_madvise, page, ARCH_PAGE_BYTES, ADVICE_WIPE_ON_FORK);
    SHARED_STORE(*page, UINT64_MAX);
}

/* The kernel reads the new mask before it rejects the operation, so the error tells without any effect. */
bool system_is_readable(uintptr_t address)
{
    return address >= ARCH_PAGE_BYTES &&
           SYSTEM(SYS_rt_sigprocmask, -1, address & ~(uintptr_t)7, NULL, sizeof(uint64_t)) == -EINVAL;
}

/* Has the kernel add 0 to the word, and wake nobody. */
bool system_is_writable(uintptr_t address)
{
    static uint32_t nobody;
    return SYSTEM(SYS_futex, &nobody, FUTEX_WAKE_OP_PRIVATE, 0, 0, address & ~(uintptr_t)3,
                  FUTEX_OP(FUTEX_OP_ADD, 0, FUTEX_OP_CMP_EQ, 0)) >= 0;
}

uint64_t system_block_signals(void)
{
    uint64_t all = UINT64_MAX, before = 0;
    SYSTEM(SYS_rt_sigprocmask, SIG_SETMASK, &all, &before, sizeof all);
    return before;
}

void system_restore_signals(uint64_t mask)
{
    SYSTEM(SYS_rt_sigprocmask, SIG_SETMASK, &mask, NULL, sizeof mask);
}

bool system_on_signal_stack(uintptr_t *low, uintptr_t *high)
{
    stack_t stack = {0};
    SYSTEM(SYS_sigaltstack, NULL, &stack);
    *low = (uintptr_t)stack.ss_sp;
    *high = *low + stack.ss_size;
    return (stack.ss_flags & SS_ONSTACK) != 0;
}

void bytes_copy(void *to, const void *from, size_t count)
{
    size_t i = 0;
    for (; i + 8 <= count; i += 8)
        *(volatile unaligned_uint64 *)((uint8_t *)to + i) = *(const unaligned_uint64 *)((const uint8_t *)from + i);
    for (; i < count; i++)
        ((volatile uint8_t *)to)[i] = ((const uint8_t *)from)[i];
}

bool bytes_equal(const void *a, const void *b, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        if (((const uint8_t *)a)[i] != ((const uint8_t *)b)[i])
            return false;
    }
    return true;
}

size_t text_length(const char *text)
{
    size_t length = 0;
    while (text[length] != '\0')
        length++;
    return length;
}

const char *environment_find(char *const *environment, const char *name)
{
    size_t length = text_length(name);
    for (; *environment != NULL; environment++) {
        if (bytes_equal(*environment, name, length) && (*environment)[length] == '=')
            return *environment + length + 1;
    }
    return NULL;
}

/* Compilers copy and clear structs by calling these. They are local to the agent, in place of libc's. */
void *memcpy(void *to, const void *from, size_t count);
void *memset(void *to, int value, size_t count);

HIDDEN void *memcpy(void *to, const void *from, size_t count)
{
    bytes_copy(to, from, count);
    return to;
}

HIDDEN void *memset(void *to, int value, size_t count)
{
    for (size_t i = 0; i < count; i++)
        ((volatile uint8_t *)to)[i] = (uint8_t)value;
    return to;
}
