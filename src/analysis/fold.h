/* Charging a library's internals to the function through which it was entered. */
#ifndef SONDE_ANALYSIS_FOLD_H
#define SONDE_ANALYSIS_FOLD_H

#include "analysis/estimate.h"

struct fold;

/* PATTERNS ends in NULL and outlasts the fold. Each is a glob on a library's name, a group such as "@blas", or "all".
 */
struct fold *fold_new(const char *const *patterns);
void fold_free(struct fold *fold);

/* Moves the self time below each entry to the entry, and takes the emptied nodes out of the tree. */
void fold_apply(struct fold *fold, struct estimate *estimate);

/* Whether the pattern of that index has matched any function so far. */
bool fold_has_matched(const struct fold *fold, size_t index);
void fold_note_match(struct fold *fold, size_t index);

#endif
