#include "scratch.h"

#include <glib/gstdio.h>
#include <string.h>
#include <unistd.h>

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>

#define OPEN_MPI "OMPI_COMM_WORLD_SIZE=4 PMIX_NAMESPACE=7 "
#define SLURM "SLURM_STEP_NUM_TASKS=3 SLURM_JOB_ID=12 SLURM_STEP_ID=3 "

/* Makes LAUNCH that of a task whose whole environment is VARIABLES. Returns its rank. */
static int identify(struct launch *launch, const char *variables)
{
    assert_int_equal(clearenv(), 0);
    g_auto(GStrv) assignments = g_strsplit(variables, " ", -1);
    for (char **assignment = assignments; *assignment != NULL; assignment++) {
        g_auto(GStrv) parts = g_strsplit(*assignment, "=", 2);
        g_setenv(parts[0], parts[1], TRUE);
    }
    launch_clear(launch);
    *launch = scratch_launch();
    return launch_identify(launch);
}

static bool claim_as(struct scratch *scratch, const char *variables)
{
    int rank = identify(&scratch->launch, variables);
    g_autoptr(GError) error = NULL;
    bool claimed = launch_claim(&scratch->launch, rank, scratch->run, &error);
    assert_true(claimed ? error == NULL : g_error_matches(error, G_FILE_ERROR, G_FILE_ERROR_EXIST));
    return claimed;
}

static char *read_settings(const struct scratch *scratch)
{
    g_autofree char *path = g_build_filename(scratch->run, "launch", NULL);
    char *text = NULL;
    g_file_get_contents(path, &text, NULL, NULL);
    return text;
}

static bool lists_are_equal(char **one, char **other)
{
    while (*one != NULL && g_strcmp0(*one, *other) == 0)
        one++, other++;
    return *one == NULL && *other == NULL;
}

static void settings_survive_any_bytes(void **state)
{
    struct scratch *scratch = *state;
    char every_byte[256] = {0};
    for (int i = 0; i < 255; i++)
        every_byte[i] = (char)(i + 1);
    char *words[] = {"caf\xe9", "", "two\nlines", "'\"\\", "\0017", every_byte, NULL};
    struct launch *launch = &scratch->launch, loaded = {0};
    g_strfreev(launch->command);
    g_free(launch->directory);
    launch->command = g_strdupv(words);
    launch->directory = g_strdup(every_byte);
    launch->patterns.functions = g_strdupv(words + 2);
    launch->patterns.exclude = g_strdupv(words + 4);
    launch->budget_pct = 0.1;
    launch->takes_samples = TRUE;
    assert_true(launch_claim(launch, 0, scratch->run, NULL));

    assert_true(launch_load(&loaded, scratch->run, NULL));
    assert_string_equal(loaded.id, launch->id);
    assert_string_equal(loaded.socket, launch->socket);
    assert_string_equal(loaded.directory, every_byte);
    assert_string_equal(loaded.policy, "fair");
    assert_true(loaded.budget_pct == launch->budget_pct && loaded.takes_samples && loaded.task_count == 1);
    assert_true(lists_are_equal(loaded.command, words));
    assert_true(lists_are_equal(loaded.patterns.functions, words + 2));
    assert_true(lists_are_equal(loaded.patterns.exclude, words + 4));
    assert_true(loaded.patterns.also == NULL || loaded.patterns.also[0] == NULL);
    launch_clear(&loaded);
}

static void truncated_settings_are_an_error(void **state)
{
    struct scratch *scratch = *state;
    assert_true(claim_as(scratch, ""));
    g_autofree char *text = read_settings(scratch);
    g_autofree char *path = g_build_filename(scratch->run, "launch", NULL);
    for (size_t length = strlen(text) - 1; length-- > 0;) {
        assert_int_equal(truncate(path, (off_t)length), 0);
        struct launch loaded = {0};
        g_autoptr(GError) error = NULL;
        if (launch_load(&loaded, scratch->run, &error))
            fail_msg("%zu of %zu bytes were taken for whole: %.*s", length, strlen(text), (int)length, text);
        assert_non_null(error);
        launch_clear(&loaded);
    }
}

static void an_earlier_run_is_left_alone(void **state)
{
    struct scratch *scratch = *state;
    assert_true(claim_as(scratch, ""));
    g_autofree char *before = read_settings(scratch);
    assert_false(claim_as(scratch, ""));
    assert_false(claim_as(scratch, SLURM "SLURM_PROCID=1"));
    g_autofree char *after = read_settings(scratch);
    assert_string_equal(before, after);
}

static void a_folder_is_taken_only_if_it_is_empty(void **state)
{
    struct scratch *scratch = *state;
    g_autofree char *other = g_build_filename(scratch->run, "results", NULL);
    assert_int_equal(g_mkdir_with_parents(other, 0700), 0);
    assert_false(claim_as(scratch, ""));
    assert_null(read_settings(scratch));
    assert_int_equal(g_rmdir(other), 0);
    assert_true(claim_as(scratch, ""));
}

