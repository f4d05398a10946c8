/* Which functions and libraries a change is blamed on. */
#include "pair.h"

#include <string.h>

/* A frame of the one call path that is being written, or a sibling of one. All its calls are timed. */
struct frame {
    int depth;
    const char *library, *symbol, *group;
    int64_t self_ms;
    int64_t offset; /* of stripped code */
};

enum {
    MOST_DEPTH = 6
};

static void state_file(struct generated *run, const char *kind, const char *name, const char *build_id)
{
    g_autofree char *path = g_strjoin(".", kind, name, "path", NULL),
                    *build = g_strjoin(".", kind, name, "build_id", NULL);
    ADD(run, TABLE_FACT, fact_row, path, name);
    ADD(run, TABLE_FACT, fact_row, build, build_id);
}

static void begin(struct generated *run, const char *build_id)
{
    run_begin_file(run);
    ADD(run, TABLE_FACT, fact_row, "topology.cpus", "2");
    state_file(run, "program", "app", build_id);
}

/* FRAMES end with one without a symbol. The run lasts as long as they do. */
static void end_with(struct generated *run, const struct frame *frames)
{
    int64_t all_ms = 0, paths[MOST_DEPTH + 1] = {0};
    for (const struct frame *frame = frames; frame->symbol; frame++)
        all_ms += frame->self_ms;
    int64_t thread = add_thread(run, add_process(run, -1), all_ms * MS, 0);
    for (const struct frame *frame = frames; frame->symbol; frame++) {
        int64_t total_ms = frame->self_ms;
        for (const struct frame *below = frame + 1; below->symbol && below->depth > frame->depth; below++)
            total_ms += below->self_ms;
        int64_t function = add_function_row(
            run, (struct function_row){.module = frame->library ? add_module(run, frame->library) : APP,
                                       .offset = frame->offset ?: g_str_hash(frame->symbol),
                                       .size = 16,
                                       .symbol = frame->symbol,
                                       .group = frame->group});
        paths[frame->depth + 1] = add_path(run, paths[frame->depth], function);
        add_timed(run, thread, function, 1, total_ms * MS);
        add_exclusive(run, thread, paths[frame->depth + 1], frame->self_ms * MS);
    }
    run_end_file(run, 0, all_ms * MS);
}

#define END_WITH(run, ...) end_with(run, (const struct frame[]){__VA_ARGS__, {0}})
#define FRAME(at, in, name, ms, ...)                                           \
    {                                                                          \
        .depth = at, .library = in, .symbol = name, .self_ms = ms, __VA_ARGS__ \
    }
#define MAIN FRAME(0, NULL, "main", 100)

static void two_single_runs_have_no_interval_but_a_culprit(void **state)
{
    struct pair *pair = *state;
    for (int side = 0; side < SIDE_COUNT; side++) {
        begin(pair->runs[side], "aa");
        END_WITH(pair->runs[side], MAIN, FRAME(1, NULL, "steady", 700),
                 FRAME(1, NULL, side ? "slow.isra.0" : "slow", 100), FRAME(2, "libm.so.6", "sin", side ? 600 : 100));
    }
    pair_compare(pair, SIDE_A);
    assert_text_at(pair, "verdict", "inconclusive");
    assert_number_at(pair, "ratio", 1.5);
    assert_true(json_is_null(pair_at(pair, "ratio_low")) && json_is_null(pair_at(pair, "ratio_high")));
    assert_text_at(pair, "functions/0/name", "slow");
    assert_number_at(pair, "functions/0/a_s", 0.2);
    assert_number_at(pair, "functions/0/b_s", 0.7);
    assert_text_at(pair, "cause", "slow accounts for all of the change.");
    assert_int_equal(json_array_size(pair_at(pair, "differences")), 0);
    assert_null(pair_at(pair, "scaling"));
    assert_non_null(strstr(pair->text->str, "Two single runs can't give an interval"));
}

