/*
 * Why more ranks or threads are not as much faster. Both sides' wall times, times their units, are divided into the
 * same expenses; what each has grown by, over the larger side's units, is its part of the shortfall.
 */
#include "compare/comparison.h"

#include <math.h>

/* Of the growth that every unit's doing all of it would give. */
#define REPLICATED_LEAST 0.7
#define REPLICATED_MOST 1.4
#define CALLS_TOLERANCE 0.1

/* With this much of its time in one thread, a function is serial. */
#define ALONE_SHARE 0.9

/* Times the growth of the units. Beyond this it took next to nothing before, and the ratio says no more than that. */
#define MOST_TIME_RATIO 50

/* Of the larger side's wall time. */
#define LISTED_SHARE 0.002

struct account_book {
    const struct comparison *comparison;
    int smaller, larger;
    struct scale scale; /* the larger */
    double growth;      /* of the units */
    double least_s;
    double grown_s[EXPENSE_COUNT];
    struct shortfall losses[SHORTFALL_CAUSE_COUNT];
};

/* The mean over the runs that were read, stretched to the mean time of all. */
static void expenses_of(const struct side *side, double wall_s, double *expenses_s)
{
    double sum_ns = 0;
    for (int expense = 0; expense < EXPENSE_COUNT; expense++) {
        expenses_s[expense] = 0;
        for (guint i = 0; i < side->digests->len; i++)
            expenses_s[expense] += side_digest(side, i)->expenses_ns[expense];
        sum_ns += expenses_s[expense];
    }
    for (int expense = 0; expense < EXPENSE_COUNT; expense++)
        expenses_s[expense] *= wall_s * scale_units(side->scale) / sum_ns;
}

static double seconds_of(const struct account_book *book, double summed_ns)
{
    return summed_ns / 1e9 / scale_units(book->scale);
}

static const struct digest *larger_digest(const struct account_book *book)
{
    return side_digest(book->comparison->sides[book->larger], 0);
}

/* Under OpenMP a thread that sleeps in the program's code holds up its team. */
static double work_ns(const struct account_book *book, const struct contrast *contrast, int side)
{
    const double *parts_ns = contrast->sides[side].parts_ns;
    return parts_ns[PART_ALL] - (larger_digest(book)->is_openmp ? 0 : parts_ns[PART_ASLEEP]);
}

static struct shortfall_part part_of(const struct account_book *book, const struct contrast *contrast, double time_s)
{
    double calls_ratio = contrast_calls_ratio(contrast), before_ns = work_ns(book, contrast, book->smaller);
    double after_ns = work_ns(book, contrast, book->larger), most_ratio = MOST_TIME_RATIO * book->growth;
    return (struct shortfall_part){contrast->name, contrast->hint, time_s,
                                   before_ns > after_ns / most_ratio ? after_ns / before_ns : NAN,
                                   book->smaller == SIDE_A ? calls_ratio : 1 / calls_ratio};
}

static double sum_of(const GArray *parts)
{
    double sum_s = 0;
    for (guint i = 0; i < parts->len; i++)
        sum_s += g_array_index(parts, struct shortfall_part, i).time_s;
    return sum_s;
}

/* Lists PARTS under CAUSE, shrunk to at most MOST_S together, and empties them. Returns their sum. */
static double book_parts(struct account_book *book, enum shortfall_cause cause, GArray *parts, double most_s)
{
    double sum_s = sum_of(parts), factor = sum_s > 0 ? CLAMP(most_s / sum_s, 0, 1) : 1;
    for (guint i = 0; i < parts->len; i++) {
        struct shortfall_part part = g_array_index(parts, struct shortfall_part, i);
        part.time_s *= factor;
        if (fabs(part.time_s) >= book->least_s)
            g_array_append_val(book->losses[cause].parts, part);
    }
    g_array_set_size(parts, 0);
    return sum_s * factor;
}

static bool is_computing(const struct account_book *book, const struct contrast *contrast)
{
    return contrast->kind == (larger_digest(book)->is_charm ? CHARGE_ENTRY : CHARGE_FUNCTION);
}

