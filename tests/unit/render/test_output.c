/* What each renderer prints for a generated run, and that no run can break one. */
#include "rendered.h"

#include "render/render.h"
#include "render/words.h"

#include <jansson.h>
#include <math.h>
#include <string.h>

static void the_report_answers_first_and_marks_estimates(void **state)
{
    run_write_example(*state);
    g_autofree char *text = render(*state, TEXT, 100);
    assert_matches(text, "\\APair::compute takes the most time: 40.0%");
    assert_matches(text, "rank 1 spends 1.50x the mean in Pair::compute");
    assert_matches(text, "^ 40.0% +2.40 s +2.40 s +60 +1.50x +Pair::compute +app$");
    assert_matches(text, "^~20.0% +~1.20 s +\\d+ ms +~1.20 s +600,000 +libopenblas.so.0\\+0x2a0");
    assert_matches(text, "^ +hint: mentions kernel.S; under dgemm_$");
    assert_matches(text, "^~ estimated");
    assert_matches(text, "^Next: sonde report 'my run' --function Pair::compute.*\\n\\z");
    assert_in_range(count_lines(text), 10, 24);
}

static void every_section_has_its_figures(void **state)
{
    run_write_example(*state);
    g_autofree char *text = render(*state, SECTIONS, 100);
    assert_matches(text, "^Pair::compute\\(int, int\\) at app\\+0x");
    assert_matches(text, "^2.40 s +60 +main$");
    assert_matches(text, "^2.40 s: main > Pair::compute$");
    assert_matches(text, "^5.00 ms +0 +101 +counted$");
    assert_matches(text, "pair.cpp:42 +Pair::compute$");
    assert_matches(text, "1.50 s +30 +50.0 ms +m=64..100 n=64 k=8 +dgemm_$");
    assert_matches(text, "^ *1.20 s +1.80 s +1.50x +rank 1 +Pair::compute$");
    assert_matches(text, "25.0% .* @blas$");
    assert_matches(text, "\\|(█)+\\| +Pair::compute$");
}

static void the_short_forms_are_short(void **state)
{
    run_write_example(*state);
    g_autofree char *summary = render(*state, SUMMARY, 100);
    g_autofree char *live = render(*state, LIVE, 100);
    assert_matches(summary, "\\Asonde: 3.00 s, 2 ranks, overhead about 0.1% \\(budget 1%\\)$");
    assert_in_range(count_lines(summary), 8, 12);
    assert_matches(live, "^last 1.00 s +overall");
    assert_in_range(count_lines(live), 5, LIVE_HEIGHT);
}

static void json_has_the_fixed_keys(void **state)
{
    run_write_example(*state);
    g_autofree char *text = render(*state, JSON, 0);
    json_t *root = json_loads(text, 0, NULL);
    int version, exit_code, processes, complete, dropped, calls;
    double wall_s, budget_pct, estimated_pct, total_s, self_s;
    const char *command, *warning, *cpu, *name, *symbol, *module, *calls_quality, *time_quality;
    assert_int_equal(json_unpack(root, "{s:i, s:{s:[s], s:i, s:f, s:i, s:b, s:i, s:{s:f, s:f}, s:[s]}, s:{s:[{s:s}]}}",
                                 "schema_version", &version, "run", "command", &command, "exit_code", &exit_code,
                                 "wall_s", &wall_s, "processes", &processes, "complete", &complete, "dropped_events",
                                 &dropped, "overhead", "budget_pct", &budget_pct, "estimated_pct", &estimated_pct,
                                 "warnings", &warning, "machine", "hosts", "cpu", &cpu),
                     0);
    assert_true(version == 1 && exit_code == 0 && wall_s == 3 && processes == 2 && complete && dropped == 0);
    assert_true(budget_pct == 1 && fabs(estimated_pct - 0.1) < 0.001);
    assert_int_equal(json_unpack(root, "{s:[{s:s, s:s, s:s, s:i, s:s, s:f, s:f, s:s}]}", "functions", "name", &name,
                                 "symbol", &symbol, "module", &module, "calls", &calls, "calls_quality", &calls_quality,
                                 "total_s", &total_s, "self_s", &self_s, "time_quality", &time_quality),
                     0);
    g_autofree char *row = g_strdup_printf("%s %s %s %d %s %g %g %s", name, symbol, module, calls, calls_quality,
                                           total_s, self_s, time_quality);
    assert_string_equal(row, "Pair::compute _ZN4Pair7computeEii app 60 exact 2.4 2.4 exact");
    json_decref(root);
}

