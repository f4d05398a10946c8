#include "render/tuning.h"

#include "render/sections.h"
#include "render/words.h"
#include "tuning/decisions.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

/* Tuning is suggested from so much time in numerical libraries on, and this share of all. */
#define PROMISING_NS 0.5e9
#define PROMISING_SHARE 0.2

enum {
    DECISION_ROWS = 20,
};

char *tuning_choice_words(const struct tuning_row *row)
{
    if (*row->library == '\0')
        return g_strdup("default");
    if (strcmp(row->library, "FFTW") == 0)
        return g_strdup("measured plan");
    g_autofree char *threads = words_counted(row->threads, "thread", "threads");
    return g_strdup_printf("%s, %s", row->library, threads);
}

char *tuning_setting_words(const struct tuning_setting_row *setting)
{
    GString *text = g_string_new(NULL);
    bool is_mkl = strcmp(setting->library, "MKL") == 0;
    g_autofree char *folder = g_path_get_dirname(setting->path);
    g_autofree char *path = is_mkl ? g_build_filename(folder, "libmkl_rt.so", NULL) : g_strdup(setting->path);
    g_autofree char *quoted = words_quoted(path);
    if (!setting->is_own_library)
        g_string_printf(text, "LD_PRELOAD=%s%s", quoted, is_mkl ? " MKL_INTERFACE_LAYER=LP64,GNU" : "");
    if (strcmp(setting->library, "reference") == 0)
        return g_string_free(text, FALSE);
    /* OpenBLAS's OpenMP build heeds only the OpenMP variable. */
    bool is_openmp = strcmp(setting->library, "OpenBLAS") == 0 &&
                     (strstr(path, "openmp") != NULL || strstr(path, "openblaso") != NULL);
    g_autofree char *name = g_strcanon(g_ascii_strup(is_openmp ? "OMP" : setting->library, -1), G_CSET_A_2_Z, '_');
    g_string_append_printf(text, "%s%s_NUM_THREADS=%" PRId64, text->len > 0 ? " " : "", name, setting->threads);
    return g_string_free(text, FALSE);
}

static const char *signed_duration(struct page *page, double time_ns)
{
    return page_format(page, "%s%s", time_ns < 0 ? "-" : "", page_keep(page, words_duration(fabs(time_ns))));
}

static const char *about(struct page *page, double time_ns)
{
    return page_format(page, "about %s", page_keep(page, words_duration(fabs(time_ns))));
}

static void print_saving(struct page *page, const struct tuned *tuned)
{
    struct tuned_totals totals = tuned_totals(tuned);
    const struct profile *profile = page->profile;
    g_autoptr(GString) text = g_string_new(tuned->mode == TUNING_FROZEN ? "Frozen decisions" : "Tuning");
    g_string_append_printf(text, " changed %u of %s", totals.changed_count,
                           page_keep(page, words_counted(tuned->classes->len, "class of calls", "classes of calls")));
    const struct figure *saved = &totals.saved;
    bool is_loss = saved->value < 0;
    if (saved->quality != QUALITY_EXACT)
        g_string_append_printf(text, " and %s %s (%s to %s)%s", is_loss ? "cost" : "saved", about(page, saved->value),
                               signed_duration(page, is_loss ? -saved->high : saved->low),
                               signed_duration(page, is_loss ? -saved->low : saved->high),
                               profile->facts.process_count > 1 ? " over all processes" : "");
    if (totals.saved.quality != QUALITY_EXACT && totals.exploring_ns > 0)
        g_string_append_printf(text, ", counting %s of %s", page_keep(page, words_duration(totals.exploring_ns)),
                               tuned->mode == TUNING_FROZEN ? "loading" : "exploring");
    g_string_append_c(text, '.');
    if (totals.unknown_count > 0)
        g_string_append_printf(text, " The saving in %u of them is not known, since the default was never timed.",
                               totals.unknown_count);
    if (totals.kept_alike_count > 0)
        g_string_append_printf(text, " %u stayed as they were, so that all ranks get the same pivots and vectors.",
                               totals.kept_alike_count);
    page_paragraph(page, TONE_STRONG, text->str);
}

static void print_settings(struct page *page, const struct tuned *tuned)
{
    const struct tuning_setting_row *setting = tuned_best_setting(tuned);
    if (setting != NULL) {
        page_paragraph(
            page, TONE_PLAIN,
            page_format(page, "Without sonde, this one setting would save %s:", about(page, setting->gain_ns)));
        page_command(page, page_format(page, "  %s", page_keep(page, tuning_setting_words(setting))));
    }
    if (tuned_advises_measuring(tuned))
        page_paragraph(page, TONE_PLAIN,
                       page_format(page, "Without sonde, planning with FFTW_MEASURE would save %s.",
                                   about(page, tuned_totals(tuned).transforms_saved_ns)));
}

