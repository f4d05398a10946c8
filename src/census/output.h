/* An answer as text, JSON or CSV. */
#ifndef SONDE_CENSUS_OUTPUT_H
#define SONDE_CENSUS_OUTPUT_H

#include "census/answer.h"
#include "census/load.h"
#include "render/render.h"

#define SECONDS_PER_HOUR 3600.0

struct census_result {
    const struct census_question *question;
    const struct census_answer *answer;
    const struct load_report *load; /* NULL if nothing was loaded */
    const char *database;
};

void census_write_text(GString *out, const struct census_result *result, const struct style *style);
void census_write_json(FILE *out, const struct census_result *result);

/* The jobs if they are asked for, else all rankings as one table. */
void census_write_csv(FILE *out, const struct census_result *result);

/* In the order in which they are shown. */
extern const struct census_kind_words {
    enum census_kind kind;
    const char *one, *many;
} census_kind_words[KIND_COUNT];

extern const char *const census_state_names[STATE_COUNT];

/* The sizes that were seen, as in "m=300 n=128..200"; "" for anything but a shape. The caller frees it. */
char *census_describe_sizes(const struct ranked *ranked);

/* In UTC, as in 2024-05-17T09:30:00Z. The caller frees it. */
char *census_describe_moment(double unix_s);

#endif
