#include "parallel/traced.h"

#include <inttypes.h>
#include <math.h>

/* The trace's indexes, in the profile's terms. */
struct translation {
    struct gatherer *gatherer;
    const struct trace_analysis *analysis;
    struct mpi_rank **ranks; /* by process; NULL for one that is none */
    uint32_t *sites;
};

static char *identity_of(const char *host, int64_t pid, int32_t rank)
{
    return g_strdup_printf("%" PRId64 " %" PRId32 " %s", pid, rank, host);
}

static struct mpi_rank **translate_processes(const struct mpi_profile *mpi, const struct trace_definitions *definitions)
{
    /* An import may give the same rank of several worlds the same pid, so each identity has a queue. */
    g_autoptr(GHashTable) known = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)g_queue_free);
    for (guint i = 0; i < mpi->ranks->len; i++) {
        struct mpi_rank *rank = &g_array_index(mpi->ranks, struct mpi_rank, i);
        g_autofree char *identity = identity_of(rank->host, rank->pid, rank->rank);
        GQueue *alike = g_hash_table_lookup(known, identity);
        if (!alike) {
            alike = g_queue_new();
            g_hash_table_insert(known, g_steal_pointer(&identity), alike);
        }
        g_queue_push_tail(alike, rank);
    }
    struct mpi_rank **ranks = g_new0(struct mpi_rank *, definitions->processes->len + 1);
    for (guint i = 0; i < definitions->processes->len; i++) {
        const struct trace_process *process = &g_array_index(definitions->processes, struct trace_process, i);
        g_autofree char *identity = identity_of(definitions->hosts->pdata[process->host], process->pid, process->rank);
        GQueue *alike = g_hash_table_lookup(known, identity);
        ranks[i] = alike ? g_queue_pop_head(alike) : NULL;
    }
    return ranks;
}

static uint32_t *translate_sites(struct gatherer *gatherer, const GArray *sites)
{
    uint32_t *indexes = g_new(uint32_t, sites->len + 1);
    for (guint i = 0; i < sites->len; i++)
        indexes[i] = gather_site(gatherer, &g_array_index(sites, struct call_site, i));
    return indexes;
}

static void take_calls(const struct translation *from)
{
    for (guint i = 0; i < from->analysis->sites->len; i++) {
        const struct site_sum *sum = &g_array_index(from->analysis->sites, struct site_sum, i);
        struct mpi_rank *rank = from->ranks[sum->process];
        struct call_time time = {(double)sum->time_ns, 0, (double)sum->estimated_ns, sum->estimated_ns > 0};
        gather_calls(from->gatherer, rank, from->sites[sum->site],
                     &(struct call_sums){.calls = sum->calls, .bytes = sum->bytes, .time = time});
        struct mpi_calls *all = gathered_site(from->gatherer, from->sites[sum->site]);
        if (!rank || !role_blocks(all->site.role))
            continue;
        /* The sums don't tell threads apart, so the main one is taken to have its share of each site. */
        const struct process_sum *span = &g_array_index(from->analysis->processes, struct process_sum, sum->process);
        double share = span->calls_ns > 0 ? (double)span->main_calls_ns / (double)span->calls_ns : 0;
        all->blocking_ns += share * time.ns;
        rank->file_ns += all->site.role == CALL_FILE ? share * time.ns : 0;
        rank->blocked.doubt_ns += time.doubt_ns;
        rank->blocked.is_extrapolated |= time.is_extrapolated;
    }
}

static void take_sums(const struct translation *from)
{
    const struct trace_analysis *analysis = from->analysis;
    gather_anew(from->gatherer);
    take_calls(from);
    for (guint i = 0; i < analysis->sizes->len; i++) {
        const struct size_sum *sum = &g_array_index(analysis->sizes, struct size_sum, i);
        gather_size(from->gatherer, from->sites[sum->site], sum->size_class, sum->count);
    }
    for (guint i = 0; i < analysis->traffic->len; i++) {
        const struct traffic_sum *sum = &g_array_index(analysis->traffic, struct traffic_sum, i);
        gather_traffic(from->gatherer, from->ranks[sum->process], sum->kind, sum->peer,
                       (struct volume){sum->count, sum->bytes});
    }
    for (guint i = 0; i < analysis->processes->len; i++) {
        const struct process_sum *span = &g_array_index(analysis->processes, struct process_sum, i);
        if (!from->ranks[i])
            continue;
        from->ranks[i]->start_ns = (double)span->start_ns;
        from->ranks[i]->window_ns = fmax((double)span->end_ns - (double)span->start_ns, 0);
        from->ranks[i]->blocked.ns = (double)span->main_calls_ns;
    }
}

enum wait_cause wait_cause_of(enum wait_kind kind)
{
    return kind == WAIT_LATE_SENDER ? LATE_SENDER : kind == WAIT_LATE_RECEIVER ? LATE_RECEIVER : LATE_IN_COLLECTIVE;
}

static struct call_site site_of(const struct translation *from, uint32_t site)
{
    return gathered_site(from->gatherer, from->sites[site])->site;
}

static struct mpi_code code_of(const struct translation *from, struct code code)
{
    if (code.kind == CODE_BEFORE || code.kind == CODE_CALL)
        return (struct mpi_code){.kind = code.kind, .site = site_of(from, code.id)};
    return (struct mpi_code){.kind = code.kind, .function = code.kind == CODE_FUNCTION ? code.id : 0};
}

