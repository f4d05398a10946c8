/* Sampling a thread of another process with perf_event_open: user-mode CPU time, and no signal to the program. */
#ifndef SONDE_HOST_SAMPLER_H
#define SONDE_HOST_SAMPLER_H

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

struct sample {
    uint64_t kernel_ns; /* CLOCK_MONOTONIC_RAW */
    uint64_t pc, sp, fp;
    uint64_t link;        /* the link register, or 0 where there is none */
    const uint8_t *stack; /* a copy of what is at sp */
    uint64_t stack_bytes;
};

struct sampler;

/* A thread that IS_LIKELY_BUSY gets a larger ring. Returns NULL and sets errno on failure. */
struct sampler *sampler_open(pid_t tid, int64_t period_ns, bool is_likely_busy);
void sampler_close(struct sampler *sampler);

/* Readable when the ring is half full; hung up when the thread has gone. */
int sampler_fd(const struct sampler *sampler);

/* Starts a new period of PERIOD_NS now. */
bool sampler_set_period(struct sampler *sampler, int64_t period_ns);

/* Takes the next sample, which is valid until the next call, or drops it if SAMPLE is NULL. False if there is none. */
bool sampler_next(struct sampler *sampler, struct sample *sample);

/* The samples that found the ring full, since this was last called. */
uint64_t sampler_take_lost(struct sampler *sampler);

/* What being sampled costs a thread. It differs tenfold between real and virtual machines. */
struct sampling_costs {
    int64_t sample_ns;
    int64_t switch_ns; /* each time that it is given a processor and gives it up, for the timer to be set */
};

/* A sample's cost, from the COUNT gaps in a busy loop that had a sample. Some may hold a preemption too. Sorts them. */
int64_t sampler_cost_of_gaps(int64_t *gaps_ns, size_t count);

/* Measures that on the calling thread, in a millisecond or two. False, with the reason, if sampling is refused. */
bool sampler_calibrate(struct sampling_costs *costs, char **reason);

#endif
