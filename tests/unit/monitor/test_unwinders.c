#include "monitor/unwinders.h"

#include <string.h>

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>

static struct unwinder_source library(enum image_unwinder kind, bool is_at_start)
{
    return (struct unwinder_source){"library", .exported = kind, .is_library = true, .is_at_start = is_at_start};
}

static struct unwinder_source hiding(enum image_unwinder kind)
{
    return (struct unwinder_source){"app", .hidden = kind, .is_at_start = true};
}

static void calls_are_timed_only_where_every_unwinder_can_pass(void **state G_GNUC_UNUSED)
{
    const struct unwinder_source none = hiding(UNWINDER_NONE), gcc = library(UNWINDER_GCC, true),
                                 llvm = library(UNWINDER_LLVM, true), nongnu = library(UNWINDER_NONGNU, true);
    const struct {
        struct unwinder_source first, second;
        bool throws;
        bool is_timed[2]; /* by whether thunks suit LLVM's */
        bool wants_libgcc_rule;
    } cases[] = {
        {none, none, false, {true, true}, true},
        {gcc, llvm, true, {true, true}, true},
        {gcc, nongnu, true, {true, true}, true},
        {gcc, library(UNWINDER_LLVM, false), true, {true, true}, true},
        {hiding(UNWINDER_GCC), gcc, true, {true, true}, true},
        {nongnu, gcc, false, {true, true}, false},
        {nongnu, gcc, true, {false, false}, false},
        {llvm, gcc, true, {false, true}, false},
        {hiding(UNWINDER_LLVM), none, false, {false, true}, false},
        {hiding(UNWINDER_UNKNOWN), gcc, false, {false, true}, true},
        {hiding(UNWINDER_NONGNU), none, false, {false, false}, false},
        {gcc, hiding(UNWINDER_LLVM), false, {false, false}, true},
        {hiding(UNWINDER_GCC), llvm, true, {false, false}, true},
        {hiding(UNWINDER_UNKNOWN), nongnu, false, {false, false}, true},
        {gcc, {"plugin", .exported = UNWINDER_LLVM}, true, {false, false}, true},
        {library(UNWINDER_GCC, false), library(UNWINDER_LLVM, false), true, {false, false}, true},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        struct unwinders unwinders = {.throws = cases[i].throws};
        unwinders_add(&unwinders, cases[i].first);
        unwinders_add(&unwinders, cases[i].second);
        for (int suits_llvm = 0; suits_llvm < 2; suits_llvm++) {
            g_autofree char *objection = unwinders_objection(&unwinders, suits_llvm);
            if ((objection == NULL) != cases[i].is_timed[suits_llvm])
                fail_msg("case %zu, %d: %s", i, suits_llvm, objection ?: "no objection");
        }
        assert_int_equal(unwinders_want_libgcc_rule(&unwinders), cases[i].wants_libgcc_rule);
    }
}

static void the_objection_names_the_module(void **state G_GNUC_UNUSED)
{
    struct unwinders unwinders = {0};
    unwinders_add(&unwinders, library(UNWINDER_GCC, true));
    unwinders_add(&unwinders, hiding(UNWINDER_LLVM));
    g_autofree char *objection = unwinders_objection(&unwinders, false);
    assert_non_null(strstr(objection, "libunwind, in app,"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(calls_are_timed_only_where_every_unwinder_can_pass),
        cmocka_unit_test(the_objection_names_the_module),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
