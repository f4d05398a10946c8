/*
 * A target on its seeds, on the inputs in found/TARGET that once broke it, and on a fixed sample of changed seeds.
 *   usage: fuzz_seeded TARGET TRIALS
 */
#include "target.h"

#include <stdio.h>
#include <stdlib.h>

enum {
    CHANGES_MAX = 12
};

static void take_found(const struct fuzz_target *target)
{
    g_autofree char *folder = g_build_filename(TEST_SOURCE_DIR, "tests", "fuzz", "found", target->name, NULL);
    g_autoptr(GDir) entries = g_dir_open(folder, 0, NULL);
    for (const char *name; entries && (name = g_dir_read_name(entries));) {
        g_autofree char *path = g_build_filename(folder, name, NULL);
        g_autoptr(GString) input = read_whole(path);
        fprintf(stderr, "%s\n", path);
        target_take(target, input);
    }
}

int main(int argc, char **argv)
{
    const struct fuzz_target *target = target_begin(argc == 3 ? argv[1] : NULL);
    g_autoptr(GPtrArray) seeds = target_seeds(target);
    const guint seed_count = seeds->len;
    g_assert(seed_count > 0);
    for (guint i = 0; i < seed_count; i++)
        g_assert_true(target_take(target, seeds->pdata[i]));
    take_found(target);
    take_extremes(target);

    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    unsigned long trials = strtoul(argv[2], NULL, 10), taken = 0;
    for (unsigned long trial = 0; trial < trials; trial++) {
        const GString *seed = seeds->pdata[trial % seed_count];
        g_autoptr(GString) input = g_string_new_len(seed->str, (gssize)seed->len);
        for (int changes = g_rand_int_range(random, 1, g_rand_int_range(random, 2, CHANGES_MAX)); changes > 0;
             changes--)
            mutate(input, random);
        taken += target_take(target, input);
    }
    printf("%s: %lu of %lu changed inputs were still of use\n", target->name, taken, trials);
    return taken == 0; /* then only the first check was tested */
}
