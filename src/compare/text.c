#include "compare/output.h"
#include "render/resources.h"
#include "render/words.h"

#include <math.h>
#include <string.h>

enum {
    USUAL_ROWS = 8,
    USUAL_LOSS_PARTS = 3,
    NAME_WIDTH = 48,
};

/* Of the wall time: a smaller change is listed only on request. */
#define LISTED_SHARE 0.002

static void say(struct page *page, enum tone tone, char *sentence)
{
    if (sentence)
        page_paragraph(page, tone, page_keep(page, sentence));
}

static const char *duration(struct page *page, double time_s)
{
    return isnan(time_s) ? "?" : page_keep(page, words_duration(time_s * 1e9));
}

static const char *signed_duration(struct page *page, double time_s)
{
    return page_format(page, "%s%s", time_s <= -1e-9 ? "-" : time_s >= 1e-9 ? "+" : "", duration(page, fabs(time_s)));
}

static const char *factor(struct page *page, double ratio)
{
    return isfinite(ratio) ? page_format(page, ratio < 0.1 ? "%.2gx" : ratio < 100 ? "%.2fx" : "%.0fx", ratio) : "";
}

static const char *short_name(struct page *page, const char *name)
{
    return page_keep(page, words_short_name(page_keep(page, words_printable(name)), NAME_WIDTH));
}

static void print_sides(struct page *page, const struct comparison *comparison)
{
    for (int which = 0; which < SIDE_COUNT; which++) {
        const struct side *side = comparison->sides[which];
        page_line(page, TONE_FAINT,
                  page_format(page, "%c: %s, %s%s", which == SIDE_A ? 'A' : 'B', side->name,
                              page_keep(page, words_counted(side->run_count, "run", "runs")),
                              comparison->is_paired && which == SIDE_B ? ", in turns with A" : ""));
    }
}

static const char *mean_cell(struct page *page, const struct comparison *comparison, enum measure measure, int side)
{
    struct interval mean = comparison->measures[measure].sides[side];
    const char *value = measure == MEASURE_TIME     ? duration(page, mean.value)
                        : measure == MEASURE_ENERGY ? page_scaled(page, mean.value, "J")
                                                    : page_format(page, "%.5g", mean.value);
    if (!interval_has_bounds(mean))
        return value;
    return page_format(page, "%s %s%.1f%%", value, page_error_title(page), 100 * interval_width_fraction(mean));
}

static const char *measure_title(struct page *page, const struct comparison *comparison, enum measure measure)
{
    if (measure != MEASURE_MERIT)
        return measure == MEASURE_TIME ? "time" : "energy";
    const struct merit *merit = &comparison->sides[SIDE_B]->experiment->merit;
    return merit->unit && *merit->unit ? page_format(page, "%s (%s)", merit->name, merit->unit) : merit->name ?: "merit";
}

static void print_measures(struct page *page, const struct comparison *comparison)
{
    static const struct column columns[] = {
        {"", true, 0},       {"A", false, 0}, {"B", false, 0}, {"change", false, 0}, {"95% interval", false, 0},
        {"verdict", true, 1}};
    page_gap(page);
    struct page_table *table = table_new(page, columns, G_N_ELEMENTS(columns));
    for (int measure = 0; measure < MEASURE_COUNT; measure++) {
        struct interval ratio = comparison->measures[measure].ratio;
        if (measure != MEASURE_TIME && isnan(ratio.value))
            continue;
        table_add_row(table,
                      (const char *[]){
                          measure_title(page, comparison, measure), mean_cell(page, comparison, measure, SIDE_A),
                          mean_cell(page, comparison, measure, SIDE_B), page_keep(page, compare_say_ratio(ratio.value)),
                          page_keep(page, compare_say_bounds(ratio)), compare_measure_verdict(comparison, measure)});
    }
    table_finish(table);
}

static void print_scaling(struct page *page, const struct scaling *scaling, guint top)
{
    static const struct column columns[] = {{"lost", false, 0}, {"share", false, 1}, {"why it doesn't scale", true, 0},
                                            {"time", false, 0}, {"calls", false, 0}, {"hint", true, 2}};
    page_gap(page);
    struct page_table *table = table_new(page, columns, G_N_ELEMENTS(columns));
    for (const struct shortfall *loss = scaling->losses; loss < scaling->losses + SHORTFALL_CAUSE_COUNT; loss++) {
        const char *share = scaling->shortfall_s > 0
                                ? page_format(page, "%.0f%%", round(100 * loss->time_s / scaling->shortfall_s) + 0.0)
                                : "";
        table_add_row(table, (const char *[]){signed_duration(page, loss->time_s), share,
                                              shortfall_cause_title(loss->cause), "", "", ""});
        for (guint i = 0; i < MIN(loss->parts->len, top ?: USUAL_LOSS_PARTS); i++) {
            const struct shortfall_part *part = &g_array_index(loss->parts, struct shortfall_part, i);
            table_add_row(table,
                          (const char *[]){
                              page_marked(page, QUALITY_ESTIMATED, signed_duration(page, part->time_s)), "",
                              page_format(page, "  %s", short_name(page, part->name)), factor(page, part->time_ratio),
                              factor(page, part->calls_ratio),
                              part->hint ? page_format(page, "%.*s", (int)strcspn(part->hint, ";"), part->hint) : ""});
        }
    }
    table_finish(table);
    page_paragraph(page, TONE_FAINT,
                   "Time and calls are sums, against those of the smaller run. The ideal is for the same problem.");
}

