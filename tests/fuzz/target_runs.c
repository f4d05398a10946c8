/*
 * The run format, in two ways. `rows` has a line for each row or event, so that any change gives a well-formed run with
 * wrong values. `file` has the bytes of a host's file without checksums and compression, which would stop any change.
 */
#include "target.h"

#include "store/event_reader.h"
#include "store/reader.h"
#include "store/schema.h"
#include "store/writer.h"

#include <glib/gstdio.h>
#include <inttypes.h>
#include <string.h>
#include <zlib.h>

#define FIXTURES TEST_SOURCE_DIR "/tests/fixtures/format-1"

enum {
    SEED_ROWS = 48, /* of a table; small inputs are tried faster */
    SEED_EVENTS = 160,
    THREAD_COUNT = 16,
    FILES_MAX = 4,
    EVENT_FIELDS = 13,
};

static bool is_plain;

// NOLINTBEGIN(bugprone-reserved-identifier, cert-dcl37-c, cert-dcl51-cpp, readability-identifier-naming): the linker's
__typeof__(crc32_z) __real_crc32_z, __wrap_crc32_z;
__typeof__(ZSTD_compressCCtx) __real_ZSTD_compressCCtx, __wrap_ZSTD_compressCCtx;
__typeof__(ZSTD_decompressDCtx) __real_ZSTD_decompressDCtx, __wrap_ZSTD_decompressDCtx;

static size_t copy(void *to, size_t room, const void *from, size_t size)
{
    if (size > room)
        return SIZE_MAX; /* an error, to zstd */
    memcpy(to, from, size);
    return size;
}

uLong __wrap_crc32_z(uLong sum, const Bytef *bytes, z_size_t size)
{
    uLong real = __real_crc32_z(sum, bytes, size);
    return is_plain ? 0 : real;
}

size_t __wrap_ZSTD_compressCCtx(ZSTD_CCtx *context, void *to, size_t room, const void *from, size_t size, int level)
{
    return is_plain ? copy(to, room, from, size) : __real_ZSTD_compressCCtx(context, to, room, from, size, level);
}

size_t __wrap_ZSTD_decompressDCtx(ZSTD_DCtx *context, void *to, size_t room, const void *from, size_t size)
{
    return is_plain ? copy(to, room, from, size) : __real_ZSTD_decompressDCtx(context, to, room, from, size);
}
// NOLINTEND(bugprone-reserved-identifier, cert-dcl37-c, cert-dcl51-cpp, readability-identifier-naming)

static void print_row(GString *text, const struct row *row)
{
    g_string_append(text, table_schemas[row->table].name);
    for (const struct column_schema *column = table_schemas[row->table].columns; column->name; column++) {
        const void *member = (const char *)&row->as + column->offset;
        if (column->type == COLUMN_STRING)
            g_string_append_printf(text, "\t%.40s", *(const char *const *)member);
        else if (column->type == COLUMN_DOUBLE)
            g_string_append_printf(text, "\t%g", *(const double *)member);
        else
            g_string_append_printf(text, "\t%" PRId64, *(const int64_t *)member);
    }
    g_string_append_c(text, '\n');
}

static void print_events(GString *text, const struct event_stream *stream)
{
    struct event_cursor cursor = EVENT_CURSOR_OF(stream);
    struct event_buffer buffer = {0};
    event_cursor_read(&cursor, &buffer, SEED_EVENTS);
    int64_t end_ns = 0;
    for (const struct event *event = buffer.events; event < buffer.events + buffer.count; end_ns = event++->end_ns)
        g_string_append_printf(text,
                               "event\t%" PRId64 "\t%u\t%" PRId64 "\t%" PRId64 "\t%" PRId64 "\t%" PRId64 "\t%" PRId64
                               "\t%" PRId64 "\t%u\t%d\t%d\t%u\t%u\n",
                               stream->thread, event->kind, MAX(event->time_ns - end_ns, 0),
                               event->end_ns - event->time_ns, event->bytes, event->count, (int64_t)event->communicator,
                               (int64_t)event->request, event->subject, event->peer, event->tag, event->flags,
                               event->operation);
    event_cursor_close(&cursor);
    g_free(buffer.events);
}

static GString *print_run(const char *run)
{
    GString *text = g_string_new(NULL);
    struct reader *reader = reader_open(run, NULL);
    while (reader_next_file(reader)) {
        struct event_file *events = reader_index_events(reader);
        unsigned counts[TABLE_COUNT] = {0};
        for (struct row row; reader_next_row(reader, &row);) {
            if (row.table == TABLE_INTERVAL && counts[row.table] > 0)
                g_string_append(text, "chunk\n");
            if (counts[row.table]++ < SEED_ROWS)
                print_row(text, &row);
        }
        for (guint i = 0; i < events->streams->len; i++)
            print_events(text, events->streams->pdata[i]);
        event_file_free(events);
        g_string_append(text, "file\n");
    }
    reader_close(reader);
    return text;
}

static void add_row_seeds(GPtrArray *seeds)
{
    static const char *const names[] = {"mpi", "hybrid", "charm", "gpu", "tuned"};
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
        g_autofree char *run = g_build_filename(FIXTURES, names[i], NULL);
        g_ptr_array_add(seeds, print_run(run));
    }
}

