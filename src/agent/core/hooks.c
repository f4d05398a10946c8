#include "agent/core/hooks.h"

#include "agent/core/carry.h"
#include "agent/core/frames.h"
#include "agent/core/link.h"
#include "agent/core/loader.h"
#include "agent/core/modules.h"

#include <fcntl.h>
#include <limits.h>
#include <linux/prctl.h>
#include <unistd.h>

static void with_frames(const struct registers *registers, void (*action)(struct thread *, uintptr_t),
                        uintptr_t address)
{
    struct thread *thread = thread_self;
    if (thread != NULL && *agent.alive != 0 && thread_enter_agent(thread, arch_frame_address(registers))) {
        action(thread, address);
        thread_leave_agent(thread);
    }
}

/* The frame address of the thread's last vfork, until its child has gone. */
static __thread uintptr_t vfork_address;

static uintptr_t on_vfork(struct registers *registers, uintptr_t original)
{
    vfork_address = arch_frame_address(registers);
    return original;
}

/* A child of vfork shares this memory, and a child of a raw fork may still have its parent's. */
static bool leave_as_child(const struct registers *registers)
{
    if (SYSTEM(SYS_getpid) == agent.pid)
        return false;
    if (vfork_address != 0)
        with_frames(registers, frames_reap, vfork_address);
    vfork_address = 0;
    return true;
}

/* A seccomp filter may kill for any call that the program would not make. Nearly all are preceded by one of these. */
static bool may_be_confined;

static void see_prctl(int option)
{
    if (option == PR_SET_NO_NEW_PRIVS || option == PR_SET_SECCOMP)
        may_be_confined = true;
}

static uintptr_t on_prctl(struct registers *registers, uintptr_t original)
{
    see_prctl((int)arch_argument(registers, 0));
    return original;
}

static uintptr_t on_syscall(struct registers *registers, uintptr_t original)
{
    int number = (int)arch_argument(registers, 0);
    if (number == SYS_prctl)
        see_prctl((int)arch_argument(registers, 1));
    else if (number == SYS_seccomp)
        may_be_confined = true;
    return original;
}

