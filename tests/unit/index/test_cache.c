/* When an index is made again, where it is kept, and what harm to it does. */
#include "asking.h"

#include "index/leaves.h"
#include "plan/checksum.h"

#include <fcntl.h>
#include <glib/gstdio.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>
#include <utime.h>

static void write_run(struct generated *run, int steps)
{
    struct script *script = script_new(run, 3, 3);
    script_add_random(script, 3, steps);
    finalize(script);
    script_write(script);
    script_free(script);
    g_autofree char *cache = run_path(run, "cache");
    g_setenv("SONDE_CACHE_DIR", cache, TRUE);
}

static bool note_progress(void *latest, double fraction)
{
    assert_true(fraction >= *(double *)latest && fraction <= 1);
    *(double *)latest = fraction;
    return true;
}

/* Whether it had to be made. Its answers must be the EXPECTED ones, which are set the first time. */
static bool reopen(const struct generated *run, char **expected)
{
    double latest = 0;
    struct index *index = index_open(run->folder, note_progress, &latest, NULL);
    assert_non_null(index);
    assert_false(index_is_stale(index));
    g_autofree char *answers = ask_everything(index);
    assert_non_null(answers);
    *expected = *expected ?: g_strdup(answers);
    assert_string_equal(answers, *expected);
    index_close(index);
    return latest == 1;
}

static int count_files(const struct generated *run, const char *folder, const char *part)
{
    g_autofree char *path = run_path(run, folder);
    g_autoptr(GDir) entries = g_dir_open(path, 0, NULL);
    int count = 0;
    for (const char *name; entries && (name = g_dir_read_name(entries));)
        count += strstr(name, part) != NULL;
    return count;
}

static void it_is_made_once_until_the_run_changes(void **state)
{
    struct generated *run = *state;
    g_autofree char *answers = NULL, *file = run_path(run, "node.sonde");
    write_run(run, 500);
    assert_true(reopen(run, &answers));
    assert_false(reopen(run, &answers));
    struct index *index = open_index(run);
    assert_int_equal(g_utime(file, &(struct utimbuf){1, 1}), 0);
    assert_true(index_is_stale(index));
    assert_true(reopen(run, &answers));
    g_autofree char *old_answers = ask_everything(index);
    assert_string_equal(old_answers, answers);
    index_close(index);
    assert_int_equal(count_files(run, "", ".index"), 1);
    assert_int_equal(count_files(run, "cache", ".index"), 0);
}

static void a_profile_has_none(void **state)
{
    struct generated *run = *state;
    run_write_example(run);
    g_autoptr(GError) error = NULL;
    assert_null(index_open(run->folder, NULL, NULL, &error));
    assert_true(g_error_matches(error, G_FILE_ERROR, G_FILE_ERROR_NODEV));
    assert_int_equal(count_files(run, "", ".index"), 0);
}

static void a_read_only_run_has_it_in_the_cache(void **state)
{
    struct generated *run = *state;
    g_autofree char *answers = NULL, *cache = run_path(run, "cache"), *old = run_path(run, "cache/old.index");
    write_run(run, 500);
    assert_true(g_mkdir(cache, 0700) == 0 && g_file_set_contents(old, "", 0, NULL));
    assert_true(g_utime(old, &(struct utimbuf){1, 1}) == 0 && g_chmod(run->folder, 0500) == 0);
    assert_true(reopen(run, &answers));
    assert_false(reopen(run, &answers));
    struct index *index = open_index(run);
    struct stat status;
    assert_true(fstat(index->fd, &status) == 0 && (status.st_mode & 077) == 0);
    index_close(index);
    assert_int_equal(g_chmod(run->folder, 0700), 0);
    assert_int_equal(count_files(run, "", ".index"), 0);
    assert_int_equal(count_files(run, "cache", ".index"), 1);
}

