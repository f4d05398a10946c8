/* Where threads were allowed to run, and whether too many had the same processors. */
#include "analysis/resources_private.h"
#include "store/cpu_list.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

enum {
    RANKS_MAX = 2048, /* of a file, that are compared pair by pair */
    SETS_MAX = 512,
    LISTED_MAX = 256,
};

/* So many more threads than processors wanted to run, on average, for at least so long. */
#define CROWDED 1.25
#define NOTABLE_NS 2e8

struct bound_thread {
    const char *list; /* equal texts are the same pointer */
    cpu_set_t cpus;
    int64_t rank;
    struct stretch life; /* of its process */
    double busy_ns;
};

/* It is asked for every pair of a host's ranks, and mostly the first words differ. */
static bool is_within(const cpu_set_t *inner, const cpu_set_t *outer)
{
    for (size_t at = 0; at < sizeof *inner; at += sizeof(uint64_t)) {
        uint64_t own, others;
        memcpy(&own, (const char *)inner + at, sizeof own);
        memcpy(&others, (const char *)outer + at, sizeof others);
        if (own & ~others)
            return false;
    }
    return true;
}

/* Takes KEY. The fact is a list of the different sets. */
static void state(struct resources_collector *collector, char *key, const char *list)
{
    GStringChunk *texts = collector->catalog->texts;
    const char *before = g_hash_table_lookup(collector->file.host->facts, key) ?: "";
    g_auto(GStrv) lists = g_strsplit(before, " ", -1);
    guint count = g_strv_length(lists), at = 0;
    if (count < LISTED_MAX && !g_strv_contains((const char *const *)lists, list)) {
        while (at < count && strverscmp(lists[at], list) < 0)
            at++;
        lists = g_renew(char *, lists, count + 2);
        memmove((void *)(lists + at + 1), (void *)(lists + at), (count + 1 - at) * sizeof *lists);
        lists[at] = g_strdup(list);
        g_autofree char *value = g_strjoinv(" ", lists);
        g_hash_table_insert(collector->file.host->facts, g_string_chunk_insert_const(texts, key),
                            g_string_chunk_insert_const(texts, value));
    }
    g_free(key);
}

static void state_binding(struct resources_collector *collector, const struct placement_row *row, int64_t rank)
{
    const char *suffix = row->is_main ? "" : ".threads";
    state(collector,
          rank >= 0 ? g_strdup_printf("binding.rank.%" PRId64 "%s", rank, suffix)
                    : g_strconcat("binding.program", suffix, NULL),
          row->cpus);
    struct rank_resources *resources = rank >= 0 ? tally_find(&collector->ranks, (uint64_t)rank) : NULL;
    if (resources && row->is_main)
        resources->cpus = row->cpus;
}

/* The core that has all of CPUS, or else CPUS. */
static cpu_set_t core_around(const cpu_set_t *cpus, const char *cores, bool *is_one_core)
{
    *is_one_core = true;
    for (const char *at = cores; at; at = strchr(at, ' '), at += at != NULL) {
        cpu_set_t core = cpu_list_parse(at);
        if (is_within(cpus, &core))
            return core;
    }
    *is_one_core = CPU_COUNT(cpus) == 1;
    return *cpus;
}

/* How many ranks that were alive when FIRST started could not leave CPUS. *OTHER is one that is not FIRST's. */
static int count_ranks_within(const GArray *ranks, const struct bound_thread *first, const cpu_set_t *cpus,
                              int64_t *other)
{
    struct tally seen = TALLY_OF(char);
    tally_index(&seen, (uint64_t)first->rank);
    for (guint i = 0; i < ranks->len; i++) {
        const struct bound_thread *thread = &g_array_index(ranks, struct bound_thread, i);
        if (thread->rank == first->rank || thread->life.start_ns > first->life.start_ns ||
            thread->life.end_ns <= first->life.start_ns || !is_within(&thread->cpus, cpus))
            continue;
        tally_index(&seen, (uint64_t)thread->rank);
        *other = thread->rank;
    }
    int count = (int)seen.count;
    tally_clear(&seen);
    return count;
}

