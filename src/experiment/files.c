#include "experiment/files.h"

#include "experiment/record.h"
#include "host/descriptor.h"

#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    BLOCK_BYTES = 1 << 16,
    DEPTH_MAX = 32, /* links can make a circle */
};

char *files_clean_path(const char *path)
{
    g_auto(GStrv) parts = g_strsplit(path, "/", -1);
    GString *clean = g_string_new(*path == '/' ? "/" : "");
    for (char **part = parts; *part; part++)
        if (**part && strcmp(*part, ".") != 0)
            g_string_append_printf(clean, "%s%s", clean->len > (*path == '/') ? "/" : "", *part);
    return g_string_free(clean, FALSE);
}

char *files_absolute(const char *base, const char *path)
{
    bool is_home = g_str_has_prefix(path, "~/");
    g_autofree char *joined = g_build_filename(is_home        ? g_get_home_dir()
                                               : *path == '/' ? "/"
                                                              : base,
                                               path + is_home, NULL);
    return files_clean_path(joined);
}

bool files_is_inside(const char *path)
{
    g_autofree char *framed = g_strconcat("/", path, "/", NULL);
    return *path && *path != '/' && !strstr(framed, "/../");
}

const char *files_below(const char *folder, const char *path)
{
    size_t length = strlen(folder);
    if (strncmp(folder, path, length) != 0 || (path[length] && path[length] != '/'))
        return NULL;
    return path + length + (path[length] == '/');
}

bool files_really_below(const char *folder, const char *path)
{
    g_autofree char *outer = realpath(folder, NULL);
    g_autofree char *existing = g_strdup(path);
    g_autofree char *inner = NULL;
    while (!(inner = realpath(existing, NULL)) && strlen(existing) > 1) {
        char *parent = g_path_get_dirname(existing);
        g_free(existing);
        existing = parent;
    }
    return outer && inner && files_below(outer, inner);
}

static int compare_names(const void *a, const void *b)
{
    return strcmp(*(char *const *)a, *(char *const *)b);
}

static GPtrArray *list_folder(const char *path, int depth, GError **error)
{
    errno = ELOOP;
    g_autoptr(GDir) folder = depth < DEPTH_MAX ? g_dir_open(path, 0, NULL) : NULL;
    if (!folder) {
        record_fail(error, path);
        return NULL;
    }
    GPtrArray *names = g_ptr_array_new_with_free_func(g_free);
    for (const char *name; (name = g_dir_read_name(folder));) {
        g_autofree char *inner = g_build_filename(path, name, NULL);
        g_autofree char *journal = g_build_filename(inner, JOURNAL_NAME, NULL);
        if (!g_file_test(journal, G_FILE_TEST_EXISTS))
            g_ptr_array_add(names, g_strdup(name));
    }
    g_ptr_array_sort(names, compare_names);
    return names;
}

static bool hash_file(const char *path, GChecksum *sum, int64_t *bytes, GError **error)
{
    int fd = record_open_file(path, error);
    if (fd < 0)
        return false;
    guchar block[BLOCK_BYTES];
    struct stat status;
    /* Files of /proc have no size, and some have no end. */
    int64_t left = fstat(fd, &status) == 0 ? status.st_size : 0;
    ssize_t count = 0;
    for (; left > 0 && (count = read(fd, block, sizeof block)) > 0; left -= count) {
        g_checksum_update(sum, block, count);
        *bytes += count;
    }
    bool is_read = count >= 0 || record_fail(error, path);
    close(fd);
    return is_read;
}

static char *hash_tree(const char *path, int depth, int64_t *bytes, GError **error)
{
    g_autoptr(GChecksum) sum = g_checksum_new(G_CHECKSUM_SHA256);
    if (!g_file_test(path, G_FILE_TEST_IS_DIR))
        return hash_file(path, sum, bytes, error) ? g_strdup(g_checksum_get_string(sum)) : NULL;
    g_autoptr(GPtrArray) names = list_folder(path, depth, error);
    for (guint i = 0; names && i < names->len; i++) {
        g_autofree char *inner = g_build_filename(path, names->pdata[i], NULL);
        g_autofree char *hash = hash_tree(inner, depth + 1, bytes, error);
        if (!hash)
            return NULL;
        g_checksum_update(sum, names->pdata[i], (gssize)strlen(names->pdata[i]) + 1);
        g_checksum_update(sum, (guchar *)hash, -1);
    }
    return names ? g_strdup(g_checksum_get_string(sum)) : NULL;
}

char *files_hash(const char *path, int64_t *bytes, GError **error)
{
    *bytes = 0;
    return hash_tree(path, 0, bytes, error);
}

static int is_link(const char *path G_GNUC_UNUSED, const struct stat *status G_GNUC_UNUSED, int type,
                   struct FTW *place G_GNUC_UNUSED)
{
    return type == FTW_SL;
}

