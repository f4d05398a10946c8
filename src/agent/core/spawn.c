/* Starting a host's monitor from inside a program, in such a way that neither it nor its launcher notices. */
#include "agent/core/link.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/resource.h>
#include <sys/utsname.h>
#include <sys/wait.h>

enum {
    SYSTEM_CLOSE_RANGE = 436,
    ENVIRONMENT_MAX = 4096,
};

static bool is_origin(const char *origin)
{
    struct utsname host = {0};
    char network[64];
    SYSTEM(SYS_uname, &host);
    long network_bytes = SYSTEM(SYS_readlinkat, AT_FDCWD, "/proc/self/ns/net", network, sizeof network);
    size_t name_bytes = text_length(host.nodename);
    if (!bytes_equal(origin, host.nodename, name_bytes) || origin[name_bytes] != '/')
        return false;
    return network_bytes <= 0 || bytes_equal(origin + name_bytes + 1, network, (size_t)network_bytes);
}

/* A launcher waits until every copy of its pipes is closed. */
static void keep_only(int listener)
{
    int moved = (int)SYSTEM(SYS_fcntl, listener, F_DUPFD, MONITOR_LISTEN_FD + 1);
    /* Before anything else needs a descriptor, of which there may be none left. */
    for (int fd = 0; fd <= MONITOR_LISTEN_FD; fd++)
        SYSTEM(SYS_close, fd);
    if (moved < 0)
        SYSTEM(SYS_exit_group, 1);
    int null = (int)SYSTEM(SYS_openat, AT_FDCWD, "/dev/null", O_RDWR);
    for (int fd = 0; fd < MONITOR_LISTEN_FD; fd++)
        SYSTEM(SYS_dup3, null, fd, 0);
    SYSTEM(SYS_dup3, moved, MONITOR_LISTEN_FD, 0);
    if (SYSTEM(SYSTEM_CLOSE_RANGE, MONITOR_LISTEN_FD + 1, ~0U, 0) == 0)
        return;
    struct rlimit limit = {0};
    SYSTEM(SYS_prlimit64, 0, RLIMIT_NOFILE, NULL, &limit);
    for (rlim_t fd = MONITOR_LISTEN_FD + 1; fd < limit.rlim_cur; fd++)
        SYSTEM(SYS_close, fd);
}

static void become_monitor(int listener, const char *program, const char *argument, char *const *environment)
{
    static const char preload[] = "LD_PRELOAD=";
    static const char *kept[ENVIRONMENT_MAX + 1];
    for (size_t count = 0; *environment != NULL && count < ENVIRONMENT_MAX; environment++) {
        if (!bytes_equal(*environment, preload, sizeof preload - 1))
            kept[count++] = *environment;
    }
    keep_only(listener);
    const char *arguments[] = {"sonde", "monitor", argument, NULL};
    SYSTEM(SYS_execve, program, arguments, kept);
}

void link_spawn_monitor(int listener, const char *program, const char *argument, char *const *environment)
{
    /* With no exit signal the program gets no SIGCHLD, and the second clone leaves it no child to wait for. */
    long child = SYSTEM(SYS_clone, 0);
    if (child == 0) {
        SYSTEM(SYS_setsid);
        if (SYSTEM(SYS_clone, 0) == 0)
            become_monitor(listener, program, argument, environment);
        SYSTEM(SYS_exit_group, 0);
    }
    link_close(listener);
    while (child > 0 && SYSTEM(SYS_wait4, child, NULL, __WALL, NULL) == -EINTR)
        continue;
}

bool link_start_monitor(char *const *environment)
{
    const char *program = environment_find(environment, ENV_PROGRAM);
    const char *origin = environment_find(environment, ENV_ORIGIN);
    if (program == NULL || origin == NULL || is_origin(origin))
        return false;
    int listener = link_listen();
    if (listener >= 0)
        link_spawn_monitor(listener, program, NULL, environment);
    return true;
}
