#include "parallel/charm_tables.h"

#include "analysis/charm_stamps.h"
#include "parallel/charm_sums.h"

#include <math.h>

enum {
    MAX_PES = 1 << 24,
    MAX_TYPES = 1 << 12, /* each takes some kilobytes; further ones count as unknown */
    MAX_GAPS = 64,
};

/* Far beyond any run, and small enough that sums and their squares stay finite. */
#define MAX_SUM 1e60

struct charm_reader {
    const struct profile_listener *next;
    struct charm_sums sums;
    bool is_charm;
    GHashTable *type_by_name, *entry_by_name;
    struct stamps *stamps;
    uint32_t file;
    /* These hold for one file. */
    int64_t start_unix_ns;
    struct tally types, entries; /* uint32_t, by id */
    GArray *pes;                 /* int64_t */
};

#define LIST_OF(type) g_array_new(FALSE, TRUE, sizeof(type))

static struct charm_profile *charm_profile_new(void)
{
    struct charm_profile *charm = g_new0(struct charm_profile, 1);
    charm->version = "";
    charm->types = LIST_OF(struct chare_type);
    charm->entries = LIST_OF(struct entry_method);
    charm->pes = LIST_OF(struct pe_figures);
    charm->gaps = LIST_OF(struct charm_gap);
    charm->counters = LIST_OF(struct charm_counter_sum);
    for (int i = 0; i < MOVEMENT_COUNT; i++)
        charm->flows[i] = LIST_OF(struct mpi_pair);
    return charm;
}

struct charm_reader *charm_reader_new(const struct profile_listener *next)
{
    struct charm_reader *reader = g_new(struct charm_reader, 1);
    *reader = (struct charm_reader){
        .next = next,
        .sums = {.charm = charm_profile_new(),
                 .types = LIST_OF(struct chare_type),
                 .entries = LIST_OF(struct entry_identity),
                 .steps = TALLY_OF(struct step_cell),
                 .entry_cells = TALLY_OF(struct entry_cell),
                 .pes = TALLY_OF(struct pe_sum),
                 .flows = {TALLY_OF(struct mpi_pair), TALLY_OF(struct mpi_pair)},
                 .counters = LIST_OF(struct charm_counter_row)},
        .type_by_name = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free),
        .entry_by_name = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free),
        .stamps = stamps_new(),
        .types = TALLY_OF(uint32_t),
        .entries = TALLY_OF(uint32_t),
        .pes = LIST_OF(int64_t),
    };
    g_array_append_vals(reader->sums.types, &(struct chare_type){.name = "[unknown]", .object_bytes = -1}, 1);
    g_array_append_vals(reader->sums.entries, &(struct entry_identity){.signature = "[unknown]"}, 1);
    return reader;
}

struct charm_profile *charm_reader_finish(struct charm_reader *reader)
{
    struct charm_sums *sums = &reader->sums;
    struct charm_profile *charm = sums->charm;
    struct tally *tallies[] = {&sums->steps,    &sums->entry_cells, &sums->pes,      &sums->flows[0],
                               &sums->flows[1], &reader->types,     &reader->entries};
    for (size_t i = 0; i < G_N_ELEMENTS(tallies); i++)
        tally_clear(tallies[i]);
    g_array_unref(sums->types);
    g_array_unref(sums->entries);
    g_array_unref(sums->counters);
    g_array_unref(reader->pes);
    stamps_free(reader->stamps);
    g_hash_table_unref(reader->type_by_name);
    g_hash_table_unref(reader->entry_by_name);
    if (!reader->is_charm)
        g_clear_pointer(&charm, charm_profile_free);
    g_free(reader);
    return charm;
}

static const char *keep(const struct charm_reader *reader, const char *text)
{
    return catalog_keep(reader->sums.catalog, text);
}

static double sane(double value)
{
    return fabs(value) < MAX_SUM ? value : 0;
}

static bool is_pe(int64_t pe)
{
    return pe >= 0 && pe < MAX_PES;
}

static uint32_t index_by_id(const struct tally *ids, int64_t id)
{
    const uint32_t *index = tally_find(ids, (uint64_t)id);
    return index ? *index : 0;
}

