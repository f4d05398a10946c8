#include "monitor/lives.h"

#include "host/path.h"
#include "host/tasks.h"
#include "monitor/heartbeat.h"
#include "monitor/loop.h"
#include "shm/ticks.h"

#include <fcntl.h>
#include <gelf.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    REMEMBERED_NS = 2000000000, /* how long an ended process may still turn out to have forked */
};

/* Loading a large program from a slow file system can take this long, and only then does its agent run. */
static const int64_t greeting_limit_ns = 60000000000;

struct life {
    struct lives *lives;
    struct process *process;
    struct watch watch;
    int pidfd;
};

struct remains {
    uint32_t id;
    struct space *space;
    const char *executable;
    bool reports_exit;
    uint64_t end_ticks;
    uint32_t unborn_count; /* children that have not reported yet */
};

struct expected_exec {
    char *path;
    uint64_t ticks;
};

struct lives {
    struct session *session;
    GHashTable *by_pid;   /* struct life */
    GHashTable *expected; /* struct expected_exec, by pid */
    GQueue remains;
};

static void life_free(gpointer data)
{
    struct life *life = data;
    if (life->pidfd >= 0)
        close(life->pidfd);
    g_free(life);
}

static void expected_free(gpointer data)
{
    g_free(((struct expected_exec *)data)->path);
    g_free(data);
}

static void remains_free(gpointer data)
{
    space_free(((struct remains *)data)->space);
    g_free(data);
}

struct lives *lives_new(struct session *session)
{
    struct lives *lives = g_new0(struct lives, 1);
    lives->session = session;
    lives->by_pid = g_hash_table_new_full(NULL, NULL, NULL, life_free);
    lives->expected = g_hash_table_new_full(NULL, NULL, NULL, expected_free);
    return lives;
}

void lives_free(struct lives *lives)
{
    if (lives == NULL)
        return;
    g_hash_table_unref(lives->by_pid);
    g_hash_table_unref(lives->expected);
    while (lives->remains.length > 0)
        remains_free(g_queue_pop_head(&lives->remains));
    g_free(lives);
}

static void end(struct lives *lives, struct process *process, enum process_ending ending, int status, uint64_t ticks)
{
    struct remains *remains = g_new(struct remains, 1);
    uint32_t fork_count = SHARED_LOAD(process->block->fork_count);
    *remains = (struct remains){process->id,           NULL,  process->executable,
                                process->reports_exit, ticks, fork_count - MIN(process->child_count, fork_count)};
    g_hash_table_remove(lives->by_pid, GINT_TO_POINTER(process->pid));
    remains->space = process_end(process, ending, status, ticks);
    g_queue_push_tail(&lives->remains, remains);
}

void lives_exit(struct lives *lives, struct process *process)
{
    end(lives, process, ENDING_EXIT, process->block->exit_status,
        SHARED_LOAD(process->block->exit_ticks) ?: ticks_now());
}

static void end_dead(struct life *life)
{
    struct lives *lives = life->lives;
    struct process *process = life->process;
    uint64_t now_ticks = ticks_now();
    const struct expected_exec *exec = g_hash_table_lookup(lives->expected, GINT_TO_POINTER(process->pid));
    if (SHARED_LOAD(process->block->exit_ticks) != 0) {
        lives_exit(lives, process);
    } else if (exec != NULL) {
        end(lives, process, ENDING_EXEC, -1, exec->ticks);
    } else {
        int status = task_wait_status(process->pid, life->pidfd);
        if (status < 0 ? process->reports_exit : WIFSIGNALED(status))
            end(lives, process, ENDING_KILLED, -1, now_ticks);
        else
            end(lives, process, ENDING_EXIT, status < 0 ? -1 : WEXITSTATUS(status), now_ticks);
    }
}

static void on_death(struct watch *watch, bool hung_up)
{
    (void)hung_up;
    end_dead(WATCH_OWNER(watch, struct life, watch));
}