/* A function for each of the names, known from samples alone. */
static void write_names(struct generated *run, const char *const *names)
{
    run_begin_file(run);
    int64_t thread = add_thread(run, add_process(run, -1), SECOND, SECOND);
    for (int64_t count = 9; *names; names++, count--) {
        ADD(run, TABLE_ARGUMENT, argument_row, *names);
        add_samples(run, thread, 0, add_path(run, 0, add_function(run, APP, *names, 0)), count);
    }
    run_end_file(run, 0, SECOND);
}

static void a_short_run_shows_its_cost_as_a_time_and_only_rows_that_matter(void **state)
{
    struct generated *run = *state;
    run_begin_file(run);
    int64_t thread = add_thread(run, add_process(run, -1), 10 * MS, 0);
    ADD(run, TABLE_THREAD_TIME, thread_time_row, thread, .loading_cost_ns = 20 * MS);
    for (int is_main = 0; is_main < 2; is_main++) {
        int64_t function = add_function(run, APP, is_main ? "main" : "frame_dummy", 0), time_ns = is_main ? MS : 100;
        add_timed(run, thread, function, 1, time_ns);
        add_exclusive(run, thread, add_path(run, 0, function), time_ns);
    }
    run_end_file(run, 0, 30 * MS);
    for (enum format format = TEXT; format <= SUMMARY; format += SUMMARY - TEXT) {
        g_autofree char *text = render(run, format, 100);
        assert_matches(text, "overhead about 20.0 ms");
        assert_null(strstr(text, "frame_dummy"));
        assert_null(strstr(text, "warning"));
    }
}

static void an_overhead_that_is_notably_polls_may_be_more(void **state)
{
    static const struct {
        int64_t wrapping_ns, polling_ns;
        bool may_be_low;
    } cases[] = {{700 * MS, 400 * MS, true}, {700 * MS, 50 * MS, false}, {10 * MS, 10 * MS, false}};
    struct generated *run = *state;
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        run_clear(run);
        run_begin_file(run);
        ADD(run, TABLE_THREAD_TIME, thread_time_row, add_thread(run, add_process(run, -1), 10 * SECOND, 0),
            .wrapping_cost_ns = cases[i].wrapping_ns, .polling_cost_ns = cases[i].polling_ns);
        run_end_file(run, 0, 10 * SECOND);
        g_autofree char *text = render(run, TEXT, 200), *summary = render(run, SUMMARY, 200);
        g_autofree char *json = render(run, JSON, 0);
        const char *const outputs[] = {text, summary, json};
        for (size_t j = 0; j < G_N_ELEMENTS(outputs); j++)
            assert_int_equal(strstr(outputs[j], "may be several times the estimate") != NULL, cases[i].may_be_low);
        assert_int_equal(strstr(text, "overhead about 7.5%, or more because of polls") != NULL, cases[i].may_be_low);
        assert_int_equal(strstr(summary, "or more because of polls") != NULL, cases[i].may_be_low);
        assert_matches(json, cases[i].may_be_low ? "\"polling_pct\": ?4\\.3\\d*,\\s*\"may_be_low\": ?true"
                                                 : "\"may_be_low\": ?false");
    }
}

static void single_calls_are_known_only_to_a_step_of_the_clock(void **state)
{
    struct generated *run = *state;
    for (int64_t step_ns = 0; step_ns <= 40; step_ns += 40) {
        run_clear(run);
        run->host.clock_step_ns = step_ns;
        run_begin_file(run);
        int64_t thread = add_thread(run, add_process(run, -1), SECOND, 0);
        int64_t region = add_function(run, 0, "step", FUNCTION_ROW_REGION);
        ADD(run, TABLE_CALLS, calls_row, thread, region, .calls = 9, .timed_calls = 9, .total_ns = 5 * MS, .min_ns = 53,
            .max_ns = MS);
        add_exclusive(run, thread, add_path(run, 0, region), 5 * MS);
        run_end_file(run, 0, SECOND);
        g_autofree char *text = render(run, TEXT, 100), *json = render(run, JSON, 0);
        assert_matches(text, step_ns > 0 ? " ~53(.0)? ns +1.00 ms " : " 53(.0)? ns +1.00 ms ");
        assert_matches(json, step_ns > 0 ? "\"min_low_s\": ?1.3e-0?8,\\s*\"min_high_s\": ?9.3e-0?8"
                                         : "\"min_quality\": ?\"exact\"");
        assert_matches(json, "\"max_quality\": ?\"exact\"");
        assert_matches(json, step_ns > 0 ? "\"clock_step_s\": ?4e-0?8" : "\"clock_step_s\": ?null");
    }
}

