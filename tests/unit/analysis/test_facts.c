/* What a profile says about the run as a whole, and what becomes of it when the run is not whole. */
#include "expect.h"

#include "analysis/timeline.h"

#include <glib/gstdio.h>

/* One process whose main takes a second. Returns its thread. */
static int64_t add_worker(struct generated *run, int64_t rank)
{
    int64_t thread = add_thread(run, add_process(run, rank), SECOND, 0), main_id = add_function(run, APP, "main", 0);
    add_timed(run, thread, main_id, 1, SECOND);
    add_exclusive(run, thread, add_path(run, 0, main_id), SECOND);
    return thread;
}

static void close_with_task(struct generated *run, struct task_row task)
{
    batch_add(run->batch, TABLE_TASK, &task);
    ADD(run, TABLE_END, end_row, task.end_ns);
    run_append(run, 0, task.end_ns);
    run_abandon_file(run);
}

static void hosts_make_one_run_and_a_missing_one_is_noticed(void **state)
{
    struct generated *run = *state;
    run->launch.task_count = 2;
    for (int host = 0; host < 2; host++) {
        run->host.name = host ? "b" : "a";
        run->host.start_unix_ns += SECOND;
        run_begin_file(run);
        if (host)
            add_function(run, APP, "so that the ids differ", 0);
        add_worker(run, host);
        ADD(run, TABLE_NOTE, note_row, "The same on both.", 0);
        ADD(run, TABLE_PROCESS_END, process_end_row, .process = 1);
        close_with_task(run, (struct task_row){.rank = host, .exit_code = 3 - 3 * host, .end_ns = 2 * SECOND});
    }
    g_auto(scoped_profile) profile = read_profile(run, NULL, NULL);
    assert_true(profile->facts.is_complete);
    assert_int_equal(profile->functions->len, 1);
    assert_figure(get_function(profile, "main")->self, 2 * SECOND, QUALITY_EXACT);
    assert_near(profile->facts.wall_ns, 3 * SECOND, 0);
    assert_int_equal(profile->facts.exit_code, 3);
    assert_int_equal(profile->facts.process_count, 2);
    assert_int_equal(profile->facts.hosts->len, 2);
    assert_int_equal(profile->facts.command->len, 1);
    assert_string_equal(profile->facts.warnings->pdata[0], "The same on both.");
    assert_string_not_equal(profile->facts.warnings->pdata[1], "The same on both.");

    g_autofree char *first = run_path(run, "node.sonde");
    assert_int_equal(g_remove(first), 0);
    g_auto(scoped_profile) half = read_profile(run, NULL, NULL);
    assert_false(half->facts.is_complete || half->facts.has_exit_code);
    assert_true(has_warning(half, "1 of 2 tasks"));
    assert_figure(get_function(half, "main")->self, SECOND, QUALITY_AT_LEAST);
}

static void clocks_far_apart_do_not_stretch_the_run(void **state)
{
    static const int64_t offsets_ns[] = {1000 * SECOND, -1000 * SECOND, 10 * SECOND, 40 * SECOND};
    struct generated *run = *state;
    run->launch.task_count = 2;
    for (size_t i = 0; i < G_N_ELEMENTS(offsets_ns); i++) {
        run_clear(run);
        for (int host = 0; host < 2; host++) {
            run->host.start_unix_ns = START_UNIX_NS + host * offsets_ns[i];
            run_begin_file(run);
            add_worker(run, host);
            run_end_file(run, 0, (30 - host) * SECOND);
        }
        g_auto(scoped_profile) profile = read_profile(run, NULL, NULL);
        assert_near(profile->facts.wall_ns, 30 * SECOND, 0);
        assert_int_equal(profile->timeline->len, 1);
        const struct timeline_interval *interval = (const struct timeline_interval *)profile->timeline->data;
        assert_int_equal(interval->end_unix_ns - interval->start_unix_ns, 30 * SECOND);
        assert_near(interval_self_ns(interval, get_function(profile, "main")->function), 2 * SECOND, 1);
    }
}

