/* The report's first screen, and its short form: the summary after a run. */
#include "host/quantity.h"
#include "render/resources.h"
#include "render/sections.h"

#include "analysis/fold.h"
#include "render/charm.h"
#include "render/gpu.h"
#include "render/mpi.h"
#include "render/openmp.h"
#include "render/tuning.h"
#include "render/words.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

enum {
    OVERVIEW_ROWS = 12,
    PARALLEL_OVERVIEW_ROWS = 5, /* which leaves room for these: */
    SITE_ROWS = 3,
    REGION_ROWS = 6,
    SUMMARY_WARNINGS = 3,
    OVERVIEW_WARNINGS = 6,
    LISTED_COLLECTIONS = 5,
    PATHS_PER_ROW = 5, /* --top N keeps the paths with at least 1/(5N) of the time */
};

#define LISTED_SHARE 0.005
#define VAGUE_SHARE 0.1
#define NEGLIGIBLE_SHARE 0.001

guint view_rows(const struct view *view, guint count, guint usual)
{
    return MIN(count, view->top ? view->top : usual);
}

double view_path_share(const struct view *view)
{
    return 1 / ((double)(view->top ? view->top : SECTION_ROWS) * PATHS_PER_ROW);
}

const char **names_of_top(struct page *page, guint count)
{
    g_autofree uint32_t *functions = g_new(uint32_t, count + 1);
    for (guint i = 0; i < count; i++)
        functions[i] = profile_function_at(page->profile, i)->function;
    return page_names(page, functions, count);
}

const char *imbalance_cell(struct page *page, const struct spread *spread, enum quality quality)
{
    double imbalance = spread_imbalance(spread);
    if (imbalance == 0)
        return "";
    /* A ratio of lower bounds is no lower bound. */
    int64_t hundredths = llround(100 * imbalance);
    return page_marked(page, MIN(quality, QUALITY_ESTIMATED),
                       page_format(page, "%" PRId64 ".%02" PRId64 "x", hundredths / 100, hundredths % 100));
}

const char *hint_cell(const struct page *page, uint32_t function)
{
    const struct function *entry = catalog_function(page->profile->catalog, function);
    return entry->hint && !*entry->symbol ? entry->hint : "";
}

void add_hint_note(struct page *page, struct page_table *table, const struct function_profile *function)
{
    g_autofree char *hint = profile_hint(page->profile, function);
    if (hint)
        table_add_note(table,
                       page_format(page, "hint: %s", page_keep(page, words_short_name(hint, page->style->width))));
}

void note_rest(struct page *page, guint shown, guint count, const char *one, const char *many)
{
    if (count > shown)
        page_paragraph(
            page, TONE_FAINT,
            page_format(page, "and %s; --top N shows N", page_keep(page, words_counted(count - shown, one, many))));
}

/* Whether the verdict has looked at how the ranks work together, which the functions alone tell less well. */
static bool judges_ranks(const struct page *page)
{
    enum verdict_kind kind = page->explanation->verdict.kind;
    return kind != VERDICT_NONE && kind != VERDICT_ONE_RANK;
}

static void print_answer(struct page *page)
{
    const struct profile *profile = page->profile;
    print_verdict(page);
    if (page->explanation->charm || (profile->time_ns <= 0 && judges_ranks(page)))
        return;
    if (profile->time_ns <= 0) {
        page_paragraph(page, TONE_STRONG,
                       profile->facts.is_running ? "Nothing has been measured yet." : "No function was measured.");
        return;
    }
    const struct function_profile *top = profile_function_at(profile, 0);
    const char *home = catalog_module_of(profile->catalog, top->function)->name;
    g_autoptr(GString) answer = g_string_new(NULL);
    g_string_printf(answer, "%s takes the most time: %s.", page_name(page, top->function),
                    page_share(page, top->self, profile->time_ns));
    if (profile->libraries->len > 1) {
        const struct collection *library = &g_array_index(profile->libraries, struct collection, 0);
        g_string_append_printf(answer,
                               library->name == home ? " All of %s takes %s." : " By library, %s leads with %s.",
                               library->name, page_share(page, library->self, profile->time_ns));
    }
    page_paragraph(page, judges_ranks(page) ? TONE_PLAIN : TONE_STRONG, answer->str);

    const struct function_profile *uneven = profile_worst_imbalance(profile);
    if (uneven && !judges_ranks(page))
        page_paragraph(page, TONE_STRONG,
                       page_format(page, "The load is uneven: rank %" PRId64 " spends %s the mean in %s.",
                                   uneven->ranks.busiest.rank,
                                   imbalance_cell(page, &uneven->ranks, uneven->self.quality),
                                   page_name(page, uneven->function)));
}

