/* Why planted MPI runs don't scale. In each, the ranks take 100 ms to start. */
#include "pair.h"

#include <string.h>

/* A rank computes in pair_compute and in main, and is in MPI_Allreduce for the rest of WINDOW_MS. */
static void plant(struct generated *run, int64_t size, const int64_t *compute_ms, int64_t main_ms, int64_t window_ms)
{
    plant_file(run, "node");
    for (int64_t rank = 0; rank < size; rank++)
        plant_rank(run, (struct planted_rank){rank, size, 7, compute_ms[rank] * MS, main_ms * MS, AT_ALLREDUCE, 10,
                                              (window_ms - compute_ms[rank] - main_ms) * MS, .bytes = 80});
    run_end_file(run, 0, INIT_NS + window_ms * MS);
}

static const struct shortfall *loss_of(const struct pair *pair, enum shortfall_cause cause)
{
    const struct shortfall *loss = pair->comparison->scaling->losses;
    while (loss->cause != cause)
        loss++;
    return loss;
}

/* In milliseconds, by enum shortfall_cause, whichever run is named first. */
static void check_losses(struct pair *pair, const double *expected_ms)
{
    for (int first = SIDE_B; first >= SIDE_A; first--) {
        pair_compare(pair, first);
        double sum_s = 0;
        for (int cause = 0; cause < SHORTFALL_CAUSE_COUNT; cause++) {
            assert_float_equal(1e3 * loss_of(pair, cause)->time_s, expected_ms[cause], 0.01);
            sum_s += loss_of(pair, cause)->time_s;
        }
        assert_number_at(pair, "scaling/shortfall_s", sum_s);
    }
}

static void check_part(const struct pair *pair, enum shortfall_cause cause, const char *name, double time_ms)
{
    const GArray *parts = loss_of(pair, cause)->parts;
    assert_true(parts->len > 0);
    assert_string_equal(g_array_index(parts, struct shortfall_part, 0).name, name);
    assert_float_equal(1e3 * g_array_index(parts, struct shortfall_part, 0).time_s, time_ms, 0.01);
}

static void each_cause_gets_its_part(void **state)
{
    struct pair *pair = *state;
    plant(pair->runs[SIDE_A], 1, (int64_t[]){4000}, 400, 4400);
    plant(pair->runs[SIDE_B], 4, (int64_t[]){1000, 1000, 1000, 1800}, 400, 2500);
    check_losses(pair, (double[]){75, 300, 200, 600, 300});
    assert_number_at(pair, "scaling/speedup", 4500.0 / 2600);
    assert_number_at(pair, "scaling/efficiency", 4500.0 / 2600 / 4);
    assert_text_at(pair, "scaling/losses/0/cause", "imbalance");
    check_part(pair, SHORTFALL_STARTUP, "MPI_Init", 75);
    check_part(pair, SHORTFALL_SERIAL, "main", 300);
    check_part(pair, SHORTFALL_EXTRA, "pair_compute", 200);
    check_part(pair, SHORTFALL_IMBALANCE, "pair_compute", 600);
    check_part(pair, SHORTFALL_COMMUNICATION, "MPI_Allreduce", 300);
    assert_number_at(pair, "scaling/losses/0/functions/0/calls_ratio", 4);
    assert_non_null(strstr(pair->text->str, "From 1 rank to 4 ranks the speed-up is 1.73"));
}

static void work_that_one_rank_does_alone_is_serial(void **state)
{
    struct pair *pair = *state;
    plant(pair->runs[SIDE_A], 1, (int64_t[]){1000}, 2000, 3000);
    plant(pair->runs[SIDE_B], 2, (int64_t[]){1000, 0}, 1000, 2000);
    check_losses(pair, (double[]){50, 500, 0, 0, 0});
    check_part(pair, SHORTFALL_SERIAL, "pair_compute", 500);
}

static void a_superlinear_gain_is_negative(void **state)
{
    struct pair *pair = *state;
    plant(pair->runs[SIDE_A], 2, (int64_t[]){2000, 2000}, 0, 2000);
    plant(pair->runs[SIDE_B], 4, (int64_t[]){700, 700, 700, 700}, 0, 700);
    check_losses(pair, (double[]){50, 0, -300, 0, 0});
}

static void at_one_scale_the_slow_rank_is_blamed_and_not_the_wait(void **state)
{
    struct pair *pair = *state;
    plant(pair->runs[SIDE_A], 4, (int64_t[]){1000, 1000, 1000, 1000}, 100, 1100);
    plant(pair->runs[SIDE_B], 4, (int64_t[]){1000, 1000, 1500, 1000}, 100, 1600);
    pair_compare(pair, SIDE_A);
    assert_null(pair->comparison->scaling);
    assert_text_at(pair, "functions/0/name", "MPI_Allreduce");
    assert_text_at(pair, "cause", "pair_compute accounts for all of the change.");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        PAIR_TEST(each_cause_gets_its_part),
        PAIR_TEST(work_that_one_rank_does_alone_is_serial),
        PAIR_TEST(a_superlinear_gain_is_negative),
        PAIR_TEST(at_one_scale_the_slow_rank_is_blamed_and_not_the_wait),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
