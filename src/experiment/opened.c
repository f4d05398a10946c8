#include "experiment/opened.h"

#include "experiment/files.h"
#include "experiment/supplies.h"
#include "plan/image.h"

#include <dirent.h>
#include <string.h>
#include <sys/inotify.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

/* The working folder may be a whole home folder. */
enum {
    WATCHES_MAX = 500,
    ENTRIES_MAX = 20000,
    NAMES_MAX = 1000,
};

struct opened_watch {
    int fd;
    char *folder, *cache;
    GHashTable *names;     /* of what is watched, by the watch's number; "" for the folder itself */
    struct timespec start; /* by the clock that stamps files */
};

/* Its cache and its build may lie in the working folder, and every trial opens them. */
static bool is_sondes(const struct opened_watch *watch, const char *path)
{
    g_autofree char *real = realpath(path, NULL);
    return !real || strcmp(real, "/") == 0 || g_str_has_prefix(strrchr(real, '/'), "/libsonde") ||
           files_really_below("/proc/self/exe", real) || (watch->cache && files_really_below(watch->cache, real));
}

/* Links are followed, so the second way to the same thing is passed over. */
static void add_watch(struct opened_watch *watch, const char *name, GQueue *waiting)
{
    g_autofree char *path = g_build_filename(watch->folder, name, NULL);
    if (g_hash_table_size(watch->names) >= WATCHES_MAX || experiment_exists(path) || is_sondes(watch, path))
        return;
    int number = inotify_add_watch(watch->fd, path, IN_OPEN);
    if (number < 0 || g_hash_table_contains(watch->names, GINT_TO_POINTER(number)))
        return;
    char *kept = g_strdup(name);
    g_hash_table_insert(watch->names, GINT_TO_POINTER(number), kept);
    g_queue_push_tail(waiting, kept);
}

static void watch_within(struct opened_watch *watch, const char *name, GQueue *waiting, int *entries)
{
    g_autofree char *path = g_build_filename(watch->folder, name, NULL);
    DIR *listing = opendir(path);
    if (!listing)
        return;
    for (const struct dirent *entry; ++*entries < ENTRIES_MAX && (entry = readdir(listing));) {
        if (entry->d_type == DT_REG || *entry->d_name == '.')
            continue;
        g_autofree char *inner = g_build_filename(name, entry->d_name, NULL);
        add_watch(watch, inner, waiting);
    }
    closedir(listing);
}

struct opened_watch *opened_watch(const char *folder)
{
    int fd = inotify_init1(IN_NONBLOCK | IN_CLOEXEC), entries = 0;
    if (fd < 0)
        return NULL;
    struct opened_watch *watch = g_new(struct opened_watch, 1);
    *watch = (struct opened_watch){.fd = fd,
                                   .folder = g_strdup(folder),
                                   .cache = image_cache_locate(NULL),
                                   .names = g_hash_table_new_full(NULL, NULL, NULL, g_free)};
    GQueue waiting = G_QUEUE_INIT;
    add_watch(watch, "", &waiting);
    for (const char *name; (name = g_queue_pop_head(&waiting));)
        watch_within(watch, name, &waiting, &entries);
    clock_gettime(CLOCK_REALTIME_COARSE, &watch->start);
    return watch;
}

static void take_name(const struct opened_watch *watch, const char *parent, const char *last, GHashTable *found)
{
    g_autofree char *name = g_build_filename(parent, last, NULL);
    g_autofree char *path = g_build_filename(watch->folder, name, NULL);
    struct stat status;
    if (g_hash_table_size(found) >= NAMES_MAX || g_hash_table_contains(found, name) || stat(path, &status) != 0 ||
        !S_ISREG(status.st_mode) || is_sondes(watch, path))
        return;
    bool is_written = status.st_ctim.tv_sec != watch->start.tv_sec ? status.st_ctim.tv_sec > watch->start.tv_sec
                                                                   : status.st_ctim.tv_nsec >= watch->start.tv_nsec;
    if (!is_written)
        g_hash_table_add(found, g_steal_pointer(&name));
    else if (*parent && *last)
        g_hash_table_add(found, g_strdup(parent));
}

GHashTable *opened_take(struct opened_watch *watch)
{
    GHashTable *found = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    _Alignas(struct inotify_event) char events[1 << 16];
    /* Another process may go on opening files for ever. */
    ssize_t size;
    for (int reads = 0; reads < 100 && (size = read(watch->fd, events, sizeof events)) > 0; reads++) {
        for (const char *at = events; at < events + size;) {
            const struct inotify_event *event = (const void *)at;
            const char *parent = g_hash_table_lookup(watch->names, GINT_TO_POINTER(event->wd));
            if (parent && !(event->mask & IN_ISDIR))
                take_name(watch, parent, event->len > 0 ? event->name : "", found);
            at += sizeof *event + event->len;
        }
    }
    close(watch->fd);
    g_free(watch->folder);
    g_free(watch->cache);
    g_hash_table_unref(watch->names);
    g_free(watch);
    return found;
}

static bool keep(const struct experiment_file *file, const char *folder)
{
    g_autofree char *copy = supplies_kept_path(folder, file->name);
    if (!files_make_parents(folder, files_below(folder, copy), NULL))
        return false;
    files_remove(copy); /* an interrupted sitting may have begun it */
    if (files_copy(file->path, copy, NULL))
        return true;
    files_remove(copy);
    return false;
}

static struct experiment_file *file_new(const char *base, const char *name, char *sha256)
{
    struct experiment_file *file = g_new(struct experiment_file, 1);
    *file = (struct experiment_file){.role = FILE_NAMED,
                                     .name = g_strdup(name),
                                     .path = g_build_filename(base, name, NULL),
                                     .sha256 = sha256,
                                     .is_opened = true};
    return file;
}

struct experiment_file *opened_folder(const char *base, const char *name)
{
    struct experiment_file *file = file_new(base, name, g_strdup(""));
    file->is_folder = true;
    return file;
}

struct experiment_file *opened_describe(const char *base, const char *name, const char *folder, int64_t *room_bytes)
{
    g_autofree char *path = g_build_filename(base, name, NULL);
    struct stat status;
    if (stat(path, &status) != 0)
        return NULL;
    if (S_ISDIR(status.st_mode))
        return opened_folder(base, name);
    int64_t bytes;
    char *sha256 = files_hash(path, &bytes, NULL);
    if (!sha256)
        return NULL;
    struct experiment_file *file = file_new(base, name, sha256);
    bool is_private = *name == '.' || strstr(name, "/.") || !(status.st_mode & (S_IRGRP | S_IROTH));
    file->role = files_is_binary(path) ? FILE_PROGRAM : FILE_NAMED;
    file->bytes = bytes;
    file->is_kept = folder && !is_private && bytes <= *room_bytes && keep(file, folder);
    *room_bytes -= file->is_kept ? bytes : 0;
    return file;
}
