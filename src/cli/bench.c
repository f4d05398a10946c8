/* sonde bench: runs an experiment. */
#include "cli/cli.h"
#include "cli/experimenting.h"
#include "experiment/files.h"
#include "experiment/record.h"
#include "experiment/reproduction.h"
#include "experiment/supplies.h"
#include "host/child.h"
#include "select/selection.h"

#include <string.h>

#define VERSUS "--vs"

struct request {
    struct experiment_options options;
    char **inputs;
    gboolean csv, trials, markdown;
    enum experiment_output output;
    GPtrArray *commands; /* char ** */
};

static const struct usage_text usage = {
    "Runs commands in turns until their times are known well, checks each run, and keeps all of it in one folder.\n"
    "The same command resumes an interrupted experiment. Given a folder, it prints that experiment again.\n"
    "Put " VERSUS " between several commands. It exits with 1 if a run failed, timed out or gave a wrong result.\n"
    "\n"
    "An experiment's file, in which only the command is needed:\n"
    "\n"
    "  command: ./app --size {size} mesh.dat   # or commands: {old: ./a, new: ./b}; no shell unless shell: true\n"
    "  paths: {data: ../data}                  # {data} too can be used; --set data=PATH gives another\n"
    "  parameters:\n"
    "    size: [100, 200]\n"
    "  environment:\n"
    "    OMP_NUM_THREADS: [1, 2]\n"
    "  inputs: [mesh.dat]                      # kept, and copied into a fresh folder for each run\n"
    "  figure_of_merit: {after: 'Rate:', unit: cells/s, better: higher}   # or pattern: 'Rate: (\\S+)'\n"
    "  checks:\n"
    "    - contains: converged\n"
    "    - {after: 'Energy', equals: 1.3226e6, tolerance: 0.01%}          # or at_least, at_most\n"
    "  counters: [ipc]\n"
    "  time_limit: 10min\n"
    "  runs: 5",
    "Examples:\n"
    "  sonde bench -- mpirun -np 4 ./app input\n"
    "  sonde bench --runs 10 -- ./old input --vs ./new input\n"
    "  sonde bench --set np=1,2,4 -- mpirun -np {np} ./app\n"
    "  sonde bench -o first lulesh.yaml --set lulesh=$HOME/lulesh/lulesh2.0\n"
    "  sonde bench first --markdown",
};

static int split_commands(char **words, int count, struct request *request)
{
    for (int start = 0, end = 0; start <= count; start = ++end) {
        while (end < count && strcmp(words[end], VERSUS) != 0)
            end++;
        if (end == start)
            return cli_fail(EXIT_USAGE,
                            "bench: a command is missing; write `sonde bench -- COMMAND [" VERSUS " COMMAND]`");
        char **command = g_new0(char *, (gsize)(end - start) + 1);
        for (int i = start; i < end; i++)
            command[i - start] = g_strdup(words[i]);
        g_ptr_array_add(request->commands, command);
    }
    return 0;
}

static int parse(int argc, char **argv, struct request *request)
{
    const GOptionEntry entries[] = {
        {"input", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, (void *)&request->inputs,
         "Keep this file, and run COMMAND in a fresh folder with a copy; repeatable", "FILE"},
        {"csv", 0, 0, G_OPTION_ARG_NONE, &request->csv, "Write CSV, a row for each variant", NULL},
        {"trials", 0, 0, G_OPTION_ARG_NONE, &request->trials, "Write CSV, a row for each run", NULL},
        {"markdown", 0, 0, G_OPTION_ARG_NONE, &request->markdown, "Write Markdown", NULL},
        {0}};
    int dashes = 1;
    while (dashes < argc && strcmp(argv[dashes], "--") != 0)
        dashes++;
    const struct experiment_options *options = &request->options;
    int status = experimenting_parse(dashes, argv, entries, usage, "(FILE.yaml | -- COMMAND...)", &request->options);
    if (status != 0)
        return status;
    if (options->json + (request->csv || request->trials) + request->markdown > 1)
        return cli_fail(EXIT_USAGE, "bench: --json, --csv and --markdown exclude each other; choose one, and print the "
                                    "others later with `sonde bench DIR`");
    request->output = options->json       ? OUTPUT_JSON
                      : request->trials   ? OUTPUT_TRIALS_CSV
                      : request->csv      ? OUTPUT_CSV
                      : request->markdown ? OUTPUT_MARKDOWN
                                          : OUTPUT_TEXT;
    if ((options->operands ? g_strv_length(options->operands) : 0) + (dashes < argc) != 1)
        return cli_fail(EXIT_USAGE,
                        "bench: give either one YAML file, or a command after `--`; see `sonde bench --help`");
    if (request->inputs && dashes == argc)
        return cli_fail(EXIT_USAGE, "bench: --input is for a command after `--`; a file lists its own under `inputs:`");
    return dashes < argc ? split_commands(argv + dashes + 1, argc - dashes - 1, request) : 0;
}

/* After the first word that is not a launcher, as far as one can tell. */
static char *name_of_command(char **command)
{
    const char *word = command[0];
    for (char **next = command + 1; selection_is_launcher(word) && *next; next++) {
        g_autofree char *program = **next != '-' ? child_find_program(*next) : NULL;
        word = program ? *next : word;
    }
    return g_path_get_basename(word);
}

