#include "analysis/facts.h"

#include "analysis/figure.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

enum {
    MAX_WARNINGS = 200
};

/* From here on, the error in the probes' own cost shows in the times that it is subtracted from. */
#define DISTORTING_TIMING_SHARE 0.25
#define DISTORTING_TIMING_NS 2e7

/* The monitor lets a run spend in advance what one of this length may. */
#define BUDGET_HORIZON_NS 1e10

/* A launcher starts and ends its hosts' work within so long of each other. */
#define LAUNCH_SKEW_NS 5e9

/* What the wrappers record. A run has their cost only as one sum. */
static const struct {
    enum table table;
    const char *cause;
} wrapped_kinds[] = {
    {TABLE_CHARM, "counting every chare and entry method"},
    {TABLE_RANK, "recording communication calls"},
    {TABLE_PARALLEL_REGION, "recording OpenMP regions"},
    {TABLE_GPU_TIME, "recording GPU operations"},
};

struct span {
    int64_t start_ns, end_ns; /* the wrong way round while it is empty */
};

/* What holds for one file only. */
struct file_facts {
    struct host host;
    int64_t origin_unix_ns;
    bool has_host, gives_command;
    double monitor_ns;
    struct span tasks, intervals; /* on the host's clock */
};

struct facts_collector {
    struct facts *facts;
    struct catalog *catalog;
    struct file_facts file;
    GHashTable *host_names;
    struct span tasks, intervals; /* in Unix time */
    struct span unplaced;         /* of files that have lost their host row, and with it their clock */
    int64_t expected_tasks, task_count;
    int64_t signal, killed_count, outlived_count, unfinished_count;
    bool data_is_missing, refers_to_lost;
    bool has_rows[TABLE_COUNT];
};

static const struct span empty_span = {INT64_MAX, INT64_MIN};

static struct file_facts file_facts_empty(bool gives_command)
{
    return (struct file_facts){.gives_command = gives_command, .tasks = empty_span, .intervals = empty_span};
}

void facts_warn(struct facts *facts, const char *format, ...)
{
    if (facts->warnings->len > MAX_WARNINGS)
        return;
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *raw = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    g_autofree char *text = g_utf8_make_valid(raw, -1);
    if (g_ptr_array_find_with_equal_func(facts->warnings, text, g_str_equal, NULL))
        return;
    g_ptr_array_add(facts->warnings,
                    g_strdup(facts->warnings->len < MAX_WARNINGS ? text : "Further warnings are left out."));
}

double facts_since_start_ns(const struct facts *facts, int64_t time_unix_ns)
{
    return time_unix_ns > facts->start_unix_ns ? (double)((uint64_t)time_unix_ns - (uint64_t)facts->start_unix_ns) : 0;
}

void facts_release(struct facts *facts)
{
    if (!facts->command)
        return;
    g_ptr_array_unref(facts->command);
    g_ptr_array_unref(facts->warnings);
    g_array_unref(facts->hosts);
    tuned_release(&facts->tuned);
}

struct facts_collector *facts_collector_new(struct facts *facts, struct catalog *catalog)
{
    *facts = (struct facts){
        .command = g_ptr_array_new(),
        .hosts = g_array_new(FALSE, FALSE, sizeof(struct host)),
        .warnings = g_ptr_array_new_with_free_func(g_free),
        .budget_pct = -1,
    };
    struct facts_collector *collector = g_new(struct facts_collector, 1);
    *collector = (struct facts_collector){
        .facts = facts,
        .catalog = catalog,
        .file = file_facts_empty(true),
        .host_names = g_hash_table_new(g_str_hash, g_str_equal),
        .tasks = empty_span,
        .intervals = empty_span,
        .unplaced = empty_span,
    };
    return collector;
}

const char *facts_collector_host(const struct facts_collector *collector)
{
    return collector->file.has_host ? collector->file.host.name : "";
}

int64_t facts_collector_origin_unix_ns(const struct facts_collector *collector)
{
    return collector->file.origin_unix_ns;
}

static void span_cover(struct span *span, int64_t start_ns, int64_t end_ns)
{
    span->start_ns = MIN(span->start_ns, start_ns);
    span->end_ns = MAX(span->end_ns, end_ns);
}

