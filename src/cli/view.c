/* sonde view: serves the viewer, or writes it as one offline file. */
#include "cli/cli.h"
#include "cli/dividing.h"
#include "cli/reading.h"
#include "host/quantity.h"
#include "query/report.h"
#include "render/words.h"
#include "server/http.h"
#include "server/offline.h"
#include "server/sources.h"

#include <errno.h>
#include <malloc.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    BAR_COLUMNS = 30,
    REDRAW_US = 100 * 1000,
    LEAST_REFRESH_US = 2 * 1000 * 1000,
    REST_FACTOR = 4, /* reading a growing run again takes at most a fifth of the time */
    DEFAULT_HTML_BYTES = 10 * 1000 * 1000,
};

struct request {
    char **runs, **sources, **plugins;
    char *html, *most_size, *port;
    gboolean only_indexes;
    uint16_t port_number;
    double most_bytes;
};

struct progress {
    const char *run;
    int64_t shown_us;
    bool is_shown;
};

static int parse(int argc, char **argv, struct request *request)
{
    static const struct usage_text text = {
        "Shows runs in a browser: by default the newest in this folder.\n"
        "An experiment opens with its variants compared, its scaling curves, and a typical run of each variant.",
        "Examples:\n"
        "  sonde view\n"
        "  sonde view before after --source ~/src/app\n"
        "  sonde view my-experiment\n"
        "  sonde view my-run --html my-run.html",
    };
    const GOptionEntry entries[] = {
        {"port", 0, 0, G_OPTION_ARG_FILENAME, (void *)&request->port, "Listen on this port; by default on a free one",
         "N"},
        {"source", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, (void *)&request->sources,
         "Show source files from under FOLDER, by default this one; repeatable", "FOLDER"},
        {"plugin", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, (void *)&request->plugins, "Add a view of your own; repeatable",
         "FILE.js"},
        {"html", 0, 0, G_OPTION_ARG_FILENAME, (void *)&request->html, "Write one file that needs no server", "FILE"},
        {"max-size", 0, 0, G_OPTION_ARG_FILENAME, (void *)&request->most_size,
         "The most that this file may take; 10MB by default", "SIZE"},
        {"index", 0, 0, G_OPTION_ARG_NONE, &request->only_indexes, "Only index traces, for a later view", NULL},
        dividing_alone_option,
        dividing_force_option,
        dividing_verbose_option,
        {0},
    };
    int status = reading_parse_operands(argc, argv, entries, text, "[RUN...]", &request->runs);
    if (status != 0)
        return status;
    guint64 port = 0;
    g_autoptr(GError) error = NULL;
    if (request->port && !g_ascii_string_to_unsigned(request->port, 10, 0, UINT16_MAX, &port, NULL))
        return cli_fail(EXIT_USAGE, "--port %s: not a port; give a number up to 65535", request->port);
    request->port_number = (uint16_t)port;
    if (request->most_size && !quantity_parse(request->most_size, DIMENSION_SIZE, &request->most_bytes, &error))
        return cli_fail(EXIT_USAGE, "--max-size %s: %s", request->most_size, error->message);
    if (request->html ? request->port != NULL : request->most_size != NULL)
        return cli_fail(EXIT_USAGE, "view: --port is for the server, and --max-size for --html; leave one out");
    if (request->only_indexes && (request->html || request->port))
        return cli_fail(EXIT_USAGE, "view: --index shows nothing; leave out --html and --port, or leave it out");
    if (request->runs)
        return 0;
    request->runs = g_new0(char *, 2);
    return reading_choose_run("view", request->runs);
}

/* A whole home folder is too much to allow unasked, and an offline file is passed on to others. */
static bool allows_this_folder(const struct request *request)
{
    g_autofree char *here = realpath(".", NULL), *home = realpath(g_get_home_dir(), NULL);
    g_autofree char *below_here = here ? g_build_path("/", here, "/", NULL) : NULL;
    g_autofree char *below_home = g_build_path("/", home ?: "", "/", NULL);
    return !request->html && here && !g_str_has_prefix(below_home, below_here);
}

