#include "monitor/linger.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>

static void the_monitor_ends_at_once_only_if_nothing_may_still_come(void **state)
{
    (void)state;
    static const struct {
        struct lingering state;
        int64_t linger_ns;
    } cases[] = {
        {{.had_task = true, .tasks_are_done = true, .had_process = true}, 0},
        {{.had_task = true, .tasks_are_done = true, .had_process = true, .has_work = true}, STRAGGLER_NS},
        {{.had_task = true, .tasks_are_done = true, .had_process = true, .awaits_child = true}, STRAGGLER_NS},
        {{.had_task = true, .had_process = true}, IDLE_NS},
        {{.had_process = true}, 0},
        {{.had_process = true, .awaits_child = true}, STRAGGLER_NS},
        {{.had_process = false}, IDLE_NS},
    };
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++)
        assert_int_equal(linger_ns(cases[i].state), cases[i].linger_ns);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(the_monitor_ends_at_once_only_if_nothing_may_still_come)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
