/* sonde reproduce: runs a recorded experiment again. Until the user agrees, it only reads. */
#include "cli/cli.h"
#include "cli/experimenting.h"
#include "compare/study.h"
#include "experiment/files.h"
#include "experiment/record.h"
#include "experiment/reproduction.h"
#include "experiment/supplies.h"
#include "experiment/typed.h"
#include "host/quantity.h"

#include <string.h>
#include <unistd.h>

#define USUAL_TOLERANCE 0.05

enum {
    EXIT_PERFORMANCE = 3
};

struct request {
    struct experiment_options options;
    char *directory, *tolerance_text;
    gboolean agrees;
    double tolerance;
    struct experiment *original;
    struct description *description;
    char *folder, *absolute; /* the new one */
    struct survey survey;
};

static int parse(int argc, char **argv, struct request *request)
{
    static const struct usage_text usage = {
        "Checks the hashes of an experiment's inputs and programs, says what differs here, shows what it would run "
        "and\n"
        "asks. Then it runs that into a new folder, and says whether results and performance were reproduced.\n"
        "It exits with 1 if the results were not.",
        "Examples:\n"
        "  sonde reproduce their-experiment\n"
        "  sonde reproduce --yes --set lulesh=$HOME/lulesh/lulesh2.0 -o mine their-experiment",
    };
    const GOptionEntry entries[] = {
        {"yes", 'y', 0, G_OPTION_ARG_NONE, &request->agrees, "Run the experiment's commands without asking", NULL},
        {"directory", 0, 0, G_OPTION_ARG_FILENAME, (void *)&request->directory,
         "Let this folder stand for the original's: take the files there, and run there if it did", "DIR"},
        {"tolerance", 0, 0, G_OPTION_ARG_FILENAME, (void *)&request->tolerance_text,
         "How far performance may differ (default: 5%); if given, exit with 3 beyond it", "PERCENT"},
        {0}};
    int status = experimenting_parse(argc, argv, entries, usage, "DIR", &request->options);
    char **operands = request->options.operands;
    if (status != 0)
        return status;
    if (!operands || operands[1])
        return cli_fail(EXIT_USAGE, "reproduce: name one experiment, the folder that `sonde bench` wrote");
    g_autoptr(GError) error = NULL;
    if (request->tolerance_text &&
        !quantity_parse(request->tolerance_text, DIMENSION_FRACTION, &request->tolerance, &error))
        return cli_fail(EXIT_USAGE, "--tolerance %s: %s", request->tolerance_text, error->message);
    if (request->directory && !g_file_test(request->directory, G_FILE_TEST_IS_DIR))
        return cli_fail(EXIT_USAGE, "--directory %s: no such folder", request->directory);
    request->original = experiment_read(operands[0], &error);
    return request->original ? 0 : experimenting_fail(error);
}

/* The original's options hold, except those that contradict how often the user wants to run. */
static void inherit(const struct experiment *original, struct description_request *wanted)
{
    static const char *const counts[] = {"runs", "min_runs", "max_runs", "precision", NULL};
    bool has_counts = false;
    for (const char *const *key = counts; *key; key++)
        has_counts |= named_texts_get(wanted->options, *key) != NULL;
    const GPtrArray *from[] = {original->settings, original->options};
    GPtrArray *to[] = {wanted->settings, wanted->options};
    for (size_t i = 0; i < G_N_ELEMENTS(from); i++) {
        for (guint j = 0; j < from[i]->len; j++) {
            const struct named_text *entry = from[i]->pdata[j];
            if (!named_texts_get(to[i], entry->name) &&
                !(to[i] == wanted->options && has_counts && g_strv_contains(counts, entry->name)))
                named_texts_set(to[i], entry->name, entry->text);
        }
    }
}

