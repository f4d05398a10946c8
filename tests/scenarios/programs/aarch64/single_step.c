/*
 * Hazard: a signal at any instruction of a probe. A program can't step itself on AArch64, so a timer does it by chance;
 * an emulator must be told to look for signals after every instruction. The handler calls the interrupted function and
 * unwinds the stack, as a sampling profiler within the program would.
 */
#include "../scenario.h"

#include <signal.h>
#include <sys/time.h>
#include <unwind.h>

enum {
    TRAPS = 1000,
};

static volatile long traps;
static void *outermost;

unsigned long signs_and_calls(unsigned long value);

static _Unwind_Reason_Code find_outermost(struct _Unwind_Context *context, void *found)
{
    if (_Unwind_GetRegionStart(context) == (_Unwind_Ptr)outermost)
        *(int *)found = 1;
    return _URC_NO_REASON;
}

PROBED static unsigned long stepped(unsigned long value)
{
    return signs_and_calls(mix(value)) + 1;
}

PROBED static void on_trap(int number)
{
    stepped(number);
    if (outermost) {
        int found = 0;
        _Unwind_Backtrace(find_outermost, &found);
        CHECK(found);
    }
    if (++traps < TRAPS)
        setitimer(ITIMER_REAL, &(struct itimerval){.it_value.tv_usec = 60 + traps % 64}, NULL);
}

PROBED static long step_through_calls(void)
{
    long rounds = 0;
    const unsigned long results[] = {stepped(0), stepped(1)};
    for (raise(SIGALRM); traps < TRAPS; rounds++)
        CHECK(stepped(rounds % 2) == results[rounds % 2]);
    return rounds + 2;
}

int main(int argc, char **argv)
{
    if (getenv("QEMU_CPU") != NULL && getenv("QEMU_SINGLESTEP") == NULL) {
        CHECK(setenv("QEMU_SINGLESTEP", "1", 1) == 0 && setenv("QEMU_ONE_INSN_PER_TB", "1", 1) == 0);
        CHECK(execv(argv[0], argv) == 0);
    }
    if (argc > 1 && strcmp(argv[1], "unwinding") == 0)
        outermost = (void *)step_through_calls;
    sigaction(SIGALRM, &(struct sigaction){.sa_handler = on_trap}, NULL);
    long calls = step_through_calls() + traps;
    EXPECT(on_trap, traps);
    EXPECT(stepped, calls);
    EXPECT(signs_and_calls, calls);
    EXPECT(loads_constant, calls);
    EXPECT(branches, calls);
    return 0;
}
