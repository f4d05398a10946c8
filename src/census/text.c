#include "census/output.h"

#include "render/page.h"
#include "render/words.h"

#include <math.h>

#define NOTABLE_IDLE_SHARE 0.5

enum {
    NAME_WIDTH = 48,
    DECIMALS_MAX = 9,
};

/* Three significant digits, or all before the point. */
static const char *hours(struct page *page, double time_s)
{
    double value = time_s / SECONDS_PER_HOUR;
    if (!(value > 0) || value >= 100)
        return page_keep(page, words_integer(count_of(value)));
    return page_format(page, "%.*f", (int)fmin(2 - floor(log10(value)), DECIMALS_MAX), value);
}

static const char *marked_hours(struct page *page, struct amount time)
{
    return page_marked(page, amount_quality(time), hours(page, time.value));
}

static const char *interval(struct page *page, struct amount time)
{
    if (!(time.doubts & AMOUNT_ESTIMATED))
        return "";
    return page_format(page, "%s..%s", hours(page, time.low),
                       time.doubts & AMOUNT_PARTIAL ? "?" : hours(page, time.high));
}

static const char *share(struct page *page, struct amount part, struct amount whole)
{
    const char *percent = page_keep(page, words_percent(whole.value > 0 ? part.value / whole.value : 0));
    return (part.doubts | whole.doubts) == 0 ? percent
                                             : page_marked(page, QUALITY_ESTIMATED, *percent == '<' ? "0.0%" : percent);
}

static const char *calls(struct page *page, struct amount count)
{
    enum quality quality = count.value == 0 && count.doubts != 0 ? QUALITY_UNAVAILABLE : amount_quality(count);
    return page_count(page, (struct count){count_of(count.value), quality});
}

static const char *counted(struct page *page, int64_t count, const char *one, const char *many)
{
    return page_keep(page, words_counted(count, one, many));
}

static const char *ranked_name(struct page *page, const struct ranked *ranked)
{
    g_autofree char *printable = words_printable(ranked->name), *sizes = census_describe_sizes(ranked);
    const char *name = page_keep(page, words_short_name(printable, NAME_WIDTH));
    return *sizes != '\0' ? page_format(page, "%s  %s", name, sizes) : name;
}

static void print_ranking(struct page *page, const struct census_group *group, const struct census_kind_words *words)
{
    bool has_calls = words->kind != KIND_LIBRARY && words->kind != KIND_APPLICATION;
    const struct column columns[] = {{"share", false, 0}, {"core-hours", false, 0}, {"interval", false, 2},
                                     {"calls", false, 3}, {"jobs", false, 1},       {words->one, true, 0},
                                     {"library", true, 0}};
    const GArray *ranking = group->rankings[words->kind];
    if (ranking->len == 0)
        return;
    page_gap(page);
    struct page_table *table = table_new(page, columns, G_N_ELEMENTS(columns));
    for (guint i = 0; i < ranking->len; i++) {
        const struct ranked *ranked = &g_array_index(ranking, struct ranked, i);
        table_add_row(table, (const char *[]){share(page, ranked->time, group->time), marked_hours(page, ranked->time),
                                              interval(page, ranked->time), has_calls ? calls(page, ranked->calls) : "",
                                              page_keep(page, words_integer(ranked->job_count)),
                                              ranked_name(page, ranked), ranked->library});
    }
    table_finish(table);
}

static void print_group(struct page *page, const struct census_result *result, const struct census_group *group)
{
    g_autoptr(GString) title = g_string_new(NULL);
    for (int facet = 0; facet < FACET_COUNT; facet++) {
        if (group->facets[facet] != NULL)
            g_string_append_printf(title, "%s%s %s", title->len > 0 ? ", " : "",
                                   *group->facets[facet] ? census_facet_names[facet] : "no",
                                   *group->facets[facet] ? group->facets[facet] : census_facet_names[facet]);
    }
    if (title->len > 0) {
        page_gap(page);
        title->str[0] = g_ascii_toupper(title->str[0]);
        page_paragraph(page, TONE_STRONG,
                       page_format(page, "%s: %s core-hours (%s) in %s", title->str, marked_hours(page, group->time),
                                   share(page, group->time, result->answer->time),
                                   counted(page, group->job_count, "job", "jobs")));
    }
    for (const struct census_kind_words *words = census_kind_words; words < census_kind_words + KIND_COUNT; words++) {
        if (words->kind != KIND_APPLICATION || group->facets[FACET_APPLICATION] == NULL)
            print_ranking(page, group, words);
    }
}

