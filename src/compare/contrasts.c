/* The charges of all runs of both sides, matched by name. */
#include "compare/comparison.h"
#include "stats/student.h"

#include <math.h>
#include <string.h>

/* Of the wall time. One run shows no spread, yet its exact times would not be the same again. */
#define SINGLE_RUN_NOISE 0.02
#define NEGLIGIBLE_SHARE 0.001

struct sums {
    struct account account; /* with sums in place of means */
    struct margin margin;
    double calls, heaviest_ns;
    double run_ns, squares_ns2; /* of the run that is being added, and of those before */
    bool has_calls;
};

struct entry {
    struct contrast contrast;
    struct sums sides[SIDE_COUNT];
};

struct ledger {
    const struct comparison *comparison;
    GArray *entries;
    GHashTable *index_by_name[CHARGE_KIND_COUNT];
    GHashTable *is_same_build; /* 1 or 2, by module */
};

/* Addresses mean the same only within one build. */
static bool is_same_build(struct ledger *ledger, const char *module)
{
    int known = GPOINTER_TO_INT(g_hash_table_lookup(ledger->is_same_build, module));
    if (!known) {
        const struct side *const *sides = ledger->comparison->sides;
        known = 1 + (g_strcmp0(side_build_id(sides[SIDE_A], module), side_build_id(sides[SIDE_B], module)) == 0);
        g_hash_table_insert(ledger->is_same_build, (char *)module, GINT_TO_POINTER(known));
    }
    return known == 2;
}

static struct entry *entry_of(struct ledger *ledger, enum charge_kind kind, const char *name)
{
    guint index = GPOINTER_TO_UINT(g_hash_table_lookup(ledger->index_by_name[kind], name));
    if (!index) {
        const struct entry entry = {.contrast = {.kind = kind, .name = name}};
        index = g_array_append_val(ledger->entries, entry)->len;
        g_hash_table_insert(ledger->index_by_name[kind], (char *)name, GUINT_TO_POINTER(index));
    }
    return &g_array_index(ledger->entries, struct entry, index - 1);
}

static void add_charge(struct ledger *ledger, int side, const struct charge *charge)
{
    bool stands_in = charge->caller && !is_same_build(ledger, charge->module);
    struct entry *entry = entry_of(ledger, charge->kind, stands_in ? charge->caller : charge->name);
    struct sums *sums = &entry->sides[side];
    struct account *account = &sums->account;
    if (!account->is_present || charge->parts_ns[PART_ALL] > sums->heaviest_ns) {
        sums->heaviest_ns = charge->parts_ns[PART_ALL];
        account->module = stands_in ? charge->caller_module : charge->module;
        account->engine = stands_in && charge->module != charge->caller_module ? charge->module : charge->engine;
    }
    account->is_present = true;
    account->time.quality = quality_weaker(account->time.quality, charge->quality);
    for (int part = 0; part < PART_COUNT; part++)
        account->parts_ns[part] += charge->parts_ns[part];
    sums->run_ns += charge->parts_ns[PART_ALL];
    margin_add(&sums->margin, &charge->margin);
    if (stands_in)
        return;
    entry->contrast.hint = entry->contrast.hint ?: charge->hint;
    sums->has_calls = true;
    sums->calls += (double)charge->calls.value;
    account->calls.quality = quality_weaker(account->calls.quality, charge->calls.quality);
}

static void add_run(struct ledger *ledger, int side, const struct digest *digest)
{
    for (guint i = 0; i < digest->charges->len; i++)
        add_charge(ledger, side, &g_array_index(digest->charges, struct charge, i));
    for (guint i = 0; i < ledger->entries->len; i++) {
        struct sums *sums = &g_array_index(ledger->entries, struct entry, i).sides[side];
        sums->squares_ns2 += sums->run_ns * sums->run_ns;
        sums->run_ns = 0;
    }
}

/* Chance errors shrink with the runs and show in their spread; a bias does neither. */
static struct account account_of(const struct sums *sums, double runs, double critical)
{
    struct account account = sums->account;
    for (int part = 0; part < PART_COUNT; part++)
        account.parts_ns[part] /= runs;
    double mean_ns = account.parts_ns[PART_ALL];
    double spread_ns =
        runs > 1 ? critical * sqrt(fmax(sums->squares_ns2 / runs - mean_ns * mean_ns, 0) / (runs - 1)) : 0;
    double below_ns = fmax(sqrt(sums->margin.below_squared) / runs, spread_ns) + sums->margin.below_bias / runs;
    double above_ns = fmax(sqrt(sums->margin.above_squared) / runs, spread_ns) + sums->margin.above_bias / runs;
    account.noise_ns = fmax(sqrt(fmax(sums->margin.below_squared, sums->margin.above_squared)) / runs, spread_ns);
    account.time = (struct figure){mean_ns, fmax(mean_ns - below_ns, 0), mean_ns + above_ns, account.time.quality};
    if (account.time.quality == QUALITY_EXACT && (runs > 1 || !account.is_present))
        account.time.quality = QUALITY_ESTIMATED;
    account.calls.value = count_of(sums->calls / runs);
    if (!sums->has_calls)
        account.calls.quality = QUALITY_UNAVAILABLE;
    return account;
}

static void judge(struct contrast *contrast, double least_ns)
{
    bool has_grown = contrast->change_ns > 0;
    const struct account *less = &contrast->sides[has_grown ? SIDE_A : SIDE_B];
    const struct account *more = &contrast->sides[has_grown ? SIDE_B : SIDE_A];
    double size_ns = fabs(contrast->change_ns);
    if (less->time.quality >= QUALITY_AT_LEAST || more->time.quality == QUALITY_UNAVAILABLE || size_ns <= least_ns)
        return;
    contrast->is_clear = size_ns > hypot(less->time.high - less->time.value, more->time.value - more->time.low);
    contrast->is_likely = contrast->is_clear || size_ns > hypot(less->noise_ns, more->noise_ns);
}

