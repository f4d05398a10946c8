/* Questions to the census, and their answers as plain values. Times are seconds. */
#ifndef SONDE_CENSUS_ANSWER_H
#define SONDE_CENSUS_ANSWER_H

#include "census/database.h"
#include "census/extract.h"

enum census_facet {
    FACET_MONTH,
    FACET_PROJECT,
    FACET_USER,
    FACET_APPLICATION,
    FACET_COUNT,
};

/* As options and JSON spell them. */
extern const char *const census_facet_names[FACET_COUNT];

struct census_question {
    unsigned kinds;  /* a bit for each enum census_kind */
    unsigned facets; /* a bit for each that the rankings are divided by */
    bool lists_jobs;
    guint top;                        /* rows in each ranking; 0 for all */
    const char *globs[FACET_COUNT];   /* NULL for any */
    const char *job_id;               /* of a job or an array, or NULL */
    const char *const *without_users; /* may be NULL */
};

struct ranked {
    const char *name, *library, *sizes; /* as in an extract_row */
    struct amount time, calls;
    int64_t job_count;
    int64_t low[SHAPE_AXES], high[SHAPE_AXES];
};

struct census_group {
    const char *facets[FACET_COUNT]; /* NULL for those that are not asked for */
    struct amount time;
    int64_t job_count;
    GArray *rankings[KIND_COUNT]; /* struct ranked, by time; empty unless asked for */
};

/* What the filters let through of a job. */
struct census_job {
    const char *id, *array_id, *array_index, *scheduler, *cluster, *user, *project;
    const char *application, *library, *function; /* the largest application, and the largest two within it */
    int64_t uid, run_count, host_count, process_count, unmeasured_count;
    double start_s, end_s;
    enum census_state state;
    struct amount time, cpu, peak_bytes;
};

struct census_answer {
    struct amount time, cpu;                                 /* the CPU time is that of whole runs */
    int64_t job_count, run_count, state_counts[STATE_COUNT]; /* of runs */
    const char *first_month, *last_month;                    /* NULL without runs */
    GArray *groups;                                          /* struct census_group, by month and then by time */
    GArray *jobs;                                            /* struct census_job, by start */
    GStringChunk *texts;
};

/* What the database fails to give is left out; see database_failure(). */
struct census_answer *census_ask(struct database *database, const struct census_question *question);
void census_answer_free(struct census_answer *answer);

#endif
