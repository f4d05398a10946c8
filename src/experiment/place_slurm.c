/* Trials through Slurm: each is a batch job, or a step that srun starts. Both run a script in the trial's folder. */
#include "experiment/place_backend.h"
#include "host/child.h"

#include <math.h>
#include <signal.h>
#include <string.h>
#include <unistd.h>

enum {
    PAUSE_MS = 200,
    LAST_QUESTION_PAUSE_S = 30, /* sites ask that their controller be left in peace */
    FILE_DELAY_S = 2,           /* for what a node wrote to be seen here */
    CANCEL_LIMIT_S = 60,        /* Slurm's KillWait is 30 s by default */
    SPARE_MINUTES = 2,
    MOST_TASKS = 100000000,
};

static const char WHERE[] = "job.where", STATUS[] = "job.status";

/* Reasons for waiting that time does not cure. */
static const char HOPELESS[] = " (PartitionTimeLimit|PartitionNodeLimit|PartitionConfig|BadConstraints|"
                               "(QOS|Assoc)Max\\w+PerJobLimit)$";

static unsigned count_in(const char *text)
{
    return (unsigned)MIN(g_ascii_isdigit(*text) ? g_ascii_strtoull(text, NULL, 10) : 0, MOST_TASKS);
}

static bool is_program(const char *word)
{
    g_autofree char *path = child_find_program(word);
    return path != NULL || g_str_has_prefix(word, "./") || g_str_has_prefix(word, "../");
}

struct place_shape place_shape_of(char **command, char **environment)
{
    struct place_shape shape = {0};
    g_autofree char *line = g_strjoinv(" ", command); /* the launcher may be within a shell's argument */
    g_auto(GStrv) words = g_strsplit_set(line, " \t\n", 0);
    bool is_in_options = false;
    for (char **word = words; *word != NULL; word++) {
        if (!shape.has_launcher)
            is_in_options = shape.has_launcher =
                g_regex_match_simple("(^|[/;&(])(mpirun|mpiexec|oshrun|srun)([._]\\w+)?$", *word, G_REGEX_RAW, 0);
        else if (strcmp(*word, ":") == 0)
            is_in_options = true;
        else if (is_in_options && g_regex_match_simple("^--?(n|np|ntasks)$", *word, G_REGEX_RAW, 0) && word[1] != NULL)
            shape.tasks += count_in(word[1]);
        else if (is_in_options && g_regex_match_simple("^(-n|--ntasks=)\\d+$", *word, G_REGEX_RAW, 0))
            shape.tasks += count_in(*word + strcspn(*word, "0123456789"));
        else if (is_in_options && is_program(*word))
            is_in_options = false;
    }
    shape.threads = count_in(g_environ_getenv(environment, "OMP_NUM_THREADS") ?: g_getenv("OMP_NUM_THREADS") ?: "");
    return shape;
}

/* sbatch refuses a script in which a line ends with a carriage return, even within quotes. */
static void append_word(GString *script, const char *before, const char *word)
{
    g_autofree char *quoted = g_shell_quote(word);
    g_auto(GStrv) parts = g_strsplit(quoted, "\r", 0);
    g_autofree char *joined = g_strjoinv("\r''", parts);
    g_string_append_printf(script, "%s%s", before, joined);
}

/* Appends a command that writes WHAT, a shell's word, to NAME in the trial's folder so that it appears whole. */
static void append_note(GString *script, const struct place_job *job, const char *what, const char *name)
{
    g_autofree char *path = g_build_filename(job->trial->folder, name, NULL);
    g_string_append_printf(script, "echo %s", what);
    append_word(script, " >", path);
    append_word(script, ".new && command -p mv ", path);
    append_word(script, ".new ", path);
    g_string_append_c(script, '\n');
}

static GPtrArray *append_environment(GString *script, const struct place_job *job, GError **error)
{
    if (job->place->engine != NULL) {
        for (const char *const *name = place_gpu_variables; *name != NULL; name++)
            g_string_append_printf(script, "[ -z \"${%s+set}\" ] || export APPTAINERENV_%s=\"$%s\"\n", *name, *name,
                                   *name);
        return place_container_words(job, error);
    }
    for (char **setting = job->trial->environment; setting != NULL && *setting != NULL; setting++) {
        if (!g_regex_match_simple("^[A-Za-z_][A-Za-z0-9_]*=", *setting, G_REGEX_RAW, 0)) {
            g_autofree char *shown = place_last_words(*setting);
            place_fail(error, "%s: a job's variables can have only letters, digits and _ in their names", shown);
            return NULL;
        }
        append_word(script, "export ", *setting);
        g_string_append_c(script, '\n');
    }
    GPtrArray *words = place_words(NULL, NULL);
    place_add_sonde(words, job);
    return words;
}

/*
 * Returns the script's path. A batch job outlasts SIGTERM, so as to say how the command ended. It has then been cut
 * short, even if the command saves its state and exits with 0.
 */
