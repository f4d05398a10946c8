/* What all parts of a running monitor share. */
#ifndef SONDE_MONITOR_SESSION_H
#define SONDE_MONITOR_SESSION_H

#include "host/clock.h"
#include "host/sampler.h"
#include "monitor/budget.h"
#include "monitor/catalogue.h"
#include "monitor/policy.h"
#include "monitor/recorder.h"

struct session {
    struct launch launch;
    const struct job *job;       /* NULL unless the run is for a spool, which keeps nothing of the environment */
    struct admission *admission; /* likewise */
    double budget;               /* a share of wall time; negative for none */
    const struct policy *policy;
    int cpu_count;
    uint64_t blocks_left; /* how many more threads' blocks the monitor has address space for */

    int loop;
    struct tick_clock clock;
    double event_ns_per_tick; /* 0 until the first event */
    struct selection *selection;
    struct binaries *binaries;
    struct catalogue *catalogue;
    struct tuning *tuning; /* NULL until a process is to be tuned */
    struct recorder *recorder;
    struct charm_names *charm_names; /* NULL until Charm++ has run */
    struct survey *survey;
    struct counting *counting;
    struct accounts *accounts;

    int64_t sample_period_ns; /* 0 until sampling is known to work */
    int64_t kept_period_ns;   /* of the samples that are taken in, which is longer when many threads are busy */
    struct sample_load sample_load;
    int64_t unwinding_cpu_ns; /* so far */
    uint32_t samplers_opened;
    struct sampling_costs sampling_costs;
    double monitor_share; /* of a processor, lately */

    /* What the processes that have ended spent on probes, as a delay: those that ran side by side share it. */
    double ended_probes_s;

    unsigned gpu_vendors; /* a bit for each enum gpu_vendor whose counters some process was asked for */

    GPtrArray *processes;                 /* those that are running */
    uint32_t process_count, thread_count; /* so far, which gives the ids */
};

#endif
