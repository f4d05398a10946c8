/* What differs between the machines, settings and inputs of two sides, and how likely each is to matter. */
#include "compare/comparison.h"

#include "render/words.h"

#include <fnmatch.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum {
    UNLISTED = -1, /* it changes from run to run, or is told elsewhere */
    WEIGHT_OVERHEAD = 82,
    WEIGHT_QUEUED = 58,
    WEIGHT_UNLIKELY = 20,
};

/* The first that matches counts. */
static const struct fact_rule {
    const char *glob, *kind;
    int weight;
} fact_rules[] = {
    {"library.*", "library", UNLISTED},
    {"program.*", "program", UNLISTED},
    {"kernel.boot_id", "machine", UNLISTED},
    {"load.*", "machine", UNLISTED},
    {"binding.rank.[1-9][0-9]*", "setting", UNLISTED}, /* the first ten ranks tell enough */
    {"job.*.id", "setting", UNLISTED},
    {"job.*.step", "setting", UNLISTED},
    {"sonde.add_latency", "setting", 85},
    {"sonde.max_bandwidth", "setting", 85},
    {"input.*", "input", 80},
    {"parameter.*", "setting", 78},
    {"sonde.tune", "setting", 72},
    {"cpu.name", "machine", 70},
    {"gpu.*.name", "machine", 70},
    {"command", "setting", 65},
    {"env.*PATH", "setting", 38},
    {"env.*", "setting", 60},
    {"sonde.trace", "setting", 56},
    {"sonde.budget", "setting", 56},
    {"sonde.*", "setting", 12},
    {"hosts", "machine", 55},
    {"place.*", "setting", 52},
    {"mpi.*", "library", 50},
    {"cpu.governor", "machine", 48},
    {"cpu.turbo", "machine", 48},
    {"cpu.quota*", "machine", 48},
    {"cpu.smt", "machine", 46},
    {"cpu.extensions", "machine", 46},
    {"topology.cores", "machine", 44},
    {"binding.*", "setting", 36},
    {"memory.*huge_pages", "machine", 34},
    {"gpu.*", "machine", 30},
    {"driver.*", "machine", 30},
    {"topology.*", "machine", 28},
    {"cpu.*", "machine", 26},
    {"git.*", "input", 24},
    {"modules", "setting", 22},
    {"conda", "setting", 22},
    {"job.*", "setting", 8},
    {"host", "machine", 10},
    {"*", "machine", 18},
};

static const struct fact_rule *rule_of(const char *key)
{
    const struct fact_rule *rule = fact_rules;
    while (rule + 1 < fact_rules + G_N_ELEMENTS(fact_rules) && fnmatch(rule->glob, key, 0) != 0)
        rule++;
    return rule;
}

static void add_fact(GArray *facts, const char *what, const char *kind, int weight, const char *a, const char *b)
{
    const struct difference fact = {g_strdup(what), {g_strdup(a), g_strdup(b)}, kind, weight, .share = NAN};
    g_array_append_val(facts, fact);
}

/* That one side has not recorded a kind of fact is no difference between the two. */
static bool can_know(const struct side *side, const char *key)
{
    static const char *const of_experiments[] = {"input.", "parameter.", "place."};
    for (size_t i = 0; i < G_N_ELEMENTS(of_experiments); i++)
        if (g_str_has_prefix(key, of_experiments[i]))
            return side->experiment;
    if (strcmp(key, "sonde.imported_from") == 0)
        return side->digests->len > 0;
    return side_fact(side, g_str_has_prefix(key, "sonde.") ? "sonde.version" : "topology.cpus") != NULL;
}

/* A variable that an experiment varies is one of its parameters too. */
static bool is_told_twice(const struct side *side, const char *key)
{
    return side->variant && g_str_has_prefix(key, "parameter.") &&
           named_texts_get(side->variant->environment, key + strlen("parameter."));
}

/* A run knows a large input by its size alone, and an experiment by its hash too. */
static bool is_hashed_once(const char *key, const char *a, const char *b)
{
    return b && g_str_has_prefix(key, "input.") && g_str_has_prefix(a, "sha256") != g_str_has_prefix(b, "sha256") &&
           (g_str_has_suffix(a, b) || g_str_has_suffix(b, a));
}

