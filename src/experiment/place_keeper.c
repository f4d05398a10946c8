/* The life of a trial: the runner forks a keeper, which starts the trial, holds it to its limit, and tidies up. */
#include "experiment/place_backend.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    RUNNER_PAUSE_MS = 100,
    ABANDON_PAUSE_US = 50000,
    ABANDON_TRIES = 2400,
};

/* Holds the backend's and the job's name while there may be something to remove. The keeper has it locked. */
static const char NOTE[] = "job";

static volatile sig_atomic_t is_told_to_end;

static void on_signal(int number)
{
    if (number != SIGCHLD)
        is_told_to_end = true;
}

/* `sonde run` writes this file last thing before it starts its monitor and the command. */
static void notice_start(struct place_job *job)
{
    if (job->progress->has_started)
        return;
    g_autofree char *parent = g_path_get_dirname(job->trial->run), *name = g_path_get_basename(job->trial->run);
    job->started_us = g_get_monotonic_time();
    job->progress->waited_s = (double)(job->started_us - job->created_us) / G_USEC_PER_SEC;
    job->progress->has_started = place_folder_has(parent, name) && place_folder_has(job->trial->run, "launch");
}

bool place_job_goes_on(struct place_job *job, int pause_ms)
{
    struct place_progress *progress = job->progress;
    if (progress->ending != PLACE_ENDED)
        return false;
    notice_start(job);
    double running_s = (double)(g_get_monotonic_time() - job->started_us) / G_USEC_PER_SEC;
    if (progress->has_started && job->trial->limit_s > 0 && running_s >= job->trial->limit_s)
        progress->ending = PLACE_TIMED_OUT;
    else if (is_told_to_end || poll(&(struct pollfd){.fd = job->runner, .events = POLLIN}, 1, pause_ms) > 0)
        progress->ending = PLACE_INTERRUPTED;
    return progress->ending == PLACE_ENDED;
}

/* The runner's locks and pipes must go when the runner does. */
static void release_descriptors(int kept, int also_kept)
{
    int null = open("/dev/null", O_RDWR | O_CLOEXEC);
    g_autoptr(GDir) listing = g_dir_open("/proc/self/fd", 0, NULL);
    for (const char *name; null >= 0 && listing != NULL && (name = g_dir_read_name(listing)) != NULL;) {
        int fd = (int)g_ascii_strtoll(name, NULL, 10);
        struct stat status;
        if (fd != kept && fd != also_kept && fd != null && fstat(fd, &status) == 0 && !S_ISDIR(status.st_mode))
            dup3(null, fd, fd > STDERR_FILENO ? O_CLOEXEC : 0);
    }
}

static void become_keeper(void)
{
    static const int caught[] = {SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGCHLD};
    setsid();
    prctl(PR_SET_NAME, "sonde-keeper");
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    for (size_t i = 0; i < G_N_ELEMENTS(caught); i++)
        sigaction(caught[i], &(struct sigaction){.sa_handler = on_signal, .sa_flags = SA_RESTART}, NULL);
    signal(SIGPIPE, SIG_DFL);
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
}

static void explain_missing_run(struct place_job *job, const GError *error)
{
    struct place_progress *progress = job->progress;
    g_autofree char *said = error != NULL ? g_strdup(error->message) : place_last_words_of(job->trial->err);
    progress->ending = PLACE_NOT_STARTED;
    if (*said != '\0')
        g_strlcpy(progress->reason, said + (g_str_has_prefix(said, "sonde: ") ? strlen("sonde: ") : 0),
                  sizeof progress->reason);
    else
        g_snprintf(progress->reason, sizeof progress->reason, "%s ended with status %d before the command started",
                   job->place->backend->program ?: "sonde run", progress->exit_code);
}

static void keep(struct place_job *job)
{
    const struct place_backend *backend = job->place->backend;
    g_autofree char *path = g_build_filename(job->trial->folder, NOTE, NULL);
    int note = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666);
    flock(note, LOCK_EX | LOCK_NB);
    dprintf(note, "%s %s\n", backend->name, job->name);

    g_autoptr(GError) error = NULL;
    if (g_file_set_contents(job->trial->out, "", 0, &error) && g_file_set_contents(job->trial->err, "", 0, &error))
        backend->run(job, &error);
    notice_start(job);
    /* A scheduler or a shutdown signals every process at once, and the command may be the quicker to end. */
    if (job->progress->ending == PLACE_ENDED && is_told_to_end)
        job->progress->ending = PLACE_INTERRUPTED;
    g_autofree char *script = g_build_filename(job->trial->folder, PLACE_SCRIPT, NULL);
    if (job->trial->has_secrets)
        unlink(script);
    if (job->progress->ending == PLACE_ENDED && (error != NULL || !job->progress->has_started))
        explain_missing_run(job, error);
    unlink(path);
}

