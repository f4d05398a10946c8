#include "script.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

static const struct {
    const char *name;
    enum call_role role;
} sites[SITE_END] = {
    [INIT] = {"MPI_Init", CALL_INIT},      [FINALIZE] = {"MPI_Finalize", CALL_FINALIZE},
    [SEND] = {"MPI_Send", CALL_SEND},      [RECV] = {"MPI_Recv", CALL_RECEIVE},
    [IRECV] = {"MPI_Irecv", CALL_RECEIVE}, [SENDRECV] = {"MPI_Sendrecv", CALL_EXCHANGE},
    [START] = {"MPI_Start", CALL_START},   [PROBE] = {"MPI_Probe", CALL_PROBE},
    [MRECV] = {"MPI_Mrecv", CALL_RECEIVE}, [WAIT] = {"MPI_Waitall", CALL_WAIT},
    [TEST] = {"MPI_Test", CALL_POLL},      [COLLECTIVE] = {"MPI_Allreduce", CALL_COLLECTIVE},
    [WTIME] = {"MPI_Wtime", CALL_LOCAL},
};

struct script *script_new_empty(struct generated *run, int ranks, int threads)
{
    struct script *script = g_new(struct script, 1);
    *script = (struct script){
        .run = run,
        .ranks = ranks,
        .threads = threads,
        .hosts = 1,
        .events = g_new(GArray *, threads),
        .now_ns = g_new0(int64_t, threads),
        .members = g_array_new(FALSE, FALSE, sizeof(struct member_row)),
    };
    for (int i = 0; i < threads; i++)
        script->events[i] = g_array_new(FALSE, FALSE, sizeof(struct event));
    return script;
}

struct script *script_new(struct generated *run, int ranks, int threads)
{
    struct script *script = script_new_empty(run, ranks, threads);
    for (int i = 0; i < threads; i++) {
        if (i < ranks)
            call(script, i, INIT, SCRIPT_START - CALL_TIME);
        script->now_ns[i] = SCRIPT_START + (i >= ranks);
    }
    return script;
}

void script_free(struct script *script)
{
    for (int i = 0; i < script->threads; i++)
        g_array_unref(script->events[i]);
    g_array_unref(script->members);
    g_free((void *)script->events);
    g_free(script->now_ns);
    g_free(script);
}

void add_event(struct script *script, int thread, struct event event)
{
    g_array_append_val(script->events[thread], event);
}

void compute(struct script *script, int thread, uint32_t function, int64_t time_ns)
{
    int64_t start_ns = script->now_ns[thread], end_ns = script->now_ns[thread] += time_ns;
    add_event(script, thread,
              (struct event){.kind = EVENT_ENTER, .subject = function, .time_ns = start_ns, .end_ns = start_ns});
    add_event(script, thread,
              (struct event){.kind = EVENT_LEAVE, .subject = function, .time_ns = end_ns, .end_ns = end_ns});
}

int64_t call(struct script *script, int thread, enum site site, int64_t not_before_ns)
{
    int64_t start_ns = script->now_ns[thread], end_ns = MAX(start_ns, not_before_ns) + CALL_TIME;
    add_event(script, thread,
              (struct event){.kind = EVENT_CALL,
                             .subject = site,
                             .time_ns = start_ns,
                             .end_ns = end_ns,
                             .inside_ns = end_ns - start_ns,
                             .count = 1});
    script->now_ns[thread] = end_ns;
    return start_ns;
}

int64_t send_to(struct script *script, int thread, int peer, int64_t bytes)
{
    int64_t start_ns = call(script, thread, SEND, 0);
    DETAIL(script, thread, EVENT_SEND, .peer = peer, .bytes = bytes);
    return start_ns;
}

int64_t receive_from(struct script *script, int thread, int peer, int64_t bytes, int64_t sent_ns)
{
    int64_t start_ns = call(script, thread, RECV, sent_ns + LATENCY);
    DETAIL(script, thread, EVENT_RECEIVE, .peer = peer, .bytes = bytes);
    return start_ns;
}

