/* Judging a trial's output, choosing the next trial, and summing up. */
#include "experiment/files.h"
#include "experiment/reproduction.h"

#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <string.h>

#include <cmocka.h>

static struct description *describe(const char *text)
{
    g_autoptr(GPtrArray) none = named_texts_new();
    struct description *description =
        description_parse(&(struct description_request){text, strlen(text), "study", "/base", none, none, false}, NULL);
    assert_non_null(description);
    description->experiment->folder = g_strdup("study");
    return description;
}

/* The reason, or "" if it is ok. */
static char *judged(const char *keys, const char *out, gssize size, const char *err, double *merit)
{
    g_autofree char *text = g_strconcat("command: a\n", keys, NULL);
    struct description *description = describe(text);
    g_autofree char *folder = g_dir_make_tmp("sonde-test.XXXXXX", NULL);
    g_autofree char *out_path = g_build_filename(folder, "out", NULL);
    g_autofree char *err_path = g_build_filename(folder, "err", NULL);
    assert_true(g_file_set_contents(out_path, out, size, NULL) && g_file_set_contents(err_path, err, -1, NULL));
    struct trial *trial = trial_new(description->experiment, 1);
    checks_apply(((const struct recipe *)description->recipes->pdata[0])->checks, (const char *[]){out_path, err_path},
                 folder, trial);
    assert_int_equal(trial->status, trial->reason ? TRIAL_INCORRECT : TRIAL_OK);
    char *reason = g_strdup(trial->reason ?: "");
    *merit = trial->measures[TRIAL_MERIT];
    trial_free(trial);
    files_remove(folder);
    description_free(description);
    return reason;
}

static void test_figures_of_merit(void **state G_GNUC_UNUSED)
{
    static const struct {
        const char *after, *out;
        double merit;
    } cases[] = {
        {"Lookups/s:", "Lookups/s:   1,234,567\n", 1234567},
        {"FOM", "FOM      =  1071.5 (z/s)", 1071.5},
        {"GPU Elapsed Time", "GPU  Elapsed Time : 1.5e-1 (ms)\r\n", 0.15},
        {"E", "E = -1.5D+03, step 7\n", -1500},
        {"rate", "rate of L2 is 5.\n", 5},
        {"rate", "rate 1\rrate 2\rrate \033[1;32m3\033[0m\n", 3},
        {"rate", "rate 3,14\n", NAN},
        {"rate", "rate NaN at step 5\n", NAN},
        {"rate", "rate\n5\n", NAN},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autofree char *keys = g_strdup_printf("figure_of_merit: {after: '%s'}", cases[i].after);
        double merit;
        g_autofree char *reason = judged(keys, cases[i].out, -1, "", &merit);
        if (isnan(cases[i].merit) ? !*reason || !isnan(merit) : *reason || merit != cases[i].merit)
            fail_msg("%s gave %g: %s", cases[i].out, merit, reason);
    }
}

static void test_checks(void **state G_GNUC_UNUSED)
{
    static const char *const cases[][4] = {
        {"{after: sum, equals: 941535}", "sum: 941,535 (Valid)", "", ""},
        {"{after: sum, equals: 18446744073709551615}", "sum 18446744073709551614", "", "not 18446744073709551615"},
        {"{after: sum, equals: 0xbeef}", "sum = 0xbeef", "", ""},
        {"{after: E, equals: 1.322672e+06, tolerance: 0.001%}", "E = 1322680", "", ""},
        {"{after: E, equals: 1.322672e+06, tolerance: 0.001%}", "E = 1322690", "", "not within 13.2 of"},
        {"{after: E, equals: 1, tolerance: 0.1}", "E = nan", "", "is nan"},
        {"{after: dice, at_least: 0.9}", "dice 0.2\ndice 0.91", "", ""},
        {"{after: dice, at_least: 0.9, every: yes}", "dice 0.2\ndice 0.91", "", "0.2, below 0.9"},
        {"{pattern: 'r=(\\S+)', at_most: 16}", "r=17", "", "above 16"},
        {"{contains: 'all (3) passed'}", "", "all (3) passed", ""},
        {"{contains: passed}", "", "", "has no \"passed\""},
        {"{absent: FAILED}", "fine", "1 FAILED", "has \"FAILED\""},
        {"{absent: FAILED, file: log}", "", "", "wrote no log"},
        {"{contains: there, file: err}", "", "there", ""},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autofree char *keys = g_strconcat("checks: ", cases[i][0], NULL);
        g_autofree char *reason = judged(keys, cases[i][1], -1, cases[i][2], &(double){0});
        if (*cases[i][3] ? !strstr(reason, cases[i][3]) : *reason)
            fail_msg("%s on %s gave: %s", cases[i][0], cases[i][1], reason);
    }
}

