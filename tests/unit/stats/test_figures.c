#include "stats/interval.h"
#include "stats/law.h"
#include "stats/student.h"

#include <glib.h>
#include <math.h>
#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

#define SERIES(...) \
    ((struct series){(const double[]){__VA_ARGS__}, sizeof((const double[]){__VA_ARGS__}) / sizeof(double)})

static void critical_values_are_those_of_the_tables(void **state)
{
    (void)state;
    static const double rows[][3] = {{0.05, 1, 12.706}, {0.05, 2, 4.303},  {0.05, 10, 2.228}, {0.01, 1, 63.657},
                                     {0.02, 4, 3.747},  {0.10, 30, 1.697}, {0.05, 1e5, 1.960}};
    for (size_t i = 0; i < G_N_ELEMENTS(rows); i++)
        assert_float_equal(student_critical(rows[i][0], rows[i][1]), rows[i][2], 1e-3);
}

static void too_few_values_give_no_bounds(void **state)
{
    (void)state;
    assert_true(isnan(interval_of_mean(SERIES(NAN, INFINITY)).value));
    assert_false(interval_has_bounds(interval_of_mean(SERIES(2, NAN))));
    struct interval ratio = interval_of_unpaired_ratio(SERIES(2), SERIES(3, 3.1, 2.9));
    assert_float_equal(ratio.value, 1.5, 1e-6);
    assert_int_equal(interval_change(ratio), CHANGE_INCONCLUSIVE);
    assert_false(interval_has_bounds(interval_of_paired_ratio(SERIES(0, 0), SERIES(1, 2))));
    assert_false(intervals_are_tight((struct series[]){SERIES(1, 1, 1, 1)}, 1, 0.5));
    assert_false(intervals_are_tight((struct series[]){SERIES(NAN)}, 1, 0.5));
    assert_true(intervals_are_tight((struct series[]){SERIES(NAN), SERIES(1, 1, 1, 1, 1)}, 2, 0.01));
}

static void taking_turns_cancels_drift(void **state)
{
    (void)state;
    struct series a = SERIES(1, 1.1, 1.2, NAN, 1.4, 1.5), b = SERIES(1.02, 1.123, 1.223, 9, 1.429, 1.53);
    assert_int_equal(interval_change(interval_of_paired_ratio(a, b)), CHANGE_HIGHER);
    assert_float_equal(interval_of_paired_ratio(a, b).value, 1.02, 1e-3);
    assert_int_equal(interval_change(interval_of_paired_ratio(b, a)), CHANGE_LOWER);
    assert_int_equal(interval_change(interval_of_paired_ratio(a, a)), CHANGE_SAME);
}

static void order_that_is_not_chance_widens_an_interval(void **state)
{
    (void)state;
    double mixed = interval_width_fraction(interval_of_mean(SERIES(10, 11, 10, 11, 10, 11, 10, 11, 10, 11, 10, 11)));
    double slow = interval_width_fraction(interval_of_mean(SERIES(10, 10, 10, 10, 10, 10, 11, 11, 11, 11, 11, 11)));
    assert_true(slow > 1.4 * mixed);
    struct interval ratio =
        interval_of_unpaired_ratio(SERIES(100, 101, 102, 103, 104, 105), SERIES(106, 107, 108, 109, 110, 111));
    assert_int_equal(interval_change(ratio), CHANGE_INCONCLUSIVE);
}

static void outliers_and_drift_are_flagged(void **state)
{
    (void)state;
    bool flags[7];
    assert_int_equal(series_outliers(SERIES(1, 1.01, NAN, 0.99, 1.5, 1, 1.02), flags), 1);
    assert_true(flags[4] && !flags[2]);
    assert_int_equal(series_outliers(SERIES(1, 1, 1, 1, 1.001), NULL), 0);
    struct drift drift = series_drift(SERIES(96, 97, 98, 99, 100, 101, 102, 103, 150));
    assert_true(drift.is_found);
    assert_float_equal(drift.fraction, 0.08, 1e-6);
    assert_false(series_drift(SERIES(96, 103, 98, 101, 100, 97, 102, 99, 104)).is_found);
    assert_float_equal(series_summarize(SERIES(4, NAN, 1, 2, 9)).median, 3, 0);
}

static void laws_are_recovered(void **state)
{
    (void)state;
    const double x[] = {1, 2, 4, 8}, amdahl[] = {10, 5.5, 3.25, 2.125}, cubic[] = {2, 16, 128, 1024};
    struct law law;
    assert_true(law_fit(LAW_AMDAHL, x, amdahl, 4, &law));
    assert_float_equal(law.shape, 0.1, 1e-6);
    assert_float_equal(law_at(&law, 9), 2, 1e-6);
    assert_true(law_fit(LAW_POWER, x, cubic, 4, &law));
    assert_float_equal(law.shape, 3, 1e-6);
    assert_float_equal(law.factor, 2, 1e-6);
    assert_true(law_fit(LAW_AMDAHL, x, cubic, 4, &law) && law.shape == 1 && law.misfit_fraction > 0.5);
    assert_false(law_fit(LAW_POWER, (double[]){1, 2, 2, 0}, cubic, 4, &law));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(critical_values_are_those_of_the_tables),
        cmocka_unit_test(too_few_values_give_no_bounds),
        cmocka_unit_test(taking_turns_cancels_drift),
        cmocka_unit_test(order_that_is_not_chance_widens_an_interval),
        cmocka_unit_test(outliers_and_drift_are_flagged),
        cmocka_unit_test(laws_are_recovered),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
