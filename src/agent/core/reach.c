#include "agent/core/reach.h"

/* Emulators refuse to duplicate a mapping. They do lengthen one, so there is a spare of the file's first page. */
static uint8_t *spare;
static bool is_busy;

void reach_prepare(int fd)
{
    if (spare != NULL)
        system_unmap(spare, ARCH_PAGE_BYTES);
    is_busy = false;
    spare = fd >= 0 ? system_map(NULL, ARCH_PAGE_BYTES, PROT_READ | PROT_WRITE, 0, fd, 0) : NULL;
    if (spare != NULL)
        SYSTEM(SYS_madvise, spare, ARCH_PAGE_BYTES, MADV_DONTDUMP);
}

static void *lengthen_spare(uint64_t offset, size_t bytes)
{
    uint64_t mask = system_block_signals();
    while (__atomic_test_and_set(&is_busy, __ATOMIC_ACQUIRE))
        SYSTEM(SYS_sched_yield);
    long start = spare != NULL ? SYSTEM(SYS_mremap, spare, ARCH_PAGE_BYTES, offset + bytes, MREMAP_MAYMOVE) : -1;
    if (start >= 0) {
        spare = (uint8_t *)start;
        system_unmap(spare + ARCH_PAGE_BYTES, offset - ARCH_PAGE_BYTES);
    }
    __atomic_clear(&is_busy, __ATOMIC_RELEASE);
    system_restore_signals(mask);
    return start >= 0 ? (uint8_t *)start + offset : NULL;
}

void *reach_map(const void *known, uint64_t known_offset, uint64_t offset, size_t bytes)
{
    uint64_t skipped = offset - known_offset;
    long start = SYSTEM(SYS_mremap, known, 0, skipped + bytes, MREMAP_MAYMOVE);
    if (start < 0)
        return lengthen_spare(offset, bytes);
    system_unmap((void *)start, skipped);
    return (uint8_t *)start + skipped;
}
