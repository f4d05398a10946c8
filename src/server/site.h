/* All that one `sonde view` shows, whether it is served or written to a file. */
#ifndef SONDE_SERVER_SITE_H
#define SONDE_SERVER_SITE_H

#include "server/lineup.h"
#include "server/subject.h"

struct site {
    GPtrArray *subjects;
    GPtrArray *source_roots; /* from source_roots_new() */
    GPtrArray *plugins;      /* paths of the user's own views */
    struct lineup *lineup;   /* its sides are the subjects, in their order */
};

/* The answer to `runs`. */
json_t *site_runs(const struct site *site);

/* JSON, which the caller frees; or NULL, with the reason in QUERY. Any thread may ask. */
char *site_answer(const struct site *site, const char *question, struct query *query);

/* The address of a plug-in, relative to the page. The caller frees it. */
char *site_plugin_address(guint plugin);

#endif