static void each_ending_has_its_consequences(void **state)
{
    static const struct {
        struct process_end_row end;
        int64_t signal, data_is_missing;
        bool is_complete;
        enum quality calls;
    } cases[] = {
        {{.ending = ENDING_EXIT, .status = 1}, 0, 0, true, QUALITY_EXACT},
        {{.ending = ENDING_EXIT, .lost_samples = 2}, 0, 0, true, QUALITY_EXACT},
        {{.ending = ENDING_KILLED}, 0, 0, false, QUALITY_EXACT},
        {{.ending = ENDING_EXIT}, 2, 0, false, QUALITY_EXACT},
        {{.ending = ENDING_OUTLIVED}, 0, 0, false, QUALITY_AT_LEAST},
        {{.ending = ENDING_EXIT, .lost_calls = 1}, 0, 0, false, QUALITY_AT_LEAST},
        {{.ending = ENDING_EXIT}, 0, 1, false, QUALITY_AT_LEAST},
    };
    struct generated *run = *state;
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        run_clear(run);
        run_begin_file(run);
        struct process_end_row end = cases[i].end;
        end.process = add_worker(run, -1);
        batch_add(run->batch, TABLE_PROCESS_END, &end);
        ADD(run, TABLE_NOTE, note_row, "A note.", cases[i].data_is_missing);
        close_with_task(run, (struct task_row){.signal = cases[i].signal, .end_ns = SECOND});
        g_auto(scoped_profile) profile = read_profile(run, NULL, NULL);
        assert_int_equal(profile->facts.is_complete, cases[i].is_complete);
        assert_int_equal(get_function(profile, "main")->calls.quality, cases[i].calls);
    }
}

static void a_module_that_was_missed_once_has_lower_bounds(void **state)
{
    struct generated *run = *state;
    run_begin_file(run);
    int64_t library = add_module(run, "libother.so");
    add_timed(run, add_thread(run, add_worker(run, -1), SECOND, 0), add_function(run, library, "other", 0), 3, MS);
    ADD(run, TABLE_GAP, gap_row, library);
    run_end_file(run, 0, SECOND);
    g_auto(scoped_profile) profile = read_profile(run, NULL, NULL);
    assert_int_equal(get_function(profile, "other")->calls.quality, QUALITY_AT_LEAST);
    assert_int_equal(get_function(profile, "main")->calls.quality, QUALITY_EXACT);
}

static void a_growing_run_has_its_figures_so_far(void **state)
{
    struct generated *run = *state;
    run_begin_file(run);
    add_worker(run, -1);
    ADD(run, TABLE_INTERVAL, interval_row, 0, SECOND, 0);
    assert_true(writer_replace_tail(run->writer, run->batch, NULL));
    g_auto(scoped_profile) profile = read_profile(run, NULL, NULL);
    assert_true(profile->facts.is_running);
    assert_false(profile->facts.is_complete || profile->facts.has_exit_code);
    assert_near(profile->facts.wall_ns, SECOND, 0);
    assert_figure(get_function(profile, "main")->total, SECOND, QUALITY_AT_LEAST);
}

static int64_t add_costly_process(struct generated *run, int64_t pid, struct process_end_row end, int64_t start_ns,
                                  int thread_count)
{
    end.process = ++run->processes;
    ADD(run, TABLE_PROCESS, process_row, end.process, pid, -1, "app", start_ns);
    batch_add(run->batch, TABLE_PROCESS_END, &end);
    for (int i = 0; i < thread_count; i++)
        ADD(run, TABLE_THREAD_TIME, thread_time_row, .thread = add_thread(run, end.process, 0, 0),
            .loading_cost_ns = 10 * MS);
    return end.process;
}

static void overhead_follows_the_dearest_chain(void **state)
{
    struct generated *run = *state;
    run_begin_file(run);
    add_costly_process(run, 1, (struct process_end_row){.ending = ENDING_EXEC, .end_ns = 100 * MS}, 0, 1);
    add_costly_process(run, 2, (struct process_end_row){.end_ns = 900 * MS}, 100 * MS, 3);  /* side by side: 10 ms */
    add_costly_process(run, 3, (struct process_end_row){.end_ns = 800 * MS}, 100 * MS, 12); /* on 4 CPUs: 30 ms */
    ADD(run, TABLE_INTERVAL, interval_row, 0, 0, 10 * MS);
    close_with_task(run, (struct task_row){.end_ns = 1050 * MS});
    g_auto(scoped_profile) profile = read_profile(run, NULL, NULL);
    assert_near(facts_overhead_pct(&profile->facts, overhead_total_ns(&profile->facts.overhead)), 5, 1e-9);
    assert_true(has_warning(profile, "the run is short"));
    assert_int_equal(profile->facts.process_count, 2);
}