static void a_slow_start_of_sonde_is_told(void **state)
{
    struct pair *pair = *state;
    for (int side = 0; side < SIDE_COUNT; side++) {
        struct generated *run = pair->runs[side];
        int64_t loading_ns = side == SIDE_A ? 500 * MS : 10 * MS;
        begin(run, "aa");
        int64_t thread = add_thread(run, add_process(run, -1), SECOND + loading_ns, 0);
        ADD(run, TABLE_THREAD_TIME, thread_time_row, .thread = thread, .loading_cost_ns = loading_ns);
        run_end_file(run, 0, SECOND + loading_ns);
    }
    pair_compare(pair, SIDE_A);
    assert_text_at(pair, "differences/0/what", "sonde's own overhead");
    assert_non_null(strstr(pair->text->str, "sonde itself added about 500 ms to A"));
}

static void a_renamed_library_is_matched_by_what_it_supplies(void **state)
{
    struct pair *pair = *state;
    begin(pair->runs[SIDE_A], "aa");
    state_file(pair->runs[SIDE_A], "library", "libopenblas.so.0", "01");
    state_file(pair->runs[SIDE_A], "library", "libaaa.so.1", "03");
    END_WITH(pair->runs[SIDE_A], MAIN, FRAME(1, "libopenblas.so.0", "dgemm_", 10, .group = "blas"),
             FRAME(2, "libopenblas.so.0", "dgemm_kernel", 90));
    begin(pair->runs[SIDE_B], "aa");
    state_file(pair->runs[SIDE_B], "library", "libother.so.2", "02");
    state_file(pair->runs[SIDE_B], "library", "libaaa.so.1", "04");
    ADD(pair->runs[SIDE_B], TABLE_FACT, fact_row, "env.OMP_PLACES", "cores");
    ADD(pair->runs[SIDE_B], TABLE_FACT, fact_row, "kernel.boot_id", "1");
    END_WITH(pair->runs[SIDE_B], FRAME(0, NULL, "main", 160), FRAME(1, "libother.so.2", "dgemm_", 40, .group = "blas"),
             FRAME(2, "libother.so.2", "inner", 1000));
    pair_compare(pair, SIDE_A);
    assert_text_at(pair, "cause",
                   "libother.so.2 takes the place of libopenblas.so.0, and dgemm_ accounts for 94% of the change.");
    assert_text_at(pair, "differences/0/what", "library.libopenblas.so.0");
    assert_text_at(pair, "differences/0/b", "libother.so.2, build 02");
    assert_text_at(pair, "differences/1/what", "env.OMP_PLACES");
    assert_text_at(pair, "differences/2/what", "library.libaaa.so.1");
    assert_null(pair_at(pair, "differences/3"));
}

static void a_run_time_library_is_blamed_though_its_callers_have_the_time(void **state)
{
    struct pair *pair = *state;
    for (int side = 0; side < SIDE_COUNT; side++) {
        begin(pair->runs[side], "aa");
        state_file(pair->runs[side], "library", "libm.so.6", side ? "01" : "02");
        END_WITH(pair->runs[side], MAIN, FRAME(1, "libm.so.6", "sin", side ? 600 : 100));
    }
    pair_compare(pair, SIDE_A);
    assert_text_at(pair, "differences/0/what", "library.libm.so.6");
    assert_number_at(pair, "differences/0/share", 1);
}

static void addresses_are_matched_only_within_one_build(void **state)
{
    struct pair *pair = *state;
    for (int is_rebuilt = 0; is_rebuilt < 2; is_rebuilt++) {
        for (int side = 0; side < SIDE_COUNT; side++) {
            run_clear(pair->runs[side]);
            begin(pair->runs[side], side && is_rebuilt ? "bb" : "aa");
            END_WITH(pair->runs[side], MAIN, FRAME(1, NULL, "solve", 0),
                     FRAME(2, NULL, "", side ? 900 : 100, .offset = 0x10),
                     FRAME(2, NULL, "", side ? 300 : 800, .offset = 0x20));
        }
        pair_compare(pair, SIDE_A);
        assert_text_at(pair, "functions/0/name", is_rebuilt ? "solve" : "app+0x10");
        assert_number_at(pair, "functions/0/change_s", is_rebuilt ? 0.3 : 0.8);
    }
}

