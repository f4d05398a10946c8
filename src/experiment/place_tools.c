/* Building command lines, and asking the tools of Slurm and of container engines. */
#include "experiment/place_backend.h"

#include <fcntl.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    LAST_LINES = 3,
    LAST_BYTES = 800,
};

bool place_fail(GError **error, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_propagate_error(error, g_error_new_valist(G_FILE_ERROR, G_FILE_ERROR_FAILED, format, arguments));
    va_end(arguments);
    return false;
}

GPtrArray *place_words(const char *first, ...)
{
    GPtrArray *words = g_ptr_array_new_with_free_func(g_free);
    va_list arguments;
    va_start(arguments, first);
    for (const char *word = first; word != NULL; word = va_arg(arguments, const char *))
        g_ptr_array_add(words, g_strdup(word));
    va_end(arguments);
    return words;
}

void place_add(GPtrArray *words, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_ptr_array_add(words, g_strdup_vprintf(format, arguments));
    va_end(arguments);
}

void place_add_list(GPtrArray *words, char *const *list)
{
    for (; list != NULL && *list != NULL; list++)
        g_ptr_array_add(words, g_strdup(*list));
}

void place_add_words(GPtrArray *words, const GPtrArray *more)
{
    for (guint i = 0; i < more->len; i++)
        g_ptr_array_add(words, g_strdup(more->pdata[i]));
}

void place_add_sonde(GPtrArray *words, const struct place_job *job)
{
    place_add_list(words, (char *[]){job->place->sonde, "run", "--quiet", "-o", (char *)job->trial->run, NULL});
    place_add_list(words, job->trial->run_options);
    place_add(words, "--");
    place_add_list(words, job->trial->command);
}

/* A user's defaults for these would hide our job from them, or make them ask questions. */
static char **tool_environment(void)
{
    char **environment = g_get_environ();
    g_auto(GStrv) names = g_listenv();
    for (char **name = names; *name != NULL; name++) {
        if (g_str_has_prefix(*name, "SQUEUE_") || g_str_has_prefix(*name, "SCANCEL_"))
            environment = g_environ_unsetenv(environment, *name);
    }
    return environment;
}

char *place_ask(GPtrArray *words, GError **error)
{
    g_autoptr(GPtrArray) owned = words;
    g_autofree char *out = NULL, *err = NULL;
    g_auto(GStrv) environment = tool_environment();
    int status;
    g_ptr_array_add(owned, NULL);
    if (!g_spawn_sync(NULL, (char **)owned->pdata, environment, G_SPAWN_SEARCH_PATH, NULL, NULL, &out, &err, &status,
                      error))
        return NULL;
    if (WIFEXITED(status) && WEXITSTATUS(status) == 0)
        return g_strstrip(g_steal_pointer(&out));
    g_autofree char *said = place_last_words(err);
    if (*said != '\0')
        place_fail(error, "%s", said);
    else
        place_fail(error, "%s failed without a word", (char *)owned->pdata[0]);
    return NULL;
}

char *place_last_words(const char *text)
{
    size_t length = strlen(text);
    g_autofree char *end = g_strstrip(g_utf8_make_valid(text + length - MIN(length, LAST_BYTES), -1));
    g_auto(GStrv) lines = g_strsplit(end, "\n", 0);
    guint count = g_strv_length(lines);
    g_autofree char *joined = g_strjoinv(" ", lines + count - MIN(count, LAST_LINES));
    GString *words = g_string_new(NULL);
    for (const char *at = joined; *at != '\0'; at = g_utf8_next_char(at))
        g_string_append_unichar(words, g_unichar_iscntrl(g_utf8_get_char(at)) ? ' ' : g_utf8_get_char(at));
    return g_string_free(words, FALSE);
}

char *place_last_words_of(const char *path)
{
    char text[LAST_BYTES + 1] = "";
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (fd >= 0) {
        off_t size = lseek(fd, 0, SEEK_END);
        if (pread(fd, text, LAST_BYTES, MAX(size - LAST_BYTES, 0)) < 0)
            *text = '\0';
        close(fd);
    }
    return place_last_words(text);
}

/* NFS remembers for up to a minute that a name was missing, unless its folder is opened. */
bool place_folder_has(const char *folder, const char *name)
{
    int fd = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (fd < 0)
        return false;
    bool has_it = faccessat(fd, name, F_OK, 0) == 0;
    close(fd);
    return has_it;
}
