/*
 * Nothing here needs more of a file system than NFS gives: an exclusive creation, and that what was closed is seen by a
 * later open. No lock is taken, and no times of two hosts are compared.
 */
#include "crew/crew.h"

#include "store/chunk.h"
#include "store/scanner.h"

#include <errno.h>
#include <fcntl.h>
#include <glib/gstdio.h>
#include <sched.h>
#include <signal.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zstd.h>

#define FOLDER_PREFIX ".sonde-tasks-"
#define JOB_PREFIX "job."
#define LEFT_PREFIX "left."
#define LEADER_NAME "leader"

enum {
    KEY_DIGITS = 20,
    MAX_MEETINGS = 10000,   /* of one launch and command, that are there at once */
    LATEST_ARRIVAL_S = 300, /* after the leader has finished; a later task starts anew */
    ABANDONED_AFTER_S = 24 * 3600,
    LEAST_PATIENCE_US = 2 * 1000 * 1000,
    PATIENCE_FACTOR = 4, /* times the leader's longest job */
    FIRST_POLL_US = 500,
    LAST_POLL_US = 50 * 1000,
    STAMP_BYTES = 32,
};

struct crew {
    char *folder;
    guint rank, size;
    bool leads, is_unwanted;
    GMutex mutex; /* of the rest */
    int64_t longest_job_us;
    struct crew_counts counts;
};

/* Before a result, which is one zstd frame. */
struct envelope {
    uint8_t stamp[STAMP_BYTES];
    uint64_t stored_bytes, raw_bytes, checksum;
};

static struct crew *current;

struct crew *crew_current(void)
{
    return current;
}

bool crew_leads(const struct crew *crew)
{
    return !crew || crew->leads;
}

struct crew_task crew_own_task(const struct crew *crew)
{
    return (struct crew_task){NULL, crew->rank, crew->size};
}

guint crew_count_cores(void)
{
    cpu_set_t allowed;
    return sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? (guint)CPU_COUNT(&allowed) : g_get_num_processors();
}

/* -1, with errno set, if it exists or can't be made. */
static int create(const char *folder, const char *name)
{
    g_autofree char *path = g_build_filename(folder, name, NULL);
    return open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
}

/* Returns 0 or an errno. */
static int mark(const char *folder, const char *name)
{
    int fd = create(folder, name);
    if (fd < 0)
        return errno;
    close(fd);
    return 0;
}

/* By the file system's clock; 0 if there is no such file. */
static time_t time_of(const char *folder, const char *name)
{
    g_autofree char *path = g_build_filename(folder, name, NULL);
    struct stat status;
    return lstat(path, &status) == 0 ? MAX(status.st_mtime, 1) : 0;
}

static bool is_private_folder(const char *path)
{
    struct stat status;
    return lstat(path, &status) == 0 && S_ISDIR(status.st_mode) && status.st_uid == geteuid();
}

/* Returns how many names in FOLDER start with PREFIX. */
static guint visit(const char *folder, const char *prefix, bool removes)
{
    guint count = 0;
    g_autoptr(GDir) entries = g_dir_open(folder, 0, NULL);
    for (const char *name; entries && (name = g_dir_read_name(entries));) {
        if (!g_str_has_prefix(name, prefix))
            continue;
        g_autofree char *path = removes ? g_build_filename(folder, name, NULL) : NULL;
        if (path)
            g_unlink(path);
        count++;
    }
    return count;
}

static void remove_meeting(const char *folder)
{
    visit(folder, "", true);
    g_rmdir(folder);
}

/* Removes what launches have left whose tasks were killed, or never all came. */
static void tidy(const char *place, time_t now)
{
    g_autoptr(GDir) entries = g_dir_open(place, 0, NULL);
    for (const char *name; entries && (name = g_dir_read_name(entries));) {
        g_autofree char *path = g_str_has_prefix(name, FOLDER_PREFIX) ? g_build_filename(place, name, NULL) : NULL;
        if (path && is_private_folder(path) &&
            now - time_of(place, name) > (time_of(path, "done") != 0 ? LATEST_ARRIVAL_S : ABANDONED_AFTER_S))
            remove_meeting(path);
    }
}

/* Returns 0, EEXIST if this task is not to be in the meeting in FOLDER, or another errno. */
static int take_seat(struct crew *crew, const char *place, const char *folder)
{
    g_autofree char *seat = g_strdup_printf("seat.%u", crew->rank);
    if (g_mkdir(folder, 0700) != 0 && errno != EEXIST)
        return errno;
    int failure = is_private_folder(folder) ? mark(folder, seat) : EEXIST;
    if (failure)
        return failure == ENOENT ? EEXIST : failure;
    time_t now = time_of(folder, seat), done = time_of(folder, "done");
    if (done != 0 && now - done > LATEST_ARRIVAL_S)
        return EEXIST;
    /* If it can't be told who leads, a result too many is better than none. */
    crew->leads = mark(folder, LEADER_NAME) != EEXIST;
    if (crew->leads)
        tidy(place, now);
    return 0;
}

