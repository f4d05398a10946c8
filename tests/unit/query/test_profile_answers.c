/* What the viewer is told from a run's tables. */
#include "planted.h"

#include "query/breakdown.h"
#include "query/matrix.h"
#include "query/profile_answers.h"

#include <string.h>

typedef struct profile_answers *scoped_answers;
G_DEFINE_AUTO_CLEANUP_FREE_FUNC(scoped_answers, profile_answers_free, NULL)
typedef struct roster *scoped_roster;
G_DEFINE_AUTO_CLEANUP_FREE_FUNC(scoped_roster, roster_free, NULL)

static json_t *ask(struct profile_answers *answers, const char *question, struct query query)
{
    json_t *answer = profile_answer(answers, question, &query);
    assert_null(query.error);
    query_clear(&query);
    return answer;
}

#define ASK(question, ...) ask(answers, question, query_of(__VA_ARGS__, NULL))
#define OF_ALL "ranks", ""

/* PATH is keys and indexes, joined by dots. */
static json_t *at(json_t *value, const char *path)
{
    g_auto(GStrv) steps = g_strsplit(path, ".", -1);
    for (char **step = steps; *step; step++)
        value = json_is_array(value) ? json_array_get(value, strtoul(*step, NULL, 10)) : json_object_get(value, *step);
    return value;
}

static void expect(json_t *value, const char *path, const char *expected)
{
    assert_non_null(at(value, path));
    char *text = json_dumps(at(value, path), JSON_COMPACT | JSON_ENCODE_ANY | JSON_REAL_PRECISION(6));
    assert_string_equal(g_strdelimit(text, "\"", '\''), expected);
    free(text);
}

static void test_ranks_have_the_reports_times(void **state)
{
    struct generated *run = *state;
    plant_imbalance(run);
    g_auto(scoped_answers) answers = profile_answers_new(run->folder);
    json_auto_t *layout = ASK("layout", OF_ALL), *ranks = ASK("ranks", "ranks", "1,3");
    expect(layout, "hosts", "['a','b']");
    expect(layout, "mpi_ranks", "4");
    expect(layout, "ranks.2.label", "'2'");
    expect(layout, "ranks.2.host", "1");
    expect(ranks, "rank", "[1,3]");
    expect(ranks, "time_s", "{'compute':[0.8,2.0],'collective':[1.2,0.0]}");
    expect(ranks, "sent_bytes", "[6000,12000]");
    expect(ranks, "received_bytes", "[3000,9000]");
    expect(ranks, "quality", "'exact'");
}

static void test_functions_and_paths_follow_the_selection(void **state)
{
    struct generated *run = *state;
    plant_imbalance(run);
    g_auto(scoped_answers) answers = profile_answers_new(run->folder);
    json_auto_t *all = ASK("functions", OF_ALL), *some = ASK("functions", "ranks", "0-1", "from", "1");
    expect(all, "functions.0.name", "'nanosleep'");
    expect(all, "functions.0.self_s", "4.0");
    expect(all, "functions.0.calls", "4");
    assert_null(at(all, "note"));
    expect(some, "functions.0.name", "'opal_progress'");
    expect(some, "functions.0.self_s", "2.4");
    expect(some, "functions.0.calls", "2");
    assert_non_null(strstr(json_string_value(at(some, "note")), "whole run"));

    json_auto_t *tree = ASK("tree", "ranks", "3");
    assert_int_equal(json_array_size(at(tree, "paths")), 3);
    expect(tree, "names.2.name", "'nanosleep'");
    expect(tree, "paths.0.parent", "-1");
    expect(tree, "paths.0.total_s", "2.0");
    expect(tree, "paths.2.parent", "1");
    expect(tree, "paths.2.self_s", "1.9");

    json_auto_t *one = ASK("function", "name", "pair_compute"), *none = ASK("function", "name", "pair*");
    expect(one, "details.0.callers.0.name", "'main'");
    expect(one, "details.0.callees.0.time_s", "4.0");
    expect(one, "spreads.0.total_s", "[0.7,0.7,0.7,1.9]");
    expect(none, "details", "[]");
}

static void test_the_matrix_is_by_rank_or_host(void **state)
{
    struct generated *run = *state;
    plant_imbalance(run);
    g_auto(scoped_answers) answers = profile_answers_new(run->folder);
    json_auto_t *ranks = ASK("matrix", OF_ALL), *hosts = ASK("matrix", "by", "host", "ranks", "0-2");
    expect(ranks, "cells", "{'from':[0,1,2,3],'to':[1,2,3,0],'messages':[3,3,3,3],'bytes':[3000,6000,9000,12000]}");
    expect(ranks, "sizes.2", "{'low':2048,'high':4095,'messages':6}");
    expect(hosts, "groups", "[{'label':'a','ranks':'0-1'},{'label':'b','ranks':'2-3'}]");
    expect(hosts, "cells", "{'from':[0,0,1],'to':[0,1,1],'messages':[3,3,3],'bytes':[3000,6000,9000]}");
}

