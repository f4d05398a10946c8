#include "monitor/requests.h"

#include "monitor/admission.h"
#include "monitor/loading.h"
#include "monitor/loop.h"
#include "monitor/socket.h"
#include "monitor/task.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/socket.h>
#include <unistd.h>

enum stage {
    STAGE_NEW,
    STAGE_LOADING,
    STAGE_TASK,
    STAGE_AWAITING_WRITING,
};

struct connection {
    struct requests *requests;
    struct watch watch;
    int fd;
    pid_t pid;
    enum stage stage;
    struct loading *loading;
};

struct requests {
    struct session *session;
    struct lives *lives;
    struct requests_state state;
    int listener;
    struct watch listener_watch, plans_watch;
    GPtrArray *connections; /* in order of arrival */
    unsigned loading_count;
    int64_t awaited_since_cpu_ns;
    bool has_first_rank;
    union {
        struct request header;
        char bytes[REQUEST_BYTES_MAX];
    } request;
};

static void set_stage(struct connection *connection, enum stage stage)
{
    struct requests *requests = connection->requests;
    enum stage before = connection->stage;
    connection->stage = stage;
    requests->state.running_tasks += (unsigned)(stage == STAGE_TASK) - (unsigned)(before == STAGE_TASK);
    requests->state.open_connections += (unsigned)(stage <= STAGE_LOADING) - (unsigned)(before <= STAGE_LOADING);

    if (stage == STAGE_LOADING && before != stage && requests->loading_count++ == 0)
        requests->awaited_since_cpu_ns = clock_read_ns(CLOCK_PROCESS_CPUTIME_ID);
    if (before == STAGE_LOADING && before != stage && --requests->loading_count == 0)
        requests->state.awaited_cpu_ns += clock_read_ns(CLOCK_PROCESS_CPUTIME_ID) - requests->awaited_since_cpu_ns;
}

static void hang_up(struct connection *connection)
{
    set_stage(connection, STAGE_AWAITING_WRITING); /* the one stage that nothing counts */
    g_ptr_array_remove(connection->requests->connections, connection);
    loading_free(connection->loading);
    close(connection->fd);
    g_free(connection);
}

static uint32_t welcome_flags(const struct requests *requests)
{
    return requests->state.had_task ? 0 : WELCOME_SAY_GOODBYE;
}

/* Each of these serves one kind of request, and says whether the connection stays open. */

static bool serve_modules(struct connection *connection, const struct request *request, size_t bytes)
{
    struct requests *requests = connection->requests;
    struct admission *admission = requests->session->admission;
    if (request->kind == REQUEST_START && admission != NULL &&
        !admission_admits(admission, connection->pid, request, bytes)) {
        socket_reply(connection->fd, &(struct reply){.kind = REPLY_WELCOME, .flags = WELCOME_LAUNCHER}, -1);
        return false;
    }
    set_stage(connection, STAGE_LOADING);
    requests->state.wants_beat |= request->kind == REQUEST_START;
    connection->loading = loading_begin(requests->session, requests->lives, connection->fd, connection->pid, request,
                                        bytes, welcome_flags(requests));
    return connection->loading != NULL && !loading_continue(connection->loading);
}

static bool serve_fork(struct connection *connection, const struct request *request, size_t bytes)
{
    (void)bytes;
    struct requests *requests = connection->requests;
    set_stage(connection, STAGE_LOADING);
    requests->state.wants_beat = true;
    struct process *child =
        lives_fork(requests->lives, request->process,
                   (struct process_origin){connection->pid, request->pid, request->rank, NULL, request->start_ticks});
    if (child != NULL &&
        !socket_reply(connection->fd, &(struct reply){.kind = REPLY_WELCOME, .process = child->id}, child->memory_fd))
        process_was_missed(child);
    return false;
}

