#include "monitor/task.h"

#include "host/machine.h"
#include "monitor/recorder.h"
#include "monitor/socket.h"
#include "sensors/counters.h"
#include "sensors/usage.h"
#include "shm/census.h"
#include "shm/gpu_block.h"
#include "shm/ticks.h"

#include <errno.h>
#include <fcntl.h>
#include <glib/gstdio.h>
#include <poll.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    JOIN_TRIES = 100,
    JOIN_PAUSE_US = 10000,
    END_SILENCE_MS = 10000, /* the last writing may have to read debug information from a slow disk */
};

/* LD_PRELOAD has no way to quote its separators, so such a path is reached through a link in the private cache. */
static char *preloadable(const char *agent, GError **error)
{
    if (strpbrk(agent, " :") == NULL)
        return g_strdup(agent);
    g_autofree char *cache = image_cache_locate(NULL);
    g_autofree char *digest = g_compute_checksum_for_string(G_CHECKSUM_SHA1, agent, -1);
    g_autofree char *folder = cache != NULL ? g_strconcat(cache, "/agent-", digest, NULL) : NULL;
    g_autofree char *link = folder != NULL ? g_build_filename(folder, "libsonde-agent.so", NULL) : NULL;
    if (link != NULL && strpbrk(link, " :") == NULL && g_mkdir_with_parents(folder, 0700) == 0 &&
        (symlink(agent, link) == 0 || errno == EEXIST))
        return g_steal_pointer(&link);
    g_set_error(error, G_FILE_ERROR, G_FILE_ERROR_INVAL,
                "%s: LD_PRELOAD can't name a path with a space or colon; move sonde, or set SONDE_CACHE_DIR to a path "
                "without them",
                agent);
    return NULL;
}

static char **append_to(char **environment, const char *variable, const char *value)
{
    const char *before = g_environ_getenv(environment, variable);
    g_autofree char *after =
        before != NULL && *before != '\0' ? g_strconcat(before, ":", value, NULL) : g_strdup(value);
    return g_environ_setenv(environment, variable, after, TRUE);
}

/* A site may preload an agent into everything, perhaps of another installation. */
static char **remove_agents(char **environment)
{
    const char *before = g_environ_getenv(environment, "LD_PRELOAD");
    if (before == NULL || strstr(before, AGENT_FILE) == NULL)
        return environment;
    g_auto(GStrv) libraries = g_strsplit_set(before, " :", -1);
    g_autoptr(GString) after = g_string_new(NULL);
    for (char **library = libraries; *library != NULL; library++) {
        if (**library != '\0' && !g_str_has_suffix(*library, AGENT_FILE))
            g_string_append_printf(after, "%s%s", after->len > 0 ? ":" : "", *library);
    }
    return g_environ_setenv(environment, "LD_PRELOAD", after->str, TRUE);
}

/* Without its wrappers sonde could not step aside for a program that uses CUPTI. Another tool's injection stays. */
static char **add_gpu_variables(const struct task *task, char **environment)
{
    g_autofree char *library = installed_path("lib/sonde/libsonde-gpu.so");
    const char *injection = g_environ_getenv(environment, ENV_CUDA_INJECTION);
    bool is_free = injection == NULL || *injection == '\0';
    if (task->skips_gpu || task->launch->patterns.skips_wrappers || access(library, R_OK) != 0)
        return g_environ_unsetenv(environment, ENV_GPU);
    g_autoptr(GString) counters = g_string_new(NULL);
    for (char **name = task->launch->counters; name != NULL && *name != NULL; name++) {
        if (counter_is_of_gpu(*name))
            g_string_append_printf(counters, "%s%s", counters->len > 0 ? "," : "", *name);
    }
    if (counters->len > 0)
        environment = g_environ_setenv(environment, ENV_GPU_COUNTERS, counters->str, TRUE);
    if (is_free)
        environment = g_environ_setenv(environment, ENV_CUDA_INJECTION, library, TRUE);
    return g_environ_setenv(environment, ENV_GPU, library, TRUE);
}

char **task_environment(const struct task *task, char **environment, GError **error)
{
    g_autofree char *agent = installed_path("lib/sonde/libsonde-agent.so");
    g_autofree char *preload = NULL;
    if (access(agent, R_OK) != 0)
        g_set_error(error, G_FILE_ERROR, G_FILE_ERROR_NOENT, "%s: %s; build or install sonde again", agent,
                    g_strerror(errno));
    else
        preload = preloadable(agent, error);
    if (preload == NULL) {
        g_strfreev(environment);
        return NULL;
    }
    g_autofree char *program = g_file_read_link("/proc/self/exe", NULL);
    g_autofree char *origin = machine_origin();
    environment = append_to(remove_agents(environment), "LD_PRELOAD", preload);
    environment = append_to(environment, "ASAN_OPTIONS", ASAN_ALLOW_PRELOAD);
    environment = add_gpu_variables(task, environment);
    environment = g_environ_setenv(environment, ENV_AGENT, preload, TRUE);
    environment = g_environ_setenv(environment, ENV_RUN, task->folder, TRUE);
    environment = g_environ_setenv(environment, ENV_SOCKET, task->launch->socket, TRUE);
    environment = g_environ_setenv(environment, ENV_PROGRAM, program ?: "sonde", TRUE);
    return g_environ_setenv(environment, ENV_ORIGIN, origin, TRUE);
}

/* Runs in the monitor-to-be, after GLib has marked its other descriptors to be closed. */
static void detach(gpointer listener)
{
    setsid();
    dup2(GPOINTER_TO_INT(listener), MONITOR_LISTEN_FD);
    fcntl(MONITOR_LISTEN_FD, F_SETFD, 0);
}

