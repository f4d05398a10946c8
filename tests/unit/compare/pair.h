/* Two generated runs, and what `sonde compare` makes of them. */
#ifndef SONDE_TESTS_PAIR_H
#define SONDE_TESTS_PAIR_H

#include "planted.h"

#include "compare/output.h"

struct pair {
    struct generated *runs[SIDE_COUNT];
    struct study *study;
    const struct comparison *comparison;
    json_t *json;
    GString *text;
};

int pair_set_up(void **state);
int pair_tear_down(void **state);
#define PAIR_TEST(test) cmocka_unit_test_setup_teardown(test, pair_set_up, pair_tear_down)

/* Compares the run FIRST with the other, and fills the rest of PAIR. */
void pair_compare(struct pair *pair, int first);

/* The JSON at a PATH such as "scaling/losses/0/cause"; NULL if there is none. */
const json_t *pair_at(const struct pair *pair, const char *path);

#define assert_text_at(pair, path, expected) \
    assert_string_equal(json_string_value(pair_at(pair, path)) ?: "(no text)", expected)
#define assert_number_at(pair, path, expected)                                                                        \
    assert_float_equal(json_is_number(pair_at(pair, path)) ? json_number_value(pair_at(pair, path)) : -1e9, expected, \
                       1e-4)

#endif
