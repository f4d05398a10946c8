#include "trace/engine.h"

void trace_warn(struct trace *trace, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_ptr_array_add(trace->findings.warnings, g_strdup_vprintf(format, arguments));
    va_end(arguments);
}

static void clear_source(void *data)
{
    struct source *source = data;
    event_file_free(source->events);
    g_array_unref(source->functions);
    g_array_unref(source->sites);
}

static void clear_process_origin(void *data)
{
    struct process_origin *origin = data;
    g_clear_pointer(&origin->threads, g_array_unref);
    g_clear_pointer(&origin->gpu_streams, g_array_unref);
    g_clear_pointer(&origin->cancels, g_array_unref);
}

struct trace *trace_define(const char *run, const struct trace_options *options, GError **error)
{
    struct trace *trace = g_new(struct trace, 1);
    *trace = (struct trace){
        .definitions = {.hosts = g_ptr_array_new(),
                        .processes = ARRAY_OF(trace_process),
                        .threads = ARRAY_OF(trace_thread),
                        .sites = ARRAY_OF(call_site),
                        .communicators = ARRAY_OF(trace_communicator)},
        .findings = {.clocks = ARRAY_OF(trace_clock), .warnings = g_ptr_array_new_with_free_func(g_free)},
        .options = options ? *options : (struct trace_options){0},
        .sources = ARRAY_OF(source),
        .worlds = ARRAY_OF(world),
        .memberships = ARRAY_OF(membership),
        .threads = ARRAY_OF(thread_origin),
        .processes = ARRAY_OF(process_origin),
        .allocations = g_ptr_array_new_with_free_func(g_free),
    };
    g_array_set_clear_func(trace->sources, clear_source);
    g_array_set_clear_func(trace->processes, clear_process_origin);
    trace->definitions.catalog = trace->options.catalog ? trace->options.catalog : catalog_new();
    if (!definitions_read(trace, run, error)) {
        trace_close(trace);
        return NULL;
    }
    worlds_arrange(trace);
    return trace;
}

struct trace *trace_open(const char *run, const struct trace_options *options, GError **error)
{
    struct trace *trace = trace_define(run, options, error);
    if (!trace)
        return NULL;
    sharing_begin(trace, run);
    alignment_find(trace);
    trace->lasting_warnings = trace->findings.warnings->len;
    return trace;
}

void trace_close(struct trace *trace)
{
    if (!trace)
        return;
    struct trace_definitions *definitions = &trace->definitions;
    GArray *arrays[] = {
        definitions->processes, definitions->threads, definitions->sites, definitions->communicators,
        trace->findings.clocks, trace->sources,       trace->worlds,      trace->memberships,
        trace->threads,         trace->processes,
    };
    for (size_t i = 0; i < G_N_ELEMENTS(arrays); i++)
        g_array_unref(arrays[i]);
    g_ptr_array_unref(definitions->hosts);
    g_ptr_array_unref(trace->findings.warnings);
    g_ptr_array_unref(trace->allocations);
    if (!trace->options.catalog)
        catalog_free(definitions->catalog);
    g_free(trace->clocks.each);
    g_free(trace);
}

const struct trace_definitions *trace_definitions(const struct trace *trace)
{
    return &trace->definitions;
}

bool trace_has_pes(const struct trace *trace)
{
    return trace->has_pes;
}

const struct trace_findings *trace_findings(const struct trace *trace)
{
    return &trace->findings;
}

void trace_read(struct trace *trace, trace_visitor *visitor, void *data)
{
    struct engine *engine = engine_new(trace, PASS_DELIVERY);
    engine->delivery = delivery_new(trace->threads->len, visitor, data);
    engine_run(engine);
    delivery_finish(engine->delivery);
    findings_gather(engine);
    engine_free(engine);
}
