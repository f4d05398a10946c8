#include "cli/question.h"

#include "cli/cli.h"
#include "cli/reading.h"

#include <math.h>
#include <string.h>

enum {
    POINTS_MAX = 1000000,
    MAP_POINTS_MAX = 1000,
    RANKS_PER_HOST_MAX = 1 << 20,
};

/* As they were typed. */
struct words {
    char **runs, **speedups, **machines, **algorithms, **sweeps, **ranges;
    char *latency, *bandwidth, *placement, *ranks_per_host, *points, *weights, *world, *kernel, *launcher;
    gboolean between_hosts, is_ideal, contends, ignores_unmatched, wants_json, verifies, is_trusted;
};

#define TEXT(name, field, help, argument)                                        \
    {                                                                            \
        name, 0, 0, G_OPTION_ARG_FILENAME, (void *)&words->field, help, argument \
    }
#define LIST(name, field, help, argument)                                              \
    {                                                                                  \
        name, 0, 0, G_OPTION_ARG_FILENAME_ARRAY, (void *)&words->field, help, argument \
    }
#define FLAG(name, field, help)                                  \
    {                                                            \
        name, 0, 0, G_OPTION_ARG_NONE, &words->field, help, NULL \
    }

static int read_words(struct words *words, int argc, char **argv)
{
    const GOptionEntry entries[] = {
        TEXT("add-latency", latency, "Add T to each message, such as 20us", "T"),
        TEXT("max-bandwidth", bandwidth, "Cap what each rank sends, such as 100MB/s or 200Gbit/s", "B"),
        FLAG("between-hosts", between_hosts, "Change only the links between hosts"),
        LIST("cpu-speedup", speedups, "Compute X times as fast, or only in some functions; repeatable", "[PATTERN=]X"),
        FLAG("ideal", is_ideal, "Use a network that takes no time"),
        LIST("machine", machines, "Use the machine in FILE; several are ranked", "FILE"),
        TEXT("weights", weights, "How often each RUN is in the mix (once)", "W,W..."),
        TEXT("ranks-per-host", ranks_per_host, "Put N ranks on each host", "N"),
        TEXT("placement", placement, "block, cyclic, each rank's host as in a,a,b,b, or a file of those", "HOW"),
        LIST("algorithm", algorithms, "Such as allreduce=ring; repeatable", "COLLECTIVE=NAME"),
        FLAG("contention", contends, "Let a host's ranks share its link"),
        LIST("sweep", sweeps, "latency, bandwidth or cpu: a curve and tolerances; two give a map", "WHAT[,WHAT]"),
        LIST("range", ranges, "Of each sweep in turn, such as 1us..1ms", "FROM..TO"),
        TEXT("points", points, "How many along each sweep", "N"),
        TEXT("kernel", kernel, "Sweep with avx512, avx2 or portable code (the fastest)", "NAME"),
        TEXT("world", world, "Which launch of MPI, from 1, if the run has several", "N"),
        FLAG("ignore-unmatched", ignores_unmatched, "Go on although messages or events are missing"),
        FLAG("verify", verifies, "Run the recorded command on slower networks, and compare"),
        TEXT("launcher", launcher, "For --verify: what started `sonde run`, such as 'mpirun -np 4'", "COMMAND"),
        {"yes", 'y', 0, G_OPTION_ARG_NONE, &words->is_trusted,
         "For --verify: run the command of another user's or host's run", NULL},
        FLAG("json", wants_json, "Write JSON"),
        LIST(G_OPTION_REMAINING, runs, NULL, "[RUN...]"),
        {0},
    };
    g_set_prgname("sonde predict");
    g_autoptr(GOptionContext) context = g_option_context_new(NULL);
    g_option_context_set_summary(context, "Replays a run that was recorded with --trace on another machine: by "
                                          "default the newest in this folder.");
    g_option_context_set_description(context, "Examples:\n"
                                              "  sonde predict my-run --add-latency 20us\n"
                                              "  sonde predict my-run --cpu-speedup dgemm_=4\n"
                                              "  sonde predict my-run --sweep latency\n"
                                              "  sonde predict md dft --weights 3,1 --machine a.yaml --machine b.yaml");
    g_option_context_add_main_entries(context, entries, NULL);
    g_set_print_handler(cli_print_help);
    g_autoptr(GError) error = NULL;
    if (!g_option_context_parse(context, &argc, &argv, &error))
        return cli_fail(EXIT_USAGE, "predict: %s; see `sonde predict --help`", error->message);
    return 0;
}

