/*
 * Reading one user's runs in other processes, side by side. Each has limits of time and memory, and under root only
 * that user's rights, so a run can neither stop the census nor lead it to another user's files.
 */
#ifndef SONDE_CENSUS_READERS_H
#define SONDE_CENSUS_READERS_H

#include "census/extract.h"

#include <sys/types.h>

struct readers;

/* For the COUNT folders NAMES in the folder SPOOL_FD, which all belong to OWNER. NAMES must outlast the result. */
struct readers *readers_new(int spool_fd, uid_t owner, const char *const *names, guint count);
void readers_free(struct readers *readers);

/* The next folder's extract, vetted; the caller frees it. Sets *BROKE if its reader died or was stopped. */
struct extract *readers_next(struct readers *readers, bool *broke);

#endif
