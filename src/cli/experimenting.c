#include "cli/experimenting.h"

#include "cli/cli.h"
#include "experiment/record.h"
#include "experiment/summary.h"
#include "store/reader.h"

#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define FOLDER_PREFIX "sonde-"

static const struct key_option {
    const char *name, *value, *help;
} key_options[KEY_OPTION_COUNT] = {
    {"runs", "N", "Run each variant exactly N times, after the warm-up"},
    {"min-runs", "N", "Run each at least N times (default: 5)"},
    {"max-runs", "N", "Run each at most N times (default: 30)"},
    {"precision", "PERCENT", "Stop when the 95% intervals are within this (default: 1%)"},
    {"warmup", "N", "Runs of each variant that are not counted (default: 1)"},
    {"time-limit", "T", "End a run that takes longer, such as 90s or 10min"},
    {"total-time-limit", "T", "Begin no further run when all together have taken so long"},
    {"counters", "EVENT,...", "Count these events, as for sonde run"},
    {"budget", "PERCENT", "The slowdown allowed for measuring (default: 1)"},
};

int experimenting_parse(int argc, char **argv, const GOptionEntry *entries, struct usage_text text, const char *usage,
                        struct experiment_options *options)
{
    const GOptionEntry first[] = {{"output", 'o', 0, G_OPTION_ARG_FILENAME, (void *)&options->folder,
                                   "The experiment's folder; an unfinished one is resumed", "DIR"},
                                  {"set", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, (void *)&options->settings,
                                   "Give a path, or a parameter's values with commas between; repeatable",
                                   "NAME=VALUE"},
                                  {0}};
    GOptionEntry keys[KEY_OPTION_COUNT + 1] = {{0}};
    for (size_t i = 0; i < KEY_OPTION_COUNT; i++)
        keys[i] = (GOptionEntry){
            key_options[i].name, 0, 0, G_OPTION_ARG_FILENAME, (void *)&options->keys[i], key_options[i].help,
            key_options[i].value};
    const GOptionEntry last[] = {
        {"json", 0, 0, G_OPTION_ARG_NONE, &options->json, "Write JSON", NULL},
        {"dry-run", 'n', 0, G_OPTION_ARG_NONE, &options->is_dry, "Check everything and show what would run", NULL},
        {"quiet", 'q', 0, G_OPTION_ARG_NONE, &options->is_quiet, "Show no progress", NULL},
        {G_OPTION_REMAINING, 0, 0, G_OPTION_ARG_FILENAME_ARRAY, (void *)&options->operands, NULL, usage},
        {0}};
    const char *command = argv[0];
    g_autofree char *program = g_strconcat("sonde ", command, NULL);
    g_set_prgname(program);
    g_set_print_handler(cli_print_help);
    g_autoptr(GOptionContext) context = g_option_context_new(NULL);
    g_option_context_set_summary(context, text.summary);
    g_option_context_set_description(context, text.examples);
    const GOptionEntry *groups[] = {first, keys, entries, last};
    for (size_t i = 0; i < G_N_ELEMENTS(groups); i++)
        g_option_context_add_main_entries(context, groups[i], NULL);
    place_add_options(context, &options->place);
    g_autoptr(GError) error = NULL;
    if (!g_option_context_parse(context, &argc, &argv, &error))
        return cli_fail(EXIT_USAGE, "%s: %s; see `%s --help`", command, error->message, program);
    if (options->folder && !*options->folder)
        return cli_fail(EXIT_USAGE, "%s: -o: the name is empty; name a folder", command);
    return 0;
}

void experimenting_clear(struct experiment_options *options)
{
    g_free(options->folder);
    g_strfreev(options->settings);
    g_strfreev(options->operands);
    for (size_t i = 0; i < KEY_OPTION_COUNT; i++)
        g_free(options->keys[i]);
    place_request_clear(&options->place);
}

int experimenting_take_options(const struct experiment_options *options, struct description_request *request)
{
    for (char **setting = options->settings; setting && *setting; setting++) {
        g_auto(GStrv) parts = g_strsplit(*setting, "=", 2);
        if (!parts[0] || !parts[1] || !placeholder_is_name(parts[0]))
            return cli_fail(EXIT_USAGE, "--set %s: write NAME=VALUE, such as size=30 or threads=1,2,4", *setting);
        named_texts_set(request->settings, parts[0], parts[1]);
    }
    for (size_t i = 0; i < KEY_OPTION_COUNT; i++) {
        g_autofree char *key = g_strdelimit(g_strdup(key_options[i].name), "-", '_');
        if (options->keys[i])
            named_texts_set(request->options, key, options->keys[i]);
    }
    return 0;
}

struct description *experimenting_describe(const struct description_request *request, const char *file, int *status)
{
    g_autoptr(GError) error = NULL;
    struct description *description = description_parse(request, &error);
    if (!description && file && !g_str_has_prefix(error->message, "--"))
        *status = cli_fail(strstr(error->message, "with --set") ? EXIT_USAGE : EXIT_UNREADABLE, "%s: %s", file,
                           error->message);
    else if (!description)
        *status =
            cli_fail(EXIT_USAGE, "%s",
                     g_str_has_prefix(error->message, "line ") ? strstr(error->message, ": ") + 2 : error->message);
    for (guint i = 0; description && i < description->warnings->len; i++) {
        const char *warning = description->warnings->pdata[i];
        cli_fail(0, "warning: %s: %s", file ?: "--set", file ? warning : strstr(warning, ": ") + 2);
    }
    return description;
}

