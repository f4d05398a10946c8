/* sonde top: the live view of a growing run. */
#include "cli/cli.h"
#include "cli/dividing.h"
#include "cli/reading.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/signalfd.h>
#include <termios.h>
#include <unistd.h>

#define ENTER_SCREEN "\033[?1049h\033[?25l"
#define LEAVE_SCREEN "\033[?25h\033[?1049l"
#define GO_HOME "\033[H"
#define CLEAR_LINE "\033[K"
#define CLEAR_BELOW "\033[J"

enum {
    REFRESH_MS = 1000,
    REST_FACTOR = 4, /* reading a large run again takes at most a fifth of the time */
};

struct screen {
    struct termios saved_modes;
    bool has_keys;
    sigset_t saved_mask;
    int signal_fd;
};

/* Signals are read rather than handled, so that the terminal is restored on one path, whatever ends the view. */
static bool screen_enter(struct screen *screen)
{
    static const int watched[] = {SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGTSTP, SIGWINCH};
    sigset_t signals;
    sigemptyset(&signals);
    for (size_t i = 0; i < G_N_ELEMENTS(watched); i++)
        sigaddset(&signals, watched[i]);
    screen->signal_fd = signalfd(-1, &signals, SFD_CLOEXEC);
    if (screen->signal_fd < 0)
        return false;
    sigprocmask(SIG_BLOCK, &signals, &screen->saved_mask);
    screen->has_keys = tcgetattr(STDIN_FILENO, &screen->saved_modes) == 0;
    if (screen->has_keys) {
        struct termios modes = screen->saved_modes;
        modes.c_lflag &= ~(tcflag_t)(ICANON | ECHO);
        modes.c_cc[VMIN] = 1;
        modes.c_cc[VTIME] = 0;
        tcsetattr(STDIN_FILENO, TCSANOW, &modes);
    }
    fputs(ENTER_SCREEN, stdout);
    return true;
}

static void screen_leave(struct screen *screen)
{
    if (screen->signal_fd < 0)
        return;
    fputs(LEAVE_SCREEN, stdout);
    fflush(stdout);
    if (screen->has_keys)
        tcsetattr(STDIN_FILENO, TCSANOW, &screen->saved_modes);
    close(screen->signal_fd);
    screen->signal_fd = -1;
    sigprocmask(SIG_SETMASK, &screen->saved_mask, NULL);
}

static bool goes_on_after_signal(struct screen *screen)
{
    struct signalfd_siginfo info;
    if (read(screen->signal_fd, &info, sizeof info) != sizeof info)
        return false;
    if (info.ssi_signo != SIGTSTP)
        return info.ssi_signo == SIGWINCH;
    screen_leave(screen);
    raise(SIGTSTP);
    return screen_enter(screen);
}

/* Waits until it is time to draw again. False if the user has had enough. */
static bool screen_wait(struct screen *screen, int64_t reading_ms)
{
    struct pollfd sources[] = {{screen->signal_fd, POLLIN, 0}, {screen->has_keys ? STDIN_FILENO : -1, POLLIN, 0}};
    if (poll(sources, G_N_ELEMENTS(sources), (int)CLAMP(REST_FACTOR * reading_ms, REFRESH_MS, G_MAXINT)) < 0)
        return errno == EINTR;
    if (sources[0].revents)
        return goes_on_after_signal(screen);
    if (!sources[1].revents)
        return true;
    char keys[64];
    ssize_t count = read(STDIN_FILENO, keys, sizeof keys);
    return count > 0 && !memchr(keys, 'q', (size_t)count) && !memchr(keys, 'Q', (size_t)count);
}

/* The caller frees it. It leaves one line of the terminal free. */
static char *view_of(const struct explanation *explanation)
{
    GString *text = g_string_new(NULL);
    struct style style = terminal_style(STDOUT_FILENO);
    render_live(text, explanation, &style, terminal_height(STDOUT_FILENO) - 1);
    return g_string_free(text, FALSE);
}

static bool draw(const struct explanation *explanation)
{
    g_autofree char *text = view_of(explanation);
    g_auto(GStrv) lines = g_strsplit(text, "\n", -1);
    g_autofree char *cleared = g_strjoinv("\n" CLEAR_LINE, lines);
    printf(GO_HOME CLEAR_LINE "%sq quits" CLEAR_BELOW, cleared);
    return fflush(stdout) == 0;
}

/* Returns the last explanation that could be read, in place of EXPLANATION. */
static struct explanation *watch(struct explanation *explanation, const char *run,
                                 const struct explanation_options *options)
{
    struct screen screen;
    if (!screen_enter(&screen))
        return explanation;
    for (int64_t reading_ms = 0;
         explanation->profile->facts.is_running && draw(explanation) && screen_wait(&screen, reading_ms);) {
        int64_t start_us = g_get_monotonic_time();
        struct explanation *newer = explanation_read(run, options, NULL);
        reading_ms = (g_get_monotonic_time() - start_us) / 1000;
        if (!newer)
            break;
        explanation_free(explanation);
        explanation = newer;
    }
    screen_leave(&screen);
    return explanation;
}

int command_top(int argc, char **argv)
{
    static const struct usage_text text = {
        "Shows a growing run once a second, until it ends or q is pressed: by default the newest in this folder.",
        "Examples:\n  sonde top --once\n  sonde run -o my-run -- ./app &\n  sonde top my-run",
    };
    g_autofree char *run = NULL;
    g_auto(GStrv) folds = NULL;
    gboolean once = FALSE;
    const GOptionEntry entries[] = {
        {"once", 0, 0, G_OPTION_ARG_NONE, &once, "Print once and exit, as when the output is no terminal", NULL},
        FOLD_OPTION((void *)&folds),
        dividing_alone_option,
        dividing_verbose_option,
        {0},
    };
    int status = reading_parse(argc, argv, entries, text, &run);
    if (status == 0)
        status = reading_choose_run("top", &run) ?: reading_resolve_variant(&run);
    if (status != 0)
        return status;

    const struct explanation_options options = {.profile = {.timeline = true, .folds = (const char *const *)folds}};
    if (!dividing_begin((const char *[]){run, NULL}, &options.profile, false))
        return 0;
    struct explanation *explanation = reading_explain(run, &options);
    dividing_end();
    if (!explanation)
        return EXIT_UNREADABLE;
    if (!once && explanation->profile->facts.is_running && isatty(STDOUT_FILENO) &&
        g_strcmp0(g_getenv("TERM"), "dumb") != 0)
        explanation = watch(explanation, run, &options);
    /* The last view stays on the ordinary screen. */
    g_autofree char *view = view_of(explanation);
    fputs(view, stdout);
    explanation_free(explanation);
    return output_flush(stdout, "standard output");
}
