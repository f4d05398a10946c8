/* The runs and experiments' variants that are being viewed, as sides to compare. Any thread may ask. */
#ifndef SONDE_SERVER_LINEUP_H
#define SONDE_SERVER_LINEUP_H

#include "query/query.h"

struct lineup;

struct lineup *lineup_new(void);
void lineup_free(struct lineup *lineup);

/* Adds a run, which is read only when it is compared; or an experiment's variants that have a successful run. */
bool lineup_add(struct lineup *lineup, const char *text, GError **error);

guint lineup_count(const struct lineup *lineup);
bool lineup_has_experiment(const struct lineup *lineup);
const char *lineup_name(const struct lineup *lineup, guint index);

/* The run that the other views show: of a variant, a typical one. */
const char *lineup_run(const struct lineup *lineup, guint index);

/* The index that this one is compared with unless the user chooses, or -1. */
int lineup_baseline(const struct lineup *lineup, guint index);

/* Forgets what it has read of a run whose REVISION is a new one. */
void lineup_revise(struct lineup *lineup, guint index, int64_t revision);

/* The answers to `lineup` and `compare`. */
json_t *lineup_answer(struct lineup *lineup);
json_t *lineup_compare(struct lineup *lineup, struct query *query);

#endif