static void a_few_samples_are_not_blamed(void **state)
{
    struct pair *pair = *state;
    for (int side = 0; side < SIDE_COUNT; side++) {
        struct generated *run = pair->runs[side];
        int64_t time_ns = (100 + 10 * side) * MS;
        begin(run, "aa");
        int64_t thread = add_thread(run, add_process(run, -1), time_ns, time_ns);
        int64_t outer = add_path(run, 0, add_function(run, APP, "main", 0));
        add_timed(run, thread, 1, 1, time_ns);
        add_exclusive(run, thread, outer, time_ns);
        add_samples(run, thread, outer, add_path(run, outer, add_function(run, APP, "left", 0)), side ? 7 : 5);
        add_samples(run, thread, outer, add_path(run, outer, add_function(run, APP, "right", 0)), side ? 4 : 5);
        run_end_file(run, 0, time_ns);
    }
    pair_compare(pair, SIDE_A);
    assert_text_at(pair, "functions/0/name", "left");
    assert_text_at(pair, "functions/0/a_quality", "estimated");
    assert_true(json_is_false(pair_at(pair, "functions/0/significant")) && json_is_null(pair_at(pair, "blamed")));
    assert_text_at(pair, "cause", "No one function accounts for the change.");
}

static void a_kernel_goes_before_the_host_that_waits_for_it(void **state)
{
    struct pair *pair = *state;
    for (int side = 0; side < SIDE_COUNT; side++) {
        struct generated *run = pair->runs[side];
        int64_t kernel_ms = side ? 900 : 300, process = 1;
        begin(run, "aa");
        int64_t kernel = add_function(run, add_module(run, GPU_MODULE_NAME), "stencil\033[2J", 0);
        int64_t wait = add_function(run, APP, "wait_for_gpu", 0),
                thread = add_thread(run, add_process(run, -1), SECOND, 0);
        add_timed(run, thread, wait, 1, (kernel_ms + 10 * side) * MS);
        add_exclusive(run, thread, add_path(run, 0, wait), (kernel_ms + 10 * side) * MS);
        ADD(run, TABLE_GPU_PROCESS, gpu_process_row, .process = process, .vendor = GPU_AMD, .state = GPU_FINISHED);
        ADD(run, TABLE_GPU_DEVICE, gpu_device_row, process, 0, "MI", "00000000:C1:00.0");
        ADD(run, TABLE_GPU_TIME, gpu_time_row, process, 0, kernel, GPU_KERNEL, 0, 1, 0, 1, kernel_ms * MS, 0, 1, 1);
        run_end_file(run, 0, (kernel_ms + 100) * MS);
    }
    pair_compare(pair, SIDE_A);
    assert_text_at(pair, "blamed", "stencil\033[2J");
    assert_number_at(pair, "kernels/0/b_s", 0.9);
    assert_text_at(pair, "functions/0/name", "wait_for_gpu");
    assert_null(strchr(pair->text->str, '\033'));
}

static void the_gate_fails_only_what_is_shown_to_be_slower(void **state)
{
    (void)state;
    static const struct {
        struct interval ratio;
        enum gate gate;
    } cases[] = {
        {{1.01, 1.005, 1.02}, GATE_PASSED},   {{0.5, 0.4, 0.6}, GATE_PASSED},    {{1.02, 1.01, 1.04}, GATE_UNDECIDED},
        {{1.10, 0.98, 1.25}, GATE_UNDECIDED}, {{1.04, 1.01, 1.07}, GATE_SLOWER}, {{1.04, NAN, NAN}, GATE_SLOWER},
        {{1.00, NAN, NAN}, GATE_UNDECIDED},   {{NAN, NAN, NAN}, GATE_BROKEN},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++)
        assert_int_equal(gate_of_ratio(cases[i].ratio, 0.03), cases[i].gate);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        PAIR_TEST(two_single_runs_have_no_interval_but_a_culprit),
        PAIR_TEST(a_slow_start_of_sonde_is_told),
        PAIR_TEST(a_renamed_library_is_matched_by_what_it_supplies),
        PAIR_TEST(a_run_time_library_is_blamed_though_its_callers_have_the_time),
        PAIR_TEST(addresses_are_matched_only_within_one_build),
        PAIR_TEST(a_few_samples_are_not_blamed),
        PAIR_TEST(a_kernel_goes_before_the_host_that_waits_for_it),
        cmocka_unit_test(the_gate_fails_only_what_is_shown_to_be_slower),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
