#include "host/quantity.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <string.h>

#include <cmocka.h>

static void test_units_as_people_type_them(void **state)
{
    static const struct {
        enum dimension dimension;
        const char *text;
        double value;
        const char *printed;
    } cases[] = {
        {DIMENSION_TIME, "20us", 20e-6, "20 us"},
        {DIMENSION_TIME, "20µs", 20e-6, "20 us"},
        {DIMENSION_TIME, " 1.5 ms ", 1.5e-3, "1.5 ms"},
        {DIMENSION_TIME, "999.75ns", 999.75e-9, "1 us"},
        {DIMENSION_TIME, "1e-3s", 1e-3, "1 ms"},
        {DIMENSION_TIME, "0", 0, "0 ns"},
        {DIMENSION_BANDWIDTH, "100MB/s", 1e8, "100 MB/s"},
        {DIMENSION_BANDWIDTH, "100Mb/s", 12.5e6, "12.5 MB/s"},
        {DIMENSION_BANDWIDTH, "200Gbit/s", 25e9, "25 GB/s"},
        {DIMENSION_BANDWIDTH, "10 Gbps", 1.25e9, "1.25 GB/s"},
        {DIMENSION_BANDWIDTH, "1GiB/s", 1073741824, "1.07 GB/s"},
        {DIMENSION_SIZE, "64KiB", 65536, "64 KiB"},
        {DIMENSION_SIZE, "1000", 1000, "1000 B"},
        {DIMENSION_FRACTION, "2%", 0.02, "2%"},
        {DIMENSION_FRACTION, "2", 0.02, "2%"},
        {DIMENSION_FACTOR, "4x", 4, "4x"},
        {DIMENSION_FACTOR, ".5", 0.5, "0.5x"},
    };
    (void)state;
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        double value = -1;
        if (!quantity_parse(cases[i].text, cases[i].dimension, &value, NULL) || value != cases[i].value)
            fail_msg("%s gives %.17g", cases[i].text, value);
        g_autofree char *printed = quantity_format(value, cases[i].dimension);
        assert_string_equal(printed, cases[i].printed);
    }
}

static void test_nonsense_is_refused_with_its_cause(void **state)
{
    static const struct {
        enum dimension dimension;
        const char *text, *cause;
    } cases[] = {
        {DIMENSION_FRACTION, "0.02", "no unit"},
        {DIMENSION_TIME, "", "number"},
        {DIMENSION_TIME, "nan", "number"},
        {DIMENSION_TIME, "inf s", "number"},
        {DIMENSION_TIME, "20", "no unit"},
        {DIMENSION_TIME, "-5us", "negative"},
        {DIMENSION_TIME, "1,5ms", "comma"},
        {DIMENSION_TIME, "1e999s", "at most"},
        {DIMENSION_TIME, "0x10us", "unit"},
        {DIMENSION_TIME, "5MB/s", "unit"},
        {DIMENSION_BANDWIDTH, "0MB/s", "from 1B/s"},
        {DIMENSION_BANDWIDTH, "100MB", "lacks the /s"},
        {DIMENSION_BANDWIDTH, "100mb/s", "bytes (MB) or bits"},
        {DIMENSION_BANDWIDTH, "20us", "unit"},
        {DIMENSION_BANDWIDTH, "20\xff", "unit"},
        {DIMENSION_SIZE, "4Kb", "bytes (MB) or bits"},
        {DIMENSION_FACTOR, "0", "must be"},
    };
    (void)state;
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(GError) error = NULL;
        double value;
        if (quantity_parse(cases[i].text, cases[i].dimension, &value, &error) ||
            !strstr(error->message, cases[i].cause))
            fail_msg("%s: %s", cases[i].text, error ? error->message : "it was taken");
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_units_as_people_type_them),
        cmocka_unit_test(test_nonsense_is_refused_with_its_cause),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
