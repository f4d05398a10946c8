/* The subcommands, and the little that they share. Each takes its own name as argv[0] and returns the exit status. */
#ifndef SONDE_CLI_CLI_H
#define SONDE_CLI_CLI_H

#include <glib.h>
#include <stdbool.h>

enum {
    EXIT_UNREADABLE = 1,
    EXIT_USAGE = 2,
    EXIT_RUN_FAILED = 125,
    EXIT_NOT_EXECUTABLE = 126,
    EXIT_NOT_FOUND = 127,
};

int command_run(int argc, char **argv);
int command_bench(int argc, char **argv);
int command_reproduce(int argc, char **argv);
int command_calibrate(int argc, char **argv);
int command_calibrate_rank(int argc, char **argv);
int command_census(int argc, char **argv);
int command_doctor(int argc, char **argv);
int command_monitor(int argc, char **argv);
int command_report(int argc, char **argv);
int command_top(int argc, char **argv);
int command_view(int argc, char **argv);
int command_predict(int argc, char **argv);
int command_compare(int argc, char **argv);
int command_import(int argc, char **argv);
int command_export(int argc, char **argv);

/* Prints "sonde: what: why" on stderr and returns STATUS. */
int cli_fail(int status, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* The print handler for GOption's --help. */
void cli_print_help(const char *text);

/* Prints the few lines with which `sonde run` ends, on stderr, for the run in the folder RUN. */
void cli_print_summary(const char *run);

#endif