/* The index that NAME has, or else NEXT, which it then gets. */
static uint32_t index_by_name(GHashTable *names, const char *name, uint32_t next)
{
    const uint32_t *known = g_hash_table_lookup(names, name);
    if (!known)
        g_hash_table_insert(names, g_strdup(name), g_memdup(&next, sizeof next));
    return known ? *known : next;
}

static void add_runtime(struct charm_reader *reader, const struct charm_row *row)
{
    struct charm_profile *charm = reader->sums.charm;
    reader->is_charm = true;
    charm->source = row->source == CHARM_PROJECTIONS ? CHARM_PROJECTIONS
                    : row->source == CHARM_PRINTED   ? CHARM_PRINTED
                                                     : CHARM_MEASURED;
    charm->pe_count = MAX(charm->pe_count, MIN(row->pe_count, MAX_PES));
    if (!*charm->version)
        charm->version = keep(reader, row->version);
}

static void add_gap(struct charm_reader *reader, const struct charm_gap_row *row)
{
    GArray *gaps = reader->sums.charm->gaps;
    struct charm_gap gap = {row->figures, row->times_only != 0, keep(reader, row->reason)};
    for (guint i = 0; i < gaps->len; i++) {
        struct charm_gap *old = &g_array_index(gaps, struct charm_gap, i);
        if (old->times_only == gap.times_only && (g_str_equal(old->reason, gap.reason) || gaps->len >= MAX_GAPS)) {
            old->figures |= gap.figures;
            return;
        }
    }
    g_array_append_val(gaps, gap);
}

static void define_type(struct charm_reader *reader, const struct chare_type_row *row)
{
    GArray *types = reader->sums.types;
    if (!*row->name || (types->len == MAX_TYPES && !g_hash_table_contains(reader->type_by_name, row->name)))
        return;
    uint32_t index = index_by_name(reader->type_by_name, row->name, types->len);
    if (index == types->len)
        g_array_append_vals(types, &(struct chare_type){.name = keep(reader, row->name), .object_bytes = -1}, 1);
    struct chare_type *type = &g_array_index(types, struct chare_type, index);
    type->object_bytes = MAX(type->object_bytes, row->object_bytes);
    *(uint32_t *)tally_get(&reader->types, (uint64_t)row->id) = index;
}

static void define_entry(struct charm_reader *reader, const struct entry_row *row)
{
    GArray *entries = reader->sums.entries;
    uint32_t type = index_by_id(&reader->types, row->type);
    g_autofree char *identity = g_strdup_printf("%u %s", type, row->name);
    uint32_t index = index_by_name(reader->entry_by_name, identity, entries->len);
    if (index == entries->len)
        g_array_append_vals(entries, &(struct entry_identity){type, keep(reader, row->name)}, 1);
    *(uint32_t *)tally_get(&reader->entries, (uint64_t)row->id) = index;
}

/* TYPE is the run's index for the row's. */
static void add_step(struct charm_reader *reader, const struct charm_step_row *row, uint32_t type)
{
    if (row->step < 0 || row->step >= CHARM_STEP_COUNT)
        return;
    struct step_cell fresh = {
        .type = type,
        .step = (uint8_t)row->step,
        .route = row->route >= 0 && row->route < ROUTE_COUNT ? (uint8_t)row->route : ROUTE_UNKNOWN,
        .size_class = (uint8_t)CLAMP(row->size_class, 0, SIZE_CLASS_COUNT - 1),
        .least_bytes = -1,
        .most_bytes = -1,
    };
    uint32_t known = reader->sums.steps.count;
    struct step_cell *cell =
        tally_get(&reader->sums.steps,
                  tally_pair(fresh.type, (uint32_t)(fresh.step << 16 | fresh.route << 8 | fresh.size_class)));
    if (reader->sums.steps.count > known)
        *cell = fresh;
    cell->count = add_saturating(cell->count, row->count);
    cell->bytes = add_saturating(cell->bytes, row->bytes);
    if (row->least_bytes >= 0 && (cell->least_bytes < 0 || row->least_bytes < cell->least_bytes))
        cell->least_bytes = row->least_bytes;
    cell->most_bytes = MAX(cell->most_bytes, row->most_bytes);
    struct timings timed = {(double)row->timed,        (double)row->timed_bytes,
                            (double)row->time_ns,      sane(row->timed_bytes_squares),
                            sane(row->bytes_times_ns), sane(row->time_squares_ns2)};
    timings_add(&cell->timed, &timed, 1);
    if (is_pe(row->pe) && row->count != 0)
        volume_add(&((struct pe_sum *)tally_get(&reader->sums.pes, (uint64_t)row->pe))->steps[row->step],
                   (struct volume){row->count, row->bytes});
}

