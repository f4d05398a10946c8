/* The ids of a host's file: modules, functions and call paths, each defined in the file when it is first needed. */
#ifndef SONDE_MONITOR_CATALOGUE_H
#define SONDE_MONITOR_CATALOGUE_H

#include "monitor/binaries.h"
#include "store/writer.h"

struct catalogue;

/* New definitions go to DEFINITIONS. */
struct catalogue *catalogue_new(const struct groups *groups, struct batch *definitions);
void catalogue_free(struct catalogue *catalogue);

/* A fragment gets its owner's id, and IMAGE_NO_FUNCTION that of "elsewhere in the module". */
uint32_t catalogue_function(struct catalogue *catalogue, struct binary *binary, uint32_t index);
uint32_t catalogue_region(struct catalogue *catalogue, const char *name);
uint32_t catalogue_gpu_function(struct catalogue *catalogue, const char *name);

/* The id of SITE, whose own is ignored. Its source line is looked up as those of samples are. */
uint32_t catalogue_site(struct catalogue *catalogue, const struct site_row *site);

/* The same for a region of OpenMP, which is always a new one. */
uint32_t catalogue_parallel_region(struct catalogue *catalogue, const struct parallel_region_row *region);

/* Records that BINARY should have been probed in some process and was not. */
void catalogue_gap(struct catalogue *catalogue, struct binary *binary);

/* PARENT, or 0, followed by FUNCTION; PARENT itself if it ends in FUNCTION. */
uint32_t catalogue_path(struct catalogue *catalogue, uint32_t parent, uint32_t function);

/* The last function of PATH, and 0 for 0. */
uint32_t catalogue_path_function(const struct catalogue *catalogue, uint32_t path);

/* Whether paths have become so many that new ones should be kept short. */
bool catalogue_is_crowded(const struct catalogue *catalogue);

/* Says that FUNCTION took time, by which it earns a hint if it has no name. */
void catalogue_weigh(struct catalogue *catalogue, uint32_t function, int64_t time_ns);

/* The same for the time of its callees, which makes it a step of paths that matter. */
void catalogue_weigh_total(struct catalogue *catalogue, uint32_t function, int64_t total_ns);

/* Counts a sample at ADDRESS, in the file of FUNCTION. */
void catalogue_hit(struct catalogue *catalogue, uint32_t function, uint32_t address, int64_t weight_ns);

/* Defines the hints and source lines that have become worth their cost. */
void catalogue_explain(struct catalogue *catalogue, int64_t now_ns, bool is_last);

/* Adds the hits since the last commit to ROWS. */
void catalogue_write_hits(struct catalogue *catalogue, struct batch *rows, bool commit);

#endif
