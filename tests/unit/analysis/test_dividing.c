/* A run of several files: its digests against one pass over its rows, and a crew whose other tasks go wrong. */
#include "expect.h"

#include "analysis/timeline.h"
#include "crew/crew.h"

#include <glib/gstdio.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>
#include <utime.h>

enum {
    FILES = 6
};

static const char *const folds[] = {"@blas", "nothing", NULL};
static const struct profile_options all = {
    .paths = true, .ranks = true, .threads = true, .lines = true, .timeline = true, .focus = "Pair::*"};

static void write_files(struct generated *run)
{
    static const char *const hosts[FILES] = {"a", "b", "c", "d", "e", "f"};
    run->launch.task_count = FILES;
    for (int i = 0; i < FILES; i++) {
        run->host.name = hosts[i];
        run_write_example(run);
    }
}

static void ignore_row(void *data, struct recording *recording, const struct row *row)
{
    (void)data, (void)recording, (void)row;
}

static void ignore_thread(void *data, const struct thread *thread, const struct estimate *estimate)
{
    (void)data, (void)thread, (void)estimate;
}

static void ignore_file(void *data, const struct recording *recording, const char *host)
{
    (void)data, (void)recording, (void)host;
}

static void ignore_run(void *data, struct facts *facts)
{
    (void)data, (void)facts;
}

static void describe_parts(GString *text, const GArray *parts)
{
    for (guint i = 0; i < parts->len; i++) {
        const struct part *part = &g_array_index(parts, struct part, i);
        g_string_append_printf(text, "%s %s %.9g %u %u\n", part->host, part->executable, part->time_ns,
                               part->functions->len, g_array_index(part->functions, struct part_function, 0).function);
    }
}

/* To nine digits, since the two ways add in different orders. */
static char *describe(const char *run, const struct profile_options *options)
{
    g_auto(scoped_profile) profile = profile_read(run, options, NULL);
    assert_non_null(profile);
    GString *text = g_string_new(NULL);
    for (guint i = 0; i < profile->functions->len; i++) {
        const struct function_profile *f = profile_function_at(profile, i);
        g_string_append_printf(text, "%u %ld %d %.9g %.9g %.9g %d %.9g %.9g %.9g %.9g %ld %ld %d %u\n", f->function,
                               (long)f->calls.value, f->calls.quality, f->self.value, f->self.low, f->self.high,
                               f->self.quality, f->total.value, f->min.value, f->max.value, f->ranks.max_ns,
                               (long)f->ranks.busiest.rank, (long)f->threads.count, f->lowest_rung, f->named_caller);
    }
    for (uint32_t at = 0; at < profile->paths.count; at++)
        g_string_append_printf(text, "%u %.9g\n", profile->paths.nodes[at].function, profile->paths.nodes[at].total_ns);
    for (guint i = 0; i < profile->timeline->len; i++)
        g_string_append_printf(text, "%.9g\n",
                               interval_time_ns(&g_array_index(profile->timeline, struct timeline_interval, i)));
    for (guint i = 0; i < profile->facts.warnings->len; i++)
        g_string_append_printf(text, "%s\n", (const char *)profile->facts.warnings->pdata[i]);
    describe_parts(text, profile->ranks);
    describe_parts(text, profile->threads);
    g_string_append_printf(text, "%u %u %u %u %u %ld %d\n", profile->regions->len, profile->lines->len,
                           profile->focus_parts->len, profile->rung_changes->len, profile->timed_calls.count,
                           (long)profile->facts.process_count, profile->facts.is_whole);
    return g_string_free(text, FALSE);
}

static void assert_same_in_one_pass(const char *run, struct profile_options options)
{
    g_autofree char *digested = describe(run, &options);
    options.listener = &(struct profile_listener){NULL, ignore_row, ignore_thread, ignore_file, ignore_run, {0}};
    g_autofree char *passed = describe(run, &options);
    assert_string_equal(digested, passed);
}

