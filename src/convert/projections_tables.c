/* The .sts file: a keyword on each line, and names that are quoted from format 10 on. */
#include "convert/projections.h"

#include "convert/convert.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

#define OLDEST_FORMAT 7.0
#define FORMAT_WITH_DIMENSIONS 9.0

enum {
    MAX_TABLES_BYTES = 64 << 20
};

struct parsing {
    struct projections_tables *tables;
    int64_t processors, node_size, nodes;
    int64_t listed_entries, entries;
    bool has_end;
};

static bool is_blank(char character)
{
    return character == ' ' || character == '\t';
}

/* Cuts off the first word of *TEXT. */
static char *take_word(char **text)
{
    char *word = *text, *end = word + strcspn(word, " \t");
    *text = end + strspn(end, " \t");
    *end = '\0';
    return word;
}

/* -1 if WORD is no number below LIMIT. */
static int64_t number_below(const char *word, int64_t limit)
{
    gint64 number = -1;
    return g_ascii_string_to_signed(word, 10, 0, limit - 1, &number, NULL) ? number : -1;
}

/* Names may hold spaces, so the numbers behind them are taken from the right. */
static const char *take_last_word(char *text)
{
    char *word = text + strlen(text);
    while (word > text && !is_blank(word[-1]))
        word--;
    if (word == text)
        return "";
    word[-1] = '\0';
    g_strchomp(text);
    return word;
}

static char *unquoted(const char *text)
{
    size_t length = strlen(text);
    return length >= 2 && text[0] == '"' && text[length - 1] == '"' ? g_strndup(text + 1, length - 2) : g_strdup(text);
}

static void read_chare(struct projections_tables *tables, char *text)
{
    int64_t id = number_below(take_word(&text), MAX_PROJECTIONS_ID);
    if (id < 0)
        return;
    if (text[0] == '"' ? !g_str_has_suffix(text, "\"") : tables->format >= FORMAT_WITH_DIMENSIONS)
        take_last_word(text);
    if (id >= tables->chares->len)
        g_ptr_array_set_size(tables->chares, (int)id + 1);
    g_free(tables->chares->pdata[id]);
    tables->chares->pdata[id] = unquoted(text);
}

static void read_entry(struct parsing *parsing, char *text)
{
    GArray *entries = parsing->tables->entries;
    take_word(&text);
    int64_t id = number_below(take_word(&text), MAX_PROJECTIONS_ID);
    take_last_word(text);
    int64_t chare = number_below(take_last_word(text), MAX_PROJECTIONS_ID);
    if (id < 0 || chare < 0)
        return;
    if (id >= entries->len)
        g_array_set_size(entries, (guint)id + 1);
    struct projections_entry *entry = &g_array_index(entries, struct projections_entry, id);
    parsing->entries += !entry->signature;
    g_free(entry->signature);
    *entry = (struct projections_entry){unquoted(text), (int32_t)chare};
}

static void read_time(struct projections_tables *tables, const char *text)
{
    g_autoptr(GDateTime) time = g_date_time_new_from_iso8601(text, NULL);
    if (time)
        tables->written_unix_ns = CLAMP(g_date_time_to_unix(time), 0, INT64_MAX / 4 / 1000000000) * 1000000000;
}

static void set_text(char **field, const char *text)
{
    g_free(*field);
    *field = unquoted(text);
}