void lives_watch(struct lives *lives, struct process *process)
{
    struct life *life = g_new(struct life, 1);
    *life = (struct life){lives, process, {on_death}, task_open_pidfd(process->pid)};
    if (life->pidfd >= 0)
        loop_add(lives->session->loop, life->pidfd, &life->watch);
    g_hash_table_insert(lives->by_pid, GINT_TO_POINTER(process->pid), life);
}

void lives_replace(struct lives *lives, pid_t pid, uint64_t ticks)
{
    const struct life *life = g_hash_table_lookup(lives->by_pid, GINT_TO_POINTER(pid));
    const struct expected_exec *exec = g_hash_table_lookup(lives->expected, GINT_TO_POINTER(pid));
    if (life != NULL && SHARED_LOAD(life->process->block->exit_ticks) != 0) /* the pid has been used again */
        lives_exit(lives, life->process);
    else if (life != NULL)
        end(lives, life->process, ENDING_EXEC, -1, exec != NULL ? exec->ticks : ticks);
    g_hash_table_remove(lives->expected, GINT_TO_POINTER(pid));
}

struct process *lives_find(const struct lives *lives, uint32_t id, pid_t pid)
{
    const struct life *life = g_hash_table_lookup(lives->by_pid, GINT_TO_POINTER(pid));
    return life != NULL && life->process->id == id ? life->process : NULL;
}

/* Also counts the child that asks. */
static bool find_parent(struct lives *lives, uint32_t id, struct remains *parent)
{
    GPtrArray *processes = lives->session->processes;
    for (guint i = 0; i < processes->len; i++) {
        struct process *process = g_ptr_array_index(processes, i);
        if (process->id != id)
            continue;
        process->child_count++;
        *parent = (struct remains){process->id, process->space, process->executable, process->reports_exit, 0, 0};
        return true;
    }
    for (const GList *link = lives->remains.tail; link != NULL; link = link->prev) {
        struct remains *remains = link->data;
        if (remains->id != id)
            continue;
        remains->unborn_count -= remains->unborn_count > 0;
        *parent = *remains;
        return true;
    }
    return false;
}

bool lives_await_child(const struct lives *lives)
{
    for (const GList *link = lives->remains.tail; link != NULL; link = link->prev) {
        if (((const struct remains *)link->data)->unborn_count > 0)
            return true;
    }
    return false;
}

struct process *lives_fork(struct lives *lives, uint32_t parent_id, struct process_origin origin)
{
    struct remains parent;
    if (!find_parent(lives, parent_id, &parent)) {
        recorder_note(lives->session->recorder, true, "A forked process was not measured: its parent had long ended.");
        return NULL;
    }
    origin.executable = parent.executable;
    struct space *space = space_copy(parent.space);
    lives_replace(lives, origin.pid, origin.start_ticks);
    struct process *child = process_new(lives->session, &origin, space);
    if (child != NULL) {
        child->reports_exit = parent.reports_exit;
        lives_watch(lives, child);
        for (uint32_t number = 0; space_patched(space, number) != NULL; number++)
            heartbeat_recall(child, number);
    }
    return child;
}

void lives_expect_exec(struct lives *lives, pid_t pid, const char *path, uint64_t ticks)
{
    if (*path == '\0') {
        g_hash_table_remove(lives->expected, GINT_TO_POINTER(pid));
        return;
    }
    g_autofree char *link = g_strdup_printf("/proc/%d/cwd", pid);
    g_autofree char *directory = *path != '/' ? g_file_read_link(link, NULL) : NULL;
    struct expected_exec *exec = g_new(struct expected_exec, 1);
    exec->path = path_absolute(path, directory ?: lives->session->launch.directory);
    exec->ticks = ticks;
    g_hash_table_insert(lives->expected, GINT_TO_POINTER(pid), exec);
}

static const char *why_elf_has_no_agent(Elf *elf)
{
    size_t count = 0;
    if (elf_kind(elf) != ELF_K_ELF || elf_getphdrnum(elf, &count) != 0)
        return NULL;
    if (gelf_getclass(elf) != ELFCLASS64)
        return "it is a 32-bit program";
    for (size_t i = 0; i < count; i++) {
        GElf_Phdr header;
        if (gelf_getphdr(elf, (int)i, &header) != NULL && header.p_type == PT_INTERP)
            return NULL;
    }
    return "it is statically linked, so nothing can be loaded into it. Link it dynamically to get its functions";
}

