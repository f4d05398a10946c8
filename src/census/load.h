/* Bringing the database up to date with a spool. Whatever is wrong with one run concerns that run alone. */
#ifndef SONDE_CENSUS_LOAD_H
#define SONDE_CENSUS_LOAD_H

#include "census/filing.h"

struct refusal {
    char *folder, *user, *why;
};

struct load_report {
    int64_t counts[FILED_COUNT];
    int64_t closed_count;    /* of runs that the asking user may not read */
    int64_t postponed_count; /* of users whose runs took too long */
    GArray *refusals;        /* struct refusal */
    bool is_unguarded;       /* users could remove each other's runs */
};

/* Loads what is new or has changed in SPOOL, or with REREADS all. Fails only if the spool can't be listed. */
bool census_load(struct database *database, const char *spool, bool rereads, struct load_report *report,
                 GError **error);
void load_report_clear(struct load_report *report);

#endif
