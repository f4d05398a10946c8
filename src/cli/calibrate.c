/* `sonde calibrate`: measures a machine into a machine file. Its ranks are sonde itself, as `sonde calibrate-rank`. */
#include "calibrate/calibration.h"
#include "calibrate/library.h"
#include "cli/cli.h"
#include "cli/reading.h"
#include "host/child.h"

#include <errno.h>
#include <math.h>
#include <string.h>
#include <unistd.h>

struct options {
    char *output, *name, *library, *against;
    char **launcher;
};

static void options_clear(struct options *options)
{
    g_free(options->output);
    g_free(options->name);
    g_free(options->library);
    g_free(options->against);
    g_strfreev(options->launcher);
}

static bool parse_options(int argc, char **argv, struct options *options, GError **error)
{
    const GOptionEntry entries[] = {{"output", 'o', 0, G_OPTION_ARG_FILENAME, (void *)&options->output,
                                     "The machine file (default: standard output)", "FILE"},
                                    {"name", 0, 0, G_OPTION_ARG_FILENAME, (void *)&options->name,
                                     "The machine's name (default: that of its file)", "NAME"},
                                    {"against", 0, 0, G_OPTION_ARG_FILENAME, (void *)&options->against,
                                     "Give its speed against this calibration, of the machine that runs were traced on",
                                     "FILE"},
                                    {"library", 0, 0, G_OPTION_ARG_FILENAME, (void *)&options->library,
                                     "The launcher's MPI library, if sonde finds another or none", "PATH"},
                                    {0}};
    g_set_prgname("sonde calibrate");
    g_set_print_handler(cli_print_help);
    g_autoptr(GOptionContext) context = g_option_context_new("-- LAUNCHER [ARGUMENT...]");
    g_option_context_set_summary(context,
                                 "Measures the network within and between hosts, for `sonde predict --machine`.\n"
                                 "sonde adds the program for LAUNCHER to start.");
    g_option_context_set_description(context, "Examples:\n"
                                              "  sonde calibrate -o here.yaml -- mpirun -np 2\n"
                                              "  sonde calibrate -o cluster.yaml -- srun -N 2 --ntasks-per-node 2\n");
    g_option_context_add_main_entries(context, entries, NULL);
    g_option_context_set_strict_posix(context, TRUE);
    if (!g_option_context_parse(context, &argc, &argv, error))
        return false;
    int first = argc > 1 && strcmp(argv[1], "--") == 0 ? 2 : 1;
    options->launcher = g_new0(char *, (gsize)argc);
    for (int i = first; i < argc; i++)
        options->launcher[i - first] = g_strdup(argv[i]);
    if (first >= argc)
        g_set_error(error, G_OPTION_ERROR, G_OPTION_ERROR_FAILED, "there is no launcher, such as `mpirun -np 2`");
    return first < argc;
}

/* These return 0, or say what is wrong and return the exit status. */
static int read_reference(const char *path, double *gflops)
{
    g_autoptr(GError) error = NULL;
    struct machine_model *reference = machine_model_read(path, &error);
    if (!reference)
        return cli_fail(EXIT_UNREADABLE, "%s", error->message);
    *gflops = reference->core_gflops;
    machine_model_free(reference);
    return *gflops > 0 ? 0
                       : cli_fail(EXIT_UNREADABLE, "%s: it has no core_gflops; make it with `sonde calibrate`", path);
}

