/* An experiment for people: the same sentences and cells, for a terminal or as Markdown. */
#include "experiment/summary.h"

#include "render/words.h"

#include <math.h>
#include <string.h>

enum {
    COLUMN_VARIANT,
    COLUMN_RUNS,
    COLUMN_TIME,
    COLUMN_RANGE = COLUMN_TIME + 2,
    COLUMN_RATIO,
    COLUMN_MERIT,
    COLUMN_ENERGY = COLUMN_MERIT + 2,
    COLUMN_COUNT = COLUMN_ENERGY + 2,
    SHOWN_WARNINGS_MAX = 20,
    SHOWN_COPIES_MAX = 5,
};

struct grid {
    struct column columns[COLUMN_COUNT];
    size_t width;
    GPtrArray *cells; /* row by row */
};

static const char *number_words(struct page *page, double value)
{
    if (fabs(value) >= 1000 && fabs(value) < 1e12)
        return page_keep(page, words_integer(llround(value)));
    return page_format(page, "%.4g", value);
}

const char *summary_value_words(struct page *page, enum trial_measure measure, double value)
{
    if (!isfinite(value))
        return "";
    if (measure == TRIAL_TIME || measure == TRIAL_CPU)
        return page_keep(page, words_duration(value * 1e9));
    if (measure == TRIAL_MEMORY)
        return page_keep(page, words_bytes(value));
    return page_format(page, "%s%s", number_words(page, value), measure == TRIAL_ENERGY ? " J" : "");
}

const char *summary_ratio_words(struct page *page, struct interval ratio)
{
    if (!isfinite(ratio.value))
        return "";
    int decimals = ratio.value < 0.1 || ratio.high - ratio.low < 0.05 ? 3 : ratio.value < 20 ? 2 : 1;
    if (!interval_has_bounds(ratio))
        return page_format(page, "%.*f (no interval)", decimals, ratio.value);
    double scale = pow(10, decimals);
    return page_format(page, "%.*f (%.*f to %.*f)", decimals, ratio.value, decimals, floor(ratio.low * scale) / scale,
                       decimals, ceil(ratio.high * scale) / scale);
}

static const char *error_words(struct page *page, struct interval mean)
{
    double width = mean.low == mean.high ? 0 : interval_width_fraction(mean);
    if (!isfinite(mean.value) || !isfinite(width))
        return isfinite(mean.value) ? "?" : "";
    return width >= 10 ? ">1000%" : page_keep(page, words_percent(width));
}

static void add_cells(struct grid *grid, const char *const *cells, size_t count)
{
    for (size_t i = 0; i < count; i++)
        g_ptr_array_add(grid->cells, (char *)cells[i]);
}

static void add_variant(struct page *page, struct grid *grid, const struct variant_summary *variant)
{
    const struct measure_summary *time = &variant->measures[TRIAL_TIME];
    guint good = variant->counts[TRIAL_OK];
    const char *cells[COLUMN_COUNT] = {
        [COLUMN_VARIANT] = variant->variant->name,
        [COLUMN_RUNS] =
            good == variant->runs ? page_format(page, "%u", good) : page_format(page, "%u of %u", good, variant->runs),
        [COLUMN_RANGE] = time->values.count < 2
                             ? ""
                             : page_format(page, "%s..%s", summary_value_words(page, TRIAL_TIME, time->values.min),
                                           summary_value_words(page, TRIAL_TIME, time->values.max)),
        [COLUMN_RATIO] = summary_ratio_words(page, time->ratio)};
    static const int columns[] = {
        [TRIAL_TIME] = COLUMN_TIME, [TRIAL_ENERGY] = COLUMN_ENERGY, [TRIAL_MERIT] = COLUMN_MERIT};
    for (enum trial_measure measure = 0; measure < G_N_ELEMENTS(columns); measure++) {
        cells[columns[measure]] = summary_value_words(page, measure, variant->measures[measure].mean.value);
        cells[columns[measure] + 1] = error_words(page, variant->measures[measure].mean);
    }
    add_cells(grid, cells, COLUMN_COUNT);
}

static struct grid grid_of_variants(struct page *page, const struct summary *summary)
{
    const struct merit *merit = &summary->experiment->merit;
    const char *error = page->style->has_unicode ? "±" : "+-";
    g_autofree char *typed = !merit->name   ? g_strdup("")
                             : *merit->unit ? g_strdup_printf("%s (%s)", merit->name, merit->unit)
                                            : g_strdup(merit->name);
    g_autofree char *title = words_printable(typed);
    struct grid grid = {{{"Variant", true, 0},
                         {"Runs", false, 0},
                         {"Time", false, 0},
                         {error, false, 0},
                         {"Range", false, 2},
                         {"Time vs first", false, 1},
                         {page_keep(page, words_fitted(title, 30)), false, 0},
                         {error, false, 0},
                         {"Energy", false, 0},
                         {error, false, 0}},
                        COLUMN_COUNT,
                        g_ptr_array_new()};
    for (guint i = 0; i < summary->count; i++)
        add_variant(page, &grid, &summary->variants[i]);
    return grid;
}