static void tasks_join_the_first_and_each_rank_comes_once(void **state)
{
    struct scratch *scratch = *state;
    assert_true(claim_as(scratch, SLURM "SLURM_PROCID=2"));
    g_autofree char *socket = g_strdup(scratch->launch.socket);
    assert_true(claim_as(scratch, SLURM "SLURM_PROCID=0"));
    assert_string_equal(scratch->launch.socket, socket);
    assert_false(claim_as(scratch, SLURM "SLURM_PROCID=2"));
    assert_false(claim_as(scratch, SLURM "SLURM_PROCID=0"));
    assert_true(claim_as(scratch, SLURM "SLURM_PROCID=1"));
    assert_string_equal(scratch->launch.socket, socket);
}

static void launchers_give_rank_and_size(void **state)
{
    struct scratch *scratch = *state;
    static const struct {
        const char *variables;
        int rank, task_count;
    } rows[] = {
        {"", 0, 1},
        {OPEN_MPI "OMPI_COMM_WORLD_RANK=3", 3, 4},
        {SLURM "SLURM_PROCID=2", 2, 3},
        {"PMI_SIZE=8 PMI_RANK=5 MPI_LOCALNRANKS=2 PMI_PORT=head:99", 5, 8},
        {"PMI_SIZE=8 PMI_RANK=6 PALS_APID=a", 6, 8},
        {SLURM "SLURM_PROCID=2 PMI_SIZE=3 PMI_RANK=2", 2, 3},
        /* mpirun within a step, and a batch script, which is no step. */
        {SLURM OPEN_MPI "SLURM_PROCID=1 OMPI_COMM_WORLD_RANK=3", 3, 4},
        {SLURM "SLURM_PROCID=1 OMPI_COMM_WORLD_SIZE=1 OMPI_COMM_WORLD_RANK=0", 0, 1},
        {"SLURM_JOB_ID=12 SLURM_NTASKS=3 SLURM_PROCID=0", 0, 1},
        {SLURM "SLURM_PROCID=-1", 0, 1},
        {SLURM "SLURM_PROCID=two", 0, 1},
        {SLURM "SLURM_PROCID=99999999999", 0, 1},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(rows); i++) {
        int rank = identify(&scratch->launch, rows[i].variables);
        if (rank != rows[i].rank || scratch->launch.task_count != rows[i].task_count)
            fail_msg("%s: rank %d of %d", rows[i].variables, rank, scratch->launch.task_count);
    }
}

static void only_tasks_of_one_launch_share_an_id(void **state)
{
    struct scratch *scratch = *state;
    static const struct {
        const char *one, *other;
        bool is_same;
    } rows[] = {
        {"", "", false},
        {OPEN_MPI "OMPI_COMM_WORLD_RANK=0", OPEN_MPI "OMPI_COMM_WORLD_RANK=1", true},
        {OPEN_MPI "OMPI_COMM_WORLD_RANK=0", OPEN_MPI "OMPI_COMM_WORLD_RANK=0 PMIX_NAMESPACE=8", false},
        {OPEN_MPI "OMPI_COMM_WORLD_RANK=0 OMPI_MCA_orte_hnp_uri=a",
         OPEN_MPI "OMPI_COMM_WORLD_RANK=0 OMPI_MCA_orte_hnp_uri=b", false},
        {SLURM "SLURM_PROCID=0", SLURM "SLURM_PROCID=1", true},
        {SLURM "SLURM_PROCID=0", SLURM "SLURM_PROCID=0 SLURM_STEP_ID=4", false},
        {SLURM "SLURM_PROCID=0", SLURM "SLURM_PROCID=0 SLURM_RESTART_COUNT=1", false},
        {SLURM "SLURM_PROCID=0", SLURM "SLURM_PROCID=0 SLURM_STEP_ID=31 SLURM_JOB_ID=2", false},
        {SLURM "SLURM_PROCID=0 SLURM_STEP_NUM_TASKS=1", SLURM "SLURM_PROCID=0 SLURM_STEP_NUM_TASKS=1", false},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(rows); i++) {
        identify(&scratch->launch, rows[i].one);
        g_autofree char *id = g_strdup(scratch->launch.id);
        g_autofree char *socket = g_strdup(scratch->launch.socket);
        identify(&scratch->launch, rows[i].other);
        if ((strcmp(id, scratch->launch.id) == 0) != rows[i].is_same)
            fail_msg("'%s' against '%s'", rows[i].one, rows[i].other);
        /* Others can guess a job's number, so the socket must not follow from it. */
        assert_string_not_equal(socket, scratch->launch.socket);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(settings_survive_any_bytes, set_up, tear_down),
        cmocka_unit_test_setup_teardown(truncated_settings_are_an_error, set_up, tear_down),
        cmocka_unit_test_setup_teardown(an_earlier_run_is_left_alone, set_up, tear_down),
        cmocka_unit_test_setup_teardown(a_folder_is_taken_only_if_it_is_empty, set_up, tear_down),
        cmocka_unit_test_setup_teardown(tasks_join_the_first_and_each_rank_comes_once, set_up, tear_down),
        cmocka_unit_test_setup_teardown(launchers_give_rank_and_size, set_up, tear_down),
        cmocka_unit_test_setup_teardown(only_tasks_of_one_launch_share_an_id, set_up, tear_down),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