/* By self time, which a profile that lists only its first functions has too. */
static void suggest(struct page *page)
{
    const struct profile *profile = page->profile;
    double time_ns = 0;
    for (guint i = 0; i < profile->functions->len; i++) {
        const struct function_profile *function = profile_function_at(profile, i);
        if (tuned_covers(catalog_module_of(profile->catalog, function->function)))
            time_ns += function->self.value;
    }
    if (time_ns >= PROMISING_NS && time_ns >= PROMISING_SHARE * profile->time_ns && profile->facts.source == NULL)
        page_paragraph(page, TONE_PLAIN, "Much of the time is in BLAS, LAPACK or FFTW: sonde run --tune may cut it.");
}

void print_tuning(struct page *page)
{
    const struct facts *facts = &page->profile->facts;
    if (facts->tuned.mode == TUNING_OFF) {
        suggest(page);
    } else if (facts->tuned.classes->len == 0) {
        page_paragraph(page, TONE_PLAIN,
                       facts->is_whole ? "Nothing was tuned: no BLAS, LAPACK or FFTW call was one that sonde can tune."
                                       : "No tuning is recorded: a process tells its decisions when it ends.");
    } else if (facts->tuned.mode == TUNING_FORCED) {
        page_paragraph(page, TONE_PLAIN, "Tuning was forced to use every alternative in turn, so it chose nothing.");
    } else {
        print_saving(page, &facts->tuned);
        print_settings(page, &facts->tuned);
    }
}

void section_tuning(struct page *page, const struct view *view)
{
    const struct tuned *tuned = &page->profile->facts.tuned;
    if (tuned->mode == TUNING_OFF)
        page_paragraph(page, TONE_PLAIN, "This run was not tuned; sonde run --tune does that.");
    print_tuning(page);
    if (tuned->mode == TUNING_OFF || tuned->classes->len == 0)
        return;
    static const struct column columns[] = {{"saved", false, 0},   {"time", false, 2}, {"calls", false, 1},
                                            {"function", true, 0}, {"shape", true, 0}, {"choice", true, 0}};
    page_gap(page);
    struct page_table *table = table_new(page, columns, G_N_ELEMENTS(columns));
    guint count = view_rows(view, tuned->classes->len, DECISION_ROWS);
    for (guint i = 0; i < count; i++) {
        const struct tuning_row *sums = &tuned_class_at(tuned, i)->sums;
        struct figure saved = tuned_class_saving(tuned_class_at(tuned, i));
        const char *cells[] = {
            saved.quality == QUALITY_EXACT ? "" : page_marked(page, saved.quality, signed_duration(page, saved.value)),
            page_marked(page, QUALITY_ESTIMATED, signed_duration(page, sums->time_ns)),
            page_keep(page, words_integer(sums->calls)),
            sums->function,
            sums->shape,
            sums->is_kept_alike ? "default, as in all ranks" : page_keep(page, tuning_choice_words(sums))};
        table_add_row(table, cells);
    }
    table_finish(table);
    note_rest(page, count, tuned->classes->len, "more class", "more classes");
}

char *render_decisions(const struct facts *facts)
{
    const struct tuned *tuned = &facts->tuned;
    struct decisions *decisions =
        decisions_new(facts->hosts->len > 0 ? g_array_index(facts->hosts, struct host, 0).cpu : "");
    for (guint i = 0; i < tuned->classes->len; i++) {
        const struct tuning_row *sums = &tuned_class_at(tuned, i)->sums;
        struct tuning_decision decision = {.choice.threads = (uint32_t)sums->threads,
                                           .rate = sums->rate,
                                           .own_rate = sums->own_rate,
                                           .time_ns = sums->time_ns};
        g_strlcpy(decision.function, sums->function, sizeof decision.function);
        g_strlcpy(decision.shape, sums->shape, sizeof decision.shape);
        g_strlcpy(decision.own_build, sums->own_build, sizeof decision.own_build);
        g_strlcpy(decision.choice.library, sums->library, sizeof decision.choice.library);
        g_strlcpy(decision.choice.build, sums->build, sizeof decision.choice.build);
        decisions_add(decisions, &decision);
    }
    for (guint i = 0; i < tuned->wisdoms->len; i++) {
        const struct tuning_wisdom_row *wisdom = &g_array_index(tuned->wisdoms, struct tuning_wisdom_row, i);
        decisions_add_wisdom(decisions, wisdom->build, wisdom->text);
    }
    char *text = decisions_format(decisions);
    decisions_free(decisions);
    return text;
}
