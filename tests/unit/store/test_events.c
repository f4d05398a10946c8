/* Event chunks: what is written is read, beside the tables, in few bytes, and damage costs only what it touches. */
#include "generated.h"

#include "store/chunk.h"
#include "store/event_reader.h"
#include "store/reader.h"

#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

struct stored {
    struct event_file *file;
    int64_t rows;
    guint warnings;
};

static struct stored read_stored(const struct generated *run)
{
    struct reader *reader = reader_open(run->folder, NULL);
    assert_true(reader_next_file(reader));
    struct stored stored = {.file = reader_index_events(reader)};
    for (struct row row; reader_next_row(reader, &row);)
        stored.rows += row.table == TABLE_NOTE;
    stored.warnings = reader_findings(reader)->warnings->len;
    reader_close(reader);
    return stored;
}

static struct event_buffer read_in_windows(const struct event_file *file, int64_t thread, uint32_t window_bytes)
{
    struct event_cursor cursor = EVENT_CURSOR_OF(g_hash_table_lookup(file->stream_by_thread, &thread));
    assert_non_null(cursor.stream);
    cursor.window_bytes = window_bytes;
    struct event_buffer buffer = {0};
    for (size_t count; (count = event_cursor_read(&cursor, &buffer, 50)) > 0;)
        assert_false(event_is_detail(&buffer.events[buffer.count - count]));
    return buffer;
}

static void assert_same_event(const struct event *a, const struct event *b)
{
    assert_memory_equal(a, b, offsetof(struct event, operation) + 1);
}

/* A cursor that holds only a part of each block must give the same. */
static struct event_buffer read_stream(const struct event_file *file, int64_t thread)
{
    struct event_buffer whole = read_in_windows(file, thread, 0), pieced = read_in_windows(file, thread, 700);
    assert_int_equal(pieced.count, whole.count);
    for (size_t i = 0; i < whole.count; i++)
        assert_same_event(&pieced.events[i], &whole.events[i]);
    g_free(pieced.events);
    return whole;
}

static int64_t any_number(GRand *random)
{
    uint64_t bits = (uint64_t)g_rand_int(random) << 32 | g_rand_int(random);
    return g_rand_boolean(random) ? 0 : (int64_t)(bits >> g_rand_int_range(random, 0, 64));
}

static struct event any_event(GRand *random, const struct event *before)
{
    struct event event = {
        .kind = (uint8_t)g_rand_int_range(random, 0, before ? EVENT_KIND_COUNT : EVENT_SEND),
        .bytes = any_number(random),
        .count = any_number(random),
        .flags = (uint8_t)any_number(random),
    };
    if (before && event_is_detail(&event)) {
        event.time_ns = before->time_ns;
        event.end_ns = before->end_ns;
        event.communicator = (uint64_t)any_number(random);
        event.request = (uint64_t)any_number(random);
        event.peer = (int32_t)any_number(random);
        event.tag = (int32_t)any_number(random);
        event.operation = (uint8_t)any_number(random);
        return event;
    }
    event.subject = (uint32_t)any_number(random);
    event.time_ns = any_number(random);
    event.end_ns = event.kind == EVENT_CALL || event.kind == EVENT_PAUSE ? any_number(random) : event.time_ns;
    return event;
}

static void any_values_come_back(void **state)
{
    enum {
        COUNT = 50000
    };
    struct generated *run = *state;
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    g_autofree struct event *events = g_new(struct event, COUNT);
    for (int i = 0; i < COUNT; i++)
        events[i] = any_event(random, i ? &events[i - 1] : NULL);
    run_begin_file(run);
    writer_add_events(run->writer, 7, events, COUNT);
    run_end_file(run, 0, SECOND);

    struct stored stored = read_stored(run);
    struct event_buffer buffer = read_stream(stored.file, 7);
    assert_int_equal(buffer.count, COUNT);
    for (int i = 0; i < COUNT; i++)
        assert_same_event(&buffer.events[i], &events[i]);
    g_free(buffer.events);
    event_file_free(stored.file);
}

