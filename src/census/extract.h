/* What the census keeps of one run. It has no pointers, because it comes through a pipe from the process that read it.
 */
#ifndef SONDE_CENSUS_EXTRACT_H
#define SONDE_CENSUS_EXTRACT_H

#include "analysis/profile.h"
#include "census/amount.h"

enum {
    EXTRACT_WORD_BYTES = 96,
    EXTRACT_NAME_BYTES = 256,
    EXTRACT_APPLICATIONS_MAX = 64, /* the last of them stands for all further ones */
    EXTRACT_ROWS_MAX = 64,         /* of each application and kind */
};

/* The numbers of the first four are stored in the database. */
enum census_kind {
    KIND_LIBRARY,
    KIND_FUNCTION, /* by self time */
    KIND_ROUTINE,  /* a function of a standard group, with its callees */
    KIND_SHAPE,
    KIND_APPLICATION,
    KIND_COUNT,
};

/* Stored in the database; from best to worst. */
enum census_state {
    STATE_COMPLETE,
    STATE_INCOMPLETE,
    STATE_RUNNING,
    STATE_COUNT,
};

/* Times are seconds. */
struct extract_row {
    uint32_t application, kind;
    /* The same in all runs. If it is empty, `time.high` is the most that any row has that was left out. */
    char name[EXTRACT_NAME_BYTES];
    char library[EXTRACT_WORD_BYTES];
    char sizes[EXTRACT_WORD_BYTES]; /* of a shape: each dimension's name and power of two, as in "m:256 n:8" */
    struct amount time, calls;
    int64_t low[SHAPE_AXES], high[SHAPE_AXES]; /* in the order of `sizes` */
};

struct extract_application {
    char name[EXTRACT_WORD_BYTES];
    struct amount time;
};

struct extract {
    char failure[EXTRACT_NAME_BYTES]; /* if it is not empty, nothing else counts */
    char launch[EXTRACT_WORD_BYTES], host[EXTRACT_WORD_BYTES];
    char scheduler[EXTRACT_WORD_BYTES], cluster[EXTRACT_WORD_BYTES], project[EXTRACT_WORD_BYTES];
    char job_id[EXTRACT_WORD_BYTES], array_id[EXTRACT_WORD_BYTES], array_index[EXTRACT_WORD_BYTES];
    uint32_t state, host_count;
    int64_t process_count, unmeasured_count;
    double start_s, end_s; /* Unix time */
    struct amount cpu, peak_bytes;
    uint32_t application_count, row_count;
    struct extract_application applications[EXTRACT_APPLICATIONS_MAX]; /* by time */
    struct extract_row rows[];                                         /* by application, kind and time */
};

#define EXTRACT_ALL_ROWS_MAX (EXTRACT_APPLICATIONS_MAX * KIND_APPLICATION * (EXTRACT_ROWS_MAX + 1))

/* Reads RUN, which may take any time and memory. Never NULL. The caller frees it. */
struct extract *extract_read(const char *run);
struct extract *extract_of_failure(const char *why);

static inline size_t extract_bytes(uint32_t row_count)
{
    return sizeof(struct extract) + row_count * sizeof(struct extract_row);
}

/* Makes its texts valid, and sets `failure` if it holds what no real run could at the Unix time NOW_S. */
void extract_vet(struct extract *extract, double now_s);

#endif
