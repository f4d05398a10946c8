#include "census/listing.h"

#include "store/chunk.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    ENTRIES_MAX = 4096,
    RUN_BYTES_MAX = 256 << 20,
};

static DIR *open_folder(int parent, const char *name)
{
    int fd = openat(parent, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    DIR *folder = fd >= 0 ? fdopendir(fd) : NULL;
    if (fd >= 0 && folder == NULL)
        close(fd);
    return folder;
}

static uint64_t stamp_of(const char *name, const struct stat *status)
{
    const uint64_t parts[] = {g_str_hash(name), (uint64_t)status->st_size, (uint64_t)status->st_ctim.tv_sec,
                              (uint64_t)status->st_ctim.tv_nsec};
    uint64_t stamp = 0;
    for (size_t i = 0; i < G_N_ELEMENTS(parts); i++)
        stamp = (stamp ^ parts[i] ^ stamp >> 32) * UINT64_C(0x9e3779b97f4a7c15);
    return stamp;
}

static bool is_read(const char *name)
{
    return g_str_has_suffix(name, HOST_FILE_SUFFIX) || g_str_has_suffix(name, TAIL_FILE_SUFFIX) ||
           g_str_equal(name, "launch");
}

static const char *inspect(DIR *folder, struct spooled_run *run)
{
    uint64_t stamp = run->owner;
    int64_t bytes = 0;
    unsigned count = 0;
    for (const struct dirent *entry; (entry = readdir(folder)) != NULL;) {
        struct stat status;
        if (++count > ENTRIES_MAX)
            return "it has too many files";
        if (!is_read(entry->d_name) || fstatat(dirfd(folder), entry->d_name, &status, AT_SYMLINK_NOFOLLOW) != 0)
            continue;
        if (!S_ISREG(status.st_mode))
            return "it has a link or a special file in place of a plain one";
        if (status.st_uid != run->owner)
            return "it has a file of another user";
        if (status.st_size > RUN_BYTES_MAX || (bytes += status.st_size) > RUN_BYTES_MAX)
            return "it is larger than 256 MiB";
        stamp += stamp_of(entry->d_name, &status);
    }
    run->stamp = (int64_t)(stamp >> 1 | 1);
    return NULL;
}

/* False for what is not meant as a run: a plain file, or something that has gone. */
static bool examine(int spool_fd, const char *name, struct spooled_run *run)
{
    struct stat status;
    DIR *folder = open_folder(spool_fd, name);
    int failure = errno;
    bool exists =
        (folder != NULL ? fstat(dirfd(folder), &status) : fstatat(spool_fd, name, &status, AT_SYMLINK_NOFOLLOW)) == 0;
    *run = (struct spooled_run){.owner = exists ? status.st_uid : 0, .stamp = 1};
    if (folder != NULL) {
        run->problem = inspect(folder, run);
        closedir(folder);
    } else if (exists) {
        run->is_closed = S_ISDIR(status.st_mode) && failure == EACCES;
        run->problem = S_ISDIR(status.st_mode) ? g_strerror(failure) : "it is a link or a special file, not a folder";
    }
    return exists && !S_ISREG(status.st_mode);
}

static void clear_run(gpointer run)
{
    g_free(((struct spooled_run *)run)->name);
}

static int compare_runs(const void *a, const void *b)
{
    const struct spooled_run *first = a, *second = b;
    return (first->owner > second->owner) - (first->owner < second->owner) ?: strcmp(first->name, second->name);
}

GArray *listing_read(int spool_fd)
{
    DIR *spool = open_folder(spool_fd, ".");
    if (spool == NULL)
        return NULL;
    GArray *runs = g_array_new(FALSE, FALSE, sizeof(struct spooled_run));
    g_array_set_clear_func(runs, clear_run);
    for (const struct dirent *entry; (entry = readdir(spool)) != NULL;) {
        struct spooled_run run;
        if (*entry->d_name == '.' || g_str_equal(entry->d_name, "lost+found") ||
            !examine(spool_fd, entry->d_name, &run))
            continue;
        run.name = g_strdup(entry->d_name);
        g_array_append_val(runs, run);
    }
    closedir(spool);
    g_array_sort(runs, compare_runs);
    return runs;
}