bool files_has_link(const char *path)
{
    return nftw(path, is_link, DEPTH_MAX, FTW_PHYS) == 1;
}

bool files_is_binary(const char *path)
{
    int fd = record_open_file(path, NULL);
    if (fd < 0)
        return false;
    char magic[4];
    bool is_elf = read(fd, magic, sizeof magic) == sizeof magic && memcmp(magic, "\177ELF", sizeof magic) == 0;
    close(fd);
    return is_elf;
}

static bool copy_file(const char *from, const char *to, GError **error)
{
    int in = record_open_file(from, error);
    if (in < 0)
        return false;
    struct stat status = {0};
    fstat(in, &status);
    int out = open(to, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, (status.st_mode & 0777) | S_IRUSR | S_IWUSR);
    bool is_copied = out >= 0 || record_fail(error, to);
    char block[BLOCK_BYTES];
    for (ssize_t count = 1, left = status.st_size; is_copied && left > 0 && count > 0; left -= count) {
        count = read(in, block, sizeof block);
        is_copied = count < 0 ? record_fail(error, from)
                              : descriptor_write_all(out, block, (size_t)count) || record_fail(error, to);
    }
    /* So that a change within the clock's tick still shows in the stamp. */
    if (is_copied)
        futimens(out, (struct timespec[]){status.st_atim, status.st_mtim});
    if (out >= 0 && close(out) != 0 && is_copied)
        is_copied = record_fail(error, to);
    close(in);
    return is_copied;
}

static bool copy_tree(const char *from, const char *to, int depth, GError **error)
{
    if (!g_file_test(from, G_FILE_TEST_IS_DIR))
        return copy_file(from, to, error);
    g_autoptr(GPtrArray) names = list_folder(from, depth, error);
    bool is_copied = names && (mkdir(to, 0777) == 0 || record_fail(error, to));
    for (guint i = 0; is_copied && i < names->len; i++) {
        g_autofree char *source = g_build_filename(from, names->pdata[i], NULL);
        g_autofree char *target = g_build_filename(to, names->pdata[i], NULL);
        is_copied = copy_tree(source, target, depth + 1, error);
    }
    return is_copied;
}

bool files_copy(const char *from, const char *to, GError **error)
{
    return copy_tree(from, to, 0, error);
}

bool files_make_parents(const char *root, const char *name, GError **error)
{
    for (const char *slash = name; (slash = strchr(slash + 1, '/'));) {
        g_autofree char *path = g_strdup_printf("%s/%.*s", root, (int)(slash - name), name);
        struct stat status;
        if (mkdir(path, 0777) != 0 && (errno != EEXIST || lstat(path, &status) != 0 || !S_ISDIR(status.st_mode)))
            return record_fail(error, path);
    }
    return true;
}

static int remove_entry(const char *path, const struct stat *status G_GNUC_UNUSED, int type G_GNUC_UNUSED,
                        struct FTW *place G_GNUC_UNUSED)
{
    (void)remove(path);
    return 0;
}

void files_remove(const char *path)
{
    nftw(path, remove_entry, DEPTH_MAX, FTW_PHYS | FTW_DEPTH | FTW_MOUNT);
}

static uint64_t stamp_tree(const char *path, int depth)
{
    struct stat status;
    if ((depth == 0 ? stat : lstat)(path, &status) != 0)
        return 0;
    const uint64_t parts[] = {status.st_ino, (uint64_t)status.st_size, (uint64_t)status.st_mtim.tv_sec,
                              (uint64_t)status.st_mtim.tv_nsec};
    uint64_t stamp = 0;
    for (size_t i = 0; i < G_N_ELEMENTS(parts); i++)
        stamp = (stamp + parts[i]) * 0x9e3779b97f4a7c15;
    g_autoptr(GPtrArray) names = S_ISDIR(status.st_mode) ? list_folder(path, depth, NULL) : NULL;
    for (guint i = 0; names && i < names->len; i++) {
        g_autofree char *inner = g_build_filename(path, names->pdata[i], NULL);
        stamp += stamp_tree(inner, depth + 1);
    }
    return stamp ?: 1;
}

uint64_t files_stamp(const char *path)
{
    return stamp_tree(path, 0);
}

bool files_write(const char *path, const char *bytes, size_t size, GError **error)
{
    g_autofree char *draft = g_strconcat(path, ".new", NULL);
    unlink(draft);
    int fd = open(draft, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    bool is_written =
        (fd >= 0 && descriptor_write_all(fd, bytes, size) && fsync(fd) == 0 && rename(draft, path) == 0) ||
        record_fail(error, path);
    if (fd >= 0)
        close(fd);
    unlink(draft);
    return is_written;
}
