#include "plan/cache.h"

#include "host/descriptor.h"
#include "plan/checksum.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define PLAN_SUFFIX ".plan"
#define PRUNED_MARKER "plans-pruned"

enum {
    NAME_BYTES = 48,
    KEY_DIGITS = 16,
    PRUNE_INTERVAL_S = 60,
    UNUSED_MAX_S = 30 * 24 * 3600,
    CACHE_BYTES_MAX = 256 << 20,
    MAP_FROM_BYTES = 64 << 10, /* a smaller file is read faster than it is mapped and unmapped */
};

static bool is_ours_alone(const struct stat *status)
{
    return status->st_uid == geteuid() && !(status->st_mode & (S_IWGRP | S_IWOTH));
}

/* All access goes through this descriptor, so that the folder can't be swapped after the check. -1 on failure. */
static int open_folder(const char *folder)
{
    struct stat status;
    int fd = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (fd >= 0 && (fstat(fd, &status) != 0 || !is_ours_alone(&status))) {
        close(fd);
        errno = EPERM;
        return -1;
    }
    return fd;
}

char *image_cache_locate(GError **error)
{
    const char *chosen = g_getenv("SONDE_CACHE_DIR");
    g_autofree char *folder =
        chosen && chosen[0] ? g_strdup(chosen) : g_build_filename(g_get_user_cache_dir(), "sonde", NULL);

    int fd = g_mkdir_with_parents(folder, S_IRWXU) == 0 ? open_folder(folder) : -1;
    if (fd < 0) {
        int cause = errno;
        g_set_error(error, G_FILE_ERROR, g_file_error_from_errno(cause), "can't cache plans in %s: %s", folder,
                    cause == EPERM ? "another user could write into it" : g_strerror(cause));
        return NULL;
    }
    close(fd);
    if (g_path_is_absolute(folder))
        return g_steal_pointer(&folder);
    g_autofree char *current = g_get_current_dir();
    return g_build_filename(current, folder, NULL);
}

static void name_entry(const struct flat_key *key, char name[NAME_BYTES])
{
    g_snprintf(name, NAME_BYTES, "%0*" PRIx64 PLAN_SUFFIX, KEY_DIGITS, checksum_fast(key, sizeof(*key)));
}

static GBytes *read_entry(int fd)
{
    struct stat status;
    if (fstat(fd, &status) != 0 || !S_ISREG(status.st_mode) || !is_ours_alone(&status))
        return NULL;
    if (status.st_size < MAP_FROM_BYTES) {
        void *data = g_malloc(status.st_size);
        ssize_t size = read(fd, data, status.st_size);
        return g_bytes_new_take(data, MAX(size, 0));
    }
    g_autoptr(GMappedFile) mapping = g_mapped_file_new_from_fd(fd, FALSE, NULL);
    return mapping ? g_mapped_file_get_bytes(mapping) : NULL;
}

GBytes *cache_load(const char *folder, const struct flat_key *key)
{
    int folder_fd = open_folder(folder);
    if (folder_fd < 0)
        return NULL;
    char name[NAME_BYTES];
    name_entry(key, name);
    int fd = openat(folder_fd, name, O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK);
    close(folder_fd);
    if (fd < 0)
        return NULL;
    GBytes *bytes = read_entry(fd);
    close(fd);
    return bytes;
}

struct entry {
    char name[NAME_BYTES];
    time_t used_s;
    off_t size;
};

static int compare_newest_first(const void *a, const void *b)
{
    const struct entry *left = a, *right = b;
    return (left->used_s < right->used_s) - (left->used_s > right->used_s);
}

/* Plans and their unfinished copies. The folder may hold other things, which are left alone. */
static GArray *list_entries(int folder_fd)
{
    GArray *entries = g_array_new(FALSE, FALSE, sizeof(struct entry));
    struct dirent **found;
    int count = scandirat(folder_fd, ".", &found, NULL, NULL);

    for (int i = 0; i < count; i++) {
        const char *name = found[i]->d_name;
        struct entry entry;
        struct stat status;
        if (strspn(name, "0123456789abcdef") == KEY_DIGITS && g_str_has_prefix(name + KEY_DIGITS, PLAN_SUFFIX) &&
            g_strlcpy(entry.name, name, NAME_BYTES) < NAME_BYTES &&
            fstatat(folder_fd, name, &status, AT_SYMLINK_NOFOLLOW) == 0) {
            entry.used_s = MAX(status.st_atime, status.st_mtime);
            entry.size = status.st_size;
            g_array_append_val(entries, entry);
        }
        free(found[i]);
    }
    if (count >= 0)
        free((void *)found);
    return entries;
}

/* A first run stores hundreds of plans while the program waits, so only one of them looks through the folder. */
static bool claim_pruning(int folder_fd, time_t now_s)
{
    struct stat status;
    if (fstatat(folder_fd, PRUNED_MARKER, &status, 0) == 0 && llabs(now_s - status.st_mtime) < PRUNE_INTERVAL_S)
        return false;
    int fd = openat(folder_fd, PRUNED_MARKER, O_WRONLY | O_CREAT | O_CLOEXEC | O_NOFOLLOW, S_IRUSR | S_IWUSR);
    if (fd >= 0) {
        futimens(fd, NULL);
        close(fd);
    }
    return true;
}

static void prune(int folder_fd)
{
    time_t now_s = time(NULL);
    if (!claim_pruning(folder_fd, now_s))
        return;
    g_autoptr(GArray) entries = list_entries(folder_fd);
    g_array_sort(entries, compare_newest_first);
    off_t kept_bytes = 0;
    for (unsigned i = 0; i < entries->len; i++) {
        const struct entry *entry = &g_array_index(entries, struct entry, i);
        if (now_s - entry->used_s > UNUSED_MAX_S || entry->size > CACHE_BYTES_MAX - kept_bytes)
            unlinkat(folder_fd, entry->name, 0);
        else
            kept_bytes += entry->size;
    }
}

void cache_store(const char *folder, const struct flat_key *key, GBytes *bytes)
{
    int folder_fd = open_folder(folder);
    if (folder_fd < 0)
        return;
    prune(folder_fd);

    char name[NAME_BYTES];
    name_entry(key, name);
    g_autofree char *draft = g_strdup_printf("%s.%08x", name, g_random_int());
    int fd = openat(folder_fd, draft, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, S_IRUSR | S_IWUSR);
    if (fd >= 0) {
        /* No fsync: what a power failure tears fails its checksum. */
        bool is_written = descriptor_write_all(fd, g_bytes_get_data(bytes, NULL), g_bytes_get_size(bytes));
        if (close(fd) != 0 || !is_written || renameat(folder_fd, draft, folder_fd, name) != 0)
            unlinkat(folder_fd, draft, 0);
    }
    close(folder_fd);
}
