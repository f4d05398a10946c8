#include "sensors/usage.h"

#include "sensors/files.h"

#include <fcntl.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

/* The columns of /proc/PID/stat, as proc(5) numbers them. */
enum {
    STAT_PARENT = 4,
    STAT_MINOR_FAULTS = 10,
    STAT_CHILDRENS_FAULTS = 11,
    STAT_MAJOR_FAULTS = 12,
    STAT_USER = 14,
    STAT_SYSTEM = 15,
    STAT_THREADS = 20,
    STAT_START_TIME = 22,
};

static bool read_file(pid_t pid, const char *name, char *text, size_t size)
{
    char path[64];
    g_snprintf(path, sizeof path, "/proc/%d/%s", pid, name);
    *text = '\0';
    return file_read_start(AT_FDCWD, path, text, size);
}

bool usage_read_stat(pid_t pid, struct usage_reading *reading)
{
    char text[1024], *rest;
    if (!read_file(pid, "stat", text, sizeof text) || (rest = strrchr(text, ')')) == NULL || strlen(rest) < 4)
        return false;
    rest += strlen(") S");
    int64_t columns[STAT_START_TIME + 1], tick_ns = 1000000000 / sysconf(_SC_CLK_TCK);
    for (int i = STAT_PARENT; i <= STAT_START_TIME; i++)
        columns[i] = g_ascii_strtoll(rest, &rest, 10);
    *reading = (struct usage_reading){.row = {.user_ns = columns[STAT_USER] * tick_ns,
                                              .system_ns = columns[STAT_SYSTEM] * tick_ns,
                                              .waiting_ns = -1,
                                              .minor_faults = columns[STAT_MINOR_FAULTS],
                                              .major_faults = columns[STAT_MAJOR_FAULTS]},
                                      .start_time = columns[STAT_START_TIME],
                                      .thread_count = columns[STAT_THREADS],
                                      .has_waited = columns[STAT_CHILDRENS_FAULTS] > 0,
                                      .parent = (pid_t)columns[STAT_PARENT]};
    return true;
}

static int64_t filter_count_of(const char *status)
{
    return MAX(text_number(status, "Seccomp_filters"), text_number(status, "Seccomp") > 0);
}

int64_t usage_read_filter_count(pid_t pid)
{
    char text[8192];
    return read_file(pid, "status", text, sizeof text) ? filter_count_of(text) : 0;
}

bool usage_read(pid_t pid, struct usage_reading *reading)
{
    char text[8192];
    if (!usage_read_stat(pid, reading) || !read_file(pid, "status", text, sizeof text))
        return false;
    struct usage_row *row = &reading->row;
    row->peak_bytes = MAX(text_number(text, "VmHWM"), 0) * 1024;
    reading->resident_bytes = MAX(text_number(text, "VmRSS"), 0) * 1024;
    reading->filter_count = filter_count_of(text);
    row->voluntary_switches = MAX(text_number(text, "voluntary_ctxt_switches"), 0);
    row->forced_switches = MAX(text_number(text, "nonvoluntary_ctxt_switches"), 0);
    read_file(pid, "io", text, sizeof text);
    usage_take_io(row, text);
    clockid_t clock;
    struct timespec time;
    reading->cpu_ns = clock_getcpuclockid(pid, &clock) == 0 && clock_gettime(clock, &time) == 0
                          ? time.tv_sec * 1000000000 + time.tv_nsec
                          : row->user_ns + row->system_ns;
    return true;
}

static int64_t nanoseconds(struct timeval time)
{
    return (int64_t)((uint64_t)time.tv_sec * 1000000000 + (uint64_t)time.tv_usec * 1000);
}

void usage_take_rusage(struct usage_row *row, const struct rusage *usage)
{
    row->user_ns = nanoseconds(usage->ru_utime);
    row->system_ns = nanoseconds(usage->ru_stime);
    row->minor_faults = usage->ru_minflt;
    row->major_faults = usage->ru_majflt;
    row->voluntary_switches = usage->ru_nvcsw;
    row->forced_switches = usage->ru_nivcsw;
}

void usage_take_io(struct usage_row *row, const char *proc_io)
{
    row->read_bytes = text_number(proc_io, "rchar");
    row->written_bytes = text_number(proc_io, "wchar");
    row->storage_read_bytes = text_number(proc_io, "read_bytes");
    row->storage_written_bytes = text_number(proc_io, "write_bytes");
}

void usage_copy_io(struct usage_row *row, const struct usage_row *from)
{
    row->read_bytes = row->written_bytes = row->storage_read_bytes = row->storage_written_bytes = 0;
    usage_add_io(row, from, 1);
}

struct usage_row usage_of_children(void)
{
    struct rusage usage = {0}, own = {0};
    getrusage(RUSAGE_CHILDREN, &usage);
    getrusage(RUSAGE_SELF, &own);
    /* A child starts with its parent's peak, so one that stayed below that has none of its own. */
    struct usage_row row = {.is_final = true,
                            .waiting_ns = -1,
                            .peak_bytes = usage.ru_maxrss > own.ru_maxrss ? usage.ru_maxrss * 1024 : -1};
    usage_take_rusage(&row, &usage);
    char text[512];
    read_file(getpid(), "io", text, sizeof text);
    usage_take_io(&row, text);
    return row;
}

static void add(int64_t *sum, int64_t more, int factor)
{
    *sum = *sum < 0 || more < 0 ? -1 : MAX((int64_t)((uint64_t)*sum + (uint64_t)more * (uint64_t)factor), 0);
}

void usage_add_io(struct usage_row *row, const struct usage_row *more, int factor)
{
    add(&row->read_bytes, more->read_bytes, factor);
    add(&row->written_bytes, more->written_bytes, factor);
    add(&row->storage_read_bytes, more->storage_read_bytes, factor);
    add(&row->storage_written_bytes, more->storage_written_bytes, factor);
}

void usage_add(struct usage_row *row, const struct usage_row *more, int factor)
{
    add(&row->user_ns, more->user_ns, factor);
    add(&row->system_ns, more->system_ns, factor);
    add(&row->minor_faults, more->minor_faults, factor);
    add(&row->major_faults, more->major_faults, factor);
    add(&row->voluntary_switches, more->voluntary_switches, factor);
    add(&row->forced_switches, more->forced_switches, factor);
    usage_add_io(row, more, factor);
}