static void words_clear(struct words *words)
{
    char **lists[] = {words->runs, words->speedups, words->machines, words->algorithms, words->sweeps, words->ranges};
    char *texts[] = {words->latency, words->bandwidth, words->placement, words->ranks_per_host, words->points,
                     words->weights, words->world,     words->kernel,    words->launcher};
    for (size_t i = 0; i < G_N_ELEMENTS(lists); i++)
        g_strfreev(lists[i]);
    for (size_t i = 0; i < G_N_ELEMENTS(texts); i++)
        g_free(texts[i]);
}

static bool refuse(GError **error, const char *why)
{
    g_set_error_literal(error, G_OPTION_ERROR, G_OPTION_ERROR_BAD_VALUE, why);
    return false;
}

/* Passes IS_GOOD on, and puts the option before the error. */
static bool blame(bool is_good, const char *option, const char *text, GError **error)
{
    if (!is_good)
        g_prefix_error(error, "--%s %s: ", option, text);
    return is_good;
}

static bool read_quantity(const char *option, const char *text, enum dimension dimension, double *value, GError **error)
{
    return !text || blame(quantity_parse(text, dimension, value, error), option, text, error);
}

static bool read_count(const char *option, const char *text, int least, int most, int *count, GError **error)
{
    gint64 value = *count;
    if (text && !g_ascii_string_to_signed(text, 10, least, most, &value, NULL)) {
        g_autofree char *why = g_strdup_printf("write a whole number from %d to %d", least, most);
        return blame(refuse(error, why), option, text, error);
    }
    *count = (int)value;
    return true;
}

static bool read_speedup(struct question *question, const char *text, GError **error)
{
    const char *sign = strrchr(text, '=');
    if (!sign)
        return quantity_parse(text, DIMENSION_FACTOR, &question->change.setting.at[AXIS_CPU], error);
    if (sign == text)
        return refuse(error, "a function is missing before the =; write it like dgemm_=4 or @blas=4");
    struct speedup speedup = {g_string_chunk_insert_len(question->texts, text, sign - text), 1};
    if (!quantity_parse(sign + 1, DIMENSION_FACTOR, &speedup.factor, error))
        return false;
    g_array_append_val(question->speedups, speedup);
    question->change.speedups = &g_array_index(question->speedups, struct speedup, 0);
    question->change.speedup_count++;
    return true;
}

static bool read_algorithm(struct question *question, const char *text, GError **error)
{
    g_auto(GStrv) parts = g_strsplit(text, "=", 2);
    if (g_strv_length(parts) != 2)
        return refuse(error, "write a collective and its algorithm, like allreduce=ring");
    return algorithm_choose(question->change.algorithms, parts[0], parts[1], error);
}

static bool read_sweep(struct question *question, const char *text, GError **error)
{
    g_auto(GStrv) names = g_strsplit(*text ? text : " ", ",", -1);
    for (char **name = names; *name; name++) {
        enum axis axis = 0;
        while (axis < AXIS_COUNT && strcmp(axes[axis].name, *name) != 0)
            axis++;
        if (axis == AXIS_COUNT)
            return refuse(error, "no such sweep; choose latency, bandwidth or cpu, or two of them for a map");
        if (question->range_count == 2 || (question->range_count == 1 && question->ranges[0].axis == axis))
            return refuse(error, "a map has two different axes, as in --sweep latency,bandwidth");
        question->ranges[question->range_count++] = (struct range){axis, NAN, NAN, 0};
    }
    return true;
}

/* Either end may be left out. */
static bool read_range(struct range *range, const char *text, GError **error)
{
    g_auto(GStrv) ends = g_strsplit(text, "..", 2);
    enum dimension dimension = axes[range->axis].dimension;
    if (g_strv_length(ends) != 2)
        return refuse(error, "write two ends, like 1us..1ms");
    if ((*ends[0] && !quantity_parse(ends[0], dimension, &range->from, error)) ||
        (*ends[1] && !quantity_parse(ends[1], dimension, &range->to, error)))
        return false;
    return !(range->from >= range->to || range->to == 0) || refuse(error, "its second end must be the larger");
}