char *experimenting_new_folder(const char *parent, const char *command, const char *name)
{
    g_autofree char *plain = g_strcanon(g_strndup(name, 60), G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "_.+-", '_');
    g_autoptr(GDateTime) now = g_date_time_new_now_local();
    g_autofree char *time = g_date_time_format(now, "%Y%m%d-%H%M%S");
    g_autofree char *stem =
        g_strdup_printf("%s%s" FOLDER_PREFIX "%s-%s-%s", parent ?: "", parent ? "/" : "", command, plain, time);
    char *folder = g_strdup(stem);
    for (int attempt = 2; g_file_test(folder, G_FILE_TEST_EXISTS); attempt++) {
        g_free(folder);
        folder = g_strdup_printf("%s-%d", stem, attempt);
    }
    return folder;
}

static bool is_like(const struct experiment *stored, const struct experiment *wanted)
{
    json_t *then = record_texts(stored->settings), *now = record_texts(wanted->settings);
    bool has_same_settings = json_equal(then, now);
    json_decref(then);
    json_decref(now);
    return has_same_settings && strcmp(stored->source_sha256, wanted->source_sha256) == 0 &&
           g_strcmp0(stored->reproduces, wanted->reproduces) == 0;
}

struct experiment *experimenting_find_unfinished(const struct experiment *wanted)
{
    g_autoptr(GDir) listing = g_dir_open(".", 0, NULL);
    struct experiment *newest = NULL;
    for (const char *name; listing && (name = g_dir_read_name(listing));) {
        if (!g_str_has_prefix(name, FOLDER_PREFIX) || (newest && strverscmp(name, newest->folder) < 0))
            continue;
        struct experiment *stored = experiment_read(name, NULL);
        bool is_better = stored && is_like(stored, wanted);
        experiment_free(is_better ? newest : stored);
        newest = is_better ? stored : newest;
    }
    if (newest && newest->is_finished)
        g_clear_pointer(&newest, experiment_free);
    return newest;
}

static int64_t written_ns(const char *folder, const char *name)
{
    g_autofree char *path = g_build_filename(folder, name, NULL);
    struct stat status;
    return stat(path, &status) == 0
               ? CLAMP(status.st_mtim.tv_sec, 0, G_MAXUINT32) * INT64_C(1000000000) + status.st_mtim.tv_nsec
               : 0;
}

char *experimenting_find_newest(void)
{
    g_autofree char *run = run_find_newest(".");
    g_autoptr(GDir) listing = g_dir_open(".", 0, NULL);
    int64_t newest_ns = run ? written_ns(run, ".") : 0;
    char *newest = NULL;
    for (const char *name; listing && (name = g_dir_read_name(listing));) {
        int64_t moment_ns = experiment_exists(name) ? written_ns(name, JOURNAL_NAME) : 0;
        if (moment_ns > newest_ns) {
            g_free(newest);
            newest = g_strdup(name);
            newest_ns = moment_ns;
        }
    }
    return newest;
}

int experimenting_fail(const GError *error)
{
    return cli_fail(error->domain == G_OPTION_ERROR ? EXIT_USAGE : EXIT_UNREADABLE, "%s", error->message);
}

void experimenting_print_json(json_t *root)
{
    json_dumpf(root, stdout, JSON_INDENT(2) | JSON_REAL_PRECISION(15));
    putchar('\n');
    json_decref(root);
}

int experimenting_print(const struct experiment *experiment, enum experiment_output output, bool *has_bad_trials)
{
    struct summary *summary = summary_new(experiment);
    g_autoptr(GString) text = g_string_new(NULL);
    struct style style = terminal_style(STDOUT_FILENO);
    if (output == OUTPUT_TEXT)
        summary_text(text, summary, &style);
    else if (output == OUTPUT_MARKDOWN)
        summary_markdown(text, summary);
    else if (output == OUTPUT_JSON)
        experimenting_print_json(summary_json(summary));
    else if (output == OUTPUT_CSV)
        summary_csv(stdout, summary);
    else
        summary_trials_csv(stdout, experiment);
    fputs(text->str, stdout);
    bool has_no_room = output == OUTPUT_CSV || output == OUTPUT_TRIALS_CSV;
    for (guint i = 0; has_no_room && i < summary->warnings->len; i++)
        cli_fail(0, "warning: %s", (const char *)summary->warnings->pdata[i]);
    if (has_no_room && summary->stop == STOP_NOT_YET)
        cli_fail(0, "warning: %s is not finished", experiment->folder);
    if (has_bad_trials)
        *has_bad_trials = summary->bad > 0;
    summary_free(summary);
    return output_flush(stdout, "standard output");
}

int experimenting_print_folder(const char *folder, enum experiment_output output)
{
    g_autoptr(GError) error = NULL;
    struct experiment *experiment = experiment_read(folder, &error);
    int status = experiment ? experimenting_print(experiment, output, NULL) : experimenting_fail(error);
    experiment_free(experiment);
    return status;
}
