#include "target.h"

#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum {
    OPEN_FOLDERS_MAX = 8
};

static const struct fuzz_target *const targets[] = {&target_file,       &target_rows,     &target_projections,
                                                    &target_statistics, &target_quantity, &target_machine,
                                                    &target_plan};
static char *scratch;

static int remove_below(const char *path, G_GNUC_UNUSED const struct stat *status, G_GNUC_UNUSED int type,
                        struct FTW *place)
{
    return place->level > 0 ? remove(path) : 0;
}

static void empty_scratch(void)
{
    g_assert_cmpint(nftw(scratch, remove_below, OPEN_FOLDERS_MAX, FTW_DEPTH | FTW_PHYS), ==, 0);
}

static void remove_scratch(void)
{
    empty_scratch();
    rmdir(scratch);
}

const struct fuzz_target *target_begin(const char *name)
{
    for (size_t i = 0; name && i < G_N_ELEMENTS(targets); i++) {
        if (!g_str_equal(targets[i]->name, name))
            continue;
        scratch = g_dir_make_tmp("sonde-fuzz.XXXXXX", NULL);
        g_assert_true(scratch && chdir(scratch) == 0 && atexit(remove_scratch) == 0);
        g_setenv("SONDE_CACHE_DIR", scratch, TRUE);
        g_log_set_always_fatal(G_LOG_LEVEL_CRITICAL | G_LOG_LEVEL_WARNING);
        return targets[i];
    }
    fprintf(stderr, "there is no target %s\n", name ? name : "named");
    exit(2);
}

static void free_seed(void *seed)
{
    g_string_free(seed, TRUE);
}

GPtrArray *target_seeds(const struct fuzz_target *target)
{
    GPtrArray *seeds = g_ptr_array_new_with_free_func(free_seed);
    target->add_seeds(seeds);
    return seeds;
}

bool target_take(const struct fuzz_target *target, const GString *input)
{
    empty_scratch();
    return target->take(input);
}

GString *read_whole(const char *path)
{
    g_autofree char *bytes = NULL;
    gsize size = 0;
    g_autoptr(GError) error = NULL;
    g_file_get_contents(path, &bytes, &size, &error);
    g_assert_no_error(error);
    return g_string_new_len(bytes, (gssize)size);
}

/* Not GLib's, which waits for the disk. */
void write_whole(const char *path, const char *bytes, size_t size)
{
    FILE *file = fopen(path, "we");
    g_assert_true(file && fwrite(bytes, 1, size, file) == size && fclose(file) == 0);
}
