#include "store/reader.h"

#include "store/chunk.h"
#include "store/event_reader.h"
#include "store/scanner.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#define LAUNCH_FILE "launch"
#define LAUNCH_PREFIX "sonde run "

enum {
    /* A monitor writes every second; the rest allows for a slow file system. */
    SILENCE_LIMIT_S = 10,
    LAUNCH_LINE_MAX_BYTES = 512,
};

enum lock_state {
    LOCK_HELD,
    LOCK_FREE,
    LOCK_UNKNOWN
};

/* The host file that is being read. */
struct host_file {
    const char *name;
    struct scanner *scanner; /* NULL once it is read */
    int tail_fd;
    enum lock_state lock;
    time_t written_at;
    bool is_from_other_host, has_end;
};

struct reader {
    char *run;
    char *launch_id;
    GPtrArray *names;
    guint next_name;
    struct host_file file;
    struct payload payload;
    bool is_passed_over[TABLE_COUNT];
    struct reader_findings findings;
};

/* Opens a plain file only, so that a FIFO under a run's name cannot hold us up. */
static int open_plain(const char *folder, const char *name, struct stat *status)
{
    g_autofree char *path = g_build_filename(folder, name, NULL);
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (fd >= 0 && (fstat(fd, status) != 0 || !S_ISREG(status->st_mode))) {
        close(fd);
        errno = EINVAL;
        return -1;
    }
    return fd;
}

static char *read_launch_id(const char *run, struct stat *status)
{
    int fd = open_plain(run, LAUNCH_FILE, status);
    if (fd < 0)
        return NULL;
    char line[LAUNCH_LINE_MAX_BYTES];
    ssize_t size = read(fd, line, sizeof line - 1);
    close(fd);
    line[MAX(size, 0)] = '\0';
    if (!g_str_has_prefix(line, LAUNCH_PREFIX))
        return NULL;
    const char *id = line + strlen(LAUNCH_PREFIX);
    return g_strndup(id, strcspn(id, "\n"));
}

static int compare_names(const void *a, const void *b)
{
    return strverscmp(*(char *const *)a, *(char *const *)b);
}

/* NULL, with errno set, if RUN cannot be listed. */
static GPtrArray *list_host_files(const char *run)
{
    DIR *folder = opendir(run);
    if (!folder)
        return NULL;
    GPtrArray *names = g_ptr_array_new_with_free_func(g_free);
    for (const struct dirent *entry; (entry = readdir(folder));)
        if (entry->d_type != DT_DIR && g_str_has_suffix(entry->d_name, HOST_FILE_SUFFIX))
            g_ptr_array_add(names, g_strdup(entry->d_name));
    closedir(folder);
    g_ptr_array_sort(names, compare_names);
    return names;
}

static bool is_recent(time_t moment)
{
    return time(NULL) - moment < SILENCE_LIMIT_S;
}

G_GNUC_PRINTF(2, 3) static void report_missing(struct reader *reader, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_ptr_array_add(reader->findings.warnings, g_strdup_vprintf(format, arguments));
    va_end(arguments);
    reader->findings.data_is_missing = true;
}

/* Takes LAUNCH_ID and NAMES. */
static struct reader *reader_new(const char *run, char *launch_id, GPtrArray *names)
{
    struct reader *reader = g_new0(struct reader, 1);
    reader->run = g_strdup(run);
    reader->launch_id = launch_id;
    reader->names = names;
    reader->file.tail_fd = -1;
    reader->findings.warnings = g_ptr_array_new_with_free_func(g_free);
    return reader;
}

struct reader *reader_open(const char *run, GError **error)
{
    g_autoptr(GPtrArray) names = list_host_files(run);
    if (!names) {
        int code = errno;
        g_set_error(error, G_FILE_ERROR, g_file_error_from_errno(code), "%s: %s", run, g_strerror(code));
        return NULL;
    }
    struct stat launch = {0};
    char *launch_id = read_launch_id(run, &launch);
    if (!launch_id && names->len == 0) {
        g_set_error(error, G_FILE_ERROR, G_FILE_ERROR_INVAL, "%s: not a run: it has no *" HOST_FILE_SUFFIX " file",
                    run);
        return NULL;
    }
    struct reader *reader = reader_new(run, launch_id, g_steal_pointer(&names));
    if (reader->names->len == 0 && is_recent(launch.st_mtime))
        reader->findings.is_running = true;
    else if (reader->names->len == 0)
        report_missing(reader, "The run has no host file: it was killed as it began, or the files were not copied.");
    return reader;
}

