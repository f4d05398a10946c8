#include "monitor/recorder.h"
#include "scratch.h"
#include "store/reader.h"

#include <errno.h>
#include <glib/gstdio.h>
#include <signal.h>
#include <sys/resource.h>

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>

static const int64_t second_ns = 1000000000;

/* A monitor whose program makes one call, and which uses one nanosecond itself, between any two writings. */
struct writing {
    struct recorder *recorder;
    int64_t now_ns, calls, committed_calls;
};

static struct writing writing_begin(const struct scratch *scratch)
{
    return (struct writing){.recorder = recorder_new(scratch->run, &scratch->launch, 0)};
}

static int write_next(struct writing *writing, bool commit)
{
    writing->now_ns = recorder_due_ns(writing->recorder);
    writing->calls++;
    struct batch *increments = batch_new();
    batch_add(increments, TABLE_CALLS, &(struct calls_row){.calls = writing->calls - writing->committed_calls});
    int error = recorder_write(writing->recorder, increments, commit, writing->now_ns, writing->calls);
    batch_free(increments);
    if (commit)
        writing->committed_calls = writing->calls;
    return error;
}

struct contents {
    int64_t rows[TABLE_COUNT];
    int64_t calls, cpu_ns, end_ns, losses;
};

static struct contents read_run(const char *run)
{
    struct contents contents = {0};
    struct reader *reader = reader_open(run, NULL);
    assert_non_null(reader);
    assert_true(reader_next_file(reader));
    for (struct row row; reader_next_row(reader, &row);) {
        contents.rows[row.table]++;
        if (row.table == TABLE_CALLS) {
            contents.calls += row.as.calls.calls;
        } else if (row.table == TABLE_NOTE) {
            contents.losses += row.as.note.data_is_missing;
        } else if (row.table == TABLE_INTERVAL) {
            assert_int_equal(row.as.interval.start_ns, contents.end_ns);
            contents.end_ns = row.as.interval.end_ns;
            contents.cpu_ns += row.as.interval.monitor_cpu_ns;
        }
    }
    assert_false(reader_next_file(reader));
    reader_close(reader);
    return contents;
}

static struct contents check_all_is_there_once(const char *run, const struct writing *writing)
{
    struct contents contents = read_run(run);
    assert_int_equal(contents.calls, writing->calls);
    assert_int_equal(contents.cpu_ns, writing->calls);
    assert_int_equal(contents.end_ns, writing->now_ns);
    assert_int_equal(contents.rows[TABLE_LAUNCH], 1);
    assert_int_equal(contents.rows[TABLE_HOST], 1);
    return contents;
}

static void every_writing_leaves_the_run_whole(void **state)
{
    struct scratch *scratch = *state;
    assert_int_equal(g_mkdir(scratch->run, 0700), 0);
    struct writing writing = writing_begin(scratch);
    for (int i = 0; i < 20; i++) {
        recorder_note(writing.recorder, false, "Note %d.", i);
        assert_int_equal(write_next(&writing, i % 4 == 2), 0);
        assert_int_equal(check_all_is_there_once(scratch->run, &writing).rows[TABLE_NOTE], i + 1);
    }
    recorder_free(writing.recorder);
}

static void writings_come_every_second_and_commits_ever_more_rarely(void **state)
{
    struct scratch *scratch = *state;
    assert_int_equal(g_mkdir(scratch->run, 0700), 0);
    struct writing writing = writing_begin(scratch);
    int64_t chunks[5];
    for (size_t i = 0; i < G_N_ELEMENTS(chunks); i++) {
        while (writing.now_ns < (100 * second_ns) << i) {
            int64_t due_ns = recorder_due_ns(writing.recorder);
            assert_in_range(due_ns - writing.now_ns, 1, second_ns);
            assert_int_equal(write_next(&writing, recorder_commits_at(writing.recorder, due_ns)), 0);
        }
        chunks[i] = check_all_is_there_once(scratch->run, &writing).rows[TABLE_INTERVAL];
    }
    /* Each doubling of the run adds about as many chunks as the one before. */
    assert_in_range(chunks[4] - chunks[3], 1, 2 * (chunks[1] - chunks[0]));
    recorder_free(writing.recorder);
}

