#include "cli/slowing.h"

#include "cli/cli.h"
#include "cli/reading.h"
#include "host/child.h"
#include "host/quantity.h"
#include "parallel/efficiency.h"
#include "render/words.h"

#include <errno.h>
#include <glib/gstdio.h>
#include <math.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    CHANGES_MAX = 1000,
};

static GArray *parse_list(const char *option, const char *list, enum dimension dimension, GError **error)
{
    g_auto(GStrv) items = g_strsplit(list ?: "off", ",", -1);
    g_autoptr(GArray) values = g_array_new(FALSE, FALSE, sizeof(double));
    for (guint i = 0; i == 0 || items[i] != NULL; i++) {
        const char *item = items[i] != NULL ? g_strstrip(items[i]) : "";
        double value = 0;
        if (g_ascii_strcasecmp(item, "off") != 0 && !quantity_parse(item, dimension, &value, error)) {
            g_prefix_error(error, "%s %s: ", option, item);
            return NULL;
        }
        g_array_append_val(values, value);
    }
    return g_steal_pointer(&values);
}

GArray *slowing_parse(const char *latencies, const char *bandwidths, bool between_hosts, GError **error)
{
    g_autoptr(GArray) times = parse_list("--add-latency", latencies, DIMENSION_TIME, error);
    g_autoptr(GArray) caps = times ? parse_list("--max-bandwidth", bandwidths, DIMENSION_BANDWIDTH, error) : NULL;
    if (caps == NULL)
        return NULL;
    const char *mistake = (double)times->len * caps->len > CHANGES_MAX ? "a sweep has at most 1,000 points"
                          : between_hosts && !latencies && !bandwidths
                              ? "--between-hosts needs --add-latency or --max-bandwidth"
                              : NULL;
    if (mistake != NULL) {
        g_set_error_literal(error, G_OPTION_ERROR, G_OPTION_ERROR_BAD_VALUE, mistake);
        return NULL;
    }
    GArray *changes = g_array_new(FALSE, FALSE, sizeof(struct network_change));
    for (guint i = 0; i < times->len * caps->len; i++) {
        struct network_change change = {g_array_index(times, double, i % times->len),
                                        g_array_index(caps, double, i / times->len), between_hosts};
        g_array_append_val(changes, change);
    }
    return changes;
}

static char *quantity_word(double value, const char *unit)
{
    char number[G_ASCII_DTOSTR_BUF_SIZE];
    return value > 0 ? g_strconcat(g_ascii_dtostr(number, sizeof number, value), unit, NULL) : g_strdup("off");
}

static void output_to_stderr(gpointer unused)
{
    (void)unused;
    dup2(STDERR_FILENO, STDOUT_FILENO);
}

/* Later options override earlier ones. */
static int spawn(const struct slowed_command *command, struct network_change change, const char *folder)
{
    g_autoptr(GError) error = NULL;
    g_autofree char *program = g_file_read_link("/proc/self/exe", NULL);
    g_autofree char *latency = quantity_word(change.added_latency_s, "s");
    g_autofree char *bandwidth = quantity_word(change.max_bandwidth, "B/s");
    char **const lists[] = {
        (char *[]){program ?: "sonde", "run", NULL},
        (char **)command->options,
        (char *[]){"--add-latency", latency, "--max-bandwidth", bandwidth, NULL},
        (char *[]){change.between_hosts ? "--between-hosts" : NULL, NULL},
        (char *[]){"--quiet", "-o", (char *)folder, "--", NULL},
        (char **)command->command,
    };
    g_auto(GStrv) words = child_join_words(lists, G_N_ELEMENTS(lists));
    int wait_status;
    GSpawnFlags flags =
        G_SPAWN_SEARCH_PATH | G_SPAWN_LEAVE_DESCRIPTORS_OPEN | (command->is_apart ? 0 : G_SPAWN_CHILD_INHERITS_STDIN);
    if (!g_spawn_sync(command->directory, words, NULL, flags, command->is_apart ? output_to_stderr : NULL, NULL, NULL,
                      NULL, &wait_status, &error))
        return cli_fail(EXIT_RUN_FAILED, "%s", error->message);
    return WIFSIGNALED(wait_status) ? 128 + WTERMSIG(wait_status) : WEXITSTATUS(wait_status);
}

