/* sonde report: explains a run. */
#include "cli/cli.h"
#include "cli/dividing.h"
#include "cli/experimenting.h"
#include "cli/reading.h"
#include "render/tuning.h"

#include <string.h>
#include <unistd.h>

static const struct section_option {
    const char *name;
    enum section section;
    const char *help;
} section_options[] = {
    {"mpi", SECTION_MPI, "MPI or OpenSHMEM: calls, sites, ranks, sizes, matrix, waits, critical path"},
    {"sites", SECTION_SITES, "The call sites of MPI or OpenSHMEM"},
    {"openmp", SECTION_OPENMP, "OpenMP: serial fraction, and each parallel region's imbalance and waits"},
    {"charm", SECTION_CHARM, "Charm++: creation and migration by type and route, entry methods, PEs"},
    {"gpu", SECTION_GPU, "GPUs: kernels, copies and counters, by name, device and process"},
    {"resources", SECTION_RESOURCES, "CPU time, memory, I/O, energy and counters: by rank, region and time"},
    {"machine", SECTION_MACHINE, "The hosts, their settings, libraries and environment"},
    {"libraries", SECTION_LIBRARIES, "Time by library and by group of standard functions"},
    {"ranks", SECTION_RANKS, "Figures by MPI rank, and imbalance"},
    {"threads", SECTION_THREADS, "Figures by thread, and imbalance"},
    {"paths", SECTION_PATHS, "The tree of call paths"},
    {"lines", SECTION_LINES, "The hottest source lines"},
    {"sizes", SECTION_SIZES, "Problem sizes of BLAS, LAPACK and FFTW calls"},
    {"tuning", SECTION_TUNING, "Each decision of --tune, and what it saved"},
    {"timeline", SECTION_TIMELINE, "How the top functions changed over time"},
};

enum {
    SECTION_OPTION_COUNT = G_N_ELEMENTS(section_options)
};

struct request {
    char *run, *function, *top;
    char **folds;
    gboolean json, csv, markdown, decisions, keeps_overhead;
    gboolean sections[SECTION_OPTION_COUNT];
};

static int parse(int argc, char **argv, struct request *request)
{
    static const struct usage_text text = {
        "Explains a run, or an experiment of sonde bench: by default the newest in this folder.\n"
        "EXPERIMENT:VARIANT stands for that variant's typical run.",
        "Examples:\n"
        "  sonde report --mpi\n"
        "  sonde report --fold @blas --top 30\n"
        "  sonde report my-run --function 'Pair*::compute'\n"
        "  sonde report --json --ranks\n"
        "  mpirun -np 8 sonde report my-large-run",
    };
    const GOptionEntry others[] = {
        {"function", 0, 0, G_OPTION_ARG_FILENAME, (void *)&request->function,
         "Callers, callees, paths and lines of a function: a name or a glob", "NAME"},
        FOLD_OPTION((void *)&request->folds),
        {"top", 0, 0, G_OPTION_ARG_FILENAME, (void *)&request->top, "Show N rows of each list", "N"},
        {"no-compensation", 0, 0, G_OPTION_ARG_NONE, &request->keeps_overhead,
         "Leave the cost of recording in the times of a trace", NULL},
        {"decisions", 0, 0, G_OPTION_ARG_NONE, &request->decisions,
         "Write the decisions of --tune, for sonde run --decisions", NULL},
        {"json", 0, 0, G_OPTION_ARG_NONE, &request->json, "Write JSON", NULL},
        {"csv", 0, 0, G_OPTION_ARG_NONE, &request->csv,
         "Write the functions as CSV; with --mpi the calls, with --sites the sites", NULL},
        {"markdown", 0, 0, G_OPTION_ARG_NONE, &request->markdown, "Write an experiment as Markdown", NULL},
        dividing_alone_option,
        dividing_force_option,
        dividing_verbose_option,
        {0},
    };
    GOptionEntry entries[SECTION_OPTION_COUNT + G_N_ELEMENTS(others)];
    for (size_t i = 0; i < SECTION_OPTION_COUNT; i++)
        entries[i] = (GOptionEntry){.long_name = section_options[i].name,
                                    .arg = G_OPTION_ARG_NONE,
                                    .arg_data = &request->sections[i],
                                    .description = section_options[i].help};
    memcpy(entries + SECTION_OPTION_COUNT, others, sizeof others);
    return reading_parse(argc, argv, entries, text, &request->run);
}

