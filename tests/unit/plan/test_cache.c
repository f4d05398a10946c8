/* When a cached plan is used, and when it must not be. */
#include "fixture.h"

#include "plan/checksum.h"
#include "plan/flat.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

static bool opens_cached(const char *path, const char *folder)
{
    struct image *image = image_open(path, folder, NULL);
    assert_non_null(image);
    bool was_cached = image_was_cached(image);
    image_close(image);
    return was_cached;
}

/* Plans a fixture into the empty FOLDER, and returns the path of its entry. */
static char *store_one(const char *folder)
{
    assert_false(opens_cached(FIXTURE("hazards"), folder));
    g_autoptr(GDir) listing = g_dir_open(folder, 0, NULL);
    for (const char *name; (name = g_dir_read_name(listing));)
        if (g_str_has_suffix(name, ".plan"))
            return g_build_filename(folder, name, NULL);
    fail_msg("nothing was stored");
    return NULL;
}

static void overwrite(const char *path, const char *bytes, size_t size)
{
    int fd = open(path, O_WRONLY | O_TRUNC);
    assert_int_equal(write(fd, bytes, size), size);
    close(fd);
}

static void gives_back_the_same_plan(void **state)
{
    const char *paths[] = {FIXTURE("hazards"), fixture_library("libc.so.6")};
    for (size_t i = 0; i < G_N_ELEMENTS(paths); i++) {
        struct image *planned = image_open(paths[i], *state, NULL), *cached = image_open(paths[i], *state, NULL);
        uint32_t count, cached_count;
        const struct image_function *functions = image_functions(planned, &count);
        assert_false(image_was_cached(planned));
        assert_true(image_was_cached(cached));
        assert_memory_equal(functions, image_functions(cached, &cached_count), count * sizeof(*functions));
        assert_int_equal(count, cached_count);
        assert_string_equal(image_facts(planned)->soname, image_facts(cached)->soname);
        image_close(planned);
        image_close(cached);
    }
}

static void keeps_an_outline_apart(void **state)
{
    struct image *outline = image_open_outline(FIXTURE("hazards"), *state, NULL);
    struct image *image = image_open(FIXTURE("hazards"), *state, NULL);
    assert_false(image_was_cached(image));
    uint32_t count, outline_count;
    const struct image_function *functions = image_functions(image, &count);
    const struct image_function *outlined = image_functions(outline, &outline_count);
    assert_int_equal(count, outline_count);
    for (uint32_t i = 0; i < count; i++) {
        assert_int_equal(functions[i].start, outlined[i].start);
        assert_null(image_function_site(outline, i, NULL));
    }
    image_close(outline);
    image_close(image);
}

static void notices_a_new_build_or_debug_file(void **state)
{
    g_autofree char *path = folder_copy(*state, FIXTURE("program_O0.linked"), "program");
    assert_false(opens_cached(path, *state));
    assert_true(opens_cached(path, *state));
    g_free(folder_copy(*state, FIXTURE("program_O0.debug"), "program_O0.debug"));
    assert_false(opens_cached(path, *state));
    assert_true(opens_cached(path, *state));
    g_free(folder_copy(*state, FIXTURE("program.linked"), "program"));
    assert_false(opens_cached(path, *state));
    assert_int_equal(utimensat(AT_FDCWD, path, (struct timespec[]){{1, 0}, {1, 0}}, 0), 0);
    assert_false(opens_cached(path, *state));
}

static void replaces_a_damaged_entry(void **state)
{
    g_autofree char *entry = store_one(*state), *bytes = NULL;
    size_t size;
    assert_true(g_file_get_contents(entry, &bytes, &size, NULL));

    for (size_t at = 0; at < size; at += 97) {
        bytes[at] ^= 1;
        overwrite(entry, bytes, size);
        assert_false(opens_cached(FIXTURE("hazards"), *state));
        bytes[at] ^= 1;
        overwrite(entry, bytes, at);
        assert_false(opens_cached(FIXTURE("hazards"), *state));
        assert_true(opens_cached(FIXTURE("hazards"), *state));
    }
}

static void checks_bounds_behind_a_right_checksum(void **state)
{
    g_autofree char *entry = store_one(*state), *bytes = NULL;
    size_t size;
    assert_true(g_file_get_contents(entry, &bytes, &size, NULL));
    struct flat_header *header = (struct flat_header *)bytes;

    for (uint32_t offset = 0; offset < 2; offset++) {
        ((struct order_site *)(header + 1))->code_offset = offset * header->code_size;
        header->checksum = checksum_fast(&header->key, size - sizeof(header->checksum));
        overwrite(entry, bytes, size);
        assert_int_equal(opens_cached(FIXTURE("hazards"), *state), offset == 0);
    }
}

