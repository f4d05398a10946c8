/* Reads a run file by file and hands each row to the parts that want it. */
#include "analysis/profile.h"

#include "analysis/collections.h"
#include "analysis/digests.h"
#include "analysis/lines.h"
#include "analysis/resources.h"
#include "analysis/shapes.h"
#include "analysis/timeline.h"

/* Of the threads' time: less without samples is not worth a warning. */
#define NOTABLE_UNSAMPLED_SHARE 0.1

/* A run with less time in its functions would have had hardly any samples anyway. */
#define NOTABLE_TIME_NS 1e8

#define NO_SAMPLES "There are no samples"

enum {
    MAX_RUNG_CHANGES = 100000
};

struct builder {
    const struct profile_options *options;
    struct profile *profile;
    struct facts_collector *facts;
    struct resources_collector *resources;
    struct weigher weigher;
    struct line_collector *lines;
    struct tally shapes;
};

struct profile *profile_new(void)
{
    struct profile *profile = g_new(struct profile, 1);
    *profile = (struct profile){
        .catalog = catalog_new(),
        .functions = g_array_new(FALSE, FALSE, sizeof(struct function_profile)),
        .regions = g_array_new(FALSE, FALSE, sizeof(struct function_profile)),
        .libraries = g_array_new(FALSE, FALSE, sizeof(struct collection)),
        .groups = g_array_new(FALSE, FALSE, sizeof(struct collection)),
        .timed_calls = TALLY_OF(int64_t),
        .ranks = g_array_new(FALSE, FALSE, sizeof(struct part)),
        .threads = g_array_new(FALSE, FALSE, sizeof(struct part)),
        .lines = g_array_new(FALSE, FALSE, sizeof(struct source_line)),
        .shapes = g_array_new(FALSE, FALSE, sizeof(struct shape)),
        .timeline = g_array_new(FALSE, FALSE, sizeof(struct timeline_interval)),
        .focus = g_array_new(FALSE, FALSE, sizeof(uint32_t)),
        .focus_parts = g_array_new(FALSE, FALSE, sizeof(struct focus_part)),
        .rung_changes = g_array_new(FALSE, FALSE, sizeof(struct rung_change)),
    };
    tree_reset(&profile->paths);
    return profile;
}

static void free_part_functions(const GArray *parts)
{
    for (guint i = 0; i < parts->len; i++)
        g_array_unref(g_array_index(parts, struct part, i).functions);
}

void profile_free(struct profile *profile)
{
    if (!profile)
        return;
    free_part_functions(profile->ranks);
    free_part_functions(profile->threads);
    for (guint i = 0; i < profile->timeline->len; i++)
        tally_clear(&g_array_index(profile->timeline, struct timeline_interval, i).self_ns);
    GArray *arrays[] = {profile->functions, profile->regions, profile->libraries,   profile->groups,
                        profile->ranks,     profile->threads, profile->lines,       profile->shapes,
                        profile->timeline,  profile->focus,   profile->focus_parts, profile->rung_changes};
    for (size_t i = 0; i < G_N_ELEMENTS(arrays); i++)
        g_array_unref(arrays[i]);
    tally_clear(&profile->timed_calls);
    tree_release(&profile->paths);
    resources_free(profile->resources);
    facts_release(&profile->facts);
    catalog_free(profile->catalog);
    g_free(profile->position);
    g_free(profile);
}

const struct function_profile *profile_find(const struct profile *profile, uint32_t function)
{
    uint32_t position = profile->position[function];
    return position ? &g_array_index(profile->functions, struct function_profile, position - 1) : NULL;
}

static int64_t unix_time_ns(const struct builder *builder, int64_t time_ns)
{
    return add_saturating(facts_collector_origin_unix_ns(builder->facts), time_ns);
}

static void add_rung_change(struct builder *builder, const struct rung_row *row)
{
    GArray *changes = builder->profile->rung_changes;
    uint32_t function = recording_function(builder->weigher.recording, row->function);
    if (!merger_is_in_focus(builder->weigher.merger, function) || changes->len == MAX_RUNG_CHANGES)
        return;
    const struct process *process = recording_process(builder->weigher.recording, row->process);
    struct rung_change change = {function, (enum rung)CLAMP(row->rung, RUNG_TIMED, RUNG_REMOVED), process->rank,
                                 process->pid, unix_time_ns(builder, row->time_ns)};
    g_array_append_val(changes, change);
}