static double mpi_time_s(const struct mpi_profile *mpi)
{
    double time_ns = 0;
    for (guint first = 0; mpi != NULL && first < mpi->ranks->len;) {
        struct world_load load = world_load_at(mpi, first);
        time_ns += load.elapsed_ns;
        first += load.count;
    }
    return time_ns > 0 ? time_ns * 1e-9 : NAN;
}

struct slowed_outcome slowing_run(const struct slowed_command *command, struct network_change change,
                                  const char *folder)
{
    struct slowed_outcome outcome = {spawn(command, change, folder), NAN, NAN, 0, false};
    struct explanation *explanation =
        explanation_read(folder, &(struct explanation_options){.profile.function_limit = 1}, NULL);
    if (explanation == NULL)
        return outcome;
    const struct facts *facts = &explanation->profile->facts;
    outcome.wall_s = facts->wall_ns >= 0 ? facts->wall_ns * 1e-9 : NAN;
    outcome.mpi_s = facts->is_complete ? mpi_time_s(explanation->mpi) : NAN;
    outcome.ranks = explanation->mpi != NULL ? explanation->mpi->ranks->len : 0;
    outcome.is_as_asked = !network_change_is_any(change) || injected_is_everywhere(&facts->injected);
    g_auto(GStrv) warnings = injected_warnings(&facts->injected, facts->is_whole);
    for (char **warning = warnings; *warning != NULL; warning++)
        cli_fail(0, "warning: %s", *warning);
    explanation_free(explanation);
    return outcome;
}

static char *describe(double value, enum dimension dimension)
{
    return isfinite(value) && value > 0 ? quantity_format(value, dimension) : g_strdup("-");
}

static void add_line(GString *table, struct network_change change, struct slowed_outcome outcome, double first_s,
                     const char *run)
{
    g_autofree char *latency = describe(change.added_latency_s, DIMENSION_TIME);
    g_autofree char *bandwidth = describe(change.max_bandwidth, DIMENSION_BANDWIDTH);
    g_autofree char *wall = describe(outcome.wall_s, DIMENSION_TIME), *mpi = describe(outcome.mpi_s, DIMENSION_TIME);
    g_autofree char *ratio = describe(outcome.mpi_s / first_s, DIMENSION_FACTOR), *name = words_printable(run);
    const char *remark = outcome.status != 0 ? "  (failed)" : outcome.is_as_asked ? "" : "  (not slowed)";
    g_string_append_printf(table, "%13s  %13s  %9s  %16s  %9s  %s%s\n", latency, bandwidth, wall, mpi, ratio, name,
                           remark);
}

int slowing_sweep(const struct slowed_command *command, const GArray *changes, const char *folder, bool is_quiet)
{
    g_autoptr(GDir) listing = g_mkdir_with_parents(folder, 0777) == 0 ? g_dir_open(folder, 0, NULL) : NULL;
    if (listing == NULL || g_dir_read_name(listing) != NULL)
        return cli_fail(EXIT_RUN_FAILED, "%s: %s; name another folder with -o", folder,
                        listing == NULL ? g_strerror(errno) : "the folder is not empty");
    g_autoptr(GString) table =
        g_string_new("added latency  max bandwidth       wall  Init to Finalize  vs. first  run\n");
    struct slowed_outcome outcome = {0};
    double first_s = NAN;
    for (guint i = 0; i < changes->len && outcome.status == 0; i++) {
        struct network_change change = g_array_index(changes, struct network_change, i);
        g_autofree char *run = g_strdup_printf("%s/%u", folder, i + 1);
        outcome = slowing_run(command, change, run);
        first_s = i == 0 ? outcome.mpi_s : first_s;
        add_line(table, change, outcome, first_s, run);
    }
    if (!is_quiet)
        fprintf(stderr, "%sEach time is that of a single run. `sonde report RUN` explains one.\n", table->str);
    return outcome.status;
}
