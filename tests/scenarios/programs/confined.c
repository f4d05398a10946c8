/*
 * Hazard: a seccomp filter kills for system calls that the program itself would not make as it exits.
 *   usage: confined prctl|raw-prctl|raw-seccomp|inherited
 */
#include "scenario.h"

#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stdbool.h>
#include <stddef.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

enum {
    STATUS = 3
};

static PROBED void work(void)
{
    __asm__ volatile("nop; nop; nop; nop; nop");
}

static void confine(const char *way, unsigned call, unsigned verdict, unsigned other_verdict)
{
    struct sock_filter filter[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, call, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, verdict),
        BPF_STMT(BPF_RET | BPF_K, other_verdict),
    };
    struct sock_fprog program = {sizeof filter / sizeof *filter, filter};
    long result = strcmp(way, "raw-seccomp") == 0 ? syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, 0, &program)
                  : strcmp(way, "raw-prctl") == 0 ? syscall(SYS_prctl, PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program)
                                                  : prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program);
    if (result != 0) {
        puts("seccomp filters are not allowed here");
        exit(77);
    }
}

int main(int argc, char **argv)
{
    const char *way = argv[1];
    bool is_inherited = strcmp(way, "inherited") == 0;
    /* The permission is got before an exec, so that the program that uses it has not been seen to ask. */
    if (argc == 2) {
        CHECK(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0);
        if (is_inherited)
            confine(way, SYS_getrusage, SECCOMP_RET_KILL, SECCOMP_RET_ALLOW);
        execl(argv[0], argv[0], way, "again", NULL);
        return 1;
    }
    work();
    if (!is_inherited)
        confine(way, SYS_exit_group, SECCOMP_RET_ALLOW, SECCOMP_RET_KILL);
    _exit(STATUS);
}
