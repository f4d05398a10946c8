/* Projections logs become a run: the PEs are dealt out to files, which are written on all cores. */
#include "convert/convert.h"
#include "convert/draft.h"
#include "convert/projections.h"
#include "host/path.h"

#include <sched.h>
#include <string.h>

#define NEWEST_FORMAT 11.0

enum {
    MAX_FILES = 128, /* and so threads, each of which needs about a megabyte */
    MAX_NAMED_LOGS = 12,
    MAX_NAMED_RANGES = 8,
};

struct import {
    char *path; /* of the tables */
    struct projections_tables tables;
    GArray *logs;
    guint log_count; /* those of them that the tables have a PE for */
    char **faults;   /* by log; NULL where it is sound */
    struct charm_run run;
};

struct share {
    guint first, end; /* logs */
    struct projections_file file;
    GError *error;
};

static const struct log_path *log_at(const struct import *import, guint index)
{
    return &g_array_index(import->logs, struct log_path, index);
}

static void import_share(void *data, void *context)
{
    struct share *share = data;
    const struct import *import = context;
    g_autofree char *name = g_strdup_printf("pe-%08d", log_at(import, share->first)->pe);
    share->file.tables = &import->tables;
    if (!charm_file_open(&share->file.out, &import->run, name, &share->error))
        return;
    projections_file_begin(&share->file);
    for (guint i = share->first; i < share->end && !share->file.out.error; i++) {
        g_autoptr(GError) error = NULL;
        struct log_reader *log = log_reader_open(log_at(import, i)->path, &error);
        import->faults[i] =
            log ? projections_add_pe(&share->file, log_at(import, i)->pe, log) : g_strdup(error->message);
    }
    tally_clear(&share->file.entries);
    tally_clear(&share->file.types);
    charm_file_close(&share->file.out, &share->error);
}

static void run_shares(struct import *import, struct share *shares, guint count)
{
    cpu_set_t allowed;
    int cores = sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? CPU_COUNT(&allowed) : (int)g_get_num_processors();
    g_autoptr(GError) error = NULL;
    GThreadPool *pool = g_thread_pool_new(import_share, import, MIN(cores, (int)count), TRUE, &error);
    for (guint i = 0; i < count; i++) {
        shares[i].first = (guint)((uint64_t)i * import->log_count / count);
        shares[i].end = (guint)((uint64_t)(i + 1) * import->log_count / count);
        if (error)
            import_share(&shares[i], import);
        else
            g_thread_pool_push(pool, &shares[i], NULL);
    }
    if (pool)
        g_thread_pool_free(pool, FALSE, TRUE);
}

static char *log_name(const struct import *import, int32_t pe)
{
    return g_strdup_printf("%.*s.%d.log", (int)(strlen(import->path) - strlen(TABLES_SUFFIX)), import->path, pe);
}

static void note_missing_logs(const struct import *import, struct charm_file *file)
{
    g_autoptr(GString) ranges = g_string_new(NULL);
    int32_t next = 0, first = -1, range_count = 0;
    for (guint i = 0; i <= import->log_count; i++) {
        int32_t pe = i < import->log_count ? log_at(import, i)->pe : import->tables.log_count;
        if (pe > next && range_count++ < MAX_NAMED_RANGES) {
            first = first < 0 ? next : first;
            g_string_append_printf(ranges, "%s%d", ranges->len ? ", " : "", next);
            if (pe - 1 > next)
                g_string_append_printf(ranges, "-%d", pe - 1);
        }
        next = pe + 1;
    }
    if (first < 0)
        return;
    g_autofree char *name = log_name(import, first);
    bool is_one = import->log_count + 1 == (guint)import->tables.log_count;
    bool is_compressed = g_str_has_suffix(log_at(import, 0)->path, ".gz");
    charm_file_note(file, true, "%s%s is missing%s: there is no log of %s %s%s of %d, so counts are lower bounds.",
                    name, is_compressed ? ".gz" : "", is_one ? "" : ", among others", is_one ? "PE" : "PEs",
                    ranges->str, range_count > MAX_NAMED_RANGES ? " and more" : "", import->tables.log_count);
}

static void note_faults(const struct import *import, struct charm_file *file)
{
    guint faults = 0, twins = 0;
    for (guint i = 0; i < import->log_count; i++) {
        if (import->faults[i] && faults++ < MAX_NAMED_LOGS)
            charm_file_note(file, true, "%s %s.", log_at(import, i)->path, import->faults[i]);
        if (log_at(import, i)->has_twin && twins++ == 0)
            charm_file_note(file, false, "Some PEs have two logs; the newer was read, such as %s.",
                            log_at(import, i)->path);
    }
    if (faults > MAX_NAMED_LOGS)
        charm_file_note(file, true, "%u more logs are truncated or damaged.", faults - MAX_NAMED_LOGS);
    note_missing_logs(import, file);
    if (import->log_count < import->logs->len)
        charm_file_note(file, false,
                        "%s and any later logs were left out: %s has only %d PEs, so they are of another run.",
                        log_at(import, import->log_count)->path, import->path, import->tables.log_count);
    if (!import->tables.is_whole)
        charm_file_note(file, false, "%s is truncated or damaged, so some entry methods may have numbers for names.",
                        import->path);
    if (import->tables.format > NEWEST_FORMAT)
        charm_file_note(file, false, "%s has format %.1f, which is newer than sonde; it was read as format 11.",
                        import->path, import->tables.format);
}