static void add_recorded(const struct comparison *comparison, GArray *facts)
{
    for (int which = 0; which < SIDE_COUNT; which++) {
        const struct side *other = comparison->sides[!which];
        GHashTableIter at;
        g_hash_table_iter_init(&at, comparison->sides[which]->facts);
        for (void *key, *value; g_hash_table_iter_next(&at, &key, &value);) {
            const struct fact_rule *rule = rule_of(key);
            const char *others = side_fact(other, key);
            if (rule->weight == UNLISTED || is_told_twice(comparison->sides[which], key) ||
                is_hashed_once(key, value, others) || (others ? which == SIDE_B : !can_know(other, key)))
                continue;
            if (others || !g_str_has_prefix(key, "binding."))
                add_fact(facts, key, rule->kind, rule->weight, which == SIDE_A ? value : NULL,
                         which == SIDE_A ? others : value);
        }
    }
}

static void add_count(GArray *facts, const char *what, int64_t a, int64_t b)
{
    g_autofree char *of_a = g_strdup_printf("%" PRId64, a), *of_b = g_strdup_printf("%" PRId64, b);
    add_fact(facts, what, "scale", WEIGHT_SCALE, of_a, of_b);
}

/* A delay that has grown by GROWTH from A to B is no cause of a change the other way. */
static int weigh_delay(const struct comparison *comparison, double growth, int weight)
{
    return growth * (comparison->measures[MEASURE_TIME].ratio.value - 1) > 0 ? weight : WEIGHT_UNLIKELY;
}

static void add_overhead(const struct comparison *comparison, GArray *facts)
{
    const struct side *a = comparison->sides[SIDE_A], *b = comparison->sides[SIDE_B];
    const struct interval *time = comparison->measures[MEASURE_TIME].sides;
    double growth_s = b->overhead_s - a->overhead_s;
    bool is_major = 2 * fabs(growth_s) >= fabs(time[SIDE_B].value - time[SIDE_A].value);
    g_autofree char *of_a = words_duration(1e9 * a->overhead_s), *of_b = words_duration(1e9 * b->overhead_s);
    add_fact(facts, OVERHEAD_FACT, "setting",
             is_major ? weigh_delay(comparison, growth_s, WEIGHT_OVERHEAD) : WEIGHT_UNLIKELY, of_a, of_b);
}

static void add_derived(const struct comparison *comparison, GArray *facts)
{
    const struct side *a = comparison->sides[SIDE_A], *b = comparison->sides[SIDE_B];
    if (a->digests->len == 0 || b->digests->len == 0)
        return;
    add_count(facts, "ranks", a->scale.ranks, b->scale.ranks);
    add_count(facts, "threads", a->scale.threads, b->scale.threads);
    if (comparison_is_distorted(comparison))
        add_overhead(comparison, facts);
    if (!(fabs(a->queued_share - b->queued_share) >= QUEUED_NOTABLE_SHARE))
        return;
    g_autofree char *of_a = g_strdup_printf("%.0f%%", 100 * a->queued_share);
    g_autofree char *of_b = g_strdup_printf("%.0f%%", 100 * b->queued_share);
    add_fact(facts, "waiting for a CPU", "machine",
             weigh_delay(comparison, b->queued_share - a->queued_share, WEIGHT_QUEUED), of_a, of_b);
}

static void difference_clear(void *data)
{
    struct difference *difference = data;
    g_free(difference->what);
    g_free(difference->values[SIDE_A]);
    g_free(difference->values[SIDE_B]);
    g_free(difference->phrase);
}

static int by_name(const void *a, const void *b)
{
    return strverscmp(((const struct difference *)a)->what, ((const struct difference *)b)->what);
}

static int by_weight(const void *a, const void *b)
{
    return (((const struct difference *)b)->weight - ((const struct difference *)a)->weight) ?: by_name(a, b);
}

void differences_find(struct comparison *comparison)
{
    g_autoptr(GArray) facts = g_array_new(FALSE, FALSE, sizeof(struct difference));
    add_recorded(comparison, facts);
    add_derived(comparison, facts);
    differences_add_binaries(comparison, facts);
    comparison->differences = g_array_new(FALSE, FALSE, sizeof(struct difference));
    comparison->agreements = g_array_new(FALSE, FALSE, sizeof(struct difference));
    g_array_set_clear_func(comparison->differences, difference_clear);
    g_array_set_clear_func(comparison->agreements, difference_clear);
    for (guint i = 0; i < facts->len; i++) {
        const struct difference *fact = &g_array_index(facts, struct difference, i);
        bool is_same = g_strcmp0(fact->values[SIDE_A], fact->values[SIDE_B]) == 0;
        g_array_append_vals(is_same ? comparison->agreements : comparison->differences, fact, 1);
    }
    g_array_sort(comparison->differences, by_weight);
    g_array_sort(comparison->agreements, by_name);
}
