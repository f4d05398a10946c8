/* What the scenario programs share: functions that stay functions, checks, and a way to state their own counts. */
#ifndef SONDE_SCENARIO_H
#define SONDE_SCENARIO_H

#include <fcntl.h>
#include <limits.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

/* A function that keeps its name and is called as often as the source says. */
#if __has_attribute(noipa)
#define PROBED __attribute__((noipa, used))
#else
#define PROBED __attribute__((noinline, used))
#endif

/* Hides an integer from the optimiser. After a call, it also keeps that call from becoming a jump. */
#define KEEP(value) __asm__ volatile("" : "+r"(value) : : "memory")

#define CHECK(condition) check(!!(condition), #condition, __FILE__, __LINE__)
#define EXPECT(function, calls) expect_calls(#function, calls, "required")
/* For a function that sonde may refuse to patch, but must not miscount. */
#define EXPECT_IF_PROBED(function, calls) expect_calls(#function, calls, "optional")

enum {
    EXIT_SKIP = 77,
    EXIT_CHECK_FAILED = 99,
};

static inline void check(int holds, const char *condition, const char *file, int line)
{
    if (holds)
        return;
    dprintf(STDERR_FILENO, "%s:%d: does not hold: %s\n", file, line, condition);
    _exit(EXIT_CHECK_FAILED);
}

/* Adds CALLS to what the profile must show for NAME. Any process may add; check_calls in lib.sh sums the lines. */
static inline void expect_calls(const char *name, long calls, const char *need)
{
    int fd = open("expected-calls", O_WRONLY | O_CREAT | O_APPEND, 0666);
    CHECK(fd >= 0 && dprintf(fd, "%s %ld %s\n", name, calls, need) > 0);
    close(fd);
}

/* The smallest piece of work. Its results depend on every call, so that a lost or doubled one shows. */
PROBED static unsigned long mix(unsigned long value)
{
    KEEP(value);
    return value * 6364136223846793005UL + 1442695040888963407UL;
}

__attribute__((always_inline)) static inline unsigned long mix_times(unsigned long value, long times)
{
    for (long i = 0; i < times; i++)
        value = mix(value);
    return value;
}

/* Uses the processor for about a nanosecond a round, within the function that calls it. */
__attribute__((always_inline)) static inline void spin(long rounds)
{
    unsigned long value = 1;
    for (long i = 0; i < rounds; i++) {
        value = value * 2862933555777941757UL + 3;
        KEEP(value);
    }
}

static inline void sleep_ms(long ms)
{
    struct timespec time = {ms / 1000, ms % 1000 * 1000000};
    while (nanosleep(&time, &time) != 0)
        continue;
}

/* STACK_BYTES is 0 for the default. The least that is allowed depends on the processor. */
static inline pthread_t start_thread(void *(*body)(void *), void *argument, size_t stack_bytes)
{
    pthread_attr_t attributes;
    pthread_t thread;
    pthread_attr_init(&attributes);
    if (stack_bytes != 0 && stack_bytes < (size_t)PTHREAD_STACK_MIN)
        stack_bytes = PTHREAD_STACK_MIN;
    CHECK(stack_bytes == 0 || pthread_attr_setstacksize(&attributes, stack_bytes) == 0);
    CHECK(pthread_create(&thread, &attributes, body, argument) == 0);
    pthread_attr_destroy(&attributes);
    return thread;
}

static inline void *join_thread(pthread_t thread)
{
    void *result = NULL;
    CHECK(pthread_join(thread, &result) == 0);
    return result;
}

static inline void join_child(pid_t child)
{
    int status = -1;
    CHECK(child > 0 && waitpid(child, &status, 0) == child);
    CHECK(status == 0);
}

/* A stack with nothing accessible just below it. */
static inline char *map_stack(size_t bytes)
{
    const size_t guard_bytes = 65536;
    char *start = (char *)mmap(NULL, guard_bytes + bytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    CHECK(start != MAP_FAILED && mprotect(start + guard_bytes, bytes, PROT_READ | PROT_WRITE) == 0);
    return start + guard_bytes;
}

#endif