static void add_gaps(struct charm_file *file, const struct projections_file *found)
{
    const int64_t packing =
        CHARM_BIT(CHARM_SIZE) | CHARM_BIT(CHARM_PACK) | CHARM_BIT(CHARM_TRANSFER) | CHARM_BIT(CHARM_UNPACK);
    const char *unrecorded = "Projections does not record these; `sonde run` does";
    charm_file_gap(file,
                   CHARM_BIT(CHARM_HOP) | CHARM_BIT(CHARM_FIGURE_OBJECT_BYTES) | CHARM_BIT(CHARM_FIGURE_HOSTS) |
                       packing | (found->has_migrations ? 0 : CHARM_BIT(CHARM_EMIGRATE) | CHARM_BIT(CHARM_IMMIGRATE)),
                   false, unrecorded);
    if (found->has_seeds)
        charm_file_gap(file, CHARM_BIT(CHARM_CREATE), true, "it is shorter than the logs' step of 1 us");
    if (found->has_migrations)
        charm_file_gap(file, CHARM_BIT(CHARM_EMIGRATE), true, "Projections does not record it");
    if (found->has_other_routes)
        charm_file_gap(file, CHARM_BIT(CHARM_START), true, "those from another PE, whose log has another clock");
}

/* What holds for the run as a whole goes into a file of its own. */
static bool write_findings(const struct import *import, const struct projections_file *found, GError **error)
{
    struct charm_file file;
    if (!charm_file_open(&file, &import->run, "import", error))
        return false;
    g_auto(GStrv) words = g_strsplit(import->tables.command ? import->tables.command : "", " ", -1);
    for (char **word = words; *word; word++)
        batch_add(file.batch, TABLE_ARGUMENT, &(struct argument_row){*word});
    note_faults(import, &file);
    if (found->was_off)
        charm_file_note(&file, true, "Tracing was switched off for a part of the run, and the figures leave that out.");
    add_gaps(&file, found);
    return charm_file_close(&file, error);
}

static bool make_run(void *data, const char *folder, GError **error)
{
    struct import *import = data;
    guint count = MIN(import->log_count, (guint)MAX_FILES);
    import->run.folder = folder;
    import->run.launch.task_count = count + 1;
    if (!charm_run_create(&import->run, error))
        return false;
    g_autoptr(GPtrArray) faults = g_ptr_array_new_with_free_func(g_free);
    g_ptr_array_set_size(faults, (gint)import->log_count);
    import->faults = (char **)faults->pdata;
    g_autofree struct share *shares = g_new0(struct share, count);
    run_shares(import, shares, count);
    struct projections_file found = {0};
    for (guint i = 0; i < count; i++) {
        if (shares[i].error) {
            g_propagate_error(error, shares[i].error);
            return false;
        }
        found.threads += shares[i].file.threads;
        found.has_seeds |= shares[i].file.has_seeds;
        found.has_migrations |= shares[i].file.has_migrations;
        found.has_other_routes |= shares[i].file.has_other_routes;
        found.was_off |= shares[i].file.was_off;
    }
    if (found.threads == 0)
        return convert_refuse(log_at(import, 0)->path, error, "it %s%s", import->faults[0],
                              import->log_count > 1 ? "; no other log can be read either" : "");
    return write_findings(import, &found, error);
}

static bool import_logs(struct import *import, const char *run, GError **error)
{
    while (import->log_count < import->logs->len && log_at(import, import->log_count)->pe < import->tables.log_count)
        import->log_count++;
    if (import->log_count == 0) {
        g_autofree char *name = log_name(import, 0);
        return convert_refuse(import->path, error,
                              "its logs are missing: there is no %s or %s.gz, nor one of another PE", name, name);
    }
    g_autofree char *id = g_uuid_string_random();
    g_autofree char *whole = path_absolute(import->path, NULL);
    g_autofree char *source = g_strconcat("the Projections logs ", whole, NULL);

    import->run = (struct charm_run){
        .launch = {.id = id, .version = SONDE_VERSION, .budget_pct = -1, .traces = true, .source = source},
        .charm = {CHARM_PROJECTIONS, import->tables.pe_count, import->tables.version},
        .start_unix_ns = import->tables.written_unix_ns,
    };
    return draft_make_one(run, make_run, import, error);
}

bool convert_import_projections(const char *path, const char *run, GError **error)
{
    struct import import = {.path = projections_find_tables(path, error)};
    if (!import.path)
        return false;
    bool is_made = projections_tables_read(&import.tables, import.path, error);
    if (is_made) {
        import.logs = projections_find_logs(import.path);
        is_made = import_logs(&import, run, error);
        g_array_unref(import.logs);
    }
    projections_tables_clear(&import.tables);
    g_free(import.path);
    return is_made;
}
