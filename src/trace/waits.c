/* From the books of a finished pass to the values of the analysis. */
#include "trace/waits.h"

#include "trace/engine.h"

/* Orders rows by the first of their COUNT keys that differs. */
static int compare_keys(const int64_t *a, const int64_t *b, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (a[i] != b[i])
            return a[i] < b[i] ? -1 : 1;
    return 0;
}

#define DEFINE_ORDER(type, ...)                                         \
    static int compare_##type##s(const void *first, const void *second) \
    {                                                                   \
        const struct type *row = first;                                 \
        const int64_t a[] = {__VA_ARGS__};                              \
        row = second;                                                   \
        const int64_t b[] = {__VA_ARGS__};                              \
        return compare_keys(a, b, G_N_ELEMENTS(a));                     \
    }

DEFINE_ORDER(site_sum, row->process, row->site)
DEFINE_ORDER(traffic_sum, row->process, row->peer, row->kind)
DEFINE_ORDER(wait_sum, -row->wait_ns, row->process, row->site, row->kind)
DEFINE_ORDER(cause_sum, -row->wait_ns, row->process, row->site, row->kind, row->code.kind, row->code.id)
DEFINE_ORDER(code_sum, row->process, row->code.kind, row->code.id)
DEFINE_ORDER(path_step, -row->time_ns, row->code.kind, row->code.id)

static struct process_sum *sum_of(const struct trace_analysis *analysis, uint32_t process)
{
    return &g_array_index(analysis->processes, struct process_sum, process);
}

static void add_ledger(const struct ledger *ledger, struct tally *sites, struct tally *codes)
{
    for (uint32_t i = 0; i < ledger->site_count; i++) {
        ledger_book_waits(ledger, &ledger->sites[i]);
        const struct site_sum *part = &ledger->sites[i].sum;
        struct site_sum *sum = tally_get(sites, part->site);
        *sum = (struct site_sum){part->process,
                                 part->site,
                                 sum->calls + part->calls,
                                 sum->time_ns + part->time_ns,
                                 sum->bytes + part->bytes,
                                 sum->estimated_ns + part->estimated_ns};
    }
    for (uint32_t i = ACCOUNT_UNKNOWN; i < ledger->account_count; i++)
        if (ledger->accounts[i].total_ns > 0)
            *(int64_t *)tally_get(codes, ledger->accounts[i].code) += ledger->accounts[i].total_ns;
}

static void add_actor(struct trace_analysis *analysis, const struct actor *actor)
{
    uint32_t process = actor->span.process;
    struct tally sites = TALLY_OF(struct site_sum), codes = TALLY_OF(int64_t);
    for (uint32_t i = 0; i < actor->strand_count; i++)
        add_ledger(&actor->strands[i].ledger, &sites, &codes);
    g_array_append_vals(analysis->sites, sites.rows, sites.count);
    for (uint32_t i = 0; i < codes.count; i++) {
        struct code_sum sum = {process, code_of_number(actor->worker->books.numbering, (uint32_t)codes.keys[i]),
                               *(int64_t *)tally_row(&codes, i)};
        g_array_append_val(analysis->codes, sum);
    }
    tally_clear(&sites);
    tally_clear(&codes);
    FOR_EACH_SLOT (slot, &actor->span.traffic) {
        struct traffic_sum sum = {process, (int32_t)key_second(slot->key), key_first(slot->key), slot->numbers[0],
                                  slot->numbers[1]};
        g_array_append_val(analysis->traffic, sum);
    }
}

static void add_span(struct trace_analysis *analysis, const struct span *span)
{
    *sum_of(analysis, span->process) = span->sum;
    sum_of(analysis, span->process)->end_ns = MAX(span->end.time_ns, span->sum.start_ns);
}

static void add_sizes(struct trace_analysis *analysis, const struct engine *engine)
{
    for (size_t i = 0; i < (size_t)engine->trace->definitions.sites->len * SIZE_CLASS_COUNT; i++) {
        struct size_sum sum = {(uint32_t)(i / SIZE_CLASS_COUNT), i % SIZE_CLASS_COUNT, 0};
        for (uint32_t j = 0; j < engine->worker_count; j++)
            sum.count += engine->workers[j]->books.sizes[i];
        if (sum.count > 0)
            g_array_append_val(analysis->sizes, sum);
    }
}

static void add_waits(struct trace_analysis *analysis, const struct engine *engine)
{
    struct map *causes = &engine->workers[0]->books.causes;
    for (uint32_t i = 0; i < engine->worker_count; i++) {
        struct books *books = &engine->workers[i]->books;
        books_enter_causes(books);
        FOR_EACH_SLOT (slot, &books->waits) {
            struct wait_sum sum = {(uint32_t)slot->key.high, key_first(slot->key), key_second(slot->key),
                                   slot->numbers[0], slot->numbers[1]};
            g_array_append_val(analysis->waits, sum);
            sum_of(analysis, sum.process)->wait_ns[sum.kind] += sum.wait_ns;
            analysis->wait_ns[sum.kind] += sum.wait_ns;
        }
        if (i > 0)
            FOR_EACH_SLOT (slot, &books->causes)
                map_get(causes, slot->key)->numbers[0] += slot->numbers[0];
    }
    FOR_EACH_SLOT (slot, causes) {
        struct cause_sum sum = {key_first(slot->key), key_second(slot->key), (uint32_t)(slot->key.high >> 32),
                                code_of_number(numbering_of(engine->trace), (uint32_t)slot->key.high),
                                slot->numbers[0]};
        g_array_append_val(analysis->causes, sum);
        sum_of(analysis, sum.process)->caused_ns += sum.wait_ns;
    }
}

