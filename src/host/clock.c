#include "host/clock.h"

#include "shm/ticks.h"

#include <glib.h>
#include <math.h>
#include <stdbool.h>
#include <string.h>

enum {
    READING_TRIES = 3,
    FIRST_BASELINE_NS = 50000, /* gives the rate to about 0.1% */
    STEP_READINGS = 256,
    STEP_PAUSES = 32,
    FINEST_STEP_NS = 2,
};

int64_t clock_read_ns(clockid_t id)
{
    struct timespec time;
    clock_gettime(id, &time);
    return (int64_t)time.tv_sec * 1000000000 + time.tv_nsec;
}

/* The tightest of a few tries, since an interrupt may fall between the two clocks. */
static struct clock_reading read_both(void)
{
    struct clock_reading best = {0};
    uint64_t best_width = UINT64_MAX;
    for (int i = 0; i < READING_TRIES; i++) {
        uint64_t before = ticks_now();
        int64_t raw_ns = clock_read_ns(CLOCK_MONOTONIC_RAW);
        uint64_t width = ticks_now() - before;
        if (width < best_width) {
            best_width = width;
            best = (struct clock_reading){before + width / 2, raw_ns};
        }
    }
    return best;
}

static int64_t namespace_offset_ns(void)
{
    g_autofree char *text = NULL;
    if (!g_file_get_contents("/proc/self/timens_offsets", &text, NULL, NULL) || !g_str_has_prefix(text, "monotonic"))
        return 0;
    char *rest;
    int64_t seconds = g_ascii_strtoll(text + strlen("monotonic"), &rest, 10);
    return seconds * 1000000000 + g_ascii_strtoll(rest, NULL, 10);
}

void tick_clock_start(struct tick_clock *clock)
{
    clock->start_unix_ns = clock_read_ns(CLOCK_REALTIME);
    clock->first = read_both();
    clock->namespace_offset_ns = namespace_offset_ns();
    while (tick_clock_update(clock) < FIRST_BASELINE_NS)
        continue;
}

int64_t tick_clock_update(struct tick_clock *clock)
{
    clock->latest = read_both();
    int64_t elapsed_ns = clock->latest.raw_ns - clock->first.raw_ns;
    clock->ns_per_tick = (double)elapsed_ns / (double)MAX(clock->latest.ticks - clock->first.ticks, 1);
    return elapsed_ns;
}

int64_t tick_clock_span_ns(const struct tick_clock *clock, int64_t ticks)
{
    return llround((double)ticks * clock->ns_per_tick);
}

int64_t tick_clock_point_ns(const struct tick_clock *clock, uint64_t ticks)
{
    return tick_clock_span_ns(clock, (int64_t)(ticks - clock->first.ticks));
}

uint64_t tick_clock_from_kernel(const struct tick_clock *clock, uint64_t kernel_ns)
{
    int64_t ahead_ns = (int64_t)kernel_ns + clock->namespace_offset_ns - clock->latest.raw_ns;
    return clock->latest.ticks + (uint64_t)llround((double)ahead_ns / clock->ns_per_tick);
}

static uint64_t common_divisor(uint64_t a, uint64_t b)
{
    while (b != 0) {
        uint64_t rest = a % b;
        a = b;
        b = rest;
    }
    return a;
}

uint64_t clock_step_from_gaps(const uint64_t *gaps, size_t count)
{
    uint64_t divisor = 0, least = UINT64_MAX;
    bool stood_still = false;
    for (size_t i = 0; i < count; i++) {
        /* Some processors add one tick, so that no two readings are equal. */
        if (gaps[i] <= 1) {
            stood_still = true;
            continue;
        }
        divisor = common_divisor(divisor, gaps[i]);
        least = MIN(least, gaps[i]);
    }
    return stood_still && divisor > 0 ? least : divisor;
}

int64_t clock_measure_step_ns(void)
{
    struct tick_clock clock;
    tick_clock_start(&clock);
    uint64_t gaps[STEP_READINGS], before = ticks_now();
    for (size_t i = 0; i < STEP_READINGS; i++) {
        for (volatile size_t pause = 0; pause < i % STEP_PAUSES; pause++)
            continue;
        uint64_t now = ticks_now();
        gaps[i] = now - before;
        before = now;
    }
    int64_t step_ns = tick_clock_span_ns(&clock, (int64_t)clock_step_from_gaps(gaps, STEP_READINGS));
    return step_ns >= FINEST_STEP_NS ? step_ns : 0;
}
