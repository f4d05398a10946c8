/*
 * Hazard: a signal at every instruction of a probe. The trap flag makes certain what a storm leaves to chance. The
 * handler calls the interrupted function and unwinds the stack, as a sampling profiler within the program would.
 */
#include "../scenario.h"

#include <signal.h>
#include <unwind.h>

enum {
    ROUNDS = 3,
};

static volatile long traps;
static void *outermost;

static _Unwind_Reason_Code find_outermost(struct _Unwind_Context *context, void *found)
{
    if (_Unwind_GetRegionStart(context) == (_Unwind_Ptr)outermost)
        *(int *)found = 1;
    return _URC_NO_REASON;
}

PROBED static unsigned long stepped(unsigned long value)
{
    return mix(value) + 1;
}

PROBED static void on_trap(int number)
{
    traps++;
    stepped(number);
    if (outermost) {
        int found = 0;
        _Unwind_Backtrace(find_outermost, &found);
        CHECK(found);
    }
}

void set_trap_flag(void);
void clear_trap_flag(void);

PROBED static void step_through_calls(void)
{
    unsigned long value = 1;
    set_trap_flag();
    for (int round = 0; round < ROUNDS; round++)
        value = stepped(value);
    clear_trap_flag();
    printf("%lu\n", value);
}

int main(int argc, char **argv)
{
    if (argc > 1 && strcmp(argv[1], "unwinding") == 0)
        outermost = (void *)step_through_calls;
    sigaction(SIGTRAP, &(struct sigaction){.sa_handler = on_trap}, NULL);
    step_through_calls();
    CHECK(traps > ROUNDS);
    EXPECT(on_trap, traps);
    EXPECT(stepped, traps + ROUNDS);
    EXPECT(mix, traps + ROUNDS);
    return 0;
}