static void read_start(const char *path, char *text, size_t size)
{
    long fd = SYSTEM(SYS_openat, AT_FDCWD, path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (fd < 0)
        return;
    SYSTEM(SYS_read, fd, text, size - 1);
    SYSTEM(SYS_close, fd);
}

static void leave_last_words(struct last_words *words)
{
    if (SHARED_LOAD(agent.process->has_own_filter) || SYSTEM(SYS_getrusage, RUSAGE_SELF, &words->usage) != 0)
        return;
    read_start("/proc/self/io", words->io, sizeof words->io);
    read_start("/proc/self/status", words->status, sizeof words->status);
    SHARED_STORE(words->is_written, 1);
}

static void record_exit(const struct registers *registers)
{
    agent.process->exit_status = (int32_t)(arch_argument(registers, 0) & 0xff);
    SHARED_STORE(agent.process->exit_ticks, ticks_now());
}

static uintptr_t on_exit_call(struct registers *registers, uintptr_t original)
{
    if (agent.process == NULL)
        return original;
    if (may_be_confined) {
        /* Without even getpid, only what is in memory tells a child from its parent. */
        if (*agent.alive != 0 && vfork_address == 0)
            record_exit(registers);
        vfork_address = 0;
        return original;
    }
    if (leave_as_child(registers))
        return original;
    with_frames(registers, frames_verify, arch_frame_address(registers));
    leave_last_words(&agent.process->last_words);
    record_exit(registers);
    if (agent.says_goodbye) {
        struct reply reply;
        int fd = -1, connection = link_request(&(struct request){.kind = REQUEST_EXIT}, NULL, 0);
        if (connection >= 0)
            link_receive(connection, &reply, &fd);
        link_close(connection);
    }
    return original;
}

static int (*real_execve)(const char *path, char *const *arguments, char *const *environment);

/* If no agent greets the monitor after this, it knows which program could not be measured. */
static int execve_with_notice(const char *path, char *const *arguments, char *const *environment)
{
    bool is_likely = SYSTEM(SYS_faccessat, AT_FDCWD, path, X_OK) == 0;
    if (is_likely)
        link_close(link_request(&(struct request){.kind = REQUEST_EXEC}, path, text_length(path) + 1));
    struct execution execution = {path, arguments, environment};
    if (is_likely)
        execution = carry_through_exec(execution);
    int result = real_execve(path, execution.arguments, execution.environment);
    if (is_likely)
        link_close(link_request(&(struct request){.kind = REQUEST_EXEC}, "", 1));
    return result;
}

static uintptr_t on_exec(struct registers *registers, uintptr_t original)
{
    leave_as_child(registers);
    real_execve = (int (*)(const char *, char *const *, char *const *))original;
    return (uintptr_t)execve_with_notice;
}

static int (*real_backtrace)(void **addresses, int size);

/* Every frame may have a thunk's and a wrapper's two beneath it, and the first is this function's own. */
static int backtrace_without_thunks(void **addresses, int size)
{
    enum {
        ON_STACK = 129
    };
    if (size <= 0 || size > INT_MAX / 8)
        return size <= 0 ? 0 : real_backtrace(addresses, size);
    void *nearby[ON_STACK];
    int room = 4 * size + 1;
    size_t bytes = (size_t)room * sizeof(void *);
    void **all = room <= ON_STACK ? nearby : system_map(NULL, bytes, PROT_READ | PROT_WRITE, 0, -1, 0);
    if (all == NULL)
        return real_backtrace(addresses, size);

    int found = real_backtrace(all, room), kept = 0;
    for (int i = 1; i < found && kept < size; i++) {
        if (!agent_holds((uintptr_t)all[i]))
            addresses[kept++] = all[i];
    }
    if (all != nearby)
        system_unmap(all, bytes);
    return kept;
}

static uintptr_t on_backtrace(struct registers *registers, uintptr_t original)
{
    (void)registers;
    real_backtrace = (int (*)(void **, int))original;
    return (uintptr_t)backtrace_without_thunks;
}

/* Without this, the functions that an exception left would seem to run until the next timed call or return. */
static uintptr_t on_catch(struct registers *registers, uintptr_t original)
{
    with_frames(registers, frames_reap, arch_frame_address(registers));
    return original;
}

static uintptr_t on_longjmp(struct registers *registers, uintptr_t original)
{
    with_frames(registers, frames_jump, arch_jump_frame_address((const uint64_t *)arch_argument(registers, 0)));
    return original;
}

/* A timed function that jumps here would pass on its thunk as the caller. Its timing ends early instead. */
static uintptr_t on_caller_matters(struct registers *registers, uintptr_t original)
{
    uintptr_t return_address = arch_return_address(registers);
    if (address_is_thunk(return_address)) {
        arch_set_return_address(registers, thunk_return_address(return_address));
        with_frames(registers, frames_reap, arch_frame_address(registers));
    }
    return original;
}

static __thread struct origin found_origin;
static __thread struct arch_rule found_rule;

/* As libgcc has it. */
struct rule_bases {
    void *text, *data, *function;
};

static const void *find_rule_for_stub(void *pc, struct rule_bases *bases)
{
    *bases = (struct rule_bases){.function = pc};
    return arch_rule_write(&found_rule, found_origin);
}

/* A signal that comes in a stub may unwind: to cancel the thread, to throw, or for the program's own profiler. */
static uintptr_t on_find_rule(struct registers *registers, uintptr_t original)
{
    return modules_find_origin(arch_argument(registers, 0), &found_origin) ? (uintptr_t)find_rule_for_stub : original;
}

static uintptr_t on_loader_event(struct registers *registers, uintptr_t original)
{
    (void)registers;
    loader_notice_changes();
    return original;
}

uintptr_t hook_run(unsigned hook, struct registers *registers, uintptr_t original)
{
    static uintptr_t (*const hooks[])(struct registers *, uintptr_t) = {
        [HOOK_EXIT] = on_exit_call,        [HOOK_EXEC] = on_exec,           [HOOK_BACKTRACE] = on_backtrace,
        [HOOK_CATCH] = on_catch,           [HOOK_LONGJMP] = on_longjmp,     [HOOK_VFORK] = on_vfork,
        [HOOK_CALLER] = on_caller_matters, [HOOK_FIND_RULE] = on_find_rule, [HOOK_LOADER] = on_loader_event,
        [HOOK_PRCTL] = on_prctl,           [HOOK_SYSCALL] = on_syscall,
    };
    return hooks[hook](registers, original);
}
