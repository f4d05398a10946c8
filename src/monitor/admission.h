/*
 * Which of a job's programs are patched. Nobody has asked for these measurements, so a script that starts thousands of
 * short programs must not pay for each. A program that is turned away and lives on is sampled from outside instead.
 */
#ifndef SONDE_MONITOR_ADMISSION_H
#define SONDE_MONITOR_ADMISSION_H

#include "monitor/lives.h"
#include "shm/protocol.h"

/* What starts have cost beyond the budget of their programs. New programs do not suffer for those that repeat. */
struct start_debts {
    double new_s, repeated_s;
};

/* BUDGET is a share of wall time. */
void start_debts_repay(struct start_debts *debts, double budget, double elapsed_s);
bool start_debts_allow(const struct start_debts *debts, bool is_repeat);

/* Takes in a process that lived for LIFE_S, side by side with so many PEERS, itself included. True if it was short. */
bool start_debts_charge(struct start_debts *debts, double budget, bool is_repeat, double cost_s, double life_s,
                        unsigned peers);

struct admission *admission_new(struct session *session, struct lives *lives);
void admission_free(struct admission *admission);

/* Whether the sender PID of a REQUEST_START of BYTES bytes is to be patched. */
bool admission_admits(struct admission *admission, pid_t pid, const struct request *request, size_t bytes);

/* Call it while PROCESS still has its threads. */
void admission_see_end(struct admission *admission, const struct process *process, uint64_t end_ticks);

/* Begins to sample those that were turned away and are still there. */
void admission_beat(struct admission *admission);

/* When a program last started or ended. */
int64_t admission_active_ns(const struct admission *admission);

/* Adds how many processes were not measured at all. */
void admission_write(const struct admission *admission, struct batch *rows);

#endif
