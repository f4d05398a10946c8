#include "index/build.h"

#include "index/builder.h"
#include "index/course.h"
#include "query/report.h"

#include <errno.h>
#include <malloc.h>
#include <string.h>

/* Of the progress. */
#define SURVEY_PART 0.3
#define READING_PART 0.95

enum {
    BATCHES = 16,
    BATCHES_PER_PROGRESS = 16,
};

/* The analysis fills batches, and a thread of our own empties them. */
struct build {
    struct builder builder;
    struct sightings batches[BATCHES], last; /* the second only says that no more will come */
    GAsyncQueue *filled, *emptied;
    GThread *thread;
    int is_stopped; /* atomic */
    bool has_begun, is_called_off;
    index_progress *progress;
    void *progress_data;
    GMutex survey_mutex;
    double surveyed;      /* the progress before the analysis */
    GArray *ends;         /* struct course_end, by world */
    int64_t *span_starts; /* by thread */
    GError *error;
};

static void report_progress(struct build *build, double fraction)
{
    build->is_called_off |= build->progress && !build->progress(build->progress_data, fraction);
    if (build->is_called_off || build->builder.out.failure || build->builder.summaries.failure)
        g_atomic_int_set(&build->is_stopped, true);
}

static void *empty_batches(void *data)
{
    struct build *build = data;
    struct builder *builder = &build->builder;
    uint64_t turn = 0;
    for (struct sightings *batch; (batch = g_async_queue_pop(build->filled)) != &build->last;) {
        g_mutex_lock(&builder->mutex);
        if (!g_atomic_int_get(&build->is_stopped))
            intake_add(builder, batch);
        double part = MIN((double)builder->seen / (double)(builder->event_count + 1), 1);
        if (turn++ % BATCHES_PER_PROGRESS == 0)
            report_progress(build, build->surveyed + (READING_PART - build->surveyed) * part);
        g_mutex_unlock(&builder->mutex);
        batch->count = 0;
        g_async_queue_push(build->emptied, batch);
    }
    return NULL;
}

static bool survey(void *data, double fraction)
{
    struct build *build = data;
    g_mutex_lock(&build->survey_mutex);
    build->surveyed = MAX(build->surveyed, SURVEY_PART * fraction);
    report_progress(build, build->surveyed);
    g_mutex_unlock(&build->survey_mutex);
    return !g_atomic_int_get(&build->is_stopped);
}

/* It keeps its index and its files. */
static void builder_clear(struct builder *builder)
{
    g_free(builder->lanes);
    g_free(builder->lane_of);
    g_free(builder->same_sites);
    g_free(builder->records.each);
    g_clear_pointer(&builder->sites, g_array_unref);
    g_clear_pointer(&builder->leaf, g_byte_array_unref);
    g_clear_pointer(&builder->parcel, g_byte_array_unref);
    tally_clear(&builder->names);
    tally_clear(&builder->nodes);
    tally_clear(&builder->places);
    g_mutex_clear(&builder->mutex);
    *builder = (struct builder){.index = builder->index, .out = builder->out, .summaries = builder->summaries};
    g_mutex_init(&builder->mutex);
}

static void begin_again(struct builder *builder)
{
    builder_clear(builder);
    contents_empty(builder->index);
    if (!builder->out.file)
        return;
    sink_rewind(&builder->out);
    sink_rewind(&builder->summaries);
    contents_begin(&builder->out);
}

static void begin(void *data, const struct trace *trace)
{
    struct build *build = data;
    struct builder *builder = &build->builder;
    if (build->has_begun)
        begin_again(builder);
    build->has_begun = true;
    builder->squad = trace_squad(trace);
    builder->places = TALLY_OF(struct place);
    builder->leaf = g_byte_array_new();
    builder->parcel = g_byte_array_new();
    malloc_trim(0); /* what the survey's other threads have freed is of no use to this one */
    naming_begin(builder, trace);
    binding_begin(builder);
    couriers_start(builder);
    if (!build->error)
        build->thread = g_thread_try_new("index", empty_batches, build, &build->error);
}

static bool take(void *data, struct sightings *batch)
{
    struct build *build = data;
    if (!build->thread) {
        batch->count = 0;
        return false;
    }
    struct sightings *holder = g_async_queue_pop(build->emptied), empty = *holder;
    *holder = *batch;
    *batch = empty;
    g_async_queue_push(build->filled, holder);
    return !g_atomic_int_get(&build->is_stopped);
}

static void note_spans(struct build *build, const struct trace_definitions *definitions, const GArray *spans)
{
    build->span_starts = g_new0(int64_t, count_in(build->builder.index, PART_THREADS));
    for (uint32_t i = 0; i < definitions->threads->len; i++) {
        uint32_t number = g_array_index(definitions->threads, struct trace_thread, i).process;
        const struct trace_process *process = &g_array_index(definitions->processes, struct trace_process, number);
        const struct process_sum *span = &g_array_index(spans, struct process_sum, number);
        uint32_t thread = build->builder.lane_of[i];
        if (thread == NONE)
            continue;
        build->span_starts[thread] = span->start_ns;
        /* The analysis does not take an idle PE to have waited for anything. */
        if (process->rank < 0 || g_array_index(definitions->threads, struct trace_thread, i).is_pe)
            continue;
        while (build->ends->len <= process->world)
            g_array_append_vals(build->ends, &(struct course_end){INT64_MIN, NONE}, 1);
        struct course_end *end = &g_array_index(build->ends, struct course_end, process->world);
        if (span->end_ns > end->time_ns || (span->end_ns == end->time_ns && thread < end->thread))
            *end = (struct course_end){span->end_ns, thread};
    }
}

