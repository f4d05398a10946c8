/* What trials show of an experiment's files while it runs. Each finding is added to the experiment and its journal. */
#ifndef SONDE_EXPERIMENT_LEDGER_H
#define SONDE_EXPERIMENT_LEDGER_H

#include "analysis/profile.h"
#include "experiment/journal.h"

struct ledger;

/* BASE is where the commands run, unless each trial has its own folder. */
struct ledger *ledger_new(struct journal *journal, const char *base);
void ledger_free(struct ledger *ledger);

/* Marks the files that have changed since it was last called. With IS_FIRST it only takes their stamps. */
bool ledger_note_written(struct ledger *ledger, bool is_first, GError **error);

/* This is how the program behind a launcher or a script, and every library, gets its hash. */
bool ledger_note_binaries(struct ledger *ledger, const struct profile *profile, GError **error);

/* A pair round each trial. It finds the files that a variant opens without naming them, if it HAS_ENDED by itself. */
void ledger_watch(struct ledger *ledger, guint variant);
bool ledger_note_opened(struct ledger *ledger, guint variant, bool has_ended, GError **error);

#endif
