#include "render/page.h"

#include "plan/names.h"
#include "render/words.h"

#include <string.h>

enum {
    NAME_WIDTH = 48,
    WRAP_INDENT = 2
};

/* Of an estimate's value. Read as plus and minus, a wider error would reach below zero or above what is possible. */
#define NEGLIGIBLE_ERROR_SHARE 0.001
#define WIDE_ERROR_SHARE 0.5

struct page page_open(GString *out, const struct explanation *explanation, const struct style *style)
{
    return (struct page){.out = out,
                         .style = style,
                         .explanation = explanation,
                         .profile = explanation ? explanation->profile : NULL,
                         .strings = g_ptr_array_new_with_free_func(g_free)};
}

void page_close(struct page *page)
{
    g_ptr_array_unref(page->strings);
}

const char *page_keep(struct page *page, char *text)
{
    g_ptr_array_add(page->strings, text);
    return text;
}

const char *page_format(struct page *page, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    return page_keep(page, text);
}

void page_append(struct page *page, enum tone tone, const char *printable)
{
    static const char *const codes[] = {[TONE_STRONG] = "1", [TONE_FAINT] = "2", [TONE_WARNING] = "33"};
    if (page->style->has_colour && tone != TONE_PLAIN)
        g_string_append_printf(page->out, "\033[%sm%s\033[0m\n", codes[tone], printable);
    else
        g_string_append_printf(page->out, "%s\n", printable);
}

void page_paragraph(struct page *page, enum tone tone, const char *text)
{
    g_autofree char *printable = words_printable(text);
    g_auto(GStrv) words = g_strsplit(printable, " ", -1);
    g_autoptr(GString) line = g_string_new(NULL);
    for (char **next = words; *next; next++) {
        g_autofree char *word = words_fitted(*next, page->style->width - WRAP_INDENT);
        if (next != words && words_width(line->str) + 1 + words_width(word) > page->style->width) {
            page_append(page, tone, line->str);
            g_string_printf(line, "%*s", WRAP_INDENT, "");
        } else if (next != words) {
            g_string_append_c(line, ' ');
        }
        g_string_append(line, word);
    }
    page_append(page, tone, line->str);
}

void page_line(struct page *page, enum tone tone, const char *text)
{
    g_autofree char *printable = words_printable(text);
    g_autofree char *line = words_fitted(printable, page->style->width);
    page_append(page, tone, line);
}

void page_command(struct page *page, const char *text)
{
    g_autofree char *printable = words_printable(text);
    page_append(page, TONE_PLAIN, printable);
}

void page_gap(struct page *page)
{
    g_string_append_c(page->out, '\n');
}

const char *page_error_title(const struct page *page)
{
    return page->style->has_unicode ? "±" : "+-";
}

void page_legend(struct page *page)
{
    static const char *const meanings[] = {
        [QUALITY_ESTIMATED] = "~ estimated", [QUALITY_AT_LEAST] = ">= at least", [QUALITY_UNAVAILABLE] = "? not known"};
    g_autoptr(GString) legend = g_string_new(NULL);
    for (unsigned quality = QUALITY_ESTIMATED; quality <= QUALITY_UNAVAILABLE; quality++) {
        if (!(page->qualities_shown & 1U << quality))
            continue;
        g_string_append(legend, meanings[quality]);
        if (quality == QUALITY_ESTIMATED && page->shows_errors)
            g_string_append_printf(legend, " (%s%s covers its 95%% interval)", page_error_title(page),
                                   page->shows_ranges ? " or a range" : "");
        g_string_append(legend, "; ");
    }
    if (legend->len > 0)
        page_paragraph(page, TONE_FAINT, g_string_append(legend, "the rest is exact")->str);
}

const char *page_marked(struct page *page, enum quality quality, const char *text)
{
    static const char *const marks[] = {[QUALITY_EXACT] = "", [QUALITY_ESTIMATED] = "~", [QUALITY_AT_LEAST] = ">="};
    page->qualities_shown |= 1U << quality;
    return quality == QUALITY_UNAVAILABLE ? "?" : page_format(page, "%s%s", marks[quality], text);
}