/* LIFE is closed when the keeper ends. Returns whether that was in order. */
static bool await_keeper(const struct place_job *job, pid_t keeper, int life, int leash)
{
    const struct place_trial *trial = job->trial;
    do {
        enum place_phase phase = job->progress->has_started ? PLACE_RUNNING : PLACE_WAITING;
        if (leash >= 0 && trial->keeps_going != NULL && !trial->keeps_going(phase, trial->data)) {
            close(leash);
            leash = -1;
        }
    } while (poll(&(struct pollfd){.fd = life, .events = POLLIN}, 1, RUNNER_PAUSE_MS) <= 0);
    if (leash >= 0)
        close(leash);
    int status = 0;
    while (waitpid(keeper, &status, 0) < 0 && errno == EINTR)
        continue;
    return status == 0;
}

static char *text_or_null(const char *text)
{
    return *text != '\0' ? g_utf8_make_valid(text, -1) : NULL;
}

/* Returns an errno, or 0. */
static int run_kept(struct place_job *job)
{
    int leash[2] = {-1, -1}, life[2] = {-1, -1};
    pid_t keeper = pipe2(leash, O_CLOEXEC) == 0 && pipe2(life, O_CLOEXEC) == 0 ? fork() : -1;
    int failure = keeper < 0 ? errno : 0;
    if (keeper == 0) {
        become_keeper();
        release_descriptors(leash[0], life[1]);
        job->runner = leash[0];
        keep(job);
        _exit(0);
    }
    close(leash[0]);
    close(life[1]);
    if (keeper < 0) {
        close(leash[1]);
    } else if (!await_keeper(job, keeper, life[0], leash[1])) {
        place_abandon(job->trial->folder);
        job->progress->ending = PLACE_INTERRUPTED;
    }
    close(life[0]);
    return failure;
}

void place_run(struct place *place, const struct place_trial *trial, struct place_outcome *outcome)
{
    struct place_progress *progress =
        mmap(NULL, sizeof *progress, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    int failure = progress == MAP_FAILED ? errno : 0;
    g_autofree char *name = place_new_name();
    struct place_job job = {
        .place = place, .trial = trial, .name = name, .progress = progress, .created_us = g_get_monotonic_time()};
    if (progress == MAP_FAILED || (failure = run_kept(&job)) != 0)
        *outcome = (struct place_outcome){.ending = PLACE_NOT_STARTED, .reason = g_strdup(g_strerror(failure))};
    else
        *outcome = (struct place_outcome){.ending = progress->ending,
                                          .exit_code = progress->exit_code,
                                          .reason = text_or_null(progress->reason),
                                          .job = text_or_null(progress->job),
                                          .nodes = text_or_null(progress->nodes),
                                          .waited_s = progress->waited_s};
    if (progress != MAP_FAILED)
        munmap(progress, sizeof *progress);
}

void place_outcome_clear(struct place_outcome *outcome)
{
    g_free(outcome->reason);
    g_free(outcome->job);
    g_free(outcome->nodes);
    *outcome = (struct place_outcome){0};
}

char *place_new_name(void)
{
    g_autofree char *unique = g_uuid_string_random();
    return g_strconcat("sonde-", unique, NULL);
}

/* The folder may be somebody else's, so only a name of our own making is passed on. */
void place_abandon(const char *folder)
{
    g_autofree char *path = g_build_filename(folder, NOTE, NULL);
    int note = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (note < 0)
        return;
    for (int tries = 0; tries < ABANDON_TRIES && flock(note, LOCK_SH | LOCK_NB) != 0 && errno == EWOULDBLOCK; tries++)
        g_usleep(ABANDON_PAUSE_US);
    close(note);
    g_autofree char *text = place_last_words_of(path);
    g_auto(GStrv) words = g_strsplit(text, " ", 2);
    const struct place_backend *backend = g_strv_length(words) == 2 ? place_backend_find(words[0]) : NULL;
    if (backend != NULL && backend->remove != NULL && g_str_has_prefix(words[1], "sonde-") &&
        g_uuid_string_is_valid(words[1] + strlen("sonde-")))
        backend->remove(words[1]);
    unlink(path);
}