static void a_run_in_progress_keeps_none(void **state)
{
    struct generated *run = *state;
    run->launch.traces = 1;
    run_begin_file(run);
    int64_t function = add_function(run, APP, "main", 0), thread = add_thread(run, add_process(run, -1), 0, 0);
    for (int64_t second = 1; second <= 2; second++) {
        struct event enter = {
            .kind = EVENT_ENTER, .subject = (uint32_t)function, .time_ns = second * SECOND, .end_ns = second * SECOND};
        writer_add_events(run->writer, thread, &enter, 1);
        writer_flush_events(run->writer);
        run_append(run, (second - 1) * SECOND, second * SECOND);
        struct index *index = open_index(run);
        assert_true(index_is_running(index));
        assert_int_equal(NS(ask(index, "layout", "%s", ""), "end_s"), second * SECOND);
        assert_string_equal(TEXT(ask(index, "ranks", "%s", ""), "quality"), "at_least");
        index_close(index);
    }
    forget_answers();
    assert_int_equal(count_files(run, "", ".index"), 0);
}

static void *open_and_ask(void *run)
{
    struct index *index = index_open(((struct generated *)run)->folder, NULL, NULL, NULL);
    struct query query = query_of(NULL, NULL);
    char *answer = index ? index_answer(index, "functions", &query) : NULL;
    query_clear(&query);
    index_close(index);
    return answer;
}

static void viewers_may_make_it_at_once(void **state)
{
    struct generated *run = *state;
    write_run(run, 5000);
    GThread *other = g_thread_new(NULL, open_and_ask, run);
    g_autofree char *first = open_and_ask(run), *second = g_thread_join(other), *third = open_and_ask(run);
    assert_true(first && second && third);
    assert_string_equal(first, second);
    assert_string_equal(first, third);
    assert_int_equal(count_files(run, "", ".index"), 1);
}

static bool call_off(void *data, double fraction)
{
    (void)data;
    return fraction == 0;
}

struct interruption {
    GThread *caller;
    bool is_by_caller;
};

static bool note_and_call_off(void *data, double fraction)
{
    struct interruption *interruption = data;
    interruption->is_by_caller |= fraction > 0 && fraction < 1 && g_thread_self() == interruption->caller;
    return fraction == 0;
}

static void an_interruption_or_a_kill_leaves_nothing(void **state)
{
    struct generated *run = *state;
    g_autofree char *draft = run_path(run, "killed.index-draft");
    write_run(run, 20000);
    assert_true(g_file_set_contents(draft, "", 0, NULL) && g_utime(draft, &(struct utimbuf){1, 1}) == 0);
    g_autoptr(GError) error = NULL;
    assert_null(index_open(run->folder, call_off, NULL, &error));
    assert_true(g_error_matches(error, G_FILE_ERROR, G_FILE_ERROR_INTR));
    assert_int_equal(count_files(run, "", ".index"), 0);
}

static void aligning_clocks_shows_progress_and_can_be_interrupted(void **state)
{
    struct generated *run = *state;
    struct script *script = script_new(run, 2, 2);
    script->hosts = 2;
    for (int i = 0; i < 20000; i++)
        receive_from(script, 1 - i % 2, i % 2, 8, send_to(script, i % 2, 1 - i % 2, 8));
    finalize(script);
    script_write(script);
    script_free(script);
    struct interruption interruption = {.caller = g_thread_self()};
    g_autoptr(GError) error = NULL;
    assert_null(index_open(run->folder, note_and_call_off, &interruption, &error));
    assert_true(g_error_matches(error, G_FILE_ERROR, G_FILE_ERROR_INTR));
    assert_true(interruption.is_by_caller); /* the analysis reports from the index's own thread */
    double latest = 0;
    index_close(index_open(run->folder, note_progress, &latest, NULL));
    assert_true(latest == 1);
}

static void a_full_disk_is_told(void **state)
{
    struct generated *run = *state;
    write_run(run, 2000);
    struct rlimit usual;
    assert_true(getrlimit(RLIMIT_FSIZE, &usual) == 0);
    for (rlim_t room = 0; room < 50000; room += 20000) {
        g_autoptr(GError) error = NULL;
        assert_int_equal(setrlimit(RLIMIT_FSIZE, &(struct rlimit){room, usual.rlim_max}), 0);
        struct index *index = index_open(run->folder, NULL, NULL, &error);
        assert_int_equal(setrlimit(RLIMIT_FSIZE, &usual), 0);
        assert_null(index);
        assert_non_null(strstr(error->message, "SONDE_CACHE_DIR"));
        assert_int_equal(count_files(run, "", ".index") + count_files(run, "cache", ".index"), 0);
    }
}

