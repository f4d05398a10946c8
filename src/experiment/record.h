/* The values of experiment.h as JSON, which is how the folder stores them and how they are printed. */
#ifndef SONDE_EXPERIMENT_RECORD_H
#define SONDE_EXPERIMENT_RECORD_H

#include "experiment/experiment.h"

#define MANIFEST_NAME "experiment.json"
#define SOURCE_NAME "experiment.yaml"
#define JOURNAL_NAME "journal.jsonl"
#define SUMMARY_NAME "summary.sqlite"
#define LOCK_NAME "bench.lock"
#define TRIALS_NAME "trials"
#define INPUTS_NAME "inputs"

/* As JSON, CSV and SQL spell them. */
extern const char *const trial_measure_keys[TRIAL_MEASURE_COUNT];

/* Null for NULL. Bytes that are not UTF-8 are replaced. */
json_t *record_text(const char *text);

/* Null for what is not finite. */
json_t *record_number(double number);
json_t *record_texts(const GPtrArray *named_texts);
json_t *record_words(char *const *words);

json_t *record_manifest(const struct experiment *experiment);
json_t *record_variant(const struct variant *variant);
json_t *record_trial(const struct trial *trial);
json_t *record_file(const struct experiment_file *file);

/* Adds FILE, or replaces the entry that it is a later state of. Takes it over. */
void experiment_put_file(struct experiment *experiment, struct experiment_file *file);

/* The file that the description calls NAME, or NULL. */
struct experiment_file *experiment_find_file(const struct experiment *experiment, const char *name);

/* All of a regular file of at most LIMIT bytes, with a zero after it. A pipe or device is refused, not waited for. */
char *record_read_file(const char *path, size_t limit, size_t *size, GError **error);

/* Opens a regular file for reading, likewise. Returns -1 on failure. */
int record_open_file(const char *path, GError **error);

/* Sets ERROR to "PATH: what errno says" and returns false. */
bool record_fail(GError **error, const char *path);

#endif
