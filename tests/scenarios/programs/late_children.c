/*
 * Forks children that, as far as the agent can tell, first run when they are told to, which is after this has ended.
 *   usage: late_children FIFO...     a child for each, which waits for a line there and then writes one to `answer`
 */
#include "scenario.h"

static void (*before_fork)(void), (*in_child)(void);

/* What pthread_atfork() calls. The agent's handlers are the only ones, and are run by hand. */
int __register_atfork(void (*prepare)(void), void (*parent)(void), void (*child)(void), void *module); // NOLINT
int __register_atfork(void (*prepare)(void), void (*parent)(void), void (*child)(void), void *module)  // NOLINT
{
    (void)parent;
    (void)module;
    before_fork = prepare;
    in_child = child;
    return 0;
}

static PROBED void work(void)
{
    __asm__ volatile("nop; nop; nop; nop; nop");
}

int main(int argc, char **argv)
{
    CHECK(before_fork != NULL && in_child != NULL);
    for (int i = 1; i < argc; i++) {
        before_fork();
        if (fork() != 0)
            continue;
        char byte;
        alarm(60);
        CHECK(read(open(argv[i], O_RDONLY), &byte, 1) == 1);
        in_child();
        work();
        CHECK(write(open("answer", O_WRONLY), "\n", 1) == 1);
        _exit(0);
    }
    return 0;
}
