#include "monitor/recorder.h"

#include <errno.h>

enum {
    EARLY_NS = 1000000000,
    EARLY_PERIOD_NS = 250000000,
    PERIOD_NS = 900000000,
    INTERVALS_PER_ELAPSED = 16,
    FEW_ROWS = 512,
    NOTES_MAX = 50,
};

struct recorder {
    char *folder;
    struct writer *writer;
    struct batch *events, *chunk;
    GHashTable *notes;
    int64_t unwritten_events, told_lost_events;
    int64_t written_ns, committed_ns;
    size_t increment_count;               /* at the latest writing */
    struct batch *essentials;             /* the launch, and the notes that say what is missing */
    int64_t appended_ns, appended_cpu_ns; /* behind committed_ns while the disk is full */
};

struct recorder *recorder_new(const char *folder, const struct launch *launch, int64_t start_unix_ns)
{
    struct recorder *recorder = g_new0(struct recorder, 1);
    recorder->folder = g_strdup(folder);
    recorder->events = batch_new();
    recorder->chunk = batch_new();
    recorder->notes = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    recorder->essentials = batch_new();
    launch_describe(launch, start_unix_ns, recorder->essentials);
    batch_extend(recorder->events, recorder->essentials);
    return recorder;
}

void recorder_free(struct recorder *recorder)
{
    if (recorder == NULL)
        return;
    g_clear_pointer(&recorder->writer, writer_close);
    batch_free(recorder->events);
    batch_free(recorder->chunk);
    batch_free(recorder->essentials);
    g_hash_table_unref(recorder->notes);
    g_free(recorder->folder);
    g_free(recorder);
}

struct batch *recorder_events(struct recorder *recorder)
{
    return recorder->events;
}

void recorder_note(struct recorder *recorder, bool data_is_missing, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    if (g_hash_table_size(recorder->notes) >= NOTES_MAX && !data_is_missing) {
        g_free(text);
        text = g_strdup("Further warnings were left out.");
    }
    if (!g_hash_table_add(recorder->notes, g_strdup(text)))
        return;
    batch_add(recorder->events, TABLE_NOTE, &(struct note_row){text, data_is_missing});
    if (data_is_missing)
        batch_add(recorder->essentials, TABLE_NOTE, &(struct note_row){text, true});
}

static bool has_writer(struct recorder *recorder, GError **error)
{
    if (recorder->writer == NULL)
        recorder->writer = writer_create(recorder->folder, g_get_host_name(), error);
    return recorder->writer != NULL;
}

void recorder_add_events(struct recorder *recorder, int64_t thread, const struct event *events, size_t count)
{
    if (has_writer(recorder, NULL))
        writer_add_events(recorder->writer, thread, events, count);
    else
        recorder->unwritten_events += (int64_t)count;
}

void recorder_end_events(struct recorder *recorder, int64_t thread)
{
    if (recorder->writer != NULL)
        writer_end_events(recorder->writer, thread);
}

int64_t recorder_flush_events(struct recorder *recorder)
{
    int64_t before = recorder->told_lost_events;
    recorder->told_lost_events =
        recorder->unwritten_events + (recorder->writer != NULL ? writer_flush_events(recorder->writer) : 0);
    return recorder->told_lost_events - before;
}

int64_t recorder_due_ns(const struct recorder *recorder)
{
    return recorder->written_ns + (recorder->written_ns < EARLY_NS ? EARLY_PERIOD_NS : PERIOD_NS);
}

/*
 * The rows of threads and processes that have ended would pile up ever higher between commits. They wait only until
 * they outnumber the increments, which a commit writes with them; so it at most doubles what they add to the file.
 */
bool recorder_commits_at(const struct recorder *recorder, int64_t now_ns)
{
    return now_ns - recorder->committed_ns >= now_ns / INTERVALS_PER_ELAPSED ||
           batch_row_count(recorder->events) > MAX(recorder->increment_count, FEW_ROWS);
}

static int error_number(const GError *error)
{
    static const int numbers[] = {ENOSPC, EACCES, ENOENT, EROFS};
    for (size_t i = 0; i < G_N_ELEMENTS(numbers); i++) {
        if (g_error_matches(error, G_FILE_ERROR, (int)g_file_error_from_errno(numbers[i])))
            return numbers[i];
    }
    return EIO;
}

int recorder_write(struct recorder *recorder, const struct batch *increments, bool commit, int64_t now_ns,
                   int64_t monitor_cpu_ns)
{
    recorder->written_ns = now_ns;
    recorder->increment_count = batch_row_count(increments);
    if (commit) {
        recorder->committed_ns = now_ns;
        batch_extend(recorder->events, increments);
    }
    batch_clear(recorder->chunk);
    batch_add(recorder->chunk, TABLE_INTERVAL,
              &(struct interval_row){recorder->appended_ns, now_ns, monitor_cpu_ns - recorder->appended_cpu_ns});
    batch_extend(recorder->chunk, recorder->events);
    if (!commit)
        batch_extend(recorder->chunk, increments);

    g_autoptr(GError) error = NULL;
    if (recorder->writer != NULL)
        writer_flush_events(recorder->writer);
    if (!has_writer(recorder, &error) ||
        !(commit ? writer_append : writer_replace_tail)(recorder->writer, recorder->chunk, &error))
        return error_number(error);
    if (commit) {
        batch_clear(recorder->events);
        recorder->appended_ns = now_ns;
        recorder->appended_cpu_ns = monitor_cpu_ns;
    }
    return 0;
}

void recorder_salvage(struct recorder *recorder)
{
    if (recorder->writer == NULL || recorder->appended_ns > 0)
        return;
    recorder_note(recorder, true, "There was no room for what was measured; see the disk's quota and ulimit -f.");
    writer_append(recorder->writer, recorder->essentials, NULL);
}
