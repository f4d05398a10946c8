/* The files that a command names and leaves as they were, by which runs with different inputs can be told apart. */
#ifndef SONDE_SENSORS_INPUTS_H
#define SONDE_SENSORS_INPUTS_H

#include <glib.h>
#include <stdint.h>

/*
 * Keys and values in turn, of the facts `input.NAME`. Call it once COMMAND has ended: a file that has changed since
 * START_UNIX_NS is an output. The caller frees the result.
 */
GStrv inputs_describe(char *const *command, const char *directory, int64_t start_unix_ns);

#endif