struct draft {
    struct writer *writer;
    struct batch *batch;
    GArray *events[THREAD_COUNT];
    int file_count;
};

static void parse_row(struct draft *draft, enum table table, char **fields)
{
    struct row row = {.table = table};
    for (const struct column_schema *column = table_schemas[table].columns; column->name && *fields;
         column++, fields++) {
        void *member = (char *)&row.as + column->offset;
        if (column->type == COLUMN_STRING)
            *(const char **)member = *fields;
        else if (column->type == COLUMN_DOUBLE)
            *(double *)member = g_ascii_strtod(*fields, NULL);
        else
            *(int64_t *)member = g_ascii_strtoll(*fields, NULL, 10);
    }
    batch_add(draft->batch, table, &row.as);
}

/* The writer takes only streams whose time goes forward, and details that follow a call. */
static void parse_event(struct draft *draft, char **fields)
{
    const int64_t latest_ns = INT64_C(1) << 61;
    int64_t at[EVENT_FIELDS] = {0};
    for (int i = 0; i < EVENT_FIELDS && fields[i]; i++)
        at[i] = g_ascii_strtoll(fields[i], NULL, 10);
    GArray *events = draft->events[(uint64_t)at[0] % THREAD_COUNT];
    struct event last = events->len > 0 ? g_array_index(events, struct event, events->len - 1) : (struct event){0};
    struct event event = {
        last.time_ns,    last.end_ns,     {at[4]},        {at[5]},         (uint64_t)at[6],
        (uint64_t)at[7], (uint32_t)at[8], (int32_t)at[9], (int32_t)at[10], (uint8_t)(at[1] & HEAD_KIND_MASK),
        (uint8_t)at[11], (uint8_t)at[12]};
    if (!event_is_detail(&event)) {
        event.time_ns = last.end_ns + CLAMP(at[2], 0, latest_ns - last.end_ns);
        event.end_ns = event.time_ns + CLAMP(at[3], 0, latest_ns - event.time_ns);
    } else if (last.kind != EVENT_CALL && !event_is_detail(&last)) {
        return;
    }
    g_array_append_val(events, event);
}

static void end_chunk(struct draft *draft)
{
    g_assert_true(writer_append(draft->writer, draft->batch, NULL));
    batch_clear(draft->batch);
}

static void end_file(struct draft *draft)
{
    for (int thread = 0; thread < THREAD_COUNT; thread++) {
        GArray *events = draft->events[thread];
        writer_add_events(draft->writer, thread, (const void *)events->data, events->len);
        g_array_set_size(events, 0);
    }
    writer_flush_events(draft->writer);
    end_chunk(draft);
    writer_close(g_steal_pointer(&draft->writer));
}

static void parse_line(struct draft *draft, char **fields)
{
    if (!draft->writer && draft->file_count++ < FILES_MAX)
        draft->writer = writer_create("run", "node", NULL);
    if (!draft->writer)
        return;
    if (g_str_equal(*fields, "event"))
        parse_event(draft, fields + 1);
    else if (g_str_equal(*fields, "chunk"))
        end_chunk(draft);
    else if (g_str_equal(*fields, "file"))
        end_file(draft);
    for (enum table table = 0; table < TABLE_COUNT; table++)
        if (g_str_equal(*fields, table_schemas[table].name))
            parse_row(draft, table, fields + 1);
}

static void write_run(const GString *input)
{
    struct draft draft = {.batch = batch_new()};
    for (int thread = 0; thread < THREAD_COUNT; thread++)
        draft.events[thread] = g_array_new(FALSE, FALSE, sizeof(struct event));
    g_mkdir("run", 0700);
    g_auto(GStrv) lines = g_strsplit_set(input->str, "\n", -1); /* g_strsplit() is quadratic under ASan */
    for (char **line = lines; *line; line++) {
        g_auto(GStrv) fields = g_strsplit(*line, "\t", -1);
        if (*fields)
            parse_line(&draft, fields);
    }
    if (draft.writer)
        end_file(&draft);
    for (int thread = 0; thread < THREAD_COUNT; thread++)
        g_array_unref(draft.events[thread]);
    batch_free(draft.batch);
}

static bool take_rows(const GString *input)
{
    is_plain = true;
    write_run(input);
    return use_run("run");
}

static void add_file_seeds(GPtrArray *seeds)
{
    g_autoptr(GPtrArray) texts = target_seeds(&target_rows);
    for (guint i = 0; i < texts->len; i++) {
        g_assert_true(target_take(&target_rows, texts->pdata[i]));
        g_ptr_array_add(seeds, read_whole("run/node.sonde"));
    }
}

static bool take_file(const GString *input)
{
    is_plain = true;
    g_mkdir("run", 0700);
    write_whole("run/node.sonde", input->str, input->len);
    return use_run("run");
}

const struct fuzz_target target_rows = {"rows", add_row_seeds, take_rows};
const struct fuzz_target target_file = {"file", add_file_seeds, take_file};
