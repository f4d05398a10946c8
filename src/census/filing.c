#include "census/filing.h"

#include <time.h>

/* An ID that comes again after so long is another job's. Process IDs, which name sessions, are soon used again. */
static const double scheduler_gap_s = 7 * 86400.0, session_gap_s = 3600;

static int64_t find_item(struct database *database, const struct extract_row *row)
{
    if (*row->name == '\0')
        return 0;
    int64_t id = DATABASE_DO(database, "SELECT id FROM items WHERE name = ? AND library = ? AND sizes = ?", "ttt",
                             row->name, row->library, row->sizes);
    if (id != 0)
        return id;
    DATABASE_DO(database, "INSERT INTO items VALUES(NULL, ?, ?, ?)", "ttt", row->name, row->library, row->sizes);
    return database_last_id(database);
}

static int64_t find_job(struct database *database, const struct provenance *provenance, const struct extract *extract)
{
    double gap_s = *extract->scheduler != '\0' ? scheduler_gap_s : session_gap_s;
    int64_t job = DATABASE_DO(database,
                              "SELECT id FROM jobs WHERE job_id = ? AND uid = ? AND scheduler = ? AND cluster = ? AND "
                              "array_index = ? AND start_s <= ? AND end_s >= ?",
                              "titttdd", extract->job_id, provenance->uid, extract->scheduler, extract->cluster,
                              extract->array_index, extract->end_s + gap_s, extract->start_s - gap_s);
    if (job != 0) {
        DATABASE_DO(database, "UPDATE jobs SET start_s = min(start_s, ?), end_s = max(end_s, ?) WHERE id = ?", "ddi",
                    extract->start_s, extract->end_s, job);
        return job;
    }
    DATABASE_DO(database, "INSERT INTO jobs VALUES(NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?)", "ittttttdd", provenance->uid,
                provenance->user, extract->scheduler, extract->cluster, extract->job_id, extract->array_id,
                extract->array_index, extract->start_s, extract->end_s);
    return database_last_id(database);
}

static void add_part(struct database *database, int64_t run, const struct extract *extract, uint32_t application)
{
    DATABASE_DO(database, "INSERT INTO parts VALUES(NULL, ?, ?, ?, ?, ?, ?, 0, 0)", "ita", run,
                extract->applications[application].name, extract->applications[application].time);
    int64_t part = database_last_id(database), places[KIND_APPLICATION] = {0}, tops[KIND_APPLICATION] = {0};
    for (const struct extract_row *row = extract->rows; row < extract->rows + extract->row_count; row++) {
        if (row->application != application)
            continue;
        int64_t item = find_item(database, row);
        tops[row->kind] = tops[row->kind] ?: item;
        DATABASE_DO(database, "INSERT INTO amounts VALUES(?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
                    "iiiiadiiiiiii", (int64_t)row->kind, part, places[row->kind]++, item, row->time, row->calls.value,
                    (int64_t)row->calls.doubts, row->low[0], row->high[0], row->low[1], row->high[1], row->low[2],
                    row->high[2]);
    }
    DATABASE_DO(database, "UPDATE parts SET top_library = ?, top_function = ? WHERE id = ?", "iii", tops[KIND_LIBRARY],
                tops[KIND_FUNCTION], part);
}

static void add_run(struct database *database, const struct provenance *provenance, const struct extract *extract)
{
    char month[sizeof "YYYY-MM"];
    strftime(month, sizeof month, "%Y-%m", gmtime_r(&(time_t){(time_t)extract->start_s}, &(struct tm){0}));
    DATABASE_DO(database, "INSERT INTO runs VALUES(NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
                "iitttttiiddiididi", find_job(database, provenance, extract), provenance->uid, extract->launch,
                provenance->folder, extract->project, month, extract->host, (int64_t)extract->host_count,
                (int64_t)extract->state, extract->start_s, extract->end_s, extract->process_count,
                extract->unmeasured_count, extract->cpu.value, (int64_t)extract->cpu.doubts, extract->peak_bytes.value,
                (int64_t)extract->peak_bytes.doubts);
    int64_t run = database_last_id(database);
    for (uint32_t i = 0; i < extract->application_count; i++)
        add_part(database, run, extract, i);
}

static void remove_run(struct database *database, int64_t run)
{
    for (int64_t kind = 0; kind < KIND_APPLICATION; kind++)
        DATABASE_DO(database, "DELETE FROM amounts WHERE kind = ? AND part IN (SELECT id FROM parts WHERE run = ?)",
                    "ii", kind, run);
    DATABASE_DO(database, "DELETE FROM parts WHERE run = ?", "i", run);
    DATABASE_DO(database, "DELETE FROM runs WHERE id = ?", "i", run);
}

enum filing_outcome filing_add(struct database *database, const struct provenance *provenance,
                               const struct extract *extract)
{
    sqlite3_stmt *known =
        database_ask(database, "SELECT id, folder = ?, state, end_s FROM runs WHERE uid = ? AND launch = ?", "tit",
                     provenance->folder, provenance->uid, extract->launch);
    if (!database_step(database, known)) {
        add_run(database, provenance, extract);
        return FILED_NEW;
    }
    bool is_same_folder = sqlite3_column_int(known, 1) != 0;
    int64_t run = sqlite3_column_int64(known, 0), state = sqlite3_column_int64(known, 2);
    double end_s = sqlite3_column_double(known, 3);
    sqlite3_reset(known);
    /* A run that is half cleaned away, or an old copy, must not take the place of what was loaded. */
    bool is_better = extract->end_s > end_s || (extract->end_s == end_s && extract->state < state) ||
                     (state == STATE_RUNNING && (is_same_folder || extract->state == STATE_COMPLETE));
    if (!is_better)
        return is_same_folder ? FILED_BEFORE : FILED_COPY;
    remove_run(database, run);
    add_run(database, provenance, extract);
    return FILED_REPLACED;
}
