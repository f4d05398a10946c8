#include "census/database.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#define APPLICATION_ID 1936614499 /* "sndc" */

enum {
    BUSY_LIMIT_MS = 120000,
    PATH_DIGITS = 12,
};

static const char schema[] =
    "CREATE TABLE jobs(id INTEGER PRIMARY KEY, uid INTEGER, user TEXT, scheduler TEXT, cluster TEXT, job_id TEXT,"
    " array_id TEXT, array_index TEXT, start_s REAL, end_s REAL);"
    "CREATE INDEX jobs_by_id ON jobs(job_id, uid);"
    "CREATE TABLE runs(id INTEGER PRIMARY KEY, job INTEGER, uid INTEGER, launch TEXT, folder TEXT, project TEXT,"
    " month TEXT, host TEXT, hosts INTEGER, state INTEGER, start_s REAL, end_s REAL, processes INTEGER,"
    " unmeasured_processes INTEGER, cpu_s REAL, cpu_doubts INTEGER, max_rss_bytes REAL, max_rss_doubts INTEGER,"
    " UNIQUE(uid, launch));"
    "CREATE INDEX runs_growing ON runs(folder) WHERE state = 2;"
    "CREATE TABLE parts(id INTEGER PRIMARY KEY, run INTEGER, application TEXT, core_s REAL, low_s REAL, high_s REAL,"
    " doubts INTEGER, top_library INTEGER, top_function INTEGER);"
    "CREATE INDEX parts_by_run ON parts(run);"
    "CREATE TABLE items(id INTEGER PRIMARY KEY, name TEXT, library TEXT, sizes TEXT, UNIQUE(name, library, sizes));"
    "CREATE TABLE amounts(kind INTEGER, part INTEGER, place INTEGER, item INTEGER, core_s REAL, low_s REAL, high_s "
    "REAL,"
    " doubts INTEGER, calls REAL, calls_doubts INTEGER, low0 INTEGER, high0 INTEGER, low1 INTEGER, high1 INTEGER,"
    " low2 INTEGER, high2 INTEGER, PRIMARY KEY(kind, part, place)) WITHOUT ROWID;"
    "CREATE TABLE folders(spool TEXT, name TEXT, stamp INTEGER, problem TEXT, PRIMARY KEY(spool, name)) WITHOUT ROWID;"
    "PRAGMA application_id = " G_STRINGIFY(APPLICATION_ID) ";"
                                                           "PRAGMA user_version = 1;";

struct database {
    sqlite3 *handle;
    char *path, *failure;
    GHashTable *statements; /* by the address of their text */
};

char *database_default_path(const char *spool)
{
    g_autofree char *resolved = realpath(spool, NULL);
    g_autofree char *digest = g_compute_checksum_for_string(G_CHECKSUM_SHA256, resolved ?: spool, -1);
    return g_strdup_printf("%s/sonde/census-%.*s.sqlite", g_get_user_data_dir(), PATH_DIGITS, digest);
}

static bool fail(struct database *database, const char *why)
{
    if (database->failure == NULL)
        database->failure = g_strdup_printf("%s: %s", database->path, why);
    return false;
}

static bool check(struct database *database, int result)
{
    return result == SQLITE_OK || fail(database, sqlite3_errmsg(database->handle));
}

static bool is_trusted(const struct stat *status)
{
    return status->st_uid == geteuid() || status->st_uid == 0;
}

/* SQLite gives its journal the file's permissions. A group that the site has let in stays. */
static bool claim_file(struct database *database)
{
    static const char foreign[] = "it belongs to another user; name another with --db, or read it with --no-load";
    g_autofree char *folder = g_path_get_dirname(database->path);
    g_mkdir_with_parents(folder, S_IRWXU);
    struct stat status;
    if (lstat(database->path, &status) == 0 && !is_trusted(&status))
        return fail(database, foreign);
    int fd = open(database->path, O_RDWR | O_CREAT | O_NONBLOCK | O_CLOEXEC, S_IRUSR | S_IWUSR);
    if (fd < 0)
        return fail(database, g_strerror(errno));
    bool is_known = fstat(fd, &status) == 0;
    close(fd);
    if (!is_known || !S_ISREG(status.st_mode))
        return fail(database, "it is not a plain file");
    return is_trusted(&status) || fail(database, foreign);
}

static void close_to_others(struct database *database)
{
    struct stat status;
    if (stat(database->path, &status) != 0 ||
        ((status.st_mode & S_IRWXO) && chmod(database->path, status.st_mode & S_IRWXU) != 0))
        fail(database, "other users can read it, and that can't be changed");
}

static bool find_file(struct database *database)
{
    struct stat status;
    if (stat(database->path, &status) != 0 || access(database->path, R_OK) != 0)
        return fail(database, errno == ENOENT ? "there is no such census; load one with `sonde census SPOOL`"
                                              : g_strerror(errno));
    return S_ISREG(status.st_mode) || fail(database, "it is not a plain file");
}