static char *read_source(const char *file, size_t *size, int *status)
{
    g_autoptr(GError) error = NULL;
    g_autofree char *program = !strchr(file, '.') || files_is_binary(file) ? child_find_program(file) : NULL;
    char *source = files_is_binary(file) ? NULL : record_read_file(file, DESCRIPTION_BYTES_MAX, size, &error);
    if (source && g_str_has_prefix(source, "#!") && !strstr(source, "sonde bench") &&
        !g_regex_match_simple("\\.ya?ml$", file, G_REGEX_RAW, 0))
        g_clear_pointer(&source, g_free);
    if (!source && (program || !error))
        *status = cli_fail(EXIT_USAGE, "%s: it is a program, not an experiment's file; write `sonde bench -- %s`", file,
                           file);
    else if (!source)
        *status =
            cli_fail(EXIT_UNREADABLE, "%s; give an experiment's YAML file, or a command after `--`", error->message);
    return source;
}

static struct description *describe(const struct request *request, int *status)
{
    g_autoptr(GPtrArray) settings = named_texts_new();
    g_autoptr(GPtrArray) keys = named_texts_new();
    struct description_request wanted = {.settings = settings, .options = keys};
    if ((*status = experimenting_take_options(&request->options, &wanted)) != 0)
        return NULL;
    const char *file = request->options.operands ? request->options.operands[0] : NULL;
    g_autofree char *source = file ? read_source(file, &wanted.size, status)
                                   : description_of_commands(request->commands, request->inputs, settings);
    if (!source)
        return NULL;
    g_autofree char *name = file ? g_path_get_basename(file) : name_of_command(request->commands->pdata[0]);
    g_autofree char *parent = g_path_get_dirname(file ?: ".");
    g_autofree char *current = g_get_current_dir();
    g_autofree char *directory = strstr(parent, "..") ? realpath(parent, NULL) : NULL;
    directory = directory ?: files_absolute(current, parent);
    if (file && strrchr(name, '.') > name)
        *strrchr(name, '.') = '\0';
    wanted.source = source;
    wanted.size = file ? wanted.size : strlen(source);
    wanted.name = name;
    wanted.directory = directory;
    return experimenting_describe(&wanted, file, status);
}

/* An image that is named again is pinned to the one that the experiment began with. */
static struct place *open_place(struct place_request *request, const struct experiment *earlier, GError **error)
{
    if (earlier && (request->name || request->image))
        place_request_from_json(request, earlier->place);
    return place_open(request, error);
}

static int preview(const struct description *description, const char *folder)
{
    g_autoptr(GString) text = g_string_new(NULL);
    const json_t *place = description->experiment->place;
    bool is_local = g_strcmp0(json_string_value(json_object_get(place, "name")), "local") == 0;
    preview_text(text, description, folder, is_local ? NULL : place);
    fputs(text->str, stdout);
    return output_flush(stdout, "standard output");
}

static int run_in(const struct request *request, struct description *description, struct place *place,
                  const struct experiment *earlier)
{
    const struct experiment_options *options = &request->options;
    g_autofree char *folder =
        g_strdup(options->folder) ?: experimenting_new_folder(NULL, "bench", description->experiment->name);
    g_autofree char *current = g_get_current_dir();
    g_autofree char *absolute = files_absolute(current, folder);
    g_autoptr(GError) error = NULL;
    description->experiment->place = place_describe(place);
    if (!supplies_gather(description, &(struct supply_rules){.folder = absolute, .has_image = place_has_image(place)},
                         &error))
        return experimenting_fail(error);
    if (options->is_dry)
        return preview(description, folder);
    g_autofree char *obstacle = earlier && !options->folder ? journal_obstacle(earlier, description) : NULL;
    if (obstacle && earlier->trials->len > 0)
        cli_fail(0, "%s is unfinished, but is not resumed: %s", earlier->folder, obstacle);
    bool resumes = earlier && (!obstacle || earlier->trials->len == 0), has_bad_trials = false;
    struct journal *journal =
        experimenting_run(description, resumes ? earlier->folder : folder, place, options->is_quiet);
    int status = journal ? experimenting_print(journal->experiment, request->output, &has_bad_trials) : EXIT_FAILURE;
    journal_close(journal);
    return has_bad_trials ? EXIT_FAILURE : status;
}

static int run(struct request *request)
{
    int status = 0;
    struct description *description = describe(request, &status);
    if (!description)
        return status;
    const char *folder = request->options.folder;
    struct experiment *earlier =
        folder ? experiment_read(folder, NULL) : experimenting_find_unfinished(description->experiment);
    g_autoptr(GError) error = NULL;
    struct place *place = open_place(&request->options.place, earlier, &error);
    status = place ? run_in(request, description, place, earlier) : experimenting_fail(error);
    place_close(place);
    experiment_free(earlier);
    description_free(description);
    return status;
}

static int print_again(const struct request *request)
{
    const struct experiment_options *options = &request->options;
    bool would_run = options->folder || options->settings || options->is_dry;
    for (size_t i = 0; i < KEY_OPTION_COUNT; i++)
        would_run |= options->keys[i] != NULL;
    if (would_run)
        return cli_fail(EXIT_USAGE,
                        "bench: given a folder it only prints; to go on with %s, repeat the command that "
                        "began it, and to run it anew use `sonde reproduce`",
                        options->operands[0]);
    return experimenting_print_folder(options->operands[0], request->output);
}

int command_bench(int argc, char **argv)
{
    struct request request = {.commands = g_ptr_array_new_with_free_func((GDestroyNotify)g_strfreev)};
    int status = parse(argc, argv, &request);
    char **operands = request.options.operands;
    if (status == 0)
        status = operands && g_file_test(operands[0], G_FILE_TEST_IS_DIR) ? print_again(&request) : run(&request);
    experimenting_clear(&request.options);
    g_strfreev(request.inputs);
    g_ptr_array_unref(request.commands);
    return status;
}