/* True if it has found something. */
static bool judge_ranks(struct resources_collector *collector, const GArray *ranks)
{
    const char *host = collector->file.host->name;
    const char *cores = g_hash_table_lookup(collector->file.host->facts, "topology.core_cpus");
    const struct bound_thread *crowded = NULL;
    int most = 0;
    for (guint i = 0; i < ranks->len; i++) {
        const struct bound_thread *thread = &g_array_index(ranks, struct bound_thread, i);
        bool is_one_core;
        int64_t other = -1;
        cpu_set_t cpus = core_around(&thread->cpus, cores, &is_one_core);
        int count = count_ranks_within(ranks, thread, &cpus, &other);
        if (is_one_core && count > 1) {
            g_autofree char *list = cpu_list_format(&cpus);
            spoiler_add(collector, SPOILER_SHARED_CORE, host,
                        "Ranks %" PRId64 " and %" PRId64
                        " share a core on %s (CPU %s)%s; check the launcher's binding.",
                        MIN(other, thread->rank), MAX(other, thread->rank), host, list,
                        count > CPU_COUNT(&cpus) ? ", which is oversubscribed" : "");
            return true;
        }
        if (count > CPU_COUNT(&cpus) && count > most) {
            crowded = thread;
            most = count;
        }
    }
    if (crowded)
        spoiler_add(collector, SPOILER_OVERSUBSCRIBED, host,
                    "%s is oversubscribed: %d ranks share %d CPUs (%s), so times include waiting for one.", host, most,
                    CPU_COUNT(&crowded->cpus), crowded->list);
    return crowded != NULL;
}

/* A thread wants at most one processor, so other programs can't make it seem that there are too many. */
static void judge_demand(struct resources_collector *collector, const struct tally *sets)
{
    for (uint32_t i = 0; i < sets->count; i++) {
        const struct bound_thread *outer = tally_row(sets, i);
        struct stretch life = outer->life;
        double busy_ns = 0;
        for (uint32_t at = 0; at < sets->count; at++) {
            const struct bound_thread *inner = tally_row(sets, at);
            if (!is_within(&inner->cpus, &outer->cpus))
                continue;
            busy_ns += inner->busy_ns;
            life = (struct stretch){MIN(life.start_ns, inner->life.start_ns), MAX(life.end_ns, inner->life.end_ns)};
        }
        double length_ns = (double)life.end_ns - (double)life.start_ns;
        int count = CPU_COUNT(&outer->cpus);
        if (length_ns < NOTABLE_NS || busy_ns < CROWDED * count * length_ns)
            continue;
        spoiler_add(
            collector, SPOILER_OVERSUBSCRIBED, collector->file.host->name,
            "%s is oversubscribed: on average %.1f threads wanted %d %s (%s), so times include waiting for one.",
            collector->file.host->name, busy_ns / length_ns, count, count == 1 ? "CPU" : "CPUs", outer->list);
        return;
    }
}

static void add_to_set(struct tally *sets, const struct bound_thread *thread)
{
    struct bound_thread *set = tally_find(sets, (uintptr_t)thread->list);
    if (set) {
        set->busy_ns += thread->busy_ns;
        set->life = (struct stretch){MIN(set->life.start_ns, thread->life.start_ns),
                                     MAX(set->life.end_ns, thread->life.end_ns)};
    } else if (sets->count < SETS_MAX) {
        *(struct bound_thread *)tally_get(sets, (uintptr_t)thread->list) = *thread;
    }
}

void binding_end_file(struct resources_collector *collector, struct recording *recording)
{
    const struct surveyed_file *file = &collector->file;
    g_autoptr(GArray) ranks = g_array_new(FALSE, FALSE, sizeof(struct bound_thread));
    struct tally sets = TALLY_OF(struct bound_thread);
    for (uint32_t i = 0; i < file->placements.count; i++) {
        const struct placement_row *row = tally_row(&file->placements, i);
        const struct process *process = recording_process(recording, row->process);
        struct bound_thread thread = {
            row->cpus,
            cpu_list_parse(row->cpus),
            process->rank,
            {process->start_ns, process->has_ended ? process->end.end_ns : file->chunk.end_ns},
            0};
        if (CPU_COUNT(&thread.cpus) == 0)
            continue;
        thread.busy_ns = fmin((double)row->busy_ns, (double)thread.life.end_ns - (double)thread.life.start_ns);
        state_binding(collector, row, process->rank);
        add_to_set(&sets, &thread);
        /* A script around a rank is often not bound as the rank is, and only waits. */
        bool is_idle =
            (double)thread.life.end_ns - (double)thread.life.start_ns > fmax(NOTABLE_NS, 100 * thread.busy_ns);
        if (row->is_main && process->rank >= 0 && !is_idle && ranks->len < RANKS_MAX)
            g_array_append_val(ranks, thread);
    }
    if (!judge_ranks(collector, ranks))
        judge_demand(collector, &sets);
    tally_clear(&sets);
}