static void test_output_may_be_any_bytes(void **state G_GNUC_UNUSED)
{
    g_autoptr(GString) out = g_string_new(NULL);
    for (int i = 0; i < 300000; i++)
        g_string_append_c(out, "\xff\0x\x80"[i % 4]);
    g_string_append(out, " rate 42 \xfe");
    double merit;
    g_autofree char *reason = judged("figure_of_merit: 'rate (\\d+)'", out->str, (gssize)out->len, "rate 7", &merit);
    assert_string_equal(reason, "");
    assert_true(merit == 42);
}

/* Runs the schedule to its end, and returns the order: a letter for each trial, small for a warm-up. */
static char *play(struct experiment *experiment, double (*time_of)(guint variant, guint round))
{
    GString *order = g_string_new(NULL);
    for (struct step step; (step = schedule_next(experiment)).stop == STOP_NOT_YET;) {
        struct trial *trial = trial_new(experiment, experiment->trials->len + 1);
        double time_s = time_of(step.variant, step.round);
        trial->variant = step.variant;
        trial->is_warmup = step.is_warmup;
        trial->status = time_s < 0 ? TRIAL_INCORRECT : TRIAL_OK;
        trial->reason = time_s < 0 ? g_strdup("planted") : NULL;
        trial->measures[TRIAL_TIME] = step.is_warmup ? 10 * fabs(time_s) : fabs(time_s);
        g_ptr_array_add(experiment->trials, trial);
        g_string_append_c(order, (char)((step.is_warmup ? 'a' : 'A') + step.variant));
    }
    return g_string_free(order, FALSE);
}

static double steady(guint variant, guint round)
{
    return 1 + variant + 1e-4 * (round % 2);
}

static double noisy(guint variant G_GNUC_UNUSED, guint round)
{
    return 1 + round % 2;
}

static double slow_and_noisy(guint variant, guint round)
{
    return 100 * noisy(variant, round);
}

static double second_fails(guint variant, guint round)
{
    return variant == 1 ? -1 : steady(variant, round);
}

static void test_the_schedule(void **state G_GNUC_UNUSED)
{
    static const struct {
        const char *text;
        double (*time_of)(guint, guint);
        const char *order;
        enum stop stop;
    } cases[] = {
        {"commands: [a, b, c]\nruns: 3", steady, "abcABCBCACAB", STOP_RUNS},
        {"commands: [a, b]\nruns: 1\nwarmup: 2", steady, "ababAB", STOP_RUNS},
        {"commands: [a, b]", steady, "abABBAABBAAB", STOP_PRECISE},
        {"command: a\nmin_runs: 7", steady, "aAAAAAAA", STOP_PRECISE},
        {"command: a\nmax_runs: 6", noisy, "aAAAAAA", STOP_RUNS},
        {"command: a", slow_and_noisy, "aAAAAA", STOP_TIME},
        {"command: a\ntotal_time_limit: 12s", noisy, "aAA", STOP_TIME},
        {"commands: [a, b]", second_fails, "abABBAAAA", STOP_PRECISE},
        {"commands: [a, b]\nruns: 3", second_fails, "abABBAAB", STOP_RUNS},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        struct description *description = describe(cases[i].text);
        g_autofree char *order = play(description->experiment, cases[i].time_of);
        assert_string_equal(order, cases[i].order);
        assert_int_equal(schedule_next(description->experiment).stop, cases[i].stop);
        description_free(description);
    }
}

