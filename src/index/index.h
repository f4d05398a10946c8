/*
 * The index of a traced run: a cache on disk, from which any part of the trace is answered in the time that its
 * picture's size calls for. docs/viewer-api.md has the questions and the method.
 *
 * An index serves one thread at a time. Others may be opened meanwhile, of the same run too.
 */
#ifndef SONDE_INDEX_INDEX_H
#define SONDE_INDEX_INDEX_H

#include "crew/squad.h"
#include "query/roster.h"

struct index;

/*
 * Told what FRACTION of the indexing is done, from 0 to 1, many times a second and on any thread, but on one at a time.
 * It is not called if the cache is up to date. Returning false makes index_open() fail soon, with G_FILE_ERROR_INTR.
 */
typedef bool index_progress(void *data, double fraction);

/*
 * Indexes RUN unless that has been done since it last changed. PROGRESS may be NULL. Fails if RUN is no run, with
 * G_FILE_ERROR_NODEV if it has no trace, or if no folder has room for the index.
 */
struct index *index_open(const char *run, index_progress *progress, void *data, GError **error);
void index_close(struct index *index);

/* Does a member's part in all that the leader of SQUAD analyses or indexes. */
void index_help(struct squad *squad);

/* Whether index_open() would now give something newer. It only looks at the files' sizes and times. */
bool index_is_stale(const struct index *index);

/* Whether the run was still in progress when it was indexed. */
bool index_is_running(const struct index *index);

/* As report_text() gives it, with the trace analysed. It lasts as long as the index. */
const char *index_report(const struct index *index);

/* The numbering of ranks in all its answers. It lasts as long as the index. */
const struct roster *index_roster(const struct index *index);

/* Whether QUESTION is one that an index answers. With `basis=profile` the caller asks the profile instead. */
bool index_knows(const char *question);

/* The answer as JSON, which the caller frees with g_free(); or NULL, with the reason in QUERY. */
char *index_answer(struct index *index, const char *question, struct query *query);

#endif
