/* Cutting a thread's records into leaves, and summarising those. */
#include "index/builder.h"

#include <errno.h>
#include <math.h>
#include <string.h>

enum {
    BYTES_PER_EVENT = 6, /* typically */
    USUAL_LEAVES = 1 << 19,
    MOST_LEAVES = 1 << 20,
    MIN_LEAF_BYTES = 256,
    MAX_LEAF_BYTES = 1 << 20,
    ALL_THREADS_LEAF_BYTES = 6 << 20, /* one leaf of each, which is what the end of a range costs */
    ALL_THREADS_BUNDLE_BYTES = 16 << 20,
    MAX_BUNDLE_BYTES = 64 << 10,
    ALL_THREADS_SPACING_BYTES = 1 << 20,
    MAX_SPACING_BYTES = 32 << 10,
    SPACING_BYTES_PER_ROW = 32, /* of a table, whose rows take about 8 */
};

static const struct interval all_time = {-(INT64_C(1) << 62), INT64_C(1) << 62};

void binding_begin(struct builder *builder)
{
    uint64_t threads = MAX(count_in(builder->index, PART_THREADS), 1), bytes = builder->event_count * BYTES_PER_EVENT;
    uint64_t leaf_bytes = MAX(MIN(bytes / USUAL_LEAVES, ALL_THREADS_LEAF_BYTES / threads), bytes / MOST_LEAVES);
    builder->index->facts.leaf_bytes = (uint32_t)CLAMP(leaf_bytes, MIN_LEAF_BYTES, MAX_LEAF_BYTES);
    builder->bundle_bytes = MAX((uint32_t)MIN(ALL_THREADS_BUNDLE_BYTES / threads / threads * 256, MAX_BUNDLE_BYTES),
                                builder->index->facts.leaf_bytes);
    builder->table_spacing_bytes = (uint32_t)MIN(ALL_THREADS_SPACING_BYTES / threads, MAX_SPACING_BYTES);
    for (uint32_t i = 0; i < count_in(builder->index, PART_THREADS); i++)
        for (enum book book = 0; book < BOOK_COUNT; book++)
            builder->lanes[i].books[book] = TALLY_OF(struct sums);
}

static float at_least(int64_t value)
{
    float rounded = (float)value;
    return (double)rounded < (double)value ? nextafterf(rounded, INFINITY) : rounded;
}

static void summarise_messages(const struct index *index, const struct record *call, struct thread_entry *thread,
                               struct leaf *leaf)
{
    struct detail detail;
    FOR_EACH_DETAIL (detail, index, call) {
        if (detail.sender == NONE)
            continue;
        float flight_ns = (float)MAX(call->end_ns - detail.sent_ns, 0);
        leaf->received++;
        leaf->pending_ns += flight_ns;
        leaf->pending_byte_ns += flight_ns * (float)detail.bytes;
        if (detail.sent_ns < leaf->start_ns)
            leaf->reach_ns = MAX(leaf->reach_ns, at_least(leaf->start_ns - detail.sent_ns));
        senders_add(thread->senders, sender_bit(index, detail.peer));
    }
}

static void summarise(const struct builder *builder, struct thread_entry *thread, struct leaf *leaf)
{
    int64_t longest_ns = 0;
    FOR_EACH_RECORD (record, &builder->records) {
        if (record->kind == RECORD_LEAVE) {
            leaf->least_depth = MIN(leaf->least_depth, record->depth);
            longest_ns = MAX(longest_ns, record->end_ns - record->start_ns);
        } else if (record->kind != RECORD_HOLE) {
            leaf->names |= name_bit(node_at(builder->index, record->node)->name);
            leaf->has_hops |= record->hop_thread != NONE;
            thread->depth = MAX(thread->depth, record->depth + 1U);
            summarise_messages(builder->index, record, thread, leaf);
        }
    }
    leaf->longest_ns = at_least(longest_ns);
    thread->reach_ns = MAX(thread->reach_ns, (int64_t)leaf->reach_ns);
}

static void add_to_book(void *book, uint64_t key, const struct sums *sums)
{
    sums_add(tally_get(book, key), sums, 1);
}

struct totalling {
    struct tally *book;
    struct leaf *leaf;
    double shares_per_ns;
};

static void add_to_totals(void *data, uint64_t key, const struct sums *sums)
{
    const struct totalling *totalling = data;
    add_to_book(totalling->book, key, sums);
    if (key < CATEGORY_COUNT) {
        totalling->leaf->shares[key] =
            (uint16_t)CLAMP((double)sums->time_ns * totalling->shares_per_ns + 0.5, 0, WHOLE_SHARE);
    } else if (key == TOTAL_SENT) {
        totalling->leaf->sent = (uint32_t)sums->count;
        totalling->leaf->sent_bytes = (float)sums->bytes;
    }
}

static void keep_books(struct builder *builder, struct lane *lane, struct leaf *leaf)
{
    struct totalling totalling = {&lane->books[BOOK_TOTALS], leaf,
                                  WHOLE_SHARE / (double)MAX(lane->bound.time_ns - leaf->start_ns, 1)};
    book_records(builder->index, BOOK_TOTALS, &builder->records, all_time, add_to_totals, &totalling);
    book_records(builder->index, BOOK_CODE, &builder->records, all_time, add_to_book, &lane->books[BOOK_CODE]);
    if (leaf->sent > 0 || builder->index->facts.has_pes)
        book_records(builder->index, BOOK_TRAFFIC, &builder->records, all_time, add_to_book,
                     &lane->books[BOOK_TRAFFIC]);
}