static char *write_script(const struct place_job *job, bool is_batch, GError **error)
{
    g_autoptr(GString) script = g_string_new("#!/bin/sh\n");
    if (is_batch) {
        append_word(script, "sonde_cut=\ntrap sonde_cut=143 TERM\nexec >>", job->trial->out);
        append_word(script, " 2>>", job->trial->err);
        g_string_append_c(script, '\n');
    }
    g_string_append(script, "[ \"${SLURM_PROCID:-0}\" != 0 ] || ");
    append_note(script, job, "\"$SLURM_JOB_ID ${SLURM_STEP_NODELIST:-$SLURM_JOB_NODELIST}\"", WHERE);
    g_autoptr(GPtrArray) words = append_environment(script, job, error);
    if (words == NULL)
        return NULL;
    append_word(script, "cd ", job->trial->directory);
    g_string_append(script, is_batch ? " &&" : " && exec");
    for (guint i = 0; i < words->len; i++)
        append_word(script, " ", words->pdata[i]);
    g_string_append_c(script, '\n');
    if (is_batch) {
        g_string_append(script, "status=$?\nstatus=${sonde_cut:-$status}\n");
        append_note(script, job, "$status", STATUS);
        g_string_append(script, "exit $status\n");
    }
    g_autofree char *path = g_build_filename(job->trial->folder, PLACE_SCRIPT, NULL);
    mode_t mask = umask(S_IRWXG | S_IRWXO);
    if (!job->trial->has_secrets)
        umask(mask);
    bool is_written = g_file_set_contents(path, script->str, -1, error);
    umask(mask);
    return is_written ? g_steal_pointer(&path) : NULL;
}

static bool user_gives(const struct place *place, const char *pattern)
{
    for (guint i = 0; i < place->options->len; i++) {
        if (g_regex_match_simple(pattern, place->options->pdata[i], G_REGEX_RAW, 0))
            return true;
    }
    return false;
}

/* The user's options come after these and so override them, all but the name, by which the job is found. */
static void add_options(GPtrArray *words, const struct place_job *job)
{
    struct place_shape shape = place_shape_of(job->trial->command, job->trial->environment);
    if (job->place->engine != NULL) /* a container's ranks stay within it */
        shape = (struct place_shape){
            .threads = (unsigned)MIN((guint64)MAX(shape.tasks, 1) * MAX(shape.threads, 1), MOST_TASKS)};
    if (shape.tasks > 0 || (!shape.has_launcher && !user_gives(job->place, "^(-N|--nodes|--ntasks-per-)")))
        place_add(words, "--ntasks=%u", MAX(shape.tasks, 1));
    if (shape.threads > 1)
        place_add(words, "--cpus-per-task=%u", shape.threads);
    if (job->trial->limit_s > 0)
        place_add(words, "--time=%.0f", ceil(job->trial->limit_s / 60) + SPARE_MINUTES);
    place_add(words, "--export=ALL");
    place_add_words(words, job->place->options);
    place_add(words, "--job-name=%s", job->name);
}

/* "ID STATE REASON", "" if the job has left the queue, or NULL if Slurm does not answer. */
static char *ask_queue(const char *name)
{
    GPtrArray *words = place_words("squeue", "--noheader", "--all", "--format=%i %T %r", NULL);
    place_add(words, "--user=%u", getuid());
    place_add(words, "--name=%s", name);
    return place_ask(words, NULL);
}

static bool ask_to_cancel(const char *name)
{
    GPtrArray *words = place_words("scancel", NULL);
    place_add(words, "--user=%u", getuid());
    place_add(words, "--name=%s", name);
    g_autofree char *answer = place_ask(words, NULL);
    return answer != NULL;
}

/* Waits until the job has left the queue, so that it does not write into a folder that is used again. */
static void cancel(const char *name)
{
    gint64 deadline_us = g_get_monotonic_time() + (gint64)CANCEL_LIMIT_S * G_USEC_PER_SEC;
    bool is_cancelled = false;
    for (gulong pause_us = 50000; g_get_monotonic_time() < deadline_us; pause_us = MIN(2 * pause_us, 4000000)) {
        is_cancelled = is_cancelled || ask_to_cancel(name);
        g_autofree char *state = ask_queue(name), *tool = g_find_program_in_path("squeue");
        if (tool == NULL || g_strcmp0(state, "") == 0)
            return;
        g_usleep(pause_us);
    }
}

struct watch {
    gint64 next_us, gone_us;
    int pause_s;
    GError *error;
};

/* False once the job can never start, or has been gone for a while. */
static bool watch_queue(struct place_job *job, struct watch *watch)
{
    gint64 now_us = g_get_monotonic_time();
    if (watch->gone_us != 0)
        return now_us - watch->gone_us < (gint64)FILE_DELAY_S * G_USEC_PER_SEC;
    if (now_us < watch->next_us)
        return true;
    bool is_first = watch->next_us == 0;
    watch->pause_s = MIN(watch->pause_s + 1, LAST_QUESTION_PAUSE_S);
    watch->next_us = now_us + (gint64)watch->pause_s * G_USEC_PER_SEC;
    g_autofree char *state = is_first ? NULL : ask_queue(job->name);
    if (g_strcmp0(state, "") == 0)
        watch->gone_us = now_us;
    if (state == NULL || !g_regex_match_simple(HOPELESS, state, G_REGEX_RAW, 0))
        return true;
    return place_fail(&watch->error,
                      "Slurm would never start the job:%s; ask for less or for another partition with "
                      "--place-option",
                      strrchr(state, ' '));
}

