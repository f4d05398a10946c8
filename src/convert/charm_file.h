/* The host files of a run that is made from what Charm++ wrote. Several may be written side by side. */
#ifndef SONDE_CONVERT_CHARM_FILE_H
#define SONDE_CONVERT_CHARM_FILE_H

#include "store/writer.h"

/* What all files of the run say alike. */
struct charm_run {
    const char *folder;
    struct launch_row launch;
    struct charm_row charm;
    int64_t start_unix_ns;
};

struct charm_file {
    struct writer *writer;
    struct batch *batch;
    int64_t start_ns, end_ns; /* of what it holds; the wrong way round while that is nothing */
    GError *error;            /* the first failure to write */
};

/* Makes the run's folder and its launch file. */
bool charm_run_create(const struct charm_run *run, GError **error);

bool charm_file_open(struct charm_file *file, const struct charm_run *run, const char *name, GError **error);

/* Appends the batch. */
void charm_file_append(struct charm_file *file);
void charm_file_note(struct charm_file *file, bool data_is_missing, const char *format, ...) G_GNUC_PRINTF(3, 4);
void charm_file_gap(struct charm_file *file, int64_t figures, bool times_only, const char *reason);

/* Fails if anything could not be written. */
bool charm_file_close(struct charm_file *file, GError **error);

#endif