static void a_cursor_with_a_window_can_be_copied_and_lose_its_file(void **state)
{
    enum {
        COUNT = 400
    };
    struct generated *run = *state;
    g_autoptr(GRand) random = g_rand_new_with_seed(3);
    struct event events[COUNT];
    for (int i = 0; i < COUNT; i++)
        events[i] = any_event(random, i ? &events[i - 1] : NULL);
    run_begin_file(run);
    writer_add_events(run->writer, 7, events, COUNT);
    run_end_file(run, 0, SECOND);

    struct stored stored = read_stored(run);
    struct event_cursor cursor = EVENT_CURSOR_OF(stored.file->streams->pdata[0]), copy;
    struct event_buffer buffer = {0};
    cursor.window_bytes = 256;
    size_t before = event_cursor_read(&cursor, &buffer, 100);
    event_cursor_copy(&copy, &cursor);
    while (event_cursor_read(&copy, &buffer, 1) > 0)
        continue;
    assert_int_equal(buffer.count, COUNT);
    for (int i = 0; i < COUNT; i++)
        assert_same_event(&buffer.events[i], &events[i]);

    assert_int_equal(truncate(stored.file->path, 0), 0);
    for (buffer.count = before; event_cursor_read(&cursor, &buffer, 1) > 0;)
        continue;
    assert_int_equal(cursor.damaged_blocks, 1);
    assert_int_equal(buffer.events[buffer.count - 1].kind, EVENT_LOSS);
    assert_int_equal(buffer.count - 1 + buffer.events[buffer.count - 1].count, COUNT);
    g_free(buffer.events);
    event_file_free(stored.file);
}

enum {
    LOOP_CALLS = 4,
    LOOP_EVENTS = 8
};

/* Irecv, Send, Wait and Allreduce, with times that vary by hundreds of nanoseconds. */
static void add_loops(struct generated *run, int64_t thread, int from, int count)
{
    static const uint8_t kinds[LOOP_CALLS] = {EVENT_POST, EVENT_SEND, EVENT_RECEIVE, EVENT_COLLECTIVE};
    g_autoptr(GRand) random = g_rand_new_with_seed(2);
    int64_t now_ns = from * MS;
    for (int i = from; i < from + count; i++) {
        for (uint32_t c = 0; c < LOOP_CALLS; c++) {
            int64_t start_ns = now_ns + g_rand_int_range(random, 10, 300), span_ns = g_rand_int_range(random, 20, 900);
            now_ns = start_ns + span_ns;
            struct event call[] = {
                {.kind = EVENT_CALL,
                 .time_ns = start_ns,
                 .end_ns = now_ns,
                 .inside_ns = span_ns,
                 .count = 1,
                 .subject = c + 1},
                {.kind = kinds[c],
                 .bytes = 4096,
                 .communicator = COMMUNICATOR_WORLD,
                 .peer = i % 6,
                 .request = c % 2 ? 0 : (uint64_t)i + 1},
            };
            writer_add_events(run->writer, thread, call, 2);
        }
    }
}

static int64_t file_bytes(const struct generated *run)
{
    struct stored stored = read_stored(run);
    struct stat status;
    assert_int_equal(stat(stored.file->path, &status), 0);
    event_file_free(stored.file);
    return status.st_size;
}

static void a_call_takes_at_most_four_bytes(void **state)
{
    struct generated *run = *state;
    run_begin_file(run);
    add_loops(run, 1, 0, 50000);
    run_end_file(run, 0, SECOND);
    assert_in_range(file_bytes(run), 1, 4 * 50000 * LOOP_CALLS);
}

