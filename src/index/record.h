/*
 * A record is what a thread did next: it entered or left a function, made a call, or was not seen. The gap before it is
 * time in the function that was open.
 */
#ifndef SONDE_INDEX_RECORD_H
#define SONDE_INDEX_RECORD_H

#include "index/contents.h"
#include "shm/event_kinds.h"
#include "store/event_block.h"

enum record_kind {
    RECORD_ENTER,
    RECORD_LEAVE,
    RECORD_CALL,
    RECORD_HOLE,
};

/* A record's first byte. Varints follow: the gap, what its kind has, and what these bits name. */
enum {
    RECORD_KIND_MASK = 3,
    RECORD_HAS_IDLE = 1 << 2,
    RECORD_HAS_WAIT = 1 << 3,
    RECORD_IS_RUN = 1 << 4,
    RECORD_HAS_HOP = 1 << 5,
    RECORD_HAS_DETAILS = 1 << 6,
};

/* A detail's first byte. */
enum {
    DETAIL_KIND_MASK = 0x1f,
    DETAIL_IS_MATCHED = 1 << 5,
    DETAIL_IS_SENT = 1 << 6,
    DETAIL_BETWEEN_PES = 1 << 7,
};

enum {
    RECORD_MAX_BYTES = 1 + 10 * VARINT_MAX_BYTES, /* without its details. Bytes to be decoded are padded with so many */
    DETAIL_MAX_BYTES = 1 + 5 * VARINT_MAX_BYTES,
};

/*
 * A varint of at least two bytes. Nodes are numbered as the threads happen to come, and where leaves are cut, and so
 * what an estimate samples, is not to depend on that.
 */
static inline uint8_t *node_put(uint8_t *next, uint64_t node)
{
    *next = (uint8_t)(node | 0x80);
    return varint_put(next + 1, node >> 7);
}

struct record {
    int64_t since_ns;         /* where the gap starts */
    int64_t start_ns, end_ns; /* a leave has those of its function, and an enter has no length */
    int64_t idle_ns;          /* the waiting at the start of the gap: in a tight loop of polls */
    uint32_t node, around;    /* the second is open during the gap */
    uint16_t depth;           /* how many other functions are open */
    uint8_t kind;
    /* Of a call: */
    uint32_t hop_thread; /* that the critical path comes from, or NONE */
    int64_t hop_ns;
    int64_t wait_ns;
    int64_t inside_ns, count; /* a run of polls has gaps of its own */
    const uint8_t *details, *details_end;
};

struct detail {
    int64_t bytes, sent_ns;
    uint32_t peer;   /* in the roster, or NONE */
    uint32_t sender; /* the thread, for a receive that is matched; else NONE */
    int32_t tag;
    uint8_t kind; /* enum event_kind */
    bool is_sent; /* it counts as a message from this thread */
    bool is_between_pes;
};

/* Where a thread is between two records. */
struct position {
    int64_t time_ns;
    uint32_t node;
    uint16_t depth;
};

/* All zeros is empty. */
struct records {
    struct record *each;
    uint32_t count, capacity;
};

static inline bool detail_has_fields(unsigned kind)
{
    return kind != EVENT_COMPLETE && kind != EVENT_CANCEL;
}

/*
 * Replaces RECORDS with those that begin before END and are no later than UNTIL_NS, and moves POSITION past them.
 * Returns where they end, or NULL if they are malformed or go beyond LIMIT.
 */
const uint8_t *records_decode(const struct index *index, const uint8_t *next, const uint8_t *end, const uint8_t *limit,
                              int64_t until_ns, struct position *position, struct records *records);

/* Decodes the detail of CALL at *NEXT and moves on. False after the last. */
static inline bool detail_next(const struct index *index, const struct record *call, const uint8_t **next,
                               struct detail *detail)
{
    if (*next >= call->details_end)
        return false;
    unsigned head = *(*next)++;
    *detail = (struct detail){.peer = NONE, .sender = NONE, .tag = TAG_ANY, .kind = head & DETAIL_KIND_MASK};
    if (!detail_has_fields(detail->kind))
        return true;
    uint32_t peer = (uint32_t)varint_take(next) - 1;
    detail->peer = peer < index->rank_count ? peer : NONE;
    detail->tag = (int32_t)((uint32_t)varint_take(next) - 1);
    detail->bytes = (int64_t)(varint_take(next) & INT64_MAX);
    detail->is_sent = head & DETAIL_IS_SENT;
    detail->is_between_pes = head & DETAIL_BETWEEN_PES;
    if (head & DETAIL_IS_MATCHED) {
        uint32_t sender = (uint32_t)varint_take(next);
        detail->sent_ns = call->end_ns - (int64_t)varint_take(next);
        detail->sender = sender < count_in(index, PART_THREADS) && detail->peer != NONE ? sender : NONE;
    }
    return true;
}

