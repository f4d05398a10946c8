/* What an experiment found, and its outputs. Only trials that are ok, and no warm-up, enter a figure. */
#ifndef SONDE_EXPERIMENT_SUMMARY_H
#define SONDE_EXPERIMENT_SUMMARY_H

#include "experiment/schedule.h"
#include "render/page.h"
#include "stats/interval.h"

struct measure_summary {
    struct series_summary values;
    struct interval mean;
    struct interval ratio; /* to the first variant; NAN for that itself */
};

struct counter_summary {
    const char *name;
    struct interval mean;
};

struct variant_summary {
    const struct variant *variant;
    guint counts[TRIAL_STATUS_COUNT], runs; /* without warm-ups */
    guint bad_warmups;
    const struct trial *first_bad, *last_good; /* may be NULL */
    struct measure_summary measures[TRIAL_MEASURE_COUNT];
    GArray *counters; /* struct counter_summary */
    GArray *outliers; /* guint: the numbers of the trials whose time is one */
    struct drift drift;
    double overhead_pct; /* the median; NAN if not known */
};

struct summary {
    const struct experiment *experiment;
    struct variant_summary *variants;
    guint count;
    guint bad; /* trials that are not ok, warm-ups included */
    enum stop stop;
    GPtrArray *warnings; /* sentences */
};

struct summary *summary_new(const struct experiment *experiment);
void summary_free(struct summary *summary);

static inline struct series series_of(const GArray *values)
{
    return (struct series){(const double *)(void *)values->data, values->len};
}

void summary_text(GString *out, const struct summary *summary, const struct style *style);
void summary_markdown(GString *out, const struct summary *summary);
json_t *summary_json(const struct summary *summary);

/* A row for each variant, or for each trial. These leave a failure in OUT's error indicator. */
void summary_csv(FILE *out, const struct summary *summary);
void summary_trials_csv(FILE *out, const struct experiment *experiment);

/* Replaces summary.sqlite at once. */
bool summary_write_database(const struct experiment *experiment, GError **error);

/* These last as long as PAGE. "1.25 s", "52.0 J", "1,234,567"; "1.52 (1.48 to 1.56)". */
const char *summary_value_words(struct page *page, enum trial_measure measure, double value);
const char *summary_ratio_words(struct page *page, struct interval ratio);

#endif
