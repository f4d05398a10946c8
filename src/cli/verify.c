#include "cli/verify.h"

#include "cli/cli.h"
#include "cli/reading.h"
#include "cli/slowing.h"
#include "host/child.h"
#include "render/prediction.h"
#include "render/words.h"

#include <errno.h>
#include <glib/gstdio.h>
#include <math.h>
#include <string.h>
#include <unistd.h>

static bool changes_more_than_network(const struct question *question)
{
    const struct change *change = &question->change;
    bool does = question->machines->len > 0 || change->is_ideal || change->speedup_count > 0 ||
                change->player.contends || change->setting.at[AXIS_CPU] != 1 ||
                change->placement.order != ORDER_MEASURED || change->placement.ranks_per_host > 0;
    for (enum family family = 0; family < FAMILY_COUNT; family++)
        does |= change->algorithms[family] != ALGORITHM_DEFAULT;
    for (int i = 0; i < question->range_count; i++)
        does |= question->ranges[i].axis == AXIS_CPU;
    return does;
}

static bool is_only_ours(const char *path)
{
    struct stat facts;
    return stat(path, &facts) == 0 && facts.st_uid == geteuid() && !(facts.st_mode & S_IWOTH) &&
           (!(facts.st_mode & S_IWGRP) || facts.st_gid == getegid());
}

/* Why the run's command may be somebody else's doing, or NULL. */
static const char *find_doubt(const char *run, const struct facts *facts)
{
    bool is_ours = is_only_ours(run), is_from_here = false;
    g_autoptr(GDir) listing = g_dir_open(run, 0, NULL);
    for (const char *name; listing && (name = g_dir_read_name(listing));) {
        g_autofree char *path = g_build_filename(run, name, NULL);
        is_ours &= name[0] == '.' || is_only_ours(path);
    }
    for (guint i = 0; i < facts->hosts->len; i++)
        is_from_here |= strcmp(g_array_index(facts->hosts, struct host, i).name, g_get_host_name()) == 0;
    return !is_ours        ? "another user owns this run or can change it"
           : !is_from_here ? "this run was made on another host"
                           : NULL;
}

static const char *find_obstacle(const struct question *question, const struct facts *facts)
{
    if (facts->source)
        return "it was imported, so there is no command to run; record one with `sonde run --trace`";
    if (facts->command->len == 0 || !facts->directory)
        return "its command is not known; record it again";
    if (network_change_is_any(facts->injected.asked))
        return "it was itself made on a slower network; record it without --add-latency and --max-bandwidth";
    if (facts->task_count > 1 && !question->launcher)
        return "a launcher started sonde, so it is not in the recorded command; name it, as in --launcher 'mpirun -np "
               "4'";
    if (!g_file_test(facts->directory, G_FILE_TEST_IS_DIR))
        return "the folder that its command ran in is gone; record it again here";
    return NULL;
}

static char **command_of(const struct question *question, const struct facts *facts)
{
    g_autofree char **recorded = g_new0(char *, facts->command->len + 1);
    for (guint i = 0; i < facts->command->len; i++)
        recorded[i] = facts->command->pdata[i];
    return child_join_words((char **const[]){question->launcher, recorded}, 2);
}

/* A line break in a word must not pass for the end of the command. */
static void show_command(char *const *command, const char *directory, guint times)
{
    g_autofree char *place = words_quoted(directory);
    g_autoptr(GString) line = g_string_new(NULL);
    g_string_printf(line, "cd %s &&", place);
    for (; *command; command++) {
        g_autofree char *word = words_quoted(*command);
        g_string_append_printf(line, " %s", word);
    }
    g_autofree char *printable = words_printable(line->str);
    cli_fail(0, "verifying runs this %u times, with whatever files it writes:\n  %s", times, printable);
}

static void remove_run(const char *folder)
{
    g_autoptr(GDir) listing = g_dir_open(folder, 0, NULL);
    for (const char *name; listing && (name = g_dir_read_name(listing));) {
        g_autofree char *path = g_build_filename(folder, name, NULL);
        g_unlink(path);
    }
    g_rmdir(folder);
}