const char *describe_command(struct page *page)
{
    const GPtrArray *command = page->profile->facts.command;
    GString *text = g_string_new("$");
    for (guint i = 0; i < command->len; i++)
        g_string_append_printf(text, " %s", page_keep(page, words_quoted(command->pdata[i])));
    if (command->len == 0)
        g_string_append(text, " (the command is not known)");
    return page_keep(page, g_string_free(text, FALSE));
}

static void add_count(GString *text, int64_t count, const char *one, const char *many)
{
    g_autofree char *words = words_counted(count, one, many);
    g_string_append_printf(text, ", %s", words);
}

static void add_injection(GString *text, struct page *page, const struct injected *injected)
{
    const struct network_change *asked = &injected->asked;
    if (asked->added_latency_s > 0)
        g_string_append_printf(text, ", %s of latency added",
                               page_keep(page, quantity_format(asked->added_latency_s, DIMENSION_TIME)));
    if (asked->max_bandwidth > 0)
        g_string_append_printf(text, ", links capped at %s",
                               page_keep(page, quantity_format(asked->max_bandwidth, DIMENSION_BANDWIDTH)));
    if (network_change_is_any(*asked) && asked->between_hosts)
        g_string_append(text, " between hosts");
    if (network_change_is_any(*asked) && page->profile->facts.is_whole && !injected_is_everywhere(injected))
        g_string_append(text, injected->ranks[INJECTION_ACTIVE] > 0 ? " (IN PART)" : " (NOT APPLIED)");
}

const char *describe_run(struct page *page)
{
    const struct profile *profile = page->profile;
    const struct facts *facts = &profile->facts;
    GString *text =
        g_string_new(facts->wall_ns < 0 ? "length unknown" : page_keep(page, words_duration(facts->wall_ns)));
    if (facts->is_running)
        g_string_append(text, " so far");
    const struct charm_profile *charm = page->explanation->charm;
    if (charm && charm->pe_count > 0)
        add_count(text, charm->pe_count, "PE", "PEs");
    if ((profile->rank_count != facts->process_count || profile->rank_count == 0) && !is_imported_charm(page))
        add_count(text, facts->process_count, "process", "processes");
    if (profile->rank_count > 0 && !is_imported_charm(page))
        add_count(text, profile->rank_count, "rank", "ranks");
    if (profile->thread_count > facts->process_count)
        add_count(text, profile->thread_count, "thread", "threads");
    if (facts->hosts->len > 1)
        add_count(text, facts->hosts->len, "host", "hosts");
    add_injection(text, page, &facts->injected);
    if (facts->has_exit_code && facts->exit_code != 0)
        g_string_append_printf(text, ", exit status %" PRId64, facts->exit_code);
    double overhead_pct = facts_overhead_pct(facts, overhead_total_ns(&facts->overhead));
    if (overhead_pct >= 0 && !facts_overhead_suits_percent(facts))
        g_string_append_printf(text, ", overhead about %s",
                               page_keep(page, words_duration(overhead_total_ns(&facts->overhead))));
    else if (overhead_pct >= 0)
        g_string_append_printf(text, ", overhead %s%s", overhead_pct < 0.05 ? "" : "about ",
                               page_keep(page, words_percent(overhead_pct / 100)));
    if (overhead_pct >= 0 && facts_overhead_may_be_low(facts))
        g_string_append(text, ", or more because of polls");
    char budget[G_ASCII_DTOSTR_BUF_SIZE];
    if (overhead_pct >= 0 && facts->budget_pct >= 0)
        g_string_append_printf(text, " (budget %s%%)", g_ascii_formatd(budget, sizeof budget, "%g", facts->budget_pct));
    else if (overhead_pct >= 0 && facts->has_launch)
        g_string_append(text, " (no budget)");
    if (facts->source)
        g_string_append_printf(text, ", imported from %s", page_keep(page, words_printable(facts->source)));
    if (!facts->is_complete && !facts->is_running)
        g_string_append(text, "; INCOMPLETE");
    return page_keep(page, g_string_free(text, FALSE));
}

