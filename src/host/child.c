#include "host/child.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdbool.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    WITNESS_WAIT_NS = 30000000, /* a batch system signals a job's processes one after the other */
};

/* Stopping and going on are left to the kernel, so that the shell sees its job stop. */
static const int job_control[] = {SIGTSTP, SIGTTIN, SIGTTOU, SIGCONT};

/* An errno, or 0. */
static int executable_error(const char *path)
{
    struct stat status;
    if (stat(path, &status) != 0)
        return errno;
    return S_ISREG(status.st_mode) && faccessat(AT_FDCWD, path, X_OK, AT_EACCESS) == 0 ? 0 : EACCES;
}

/* g_find_program_in_path() can't tell a program that is missing from one that may not be run. */
char *child_find_program(const char *name)
{
    if (strchr(name, '/') != NULL) {
        errno = executable_error(name);
        return errno == 0 ? g_strdup(name) : NULL;
    }
    int error = ENOENT;
    g_auto(GStrv) folders = g_strsplit(g_getenv("PATH") ?: "/bin:/usr/bin", ":", 0);
    for (char **folder = folders; *name != '\0' && *folder != NULL; folder++) {
        g_autofree char *path = g_build_filename(**folder != '\0' ? *folder : ".", name, NULL);
        int found = executable_error(path);
        if (found == 0)
            return g_steal_pointer(&path);
        if (found == EACCES && access(path, F_OK) == 0)
            error = EACCES;
    }
    errno = error;
    return NULL;
}

/*
 * A signal to the whole process group or job reaches the command by itself, and a second Ctrl-C makes mpirun abort
 * without cleaning up. A signal does not say to whom else it went, so an idle sibling of the command is asked.
 */
struct witness {
    pid_t pid;
    int socket;
};

/* Whoever is at the other end of a pipe must see it close when the command closes it. Only stderr is still needed. */
static void release_inherited_descriptors(void)
{
    int null = open("/dev/null", O_RDWR | O_CLOEXEC);
    g_autoptr(GDir) listing = g_dir_open("/proc/self/fd", 0, NULL);
    for (const char *name; null >= 0 && listing != NULL && (name = g_dir_read_name(listing)) != NULL;) {
        int fd = (int)g_ascii_strtoll(name, NULL, 10);
        if (fd != STDERR_FILENO && fcntl(fd, F_GETFD) == 0)
            dup2(null, fd);
    }
    if (null >= 0)
        close(null);
}

static void witness_serve(int socket)
{
    prctl(PR_SET_NAME, "signal-witness");
    release_inherited_descriptors();
    close(STDERR_FILENO);
    int number;
    while (read(socket, &number, sizeof number) == sizeof number) {
        sigset_t one;
        sigemptyset(&one);
        sigaddset(&one, number);
        bool saw_it = sigtimedwait(&one, NULL, &(struct timespec){.tv_nsec = WITNESS_WAIT_NS}) == number;
        if (write(socket, &saw_it, sizeof saw_it) != sizeof saw_it)
            break;
    }
    _exit(0);
}

static struct witness witness_start(void)
{
    int sockets[2];
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, sockets) != 0)
        return (struct witness){-1, -1};
    pid_t pid = fork();
    if (pid == 0) {
        close(sockets[0]);
        witness_serve(sockets[1]);
    }
    close(sockets[1]);
    return (struct witness){pid, sockets[0]};
}

static bool witness_saw(struct witness witness, int number)
{
    bool saw_it = false;
    return send(witness.socket, &number, sizeof number, MSG_NOSIGNAL) == sizeof number &&
           read(witness.socket, &saw_it, sizeof saw_it) == sizeof saw_it && saw_it;
}

static void witness_stop(struct witness witness)
{
    if (witness.socket >= 0)
        close(witness.socket);
    if (witness.pid > 0) {
        kill(witness.pid, SIGKILL);
        waitpid(witness.pid, NULL, 0);
    }
}

static int wait_forwarding(pid_t child, const sigset_t *awaited, struct witness witness)
{
    for (;;) {
        siginfo_t signal;
        int status, number = sigwaitinfo(awaited, &signal);
        if (number == SIGCHLD && waitpid(child, &status, WNOHANG) == child)
            return status;
        /* The command may have signalled its parent, or have left the group that the witness is in. */
        if (number > 0 && number != SIGCHLD &&
            (!witness_saw(witness, number) || (signal.si_code <= 0 && getpgid(child) != getpgrp())) &&
            signal.si_pid != child)
            kill(child, number);
    }
}

int child_run(const char *path, char **arguments, char **environment, void (*before_exec)(const char *path, void *data),
              void *data)
{
    sigset_t awaited, mask;
    sigfillset(&awaited);
    for (size_t i = 0; i < G_N_ELEMENTS(job_control); i++)
        sigdelset(&awaited, job_control[i]);
    sigprocmask(SIG_BLOCK, &awaited, &mask);
    struct sigaction on_child; /* if it is ignored, there is no status to wait for */
    sigaction(SIGCHLD, &(struct sigaction){.sa_handler = SIG_DFL}, &on_child);

    struct witness witness = witness_start();
    int failure[2], error = 0, status = -1;
    pid_t child = pipe2(failure, O_CLOEXEC) == 0 ? fork() : -1;
    if (child == 0) {
        if (before_exec != NULL)
            before_exec(path, data);
        sigaction(SIGCHLD, &on_child, NULL);
        sigprocmask(SIG_SETMASK, &mask, NULL);
        execvpe(path, arguments, environment); /* which gives a script without #! to the shell */
        error = errno;
        _exit(write(failure[1], &error, sizeof error) == sizeof error ? 1 : 126);
    }
    if (child < 0) {
        error = errno;
    } else {
        close(failure[1]);
        release_inherited_descriptors();
        if (read(failure[0], &error, sizeof error) != sizeof error)
            error = 0;
        close(failure[0]);
        status = wait_forwarding(child, &awaited, witness);
    }
    witness_stop(witness);
    errno = error;
    return error != 0 ? -1 : status;
}

int child_imitate(int wait_status)
{
    if (!WIFSIGNALED(wait_status))
        return WEXITSTATUS(wait_status);
    int number = WTERMSIG(wait_status);
    /* The core worth having is the command's, and ours could overwrite it. */
    setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
    prctl(PR_SET_DUMPABLE, 0);
    sigset_t one;
    sigemptyset(&one);
    sigaddset(&one, number);
    signal(number, SIG_DFL);
    sigprocmask(SIG_UNBLOCK, &one, NULL);
    raise(number);
    return 128 + number;
}

char **child_join_words(char **const lists[], size_t count)
{
    GPtrArray *words = g_ptr_array_new();
    for (size_t i = 0; i < count; i++) {
        for (char **word = lists[i]; word != NULL && *word != NULL; word++)
            g_ptr_array_add(words, g_strdup(*word));
    }
    g_ptr_array_add(words, NULL);
    return (char **)g_ptr_array_free(words, FALSE);
}
