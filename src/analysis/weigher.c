#include "analysis/weigher.h"

#include "analysis/timeline.h"

struct weigher weigher_open(struct profile *profile, const struct profile_options *options)
{
    return (struct weigher){
        .merger = merger_new(profile, options),
        .block = g_new(struct row_block, 1),
        .timeline = g_array_new(FALSE, FALSE, sizeof(struct timeline_interval)),
    };
}

void weigher_close(struct weigher *weigher)
{
    weigher_forget_file(weigher);
    g_array_unref(weigher->timeline);
    g_free(weigher->block);
    merger_free(weigher->merger);
}

void weigher_begin_file(struct weigher *weigher, bool estimates)
{
    const struct merger *merger = weigher->merger;
    weigher->recording = recording_new(merger->profile->catalog, estimates && merger->options->timeline);
    weigher->interval = (struct interval_row){0};
    weigher->origin_unix_ns = 0;
}

void weigher_forget_file(struct weigher *weigher)
{
    for (guint i = 0; i < weigher->timeline->len; i++)
        tally_clear(&g_array_index(weigher->timeline, struct timeline_interval, i).self_ns);
    g_array_set_size(weigher->timeline, 0);
    g_clear_pointer(&weigher->recording, recording_free);
}

static void add_self_times(struct tally *self_ns, const struct estimate *estimate)
{
    g_autofree double *times_ns = g_new0(double, estimate->usages->len + 1);
    g_autofree bool *has_path = g_new0(bool, estimate->usages->len + 1);
    for (uint32_t at = 1; at < estimate->tree.count; at++) {
        times_ns[estimate->tree.nodes[at].function] += estimate->tree.nodes[at].self_ns;
        has_path[estimate->tree.nodes[at].function] = true;
    }
    for (guint i = 0; i < estimate->usages->len; i++)
        if (has_path[i])
            *(double *)tally_get(self_ns, estimate->functions[i]) += times_ns[i];
}

static void end_interval(struct weigher *weigher)
{
    struct recording *recording = weigher->recording;
    if (!recording->keeps_recent || weigher->interval.end_ns <= weigher->interval.start_ns)
        return;
    struct timeline_interval chunk = {add_saturating(weigher->origin_unix_ns, weigher->interval.start_ns),
                                      add_saturating(weigher->origin_unix_ns, weigher->interval.end_ns),
                                      TALLY_OF(double)};
    for (guint i = 0; i < recording->threads->len; i++) {
        const struct thread *thread = &g_array_index(recording->threads, struct thread, i);
        if (thread->recent.times.count > 0 || thread->recent.samples.count > 0)
            add_self_times(&chunk.self_ns, merger_estimate(weigher->merger, recording, thread, &thread->recent));
    }
    timeline_add(weigher->timeline, &chunk);
    tally_clear(&chunk.self_ns);
    recording_forget_recent(recording);
}

static void add_edges(struct weigher *weigher, const struct edge_row *rows, size_t count)
{
    uint32_t next = 0;
    for (const struct edge_row *row = rows; row < rows + count; row++) {
        uint32_t caller = row->caller == 0 ? 0 : recording_function(weigher->recording, row->caller);
        uint32_t callee = recording_function(weigher->recording, row->callee);
        int64_t *timed_calls =
            tally_get_next(&weigher->merger->profile->timed_calls, tally_pair(caller, callee), &next);
        *timed_calls = add_saturating(*timed_calls, row->timed_calls);
    }
}

static void add_block(struct weigher *weigher, const struct row_block *block)
{
    if (block->table == TABLE_INTERVAL) {
        const struct interval_row *rows = row_block_rows(block);
        for (size_t i = 0; i < block->count; i++) {
            end_interval(weigher);
            weigher->interval = rows[i];
        }
    } else if (block->table == TABLE_HOST) {
        weigher->origin_unix_ns = ((const struct host_row *)row_block_rows(block))[block->count - 1].start_unix_ns;
    } else if (block->table == TABLE_EDGE) {
        add_edges(weigher, row_block_rows(block), block->count);
    } else {
        recording_add_block(weigher->recording, block);
    }
}

void weigher_skip_unwanted(const struct weigher *weigher, struct payload *payload)
{
    if (!weigher->merger->options->focus)
        payload_skip(payload, TABLE_EDGE);
    if (!weigher->merger->options->lines)
        payload_skip(payload, TABLE_HIT);
}

void weigher_add_chunk(struct weigher *weigher, struct payload *payload, block_taker *take, void *data)
{
    for (enum table table = 0; table < TABLE_COUNT; table++) {
        bool has_regions = table == TABLE_CALLS && g_hash_table_size(weigher->recording->catalog->region_by_name) > 0;
        if (table_is_piled(table)) {
            recording_add_piled(weigher->recording, payload, table);
            if (!has_regions)
                payload_skip(payload, table);
        }
        while (payload->tables[table].rows_left > 0 && payload_next_block(payload, weigher->block)) {
            add_block(weigher, weigher->block);
            if (has_regions || !table_is_weighed(table))
                take(data, weigher->block);
        }
    }
}

void weigher_end_file(struct weigher *weigher, const char *host)
{
    end_interval(weigher);
    merger_add_file(weigher->merger, weigher->recording, host);
}
