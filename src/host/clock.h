/* Relating ticks (shm/ticks.h) to nanoseconds, and to the clock on which the kernel stamps samples. */
#ifndef SONDE_HOST_CLOCK_H
#define SONDE_HOST_CLOCK_H

#include <stdint.h>
#include <time.h>

struct clock_reading {
    uint64_t ticks;
    int64_t raw_ns;
};

struct tick_clock {
    struct clock_reading first, latest;
    double ns_per_tick;
    int64_t start_unix_ns;
    int64_t namespace_offset_ns; /* what a time namespace adds to our readings and not to the kernel's */
};

int64_t clock_read_ns(clockid_t id);

void tick_clock_start(struct tick_clock *clock);

/* Takes a new reading, which sharpens the rate. Returns the nanoseconds since the start. */
int64_t tick_clock_update(struct tick_clock *clock);

/* A point in time as nanoseconds since the start. */
int64_t tick_clock_point_ns(const struct tick_clock *clock, uint64_t ticks);
int64_t tick_clock_span_ns(const struct tick_clock *clock, int64_t ticks);

/* The ticks at a recent time of the kernel's CLOCK_MONOTONIC_RAW. */
uint64_t tick_clock_from_kernel(const struct tick_clock *clock, uint64_t kernel_ns);

/*
 * By how many ticks a clock advances at once, going by the GAPS between readings that were taken at varying short
 * distances. If none was quick enough to see it stand still, it is the greatest number that divides them all.
 */
uint64_t clock_step_from_gaps(const uint64_t *gaps, size_t count);

/* That of ticks_now(), or 0 if it is finer than 2 ns. Takes some tens of microseconds. */
int64_t clock_measure_step_ns(void);

#endif
