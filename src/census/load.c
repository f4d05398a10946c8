#include "census/load.h"

#include "census/listing.h"
#include "census/readers.h"

#include <errno.h>
#include <fcntl.h>
#include <pwd.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    COMMIT_PERIOD_S = 2,
    USER_LIMIT_S = 600,
    USER_BREAKS_MAX = 3,
};

/* What became of a folder when it was last read. */
struct memory {
    int64_t stamp;
    char *problem;
};

struct load {
    struct database *database;
    struct load_report *report;
    const char *spool;
    int spool_fd;
    bool rereads;
    GHashTable *memories; /* by name; those that remain at the end have left the spool */
    gint64 began_us;      /* the open transaction, or 0 */
};

static void clear_refusal(gpointer data)
{
    struct refusal *refusal = data;
    g_free(refusal->folder);
    g_free(refusal->user);
    g_free(refusal->why);
}

void load_report_clear(struct load_report *report)
{
    g_clear_pointer(&report->refusals, g_array_unref);
}

static void memory_free(gpointer memory)
{
    g_free(((struct memory *)memory)->problem);
    g_free(memory);
}

static void recall(struct load *load)
{
    load->memories = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, memory_free);
    sqlite3_stmt *rows =
        database_ask(load->database, "SELECT name, stamp, problem FROM folders WHERE spool = ?", "t", load->spool);
    while (database_step(load->database, rows)) {
        struct memory *memory = g_new(struct memory, 1);
        *memory = (struct memory){sqlite3_column_int64(rows, 1), g_strdup(database_text(rows, 2))};
        g_hash_table_insert(load->memories, g_strdup((const char *)sqlite3_column_text(rows, 0) ?: ""), memory);
    }
}

static void commit(struct load *load)
{
    if (load->began_us != 0)
        DATABASE_DO(load->database, "COMMIT", "");
    load->began_us = 0;
}

/* A load that is interrupted keeps all but its last moments. */
static void begin_writing(struct load *load)
{
    if (g_get_monotonic_time() - load->began_us > COMMIT_PERIOD_S * G_TIME_SPAN_SECOND)
        commit(load);
    if (load->began_us != 0)
        return;
    DATABASE_DO(load->database, "BEGIN IMMEDIATE", "");
    load->began_us = g_get_monotonic_time();
}

static char *user_name(uid_t uid)
{
    const struct passwd *entry = getpwuid(uid);
    return entry != NULL ? g_utf8_make_valid(entry->pw_name, -1) : g_strdup_printf("%u", (unsigned)uid);
}

static void refuse(struct load *load, const struct spooled_run *run, const char *why)
{
    struct refusal refusal = {g_utf8_make_valid(run->name, -1), user_name(run->owner), g_strdup(why)};
    g_array_append_val(load->report->refusals, refusal);
}

static bool needs_reading(struct load *load, const struct spooled_run *run)
{
    const struct memory *memory = g_hash_table_lookup(load->memories, run->name);
    bool is_known = memory != NULL && memory->stamp == run->stamp && !load->rereads;
    if (run->is_closed)
        load->report->closed_count++;
    else if (run->problem != NULL || (is_known && *memory->problem != '\0'))
        refuse(load, run, run->problem ?: memory->problem);
    else if (is_known)
        load->report->counts[FILED_BEFORE]++;
    g_hash_table_remove(load->memories, run->name);
    return run->problem == NULL && !is_known;
}

static void take(struct load *load, const struct spooled_run *run, const char *user, const struct extract *extract)
{
    begin_writing(load);
    bool has_failed = *extract->failure != '\0';
    if (has_failed)
        refuse(load, run, extract->failure);
    else if (extract->application_count > 0)
        load->report->counts[filing_add(load->database, &(struct provenance){run->owner, user, run->name}, extract)]++;
    /* A growing run is read again even if it has not changed, because its monitor may have died. */
    DATABASE_DO(load->database, "REPLACE INTO folders VALUES(?, ?, ?, ?)", "ttit", load->spool, run->name,
                !has_failed && extract->state == STATE_RUNNING ? 0 : run->stamp, extract->failure);
}

/* RUNS are those of one user that need reading. What that user's time does not suffice for is left to the next load. */
static void read_runs(struct load *load, const GPtrArray *runs)
{
    uid_t owner = ((const struct spooled_run *)runs->pdata[0])->owner;
    g_autofree char *user = user_name(owner);
    g_autofree const char **names = g_new(const char *, runs->len);
    for (guint i = 0; i < runs->len; i++)
        names[i] = ((const struct spooled_run *)runs->pdata[i])->name;
    struct readers *readers = readers_new(load->spool_fd, owner, names, runs->len);
    gint64 deadline_us = g_get_monotonic_time() + USER_LIMIT_S * G_TIME_SPAN_SECOND;
    guint done = 0;
    for (unsigned breaks = 0; done < runs->len && breaks < USER_BREAKS_MAX && g_get_monotonic_time() < deadline_us &&
                              database_failure(load->database) == NULL;
         done++) {
        bool broke;
        g_autofree struct extract *extract = readers_next(readers, &broke);
        breaks += broke;
        take(load, runs->pdata[done], user, extract);
    }
    load->report->postponed_count += runs->len - done;
    readers_free(readers);
}

static void forget_gone(struct load *load)
{
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, load->memories);
    for (gpointer name; g_hash_table_iter_next(&iterator, &name, NULL);) {
        begin_writing(load);
        DATABASE_DO(load->database, "DELETE FROM folders WHERE spool = ? AND name = ?", "tt", load->spool, name);
        G_STATIC_ASSERT(STATE_INCOMPLETE == 1 && STATE_RUNNING == 2);
        DATABASE_DO(load->database, "UPDATE runs SET state = 1 WHERE state = 2 AND folder = ?", "t", name);
    }
}

static void load_runs(struct load *load, GArray *all)
{
    recall(load);
    g_autoptr(GPtrArray) wanted = g_ptr_array_new();
    for (guint i = 0; i < all->len; i++) {
        struct spooled_run *run = &g_array_index(all, struct spooled_run, i);
        if (needs_reading(load, run))
            g_ptr_array_add(wanted, run);
        if (wanted->len > 0 && (i + 1 == all->len || run[1].owner != run->owner)) {
            read_runs(load, wanted);
            g_ptr_array_set_size(wanted, 0);
        }
    }
    forget_gone(load);
    commit(load);
    g_hash_table_unref(load->memories);
}

bool census_load(struct database *database, const char *spool, bool rereads, struct load_report *report, GError **error)
{
    *report = (struct load_report){.refusals = g_array_new(FALSE, FALSE, sizeof(struct refusal))};
    g_array_set_clear_func(report->refusals, clear_refusal);
    struct stat status;
    int fd = open(spool, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    g_autoptr(GArray) all = fd >= 0 && fstat(fd, &status) == 0 ? listing_read(fd) : NULL;
    if (all == NULL) {
        g_set_error(error, G_FILE_ERROR, g_file_error_from_errno(errno), "%s: %s", spool, g_strerror(errno));
    } else {
        report->is_unguarded = (status.st_mode & (S_IWGRP | S_IWOTH)) && !(status.st_mode & S_ISVTX);
        g_autofree char *resolved = realpath(spool, NULL);
        load_runs(&(struct load){database, report, resolved ?: spool, fd, rereads, NULL, 0}, all);
    }
    if (fd >= 0)
        close(fd);
    return all != NULL;
}
