/* The processor's constant-rate clock, in which agent and monitor keep all their times. */
#ifndef SONDE_SHM_TICKS_H
#define SONDE_SHM_TICKS_H

#include <stdint.h>

#if defined(__x86_64__)
static inline uint64_t ticks_now(void)
{
    uint32_t low, high;
    __asm__ volatile("rdtsc" : "=a"(low), "=d"(high));
    return (uint64_t)high << 32 | low;
}
#elif defined(__aarch64__)
/*
 * The counter runs at anything from 24 MHz to 1 GHz. It is scaled to between 2.1 and 4.3 GHz, so that the constants and
 * costs that are in whole ticks mean what they do elsewhere. Without the barrier it could be read early.
 */
static inline uint64_t ticks_now(void)
{
    static uint32_t known_scale;
    uint64_t count, scale = __atomic_load_n(&known_scale, __ATOMIC_RELAXED);
    if (__builtin_expect(scale == 0, 0)) {
        uint64_t hertz;
        __asm__("mrs %0, cntfrq_el0" : "=r"(hertz));
        scale = (uint32_t)hertz != 0 ? 1U << __builtin_clz((uint32_t)hertz) : 1;
        __atomic_store_n(&known_scale, (uint32_t)scale, __ATOMIC_RELAXED);
    }
    __asm__ volatile("isb; mrs %0, cntvct_el0" : "=r"(count));
    return count * scale;
}
#else
#error "no clock for this architecture"
#endif

#endif
