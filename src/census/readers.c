#include "census/readers.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <grp.h>
#include <malloc.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    READERS_MAX = 8,
    LIMIT_S = 30,
    LIMIT_GIB = 4,
    PIPE_BYTES = 1 << 20,
    KEPT_BYTES = 128 << 20,
    NO_GROUP = 65534,
};

#if defined(__SANITIZE_ADDRESS__)
#define RESERVES_ADDRESSES 1
#elif defined(__has_feature)
#define RESERVES_ADDRESSES __has_feature(address_sanitizer)
#else
#define RESERVES_ADDRESSES 0
#endif

/* Of N readers, each takes every Nth folder. */
struct reading_process {
    pid_t pid; /* 0 while there is none */
    int fd;
};

struct readers {
    int spool_fd;
    uid_t owner;
    const char *const *names;
    guint count, next, width;
    struct reading_process processes[READERS_MAX];
};

struct readers *readers_new(int spool_fd, uid_t owner, const char *const *names, guint count)
{
    struct readers *readers = g_new(struct readers, 1);
    *readers = (struct readers){spool_fd, owner, names, count, .width = MIN(g_get_num_processors(), READERS_MAX)};
    return readers;
}

static void stop(struct reading_process *process)
{
    if (process->pid == 0)
        return;
    kill(process->pid, SIGKILL);
    waitpid(process->pid, NULL, 0);
    close(process->fd);
    process->pid = 0;
}

void readers_free(struct readers *readers)
{
    for (guint i = 0; i < readers->width; i++)
        stop(&readers->processes[i]);
    g_free(readers);
}

/* The owner could write into the spool, so either everybody or its group may enter it. */
static bool confine(const struct readers *readers)
{
    int null = open("/dev/null", O_WRONLY);
    dup2(null, STDOUT_FILENO);
    dup2(null, STDERR_FILENO);
    setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
    if (!RESERVES_ADDRESSES)
        setrlimit(RLIMIT_AS, &(struct rlimit){(rlim_t)LIMIT_GIB << 30, (rlim_t)LIMIT_GIB << 30});
    struct stat spool;
    if (fchdir(readers->spool_fd) != 0 || fstat(readers->spool_fd, &spool) != 0)
        return false;
    gid_t group = spool.st_mode & S_IXOTH ? NO_GROUP : spool.st_gid;
    return geteuid() != 0 || readers->owner == 0 ||
           (setgroups(0, NULL) == 0 && setresgid(group, group, group) == 0 &&
            setresuid(readers->owner, readers->owner, readers->owner) == 0);
}

/* Above all the database, which is open for writing with root's rights. */
static void close_inherited(const struct readers *readers, int kept)
{
    DIR *listing = opendir("/proc/self/fd");
    if (listing == NULL)
        return;
    for (const struct dirent *entry; (entry = readdir(listing)) != NULL;) {
        int fd = (int)g_ascii_strtoll(entry->d_name, NULL, 10);
        if (fd > STDERR_FILENO && fd != kept && fd != readers->spool_fd && fd != dirfd(listing))
            close(fd);
    }
    closedir(listing);
}

G_GNUC_NORETURN static void serve(const struct readers *readers, guint first, int fd)
{
    close_inherited(readers, fd);
    /* The next run needs as much memory again, and faulting it in would be a quarter of the work. */
    mallopt(M_MMAP_THRESHOLD, KEPT_BYTES / 8);
    mallopt(M_TRIM_THRESHOLD, KEPT_BYTES);
    bool is_confined = confine(readers);
    FILE *out = fdopen(fd, "w");
    for (guint i = first; out != NULL && i < readers->count; i += readers->width) {
        g_autofree struct extract *extract = is_confined
                                                 ? extract_read(readers->names[i])
                                                 : extract_of_failure("it can't be read with its owner's rights");
        if (fwrite(extract, extract_bytes(extract->row_count), 1, out) != 1 || fflush(out) != 0)
            break;
    }
    _exit(0);
}

static void start(struct readers *readers, guint first)
{
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) != 0)
        return;
    fcntl(ends[0], F_SETPIPE_SZ, PIPE_BYTES);
    pid_t pid = fork();
    if (pid == 0) {
        close(ends[0]);
        serve(readers, first, ends[1]);
    }
    close(ends[1]);
    if (pid < 0)
        close(ends[0]);
    readers->processes[first % readers->width] = (struct reading_process){MAX(pid, 0), ends[0]};
}

static bool receive(int fd, void *bytes, size_t size, gint64 deadline_us)
{
    for (size_t done = 0; done < size;) {
        gint64 left_ms = MAX(deadline_us - g_get_monotonic_time(), 0) / G_TIME_SPAN_MILLISECOND;
        int ready = poll(&(struct pollfd){.fd = fd, .events = POLLIN}, 1, (int)left_ms);
        if (ready < 0 && errno == EINTR)
            continue;
        ssize_t count = ready == 1 ? read(fd, (char *)bytes + done, size - done) : 0;
        if (count <= 0)
            return false;
        done += (size_t)count;
    }
    return true;
}

static struct extract *receive_extract(int fd)
{
    gint64 deadline_us = g_get_monotonic_time() + LIMIT_S * G_TIME_SPAN_SECOND;
    g_autofree struct extract *extract = g_new(struct extract, 1);
    if (!receive(fd, extract, sizeof *extract, deadline_us) || extract->row_count > EXTRACT_ALL_ROWS_MAX)
        return NULL;
    extract = g_realloc(extract, extract_bytes(extract->row_count));
    return receive(fd, extract->rows, extract->row_count * sizeof *extract->rows, deadline_us)
               ? g_steal_pointer(&extract)
               : NULL;
}

struct extract *readers_next(struct readers *readers, bool *broke)
{
    for (guint i = readers->next; i < MIN(readers->next + readers->width, readers->count); i++) {
        if (readers->processes[i % readers->width].pid == 0)
            start(readers, i);
    }
    struct reading_process *process = &readers->processes[readers->next++ % readers->width];
    struct extract *extract = process->pid != 0 ? receive_extract(process->fd) : NULL;
    *broke = extract == NULL;
    if (extract == NULL) {
        stop(process);
        g_autofree char *why =
            g_strdup_printf("it could not be read within %d s and %d GiB; --reload tries again", LIMIT_S, LIMIT_GIB);
        return extract_of_failure(why);
    }
    extract_vet(extract, (double)g_get_real_time() * 1e-6);
    return extract;
}