static void awkward_names_are_made_safe_for_each_format(void **state)
{
    write_names(*state, (const char *[]){"=cmd()", "a,\"b\"", "x;y\nz", "\033[2J\xff", NULL});
    g_autofree char *csv = render(*state, CSV, 0);
    g_autofree char *folded = render(*state, FOLDED, 0);
    g_autofree char *json = render(*state, JSON, 0);
    assert_non_null(strstr(csv, "\r\n\"'=cmd()\",\"'=cmd()\",app,,unavailable,0.090000000,0.090000000,estimated,"));
    assert_non_null(strstr(csv, "\r\n\"a,\"\"b\"\"\","));
    assert_null(strchr(csv, '\033'));
    assert_matches(folded, "^x:y\\?z 70000$");
    assert_int_equal(count_lines(folded), 4);
    assert_matches(json, "\"calls\": null");
    assert_non_null(strstr(json, "\"\\u001B[2J\\uFFFD\""));
}

static void long_and_equal_names_are_shortened_and_told_apart(void **state)
{
    write_names(*state, (const char *[]){"_Z1fi", "_Z1fd",
                                         "very_long_kernel_name<first_long_argument, second_long_argument, 1>",
                                         "very_long_kernel_name<first_long_argument, second_long_argument, 2>", NULL});
    g_autofree char *text = render(*state, TEXT, 120);
    assert_matches(text, " f\\(int\\) ");
    assert_matches(text, " f\\(double\\) ");
    assert_matches(text, " very_long_kernel_name<...> \\[app\\+0x[0-9a-f]+\\] ");
    for (int width = 40; width < 120; width += 7) {
        for (enum format format = TEXT; format <= LIVE; format++) {
            g_autofree char *narrow = render(*state, format, width);
            assert_fits(narrow, width);
        }
    }
}

static void assert_words(char *text, const char *expected)
{
    assert_string_equal(text, expected);
    g_free(text);
}

static void numbers_and_names_read_well(void **state)
{
    (void)state;
    assert_words(words_duration(999.6), "1.00 us");
    assert_words(words_duration(12345678), "12.3 ms");
    assert_words(words_duration(7.2e13), "20.0 h");
    assert_words(words_integer(-123456), "-123,456");
    assert_words(words_percent(0.0001), "<0.1%");
    assert_words(words_percent(1), "100%");
    assert_words(words_short_name("a<b<c, d>>::operator<<", 10), "a<...>::operator<<");
    assert_words(words_short_name("a<b<cccccccc, d>>::operator->", 22), "a<b<...>>::operator->");
    assert_words(words_fitted_name(" outer::inner::Pair::compute", 20), " ...Pair::compute");
    assert_words(words_fitted("abcdefghijklmnop", 9), "ab...mnop");
}

static void rows_with_any_values_still_give_every_format(void **state)
{
    run_write_example(*state);
    assert_survives_mangling(*state, 300);
}

static void ranges_round_outwards_and_hints_lose_their_middle(void **state G_GNUC_UNUSED)
{
    assert_words(words_duration_range(1.58e6, 33.1e6), "1.5..34 ms");
    assert_words(words_duration_range(25e3, 21.6e6), "0..22 ms");
    assert_words(words_duration_range(184e6, 1.01e9), "180 ms..1.1 s");
    const char *hint = "a loop that fills memory; near something; under a_long_name";
    assert_words(words_fitted_clauses(hint, 59), hint);
    assert_words(words_fitted_clauses(hint, 58), "a loop that fills memory; under a_long_name");
    assert_words(words_fitted_clauses(hint, 42), "a loop that fills memory; under a_long_...");
    assert_words(words_fitted_clauses(hint, 32), "a loop that fills memory");
    assert_words(words_fitted_clauses(hint, 9), "a loop...");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        RUN_TEST(the_report_answers_first_and_marks_estimates),
        RUN_TEST(every_section_has_its_figures),
        RUN_TEST(the_short_forms_are_short),
        RUN_TEST(json_has_the_fixed_keys),
        RUN_TEST(a_short_run_shows_its_cost_as_a_time_and_only_rows_that_matter),
        RUN_TEST(an_overhead_that_is_notably_polls_may_be_more),
        RUN_TEST(single_calls_are_known_only_to_a_step_of_the_clock),
        cmocka_unit_test(ranges_round_outwards_and_hints_lose_their_middle),
        RUN_TEST(awkward_names_are_made_safe_for_each_format),
        RUN_TEST(long_and_equal_names_are_shortened_and_told_apart),
        RUN_TEST(numbers_and_names_read_well),
        RUN_TEST(rows_with_any_values_still_give_every_format),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
