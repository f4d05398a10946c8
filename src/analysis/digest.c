#include "analysis/digest_pieces.h"
#include "store/batch.h"

#include <string.h>

enum {
    USUAL_BYTES = 1 << 20
};

static void put(GString *out, const void *bytes, size_t size)
{
    static const char padding[PIECE_ALIGNMENT];
    uint64_t stored = size;
    g_string_append_len(out, (const char *)&stored, sizeof stored);
    if (size > 0)
        g_string_append_len(out, bytes, (gssize)size);
    g_string_append_len(out, padding, (gssize)(-size % PIECE_ALIGNMENT));
}

static void put_array(GString *out, GArray *array)
{
    put(out, array->data, (size_t)array->len * g_array_get_element_size(array));
}

static void put_text(GString *out, const char *text)
{
    put(out, text, strlen(text) + 1);
}

static void put_tally(GString *out, const struct tally *tally)
{
    put(out, tally->keys, tally->count * sizeof *tally->keys);
    put(out, tally->rows, tally->count * tally->row_size);
}

static void put_parts(GString *out, const GArray *parts)
{
    for (guint i = 0; i < parts->len; i++) {
        struct part part = g_array_index(parts, struct part, i);
        const char *executable = part.executable;
        GArray *functions = part.functions;
        part.host = part.executable = NULL;
        part.functions = NULL;
        put(out, &part, sizeof part);
        put_text(out, executable);
        put_array(out, functions);
    }
    put(out, NULL, 0);
}

static void put_function_ids(GString *out, const struct recording *recording)
{
    const struct id_map *map = &recording->function_ids;
    guint count = recording->catalog->functions->len;
    g_autofree int64_t *ids = g_new0(int64_t, count);
    for (size_t id = 1; id < map->size; id++)
        if (map->indexes[id] != 0)
            ids[map->indexes[id] - 1] = (int64_t)id;
    put(out, ids, count * sizeof *ids);
}

static void put_processes(GString *out, const struct recording *recording)
{
    g_autofree struct digest_process *sums = g_new0(struct digest_process, recording->processes->len);
    for (guint i = 0; i < recording->processes->len; i++) {
        const struct process *process = &g_array_index(recording->processes, struct process, i);
        memcpy(sums[i].dearest, process->dearest, sizeof process->dearest);
        sums[i].has_calls = process->has_calls;
    }
    put(out, sums, recording->processes->len * sizeof *sums);
    for (uint32_t i = 0; i < recording->teams.count; i++)
        put_tally(out, tally_row(&recording->teams, i));
}

static void put_sums(GString *out, const struct weigher *weigher)
{
    const struct merger *merger = weigher->merger;
    const struct profile *profile = merger->profile;
    struct digest_totals totals = {merger->samples,
                                   merger->alive_ns,
                                   merger->unsampled_ns,
                                   profile->rank_count,
                                   profile->thread_count,
                                   profile->paths_are_estimated,
                                   weigher->recording->refers_to_lost};
    put_function_ids(out, weigher->recording);
    put(out, &totals, sizeof totals);
    put_array(out, merger->sums);
    put(out, profile->paths.nodes, profile->paths.count * sizeof *profile->paths.nodes);
    put(out, merger->heaviest_ns->data, MIN(merger->heaviest_ns->len, profile->paths.count) * sizeof(double));
    put_tally(out, &profile->timed_calls);
    put_processes(out, weigher->recording);
    put_parts(out, profile->ranks);
    put_parts(out, profile->threads);
    put_array(out, profile->focus_parts);
    for (guint i = 0; i < weigher->timeline->len; i++) {
        const struct timeline_interval *interval = &g_array_index(weigher->timeline, struct timeline_interval, i);
        put(out, (const int64_t[]){interval->start_unix_ns, interval->end_unix_ns}, 2 * sizeof(int64_t));
        put_tally(out, &interval->self_ns);
    }
    put(out, NULL, 0);
    for (size_t i = 0; merger->fold && merger->options->folds[i]; i++)
        put(out, "", fold_has_matched(merger->fold, i));
}

/* The tables that the weigher has a use for, or that are condensed. */
static bool is_decoded(enum table table)
{
    return table <= TABLE_SAMPLE || table == TABLE_THREAD_TIME || table == TABLE_SITE || table == TABLE_RANK ||
           table == TABLE_RUNG || table == TABLE_MESSAGE_SIZE;
}