/* The lowest number among the meetings in PLACE whose names start with STEM; 1 if there is none. */
static guint64 first_meeting(const char *place, const char *stem)
{
    guint64 first = G_MAXUINT64, number;
    g_autoptr(GDir) entries = g_dir_open(place, 0, NULL);
    for (const char *name; entries && (name = g_dir_read_name(entries));)
        if (g_str_has_prefix(name, stem) &&
            g_ascii_string_to_unsigned(name + strlen(stem), 10, 1, G_MAXUINT32, &number, NULL))
            first = MIN(first, number);
    return first == G_MAXUINT64 ? 1 : first;
}

/* A rank that has its seat already is running the command again, and goes on to the next meeting. */
static bool meet(struct crew *crew, const char *place, const char *key)
{
    g_autofree char *stem = g_strdup_printf(FOLDER_PREFIX "%.*s-", KEY_DIGITS, key);
    guint64 first = first_meeting(place, stem);
    int failure = EEXIST;
    for (guint64 number = first; failure == EEXIST && number < first + MAX_MEETINGS; number++) {
        g_free(crew->folder);
        crew->folder = g_strdup_printf("%s/%s%" G_GUINT64_FORMAT, place, stem, number);
        failure = take_seat(crew, place, crew->folder);
    }
    return failure == 0;
}

static void crew_free(struct crew *crew)
{
    g_mutex_clear(&crew->mutex);
    g_free(crew->folder);
    g_free(crew);
}

struct crew *crew_join(struct crew_task task, const char *const *folders)
{
    g_autofree char *identity = g_strdup_printf("%u %u %s", (unsigned)geteuid(), task.size, task.launch);
    g_autofree char *key = g_compute_checksum_for_string(G_CHECKSUM_SHA256, identity, -1);
    struct crew *crew = g_new(struct crew, 1);
    *crew = (struct crew){.rank = task.rank, .size = task.size};
    g_mutex_init(&crew->mutex);
    for (; *folders; folders++)
        if (meet(crew, *folders, key))
            return current = crew;
    crew_free(crew);
    return NULL;
}

void crew_leave(struct crew *crew)
{
    if (!crew)
        return;
    g_autofree char *left = g_strdup_printf(LEFT_PREFIX "%u", crew->rank);
    if (crew->leads) {
        mark(crew->folder, "done");
        visit(crew->folder, JOB_PREFIX, true);
    }
    mark(crew->folder, left);
    if (time_of(crew->folder, "done") != 0 && visit(crew->folder, LEFT_PREFIX, false) >= crew->size)
        remove_meeting(crew->folder);
    if (current == crew)
        current = NULL;
    crew_free(crew);
}

void crew_note_job(struct crew *crew, int64_t time_us)
{
    if (!crew)
        return;
    g_mutex_lock(&crew->mutex);
    crew->longest_job_us = MAX(crew->longest_job_us, time_us);
    crew->counts.done++;
    g_mutex_unlock(&crew->mutex);
}

struct crew_counts crew_counts(const struct crew *crew)
{
    return crew ? crew->counts : (struct crew_counts){0};
}

static char *job_file(struct crew_job job)
{
    g_autofree char *key = g_compute_checksum_for_string(G_CHECKSUM_SHA256, job.question, -1);
    return g_strdup_printf(JOB_PREFIX "%.*s.%u", KEY_DIGITS, key, job.index);
}

/* It covers this very program, since hosts may have different builds at the same path. */
static void stamp_job(struct crew_job job, uint8_t stamp[STAMP_BYTES])
{
    struct stat program = {0};
    stat("/proc/self/exe", &program);
    g_autofree char *text = g_strdup_printf(SONDE_VERSION " %jd %jd %s\n%s", (intmax_t)program.st_size,
                                            (intmax_t)program.st_mtime, job.name, job.question);
    g_autoptr(GChecksum) sum = g_checksum_new(G_CHECKSUM_SHA256);
    g_checksum_update(sum, (const guchar *)text, -1);
    gsize size = STAMP_BYTES;
    g_checksum_get_digest(sum, stamp, &size);
}

int crew_claim(struct crew *crew, struct crew_job job)
{
    if (!crew || job.index % crew->size != crew->rank || crew->is_unwanted)
        return -1;
    crew->is_unwanted = time_of(crew->folder, "done") != 0;
    g_autofree char *name = job_file(job);
    return crew->is_unwanted ? -1 : create(crew->folder, name);
}