/* Every rank or thread takes as long in it, and calls it as often, as each did before. */
static bool is_replicated(const struct shortfall_part *part, double growth)
{
    double grown = (part->time_ratio - 1) / (growth - 1);
    return grown >= REPLICATED_LEAST && grown <= REPLICATED_MOST &&
           fabs(part->calls_ratio / growth - 1) <= CALLS_TOLERANCE;
}

static void book_work(struct account_book *book, GArray *parts)
{
    const struct comparison *comparison = book->comparison;
    double rank_growth = (double)book->scale.ranks / (double)comparison->sides[book->smaller]->scale.ranks;
    for (guint i = 0; i < comparison->contrasts->len; i++) {
        const struct contrast *contrast = contrast_at(comparison, i);
        if (!is_computing(book, contrast) || !contrast->is_likely)
            continue;
        struct shortfall_part part =
            part_of(book, contrast,
                    seconds_of(book, work_ns(book, contrast, book->larger) - work_ns(book, contrast, book->smaller)));
        if (is_replicated(&part, book->growth) || (rank_growth > 1 && is_replicated(&part, rank_growth)))
            g_array_append_val(parts, part);
        else if (fabs(part.time_s) >= book->least_s)
            g_array_append_val(book->losses[SHORTFALL_EXTRA].parts, part);
    }
    double replicated_s = book_parts(book, SHORTFALL_SERIAL, parts, book->grown_s[EXPENSE_WORK]);
    book->losses[SHORTFALL_SERIAL].time_s += replicated_s;
    book->losses[SHORTFALL_EXTRA].time_s += book->grown_s[EXPENSE_WORK] - replicated_s;
}

enum idling {
    IDLE_THREADS, /* while only main threads run a function */
    IDLE_RANKS,   /* while only one rank does */
    IDLE_UNEVEN,  /* while some take longer in it than others */
};

static double idle_ns(const struct account_book *book, const struct contrast *contrast, int side, enum idling idling)
{
    const double *parts_ns = contrast->sides[side].parts_ns;
    struct scale scale = book->comparison->sides[side]->scale;
    double all_ns = parts_ns[PART_ALL], ranks = (double)scale.ranks, threads = (double)scale.threads;
    bool is_main_only = parts_ns[PART_MAIN] >= ALONE_SHARE * all_ns;
    bool is_alone = parts_ns[PART_LONGEST] >= ALONE_SHARE * all_ns;
    if (idling == IDLE_THREADS)
        return is_main_only ? work_ns(book, contrast, side) * (threads - 1) : 0;
    if (idling == IDLE_RANKS)
        return is_alone ? work_ns(book, contrast, side) * (ranks - 1) * threads : 0;
    if (is_alone || parts_ns[PART_LONGEST] == 0)
        return 0;
    double spare_ns = parts_ns[PART_LONGEST] * (is_main_only ? ranks : ranks * threads) - all_ns;
    struct figure time = contrast->sides[side].time;
    return spare_ns > time.value - time.low ? spare_ns * (is_main_only ? threads : 1) : 0;
}

static void list_idling(const struct account_book *book, enum idling idling, GArray *parts)
{
    for (guint i = 0; i < book->comparison->contrasts->len; i++) {
        const struct contrast *contrast = contrast_at(book->comparison, i);
        struct figure time = contrast->sides[book->larger].time;
        /* A few samples fall on one thread by chance. */
        if (!is_computing(book, contrast) || time.low < time.value / 2)
            continue;
        double grown_ns =
            idle_ns(book, contrast, book->larger, idling) - idle_ns(book, contrast, book->smaller, idling);
        const struct shortfall_part part = part_of(book, contrast, seconds_of(book, grown_ns));
        if (grown_ns > 0)
            g_array_append_val(parts, part);
    }
}

/* Takes up to WANTED_S out of what EXPENSE has grown by, and returns the rest. */
static double draw_on(struct account_book *book, enum expense expense, double wanted_s)
{
    double taken_s = fmin(wanted_s, fmax(book->grown_s[expense], 0));
    book->grown_s[expense] -= taken_s;
    return wanted_s - taken_s;
}