/* The run lies in the command's own folder meanwhile, which other hosts can reach too. */
static bool measure(struct verification *verification, struct trial *trial, const struct slowed_command *command,
                    int ranks)
{
    g_autofree char *folder = g_build_filename(command->directory, ".sonde-verify-XXXXXX", NULL);
    if (!g_mkdtemp(folder)) {
        notes_add(verification->notes, "No run can be written in %s: %s.", command->directory, g_strerror(errno));
        return false;
    }
    double bandwidth = trial->setting.at[AXIS_BANDWIDTH];
    struct network_change change = {trial->setting.at[AXIS_LATENCY], isfinite(bandwidth) ? bandwidth : 0,
                                    verification->between_hosts};
    struct slowed_outcome outcome = slowing_run(command, change, folder);
    remove_run(folder);
    if (outcome.status != 0)
        notes_add(verification->notes, "The command failed with status %d.", outcome.status);
    else if (outcome.ranks != ranks || isnan(outcome.mpi_s))
        notes_add(verification->notes,
                  "The command did not give a complete run of one world of %d ranks, as was recorded.", ranks);
    else if (!outcome.is_as_asked)
        notes_add(verification->notes, "The command's network could not be slowed.");
    else
        trial->measured_s = outcome.mpi_s;
    return !isnan(trial->measured_s);
}

static int print(const struct question *question, const struct verification *verification)
{
    g_autoptr(GString) text = g_string_new(NULL);
    struct style style = terminal_style(STDOUT_FILENO);
    if (question->wants_json)
        render_verification_json(stdout, verification);
    else
        render_verification(text, verification, &style);
    fputs(text->str, stdout);
    return output_flush(stdout, "standard output");
}

/* The live runs are traced within the same budget, so that sonde costs them what it cost the recorded one. */
static int run_trials(const struct question *question, const struct facts *facts, struct verification *verification,
                      int ranks)
{
    if (verification->trials->len < 2)
        return cli_fail(EXIT_FAILURE, "%s: no slower network is predicted to slow it; name a point with --add-latency",
                        verification->run);
    char budget[G_ASCII_DTOSTR_BUF_SIZE];
    char *options[] = {"--trace", "--budget",
                       facts->budget_pct > 0 ? g_ascii_dtostr(budget, sizeof budget, facts->budget_pct) : "off", NULL};
    g_auto(GStrv) words = command_of(question, facts);
    const struct slowed_command command = {options, words, facts->directory, true};
    show_command(words, facts->directory, verification->trials->len);
    const char *doubt = question->is_trusted ? NULL : find_doubt(verification->run, facts);
    if (doubt)
        return cli_fail(EXIT_FAILURE, "%s: nothing was run, since %s; if you trust that command, add --yes",
                        verification->run, doubt);
    bool is_well = true;
    for (guint i = 0; i < verification->trials->len && is_well; i++)
        is_well = measure(verification, &g_array_index(verification->trials, struct trial, i), &command, ranks);
    return print(question, verification) ?: is_well ? 0 : EXIT_FAILURE;
}

static int predict_and_run(const struct question *question, const char *run, const struct facts *facts)
{
    g_autoptr(GError) error = NULL;
    struct recorded *recorded = recorded_open(run, &question->reading, &error);
    struct replay *replay = recorded ? replay_new(recorded, &question->change, recorded->notes, &error) : NULL;
    if (!replay) {
        recorded_close(recorded);
        return cli_fail(EXIT_UNREADABLE, "%s", error->message);
    }
    const struct survey *survey = recorded->survey;
    g_autoptr(GArray) trials = trials_choose(replay, question->ranges, question->range_count);
    replay_free(replay);
    struct verification verification = {run, question->change.spares_hosts,
                                        (double)(survey->end_ns - survey->start_ns) / 1e9, trials, recorded->notes};
    int status = run_trials(question, facts, &verification, survey->ranks);
    recorded_close(recorded);
    return status;
}

int verify(const struct question *question)
{
    if (changes_more_than_network(question))
        return cli_fail(EXIT_USAGE, "predict: a live run can only have a slower network; --verify goes with "
                                    "--add-latency, --max-bandwidth, --between-hosts and --sweep latency or bandwidth");
    const char *run = question->runs->pdata[0];
    struct profile *profile = reading_load(run, &(struct profile_options){.function_limit = 1});
    if (!profile)
        return EXIT_UNREADABLE;
    const char *obstacle = find_obstacle(question, &profile->facts);
    int status = obstacle ? cli_fail(EXIT_FAILURE, "%s: it can't be verified: %s", run, obstacle)
                          : predict_and_run(question, run, &profile->facts);
    profile_free(profile);
    return status;
}