static int launch_ranks(const struct options *options, struct calibration *calibration)
{
    const char *name = options->launcher[0];
    g_autofree char *launcher = child_find_program(name);
    if (!launcher)
        return cli_fail(EXIT_FAILURE, "calibrate: %s: %s", name,
                        errno == ENOENT ? "no such command" : g_strerror(errno));
    g_autofree char *program = g_file_read_link("/proc/self/exe", NULL);
    char *rank[] = {program ?: "sonde", "calibrate-rank", launcher, options->library, NULL};
    g_auto(GStrv) words = child_join_words((char **const[]){options->launcher, rank}, 2);
    g_autofree char *output = NULL;
    g_autoptr(GError) error = NULL;
    int wait_status;
    if (!g_spawn_sync(NULL, words, NULL, G_SPAWN_SEARCH_PATH, NULL, NULL, &output, NULL, &wait_status, &error))
        return cli_fail(EXIT_FAILURE, "calibrate: %s", error->message);
    if (!calibration_parse(output, calibration)) {
        fputs(output, stderr);
        return cli_fail(EXIT_FAILURE, "calibrate: %s %s; give an MPI launcher and its options, without a program", name,
                        wait_status == 0 ? "started no ranks of sonde's" : "failed");
    }
    if (calibration->rank_count < 2)
        return cli_fail(EXIT_FAILURE,
                        "calibrate: the world had one rank; ask %s for two or more. If it was asked, the "
                        "MPI library is not its own: name that with --library",
                        name);
    return 0;
}

static char *describe_machine(const struct options *options, const struct calibration *calibration,
                              double reference_gflops)
{
    static const char *const gaps[REACH_COUNT] = {
        [REACH_WITHIN] = "the link within a host was not measured, since no two ranks shared one; start two on a host",
        [REACH_BETWEEN] =
            "the link between hosts was not measured, since all ranks were on one host; start ranks on two"};
    struct machine_model *machine = machine_model_new();
    machine->name = g_strdup(options->name);
    machine->core_gflops = calibration->core_gflops;
    if (reference_gflops > 0)
        machine->speed = fmax(round(100 * calibration->core_gflops / reference_gflops), 1) / 100;
    GString *text = g_string_new("# Measured by `sonde calibrate`.\n");
    for (enum reach reach = 0; reach < REACH_COUNT; reach++) {
        const struct link_timings *timings = &calibration->links[reach];
        if (timings->short_trip_s > 0) {
            machine->links[reach] = link_model_from(timings);
            machine->gap_s[reach] = timings->gap_s;
        } else {
            cli_fail(0, "warning: %s", gaps[reach]);
            g_string_append_printf(text, "# Missing: %s.\n", gaps[reach]);
        }
    }
    if (reference_gflops <= 0)
        g_string_append(text, "# A speed of 1 keeps a run's computing as it was traced. `--against` measures it.\n");
    g_autofree char *body = machine_model_format(machine);
    machine_model_free(machine);
    return g_string_free(g_string_append(text, body), FALSE);
}

static int write_machine(const char *path, const char *text)
{
    FILE *out = path ? fopen(path, "we") : stdout;
    if (!out)
        return cli_fail(EXIT_FAILURE, "%s: %s; the file would have been:\n%s", path, g_strerror(errno), text);
    fputs(text, out);
    int status = output_flush(out, path ?: "standard output");
    if (path)
        fclose(out);
    if (path && status == 0)
        fprintf(stderr, "%sNext: sonde predict RUN --machine %s\n", text, path);
    return status;
}

int command_calibrate(int argc, char **argv)
{
    struct options options = {0};
    struct calibration calibration = {0};
    double reference_gflops = 0;
    g_autoptr(GError) error = NULL;
    int status = 0;
    if (!parse_options(argc, argv, &options, &error))
        status = cli_fail(EXIT_USAGE, "calibrate: %s; see `sonde calibrate --help`", error->message);
    else if (options.against)
        status = read_reference(options.against, &reference_gflops);
    if (status == 0 && options.launcher && (status = launch_ranks(&options, &calibration)) == 0) {
        g_autofree char *text = describe_machine(&options, &calibration, reference_gflops);
        status = write_machine(options.output, text);
    }
    options_clear(&options);
    return status;
}

/* Its arguments are the launcher's path and, perhaps, the library's. */
int command_calibrate_rank(int argc, char **argv)
{
    g_autoptr(GError) error = NULL;
    int rank, size;
    if (!library_start(argc > 2 ? argv[2] : NULL, argv[1], &rank, &size, &error))
        return cli_fail(EXIT_FAILURE, "calibrate: %s", error->message);
    g_autofree char *line = calibration_take_part(rank, size);
    if (line)
        puts(line);
    int status = output_flush(stdout, "standard output");
    library_finish();
    _exit(status); /* what the library leaks is not for a sanitizer to report */
}