void collective(struct script *script, enum operation operation, int root, int64_t bytes)
{
    int64_t latest_ns = 0;
    for (int rank = 0; rank < script->ranks; rank++)
        latest_ns = MAX(latest_ns, script->now_ns[rank]);
    for (int rank = 0; rank < script->ranks; rank++) {
        call(script, rank, COLLECTIVE, latest_ns + LATENCY);
        DETAIL(script, rank, EVENT_COLLECTIVE, .operation = (uint8_t)operation, .peer = root, .bytes = bytes,
               .received_bytes = bytes);
    }
}

void finalize(struct script *script)
{
    for (int rank = 0; rank < script->ranks; rank++)
        call(script, rank, FINALIZE, 0);
}

static int64_t on_clock(const struct host_clock *clock, int64_t time_ns)
{
    double drift_ppm = clock->drift_ppm + clock->drift_change_ppm * (double)time_ns / 2e9;
    return time_ns + llround((double)time_ns * drift_ppm / 1e6);
}

static void write_thread(const struct script *script, int thread, const struct host_clock *clock)
{
    GArray *events = script->events[thread];
    g_autofree struct event *stored = g_new(struct event, events->len);
    for (guint i = 0; i < events->len; i++) {
        struct event event = g_array_index(events, struct event, i);
        bool is_whole = event.kind == EVENT_CALL && event.inside_ns == event.end_ns - event.time_ns;
        event.time_ns = on_clock(clock, event.time_ns);
        event.end_ns = on_clock(clock, event.end_ns);
        if (is_whole)
            event.inside_ns = event.end_ns - event.time_ns;
        stored[i] = event;
    }
    struct stream_row costs = script->costs;
    costs.thread = thread + 1;
    ADD(script->run, TABLE_THREAD, thread_row, thread + 1, thread % script->ranks + 1, thread, thread / script->ranks,
        0);
    batch_add(script->run->batch, TABLE_STREAM, &costs);
    writer_add_events(script->run->writer, thread + 1, stored, events->len);
}

static void write_host(const struct script *script, int host)
{
    static const char *const functions[FUNCTION_END] = {[WORK] = "work", [EXTRA] = "extra", [SETUP] = "setup"};
    struct generated *run = script->run;
    g_autofree char *name = g_strdup_printf("host%d", host);
    run->launch.traces = 1;
    run->host = (struct host_row){.name = name,
                                  .start_unix_ns = START_UNIX_NS + script->start_ns + script->clocks[host].offset_ns,
                                  .clock = script->shared_clock};
    run_begin_file(run);
    for (int i = WORK; i < FUNCTION_END; i++)
        add_function(run, APP, functions[i], 0);
    for (int i = INIT; i < SITE_END; i++)
        ADD(run, TABLE_SITE, site_row, i, sites[i].name, sites[i].role, WORK, i);
    int64_t end_ns = 0;
    for (int thread = 0; thread < script->threads; thread++) {
        int rank = thread % script->ranks;
        end_ns = MAX(end_ns, script->now_ns[thread]);
        if (rank % script->hosts != host)
            continue;
        write_thread(script, thread, &script->clocks[host]);
        if (thread != rank)
            continue;
        ADD(run, TABLE_PROCESS, process_row, rank + 1, rank, rank, "app", 0);
        if (script->ends_processes)
            ADD(run, TABLE_PROCESS_END, process_end_row, .process = rank + 1, .end_ns = script->now_ns[thread]);
        /* Ranks leave their initialisation only roughly together. */
        ADD(run, TABLE_RANK, rank_row, rank + 1, rank + 1, rank, script->ranks, script->job, "MPI",
            SCRIPT_START - 30 * US * host);
    }
    for (guint i = 0; i < script->members->len; i++) {
        struct member_row member = g_array_index(script->members, struct member_row, i);
        if (member.process++ % script->hosts == host)
            batch_add(run->batch, TABLE_MEMBER, &member);
    }
    run_end_file(run, 0, end_ns);
    run->host.name = "";
}

void script_write(const struct script *script)
{
    for (int host = 0; host < script->hosts; host++)
        if (!(script->missing_hosts >> host & 1))
            write_host(script, host);
}

