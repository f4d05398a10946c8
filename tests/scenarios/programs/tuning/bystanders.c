/* What a backend's threads must not disturb, as its argument names. Ends with 1 if a result is wrong. */
#include "numerics.h"

#include <dirent.h>
#include <omp.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    SIDE = 80, /* large enough for OpenBLAS to use its threads */
    ROUNDS = 8,
    FORKS = 40,
};

static void multiply(void)
{
    int n = SIDE;
    double *a = calloc(2 * (size_t)n * n, sizeof *a), *c = a + n * n;
    for (int round = 0; round < ROUNDS; round++) {
        for (int i = 0; i < n * n; i++)
            a[i] = round;
        dgemm_("N", "N", &n, &n, &n, &one, a, &n, a, &n, &zero, c, &n);
        for (int i = 0; i < n * n; i++)
            REQUIRE(c[i] == n * round * round);
    }
    free(a);
}

/* Without a second thread, the scenario would show nothing. */
static void multiply_with_threads(void)
{
    multiply();
    int entries = 0;
    DIR *tasks = opendir("/proc/self/task");
    REQUIRE(tasks != NULL);
    while (readdir(tasks) != NULL)
        entries++;
    closedir(tasks);
    REQUIRE(entries > 3);
}

static void signals(void)
{
    multiply_with_threads();
    sigset_t set, former;
    sigemptyset(&set);
    sigaddset(&set, SIGUSR1);
    pthread_sigmask(SIG_BLOCK, &set, &former);
    REQUIRE(!sigismember(&former, SIGUSR1));
    kill(getpid(), SIGUSR1);
    REQUIRE(sigwaitinfo(&set, NULL) == SIGUSR1);
}

/* A worker leaves one core to this thread, which keeps all that it had. */
static void cores(void)
{
    cpu_set_t before, now;
    REQUIRE(sched_getaffinity(0, sizeof before, &before) == 0);
    multiply_with_threads();
    DIR *tasks = opendir("/proc/self/task");
    REQUIRE(tasks != NULL);
    for (const struct dirent *entry; (entry = readdir(tasks)) != NULL;) {
        pid_t task = (pid_t)strtol(entry->d_name, NULL, 10);
        if (task > 0 && sched_getaffinity(task, sizeof now, &now) == 0)
            REQUIRE(CPU_COUNT(&now) == CPU_COUNT(&before) - (task != getpid() && CPU_COUNT(&before) > 1));
    }
    closedir(tasks);
}

static void *fork_often(void *is_done)
{
    for (int i = 0; i < FORKS; i++) {
        pid_t child = fork();
        if (child == 0)
            _exit(0);
        REQUIRE(waitpid(child, NULL, 0) == child);
    }
    __atomic_store_n((int *)is_done, 1, __ATOMIC_RELEASE);
    return NULL;
}

static void forks(void)
{
    multiply_with_threads();
    pthread_t thread;
    int is_done = 0;
    REQUIRE(pthread_create(&thread, NULL, fork_often, &is_done) == 0);
    while (!__atomic_load_n(&is_done, __ATOMIC_ACQUIRE))
        multiply();
    pthread_join(thread, NULL);
}

/* The process ends with its last thread. */
static void ending(void)
{
    multiply_with_threads();
    pthread_exit(NULL);
}

static void regions(void)
{
    static __thread int kept;
    omp_set_num_threads(3);
    for (int region = 0; region < 3; region++) {
#pragma omp parallel
        {
            multiply();
            REQUIRE(kept++ == region && omp_get_num_threads() == 3 && omp_get_level() == 1);
        }
        multiply();
        REQUIRE(omp_get_max_threads() == 3);
    }
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*run)(void);
    } modes[] = {{"signals", signals}, {"cores", cores}, {"forks", forks}, {"ending", ending}, {"regions", regions}};
    for (size_t i = 0; argc == 2 && i < sizeof modes / sizeof *modes; i++) {
        if (strcmp(argv[1], modes[i].name) == 0)
            modes[i].run();
    }
    return 0;
}