static bool serve_exec(struct connection *connection, const struct request *request, size_t bytes)
{
    if (memchr(request + 1, '\0', bytes - sizeof *request) != NULL)
        lives_expect_exec(connection->requests->lives, connection->pid, (const char *)(request + 1),
                          request->start_ticks);
    return false;
}

static bool await_writing(struct connection *connection)
{
    set_stage(connection, STAGE_AWAITING_WRITING);
    connection->requests->state.wants_writing = true;
    return true;
}

static bool serve_exit(struct connection *connection, const struct request *request, size_t bytes)
{
    (void)bytes;
    struct process *process = lives_find(connection->requests->lives, request->process, connection->pid);
    if (process != NULL)
        lives_exit(connection->requests->lives, process);
    const struct session *session = connection->requests->session;
    return (session->job == NULL || session->processes->len == 0) && await_writing(connection);
}

static bool serve_task_start(struct connection *connection, const struct request *request, size_t bytes)
{
    (void)bytes;
    set_stage(connection, STAGE_TASK);
    if (!connection->requests->state.had_task) /* the command has not started yet */
        connection->requests->state.awaited_cpu_ns = clock_read_ns(CLOCK_PROCESS_CPUTIME_ID);
    connection->requests->state.had_task = true;
    connection->requests->has_first_rank |= request->rank == 0;
    return socket_reply(connection->fd, &(struct reply){.kind = REPLY_WELCOME}, -1);
}

static bool serve_task_end(struct connection *connection, const struct request *request, size_t bytes)
{
    struct session *session = connection->requests->session;
    if (bytes == sizeof *request + sizeof(struct usage_row))
        batch_add(recorder_events(session->recorder), TABLE_USAGE, request + 1);
    tick_clock_update(&session->clock);
    struct task_row row = task_row_make(&session->clock, request);
    batch_add(recorder_events(session->recorder), TABLE_TASK, &row);
    return await_writing(connection);
}

static bool serve(struct connection *connection, size_t bytes)
{
    static bool (*const servers[])(struct connection *, const struct request *, size_t) = {
        [REQUEST_START] = serve_modules,     [REQUEST_LOAD] = serve_modules,          [REQUEST_FORK] = serve_fork,
        [REQUEST_EXEC] = serve_exec,         [REQUEST_TASK_START] = serve_task_start, [REQUEST_EXIT] = serve_exit,
        [REQUEST_TASK_END] = serve_task_end,
    };
    const struct request *request = &connection->requests->request.header;
    if (bytes < sizeof *request || request->version != PROTOCOL_VERSION || request->kind >= G_N_ELEMENTS(servers))
        return false;
    enum stage expected = request->kind == REQUEST_TASK_END ? STAGE_TASK : STAGE_NEW;
    return connection->stage == expected && servers[request->kind](connection, request, bytes);
}

static void on_connection_ready(struct watch *watch, bool hung_up)
{
    (void)hung_up;
    struct connection *connection = WATCH_OWNER(watch, struct connection, watch);
    struct requests *requests = connection->requests;
    ssize_t bytes = recv(connection->fd, &requests->request, sizeof requests->request, MSG_DONTWAIT);
    if (bytes < 0 && errno == EAGAIN)
        return;
    if (bytes > 0 && serve(connection, (size_t)bytes))
        return;
    if (connection->stage == STAGE_TASK) {
        requests->state.lost_task = true;
        recorder_note(requests->session->recorder, true, "sonde run was killed, so the command's status is not known.");
    }
    hang_up(connection);
}