/* Removes the file. NULL if there is none. */
static char *take_note(const struct place_job *job, const char *name)
{
    if (!place_folder_has(job->trial->folder, name))
        return NULL;
    g_autofree char *path = g_build_filename(job->trial->folder, name, NULL), *text = NULL;
    g_file_get_contents(path, &text, NULL, NULL);
    unlink(path);
    return text != NULL ? g_strstrip(g_steal_pointer(&text)) : NULL;
}

static bool record_where(struct place_job *job)
{
    g_autofree char *text = take_note(job, WHERE);
    g_auto(GStrv) parts = g_strsplit(text ?: "", " ", 2);
    if (g_strv_length(parts) != 2)
        return false;
    g_strlcpy(job->progress->job, parts[0], sizeof job->progress->job);
    g_strlcpy(job->progress->nodes, parts[1], sizeof job->progress->nodes);
    return true;
}

/* Slurm's own messages, such as that of a job out of memory, join the command's. It reads % and \ in a name. */
static void add_log(GPtrArray *words, const char *path)
{
    g_auto(GStrv) parts = g_strsplit(strchr(path, '\\') == NULL ? path : "/dev/null", "%", 0);
    g_autofree char *pattern = g_strjoinv("%%", parts);
    place_add(words, "--output=%s", pattern);
    place_add(words, "--open-mode=append");
}

static bool submit(struct place_job *job, GError **error)
{
    g_autofree char *script = write_script(job, true, error);
    if (script == NULL)
        return false;
    GPtrArray *words = place_words("sbatch", "--parsable", "--no-requeue", NULL);
    place_add(words, "--chdir=%s", job->trial->directory);
    add_log(words, job->trial->err);
    add_options(words, job);
    place_add(words, "%s", script);
    g_unsetenv("SBATCH_WAIT");
    g_autofree char *answer = place_ask(words, error);
    if (answer == NULL)
        return false;
    /* A site's filter may have printed lines before "ID" or "ID;CLUSTER". */
    g_auto(GStrv) parts = g_strsplit(strrchr(answer, '\n') != NULL ? strrchr(answer, '\n') + 1 : answer, ";", 2);
    g_strlcpy(job->progress->job, parts[0] ?: "", sizeof job->progress->job);
    if (g_strv_length(parts) == 2)
        g_setenv("SLURM_CLUSTERS", parts[1], TRUE);
    return true;
}

static bool run_batch(struct place_job *job, GError **error)
{
    if (!submit(job, error))
        return false;
    struct watch watch = {0};
    while (!place_folder_has(job->trial->folder, STATUS) && place_job_goes_on(job, PAUSE_MS) &&
           watch_queue(job, &watch))
        continue;
    if (!place_folder_has(job->trial->folder, STATUS))
        cancel(job->name);
    g_autofree char *status = take_note(job, STATUS);
    job->progress->exit_code = status != NULL ? (int)count_in(status) : 128 + SIGKILL;
    bool has_begun = record_where(job);
    if (watch.error != NULL) {
        g_propagate_error(error, watch.error);
        return false;
    }
    return has_begun || place_fail(error,
                                   "job %s left the queue without starting: it was cancelled, or its node does "
                                   "not see %s",
                                   job->progress->job, job->trial->folder);
}

/* srun itself knows when its job has gone, and a step is never in the queue. */
static bool is_worth_waiting(struct place_job *job, void *data)
{
    struct watch *watch = data;
    watch->gone_us = 0;
    return job->progress->has_started || watch_queue(job, watch);
}

/* A launcher needs an allocation, and would find only one slot within a step. */
static bool run_step(struct place_job *job, GError **error)
{
    bool is_in_job = g_getenv("SLURM_JOB_ID") != NULL;
    if (job->place->engine == NULL && place_shape_of(job->trial->command, NULL).has_launcher)
        return is_in_job ? place_local.run(job, error) : run_batch(job, error);
    g_autofree char *script = write_script(job, false, error);
    if (script == NULL)
        return false;
    g_autoptr(GPtrArray) words = place_words("srun", "--quiet", "--kill-on-bad-exit=1", NULL);
    add_options(words, job);
    place_add_list(words, (char *[]){"/bin/sh", script, NULL});
    struct watch watch = {0};
    const struct place_process process = {.words = words,
                                          .directory = job->trial->directory,
                                          .is_worth_waiting = is_in_job ? NULL : is_worth_waiting,
                                          .data = &watch};
    if (!place_process_run(job, &process, error))
        return false;
    if (!is_in_job && job->progress->exit_code != 0)
        cancel(job->name);
    record_where(job);
    if (watch.error == NULL)
        return true;
    g_propagate_error(error, watch.error);
    return false;
}

const struct place_backend place_sbatch = {.name = "sbatch", .program = "sbatch", .run = run_batch, .remove = cancel};
const struct place_backend place_srun = {.name = "srun", .program = "srun", .run = run_step, .remove = cancel};