static void digests_give_what_one_pass_does(void **state)
{
    struct generated *run = *state;
    write_files(run);
    assert_same_in_one_pass(run->folder, all);
    assert_same_in_one_pass(run->folder, (struct profile_options){.paths = true, .folds = folds});
}

static void digests_tell_of_damage_and_of_strangers(void **state)
{
    struct generated *run = *state;
    write_files(run);
    run->host.name = "stranger";
    run->launch.id = "another";
    run_write_example(run);
    g_autofree char *cut = run_path(run, "node.3.sonde"), *link = run_path(run, "gone.sonde");
    struct stat status;
    assert_int_equal(stat(cut, &status), 0);
    assert_int_equal(truncate(cut, status.st_size - 10), 0);
    assert_int_equal(utime(cut, &(struct utimbuf){1, 1}), 0);
    assert_int_equal(symlink("nowhere", link), 0);
    g_autofree char *text = describe(run->folder, &all);
    assert_non_null(strstr(text, "node.3.sonde is truncated"));
    assert_non_null(strstr(text, "gone.sonde cannot be read"));
    assert_non_null(strstr(text, "node.7.sonde is from another launch"));
    assert_same_in_one_pass(run->folder, all);
}

/* More rows than are kept apart, of which each function and path has many. */
static void many_increments_add_up(void **state)
{
    struct generated *run = *state;
    run_begin_file(run);
    int64_t thread = add_thread(run, add_process(run, 0), 20 * SECOND, 0);
    for (int i = 0; i < 2; i++)
        add_path(run, 0, add_function(run, APP, i ? "odd" : "even", FUNCTION_ROW_LEAF));
    for (int64_t i = 0; i < 20000; i++) {
        add_timed(run, thread, 1 + i % 2, 1, 1000 + i);
        add_exclusive(run, thread, 1 + i % 2, 1000 + i);
    }
    run_end_file(run, 0, 20 * SECOND);
    g_auto(scoped_profile) profile = profile_read(run->folder, &all, NULL);
    const struct function_profile *odd = get_function(profile, "odd");
    assert_int_equal(odd->calls.value, 10000);
    assert_figure(odd->self, 110000000, QUALITY_EXACT);
    assert_figure(odd->min, 1001, QUALITY_EXACT);
    assert_figure(odd->max, 20999, QUALITY_EXACT);
}

static struct crew *join(const struct generated *run, const char *launch, guint rank, guint size)
{
    struct crew *crew = crew_join((struct crew_task){launch, rank, size}, (const char *[]){"/none", run->folder, NULL});
    assert_non_null(crew);
    return crew;
}

/* The path of the meeting's folder, or NULL. */
static char *find_meeting(const struct generated *run)
{
    g_autoptr(GDir) entries = g_dir_open(run->folder, 0, NULL);
    for (const char *name; (name = g_dir_read_name(entries));)
        if (name[0] == '.')
            return run_path(run, name);
    return NULL;
}

static void assert_nothing_is_left(const struct generated *run)
{
    g_autofree char *meeting = find_meeting(run);
    assert_null(meeting);
}

static void help_in_a_child(const struct generated *run, guint rank, guint size, const struct profile_options *options)
{
    pid_t child = fork();
    if (child == 0) {
        struct crew *crew = join(run, "launch", rank, size);
        bool leads = crew_leads(crew);
        profile_help(run->folder, options);
        crew_leave(crew);
        _exit(leads);
    }
    int status = -1;
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_int_equal(status, 0);
}

static struct crew_counts lead(struct crew *crew, const struct generated *run, const char *expected)
{
    assert_true(crew_leads(crew));
    g_autofree char *text = describe(run->folder, &all);
    assert_string_equal(text, expected);
    struct crew_counts counts = crew_counts(crew);
    crew_leave(crew);
    return counts;
}

static void the_leader_does_the_share_of_a_task_that_is_late(void **state)
{
    write_files(*state);
    g_autofree char *alone = describe(((struct generated *)*state)->folder, &all);
    struct crew *crew = join(*state, "launch", 1, 3);
    help_in_a_child(*state, 2, 3, &all);
    struct crew_counts counts = lead(crew, *state, alone);
    assert_int_equal(counts.collected, 2);
    assert_int_equal(counts.done, 4);
    help_in_a_child(*state, 0, 3, &all);
    assert_nothing_is_left(*state);
}