static void read_line(struct parsing *parsing, char *text)
{
    struct projections_tables *tables = parsing->tables;
    const char *keyword = take_word(&text);
    if (g_str_equal(keyword, "CHARE")) {
        read_chare(tables, text);
    } else if (g_str_equal(keyword, "ENTRY")) {
        read_entry(parsing, text);
    } else if (g_str_equal(keyword, "VERSION")) {
        tables->format = g_ascii_strtod(text, NULL);
    } else if (g_str_equal(keyword, "PROCESSORS")) {
        parsing->processors = number_below(take_word(&text), MAX_PROJECTIONS_PES + 1);
    } else if (g_str_equal(keyword, "SMPMODE")) {
        parsing->node_size = number_below(take_word(&text), MAX_PROJECTIONS_PES);
        parsing->nodes = number_below(take_word(&text), MAX_PROJECTIONS_PES);
    } else if (g_str_equal(keyword, "TOTAL_EPS")) {
        parsing->listed_entries = number_below(take_word(&text), MAX_PROJECTIONS_ID + 1);
    } else if (g_str_equal(keyword, "COMMANDLINE")) {
        set_text(&tables->command, text);
    } else if (g_str_equal(keyword, "CHARMVERSION")) {
        set_text(&tables->version, text);
    } else if (g_str_equal(keyword, "TIMESTAMP")) {
        read_time(tables, text);
    } else if (g_str_equal(keyword, "END")) {
        parsing->has_end = true;
    }
}

static char *load(const char *path, GError **error)
{
    FILE *file = fopen(path, "re");
    if (!file) {
        convert_refuse(path, error, "%s", g_strerror(errno));
        return NULL;
    }
    g_autoptr(GString) text = g_string_new(NULL);
    char part[BUFSIZ];
    while (text->len < MAX_TABLES_BYTES && !feof(file) && !ferror(file))
        g_string_append_len(text, part, (gssize)fread(part, 1, sizeof part, file));
    bool is_read = !ferror(file) || convert_refuse(path, error, "%s", g_strerror(errno));
    fclose(file);
    return is_read ? g_utf8_make_valid(text->str, (gssize)text->len) : NULL;
}

static bool conclude(const struct parsing *parsing, const char *path, GError **error)
{
    struct projections_tables *tables = parsing->tables;
    if (!(tables->format > 0))
        return convert_refuse(path, error,
                              "it has no VERSION line, so it is empty, cut short, or no .sts file of Projections");
    if (tables->format < OLDEST_FORMAT)
        return convert_refuse(
            path, error,
            "its format %.1f is too old: sonde reads formats 7 to 11, which Charm++ writes from 6.4 on; "
            "trace the program again, or measure it with `sonde run`",
            tables->format);
    if (parsing->processors < 1)
        return convert_refuse(path, error,
                              "it has no PROCESSORS line with a number of PEs, so it is damaged or cut short");
    tables->log_count = tables->pe_count = (int32_t)parsing->processors;
    int64_t workers = parsing->node_size > 0 && parsing->nodes > 0 ? parsing->node_size * parsing->nodes : 0;
    if (workers > 0 && (workers == parsing->processors || workers + parsing->nodes == parsing->processors)) {
        tables->pe_count = (int32_t)workers;
        tables->node_size = (int32_t)parsing->node_size;
    }
    tables->is_whole = parsing->has_end && parsing->entries >= parsing->listed_entries;
    return true;
}

bool projections_tables_read(struct projections_tables *tables, const char *path, GError **error)
{
    *tables = (struct projections_tables){.node_size = 1,
                                          .chares = g_ptr_array_new_with_free_func(g_free),
                                          .entries = g_array_new(FALSE, TRUE, sizeof(struct projections_entry))};
    g_autofree char *text = load(path, error);
    if (!text)
        return false;
    struct parsing parsing = {.tables = tables};
    char *rest = text + (g_str_has_prefix(text, BYTE_ORDER_MARK) ? strlen(BYTE_ORDER_MARK) : 0);
    for (char *line; (line = strsep(&rest, "\r\n"));)
        read_line(&parsing, g_strstrip(line));
    return conclude(&parsing, path, error);
}

void projections_tables_clear(struct projections_tables *tables)
{
    for (guint i = 0; i < tables->entries->len; i++)
        g_free(g_array_index(tables->entries, struct projections_entry, i).signature);
    g_array_unref(tables->entries);
    g_ptr_array_unref(tables->chares);
    g_free(tables->command);
    g_free(tables->version);
}