static void add_joined_stamps(void *reader, const struct charm_step_row *row)
{
    struct charm_step_row times = *row;
    times.least_bytes = times.most_bytes = -1;
    add_step(reader, &times, (uint32_t)row->type);
}

static void add_flow(struct charm_reader *reader, const struct charm_flow_row *row)
{
    if (!is_pe(row->destination))
        return;
    int32_t from = is_pe(row->source) ? (int32_t)row->source : -1;
    struct mpi_pair *pair =
        tally_get(&reader->sums.flows[row->is_migration != 0], tally_pair((uint32_t)from, (uint32_t)row->destination));
    pair->from = from;
    pair->to = (int32_t)row->destination;
    volume_add(&pair->volume, (struct volume){row->count, row->bytes});
}

static void add_entry_time(struct charm_reader *reader, const struct entry_time_row *row)
{
    if (!is_pe(row->pe))
        return;
    uint32_t entry = index_by_id(&reader->entries, row->entry);
    tally_index(&reader->sums.pes, (uint64_t)row->pe);
    struct entry_cell *cell = tally_get(&reader->sums.entry_cells, tally_pair(entry, (uint32_t)row->pe));
    cell->entry = entry;
    cell->pe = (uint32_t)row->pe;
    cell->calls = add_saturating(cell->calls, row->calls);
    cell->longest_ns = MAX(cell->longest_ns, row->longest_ns);
    struct timings timed = {.n = (double)row->timed, .y = (double)row->time_ns, .yy = sane(row->time_squares_ns2)};
    timings_add(&cell->timed, &timed, 1);
}

static void add_pe_time(struct charm_reader *reader, const struct pe_time_row *row)
{
    if (!is_pe(row->pe))
        return;
    struct pe_sum *pe = tally_get(&reader->sums.pes, (uint64_t)row->pe);
    pe->has_time = true;
    pe->span_ns += (double)row->span_ns;
    pe->idle_ns += (double)row->idle_ns;
    pe->idle_variance_ns2 += sane(row->idle_variance_ns2);
    pe->flush_ns += (double)row->flush_ns;
}

static void add_counter(struct charm_reader *reader, const struct charm_counter_row *row)
{
    struct charm_counter_row copy = *row;
    copy.name = keep(reader, row->name);
    if (row->kind >= 0 && row->kind < COUNTER_KIND_COUNT && row->place < MAX_PES)
        g_array_append_val(reader->sums.counters, copy);
}

static void add_row(void *data, struct recording *recording, const struct row *row)
{
    struct charm_reader *reader = data;
    reader->next->add_row(reader->next->data, recording, row);
    reader->sums.catalog = recording->catalog;
    switch (row->table) {
    case TABLE_CHARM:
        add_runtime(reader, &row->as.charm);
        break;
    case TABLE_CHARM_GAP:
        add_gap(reader, &row->as.charm_gap);
        break;
    case TABLE_PE:
        g_array_append_val(reader->pes, row->as.pe.pe);
        break;
    case TABLE_CHARE_TYPE:
        define_type(reader, &row->as.chare_type);
        break;
    case TABLE_ENTRY:
        define_entry(reader, &row->as.entry);
        break;
    case TABLE_CHARM_STEP:
        add_step(reader, &row->as.charm_step, index_by_id(&reader->types, row->as.charm_step.type));
        break;
    case TABLE_CHARM_STAMP:
        stamps_add(reader->stamps, reader->file, reader->start_unix_ns, &row->as.charm_stamp,
                   index_by_id(&reader->types, row->as.charm_stamp.type));
        break;
    case TABLE_HOST:
        reader->start_unix_ns = row->as.host.start_unix_ns;
        break;
    case TABLE_CHARM_FLOW:
        add_flow(reader, &row->as.charm_flow);
        break;
    case TABLE_ENTRY_TIME:
        add_entry_time(reader, &row->as.entry_time);
        break;
    case TABLE_PE_TIME:
        add_pe_time(reader, &row->as.pe_time);
        break;
    case TABLE_CHARM_COUNTER:
        add_counter(reader, &row->as.charm_counter);
        break;
    default:
        break;
    }
}

