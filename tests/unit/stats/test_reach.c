/*
 * How often simulated experiments err. They take turns and stop as `sonde bench` does, and are judged as
 * `sonde compare` judges them. With an argument, that many of each are run and the rates are printed.
 */
#include "stats/interval.h"

#include <glib.h>
#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>

#include <cmocka.h>

enum {
    MOST_ROUNDS = 30
};

static int experiment_count = 500;

static const double precision = 0.01;

static const struct climate {
    const char *name;
    double noise;       /* the standard deviation of a run, as a fraction */
    double skew;        /* of a log-normal shape, as its sigma; 0 for a normal one */
    double slope;       /* with each run */
    double wander;      /* the standard deviation of a slow wave... */
    double persistence; /* ...and its correlation from one run to the next */
    double spikes;      /* the share of runs that take 20% longer */
} climates[] = {
    {"plain", .noise = 0.02},
    {"quiet", .noise = 0.007, .skew = 0.5},
    {"skew", .noise = 0.02, .skew = 0.6},
    {"skew, slight drift", .noise = 0.02, .skew = 0.6, .slope = 0.0003},
    {"skew, drift", .noise = 0.02, .skew = 0.6, .slope = 0.001},
    {"skew, more drift", .noise = 0.02, .skew = 0.6, .slope = 0.002},
    {"skew, steep drift", .noise = 0.02, .skew = 0.6, .slope = 0.005},
    {"skew, wander", .noise = 0.016, .skew = 0.6, .wander = 0.012, .persistence = 0.8},
    {"skew, slow wander", .noise = 0.016, .skew = 0.6, .wander = 0.012, .persistence = 0.95},
    {"strong skew, noisy", .noise = 0.08, .skew = 1, .slope = 0.001},
    {"spikes", .noise = 0.02, .skew = 0.6, .spikes = 0.05},
};

struct machine {
    const struct climate *climate;
    GRand *random;
    double wave;
    int runs;
};

static double normal(GRand *random)
{
    return sqrt(-2 * log(1 - g_rand_double(random))) * cos(2 * G_PI * g_rand_double(random));
}

static double run_once(struct machine *machine, double time)
{
    const struct climate *climate = machine->climate;
    double draw = normal(machine->random), square = climate->skew * climate->skew;
    if (climate->skew > 0)
        draw = expm1(climate->skew * draw - square / 2) / sqrt(expm1(square));
    double kept = machine->runs == 0 ? 0 : climate->persistence;
    machine->wave = kept * machine->wave + sqrt(1 - kept * kept) * climate->wander * normal(machine->random);
    double spike = g_rand_double(machine->random) < climate->spikes ? 0.2 : 0;
    return time * (1 + climate->slope * machine->runs++) * (1 + climate->noise * draw + machine->wave + spike);
}

/* Runs COUNT variants in a rotating order, for ROUNDS or else until they are tight, and returns their series. */
static void run_experiment(struct machine *machine, const double *times, int count, int rounds,
                           double values[][MOST_ROUNDS], struct series *series)
{
    for (int round = 0; round < (rounds ?: MOST_ROUNDS); round++) {
        for (int turn = 0; turn < count; turn++) {
            int variant = (turn + round) % count;
            values[variant][round] = run_once(machine, times[variant]);
            series[variant] = (struct series){values[variant], (size_t)round + 1};
        }
        if (!rounds && intervals_are_tight(series, (size_t)count, precision))
            return;
    }
}

static enum ratio_change judge(struct machine *machine, double change, bool take_turns, int rounds)
{
    const double times[] = {1, 1 + change};
    double values[2][MOST_ROUNDS];
    struct series series[2];
    if (take_turns) {
        run_experiment(machine, times, 2, rounds, values, series);
        return interval_change(interval_of_paired_ratio(series[0], series[1]));
    }
    for (int i = 0; i < 2; i++)
        run_experiment(machine, &times[i], 1, rounds, &values[i], &series[i]);
    return interval_change(interval_of_unpaired_ratio(series[0], series[1]));
}

/* How often equal commands are called different, or a CHANGE is found. */
static double rate(const struct climate *climate, double change, bool take_turns, int rounds)
{
    GRand *random = g_rand_new_with_seed(9);
    int count = 0;
    for (int i = 0; i < experiment_count; i++) {
        enum ratio_change found = judge(&(struct machine){climate, random, 0, 0}, change, take_turns, rounds);
        count += (found == CHANGE_HIGHER && change >= 0) || (found == CHANGE_LOWER && change <= 0);
    }
    g_rand_free(random);
    return (double)count / experiment_count;
}

static void check(const struct climate *climate, double change, bool take_turns, int rounds)
{
    double found = rate(climate, change, take_turns, rounds);
    if (change == 0 ? found > 0.05 : found < 0.95)
        fail_msg("%s, %d rounds, a change of %g: %.1f%%", climate->name, rounds, change, 100 * found);
}

static void equal_commands_are_rarely_called_different(void **state)
{
    (void)state;
    for (size_t i = 0; i < G_N_ELEMENTS(climates); i++)
        for (int take_turns = 0; take_turns < 2; take_turns++) {
            check(&climates[i], 0, take_turns, 0);
            for (int rounds = 5; rounds <= 20; rounds *= 2)
                check(&climates[i], 0, take_turns, rounds);
        }
}

static void five_percent_is_found_under_two_percent_noise(void **state)
{
    (void)state;
    for (size_t i = 0; i < G_N_ELEMENTS(climates); i++) {
        const struct climate *climate = &climates[i];
        if (climate->noise > 0.02 || climate->spikes > 0)
            continue;
        check(climate, 0.05, true, 0);
        check(climate, -0.05, true, 0);
        /* Between two experiments, a drift of that size looks just like a change. */
        if (climate->slope * MOST_ROUNDS < 0.04 && climate->wander == 0)
            check(climate, 0.05, false, 0);
    }
}

static void print_rates(void)
{
    puts("percent             in turns: false (stop, 5, 10, 20), found (stop, 10, 20)   apart: the same");
    for (size_t i = 0; i < G_N_ELEMENTS(climates); i++) {
        printf("%-20s", climates[i].name);
        for (int turns = 1; turns >= 0; turns--) {
            printf(" |");
            for (int rounds = 0; rounds <= 20; rounds = 2 * rounds ?: 5)
                printf(" %5.1f", 100 * rate(&climates[i], 0, turns, rounds));
            for (int rounds = 0; rounds <= 20; rounds += 10)
                printf(" %5.1f", 100 * rate(&climates[i], 0.05, turns, rounds));
        }
        putchar('\n');
    }
}

int main(int argc, char **argv)
{
    if (argc > 1) {
        experiment_count = (int)g_ascii_strtoll(argv[1], NULL, 10);
        print_rates();
        return 0;
    }
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(equal_commands_are_rarely_called_different),
        cmocka_unit_test(five_percent_is_found_under_two_percent_noise),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