static int take_files(const struct request *request, struct site *site)
{
    const char *const usual[] = {allows_this_folder(request) ? "." : NULL, NULL};
    g_autoptr(GError) error = NULL;
    site->source_roots = source_roots_new(request->sources ? (const char *const *)request->sources : usual, &error);
    if (error)
        return cli_fail(EXIT_UNREADABLE, "--source %s", error->message);
    for (char **plugin = request->plugins; plugin && *plugin; plugin++) {
        g_autofree char *script = NULL;
        gsize size = 0;
        if (!g_file_get_contents(*plugin, &script, &size, &error))
            return cli_fail(EXIT_UNREADABLE, "--plugin: %s", error->message);
        if (!g_utf8_validate(script, (gssize)size, NULL))
            return cli_fail(EXIT_UNREADABLE, "--plugin %s: not UTF-8 text, as a JavaScript module must be", *plugin);
        g_ptr_array_add(site->plugins, *plugin);
    }
    return 0;
}

static sigset_t ending_signals(void)
{
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGINT);
    sigaddset(&signals, SIGTERM);
    return signals;
}

static bool goes_on(void *data, double fraction)
{
    (void)data, (void)fraction;
    sigset_t pending;
    sigpending(&pending);
    return !sigismember(&pending, SIGINT) && !sigismember(&pending, SIGTERM);
}

static bool show_progress(void *data, double fraction)
{
    struct progress *progress = data;
    int64_t now_us = g_get_monotonic_time();
    bool is_terminal = isatty(STDERR_FILENO);
    if (now_us - progress->shown_us < REDRAW_US || (progress->is_shown && !is_terminal))
        return goes_on(NULL, fraction);
    g_autofree char *name = words_printable(progress->run);
    g_autofree char *short_name = words_fitted(name, 28),
                    *bar = g_strnfill((gsize)(CLAMP(fraction, 0, 1) * BAR_COLUMNS), '#');
    if (is_terminal)
        fprintf(stderr, "\rIndexing %s [%-*s] %3.0f%%", short_name, BAR_COLUMNS, bar, 100 * fraction);
    else
        fprintf(stderr, "Indexing %s\n", name);
    progress->shown_us = now_us;
    progress->is_shown = true;
    return true;
}

/* A signal is held back until the half-written index has been removed. */
static int open_runs(const struct request *request, struct site *site)
{
    const sigset_t signals = ending_signals();
    g_autoptr(GError) error = NULL;
    for (char **operand = request->runs; *operand; operand++)
        if (!lineup_add(site->lineup, *operand, &error))
            return cli_fail(error->domain == G_OPTION_ERROR ? EXIT_USAGE : EXIT_UNREADABLE, "%s", error->message);
    for (guint i = 0; i < lineup_count(site->lineup); i++) {
        const char *run = lineup_run(site->lineup, i);
        struct progress progress = {run, g_get_monotonic_time(), false};
        pthread_sigmask(SIG_BLOCK, &signals, NULL);
        struct subject *subject = subject_open(run, show_progress, &progress, &error);
        if (progress.is_shown && isatty(STDERR_FILENO))
            fputs("\r\033[K", stderr);
        pthread_sigmask(SIG_UNBLOCK, &signals, NULL);
        if (!subject)
            return reading_fail(error);
        g_ptr_array_add(site->subjects, subject);
    }
    dividing_end();
    return 0;
}

static int index_runs(const struct request *request, struct site *site)
{
    int status = open_runs(request, site);
    for (guint i = 0; status == 0 && i < site->subjects->len; i++) {
        struct subject_state state = subject_state(site->subjects->pdata[i]);
        g_autofree char *name = words_printable(subject_name(site->subjects->pdata[i]));
        printf("%s %s\n", name,
               !state.is_traced   ? "has no trace, and needs no index."
               : state.is_running ? "is still running, so its index is not kept."
                                  : "is indexed.");
    }
    return status ?: output_flush(stdout, "standard output");
}