static void test_a_missing_rank_keeps_its_place(void **state)
{
    struct generated *run = *state;
    plant_file(run, "a");
    plant_rank(run, (struct planted_rank){2, 4, 7, SECOND, MS, AT_SEND, 1, MS, .bytes = 8});
    plant_rank(run, (struct planted_rank){0, 4, 7, SECOND, MS, AT_SEND, 1, MS, .bytes = 8});
    run_end_file(run, 0, 2 * SECOND);
    g_auto(scoped_answers) answers = profile_answers_new(run->folder);
    json_auto_t *layout = ASK("layout", OF_ALL), *ranks = ASK("ranks", OF_ALL), *matrix = ASK("matrix", OF_ALL);
    expect(layout, "mpi_ranks", "4");
    expect(ranks, "rank", "[0,2]");
    expect(ranks, "quality", "'at_least'");
    expect(matrix, "cells.to", "[1,3]");
}

static void test_a_huge_claim_gets_no_places(void **state)
{
    (void)state;
    const struct roster_member processes[] = {
        {"a", "sh", 9, 0, -1, 0},      {"a", "app", 7, 0, 5, INT32_MAX}, {"a", "sh", 7, 0, -1, 0},
        {"a", "/bin/cp", 9, 0, -1, 0}, {"b", "app", 7, 1, 0, 1},
    };
    g_auto(scoped_roster) roster = roster_new(processes, G_N_ELEMENTS(processes));
    assert_int_equal(roster->members->len, 3);
    assert_int_equal(roster_find_rank(roster, 1, 0), 1);
    assert_int_equal(roster_find_rank(roster, 0, 0), ROSTER_NONE);
    assert_int_equal(roster_find_process(roster, &processes[2]), 0);
    g_autofree char *rank = roster_label(roster, 0), *other = roster_label(roster, 2);
    assert_string_equal(rank, "1:5");
    assert_string_equal(other, "cp 9");
}

static json_t *ring_matrix(const char *ranks, const char *size)
{
    enum {
        COUNT = 1000
    };
    struct roster_member processes[COUNT];
    struct flow flows[COUNT];
    for (uint32_t i = 0; i < COUNT; i++) {
        processes[i] = (struct roster_member){"a", "app", i, 0, (int32_t)i, COUNT};
        flows[i] = (struct flow){i, (i + 100) % COUNT, 1, 8};
    }
    g_auto(scoped_roster) roster = roster_new(processes, COUNT);
    struct query query = query_of("ranks", ranks, "size", size, NULL);
    g_autoptr(GArray) selected = query_ranks(&query, "ranks", COUNT, true);
    json_t *answer = json_object();
    matrix_put(answer, &query, roster, selected, flows, COUNT);
    query_clear(&query);
    return answer;
}

static void test_many_ranks_are_grouped_and_a_selection_zooms(void **state)
{
    (void)state;
    json_auto_t *all = ring_matrix("", "2"), *few = ring_matrix("5-6", "4"), *many = ring_matrix("0-59", "4");
    expect(all, "groups.1", "{'label':'500-999','ranks':'500-999'}");
    expect(all, "cells.messages", "[400,100,100,400]");
    expect(few, "groups.3.label", "'106'");
    expect(few, "cells.to", "[2,3]");
    expect(many, "groups.2.ranks", "'40-59'");
    expect(many, "groups.3.ranks", "'100-159'");
    expect(many, "cells.messages", "[20,20,20]");
}

static void test_little_room_keeps_the_dearest_and_all_time(void **state)
{
    struct generated *run = *state;
    plant_imbalance(run);
    struct breakdown *breakdown = breakdown_read(run->folder, (struct room){8, 8}, NULL);
    const struct process_part *part = &g_array_index(breakdown->processes, struct process_part, 0);
    assert_true(part->lacks_functions && part->lacks_paths);
    assert_int_equal(part->function_count, 2);
    assert_close(part->functions[1].self_ns, 1200 * MS);
    assert_int_equal(part->path_count, 2);
    assert_close(part->paths[0].self_ns + part->paths[1].self_ns, 2 * SECOND);
    breakdown_free(breakdown);
}

static void expect_failure(const char *run, const char *question, struct query query, enum query_error code)
{
    g_auto(scoped_answers) answers = profile_answers_new(run);
    assert_null(profile_answer(answers, question, &query));
    assert_true(g_error_matches(query.error, QUERY_ERROR, (int)code));
    query_clear(&query);
}

static void test_bad_questions_fail(void **state)
{
    struct generated *run = *state;
    expect_failure(run->folder, "layout", query_of(OF_ALL, NULL), QUERY_ERROR_UNAVAILABLE);
    plant_imbalance(run);
    expect_failure(run->folder, "timeline", query_of(OF_ALL, NULL), QUERY_ERROR_UNAVAILABLE);
    expect_failure(run->folder, "ranks", query_of("ranks", "3-1", NULL), QUERY_ERROR_MALFORMED);
    expect_failure(run->folder, "matrix", query_of("size", "99999", NULL), QUERY_ERROR_MALFORMED);
    expect_failure(run->folder, "matrix", query_of("by", "rack", NULL), QUERY_ERROR_MALFORMED);
    expect_failure(run->folder, "function", query_of(OF_ALL, NULL), QUERY_ERROR_MALFORMED);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        RUN_TEST(test_ranks_have_the_reports_times),
        RUN_TEST(test_functions_and_paths_follow_the_selection),
        RUN_TEST(test_the_matrix_is_by_rank_or_host),
        RUN_TEST(test_a_missing_rank_keeps_its_place),
        cmocka_unit_test(test_a_huge_claim_gets_no_places),
        cmocka_unit_test(test_many_ranks_are_grouped_and_a_selection_zooms),
        RUN_TEST(test_little_room_keeps_the_dearest_and_all_time),
        RUN_TEST(test_bad_questions_fail),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
