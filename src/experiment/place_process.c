/* In the keeper: running one process, and ending it and all its descendants. */
#include "experiment/place_backend.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    WAITING_PAUSE_MS = 20,
    RUNNING_PAUSE_MS = 100,
    ENDING_PAUSE_US = 2000,
    LINGER_MS = 1000, /* for what ends by itself, such as the monitor */
    GRACE_MS = 5000,  /* between SIGTERM and SIGKILL; mpirun takes two seconds to end its ranks */
    KILL_ROUND_MS = 100,
    KILL_ROUNDS = 50,
};

struct child {
    pid_t pid; /* 0 once it has ended */
    int exit_code;
};

/* Orphans become the keeper's children. Returns whether it has any left. */
static bool reap(struct child *child)
{
    int status;
    pid_t pid;
    while ((pid = waitpid(-1, &status, WNOHANG)) > 0) {
        if (pid == child->pid)
            *child = (struct child){0, WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status)};
    }
    return pid == 0;
}

/* Waits until CHILD has ended, and with FOR_ALL every descendant. False if they have not by LIMIT_MS. */
static bool await_end(struct child *child, bool for_all, int limit_ms)
{
    gint64 deadline_us = g_get_monotonic_time() + (gint64)limit_ms * 1000;
    while (reap(child) && (for_all || child->pid != 0)) {
        if (g_get_monotonic_time() >= deadline_us)
            return false;
        g_usleep(ENDING_PAUSE_US);
    }
    return true;
}

static pid_t parent_of(const char *pid)
{
    g_autofree char *path = g_strdup_printf("/proc/%s/stat", pid), *text = NULL;
    const char *name_end = g_file_get_contents(path, &text, NULL, NULL) ? strrchr(text, ')') : NULL;
    return name_end != NULL && strlen(name_end) > 4 ? (pid_t)g_ascii_strtoll(name_end + 4, NULL, 10) : 0;
}

/* Launchers put their ranks into other process groups and sessions, so it is descent that counts. */
static void signal_descendants(int number)
{
    g_autoptr(GHashTable) parents = g_hash_table_new(NULL, NULL);
    g_autoptr(GDir) listing = g_dir_open("/proc", 0, NULL);
    for (const char *name; listing != NULL && (name = g_dir_read_name(listing)) != NULL;) {
        if (g_ascii_isdigit(*name))
            g_hash_table_insert(parents, GINT_TO_POINTER(g_ascii_strtoll(name, NULL, 10)),
                                GINT_TO_POINTER(parent_of(name)));
    }
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, parents);
    for (void *pid, *ancestor; g_hash_table_iter_next(&iterator, &pid, &ancestor);) {
        for (guint steps = g_hash_table_size(parents);
             steps > 0 && ancestor != NULL && GPOINTER_TO_INT(ancestor) != getpid(); steps--)
            ancestor = g_hash_table_lookup(parents, ancestor);
        if (GPOINTER_TO_INT(ancestor) == getpid())
            kill(GPOINTER_TO_INT(pid), number);
    }
}

static void end_all(struct child *child, bool spares_helpers)
{
    if (spares_helpers) {
        if (child->pid != 0 && kill(child->pid, SIGTERM) == 0 && !await_end(child, false, GRACE_MS))
            kill(child->pid, SIGKILL);
        await_end(child, false, GRACE_MS);
        return;
    }
    /* `sonde run` passes the signal on, and so can still close the run. */
    if (child->pid != 0 && kill(child->pid, SIGTERM) == 0)
        await_end(child, false, GRACE_MS / 2);
    if (child->pid == 0 && await_end(child, true, LINGER_MS))
        return;
    signal_descendants(SIGTERM);
    bool have_ended = await_end(child, true, GRACE_MS / 2);
    for (int round = 0; !have_ended && round < KILL_ROUNDS; round++) {
        signal_descendants(SIGKILL);
        have_ended = await_end(child, true, KILL_ROUND_MS);
    }
}

static void prepare_child(void *data)
{
    const int *outputs = data;
    dup2(outputs[0], STDOUT_FILENO);
    dup2(outputs[1], STDERR_FILENO);
    setpgid(0, 0); /* a script's `kill 0` must not reach the keeper */
    prctl(PR_SET_PDEATHSIG, SIGTERM);
}

static char **environment_of(const struct place_process *process)
{
    char **environment = g_get_environ();
    if (process->directory != NULL)
        environment = g_environ_setenv(environment, "PWD", process->directory, TRUE);
    for (char **setting = process->environment; setting != NULL && *setting != NULL; setting++) {
        g_auto(GStrv) parts = g_strsplit(*setting, "=", 2);
        if (g_strv_length(parts) == 2)
            environment = g_environ_setenv(environment, parts[0], parts[1], TRUE);
    }
    return environment;
}

static bool spawn(const struct place_trial *trial, const struct place_process *process, pid_t *pid, GError **error)
{
    int outputs[] = {open(trial->out, O_WRONLY | O_APPEND | O_CLOEXEC),
                     open(trial->err, O_WRONLY | O_APPEND | O_CLOEXEC)};
    g_auto(GStrv) environment = environment_of(process);
    g_autoptr(GPtrArray) words = place_words(NULL, NULL);
    place_add_words(words, process->words);
    g_ptr_array_add(words, NULL);
    bool has_started =
        outputs[0] < 0 || outputs[1] < 0
            ? place_fail(error, "%s: %s", trial->out, g_strerror(errno))
            : g_spawn_async(process->directory, (char **)words->pdata, environment,
                            G_SPAWN_SEARCH_PATH | G_SPAWN_DO_NOT_REAP_CHILD, prepare_child, outputs, pid, error);
    close(outputs[0]);
    close(outputs[1]);
    return has_started;
}

bool place_process_run(struct place_job *job, const struct place_process *process, GError **error)
{
    struct child child = {.exit_code = 128 + SIGKILL};
    if (!spawn(job->trial, process, &child.pid, error))
        return false;
    while (reap(&child) && child.pid != 0 &&
           place_job_goes_on(job, job->progress->has_started ? RUNNING_PAUSE_MS : WAITING_PAUSE_MS) &&
           (process->is_worth_waiting == NULL || process->is_worth_waiting(job, process->data)))
        continue;
    end_all(&child, process->has_helpers);
    job->progress->exit_code = child.exit_code;
    return true;
}