static const char *job_name(struct page *page, const struct census_job *job)
{
    return *job->array_index != '\0' ? page_format(page, "%s (%s_%s)", job->id, job->array_id, job->array_index)
                                     : job->id;
}

static void print_jobs(struct page *page, const struct census_result *result)
{
    static const struct column columns[] = {
        {"job", true, 0},         {"user", true, 0},   {"project", true, 2},     {"start", false, 1},
        {"wall", false, 3},       {"hosts", false, 5}, {"core-hours", false, 0}, {"application", true, 0},
        {"top library", true, 4}, {"state", true, 0}};
    const GArray *jobs = result->answer->jobs;
    page_gap(page);
    struct page_table *table = table_new(page, columns, G_N_ELEMENTS(columns));
    for (const struct census_job *job = (void *)jobs->data; job < (struct census_job *)(void *)jobs->data + jobs->len;
         job++)
        table_add_row(table, (const char *[]){job_name(page, job), job->user, job->project,
                                              page_keep(page, census_describe_moment(job->start_s)),
                                              page_keep(page, words_duration((job->end_s - job->start_s) * 1e9)),
                                              page_keep(page, words_integer(job->host_count)),
                                              marked_hours(page, job->time), job->application, job->library,
                                              job->state != STATE_COMPLETE ? census_state_names[job->state] : ""});
    table_finish(table);
}

static void print_totals(struct page *page, const struct census_answer *answer)
{
    const char *months = answer->first_month == answer->last_month
                             ? page_format(page, "in %s", answer->first_month)
                             : page_format(page, "from %s to %s", answer->first_month, answer->last_month);
    page_paragraph(page, TONE_STRONG,
                   page_format(page, "%s core-hours in %s (%s), %s", marked_hours(page, answer->time),
                               counted(page, answer->job_count, "job", "jobs"),
                               counted(page, answer->run_count, "run", "runs"), months));
    if (answer->cpu.value < NOTABLE_IDLE_SHARE * answer->time.value)
        page_paragraph(page, TONE_WARNING,
                       page_format(page,
                                   "That counts threads that slept or waited for a core. Their CPU time was %s hours.",
                                   marked_hours(page, answer->cpu)));
    if (answer->state_counts[STATE_RUNNING] > 0)
        page_paragraph(page, TONE_WARNING,
                       page_format(page, "%s still growing; a later load replaces these figures.",
                                   counted(page, answer->state_counts[STATE_RUNNING], "run is", "runs are")));
    if (answer->state_counts[STATE_INCOMPLETE] > 0)
        page_paragraph(page, TONE_WARNING,
                       page_format(page, "%s incomplete: killed, damaged, or with processes that were not measured.",
                                   counted(page, answer->state_counts[STATE_INCOMPLETE], "run is", "runs are")));
}

static void print_source(struct page *page, const struct census_result *result)
{
    const int64_t *counts = result->load != NULL ? result->load->counts : NULL;
    if (counts != NULL)
        page_paragraph(page, TONE_FAINT,
                       page_format(page, "Loaded %s; %s replaced, %s unchanged.",
                                   counted(page, counts[FILED_NEW], "new run", "new runs"),
                                   page_keep(page, words_integer(counts[FILED_REPLACED])),
                                   page_keep(page, words_integer(counts[FILED_BEFORE]))));
    page_command(page, page_format(page, "Database: %s", result->database));
}

void census_write_text(GString *out, const struct census_result *result, const struct style *style)
{
    const struct census_answer *answer = result->answer;
    const struct census_question *question = result->question;
    struct page page = page_open(out, &(struct explanation){0}, style);
    if (answer->run_count == 0)
        page_paragraph(&page, TONE_STRONG, "The census has no run that fits.");
    else
        print_totals(&page, answer);
    for (guint i = 0; question->kinds != 0 && i < answer->groups->len; i++)
        print_group(&page, result, &g_array_index(answer->groups, struct census_group, i));
    if (question->lists_jobs && answer->jobs->len > 0)
        print_jobs(&page, result);
    page_gap(&page);
    if (answer->run_count > 0 && (question->kinds & (1U << KIND_ROUTINE | 1U << KIND_SHAPE)))
        page_paragraph(&page, TONE_FAINT, "Routines and shapes include their callees; libraries and functions do not.");
    page_legend(&page);
    print_source(&page, result);
    if (answer->run_count > 0 && question->facets == 0 && !question->lists_jobs)
        page_paragraph(&page, TONE_FAINT,
                       "Next: --by application,project,month divides these, and --jobs --csv gives a row per job.");
    page_close(&page);
}
