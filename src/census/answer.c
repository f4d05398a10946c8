/* The sums are made here and not by GROUP BY, which would sort a million rows first. */
#include "census/answer.h"

#include "census/selection.h"

#include <string.h>

const char *const census_facet_names[FACET_COUNT] = {"month", "project", "user", "application"};

struct item_sum {
    struct ranked ranked;
    int64_t item, last_part;
    guint last_job;
    double covered_s; /* the limits of what was left out, of those parts that have kept this */
};

struct ranker {
    struct database *database;
    const struct census_question *question;
    struct census_answer *answer;
    struct tally sums; /* struct item_sum */
    double left_out_s; /* the limits of all parts */
};

static struct item_sum *sum_of(struct ranker *ranker, uint64_t key, const struct chosen_part *part)
{
    struct item_sum *sum = tally_get(&ranker->sums, key);
    sum->ranked.job_count += sum->last_job != part->job;
    sum->last_job = part->job;
    return sum;
}

static void add_sizes(struct item_sum *sum, sqlite3_stmt *row, int column)
{
    for (int i = 0; i < SHAPE_AXES; i++) {
        int64_t low = sqlite3_column_int64(row, column + 2 * i), high = sqlite3_column_int64(row, column + 2 * i + 1);
        sum->ranked.low[i] = sum->item == 0 ? low : MIN(sum->ranked.low[i], low);
        sum->ranked.high[i] = MAX(sum->ranked.high[i], high);
    }
}

/* The row that tells the limit has the last place, and so comes first. */
static void add_amounts(struct ranker *ranker, enum census_kind kind, const struct chosen_part *part)
{
#define AMOUNTS(more)                                                      \
    "SELECT item, core_s, low_s, high_s, doubts, calls, calls_doubts" more \
    " FROM amounts WHERE kind = ? AND part = ? ORDER BY place DESC"
    sqlite3_stmt *row = database_ask(
        ranker->database, kind == KIND_SHAPE ? AMOUNTS(", low0, high0, low1, high1, low2, high2") : AMOUNTS(""), "ii",
        (int64_t)kind, part->id);
    double limit_s = 0;
    while (database_step(ranker->database, row)) {
        int64_t item = sqlite3_column_int64(row, 0);
        struct amount time = database_amount(row, 1);
        if (item == 0) {
            limit_s = time.high;
            continue;
        }
        struct item_sum *sum = sum_of(ranker, (uint64_t)item, part);
        if (kind == KIND_SHAPE)
            add_sizes(sum, row, 7);
        sum->item = item;
        sum->covered_s += sum->last_part != part->id ? limit_s : 0;
        sum->last_part = part->id;
        amount_add(&sum->ranked.time, time);
        sum->ranked.calls.value += sqlite3_column_double(row, 5);
        sum->ranked.calls.doubts |= (unsigned)sqlite3_column_int(row, 6);
    }
    ranker->left_out_s += limit_s;
}

static void add_application(struct ranker *ranker, const struct chosen_part *part)
{
    struct ranked *ranked = &sum_of(ranker, (uintptr_t)part->facets[FACET_APPLICATION], part)->ranked;
    ranked->name = part->facets[FACET_APPLICATION];
    ranked->library = ranked->sizes = "";
    amount_add(&ranked->time, part->time);
}

static int compare_sums(const void *a, const void *b)
{
    const struct item_sum *first = a, *second = b;
    return (first->ranked.time.value < second->ranked.time.value) -
           (first->ranked.time.value > second->ranked.time.value);
}

/* Where a part has left out its smallest rows, this item may have been among them. */
static struct ranked finish_item(const struct ranker *ranker, const struct item_sum *sum)
{
    struct ranked ranked = sum->ranked;
    if (ranker->left_out_s > sum->covered_s) {
        ranked.time.high += ranker->left_out_s - sum->covered_s;
        ranked.time.doubts |= AMOUNT_ESTIMATED;
        ranked.calls.doubts |= AMOUNT_PARTIAL;
    }
    sqlite3_stmt *row =
        database_ask(ranker->database, "SELECT name, library, sizes FROM items WHERE id = ?", "i", sum->item);
    bool is_found = database_step(ranker->database, row);
    const char **texts[] = {&ranked.name, &ranked.library, &ranked.sizes};
    for (int i = 0; i < (int)G_N_ELEMENTS(texts); i++)
        *texts[i] = is_found ? g_string_chunk_insert_const(ranker->answer->texts, database_text(row, i)) : "";
    sqlite3_reset(row);
    return ranked;
}

