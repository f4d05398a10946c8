/* The functions, or the calls or sites of MPI, as RFC 4180 text, with the columns named like the JSON keys. */
#include "render/csv.h"

#include "render/render.h"

#include <inttypes.h>
#include <string.h>

static const char header[] = "name,symbol,module,calls,calls_quality,total_s,self_s,time_quality,total_quality,"
                             "total_low_s,total_high_s,self_quality,self_low_s,self_high_s,timed_calls,min_s,"
                             "min_quality,max_s,max_quality,group,hint\r\n";

static const char mpi_header[] = "calls,calls_quality,bytes,time_s,time_quality,time_low_s,time_high_s,"
                                 "late_sender_s,late_receiver_s,collective_s,waits_quality\r\n";

void csv_put_text(GString *row, const char *text)
{
    /* A spreadsheet takes a cell that starts with one of these for a formula, and one after an apostrophe for text. */
    bool looks_like_formula = *text && strchr("=+-@\t\r", *text);
    bool needs_quotes = looks_like_formula || strpbrk(text, ",\"\r\n");
    g_string_append_printf(row, "%s%s", needs_quotes ? "\"" : "", looks_like_formula ? "'" : "");
    for (; *text; text = g_utf8_next_char(text)) {
        gunichar character = g_utf8_get_char(text);
        if (character == '"')
            g_string_append_c(row, '"');
        g_string_append_unichar(row, g_unichar_iscntrl(character) && !strchr("\t\r\n", *text) ? '?' : character);
    }
    g_string_append(row, needs_quotes ? "\"," : ",");
}

static void put_seconds(GString *row, double time_ns, bool is_known)
{
    char number[G_ASCII_DTOSTR_BUF_SIZE];
    csv_put_text(row, is_known ? g_ascii_formatd(number, sizeof number, "%.9f", time_ns / 1e9) : "");
}

static void put_value(GString *row, struct figure time)
{
    put_seconds(row, time.value, time.quality != QUALITY_UNAVAILABLE);
}

static void put_interval(GString *row, struct figure time)
{
    csv_put_text(row, quality_name(time.quality));
    put_seconds(row, time.low, time.quality == QUALITY_ESTIMATED);
    put_seconds(row, time.high, time.quality == QUALITY_ESTIMATED);
}

static void put_function(GString *row, const struct profile *profile, const struct function_profile *function)
{
    const struct catalog *catalog = profile->catalog;
    g_autofree char *name = catalog_name(catalog, function->function);
    g_autofree char *symbol = catalog_symbol(catalog, function->function);
    g_autofree char *hint = profile_hint(profile, function);
    csv_put_text(row, name);
    csv_put_text(row, symbol);
    csv_put_text(row, catalog_module_of(catalog, function->function)->name);
    if (function->calls.quality != QUALITY_UNAVAILABLE)
        g_string_append_printf(row, "%" PRId64, function->calls.value);
    g_string_append_c(row, ',');
    csv_put_text(row, quality_name(function->calls.quality));
    put_value(row, function->total);
    put_value(row, function->self);
    csv_put_text(row, quality_name(function_time_quality(function)));
    put_interval(row, function->total);
    put_interval(row, function->self);
    g_string_append_printf(row, "%" PRId64 ",", function->timed_calls);
    put_value(row, function->min);
    csv_put_text(row, quality_name(function->min.quality));
    put_value(row, function->max);
    csv_put_text(row, quality_name(function->max.quality));
    csv_put_text(row, catalog->groups->pdata[catalog_function(catalog, function->function)->group]);
    csv_put_text(row, hint ? hint : "");
}

static void put_integer(GString *row, int64_t value, bool is_known)
{
    if (is_known)
        g_string_append_printf(row, "%" PRId64, value);
    g_string_append_c(row, ',');
}

static void put_site(GString *row, const struct catalog *catalog, const struct call_site *site)
{
    g_autofree char *caller = site->caller ? catalog_name(catalog, site->caller) : NULL;
    csv_put_text(row, caller ? caller : "");
    csv_put_text(row, site->file ? site->file : "");
    put_integer(row, site->line, site->file != NULL);
    put_integer(row, site_offset(catalog, site), site_offset(catalog, site) > 0);
}

void csv_end_row(FILE *out, GString *row)
{
    fprintf(out, "%s\r\n", g_string_truncate(row, row->len - 1)->str);
    g_string_truncate(row, 0);
}

static void write_mpi(FILE *out, const struct explanation *explanation, const struct view *view)
{
    const struct mpi_profile *mpi = explanation->mpi;
    bool are_sites = view->sections & SECTION_SITES;
    fprintf(out, "name,%s%s", are_sites ? "caller,file,line,offset," : "", mpi_header);
    if (!mpi)
        return;
    const GArray *list = are_sites ? mpi->sites : mpi->calls;
    g_autoptr(GString) row = g_string_new(NULL);
    for (guint i = 0; i < view_rows(view, list->len, G_MAXUINT); i++) {
        const struct mpi_calls *calls = &g_array_index(list, struct mpi_calls, i);
        csv_put_text(row, calls->site.name);
        if (are_sites)
            put_site(row, explanation->profile->catalog, &calls->site);
        put_integer(row, mpi_count(mpi, calls->sums.calls).value, true);
        csv_put_text(row, quality_name(mpi_count(mpi, 0).quality));
        put_integer(row, mpi_count(mpi, calls->sums.bytes).value, true);
        put_value(row, mpi_time(mpi, &calls->sums));
        put_interval(row, mpi_time(mpi, &calls->sums));
        for (int cause = 0; cause < WAIT_CAUSE_COUNT; cause++)
            put_value(row, mpi_wait(mpi, calls->sums.waits_ns[cause]));
        csv_put_text(row, quality_name(mpi_wait(mpi, 0).quality));
        csv_end_row(out, row);
    }
}

void render_csv(FILE *out, const struct explanation *explanation, const struct view *view)
{
    if (view->sections & (SECTION_MPI | SECTION_SITES)) {
        write_mpi(out, explanation, view);
        return;
    }
    const struct profile *profile = explanation->profile;
    g_autoptr(GString) row = g_string_new(NULL);
    fputs(header, out);
    for (guint i = 0; i < view_rows(view, profile->functions->len, G_MAXUINT); i++) {
        put_function(row, profile, profile_function_at(profile, i));
        csv_end_row(out, row);
    }
}