/* Serial work shows as the others' waiting, within FIRST or else SECOND. */
static void book_serial(struct account_book *book, enum idling idling, enum expense first, enum expense second,
                        GArray *parts)
{
    list_idling(book, idling, parts);
    double time_s =
        book_parts(book, SHORTFALL_SERIAL, parts, fmax(book->grown_s[first], 0) + fmax(book->grown_s[second], 0));
    book->losses[SHORTFALL_SERIAL].time_s += time_s;
    draw_on(book, second, draw_on(book, first, time_s));
}

static struct region_loss region_mean(const struct side *side, const char *name)
{
    struct region_loss mean = {.name = name};
    for (guint i = 0; i < side->digests->len; i++) {
        const GArray *regions = side_digest(side, i)->regions;
        for (guint j = 0; j < regions->len; j++) {
            const struct region_loss *region = &g_array_index(regions, struct region_loss, j);
            if (region->name != name)
                continue;
            mean.waits_ns += region->waits_ns / side->digests->len;
            mean.runtime_ns += region->runtime_ns / side->digests->len;
            mean.instances = add_saturating(mean.instances, i == 0 ? region->instances : 0);
        }
    }
    return mean;
}

static void book_regions(struct account_book *book, enum shortfall_cause cause, enum expense expense, GArray *parts)
{
    const GArray *regions = larger_digest(book)->regions;
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < regions->len; i++) {
        const char *name = g_array_index(regions, struct region_loss, i).name;
        struct region_loss before = region_mean(book->comparison->sides[book->smaller], name);
        struct region_loss after = region_mean(book->comparison->sides[book->larger], name);
        double grown_ns =
            cause == SHORTFALL_IMBALANCE ? after.waits_ns - before.waits_ns : after.runtime_ns - before.runtime_ns;
        const struct shortfall_part part = {name, NULL, seconds_of(book, grown_ns), NAN,
                                            before.instances > 0 ? (double)after.instances / (double)before.instances
                                                                 : NAN};
        if (grown_ns > 0 && g_hash_table_add(seen, (char *)name))
            g_array_append_val(parts, part);
    }
    book_parts(book, cause, parts, book->grown_s[expense]);
}

static void book_calls(struct account_book *book, enum shortfall_cause cause, enum expense expense, GArray *parts)
{
    static const char *const ends[] = {
        "MPI_Init", "MPI_Init_thread", "MPI_Finalize", "shmem_init", "shmem_init_thread", "shmem_finalize", NULL};
    for (guint i = 0; i < book->comparison->contrasts->len; i++) {
        const struct contrast *contrast = contrast_at(book->comparison, i);
        if (contrast->kind != CHARGE_MPI || g_strv_contains(ends, contrast->name) != (cause == SHORTFALL_STARTUP))
            continue;
        double grown_ns = 0;
        for (int side = 0; side < SIDE_COUNT; side++)
            grown_ns += (side == book->larger ? 1 : -1) * contrast->sides[side].time.value *
                        (double)book->comparison->sides[side]->scale.threads;
        const struct shortfall_part part = part_of(book, contrast, seconds_of(book, grown_ns));
        if (grown_ns > 0)
            g_array_append_val(parts, part);
    }
    book_parts(book, cause, parts, book->grown_s[expense]);
}

static void book_all(struct account_book *book)
{
    static const enum shortfall_cause causes[EXPENSE_COUNT] = {
        [EXPENSE_STARTUP] = SHORTFALL_STARTUP,        [EXPENSE_SERIAL] = SHORTFALL_SERIAL,
        [EXPENSE_THREAD_WAITS] = SHORTFALL_IMBALANCE, [EXPENSE_THREAD_RUNTIME] = SHORTFALL_COMMUNICATION,
        [EXPENSE_RANK_WAITS] = SHORTFALL_IMBALANCE,   [EXPENSE_COMMUNICATION] = SHORTFALL_COMMUNICATION};
    g_autoptr(GArray) parts = g_array_new(FALSE, FALSE, sizeof(struct shortfall_part));
    bool is_openmp = larger_digest(book)->is_openmp;
    book_work(book, parts);
    book_serial(book, IDLE_THREADS, EXPENSE_SERIAL, EXPENSE_THREAD_WAITS, parts);
    book_serial(book, IDLE_RANKS, EXPENSE_RANK_WAITS, EXPENSE_COMMUNICATION, parts);
    if (is_openmp) {
        book_regions(book, SHORTFALL_IMBALANCE, EXPENSE_THREAD_WAITS, parts);
        book_regions(book, SHORTFALL_COMMUNICATION, EXPENSE_THREAD_RUNTIME, parts);
    }
    list_idling(book, IDLE_UNEVEN, parts);
    book_parts(book, SHORTFALL_IMBALANCE, parts,
               book->grown_s[EXPENSE_RANK_WAITS] + (is_openmp ? 0 : book->grown_s[EXPENSE_THREAD_WAITS]));
    book_calls(book, SHORTFALL_STARTUP, EXPENSE_STARTUP, parts);
    book_calls(book, SHORTFALL_COMMUNICATION, EXPENSE_COMMUNICATION, parts);
    for (int expense = 0; expense < EXPENSE_COUNT; expense++)
        if (expense != EXPENSE_WORK)
            book->losses[causes[expense]].time_s += book->grown_s[expense];
}

