/* Putting a run's extract into the database, once, under its job. */
#ifndef SONDE_CENSUS_FILING_H
#define SONDE_CENSUS_FILING_H

#include "census/database.h"
#include "census/extract.h"

/* Where a run was found. The owner is the folder's, whatever the run says. */
struct provenance {
    int64_t uid;
    const char *user, *folder;
};

enum filing_outcome {
    FILED_NEW,
    FILED_REPLACED,
    FILED_BEFORE, /* the database has as much of it */
    FILED_COPY,   /* the same, from a folder of another name */
    FILED_COUNT,
};

/* Call it within a transaction. */
enum filing_outcome filing_add(struct database *database, const struct provenance *provenance,
                               const struct extract *extract);

#endif
