#include "compare/workforce.h"

#include <math.h>

/* Of the process's life. */
#define WORKER_SHARE 0.2
#define OVERLAP_SHARE 1.15
#define WORKER_MIN_SAMPLES 3

struct sample_sum workforce_samples(const struct thread *thread)
{
    struct sample_sum all = {0};
    for (uint32_t i = 0; i < thread->whole.samples.count; i++) {
        const struct sample_sum *sum = tally_row(&thread->whole.samples, i);
        all.count += sum->count;
        all.weight_ns += sum->weight_ns;
    }
    return all;
}

static bool is_worker(const struct workforce *workforce, const struct thread *thread)
{
    struct sample_sum samples = workforce_samples(thread);
    return thread->number != 0 && samples.count >= WORKER_MIN_SAMPLES &&
           samples.weight_ns >= WORKER_SHARE * workforce->life_ns;
}

struct workforce *workforces_of(const struct recording *recording)
{
    struct workforce *workforces = g_new0(struct workforce, recording->processes->len);
    for (guint i = 0; i < recording->threads->len; i++) {
        const struct thread *thread = &g_array_index(recording->threads, struct thread, i);
        struct workforce *workforce = &workforces[thread->process];
        double *awake_ns = thread->number == 0 ? &workforce->main_awake_ns : &workforce->busiest_awake_ns;
        workforce->life_ns = fmax(workforce->life_ns, thread->whole.alive_ns);
        *awake_ns = fmax(*awake_ns, workforce_samples(thread).weight_ns);
    }
    for (guint i = 0; i < recording->threads->len; i++) {
        const struct thread *thread = &g_array_index(recording->threads, struct thread, i);
        workforces[thread->process].worker_count += is_worker(&workforces[thread->process], thread);
    }
    return workforces;
}

int64_t workforce_size(const struct workforce *workforce)
{
    bool main_joins_in = workforce->main_awake_ns + workforce->busiest_awake_ns > OVERLAP_SHARE * workforce->life_ns;
    return MAX(workforce->worker_count + main_joins_in, 1);
}

bool workforce_spares(const struct workforce *workforce, const struct thread *thread)
{
    return thread->number == 0 ? workforce->worker_count > 0 : !is_worker(workforce, thread);
}