/* How much of the wall time it took: its sum shared among those who could run it, or what one thread alone had. */
static double elapsed_ns(const struct contrast *contrast, int which, const struct side *side)
{
    const double *parts_ns = contrast->sides[which].parts_ns;
    if (contrast->kind == CHARGE_KERNEL || contrast->kind == CHARGE_COPY)
        return parts_ns[PART_ALL] / (double)MAX(side_digest(side, 0)->gpu_count, 1);
    if (contrast->kind == CHARGE_MPI || contrast->kind == CHARGE_ENTRY)
        return parts_ns[PART_ALL] / (double)side->scale.ranks;
    return fmax(parts_ns[PART_LONGEST], parts_ns[PART_ALL] / scale_units(side->scale));
}

static double mean_wall_ns(const struct side *side)
{
    double sum_s = 0;
    for (guint i = 0; i < side->digests->len; i++)
        sum_s += side_digest(side, i)->wall_s;
    return 1e9 * sum_s / side->digests->len;
}

static int by_change(const void *a, const void *b)
{
    const struct contrast *first = a, *second = b;
    double x = fabs(first->change_ns), y = fabs(second->change_ns);
    return ((x < y) - (x > y)) ?: strcmp(first->name, second->name);
}

static void conclude(const struct ledger *ledger, GArray *contrasts)
{
    const struct side *const *sides = ledger->comparison->sides;
    double runs[SIDE_COUNT], critical[SIDE_COUNT], wall_ns[SIDE_COUNT];
    for (int side = 0; side < SIDE_COUNT; side++) {
        runs[side] = sides[side]->digests->len;
        critical[side] = runs[side] > 1 ? student_critical(0.05, runs[side] - 1) : 0;
        wall_ns[side] = mean_wall_ns(sides[side]);
    }
    double least_ns = fmin(wall_ns[SIDE_A], wall_ns[SIDE_B]) *
                      (runs[SIDE_A] > 1 && runs[SIDE_B] > 1 ? NEGLIGIBLE_SHARE : SINGLE_RUN_NOISE / 2);
    for (guint i = 0; i < ledger->entries->len; i++) {
        const struct entry *entry = &g_array_index(ledger->entries, struct entry, i);
        struct contrast contrast = entry->contrast;
        for (int side = 0; side < SIDE_COUNT; side++)
            contrast.sides[side] = account_of(&entry->sides[side], runs[side], critical[side]);
        double a_ns = contrast.sides[SIDE_A].time.value, b_ns = contrast.sides[SIDE_B].time.value;
        if (!(a_ns > 0 || b_ns > 0) || !isfinite(a_ns + b_ns))
            continue;
        bool is_single = runs[SIDE_A] == 1 || runs[SIDE_B] == 1;
        contrast.change_ns = b_ns - a_ns;
        judge(&contrast, fmax(least_ns, is_single ? SINGLE_RUN_NOISE * fmin(a_ns, b_ns) : 0));
        contrast.share = (elapsed_ns(&contrast, SIDE_B, sides[SIDE_B]) - elapsed_ns(&contrast, SIDE_A, sides[SIDE_A])) /
                         (wall_ns[SIDE_B] - wall_ns[SIDE_A]);
        if (!comparison_has_changed(ledger->comparison) || !isfinite(contrast.share))
            contrast.share = NAN;
        g_array_append_val(contrasts, contrast);
    }
    g_array_sort(contrasts, by_change);
}

GArray *contrasts_of(const struct comparison *comparison)
{
    GArray *contrasts = g_array_new(FALSE, FALSE, sizeof(struct contrast));
    for (int side = 0; side < SIDE_COUNT; side++)
        if (comparison->sides[side]->digests->len == 0 || side_digest(comparison->sides[side], 0)->charges->len == 0)
            return contrasts;
    struct ledger ledger = {comparison, g_array_new(FALSE, FALSE, sizeof(struct entry)),
                            .is_same_build = g_hash_table_new(NULL, NULL)};
    for (int kind = 0; kind < CHARGE_KIND_COUNT; kind++)
        ledger.index_by_name[kind] = g_hash_table_new(NULL, NULL);
    for (int side = 0; side < SIDE_COUNT; side++)
        for (guint i = 0; i < comparison->sides[side]->digests->len; i++)
            add_run(&ledger, side, side_digest(comparison->sides[side], i));
    conclude(&ledger, contrasts);
    for (int kind = 0; kind < CHARGE_KIND_COUNT; kind++)
        g_hash_table_unref(ledger.index_by_name[kind]);
    g_hash_table_unref(ledger.is_same_build);
    g_array_unref(ledger.entries);
    return contrasts;
}

double contrast_calls_ratio(const struct contrast *contrast)
{
    struct count a = contrast->sides[SIDE_A].calls, b = contrast->sides[SIDE_B].calls;
    return a.quality == QUALITY_EXACT && b.quality == QUALITY_EXACT && a.value > 0 ? (double)b.value / (double)a.value
                                                                                   : NAN;
}

bool contrast_is_asleep(const struct contrast *contrast)
{
    const double *parts_ns = contrast->sides[contrast->change_ns > 0 ? SIDE_B : SIDE_A].parts_ns;
    return parts_ns[PART_ASLEEP] > parts_ns[PART_ALL] / 2;
}
