/* From a first guess of the hosts' clocks, through a survey of the trace, to their corrections. */
#include "trace/engine.h"

#include <math.h>

static struct source *source_at(const struct trace *trace, guint index)
{
    return &g_array_index(trace->sources, struct source, index);
}

static const struct source *clocked_source(const struct trace *trace, uint32_t process)
{
    return process != NO_INDEX && source_of(trace, process)->events->streams->len > 0 ? source_of(trace, process)
                                                                                      : NULL;
}

/* The file of the first world's lowest rank, whose clock the others are set against; else the first with events. */
static guint find_reference(const struct trace *trace)
{
    const struct world *world = trace->worlds->len > 0 ? &g_array_index(trace->worlds, struct world, 0) : NULL;
    for (int32_t rank = 0; world && rank < world->size; rank++)
        if (clocked_source(trace, world->processes[rank]))
            return origin_of(trace, world->processes[rank])->source;
    guint index = 0;
    while (index + 1 < trace->sources->len && source_at(trace, index)->events->streams->len == 0)
        index++;
    return index;
}

static void assign_clocks(struct trace *trace)
{
    guint reference = find_reference(trace);
    struct map shared = {0};
    int64_t origin_ns = INT64_MAX;
    for (guint i = 0; i < trace->sources->len; i++) {
        struct source *source = source_at(trace, (reference + i) % trace->sources->len);
        if (source->events->streams->len == 0)
            continue;
        struct slot *slot = map_get(&shared, key_with((uint64_t)source->shared_clock, source->shared_clock ? 0 : i, 0));
        if (slot->numbers[0] == 0)
            slot->numbers[0] = ++trace->clocks.count;
        source->clock = (uint32_t)slot->numbers[0] - 1;
        origin_ns = MIN(origin_ns, source->start_unix_ns);
    }
    map_clear(&shared);
    for (guint i = 0; i < trace->sources->len; i++)
        source_at(trace, i)->start_ns = time_within_limits(source_at(trace, i)->start_unix_ns - origin_ns);
    trace->clocks.each = g_new0(struct clock, trace->clocks.count);
}

/* The ranks of a world leave their initialisation at about the same time. NO_GUESS marks a clock not yet moved. */
#define NO_GUESS INT64_MIN

static void guess_from_world(const struct trace *trace, const struct world *world, int64_t *shifts_ns)
{
    int64_t anchor_ns = NO_GUESS;
    for (int32_t rank = 0; rank < world->size; rank++) {
        const struct source *source = clocked_source(trace, world->processes[rank]);
        if (source && anchor_ns == NO_GUESS && shifts_ns[source->clock] != NO_GUESS)
            anchor_ns = source->start_ns + origin_of(trace, world->processes[rank])->init_ns + shifts_ns[source->clock];
    }
    for (int32_t rank = 0; rank < world->size; rank++) {
        const struct source *source = clocked_source(trace, world->processes[rank]);
        if (!source || shifts_ns[source->clock] != NO_GUESS)
            continue;
        int64_t init_ns = source->start_ns + origin_of(trace, world->processes[rank])->init_ns;
        anchor_ns = anchor_ns == NO_GUESS ? init_ns : anchor_ns;
        shifts_ns[source->clock] = time_within_limits(anchor_ns - init_ns);
    }
}

static void guess_starts(struct trace *trace)
{
    g_autofree int64_t *shifts_ns = g_new(int64_t, trace->clocks.count);
    for (uint32_t i = 0; i < trace->clocks.count; i++)
        shifts_ns[i] = NO_GUESS;
    for (guint i = 0; i < trace->worlds->len; i++)
        if (!trace->has_pes) /* which record no common moment, so the hosts' wall clocks are the best guess */
            guess_from_world(trace, &g_array_index(trace->worlds, struct world, i), shifts_ns);
    int64_t start_ns = TIME_LIMIT_NS, end_ns = -TIME_LIMIT_NS;
    for (guint i = 0; i < trace->sources->len; i++) {
        struct source *source = source_at(trace, i);
        if (source->clock == NO_INDEX)
            continue;
        if (shifts_ns[source->clock] != NO_GUESS)
            source->start_ns = time_within_limits(source->start_ns + shifts_ns[source->clock]);
        start_ns = MIN(start_ns, source->start_ns);
        end_ns = MAX(end_ns, source->start_ns + source->length_ns);
    }
    trace->clocks.start_ns = start_ns;
    trace->clocks.pieces_per_ns = CLOCK_PIECES / fmax((double)(end_ns - start_ns), 1e6);
}