static int write_offline(const struct request *request, const struct site *site)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(GPtrArray) omitted = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GString) page = offline_page(site, (size_t)MIN(request->most_bytes, 1e12), omitted, &error);
    if (page && strcmp(request->html, "-") == 0) {
        fputs(page->str, stdout);
        return output_flush(stdout, "standard output");
    }
    if (g_file_test(request->html, G_FILE_TEST_EXISTS) && !g_file_test(request->html, G_FILE_TEST_IS_REGULAR))
        return cli_fail(EXIT_UNREADABLE, "--html %s: not a regular file; - writes to standard output", request->html);
    g_autofree char *folder = g_path_get_dirname(request->html);
    if (access(folder, W_OK | X_OK) != 0)
        return cli_fail(EXIT_UNREADABLE, "--html %s: cannot write in %s: %s", request->html, folder, g_strerror(errno));
    if (!page || !g_file_set_contents(request->html, page->str, (gssize)page->len, &error))
        return cli_fail(EXIT_UNREADABLE, "--html %s: %s", request->html, error->message);
    g_autofree char *name = words_printable(request->html), *size = words_bytes((double)page->len);
    printf("Wrote %s, %s. It leaves out:\n", name, size);
    for (guint i = 0; i < omitted->len; i++) {
        g_autofree char *sentence = words_printable(omitted->pdata[i]);
        printf("  - %s\n", sentence);
    }
    return output_flush(stdout, "standard output");
}

static int print_address(const struct http *http, const struct site *site)
{
    unsigned port = http_port(http);
    printf("Open http://127.0.0.1:%u/%s/\n", port, http_token(http));
    printf("From another machine, first: ssh -N -C -L %u:127.0.0.1:%u %s@%s\n", port, port, g_get_user_name(),
           g_get_host_name());
    for (guint i = 0; i < site->source_roots->len; i++) {
        g_autofree char *root = words_printable(site->source_roots->pdata[i]);
        printf("Source files are shown from %s\n", root);
    }
    puts("Whoever has the address can read the run. Ctrl-C ends the server.");
    return output_flush(stdout, "standard output");
}

/* Reads growing runs again until a signal comes. A second one ends the process at once, even within a long answer. */
static void follow(const struct site *site, const sigset_t *signals)
{
    for (int64_t rest_us = LEAST_REFRESH_US;
         sigtimedwait(signals, NULL, &(struct timespec){rest_us / G_USEC_PER_SEC, rest_us % G_USEC_PER_SEC * 1000}) <
         0;) {
        int64_t start_us = g_get_monotonic_time();
        for (guint i = 0; i < site->subjects->len; i++) {
            subject_refresh(site->subjects->pdata[i], goes_on, NULL);
            lineup_revise(site->lineup, i, subject_state(site->subjects->pdata[i]).revision);
        }
        rest_us = MAX(LEAST_REFRESH_US, REST_FACTOR * (g_get_monotonic_time() - start_us));
    }
    pthread_sigmask(SIG_UNBLOCK, signals, NULL);
}

static int serve(const struct request *request, struct site *site)
{
    g_autoptr(GError) error = NULL;
    struct http *http = http_listen(request->port_number, &error);
    if (!http)
        return cli_fail(EXIT_UNREADABLE, "%s", error->message);
    int status = open_runs(request, site);
    const sigset_t signals = ending_signals();
    pthread_sigmask(SIG_BLOCK, &signals, NULL);
    if (status == 0)
        status = http_start(http, site, &error) ? print_address(http, site)
                                                : cli_fail(EXIT_UNREADABLE, "%s", error->message);
    if (status == 0)
        follow(site, &signals);
    http_stop(http);
    return status;
}

static int show(const struct request *request, struct site *site)
{
    const struct explanation_options options = report_options();
    if (!dividing_begin((const char *const *)request->runs, &options.profile, true))
        return 0;
    int status = request->only_indexes ? index_runs(request, site)
                 : request->html       ? open_runs(request, site) ?: write_offline(request, site)
                                       : serve(request, site);
    dividing_end();
    return status;
}

int command_view(int argc, char **argv)
{
    mallopt(M_ARENA_MAX, 4); /* each connection has a thread, which would keep its largest answer's memory */
    struct request request = {.most_bytes = DEFAULT_HTML_BYTES};
    struct site site = {g_ptr_array_new_with_free_func((GDestroyNotify)subject_close), NULL, g_ptr_array_new(),
                        lineup_new()};
    int status = parse(argc, argv, &request) ?: take_files(&request, &site);
    if (status == 0)
        status = show(&request, &site);
    g_ptr_array_unref(site.subjects);
    g_ptr_array_unref(site.plugins);
    lineup_free(site.lineup);
    g_clear_pointer(&site.source_roots, g_ptr_array_unref);
    g_strfreev(request.runs);
    g_strfreev(request.sources);
    g_strfreev(request.plugins);
    g_free(request.html);
    g_free(request.most_size);
    g_free(request.port);
    return status;
}
