#include "experiment/runner.h"

#include "analysis/profile.h"
#include "analysis/resources.h"
#include "experiment/files.h"
#include "experiment/ledger.h"
#include "experiment/record.h"
#include "experiment/summary.h"
#include "experiment/supplies.h"
#include "render/words.h"

#include <math.h>
#include <string.h>
#include <sys/stat.h>

enum {
    SPARE_BYTES = 1 << 16,
    HASHED_OUTPUT_BYTES_MAX = 16 << 20,
    SUMMARY_PERIOD_US = 30 * G_USEC_PER_SEC,
};

struct runner {
    struct journal *journal;
    struct experiment *experiment;
    const struct description *description;
    struct place *place;
    const struct runner_observer *observer;
    struct ledger *ledger;
    bool is_interrupted;
};

/* One trial while it runs. Paths are absolute. */
struct attempt {
    const struct recipe *recipe;
    struct trial *trial;
    char *folder, *run, *work, *outputs[2];
    uint64_t *stamps; /* by check: of its file before the trial */
    struct place_outcome outcome;
};

static void attempt_clear(struct attempt *attempt)
{
    trial_free(attempt->trial);
    char *texts[] = {attempt->folder, attempt->run, attempt->work, attempt->outputs[0], attempt->outputs[1]};
    for (size_t i = 0; i < G_N_ELEMENTS(texts); i++)
        g_free(texts[i]);
    g_free(attempt->stamps);
    place_outcome_clear(&attempt->outcome);
}

/* A lower bound is no measurement. */
static double value_of(struct figure figure)
{
    return figure.quality <= QUALITY_ESTIMATED ? figure.value : NAN;
}

static void take_measures(struct trial *trial, const struct profile *profile)
{
    const struct resources *resources = profile->resources;
    if (profile->facts.wall_ns >= 0)
        trial->measures[TRIAL_TIME] = profile->facts.wall_ns / 1e9;
    if (profile->facts.start_unix_ns > 0)
        trial->start_unix_s = (double)profile->facts.start_unix_ns / 1e9;
    double overhead_pct = facts_overhead_pct(&profile->facts, overhead_total_ns(&profile->facts.overhead));
    trial->overhead_pct = overhead_pct >= 0 ? overhead_pct : NAN;
    trial->measures[TRIAL_ENERGY] = value_of(resources->energy.total);
    trial->measures[TRIAL_CPU] = value_of(usage_figure(&resources->usage, USAGE_CPU)) / 1e9;
    trial->measures[TRIAL_MEMORY] = value_of(usage_figure(&resources->usage, USAGE_PEAK));
    for (guint i = 0; i < resources->counts.count; i++) {
        double count = value_of(counts_figure(&resources->counts, &resources->counts.whole, i));
        char digits[G_ASCII_DTOSTR_BUF_SIZE];
        named_texts_set(trial->counters, resources->counts.counters[i].name,
                        isfinite(count) ? g_ascii_dtostr(digits, sizeof digits, count) : "");
    }
    if (profile->facts.hosts->len > 0)
        named_texts_set(trial->place, "host", g_array_index(profile->facts.hosts, struct host, 0).name);
}

static char *why_it_failed(const struct attempt *attempt, const struct profile *profile)
{
    const struct place_outcome *outcome = &attempt->outcome;
    if (outcome->ending == PLACE_NOT_STARTED)
        return g_strdup_printf("it did not start: %s", outcome->reason ?: "no reason was given");
    int code = CLAMP(outcome->exit_code, 0, EXIT_CODE_COUNT - 1);
    if (!attempt->recipe->accepts_exit[code]) {
        g_autofree char *said = checks_last_line(attempt->outputs[1]);
        g_autofree char *signal =
            code > 128 && code <= 128 + 31 ? g_strdup_printf(" (%s)", strsignal(code - 128)) : NULL;
        return g_strdup_printf("exit status %d%s%s%s", code, signal ?: "", said ? ": " : "", said ?: "");
    }
    if (!profile || profile->facts.wall_ns < 0 || !profile->facts.has_exit_code)
        return g_strdup("its run does not say how long it took");
    return NULL;
}

