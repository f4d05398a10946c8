/* A reproduction as text and as JSON. */
#include "experiment/reproduction.h"

#include "experiment/record.h"
#include "render/words.h"

#include <math.h>

enum {
    SHOWN_DISCREPANCIES_MAX = 25,
    SHOWN_REASONS_MAX = 10,
    VALUE_WIDTH_MIN = 19,
};

static const char *const results_names[] = {"reproduced", "unchecked", "different"};
static const char *const performance_names[] = {"reproduced", "inconclusive", "faster", "slower"};

/* So that neither column takes the other's room. */
static const char *fitted_value(struct page *page, const char *value)
{
    g_autofree char *printable = words_printable(value);
    return page_keep(page, words_fitted(printable, MAX(page->style->width / 3 - 2, VALUE_WIDTH_MIN)));
}

void reproduction_survey_text(struct page *page, const struct survey *survey)
{
    static const struct column columns[] = {{"What differs", true, 0}, {"Then", true, 0}, {"Here", true, 0}};
    const GPtrArray *all = survey->discrepancies;
    if (all->len > 0) {
        struct page_table *table = table_new(page, columns, G_N_ELEMENTS(columns));
        for (guint i = 0; i < MIN(all->len, SHOWN_DISCREPANCIES_MAX); i++) {
            const struct discrepancy *one = all->pdata[i];
            table_add_row(table,
                          (const char *[]){one->what, fitted_value(page, one->then), fitted_value(page, one->here)});
        }
        if (all->len > SHOWN_DISCREPANCIES_MAX)
            table_add_note(table,
                           page_format(page, "and %u more, which --json lists", all->len - SHOWN_DISCREPANCIES_MAX));
        table_finish(table);
    }
    page_paragraph(page, TONE_PLAIN,
                   page_format(page, "%sThe hashes of %s are as they were.",
                               all->len > 0 ? "" : "No difference was found. ",
                               page_keep(page, words_counted(survey->matches, all->len > 0 ? "other file" : "file",
                                                             all->len > 0 ? "other files" : "files"))));
    for (guint i = 0; i < survey->notes->len; i++)
        page_paragraph(page, TONE_WARNING, survey->notes->pdata[i]);
}

static void print_verdicts(struct page *page, const struct reproduction *reproduction)
{
    static const char *const results[] = {"The results were reproduced.", "The results could not be checked.",
                                          "The results were not reproduced."};
    const char *within = page_format(page, "%g%%", 100 * reproduction->tolerance), *performance;
    if (reproduction->performance == PERFORMANCE_REPRODUCED)
        performance = page_format(page, "The performance was reproduced, within %s.", within);
    else if (reproduction->performance == PERFORMANCE_INCONCLUSIVE)
        performance = page_format(page, "These runs do not tell whether the performance is within %s.", within);
    else
        performance = page_format(page, "The performance was not reproduced: %s more than %s %s here.",
                                  reproduction->here->count > 1 ? "a variant is" : "it is", within,
                                  performance_names[reproduction->performance]);
    page_paragraph(page, TONE_STRONG,
                   reproduction->has_other_inputs
                       ? "The results were not reproduced: the description or an input differs."
                       : results[reproduction->results]);
    page_paragraph(page, TONE_STRONG, performance);
}

