/* The commit of the folder that the command was started in. git is not run: a repository's settings can name programs.
 */
#include "sensors/source.h"

#include "host/path.h"

#include <string.h>

static bool is_commit(const char *text)
{
    size_t digits = text != NULL ? strspn(text, "0123456789abcdef") : 0;
    return (digits == 40 || digits == 64) && text[digits] == '\0';
}

/* In a linked work tree or a submodule, .git is a file that names the folder. NULL if there is no repository. */
static char *find_repository(const struct sensor *sensor)
{
    g_autofree char *folder = path_absolute(sensor_directory(sensor), "/");
    for (char *end = strchr(folder, '\0'); end != NULL; end = strrchr(folder, '/')) {
        *end = '\0';
        g_autofree char *head = sensor_text(sensor, "%s/.git/HEAD", folder);
        if (head != NULL)
            return g_strconcat(folder, "/.git", NULL);
        g_autofree char *link = sensor_text(sensor, "%s/.git", folder);
        if (link != NULL && g_str_has_prefix(link, "gitdir: "))
            return path_absolute(link + strlen("gitdir: "), *folder != '\0' ? folder : "/");
    }
    return NULL;
}

static char *resolve(const struct sensor *sensor, const char *repository, const char *reference)
{
    g_autofree char *relative = sensor_text(sensor, "%s/commondir", repository);
    g_autofree char *common = path_absolute(relative != NULL ? relative : ".", repository);
    char *loose = sensor_text(sensor, "%s/%s", common, reference);
    g_autofree char *path = sensor_path(sensor, "%s/packed-refs", common);
    g_autofree char *packed = NULL;
    if (loose != NULL || !g_file_test(path, G_FILE_TEST_IS_REGULAR) || !g_file_get_contents(path, &packed, NULL, NULL))
        return loose;
    g_autofree char *ending = g_strconcat(" ", reference, "\n", NULL);
    char *end = strstr(packed, ending);
    if (end == NULL)
        return NULL;
    *end = '\0';
    const char *before = strrchr(packed, '\n');
    return g_strdup(before != NULL ? before + 1 : packed);
}

static void *open_git(struct sensor *sensor)
{
    g_autofree char *repository = find_repository(sensor);
    g_autofree char *head = repository != NULL ? sensor_text(sensor, "%s/HEAD", repository) : NULL;
    bool is_branch = head != NULL && g_str_has_prefix(head, "ref: refs/heads/");
    g_autofree char *commit = is_branch ? resolve(sensor, repository, head + strlen("ref: ")) : g_strdup(head);
    if (!is_commit(commit)) {
        sensor_fail(sensor, SENSOR_ABSENT, NULL, "%s",
                    repository == NULL ? "the folder is in no git repository"
                                       : "HEAD names no commit that can be read");
        return NULL;
    }
    sensor_fact(sensor, "git.commit", "%s", commit);
    if (is_branch)
        sensor_fact(sensor, "git.branch", "%s", head + strlen("ref: refs/heads/"));
    return NULL;
}

const struct source source_git = {"git", "git commit", open_git, NULL, NULL};
