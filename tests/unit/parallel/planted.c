#include "planted.h"

/* Each has a path of the same id. */
enum {
    MAIN = 1,
    COMPUTE,
    SLEEP,
    PROGRESS,
    STRIPPED
};

static const struct {
    const char *name;
    enum call_role role;
} sites[PLANTED_SITE_COUNT] = {
    [AT_INIT] = {"MPI_Init", CALL_INIT},
    [AT_WTIME] = {"MPI_Wtime", CALL_LOCAL},
    [AT_SEND] = {"MPI_Send", CALL_SEND},
    [AT_RECV] = {"MPI_Recv", CALL_RECEIVE},
    [AT_TEST] = {"MPI_Test", CALL_POLL},
    [AT_ALLREDUCE] = {"MPI_Allreduce", CALL_COLLECTIVE},
    [AT_WRITE] = {"MPI_File_write_all", CALL_FILE},
    [AT_PUT] = {"MPI_Put", CALL_ONE_SIDED},
    [AT_ABORT] = {"MPI_Abort", CALL_MANAGEMENT},
    [AT_FINALIZE] = {"MPI_Finalize", CALL_FINALIZE},
    [AT_STRIPPED_WAIT] = {"MPI_Wait", CALL_WAIT},
};

void plant_file(struct generated *run, const char *host)
{
    run->host.name = host;
    run_begin_file(run);
    add_function(run, APP, "main", 0);
    add_function(run, APP, "pair_compute", 0);
    add_function(run, add_module(run, "libc.so.6"), "nanosleep", FUNCTION_ROW_LEAF);
    add_function(run, add_module(run, "libmpi.so.40"), "opal_progress", FUNCTION_ROW_LEAF);
    add_function_row(run, (struct function_row){.module = APP, .offset = 0x500, .size = 64, .symbol = ""});
    ADD(run, TABLE_HINT, hint_row, STRIPPED, "mentions halo.f90");
    const int64_t parents[] = {[COMPUTE] = MAIN, [SLEEP] = COMPUTE, [PROGRESS] = MAIN};
    for (int64_t function = MAIN; function <= PROGRESS; function++)
        add_path(run, parents[function], function);
    for (int64_t id = AT_INIT; id < AT_STRIPPED_WAIT; id++) {
        ADD(run, TABLE_SITE, site_row, id, sites[id].name, sites[id].role, MAIN, id);
        ADD(run, TABLE_LINE, line_row, MAIN, id, "src/comm.c", 100 + id);
    }
    ADD(run, TABLE_SITE, site_row, AT_STRIPPED_WAIT, sites[AT_STRIPPED_WAIT].name, CALL_WAIT, STRIPPED, 0x52a);
}

void plant_calls(struct generated *run, int64_t thread, enum planted_site site, int64_t calls, int64_t time_ns,
                 int64_t bytes)
{
    ADD(run, TABLE_SITE_TIME, site_time_row, thread, site, calls, calls, time_ns, 0, bytes);
    if (bytes > 0)
        ADD(run, TABLE_MESSAGE_SIZE, message_size_row, site, g_bit_storage((gulong)(bytes / calls)), calls);
}

static void plant_function(struct generated *run, int64_t thread, int64_t function, int64_t self_ns, int64_t total_ns)
{
    add_timed(run, thread, function, 1, total_ns);
    add_exclusive(run, thread, function, self_ns);
}

int64_t plant_rank(struct generated *run, struct planted_rank rank)
{
    int64_t window_ns = rank.compute_ns + rank.main_ns + rank.call_ns;
    int64_t process = add_process(run, rank.rank), thread = add_thread(run, process, window_ns, window_ns);
    ADD(run, TABLE_RANK, rank_row, process, thread, rank.rank, rank.size, rank.job, "An MPI", INIT_NS);
    plant_calls(run, thread, AT_INIT, 1, INIT_NS, 0);
    plant_function(run, thread, MAIN, rank.main_ns, window_ns);
    plant_function(run, thread, COMPUTE, 0, rank.compute_ns);
    plant_function(run, thread, SLEEP, rank.compute_ns, rank.compute_ns);
    plant_function(run, thread, PROGRESS, rank.call_ns, rank.call_ns);
    if (rank.site)
        plant_calls(run, thread, rank.site, MAX(rank.calls, 1), rank.call_ns, rank.bytes);
    if (rank.site == AT_SEND)
        ADD(run, TABLE_TRAFFIC, traffic_row, process, (rank.rank + 1) % rank.size, TRAFFIC_MESSAGE, rank.calls,
            rank.bytes);
    if (!rank.never_finalises)
        ADD(run, TABLE_RANK_END, rank_end_row, process, INIT_NS + window_ns);
    return process;
}

