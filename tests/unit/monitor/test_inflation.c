#include "monitor/inflation.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>

#define SECOND INT64_C(1000000000)

enum {
    COST_BYTES = 400000, /* what two seconds of samples afford */
};

static void data_that_is_affordable_early_is_kept(void **state)
{
    (void)state;
    struct inflation inflation = {.sampled_ns = SECOND};
    assert_int_equal(inflation_choose(&inflation, COST_BYTES, 10 * SECOND, 10 * SECOND, false), INFLATION_WAIT);
    assert_int_equal(inflation_choose(&inflation, COST_BYTES, 10 * SECOND, 10 * SECOND, true), INFLATION_WAIT);
    assert_int_equal(inflation_choose(&inflation, COST_BYTES, SECOND, SECOND, false), INFLATION_KEEP);
    assert_int_equal(inflation_choose(&inflation, 0, 1000 * SECOND, 1000 * SECOND, false), INFLATION_KEEP);
}

static void late_data_is_inflated_for_each_doubling_and_at_the_end_but_never_kept(void **state)
{
    (void)state;
    struct inflation inflation = {0};
    int count = 0;
    for (int64_t now_ns = SECOND; now_ns <= 1000 * SECOND; now_ns += SECOND) {
        inflation.sampled_ns = now_ns / 50;
        enum inflation_choice choice = inflation_choose(&inflation, COST_BYTES, now_ns, now_ns, false);
        assert_int_not_equal(choice, INFLATION_KEEP);
        count += choice == INFLATION_USE_ONCE;
    }
    assert_int_equal(count, 4); /* after 100, 200, 400 and 800 s */
    assert_int_equal(inflation_choose(&inflation, COST_BYTES, 1000 * SECOND, 1000 * SECOND, true), INFLATION_USE_ONCE);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(data_that_is_affordable_early_is_kept),
        cmocka_unit_test(late_data_is_inflated_for_each_doubling_and_at_the_end_but_never_kept),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
