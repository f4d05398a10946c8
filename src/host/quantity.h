/* Quantities as people type them: `20us`, `1.5 ms`, `100MB/s`, `200Gbit/s`, `64KiB`, `2%`, `4x`. */
#ifndef SONDE_HOST_QUANTITY_H
#define SONDE_HOST_QUANTITY_H

#include <glib.h>
#include <stdbool.h>

enum dimension {
    DIMENSION_TIME,      /* seconds, 0 to an hour */
    DIMENSION_BANDWIDTH, /* bytes a second, at least 1 */
    DIMENSION_SIZE,      /* bytes; the unit may be left out */
    DIMENSION_FRACTION,  /* `2%` and `2` are 0.02. A bare number below 1 could mean either, and is refused */
    DIMENSION_FACTOR,    /* above 0; the `x` may be left out */
};

/*
 * Fails with a message that says what is wrong and what to type. It does not repeat TEXT, so that the caller can say
 * where that came from: "--add-latency 20: %s". No locale matters.
 */
bool quantity_parse(const char *text, enum dimension dimension, double *value, GError **error);

/* To three digits, in a form that quantity_parse() takes: "31.4 us", "1.25 GB/s", "4x". The caller frees it. */
char *quantity_format(double value, enum dimension dimension);

#endif