static const char *library_cell(struct page *page, const struct contrast *contrast)
{
    const struct account *a = &contrast->sides[SIDE_A], *b = &contrast->sides[SIDE_B];
    const char *of_a = a->engine ?: a->module, *of_b = b->engine ?: b->module;
    if (contrast->kind != CHARGE_FUNCTION)
        return page_format(page, "(%s)", contrast->kind == CHARGE_MPI ? "MPI" : charge_kind_names[contrast->kind]);
    return of_a && of_b && of_a != of_b ? page_format(page, "%s -> %s", of_a, of_b) : of_a ?: of_b ?: "";
}

static void add_contrast(struct page *page, struct page_table *table, const struct contrast *contrast, bool has_share)
{
    const struct account *a = &contrast->sides[SIDE_A], *b = &contrast->sides[SIDE_B];
    const char *share = !contrast->is_likely           ? "noise?"
                        : contrast_is_asleep(contrast) ? "asleep"
                        : has_share && isfinite(contrast->share)
                            ? page_format(page, "%.0f%%%s", 100 * contrast->share, contrast->is_clear ? "" : "?")
                            : "";
    table_add_row(table, (const char *[]){signed_duration(page, contrast->change_ns / 1e9), share,
                                          a->is_present ? page_time(page, a->time) : "-",
                                          b->is_present ? page_time(page, b->time) : "-",
                                          factor(page, contrast_calls_ratio(contrast)),
                                          short_name(page, contrast->name), library_cell(page, contrast)});
    if (contrast->hint)
        table_add_note(table, page_format(page, "hint: %s", contrast->hint));
}

static void print_contrasts(struct page *page, const struct comparison *comparison, guint top)
{
    static const struct column columns[] = {{"change", false, 0}, {"share", false, 0}, {"A", false, 0},
                                            {"B", false, 0},      {"calls", false, 1}, {"function", true, 0},
                                            {"library", true, 2}};
    double least_ns = LISTED_SHARE * 1e9 * comparison->measures[MEASURE_TIME].sides[SIDE_A].value;
    struct page_table *table = NULL;
    for (guint i = 0, shown = 0; i < comparison->contrasts->len && shown < (top ?: USUAL_ROWS); i++) {
        const struct contrast *contrast = contrast_at(comparison, i);
        if (!top && (!contrast->is_likely || fabs(contrast->change_ns) < least_ns))
            continue;
        if (shown++ == 0) {
            page_gap(page);
            table = table_new(page, columns, G_N_ELEMENTS(columns));
        }
        add_contrast(page, table, contrast, !comparison->scaling);
    }
    if (table) {
        table_finish(table);
    } else if (comparison->contrasts->len > 0) {
        page_gap(page);
        page_paragraph(page, TONE_PLAIN,
                       "No function's time changed beyond its noise; --top 20 lists them all the same.");
    }
}

static void print_differences(struct page *page, const struct comparison *comparison, guint top)
{
    const GArray *differences = comparison->differences;
    guint count = MIN(differences->len, top ?: USUAL_ROWS);
    page_gap(page);
    page_paragraph(page, TONE_PLAIN,
                   count ? "What differs, the likely causes first:" : "Nothing that was recorded differs.");
    for (guint i = 0; i < count; i++) {
        const struct difference *difference = &g_array_index(differences, struct difference, i);
        const char *a = difference->values[SIDE_A] ?: "(none)", *b = difference->values[SIDE_B] ?: "(none)";
        const char *line = page_format(page, "  %s: %s -> %s", difference->what, a, b);
        if (words_width(page_keep(page, words_printable(line))) <= page->style->width) {
            page_line(page, TONE_PLAIN, line);
            continue;
        }
        page_line(page, TONE_PLAIN, page_format(page, "  %s:", difference->what));
        page_line(page, TONE_PLAIN, page_format(page, "    A: %s", a));
        page_line(page, TONE_PLAIN, page_format(page, "    B: %s", b));
    }
    if (count < differences->len)
        page_line(page, TONE_FAINT,
                  page_format(page, "  and %u more; --top %u shows all", differences->len - count, differences->len));
}

static void print_warnings(struct page *page, const struct comparison *comparison, bool names_it)
{
    for (guint i = 0; i < comparison->warnings->len; i++)
        page_paragraph(page, TONE_WARNING,
                       page_format(page, "warning: %s%s%s", names_it ? comparison->sides[SIDE_B]->name : "",
                                   names_it ? ": " : "", (const char *)comparison->warnings->pdata[i]));
}

