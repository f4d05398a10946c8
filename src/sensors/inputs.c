#include "sensors/inputs.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdbool.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* The run's end waits for this. */
enum {
    WORDS_MAX = 64,
    HASHED_BYTES_MAX = 1 << 20,
    HASH_DIGITS = 16,
};

static bool is_input(const struct stat *status, int64_t start_unix_ns)
{
    const int64_t start_s = start_unix_ns / 1000000000, rest_ns = start_unix_ns % 1000000000;
    return S_ISREG(status->st_mode) && status->st_size > 0 &&
           (status->st_mtim.tv_sec != start_s ? status->st_mtim.tv_sec < start_s : status->st_mtim.tv_nsec < rest_ns);
}

/* NULL for a program, which has its build ID, and for what can't be read. */
static char *describe(const char *path, int64_t bytes)
{
    int fd = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    if (fd < 0)
        return NULL;
    bool is_hashed = bytes <= HASHED_BYTES_MAX;
    size_t wanted = is_hashed ? (size_t)bytes : strlen("\177ELF");
    g_autofree char *content = g_malloc0(wanted + 1);
    ssize_t count = read(fd, content, wanted);
    close(fd);
    if (count != (ssize_t)wanted || g_str_has_prefix(content, "\177ELF"))
        return NULL;
    if (!is_hashed)
        return g_strdup_printf("%" PRId64 " bytes", bytes);
    g_autofree char *hash = g_compute_checksum_for_data(G_CHECKSUM_SHA256, (guchar *)content, wanted);
    return g_strdup_printf("sha256 %.*s, %" PRId64 " bytes", HASH_DIGITS, hash, bytes);
}

GStrv inputs_describe(char *const *command, const char *directory, int64_t start_unix_ns)
{
    GPtrArray *facts = g_ptr_array_new();
    for (int i = 0; i < WORDS_MAX && command[i] != NULL; i++) {
        const char *equals = strchr(command[i], '='), *name = equals != NULL ? equals + 1 : command[i];
        g_autofree char *path = g_build_filename(g_path_is_absolute(name) ? "/" : directory, name, NULL);
        struct stat status;
        char *value =
            stat(path, &status) == 0 && is_input(&status, start_unix_ns) ? describe(path, status.st_size) : NULL;
        if (value == NULL)
            continue;
        g_autofree char *base = g_path_get_basename(path);
        g_ptr_array_add(facts, g_strconcat("input.", base, NULL));
        g_ptr_array_add(facts, value);
    }
    g_ptr_array_add(facts, NULL);
    return (GStrv)g_ptr_array_free(facts, FALSE);
}
