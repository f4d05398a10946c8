#include "host/clock.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>

static const int64_t second_ns = 1000000000;

/* Four ticks to the nanosecond, read ten seconds after the start. */
static struct tick_clock clock_from(uint64_t ticks)
{
    return (struct tick_clock){.first = {ticks, 5 * second_ns},
                               .latest = {ticks + 40 * (uint64_t)second_ns, 15 * second_ns},
                               .ns_per_tick = 0.25};
}

static void ticks_become_nanoseconds_wherever_the_counter_stands(void **state)
{
    (void)state;
    static const uint64_t starts[] = {0, UINT64_C(1) << 62, UINT64_MAX - 100};
    const int64_t week_ns = second_ns * 3600 * 24 * 7;
    for (size_t i = 0; i < sizeof starts / sizeof *starts; i++) {
        struct tick_clock clock = clock_from(starts[i]);
        assert_int_equal(tick_clock_point_ns(&clock, starts[i]), 0);
        assert_int_equal(tick_clock_point_ns(&clock, starts[i] + 404), 101);
        assert_int_equal(tick_clock_point_ns(&clock, starts[i] - 404), -101);
        assert_int_equal(tick_clock_span_ns(&clock, 4 * week_ns + 4), week_ns + 1);
        assert_int_equal(tick_clock_span_ns(&clock, -7), -2);
    }
}

static void the_kernels_times_become_ticks(void **state)
{
    (void)state;
    struct tick_clock clock = clock_from(1000);
    assert_int_equal(tick_clock_from_kernel(&clock, 15 * second_ns + 10), clock.latest.ticks + 40);
    assert_int_equal(tick_clock_from_kernel(&clock, 15 * second_ns - 10), clock.latest.ticks - 40);
    clock.namespace_offset_ns = 3 * second_ns;
    assert_int_equal(tick_clock_from_kernel(&clock, 12 * second_ns), clock.latest.ticks);
}

static void readings_lie_between_those_around_them(void **state)
{
    (void)state;
    struct tick_clock clock;
    int64_t before_unix_ns = clock_read_ns(CLOCK_REALTIME);
    tick_clock_start(&clock);
    assert_in_range(clock.start_unix_ns, before_unix_ns, clock_read_ns(CLOCK_REALTIME));
    assert_true(clock.ns_per_tick > 0);

    int64_t before_ns = clock_read_ns(CLOCK_MONOTONIC_RAW);
    int64_t elapsed_ns = tick_clock_update(&clock);
    assert_in_range(clock.first.raw_ns + elapsed_ns, before_ns, clock_read_ns(CLOCK_MONOTONIC_RAW));
    assert_int_equal(tick_clock_point_ns(&clock, clock.latest.ticks), elapsed_ns);
}

static void the_step_is_found_whether_readings_are_quicker_or_slower(void **state)
{
    (void)state;
    static const struct {
        uint64_t gaps[5], step;
    } cases[] = {
        {{0, 128, 0, 256, 128}, 128}, {{52, 78, 130, 52, 104}, 26}, {{0, 62, 64, 0, 126}, 62},
        {{1, 21, 22, 1, 45}, 21},     {{24, 31, 27, 40, 25}, 1},    {{0}, 0},
    };
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++)
        assert_int_equal(clock_step_from_gaps(cases[i].gaps, 5), cases[i].step);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(ticks_become_nanoseconds_wherever_the_counter_stands),
        cmocka_unit_test(the_kernels_times_become_ticks),
        cmocka_unit_test(readings_lie_between_those_around_them),
        cmocka_unit_test(the_step_is_found_whether_readings_are_quicker_or_slower),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
