#include "cli/dividing.h"

#include "cli/cli.h"
#include "crew/squad.h"
#include "host/tasks.h"
#include "index/index.h"
#include "monitor/launch.h"
#include "plan/image.h"
#include "trace/trace.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

static gboolean is_alone, is_forced, is_verbose;
static struct crew_task task;

const GOptionEntry dividing_alone_option = {
    "alone", 0, 0, G_OPTION_ARG_NONE, &is_alone, "Under mpirun or srun, do not divide the work among the tasks", NULL};
const GOptionEntry dividing_force_option = {
    "divide", 0, 0, G_OPTION_ARG_NONE, &is_forced, "Under mpirun or srun, divide a trace even where that does not pay",
    NULL};
const GOptionEntry dividing_verbose_option = {
    "verbose", 0, 0, G_OPTION_ARG_NONE, &is_verbose, "Under mpirun or srun, say what each task has done", NULL};

/* The contents of a file in /proc, whose words end in zeros; empty if it can't be read. */
static GString *words_of(pid_t pid, const char *name)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/%s", pid, name), *bytes = NULL;
    gsize size = 0;
    g_file_get_contents(path, &bytes, &size, NULL);
    return g_string_new_len(bytes ?: "", (gssize)size);
}

static bool is_of_this_task(pid_t pid)
{
    g_autoptr(GString) environment = words_of(pid, "environ");
    g_auto(GStrv) settings = launch_task_settings();
    guint found = 0;
    for (gsize at = 0; at < environment->len; at += strlen(environment->str + at) + 1)
        found += g_strv_contains((const char *const *)settings, environment->str + at);
    return found > 0 && found >= g_strv_length(settings);
}

/* A script in a task may keep the output for itself. Each task's script then needs its own. */
static bool has_output_of_its_own(void)
{
    pid_t first = 0;
    for (pid_t pid = getppid(); pid > 0 && is_of_this_task(pid); pid = task_parent(pid))
        first = pid;
    if (first == 0)
        return false;
    g_autofree char *path = g_strdup_printf("/proc/%d/fd/%d", first, STDOUT_FILENO);
    struct stat ours, launchers;
    return fstat(STDOUT_FILENO, &ours) != 0 || S_ISREG(ours.st_mode) || stat(path, &launchers) != 0 ||
           ours.st_dev != launchers.st_dev || ours.st_ino != launchers.st_ino;
}

/* Tasks work together only if they were given the same command for the same runs. */
static char *describe_command(const struct launch *launch, const char *const *runs)
{
    g_autoptr(GString) words = words_of(getpid(), "cmdline");
    GString *text = g_string_new(launch->id);
    for (gsize at = strlen(words->str) + 1; at < words->len; at += strlen(words->str + at) + 1)
        g_string_append_printf(text, "\n%s", words->str + at);
    for (; *runs; runs++) {
        g_autofree char *folder = realpath(*runs, NULL);
        g_string_append_printf(text, "\n%s", folder ?: "");
    }
    return g_string_free(text, FALSE);
}

static struct crew *join(const struct launch *launch, const char *const *runs)
{
    g_autofree char *command = describe_command(launch, runs);
    struct crew_task own = {command, task.rank, task.size};
    struct crew *crew = crew_join(own, (const char *[]){runs[0], ".", NULL});
    g_autofree char *cache = crew ? NULL : image_cache_locate(NULL);
    return cache ? crew_join(own, (const char *[]){cache, NULL}) : crew;
}

static enum squad_need need_for(const char *const *runs)
{
    for (; *runs; runs++)
        if (trace_is_recorded(*runs))
            return is_forced ? SQUAD_IN_ANY_CASE : SQUAD_IF_IT_PAYS;
    return SQUAD_NOT_NEEDED;
}

bool dividing_begin(const char *const *runs, const struct profile_options *options, bool analyses_traces)
{
    struct launch launch = {0};
    int rank = launch_identify(&launch);
    bool divides = launch.task_count > 1 && rank < launch.task_count && !is_alone && !has_output_of_its_own();
    task = (struct crew_task){NULL, (guint)rank, (guint)launch.task_count};
    struct crew *crew = divides ? join(&launch, runs) : NULL;
    launch_clear(&launch);
    if (divides && !crew && rank > 0) {
        cli_fail(0,
                 "task %d leaves %s to task 0: the tasks have no folder to meet in; set SONDE_CACHE_DIR to one that "
                 "they share, or add --alone",
                 rank, runs[0]);
        return false;
    }
    if (crew && crew_leads(crew) && analyses_traces)
        squad_invite(crew, need_for(runs));
    if (crew_leads(crew))
        return true;
    for (; *runs; runs++)
        profile_help(*runs, options);
    struct squad *squad = analyses_traces ? squad_join(crew) : NULL;
    if (squad)
        index_help(squad);
    dividing_end();
    return false;
}

static double seconds_of(struct timeval time)
{
    return (double)time.tv_sec + 1e-6 * (double)time.tv_usec;
}

static void tell_of_squad(bool leads)
{
    struct squad_summary squad = squad_summarise();
    if (leads && squad.fault)
        cli_fail(0, "task %u analysed the trace alone: %s", task.rank, squad.fault);
    else if (is_verbose && squad.size > 1)
        cli_fail(0, "task %u, one of %u that shared the trace, analysed %" PRId64 " events", task.rank, squad.size,
                 squad.own_units);
}

void dividing_end(void)
{
    struct crew *crew = crew_current();
    struct crew_counts counts = crew_counts(crew);
    struct rusage usage = {0};
    getrusage(RUSAGE_SELF, &usage);
    g_autofree char *others = crew_leads(crew) ? g_strdup_printf("; it led, took %u from others and gave up on %u",
                                                                 counts.collected, counts.abandoned)
                                               : NULL;
    if (crew && is_verbose)
        cli_fail(0, "task %u of %u on %s read %u host files, and used %.2f s of CPU time%s", task.rank, task.size,
                 g_get_host_name(), counts.done, seconds_of(usage.ru_utime) + seconds_of(usage.ru_stime), others ?: "");
    tell_of_squad(crew_leads(crew));
    squad_leave();
    crew_leave(crew);
}