static void add_launch(struct facts_collector *collector, const struct launch_row *row)
{
    struct facts *facts = collector->facts;
    if (facts->has_launch)
        return;
    facts->has_launch = true;
    facts->directory = catalog_keep(collector->catalog, row->directory);
    facts->version = catalog_keep(collector->catalog, row->version);
    facts->policy = catalog_keep(collector->catalog, row->policy);
    facts->source = *row->source ? catalog_keep(collector->catalog, row->source) : NULL;
    facts->budget_pct = isfinite(row->budget_pct) ? row->budget_pct : -1;
    facts->is_traced = row->traces != 0;
    facts->task_count = collector->expected_tasks = row->task_count;
    injected_ask(&facts->injected, row);
}

static void add_host(struct facts_collector *collector, const struct host_row *row)
{
    struct catalog *catalog = collector->catalog;
    struct file_facts *file = &collector->file;
    file->has_host = true;
    file->origin_unix_ns = row->start_unix_ns;
    collector->facts->clock_step_ns = fmax(collector->facts->clock_step_ns, (double)row->clock_step_ns);
    file->host = (struct host){catalog_keep(catalog, row->name), catalog_keep(catalog, row->cpu),
                               catalog_keep(catalog, row->kernel), row->cpu_count};
    if (g_hash_table_add(collector->host_names, (char *)file->host.name))
        g_array_append_val(collector->facts->hosts, file->host);
}

static void add_task(struct facts_collector *collector, const struct task_row *row)
{
    struct facts *facts = collector->facts;
    collector->task_count++;
    facts->has_exit_code = true;
    if (facts->exit_code <= 0 && row->exit_code != 0)
        facts->exit_code = row->exit_code;
    if (collector->signal == 0)
        collector->signal = row->signal;
    span_cover(&collector->file.tasks, row->start_ns, row->end_ns);
}

void facts_collector_add(struct facts_collector *collector, const struct row *row)
{
    tuned_add(&collector->facts->tuned, collector->catalog, row);
    collector->has_rows[row->table] = true;
    switch (row->table) {
    case TABLE_INTERVAL:
        span_cover(&collector->file.intervals, row->as.interval.start_ns, row->as.interval.end_ns);
        collector->file.monitor_ns += (double)row->as.interval.monitor_cpu_ns;
        break;
    case TABLE_LAUNCH:
        add_launch(collector, &row->as.launch);
        break;
    case TABLE_ARGUMENT:
        if (collector->file.gives_command)
            g_ptr_array_add(collector->facts->command, (char *)catalog_keep(collector->catalog, row->as.argument.text));
        break;
    case TABLE_HOST:
        add_host(collector, &row->as.host);
        break;
    case TABLE_TASK:
        add_task(collector, &row->as.task);
        break;
    case TABLE_INJECTION:
        injected_add(&collector->facts->injected, &row->as.injection);
        break;
    case TABLE_NOTE:
        facts_warn(collector->facts, "%s", row->as.note.text);
        collector->data_is_missing |= row->as.note.data_is_missing != 0;
        break;
    default:
        break;
    }
}

static void count_processes(struct facts_collector *collector, const struct recording *recording)
{
    struct facts *facts = collector->facts;
    struct tally pids = TALLY_OF(char);
    for (guint i = 0; i < recording->processes->len; i++) {
        const struct process *process = &g_array_index(recording->processes, struct process, i);
        facts->lost_calls = add_saturating(facts->lost_calls, MAX(process->end.lost_calls, 0));
        facts->lost_samples = add_saturating(facts->lost_samples, MAX(process->end.lost_samples, 0));
        facts->lost_events = add_saturating(facts->lost_events, MAX(process->end.lost_events, 0));
        if (i == PROCESS_LOST)
            continue;
        if (process->has_calls || process->end.ending != ENDING_EXEC)
            tally_index(&pids, (uint64_t)process->pid);
        collector->unfinished_count += !process->has_ended;
        collector->killed_count += process->end.ending == ENDING_KILLED;
        collector->outlived_count += process->end.ending == ENDING_OUTLIVED;
    }
    facts->process_count += pids.count;
    tally_clear(&pids);
}

static void place_span(struct span *whole, struct span part, const struct file_facts *file)
{
    if (part.start_ns > part.end_ns)
        return;
    span_cover(whole, add_saturating(file->origin_unix_ns, part.start_ns),
               add_saturating(file->origin_unix_ns, part.end_ns));
}

static double span_length_ns(struct span span)
{
    return (double)span.end_ns - (double)span.start_ns;
}

/*
 * The hosts of a run work at the same time, so of two spans one holds the other, nearly. Where that is not so it is
 * the clocks that differ, and the best guess is that the hosts ended together.
 */
