/* The learning rule, on simulated calls with seeded noise. */
#include "tuning/learner.h"

#include <glib.h>
#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>

#define US 1e3
#define MS 1e6
#define RUN_NS 10e9
#define LOADING_NS (8 * MS)

enum {
    WAYS = 5,
    SEEDS = 15,
};

struct phase {
    double call_ns[WAYS];
    double stall_share[WAYS]; /* of calls that lose 4 ms */
};

struct world {
    struct phase phases[2]; /* the second, if it is given, from half time on */
    double noise;
    bool is_promising;
    bool varies; /* calls have from 1 to 8 units of work */
};

struct outcome {
    double ns;
    double chosen_ns, own_ns, best_ns; /* by the ways' means, and so without the luck of the noise */
    struct learner learner;
};

static double mean_ns(const struct phase *phase, unsigned way)
{
    return phase->call_ns[way] + phase->stall_share[way] * 4 * MS;
}

static void decide(const struct world *world, struct learner *learner, struct account *account, bool *is_loaded)
{
    struct offer offers[WAYS];
    for (unsigned way = 0; way < WAYS; way++)
        offers[way] = (struct offer){true, world->is_promising && way == 1 && learner->best == WAY_OWN, 1,
                                     is_loaded[way] ? 0 : LOADING_NS};
    unsigned way = learner_choose(learner, account, offers, WAYS);
    if (way == learner->best)
        return;
    learner_charge(learner, account, offers[way].setup_ns, offers[way].is_promising);
    account->elapsed_ns += offers[way].setup_ns;
    is_loaded[way] = true;
    learner_try(learner, way);
}

static struct outcome simulate(const struct world *world, guint32 seed)
{
    g_autoptr(GRand) dice = g_rand_new_with_seed(seed);
    struct outcome outcome = {0};
    struct learner *learner = &outcome.learner;
    struct account account = {0};
    bool is_loaded[WAYS] = {true};
    while (account.elapsed_ns < RUN_NS) {
        const struct phase *phase = &world->phases[account.elapsed_ns > RUN_NS / 2 && world->phases[1].call_ns[0] > 0];
        unsigned way = learner->current, calls = MAX(learner->stint, 1);
        double work = world->varies ? g_rand_double_range(dice, 1, 8) : 1, best_ns = INFINITY;
        double call_ns = work * phase->call_ns[way] * (1 + world->noise * g_rand_double_range(dice, -1, 1));
        call_ns += g_rand_double(dice) < phase->stall_share[way] ? 4 * MS : 0;
        account.elapsed_ns += call_ns + (calls - 1) * work * mean_ns(phase, way);
        for (unsigned other = 0; other < WAYS; other++)
            best_ns = MIN(best_ns, mean_ns(phase, other));
        outcome.chosen_ns += calls * work * mean_ns(phase, way);
        outcome.best_ns += calls * work * best_ns;
        outcome.own_ns += calls * work * mean_ns(phase, WAY_OWN);
        learner_note(learner, &account, call_ns, work);
        if (learner_is_curious(learner))
            decide(world, learner, &account, is_loaded);
    }
    outcome.ns = account.elapsed_ns;
    for (unsigned way = 1; way < WAYS; way++)
        outcome.chosen_ns += is_loaded[way] * LOADING_NS;
    return outcome;
}

static void expect_within(const struct world *world, double over_best)
{
    for (guint32 seed = 1; seed <= SEEDS; seed++) {
        struct outcome outcome = simulate(world, seed);
        if (outcome.chosen_ns > over_best * outcome.best_ns)
            fail_msg("calls of %g ns, seed %u: %.3f times the best, with way %u", world->phases[0].call_ns[0], seed,
                     outcome.chosen_ns / outcome.best_ns, outcome.learner.best);
    }
}

static struct phase scaled(double unit_ns, const double *times)
{
    struct phase phase = {0};
    for (unsigned way = 0; way < WAYS; way++)
        phase.call_ns[way] = unit_ns * times[way];
    return phase;
}

static const double units_ns[] = {100, 200 * US, 5 * MS};

