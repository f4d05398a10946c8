/* Paths, hashes and copies of files and whole folders. */
#ifndef SONDE_EXPERIMENT_FILES_H
#define SONDE_EXPERIMENT_FILES_H

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

/* PATH without "./", doubled slashes and a last one. The caller frees what these return. */
char *files_clean_path(const char *path);

/* PATH from BASE, with "~/" as the home folder. */
char *files_absolute(const char *base, const char *path);

/* Whether the clean PATH is relative and names something below where it starts. */
bool files_is_inside(const char *path);

/* What follows FOLDER in PATH: "" if they are the same, and NULL if PATH is elsewhere. */
const char *files_below(const char *folder, const char *path);

/* The same with links resolved, as far as PATH exists. */
bool files_really_below(const char *folder, const char *path);

/* The SHA-256 of a file; or of a folder's names and files, without any experiment within it. NULL on failure. */
char *files_hash(const char *path, int64_t *bytes, GError **error);

/* Whether PATH is, or is a folder that holds, a symbolic link. */
bool files_has_link(const char *path);
bool files_is_binary(const char *path);

/* Copies what files_hash() covers. TO must not exist. */
bool files_copy(const char *from, const char *to, GError **error);

/* Makes the folders between ROOT and ROOT/NAME. It fails rather than pass through a link. */
bool files_make_parents(const char *root, const char *name, GError **error);

/* Removes a file or a whole folder, following no link. */
void files_remove(const char *path);

/* Changes whenever the file at PATH, or one in that folder, does; 0 if there is none. */
uint64_t files_stamp(const char *path);

/* Replaces the file at once, and makes sure that it is on the disk. */
bool files_write(const char *path, const char *bytes, size_t size, GError **error);

#endif