void plant_imbalance(struct generated *run)
{
    for (int64_t rank = 0; rank < 4; rank++) {
        run->host.start_unix_ns = START_UNIX_NS + rank / 2 * 1000 * SECOND;
        if (rank % 2 == 0)
            plant_file(run, rank ? "b" : "a");
        int64_t compute_ns = (rank == 3 ? 1900 : 700) * MS;
        int64_t id = plant_rank(run, (struct planted_rank){rank, 4, 7, compute_ns, 100 * MS, AT_ALLREDUCE, 10,
                                                           1900 * MS - compute_ns, .bytes = 80});
        plant_calls(run, id, AT_WTIME, 5, MS, 0);
        plant_calls(run, id, AT_SEND, 3, 0, 3000 * (rank + 1));
        ADD(run, TABLE_TRAFFIC, traffic_row, id, (rank + 1) % 4, TRAFFIC_MESSAGE, 3, 3000 * (rank + 1));
        if (rank == 0) {
            plant_calls(run, id, AT_PUT, 2, 0, 64);
            plant_calls(run, id, AT_WRITE, 1, 0, 1 << 20);
            plant_calls(run, id, AT_STRIPPED_WAIT, 1, 0, 0);
            ADD(run, TABLE_TRAFFIC, traffic_row, id, 2, TRAFFIC_PUT, 2, 64);
        }
        if (rank % 2 == 1)
            run_end_file(run, 0, 2200 * MS);
    }
}

static void add_call(GArray *events, enum planted_site site, int64_t start_ns, int64_t end_ns, struct event detail)
{
    struct event call = {start_ns,   end_ns,          .inside_ns = end_ns - start_ns,
                         .count = 1, .subject = site, .kind = EVENT_CALL};
    g_array_append_val(events, call);
    detail.time_ns = start_ns;
    detail.end_ns = end_ns;
    detail.communicator = COMMUNICATOR_WORLD;
    if (detail.kind != EVENT_ENTER)
        g_array_append_val(events, detail);
}

static void add_work(GArray *events, int64_t start_ns, int64_t end_ns)
{
    const struct event work[] = {{start_ns, start_ns, .subject = COMPUTE, .kind = EVENT_ENTER},
                                 {end_ns, end_ns, .kind = EVENT_LEAVE}};
    g_array_append_vals(events, work, G_N_ELEMENTS(work));
}

void plant_turns(struct generated *run, struct turns turns)
{
    run->launch.traces = 1;
    plant_file(run, "a");
    for (int32_t rank = 0; rank < 2; rank++) {
        int64_t work_ns = STEP_NS - turns.transfer_ns, now_ns = INIT_NS;
        int64_t id = plant_rank(run, (struct planted_rank){rank, 2, 0, ROUNDS * work_ns, 0, AT_SEND, ROUNDS,
                                                           ROUNDS * turns.transfer_ns, .bytes = ROUNDS * turns.bytes,
                                                           .never_finalises = true});
        plant_calls(run, id, AT_RECV, ROUNDS, ROUNDS * STEP_NS, ROUNDS * turns.bytes);
        plant_calls(run, id, AT_FINALIZE, 1, MS, 0);
        ADD(run, TABLE_STREAM, stream_row, .thread = id);
        g_autoptr(GArray) events = g_array_new(FALSE, FALSE, sizeof(struct event));
        add_call(events, AT_INIT, 0, INIT_NS, (struct event){0});
        for (int step = 0; step < 2 * ROUNDS; step++, now_ns += STEP_NS) {
            struct event message = {.bytes = turns.bytes, .peer = 1 - rank};
            message.kind = step % 2 == rank ? EVENT_SEND : EVENT_RECEIVE;
            if (turns.loses_events && step == 2 * ROUNDS - 1 && rank == 0) {
                struct event loss = {now_ns, now_ns, .count = 2, .kind = EVENT_LOSS};
                g_array_append_val(events, loss);
            } else if (message.kind == EVENT_SEND) {
                add_work(events, now_ns, now_ns + work_ns);
                add_call(events, AT_SEND, now_ns + work_ns, now_ns + STEP_NS, message);
            } else {
                add_call(events, AT_RECV, now_ns, now_ns + STEP_NS, message);
            }
        }
        add_call(events, AT_FINALIZE, now_ns, now_ns + MS, (struct event){0});
        ADD(run, TABLE_RANK_END, rank_end_row, id, now_ns);
        writer_add_events(run->writer, id, (const struct event *)events->data, events->len);
    }
    assert_int_equal(writer_flush_events(run->writer), 0);
    run_end_file(run, 0, 3 * SECOND);
}

void plant_interrupt(struct generated *run, int64_t end_ns, int64_t spared_process)
{
    for (int64_t process = 1; process <= run->processes; process++)
        if (process != spared_process)
            ADD(run, TABLE_PROCESS_END, process_end_row, process, ENDING_KILLED, -1, .end_ns = end_ns);
    run->processes = 0;
    run_end_file(run, 0, end_ns);
}

struct explanation *explain(const struct generated *run)
{
    const struct explanation_options options = {{.paths = true, .ranks = true, .timeline = true},
                                                {.pairs = true, .rank_calls = true, .trace = true}};
    struct explanation *explanation = explanation_read(run->folder, &options, NULL);
    assert_non_null(explanation);
    return explanation;
}
