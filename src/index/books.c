#include "index/books.h"

#include <string.h>

enum {
    ROW_MAX_BYTES = 4 * VARINT_MAX_BYTES
};

struct totals {
    struct interval interval;
    struct sums each[TOTAL_COUNT];
};

static inline void add_piece(void *data, unsigned category, int64_t from_ns, int64_t to_ns, int64_t amount_ns)
{
    struct totals *totals = data;
    totals->each[category].time_ns += interval_part(totals->interval, from_ns, to_ns, amount_ns);
}

static void book_totals(const struct index *index, const struct records *records, struct interval interval,
                        sums_taker *take, void *data)
{
    struct totals totals = {.interval = interval};
    struct detail detail;
    FOR_EACH_RECORD (record, records) {
        record_divide(index, record, add_piece, &totals);
        FOR_EACH_DETAIL (detail, index, record) {
            struct sums message = {.count = 1, .bytes = detail.bytes};
            if (detail.is_sent && interval_has(interval, record->start_ns))
                sums_add(&totals.each[TOTAL_SENT], &message, 1);
            else if (detail.kind == EVENT_RECEIVE && interval_has(interval, record->end_ns))
                sums_add(&totals.each[TOTAL_RECEIVED], &message, 1);
        }
    }
    for (unsigned key = 0; key < TOTAL_COUNT; key++)
        if (key != CATEGORY_NONE && (totals.each[key].count || totals.each[key].time_ns))
            take(data, key, &totals.each[key]);
}

static struct sums sums_of_call(const struct record *call, struct interval interval)
{
    int64_t start_ns = call->start_ns, end_ns = call->end_ns;
    return (struct sums){
        .count =
            call->count > 1 ? interval_part(interval, start_ns, end_ns, call->count) : interval_has(interval, start_ns),
        .time_ns = interval_part(interval, start_ns, end_ns, call->inside_ns),
        .wait_ns =
            interval_part(interval, start_ns, record_is_run(call) ? end_ns : start_ns + call->wait_ns, call->wait_ns),
    };
}

/* As in the report, the waiting between polls is theirs, and the time is their caller's. */
static void book_code(const struct records *records, struct interval interval, sums_taker *take, void *data)
{
    uint32_t node = NONE;
    struct sums open = {0};
    FOR_EACH_RECORD (record, records) {
        int64_t idle_ns = interval_overlap_ns(interval, record->since_ns, record->since_ns + record->idle_ns);
        node = record->around;
        open.time_ns += interval_overlap_ns(interval, record->since_ns, record_time_ns(record));
        if (record->kind == RECORD_CALL) {
            struct sums call = sums_of_call(record, interval);
            call.wait_ns += idle_ns;
            open.time_ns += interval_overlap_ns(interval, record->start_ns, record->end_ns) - call.time_ns;
            take(data, record->node, &call);
            continue;
        }
        open.wait_ns += idle_ns;
        take(data, node, &open);
        open = (struct sums){.count = record->kind == RECORD_ENTER && interval_has(interval, record->start_ns)};
        node = record->node;
    }
    if (open.count || open.time_ns)
        take(data, node, &open);
}

static void book_traffic(const struct index *index, const struct records *records, struct interval interval,
                         sums_taker *take, void *data)
{
    struct detail detail;
    FOR_EACH_RECORD (record, records) {
        FOR_EACH_DETAIL (detail, index, record) {
            if (detail.is_between_pes ? detail.sender == NONE || !interval_has(interval, record->end_ns)
                                      : !detail.is_sent || !interval_has(interval, record->start_ns))
                continue;
            unsigned size_class = detail.bytes > 0 ? MIN(g_bit_storage((gulong)detail.bytes), SIZE_CLASS_COUNT - 1) : 0;
            take(data, traffic_key(detail.peer, size_class, detail.is_between_pes),
                 &(struct sums){.count = 1, .bytes = detail.bytes});
        }
    }
}

void book_records(const struct index *index, enum book book, const struct records *records, struct interval interval,
                  sums_taker *take, void *data)
{
    if (book == BOOK_TOTALS)
        book_totals(index, records, interval, take, data);
    else if (book == BOOK_CODE)
        book_code(records, interval, take, data);
    else
        book_traffic(index, records, interval, take, data);
}

void table_encode(const struct tally *sums, GByteArray *out)
{
    guint at = out->len;
    uint32_t size = 0;
    g_byte_array_set_size(out, at + (guint)sizeof size + sums->count * ROW_MAX_BYTES);
    uint8_t *start = out->data + at + sizeof size, *next = start;
    for (uint32_t i = 0; i < sums->count; i++) {
        const struct sums *row = tally_row(sums, i);
        next = varint_put(node_put(next, sums->keys[i]), (uint64_t)row->count);
        next = varint_put(varint_put(next, (uint64_t)row->time_ns), (uint64_t)row->wait_ns);
    }
    size = (uint32_t)(next - start);
    memcpy(out->data + at, &size, sizeof size);
    g_byte_array_set_size(out, (guint)(next - out->data));
}

const uint8_t *table_decode(const uint8_t *next, const uint8_t *end, sums_taker *take, void *data)
{
    uint32_t size;
    memcpy(&size, next, sizeof size);
    next += sizeof size;
    if (size > end - next)
        return NULL;
    for (end = next + size; take && next < end;) {
        uint64_t key = varint_take(&next);
        struct sums sums;
        sums.count = (int64_t)varint_take(&next);
        sums.time_ns = (int64_t)varint_take(&next);
        sums.wait_ns = (int64_t)varint_take(&next);
        take(data, key, &sums);
    }
    return end;
}