static bool read_each(struct question *question, const char *option, char *const *texts,
                      bool (*read)(struct question *, const char *, GError **), GError **error)
{
    for (; texts && *texts; texts++)
        if (!blame(read(question, *texts, error), option, *texts, error))
            return false;
    return true;
}

static bool read_sweeps(struct question *question, const struct words *words, GError **error)
{
    int points = 0;
    if (!read_each(question, "sweep", words->sweeps, read_sweep, error) ||
        !read_count("points", words->points, 2, question->range_count == 2 ? MAP_POINTS_MAX : POINTS_MAX, &points,
                    error))
        return false;
    int given = words->ranges ? (int)g_strv_length(words->ranges) : 0;
    if (given > question->range_count || (words->points && question->range_count == 0))
        return refuse(error, "predict: --range and --points belong to a sweep; add --sweep latency, bandwidth or cpu");
    for (int i = 0; i < question->range_count; i++) {
        question->ranges[i].count = (size_t)points;
        if (i < given &&
            !blame(read_range(&question->ranges[i], words->ranges[i], error), "range", words->ranges[i], error))
            return false;
    }
    return true;
}

static bool read_change(struct question *question, const struct words *words, GError **error)
{
    struct change *change = &question->change;
    change->spares_hosts = words->between_hosts;
    change->is_ideal = words->is_ideal;
    change->player.contends = words->contends;
    change->player.kernel = kernel_choose(words->kernel, error);
    return blame(change->player.kernel != NULL, "kernel", words->kernel, error) &&
           read_quantity("add-latency", words->latency, DIMENSION_TIME, &change->setting.at[AXIS_LATENCY], error) &&
           read_quantity("max-bandwidth", words->bandwidth, DIMENSION_BANDWIDTH, &change->setting.at[AXIS_BANDWIDTH],
                         error) &&
           read_each(question, "cpu-speedup", words->speedups, read_speedup, error) &&
           read_each(question, "algorithm", words->algorithms, read_algorithm, error) &&
           read_count("ranks-per-host", words->ranks_per_host, 1, RANKS_PER_HOST_MAX, &change->placement.ranks_per_host,
                      error) &&
           (!words->placement ||
            blame(placement_parse(&change->placement, words->placement, error), "placement", words->placement, error));
}

static bool read_weights(struct question *question, const char *text, guint runs, GError **error)
{
    g_auto(GStrv) parts = text ? g_strsplit(text, ",", -1) : NULL;
    if (parts && g_strv_length(parts) != runs)
        return refuse(error, "give one weight for each run, separated by commas");
    for (guint i = 0; i < runs; i++) {
        double weight = 1;
        if (parts && !quantity_parse(parts[i], DIMENSION_FACTOR, &weight, NULL) &&
            !(quantity_parse(parts[i], DIMENSION_FRACTION, &weight, NULL) && weight > 0))
            return refuse(error, "a weight is a number above 0, such as 3 or 25%");
        g_array_append_val(question->weights, weight);
    }
    return true;
}

static const char *find_conflict(const struct question *question, const struct words *words, guint runs)
{
    guint machines = words->machines ? g_strv_length(words->machines) : 0;
    bool sweeps_bandwidth = false;
    for (int i = 0; i < question->range_count; i++)
        sweeps_bandwidth |= question->ranges[i].axis == AXIS_BANDWIDTH;
    if (!words->verifies && (words->launcher || words->is_trusted))
        return "predict: --launcher and --yes belong to --verify";
    if (words->verifies && (words->ranges || words->points))
        return "predict: --verify chooses its own points; name one with --add-latency or --max-bandwidth";
    if (runs > 1 && machines == 0)
        return "predict: several runs are a mix to rank machines by; add --machine FILE, or name one run";
    if (question->range_count > 0 && (runs > 1 || machines > 1))
        return "predict: a sweep takes one run and at most one machine; ask for each on its own";
    if (words->is_ideal && machines > 0)
        return "predict: --ideal and --machine each give the whole network; choose one";
    if (words->contends && machines == 0 && !words->bandwidth && !sweeps_bandwidth)
        return "predict: --contention needs the bandwidth that is shared; add --max-bandwidth or --machine";
    if (words->ranks_per_host && question->change.placement.order == ORDER_LISTED)
        return "predict: a list of hosts says how many ranks each has; leave --ranks-per-host out";
    return NULL;
}

