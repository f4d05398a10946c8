/* The decisions of the places. The scenarios run trials in them. */
#include "experiment/place_backend.h"

#include <fcntl.h>
#include <glib/gstdio.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdlib.h>
#include <unistd.h>

#include <cmocka.h>

static void test_a_job_is_as_large_as_its_launcher_asks(void **state G_GNUC_UNUSED)
{
    static const struct {
        const char *command;
        bool has_launcher;
        unsigned tasks;
    } rows[] = {
        {"./app -n 100", false, 0},
        {"./not-mpirun -n 100", false, 0},
        {"mpirun -np 4 ./app -n 100", true, 4},
        {"/opt/mpi/bin/mpiexec.hydra -genv A b -n 8 ./app", true, 8},
        {"mpirun --oversubscribe ./app -n 100", true, 0},
        {"mpirun --oversubscribe sh -n 100", true, 0},
        {"mpirun -n 2 ./ocean : -n 3 ./air", true, 5},
        {"env A=b srun -n16 ./app", true, 16},
        {"sh -c 'cd x && srun --ntasks=6 ./app'", true, 6},
        {"mpirun -np", true, 0},
        {"mpirun -np -3 ./app", true, 0},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(rows); i++) {
        g_auto(GStrv) command = NULL;
        assert_true(g_shell_parse_argv(rows[i].command, NULL, &command, NULL));
        struct place_shape shape = place_shape_of(command, (char *[]){"OMP_NUM_THREADS=3,2", NULL});
        if (shape.has_launcher != rows[i].has_launcher || shape.tasks != rows[i].tasks || shape.threads != 3)
            fail_msg("%s: %u tasks of %u threads", rows[i].command, shape.tasks, shape.threads);
    }
}

static int enter_folder(void **state)
{
    g_autofree char *folder = g_dir_make_tmp("sonde-places.XXXXXX", NULL);
    *state = realpath(folder, NULL);
    return chdir(*state);
}

static int remove_folder(void **state)
{
    g_free(place_ask(place_words("rm", "-r", *state, NULL), NULL));
    free(*state);
    return chdir("/");
}

static void test_the_vendor_is_that_of_the_devices(void **state)
{
    assert_string_equal(place_gpu_vendor(*state), "none");
    assert_true(g_file_set_contents("kfd", "", 0, NULL));
    assert_string_equal(place_gpu_vendor(*state), "amd");
    assert_true(g_file_set_contents("nvidiactl", "", 0, NULL)); /* beside a processor's own graphics */
    assert_string_equal(place_gpu_vendor(*state), "nvidia");
}

static void test_a_container_sees_what_it_needs_and_keeps_its_system(void **state)
{
    static const char *const folders[] = {"work/deep", "work2", "trial", "data", "bin", "private"};
    for (size_t i = 0; i < G_N_ELEMENTS(folders); i++)
        assert_int_equal(g_mkdir_with_parents(folders[i], 0700), 0);
    assert_int_equal(symlink("../data", "work/link"), 0);
    assert_int_equal(close(g_creat("bin/app", 0700)), 0);
    g_autofree char *work = g_strconcat(*state, "/work", NULL), *run = g_strconcat(*state, "/trial/run", NULL);
    const struct place_trial trial = {.directory = work,
                                      .run = run,
                                      .command = (char *[]){"/bin/sh", "../bin/app", "../private", NULL},
                                      .paths = (char *[]){"deep", "link", "../work2", "gone", "/", "/usr/lib", NULL}};
    g_autoptr(GPtrArray) mounts = place_container_mounts(&trial, (char *[]){"/etc", NULL});
    g_autoptr(GString) found = g_string_new(NULL);
    for (guint i = 0; i < mounts->len; i++) {
        const char *path = mounts->pdata[i];
        g_string_append_printf(found, " %s", path + (g_str_has_prefix(path, *state) ? strlen(*state) + 1 : 0));
    }
    assert_string_equal(found->str, " work trial data work2 bin/app /etc");
}

static void test_mounts_are_quoted_as_csv(void **state G_GNUC_UNUSED)
{
    g_autoptr(GPtrArray) words = place_words(NULL, NULL), mounts = place_words("/a b:c", "/a,ro\"", NULL);
    place_add_mounts(words, mounts);
    assert_string_equal(words->pdata[0], "--mount=type=bind,source=/a b:c,destination=/a b:c");
    assert_string_equal(words->pdata[1], "--mount=type=bind,\"source=/a,ro\"\"\",\"destination=/a,ro\"\"\"");
}

static void test_a_recorded_image_is_pinned_unless_another_is_named(void **state G_GNUC_UNUSED)
{
    static const struct {
        const char *name, *image, *pinned;
        bool takes_options;
    } rows[] = {
        {NULL, NULL, "sha256:1", true},   {"podman", "app", "sha256:1", false}, {"docker", NULL, "sha256:1", false},
        {"docker", "other", NULL, false}, {"local", NULL, NULL, false},         {"sbatch", NULL, NULL, false},
    };
    json_auto_t *recorded =
        json_pack("{ss ss ss s[si]}", "name", "docker", "image", "app", "image_id", "sha256:1", "options", "-x", 1);
    for (size_t i = 0; i < G_N_ELEMENTS(rows); i++) {
        struct place_request request = {.name = g_strdup(rows[i].name), .image = g_strdup(rows[i].image)};
        place_request_from_json(&request, recorded);
        assert_int_equal(g_strcmp0(request.image_id, rows[i].pinned), 0);
        assert_int_equal(request.options != NULL, rows[i].takes_options);
        place_request_clear(&request);
    }
}

/* Returns what the engine was asked, or NULL. */
static char *abandon(const char *folder, const char *note)
{
    assert_true(g_file_set_contents("docker", "#!/bin/sh\necho \"$@\" >asked\n", -1, NULL));
    assert_int_equal(g_chmod("docker", 0700), 0);
    assert_true(g_file_set_contents("job", note, -1, NULL));
    g_autofree char *path = g_strdup(g_getenv("PATH"));
    g_setenv("PATH", folder, TRUE);
    place_abandon(folder);
    g_setenv("PATH", path, TRUE);
    char *asked = NULL;
    g_file_get_contents("asked", &asked, NULL, NULL);
    return asked;
}

static void test_only_a_container_of_sondes_is_abandoned(void **state)
{
    assert_null(abandon(*state, "docker database\n"));
    assert_null(abandon(*state, "docker sonde-viewer\n"));
    assert_null(abandon(*state, ""));
    g_autofree char *asked = abandon(*state, "docker sonde-0f8fad5b-d9cb-469f-a165-70867728950e\n");
    assert_string_equal(asked, "rm --force sonde-0f8fad5b-d9cb-469f-a165-70867728950e\n");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_a_job_is_as_large_as_its_launcher_asks),
        cmocka_unit_test_setup_teardown(test_the_vendor_is_that_of_the_devices, enter_folder, remove_folder),
        cmocka_unit_test_setup_teardown(test_a_container_sees_what_it_needs_and_keeps_its_system, enter_folder,
                                        remove_folder),
        cmocka_unit_test(test_mounts_are_quoted_as_csv),
        cmocka_unit_test(test_a_recorded_image_is_pinned_unless_another_is_named),
        cmocka_unit_test_setup_teardown(test_only_a_container_of_sondes_is_abandoned, enter_folder, remove_folder),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