static void print_warnings(struct page *page, guint limit)
{
    const GPtrArray *warnings = page->profile->facts.warnings;
    guint shown = warnings->len <= limit + 1 ? warnings->len : limit;
    for (guint i = 0; i < shown; i++)
        page_paragraph(page, TONE_WARNING, page_format(page, "warning: %s", (const char *)warnings->pdata[i]));
    if (shown < warnings->len)
        page_paragraph(page, TONE_WARNING,
                       page_format(page, "and %u more warnings; sonde report --json has all", warnings->len - shown));
}

static const char *library_cell(const struct page *page, const struct function_profile *function)
{
    return catalog_module_of(page->profile->catalog, function->function)->name;
}

/* How many of the first LIMIT functions come before the first that is known to be negligible, even with its callees. */
static guint count_notable(const struct profile *profile, guint limit)
{
    guint count = 0;
    for (; count < MIN(limit, profile->functions->len); count++) {
        struct figure total = profile_function_at(profile, count)->total;
        bool is_known = total.quality <= QUALITY_ESTIMATED || !profile->facts.is_whole;
        if (is_known && total.value < NEGLIGIBLE_SHARE * profile->time_ns && count > 0)
            break;
    }
    return count;
}

static void print_functions(struct page *page, guint count, bool is_brief)
{
    const struct profile *profile = page->profile;
    const struct column columns[] = {
        {"share", false, 0},   {"self", false, 0},   {page_error_title(page), false, 1},
        {"total", false, 2},   {"calls", false, 0},  {"max/mean", false, 4},
        {"function", true, 0}, {"library", true, 3},
    };
    struct page_table *table = table_new(page, columns, G_N_ELEMENTS(columns));
    const char **names = names_of_top(page, count);
    for (guint i = 0; i < count; i++) {
        const struct function_profile *function = profile_function_at(profile, i);
        bool is_uneven = spread_imbalance(&function->ranks) >= NOTABLE_IMBALANCE && !is_brief;
        const char *cells[] = {
            page_share(page, function->self, profile->time_ns),
            page_time(page, function->self),
            is_brief ? "" : page_error(page, function->self),
            is_brief ? "" : page_time(page, function->total),
            page_count(page, function->calls),
            is_uneven ? imbalance_cell(page, &function->ranks, function->self.quality) : "",
            names[i],
            library_cell(page, function),
        };
        table_add_row(table, cells);
        add_hint_note(page, table, function);
    }
    table_finish(table);
}

static void print_other_functions(struct page *page, guint shown)
{
    const struct profile *profile = page->profile;
    if (shown == profile->functions->len)
        return;
    struct figure rest = {0};
    for (guint i = shown; i < profile->functions->len; i++) {
        rest.value += profile_function_at(profile, i)->self.value;
        if (profile_function_at(profile, i)->self.quality != QUALITY_EXACT)
            rest.quality = QUALITY_ESTIMATED;
    }
    const char *others =
        page_keep(page, words_counted(profile->functions->len - shown, "other function", "other functions"));
    page_paragraph(page, TONE_FAINT,
                   page_format(page, "and %s in %s", page_share(page, rest, profile->time_ns), others));
}