static void print_variants(struct page *page, const struct reproduction *reproduction)
{
    static const struct column columns[] = {
        {"Variant", true, 0},          {"Results", true, 0},           {"Then", false, 1},      {"Here", false, 1},
        {"Time, here/then", false, 0}, {"Merit, here/then", false, 0}, {"Performance", true, 0}};
    struct page_table *table = table_new(page, columns, G_N_ELEMENTS(columns));
    for (guint i = 0; i < reproduction->here->count; i++) {
        const struct repeated_variant *variant = &reproduction->variants[i];
        table_add_row(
            table,
            (const char *[]){variant->here->variant->name, results_names[variant->results],
                             summary_value_words(page, TRIAL_TIME,
                                                 variant->then ? variant->then->measures[TRIAL_TIME].mean.value : NAN),
                             summary_value_words(page, TRIAL_TIME, variant->here->measures[TRIAL_TIME].mean.value),
                             summary_ratio_words(page, variant->time_ratio),
                             summary_ratio_words(page, variant->merit_ratio), performance_names[variant->performance]});
    }
    table_finish(table);
    for (guint i = 0, shown = 0; i < reproduction->here->count && shown < SHOWN_REASONS_MAX; i++) {
        const struct repeated_variant *variant = &reproduction->variants[i];
        if (variant->reason && shown++ == 0)
            page_gap(page);
        if (variant->reason)
            page_paragraph(page, TONE_WARNING,
                           page_format(page, "%s: %s", variant->here->variant->name, variant->reason));
    }
}

void reproduction_text(GString *out, const struct reproduction *reproduction, const struct style *style)
{
    const struct experiment *then = reproduction->then->experiment, *here = reproduction->here->experiment;
    struct page page = page_open(out, NULL, style);
    print_verdicts(&page, reproduction);
    page_gap(&page);
    print_variants(&page, reproduction);
    if (reproduction->here->bad > 0 && !then->has_own_folders && here->has_own_folders)
        page_paragraph(&page, TONE_WARNING,
                       page_format(&page,
                                   "The original ran in %s, and may have needed more there than was found. "
                                   "--directory runs it in a folder that has it all.",
                                   then->directory));
    page_gap(&page);
    reproduction_survey_text(&page, reproduction->survey);
    page_command(&page, page_format(&page, "Next: sonde compare %s %s", page_keep(&page, words_quoted(then->folder)),
                                    page_keep(&page, words_quoted(here->folder))));
    page_close(&page);
}

static json_t *json_of_variant(const struct repeated_variant *variant)
{
    const struct interval *time = &variant->time_ratio, *merit = &variant->merit_ratio;
    return json_pack("{so ss so ss so so so so so so so so}", "name", record_text(variant->here->variant->name),
                     "results", results_names[variant->results], "reason", record_text(variant->reason), "performance",
                     performance_names[variant->performance], "a_s",
                     record_number(variant->then ? variant->then->measures[TRIAL_TIME].mean.value : NAN), "b_s",
                     record_number(variant->here->measures[TRIAL_TIME].mean.value), "ratio", record_number(time->value),
                     "ratio_low", record_number(time->low), "ratio_high", record_number(time->high), "merit_ratio",
                     record_number(merit->value), "merit_ratio_low", record_number(merit->low), "merit_ratio_high",
                     record_number(merit->high));
}

json_t *reproduction_json(const struct reproduction *reproduction)
{
    const struct survey *survey = reproduction->survey;
    json_t *variants = json_array(), *differences = json_array(), *warnings = json_array();
    for (guint i = 0; i < reproduction->here->count; i++)
        json_array_append_new(variants, json_of_variant(&reproduction->variants[i]));
    for (guint i = 0; i < survey->discrepancies->len; i++) {
        const struct discrepancy *one = survey->discrepancies->pdata[i];
        json_array_append_new(differences, json_pack("{so so so}", "what", record_text(one->what), "a",
                                                     record_text(one->then), "b", record_text(one->here)));
    }
    for (guint i = 0; i < survey->notes->len; i++)
        json_array_append_new(warnings, record_text(survey->notes->pdata[i]));
    return json_pack("{si so so ss ss sf so so so}", "schema_version", JSON_SCHEMA_VERSION, "original",
                     record_text(reproduction->then->experiment->folder), "folder",
                     record_text(reproduction->here->experiment->folder), "results",
                     results_names[reproduction->results], "performance", performance_names[reproduction->performance],
                     "tolerance", reproduction->tolerance, "variants", variants, "differences", differences, "warnings",
                     warnings);
}
