/* Holding a repetition against its original: what differs beforehand, and whether results and performance held. */
#ifndef SONDE_EXPERIMENT_REPRODUCTION_H
#define SONDE_EXPERIMENT_REPRODUCTION_H

#include "experiment/description.h"
#include "experiment/summary.h"

struct discrepancy {
    char *what, *then, *here;
    bool is_input; /* then it is no longer the same experiment */
};

struct survey {
    GPtrArray *discrepancies; /* struct discrepancy *: inputs first, then programs, libraries and the machine */
    GPtrArray *notes;         /* sentences */
    guint matches;            /* files whose hashes are as they were */
};

/* Reads and hashes, and runs nothing. The supplies of DESCRIPTION have been gathered. */
struct survey reproduction_survey(const struct experiment *original, const struct description *description,
                                  bool is_local);
void reproduction_add_discrepancy(struct survey *survey, const char *what, const char *then, const char *here,
                                  bool is_input);
void reproduction_survey_clear(struct survey *survey);

/* In both, the later outweighs the earlier. */
enum results_verdict {
    RESULTS_REPRODUCED,
    RESULTS_UNCHECKED,
    RESULTS_DIFFER,
};

enum performance_verdict {
    PERFORMANCE_REPRODUCED,
    PERFORMANCE_INCONCLUSIVE,
    PERFORMANCE_FASTER,
    PERFORMANCE_SLOWER,
};

struct repeated_variant {
    const struct variant_summary *then, *here; /* the first is NULL if the original has none with these values */
    enum results_verdict results;
    char *reason; /* unless the results are reproduced */
    enum performance_verdict performance;
    struct interval time_ratio, merit_ratio; /* here over then */
};

struct reproduction {
    struct summary *then, *here;
    const struct survey *survey;
    double tolerance;
    bool has_other_inputs;
    struct repeated_variant *variants; /* by the variants of `here` */
    enum results_verdict results;
    enum performance_verdict performance;
};

/* Reproduced if the whole interval of a ratio of times is within TOLERANCE of 1, and not if none of it is. */
enum performance_verdict reproduction_judge_ratio(struct interval ratio, double tolerance);

struct reproduction *reproduction_new(const struct experiment *original, const struct experiment *repetition,
                                      const GPtrArray *recipes, const struct survey *survey, double tolerance);
void reproduction_free(struct reproduction *reproduction);

void reproduction_survey_text(struct page *page, const struct survey *survey);
void reproduction_text(GString *out, const struct reproduction *reproduction, const struct style *style);
json_t *reproduction_json(const struct reproduction *reproduction);

/* All that would be run, uncut, with every character that can't be seen spelt out. PLACE may be NULL. */
void preview_text(GString *out, const struct description *description, const char *folder, const json_t *place);

#endif