static void add_row(struct builder *builder, const struct row *row)
{
    const struct profile_options *options = builder->options;
    facts_collector_add(builder->facts, row);
    resources_collector_add(builder->resources, builder->weigher.recording, row);
    if (options->listener)
        options->listener->add_row(options->listener->data, builder->weigher.recording, row);
    if (options->lines)
        line_collector_add(builder->lines, builder->weigher.recording, row);
    if (row->table == TABLE_RUNG && options->focus)
        add_rung_change(builder, &row->as.rung);
    else if (row->table == TABLE_SHAPE && options->shapes)
        shapes_add(&builder->shapes, recording_function(builder->weigher.recording, row->as.shape.function),
                   &row->as.shape);
}

static void add_block(void *data, const struct row_block *block)
{
    const struct builder *builder = data;
    const struct profile_listener *listener = builder->options->listener;
    if (block->table == TABLE_SITE_TIME && listener && listener->site_times.add) {
        listener->site_times.add(listener->site_times.data, builder->weigher.recording, row_block_rows(block),
                                 block->count);
        return;
    }
    for (size_t i = 0; i < block->count; i++) {
        struct row row;
        row_block_get(block, i, &row);
        add_row(data, &row);
    }
}

static void add_chunk(struct builder *builder, struct payload *payload)
{
    weigher_skip_unwanted(&builder->weigher, payload);
    weigher_add_chunk(&builder->weigher, payload, add_block, builder);
}

/* Moves the file's points in time onto the run's clock. Its rung changes begin at FIRST_CHANGE. */
static void place_file(struct builder *builder, int64_t shift_ns, guint first_change)
{
    /* Without its host row a file has no clock, and its intervals no place among the others'. */
    bool has_place = builder->weigher.origin_unix_ns != 0 || builder->profile->facts.hosts->len == 0;
    for (guint i = 0; i < builder->weigher.timeline->len; i++) {
        struct timeline_interval *interval = &g_array_index(builder->weigher.timeline, struct timeline_interval, i);
        interval->start_unix_ns = add_saturating(interval->start_unix_ns, shift_ns);
        interval->end_unix_ns = add_saturating(interval->end_unix_ns, shift_ns);
        if (has_place)
            timeline_add(builder->profile->timeline, interval);
    }
    GArray *changes = builder->profile->rung_changes;
    for (guint i = first_change; i < changes->len; i++) {
        struct rung_change *change = &g_array_index(changes, struct rung_change, i);
        change->time_unix_ns = add_saturating(change->time_unix_ns, shift_ns);
    }
}

static void end_file(struct builder *builder, guint first_change)
{
    struct recording *recording = builder->weigher.recording;
    const struct profile_listener *listener = builder->options->listener;
    if (listener)
        listener->end_file(listener->data, recording, facts_collector_host(builder->facts));
    resources_collector_end_file(builder->resources, recording);
    place_file(builder, facts_collector_end_file(builder->facts, recording), first_change);
    weigher_forget_file(&builder->weigher);
}

static void read_file(struct builder *builder, struct reader *reader)
{
    guint first_change = builder->profile->rung_changes->len;
    weigher_begin_file(&builder->weigher, true);
    for (struct payload *payload; (payload = reader_next_chunk(reader));)
        add_chunk(builder, payload);
    weigher_end_file(&builder->weigher, facts_collector_host(builder->facts));
    end_file(builder, first_change);
}

static void read_digest(struct builder *builder, struct reader *reader, GBytes *bytes)
{
    struct digest digest = digest_open(bytes);
    if (!digest_take_start(&digest, reader))
        return;
    guint first_change = builder->profile->rung_changes->len;
    g_autofree struct payload *payload = g_new(struct payload, 1);
    weigher_begin_file(&builder->weigher, false);
    while (digest_next_chunk(&digest, payload))
        add_chunk(builder, payload);
    digest_take_sums(&digest, &builder->weigher, facts_collector_host(builder->facts));
    end_file(builder, first_change);
}

