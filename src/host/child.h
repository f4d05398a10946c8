/* Running a command so that neither it nor whoever started sonde can tell that sonde stands between them. */
#ifndef SONDE_HOST_CHILD_H
#define SONDE_HOST_CHILD_H

#include <glib.h>

/*
 * The file that the shell would execute for NAME. Returns NULL and sets errno to ENOENT if there is none, or to the
 * reason why it can't be executed.
 */
char *child_find_program(const char *name);

/*
 * Executes PATH with this process's descriptors, signal mask and dispositions, after calling BEFORE_EXEC, if any, in
 * the child. Passes on the signals that were sent to this process alone. Returns the wait status, or -1 with errno set
 * if PATH could not be executed. Signals stay blocked afterwards, so that the run can be closed in peace, and of the
 * inherited descriptors only stderr is left.
 */
int child_run(const char *path, char **arguments, char **environment, void (*before_exec)(const char *path, void *data),
              void *data);

/* Ends as WAIT_STATUS says: dies of the same signal, or returns the exit status. */
int child_imitate(int wait_status);

/* The words of COUNT lists, one after another, for g_strfreev(). A list may be NULL. */
char **child_join_words(char **const lists[], size_t count);

#endif
