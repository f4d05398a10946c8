/* Telling what there is to import, and making a run of printed statistics. */
#include "convert/charm_statistics.h"
#include "convert/convert.h"
#include "convert/draft.h"
#include "convert/projections.h"
#include "host/path.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>
#include <zlib.h>

bool convert_refuse(const char *path, GError **error, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *why = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    g_set_error(error, G_FILE_ERROR, G_FILE_ERROR_INVAL, "%s: %s", path, why);
    return false;
}

enum {
    KEPT_BYTES = 16 << 20, /* of a longer output only the end is kept, where the statistics are printed */
    PART_BYTES = 1 << 16,
};

struct printed {
    struct charm_statistics statistics;
    char *source;
};

static bool has_otf2_anchor(const char *folder)
{
    g_autoptr(GDir) entries = g_dir_open(folder, 0, NULL);
    for (const char *name; entries && (name = g_dir_read_name(entries));)
        if (g_str_has_suffix(name, ".otf2"))
            return true;
    return false;
}

static GString *read_end(const char *path, GError **error)
{
    gzFile file = g_str_equal(path, "-") ? gzdopen(dup(STDIN_FILENO), "rb") : gzopen(path, "rbe");
    if (!file) {
        convert_refuse(path, error, "%s", g_strerror(errno));
        return NULL;
    }
    GString *text = g_string_new(NULL);
    g_autofree char *part = g_malloc(PART_BYTES);
    /* What has zeros in it is no text, and may never end. */
    for (int count; (count = gzread(file, part, PART_BYTES)) > 0;) {
        if (text->len >= 2 * (size_t)KEPT_BYTES)
            g_string_erase(text, 0, KEPT_BYTES);
        g_string_append_len(text, part, count);
        if (memchr(part, '\0', (size_t)count) && text->len >= KEPT_BYTES)
            break;
    }
    gzclose(file);
    return text;
}

static bool make_printed(void *data, const char *folder, GError **error)
{
    const struct printed *printed = data;
    const struct charm_statistics *statistics = &printed->statistics;
    g_autofree char *id = g_uuid_string_random();
    const struct charm_run run = {
        .folder = folder,
        .launch = {.id = id, .version = SONDE_VERSION, .budget_pct = -1, .task_count = 1, .source = printed->source},
        .charm = {.source = CHARM_PRINTED, .pe_count = statistics->pe_count},
    };
    struct charm_file file;
    if (!charm_run_create(&run, error) || !charm_file_open(&file, &run, "import", error))
        return false;
    bool has_chares = false;
    for (guint i = 0; i < statistics->counters->len; i++) {
        const struct charm_counter_row *row = &g_array_index(statistics->counters, struct charm_counter_row, i);
        has_chares |= row->kind == COUNTER_CHARES;
        batch_add(file.batch, TABLE_CHARM_COUNTER, row);
    }
    for (guint i = 0; i < statistics->notes->len; i++)
        batch_add(file.batch, TABLE_NOTE, &g_array_index(statistics->notes, struct note_row, i));
    const char *reason = "the runtime does not print these; `sonde run` measures them";
    charm_file_gap(&file,
                   (has_chares ? 0 : CHARM_BIT(CHARM_CREATE)) | CHARM_BIT(CHARM_EMIGRATE) |
                       CHARM_BIT(CHARM_FIGURE_ENTRIES) | CHARM_BIT(CHARM_FIGURE_OBJECT_BYTES) |
                       CHARM_BIT(CHARM_FIGURE_MESSAGE_BYTES),
                   false, reason);
    if (has_chares)
        charm_file_gap(&file, CHARM_BIT(CHARM_CREATE), true, "these are only counters");
    return charm_file_close(&file, error);
}

/* Fails with G_FILE_ERROR_NODEV if there are none. */
static bool import_statistics(const char *path, const char *run, GError **error)
{
    g_autoptr(GString) text = read_end(path, error);
    if (!text)
        return false;
    bool is_piped = g_str_equal(path, "-");
    bool is_empty = text->len == 0;
    bool is_wide = g_str_has_prefix(text->str, "\xff\xfe") || g_str_has_prefix(text->str, "\xfe\xff");
    g_autofree char *whole = path_absolute(path, NULL);
    g_autofree char *source = g_strconcat("the statistics of Charm++ in ", is_piped ? "standard input" : whole, NULL);
    struct printed printed = {charm_statistics_parse(text), source};
    bool is_made = printed.statistics.counters->len > 0 && draft_make_one(run, make_printed, &printed, error);
    if (printed.statistics.counters->len == 0)
        g_set_error(
            error, G_FILE_ERROR, G_FILE_ERROR_NODEV, "%s: %s", is_piped ? "standard input" : path,
            is_empty ? "it is empty"
            : is_wide
                ? "it is text in UTF-16; save it as UTF-8"
                : "it is no OTF2 anchor file (*.otf2) or Projections file (*.sts, *.PE.log), and holds none of the "
                  "statistics that Charm++ prints with +cs, +ss, +stats or +print_stats");
    charm_statistics_clear(&printed.statistics);
    return is_made;
}

/* A job's output may be named like a log, `job.17.log`. Only then is it worth a look. */
static bool import_named_like_log(const char *path, const char *run, GError **error)
{
    struct log_reader *log = log_reader_open(path, NULL);
    if (log)
        g_free(log_reader_close(log));
    g_autoptr(GError) failure = NULL;
    if (!log && import_statistics(path, run, &failure))
        return true;
    if (log || g_error_matches(failure, G_FILE_ERROR, G_FILE_ERROR_NODEV))
        return convert_import_projections(path, run, error);
    g_propagate_error(error, g_steal_pointer(&failure));
    return false;
}

bool convert_import(const char *path, const char *run, GError **error)
{
    bool is_folder = g_file_test(path, G_FILE_TEST_IS_DIR);
    if (is_folder ? has_otf2_anchor(path) : g_str_has_suffix(path, ".otf2"))
        return convert_import_otf2(path, run, error);
    if (is_folder && access(path, R_OK) != 0)
        return convert_refuse(path, error, "%s", g_strerror(errno));
    if (is_folder && !projections_claims(path))
        return convert_refuse(path, error, "it holds no OTF2 anchor file (*.otf2) and no Projections logs (*.sts)");
    if (is_folder || g_str_has_suffix(path, TABLES_SUFFIX))
        return convert_import_projections(path, run, error);
    return projections_claims(path) ? import_named_like_log(path, run, error) : import_statistics(path, run, error);
}
