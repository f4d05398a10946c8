/* The files that an experiment depends on: finding and hashing them, keeping copies, and laying them out for a trial.
 */
#ifndef SONDE_EXPERIMENT_SUPPLIES_H
#define SONDE_EXPERIMENT_SUPPLIES_H

#include "experiment/description.h"

/* A file that a trial with a folder of its own finds there. */
struct need {
    char *target; /* within that folder */
    char *name;   /* of the experiment's file */
    int order;
};

struct supply_rules {
    const char *folder;                /* the new experiment's, absolute; it need not exist */
    const struct experiment *original; /* the one that is reproduced, or NULL */
    bool prefers_directory;            /* the description's folder comes before the original's copies */
    bool has_image;                    /* programs are found in a container */
};

/*
 * Fills the experiment's files, each recipe's needs, and `origins`: by name, the path that a copy is to be made from.
 * Where a trial would not find a file under the name that its command has, the command gets the file's path. It writes
 * nothing. Fails if an input, a path or a program is missing.
 */
bool supplies_gather(struct description *description, const struct supply_rules *rules, GError **error);

/* Where FOLDER keeps the copy of the file NAME. It is within FOLDER whatever NAME is. The caller frees it. */
char *supplies_kept_path(const char *folder, const char *name);

/* Makes the copies. */
bool supplies_keep(const struct description *description, const char *folder, GError **error);

/* Fills the empty folder WORK. Returns what supplies_withdraw() takes, or NULL. FOLDER is absolute. */
GPtrArray *supplies_lay_out(const struct experiment *experiment, const char *folder, const struct recipe *recipe,
                            const char *work, GError **error);

/* Removes what was laid out and is unchanged, so that only the trial's own files stay. Frees LAID. */
void supplies_withdraw(GPtrArray *all);

#endif
