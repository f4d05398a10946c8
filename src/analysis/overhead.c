/* From what each thread paid for being measured to how much longer the run took. */
#include "analysis/facts.h"

#include <math.h>

/* The program's own share of the wall time is taken as no less, since the cost is itself an estimate. */
#define MIN_NATIVE_SHARE 0.01

/* In a shorter run fixed costs dominate, and with a smaller share the estimate's error does. */
#define MIN_WALL_FOR_PERCENT_NS 1e9
#define MIN_NATIVE_SHARE_FOR_PERCENT 0.1

/* A poll's cost is that in a tight loop. Between accesses to memory it can be several times as much. */
#define NOTABLE_POLLING_OF_ESTIMATE 0.1
#define NOTABLE_POLLING_OF_WALL 0.002

struct process_cost {
    int64_t start_ns, end_ns;
    struct cost worst_thread, all_threads;
    int64_t thread_count;
    struct cost best_chain; /* the dearest that ends with this process or an earlier one */
};

double overhead_total_ns(const struct overhead *overhead)
{
    return cost_total_ns(&overhead->cost) + overhead->monitor_ns;
}

double facts_overhead_pct(const struct facts *facts, double cost_ns)
{
    if (facts->wall_ns <= 0 || facts->source)
        return -1;
    double native_ns = fmax(facts->wall_ns - overhead_total_ns(&facts->overhead), MIN_NATIVE_SHARE * facts->wall_ns);
    return 100 * fmax(cost_ns, 0) / native_ns;
}

bool facts_overhead_suits_percent(const struct facts *facts)
{
    return facts->wall_ns >= MIN_WALL_FOR_PERCENT_NS &&
           overhead_total_ns(&facts->overhead) <= (1 - MIN_NATIVE_SHARE_FOR_PERCENT) * facts->wall_ns;
}

bool facts_overhead_may_be_low(const struct facts *facts)
{
    double polling_ns = facts->overhead.cost.polling_ns;
    return facts->wall_ns > 0 && polling_ns >= NOTABLE_POLLING_OF_ESTIMATE * overhead_total_ns(&facts->overhead) &&
           polling_ns >= NOTABLE_POLLING_OF_WALL * fmax(facts->wall_ns, MIN_WALL_FOR_PERCENT_NS);
}

struct overhead overhead_within(struct overhead overhead, double wall_ns)
{
    double cost_ns = cost_total_ns(&overhead.cost);
    struct overhead limited = {.monitor_ns = fmin(overhead.monitor_ns, fmax(wall_ns - cost_ns, 0))};
    cost_add(&limited.cost, &overhead.cost, cost_ns > wall_ns ? wall_ns / cost_ns : 1);
    return limited;
}

static struct cost dearer(struct cost a, struct cost b)
{
    return cost_total_ns(&a) >= cost_total_ns(&b) ? a : b;
}

/* Threads pay side by side, unless there are more of them than CPUs. */
static struct cost delay_of(const struct process_cost *process, int64_t cpu_count)
{
    struct cost shared = {0};
    if (cpu_count > 0 && process->thread_count > cpu_count)
        cost_add(&shared, &process->all_threads, 1 / (double)cpu_count);
    return dearer(process->worst_thread, shared);
}

static int compare_by_end(const void *a, const void *b)
{
    const struct process_cost *first = a, *second = b;
    return (first->end_ns > second->end_ns) - (first->end_ns < second->end_ns);
}

/* How many of the first COUNT processes had ended by TIME_NS. */
static size_t count_ended(const struct process_cost *processes, size_t count, int64_t time_ns)
{
    size_t low = 0;
    while (low < count) {
        size_t middle = low + (count - low) / 2;
        if (processes[middle].end_ns <= time_ns)
            low = middle + 1;
        else
            count = middle;
    }
    return low;
}

struct cost overhead_of_processes(const struct recording *recording, int64_t cpu_count)
{
    size_t count = recording->processes->len;
    g_autofree struct process_cost *costs = g_new0(struct process_cost, count);
    for (size_t i = 0; i < count; i++) {
        const struct process *process = &g_array_index(recording->processes, struct process, i);
        costs[i].start_ns = process->start_ns;
        costs[i].end_ns = process->has_ended ? process->end.end_ns : INT64_MAX;
    }
    for (guint i = 0; i < recording->threads->len; i++) {
        const struct thread *thread = &g_array_index(recording->threads, struct thread, i);
        struct process_cost *process = &costs[thread->process];
        process->worst_thread = dearer(process->worst_thread, thread->cost);
        cost_add(&process->all_threads, &thread->cost, 1);
        process->thread_count++;
    }
    qsort(costs, count, sizeof *costs, compare_by_end);
    struct cost best = {0};
    for (size_t i = 0; i < count; i++) {
        struct cost chain = delay_of(&costs[i], cpu_count);
        size_t earlier = count_ended(costs, i, costs[i].start_ns);
        if (earlier > 0)
            cost_add(&chain, &costs[earlier - 1].best_chain, 1);
        costs[i].best_chain = best = dearer(best, chain);
    }
    return best;
}