static void print_comparison(struct page *page, const struct comparison *comparison, guint top)
{
    say(page, TONE_STRONG, compare_say_verdict(comparison));
    say(page, TONE_STRONG, compare_say_cause(comparison));
    say(page, TONE_STRONG, compare_say_scaling(comparison));
    print_sides(page, comparison);
    print_measures(page, comparison);
    if (comparison->scaling)
        print_scaling(page, comparison->scaling, top);
    if (!comparison->scaling || top || comparison_blamed_binary(comparison))
        print_contrasts(page, comparison, top);
    print_differences(page, comparison, top);
}

static const char *brief_name(const struct side *side)
{
    return side->variant ? side->variant->name : side->name;
}

/* The words of the name A that the name B lacks. */
static const char *own_words(struct page *page, const char *a, const char *b)
{
    g_auto(GStrv) of_a = g_strsplit(a, " ", -1), of_b = g_strsplit(b, " ", -1);
    GString *words = g_string_new(NULL);
    for (char **word = of_a; *word; word++)
        if (!g_strv_contains((const char *const *)of_b, *word))
            g_string_append_printf(words, "%s%s", words->len ? " " : "", *word);
    return page_keep(page, g_string_free(words, FALSE));
}

static void print_variants(struct page *page, const struct study *study)
{
    static const struct column columns[] = {{"variant", true, 0}, {"against", true, 0}, {"A", false, 2},
                                            {"B", false, 2},      {"change", false, 0}, {"95% interval", false, 0},
                                            {"verdict", true, 0}, {"mostly", true, 3}};
    say(page, TONE_STRONG, compare_say_study(study));
    page_gap(page);
    struct page_table *table = table_new(page, columns, G_N_ELEMENTS(columns));
    for (guint i = 0; i < study->comparisons->len; i++) {
        const struct comparison *comparison = study->comparisons->pdata[i];
        const struct measured_change *time = &comparison->measures[MEASURE_TIME];
        const struct contrast *blamed = comparison->scaling ? NULL : comparison_blame(comparison);
        const char *a = brief_name(comparison->sides[SIDE_A]), *b = brief_name(comparison->sides[SIDE_B]);
        table_add_row(table,
                      (const char *[]){b, own_words(page, a, b), duration(page, time->sides[SIDE_A].value),
                                       duration(page, time->sides[SIDE_B].value),
                                       page_keep(page, compare_say_ratio(time->ratio.value)),
                                       page_keep(page, compare_say_bounds(time->ratio)), compare_verdict(time->ratio),
                                       blamed ? short_name(page, blamed->name) : ""});
    }
    table_finish(table);
    page_gap(page);
    page_paragraph(page, TONE_PLAIN, "The clearest change:");
}

static void print_fits(struct page *page, const GPtrArray *curves)
{
    for (guint i = 0; i < curves->len; i++) {
        const struct curve *curve = curves->pdata[i];
        if (curve->laws->len == 0)
            continue;
        page_gap(page);
        page_line(
            page, TONE_PLAIN,
            page_format(page, "Time against %s%s%s:", curve->parameter, *curve->name ? ", with " : "", curve->name));
        for (guint j = 0; j < curve->laws->len; j++)
            page_line(page, TONE_PLAIN,
                      page_format(page, "  %s",
                                  page_keep(page, compare_say_law(&g_array_index(curve->laws, struct law, j),
                                                                  curve->parameter))));
    }
}

static const char *operand_of(struct page *page, const struct operand *operand)
{
    if (!operand)
        return "";
    const struct side *first = operand->sides->pdata[0];
    return page_format(
        page, " %s",
        page_keep(page, words_quoted(operand->sides->len > 1 ? operand->experiment->folder : first->name)));
}

void compare_print(GString *out, const struct study *study, guint top, const struct style *style)
{
    struct page page = page_open(out, NULL, style);
    if (study->comparisons->len > 1)
        print_variants(&page, study);
    print_comparison(&page, study->leading, top);
    print_fits(&page, study->curves);
    page_gap(&page);
    for (guint i = 0; i < study->comparisons->len; i++)
        print_warnings(&page, study->comparisons->pdata[i], study->comparisons->len > 1);
    for (guint i = 0; i < study->unmatched->len; i++)
        page_paragraph(&page, TONE_WARNING,
                       page_format(&page, "warning: %s has no counterpart.",
                                   ((const struct side *)study->unmatched->pdata[i])->name));
    if (page.qualities_shown & ~(1U << QUALITY_EXACT))
        page_paragraph(&page, TONE_FAINT, "~ estimated, or a mean of runs; >= at least");
    page_command(&page, page_format(&page, "Next: sonde view%s%s", operand_of(&page, study->operands[SIDE_A]),
                                    operand_of(&page, study->operands[SIDE_B])));
    page_close(&page);
}
