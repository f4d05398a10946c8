/* What a run ran on and what it used. docs/sensors.md says how each figure comes about. */
#ifndef SONDE_ANALYSIS_RESOURCES_H
#define SONDE_ANALYSIS_RESOURCES_H

#include "analysis/counts.h"
#include "analysis/facts.h"
#include "analysis/tracks.h"

/* Times are nanoseconds. */
enum usage_kind {
    USAGE_CPU,
    USAGE_USER,
    USAGE_SYSTEM,
    USAGE_WAITING,
    USAGE_PEAK, /* of the largest process; all others are sums */
    USAGE_FAULTS,
    USAGE_MAJOR_FAULTS,
    USAGE_SWITCHES,
    USAGE_FORCED_SWITCHES,
    USAGE_READ,
    USAGE_WRITTEN,
    USAGE_STORAGE_READ,
    USAGE_STORAGE_WRITTEN,
    USAGE_KIND_COUNT,
};

/* All zeros is the sum of nothing. */
struct usage_sum {
    double values[USAGE_KIND_COUNT];
    unsigned known, lacking; /* a bit for each kind: some process told it; some did not tell all of it */
};

struct figure usage_figure(const struct usage_sum *sum, enum usage_kind kind);

struct host_survey {
    const char *name;
    GHashTable *facts; /* texts by key */
    GArray *sensors;   /* struct sensor_row */
};

/* The keys in natural order. The caller frees the list. */
GList *host_survey_keys(const struct host_survey *host);

/* NULL if the host has no such source. */
const struct sensor_row *host_survey_sensor(const struct host_survey *host, const char *name);

struct rank_resources {
    int64_t rank;
    const char *host;
    const char *cpus; /* that its main thread may use, or NULL */
    struct usage_sum usage;
};

enum energy_part {
    ENERGY_NODE,
    ENERGY_PACKAGE,
    ENERGY_DRAM,
    ENERGY_GPU,
    ENERGY_PART_COUNT,
};

/* As tracks spell them. */
extern const char *const energy_part_names[ENERGY_PART_COUNT];

/* Joules, of whole hosts: other programs' work and idling are in it. */
struct energy {
    struct figure total; /* of each host its node's, or failing that the sum of its parts */
    struct figure parts[ENERGY_PART_COUNT];
    unsigned parts_in_total; /* a bit for each */
    const char *reason;      /* why the total is unavailable; else NULL */
    struct tally regions;    /* struct figure, by function */
};

struct resources {
    bool is_recorded; /* it is not in imported runs, or those of older versions */
    GPtrArray *hosts; /* struct host_survey */
    GHashTable *host_by_name;
    struct usage_sum usage;
    GArray *ranks; /* struct rank_resources, in order */
    struct energy energy;
    struct counts counts;
    struct tracks *tracks;
};

/* NULL if nothing is recorded about it. */
const struct host_survey *resources_host(const struct resources *resources, const char *name);
void resources_free(struct resources *resources);

/* Makes a struct resources from the rows of one file after another. Its texts last as long as CATALOG. */
struct resources_collector;

struct resources_collector *resources_collector_new(struct catalog *catalog);
void resources_collector_add(struct resources_collector *collector, struct recording *recording, const struct row *row);
void resources_collector_end_file(struct resources_collector *collector, struct recording *recording);

/* Adds its warnings to FACTS, and frees the collector. */
struct resources *resources_collector_finish(struct resources_collector *collector, struct facts *facts);

#endif
