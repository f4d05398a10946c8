/* What the parts of resources.h share while a run is read. */
#ifndef SONDE_ANALYSIS_RESOURCES_PRIVATE_H
#define SONDE_ANALYSIS_RESOURCES_PRIVATE_H

#include "analysis/resources.h"

struct stretch {
    int64_t start_ns, end_ns;
};

/* One running kernel. Containers on it may have different host names, and a host may have several files. */
struct computer {
    const char *host;
    int64_t cpu_count;
    GHashTable *metered; /* by a meter's label or address: the stretches, in Unix time, whose energy has been counted */
    bool only_launches;  /* no process was measured in its files, as on a login node */
    bool has_energy, has_lost_meter, has_unknown_use;
    double watched_s, busy_s, stolen_s; /* of the longest file */
    double own_s, waiting_s;            /* of the program and the monitors */
};

/* A region's part in the time of a chunk. */
struct region_share {
    struct stretch stretch;
    uint32_t function;
    double share;
};

struct surveyed_file {
    struct host_survey *host;
    int64_t cpu_count;
    struct stretch work; /* from its first process's start to its last one's end; the wrong way round without any */
    guint first_track;
    struct tally usage;      /* struct usage_row, by process id */
    struct tally placements; /* struct placement_row, by tid */
    struct usage_sum tasks;
    bool has_ended;

    /* For energy.c. */
    struct stretch chunk;
    struct tally region_ns, region_threads;
    double region_threads_ns;
    GArray *shares;        /* struct region_share */
    GHashTable *used_gpus; /* the PCI addresses of those that its processes could use, in lower case */
};

enum spoiler {
    SPOILER_OVERSUBSCRIBED,
    SPOILER_SHARED_CORE,
    SPOILER_QUOTA,
    SPOILER_HEAT,
    SPOILER_GPU,
    SPOILER_BUSY,
    SPOILER_STOLEN,
    SPOILER_LOST_SENSOR,
    SPOILER_COUNT,
};

struct resources_collector {
    struct catalog *catalog;
    struct resources *resources;
    struct surveyed_file file;
    GHashTable *computers;
    bool has_processes;
    struct energy launchers_energy; /* it counts only if there is no other */
    struct tally ranks;             /* struct rank_resources */
    struct {
        char *text; /* of the first host */
        const char *last_host;
        int host_count;
    } spoilers[SPOILER_COUNT];
};

/* The current file's track, or NULL. */
const struct sensor_track *collector_track(const struct resources_collector *collector, const char *name,
                                           const char *part);

static inline bool computer_counts(const struct resources_collector *collector, const struct computer *computer)
{
    return !computer->only_launches || !collector->has_processes;
}

struct energy energy_none(void);
void energy_add_row(struct surveyed_file *file, struct recording *recording, const struct row *row);
void energy_end_file(struct resources_collector *collector, struct computer *computer);
void energy_finish(struct resources_collector *collector, bool is_whole);

/* States the binding of the file's threads as facts, and finds processors that had too many. */
void binding_end_file(struct resources_collector *collector, struct recording *recording);

/* TEXT is a sentence about HOST. Of each kind, only the first host's is shown. */
void spoiler_add(struct resources_collector *collector, enum spoiler kind, const char *host, const char *format, ...)
    G_GNUC_PRINTF(4, 5);
void spoilers_end_file(struct resources_collector *collector, struct computer *computer, const struct usage_sum *used);
void spoilers_finish(struct resources_collector *collector, struct facts *facts);

#endif
