/* File names, as text. */
#ifndef SONDE_HOST_PATH_H
#define SONDE_HOST_PATH_H

/*
 * PATH from the root, without "." and ".." and doubled or final slashes. A relative one starts in FOLDER, or with NULL
 * in the current one. Links are not followed, and nothing need exist. GLib has this only from 2.58. Free the result.
 */
char *path_absolute(const char *path, const char *folder);

#endif
