/* Traces that are incomplete, damaged or senseless give what is usable, and a sentence that names the fault. */
#include "script.h"

#include <stdio.h>

static void a_missing_host_leaves_the_others_waits(void **state)
{
    struct script *script = script_new(*state, 3, 3);
    script->hosts = 3;
    script->missing_hosts = 1 << 2;
    for (int i = 0; i < 10; i++) {
        compute(script, 1, WORK, MS);
        collective(script, OPERATION_BARRIER, PEER_ANY, 0);
        receive_from(script, 0, 2, 8, send_to(script, 2, 0, 8));
        collective(script, OPERATION_BARRIER, PEER_ANY, 0);
    }
    struct outcome outcome = conclude(script);
    assert_true(warns_of(&outcome, "no events of rank 2 of 3"));
    assert_true(outcome.findings->unmatched == 10 && outcome.findings->unmatched_collectives == 20);
    assert_near(caused_by(&outcome, 1, CODE_FUNCTION, WORK), 10 * MS, 50 * US);
    outcome_free(&outcome);
}

static void a_rank_that_stops_holds_nobody_up(void **state)
{
    struct script *script = script_new(*state, 2, 2);
    for (int i = 0; i < 30000; i++) {
        receive_from(script, 1, 0, 8, send_to(script, 0, 1, 8));
        collective(script, OPERATION_BARRIER, PEER_ANY, 0);
    }
    finalize(script);
    g_array_set_size(script->events[0], 1 + 4 * 100);
    script_write(script);
    script_free(script);
    struct outcome outcome = analyse(*state, (struct trace_options){0});
    assert_true(outcome.findings->unmatched == 29900 && outcome.findings->unmatched_collectives == 29900);
    assert_true(!sum_of_rank(&outcome, 0)->has_finalize && sum_of_rank(&outcome, 1)->has_finalize);
    assert_false(warns_of(&outcome, "cycle"));
    outcome_free(&outcome);
}

static void a_cycle_is_broken_and_named(void **state)
{
    struct script *script = script_new(*state, 2, 2);
    for (int rank = 0; rank < 2; rank++) {
        receive_from(script, rank, !rank, 8, 0);
        compute(script, rank, WORK, US);
        send_to(script, rank, !rank, 8);
    }
    struct outcome outcome = conclude(script);
    assert_true(outcome.findings->unmatched == 0 && outcome.findings->backwards == 1);
    assert_true(warns_of(&outcome, "in a cycle"));
    outcome_free(&outcome);
}

static void matching_recovers_after_a_loss_on_either_side(void **state)
{
    for (int loser = 0; loser < 2; loser++) {
        run_clear(*state);
        struct script *script = script_new(*state, 2, 2);
        for (int64_t name = 0; name < 100; name++) {
            guint before = script->events[loser]->len;
            int64_t since_ns = script->now_ns[loser];
            compute(script, 0, WORK, MS);
            receive_from(script, 1, 0, name, send_to(script, 0, 1, name));
            if (name / 10 != 4)
                continue;
            g_array_set_size(script->events[loser], before);
            add_event(script, loser,
                      (struct event){.kind = EVENT_LOSS, .count = 2, .time_ns = since_ns, .end_ns = since_ns});
        }
        struct outcome outcome = conclude(script);
        assert_true(outcome.findings->unmatched == 10 && outcome.findings->lost_events == 20);
        assert_true(warns_of(&outcome, "were lost") && outcome.findings->shifted == 0);
        assert_near(outcome.analysis->wait_ns[WAIT_LATE_SENDER], 90 * MS, 200 * US);
        int wrong;
        script_free(script_read(*state, outcome.trace, &wrong));
        assert_int_equal(wrong, 0);
        outcome_free(&outcome);
    }
}

static void sends_that_nobody_receives_are_not_kept_for_ever(void **state)
{
    struct script *script = script_new(*state, 1, 1);
    int64_t sends = script_add_flood(script, 0, 0);
    struct outcome outcome = conclude(script);
    assert_int_equal(outcome.findings->unmatched, sends);
    assert_true(warns_of(&outcome, "were given up"));
    outcome_free(&outcome);
}

static void unbalanced_functions_are_mended(void **state)
{
    struct script *script = script_new(*state, 1, 1);
    add_event(script, 0, (struct event){.kind = EVENT_LEAVE, .time_ns = SCRIPT_START});
    for (int i = 0; i < 10000; i++)
        add_event(script, 0, (struct event){.kind = EVENT_ENTER, .subject = 77, .time_ns = SCRIPT_START});
    struct outcome outcome = conclude(script);
    int wrong;
    script_free(script_read(*state, outcome.trace, &wrong));
    assert_true(warns_of(&outcome, "without having been entered") && warns_of(&outcome, "never left"));
    outcome_free(&outcome);
}

static bool count_events(void *total, uint32_t thread G_GNUC_UNUSED, const struct event *events G_GNUC_UNUSED,
                         const struct trace_match *matches G_GNUC_UNUSED, size_t count)
{
    *(size_t *)total += count;
    return true;
}

/* Both passes end, and agree on what there was. */
static void senseless_events_do_no_harm(void **state)
{
    struct generated *run = *state;
    for (uint32_t seed = 0; seed < 80; seed++) {
        run_clear(run);
        struct script *script = script_new(run, 4, 4);
        script_add_random(script, seed, 600);
        script_spoil(script, seed, 200);
        script->ranks = seed % 3 ? 4 : 2;
        script->hosts = 1 + (int)(seed / 2 % 2);
        script_write(script);
        script_free(script);
        struct trace *trace = trace_open(run->folder, &(struct trace_options){.cores = 1 + (int)(seed % 5)}, NULL);
        trace_analysis_free(trace_analyse(trace));
        struct trace_findings first = *trace_findings(trace);
        size_t delivered = 0;
        trace_read(trace, count_events, &delivered);
        assert_true(first.unmatched > 0 && first.warnings->len > 0 && (int64_t)delivered > first.events / 2);
        assert_int_equal(first.events, trace_findings(trace)->events);
        trace_close(trace);
    }
}

static void a_damaged_block_costs_only_its_events(void **state)
{
    struct generated *run = *state;
    struct script *script = script_new(run, 2, 2);
    script_add_random(script, 1, 20000);
    int64_t total = script->events[0]->len + script->events[1]->len;
    script_write(script);
    script_free(script);
    g_autofree char *path = run_path(run, "node.sonde");
    FILE *file = fopen(path, "r+");
    assert_true(file && fseek(file, 30000, SEEK_SET) == 0 && fputs("damage", file) >= 0 && fclose(file) == 0);
    struct outcome outcome = analyse(run, (struct trace_options){0});
    assert_true(warns_of(&outcome, "damaged and were skipped: 1."));
    assert_int_equal(outcome.findings->events + outcome.findings->lost_events, total);
    assert_in_range(outcome.findings->lost_events, 1, total / 10);
    assert_in_range(outcome.findings->unmatched, 1, total / 20);
    outcome_free(&outcome);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        RUN_TEST(a_missing_host_leaves_the_others_waits),
        RUN_TEST(a_rank_that_stops_holds_nobody_up),
        RUN_TEST(a_cycle_is_broken_and_named),
        RUN_TEST(matching_recovers_after_a_loss_on_either_side),
        RUN_TEST(sends_that_nobody_receives_are_not_kept_for_ever),
        RUN_TEST(unbalanced_functions_are_mended),
        RUN_TEST(senseless_events_do_no_harm),
        RUN_TEST(a_damaged_block_costs_only_its_events),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
