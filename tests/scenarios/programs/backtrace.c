/* Hazard: backtrace() must give the native frames, also into a short buffer and from a signal handler. */
#include "scenario.h"

#include <dlfcn.h>
#include <execinfo.h>
#include <signal.h>
#include <sys/auxv.h>

enum {
    FRAMES_MAX = 400,
};

PROBED static void print_backtrace(int capacity)
{
    void *frames[FRAMES_MAX];
    int count = backtrace(frames, capacity);
    printf("%d frames\n", count);
    for (int i = 0; i < count; i++) {
        Dl_info place;
        if (!dladdr(frames[i], &place)) { /* an emulator has no vDSO for the return from a signal */
            CHECK(getauxval(AT_SYSINFO_EHDR) == 0);
            puts("outside any module");
            continue;
        }
        printf("%s+%#tx\n", basename(place.dli_fname), (char *)frames[i] - (char *)place.dli_fbase);
    }
}

PROBED static void on_signal(int number)
{
    print_backtrace(FRAMES_MAX);
    KEEP(number);
}

PROBED static void descend(int depth)
{
    if (depth > 1) {
        descend(depth - 1);
    } else {
        print_backtrace(FRAMES_MAX);
        print_backtrace(4);
        print_backtrace(1);
        raise(SIGUSR1);
    }
    KEEP(depth);
}

static void *in_thread(void *unused)
{
    descend(300);
    return unused;
}

int main(void)
{
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = on_signal}, NULL);
    descend(5);
    join_thread(start_thread(in_thread, NULL, 0));
    EXPECT(descend, 305);
    EXPECT(print_backtrace, 8);
    return 0;
}