static char *path_of_check(const struct attempt *attempt, guint index)
{
    const struct check *check = attempt->recipe->checks->pdata[index];
    return check->file ? g_build_filename(attempt->work, check->file, NULL) : NULL;
}

static void judge(const struct attempt *attempt, const struct profile *profile)
{
    struct trial *trial = attempt->trial;
    const struct recipe *recipe = attempt->recipe;
    if (attempt->outcome.ending == PLACE_TIMED_OUT) {
        g_autofree char *limit = words_duration(recipe->limit_s * 1e9);
        trial->status = TRIAL_TIMED_OUT;
        trial->reason = g_strdup_printf("it was ended at the time limit of %s", limit);
        trial->measures[TRIAL_TIME] = fmax(trial->measures[TRIAL_TIME], recipe->limit_s);
        return;
    }
    trial->exit_code = attempt->outcome.ending == PLACE_ENDED ? attempt->outcome.exit_code : -1;
    trial->reason = why_it_failed(attempt, profile);
    trial->status = trial->reason ? TRIAL_FAILED : TRIAL_OK;
    /* What an earlier trial left must not pass for this one's. */
    for (guint i = 0; trial->status == TRIAL_OK && i < recipe->checks->len; i++) {
        g_autofree char *path = path_of_check(attempt, i);
        if (path && files_stamp(path) == attempt->stamps[i]) {
            trial->status = TRIAL_INCORRECT;
            trial->reason = g_strdup_printf("it wrote no %s", ((const struct check *)recipe->checks->pdata[i])->file);
        }
    }
    if (trial->status == TRIAL_OK)
        checks_apply(recipe->checks, (const char *const *)attempt->outputs, attempt->work, trial);
    struct stat status;
    if (stat(attempt->outputs[0], &status) == 0 && status.st_size > 0 && status.st_size <= HASHED_OUTPUT_BYTES_MAX)
        trial->output_sha256 = files_hash(attempt->outputs[0], &(int64_t){0}, NULL);
}

static void add_paths(GPtrArray *paths, const struct runner *runner)
{
    for (guint i = 0; i < runner->description->paths->len; i++) {
        const char *path = ((const struct named_text *)runner->description->paths->pdata[i])->text;
        if (*path == '/' && g_file_test(path, G_FILE_TEST_EXISTS))
            g_ptr_array_add(paths, g_strdup(path));
    }
    for (guint i = 0; i < runner->experiment->files->len; i++) {
        const struct experiment_file *file = runner->experiment->files->pdata[i];
        if (!file->is_seen && !(file->role == FILE_INPUT && file->is_kept) && !(file->is_opened && file->is_folder) &&
            g_file_test(file->path, G_FILE_TEST_EXISTS))
            g_ptr_array_add(paths, g_strdup(file->path));
    }
    g_ptr_array_add(paths, NULL);
}

static void execute(const struct runner *runner, struct attempt *attempt)
{
    const struct recipe *recipe = attempt->recipe;
    const GPtrArray *variables = recipe->variant->environment;
    g_auto(GStrv) environment = g_new0(char *, variables->len + 1);
    bool takes_ours = false;
    for (guint i = 0; i < variables->len; i++) {
        const struct named_text *variable = variables->pdata[i];
        g_autofree char *value = placeholders_expand_variables(variable->text);
        takes_ours |= strcmp(value, variable->text) != 0;
        environment[i] = g_strconcat(variable->name, "=", value, NULL);
    }
    g_autoptr(GPtrArray) paths = g_ptr_array_new_with_free_func(g_free);
    add_paths(paths, runner);
    attempt->stamps = g_new0(uint64_t, recipe->checks->len);
    for (guint i = 0; i < recipe->checks->len; i++) {
        g_autofree char *path = path_of_check(attempt, i);
        attempt->stamps[i] = path ? files_stamp(path) : 0;
    }
    attempt->trial->start_unix_s = (double)g_get_real_time() / G_USEC_PER_SEC;
    place_run(runner->place,
              &(struct place_trial){.run_options = (char **)recipe->run_options->pdata,
                                    .command = recipe->variant->command,
                                    .environment = environment,
                                    .paths = (char **)paths->pdata,
                                    .directory = attempt->work,
                                    .folder = attempt->folder,
                                    .run = attempt->run,
                                    .out = attempt->outputs[0],
                                    .err = attempt->outputs[1],
                                    .limit_s = recipe->limit_s,
                                    .has_secrets = takes_ours,
                                    .keeps_going = runner->observer->keeps_going,
                                    .data = runner->observer->data},
              &attempt->outcome);
}

