/* Reads the pieces in the order in which digest.c writes them. */
#include "analysis/digest_pieces.h"

#include <string.h>

/* From a digest's functions to the run's. */
struct translation {
    uint32_t *functions;
    size_t count;
};

struct digest digest_open(GBytes *bytes)
{
    gsize size = 0;
    const uint8_t *data = g_bytes_get_data(bytes, &size);
    return (struct digest){data, data + size};
}

/* The next piece, as *COUNT rows. Beyond the end, all are empty. */
static const void *take(struct digest *digest, size_t row_size, size_t *count)
{
    uint64_t size = 0;
    if (digest->end - digest->next >= (ptrdiff_t)sizeof size) {
        memcpy(&size, digest->next, sizeof size);
        digest->next += sizeof size;
    }
    const uint8_t *start = digest->next;
    size_t left = (size_t)(digest->end - start);
    size = size <= left ? size : 0;
    digest->next += MIN(size + -size % PIECE_ALIGNMENT, left);
    *count = size / row_size;
    return start;
}

/* NULL if the piece is empty. */
static const void *take_one(struct digest *digest, size_t size)
{
    size_t count;
    const void *piece = take(digest, size, &count);
    return count > 0 ? piece : NULL;
}

static const char *take_text(struct digest *digest)
{
    size_t size;
    const char *text = take(digest, 1, &size);
    return size > 0 && text[size - 1] == '\0' ? text : NULL;
}

bool digest_take_start(struct digest *digest, struct reader *reader)
{
    const struct digest_start *start = take_one(digest, sizeof *start);
    if (!start)
        return false;
    g_autoptr(GPtrArray) warnings = g_ptr_array_new();
    for (const char *text; (text = take_text(digest));)
        g_ptr_array_add(warnings, (char *)text);
    reader_add_findings(reader, &(struct reader_findings){warnings, start->data_is_missing, start->is_running,
                                                          .chunk_count = start->chunk_count});
    return start->is_open;
}

bool digest_next_chunk(struct digest *digest, struct payload *payload)
{
    size_t size;
    const uint8_t *bytes = take(digest, 1, &size);
    payload_open(payload, bytes, size);
    return size > 0;
}

static uint32_t translate(const struct translation *translation, uint64_t function)
{
    return function < translation->count ? translation->functions[function] : FUNCTION_LOST;
}

static struct translation take_translation(struct digest *digest, struct recording *recording)
{
    struct translation translation;
    const int64_t *ids = take(digest, sizeof *ids, &translation.count);
    translation.functions = g_new(uint32_t, translation.count);
    for (size_t i = 0; i < translation.count; i++)
        translation.functions[i] = ids[i] ? recording_function(recording, ids[i]) : FUNCTION_LOST;
    return translation;
}

static void take_totals(struct digest *digest, struct merger *merger, struct recording *recording)
{
    const struct digest_totals *totals = take_one(digest, sizeof *totals);
    if (!totals)
        return;
    merger->samples.count += totals->samples.count;
    merger->samples.weight_ns += totals->samples.weight_ns;
    merger->samples.squares_ns2 += totals->samples.squares_ns2;
    merger->alive_ns += totals->alive_ns;
    merger->unsampled_ns += totals->unsampled_ns;
    merger->profile->rank_count += totals->rank_count;
    merger->profile->thread_count += totals->thread_count;
    merger->profile->paths_are_estimated |= totals->paths_are_estimated;
    recording->refers_to_lost |= totals->refers_to_lost;
}

static void take_functions(struct digest *digest, struct merger *merger, const struct translation *translation)
{
    size_t count;
    const struct function_sums *all = take(digest, sizeof *all, &count);
    g_array_set_size(merger->sums, merger->profile->catalog->functions->len);
    for (size_t i = 0; i < count; i++)
        sums_merge(&g_array_index(merger->sums, struct function_sums, translate(translation, i)), &all[i]);
}

static void take_paths(struct digest *digest, struct merger *merger, const struct translation *translation)
{
    size_t node_count, count;
    const struct tree_node *nodes = take(digest, sizeof *nodes, &node_count);
    const double *heaviest_ns = take(digest, sizeof *heaviest_ns, &count);
    count = MIN(count, node_count);
    g_autofree uint32_t *merged = g_new0(uint32_t, count + 1);
    double *all_ns = merger_make_room(merger, (uint32_t)count);
    for (size_t at = 1; at < count; at++) {
        uint32_t parent = merged[MIN(nodes[at].parent, at)], function = translate(translation, nodes[at].function);
        uint32_t guess = merged[at - 1] + 1;
        merged[at] = tree_has_at(&merger->profile->paths, guess, parent, function)
                         ? guess
                         : merger_node(merger, parent, function);
        merger->profile->paths.nodes[merged[at]].self_ns += nodes[at].self_ns;
        all_ns[merged[at]] = MAX(all_ns[merged[at]], heaviest_ns[at]);
    }
}