/* Requests are read at once, so that a notice of exec is served before the new program's greeting. */
static void on_listener_ready(struct watch *watch, bool hung_up)
{
    (void)hung_up;
    struct requests *requests = WATCH_OWNER(watch, struct requests, listener_watch);
    for (guint i = requests->connections->len; i-- > 0;) {
        struct connection *earlier = g_ptr_array_index(requests->connections, i);
        if (earlier->stage == STAGE_NEW)
            on_connection_ready(&earlier->watch, false);
    }
    pid_t pid;
    int fd = socket_accept(requests->listener, &pid);
    if (fd < 0) {
        if (errno == EMFILE || errno == ENFILE) {
            recorder_note(requests->session->recorder, true,
                          "Later processes were not measured: the monitor ran out of descriptors (see ulimit -n).");
            requests_stop_listening(requests);
        }
        return;
    }
    struct connection *connection = g_new(struct connection, 1);
    *connection = (struct connection){requests, {on_connection_ready}, fd, pid, STAGE_NEW, NULL};
    requests->state.open_connections++;
    g_ptr_array_add(requests->connections, connection);
    loop_add(requests->session->loop, fd, &connection->watch);
    on_connection_ready(&connection->watch, false);
}

static void on_plans_ready(struct watch *watch, bool hung_up)
{
    (void)hung_up;
    struct requests *requests = WATCH_OWNER(watch, struct requests, plans_watch);
    eventfd_t count;
    eventfd_read(binaries_fd(requests->session->binaries), &count);
    for (guint i = requests->connections->len; i-- > 0;) {
        struct connection *connection = g_ptr_array_index(requests->connections, i);
        if (connection->stage == STAGE_LOADING && loading_continue(connection->loading))
            hang_up(connection);
    }
}

struct requests *requests_new(struct session *session, struct lives *lives, int listener)
{
    struct requests *requests = g_new0(struct requests, 1);
    requests->session = session;
    requests->lives = lives;
    requests->listener = listener;
    requests->connections = g_ptr_array_new();
    requests->listener_watch.ready = on_listener_ready;
    requests->plans_watch.ready = on_plans_ready;
    fcntl(listener, F_SETFL, O_NONBLOCK);
    loop_add(session->loop, listener, &requests->listener_watch);
    loop_add(session->loop, binaries_fd(session->binaries), &requests->plans_watch);
    return requests;
}

void requests_stop_listening(struct requests *requests)
{
    if (requests->listener >= 0)
        close(requests->listener);
    requests->listener = -1;
}

void requests_free(struct requests *requests)
{
    if (requests == NULL)
        return;
    requests_stop_listening(requests);
    while (requests->connections->len > 0)
        hang_up(g_ptr_array_index(requests->connections, 0));
    g_ptr_array_unref(requests->connections);
    g_free(requests);
}

struct requests_state *requests_state(struct requests *requests)
{
    if (requests->loading_count > 0) {
        int64_t cpu_ns = clock_read_ns(CLOCK_PROCESS_CPUTIME_ID);
        requests->state.awaited_cpu_ns += cpu_ns - requests->awaited_since_cpu_ns;
        requests->awaited_since_cpu_ns = cpu_ns;
    }
    return &requests->state;
}

void requests_reassure(struct requests *requests)
{
    for (guint i = 0; i < requests->connections->len; i++) {
        const struct connection *connection = g_ptr_array_index(requests->connections, i);
        if (connection->stage == STAGE_LOADING)
            socket_reply(connection->fd, &(struct reply){.kind = REPLY_WORKING}, -1);
    }
}

void requests_confirm(struct requests *requests, int error, bool is_closed)
{
    struct reply reply = {.kind = REPLY_DONE,
                          .flags =
                              (is_closed ? DONE_LAST_TASK : 0) | (requests->has_first_rank ? DONE_HAS_FIRST_RANK : 0),
                          .error = error};
    requests->state.wants_writing = false;
    for (guint i = requests->connections->len; i-- > 0;) {
        struct connection *connection = g_ptr_array_index(requests->connections, i);
        if (connection->stage != STAGE_AWAITING_WRITING)
            continue;
        socket_reply(connection->fd, &reply, -1);
        reply.flags &= ~(uint32_t)DONE_LAST_TASK; /* one of them speaks for all */
        hang_up(connection);
    }
}
