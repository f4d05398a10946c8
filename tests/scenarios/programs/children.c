/*
 * Hazard: a child must neither repeat nor lose its parent's counts. The argument says how it is made. Children of
 * `fork` return through timed calls that their parent began, and count while it does.
 */
#include "scenario.h"

#include <spawn.h>
#include <stdatomic.h>
#include <sys/syscall.h>

enum {
    CHILDREN = 8,
    CALLS = 2000,
    BUSY_THREADS = 2,
};

static char *child_command[] = {"", "child", NULL};
static atomic_bool stopping;
static atomic_long busy_calls;

PROBED static void work(void)
{
    mix_times(1, CALLS);
}

PROBED static void run_child_command(void)
{
    execv(child_command[0], child_command);
    _exit(EXIT_FAILURE);
}

PROBED static pid_t with_vfork(void)
{
    pid_t child = vfork(); /* NOLINT(clang-analyzer-security.insecureAPI.vfork) */
    if (child == 0)
        run_child_command(); /* NOLINT(clang-analyzer-unix.Vfork) */
    return child;
}

/* Returns 0 in a child that has yet to do its work, and -1 if the child has ended already. */
PROBED static pid_t make_child(const char *way)
{
    pid_t child = -1;
    if (strcmp(way, "fork") == 0 || strcmp(way, "threaded") == 0) {
        child = fork();
    } else if (strcmp(way, "raw") == 0) {
        child = (pid_t)syscall(SYS_clone, SIGCHLD, 0, 0, 0, 0);
    } else if (strcmp(way, "vfork") == 0) {
        child = with_vfork();
    } else if (strcmp(way, "posix_spawn") == 0) {
        CHECK(posix_spawn(&child, child_command[0], NULL, NULL, child_command, environ) == 0);
    } else {
        CHECK(strcmp(way, "system") == 0);
        setenv("PROGRAM", child_command[0], 1);
        CHECK(system("\"$PROGRAM\" child") == 0); /* NOLINT(cert-env33-c) */
    }
    KEEP(child);
    return child;
}

PROBED static void busy_work(void)
{
    busy_calls++;
    spin(1000);
}

static void *stay_busy(void *unused)
{
    do
        busy_work();
    while (!stopping);
    return unused;
}

int main(int argc, char **argv)
{
    CHECK(argc == 2);
    child_command[0] = argv[0];
    work();
    if (strcmp(argv[1], "child") == 0)
        return 0;

    pthread_t threads[BUSY_THREADS];
    const int thread_count = strcmp(argv[1], "threaded") == 0 ? BUSY_THREADS : 0;
    for (int i = 0; i < thread_count; i++)
        threads[i] = start_thread(stay_busy, NULL, 0);

    for (int i = 0; i < CHILDREN; i++) {
        pid_t child = make_child(argv[1]);
        work();
        if (child == 0)
            _exit(0);
        if (child > 0)
            join_child(child);
    }

    stopping = 1;
    for (int i = 0; i < thread_count; i++)
        join_thread(threads[i]);
    if (thread_count > 0)
        EXPECT(busy_work, busy_calls);
    EXPECT(make_child, CHILDREN);
    EXPECT(work, 1 + 2L * CHILDREN);
    EXPECT(mix, (1 + 2L * CHILDREN) * CALLS);
    return 0;
}