#define FOR_EACH_RECORD(name, records)                                                                      \
    for (const struct record *(name) = (records)->each, *last_ = (name) ? (name) + (records)->count : NULL; \
         (name) != last_; (name)++)

/* DETAIL is a struct detail that the caller has declared. */
#define FOR_EACH_DETAIL(detail, index, call) \
    for (const uint8_t *next_ = (call)->details; detail_next(index, call, &next_, &(detail));)

/* Where its gap ends. */
static inline int64_t record_time_ns(const struct record *record)
{
    return record->kind == RECORD_LEAVE ? record->end_ns : record->start_ns;
}

static inline bool record_is_run(const struct record *call)
{
    return call->inside_ns < call->end_ns - call->start_ns;
}

/* From its start, and without its end. */
struct interval {
    int64_t from_ns, to_ns;
};

static inline bool interval_has(struct interval interval, int64_t time_ns)
{
    return time_ns >= interval.from_ns && time_ns < interval.to_ns;
}

static inline int64_t interval_overlap_ns(struct interval interval, int64_t from_ns, int64_t to_ns)
{
    return MAX(MIN(to_ns, interval.to_ns) - MAX(from_ns, interval.from_ns), 0);
}

/* The part in INTERVAL of an AMOUNT that is spread from FROM_NS to TO_NS. Adjacent intervals' parts add up. */
static inline int64_t interval_part(struct interval interval, int64_t from_ns, int64_t to_ns, int64_t amount)
{
    if (amount == to_ns - from_ns)
        return interval_overlap_ns(interval, from_ns, to_ns);
    if (to_ns - from_ns <= 0)
        return interval_has(interval, from_ns) ? amount : 0;
    if (interval.from_ns <= from_ns && interval.to_ns >= to_ns)
        return amount;
    __int128 before = (__int128)amount * (CLAMP(interval.from_ns, from_ns, to_ns) - from_ns);
    __int128 until = (__int128)amount * (CLAMP(interval.to_ns, from_ns, to_ns) - from_ns);
    return (int64_t)(until / (to_ns - from_ns) - before / (to_ns - from_ns));
}

/* AMOUNT_NS of the time from FROM_NS to TO_NS is in CATEGORY, which may be CATEGORY_NONE. */
typedef void piece_taker(void *data, unsigned category, int64_t from_ns, int64_t to_ns, int64_t amount_ns);

/* Divides the record's time and its gap's among the categories. A run of polls is an even mixture. */
static inline __attribute__((always_inline)) void record_divide(const struct index *index, const struct record *record,
                                                                piece_taker *take, void *data)
{
    unsigned around = node_at(index, record->around)->category;
    int64_t busy_ns = record->since_ns + record->idle_ns, start_ns = record_time_ns(record), end_ns = record->end_ns;
    if (record->idle_ns > 0)
        take(data, CATEGORY_WAIT, record->since_ns, busy_ns, record->idle_ns);
    take(data, around, busy_ns, start_ns, start_ns - busy_ns);
    if (record->kind == RECORD_HOLE)
        take(data, CATEGORY_UNKNOWN, start_ns, end_ns, end_ns - start_ns);
    if (record->kind != RECORD_CALL)
        return;
    unsigned own = node_at(index, record->node)->category;
    int64_t wait_ns = record->wait_ns, own_ns = MAX(record->inside_ns - wait_ns, 0);
    if (record_is_run(record)) {
        take(data, CATEGORY_WAIT, start_ns, end_ns, wait_ns);
        take(data, own, start_ns, end_ns, own_ns);
        take(data, around, start_ns, end_ns, end_ns - start_ns - wait_ns - own_ns);
        return;
    }
    if (wait_ns > 0)
        take(data, CATEGORY_WAIT, start_ns, start_ns + wait_ns, wait_ns);
    take(data, own, start_ns + wait_ns, end_ns, own_ns);
}

#endif