static int64_t clock_shift_ns(struct span others, struct span own)
{
    if (others.start_ns > others.end_ns || own.start_ns > own.end_ns)
        return 0;
    struct span both = others;
    span_cover(&both, own.start_ns, own.end_ns);
    double excess_ns = span_length_ns(both) - fmax(span_length_ns(others), span_length_ns(own));
    bool overlap = own.start_ns <= others.end_ns && others.start_ns <= own.end_ns;
    int64_t shift_ns;
    if ((overlap && excess_ns <= LAUNCH_SKEW_NS) || __builtin_sub_overflow(others.end_ns, own.end_ns, &shift_ns))
        return 0;
    return shift_ns;
}

int64_t facts_collector_end_file(struct facts_collector *collector, const struct recording *recording)
{
    struct facts *facts = collector->facts;
    struct file_facts *file = &collector->file;
    struct span others = collector->intervals, own = empty_span;
    span_cover(&others, collector->tasks.start_ns, collector->tasks.end_ns);
    place_span(&own, file->intervals, file);
    place_span(&own, file->tasks, file);
    int64_t shift_ns = file->has_host ? clock_shift_ns(others, own) : 0;
    file->origin_unix_ns = add_saturating(file->origin_unix_ns, shift_ns);
    count_processes(collector, recording);
    collector->refers_to_lost |= recording->refers_to_lost;
    place_span(file->has_host ? &collector->tasks : &collector->unplaced, file->tasks, file);
    place_span(file->has_host ? &collector->intervals : &collector->unplaced, file->intervals, file);
    struct overhead overhead = {overhead_of_processes(recording, file->host.cpu_count), fmax(file->monitor_ns, 0)};
    if (overhead_total_ns(&overhead) > overhead_total_ns(&facts->overhead))
        facts->overhead = overhead;
    collector->file = file_facts_empty(facts->command->len == 0);
    return shift_ns;
}

static void find_wall_time(const struct facts_collector *collector)
{
    struct span span = collector->tasks;
    if (collector->task_count < MAX(collector->expected_tasks, 1) || span.start_ns > span.end_ns)
        span_cover(&span, collector->intervals.start_ns, collector->intervals.end_ns);
    if (span.start_ns > span.end_ns)
        span = collector->unplaced;
    bool is_known = span.start_ns <= span.end_ns;
    collector->facts->start_unix_ns = is_known ? span.start_ns : 0;
    collector->facts->wall_ns = is_known ? (double)((uint64_t)span.end_ns - (uint64_t)span.start_ns) : -1;
}

static void warn_of_processes(struct facts *facts, int64_t count, const char *one, const char *many)
{
    if (count > 0)
        facts_warn(facts, "%" PRId64 " %s", count, count == 1 ? one : many);
}

static void warn_of_endings(const struct facts_collector *collector, bool lacks_tasks)
{
    struct facts *facts = collector->facts;
    if (collector->signal != 0)
        facts_warn(facts, "The command was ended by signal %" PRId64 " (%s).", collector->signal,
                   strsignal((int)CLAMP(collector->signal, 0, G_MAXINT)));
    warn_of_processes(facts, collector->killed_count, "process was killed; its figures reach up to that moment.",
                      "processes were killed; their figures reach up to that moment.");
    warn_of_processes(facts, collector->outlived_count, "process outlived the command; its later work is missing.",
                      "processes outlived the command; their later work is missing.");
    if (facts->is_running) {
        facts_warn(facts, "The run is still going; these are the figures so far.");
        return;
    }
    warn_of_processes(facts, collector->unfinished_count, "process has no recorded end; its later work is missing.",
                      "processes have no recorded end; their later work is missing.");
    if (lacks_tasks && collector->expected_tasks > 1)
        facts_warn(facts, "Only %" PRId64 " of %" PRId64 " tasks recorded their end: a host's file may be missing.",
                   collector->task_count, collector->expected_tasks);
    else if (lacks_tasks)
        facts_warn(facts, "The end of the command was not recorded: it was killed, or a host's file is missing.");
}

static void warn_of_losses(const struct facts_collector *collector)
{
    struct facts *facts = collector->facts;
    if (collector->refers_to_lost)
        facts_warn(facts, "Some figures belong to functions or threads whose definitions are lost; see [lost].");
    if (facts->lost_calls > 0)
        facts_warn(facts, "Some calls could not be counted, so all counts are lower bounds.");
    if (facts->lost_samples > 0)
        facts_warn(facts, "%" PRId64 " samples were lost.", facts->lost_samples);
}

