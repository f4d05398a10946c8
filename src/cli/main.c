/* Finds the subcommand. It changes neither signals, locale nor environment, which `sonde run` hands on as they are. */
#include "cli/cli.h"
#include "cli/reading.h"
#include "shm/census.h"

#include <string.h>

static const struct command {
    const char *name;
    int (*run)(int argc, char **argv);
    const char *summary; /* NULL if it is not for users */
} commands[] = {
    {"run", command_run, "measure a command"},
    {"report", command_report, "explain a run"},
    {"top", command_top, "watch a run while it grows"},
    {"view", command_view, "show runs in a browser"},
    {"predict", command_predict, "replay a traced run on another machine"},
    {"compare", command_compare, "say what changed between two runs or experiments, and why"},
    {"bench", command_bench, "run an experiment: repeats, variants, checks"},
    {"reproduce", command_reproduce, "run a recorded experiment again, and say whether it held"},
    {"import", command_import, "make a run from another tool's trace"},
    {"export", command_export, "write a run in another tool's format"},
    {"calibrate", command_calibrate, "measure this machine's network"},
    {"census", command_census, "rank the libraries and functions that a whole site uses"},
    {"doctor", command_doctor, "say what can be measured here, and how to get the rest"},
    {"calibrate-rank", command_calibrate_rank, NULL},
    {"monitor", command_monitor, NULL},
};

static void print_usage(FILE *out)
{
    fputs("sonde profiles unmodified parallel programs.\n\nUsage: sonde COMMAND [OPTION...]\n\n", out);
    for (size_t i = 0; i < G_N_ELEMENTS(commands); i++)
        if (commands[i].summary)
            fprintf(out, "  %-9s %s\n", commands[i].name, commands[i].summary);
    fputs("\n`sonde COMMAND --help` lists its options, and `sonde --version` gives the version. To start:\n\n"
          "  sonde run -- mpirun -np 4 ./app\n"
          "  sonde report\n",
          out);
}

static int dispatch(int argc, char **argv)
{
    for (size_t i = 0; i < G_N_ELEMENTS(commands); i++)
        if (strcmp(commands[i].name, argv[0]) == 0)
            return commands[i].run(argc, argv);
    return cli_fail(EXIT_USAGE, "%s: no such %s; see `sonde --help`", argv[0],
                    argv[0][0] == '-' ? "option" : "command");
}

int main(int argc, char **argv)
{
    if (argc < 2) {
        print_usage(stderr);
        return EXIT_USAGE;
    }
    /* The one exception: what sonde itself starts is measured or timed already, and a census would disturb that. */
    if (g_getenv(ENV_SPOOL) != NULL)
        g_setenv(ENV_CENSUS, "off", TRUE);
    static const char *const help_words[] = {"help", "--help", "-h", NULL};
    static const char *const version_words[] = {"version", "--version", "-V", NULL};
    if (g_strv_contains(version_words, argv[1]))
        puts("sonde " SONDE_VERSION);
    else if (!g_strv_contains(help_words, argv[1]))
        return dispatch(argc - 1, argv + 1);
    else if (argc > 2 && !g_strv_contains(help_words, argv[2]))
        return dispatch(2, (char *[]){argv[2], "--help", NULL});
    else
        print_usage(stdout);
    return output_flush(stdout, "standard output");
}
