/*
 * Opening a trace in a squad. Each member reads all definitions for itself, and so numbers all alike but the functions,
 * which in the leader's catalog may have been numbered by a profile.
 */
#include "store/reader.h"
#include "trace/model.h"
#include "trace/witness.h"

#include <stdlib.h>

enum {
    /* With less, the members would mostly wait for each other, or for the start. */
    MIN_PROCESSES_PER_MEMBER = 128,
    MIN_EVENTS_PER_MEMBER = 500000,
    DIGEST_BYTES = 32,
};

/* The run's path and the numbers of the functions follow. */
struct order {
    uint8_t digest[DIGEST_BYTES];
    uint32_t function_count;
    uint32_t cores, keeps_overhead, shows_gpu_streams, has_witness;
};

bool trace_is_recorded(const char *run)
{
    struct reader *reader = reader_open(run, NULL);
    struct row row = {.table = TABLE_INTERVAL};
    while (reader && row.table != TABLE_LAUNCH && reader_next_file(reader))
        while (row.table != TABLE_LAUNCH && reader_next_row(reader, &row))
            continue;
    if (reader)
        reader_close(reader);
    return row.table == TABLE_LAUNCH && row.as.launch.traces;
}

/* Each function of the files once, in an order that does not depend on the catalog. */
static GArray *list_functions(const struct trace *trace)
{
    GArray *functions = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    g_autofree bool *is_listed = g_new0(bool, trace->definitions.function_count);
    for (guint i = 0; i < trace->sources->len; i++) {
        const GArray *own = g_array_index(trace->sources, struct source, i).functions;
        for (guint id = 0; id < own->len; id++) {
            uint32_t function = g_array_index(own, uint32_t, id);
            if (!is_listed[function])
                g_array_append_val(functions, function);
            is_listed[function] = true;
        }
    }
    return functions;
}

/* It differs if the run has grown meanwhile, or a host sees other files. */
static void digest_definitions(const struct trace *trace, const GArray *functions, uint8_t digest[DIGEST_BYTES])
{
    g_autoptr(GChecksum) sum = g_checksum_new(G_CHECKSUM_SHA256);
    const guint counts[] = {functions->len,          trace->sources->len,           trace->processes->len,
                            trace->memberships->len, trace->definitions.sites->len, trace->worlds->len};
    g_checksum_update(sum, (const guchar *)counts, sizeof counts);
    for (guint i = 0; i < trace->sources->len; i++) {
        const struct source *source = &g_array_index(trace->sources, struct source, i);
        const int64_t times[] = {source->start_unix_ns, source->length_ns, (int64_t)source->events->last_chunk};
        g_checksum_update(sum, (const guchar *)times, sizeof times);
    }
    for (uint32_t i = 0; i < trace->threads->len; i++) {
        const struct event_stream *stream = g_array_index(trace->threads, struct thread_origin, i).stream;
        const uint64_t sizes[] = {stream ? stream->event_count : 0, stream ? stream->blocks->len : 0};
        g_checksum_update(sum, (const guchar *)sizes, sizeof sizes);
    }
    g_checksum_get_digest(sum, digest, &(gsize){DIGEST_BYTES});
}

static guint count_room(const struct trace *trace)
{
    uint64_t processes = 0, events = 0;
    for (uint32_t i = 0; i < trace->processes->len; i++)
        processes += origin_of(trace, i)->threads != NULL;
    for (uint32_t i = 0; i < trace->threads->len; i++)
        events += trace_count_events(trace, i);
    return (guint)MIN(processes / MIN_PROCESSES_PER_MEMBER, events / MIN_EVENTS_PER_MEMBER);
}

void sharing_begin(struct trace *trace, const char *run)
{
    trace->squad = trace->options.divides && !trace->has_pes ? squad_muster(count_room(trace)) : NULL;
    if (!trace->squad)
        return;
    g_autoptr(GArray) functions = list_functions(trace);
    g_autoptr(GByteArray) parcel = g_byte_array_new();
    g_autofree char *path = realpath(run, NULL);
    const struct trace_options *options = &trace->options;
    struct order order = {.function_count = trace->definitions.function_count,
                          .cores = (uint32_t)options->cores,
                          .keeps_overhead = options->keeps_overhead,
                          .shows_gpu_streams = options->shows_gpu_streams,
                          .has_witness = options->witness != NULL};
    digest_definitions(trace, functions, order.digest);
    PARCEL_PUT(parcel, order);
    parcel_put_piece(parcel, path ?: run, strlen(path ?: run));
    parcel_put_rows(parcel, functions);
    squad_broadcast(trace->squad, parcel);
    FOR_EACH_FOLLOWER (member, trace->squad)
        if (squad_receive(trace->squad, member, SQUAD_MAIN_LINE, parcel) && !parcel->data[0])
            squad_break(trace->squad, "a task sees other files, or the run has grown");
}

bool sharing_has_failed(struct trace *trace)
{
    if (!squad_is_broken(trace->squad) || !squad_leads(trace->squad))
        return false;
    trace->squad = NULL;
    return true;
}

/* False if the leader has read something else. */
static bool renumber_functions(struct trace *trace, const struct order *order, struct unpacking theirs)
{
    g_autoptr(GArray) functions = list_functions(trace);
    uint8_t digest[DIGEST_BYTES];
    digest_definitions(trace, functions, digest);
    if (memcmp(digest, order->digest, DIGEST_BYTES) != 0)
        return false;
    g_autofree uint32_t *numbers = g_new(uint32_t, trace->definitions.function_count);
    for (guint i = 0; i < functions->len; i++)
        PARCEL_TAKE(&theirs, numbers[g_array_index(functions, uint32_t, i)]);
    for (guint i = 0; i < trace->sources->len; i++) {
        const GArray *own = g_array_index(trace->sources, struct source, i).functions;
        for (guint id = 0; id < own->len; id++)
            g_array_index(own, uint32_t, id) = numbers[g_array_index(own, uint32_t, id)];
    }
    trace->definitions.function_count = order->function_count;
    return true;
}

static void follow_order(struct squad *squad, struct unpacking from, const struct trace_witness *witness)
{
    struct order order;
    PARCEL_TAKE(&from, order);
    struct unpacking path = parcel_take_piece(&from);
    g_autofree char *run = g_strndup((const char *)path.next, path.left);
    const struct trace_options options = {.keeps_overhead = order.keeps_overhead,
                                          .shows_gpu_streams = order.shows_gpu_streams,
                                          .cores = (int)order.cores,
                                          .witness = order.has_witness ? witness : NULL};
    struct trace *trace = trace_define(run, &options, NULL);
    uint8_t agrees = trace && renumber_functions(trace, &order, parcel_take_piece(&from));
    g_autoptr(GByteArray) answer = g_byte_array_append(g_byte_array_new(), &agrees, 1);
    if (squad_send(squad, SQUAD_LEADER, SQUAD_MAIN_LINE, answer) && agrees) {
        trace->squad = squad;
        alignment_find(trace);
        trace_analysis_free(trace_analyse(trace));
    }
    trace_close(trace);
}

void trace_help(struct squad *squad, const struct trace_witness *witness)
{
    g_autoptr(GByteArray) parcel = g_byte_array_new();
    while (squad_broadcast(squad, parcel))
        follow_order(squad, parcel_open(parcel), witness);
}

struct squad *trace_squad(const struct trace *trace)
{
    return trace->squad;
}
