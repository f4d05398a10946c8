/* The files of a working folder that a trial opens, so that an input which no command names is known all the same. */
#ifndef SONDE_EXPERIMENT_OPENED_H
#define SONDE_EXPERIMENT_OPENED_H

#include "experiment/experiment.h"

struct opened_watch;

/* Watches FOLDER and the nearest folders within it, but no experiment and no hidden one. NULL if it can't. */
struct opened_watch *opened_watch(const char *folder);

/*
 * Frees WATCH. Returns the set of names, relative to the folder, of the files that were opened and
 * are unchanged, and of the folders in which one was written. Any process of this host may have done so.
 */
GHashTable *opened_take(struct opened_watch *watch);

/*
 * Describes NAME, which is within BASE. It is copied into the experiment's FOLDER unless that is NULL, or it is hidden,
 * private, or larger than *ROOM_BYTES, from which its size is taken. NULL if it can't be read.
 */
struct experiment_file *opened_describe(const char *base, const char *name, const char *folder, int64_t *room_bytes);

/* The folder NAME, into which trials write. */
struct experiment_file *opened_folder(const char *base, const char *name);

#endif
