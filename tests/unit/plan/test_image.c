/* Facts, names, debug files and damaged input. */
#include "fixture.h"

#include "plan/inspect.h"

#include <elf.h>
#include <fcntl.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

static void states_the_facts(void **state G_GNUC_UNUSED)
{
    struct image *image = fixture_open(FIXTURE("hazards"));
    const struct image_facts *facts = image_facts(image);
    uint32_t start = fixture_function(image, "plain")->start;

    assert_string_equal(facts->soname, "libhazards.so.1");
    assert_true(g_strv_contains(facts->needed, "libc.so.6"));
    assert_int_equal(strlen(facts->build_id), 2 * facts->identity.build_id_size);
    assert_true(facts->identity.build_id_size > 0 && facts->identity.dynamic_address > 0);
    assert_int_equal(facts->identity.segment_count, 1);
    assert_in_range(start, facts->identity.segments[0].start, facts->identity.segments[0].end);
    assert_int_equal(facts->identity.segments[0].protection, PROT_READ | PROT_EXEC);
    assert_null(facts->refusal);
    assert_false(facts->is_stripped);
    assert_int_equal(facts->unwinder, UNWINDER_NONE);
    assert_int_equal(image_function_at(image, start + 1), fixture_find(image, "plain"));
    assert_int_equal(image_function_at(image, start - 1 + (UINT64_C(1) << 32)), IMAGE_NO_FUNCTION);
    image_close(image);

    image = fixture_open(fixture_library("libgcc_s.so.1"));
    assert_int_equal(image_facts(image)->unwinder, UNWINDER_GCC);
    image_close(image);
}

static void puts_the_expected_name_first(void **state G_GNUC_UNUSED)
{
    struct image *named = fixture_open(FIXTURE("hazards")), *stripped = fixture_open(FIXTURE("hazards.stripped"));
    assert_string_equal(image_function_name(named, fixture_find(named, "PMPI_Send"), 0), "MPI_Send");
    assert_int_equal(fixture_function(named, "PMPI_Send")->name_count, 3);

    assert_string_equal(image_function_name(named, fixture_find(named, "implementation"), 0), "chosen");
    assert_int_equal(fixture_function(named, "resolver")->name_count, 1);
    assert_ptr_equal(fixture_twin(named, stripped, "implementation"), fixture_function(stripped, "chosen"));
    assert_true(fixture_function(stripped, "chosen")->flags & FUNCTION_EXPORTED);
    assert_int_equal(fixture_twin(named, stripped, "resolver")->name_count, 0);
    image_close(named);
    image_close(stripped);
}

static void opens_the_vdso(void **state G_GNUC_UNUSED)
{
    if (getauxval(AT_SYSINFO_EHDR) == 0) {
        print_message("this process has no vDSO, as under an emulator\n");
        skip();
    }
    struct image *image = image_open_vdso(NULL);
    assert_non_null(image);
    if (fixture_find(image, "__kernel_clock_gettime") == IMAGE_NO_FUNCTION) /* AArch64's has no other name */
        assert_string_equal(image_function_name(image, fixture_find(image, "__vdso_clock_gettime"), 0),
                            "clock_gettime");
    image_close(image);
}

static bool has_local_names(const char *path)
{
    struct image *image = fixture_open(path);
    bool has_names = fixture_find(image, "through_pointer") != IMAGE_NO_FUNCTION;
    assert_int_equal(image_facts(image)->is_stripped, !has_names);
    image_close(image);
    return has_names;
}

static void uses_only_a_matching_debug_file(void **state)
{
    /* One build has a build ID, and the other only the link's checksum. */
    static const char *const builds[][3] = {
        {FIXTURE("program.linked"), FIXTURE("program.debug"), "program.debug"},
        {FIXTURE("program_O0.linked"), FIXTURE("program_O0.debug"), "program_O0.debug"},
    };
    g_autofree char *hidden = g_build_filename(*state, ".debug", NULL);
    assert_int_equal(mkdir(hidden, S_IRWXU), 0);

    for (size_t i = 0; i < G_N_ELEMENTS(builds); i++) {
        g_autofree char *path = folder_copy(*state, builds[i][0], "program");
        assert_false(has_local_names(path));
        g_free(folder_copy(*state, builds[1 - i][1], builds[i][2]));
        assert_false(has_local_names(path));
        g_free(folder_copy(hidden, builds[i][1], builds[i][2]));
        assert_true(has_local_names(path));

        int fd = open(path, O_RDONLY);
        g_autofree char *link = g_strdup_printf("/proc/self/fd/%d", fd);
        assert_true(has_local_names(link));
        close(fd);
    }
}

