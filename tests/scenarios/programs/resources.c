/*
 * Uses known amounts of what a run records.
 *   resources [use | forked | killed | crowd]
 */
#include "scenario.h"

#include <signal.h>
#include <sonde/sonde.h>
#include <stddef.h>
#include <sys/syscall.h>

enum {
    PAGE_BYTES = 4096,
    PAGES = 4000, /* in each of two threads */
    WRITTEN_BYTES = 1000000,
    NAPS = 50,
    PAUSE_MS = 60, /* several readings of the counters */
};

PROBED static void *touch_pages(void *unused)
{
    volatile char *pages =
        mmap(NULL, (size_t)PAGES * PAGE_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    CHECK(pages != MAP_FAILED);
    madvise((void *)pages, (size_t)PAGES * PAGE_BYTES, MADV_NOHUGEPAGE);
    for (size_t i = 0; i < PAGES; i++)
        pages[i * PAGE_BYTES] = 1;
    return unused;
}

static void *nap(void *unused)
{
    for (int i = 0; i < NAPS; i++)
        sleep_ms(1);
    return unused;
}

static void use(void)
{
    sonde_region_begin("touch");
    sleep_ms(PAUSE_MS);
    touch_pages(NULL);
    join_thread(start_thread(touch_pages, NULL, 0));
    sleep_ms(PAUSE_MS);
    sonde_region_end("touch");
    sonde_region_begin("rest");
    join_thread(start_thread(nap, NULL, 0));
    sonde_region_end("rest");
    static char zeros[WRITTEN_BYTES];
    FILE *out = fopen("/dev/null", "we");
    CHECK(out != NULL && write(fileno(out), zeros, sizeof zeros) == sizeof zeros);
    fclose(out);
}

static void *keep_busy(void *unused)
{
    struct timespec used = {0};
    while (used.tv_sec == 0 && used.tv_nsec < 100000000)
        clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
    return unused;
}

static void crowd(void)
{
    pthread_t threads[4];
    for (int i = 0; i < 4; i++)
        threads[i] = start_thread(keep_busy, NULL, 0);
    for (int i = 0; i < 4; i++)
        join_thread(threads[i]);
}

int main(int argc, char **argv)
{
    const char *mode = argc > 1 ? argv[1] : "use";
    if (strcmp(mode, "crowd") == 0) {
        crowd();
        return 0;
    }
    pid_t child = strcmp(mode, "forked") == 0 ? fork() : 0;
    use();
    if (child > 0)
        join_child(child);
    if (strcmp(mode, "killed") == 0)
        raise(SIGKILL);
    return 0;
}
