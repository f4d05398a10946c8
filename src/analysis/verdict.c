/* What a finished profile says in words: what stripped code probably is, and which imbalance matters. */
#include "analysis/fold.h"
#include "analysis/profile.h"

#include <string.h>

#define NOTABLE_WALL_SHARE 0.03

const char *rung_name(enum rung rung)
{
    static const char *const names[] = {
        [RUNG_TIMED] = "timed", [RUNG_BURST] = "burst", [RUNG_COUNTED] = "counted", [RUNG_REMOVED] = "removed"};
    return names[rung];
}

char *profile_hint(const struct profile *profile, const struct function_profile *function)
{
    const struct catalog *catalog = profile->catalog;
    const struct function *entry = catalog_function(catalog, function->function);
    if (*entry->symbol || entry->is_region)
        return NULL;
    GString *hint = g_string_new(entry->hint);
    if (function->hinted_caller && !(entry->hint && function->named_caller)) {
        const char *caller = catalog_function(catalog, function->hinted_caller)->hint;
        /* A routine's quoted name is enough, without its source file. */
        const char *quote = caller[0] == '"' ? strchr(caller + 1, '"') : NULL;
        size_t length = quote ? (size_t)(quote + 1 - caller) : strcspn(caller, ";");
        if (strncmp(hint->str, caller, length) != 0)
            g_string_append_printf(hint, "%sunder [%.*s]", hint->len ? "; " : "", (int)length, caller);
    }
    if (function->named_caller) {
        g_autofree char *name = catalog_name(catalog, function->named_caller);
        g_string_append_printf(hint, "%sunder %s", hint->len ? "; " : "", name);
    }
    return g_string_free(hint, hint->len == 0);
}

/* By how much the busiest rank is ahead of the mean, or 0 if that is not notable or may be noise. */
static double excess_ns(const struct profile *profile, const struct function_profile *function)
{
    const struct spread *ranks = &function->ranks;
    if (spread_imbalance(ranks) < NOTABLE_IMBALANCE)
        return 0;
    double excess = ranks->max_ns - ranks->sum_ns / (double)ranks->count;
    double noise_ns = figure_error(function->self) * ranks->max_ns / ranks->sum_ns;
    return excess > NOTABLE_WALL_SHARE * profile->facts.wall_ns && excess > noise_ns ? excess : 0;
}

const struct function_profile *profile_worst_imbalance(const struct profile *profile)
{
    const struct function_profile *worst = NULL;
    double worst_ns = 0;
    for (guint i = 0; i < profile->functions->len; i++) {
        const struct function_profile *function = &g_array_index(profile->functions, struct function_profile, i);
        double excess = excess_ns(profile, function);
        /* Uneven time in MPI or the C library is the others' waiting: the effect, not the cause. */
        if (excess > worst_ns && !catalog_module_of(profile->catalog, function->function)->is_runtime) {
            worst = function;
            worst_ns = excess;
        }
    }
    return worst;
}
