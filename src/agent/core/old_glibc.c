/*
 * Before glibc 2.34, libpthread also asks to be initialised first, and the loader grants that only to the last that
 * asks. The agent's constructor would then follow all other libraries', when OpenBLAS has its threads and nothing can
 * be patched any more. But every library's _init calls gprof's __gmon_start__, if there is one, before its own
 * constructors.
 */
#include "agent/core/agent.h"

#include <unistd.h>

#if !__GLIBC_PREREQ(2, 34)

extern void *__libc_stack_end;
__attribute__((visibility("default"))) void __gmon_start__(void);

/* The first stack holds the number of arguments, the arguments, NULL and the environment. */
void __gmon_start__(void)
{
    static bool was_called;
    char **bottom = __libc_stack_end;
    if (was_called || environ == NULL)
        return;
    was_called = true;
    for (int count = 0; (uintptr_t)(environ - 2 - count) >= (uintptr_t)bottom; count++) {
        if ((uintptr_t)environ[-2 - count] == (uintptr_t)count) {
            agent_start(count, environ - 1 - count, environ);
            return;
        }
    }
}

#endif
