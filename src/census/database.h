/* The census's SQLite file. docs/census.md describes its tables. */
#ifndef SONDE_CENSUS_DATABASE_H
#define SONDE_CENSUS_DATABASE_H

#include "census/amount.h"

#include <glib.h>
#include <sqlite3.h>
#include <stdbool.h>

enum {
    CENSUS_SCHEMA_VERSION = 1
};

/* After a first failure every statement does nothing and has no rows, so callers need to ask only at the end. */
struct database;

/* Where SPOOL is loaded unless the user says otherwise. The caller frees it. */
char *database_default_path(const char *spool);

/* With WRITES it is created if need be, and closed to other users. Never NULL. */
struct database *database_open(const char *path, bool writes);
void database_close(struct database *database);

/* The first failure as "what: why", or NULL. */
const char *database_failure(const struct database *database);

/*
 * Starts SQL, which must last as long as the database. FORMAT has a letter for each argument: `t` for a text or NULL,
 * `i` for an int64_t, `d` for a double, and `a` for a struct amount, which fills four parameters.
 */
sqlite3_stmt *database_ask(struct database *database, const char *sql, const char *format, ...);

/* Moves to the next row. */
bool database_step(struct database *database, sqlite3_stmt *statement);

/* Runs STATEMENT to its end. Returns the first column of its first row, or 0. */
int64_t database_finish(struct database *database, sqlite3_stmt *statement);

#define DATABASE_DO(database, ...) database_finish(database, database_ask(database, __VA_ARGS__))

/* The id of the row that was last inserted. */
int64_t database_last_id(const struct database *database);

/* Never NULL, and valid UTF-8 if sonde has written it. */
const char *database_text(sqlite3_stmt *statement, int column);

/* From four columns. */
struct amount database_amount(sqlite3_stmt *statement, int column);

#endif
