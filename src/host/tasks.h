/* What the kernel tells about other processes and threads of the same user. */
#ifndef SONDE_HOST_TASKS_H
#define SONDE_HOST_TASKS_H

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

/* A descriptor that becomes readable when PID ends, or -1 on a kernel without them. */
int task_open_pidfd(pid_t pid);

bool task_exists(pid_t pid, pid_t tid);

/* The ids of PID's threads, as pid_t. Empty if it has gone. */
GArray *task_list_threads(pid_t pid);

struct task_schedule {
    int64_t running_ns, waiting_ns; /* on a processor, and ready to run but without one */
    int64_t switches;
};

/* A descriptor for task_read_schedule(), or -1. */
int task_open_schedule(pid_t pid, pid_t tid);

/* False if the kernel does not say, or the thread has gone. */
bool task_read_schedule(int fd, struct task_schedule *schedule);

/* When PID started, in the kernel's clock ticks since boot, which with the pid names a process for good. Else -1. */
int64_t task_start_time(pid_t pid);

/* 0 if it is not known. */
pid_t task_parent(pid_t pid);

/* The wait status of a process that has ended, whoever its parent is; -1 if it can no longer be had. */
int task_wait_status(pid_t pid, int pidfd);

/* The path of the file that PID has mapped at ADDRESS, or NULL. The caller frees it. */
char *task_file_at(pid_t pid, uint64_t address);

/* What to put before an absolute path of PID to reach the same file: "" unless it is in a container. Free it. */
char *task_root(pid_t pid);

#endif