static void the_cause_of_a_broken_budget_is_named(void **state)
{
    struct generated *run = *state;
    run->launch.budget_pct = 0.01;
    run_begin_file(run);
    add_costly_process(run, 1, (struct process_end_row){.end_ns = 2 * SECOND}, 0, 1);
    close_with_task(run, (struct task_row){.end_ns = 2 * SECOND});
    g_auto(scoped_profile) profile = read_profile(run, NULL, NULL);
    assert_true(has_warning(profile, "start-up"));
}

static void the_cost_of_wrappers_is_blamed_only_on_what_ran(void **state)
{
    struct generated *run = *state;
    run_begin_file(run);
    int64_t thread = add_thread(run, add_process(run, -1), SECOND, 0);
    ADD(run, TABLE_THREAD_TIME, thread_time_row, .thread = thread, .wrapping_cost_ns = SECOND / 5);
    ADD(run, TABLE_PARALLEL_REGION, parallel_region_row, .id = 1, .thread = thread);
    run_end_file(run, 0, SECOND);
    g_auto(scoped_profile) profile = read_profile(run, NULL, NULL);
    assert_true(has_warning(profile, "mostly from recording OpenMP regions ("));
}

static void a_very_short_run_has_a_sane_overhead_and_no_warnings(void **state)
{
    struct generated *run = *state;
    run_begin_file(run);
    int64_t process = add_costly_process(run, 1, (struct process_end_row){.end_ns = 12 * MS}, 0, 1);
    int64_t thread = add_thread(run, process, MS, 0), main_id = add_function(run, APP, "main", 0);
    add_timed(run, thread, main_id, 1, MS);
    add_exclusive(run, thread, add_path(run, 0, main_id), MS);
    ADD(run, TABLE_INTERVAL, interval_row, 0, 0, 50 * MS);
    close_with_task(run, (struct task_row){.end_ns = 12 * MS});
    g_auto(scoped_profile) profile = read_profile(run, NULL, NULL);
    assert_near(profile->facts.overhead.cost.loading_ns, 10 * MS, 1);
    assert_near(profile->facts.overhead.monitor_ns, 2 * MS, 1);
    assert_false(facts_overhead_suits_percent(&profile->facts));
    assert_int_equal(profile->facts.warnings->len, 0);
}

static void the_lack_of_samples_is_told_once(void **state)
{
    struct generated *run = *state;
    run_begin_file(run);
    add_worker(run, -1);
    ADD(run, TABLE_NOTE, note_row, "There are no samples (and why).", 0);
    run_end_file(run, 0, SECOND);
    g_auto(scoped_profile) profile = read_profile(run, NULL, NULL);
    assert_int_equal(profile->facts.warnings->len, 1);
}

static void rows_without_their_definitions_go_to_a_placeholder(void **state)
{
    struct generated *run = *state;
    run_begin_file(run);
    int64_t thread = add_worker(run, -1);
    ADD(run, TABLE_PATH, path_row, INT64_MAX, 1, 1);
    add_timed(run, thread, 77, 5, 2 * SECOND);
    add_exclusive(run, thread, INT64_MAX, 2 * SECOND);
    run_end_file(run, 0, 3 * SECOND);
    g_auto(scoped_profile) profile = read_profile(run, NULL, NULL);
    assert_near(get_function(profile, "[lost]")->self.value, 2 * SECOND, 1);
    assert_int_equal(get_function(profile, "[lost]")->calls.value, 5);
    assert_false(profile->facts.is_complete);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        RUN_TEST(clocks_far_apart_do_not_stretch_the_run),
        RUN_TEST(hosts_make_one_run_and_a_missing_one_is_noticed),
        RUN_TEST(each_ending_has_its_consequences),
        RUN_TEST(a_module_that_was_missed_once_has_lower_bounds),
        RUN_TEST(a_growing_run_has_its_figures_so_far),
        RUN_TEST(overhead_follows_the_dearest_chain),
        RUN_TEST(the_cause_of_a_broken_budget_is_named),
        RUN_TEST(the_cost_of_wrappers_is_blamed_only_on_what_ran),
        RUN_TEST(a_very_short_run_has_a_sane_overhead_and_no_warnings),
        RUN_TEST(the_lack_of_samples_is_told_once),
        RUN_TEST(rows_without_their_definitions_go_to_a_placeholder),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
