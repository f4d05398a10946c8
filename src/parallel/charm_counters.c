/* What follows from the statistics that the runtime prints. */
#include "parallel/charm_sums.h"

static void add_to_sum(GArray *counters, GHashTable *indexes, const struct charm_counter_row *row)
{
    g_autofree char *key = g_strdup_printf("%d %s", (int)row->kind, row->name);
    const guint *known = g_hash_table_lookup(indexes, key);
    guint index = known ? *known : counters->len;
    if (!known) {
        g_hash_table_insert(indexes, g_steal_pointer(&key), g_memdup(&index, sizeof index));
        g_array_append_vals(counters,
                            &(struct charm_counter_sum){.kind = (enum charm_counter)row->kind, .name = row->name}, 1);
    }
    struct charm_counter_sum *sum = &g_array_index(counters, struct charm_counter_sum, index);
    sum->places++;
    sum->count = sum->count < 0 || row->count < 0 ? -1 : add_saturating(sum->count, row->count);
    sum->processed = add_saturating(sum->processed, MAX(row->processed, 0));
    sum->bytes = add_saturating(sum->bytes, MAX(row->bytes, 0));
    sum->total_ns = add_saturating(sum->total_ns, MAX(row->total_ns, 0));
    sum->longest_ns = MAX(sum->longest_ns, row->longest_ns);
}

static void add_pe(struct charm_profile *charm, const struct charm_counter_row *row)
{
    const struct count unknown = {0, QUALITY_UNAVAILABLE};
    struct pe_figures pe = {
        .pe = row->place,
        .created = count_with(row->count, QUALITY_EXACT),
        .ran = count_with(row->processed, QUALITY_EXACT),
        .created_bytes = unknown,
        .ran_bytes = unknown,
        .emigrated = unknown,
        .immigrated = unknown,
        .calls = unknown,
        .span = NO_FIGURE,
        .busy = NO_FIGURE,
        .idle = NO_FIGURE,
    };
    g_array_append_val(charm->pes, pe);
}

/*
 * A PE that ran more chares than it created got so many from others. One that ran fewer gave so many away, but only if
 * all that were created ran in the end.
 */
static void count_chares(const struct charm_sums *sums, const struct charm_counter_row *total)
{
    struct charm_profile *charm = sums->charm;
    int64_t created = 0, ran = 0, gained = 0, given = 0;
    for (guint i = 0; i < charm->pes->len; i++) {
        const struct pe_figures *pe = &g_array_index(charm->pes, struct pe_figures, i);
        created = add_saturating(created, pe->created.value);
        ran = add_saturating(ran, pe->ran.value);
        gained = add_saturating(gained, MAX(pe->ran.value - pe->created.value, 0));
        given = add_saturating(given, MAX(pe->created.value - pe->ran.value, 0));
    }
    enum quality quality = total || sums->is_whole ? QUALITY_EXACT : QUALITY_AT_LEAST;
    struct step_figures *steps = charm->all.steps[ROUTE_ALL];
    steps[CHARM_CREATE].count = count_with(total ? total->count : created, quality);
    steps[CHARM_START].count = count_with(total ? total->processed : ran, quality);
    charm->all.costs[ROUTE_ALL][MOVEMENT_CREATION].count = steps[CHARM_CREATE].count;
    int64_t moved = total && total->count == total->processed ? MAX(gained, given) : gained;
    if (charm->pes->len > 0)
        charm->all.ran_elsewhere = count_with(moved, QUALITY_AT_LEAST);
}

void charm_conclude_counters(struct charm_sums *sums)
{
    g_autoptr(GHashTable) indexes = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    const struct charm_counter_row *total = NULL;
    for (guint i = 0; i < sums->counters->len; i++) {
        const struct charm_counter_row *row = &g_array_index(sums->counters, struct charm_counter_row, i);
        if (row->kind != COUNTER_CHARES)
            add_to_sum(sums->charm->counters, indexes, row);
        else if (row->place >= 0)
            add_pe(sums->charm, row);
        else
            total = row;
    }
    if (total || sums->charm->pes->len > 0)
        count_chares(sums, total);
}