static bool lacks_only_tables(const char *run, const char *name)
{
    struct stat status;
    int fd = open_plain(run, name, &status);
    if (fd < 0)
        return false;
    struct payload payload;
    struct scanner *scanner = scanner_new(fd);
    const struct scan_faults *faults = scanner_faults(scanner);
    bool lacks = !scanner_next(scanner, &payload) && faults->truncated_at < 0 && faults->damaged_from < 0 &&
                 !faults->newer_version;
    scanner_free(scanner);
    return lacks;
}

bool reader_is_blank(const struct reader *reader)
{
    bool is_blank = reader->launch_id != NULL;
    for (guint i = 0; is_blank && i < reader->names->len; i++)
        is_blank = lacks_only_tables(reader->run, reader->names->pdata[i]);
    return is_blank;
}

static void close_file(struct reader *reader)
{
    scanner_free(reader->file.scanner);
    if (reader->file.tail_fd >= 0)
        close(reader->file.tail_fd);
    reader->file = (struct host_file){.tail_fd = -1};
    reader->payload.current = TABLE_COUNT;
}

void reader_close(struct reader *reader)
{
    if (!reader)
        return;
    close_file(reader);
    g_ptr_array_unref(reader->findings.warnings);
    g_ptr_array_unref(reader->names);
    g_free(reader->launch_id);
    g_free(reader->run);
    g_free(reader);
}

static enum lock_state test_lock(int fd)
{
    struct flock lock = {.l_type = F_RDLCK, .l_whence = SEEK_SET};
    if (fcntl(fd, F_OFD_GETLK, &lock) != 0)
        return LOCK_UNKNOWN;
    return lock.l_type == F_UNLCK ? LOCK_FREE : LOCK_HELD;
}

/*
 * The order matters beside a live writer. If the lock is free, all that follows is final. And the file is measured
 * after the tail is opened, so it has every chunk before the tail's, and the one that has removed a missing tail.
 */
static bool open_file(struct reader *reader, const char *name)
{
    struct stat status, tail_status;
    int fd = open_plain(reader->run, name, &status);
    if (fd < 0) {
        report_missing(reader, "%s cannot be read: %s.", name, g_strerror(errno));
        return false;
    }
    struct host_file *file = &reader->file;
    g_autofree char *stem = g_strndup(name, strlen(name) - strlen(HOST_FILE_SUFFIX));
    g_autofree char *tail_name = g_strconcat(stem, TAIL_FILE_SUFFIX, NULL);
    file->name = name;
    file->lock = test_lock(fd);
    file->tail_fd = open_plain(reader->run, tail_name, &tail_status);
    file->written_at = file->tail_fd >= 0 ? MAX(status.st_mtime, tail_status.st_mtime) : status.st_mtime;
    file->scanner = scanner_new(fd);
    return true;
}

bool reader_next_file(struct reader *reader)
{
    close_file(reader);
    while (reader->next_name < reader->names->len)
        if (open_file(reader, reader->names->pdata[reader->next_name++]))
            return true;
    return false;
}

struct event_file *reader_index_events(struct reader *reader)
{
    g_autofree char *path = g_build_filename(reader->run, reader->file.name, NULL);
    struct event_file *events = event_file_new(path);
    scanner_index_events(reader->file.scanner, events);
    return events;
}

/* Some cluster file systems keep locks to the host that took them. */
static bool is_being_written(const struct host_file *file)
{
    if (file->has_end)
        return false;
    if (file->lock == LOCK_UNKNOWN || (file->lock == LOCK_FREE && file->is_from_other_host))
        return is_recent(file->written_at);
    return file->lock == LOCK_HELD;
}

static void judge_file(struct reader *reader)
{
    const struct host_file *file = &reader->file;
    const struct scan_faults *faults = scanner_faults(file->scanner);
    if (faults->newer_version)
        report_missing(reader, "%s has data in format %u, and this sonde reads format %d: use a newer sonde.",
                       file->name, faults->newer_version, FORMAT_VERSION);
    if (faults->lost_chunks->len > 0)
        report_missing(reader, "%s is damaged: %s %s could not be read.", file->name,
                       strpbrk(faults->lost_chunks->str, ",-") ? "chunks" : "chunk", faults->lost_chunks->str);

    if (faults->damaged_from >= 0 && file->lock != LOCK_HELD)
        report_missing(reader, "%s is damaged from byte %" PRId64 " to its end.", file->name, faults->damaged_from);
    else if (is_being_written(file))
        reader->findings.is_running = true;
    else if (faults->truncated_at >= 0)
        report_missing(reader, "%s is truncated at byte %" PRId64 ": the end of the run is missing.", file->name,
                       faults->truncated_at);
    else if (!file->has_end && !faults->newer_version)
        report_missing(reader, "%s has no end marker: its monitor was killed, or the file was cut short.", file->name);
}