static void print_collections(struct page *page, const char *title, const GArray *collections, bool are_groups)
{
    g_autoptr(GString) line = g_string_new(title);
    guint listed = 0;
    for (; listed < MIN(collections->len, LISTED_COLLECTIONS); listed++) {
        const struct collection *collection = &g_array_index(collections, struct collection, listed);
        struct figure time = are_groups ? collection->total : collection->self;
        const char *item = page_format(page, "%s %s%s %s", listed ? "," : "", are_groups ? "@" : "", collection->name,
                                       page_share(page, time, page->profile->time_ns));
        /* This line has no intervals, so it says when a figure may be several times too low. */
        if (time.high - time.value > MAX(time.value, VAGUE_SHARE * page->profile->time_ns))
            item = page_format(page, "%s or more", item);
        if (time.value <= LISTED_SHARE * page->profile->time_ns ||
            (listed > 0 && (int)(line->len + strlen(item)) > page->style->width))
            break;
        g_string_append(line, item);
    }
    if (listed > 0)
        page_line(page, TONE_PLAIN, line->str);
}

static void print_regions(struct page *page, const struct view *view)
{
    const GArray *regions = page->profile->regions;
    if (regions->len == 0)
        return;
    static const struct column columns[] = {
        {"total", false, 0}, {"calls", false, 0}, {"shortest", false, 1}, {"longest", false, 1}, {"region", true, 0}};
    page_gap(page);
    struct page_table *table = table_new(page, columns, G_N_ELEMENTS(columns));
    guint count = view_rows(view, regions->len, REGION_ROWS);
    for (guint i = 0; i < count; i++) {
        const struct function_profile *region = &g_array_index(regions, struct function_profile, i);
        const char *cells[] = {page_time(page, region->total), page_count(page, region->calls),
                               page_time(page, region->min), page_time(page, region->max),
                               catalog_function(page->profile->catalog, region->function)->symbol};
        table_add_row(table, cells);
    }
    table_finish(table);
    note_rest(page, count, regions->len, "more region", "more regions");
}

static void print_overview(struct page *page, const struct view *view)
{
    const struct profile *profile = page->profile;
    if (judges_ranks(page)) {
        page_gap(page);
        print_efficiency(page);
        list_losing_sites(page, view_rows(view, G_MAXUINT, SITE_ROWS));
    }
    print_charm(page, view);
    if (is_imported_charm(page))
        return;
    print_openmp(page, view);
    print_gpu(page, view);
    guint usual = judges_ranks(page) || page->explanation->charm ? PARALLEL_OVERVIEW_ROWS : OVERVIEW_ROWS;
    guint count = view->top ? MIN(view->top, profile->functions->len) : count_notable(profile, usual);
    if (count > 0) {
        page_gap(page);
        print_functions(page, count, false);
        print_other_functions(page, count);
    }
    print_regions(page, view);
    if (profile->libraries->len > 1 || profile->groups->len > 0)
        page_gap(page);
    if (profile->libraries->len > 1)
        print_collections(page, "Libraries:", profile->libraries, false);
    print_collections(page, "Groups, with callees:", profile->groups, true);
    print_resources(page);
    print_tuning(page);
}

/* The profile must have a function. */
static uint32_t function_of_interest(const struct page *page)
{
    const struct verdict *verdict = &page->explanation->verdict;
    const struct mpi_code *blamed = &verdict->losses[0].code;
    if (verdict->loss_count > 0 && blamed->kind == CODE_FUNCTION && profile_find(page->profile, blamed->function))
        return blamed->function;
    const struct function_profile *uneven = profile_worst_imbalance(page->profile);
    if (uneven)
        return uneven->function;
    /* The MPI tables tell more about MPI than its functions do. */
    for (guint i = 0; page->explanation->mpi && i < page->profile->functions->len; i++) {
        uint32_t function = profile_function_at(page->profile, i)->function;
        if (!catalog_module_of(page->profile->catalog, function)->is_runtime)
            return function;
    }
    return profile_function_at(page->profile, 0)->function;
}