static void there_may_be_more_tasks_than_files(void **state)
{
    write_files(*state);
    g_autofree char *alone = describe(((struct generated *)*state)->folder, &all);
    struct crew *crew = join(*state, "launch", 8, 9);
    for (guint rank = 0; rank < 8; rank++)
        help_in_a_child(*state, rank, 9, &all);
    assert_int_equal(lead(crew, *state, alone).collected, FILES);
    assert_nothing_is_left(*state);
}

static char *find_job(const char *meeting, const char *suffix)
{
    g_autoptr(GDir) entries = g_dir_open(meeting, 0, NULL);
    for (const char *name; (name = g_dir_read_name(entries));)
        if (g_str_has_prefix(name, "job.") && g_str_has_suffix(name, suffix))
            return g_build_filename(meeting, name, NULL);
    fail_msg("there is no job %s", suffix);
    return NULL;
}

/* One task died within a job, one result is that of another file, and one task was asked something else. */
static void the_leader_does_again_what_went_wrong(void **state)
{
    write_files(*state);
    g_autofree char *alone = describe(((struct generated *)*state)->folder, &all);
    struct crew *crew = join(*state, "launch", 0, 3);
    help_in_a_child(*state, 1, 3, &all);
    g_autofree char *meeting = find_meeting(*state), *first = find_job(meeting, ".1"),
                    *second = find_job(meeting, ".4");
    g_autofree char *bytes = NULL;
    gsize size = 0;
    assert_true(g_file_get_contents(first, &bytes, &size, NULL));
    assert_true(g_file_set_contents(second, bytes, (gssize)size, NULL));
    assert_int_equal(truncate(first, (off_t)size / 2), 0);
    help_in_a_child(*state, 2, 3, &(struct profile_options){.paths = true});
    struct crew_counts counts = lead(crew, *state, alone);
    assert_int_equal(counts.abandoned, 2);
    assert_int_equal(counts.done, FILES);
    assert_nothing_is_left(*state);
}

static void each_launch_and_each_repetition_has_a_leader(void **state)
{
    struct crew *crews[] = {join(*state, "one", 0, 2), join(*state, "two", 1, 2), join(*state, "one", 0, 2),
                            join(*state, "one", 1, 2), join(*state, "two", 0, 2), join(*state, "one", 1, 2)};
    for (size_t i = 0; i < G_N_ELEMENTS(crews); i++) {
        assert_int_equal(crew_leads(crews[i]), i < 3);
        crew_leave(crews[i]);
    }
    assert_nothing_is_left(*state);
}

static void an_old_meeting_silences_nobody_and_is_removed(void **state)
{
    crew_leave(join(*state, "launch", 0, 2));
    g_autofree char *meeting = find_meeting(*state), *done = g_build_filename(meeting, "done", NULL);
    assert_int_equal(utime(done, &(struct utimbuf){1, 1}), 0);
    struct crew *late = join(*state, "launch", 1, 2);
    assert_true(crew_leads(late));
    crew_leave(join(*state, "launch", 0, 2));
    crew_leave(late);
    assert_int_equal(utime(meeting, &(struct utimbuf){1, 1}), 0);
    crew_leave(join(*state, "next", 0, 1));
    assert_nothing_is_left(*state);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        RUN_TEST(digests_give_what_one_pass_does),
        RUN_TEST(digests_tell_of_damage_and_of_strangers),
        RUN_TEST(many_increments_add_up),
        RUN_TEST(the_leader_does_the_share_of_a_task_that_is_late),
        RUN_TEST(there_may_be_more_tasks_than_files),
        RUN_TEST(the_leader_does_again_what_went_wrong),
        RUN_TEST(each_launch_and_each_repetition_has_a_leader),
        RUN_TEST(an_old_meeting_silences_nobody_and_is_removed),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
