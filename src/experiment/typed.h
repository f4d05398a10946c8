/* Numbers, durations and names as people and programs write them. No locale matters. */
#ifndef SONDE_EXPERIMENT_TYPED_H
#define SONDE_EXPERIMENT_TYPED_H

#include <glib.h>
#include <stdbool.h>

/* A finite decimal number, perhaps with commas between thousands or Fortran's exponent: "1,234,567", "1.5D+03". */
bool typed_number(const char *text, double *number);

/* Up to a year: "90", "500ms", "10 min", "1h30m", or as Slurm has it "1:30:00" and "5:00". */
bool typed_duration(const char *text, double *seconds);

/* yes, true, on, 1 and their opposites. */
bool typed_switch(const char *text, bool *is_on);

/* The one of the COUNT WORDS that TEXT is most likely a slip for, or NULL. */
const char *typed_nearest(const char *text, const char *const *words, size_t count);

/* "did you mean X?" if one of the COUNT WORDS is near TEXT, else "there are A, B and C". The caller frees it. */
char *typed_suggestion(const char *text, const char *const *words, size_t count);

#endif