/* The launch row comes before all but the interval, so no figure of a stranger's file gets out. */
static bool is_of_this_launch(struct reader *reader)
{
    struct row row;
    if (!payload_peek(&reader->payload, TABLE_LAUNCH, &row))
        return true;
    if (!reader->launch_id)
        reader->launch_id = g_strdup(row.as.launch.id);
    return strcmp(reader->launch_id, row.as.launch.id) == 0;
}

static bool is_this_host(const char *name)
{
    const char *own = g_get_host_name();
    size_t length = strcspn(own, ".");
    return strcspn(name, ".") == length && strncmp(name, own, length) == 0;
}

static bool next_chunk(struct reader *reader)
{
    struct host_file *file = &reader->file;
    bool found = scanner_next(file->scanner, &reader->payload);
    if (!found && file->tail_fd >= 0) {
        scanner_continue_in_tail(file->scanner, file->tail_fd);
        file->tail_fd = -1;
        found = scanner_next(file->scanner, &reader->payload);
    }
    if (found && is_of_this_launch(reader)) {
        struct row row;
        if (payload_peek(&reader->payload, TABLE_HOST, &row))
            file->is_from_other_host = !is_this_host(row.as.host.name);
        file->has_end |= reader->payload.tables[TABLE_END].rows_left > 0;
        for (enum table table = 0; table < TABLE_COUNT; table++)
            if (reader->is_passed_over[table])
                payload_skip(&reader->payload, table);
        reader->findings.chunk_count++;
        return true;
    }
    if (found)
        g_ptr_array_add(reader->findings.warnings,
                        g_strdup_printf("%s is from another launch and was left out.", file->name));
    else
        judge_file(reader);
    close_file(reader);
    return false;
}

void reader_pass_over(struct reader *reader, enum table table)
{
    reader->is_passed_over[table] = true;
}

struct payload *reader_next_chunk(struct reader *reader)
{
    return reader->file.scanner && next_chunk(reader) ? &reader->payload : NULL;
}

bool reader_next_row(struct reader *reader, struct row *row)
{
    while (!payload_next_row(&reader->payload, row))
        if (!reader_next_chunk(reader))
            return false;
    return true;
}

struct reader *reader_of_file(const struct reader *reader, guint index)
{
    GPtrArray *names = g_ptr_array_new_with_free_func(g_free);
    g_ptr_array_add(names, g_strdup(reader->names->pdata[index]));
    return reader_new(reader->run, g_strdup(reader->launch_id), names);
}

guint reader_divide(struct reader *reader)
{
    for (guint i = 0; reader->names->len > 1 && i < reader->names->len && !reader->launch_id; i++) {
        struct reader *own = reader_of_file(reader, i);
        for (bool has_more = reader_next_file(own); has_more && !own->launch_id;)
            has_more = reader_next_chunk(own) != NULL;
        reader->launch_id = g_steal_pointer(&own->launch_id);
        reader_close(own);
    }
    return reader->names->len;
}

const char *reader_file_name(const struct reader *reader, guint index)
{
    return reader->names->pdata[index];
}

void reader_add_findings(struct reader *reader, const struct reader_findings *more)
{
    for (guint i = 0; i < more->warnings->len; i++)
        g_ptr_array_add(reader->findings.warnings, g_strdup(more->warnings->pdata[i]));
    reader->findings.data_is_missing |= more->data_is_missing;
    reader->findings.is_running |= more->is_running;
    reader->findings.chunk_count += more->chunk_count;
}

const struct reader_findings *reader_findings(const struct reader *reader)
{
    return &reader->findings;
}

/* When the run in FOLDER was launched; without a launch file, when its first host file was written. -1 if no run. */
static int64_t run_moment_ns(const char *folder)
{
    struct stat status;
    g_autofree char *id = read_launch_id(folder, &status);
    if (!id) {
        g_autoptr(GPtrArray) names = list_host_files(folder);
        int fd = names && names->len > 0 ? open_plain(folder, names->pdata[0], &status) : -1;
        if (fd < 0)
            return -1;
        close(fd);
    }
    return CLAMP(status.st_mtim.tv_sec, 0, G_MAXUINT32) * G_GINT64_CONSTANT(1000000000) + status.st_mtim.tv_nsec;
}

char *run_find_newest(const char *folder)
{
    g_autoptr(GDir) entries = g_dir_open(folder, 0, NULL);
    char *newest = NULL;
    int64_t newest_ns = 0;
    for (const char *name; entries && (name = g_dir_read_name(entries));) {
        g_autofree char *path = strcmp(folder, ".") == 0 ? g_strdup(name) : g_build_filename(folder, name, NULL);
        int64_t moment_ns = run_moment_ns(path);
        if (moment_ns > newest_ns || (moment_ns == newest_ns && (!newest || strverscmp(path, newest) > 0))) {
            g_free(newest);
            newest = g_steal_pointer(&path);
            newest_ns = moment_ns;
        }
    }
    return newest;
}
