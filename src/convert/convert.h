/* Other tools' formats, in and out. docs/converting.md says what becomes of each record. */
#ifndef SONDE_CONVERT_CONVERT_H
#define SONDE_CONVERT_CONVERT_H

#include "trace/trace.h"

#include <stdio.h>

/*
 * Makes the run RUN from whatever PATH is: OTF2, Projections logs, or a text with the statistics that Charm++ prints,
 * which "-" reads from standard input. It fails as the importers below do.
 */
bool convert_import(const char *path, const char *run, GError **error);

/* PATH is the .sts file, a log, or their folder. What is wrong with a log is told in the run's warnings. */
bool convert_import_projections(const char *path, const char *run, GError **error);

/*
 * Makes the run RUN from the OTF2 archive at PATH, which is its anchor file or the folder of that. What is wrong with
 * the archive is told in the run's warnings. It fails, and leaves nothing, if none of it is usable or RUN exists.
 */
bool convert_import_otf2(const char *path, const char *run, GError **error);

/* For the importers: sets ERROR to "PATH: ..." and returns false. */
bool convert_refuse(const char *path, GError **error, const char *format, ...) G_GNUC_PRINTF(3, 4);

/* Writes the archive PATH/traces.otf2, or with PATH as its anchor if that ends in ".otf2". Nothing is overwritten. */
bool convert_export_otf2(const char *run, const struct trace_options *options, const char *path, GError **error);

/* Writes JSON in the Trace Event Format. It stops at the first error, which is left in OUT. */
void convert_export_perfetto(struct trace *trace, FILE *out);

#endif