/* What stays of the tables that are not passed on as they are. */
struct condensed {
    struct recording *recording;
    struct batch *rows;
    struct tally sizes; /* struct message_size_row: each thread has written its own */
};

static void condense(void *data, const struct row_block *block)
{
    struct condensed *kept = data;
    struct recording *recording = kept->recording;
    const struct calls_row *calls = row_block_rows(block);
    const struct message_size_row *sizes = row_block_rows(block);
    if (block->table == TABLE_CALLS) {
        for (size_t i = 0; i < block->count; i++)
            if (catalog_function(recording->catalog, recording_function(recording, calls[i].function))->is_region)
                batch_add(kept->rows, TABLE_CALLS, &calls[i]);
    } else if (block->table == TABLE_MESSAGE_SIZE) {
        uint32_t next = 0;
        for (const struct message_size_row *row = sizes; row < sizes + block->count; row++) {
            if ((uint64_t)row->site > UINT32_MAX || (uint64_t)row->size_class > UINT32_MAX) {
                batch_add(kept->rows, TABLE_MESSAGE_SIZE, row);
                continue;
            }
            struct message_size_row *sum =
                tally_get_next(&kept->sizes, tally_pair((uint32_t)row->site, (uint32_t)row->size_class), &next);
            *sum = (struct message_size_row){row->site, row->size_class, add_saturating(sum->count, row->count)};
        }
    }
}

static bool is_passed_on(enum table table, const struct profile_options *options)
{
    return !table_is_weighed(table) && table != TABLE_MESSAGE_SIZE && (table != TABLE_RUNG || options->focus);
}

static void put_chunk(GString *out, struct weigher *weigher, struct payload *payload, struct batch *room)
{
    weigher_skip_unwanted(weigher, payload);
    g_autoptr(GString) rest = g_string_new(NULL);
    for (enum table table = 0; table < TABLE_COUNT; table++) {
        const struct payload_table *stored = &payload->tables[table];
        if (stored->rows_left > 0 && is_passed_on(table, weigher->merger->options))
            g_string_append_len(rest, (const char *)stored->start, stored->end - stored->start);
        if (!is_decoded(table))
            payload_skip(payload, table);
    }
    struct condensed kept = {weigher->recording, room, TALLY_OF(struct message_size_row)};
    weigher_add_chunk(weigher, payload, condense, &kept);
    for (uint32_t i = 0; i < kept.sizes.count; i++)
        batch_add(kept.rows, TABLE_MESSAGE_SIZE, tally_row(&kept.sizes, i));
    g_autoptr(GString) tables = g_string_new(NULL);
    batch_encode(kept.rows, tables);
    batch_clear(kept.rows);
    tally_clear(&kept.sizes);
    if (g_string_append_len(rest, tables->str, (gssize)tables->len)->len > 0)
        put(out, rest->str, rest->len);
}

static void put_file(GString *out, struct reader *reader, const struct profile_options *options)
{
    struct profile_options own = *options;
    own.listener = NULL;
    struct profile *profile = profile_new();
    struct weigher weigher = weigher_open(profile, &own);
    struct batch *room = batch_new();
    weigher_begin_file(&weigher, true);
    for (struct payload *payload; (payload = reader_next_chunk(reader));)
        put_chunk(out, &weigher, payload, room);
    batch_free(room);
    put(out, NULL, 0);
    weigher_end_file(&weigher, "");
    put_sums(out, &weigher);
    weigher_close(&weigher);
    profile_free(profile);
}

GBytes *digest_make(const struct reader *run, guint index, const struct profile_options *options)
{
    struct reader *reader = reader_of_file(run, index);
    GString *out = g_string_sized_new(USUAL_BYTES);
    bool is_open = reader_next_file(reader);
    if (is_open)
        put_file(out, reader, options);

    const struct reader_findings *findings = reader_findings(reader);
    struct digest_start start = {findings->chunk_count, is_open, findings->data_is_missing, findings->is_running};
    g_autoptr(GString) head = g_string_new(NULL);
    put(head, &start, sizeof start);
    for (guint i = 0; i < findings->warnings->len; i++)
        put_text(head, findings->warnings->pdata[i]);
    put(head, NULL, 0);
    reader_close(reader);
    return g_string_free_to_bytes(g_string_prepend_len(out, head->str, (gssize)head->len));
}