static void test_finds_the_best_way(void **state)
{
    (void)state;
    for (size_t i = 0; i < G_N_ELEMENTS(units_ns); i++)
        expect_within(&(struct world){{scaled(units_ns[i], (double[]){1.4, 1.8, 1, 3, 1.25})}, .noise = 0.1}, 1.05);
}

static void test_loses_little_where_nothing_is_better(void **state)
{
    (void)state;
    for (size_t i = 0; i < G_N_ELEMENTS(units_ns); i++) {
        expect_within(&(struct world){{scaled(units_ns[i], (double[]){1, 1.05, 2, 4, 12})}, .noise = 0.3}, 1.02);
        expect_within(&(struct world){{scaled(units_ns[i], (double[]){1, 1, 1, 1, 1})}, .noise = 0.3}, 1.02);
    }
}

static void test_does_not_gamble_with_long_calls(void **state)
{
    (void)state;
    expect_within(&(struct world){{scaled(500 * MS, (double[]){1, 9, 9, 9, 9})}, .noise = 0}, 1.001);
}

static void test_takes_a_promising_way_at_once(void **state)
{
    (void)state;
    expect_within(&(struct world){{scaled(20 * MS, (double[]){10, 1, 3, 3, 3})}, .noise = 0.1, .is_promising = true},
                  1.05);
}

static void test_judges_on_means(void **state)
{
    (void)state;
    /* The program's way has the lowest minimum and median, and stalls in a fifth of its calls. */
    struct world world = {{scaled(100 * US, (double[]){0.6, 1, 3, 3, 3})}, .noise = 0.1, .is_promising = true};
    world.phases[0].stall_share[WAY_OWN] = 0.2;
    expect_within(&world, 1.06);
}

static void test_tells_stalls_from_noise(void **state)
{
    (void)state;
    struct world world = {{scaled(100 * US, (double[]){1, 30, 30, 30, 30})}, .noise = 0.3};
    struct outcome calm = simulate(&world, 1);
    world.phases[0].stall_share[WAY_OWN] = 0.1;
    struct outcome crowded = simulate(&world, 1);
    assert_false(learner_sees_stalls(&calm.learner));
    assert_true(learner_sees_stalls(&crowded.learner));
}

static void test_only_savings_pay_for_a_mishap(void **state)
{
    (void)state;
    struct learner learner = {0};
    struct account account = {.elapsed_ns = 3000 * MS};
    learner_charge(&learner, &account, 200 * MS, false);
    assert_true(account_allowance_ns(&account) < 0);
    account.saved_ns = 2000 * MS;
    assert_true(account_allowance_ns(&account) > 0);
}

static void test_short_calls_go_back_without_an_allowance(void **state)
{
    (void)state;
    const struct offer offers[] = {{.is_open = true, .risk = 1}, {.is_open = true, .risk = 1}};
    const struct account overdrawn = {.elapsed_ns = 3000 * MS, .spent_ns = 500 * MS};
    struct learner learner = {.best = 1, .current = 1, .clock_ns = 100 * MS, .call_ns = 40, .ways = {{.ratio = 2}}};
    assert_int_equal(learner_choose(&learner, &overdrawn, offers, 2), WAY_OWN);
    learner.call_ns = 40 * US;
    assert_int_equal(learner_choose(&learner, &overdrawn, offers, 2), 1);
}

static void test_a_choice_that_turns_out_worse_is_undone_without_an_allowance(void **state)
{
    (void)state;
    const struct offer offers[] = {{.is_open = true, .risk = 1}, {.is_open = true, .risk = 1}};
    const struct account overdrawn = {.elapsed_ns = 3000 * MS, .spent_ns = 500 * MS};
    struct learner learner = {.best = 1,
                              .current = 1,
                              .clock_ns = 1000 * MS,
                              .call_ns = 5 * MS,
                              .ways = {{.ratio = 1.1}},
                              .own = {.count = 10, .ns = 40 * MS, .work = 10},
                              .usual = {.count = 10, .ns = 50 * MS, .work = 10}};
    assert_int_equal(learner_choose(&learner, &overdrawn, offers, 2), WAY_OWN);
    learner.usual.ns = 36 * MS;
    assert_int_equal(learner_choose(&learner, &overdrawn, offers, 2), 1);
}