static void prepare_schema(struct database *database, bool writes)
{
    DATABASE_DO(database, "PRAGMA cache_size = -32768", "");
    DATABASE_DO(database, writes ? "BEGIN IMMEDIATE" : "BEGIN", "");
    bool is_empty = DATABASE_DO(database, "SELECT count(*) FROM sqlite_master", "") == 0;
    if (is_empty && writes && database->failure == NULL)
        check(database, sqlite3_exec(database->handle, schema, NULL, NULL, NULL));
    if (DATABASE_DO(database, "PRAGMA application_id", "") != APPLICATION_ID)
        fail(database, "it is not a census; name another file with --db");
    if (DATABASE_DO(database, "PRAGMA user_version", "") != CENSUS_SCHEMA_VERSION)
        fail(database, "its schema is of another version of sonde; use that one, or another file with --db");
    if (writes && database->failure == NULL)
        close_to_others(database);
    DATABASE_DO(database, "COMMIT", "");
}

static void finalize(gpointer statement)
{
    sqlite3_finalize(statement);
}

struct database *database_open(const char *path, bool writes)
{
    struct database *database = g_new(struct database, 1);
    *database =
        (struct database){.path = g_strdup(path), .statements = g_hash_table_new_full(NULL, NULL, NULL, finalize)};
    /* So that SQLite takes no name for a URI or for ":memory:". */
    g_autofree char *plain = g_path_is_absolute(path) ? g_strdup(path) : g_strconcat("./", path, NULL);
    /* A reader may have to roll back what a killed load has left, and opens read-only if it can't write. */
    if ((writes ? claim_file(database) : find_file(database)) &&
        check(database, sqlite3_open_v2(plain, &database->handle, SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX, NULL))) {
        sqlite3_busy_timeout(database->handle, BUSY_LIMIT_MS);
        prepare_schema(database, writes);
    }
    return database;
}

void database_close(struct database *database)
{
    g_hash_table_unref(database->statements);
    sqlite3_close(database->handle);
    g_free(database->path);
    g_free(database->failure);
    g_free(database);
}

const char *database_failure(const struct database *database)
{
    return database->failure;
}

static void bind_all(sqlite3_stmt *statement, const char *format, va_list *arguments)
{
    for (int place = 1; *format != '\0'; format++) {
        if (*format == 't') {
            sqlite3_bind_text(statement, place++, va_arg(*arguments, const char *), -1, SQLITE_TRANSIENT);
        } else if (*format == 'i') {
            sqlite3_bind_int64(statement, place++, va_arg(*arguments, int64_t));
        } else if (*format == 'd') {
            sqlite3_bind_double(statement, place++, va_arg(*arguments, double));
        } else {
            struct amount amount = va_arg(*arguments, struct amount);
            sqlite3_bind_double(statement, place++, amount.value);
            sqlite3_bind_double(statement, place++, amount.low);
            sqlite3_bind_double(statement, place++, amount.high);
            sqlite3_bind_int64(statement, place++, amount.doubts);
        }
    }
}

sqlite3_stmt *database_ask(struct database *database, const char *sql, const char *format, ...)
{
    if (database->failure != NULL)
        return NULL;
    sqlite3_stmt *statement = g_hash_table_lookup(database->statements, sql);
    if (statement == NULL) {
        if (!check(database, sqlite3_prepare_v2(database->handle, sql, -1, &statement, NULL)))
            return NULL;
        g_hash_table_insert(database->statements, (gpointer)sql, statement);
    }
    sqlite3_reset(statement);
    va_list arguments;
    va_start(arguments, format);
    bind_all(statement, format, &arguments);
    va_end(arguments);
    return statement;
}

bool database_step(struct database *database, sqlite3_stmt *statement)
{
    if (database->failure != NULL)
        return false;
    int result = sqlite3_step(statement);
    if (result != SQLITE_ROW && result != SQLITE_DONE)
        check(database, result);
    return result == SQLITE_ROW;
}

int64_t database_finish(struct database *database, sqlite3_stmt *statement)
{
    int64_t value = database_step(database, statement) ? sqlite3_column_int64(statement, 0) : 0;
    sqlite3_reset(statement);
    return value;
}

int64_t database_last_id(const struct database *database)
{
    return database->failure == NULL ? sqlite3_last_insert_rowid(database->handle) : 0;
}

const char *database_text(sqlite3_stmt *statement, int column)
{
    const char *text = (const char *)sqlite3_column_text(statement, column);
    return text == NULL ? "" : g_utf8_validate(text, -1, NULL) ? text : "?";
}

struct amount database_amount(sqlite3_stmt *statement, int column)
{
    return (struct amount){sqlite3_column_double(statement, column), sqlite3_column_double(statement, column + 1),
                           sqlite3_column_double(statement, column + 2),
                           (unsigned)sqlite3_column_int(statement, column + 3)};
}