static uint8_t put_tables(struct builder *builder, struct lane *lane, bool is_closing)
{
    uint8_t tables = 0;
    for (enum book book = 0; book < BOOK_COUNT; book++) {
        uint64_t spacing = MAX(builder->table_spacing_bytes, (uint64_t)lane->books[book].count * SPACING_BYTES_PER_ROW);
        if (lane->untabled_bytes[book] < spacing && !is_closing)
            continue;
        table_encode(&lane->books[book], builder->leaf);
        lane->untabled_bytes[book] = 0;
        tables |= 1U << book;
    }
    return tables;
}

void binding_store(struct builder *builder, struct summary *summary, const void *bytes, size_t size)
{
    summary->leaf.blob = sink_add(&builder->out, bytes, size);
    sink_add(&builder->summaries, summary, sizeof *summary);
}

/* Takes about a leaf's bytes from START, and returns where it stopped. Without any, it makes the closing leaf. */
static const uint8_t *bind_leaf(struct builder *builder, struct lane *lane, const uint8_t *start, const uint8_t *limit)
{
    struct summary summary = {.thread = (uint64_t)(lane - builder->lanes)};
    struct thread_entry *thread = thread_at(builder->index, (uint32_t)summary.thread);
    struct leaf *leaf = &summary.leaf;
    leaf->start_ns = lane->bound.time_ns;
    leaf->node = lane->bound.node;
    leaf->depth = leaf->least_depth = lane->bound.depth;
    g_byte_array_set_size(builder->leaf, 0);
    leaf->tables = put_tables(builder, lane, start == limit);
    const uint8_t *end = start;
    if (start != limit) {
        end = records_decode(builder->index, start, start + MIN(builder->index->facts.leaf_bytes, limit - start), limit,
                             INT64_MAX, &lane->bound, &builder->records);
        g_byte_array_append(builder->leaf, start, (guint)(end - start));
        summarise(builder, thread, leaf);
        keep_books(builder, lane, leaf);
        for (enum book book = 0; book < BOOK_COUNT; book++)
            lane->untabled_bytes[book] += (uint64_t)(end - start);
        thread->leaf_count++;
    }
    if (squad_leads(builder->squad))
        binding_store(builder, &summary, builder->leaf->data, builder->leaf->len);
    else
        contribution_add_leaf(builder, &summary, builder->leaf);
    return end;
}

void binding_bind(struct builder *builder, struct lane *lane, bool is_finished)
{
    const uint8_t *next = lane->bytes;
    for (uint32_t least = is_finished ? 1 : builder->index->facts.leaf_bytes; lane->size >= least;) {
        const uint8_t *end = bind_leaf(builder, lane, next, next + lane->size);
        lane->size -= (uint32_t)(end - next);
        next = end;
    }
    if (lane->size > 0)
        memmove(lane->bytes, next, lane->size);
    if (!is_finished)
        return;
    bind_leaf(builder, lane, NULL, NULL);
    g_clear_pointer(&lane->bytes, g_free);
    for (enum book book = 0; book < BOOK_COUNT; book++)
        tally_clear(&lane->books[book]);
}

static void find_extent(struct index *index)
{
    bool has_any = false;
    for (uint32_t i = 0; i < count_in(index, PART_THREADS); i++) {
        const struct thread_entry *thread = thread_at(index, i);
        const struct leaf *leaves = leaf_at(index, thread->first_leaf);
        if (thread->leaf_count == 0)
            continue;
        index->facts.start_ns = MIN(has_any ? index->facts.start_ns : INT64_MAX, leaves[0].start_ns);
        index->facts.end_ns = MAX(has_any ? index->facts.end_ns : INT64_MIN, leaves[thread->leaf_count].start_ns);
        has_any = true;
    }
}

int binding_finish(struct builder *builder)
{
    struct index *index = builder->index;
    uint32_t threads = count_in(index, PART_THREADS), total = 0;
    g_autofree uint32_t *filled = g_new0(uint32_t, threads);
    for (uint32_t i = 0; i < threads; total += thread_at(index, i++)->leaf_count + 1)
        thread_at(index, i)->first_leaf = total;
    if (sink_flush(&builder->summaries) != 0)
        return builder->summaries.failure;
    if (fseek(builder->summaries.file, 0, SEEK_SET) != 0)
        return errno;
    g_array_set_size(index->parts[PART_LEAVES], total);
    for (uint32_t i = 0; i < total; i++) {
        struct summary summary;
        if (fread_unlocked(&summary, sizeof summary, 1, builder->summaries.file) != 1 || summary.thread >= threads)
            return EIO;
        const struct thread_entry *thread = thread_at(index, (uint32_t)summary.thread);
        if (filled[summary.thread] > thread->leaf_count)
            return EIO;
        *leaf_at(index, thread->first_leaf + filled[summary.thread]++) = summary.leaf;
    }
    find_extent(index);
    return 0;
}
