/*
 * The runs in tests/fixtures/format-1 were written by the first release, and every later one must read all of them.
 * Neither they nor the figures below may ever change.
 */
#include "generated.h"

#include "store/chunk.h"
#include "store/event_reader.h"
#include "store/scanner.h"

#include <fcntl.h>
#include <inttypes.h>
#include <string.h>

/* The digest is a sum, so that it does not depend on the order in which tables and columns are delivered. */
struct contents {
    const char *run;
    int64_t values, events;
    uint32_t digest;
};

static void add_to_digest(struct contents *contents, char *text)
{
    contents->digest += chunk_crc(text, strlen(text));
    g_free(text);
}

static char *describe_value(const struct row *row, const struct column_schema *column)
{
    const char *table = table_schemas[row->table].name, *member = (const char *)&row->as + column->offset;
    if (column->type == COLUMN_STRING)
        return g_strdup_printf("%s %s %s", table, column->name, *(const char *const *)member);
    int64_t bits;
    memcpy(&bits, member, sizeof bits);
    return g_strdup_printf("%s %s %" PRId64, table, column->name, bits);
}

/* Only the columns that the file has count, since the format may gain others. */
static void read_tables(struct contents *contents, struct payload *payload)
{
    for (struct row row; payload_next_row(payload, &row);) {
        const struct column_schema *columns = table_schemas[row.table].columns;
        for (int i = 0; columns[i].name; i++) {
            if (!payload->tables[row.table].columns[i].next)
                continue;
            add_to_digest(contents, describe_value(&row, &columns[i]));
            contents->values++;
        }
    }
}

static void read_events(struct contents *contents, const struct event_stream *stream)
{
    struct event_cursor cursor = EVENT_CURSOR_OF(stream);
    struct event_buffer buffer = {0};
    while (event_cursor_read(&cursor, &buffer, 100) > 0)
        continue;
    for (const struct event *event = buffer.events; event < buffer.events + buffer.count; event++)
        add_to_digest(contents, g_strdup_printf("%" PRId64 " %" PRId64 " %" PRId64 " %" PRId64 " %" PRId64 " %" PRIu64
                                                " %" PRIu64 " %u %d %d %u %u %u",
                                                stream->thread, event->time_ns, event->end_ns, event->bytes,
                                                event->count, event->communicator, event->request, event->subject,
                                                event->peer, event->tag, event->kind, event->flags, event->operation));
    contents->events += (int64_t)buffer.count;
    event_cursor_close(&cursor);
    g_free(buffer.events);
}

static struct contents read_contents(const char *run)
{
    struct contents contents = {.run = run};
    g_autofree char *path = g_build_filename(TEST_SOURCE_DIR, "tests/fixtures/format-1", run, "node1.sonde", NULL);
    struct scanner *scanner = scanner_new(open(path, O_RDONLY | O_CLOEXEC));
    struct event_file *events = event_file_new(path);
    scanner_index_events(scanner, events);
    for (struct payload payload; scanner_next(scanner, &payload);)
        read_tables(&contents, &payload);
    for (guint i = 0; i < events->streams->len; i++)
        read_events(&contents, events->streams->pdata[i]);
    event_file_free(events);
    scanner_free(scanner);
    return contents;
}

static void format_1_reads_whole(G_GNUC_UNUSED void **state)
{
    static const struct contents released[] = {
        {"mpi", 4842, 273, 0xcbdb48fe}, {"hybrid", 3427, 0, 0x1f2067b1}, {"charm", 2092, 486, 0x6818f283},
        {"gpu", 935, 125, 0x56610325},  {"tuned", 1052, 0, 0x8dba3611},
    };
    for (const struct contents *wanted = released; wanted < released + G_N_ELEMENTS(released); wanted++) {
        struct contents found = read_contents(wanted->run);
        assert_int_equal(found.values, wanted->values);
        assert_int_equal(found.events, wanted->events);
        assert_int_equal(found.digest, wanted->digest);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(format_1_reads_whole)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