/* Which way is taken depends on nothing but the run and the options, since the two may round sums differently. */
static void read_files(struct builder *builder, const char *run, struct reader *reader)
{
    const struct profile_listener *listener = builder->options->listener;
    if ((listener && listener->add_thread) || reader_divide(reader) < 2) {
        while (reader_next_file(reader))
            read_file(builder, reader);
        return;
    }
    struct digests *digests = digests_start(run, reader, builder->options);
    for (GBytes *bytes; (bytes = digests_next(digests)); g_bytes_unref(bytes))
        read_digest(builder, reader, bytes);
    digests_finish(digests);
}

/* A function's place in a list. These are sorted, rather than the large rows themselves. */
struct ranking {
    double first_ns, second_ns;
    uint32_t function;
};

static int compare_rankings(const void *a, const void *b)
{
    const struct ranking *first = a, *second = b;
    if (first->first_ns != second->first_ns)
        return first->first_ns > second->first_ns ? -1 : 1;
    if (first->second_ns != second->second_ns)
        return first->second_ns > second->second_ns ? -1 : 1;
    return (first->function > second->function) - (first->function < second->function);
}

/* BEST is in order. */
static void keep_if_among_best(GArray *best, const struct ranking *ranking, guint limit)
{
    guint at = best->len;
    while (at > 0 && compare_rankings(ranking, &g_array_index(best, struct ranking, at - 1)) < 0)
        at--;
    if (at == limit)
        return;
    g_array_insert_vals(best, at, ranking, 1);
    g_array_set_size(best, MIN(best->len, limit));
}

static void list_functions(const struct builder *builder, const struct run_evidence *evidence)
{
    struct profile *profile = builder->profile;
    const GArray *all = builder->weigher.merger->sums;
    guint limit = builder->options->function_limit;
    g_autoptr(GArray) order = g_array_sized_new(FALSE, FALSE, sizeof(struct ranking), all->len);
    for (uint32_t i = 0; i < all->len; i++) {
        const struct function_sums *sums = &g_array_index(all, struct function_sums, i);
        struct ranking ranking = {sums->self_ns, sums->total_ns, i};
        if (!sums->is_visible)
            continue;
        bool is_region = catalog_function(profile->catalog, i)->is_region;
        profile->time_ns += is_region ? 0 : sums->self_ns;
        if (limit == 0)
            g_array_append_val(order, ranking);
        else if (!is_region)
            keep_if_among_best(order, &ranking, limit);
    }
    g_array_sort(order, compare_rankings);

    profile->position = g_new0(uint32_t, profile->catalog->functions->len);
    for (guint i = 0; i < order->len; i++) {
        uint32_t index = g_array_index(order, struct ranking, i).function;
        struct run_evidence own = *evidence;
        own.is_whole &= !catalog_module(profile->catalog, catalog_function(profile->catalog, index)->module)->has_gap;
        struct function_profile function = sums_judge(&g_array_index(all, struct function_sums, index), &own);
        function.function = index;
        /* A rank that never ran it lowers the mean. */
        function.ranks.count = profile->rank_count;
        if (catalog_function(profile->catalog, index)->is_region) {
            g_array_append_val(profile->regions, function);
            continue;
        }
        g_array_append_val(profile->functions, function);
        profile->position[index] = profile->functions->len;
        if (merger_is_in_focus(builder->weigher.merger, index))
            g_array_append_val(profile->focus, index);
    }
}

static int compare_regions(const void *a, const void *b)
{
    const struct function_profile *first = a, *second = b;
    return (first->total.value < second->total.value) - (first->total.value > second->total.value);
}

static int compare_parts(const void *a, const void *b)
{
    const struct part *first = a, *second = b;
    return (first->name.rank > second->name.rank) - (first->name.rank < second->name.rank);
}

static int compare_focus_parts(const void *a, const void *b)
{
    const struct focus_part *first = a, *second = b;
    return (first->rank > second->rank) - (first->rank < second->rank);
}

static int compare_rung_changes(const void *a, const void *b)
{
    const struct rung_change *first = a, *second = b;
    return (first->time_unix_ns > second->time_unix_ns) - (first->time_unix_ns < second->time_unix_ns);
}

static bool has_warning_that_starts(const struct facts *facts, const char *start)
{
    for (guint i = 0; i < facts->warnings->len; i++)
        if (g_str_has_prefix(facts->warnings->pdata[i], start))
            return true;
    return false;
}