static void events_leave_the_tail_valid(void **state)
{
    struct generated *run = *state;
    run_begin_file(run);
    run_append(run, 0, SECOND);
    ADD(run, TABLE_NOTE, note_row, "In the tail.", 0);
    assert_true(writer_replace_tail(run->writer, run->batch, NULL));
    for (int i = 0; i < 3; i++) {
        add_loops(run, 1, i * 10, 10);
        assert_int_equal(writer_flush_events(run->writer), 0);
    }
    struct stored stored = read_stored(run);
    assert_int_equal(stored.rows, 1);
    assert_int_equal(stored.warnings, 0);
    assert_int_equal(((struct event_stream *)stored.file->streams->pdata[0])->event_count, 30 * LOOP_EVENTS);
    event_file_free(stored.file);
}

/* Returns how many events an EVENT_LOSS stands for. */
static int64_t assert_accounted(const struct event_file *file, int64_t total)
{
    struct event_buffer buffer = read_stream(file, 1);
    int64_t lost = 0, kept = 0;
    for (size_t i = 0; i < buffer.count; i++) {
        lost += buffer.events[i].kind == EVENT_LOSS ? buffer.events[i].count : 0;
        kept += buffer.events[i].kind != EVENT_LOSS;
    }
    g_free(buffer.events);
    assert_int_equal(lost + kept, total);
    return lost;
}

static void any_damaged_byte_costs_one_chunk(void **state)
{
    struct generated *run = *state;
    int64_t ends[3];
    run_begin_file(run);
    run_append(run, 0, SECOND);
    for (int i = 0; i < 3; i++) {
        add_loops(run, 1, i * 5, 5);
        writer_flush_events(run->writer);
        ends[i] = file_bytes(run);
    }
    run_end_file(run, SECOND, 2 * SECOND);
    struct stored whole = read_stored(run);
    g_autofree char *bytes = NULL;
    gsize size;
    assert_true(g_file_get_contents(whole.file->path, &bytes, &size, NULL));
    for (int64_t at = ends[0]; at < ends[1]; at++) {
        bytes[at] ^= 0x40;
        FILE *file = fopen(whole.file->path, "r+");
        assert_int_equal(fwrite(bytes, 1, size, file), size);
        assert_int_equal(fclose(file), 0);
        bytes[at] ^= 0x40;
        struct stored stored = read_stored(run);
        assert_int_equal(assert_accounted(stored.file, 15 * LOOP_EVENTS), 5 * LOOP_EVENTS);
        event_file_free(stored.file);
    }
    event_file_free(whole.file);
}

static void what_cannot_be_written_becomes_a_loss(void **state)
{
    struct generated *run = *state;
    run_begin_file(run);
    run_append(run, 0, SECOND);
    add_loops(run, 1, 0, 10);
    writer_flush_events(run->writer);

    struct rlimit before, full;
    getrlimit(RLIMIT_FSIZE, &before);
    full = (struct rlimit){(rlim_t)file_bytes(run) + 50, before.rlim_max};
    (void)signal(SIGXFSZ, SIG_IGN);
    setrlimit(RLIMIT_FSIZE, &full);
    add_loops(run, 1, 10, 100);
    writer_end_events(run->writer, 1);
    int64_t lost = writer_flush_events(run->writer);
    setrlimit(RLIMIT_FSIZE, &before);
    assert_int_equal(lost, 100 * LOOP_EVENTS);
    run_end_file(run, SECOND, 2 * SECOND);

    struct stored stored = read_stored(run);
    assert_int_equal(stored.warnings, 0);
    assert_int_equal(assert_accounted(stored.file, 110 * LOOP_EVENTS), lost);
    event_file_free(stored.file);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        RUN_TEST(any_values_come_back),
        RUN_TEST(a_cursor_with_a_window_can_be_copied_and_lose_its_file),
        RUN_TEST(a_call_takes_at_most_four_bytes),
        RUN_TEST(events_leave_the_tail_valid),
        RUN_TEST(any_damaged_byte_costs_one_chunk),
        RUN_TEST(what_cannot_be_written_becomes_a_loss),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
