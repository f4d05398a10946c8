/*
 * A launch: one `sonde run`, or all that a launcher starts at once. Its settings are in the file `launch` of the run's
 * folder, where every host's monitor reads them.
 */
#ifndef SONDE_MONITOR_LAUNCH_H
#define SONDE_MONITOR_LAUNCH_H

#include "select/selection.h"
#include "store/writer.h"

#include <glib.h>
#include <stdbool.h>

struct launch {
    char *id;
    char *socket; /* the monitors' abstract socket */
    char **command;
    char *directory;
    double budget_pct; /* negative: off */
    char *policy;
    char **counters; /* the events of --counters; may be NULL */
    gboolean takes_samples, traces;
    int task_count;
    struct network_change network;
    int tuning;      /* enum tuning_mode */
    char *decisions; /* the text of the frozen ones; may be NULL before it is stored */
    struct selection_patterns patterns;
};

void launch_clear(struct launch *launch);

/*
 * Fills in `id`, `socket` and `task_count` from the launcher that started this process, if one did. Returns this
 * task's rank, which is 0 without a launcher.
 */
int launch_identify(struct launch *launch);

/* The NAME=VALUE by which launchers have told this task its rank and their size. The caller frees them. */
char **launch_task_settings(void);

/*
 * Creates the run's FOLDER and stores LAUNCH in it, or joins it if another task of the same launch has; `socket` is
 * then that task's. Fails with G_FILE_ERROR_EXIST, and changes nothing, if FOLDER holds anything else.
 */
bool launch_claim(struct launch *launch, int rank, const char *folder, GError **error);

bool launch_load(struct launch *launch, const char *folder, GError **error);

/* Adds the rows with which every file of a run begins. */
void launch_describe(const struct launch *launch, int64_t start_unix_ns, struct batch *batch);

/* The file or folder at RELATIVE in sonde's installation, found from the running executable. The caller frees it. */
char *installed_path(const char *relative);

#endif
