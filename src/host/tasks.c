#include "host/tasks.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

/* Newer than some C libraries' headers. */
enum {
    SYSTEM_PIDFD_OPEN = 434,
    PIDFD_WANTS_EXIT = 1 << 3,
};

struct pidfd_facts {
    uint64_t mask, cgroup;
    uint32_t ids[11];
    int32_t exit_code;
};

#define PIDFD_GET_FACTS _IOWR(0xff, 11, struct pidfd_facts)

/* Fields of /proc/PID/stat, as proc(5) numbers them. */
enum {
    STAT_STATE = 3,
    STAT_PARENT = 4,
    STAT_START_TIME = 22,
    STAT_EXIT_CODE = 52,
};

int task_open_pidfd(pid_t pid)
{
    return (int)syscall(SYSTEM_PIDFD_OPEN, pid, 0);
}

bool task_exists(pid_t pid, pid_t tid)
{
    return syscall(SYS_tgkill, pid, tid, 0) == 0 || errno != ESRCH;
}

GArray *task_list_threads(pid_t pid)
{
    GArray *threads = g_array_new(FALSE, FALSE, sizeof(pid_t));
    g_autofree char *path = g_strdup_printf("/proc/%d/task", pid);
    g_autoptr(GDir) folder = g_dir_open(path, 0, NULL);
    for (const char *name; folder != NULL && (name = g_dir_read_name(folder)) != NULL;) {
        pid_t tid = (pid_t)g_ascii_strtoll(name, NULL, 10);
        g_array_append_val(threads, tid);
    }
    return threads;
}

int task_open_schedule(pid_t pid, pid_t tid)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/task/%d/schedstat", pid, tid);
    return open(path, O_RDONLY | O_CLOEXEC);
}

bool task_read_schedule(int fd, struct task_schedule *schedule)
{
    char text[80] = {0}, *rest = text;
    if (fd < 0 || pread(fd, text, sizeof text - 1, 0) <= 0)
        return false;
    schedule->running_ns = g_ascii_strtoll(rest, &rest, 10);
    schedule->waiting_ns = g_ascii_strtoll(rest, &rest, 10);
    schedule->switches = g_ascii_strtoll(rest, &rest, 10);
    return true;
}

/* The fields from the state on, which is after the only one that can hold spaces. NULL if there are too few. */
static char **stat_fields(pid_t pid)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/stat", pid);
    g_autofree char *text = NULL;
    const char *name_end = g_file_get_contents(path, &text, NULL, NULL) ? strrchr(text, ')') : NULL;
    if (name_end == NULL || name_end[1] != ' ')
        return NULL;
    g_auto(GStrv) fields = g_strsplit(name_end + 2, " ", 0);
    return g_strv_length(fields) > STAT_EXIT_CODE - STAT_STATE ? g_steal_pointer(&fields) : NULL;
}

int64_t task_start_time(pid_t pid)
{
    g_auto(GStrv) fields = stat_fields(pid);
    return fields != NULL ? g_ascii_strtoll(fields[STAT_START_TIME - STAT_STATE], NULL, 10) : -1;
}

pid_t task_parent(pid_t pid)
{
    g_auto(GStrv) fields = stat_fields(pid);
    return fields != NULL ? (pid_t)g_ascii_strtoll(fields[STAT_PARENT - STAT_STATE], NULL, 10) : 0;
}

/* /proc has it until the parent has waited, and since Linux 6.15 the pidfd has it from then on. */
int task_wait_status(pid_t pid, int pidfd)
{
    g_auto(GStrv) fields = stat_fields(pid);
    struct pidfd_facts facts = {.mask = PIDFD_WANTS_EXIT};
    if (pidfd >= 0 && ioctl(pidfd, PIDFD_GET_FACTS, &facts) == 0 && (facts.mask & PIDFD_WANTS_EXIT))
        return facts.exit_code;
    if (fields != NULL && (fields[0][0] == 'Z' || fields[0][0] == 'X'))
        return (int)g_ascii_strtoll(fields[STAT_EXIT_CODE - STAT_STATE], NULL, 10);
    return -1;
}

char *task_file_at(pid_t pid, uint64_t address)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/maps", pid);
    g_autofree char *text = NULL;
    g_auto(GStrv) lines = g_strsplit(g_file_get_contents(path, &text, NULL, NULL) ? text : "", "\n", 0);
    for (char **line = lines; *line != NULL && **line != '\0'; line++) {
        char *rest;
        uint64_t start = g_ascii_strtoull(*line, &rest, 16), end = g_ascii_strtoull(rest + 1, &rest, 16);
        if (address >= start && address < end)
            return g_strdup(strchr(rest, '/'));
    }
    return NULL;
}

static bool differs_from_ours(pid_t pid, const char *entry)
{
    g_autofree char *their_path = g_strdup_printf("/proc/%d/%s", pid, entry);
    g_autofree char *our_path = g_strconcat("/proc/self/", entry, NULL);
    struct stat theirs, ours;
    return stat(their_path, &theirs) == 0 && stat(our_path, &ours) == 0 &&
           (theirs.st_dev != ours.st_dev || theirs.st_ino != ours.st_ino);
}

char *task_root(pid_t pid)
{
    bool is_elsewhere = differs_from_ours(pid, "root") || differs_from_ours(pid, "ns/mnt");
    return is_elsewhere ? g_strdup_printf("/proc/%d/root", pid) : g_strdup("");
}
