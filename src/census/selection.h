/* The parts that a question is about. A part is what one application did in one run. */
#ifndef SONDE_CENSUS_SELECTION_H
#define SONDE_CENSUS_SELECTION_H

#include "census/answer.h"

struct chosen_part {
    int64_t id;
    guint job; /* counts from 1 */
    const char *facets[FACET_COUNT];
    struct amount time;
};

/* Of struct chosen_part, job by job. Fills in ANSWER's totals and jobs. Equal texts have the same address. */
GArray *census_choose_parts(struct database *database, const struct census_question *question,
                            struct census_answer *answer);

#endif
