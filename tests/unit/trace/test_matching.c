/* Matching, on random programs and on the cases that they don't reach; and that no result depends on how it is got. */
#include "script.h"

static void assert_all_matched(struct generated *run, struct outcome *outcome)
{
    int wrong;
    for (int pass = 0; pass < 2; pass++) {
        if (pass == 1)
            script_free(script_read(run, outcome->trace, &wrong));
        if (outcome->findings->warnings->len > 0)
            fail_msg("%s", (const char *)outcome->findings->warnings->pdata[0]);
        assert_int_equal(outcome->findings->unmatched + outcome->findings->backwards, 0);
    }
    assert_int_equal(wrong, 0);
}

static void random_programs_match_their_truth(void **state)
{
    for (uint32_t seed = 0; seed < 36; seed++) {
        write_random(*state, seed, 2000);
        struct outcome outcome = analyse(*state, (struct trace_options){0});
        assert_all_matched(*state, &outcome);
        outcome_free(&outcome);
    }
}

static char *describe(const struct generated *run, int cores)
{
    struct outcome outcome = analyse(run, (struct trace_options){.cores = cores});
    char *text = outcome_describe(&outcome);
    outcome_free(&outcome);
    return text;
}

/* The last is long enough for pauses, and for the paths to be collected. */
static void any_number_of_cores_gives_the_same(void **state)
{
    for (uint32_t seed = 10; seed <= 17; seed++) {
        write_random(*state, seed, seed == 17 ? 150000 : 3000);
        g_autofree char *one = describe(*state, 1);
        for (int cores = 2; cores <= 5; cores += 3) {
            g_autofree char *several = describe(*state, cores);
            assert_same_lines(one, several);
        }
    }
}

static void delivered_events_give_the_same_again(void **state)
{
    for (uint32_t seed = 0; seed < 36; seed++) {
        write_random(*state, seed, seed == 35 ? 150000 : 2000);
        struct outcome outcome = analyse(*state, (struct trace_options){0});
        g_autofree char *first = outcome_describe(&outcome);
        int wrong;
        struct script *script = script_read(*state, outcome.trace, &wrong);
        outcome_free(&outcome);
        run_clear(*state);
        script->hosts = MIN(1 + (int)(seed % 4), script->ranks);
        script->shared_clock = 1;
        script_write(script);
        script_free(script);
        g_autofree char *second = describe(*state, 1);
        assert_same_lines(first, second);
    }
}

static void a_wildcard_keeps_its_place_however_late_it_ends(void **state)
{
    struct script *script = script_new(*state, 2, 2);
    call(script, 1, IRECV, 0);
    DETAIL(script, 1, EVENT_POST, .peer = PEER_ANY, .tag = TAG_ANY, .request = 1);
    send_to(script, 0, 1, 1);
    for (int64_t name = 2; name < 20000; name++) {
        call(script, 1, IRECV, 0);
        DETAIL(script, 1, EVENT_POST, .peer = PEER_ANY, .request = (uint64_t)name);
        call(script, 1, WAIT, send_to(script, 0, 1, name));
        DETAIL(script, 1, EVENT_RECEIVE, .bytes = name, .request = (uint64_t)name);
    }
    call(script, 1, WAIT, 0);
    DETAIL(script, 1, EVENT_RECEIVE, .bytes = 1, .request = 1);
    struct outcome outcome = conclude(script);
    assert_all_matched(*state, &outcome);
    outcome_free(&outcome);
}

/* Rank 0's main thread is blocked for the answer to what its other thread sends, and that completes its requests. */
static void threads_of_a_process_work_together(void **state)
{
    struct script *script = script_new(*state, 2, 4);
    for (int64_t name = 3; name < 300; name += 3) {
        call(script, 0, IRECV, 0);
        DETAIL(script, 0, EVENT_POST, .peer = PEER_ANY, .request = (uint64_t)name);
        script->now_ns[2] = MAX(script->now_ns[2], script->now_ns[0]);
        compute(script, 2, EXTRA, MS);
        receive_from(script, 1, 0, name, send_to(script, 2, 1, name));
        send_to(script, 1, 0, name + 1);
        receive_from(script, 0, 1, name + 2, send_to(script, 1, 0, name + 2));
        call(script, 2, WAIT, script->now_ns[0]);
        DETAIL(script, 2, EVENT_RECEIVE, .peer = 1, .bytes = name + 1, .request = (uint64_t)name);
    }
    struct outcome outcome = conclude(script);
    assert_all_matched(*state, &outcome);
    assert_near(sum_of_rank(&outcome, 1)->wait_ns[WAIT_LATE_SENDER], 99 * MS, MS);
    assert_near(caused_by(&outcome, 0, CODE_FUNCTION, EXTRA), 2 * 99 * MS, 2 * MS);
    outcome_free(&outcome);
}

static void worlds_are_told_apart_with_or_without_a_job(void **state)
{
    for (int64_t job = 0; job < 2; job++) {
        run_clear(*state);
        for (int64_t world = 0; world < 2; world++) {
            struct script *script = script_new(*state, 2, 2);
            script->job = job * (world + 1);
            script->start_ns = (1 - job) * world * SECOND;
            script->shared_clock = 1;
            compute(script, 0, WORK, (world + 1) * MS);
            receive_from(script, 1, 0, world, send_to(script, 0, 1, world));
            finalize(script);
            script_write(script);
            script_free(script);
        }
        struct outcome outcome = analyse(*state, (struct trace_options){0});
        const GArray *processes = trace_definitions(outcome.trace)->processes;
        assert_int_not_equal(g_array_index(processes, struct trace_process, 0).world,
                             g_array_index(processes, struct trace_process, 2).world);
        assert_int_equal(outcome.findings->warnings->len, 0);
        assert_int_equal(outcome.analysis->wait_ns[WAIT_LATE_SENDER], 3 * MS);
        outcome_free(&outcome);
    }
}

static bool stop_at_once(void *calls, uint32_t thread G_GNUC_UNUSED, const struct event *events G_GNUC_UNUSED,
                         const struct trace_match *matches G_GNUC_UNUSED, size_t count G_GNUC_UNUSED)
{
    ++*(int *)calls;
    return false;
}

static void a_visitor_can_stop_the_reading(void **state)
{
    struct generated *run = *state;
    write_random(run, 3, 20000);
    struct trace *trace = trace_open(run->folder, &(struct trace_options){0}, NULL);
    int calls = 0;
    trace_read(trace, stop_at_once, &calls);
    assert_int_equal(calls, 1);
    trace_close(trace);
}

static void a_profile_is_no_trace(void **state)
{
    struct generated *run = *state;
    run_begin_file(run);
    run_end_file(run, 0, SECOND);
    g_autoptr(GError) error = NULL;
    assert_null(trace_open(run->folder, &(struct trace_options){0}, &error));
    assert_true(g_error_matches(error, G_FILE_ERROR, G_FILE_ERROR_NODEV));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        RUN_TEST(random_programs_match_their_truth),    RUN_TEST(any_number_of_cores_gives_the_same),
        RUN_TEST(delivered_events_give_the_same_again), RUN_TEST(a_wildcard_keeps_its_place_however_late_it_ends),
        RUN_TEST(threads_of_a_process_work_together),   RUN_TEST(worlds_are_told_apart_with_or_without_a_job),
        RUN_TEST(a_visitor_can_stop_the_reading),       RUN_TEST(a_profile_is_no_trace),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