/* Closes FD. */
static bool write_result(int fd, struct crew_job job, GBytes *result)
{
    gsize size = 0;
    const void *raw = g_bytes_get_data(result, &size);
    struct envelope envelope = {.raw_bytes = size};
    stamp_job(job, envelope.stamp);
    size_t room = ZSTD_compressBound(size);
    g_autofree char *bytes = g_malloc(sizeof envelope + room);
    envelope.stored_bytes = ZSTD_compress(bytes + sizeof envelope, room, raw, size, 1);
    bool is_packed = !ZSTD_isError(envelope.stored_bytes);
    if (is_packed)
        envelope.checksum = chunk_crc(bytes + sizeof envelope, envelope.stored_bytes);
    memcpy(bytes, &envelope, sizeof envelope);
    signal(SIGXFSZ, SIG_IGN);
    bool is_written = is_packed && file_write_at(fd, bytes, sizeof envelope + envelope.stored_bytes, 0) == 0;
    return close(fd) == 0 && is_written;
}

bool crew_deliver(struct crew *crew, int claim, struct crew_job job, GBytes *result)
{
    if (write_result(claim, job, result))
        return true;
    /* So that the leader does not wait for it. */
    g_autofree char *name = job_file(job), *path = g_build_filename(crew->folder, name, NULL);
    g_unlink(path);
    return false;
}

/* False if it is not all there yet. Otherwise *RESULT is set, if it is intact and was made for JOB. */
static bool read_result(int fd, struct crew_job job, GBytes **result)
{
    struct stat status;
    struct envelope envelope;
    if (fstat(fd, &status) != 0 || !file_read_at(fd, &envelope, sizeof envelope, 0) || envelope.stored_bytes == 0 ||
        envelope.stored_bytes > (uint64_t)status.st_size - sizeof envelope)
        return false;
    uint8_t stamp[STAMP_BYTES];
    stamp_job(job, stamp);
    if (memcmp(stamp, envelope.stamp, STAMP_BYTES) != 0)
        return true;
    g_autofree char *stored = g_try_malloc(envelope.stored_bytes);
    if (!stored || !file_read_at(fd, stored, envelope.stored_bytes, sizeof envelope) ||
        chunk_crc(stored, envelope.stored_bytes) != envelope.checksum)
        return false;
    bool sizes_agree = ZSTD_getFrameContentSize(stored, envelope.stored_bytes) == envelope.raw_bytes;
    g_autofree char *raw = sizes_agree ? g_try_malloc(MAX(envelope.raw_bytes, 1)) : NULL;
    if (raw && ZSTD_decompress(raw, envelope.raw_bytes, stored, envelope.stored_bytes) == envelope.raw_bytes)
        *result = g_bytes_new_take(g_steal_pointer(&raw), envelope.raw_bytes);
    return true;
}

/* It halves with each job that did not come, so that all waiting in vain together is at most twice the first. */
static int64_t patience_us(struct crew *crew)
{
    g_mutex_lock(&crew->mutex);
    int64_t time_us = (LEAST_PATIENCE_US + PATIENCE_FACTOR * crew->longest_job_us) >> MIN(crew->counts.abandoned, 62);
    g_mutex_unlock(&crew->mutex);
    return time_us;
}

/* The file is opened anew each time, since NFS shows only then what another host has written. */
static GBytes *await(struct crew *crew, const char *path, struct crew_job job)
{
    int64_t start_us = g_get_monotonic_time();
    for (gulong pause_us = FIRST_POLL_US;; pause_us = MIN(pause_us + pause_us / 2, LAST_POLL_US)) {
        GBytes *result = NULL;
        int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOFOLLOW);
        bool is_settled = fd < 0 || read_result(fd, job, &result);
        if (fd >= 0)
            close(fd);
        if (is_settled || g_get_monotonic_time() - start_us >= patience_us(crew))
            return result;
        g_usleep(pause_us);
    }
}

GBytes *crew_collect(struct crew *crew, struct crew_job job)
{
    if (!crew || job.index % crew->size == crew->rank)
        return NULL;
    g_autofree char *name = job_file(job), *path = g_build_filename(crew->folder, name, NULL);
    if (mark(crew->folder, name) != EEXIST)
        return NULL;
    GBytes *result = await(crew, path, job);
    g_mutex_lock(&crew->mutex);
    crew->counts.collected += result != NULL;
    crew->counts.abandoned += result == NULL;
    g_mutex_unlock(&crew->mutex);
    return result;
}

/* It goes into a file that the others have found already: NFS may go on hiding one that was looked for too early. */
static const struct crew_job announcement = {"news", LEADER_NAME, 0};

void crew_announce(struct crew *crew, GBytes *news)
{
    g_autofree char *path = g_build_filename(crew->folder, LEADER_NAME, NULL);
    int fd = open(path, O_WRONLY | O_CLOEXEC | O_NOFOLLOW);
    if (fd >= 0)
        write_result(fd, announcement, news);
}

GBytes *crew_hear(struct crew *crew)
{
    g_autofree char *path = g_build_filename(crew->folder, LEADER_NAME, NULL);
    return time_of(crew->folder, "done") == 0 ? await(crew, path, announcement) : NULL;
}