static struct grid grid_of_counters(struct page *page, const struct summary *summary)
{
    struct grid grid = {{{"Variant", true, 0},
                         {"Counter", true, 0},
                         {"Count", false, 0},
                         {page->style->has_unicode ? "±" : "+-", false, 0}},
                        4,
                        g_ptr_array_new()};
    for (guint i = 0; i < summary->count; i++) {
        const struct variant_summary *variant = &summary->variants[i];
        for (guint j = 0; j < variant->counters->len; j++) {
            const struct counter_summary *counter = &g_array_index(variant->counters, struct counter_summary, j);
            const char *cells[] = {variant->variant->name, counter->name,
                                   isfinite(counter->mean.value) ? number_words(page, counter->mean.value)
                                                                 : "unavailable",
                                   error_words(page, counter->mean)};
            add_cells(&grid, cells, G_N_ELEMENTS(cells));
        }
    }
    return grid;
}

static const char *answer_for_two(struct page *page, const struct summary *summary)
{
    const char *first = summary->variants[0].variant->name, *second = summary->variants[1].variant->name;
    struct interval ratio = summary->variants[1].measures[TRIAL_TIME].ratio;
    enum ratio_change change = interval_change(ratio);
    if (change == CHANGE_LOWER)
        return page_format(page, "%s is %s times as fast as %s.", second,
                           summary_ratio_words(page, (struct interval){1 / ratio.value, 1 / ratio.high, 1 / ratio.low}),
                           first);
    if (change == CHANGE_HIGHER)
        return page_format(page, "%s is %s times as fast as %s.", first, summary_ratio_words(page, ratio), second);
    return page_format(page,
                       change == CHANGE_SAME ? "%s and %s take the same time, within 1%%."
                                             : "These runs do not tell whether %s or %s is faster.",
                       first, second);
}

static const char *answer(struct page *page, const struct summary *summary)
{
    const char *name = summary->experiment->name;
    guint runs = 0, good = 0;
    for (guint i = 0; i < summary->count; i++) {
        runs += summary->variants[i].runs;
        good += summary->variants[i].counts[TRIAL_OK];
    }
    struct interval time = summary->variants[0].measures[TRIAL_TIME].mean;
    if (good == 0)
        return page_format(page, "%s: no run %s.", name, summary->bad > 0 ? "succeeded" : "has been measured");
    if (summary->count == 1 && interval_has_bounds(time))
        return page_format(page, "%s takes %s (%s to %s).", summary->variants[0].variant->name,
                           summary_value_words(page, TRIAL_TIME, time.value),
                           summary_value_words(page, TRIAL_TIME, time.low),
                           summary_value_words(page, TRIAL_TIME, time.high));
    if (summary->count == 1)
        return page_format(page, "%s took %s; so few runs give no interval.", summary->variants[0].variant->name,
                           summary_value_words(page, TRIAL_TIME, time.value));
    if (summary->count == 2 && isfinite(summary->variants[1].measures[TRIAL_TIME].ratio.value))
        return answer_for_two(page, summary);
    return page_format(page, "%s: %u variants, and %u good runs of %u.", name, summary->count, good, runs);
}

/* Nobody asked for these copies, and the folder may be handed on. */
static const char *unasked_copies(struct page *page, const struct experiment *experiment)
{
    g_autoptr(GString) names = g_string_new(NULL);
    guint count = 0;
    for (guint i = 0; i < experiment->files->len; i++) {
        const struct experiment_file *file = experiment->files->pdata[i];
        if (file->is_opened && file->is_kept && count++ < SHOWN_COPIES_MAX)
            g_string_append_printf(names, "%s%s", count > 1 ? ", " : "", file->name);
    }
    if (count > SHOWN_COPIES_MAX)
        g_string_append_printf(names, " and %u more", count - SHOWN_COPIES_MAX);
    return count == 0 ? "" : page_format(page, " The runs also read %s, which the folder keeps.", names->str);
}