static void take_waits(const struct translation *from, struct mpi_trace *trace)
{
    const struct trace_analysis *analysis = from->analysis;
    for (guint i = 0; i < analysis->waits->len; i++) {
        const struct wait_sum *sum = &g_array_index(analysis->waits, struct wait_sum, i);
        struct call_sums sums = {0};
        sums.waits_ns[wait_cause_of(sum->kind)] = (double)sum->wait_ns;
        gather_calls(from->gatherer, from->ranks[sum->process], from->sites[sum->site], &sums);
    }
    for (int kind = 0; kind < WAIT_KIND_COUNT; kind++)
        trace->waits_ns[wait_cause_of(kind)] += (double)analysis->wait_ns[kind];
    for (guint i = 0; i < analysis->processes->len; i++) {
        if (!from->ranks[i])
            continue;
        from->ranks[i]->caused_ns = (double)g_array_index(analysis->processes, struct process_sum, i).caused_ns;
        from->ranks[i]->path_ns = (double)g_array_index(analysis->processes, struct process_sum, i).path_ns;
    }
}

static void take_causes(const struct translation *from, struct mpi_trace *trace)
{
    const struct trace_analysis *analysis = from->analysis;
    for (guint i = 0; i < analysis->causes->len; i++) {
        const struct cause_sum *sum = &g_array_index(analysis->causes, struct cause_sum, i);
        const struct mpi_rank *rank = from->ranks[sum->process];
        if (!rank)
            continue;
        struct mpi_cause cause = {site_of(from, sum->site), wait_cause_of(sum->kind), rank->world, rank->rank,
                                  code_of(from, sum->code), (double)sum->wait_ns};
        g_array_append_val(trace->causes, cause);
    }
    for (guint i = 0; i < analysis->path->len; i++) {
        const struct path_step *sum = &g_array_index(analysis->path, struct path_step, i);
        struct mpi_step step = {code_of(from, sum->code), (double)sum->time_ns};
        g_array_append_val(trace->path, step);
    }
}

/* Whether the tables have counted calls that the trace lacks, as when one of its chunks is damaged. */
static bool lacks_calls(const struct mpi_profile *mpi, const struct trace_analysis *analysis)
{
    int64_t counted = 0, traced = 0;
    for (guint i = 0; i < mpi->sites->len; i++)
        counted = add_saturating(counted, g_array_index(mpi->sites, struct mpi_calls, i).sums.calls);
    for (guint i = 0; i < analysis->sites->len; i++)
        traced = add_saturating(traced, g_array_index(analysis->sites, struct site_sum, i).calls);
    return traced < counted;
}

static GArray *clocks_of(const struct trace *source, struct catalog *catalog)
{
    const GArray *found = trace_findings(source)->clocks;
    GArray *clocks = g_array_new(FALSE, FALSE, sizeof(struct host_clock));
    for (guint i = 0; i < found->len; i++) {
        struct host_clock clock = {catalog_keep(catalog, trace_definitions(source)->hosts->pdata[i]),
                                   g_array_index(found, struct trace_clock, i)};
        g_array_append_val(clocks, clock);
    }
    return clocks;
}

static void take_analysis(struct gatherer *gatherer, const struct trace *source, const struct trace_analysis *analysis)
{
    struct mpi_profile *mpi = gatherer->mpi;
    const struct trace_findings *findings = trace_findings(source);
    g_autofree struct mpi_rank **ranks = translate_processes(mpi, trace_definitions(source));
    g_autofree uint32_t *sites = translate_sites(gatherer, trace_definitions(source)->sites);
    const struct translation from = {gatherer, analysis, ranks, sites};
    bool has_all = findings->lost_events == 0 && !lacks_calls(mpi, analysis);
    mpi->trace = g_new(struct mpi_trace, 1);
    *mpi->trace = (struct mpi_trace){
        .events = findings->events,
        .lost_events = findings->lost_events,
        .unmatched = findings->unmatched,
        .backwards = findings->backwards,
        .unmatched_collectives = findings->unmatched_collectives,
        .shifted = findings->shifted,
        .longest_shift_ns = (double)findings->longest_shift_ns,
        .compensated_ns = (double)findings->compensated_ns,
        .clocks = clocks_of(source, gatherer->catalog),
        .gives_sums = has_all,
        .is_compensated = !gatherer->options->keeps_overhead,
        .quality = has_all && mpi->is_whole ? QUALITY_EXACT : QUALITY_AT_LEAST,
        .run_ns = (double)analysis->run_ns,
        .ideal_ns = (double)analysis->ideal_ns,
        .path_ns = (double)analysis->path_ns,
        .causes = g_array_new(FALSE, FALSE, sizeof(struct mpi_cause)),
        .path = g_array_new(FALSE, FALSE, sizeof(struct mpi_step)),
    };
    if (has_all)
        take_sums(&from);
    take_waits(&from, mpi->trace);
    take_causes(&from, mpi->trace);
}

void traced_gather(struct gatherer *gatherer, const char *run, struct facts *facts)
{
    const struct trace_options options = {.keeps_overhead = gatherer->options->keeps_overhead,
                                          .divides = true,
                                          .catalog = gatherer->catalog,
                                          .witness = gatherer->options->witness};
    g_autoptr(GError) error = NULL;
    struct trace *trace = trace_open(run, &options, &error);
    if (!trace) {
        facts_warn(facts, "The trace can't be analysed: %s.", error->message);
        return;
    }
    struct trace_analysis *analysis = trace_analyse(trace);
    take_analysis(gatherer, trace, analysis);
    const struct trace_findings *findings = trace_findings(trace);
    for (guint i = 0; i < findings->warnings->len; i++)
        facts_warn(facts, "%s", (const char *)findings->warnings->pdata[i]);
    facts->lost_events = MAX(facts->lost_events, findings->lost_events);
    if (!gatherer->mpi->trace->gives_sums && !facts->is_running) {
        facts_warn(facts, "The trace lacks events, so waits are lower bounds; counts and times are the profile's.");
        facts->is_complete = false;
    }
    trace_analysis_free(analysis);
    trace_close(trace);
}