static void distrusts_what_others_could_write(void **state)
{
    g_autofree char *entry = store_one(*state), *moved = g_strconcat(entry, "-moved", NULL);
    struct stat status;
    assert_int_equal(stat(entry, &status), 0);
    assert_int_equal(status.st_mode & 0777, 0600);

    assert_int_equal(chmod(entry, 0620), 0);
    assert_false(opens_cached(FIXTURE("hazards"), *state));
    assert_int_equal(rename(entry, moved), 0);
    assert_int_equal(symlink(moved, entry), 0);
    assert_false(opens_cached(FIXTURE("hazards"), *state));
    assert_true(opens_cached(FIXTURE("hazards"), *state));

    assert_int_equal(chmod(*state, 0707), 0);
    assert_false(opens_cached(FIXTURE("hazards"), *state));
    assert_int_equal(unlink(entry), 0);
    assert_false(opens_cached(FIXTURE("hazards"), *state));
    assert_false(g_file_test(entry, G_FILE_TEST_EXISTS));
}

static void distrusts_another_owner(void **state)
{
    char *path = store_one(*state);
    if (chown(path, 12345, 12345) != 0) {
        g_free(path);
        print_message("skipped: only root can give a file away, and only where there are other users\n");
        skip();
    }
    g_free(path);
    assert_false(opens_cached(FIXTURE("hazards"), *state));
    assert_int_equal(chown(*state, 12345, 12345), 0);
    assert_false(opens_cached(FIXTURE("hazards"), *state));
}

static void locates_a_private_folder(void **state)
{
    g_autofree char *wanted = g_build_filename(*state, "a", "b", NULL);
    g_autoptr(GError) error = NULL;
    struct stat status;
    g_setenv("SONDE_CACHE_DIR", wanted, TRUE);

    g_autofree char *folder = image_cache_locate(NULL);
    assert_string_equal(folder, wanted);
    assert_int_equal(stat(folder, &status), 0);
    assert_int_equal(status.st_mode & 0777, 0700);
    assert_int_equal(chmod(folder, 0770), 0);
    assert_null(image_cache_locate(&error));
    assert_non_null(strstr(error->message, "another user"));
}

static void prunes_only_its_own_old_entries(void **state)
{
    g_autofree char *old = folder_copy(*state, FIXTURE("go"), "0123456789abcdef.plan");
    g_autofree char *recent = folder_copy(*state, FIXTURE("go"), "fedcba9876543210.plan");
    g_autofree char *huge = folder_copy(*state, FIXTURE("go"), "1111111111111111.plan");
    g_autofree char *foreign = folder_copy(*state, FIXTURE("go"), "notes.plan");
    const struct timespec long_ago[] = {{1, 0}, {1, 0}};
    assert_int_equal(utimensat(AT_FDCWD, old, long_ago, 0), 0);
    assert_int_equal(utimensat(AT_FDCWD, foreign, long_ago, 0), 0);
    assert_int_equal(truncate(huge, 1 << 30), 0);

    assert_false(opens_cached(FIXTURE("hazards"), *state));
    assert_false(g_file_test(old, G_FILE_TEST_EXISTS));
    assert_false(g_file_test(huge, G_FILE_TEST_EXISTS));
    assert_true(g_file_test(recent, G_FILE_TEST_EXISTS));
    assert_true(g_file_test(foreign, G_FILE_TEST_EXISTS));
}

#define IN_FOLDER(test) cmocka_unit_test_setup_teardown(test, folder_setup, folder_teardown)

int main(void)
{
    const struct CMUnitTest tests[] = {
        IN_FOLDER(gives_back_the_same_plan),
        IN_FOLDER(keeps_an_outline_apart),
        IN_FOLDER(notices_a_new_build_or_debug_file),
        IN_FOLDER(replaces_a_damaged_entry),
        IN_FOLDER(checks_bounds_behind_a_right_checksum),
        IN_FOLDER(distrusts_what_others_could_write),
        IN_FOLDER(distrusts_another_owner),
        IN_FOLDER(locates_a_private_folder),
        IN_FOLDER(prunes_only_its_own_old_entries),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