static const char *why_no_agent(const char *path)
{
    struct stat status;
    if (stat(path, &status) == 0 && (status.st_mode & (S_ISUID | S_ISGID)))
        return "it is setuid or setgid, and the loader lets nothing into such a program";
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    elf_version(EV_CURRENT);
    Elf *elf = fd >= 0 ? elf_begin(fd, ELF_C_READ, NULL) : NULL;
    const char *reason = elf != NULL ? why_elf_has_no_agent(elf) : NULL;
    elf_end(elf);
    if (fd >= 0)
        close(fd);
    return reason
               ?: "sonde's agent did not start in it. It may have failed to load, changed user, or been given an "
                  "environment without LD_PRELOAD and the SONDE_ variables";
}

static void give_up_on(struct lives *lives, pid_t pid, const struct expected_exec *exec)
{
    const struct life *life = g_hash_table_lookup(lives->by_pid, GINT_TO_POINTER(pid));
    if (life != NULL)
        end(lives, life->process, ENDING_EXEC, -1, exec->ticks);
    struct session *session = lives->session;
    if (session->job != NULL) /* most programs are left out on purpose, and the path may have been an argument */
        return;
    bool is_launcher = selection_is_launcher(exec->path);
    recorder_note(session->recorder, session->process_count == 0 && !is_launcher,
                  "The functions of %s could not be measured: %s.", exec->path, why_no_agent(exec->path));
    struct binary *binary = binaries_find(session->binaries, pid, "", exec->path);
    if (binary->module_id != 0) /* it was measured another time */
        catalogue_gap(session->catalogue, binary);
}

static void expire_execs(struct lives *lives, int64_t limit_ns)
{
    GHashTableIter iterator;
    gpointer pid, exec;
    g_hash_table_iter_init(&iterator, lives->expected);
    while (g_hash_table_iter_next(&iterator, &pid, &exec)) {
        int64_t age = (int64_t)(ticks_now() - ((struct expected_exec *)exec)->ticks);
        if (tick_clock_span_ns(&lives->session->clock, age) >= limit_ns) {
            give_up_on(lives, GPOINTER_TO_INT(pid), exec);
            g_hash_table_iter_remove(&iterator);
        }
    }
}

void lives_check(struct lives *lives)
{
    GPtrArray *processes = lives->session->processes;
    for (guint i = processes->len; i-- > 0;) {
        pid_t pid = ((struct process *)g_ptr_array_index(processes, i))->pid;
        struct life *life = g_hash_table_lookup(lives->by_pid, GINT_TO_POINTER(pid));
        if (life->pidfd < 0 && !task_exists(pid, pid))
            end_dead(life);
    }
    expire_execs(lives, greeting_limit_ns);
    for (const struct remains *oldest; (oldest = g_queue_peek_head(&lives->remains)) != NULL;) {
        if (tick_clock_span_ns(&lives->session->clock, (int64_t)(ticks_now() - oldest->end_ticks)) < REMEMBERED_NS)
            break;
        remains_free(g_queue_pop_head(&lives->remains));
    }
}

void lives_end_all(struct lives *lives)
{
    if (lives_await_child(lives))
        recorder_note(lives->session->recorder, false,
                      "A forked child had not run when the command ended. Unless the fork failed or the child was "
                      "killed, its work is missing.");
    lives_check(lives);
    expire_execs(lives, INT64_MIN);
    GPtrArray *processes = lives->session->processes;
    while (processes->len > 0) {
        struct process *process = g_ptr_array_index(processes, processes->len - 1);
        if (SHARED_LOAD(process->block->exit_ticks) != 0)
            lives_exit(lives, process);
        else
            end(lives, process, ENDING_OUTLIVED, -1, ticks_now());
    }
}