struct outcome analyse(const struct generated *run, struct trace_options options)
{
    struct trace *trace = trace_open(run->folder, &options, NULL);
    assert_non_null(trace);
    struct trace_analysis *analysis = trace_analyse(trace);
    int64_t unexplained_ns = 0;
    for (int kind = 0; kind < WAIT_KIND_COUNT; kind++)
        unexplained_ns += analysis->wait_ns[kind];
    for (guint i = 0; i < analysis->causes->len; i++)
        unexplained_ns -= g_array_index(analysis->causes, struct cause_sum, i).wait_ns;
    assert_int_equal(unexplained_ns, 0);
    assert_true(analysis->path_ns <= analysis->run_ns && analysis->ideal_ns <= analysis->run_ns);
    return (struct outcome){trace, analysis, trace_findings(trace)};
}

struct outcome conclude(struct script *script)
{
    struct generated *run = script->run;
    finalize(script);
    script_write(script);
    script_free(script);
    return analyse(run, (struct trace_options){0});
}

void outcome_free(struct outcome *outcome)
{
    trace_analysis_free(outcome->analysis);
    trace_close(outcome->trace);
}

static int rank_of(const struct trace *trace, uint32_t process)
{
    return g_array_index(trace_definitions(trace)->processes, struct trace_process, process).rank;
}

uint32_t process_of_rank(const struct outcome *outcome, int rank)
{
    uint32_t process = 0;
    while (rank_of(outcome->trace, process) != rank)
        assert_true(++process < trace_definitions(outcome->trace)->processes->len);
    return process;
}

const struct process_sum *sum_of_rank(const struct outcome *outcome, int rank)
{
    return &g_array_index(outcome->analysis->processes, struct process_sum, process_of_rank(outcome, rank));
}

#define FOR_ROWS(type, array)                            \
    for (const struct type *row = (void *)(array)->data; \
         (array)->len && row < &g_array_index(array, struct type, (array)->len); row++)

int64_t caused_by(const struct outcome *outcome, int rank, enum code_kind kind, uint32_t id)
{
    int64_t sum_ns = 0;
    FOR_ROWS (cause_sum, outcome->analysis->causes)
        if (rank_of(outcome->trace, row->process) == rank && row->code.kind == kind && row->code.id == id)
            sum_ns += row->wait_ns;
    return sum_ns;
}

int64_t on_path(const struct outcome *outcome, enum code_kind kind, uint32_t id)
{
    FOR_ROWS (path_step, outcome->analysis->path)
        if (row->code.kind == kind && row->code.id == id)
            return row->time_ns;
    return 0;
}

bool warns_of(const struct outcome *outcome, const char *text)
{
    for (guint i = 0; i < outcome->findings->warnings->len; i++)
        if (strstr(outcome->findings->warnings->pdata[i], text))
            return true;
    return false;
}

static int compare_lines(const void *a, const void *b)
{
    return strcmp(*(char *const *)a, *(char *const *)b);
}

static void add_line(GPtrArray *lines, const char *name, const int64_t *values, size_t count)
{
    GString *line = g_string_new(name);
    for (size_t i = 0; i < count; i++)
        g_string_append_printf(line, " %" PRId64, values[i]);
    g_ptr_array_add(lines, g_string_free(line, FALSE));
}

#define LINE(name, ...) \
    add_line(lines, name, (int64_t[]){__VA_ARGS__}, sizeof((int64_t[]){__VA_ARGS__}) / sizeof(int64_t))

