/*
 * The readers that are fuzzed. A target takes any bytes, and aborts if a property does not hold. libfuzzer.c searches
 * for such bytes, and seeded.c tries a fixed sample of them.
 */
#ifndef SONDE_TESTS_FUZZ_TARGET_H
#define SONDE_TESTS_FUZZ_TARGET_H

#include <glib.h>
#include <stdbool.h>

struct fuzz_target {
    const char *name;
    /* Adds sound inputs, as GString. */
    void (*add_seeds)(GPtrArray *seeds);
    /* Whether the reader made anything of INPUT. */
    bool (*take)(const GString *input);
};

extern const struct fuzz_target target_file, target_rows, target_projections, target_statistics, target_quantity,
    target_machine, target_plan;

/* Ends the program if there is none of that name. It also makes an empty folder the current one. */
const struct fuzz_target *target_begin(const char *name);

/* The caller frees them. */
GPtrArray *target_seeds(const struct fuzz_target *target);

/* Empties the current folder first. */
bool target_take(const struct fuzz_target *target, const GString *input);

GString *read_whole(const char *path);
void write_whole(const char *path, const char *bytes, size_t size);

/* One change of the kinds that break readers: an extreme number, a line lost or repeated, a wrong byte. */
void mutate(GString *input, GRand *random);

/* Feeds TARGET with inputs of absurd size and depth. */
void take_extremes(const struct fuzz_target *target);

/* Does with RUN all that the commands do. False if it does not open. */
bool use_run(const char *run);

#endif
