/* Writing an experiment's folder. One process does at a time, and it may be killed at any moment. */
#ifndef SONDE_EXPERIMENT_JOURNAL_H
#define SONDE_EXPERIMENT_JOURNAL_H

#include "experiment/description.h"

struct journal {
    struct experiment *experiment; /* all that the folder holds, kept up to date */
    char *folder;                  /* absolute */
    int fd, lock_fd;
};

/*
 * Begins the experiment of DESCRIPTION in FOLDER, or takes up the one that is there. Fails if that is another one, if
 * a file that it depends on has changed, or if another process is writing it.
 */
struct journal *journal_open(const struct description *description, const char *folder, GError **error);
void journal_close(struct journal *journal);

/* Why STORED can't go on as DESCRIPTION, or NULL. The caller frees it. */
char *journal_obstacle(const struct experiment *stored, const struct description *description);

/* Appends {KEY: VALUE} and waits for the disk. Takes VALUE over. */
bool journal_append(struct journal *journal, const char *key, json_t *value, GError **error);

#endif