static void warn_of_missing_samples(struct profile *profile, const struct merger *merger)
{
    /* The monitor's note gives the reason as well. */
    if (merger->unsampled_ns <= NOTABLE_UNSAMPLED_SHARE * merger->alive_ns || profile->time_ns < NOTABLE_TIME_NS ||
        profile->facts.source || has_warning_that_starts(&profile->facts, NO_SAMPLES))
        return;
    if (!profile->has_samples)
        facts_warn(&profile->facts, NO_SAMPLES ", so the time of code without a probe stays with its caller.");
    else
        facts_warn(&profile->facts,
                   "Threads with %.0f%% of the time have no samples; in them, the time of code without a probe stays "
                   "with its caller.",
                   100 * merger->unsampled_ns / merger->alive_ns);
}

static void warn_of_method(const struct builder *builder)
{
    struct profile *profile = builder->profile;
    const struct merger *merger = builder->weigher.merger;
    warn_of_missing_samples(profile, merger);
    for (size_t i = 0; merger->fold && builder->options->folds[i]; i++)
        if (!fold_has_matched(merger->fold, i))
            facts_warn(&profile->facts, "Nothing that ran matches --fold %s.", builder->options->folds[i]);
}

static void finish(struct builder *builder, const struct reader_findings *findings)
{
    struct profile *profile = builder->profile;
    const struct merger *merger = builder->weigher.merger;
    facts_collector_finish(builder->facts, findings);
    const struct profile_listener *listener = builder->options->listener;
    if (listener)
        listener->end_run(listener->data, &profile->facts);
    profile->resources = resources_collector_finish(builder->resources, &profile->facts);
    profile->has_samples = merger->samples.count > 0;
    struct run_evidence evidence = {
        .is_whole = profile->facts.is_whole,
        .has_lost_calls = profile->facts.lost_calls > 0,
        .period_ns = profile->has_samples ? merger->samples.squares_ns2 / merger->samples.weight_ns : 0,
        .alive_ns = merger->alive_ns,
        .unsampled_ns = merger->unsampled_ns,
        .clock_step_ns = profile->facts.clock_step_ns,
    };
    merger_find_landmarks(builder->weigher.merger);
    list_functions(builder, &evidence);
    if (!builder->options->paths)
        tree_reset(&profile->paths);
    tree_sum(&profile->paths);
    if (builder->options->paths)
        collections_find(profile, (const struct function_sums *)merger->sums->data, &evidence);
    line_collector_finish(builder->lines, profile->lines);
    shapes_finish(&builder->shapes, profile);
    g_array_sort(profile->regions, compare_regions);
    g_array_sort(profile->ranks, compare_parts);
    g_array_sort(profile->threads, compare_parts);
    g_array_sort(profile->focus_parts, compare_focus_parts);
    g_array_sort(profile->rung_changes, compare_rung_changes);
    warn_of_method(builder);
    tally_clear(&builder->shapes);
    weigher_close(&builder->weigher);
}

struct profile *profile_read(const char *run, const struct profile_options *options, GError **error)
{
    struct reader *reader = reader_open(run, error);
    if (!reader)
        return NULL;
    struct profile *profile = profile_new();
    struct builder builder = {
        .options = options,
        .profile = profile,
        .facts = facts_collector_new(&profile->facts, profile->catalog),
        .resources = resources_collector_new(profile->catalog),
        .weigher = weigher_open(profile, options),
        .lines = line_collector_new(profile->catalog),
        .shapes = TALLY_OF(struct shape),
    };
    read_files(&builder, run, reader);
    const struct reader_findings *findings = reader_findings(reader);
    finish(&builder, findings);
    if (findings->chunk_count == 0 && !findings->is_running && !reader_is_blank(reader)) {
        g_set_error(error, G_FILE_ERROR, G_FILE_ERROR_INVAL, "%s: nothing in it can be read. %s", run,
                    (const char *)profile->facts.warnings->pdata[0]);
        g_clear_pointer(&profile, profile_free);
    }
    reader_close(reader);
    return profile;
}

void profile_help(const char *run, const struct profile_options *options)
{
    struct reader *reader = reader_open(run, NULL);
    if (reader && reader_divide(reader) > 1)
        digests_help(run, reader, options);
    reader_close(reader);
}
