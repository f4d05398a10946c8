/* Which processes there are and how each ends: by exit, by exec, killed, or not at all. */
#ifndef SONDE_MONITOR_LIVES_H
#define SONDE_MONITOR_LIVES_H

#include "monitor/process.h"

struct lives;

struct lives *lives_new(struct session *session);
void lives_free(struct lives *lives);

/* An agent in PID has greeted the monitor, so whatever ran there before has been replaced. */
void lives_replace(struct lives *lives, pid_t pid, uint64_t ticks);

void lives_watch(struct lives *lives, struct process *process);

/* The running process with this id and PID, or NULL. */
struct process *lives_find(const struct lives *lives, uint32_t id, pid_t pid);

/* A process for the child that the process PARENT, which may have ended a moment ago, has forked. NULL if unknown. */
struct process *lives_fork(struct lives *lives, uint32_t parent, struct process_origin origin);

/* Whether a process that ended a moment ago has forked a child that has not reported. */
bool lives_await_child(const struct lives *lives);

/* PID, measured or not, is about to execute PATH, or has failed to if PATH is empty. */
void lives_expect_exec(struct lives *lives, pid_t pid, const char *path, uint64_t ticks);

/* Ends PROCESS, which is in _exit. */
void lives_exit(struct lives *lives, struct process *process);

/* Notices what no descriptor reports: ends on kernels without pidfds, and programs that never greeted. */
void lives_check(struct lives *lives);

/* The run is over, whatever still runs. */
void lives_end_all(struct lives *lives);

#endif
