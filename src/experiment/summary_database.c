/* summary.sqlite, which is made anew from the journal each time. docs/experiments.md has the schema. */
#include "experiment/summary.h"

#include "experiment/description.h"
#include "experiment/files.h"
#include "experiment/record.h"

#include <math.h>
#include <sqlite3.h>
#include <string.h>

static const char schema[] =
    "PRAGMA journal_mode = OFF;"
    "BEGIN;"
    "PRAGMA user_version = 1;"
    "CREATE TABLE experiment (id TEXT, name TEXT, sonde_version TEXT, stopped_by TEXT, merit_name TEXT,"
    " merit_unit TEXT, merit_better TEXT);"
    "CREATE TABLE variants (id INTEGER PRIMARY KEY, name TEXT, command TEXT, runs INTEGER, ok INTEGER, drift REAL);"
    "CREATE TABLE parameters (variant INTEGER REFERENCES variants, name TEXT, value TEXT);"
    "CREATE TABLE figures (variant INTEGER REFERENCES variants, measure TEXT, count INTEGER, mean REAL, low REAL,"
    " high REAL, median REAL, min REAL, max REAL, ratio REAL, ratio_low REAL, ratio_high REAL);"
    "CREATE TABLE trials (number INTEGER PRIMARY KEY, variant INTEGER REFERENCES variants, round INTEGER,"
    " warmup INTEGER, outlier INTEGER, status TEXT, reason TEXT, exit_code INTEGER, start_unix_s REAL, time_s REAL,"
    " energy_j REAL, merit REAL, cpu_s REAL, max_rss_bytes INTEGER, host TEXT, run TEXT);"
    "CREATE TABLE results (trial INTEGER REFERENCES trials, name TEXT, value TEXT);"
    "CREATE TABLE counters (trial INTEGER REFERENCES trials, name TEXT, value REAL);"
    "CREATE TABLE files (role TEXT, name TEXT, path TEXT, sha256 TEXT, bytes INTEGER, kept INTEGER);"
    "CREATE VIEW counted AS SELECT * FROM trials WHERE status = 'ok' AND NOT warmup;";

struct database {
    sqlite3 *connection;
    int result; /* the first failure */
};

/* Each letter of KINDS is a column: t for a text, u for a guint, n for a double. NULL and NAN are null. */
static void insert(struct database *database, const char *table, const char *kinds, ...)
{
    g_autoptr(GString) text = g_string_new(NULL);
    g_string_printf(text, "INSERT INTO %s VALUES (?", table);
    for (const char *kind = kinds + 1; *kind; kind++)
        g_string_append(text, ",?");
    sqlite3_stmt *statement = NULL;
    if (database->result != SQLITE_OK ||
        (database->result = sqlite3_prepare_v2(database->connection, g_string_append_c(text, ')')->str, -1, &statement,
                                               NULL)) != SQLITE_OK)
        return;
    va_list values;
    va_start(values, kinds);
    for (int column = 1; kinds[column - 1]; column++) {
        if (kinds[column - 1] == 'u') {
            sqlite3_bind_int64(statement, column, va_arg(values, guint));
        } else if (kinds[column - 1] == 'n') {
            sqlite3_bind_double(statement, column, va_arg(values, double));
        } else {
            const char *value = va_arg(values, const char *);
            sqlite3_bind_text(statement, column, value ? g_utf8_make_valid(value, -1) : NULL, -1, g_free);
        }
    }
    va_end(values);
    sqlite3_step(statement);
    database->result = sqlite3_finalize(statement);
}

static void insert_texts(struct database *database, const char *table, guint owner, const GPtrArray *texts)
{
    for (guint i = 0; i < texts->len; i++) {
        const struct named_text *entry = texts->pdata[i];
        insert(database, table, "utt", owner, entry->name,
               *entry->text || strcmp(table, "counters") != 0 ? entry->text : NULL);
    }
}