const char *page_time(struct page *page, struct figure time)
{
    return page_marked(page, time.quality, page_keep(page, words_duration(time.value)));
}

const char *page_count(struct page *page, struct count count)
{
    return page_marked(page, count.quality, page_keep(page, words_integer(count.value)));
}

const char *page_error(struct page *page, struct figure time)
{
    if (time.quality != QUALITY_ESTIMATED)
        return "";
    page->shows_errors = true;
    double error_ns = figure_error(time);
    if (error_ns <= NEGLIGIBLE_ERROR_SHARE * time.value || error_ns < 1)
        return time.value < 1 ? "" : "<0.1%";
    if (error_ns < WIDE_ERROR_SHARE * time.value)
        return page_keep(page, words_duration(error_ns));
    page->shows_ranges = true;
    return page_keep(page, words_duration_range(time.low, time.high));
}

const char *page_share(struct page *page, struct figure time, double whole_ns)
{
    const char *percent = page_keep(page, words_percent(whole_ns > 0 ? time.value / whole_ns : 0));
    /* When the whole is a lower bound too, the share is none: it may be larger or smaller. */
    enum quality quality =
        time.quality == QUALITY_AT_LEAST && !page->profile->facts.is_whole ? QUALITY_ESTIMATED : time.quality;
    if (percent[0] == '<' && quality != QUALITY_UNAVAILABLE)
        return quality == QUALITY_EXACT ? percent : page_marked(page, quality, "0.0%");
    return page_marked(page, quality, percent);
}

static const char *shortened(struct page *page, char *name)
{
    char *printable = words_printable(name);
    const char *text = page_keep(page, words_short_name(printable, NAME_WIDTH));
    g_free(printable);
    g_free(name);
    return text;
}

const char *page_name(struct page *page, uint32_t function)
{
    return shortened(page, catalog_name(page->profile->catalog, function));
}

/* Whether each of the functions shares its name with another. The caller frees it. */
static bool *find_clashes(const char **names, const uint32_t *functions, guint count)
{
    bool *clashes = g_new0(bool, count + 1);
    g_autoptr(GHashTable) first_of_name = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GHashTable) clashing = g_hash_table_new(g_str_hash, g_str_equal);
    for (guint i = 0; i < count; i++) {
        const uint32_t *first = g_hash_table_lookup(first_of_name, names[i]);
        if (!first)
            g_hash_table_insert(first_of_name, (char *)names[i], (uint32_t *)&functions[i]);
        else if (*first != functions[i])
            g_hash_table_add(clashing, (char *)names[i]);
    }
    for (guint i = 0; i < count; i++)
        clashes[i] = g_hash_table_contains(clashing, names[i]);
    return clashes;
}

const char **page_names(struct page *page, const uint32_t *functions, guint count)
{
    const struct catalog *catalog = page->profile->catalog;
    const char **names = g_new(const char *, count + 1), **longer = g_new(const char *, count + 1);
    g_ptr_array_add(page->strings, (void *)names);
    g_ptr_array_add(page->strings, (void *)longer);
    for (guint i = 0; i < count; i++)
        names[i] = longer[i] = page_name(page, functions[i]);

    g_autofree bool *clashes = find_clashes(names, functions, count);
    for (guint i = 0; i < count; i++) {
        const char *symbol = catalog_function(catalog, functions[i])->symbol;
        if (clashes[i] && *symbol)
            longer[i] = shortened(page, name_with_parameters(symbol));
    }
    g_autofree bool *still_clashes = find_clashes(longer, functions, count);
    for (guint i = 0; i < count; i++) {
        if (!clashes[i])
            continue;
        if (!still_clashes[i] && words_width(longer[i]) <= NAME_WIDTH)
            names[i] = longer[i];
        else
            names[i] = page_format(page, "%s [%s]", names[i], page_keep(page, catalog_place(catalog, functions[i])));
    }
    return names;
}