static void take_edges(struct digest *digest, struct tally *edges, const struct translation *translation)
{
    size_t key_count, count;
    const uint64_t *keys = take(digest, sizeof *keys, &key_count);
    const int64_t *calls = take(digest, sizeof *calls, &count);
    for (size_t i = 0; i < MIN(key_count, count); i++) {
        int64_t *sum = tally_get(
            edges, tally_pair(translate(translation, keys[i] >> 32), translate(translation, (uint32_t)keys[i])));
        *sum = add_saturating(*sum, calls[i]);
    }
}

/* Into a tally of double, by function. */
static void take_times(struct digest *digest, struct tally *times, const struct translation *translation)
{
    size_t key_count, count;
    const uint64_t *keys = take(digest, sizeof *keys, &key_count);
    const double *times_ns = take(digest, sizeof *times_ns, &count);
    for (size_t i = 0; i < MIN(key_count, count); i++)
        *(double *)tally_get(times, translate(translation, keys[i])) += times_ns[i];
}

static void take_processes(struct digest *digest, struct recording *recording, const struct translation *translation)
{
    size_t count;
    const struct digest_process *all = take(digest, sizeof *all, &count);
    for (size_t i = 0; i < MIN(count, recording->processes->len); i++) {
        struct process *process = &g_array_index(recording->processes, struct process, i);
        process->has_calls = all[i].has_calls;
        for (int place = 0; place < RANK_FUNCTIONS; place++) {
            process->dearest[place] = all[i].dearest[place];
            process->dearest[place].function = translate(translation, all[i].dearest[place].function);
        }
    }
    for (uint32_t i = 0; i < recording->teams.count; i++)
        take_times(digest, tally_row(&recording->teams, i), translation);
}

static void take_parts(struct digest *digest, GArray *parts, struct catalog *catalog, const char *host,
                       const struct translation *translation)
{
    for (const struct part *stored; (stored = take_one(digest, sizeof *stored));) {
        struct part part = *stored;
        part.host = host;
        part.executable = g_string_chunk_insert_const(catalog->texts, take_text(digest) ?: "");
        size_t count;
        const struct part_function *functions = take(digest, sizeof *functions, &count);
        part.functions = g_array_sized_new(FALSE, FALSE, sizeof *functions, (guint)count);
        g_array_append_vals(part.functions, functions, (guint)count);
        for (size_t i = 0; i < count; i++)
            g_array_index(part.functions, struct part_function, i).function =
                translate(translation, functions[i].function);
        g_array_append_val(parts, part);
    }
}

static void take_focus_parts(struct digest *digest, GArray *parts, const struct translation *translation)
{
    size_t count;
    const struct focus_part *all = take(digest, sizeof *all, &count);
    for (size_t i = 0; i < count; i++) {
        struct focus_part part = all[i];
        part.figures.function = translate(translation, part.figures.function);
        g_array_append_val(parts, part);
    }
}

static void take_timeline(struct digest *digest, GArray *timeline, const struct translation *translation)
{
    for (const int64_t *ends; (ends = take_one(digest, 2 * sizeof *ends));) {
        struct timeline_interval interval = {ends[0], ends[1], TALLY_OF(double)};
        take_times(digest, &interval.self_ns, translation);
        g_array_append_val(timeline, interval);
    }
}

void digest_take_sums(struct digest *digest, struct weigher *weigher, const char *host)
{
    struct merger *merger = weigher->merger;
    struct profile *profile = merger->profile;
    struct translation translation = take_translation(digest, weigher->recording);
    take_totals(digest, merger, weigher->recording);
    take_functions(digest, merger, &translation);
    take_paths(digest, merger, &translation);
    take_edges(digest, &profile->timed_calls, &translation);
    take_processes(digest, weigher->recording, &translation);
    take_parts(digest, profile->ranks, profile->catalog, host, &translation);
    take_parts(digest, profile->threads, profile->catalog, host, &translation);
    take_focus_parts(digest, profile->focus_parts, &translation);
    take_timeline(digest, weigher->timeline, &translation);
    for (size_t i = 0; merger->fold && merger->options->folds[i]; i++)
        if (take_one(digest, 1))
            fold_note_match(merger->fold, i);
    g_free(translation.functions);
}