static void add_share(struct trace_analysis *analysis, struct tally *steps, struct share share)
{
    if (share.time_ns <= 0)
        return;
    *(int64_t *)tally_get(steps, share.code) += share.time_ns;
    sum_of(analysis, share.process)->path_ns += share.time_ns;
    analysis->path_ns += share.time_ns;
}

static void add_world(struct trace_analysis *analysis, const struct engine *engine, const struct world *world,
                      struct tally *steps)
{
    struct moment end = NO_MOMENT;
    int64_t start_ns = INT64_MAX;
    for (int32_t rank = 0; rank < world->size; rank++) {
        uint32_t process = world->processes[rank];
        if (process == NO_INDEX || engine->actor_of_process[process] == NO_INDEX)
            continue;
        const struct span *span = &engine->actors[engine->actor_of_process[process]].span;
        if (!moment_exists(&span->end))
            continue;
        start_ns = MIN(start_ns, span->sum.start_ns);
        moment_fold(&end, &span->end);
    }
    if (!moment_exists(&end))
        return;
    analysis->run_ns += end.time_ns - start_ns;
    analysis->ideal_ns += end.ideal_ns - start_ns;
    add_share(analysis, steps, (struct share){end.path->process, end.code, end.time_ns - end.path->end_ns, 1});
    for (const struct stretch *stretch = end.path; stretch; stretch = stretch->parent)
        for (uint32_t i = 0; i < stretch->count; i++)
            add_share(analysis, steps, stretch->shares[i]);
}

static void add_paths(struct trace_analysis *analysis, const struct engine *engine)
{
    struct tally steps = TALLY_OF(int64_t);
    for (guint i = 0; i < engine->trace->worlds->len; i++)
        add_world(analysis, engine, &g_array_index(engine->trace->worlds, struct world, i), &steps);
    for (uint32_t i = 0; i < steps.count; i++) {
        struct path_step step = {code_of_number(numbering_of(engine->trace), (uint32_t)steps.keys[i]),
                                 *(int64_t *)tally_row(&steps, i)};
        g_array_append_val(analysis->path, step);
    }
    tally_clear(&steps);
}

static void complete(struct trace_analysis *analysis, const struct engine *engine)
{
    findings_gather(engine);
    for (uint32_t i = 0; i < engine->actor_count; i++)
        add_span(analysis, &engine->actors[i].span);
    add_sizes(analysis, engine);
    add_waits(analysis, engine);
    add_paths(analysis, engine);
}

static void sort_rows(struct trace_analysis *analysis)
{
    g_array_sort(analysis->sites, compare_site_sums);
    g_array_sort(analysis->traffic, compare_traffic_sums);
    g_array_sort(analysis->waits, compare_wait_sums);
    g_array_sort(analysis->causes, compare_cause_sums);
    g_array_sort(analysis->codes, compare_code_sums);
    g_array_sort(analysis->path, compare_path_steps);
}

/* NULL for a member that does not lead, or if the squad breaks. */
static struct trace_analysis *analyse(struct trace *trace)
{
    const struct trace_witness *witness = trace->options.witness;
    if (witness)
        witness->begin(witness->data, trace);
    struct engine *engine = engine_new(trace, PASS_ANALYSIS);
    engine_run(engine);
    if (trace->squad)
        squad_note_work(trace->squad, engine_count(engine, COUNT_EVENTS));
    struct trace_analysis *analysis = g_new(struct trace_analysis, 1);
    *analysis = (struct trace_analysis){
        .sites = ARRAY_OF(site_sum),
        .sizes = ARRAY_OF(size_sum),
        .traffic = ARRAY_OF(traffic_sum),
        .processes = g_array_set_size(ARRAY_OF(process_sum), trace->processes->len),
        .waits = ARRAY_OF(wait_sum),
        .causes = ARRAY_OF(cause_sum),
        .codes = ARRAY_OF(code_sum),
        .path = ARRAY_OF(path_step),
    };
    for (const struct actor *actor = engine->first_own; actor < engine->end_of_own; actor++)
        add_actor(analysis, actor);
    FOR_EACH_FOLLOWER (member, trace->squad)
        returns_receive(engine, member, analysis);
    if (witness)
        witness->settle(witness->data);
    if (!squad_leads(trace->squad) && !squad_is_broken(trace->squad))
        returns_send(engine, analysis);
    if (squad_leads(trace->squad) && !squad_is_broken(trace->squad))
        complete(analysis, engine);
    else
        g_clear_pointer(&analysis, trace_analysis_free);
    engine_free(engine);
    return analysis;
}

struct trace_analysis *trace_analyse(struct trace *trace)
{
    struct trace_analysis *analysis = squad_is_broken(trace->squad) ? NULL : analyse(trace);
    if (!analysis && sharing_has_failed(trace))
        analysis = analyse(trace);
    if (!analysis)
        return NULL;
    sort_rows(analysis);
    const struct trace_witness *witness = trace->options.witness;
    if (witness)
        witness->end(witness->data, trace, analysis);
    return analysis;
}

void trace_analysis_free(struct trace_analysis *analysis)
{
    if (!analysis)
        return;
    GArray *arrays[] = {analysis->sites, analysis->sizes,  analysis->traffic, analysis->processes,
                        analysis->waits, analysis->causes, analysis->codes,   analysis->path};
    for (size_t i = 0; i < G_N_ELEMENTS(arrays); i++)
        g_array_unref(arrays[i]);
    g_free(analysis);
}