char *outcome_describe(const struct outcome *outcome)
{
    const struct trace *trace = outcome->trace;
    const struct trace_analysis *analysis = outcome->analysis;
    g_autoptr(GPtrArray) lines = g_ptr_array_new_with_free_func(g_free);
    LINE("run", analysis->run_ns, analysis->ideal_ns, analysis->path_ns, outcome->findings->unmatched,
         outcome->findings->backwards);
    FOR_ROWS (site_sum, analysis->sites)
        LINE("site", rank_of(trace, row->process), row->site, row->calls, row->time_ns, row->bytes);
    FOR_ROWS (traffic_sum, analysis->traffic)
        LINE("traffic", rank_of(trace, row->process), row->peer, row->count, row->bytes);
    FOR_ROWS (wait_sum, analysis->waits)
        LINE("wait", rank_of(trace, row->process), row->site, row->kind, row->count, row->wait_ns);
    FOR_ROWS (cause_sum, analysis->causes)
        LINE("cause", rank_of(trace, row->process), row->site, row->kind, row->code.kind, row->code.id, row->wait_ns);
    FOR_ROWS (code_sum, analysis->codes)
        LINE("code", rank_of(trace, row->process), row->code.kind, row->code.id, row->time_ns);
    FOR_ROWS (path_step, analysis->path)
        LINE("path", row->code.kind, row->code.id, row->time_ns);
    FOR_ROWS (process_sum, analysis->processes)
        LINE("process", row->end_ns - row->start_ns, row->calls_ns, row->path_ns);
    g_ptr_array_sort(lines, compare_lines);
    g_ptr_array_add(lines, NULL);
    return g_strjoinv("\n", (char **)lines->pdata);
}

struct reading {
    struct script *script;
    const struct trace *trace;
    GHashTable *sends; /* by number */
    int wrong, depth;
};

static void check_receive(struct reading *reading, const struct event *receive, const struct trace_match *match,
                          bool is_exchange)
{
    const struct event *send = g_hash_table_lookup(reading->sends, &match->message);
    assert_true(send || is_exchange);
    if (!send)
        return;
    assert_int_equal(send->time_ns, match->sent_ns);
    assert_true(send->time_ns <= receive->end_ns);
    reading->wrong += send->bytes != receive->bytes;
}

static bool read_events(void *data, uint32_t index, const struct event *events, const struct trace_match *matches,
                        size_t count)
{
    struct reading *reading = data;
    struct script *script = reading->script;
    int thread = (int)g_array_index(trace_definitions(reading->trace)->threads, struct trace_thread, index).tid;
    assert_true(events[0].kind < EVENT_SEND);
    uint32_t site = 0;
    for (size_t i = 0; i < count; i++) {
        const struct event *event = &events[i];
        if (event->kind < EVENT_SEND) {
            assert_true(event->time_ns >= script->now_ns[thread] && event->end_ns >= event->time_ns);
            script->now_ns[thread] = event->end_ns;
            site = event->subject;
        }
        reading->depth += (event->kind == EVENT_ENTER) - (event->kind == EVENT_LEAVE);
        if (event->kind == EVENT_SEND && matches[i].message) {
            struct event *send = g_new(struct event, 1);
            *send = *event;
            send->request = matches[i].message;
            assert_true(g_hash_table_insert(reading->sends, &send->request, send));
        } else if (event->kind == EVENT_RECEIVE && matches[i].sender != UINT32_MAX) {
            check_receive(reading, event, &matches[i], site == SENDRECV);
        }
        add_event(script, thread, *event);
    }
    return true;
}

struct script *script_read(struct generated *run, struct trace *trace, int *wrong)
{
    const struct trace_definitions *definitions = trace_definitions(trace);
    int ranks = g_array_index(definitions->processes, struct trace_process, 0).world_size;
    g_autoptr(GHashTable) sends = g_hash_table_new_full(g_int64_hash, g_int64_equal, NULL, g_free);
    struct reading reading = {script_new_empty(run, ranks, MAX(ranks, (int)definitions->threads->len)), trace, sends, 0,
                              0};
    trace_read(trace, read_events, &reading);
    assert_int_equal(reading.depth, 0);
    *wrong = reading.wrong;
    return reading.script;
}

void assert_same_lines(const char *first, const char *second)
{
    g_auto(GStrv) a = g_strsplit(first, "\n", 0);
    g_auto(GStrv) b = g_strsplit(second, "\n", 0);
    assert_int_equal(g_strv_length(a), g_strv_length(b));
    for (int i = 0; a[i]; i++)
        assert_string_equal(a[i], b[i]);
}