static void insert_variant(struct database *database, guint id, const struct variant_summary *variant)
{
    g_autofree char *command = description_command_line(variant->variant->command);
    insert(database, "variants", "uttuun", id, variant->variant->name, command, variant->runs,
           variant->counts[TRIAL_OK], variant->drift.is_found ? variant->drift.fraction : (double)NAN);
    insert_texts(database, "parameters", id, variant->variant->parameters);
    for (int i = 0; i < TRIAL_MEASURE_COUNT; i++) {
        const struct measure_summary *of = &variant->measures[i];
        if (of->values.count > 0)
            insert(database, "figures", "utunnnnnnnnn", id, trial_measure_keys[i], (guint)of->values.count,
                   of->mean.value, of->mean.low, of->mean.high, of->values.median, of->values.min, of->values.max,
                   of->ratio.value, of->ratio.low, of->ratio.high);
    }
}

static void insert_trial(struct database *database, const struct summary *summary, const struct trial *trial)
{
    const GArray *outliers = summary->variants[trial->variant].outliers;
    guint is_outlier = 0;
    for (guint i = 0; i < outliers->len; i++)
        is_outlier |= g_array_index(outliers, guint, i) == trial->number;
    const double *measures = trial->measures;
    insert(database, "trials", "uuuuuttnnnnnnntt", trial->number, trial->variant, trial->round, (guint)trial->is_warmup,
           is_outlier, trial_status_names[trial->status], trial->reason,
           trial->exit_code < 0 ? NAN : (double)trial->exit_code, trial->start_unix_s, measures[TRIAL_TIME],
           measures[TRIAL_ENERGY], measures[TRIAL_MERIT], measures[TRIAL_CPU], measures[TRIAL_MEMORY],
           named_texts_get(trial->place, "host"), g_strrstr(trial->run, TRIALS_NAME "/"));
    insert_texts(database, "results", trial->number, trial->results);
    insert_texts(database, "counters", trial->number, trial->counters);
}

static void insert_all(struct database *database, const struct experiment *experiment)
{
    struct summary *summary = summary_new(experiment);
    const struct merit *merit = &experiment->merit;
    insert(database, "experiment", "ttttttt", experiment->id, experiment->name, experiment->sonde_version,
           summary->stop != STOP_NOT_YET ? stop_names[summary->stop] : NULL, merit->name,
           merit->name ? merit->unit : NULL,
           !merit->name             ? NULL
           : merit->is_lower_better ? "lower"
                                    : "higher");
    for (guint i = 0; i < summary->count; i++)
        insert_variant(database, i, &summary->variants[i]);
    for (guint i = 0; i < experiment->trials->len; i++)
        insert_trial(database, summary, experiment->trials->pdata[i]);
    for (guint i = 0; i < experiment->files->len; i++) {
        const struct experiment_file *file = experiment->files->pdata[i];
        insert(database, "files", "ttttnu", file_role_names[file->role], file->name, file->path,
               *file->sha256 ? file->sha256 : NULL, (double)file->bytes, (guint)file->is_kept);
    }
    summary_free(summary);
}

/* It gets its name when it is whole, so it needs no journal, and none of the locks that some file systems lack. */
bool summary_write_database(const struct experiment *experiment, GError **error)
{
    g_autofree char *path = g_build_filename(experiment->folder, SUMMARY_NAME, NULL);
    g_autofree char *draft = g_strconcat(*path == '/' ? "" : "./", path, ".new", NULL);
    struct database database = {0};
    files_remove(draft);
    database.result =
        sqlite3_open_v2(draft, &database.connection, SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE, "unix-none")
            ?: sqlite3_exec(database.connection, schema, NULL, NULL, NULL);
    insert_all(&database, experiment);
    database.result = database.result ?: sqlite3_exec(database.connection, "COMMIT", NULL, NULL, NULL);
    sqlite3_close(database.connection);
    if (database.result != SQLITE_OK)
        g_set_error(error, G_FILE_ERROR, G_FILE_ERROR_FAILED, "%s: %s", path, sqlite3_errstr(database.result));
    bool is_written = database.result == SQLITE_OK && (rename(draft, path) == 0 || record_fail(error, path));
    files_remove(draft);
    return is_written;
}