static void print_next_step(struct page *page, const struct view *view)
{
    const struct profile *profile = page->profile;
    const char *start = page_format(page, "Next: sonde report %s", page_keep(page, words_quoted(view->run)));
    enum verdict_kind kind = page->explanation->verdict.kind;
    if (profile->facts.tuned.mode != TUNING_OFF && (view->sections & ~(unsigned)SECTION_TUNING) == 0) {
        page_command(page, page_format(page, "%s %s", start, view->sections ? "--decisions >FILE" : "--tuning"));
        return;
    }
    if (((kind == VERDICT_LOSSES || kind == VERDICT_STALLED) && view->sections == 0) ||
        (kind != VERDICT_NONE && view->sections == SECTION_SITES)) {
        page_command(page, page_format(page, "%s --mpi", start));
        return;
    }
    if (page->explanation->charm &&
        (view->sections == 0 || view->sections & SECTION_CHARM || is_imported_charm(page))) {
        page_command(page, charm_next_step(page, view));
        return;
    }
    if (page->explanation->thread_verdict.kind == VERDICT_LOSSES && view->sections == 0) {
        page_command(page, page_format(page, "%s --openmp", start));
        return;
    }
    if (page->explanation->gpu && page->explanation->gpu->devices->len > 0 && view->sections == 0) {
        page_command(page, page_format(page, "%s --gpu", start));
        return;
    }
    if (profile->functions->len == 0) {
        page_command(page, "Next: sonde run --help says what can be measured");
        return;
    }
    uint32_t function = function_of_interest(page);
    const char *name = page_keep(page, words_quoted(page_keep(page, catalog_name(profile->catalog, function))));
    const char *command = page_format(page, "%s --function %s", start, name);
    if (words_width(command) > page->style->width)
        command =
            page_format(page, "%s --function %s", start,
                        page_keep(page, words_quoted(page_keep(page, catalog_place(profile->catalog, function)))));
    if (view->sections & SECTION_FUNCTION)
        command = page_format(page, "%s %s", start, view->sections & SECTION_PATHS ? "--timeline" : "--paths");
    const char *more = page_format(page, "%s  (--help for more)", command);
    page_command(page, words_width(more) <= page->style->width ? more : command);
}

void render_report(GString *out, const struct explanation *explanation, const struct view *view,
                   const struct style *style)
{
    static const struct {
        enum section section;
        void (*print)(struct page *page, const struct view *view);
    } sections[] = {
        {SECTION_FUNCTION, section_function}, {SECTION_LIBRARIES, section_libraries},
        {SECTION_RANKS, section_ranks},       {SECTION_THREADS, section_threads},
        {SECTION_PATHS, section_paths},       {SECTION_LINES, section_lines},
        {SECTION_SIZES, section_sizes},       {SECTION_TIMELINE, section_timeline},
        {SECTION_MPI, section_mpi},           {SECTION_SITES, section_sites},
        {SECTION_OPENMP, section_openmp},     {SECTION_GPU, section_gpu},
        {SECTION_CHARM, section_charm},       {SECTION_RESOURCES, section_resources},
        {SECTION_MACHINE, section_machine},   {SECTION_TUNING, section_tuning},
    };
    struct page page = page_open(out, explanation, style);
    if (view->sections == 0)
        print_answer(&page);
    else if (view->sections & (SECTION_MPI | SECTION_OPENMP | SECTION_CHARM))
        print_verdict(&page);
    page_line(&page, TONE_FAINT, describe_command(&page));
    page_paragraph(&page, TONE_FAINT, describe_run(&page));
    if (view->sections == 0)
        print_overview(&page, view);
    for (size_t i = 0; i < G_N_ELEMENTS(sections); i++) {
        if (view->sections & sections[i].section) {
            page_gap(&page);
            sections[i].print(&page, view);
        }
    }
    page_gap(&page);
    print_warnings(&page, OVERVIEW_WARNINGS);
    page_legend(&page);
    print_next_step(&page, view);
    page_close(&page);
}

void render_summary(GString *out, const struct explanation *explanation, const char *run, const struct style *style)
{
    struct page page = page_open(out, explanation, style);
    page_paragraph(&page, TONE_STRONG, page_format(&page, "sonde: %s", describe_run(&page)));
    print_verdict(&page);
    print_gpu_totals(&page);
    if (explanation->charm)
        print_charm_gaps(&page);
    else
        print_functions(&page, count_notable(explanation->profile, SUMMARY_ROWS), true);
    print_counter_line(&page);
    print_tuning(&page);
    print_warnings(&page, SUMMARY_WARNINGS);
    page_legend(&page);
    page_command(&page, page_format(&page, "Next: sonde report %s", page_keep(&page, words_quoted(run))));
    page_close(&page);
}