static bool start_monitor(const struct task *task, int listener, GError **error)
{
    g_auto(GStrv) environment = g_environ_setenv(g_get_environ(), ENV_RUN, task->folder, TRUE);
    environment = g_environ_unsetenv(environment, "LD_PRELOAD");
    g_autofree char *program = g_file_read_link("/proc/self/exe", error);
    char *arguments[] = {program, "sonde", "monitor", NULL};
    /* A launcher waits until every copy of its pipes is closed, so the monitor keeps stderr only when asked to. */
    GSpawnFlags flags = G_SPAWN_FILE_AND_ARGV_ZERO | G_SPAWN_STDOUT_TO_DEV_NULL |
                        (g_getenv("SONDE_DEBUG") != NULL ? 0 : G_SPAWN_STDERR_TO_DEV_NULL);
    return program != NULL &&
           g_spawn_async(NULL, arguments, environment, flags, detach, GINT_TO_POINTER(listener), NULL, error);
}

static bool await_reply(int connection, int limit_ms, struct reply *reply)
{
    int ready;
    do
        ready = poll(&(struct pollfd){.fd = connection, .events = POLLIN}, 1, limit_ms);
    while (ready < 0 && errno == EINTR);
    return ready == 1 && recv(connection, reply, sizeof *reply, 0) == sizeof *reply;
}

static bool join(struct task *task)
{
    struct reply reply;
    task->connection = socket_connect(task->launch->socket);
    if (task->connection >= 0 &&
        socket_request(task->connection, (struct request){.kind = REQUEST_TASK_START, .rank = task->rank}, NULL) &&
        await_reply(task->connection, END_SILENCE_MS, &reply))
        return true;
    if (task->connection >= 0)
        close(task->connection);
    task->connection = -1;
    return false;
}

/* Whoever binds the socket starts the monitor. Joining fails only while one is between binding and listening, or ends.
 */
bool task_begin(struct task *task, GError **error)
{
    tick_clock_start(&task->clock);
    for (int tries = 0; tries < JOIN_TRIES; tries++) {
        int listener = socket_listen(task->launch->socket);
        if (listener < 0 && errno != EADDRINUSE) {
            g_set_error(error, G_FILE_ERROR, G_FILE_ERROR_FAILED, "the monitor's socket: %s", g_strerror(errno));
            return false;
        }
        bool started = listener < 0 || start_monitor(task, listener, error);
        if (listener >= 0)
            close(listener);
        if (!started)
            return false;
        if (join(task)) {
            task->used_before = usage_of_children();
            task->start_ticks = ticks_now();
            return true;
        }
        if (listener >= 0 && task->launch->task_count == 1)
            break;
        g_usleep(JOIN_PAUSE_US);
    }
    g_set_error(error, G_FILE_ERROR, G_FILE_ERROR_FAILED,
                "the monitor does not answer; SONDE_DEBUG=1 shows its errors");
    return false;
}

void task_announce_exec(const struct task *task, const char *path)
{
    int connection = socket_connect(task->launch->socket);
    if (connection < 0)
        return;
    socket_request(connection, (struct request){.kind = REQUEST_EXEC, .start_ticks = ticks_now()}, path);
    close(connection);
}

struct task_row task_row_make(const struct tick_clock *clock, const struct request *end)
{
    int signal = WIFSIGNALED(end->wait_status) ? WTERMSIG(end->wait_status) : 0;
    return (struct task_row){.rank = end->rank,
                             .exit_code = signal != 0 ? 128 + signal : WEXITSTATUS(end->wait_status),
                             .signal = signal,
                             .start_ns = tick_clock_point_ns(clock, end->start_ticks),
                             .end_ns = tick_clock_point_ns(clock, end->end_ticks)};
}

static int write_in_monitors_place(struct task *task, const struct request *end)
{
    int64_t now_ns = tick_clock_update(&task->clock);
    struct task_row row = task_row_make(&task->clock, end);
    struct recorder *recorder = recorder_new(task->folder, task->launch, task->clock.start_unix_ns);
    batch_add(recorder_events(recorder), TABLE_TASK, &row);
    batch_add(recorder_events(recorder), TABLE_END, &(struct end_row){now_ns});
    recorder_note(recorder, true,
                  "The monitor on %s died or hung before the command ended, and what came later is lost.",
                  g_get_host_name());
    struct batch *nothing = batch_new();
    int error = recorder_write(recorder, nothing, true, now_ns, 0);
    batch_free(nothing);
    recorder_free(recorder);
    return error;
}

struct task_outcome task_end(struct task *task, int wait_status)
{
    const struct request end = {.kind = REQUEST_TASK_END,
                                .rank = task->rank,
                                .wait_status = wait_status,
                                .start_ticks = task->start_ticks,
                                .end_ticks = ticks_now()};
    struct reply reply;
    struct usage_row used = usage_of_children();
    usage_add(&used, &task->used_before, -1);
    bool answered = socket_request_with(task->connection, end, &used, sizeof used) &&
                    await_reply(task->connection, END_SILENCE_MS, &reply);
    close(task->connection);
    if (!answered)
        return (struct task_outcome){task->rank == 0, write_in_monitors_place(task, &end)};
    const uint32_t speaker = DONE_LAST_TASK | DONE_HAS_FIRST_RANK;
    return (struct task_outcome){(reply.flags & speaker) == speaker, reply.flags & DONE_LAST_TASK ? reply.error : 0};
}
