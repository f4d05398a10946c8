/* What is known of a trace once it is open, for the parts of this folder. */
#ifndef SONDE_TRACE_MODEL_H
#define SONDE_TRACE_MODEL_H

#include "crew/squad.h"
#include "store/event_reader.h"
#include "trace/clocks.h"
#include "trace/trace.h"

#define NO_INDEX UINT32_MAX
#define ARRAY_OF(type) g_array_new(FALSE, TRUE, sizeof(struct type))

/* Times are cut to this, so that differences and doubles of them fit. */
#define TIME_LIMIT_NS (INT64_C(1) << 60)

static inline int64_t time_within_limits(int64_t time_ns)
{
    return CLAMP(time_ns, -TIME_LIMIT_NS, TIME_LIMIT_NS);
}

/* A host file. */
struct source {
    struct event_file *events;
    GArray *functions, *sites; /* indexes by id; 0, which means lost, for an id that is not defined */
    uint32_t host;
    int64_t start_unix_ns, length_ns;
    int64_t shared_clock; /* the host row's */
    uint32_t clock;       /* in the trace's; NO_INDEX without events */
    int64_t start_ns;     /* on that clock */
};

static inline uint32_t index_of_id(const GArray *indexes, uint32_t id)
{
    return id < indexes->len ? g_array_index(indexes, uint32_t, id) : 0;
}

/* A time of SOURCE as one of the run. */
static inline int64_t source_align(const struct clocks *clocks, const struct source *source, int64_t time_ns)
{
    time_ns = time_within_limits(time_ns) + source->start_ns;
    if (clocks->count < 2)
        return time_ns;
    double correction_ns = clocks_interpolate(clocks, clocks->each[source->clock].corrections_ns, (double)time_ns);
    return time_within_limits(time_ns + (int64_t)CLAMP(correction_ns, -(double)TIME_LIMIT_NS, (double)TIME_LIMIT_NS));
}

struct thread_origin {
    const struct event_stream *stream; /* NULL if it has no events */
    struct stream_row costs;
};

struct process_origin {
    uint32_t source;
    int64_t job;
    int64_t init_ns;     /* in its file */
    GArray *threads;     /* those with events; NULL if there are none */
    GArray *gpu_streams; /* likewise, and not among the threads */
    GArray *cancels;     /* its requests that were cancelled, sorted; NULL likewise */
};

struct membership {
    uint32_t process;
    uint32_t communicator; /* NO_INDEX if the row makes no sense */
    struct member_row row;
};

struct world {
    int32_t size;
    uint32_t *processes; /* by rank; NO_INDEX where one is missing */
};

struct trace {
    struct trace_definitions definitions;
    struct trace_findings findings;
    struct trace_options options;
    GArray *sources, *worlds, *memberships;
    GArray *threads, *processes; /* origins, beside the definitions */
    GPtrArray *allocations;      /* freed with the trace */
    struct clocks clocks;
    bool has_pes;
    struct squad *squad; /* may be NULL */
    /* What opening has found, to which each reading adds its own. */
    guint lasting_warnings;
    int64_t orphaned_events;
};

static inline struct trace_process *process_at(const struct trace *trace, uint32_t process)
{
    return &g_array_index(trace->definitions.processes, struct trace_process, process);
}

static inline struct process_origin *origin_of(const struct trace *trace, uint32_t process)
{
    return &g_array_index(trace->processes, struct process_origin, process);
}

static inline struct source *source_of(const struct trace *trace, uint32_t process)
{
    return &g_array_index(trace->sources, struct source, origin_of(trace, process)->source);
}

static inline uint32_t process_of_thread(const struct trace *trace, uint32_t thread)
{
    return g_array_index(trace->definitions.threads, struct trace_thread, thread).process;
}

static inline struct trace_communicator *communicator_at(const struct trace *trace, uint32_t communicator)
{
    return &g_array_index(trace->definitions.communicators, struct trace_communicator, communicator);
}

/* Of two uint64_t. */
int requests_compare(const void *a, const void *b);

G_GNUC_PRINTF(2, 3) void trace_warn(struct trace *trace, const char *format, ...);

/* As trace_open(), but that the clocks are not aligned. */
struct trace *trace_define(const char *run, const struct trace_options *options, GError **error);

/* Reads the tables of all files. Fails as trace_open() does. */
bool definitions_read(struct trace *trace, const char *run, GError **error);

/* Sorts the ranks into worlds, and gathers the communicators from their members. */
void worlds_arrange(struct trace *trace);

/* Has a squad open the trace too, if there is one and the trace is worth it. */
void sharing_begin(struct trace *trace, const char *run);

/* Whether this process led a squad that has broken. It is then alone, and does the pass again. */
bool sharing_has_failed(struct trace *trace);

/* Gives each file with events a clock, and aligns those. */
void alignment_find(struct trace *trace);

#endif