static double troubled(guint variant, guint round)
{
    double jitter = 0.01 * (round * 7 % 5);
    return variant == 0   ? (round == 3 ? -500 : 1)
           : variant == 1 ? (round == 4 ? 9 : 1 + jitter)
                          : 1 + 0.05 * round + jitter;
}

static void test_bad_trials_are_left_out_and_odd_ones_flagged(void **state G_GNUC_UNUSED)
{
    struct description *description = describe("commands: [wrong, spike, rising]\nruns: 20");
    g_free(play(description->experiment, troubled));
    struct summary *summary = summary_new(description->experiment);
    const struct variant_summary *variants = summary->variants;
    assert_true(variants[0].counts[TRIAL_OK] == 19 && variants[0].counts[TRIAL_INCORRECT] == 1 && summary->bad == 1);
    assert_true(variants[0].measures[TRIAL_TIME].values.max == 1 &&
                fabs(variants[0].measures[TRIAL_TIME].mean.value - 1) < 1e-9);
    assert_true(variants[1].outliers->len == 1 && g_array_index(variants[1].outliers, guint, 0) == 16);
    assert_true(variants[1].measures[TRIAL_TIME].mean.value > 1.3 && !variants[1].drift.is_found);
    assert_true(variants[2].drift.is_found && variants[2].drift.fraction > 0);
    g_autoptr(GString) text = g_string_new(NULL);
    summary_text(text, summary, &(struct style){.width = 200});
    static const char *const told[] = {"19 of 20", "1 of 20 runs gave a wrong result", "trial 16 is an outlier",
                                       "rising by"};
    for (size_t i = 0; i < G_N_ELEMENTS(told); i++)
        assert_non_null(strstr(text->str, told[i]));
    summary_free(summary);
    description_free(description);
}

static double second_slowed(guint variant, guint round)
{
    return steady(variant, round) * (variant == 1 ? 1.5 : 1);
}

static void test_performance_is_judged_by_its_interval(void **state G_GNUC_UNUSED)
{
    assert_int_equal(reproduction_judge_ratio((struct interval){1, 0.9, 1.1}, 0.05), PERFORMANCE_INCONCLUSIVE);
    assert_int_equal(reproduction_judge_ratio((struct interval){2, NAN, NAN}, 0.05), PERFORMANCE_INCONCLUSIVE);
    assert_int_equal(reproduction_judge_ratio((struct interval){0.9, 0.88, 0.92}, 0.05), PERFORMANCE_FASTER);
    struct description *then = describe("commands: [a, b]\nruns: 8"), *here = describe("commands: [a, b]\nruns: 8");
    g_free(play(then->experiment, steady));
    g_free(play(here->experiment, second_slowed));
    struct survey survey = {g_ptr_array_new(), g_ptr_array_new(), 0};
    struct reproduction *reproduction =
        reproduction_new(then->experiment, here->experiment, here->recipes, &survey, 0.05);
    assert_int_equal(reproduction->variants[0].performance, PERFORMANCE_REPRODUCED);
    assert_int_equal(reproduction->performance, PERFORMANCE_SLOWER);
    assert_int_equal(reproduction->results, RESULTS_UNCHECKED);
    reproduction_free(reproduction);
    reproduction_survey_clear(&survey);
    description_free(then);
    description_free(here);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_figures_of_merit),
        cmocka_unit_test(test_checks),
        cmocka_unit_test(test_output_may_be_any_bytes),
        cmocka_unit_test(test_the_schedule),
        cmocka_unit_test(test_bad_trials_are_left_out_and_odd_ones_flagged),
        cmocka_unit_test(test_performance_is_judged_by_its_interval),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
