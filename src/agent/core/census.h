/* Starting without `sonde run`: which programs are worth measuring, and finding or starting their job's monitor. */
#ifndef SONDE_AGENT_CORE_CENSUS_H
#define SONDE_AGENT_CORE_CENSUS_H

#include "agent/core/system.h"

/* False if LD_PRELOAD names another installation's agent after this one. Only the last may act. */
bool census_is_last_agent(void);

/* Lets a program start whose AddressSanitizer refuses to run unless it is the first library. */
void census_yield_to_sanitizer(void);

/* Whether there is a spool, and this program belongs in it. For most it says no after one system call. */
bool census_wants(char *const *environment);

/* Points the link at the job's monitor, which it starts if need be. It never touches the spool, which may hang. */
bool census_join(char *const *environment);

#endif