static int by_part_time(const void *a, const void *b)
{
    double x = fabs(((const struct shortfall_part *)a)->time_s), y = fabs(((const struct shortfall_part *)b)->time_s);
    return (x < y) - (x > y);
}

static int by_loss_time(const void *a, const void *b)
{
    const struct shortfall *first = a, *second = b;
    return ((first->time_s < second->time_s) - (first->time_s > second->time_s))
               ?: (int)first->cause - (int)second->cause;
}

struct scaling *scaling_of(const struct comparison *comparison)
{
    const struct side *const *sides = comparison->sides;
    const struct measured_change *time = &comparison->measures[MEASURE_TIME];
    double units[SIDE_COUNT] = {scale_units(sides[SIDE_A]->scale), scale_units(sides[SIDE_B]->scale)};
    if (units[SIDE_A] == units[SIDE_B] || !sides[SIDE_A]->digests->len || !sides[SIDE_B]->digests->len ||
        !(time->ratio.value > 0))
        return NULL;
    int smaller = units[SIDE_A] < units[SIDE_B] ? SIDE_A : SIDE_B, larger = !smaller;
    double before_s = time->sides[smaller].value, after_s = time->sides[larger].value;
    struct account_book book = {comparison,
                                smaller,
                                larger,
                                sides[larger]->scale,
                                units[larger] / units[smaller],
                                .least_s = LISTED_SHARE * after_s};
    double before[EXPENSE_COUNT], after[EXPENSE_COUNT];
    expenses_of(sides[smaller], before_s, before);
    expenses_of(sides[larger], after_s, after);
    if (!isfinite(before[EXPENSE_WORK] + after[EXPENSE_WORK]))
        return NULL;
    for (int expense = 0; expense < EXPENSE_COUNT; expense++)
        book.grown_s[expense] = (after[expense] - before[expense]) / units[larger];
    for (int cause = 0; cause < SHORTFALL_CAUSE_COUNT; cause++)
        book.losses[cause] = (struct shortfall){cause, 0, g_array_new(FALSE, FALSE, sizeof(struct shortfall_part))};
    book_all(&book);

    struct scaling *scaling = g_new(struct scaling, 1);
    struct interval ratio = time->ratio;
    *scaling = (struct scaling){
        .smaller = smaller,
        .speedup = smaller == SIDE_B ? ratio : interval_inverse(ratio),
        .ideal_speedup = book.growth,
        .shortfall_s = after_s - before_s / book.growth,
        .work_ratio = after[EXPENSE_WORK] / before[EXPENSE_WORK],
    };
    scaling->efficiency = scaling->speedup.value / book.growth;
    for (int cause = 0; cause < SHORTFALL_CAUSE_COUNT; cause++) {
        g_array_sort(book.losses[cause].parts, by_part_time);
        scaling->losses[cause] = book.losses[cause];
    }
    qsort(scaling->losses, SHORTFALL_CAUSE_COUNT, sizeof *scaling->losses, by_loss_time);
    return scaling;
}

void scaling_free(struct scaling *scaling)
{
    for (int cause = 0; scaling && cause < SHORTFALL_CAUSE_COUNT; cause++)
        g_array_unref(scaling->losses[cause].parts);
    g_free(scaling);
}
