#include "monitor/job.h"

#include "monitor/launch.h"
#include "monitor/policy.h"
#include "monitor/socket.h"
#include "shm/census.h"

#include <errno.h>
#include <fcntl.h>
#include <glib/gstdio.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    VALUE_MAX_BYTES = 63,
    BUDGET_PCT = 1,
};

static const char *value_of(char **environment, const char *name)
{
    g_autofree char *value = g_strndup((*name ? g_environ_getenv(environment, name) : NULL) ?: "", VALUE_MAX_BYTES);
    return g_intern_string(value);
}

struct job job_identify(char **environment, const char *session)
{
    static const struct scheduler schedulers[] = {SCHEDULERS};
    const char *project = value_of(environment, ENV_PROJECT);
    for (const struct scheduler *one = schedulers; one < schedulers + G_N_ELEMENTS(schedulers); one++) {
        const char *id = value_of(environment, one->id), *index = value_of(environment, one->array_index);
        /* LSF counts from 1, and gives every other job the index 0. */
        bool is_element = *index != '\0' && !(g_str_equal(one->name, "lsf") && g_str_equal(index, "0"));
        if (*id != '\0')
            return (struct job){.scheduler = one->name,
                                .id = id,
                                .step = value_of(environment, one->step),
                                .array_id = is_element ? value_of(environment, one->array_id) : "",
                                .array_index = is_element ? index : "",
                                .project = *project != '\0' ? project : value_of(environment, one->project),
                                .cluster = value_of(environment, one->cluster)};
    }
    g_autofree char *id = g_strdup_printf("%.*s-%s", (int)strcspn(g_get_host_name(), "."), g_get_host_name(), session);
    return (struct job){"", g_intern_string(id), "", "", "", project, ""};
}

void job_describe(const struct job *job, struct batch *batch)
{
    const struct fact_row facts[] = {{"job.scheduler", job->scheduler},
                                     {"job.id", job->id},
                                     {"job.step", job->step},
                                     {"job.array_id", job->array_id},
                                     {"job.array_index", job->array_index},
                                     {"job.project", job->project},
                                     {"job.cluster", job->cluster}};
    for (size_t i = 0; i < G_N_ELEMENTS(facts); i++) {
        if (*facts[i].value != '\0')
            batch_add(batch, TABLE_FACT, &facts[i]);
    }
}

/* What the user has named relative to the job's folder must stay where it is. */
static void fix_cache_folder(void)
{
    const char *chosen = g_getenv("SONDE_CACHE_DIR");
    if (chosen == NULL || *chosen == '\0' || g_path_is_absolute(chosen))
        return;
    g_autofree char *current = g_get_current_dir();
    g_autofree char *folder = g_build_filename(current, chosen, NULL);
    g_setenv("SONDE_CACHE_DIR", folder, TRUE);
}

/* Nobody can take a name that is made up on the spot, and once entered the folder can't be swapped for another. */
static bool enter_new_folder(const char *spool)
{
    g_autoptr(GDateTime) now = g_date_time_new_now_utc();
    g_autofree char *time = g_date_time_format(now, "%Y%m%d-%H%M%S");
    g_autofree char *unique = g_uuid_string_random();
    g_autofree char *folder = g_strdup_printf("%s/%s-%s", spool, time, unique + strlen(unique) - 12);
    int fd = mkdir(folder, S_IRWXU) == 0 ? open(folder, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC) : -1;
    if (fd < 0)
        return false;
    struct stat status;
    errno = EPERM;
    bool has_entered = fstat(fd, &status) == 0 && status.st_uid == geteuid() &&
                       !(status.st_mode & (S_IRWXG | S_IRWXO)) && fchdir(fd) == 0;
    int failure = errno;
    close(fd);
    if (!has_entered)
        g_rmdir(folder);
    errno = failure;
    return has_entered;
}

bool job_enter_run(const struct job *job, const char *spool, GError **error)
{
    umask(S_IRWXG | S_IRWXO);
    fix_cache_folder();
    if (!enter_new_folder(spool)) {
        g_set_error(error, G_FILE_ERROR, g_file_error_from_errno(errno), "%s: %s", spool, g_strerror(errno));
        return false;
    }
    g_autofree char *id = g_uuid_string_random();
    struct launch launch = {.id = id,
                            .socket = "",
                            .command = (char *[]){"job", (char *)job->id, NULL},
                            .directory = "",
                            .budget_pct = BUDGET_PCT,
                            .policy = (char *)policies[0].name,
                            .takes_samples = TRUE,
                            .task_count = 1};
    if (launch_claim(&launch, 0, ".", error))
        return true;
    job_discard_run();
    return false;
}

void job_discard_run(void)
{
    g_autoptr(GDir) listing = g_dir_open(".", 0, NULL);
    for (const char *name; listing != NULL && (name = g_dir_read_name(listing)) != NULL;)
        g_unlink(name);
    g_autofree char *folder = g_get_current_dir();
    g_rmdir(folder);
}

void job_refuse_all(int listener)
{
    pid_t pid;
    fcntl(listener, F_SETFL, O_NONBLOCK);
    gint64 until_us = g_get_monotonic_time() + JOB_LINGER_MS * G_TIME_SPAN_MILLISECOND;
    while (g_get_monotonic_time() < until_us &&
           poll(&(struct pollfd){.fd = listener, .events = POLLIN}, 1,
                (int)MAX((until_us - g_get_monotonic_time()) / G_TIME_SPAN_MILLISECOND, 0)) == 1) {
        int connection = socket_accept(listener, &pid);
        if (connection >= 0)
            close(connection);
    }
}