static void flip_bit(const char *path, off_t offset, int bit)
{
    int fd = open(path, O_RDWR | O_CLOEXEC);
    uint8_t byte;
    assert_int_equal(pread(fd, &byte, 1, offset), 1);
    byte ^= 1U << bit;
    assert_int_equal(pwrite(fd, &byte, 1, offset), 1);
    close(fd);
}

/* Returns whether it was found only by a question. */
static bool damage_at(struct generated *run, off_t offset, bool cuts, char **expected)
{
    g_autofree char *path = run_path(run, "view.index");
    g_unlink(path);
    reopen(run, expected);
    if (cuts)
        assert_int_equal(truncate(path, offset), 0);
    else
        flip_bit(path, offset, (int)(offset % 8));
    struct index *index = open_index(run);
    g_autofree char *answers = ask_everything(index);
    assert_int_equal(index_is_stale(index), !answers);
    index_close(index);
    if (answers)
        assert_string_equal(answers, *expected);
    else
        assert_true(reopen(run, expected));
    return !answers;
}

static void damage_never_gives_a_wrong_answer(void **state)
{
    g_autofree char *expected = NULL;
    write_run(*state, 300);
    struct index *index = open_index(*state);
    int64_t third_ns = index->facts.start_ns + (index->facts.end_ns - index->facts.start_ns) / 3;
    off_t size = (off_t)index->file_bytes,
          asked = (off_t)leaf_at(index, leaves_search(index, 0, third_ns) - 1)->blob.offset;
    index_close(index);
    for (off_t offset = 0; offset < size; offset += MIN(size / 60, offset * 2 + 101))
        damage_at(*state, offset, offset % 5 == 4, &expected);
    assert_true(damage_at(*state, asked, false, &expected));
}

/* The sanitizers see any use of a number that was not checked. */
static void a_forgery_does_no_harm(void **state)
{
    struct generated *run = *state;
    write_run(run, 300);
    g_autoptr(GRand) random = g_rand_new_with_seed(5);
    g_autofree char *path = run_path(run, "view.index"), *expected = NULL;
    reopen(run, &expected);
    int changed = 0;
    for (int round = 0; round < 150; round++) {
        g_unlink(path);
        struct index *index = open_index(run);
        uint32_t count = count_in(index, PART_LEAVES);
        struct blob *blob = &leaf_at(index, (uint32_t)g_rand_int_range(random, 0, (int)count))->blob;
        g_autofree uint8_t *bytes = g_malloc(blob->size);
        assert_int_equal(pread(index->fd, bytes, blob->size, (off_t)blob->offset), blob->size);
        for (int i = 0; i < round % 4; i++)
            bytes[g_rand_int_range(random, 0, (int)blob->size)] = (uint8_t)g_rand_int(random);
        assert_int_equal(pwrite(index->fd, bytes, blob->size, (off_t)blob->offset), blob->size);
        blob->checksum = (uint32_t)checksum_fast(bytes, blob->size);
        enum index_part part = (enum index_part)g_rand_int_range(random, PART_PROCESSES, PART_COUNT);
        int size = (int)(count_in(index, part) * g_array_get_element_size(index->parts[part]));
        for (int i = 0; i < 3 - round % 4; i++)
            index->parts[part]->data[g_rand_int_range(random, 0, size)] = (char)g_rand_int(random);
        assert_int_equal(lseek(index->fd, 0, SEEK_END), index->file_bytes);
        struct sink sink = sink_open(index->fd);
        sink.size = index->file_bytes;
        contents_save(index, &sink);
        assert_int_equal(sink_close(&sink), 0);
        index_close(index);
        index = open_index(run);
        g_autofree char *answers = ask_everything(index);
        changed += g_strcmp0(answers, expected) != 0;
        index_close(index);
    }
    assert_true(changed > 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        RUN_TEST(it_is_made_once_until_the_run_changes),
        RUN_TEST(a_profile_has_none),
        RUN_TEST(a_read_only_run_has_it_in_the_cache),
        RUN_TEST(a_run_in_progress_keeps_none),
        RUN_TEST(viewers_may_make_it_at_once),
        RUN_TEST(an_interruption_or_a_kill_leaves_nothing),
        RUN_TEST(aligning_clocks_shows_progress_and_can_be_interrupted),
        RUN_TEST(a_full_disk_is_told),
        RUN_TEST(damage_never_gives_a_wrong_answer),
        RUN_TEST(a_forgery_does_no_harm),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