/* The most rows that wait, late in a run in which threads keep ending. */
static int most_waiting_rows(const struct scratch *scratch, int increment_count)
{
    struct recorder *recorder = recorder_new(scratch->run, &scratch->launch, 0);
    struct batch *increments = batch_new();
    for (int i = 0; i < increment_count; i++)
        batch_add(increments, TABLE_CALLS, &(struct calls_row){.calls = 1});
    int64_t now_ns = 100000 * second_ns;
    assert_int_equal(recorder_write(recorder, increments, true, now_ns, 0), 0);
    int count = 0;
    for (; count < 100000 && !recorder_commits_at(recorder, now_ns + second_ns); count++)
        batch_add(recorder_events(recorder), TABLE_THREAD, &(struct thread_row){.id = count + 1});
    batch_free(increments);
    recorder_free(recorder);
    return count;
}

static void rows_wait_only_until_they_outnumber_the_increments(void **state)
{
    struct scratch *scratch = *state;
    assert_int_equal(g_mkdir(scratch->run, 0700), 0);
    assert_in_range(most_waiting_rows(scratch, 10), 100, 1000);
    assert_int_equal(most_waiting_rows(scratch, 20000), 20001);
}

static void a_folder_that_comes_late_loses_nothing(void **state)
{
    struct scratch *scratch = *state;
    struct writing writing = writing_begin(scratch);
    assert_int_equal(write_next(&writing, true), ENOENT);
    assert_int_equal(write_next(&writing, false), ENOENT);
    assert_int_equal(g_mkdir(scratch->run, 0700), 0);
    assert_int_equal(write_next(&writing, true), 0);
    check_all_is_there_once(scratch->run, &writing);
    recorder_free(writing.recorder);
}

static int write_to_full_disk(struct writing *writing, bool commit)
{
    struct rlimit limit;
    assert_int_equal(getrlimit(RLIMIT_FSIZE, &limit), 0);
    signal(SIGXFSZ, SIG_IGN);
    assert_int_equal(setrlimit(RLIMIT_FSIZE, &(struct rlimit){10, limit.rlim_max}), 0);
    int error = write_next(writing, commit);
    setrlimit(RLIMIT_FSIZE, &limit);
    return error;
}

static void failed_writings_are_made_up_for(void **state)
{
    struct scratch *scratch = *state;
    assert_int_equal(g_mkdir(scratch->run, 0700), 0);
    g_autoptr(GRand) random = g_rand_new_with_seed(4);
    struct writing writing = writing_begin(scratch);
    for (int round = 0; round < 30; round++) {
        int64_t written_calls = writing.calls;
        recorder_note(writing.recorder, false, "Note %d.", round);
        for (int i = 0; i <= round % 3; i++)
            assert_int_not_equal(write_to_full_disk(&writing, g_rand_boolean(random)), 0);
        assert_int_equal(read_run(scratch->run).calls, written_calls);
        assert_int_equal(write_next(&writing, g_rand_boolean(random)), 0);
        assert_int_equal(check_all_is_there_once(scratch->run, &writing).rows[TABLE_NOTE], round + 1);
    }
    recorder_free(writing.recorder);
}

static void notes_are_said_once_and_limited_but_a_loss_is_always_said(void **state)
{
    struct scratch *scratch = *state;
    assert_int_equal(g_mkdir(scratch->run, 0700), 0);
    struct writing writing = writing_begin(scratch);
    for (int i = 0; i < 3; i++) {
        recorder_note(writing.recorder, false, "The same.");
        assert_int_equal(write_next(&writing, true), 0);
    }
    assert_int_equal(read_run(scratch->run).rows[TABLE_NOTE], 1);

    for (int i = 0; i < 10000; i++)
        recorder_note(writing.recorder, false, "Note %d.", i);
    recorder_note(writing.recorder, true, "Something is lost.");
    assert_int_equal(write_next(&writing, true), 0);
    struct contents contents = read_run(scratch->run);
    assert_in_range(contents.rows[TABLE_NOTE], 3, 1000);
    assert_int_equal(contents.losses, 1);
    recorder_free(writing.recorder);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(every_writing_leaves_the_run_whole, set_up, tear_down),
        cmocka_unit_test_setup_teardown(writings_come_every_second_and_commits_ever_more_rarely, set_up, tear_down),
        cmocka_unit_test_setup_teardown(rows_wait_only_until_they_outnumber_the_increments, set_up, tear_down),
        cmocka_unit_test_setup_teardown(a_folder_that_comes_late_loses_nothing, set_up, tear_down),
        cmocka_unit_test_setup_teardown(failed_writings_are_made_up_for, set_up, tear_down),
        cmocka_unit_test_setup_teardown(notes_are_said_once_and_limited_but_a_loss_is_always_said, set_up, tear_down),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
