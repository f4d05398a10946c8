/* A command that a launcher has started in several tasks: they divide the reading, and one gives the result. */
#ifndef SONDE_CLI_DIVIDING_H
#define SONDE_CLI_DIVIDING_H

#include "analysis/profile.h"

/* --alone, --divide and --verbose, to follow a command's own options. The second is for one that analyses traces. */
extern const GOptionEntry dividing_alone_option, dividing_force_option, dividing_verbose_option;

/*
 * True if this process is to give the result, as one that no launcher started is; it calls dividing_end() once it has
 * read the RUNS, which end in NULL. Otherwise it has done its part in reading them with OPTIONS, and has only to exit.
 */
bool dividing_begin(const char *const *runs, const struct profile_options *options, bool analyses_traces);
void dividing_end(void);

#endif