/* Moves time 0 to the start of the earliest file. */
static void set_origin(struct trace *trace)
{
    int64_t origin_ns = INT64_MAX;
    for (guint i = 0; i < trace->sources->len; i++)
        if (source_at(trace, i)->clock != NO_INDEX)
            origin_ns = MIN(origin_ns, source_align(&trace->clocks, source_at(trace, i), 0));
    for (uint32_t i = 0; i < trace->clocks.count; i++)
        for (int knot = 0; knot <= CLOCK_PIECES; knot++)
            trace->clocks.each[i].corrections_ns[knot] -= (double)origin_ns;
}

static void describe_clocks(struct trace *trace)
{
    const struct clocks *clocks = &trace->clocks;
    const struct source *reference = source_at(trace, find_reference(trace));
    g_array_set_size(trace->findings.clocks, trace->definitions.hosts->len);
    for (guint i = 0; clocks->count > 1 && i < trace->sources->len; i++) {
        const struct source *source = source_at(trace, i);
        if (source->clock == NO_INDEX || source->host == NO_INDEX)
            continue;
        const struct clock *clock = &clocks->each[source->clock];
        double gained_ns = clock->corrections_ns[0] - clock->corrections_ns[CLOCK_PIECES];
        g_array_index(trace->findings.clocks, struct trace_clock, source->host) = (struct trace_clock){
            .offset_ns = source->start_unix_ns - reference->start_unix_ns -
                         (source_align(clocks, source, 0) - source_align(clocks, reference, 0)),
            .drift_ppm = 1e6 * gained_ns * clocks->pieces_per_ns / CLOCK_PIECES,
            .uncertainty_ns = clock->uncertainty_ns,
        };
    }
}

static void name_unbounded_clocks(struct trace *trace)
{
    const char *first = NULL;
    int count = 0;
    for (guint i = 0; i < trace->findings.clocks->len; i++)
        if (g_array_index(trace->findings.clocks, struct trace_clock, i).uncertainty_ns < 0 && count++ == 0)
            first = trace->definitions.hosts->pdata[i];
    if (first)
        trace_warn(trace,
                   "The clock of %s%s is only guessed, from the ends of initialisation: no messages went both ways. "
                   "Waits between hosts may be off.",
                   first, count > 1 ? " and other hosts" : "");
}

/* The leader gets that of all members. */
static struct evidence survey(struct trace *trace)
{
    struct evidence evidence = {0};
    g_autoptr(GByteArray) parcel = g_byte_array_new();
    struct engine *engine = engine_new(trace, PASS_SURVEY);
    engine_run(engine);
    for (uint32_t i = 0; i < engine->worker_count; i++)
        evidence_pack(&engine->workers[i]->evidence, parcel);
    engine_free(engine);
    if (!squad_leads(trace->squad))
        squad_send(trace->squad, SQUAD_LEADER, SQUAD_MAIN_LINE, parcel);
    evidence_unpack(&evidence, &trace->clocks, parcel);
    FOR_EACH_FOLLOWER (member, trace->squad) {
        squad_receive(trace->squad, member, SQUAD_MAIN_LINE, parcel);
        evidence_unpack(&evidence, &trace->clocks, parcel);
    }
    return evidence;
}

void alignment_find(struct trace *trace)
{
    assign_clocks(trace);
    if (trace->clocks.count > 1) {
        guess_starts(trace);
        struct evidence evidence = survey(trace);
        if (sharing_has_failed(trace)) {
            evidence_clear(&evidence);
            evidence = survey(trace);
        }
        clocks_fit(&trace->clocks, &evidence);
        evidence_clear(&evidence);
        set_origin(trace);
        if (trace->squad)
            squad_share(trace->squad, trace->clocks.each, trace->clocks.count * sizeof *trace->clocks.each);
    }
    describe_clocks(trace);
    name_unbounded_clocks(trace);
}