static char *name_wrapped(const bool has_rows[TABLE_COUNT])
{
    GString *text = g_string_new(NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(wrapped_kinds); i++)
        if (has_rows[wrapped_kinds[i].table])
            g_string_append_printf(text, "%s%s", text->len > 0 ? " or " : "", wrapped_kinds[i].cause);
    if (text->len == 0)
        g_string_append(text, "the wrappers");
    return g_string_free(text, FALSE);
}

static void warn_of_overhead(struct facts *facts, const bool has_rows[TABLE_COUNT])
{
    const struct overhead *overhead = &facts->overhead;
    if (overhead->cost.timing_ns > fmax(DISTORTING_TIMING_SHARE * facts->wall_ns, DISTORTING_TIMING_NS))
        facts_warn(facts,
                   "Timing calls took about %.0f%% of the run. That is subtracted, but only to about 10 ns a call, "
                   "so short functions and their callers may seem slower or faster than they are.",
                   100 * overhead->cost.timing_ns / facts->wall_ns);
    if (facts_overhead_may_be_low(facts))
        facts_warn(facts, "The overhead may be several times the estimate: polls, such as MPI_Test, cost more amid "
                          "other work than sonde can tell. Time a run without sonde.");
    double total_pct = facts_overhead_pct(facts, overhead_total_ns(overhead));
    if (facts->budget_pct < 0 || total_pct <= facts->budget_pct || facts->is_running || facts->is_traced)
        return;
    if (overhead_total_ns(overhead) <= facts->budget_pct / 100 * BUDGET_HORIZON_NS) {
        if (facts_overhead_suits_percent(facts))
            facts_warn(facts, "Over budget because the run is short: the budget is planned over at least 10 s.");
        return;
    }
    g_autofree char *wrapped = name_wrapped(has_rows);
    const struct {
        double cost_ns;
        const char *cause, *advice;
        bool is_fixed; /* so it is bound to exceed any share of a very short run */
    } parts[] = {
        {overhead->cost.loading_ns, "start-up", ", which is longest in a program's first run", true},
        {overhead->cost.timing_ns, "timing calls", "", false},
        {overhead->cost.counting_ns, "counting calls", "; --exclude the most frequent", false},
        {overhead->cost.sampling_ns, "sampling", "", false},
        {overhead->cost.wrapping_ns, wrapped,
         has_rows[TABLE_GPU_TIME] ? "; --no-gpu or --no-wrappers does without" : "; --no-wrappers does without", false},
        {overhead->monitor_ns, "the monitor", ", which is free on an idle core", true},
    };
    size_t largest = 0;
    for (size_t i = 1; i < G_N_ELEMENTS(parts); i++)
        if (parts[i].cost_ns > parts[largest].cost_ns)
            largest = i;
    if (parts[largest].is_fixed && !facts_overhead_suits_percent(facts))
        return;
    facts_warn(facts, "Over budget, mostly from %s (%.0f ms)%s.", parts[largest].cause,
               ceil(parts[largest].cost_ns / 1e6), parts[largest].advice);
}

void facts_collector_finish(struct facts_collector *collector, const struct reader_findings *findings)
{
    struct facts *facts = collector->facts;
    bool lacks_tasks = collector->task_count < MAX(collector->expected_tasks, 1);
    facts->is_running = findings->is_running;
    facts->is_whole = !findings->is_running && !findings->data_is_missing && !collector->data_is_missing &&
                      !collector->refers_to_lost && !lacks_tasks && collector->outlived_count == 0 &&
                      collector->unfinished_count == 0 && facts->lost_calls == 0;
    facts->is_complete = facts->is_whole && collector->signal == 0 && collector->killed_count == 0;
    /* A task that is missing may have failed. */
    facts->has_exit_code &= facts->exit_code > 0 || (facts->exit_code == 0 && !lacks_tasks);
    find_wall_time(collector);
    tuned_finish(&facts->tuned);
    if (facts->wall_ns >= 0)
        facts->overhead = overhead_within(facts->overhead, facts->wall_ns);

    for (guint i = 0; i < findings->warnings->len; i++)
        facts_warn(facts, "%s", (const char *)findings->warnings->pdata[i]);
    g_auto(GStrv) unslowed = injected_warnings(&facts->injected, facts->is_whole);
    for (char **warning = unslowed; *warning; warning++)
        facts_warn(facts, "%s", *warning);
    warn_of_endings(collector, lacks_tasks);
    warn_of_losses(collector);
    warn_of_overhead(facts, collector->has_rows);
    g_hash_table_unref(collector->host_names);
    g_free(collector);
}
