/* Rows of RFC 4180 text, in which names stay text for a spreadsheet. */
#ifndef SONDE_RENDER_CSV_H
#define SONDE_RENDER_CSV_H

#include <glib.h>
#include <stdio.h>

/* Adds a cell. TEXT is UTF-8. */
void csv_put_text(GString *row, const char *text);

/* Writes ROW and empties it. */
void csv_end_row(FILE *out, GString *row);

#endif