static int describe(struct request *request)
{
    const struct experiment *original = request->original;
    g_autoptr(GPtrArray) settings = named_texts_new();
    g_autoptr(GPtrArray) keys = named_texts_new();
    g_autofree char *current = g_get_current_dir();
    g_autofree char *directory = files_absolute(current, request->directory ?: original->directory);
    struct description_request wanted = {.name = original->name,
                                         .directory = directory,
                                         .settings = settings,
                                         .options = keys,
                                         .insists_on_own_folders = !request->directory};
    int status = experimenting_take_options(&request->options, &wanted);
    if (status != 0)
        return status;
    inherit(original, &wanted);
    g_autofree char *file = g_build_filename(original->folder, SOURCE_NAME, NULL);
    if (files_has_link(file))
        return cli_fail(EXIT_UNREADABLE, "%s: it is a link, which sonde never makes; put the file itself there", file);
    g_autoptr(GError) error = NULL;
    g_autofree char *source = record_read_file(file, DESCRIPTION_BYTES_MAX, &wanted.size, &error);
    if (!source)
        return cli_fail(EXIT_UNREADABLE, "%s; it says what to run, so get the whole folder", error->message);
    wanted.source = source;
    request->description = experimenting_describe(&wanted, file, &status);
    if (request->description)
        request->description->experiment->reproduces = g_strdup(original->id);
    return status;
}

static int choose_folder(struct request *request)
{
    const char *original = request->original->folder;
    const struct experiment *wanted = request->description->experiment;
    g_autofree char *current = g_get_current_dir();
    g_autofree char *real = realpath(original, NULL);
    g_autofree char *beside = real && files_really_below(original, current) ? g_path_get_dirname(real) : NULL;
    struct experiment *unfinished = request->options.folder || beside ? NULL : experimenting_find_unfinished(wanted);
    request->folder = g_strdup(unfinished ? unfinished->folder : request->options.folder)
                          ?: experimenting_new_folder(beside, "reproduce", wanted->name);
    experiment_free(unfinished);
    request->absolute = files_absolute(current, request->folder);
    if (files_really_below(original, request->absolute) || files_really_below(request->absolute, original))
        return cli_fail(EXIT_USAGE, "%s: the original must stay as it is; name a folder beside it with -o",
                        request->folder);
    if (!wanted->has_own_folders && files_really_below(original, request->description->base))
        return cli_fail(EXIT_USAGE, "--directory %s: the original must stay as it is; name a folder outside it",
                        request->directory);
    return 0;
}

static int survey_and_show(struct request *request)
{
    static const char *const on_hosts[] = {"local", "slurm", "sbatch", "srun", NULL};
    struct place_request *place = &request->options.place;
    place_request_from_json(place, request->original->place);
    struct supply_rules rules = {request->absolute, request->original, request->directory != NULL,
                                 place->image || !g_strv_contains(on_hosts, place->name ?: "local")};
    g_autoptr(GError) error = NULL;
    if (!supplies_gather(request->description, &rules, &error))
        return experimenting_fail(error);
    /* Opening a place may fetch an image, so until the user agrees there is only the request. */
    json_t *shown = place->image || strcmp(place->name ?: "local", "local") != 0 ? place_request_json(place) : NULL;
    request->survey = reproduction_survey(request->original, request->description, !shown);
    FILE *out = request->options.is_dry ? stdout : stderr;
    g_autoptr(GString) text = g_string_new(NULL);
    struct style style = terminal_style(fileno(out));
    struct page page = page_open(text, NULL, &style);
    reproduction_survey_text(&page, &request->survey);
    page_gap(&page);
    page_close(&page);
    preview_text(text, request->description, request->absolute, shown);
    json_decref(shown);
    fputs(text->str, out);
    return output_flush(out, request->options.is_dry ? "standard output" : "standard error");
}

static int ask(void)
{
    if (!isatty(STDIN_FILENO) || !isatty(STDERR_FILENO))
        return cli_fail(EXIT_USAGE, "reproduce: there is no terminal to ask on, so nothing was run; read the commands "
                                    "above, and add --yes if you trust them");
    fputs("\nThese commands and files come from the experiment, and run with your rights. Run them? [y/N] ", stderr);
    char answer[16] = "";
    bool agrees = false;
    if (fgets(answer, sizeof answer, stdin) && typed_switch(g_strstrip(answer), &agrees) && agrees)
        return 0;
    return cli_fail(EXIT_FAILURE, "reproduce: nothing was run");
}