static const char *method(struct page *page, const struct summary *summary)
{
    const struct experiment *experiment = summary->experiment;
    const struct repeats *repeats = &experiment->repeats;
    const char *aim = page_format(page, "%g%%", 100 * repeats->precision), *ending = "";
    if (summary->stop == STOP_NOT_YET)
        ending = " It is not finished; the command that began it goes on with it.";
    else if (summary->stop == STOP_PRECISE)
        ending = page_format(page, " It stopped when they were within %s.", aim);
    else if (summary->stop == STOP_RUNS && repeats->least < repeats->most)
        ending =
            page_format(page, " They were not within %s after %u runs; --max-runs allows more.", aim, repeats->most);
    else if (summary->stop == STOP_TIME)
        ending = page_format(
            page, " It stopped after %s of runs; --total-time-limit allows more.",
            page_keep(page, words_duration(1e9 * fmin(fmax(repeats->total_limit_s, repeats->patience_s), 1e9))));
    const char *merit = !experiment->merit.name ? ""
                                                : page_format(page, " A %s %s is better.",
                                                              experiment->merit.is_lower_better ? "lower" : "higher",
                                                              experiment->merit.name);
    return page_format(page, "Figures are means, with 95%% intervals.%s%s%s%s", ending, merit,
                       experiment->sittings > 1 ? " It was resumed, without a new warm-up." : "",
                       unasked_copies(page, experiment));
}

static void print_grid(struct page *page, struct grid grid)
{
    if (grid.cells->len > 0) {
        page_gap(page);
        struct page_table *table = table_new(page, grid.columns, grid.width);
        for (size_t i = 0; i < grid.cells->len; i += grid.width)
            table_add_row(table, (const char *const *)grid.cells->pdata + i);
        table_finish(table);
    }
    g_ptr_array_unref(grid.cells);
}

void summary_text(GString *out, const struct summary *summary, const struct style *style)
{
    struct page page = page_open(out, NULL, style);
    page_paragraph(&page, TONE_STRONG, answer(&page, summary));
    print_grid(&page, grid_of_variants(&page, summary));
    print_grid(&page, grid_of_counters(&page, summary));
    page_gap(&page);
    for (guint i = 0; i < MIN(summary->warnings->len, SHOWN_WARNINGS_MAX); i++)
        page_paragraph(&page, TONE_WARNING, summary->warnings->pdata[i]);
    if (summary->warnings->len > SHOWN_WARNINGS_MAX)
        page_paragraph(
            &page, TONE_WARNING,
            page_format(&page, "--json has %u more such warnings.", summary->warnings->len - SHOWN_WARNINGS_MAX));
    page_paragraph(&page, TONE_FAINT, method(&page, summary));
    const struct trial *good = NULL;
    for (guint i = 0; !good && i < summary->count; i++)
        good = summary->variants[i].last_good;
    const char *folder = page_keep(&page, words_quoted(summary->experiment->folder));
    if (good)
        page_command(&page, page_format(&page, "Next: sonde report %s, or sonde view %s",
                                        page_keep(&page, words_quoted(good->run)), folder));
    page_close(&page);
}

static void append_markdown(GString *out, const char *before, const char *text, const char *after)
{
    g_autofree char *printable = words_printable(text);
    g_string_append(out, before);
    for (const char *at = printable; *at; at++) {
        bool is_within_word = *at == '_' && at > printable && g_ascii_isalnum(at[-1]) && g_ascii_isalnum(at[1]);
        if (strchr("\\`*_[]<>|~&#$", *at) && !is_within_word)
            g_string_append_c(out, '\\');
        g_string_append_c(out, *at);
    }
    g_string_append(out, after);
}

static void markdown_grid(GString *out, struct grid grid)
{
    bool is_used[COLUMN_COUNT] = {0};
    for (size_t i = 0; i < grid.cells->len; i++)
        is_used[i % grid.width] |= *(const char *)grid.cells->pdata[i] != '\0';
    /* The titles and the rule are the two rows before the first. */
    for (size_t row = 0; grid.cells->len > 0 && row < 2 + grid.cells->len / grid.width; row++) {
        g_string_append(out, row == 0 ? "\n|" : "|");
        for (size_t i = 0; i < grid.width; i++) {
            const struct column *column = &grid.columns[i];
            if (is_used[i] && row == 1)
                g_string_append(out, column->is_text ? "---|" : "--:|");
            else if (is_used[i])
                append_markdown(out, " ", row == 0 ? column->title : grid.cells->pdata[(row - 2) * grid.width + i],
                                " |");
        }
        g_string_append_c(out, '\n');
    }
    g_ptr_array_unref(grid.cells);
}

void summary_markdown(GString *out, const struct summary *summary)
{
    static const struct style style = {.has_unicode = true};
    struct page page = page_open(out, NULL, &style);
    append_markdown(out, "## ", summary->experiment->name, "\n");
    append_markdown(out, "\n", answer(&page, summary), "\n");
    markdown_grid(out, grid_of_variants(&page, summary));
    markdown_grid(out, grid_of_counters(&page, summary));
    append_markdown(out, "\n", method(&page, summary), "\n");
    for (guint i = 0; i < summary->warnings->len; i++)
        append_markdown(out, i == 0 ? "\n- " : "- ", summary->warnings->pdata[i], "\n");
    page_close(&page);
}
