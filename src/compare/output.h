/* Comparisons in words, as text and as JSON. docs/comparing.md lists the keys. */
#ifndef SONDE_COMPARE_OUTPUT_H
#define SONDE_COMPARE_OUTPUT_H

#include "compare/study.h"
#include "render/page.h"

#include <jansson.h>

/* "slower", "faster", "same" or "inconclusive" */
const char *compare_verdict(struct interval time_ratio);

/* The same of any measure: energy is "more" or "less", and the figure of merit "better" or "worse". */
const char *compare_measure_verdict(const struct comparison *comparison, enum measure measure);

/* As JSON spells it, and as people read it. */
const char *shortfall_cause_key(enum shortfall_cause cause);
const char *shortfall_cause_title(enum shortfall_cause cause);

/* Sentences, which the caller frees. All but the first may be NULL. */
char *compare_say_verdict(const struct comparison *comparison);
char *compare_say_cause(const struct comparison *comparison);
char *compare_say_scaling(const struct comparison *comparison);
char *compare_say_study(const struct study *study);
char *compare_say_law(const struct law *law, const char *parameter);

/* "+5.2%", or "3.10x" where that is clearer; and the same of both bounds, "" without them. The caller frees them. */
char *compare_say_ratio(double ratio);
char *compare_say_bounds(struct interval ratio);

/* TOP is the most rows of a list: 0 for a screenful of text, and for all in JSON. */
void compare_print(GString *out, const struct study *study, guint top, const struct style *style);
json_t *compare_study_json(const struct study *study, guint top);
json_t *compare_json(const struct comparison *comparison, guint top);

/* The array `curves`. Points name their index in SIDES, unless that is NULL. */
json_t *compare_curves_json(const GPtrArray *curves, const GPtrArray *sides);

/* The array `differences`, of these. */
json_t *compare_differences_json(const GArray *differences);

/* A side with each of its times, and unless BASELINE is NULL its verdict and ratio. It reads no run. */
json_t *compare_side_json(const struct side *side, const struct side *baseline);

#endif