static bool make_folder(const struct runner *runner, struct attempt *attempt, GError **error)
{
    const char *root = runner->journal->folder;
    g_autofree char *number = g_path_get_basename(attempt->trial->folder);
    attempt->folder = g_build_filename(root, TRIALS_NAME, number, NULL);
    attempt->run = g_build_filename(attempt->folder, "run", NULL);
    attempt->outputs[0] = g_build_filename(attempt->folder, "stdout", NULL);
    attempt->outputs[1] = g_build_filename(attempt->folder, "stderr", NULL);
    bool has_own = runner->experiment->has_own_folders;
    attempt->work = has_own ? g_build_filename(attempt->folder, "work", NULL) : g_strdup(runner->description->base);
    if (!files_make_parents(root, files_below(root, attempt->folder), error))
        return false;
    if (g_file_test(attempt->folder, G_FILE_TEST_EXISTS))
        place_abandon(attempt->folder);
    files_remove(attempt->folder);
    return (mkdir(attempt->folder, 0777) == 0 && (!has_own || mkdir(attempt->work, 0777) == 0)) ||
           record_fail(error, attempt->folder);
}

/* On a full disk a program fails, or its output is cut, through no fault of its own. */
static bool has_room(const struct attempt *attempt, GError **error)
{
    g_autofree char *path = g_build_filename(attempt->folder, "room", NULL);
    g_autofree char *bytes = g_malloc0(SPARE_BYTES);
    g_autoptr(GError) fault = NULL;
    if (files_write(path, bytes, SPARE_BYTES, &fault)) {
        files_remove(path);
        return true;
    }
    g_set_error(error, fault->domain, fault->code, "%s%s", attempt->trial->folder, fault->message + strlen(path));
    return false;
}

static bool record(struct runner *runner, struct attempt *attempt, GError **error)
{
    struct trial *trial = attempt->trial;
    const struct place_outcome *outcome = &attempt->outcome;
    struct profile *profile = profile_read(attempt->run, &(struct profile_options){.function_limit = 1}, NULL);
    if (profile)
        take_measures(trial, profile);
    judge(attempt, profile);
    if (outcome->job)
        named_texts_set(trial->place, "job", outcome->job);
    if (outcome->nodes)
        named_texts_set(trial->place, "nodes", outcome->nodes);
    char waited[G_ASCII_DTOSTR_BUF_SIZE];
    if (outcome->job || place_has_image(runner->place))
        named_texts_set(trial->place, "waited_s", g_ascii_formatd(waited, sizeof waited, "%.1f", outcome->waited_s));
    bool is_recorded =
        (!profile || place_has_image(runner->place) || ledger_note_binaries(runner->ledger, profile, error)) &&
        journal_append(runner->journal, "trial", record_trial(trial), error);
    profile_free(profile);
    if (is_recorded) {
        g_ptr_array_add(runner->experiment->trials, g_steal_pointer(&attempt->trial));
        runner->observer->ended(runner->experiment, trial, runner->observer->data);
    }
    return is_recorded;
}

