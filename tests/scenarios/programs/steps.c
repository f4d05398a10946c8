/*
 * Hazard: whatever a scenario needs to happen at a certain point of a program's life. Each argument is a step, such as
 * `work`, `mark=FILE` or `await=FILE`; see the table below.
 */
#include "plugin.h"

#include <signal.h>
#include <sys/resource.h>

enum {
    CALLS = 1000,
    AWAIT_LIMIT_MS = 120000,
    AWAIT_PERIOD_MS = 5,
};

/* As in many programs that are built with AddressSanitizer, whose link order check they leave on. */
const char *__asan_default_options(void);
const char *__asan_default_options(void)
{
    return "detect_odr_violation=0";
}

static char *program;
static char **next_step;
static volatile sig_atomic_t signals_seen;

PROBED static void work(const char *calls)
{
    long count = *calls ? strtol(calls, NULL, 10) : CALLS;
    printf("%lu\n", mix_times(1, count));
    EXPECT(work, 1);
    EXPECT(mix, count);
}

static void say(const char *text)
{
    puts(text);
    fprintf(stderr, "%s on stderr\n", text);
}

static void copy_input(const char *unused)
{
    (void)unused;
    for (int letter; (letter = getchar()) != EOF;)
        putchar(letter);
}

/* Makes FILE appear, with the process ID in it. */
static void mark(const char *file)
{
    FILE *stream = fopen("mark.partial", "w");
    CHECK(stream);
    fprintf(stream, "%d\n", getpid());
    CHECK(fclose(stream) == 0 && rename("mark.partial", file) == 0);
}

static void await(const char *file)
{
    for (int waited_ms = 0; access(file, F_OK) != 0; waited_ms += AWAIT_PERIOD_MS) {
        CHECK(waited_ms < AWAIT_LIMIT_MS);
        sleep_ms(AWAIT_PERIOD_MS);
    }
}

static void load_plugin(const char *unused)
{
    (void)unused;
    call_plugin();
    EXPECT(plugin_work, 1);
}

static void *work_in_thread(void *unused)
{
    work("");
    return unused;
}

static void thread(const char *unused)
{
    (void)unused;
    join_thread(start_thread(work_in_thread, NULL, 0));
}

static void fork_and_work(const char *unused)
{
    pid_t child = fork();
    if (child == 0) {
        work(unused);
        exit(0);
    }
    join_child(child);
}

/* The parent ends, and a child takes the remaining steps. */
static void detach(const char *unused)
{
    (void)unused;
    if (fork() != 0)
        exit(0);
}

/* A new image takes the remaining steps. With `exec=bare` it gets an empty environment. */
static void exec(const char *how)
{
    char *nothing[] = {NULL};
    next_step[-1] = program;
    execve(program, next_step - 1, *how ? nothing : environ);
    CHECK(!"exec failed");
}

static void exit_with(const char *status)
{
    exit((int)strtol(status, NULL, 10));
}

static void exit_at_once(const char *status)
{
    _exit((int)strtol(status, NULL, 10));
}

static void *exit_process(void *status)
{
    work("");
    exit_with(status);
    return NULL;
}

static void exit_from_thread(const char *status)
{
    join_thread(start_thread(exit_process, (void *)status, 0));
}

static void *outlive_main(void *main_thread)
{
    join_thread(*(pthread_t *)main_thread);
    load_plugin("");
    return work_in_thread(NULL);
}

static void end_main_thread(const char *unused)
{
    static pthread_t main_thread;
    (void)unused;
    main_thread = pthread_self();
    start_thread(outlive_main, &main_thread, 0);
    pthread_exit(NULL);
}

static void crash(const char *how)
{
    if (strcmp(how, "abort") == 0)
        abort();
    if (strcmp(how, "kill") == 0)
        raise(SIGKILL);
    *(volatile char *)(map_stack(4096) - 1) = 1;
}

static void count_signal(int number)
{
    (void)number;
    signals_seen++;
}

static void report_signals(int number)
{
    (void)number;
    dprintf(STDOUT_FILENO, "%d signals\n", signals_seen);
    _exit(0);
}

/* Counts SIGUSR1 and ends at SIGUSR2. Marks `ready` and, once one has come, `signalled`. */
static void count_signals(const char *unused)
{
    (void)unused;
    struct sigaction last = {.sa_handler = report_signals};
    struct sigaction counted = {.sa_handler = count_signal};
    sigfillset(&counted.sa_mask);
    sigaction(SIGUSR1, &counted, NULL);
    sigaction(SIGUSR2, &last, NULL);
    mark("ready");
    while (signals_seen == 0)
        sleep_ms(AWAIT_PERIOD_MS);
    mark("signalled");
}

/* Leaves one descriptor free, which is what dlopen needs. */
static void exhaust_descriptors(const char *unused)
{
    (void)unused;
    int last = -1;
    CHECK(setrlimit(RLIMIT_NOFILE, &(struct rlimit){64, 64}) == 0);
    for (int fd; (fd = dup(STDOUT_FILENO)) >= 0;)
        last = fd;
    CHECK(last >= 0);
    close(last);
}

static void print_user(const char *unused)
{
    (void)unused;
    printf("effective user %d\n", geteuid());
}

static const struct {
    const char *name;
    void (*take)(const char *argument);
} steps[] = {
    {"work", work},
    {"say", say},
    {"copy-input", copy_input},
    {"mark", mark},
    {"await", await},
    {"dlopen", load_plugin},
    {"thread", thread},
    {"fork", fork_and_work},
    {"detach", detach},
    {"exec", exec},
    {"exit", exit_with},
    {"_exit", exit_at_once},
    {"exit-from-thread", exit_from_thread},
    {"end-main-thread", end_main_thread},
    {"crash", crash},
    {"count-signals", count_signals},
    {"exhaust-descriptors", exhaust_descriptors},
    {"print-user", print_user},
};

static void take_step(const char *step)
{
    size_t length = strcspn(step, "=");
    for (size_t i = 0; i < sizeof steps / sizeof *steps; i++)
        if (strlen(steps[i].name) == length && strncmp(steps[i].name, step, length) == 0) {
            steps[i].take(step[length] ? step + length + 1 : "");
            return;
        }
    CHECK(!"unknown step");
}

int main(int argc, char **argv)
{
    program = argv[0];
    for (next_step = argv + 1; next_step < argv + argc;) {
        take_step(*next_step++);
        fflush(stdout);
    }
    return 0;
}