static int choose_view(const struct request *request, struct view *view)
{
    view->sections = request->function ? SECTION_FUNCTION : 0;
    for (size_t i = 0; i < SECTION_OPTION_COUNT; i++)
        view->sections |= request->sections[i] ? section_options[i].section : 0;
    if (reading_parse_top(request->top, &view->top) != 0)
        return EXIT_USAGE;
    if (request->decisions && (request->csv || view->sections))
        return cli_fail(EXIT_USAGE, "report: --decisions writes a file of its own; leave out the other views");
    if (request->json && request->csv)
        return cli_fail(EXIT_USAGE, "report: --json and --csv exclude each other; choose one");
    if (request->csv && view->sections && view->sections != SECTION_SITES &&
        (view->sections & ~(unsigned)SECTION_SITES) != SECTION_MPI)
        return cli_fail(
            EXIT_USAGE,
            "report: --csv writes the table of functions, of --mpi or of --sites only; use --json for the other views");
    return 0;
}

static struct explanation_options options_for(const struct request *request, const struct view *view)
{
    struct profile_options profile = {
        .paths = !request->csv,
        .ranks = view->sections & SECTION_RANKS,
        .threads = view->sections & SECTION_THREADS,
        .lines = view->sections & (SECTION_LINES | SECTION_FUNCTION),
        .shapes = view->sections & (SECTION_SIZES | SECTION_FUNCTION),
        .timeline = view->sections & SECTION_TIMELINE,
        .part_function_limit = request->json ? view->top : 1,
        .focus = request->function,
        .folds = (const char *const *)request->folds,
    };
    bool shows_mpi = view->sections & (SECTION_MPI | SECTION_SITES | SECTION_RANKS);
    struct mpi_options mpi = {
        .pairs = request->json || (view->sections & SECTION_MPI && !request->csv),
        .rank_calls = request->json && view->sections & SECTION_RANKS,
        .trace = request->json || shows_mpi || (view->sections == 0 && !request->csv),
        .keeps_overhead = request->keeps_overhead,
    };
    return (struct explanation_options){profile, mpi};
}

static int print(const struct request *request, const struct view *view, const struct explanation *explanation)
{
    const struct profile *profile = explanation->profile;
    if (request->function && profile->focus->len == 0) {
        g_autofree char *core = g_strstrip(g_strdelimit(g_strdup(request->function), "*", ' '));
        return cli_fail(
            EXIT_UNREADABLE,
            "--function %s: nothing that ran has this name; try a glob such as '*%s*', or list all with --csv",
            request->function, g_strdelimit(core, " ", '*'));
    }
    if (request->decisions && profile->facts.tuned.mode == TUNING_OFF)
        return cli_fail(EXIT_UNREADABLE, "%s: it was not tuned, so it has no decisions; use sonde run --tune",
                        view->run);
    if (request->decisions) {
        reading_warn_if_incomplete(profile);
        g_autofree char *text = render_decisions(&profile->facts);
        fputs(text, stdout);
    } else if (request->json) {
        render_json(stdout, explanation, view);
    } else if (request->csv) {
        reading_warn_if_incomplete(profile);
        render_csv(stdout, explanation, view);
    } else {
        g_autoptr(GString) text = g_string_new(NULL);
        struct style style = terminal_style(STDOUT_FILENO);
        render_report(text, explanation, view, &style);
        fputs(text->str, stdout);
    }
    return output_flush(stdout, "standard output");
}

static int print_experiment(const struct request *request, const struct view *view)
{
    if (view->sections || request->decisions)
        return cli_fail(EXIT_USAGE,
                        "%s: it is an experiment, and this view is of one run; name one, such as %s/trials/0001/run",
                        request->run, request->run);
    return experimenting_print_folder(request->run, request->json       ? OUTPUT_JSON
                                                    : request->csv      ? OUTPUT_CSV
                                                    : request->markdown ? OUTPUT_MARKDOWN
                                                                        : OUTPUT_TEXT);
}

int command_report(int argc, char **argv)
{
    struct request request = {0};
    struct view view = {0};
    struct explanation *explanation = NULL;
    int status = parse(argc, argv, &request);
    if (status == 0)
        status = choose_view(&request, &view);
    if (status == 0 && !request.run && !view.sections && !request.decisions)
        request.run = experimenting_find_newest();
    if (status == 0)
        status = reading_choose_run("report", &request.run);
    if (status == 0 && !experiment_exists(request.run))
        status = reading_resolve_variant(&request.run);
    if (status == 0 && experiment_exists(request.run)) {
        status = print_experiment(&request, &view);
    } else if (status == 0 && request.markdown) {
        status = cli_fail(EXIT_USAGE, "%s: --markdown is for the folders of `sonde bench`; use --json or --csv",
                          request.run);
    } else if (status == 0) {
        struct explanation_options options = options_for(&request, &view);
        view.run = request.run;
        if (dividing_begin((const char *[]){request.run, NULL}, &options.profile, options.mpi.trace)) {
            explanation = reading_explain(request.run, &options);
            dividing_end(); /* first, since Open MPI 5 moves a part of a line of output into a message that follows */
            status = explanation ? print(&request, &view, explanation) : EXIT_UNREADABLE;
        }
    }
    explanation_free(explanation);
    g_free(request.run);
    g_free(request.function);
    g_free(request.top);
    g_strfreev(request.folds);
    return status;
}