/* By the last part of its name, which is how a comparison calls a file. */
static bool is_listed(const struct survey *survey, const struct difference *difference)
{
    for (guint i = 0; i < survey->discrepancies->len; i++) {
        const struct discrepancy *listed = survey->discrepancies->pdata[i];
        const char *name = strrchr(listed->what, '/') ?: strrchr(listed->what, ' ');
        if (strstr(difference->what, name ? name + 1 : listed->what) ||
            (g_strcmp0(listed->then, difference->values[SIDE_A]) == 0 &&
             g_strcmp0(listed->here, difference->values[SIDE_B]) == 0))
            return true;
    }
    return false;
}

/* The command is the original's but for paths, a measured time always varies, and a fresh folder is no checkout. */
static bool goes_without_saying(const struct request *request, const char *what)
{
    return strcmp(what, "command") == 0 || strcmp(what, OVERHEAD_FACT) == 0 ||
           (request->description->experiment->has_own_folders && g_str_has_prefix(what, "git."));
}

/* Only runs tell which libraries were loaded here, and what the nodes, GPUs and settings were. */
static void add_what_runs_show(struct request *request)
{
    struct study *study = study_open(request->original->folder, request->folder, NULL, NULL);
    const GArray *differences = study && study->leading ? study->leading->differences : NULL;
    for (guint i = 0; differences && i < differences->len; i++) {
        const struct difference *difference = &g_array_index(differences, struct difference, i);
        if (!goes_without_saying(request, difference->what) && !is_listed(&request->survey, difference))
            reproduction_add_discrepancy(&request->survey, difference->what, difference->values[SIDE_A],
                                         difference->values[SIDE_B], false);
    }
    g_clear_pointer(&study, study_free);
}

static int conclude(struct request *request, const struct experiment *repetition)
{
    add_what_runs_show(request);
    struct reproduction *reproduction = reproduction_new(request->original, repetition, request->description->recipes,
                                                         &request->survey, request->tolerance);
    if (request->options.json) {
        experimenting_print_json(reproduction_json(reproduction));
    } else {
        g_autoptr(GString) text = g_string_new(NULL);
        struct style style = terminal_style(STDOUT_FILENO);
        reproduction_text(text, reproduction, &style);
        fputs(text->str, stdout);
    }
    int status = output_flush(stdout, "standard output");
    if (reproduction->results == RESULTS_DIFFER)
        status = EXIT_FAILURE;
    else if (status == 0 && request->tolerance_text && reproduction->performance >= PERFORMANCE_FASTER)
        status = EXIT_PERFORMANCE;
    reproduction_free(reproduction);
    return status;
}

static int run(struct request *request)
{
    g_autoptr(GError) error = NULL;
    struct place *place = place_open(&request->options.place, &error);
    if (!place)
        return cli_fail(EXIT_UNREADABLE, "%s%s", error->message,
                        strstr(error->message, "--on") ? "" : "; --on local runs it on this machine");
    request->description->experiment->place = place_describe(place);
    struct journal *journal =
        experimenting_run(request->description, request->folder, place, request->options.is_quiet);
    int status = journal ? conclude(request, journal->experiment) : EXIT_FAILURE;
    journal_close(journal);
    place_close(place);
    return status;
}

int command_reproduce(int argc, char **argv)
{
    struct request request = {.tolerance = USUAL_TOLERANCE};
    int status = parse(argc, argv, &request) ?: describe(&request) ?: choose_folder(&request) ?: survey_and_show(&request);
    if (status == 0 && !request.options.is_dry)
        status = (request.agrees ? 0 : ask()) ?: run(&request);
    reproduction_survey_clear(&request.survey);
    description_free(request.description);
    experiment_free(request.original);
    experimenting_clear(&request.options);
    char *texts[] = {request.directory, request.tolerance_text, request.folder, request.absolute};
    for (size_t i = 0; i < G_N_ELEMENTS(texts); i++)
        g_free(texts[i]);
    return status;
}