static void end_file(void *data, const struct recording *recording, const char *host)
{
    struct charm_reader *reader = data;
    reader->next->end_file(reader->next->data, recording, host);
    for (guint i = 0; reader->sums.charm->source == CHARM_MEASURED && i < reader->pes->len; i++) {
        int64_t pe = g_array_index(reader->pes, int64_t, i);
        if (is_pe(pe))
            ((struct pe_sum *)tally_get(&reader->sums.pes, (uint64_t)pe))->host = *host ? host : NULL;
    }
    g_array_set_size(reader->pes, 0);
    reader->file++;
    tally_clear(&reader->types);
    tally_clear(&reader->entries);
}

/* A PE that was not measured leaves no other mark. An import names the logs that it lacks. */
static void check_pes(const struct charm_sums *sums, struct facts *facts)
{
    if (sums->charm->source != CHARM_MEASURED || facts->is_running || sums->pes.count >= sums->charm->pe_count)
        return;
    facts_warn(facts, "Only %u of the %d PEs of Charm++ were measured, so its counts are lower bounds.",
               sums->pes.count, (int)sums->charm->pe_count);
    facts->is_complete = facts->is_whole = false;
}

/* A compiler that sees the whole program may inline the runtime's functions where it calls them, but keep their names.
 */
static void check_both_ends(struct charm_reader *reader)
{
    static const struct {
        enum charm_step out, in;
        int64_t figures;
        const char *reason;
    } ends[] = {
        {CHARM_CREATE, CHARM_START, CHARM_BIT(CHARM_CREATE),
         "more chares ran than were seen to be created; CkCreateChare may have been inlined"},
        {CHARM_EMIGRATE, CHARM_IMMIGRATE, CHARM_BIT(CHARM_EMIGRATE) | CHARM_BIT(CHARM_SIZE) | CHARM_BIT(CHARM_PACK),
         "more elements arrived than were seen to leave; CkSendMsgBranch may have been inlined"},
    };
    const struct charm_sums *sums = &reader->sums;
    for (size_t end = 0; sums->charm->source == CHARM_MEASURED && end < G_N_ELEMENTS(ends); end++) {
        int64_t out = 0, in = 0;
        for (uint32_t i = 0; i < sums->pes.count; i++) {
            const struct pe_sum *pe = tally_row(&sums->pes, i);
            out = add_saturating(out, pe->steps[ends[end].out].count);
            in = add_saturating(in, pe->steps[ends[end].in].count);
        }
        if (in > out && charm_count_quality(sums, CHARM_BIT(ends[end].out), true) == QUALITY_EXACT)
            add_gap(reader, &(struct charm_gap_row){ends[end].figures, false, ends[end].reason});
    }
}

static void end_run(void *data, struct facts *facts)
{
    struct charm_reader *reader = data;
    reader->next->end_run(reader->next->data, facts);
    if (!reader->is_charm)
        return;
    check_pes(&reader->sums, facts);
    reader->sums.is_whole = facts->is_whole;
    check_both_ends(reader);
    stamps_join(reader->stamps, add_joined_stamps, reader);
    charm_conclude(&reader->sums);
}

struct profile_listener charm_reader_listener(struct charm_reader *reader)
{
    return (struct profile_listener){reader, add_row, NULL, end_file, end_run, reader->next->site_times};
}
