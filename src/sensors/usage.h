/* What the kernel says that a process has used. */
#ifndef SONDE_SENSORS_USAGE_H
#define SONDE_SENSORS_USAGE_H

#include "store/sensor_records.h"

#include <stdbool.h>
#include <sys/resource.h>
#include <sys/types.h>

struct usage_reading {
    /* Its switches are the main thread's only, and its I/O includes that of the children that it has waited for. */
    struct usage_row row;
    int64_t cpu_ns; /* user and system, but not in ticks of 10 ms */
    int64_t resident_bytes, start_time, thread_count, filter_count;
    pid_t parent;
    bool has_waited; /* for some child */
};

/* False if PID has gone. */
bool usage_read(pid_t pid, struct usage_reading *reading);

/* The same without memory, switches and I/O, for a third of the cost. */
bool usage_read_stat(pid_t pid, struct usage_reading *reading);

/* How many seccomp filters PID has; before Linux 5.9, 1 for any. 0 if it has gone. */
int64_t usage_read_filter_count(pid_t pid);

/* Each of these fills the part of ROW that its source has. */
void usage_take_rusage(struct usage_row *row, const struct rusage *usage);
void usage_take_io(struct usage_row *row, const char *proc_io);
void usage_copy_io(struct usage_row *row, const struct usage_row *from);

/* What this process's children have used, as far as it has waited for them. */
struct usage_row usage_of_children(void);

/* Adds FACTOR times the I/O, or all sums, of MORE to ROW. What either does not know is not known. */
void usage_add_io(struct usage_row *row, const struct usage_row *more, int factor);
void usage_add(struct usage_row *row, const struct usage_row *more, int factor);

#endif