static void says_why_it_cannot_open(void **state)
{
    g_autofree char *missing = g_build_filename(*state, "missing", NULL);
    g_autofree char *pipe = g_build_filename(*state, "pipe", NULL);
    const char *paths[] = {missing, pipe, *state, TEST_SOURCE_DIR "/CMakeLists.txt"};
    assert_int_equal(mkfifo(pipe, S_IRUSR), 0);

    for (size_t i = 0; i < G_N_ELEMENTS(paths); i++) {
        g_autoptr(GError) error = NULL;
        assert_null(image_open(paths[i], NULL, &error));
        assert_non_null(strstr(error->message, paths[i]));
    }
}

static struct image *open_bytes(const char *folder, const char *bytes, size_t size)
{
    g_autofree char *path = g_build_filename(folder, "damaged", NULL);
    g_autoptr(GError) error = NULL;
    int fd = open(path, O_WRONLY | O_CREAT, S_IRUSR | S_IWUSR);
    assert_int_equal(write(fd, bytes, size), size);
    close(fd);
    struct image *image = image_open(path, NULL, &error);
    assert_true(!image != !error);
    unlink(path);
    return image;
}

static void rejects_a_truncated_file(void **state)
{
    g_autofree char *bytes = NULL;
    size_t size;
    assert_true(g_file_get_contents(FIXTURE("hazards"), &bytes, &size, NULL));
    for (size_t kept = 0; kept < size; kept += 61)
        assert_null(open_bytes(*state, bytes, kept));
}

static void lists_functions_without_section_headers(void **state)
{
    g_autofree char *bytes = NULL;
    size_t size;
    assert_true(g_file_get_contents(FIXTURE("hazards"), &bytes, &size, NULL));
    memset(bytes + offsetof(Elf64_Ehdr, e_shoff), 0, sizeof(Elf64_Off));

    struct image *named = fixture_open(FIXTURE("hazards")), *image = open_bytes(*state, bytes, size);
    assert_int_equal(fixture_twin(named, image, "plain")->refusal, REFUSAL_MODULE);
    image_close(named);
    image_close(image);
}

static void inspect_everything(const struct image *image)
{
    static const uint8_t zeros[64];
    struct inspector *inspector = inspector_new(image);
    uint32_t count;
    const struct image_function *functions = image_functions(image, &count);
    for (uint32_t i = 0; i < count; i++) {
        struct unwind_frame frame = {0};
        g_free(inspector_hint(inspector, i));
        assert_false(inspector_unwind(inspector, (uint64_t)functions[i].start + functions[i].size - 1,
                                      &(struct unwind_stack){0, zeros, sizeof(zeros)}, &frame));
    }
    inspector_free(inspector);
}

static void survives_random_damage(void **state)
{
    static const char *const paths[] = {FIXTURE("hazards"), FIXTURE("program_fixed"), FIXTURE("program.linked")};
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    unsigned opened = 0;

    for (int round = 0; round < 3000; round++) {
        g_autofree char *bytes = NULL;
        size_t size;
        assert_true(g_file_get_contents(paths[round % G_N_ELEMENTS(paths)], &bytes, &size, NULL));
        for (int hits = 0; hits < 1 + round % 40;) {
            char *victim = bytes + g_rand_int_range(random, 1, (int)size);
            if (victim[0] || victim[-1]) { /* most of a small file is padding */
                *victim = (char)(g_rand_boolean(random) ? g_rand_int(random) : 0xff);
                hits++;
            }
        }
        struct image *image = open_bytes(*state, bytes, size);
        if (image)
            inspect_everything(image);
        opened += image != NULL;
        image_close(image);
    }
    assert_true(opened > 100);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(states_the_facts),
        cmocka_unit_test(puts_the_expected_name_first),
        cmocka_unit_test(opens_the_vdso),
        cmocka_unit_test_setup_teardown(uses_only_a_matching_debug_file, folder_setup, folder_teardown),
        cmocka_unit_test_setup_teardown(says_why_it_cannot_open, folder_setup, folder_teardown),
        cmocka_unit_test_setup_teardown(rejects_a_truncated_file, folder_setup, folder_teardown),
        cmocka_unit_test_setup_teardown(lists_functions_without_section_headers, folder_setup, folder_teardown),
        cmocka_unit_test_setup_teardown(survives_random_damage, folder_setup, folder_teardown),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