static void rank(struct ranker *ranker, enum census_kind kind, const struct chosen_part *parts, guint count,
                 GArray *ranking)
{
    ranker->left_out_s = 0;
    for (const struct chosen_part *part = parts; part < parts + count; part++) {
        if (kind == KIND_APPLICATION)
            add_application(ranker, part);
        else
            add_amounts(ranker, kind, part);
    }
    g_autoptr(GArray) sums = g_array_new(FALSE, FALSE, sizeof(struct item_sum));
    g_array_append_vals(sums, ranker->sums.rows, ranker->sums.count);
    tally_clear(&ranker->sums);
    g_array_sort(sums, compare_sums);
    for (guint i = 0; i < MIN(sums->len, ranker->question->top ?: G_MAXUINT); i++) {
        const struct item_sum *sum = &g_array_index(sums, struct item_sum, i);
        struct ranked ranked = kind == KIND_APPLICATION ? sum->ranked : finish_item(ranker, sum);
        g_array_append_val(ranking, ranked);
    }
}

static void add_group(struct ranker *ranker, const struct chosen_part *parts, guint count)
{
    struct census_group group = {0};
    for (int facet = 0; facet < FACET_COUNT; facet++)
        group.facets[facet] = ranker->question->facets & 1U << facet ? parts->facets[facet] : NULL;
    for (guint i = 0; i < count; i++) {
        amount_add(&group.time, parts[i].time);
        group.job_count += i == 0 || parts[i].job != parts[i - 1].job;
    }
    for (enum census_kind kind = 0; kind < KIND_COUNT; kind++) {
        group.rankings[kind] = g_array_new(FALSE, FALSE, sizeof(struct ranked));
        if (ranker->question->kinds & 1U << kind)
            rank(ranker, kind, parts, count, group.rankings[kind]);
    }
    g_array_append_val(ranker->answer->groups, group);
}

static int compare_facets(const void *a, const void *b, void *facets)
{
    const struct chosen_part *first = a, *second = b;
    for (int facet = 0; facet < FACET_COUNT; facet++) {
        if ((GPOINTER_TO_UINT(facets) & 1U << facet) && first->facets[facet] != second->facets[facet])
            return strcmp(first->facets[facet], second->facets[facet]);
    }
    return 0;
}

static int compare_groups(const void *a, const void *b)
{
    const struct census_group *first = a, *second = b;
    return g_strcmp0(first->facets[FACET_MONTH], second->facets[FACET_MONTH])
               ?: (first->time.value < second->time.value) - (first->time.value > second->time.value);
}

static void clear_group(gpointer group)
{
    for (enum census_kind kind = 0; kind < KIND_COUNT; kind++)
        g_array_unref(((struct census_group *)group)->rankings[kind]);
}

struct census_answer *census_ask(struct database *database, const struct census_question *question)
{
    struct census_answer *answer = g_new(struct census_answer, 1);
    *answer = (struct census_answer){.groups = g_array_new(FALSE, FALSE, sizeof(struct census_group)),
                                     .jobs = g_array_new(FALSE, FALSE, sizeof(struct census_job)),
                                     .texts = g_string_chunk_new(4096)};
    g_array_set_clear_func(answer->groups, clear_group);
    DATABASE_DO(database, "PRAGMA mmap_size = 1073741824", "");
    DATABASE_DO(database, "BEGIN", "");
    g_autoptr(GArray) parts = census_choose_parts(database, question, answer);
    /* The sort is stable, so a job's parts stay together within each group. */
    gpointer facets = GUINT_TO_POINTER(question->facets);
    g_array_sort_with_data(parts, compare_facets, facets);
    struct ranker ranker = {database, question, answer, TALLY_OF(struct item_sum), 0};
    const struct chosen_part *all = (void *)parts->data;
    for (guint first = 0, end = 1; end <= parts->len; end++) {
        if (end < parts->len && compare_facets(&all[first], &all[end], facets) == 0)
            continue;
        add_group(&ranker, all + first, end - first);
        first = end;
    }
    DATABASE_DO(database, "COMMIT", "");
    g_array_sort(answer->groups, compare_groups);
    return answer;
}

void census_answer_free(struct census_answer *answer)
{
    g_array_unref(answer->groups);
    g_array_unref(answer->jobs);
    g_string_chunk_free(answer->texts);
    g_free(answer);
}
