#include "census/answer.h"
#include "census/filing.h"
#include "generated.h"

#include <math.h>
#include <stdio.h>

#define DAY (86400 * SECOND)
#define assert_near(value, truth) assert_true(fabs((value) - (truth)) < 1e-6)

struct site {
    struct generated *run;
    struct database *database;
    int launches;
};

static struct site site_open(void **state)
{
    g_autofree char *path = run_path(*state, "census");
    return (struct site){*state, database_open(path, true), 0};
}

static void site_close(struct site *site)
{
    assert_null(database_failure(site->database));
    database_close(site->database);
}

/* A run of job 1 in which function i of COUNT takes COUNT - i seconds; with REVERSED, i + 1. */
static struct extract *make_run(struct site *site, int64_t days_later, int count, bool reversed)
{
    struct generated *run = site->run;
    g_autofree char *id = g_strdup_printf("launch%d", ++site->launches);
    run->launch.id = id;
    run->host.start_unix_ns = START_UNIX_NS + days_later * DAY;
    run_begin_file(run);
    ADD(run, TABLE_FACT, fact_row, "job.id", "1");
    ADD(run, TABLE_FACT, fact_row, "job.scheduler", "slurm");
    int64_t wall_ns = SECOND * count * (count + 1) / 2, thread = add_thread(run, add_process(run, 0), wall_ns, 0);
    for (int i = 0; i < count; i++) {
        g_autofree char *name = g_strdup_printf("f%d", i);
        int64_t function = add_function_row(
            run, (struct function_row){.module = APP, .offset = 16 + i, .symbol = name, .group = "", .dimensions = ""});
        int64_t time_ns = (reversed ? i + 1 : count - i) * SECOND;
        add_timed(run, thread, function, 1, time_ns);
        add_exclusive(run, thread, add_path(run, 0, function), time_ns);
    }
    run_end_file(run, 0, wall_ns);
    struct extract *extract = extract_read(run->folder);
    g_autofree char *file = run_path(run, "node.sonde");
    assert_int_equal(remove(file), 0);
    return extract;
}

static enum filing_outcome file_run(struct site *site, struct extract *extract)
{
    extract_vet(extract, 2e9);
    assert_string_equal(extract->failure, "");
    return filing_add(site->database, &(struct provenance){7, "user", "folder"}, extract);
}

static void load_run(struct site *site, int64_t days_later, int count, bool reversed)
{
    g_autofree struct extract *extract = make_run(site, days_later, count, reversed);
    DATABASE_DO(site->database, "BEGIN", "");
    assert_int_equal(file_run(site, extract), FILED_NEW);
    DATABASE_DO(site->database, "COMMIT", "");
}

static const struct ranked *find_function(const struct census_answer *answer, guint group, const char *name)
{
    const GArray *ranking = g_array_index(answer->groups, struct census_group, group).rankings[KIND_FUNCTION];
    guint i = 0;
    while (i < ranking->len && !g_str_equal(g_array_index(ranking, struct ranked, i).name, name))
        i++;
    assert_true(i < ranking->len);
    return &g_array_index(ranking, struct ranked, i);
}

static void test_an_id_that_comes_again_is_another_job(void **state)
{
    struct site site = site_open(state);
    load_run(&site, 0, 2, false);
    load_run(&site, 1, 2, false);
    load_run(&site, 40, 3, false);
    struct census_answer *answer =
        census_ask(site.database, &(struct census_question){.kinds = 1U << KIND_FUNCTION, .facets = 1U << FACET_MONTH});
    assert_int_equal(answer->job_count, 2);
    assert_near(answer->time.value, 12);
    assert_string_equal(answer->first_month, "2023-11");
    assert_int_equal(answer->groups->len, 2);
    assert_near(find_function(answer, 0, "f0")->time.value, 4);
    assert_int_equal(find_function(answer, 0, "f0")->job_count, 1);
    assert_near(find_function(answer, 1, "f0")->time.value, 3);
    assert_int_equal(amount_quality(find_function(answer, 1, "f0")->time), QUALITY_EXACT);
    census_answer_free(answer);
    site_close(&site);
}

static void test_rows_that_are_left_out_widen_the_interval(void **state)
{
    struct site site = site_open(state);
    load_run(&site, 0, EXTRACT_ROWS_MAX + 3, false);
    load_run(&site, 0, EXTRACT_ROWS_MAX + 3, true);
    struct census_answer *answer = census_ask(site.database, &(struct census_question){.kinds = 1U << KIND_FUNCTION});
    const double truth_s = EXTRACT_ROWS_MAX + 4;
    struct amount cut = find_function(answer, 0, "f0")->time, kept = find_function(answer, 0, "f30")->time;
    assert_int_equal(amount_quality(cut), QUALITY_ESTIMATED);
    assert_true(cut.low < truth_s && cut.high >= truth_s);
    assert_int_equal(amount_quality(kept), QUALITY_EXACT);
    assert_near(kept.value, truth_s);
    census_answer_free(answer);
    site_close(&site);
}

static void test_only_a_better_reading_replaces_a_run(void **state)
{
    struct site site = site_open(state);
    g_autofree struct extract *extract = make_run(&site, 0, 2, false);
    extract->state = STATE_RUNNING;
    assert_int_equal(file_run(&site, extract), FILED_NEW);
    extract->state = STATE_COMPLETE;
    assert_int_equal(file_run(&site, extract), FILED_REPLACED);
    extract->state = STATE_INCOMPLETE;
    assert_int_equal(file_run(&site, extract), FILED_BEFORE);
    assert_int_equal(DATABASE_DO(site.database, "SELECT count(*) FROM amounts", ""), 3);
    site_close(&site);
}

static void test_impossible_runs_are_refused(void **state)
{
    struct site site = site_open(state);
    for (int fault = 0; fault < 4; fault++) {
        g_autofree struct extract *extract = make_run(&site, fault == 0 ? 36500 : 0, 2, false);
        if (fault == 1)
            extract->applications[0].time = (struct amount){1e9, 1e9, 1e9, 0};
        extract->rows[0].time.high = fault == 2 ? NAN : extract->rows[0].time.high;
        extract->rows[0].kind = fault == 3 ? KIND_COUNT : extract->rows[0].kind;
        extract_vet(extract, 2e9);
        assert_true(g_str_has_suffix(extract->failure, "are impossible"));
    }
    site_close(&site);
}

static void test_another_schema_is_refused(void **state)
{
    struct site site = site_open(state);
    DATABASE_DO(site.database, "PRAGMA user_version = 2", "");
    site_close(&site);
    site = site_open(state);
    assert_non_null(g_strrstr(database_failure(site.database), "another version"));
    database_close(site.database);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        RUN_TEST(test_an_id_that_comes_again_is_another_job),
        RUN_TEST(test_rows_that_are_left_out_widen_the_interval),
        RUN_TEST(test_only_a_better_reading_replaces_a_run),
        RUN_TEST(test_impossible_runs_are_refused),
        RUN_TEST(test_another_schema_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
