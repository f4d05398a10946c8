/* Running an experiment in front of somebody: progress, and signals. */
#include "cli/experimenting.h"

#include "cli/cli.h"
#include "experiment/summary.h"
#include "host/child.h"
#include "render/words.h"

#include <math.h>
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

static volatile sig_atomic_t ending_signal;

struct progress {
    bool is_quiet, is_live; /* live: one line on a terminal, which is written over */
    char *step;
    int64_t start_us, shown_s;
    int width;
};

static void note_signal(int number)
{
    if (number != SIGXFSZ && number != SIGPIPE)
        ending_signal = number;
}

/* What is ignored stays so, as under nohup. Unlike ignoring, a handler is not handed on to the trials. */
static void catch_signals(bool catches)
{
    static const int numbers[] = {SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGXFSZ, SIGPIPE};
    for (size_t i = 0; i < G_N_ELEMENTS(numbers); i++) {
        struct sigaction old;
        if (sigaction(numbers[i], NULL, &old) == 0 && old.sa_handler != SIG_IGN)
            sigaction(numbers[i],
                      &(struct sigaction){.sa_handler = catches ? note_signal : SIG_DFL, .sa_flags = SA_RESTART}, NULL);
    }
}

static void show_line(const struct progress *progress, const char *text, bool stays)
{
    g_autofree char *printable = words_printable(text);
    g_autofree char *fitted = words_fitted(printable, stays ? G_MAXINT : progress->width - 1);
    if (!progress->is_quiet && (progress->is_live || stays))
        fprintf(stderr, "%s%s%s", progress->is_live ? "\r\033[K" : "", fitted, stays ? "\n" : "");
}

static void begin_step(const struct experiment *experiment, struct step step, void *data)
{
    struct progress *progress = data;
    const struct repeats *repeats = &experiment->repeats;
    const struct variant *variant = experiment->variants->pdata[step.variant];
    g_autoptr(GArray) times = experiment_values(experiment, step.variant, TRIAL_TIME);
    double width = interval_width_fraction(interval_of_mean(series_of(times)));
    g_autofree char *known =
        progress->is_live && width < 10 ? g_strdup_printf(", so far within %.1f%%", 100 * width) : NULL;
    g_free(progress->step);
    progress->step =
        step.is_warmup ? g_strdup_printf("%s: warm-up", variant->name)
                       : g_strdup_printf("%s: run %u of %s%u%s", variant->name, step.round + 1,
                                         repeats->least < repeats->most ? "at most " : "", repeats->most, known ?: "");
    progress->start_us = g_get_monotonic_time();
    progress->shown_s = -1;
}

/* It writes once a second, so as not to disturb what is measured. */
static bool keep_going(enum place_phase phase, void *data)
{
    struct progress *progress = data;
    int64_t elapsed_s = (g_get_monotonic_time() - progress->start_us) / G_USEC_PER_SEC;
    if (progress->is_live && progress->step && elapsed_s != progress->shown_s) {
        g_autofree char *line =
            g_strdup_printf("%s (%s%" G_GINT64_FORMAT " s)", progress->step,
                            phase == PLACE_WAITING && elapsed_s > 0 ? "waiting to start, " : "", elapsed_s);
        progress->shown_s = elapsed_s;
        show_line(progress, line, false);
    }
    return ending_signal == 0;
}

static void end_step(const struct experiment *experiment G_GNUC_UNUSED, const struct trial *trial, void *data)
{
    struct progress *progress = data;
    g_autofree char *time = trial->status == TRIAL_OK ? words_duration(trial->measures[TRIAL_TIME] * 1e9) : NULL;
    g_autofree char *line =
        time ? g_strdup_printf("%s: %s", progress->step, time)
             : g_strdup_printf("%s: %s: %s", progress->step, trial_status_names[trial->status], trial->reason);
    show_line(progress, line, !progress->is_live || !time);
    g_clear_pointer(&progress->step, g_free);
}

static void announce(const struct progress *progress, const struct experiment *experiment)
{
    g_autofree char *trials = words_counted(experiment->trials->len, "trial", "trials");
    if (progress->is_quiet)
        return;
    if (experiment->trials->len == 0)
        cli_fail(0, "the experiment is in %s", experiment->folder);
    else if (schedule_next(experiment).stop == STOP_NOT_YET)
        cli_fail(0, "resuming %s after %s", experiment->folder, trials);
    else
        cli_fail(0, "%s is finished, so nothing is run; to measure anew, name another folder with -o",
                 experiment->folder);
}

struct journal *experimenting_run(const struct description *description, const char *folder, struct place *place,
                                  bool is_quiet)
{
    struct progress progress = {.is_quiet = is_quiet,
                                .is_live = isatty(STDERR_FILENO) && g_strcmp0(g_getenv("TERM"), "dumb") != 0,
                                .width = terminal_style(STDERR_FILENO).width};
    g_autoptr(GError) error = NULL;
    catch_signals(true);
    struct journal *journal = journal_open(description, folder, &error);
    if (journal) {
        announce(&progress, journal->experiment);
        runner_run(journal, description, place, &(struct runner_observer){begin_step, keep_going, end_step, &progress},
                   &error);
        show_line(&progress, "", false);
        g_free(progress.step);
    }
    guint kept = journal ? journal->experiment->trials->len : 0;
    g_autofree char *trials = words_counted(kept, "finished trial is", "finished trials are");
    bool is_interrupted = journal && !error && !journal->experiment->is_finished;
    if (error && kept > 0)
        cli_fail(0, "%s; %s kept, and the same command goes on from there", error->message, trials);
    else if (error)
        experimenting_fail(error);
    else if (is_interrupted)
        cli_fail(0, "interrupted: %s kept in %s, and the same command goes on from there", trials, folder);
    if (error || is_interrupted)
        g_clear_pointer(&journal, journal_close);
    catch_signals(false);
    if (is_interrupted)
        child_imitate(W_EXITCODE(0, ending_signal));
    return journal;
}