static void settle(void *data)
{
    struct build *build = data;
    if (build->thread) {
        g_async_queue_push(build->filled, &build->last);
        g_thread_join(g_steal_pointer(&build->thread));
    }
    couriers_await(&build->builder);
    intake_close_lanes(&build->builder);
    if (!squad_leads(build->builder.squad))
        contribution_finish(&build->builder);
}

static void end(void *data, const struct trace *trace, const struct trace_analysis *analysis)
{
    struct build *build = data;
    intake_finish(&build->builder);
    note_spans(build, trace_definitions(trace), analysis->processes);
    build->builder.index->facts.lacks_events = trace_findings(trace)->lost_events > 0;
}

static struct trace_witness witness_of(struct build *build)
{
    return (struct trace_witness){build, survey, begin, take, settle, end};
}

/* The report does without the trace of a run that has no ranks. */
static void analyse_apart(struct build *build, struct catalog *catalog, const struct trace_witness *witness)
{
    struct trace *trace = trace_open(build->builder.index->run,
                                     &(struct trace_options){.catalog = catalog, .witness = witness}, &build->error);
    if (trace)
        trace_analysis_free(trace_analyse(trace));
    trace_close(trace);
}

static void read_run(struct build *build)
{
    struct index *index = build->builder.index;
    const struct trace_witness witness = witness_of(build);
    struct explanation_options options = report_options();
    options.mpi.witness = &witness;
    struct explanation *explanation = explanation_read(index->run, &options, &build->error);
    if (!explanation || g_atomic_int_get(&build->is_stopped)) {
        explanation_free(explanation);
        return;
    }
    const struct profile *profile = explanation->profile;
    g_autofree char *report = report_text(explanation, index->run);
    g_array_append_vals(index->parts[PART_REPORT], report, (guint)strlen(report) + 1);
    build->builder.profiled_count = profile->catalog->functions->len;
    if (!build->has_begun)
        analyse_apart(build, profile->catalog, &witness);
    if (build->has_begun)
        naming_finish(&build->builder, profile);
    index->facts.is_running = profile->facts.is_running;
    index->facts.lacks_events |= !profile->facts.is_whole ||
                                 (explanation->mpi && explanation->mpi->trace && !explanation->mpi->trace->gives_sums);
    explanation_free(explanation);
    malloc_trim(0);
}

/* Returns an errno, or 0. */
static int complete(struct build *build)
{
    struct builder *builder = &build->builder;
    struct index *index = builder->index;
    int failure = sink_flush(&builder->out) ?: binding_finish(builder);
    if (failure)
        return failure;
    index->file_bytes = builder->out.size;
    if (!contents_derive(index))
        return EIO;
    for (guint i = 0; i < build->ends->len; i++)
        course_trace(index, &builder->out, g_array_index(build->ends, struct course_end, i), build->span_starts);
    contents_save(index, &builder->out);
    index->file_bytes = builder->out.size;
    report_progress(build, 1);
    return index->is_damaged ? EIO : 0;
}

static void build_set_up(struct build *build, struct index *index)
{
    *build = (struct build){
        .builder = {.index = index},
        .filled = g_async_queue_new(),
        .emptied = g_async_queue_new(),
        .ends = g_array_new(FALSE, FALSE, sizeof(struct course_end)),
    };
    g_mutex_init(&build->survey_mutex);
    g_mutex_init(&build->builder.mutex);
    for (int i = 0; i < BATCHES; i++)
        g_async_queue_push(build->emptied, &build->batches[i]);
}

static void build_clear(struct build *build)
{
    for (int i = 0; i < BATCHES; i++)
        g_free(build->batches[i].each);
    g_async_queue_unref(build->filled);
    g_async_queue_unref(build->emptied);
    g_array_unref(build->ends);
    g_free(build->span_starts);
    builder_clear(&build->builder);
    g_mutex_clear(&build->builder.mutex);
    g_mutex_clear(&build->survey_mutex);
}

void index_help(struct squad *squad)
{
    struct build build;
    build_set_up(&build, contents_new(""));
    const struct trace_witness witness = witness_of(&build);
    trace_help(squad, &witness);
    index_close(build.builder.index);
    g_clear_error(&build.error);
    build_clear(&build);
}

bool index_build(struct index *index, int scratch_fd, index_progress *progress, void *data, int *failure,
                 GError **error)
{
    struct build build;
    build_set_up(&build, index);
    build.builder.out = sink_open(index->fd);
    build.builder.summaries = sink_open(scratch_fd);
    build.progress = progress;
    build.progress_data = data;
    contents_begin(&build.builder.out);
    sink_flush(&build.builder.out);
    report_progress(&build, 0);
    if (!build.is_stopped)
        read_run(&build);
    *failure = build.error || build.is_stopped ? 0 : complete(&build);
    int out_failure = sink_close(&build.builder.out), scratch_failure = sink_close(&build.builder.summaries);
    *failure = *failure ?: out_failure ?: scratch_failure;
    if (build.is_called_off && !build.error)
        g_set_error(&build.error, G_FILE_ERROR, G_FILE_ERROR_INTR, "%s: indexing was interrupted", index->run);
    build_clear(&build);
    if (!build.error)
        return *failure == 0;
    *failure = 0;
    g_propagate_error(error, build.error);
    return false;
}
