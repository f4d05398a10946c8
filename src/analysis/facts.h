/* What a run was: its command, hosts, length and outcome, what measuring it cost, and what the user should know. */
#ifndef SONDE_ANALYSIS_FACTS_H
#define SONDE_ANALYSIS_FACTS_H

#include "analysis/injected.h"
#include "analysis/recording.h"
#include "analysis/tuned.h"

struct host {
    const char *name, *cpu, *kernel;
    int64_t cpu_count;
};

/* By how much the run was slowed, on the host where that was most. */
struct overhead {
    struct cost cost;
    double monitor_ns;
};

struct facts {
    GPtrArray *command;
    const char *directory, *version, *policy;
    const char *source; /* what it was imported from, and then the cost of measuring it is not known; else NULL */
    GArray *hosts;      /* struct host */
    GPtrArray *warnings;
    bool has_launch;   /* else the command and the budget are not known */
    bool is_traced;    /* whose events are outside the budget */
    double budget_pct; /* negative: off */
    bool has_exit_code;
    int64_t exit_code;
    int64_t start_unix_ns;
    double wall_ns;       /* so far, while it runs; negative if not known */
    double clock_step_ns; /* of the coarsest host; no single time is known better. 0 if it does not matter */
    int64_t process_count;
    int64_t lost_calls, lost_samples, lost_events;
    bool is_running;
    bool is_whole;    /* all that happened is counted: else no sum is more than a lower bound */
    bool is_complete; /* whole, and nothing was killed */
    struct overhead overhead;
    struct injected injected;
    struct tuned tuned;
    int64_t task_count; /* of `sonde run`: more than 1 if a launcher started it */
};

/* 0 for a moment before the run. */
double facts_since_start_ns(const struct facts *facts, int64_t time_unix_ns);

/* Percent of the time that the run would have taken without sonde. Negative if that is not known. */
double facts_overhead_pct(const struct facts *facts, double cost_ns);
double overhead_total_ns(const struct overhead *overhead);

/* False where a percentage would mislead, and the cost is better told as a time. */
bool facts_overhead_suits_percent(const struct facts *facts);

/* Whether polls are so much of the estimate that the truth may be well above it. */
bool facts_overhead_may_be_low(const struct facts *facts);

/* Nothing delays a run by more than it lasted. The monitor's time, which need not delay it at all, gives way first. */
struct overhead overhead_within(struct overhead overhead, double wall_ns);

/* The cost on the longest chain of processes that ran one after the other. */
struct cost overhead_of_processes(const struct recording *recording, int64_t cpu_count);

/* Fills a struct facts from the rows of one file after another. */
struct facts_collector;

struct facts_collector *facts_collector_new(struct facts *facts, struct catalog *catalog);
void facts_collector_add(struct facts_collector *collector, const struct row *row);

/* The current file's host, and when its clock started. */
const char *facts_collector_host(const struct facts_collector *collector);
int64_t facts_collector_origin_unix_ns(const struct facts_collector *collector);

/* Returns what must be added to the file's times because its clock disagrees with those before it; mostly 0. */
int64_t facts_collector_end_file(struct facts_collector *collector, const struct recording *recording);

/* Draws the conclusions and frees the collector. */
void facts_collector_finish(struct facts_collector *collector, const struct reader_findings *findings);

/* Adds a warning, unless the run has it already. */
void facts_warn(struct facts *facts, const char *format, ...) G_GNUC_PRINTF(2, 3);
void facts_release(struct facts *facts);

#endif