static void test_a_short_call_is_not_judged_cold(void **state)
{
    (void)state;
    struct learner learner = {0};
    struct account account = {.elapsed_ns = 1000 * MS};
    for (int call = 0; call < 500; call++)
        learner_note(&learner, &account, 50, 1);
    learner_try(&learner, 1);
    for (int call = 0; call < 1000 && learner.current != learner.best; call++)
        learner_note(&learner, &account, call < 4 ? 200 : 40, 1);
    assert_int_equal(learner.best, 1);
}

static void test_is_not_misled_by_outliers(void **state)
{
    (void)state;
    struct world world = {{scaled(200 * US, (double[]){1, 1.3, 1.5, 2, 3})}, .noise = 0.1};
    for (unsigned way = 0; way < WAYS; way++)
        world.phases[0].stall_share[way] = 0.002;
    expect_within(&world, 1.03);
}

static void test_allows_for_sizes_within_a_class(void **state)
{
    (void)state;
    expect_within(&(struct world){{scaled(100 * US, (double[]){1.2, 1, 1.4, 2, 2})}, .noise = 0.1, .varies = true},
                  1.05);
}

static void test_follows_a_change_of_phase(void **state)
{
    (void)state;
    const struct phase calm = scaled(500 * US, (double[]){1, 1.8, 2, 3, 3}),
                       busy = scaled(500 * US, (double[]){6, 1.8, 2, 3, 3});
    expect_within(&(struct world){{calm, busy}, .noise = 0.1}, 1.05);
    /* Here the way in use stays as it is, and only trying again shows the change. */
    for (guint32 seed = 1; seed <= SEEDS; seed++)
        assert_int_equal(simulate(&(struct world){{busy, calm}, .noise = 0.1}, seed).learner.best, WAY_OWN);
}

static void test_saving_holds_the_truth(void **state)
{
    (void)state;
    for (guint32 seed = 1; seed <= SEEDS; seed++) {
        struct outcome outcome =
            simulate(&(struct world){{scaled(1 * MS, (double[]){3, 1, 2, 5, 5})}, .noise = 0.2}, seed);
        assert_true(fabs(outcome.learner.saved_ns - (outcome.own_ns - outcome.ns)) <= outcome.learner.saved_error_ns);
        assert_true(outcome.learner.saved_error_ns < outcome.learner.saved_ns / 2);
    }
}

static void test_saving_of_short_calls_may_be_only_probes(void **state)
{
    (void)state;
    struct outcome outcome = simulate(&(struct world){{scaled(100, (double[]){3, 1, 2, 5, 5})}, .noise = 0.2}, 1);
    assert_true(outcome.learner.saved_ns > 0 && outcome.learner.saved_error_ns > outcome.learner.saved_ns);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_finds_the_best_way),
        cmocka_unit_test(test_loses_little_where_nothing_is_better),
        cmocka_unit_test(test_does_not_gamble_with_long_calls),
        cmocka_unit_test(test_takes_a_promising_way_at_once),
        cmocka_unit_test(test_judges_on_means),
        cmocka_unit_test(test_tells_stalls_from_noise),
        cmocka_unit_test(test_only_savings_pay_for_a_mishap),
        cmocka_unit_test(test_short_calls_go_back_without_an_allowance),
        cmocka_unit_test(test_a_choice_that_turns_out_worse_is_undone_without_an_allowance),
        cmocka_unit_test(test_a_short_call_is_not_judged_cold),
        cmocka_unit_test(test_is_not_misled_by_outliers),
        cmocka_unit_test(test_allows_for_sizes_within_a_class),
        cmocka_unit_test(test_follows_a_change_of_phase),
        cmocka_unit_test(test_saving_holds_the_truth),
        cmocka_unit_test(test_saving_of_short_calls_may_be_only_probes),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
