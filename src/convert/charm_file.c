#include "convert/charm_file.h"

#include "convert/convert.h"

#include <errno.h>
#include <sys/stat.h>

bool charm_run_create(const struct charm_run *run, GError **error)
{
    if (mkdir(run->folder, 0777) != 0)
        return convert_refuse("cannot create the run", error, "%s", g_strerror(errno));
    g_autofree char *path = g_build_filename(run->folder, "launch", NULL);
    g_autofree char *text = g_strconcat("sonde run ", run->launch.id, "\n", NULL);
    return g_file_set_contents(path, text, -1, error);
}

bool charm_file_open(struct charm_file *file, const struct charm_run *run, const char *name, GError **error)
{
    struct writer *writer = writer_create(run->folder, name, error);
    if (!writer)
        return false;
    *file = (struct charm_file){.writer = writer, .batch = batch_new(), .start_ns = INT64_MAX, .end_ns = -1};
    batch_add(file->batch, TABLE_LAUNCH, &run->launch);
    batch_add(file->batch, TABLE_HOST,
              &(struct host_row){.name = "unknown", .start_unix_ns = run->start_unix_ns, .clock = 1});
    batch_add(file->batch, TABLE_CHARM, &run->charm);
    return true;
}

void charm_file_append(struct charm_file *file)
{
    if (!file->error)
        writer_append(file->writer, file->batch, &file->error);
    batch_clear(file->batch);
}

void charm_file_note(struct charm_file *file, bool data_is_missing, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    batch_add(file->batch, TABLE_NOTE, &(struct note_row){text, data_is_missing});
}

void charm_file_gap(struct charm_file *file, int64_t figures, bool times_only, const char *reason)
{
    batch_add(file->batch, TABLE_CHARM_GAP, &(struct charm_gap_row){figures, times_only, reason});
}

bool charm_file_close(struct charm_file *file, GError **error)
{
    if (writer_flush_events(file->writer) > 0 && !file->error)
        g_set_error(&file->error, G_FILE_ERROR, G_FILE_ERROR_NOSPC, "cannot write the events: the disk may be full");
    bool has_times = file->start_ns <= file->end_ns;
    if (has_times)
        batch_add(file->batch, TABLE_INTERVAL,
                  &(struct interval_row){.start_ns = file->start_ns, .end_ns = file->end_ns});
    batch_add(file->batch, TABLE_TASK,
              &(struct task_row){
                  .rank = -1, .exit_code = -1, .start_ns = has_times ? file->start_ns : 0, .end_ns = file->end_ns});
    batch_add(file->batch, TABLE_END, &(struct end_row){MAX(file->end_ns, 0)});
    charm_file_append(file);
    writer_close(file->writer);
    batch_free(file->batch);
    if (file->error)
        g_propagate_error(error, file->error);
    return !file->error;
}
