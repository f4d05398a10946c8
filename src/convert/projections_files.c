/* Finding a program's files: P.sts, and P.PE.log or P.PE.log.gz beside it or in folders P.projdir.N. */
#include "convert/projections.h"

#include "convert/convert.h"
#include "host/path.h"

#include <string.h>
#include <sys/stat.h>

#define SUBFOLDER_MARK ".projdir."

/* The PE in the name of a log, or -1. Sets *STEM_BYTES to the length of the program's name. */
static int32_t parse_log_name(const char *name, size_t *stem_bytes)
{
    size_t end = strlen(name) - (g_str_has_suffix(name, ".gz") ? strlen(".gz") : 0);
    if (end < strlen(".log") || strncmp(name + end - strlen(".log"), ".log", strlen(".log")) != 0)
        return -1;
    size_t start = end -= strlen(".log");
    while (start > 0 && g_ascii_isdigit(name[start - 1]))
        start--;
    guint64 pe = g_ascii_strtoull(name + start, NULL, 10);
    if (start == end || start == 0 || name[start - 1] != '.' || pe >= MAX_PROJECTIONS_PES)
        return -1;
    *stem_bytes = start - 1;
    return (int32_t)pe;
}

/* Tracing in summary mode writes tables too, but no logs. Hidden files are what archivers leave. */
static bool is_tables_name(const char *name)
{
    return name[0] != '.' && g_str_has_suffix(name, TABLES_SUFFIX) && !g_str_has_suffix(name, ".sum" TABLES_SUFFIX);
}

static char *beside(const char *path, const char *name)
{
    g_autofree char *folder = g_path_get_dirname(path);
    return g_str_equal(folder, ".") ? g_strdup(name) : g_build_filename(folder, name, NULL);
}

static char *tables_of_log(const char *path)
{
    size_t stem_bytes = 0;
    g_autofree char *name = g_path_get_basename(path);
    if (parse_log_name(name, &stem_bytes) < 0)
        return NULL;
    g_autofree char *tables = g_strdup_printf("%.*s" TABLES_SUFFIX, (int)stem_bytes, name);
    g_autofree char *whole = path_absolute(path, NULL);
    g_autofree char *folder = g_path_get_dirname(whole);
    return beside(strstr(strrchr(folder, '/'), SUBFOLDER_MARK) ? folder : path, tables);
}

bool projections_claims(const char *path)
{
    size_t stem_bytes;
    g_autoptr(GDir) entries = g_dir_open(path, 0, NULL);
    if (!entries)
        return g_str_has_suffix(path, TABLES_SUFFIX) || parse_log_name(path, &stem_bytes) >= 0;
    for (const char *name; (name = g_dir_read_name(entries));)
        if (g_str_has_suffix(name, TABLES_SUFFIX) || parse_log_name(name, &stem_bytes) >= 0)
            return true;
    return false;
}

static char *check_tables(char *tables, const char *log, GError **error)
{
    if (g_file_test(tables, G_FILE_TEST_EXISTS))
        return tables;
    convert_refuse(log, error, "its tables %s are missing, and a Projections log can't be read without them", tables);
    g_free(tables);
    return NULL;
}

char *projections_find_tables(const char *path, GError **error)
{
    g_autoptr(GDir) entries = g_dir_open(path, 0, NULL);
    if (!entries)
        return g_str_has_suffix(path, TABLES_SUFFIX) ? g_strdup(path) : check_tables(tables_of_log(path), path, error);
    g_autofree char *tables = NULL, *log = NULL;
    size_t stem_bytes;
    for (const char *name; (name = g_dir_read_name(entries));) {
        if (!log && name[0] != '.' && parse_log_name(name, &stem_bytes) >= 0)
            log = g_build_filename(path, name, NULL);
        if (is_tables_name(name) && tables) {
            convert_refuse(path, error, "it holds the logs of several programs; name one, such as %s", tables);
            return NULL;
        }
        if (is_tables_name(name))
            tables = g_build_filename(path, name, NULL);
    }
    if (!tables && !log)
        convert_refuse(path, error, "it holds no Projections logs; link with `-tracemode projections` to get them");
    return !tables && log ? check_tables(tables_of_log(log), log, error) : g_steal_pointer(&tables);
}

static void list_logs(GArray *logs, const char *folder, const char *stem, GPtrArray *subfolders)
{
    g_autoptr(GDir) entries = g_dir_open(folder, 0, NULL);
    for (const char *name; entries && (name = g_dir_read_name(entries));) {
        if (!g_str_has_prefix(name, stem))
            continue;
        size_t stem_bytes = 0;
        struct log_path log = {.pe = parse_log_name(name, &stem_bytes),
                               .path =
                                   g_str_equal(folder, ".") ? g_strdup(name) : g_build_filename(folder, name, NULL)};
        if (log.pe >= 0 && stem_bytes == strlen(stem))
            g_array_append_val(logs, log);
        else if (subfolders && g_str_has_prefix(name + strlen(stem), SUBFOLDER_MARK))
            g_ptr_array_add(subfolders, log.path);
        else
            g_free(log.path);
    }
}

static time_t changed_at(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 ? status.st_mtime : 0;
}

static int compare_logs(const void *a, const void *b)
{
    const struct log_path *first = a, *second = b;
    if (first->pe != second->pe)
        return first->pe - second->pe;
    time_t own = changed_at(first->path), other = changed_at(second->path);
    return own != other ? (own < other) - (own > other) : strcmp(first->path, second->path);
}

static void clear_log(void *log)
{
    g_free(((struct log_path *)log)->path);
}

GArray *projections_find_logs(const char *tables)
{
    g_autofree char *folder = g_path_get_dirname(tables);
    g_autofree char *stem = g_path_get_basename(tables);
    stem[strlen(stem) - strlen(TABLES_SUFFIX)] = '\0';
    g_autoptr(GArray) all = g_array_new(FALSE, FALSE, sizeof(struct log_path));
    g_autoptr(GPtrArray) subfolders = g_ptr_array_new_with_free_func(g_free);
    list_logs(all, folder, stem, subfolders);
    for (guint i = 0; i < subfolders->len; i++)
        list_logs(all, subfolders->pdata[i], stem, NULL);
    g_array_sort(all, compare_logs);
    GArray *logs = g_array_new(FALSE, FALSE, sizeof(struct log_path));
    g_array_set_clear_func(logs, clear_log);
    for (guint i = 0; i < all->len; i++) {
        struct log_path *log = &g_array_index(all, struct log_path, i);
        struct log_path *last = logs->len > 0 ? &g_array_index(logs, struct log_path, logs->len - 1) : NULL;
        if (last && last->pe == log->pe) {
            last->has_twin = true;
            clear_log(log);
        } else {
            g_array_append_vals(logs, log, 1);
        }
    }
    return logs;
}