/* Edited copies of a file, and files in different folders, may have the same name. Those go by their paths. */
static void tell_machines_apart(GPtrArray *machines, char *const *paths)
{
    struct machine_model **models = (struct machine_model **)machines->pdata;
    g_autofree bool *is_ambiguous = g_new0(bool, machines->len + 1);
    for (guint i = 0; i < machines->len; i++)
        for (guint other = 0; other < machines->len; other++)
            is_ambiguous[i] |= other != i && strcmp(models[i]->name, models[other]->name) == 0;
    for (guint i = 0; i < machines->len; i++) {
        if (is_ambiguous[i]) {
            g_free(models[i]->name);
            models[i]->name = g_filename_display_name(paths[i]);
        }
    }
}

static int check_run(const char *run)
{
    g_autoptr(GError) error = NULL;
    struct reader *reader = reader_open(run, &error);
    if (!reader)
        return reading_fail(error);
    reader_close(reader);
    return 0;
}

static int read_files(struct question *question, const struct words *words)
{
    for (char **path = words->machines; path && *path; path++) {
        g_autoptr(GError) error = NULL;
        struct machine_model *machine = machine_model_read(*path, &error);
        if (!machine)
            return cli_fail(EXIT_UNREADABLE, "%s", error->message);
        g_ptr_array_add(question->machines, machine);
    }
    if (words->machines)
        tell_machines_apart(question->machines, words->machines);
    for (char **run = words->runs; run && *run; run++)
        g_ptr_array_add(question->runs, g_strdup(*run));
    if (question->runs->len == 0)
        g_ptr_array_add(question->runs, NULL);
    int status = reading_choose_run("predict", (char **)question->runs->pdata);
    for (guint i = 0; i < question->runs->len && status == 0; i++)
        status = reading_resolve_variant((char **)&question->runs->pdata[i]) ?: check_run(question->runs->pdata[i]);
    return status;
}

static int understand(struct question *question, const struct words *words)
{
    g_autoptr(GError) error = NULL;
    guint runs = words->runs ? g_strv_length(words->runs) : 1;
    question->wants_json = words->wants_json;
    question->verifies = words->verifies;
    question->is_trusted = words->is_trusted;
    question->reading.ignores_unmatched = words->ignores_unmatched;
    if (!read_change(question, words, &error) || !read_sweeps(question, words, &error) ||
        (words->launcher && !blame(g_shell_parse_argv(words->launcher, NULL, &question->launcher, &error), "launcher",
                                   words->launcher, &error)) ||
        !read_count("world", words->world, 1, G_MAXINT, &question->reading.world, &error) ||
        !blame(read_weights(question, words->weights, runs, &error), "weights", words->weights, &error))
        return cli_fail(EXIT_USAGE, "%s", error->message);
    const char *conflict = find_conflict(question, words, runs);
    return conflict ? cli_fail(EXIT_USAGE, "%s", conflict) : read_files(question, words);
}

int question_parse(struct question *question, int argc, char **argv)
{
    *question = (struct question){.runs = g_ptr_array_new_with_free_func(g_free),
                                  .weights = g_array_new(false, false, sizeof(double)),
                                  .machines = g_ptr_array_new_with_free_func((GDestroyNotify)machine_model_free),
                                  .change.setting = SETTING_UNCHANGED,
                                  .speedups = g_array_new(false, false, sizeof(struct speedup)),
                                  .texts = g_string_chunk_new(64)};
    struct words words = {0};
    int status = read_words(&words, argc, argv) ?: understand(question, &words);
    words_clear(&words);
    return status;
}

void question_clear(struct question *question)
{
    g_ptr_array_unref(question->runs);
    g_array_unref(question->weights);
    g_ptr_array_unref(question->machines);
    placement_clear(&question->change.placement);
    g_array_unref(question->speedups);
    g_string_chunk_free(question->texts);
    g_strfreev(question->launcher);
}