static bool run_attempt(struct runner *runner, struct attempt *attempt, GError **error)
{
    GPtrArray *laid = NULL;
    if (runner->experiment->has_own_folders &&
        !(laid = supplies_lay_out(runner->experiment, runner->journal->folder, attempt->recipe, attempt->work, error)))
        return false;
    guint variant = attempt->trial->variant;
    ledger_watch(runner->ledger, variant);
    execute(runner, attempt);
    runner->is_interrupted = attempt->outcome.ending == PLACE_INTERRUPTED;
    bool is_well = ledger_note_opened(runner->ledger, variant, attempt->outcome.ending == PLACE_ENDED, error) &&
                   ledger_note_written(runner->ledger, false, error);
    if (is_well && attempt->outcome.ending == PLACE_NOT_STARTED && runner->experiment->trials->len == 0) {
        g_set_error(error, G_SPAWN_ERROR, G_SPAWN_ERROR_FAILED, "%s: it did not start: %s",
                    attempt->recipe->variant->name, attempt->outcome.reason ?: "no reason was given");
        is_well = false;
    }
    is_well = is_well && (runner->is_interrupted || (has_room(attempt, error) && record(runner, attempt, error)));
    supplies_withdraw(laid);
    return is_well;
}

static bool run_step(struct runner *runner, struct step step, GError **error)
{
    const GPtrArray *trials = runner->experiment->trials;
    guint last = trials->len > 0 ? ((const struct trial *)trials->pdata[trials->len - 1])->number : 0;
    struct attempt attempt = {.recipe = runner->description->recipes->pdata[step.variant],
                              .trial = trial_new(runner->experiment, last + 1)};
    attempt.trial->variant = step.variant;
    attempt.trial->round = step.round;
    attempt.trial->is_warmup = step.is_warmup;
    attempt.trial->sitting = runner->experiment->sittings;
    runner->observer->begins(runner->experiment, step, runner->observer->data);
    bool has_folder = make_folder(runner, &attempt, error);
    bool is_well = has_folder && run_attempt(runner, &attempt, error);
    if (has_folder && attempt.trial)
        files_remove(attempt.folder);
    attempt_clear(&attempt);
    return is_well;
}

static bool run_sitting(struct runner *runner, GError **error)
{
    struct experiment *experiment = runner->experiment;
    struct step step = schedule_next(experiment);
    if (step.stop == STOP_NOT_YET) {
        experiment->sittings++;
        experiment->is_finished = false;
        json_t *sitting = json_pack("{si sI ss}", "number", experiment->sittings, "start_unix_s",
                                    (json_int_t)(g_get_real_time() / G_USEC_PER_SEC), "sonde_version", SONDE_VERSION);
        if (!journal_append(runner->journal, "sitting", sitting, error) ||
            !ledger_note_written(runner->ledger, true, error))
            return false;
    }
    for (int64_t summed_us = g_get_monotonic_time(); step.stop == STOP_NOT_YET; step = schedule_next(experiment)) {
        if (runner->is_interrupted || !runner->observer->keeps_going(PLACE_WAITING, runner->observer->data))
            return true;
        if (g_get_monotonic_time() - summed_us > SUMMARY_PERIOD_US && summary_write_database(experiment, NULL))
            summed_us = g_get_monotonic_time();
        if (!run_step(runner, step, error))
            return false;
    }
    if (!experiment->is_finished &&
        !journal_append(runner->journal, "finished", json_string(stop_names[step.stop]), error))
        return false;
    experiment->is_finished = true;
    return true;
}

bool runner_run(struct journal *journal, const struct description *description, struct place *place,
                const struct runner_observer *observer, GError **error)
{
    struct ledger *ledger = ledger_new(journal, description->base);
    struct runner runner = {journal, journal->experiment, description, place, observer, ledger, false};
    bool is_well = run_sitting(&runner, error);
    ledger_free(ledger);
    return summary_write_database(journal->experiment, is_well ? error : NULL) && is_well;
}
