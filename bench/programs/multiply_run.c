/* multiply_run RUN SPOOL COUNT: fills SPOOL with COUNT copies of a run, as if from other jobs, projects and months. */
#include "store/reader.h"
#include "store/writer.h"

#include <stdio.h>
#include <sys/stat.h>

enum {
    RUNS_PER_JOB = 2,
    PROJECTS = 50,
};

static const int64_t year_ns = INT64_C(365) * 86400 * 1000000000;

/* Each interval begins a chunk. */
static bool copy_rows(struct reader *reader, struct writer *writer, int number, int count)
{
    g_autofree char *id = g_strdup_printf("run%d", number), *job = g_strdup_printf("%d", number / RUNS_PER_JOB);
    g_autofree char *project = g_strdup_printf("project%d", number / RUNS_PER_JOB % PROJECTS);
    struct batch *batch = batch_new();
    bool has_rows = false, is_written = true;
    for (struct row row; reader_next_row(reader, &row); has_rows = true) {
        if (row.table == TABLE_INTERVAL && has_rows) {
            is_written &= writer_append(writer, batch, NULL);
            batch_clear(batch);
        } else if (row.table == TABLE_LAUNCH) {
            row.as.launch.id = id;
        } else if (row.table == TABLE_HOST) {
            row.as.host.start_unix_ns -= year_ns / count * (count - number);
        } else if (row.table == TABLE_FACT && g_str_equal(row.as.fact.key, "job.id")) {
            row.as.fact.value = job;
            batch_add(batch, TABLE_FACT, &(struct fact_row){"job.project", project});
        }
        batch_add(batch, row.table, &row.as);
    }
    is_written &= writer_append(writer, batch, NULL);
    batch_free(batch);
    return is_written;
}

int main(int argc, char **argv)
{
    int count = argc == 4 ? (int)g_ascii_strtoll(argv[3], NULL, 10) : 0;
    bool is_done = count > 0;
    for (int number = 0; number < count && is_done; number++) {
        g_autofree char *folder = g_strdup_printf("%s/%06d", argv[2], number);
        struct reader *reader = reader_open(argv[1], NULL);
        struct writer *writer = mkdir(folder, S_IRWXU) == 0 ? writer_create(folder, "host", NULL) : NULL;
        is_done =
            reader != NULL && writer != NULL && reader_next_file(reader) && copy_rows(reader, writer, number, count);
        writer_close(writer);
        reader_close(reader);
    }
    if (!is_done)
        fputs("usage: multiply_run RUN SPOOL COUNT, with a readable run and an empty spool\n", stderr);
    return !is_done;
}
