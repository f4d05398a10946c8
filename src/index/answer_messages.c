/* The messages that are in flight. Only their receivers' records have both ends. */
#include "index/answers.h"
#include "index/sample.h"

#include <math.h>

enum {
    USUAL_LIMIT = 2000,
    MAX_LIMIT = 200000,
    LEAST_LEAVES = 16,
};

struct message {
    int64_t from_thread, to_thread, sent_ns, received_ns, bytes, tag;
};

/* The messages that were found in one leaf. */
struct haul {
    uint32_t leaf, first, count;
};

struct search {
    struct index *index;
    struct interval interval;
    bool *is_selected;              /* by rank */
    uint64_t senders[SENDER_WORDS]; /* the selected ranks' bits */
    GArray *found, *hauls;
};

/* Leaves of one thread that may have some. */
struct source {
    uint32_t thread;
    struct leaf_range leaves;
};

static bool may_receive(const struct search *search, const struct thread_entry *thread)
{
    uint64_t any = 0, wanted = 0;
    for (int i = 0; i < SENDER_WORDS; i++) {
        any |= thread->senders[i];
        wanted |= thread->senders[i] & search->senders[i];
    }
    return wanted || (any && search->is_selected[thread->rank]);
}

static void take_messages(void *data, const struct visit *visit, const struct leaf_contents *contents)
{
    struct search *search = data;
    bool is_selected = search->is_selected[thread_at(search->index, visit->thread)->rank];
    struct haul haul = {visit->leaf, search->found->len, 0};
    struct detail detail;
    FOR_EACH_RECORD (call, contents->records) {
        if (call->end_ns < search->interval.from_ns)
            continue;
        FOR_EACH_DETAIL (detail, search->index, call) {
            if (detail.sender == NONE || detail.sent_ns >= search->interval.to_ns ||
                !(is_selected || search->is_selected[detail.peer]))
                continue;
            struct message message = {detail.sender, visit->thread, detail.sent_ns,
                                      call->end_ns,  detail.bytes,  detail.tag};
            g_array_append_val(search->found, message);
            haul.count++;
        }
    }
    g_array_append_val(search->hauls, haul);
}

/* Of struct source. */
static GArray *list_sources(const struct search *search)
{
    const struct index *index = search->index;
    GArray *listed = g_array_new(FALSE, FALSE, sizeof(struct source));
    for (uint32_t thread = 0; thread < count_in(index, PART_THREADS); thread++) {
        if (!may_receive(search, thread_at(index, thread)))
            continue;
        struct source source = {thread, leaves_within(index, thread, search->interval)};
        uint32_t end = leaves_reaching(index, thread, search->interval).end;
        for (uint32_t leaf = source.leaves.end; leaf <= end; leaf++) {
            if (leaf < end && index->starts[leaf] - leaf_reach_ns(leaf_at(index, leaf)) < search->interval.to_ns) {
                source.leaves.end = leaf + 1;
                continue;
            }
            if (source.leaves.end > source.leaves.first)
                g_array_append_val(listed, source);
            source.leaves = (struct leaf_range){leaf + 1, leaf + 1};
        }
    }
    return listed;
}

/* Visits an even sample of at most MOST leaves. Returns how many each stands for. */
static double visit_sample(struct search *search, const GArray *sources, uint64_t most)
{
    uint64_t count = 0, before = 0;
    for (guint i = 0; i < sources->len; i++)
        count +=
            g_array_index(sources, struct source, i).leaves.end - g_array_index(sources, struct source, i).leaves.first;
    uint64_t taken = MIN(count, most);
    g_autoptr(GArray) visits = g_array_new(FALSE, FALSE, sizeof(struct visit));
    const struct source *source = (const struct source *)(const void *)sources->data;
    for (uint64_t i = 0; i < taken; i++) {
        uint64_t pick = sample_pick(i * count / taken, (i + 1) * count / taken);
        for (; pick >= before + source->leaves.end - source->leaves.first; source++)
            before += source->leaves.end - source->leaves.first;
        uint32_t leaf = source->leaves.first + (uint32_t)(pick - before);
        if (leaf_at(search->index, leaf)->received > 0)
            visits_add(visits, search->index,
                       (struct visit){.until_ns = INT64_MAX, .leaf = leaf, .thread = source->thread});
    }
    leaves_visit(search->index, visits, take_messages, search);
    return taken > 0 ? (double)count / (double)taken : 1;
}

static int compare_hauls(const void *first, const void *second)
{
    const struct haul *a = first, *b = second;
    return (a->leaf > b->leaf) - (a->leaf < b->leaf);
}

/* An even sample by thread and time. They were found in the order of the file, which is a matter of chance. */
static GArray *thin_out(const struct search *search, uint64_t limit)
{
    uint64_t count = search->found->len, taken = MIN(count, limit), before = 0;
    GArray *kept = g_array_sized_new(FALSE, FALSE, sizeof(struct message), (guint)taken);
    g_array_sort(search->hauls, compare_hauls);
    const struct haul *haul = (const struct haul *)(const void *)search->hauls->data;
    for (uint64_t i = 0; i < taken; i++) {
        uint64_t pick = sample_pick(i * count / taken, (i + 1) * count / taken);
        for (; pick >= before + haul->count; haul++)
            before += haul->count;
        g_array_append_val(kept, g_array_index(search->found, struct message, haul->first + pick - before));
    }
    return kept;
}

static int compare_messages(const void *first, const void *second)
{
    const struct message *a = first, *b = second;
    return (a->sent_ns > b->sent_ns) - (a->sent_ns < b->sent_ns)
               ?: (a->to_thread > b->to_thread) - (a->to_thread < b->to_thread);
}

void answer_messages(struct index *index, struct query *query, GString *out)
{
    static const struct out_column columns[] = {
        {"from_thread", offsetof(struct message, from_thread), out_integer},
        {"to_thread", offsetof(struct message, to_thread), out_integer},
        {"sent_s", offsetof(struct message, sent_ns), out_seconds},
        {"received_s", offsetof(struct message, received_ns), out_seconds},
        {"bytes", offsetof(struct message, bytes), out_integer},
        {"tag", offsetof(struct message, tag), out_integer},
    };
    struct selection selection = selection_read(index, query);
    g_autoptr(GArray) ranks = selection.ranks;
    uint64_t limit = (uint64_t)query_integer(query, "limit", 0, MAX_LIMIT, USUAL_LIMIT);
    if (query->error)
        return;
    g_autofree bool *is_selected = g_new0(bool, index->rank_count);
    g_autoptr(GArray) found = g_array_new(FALSE, FALSE, sizeof(struct message));
    g_autoptr(GArray) hauls = g_array_new(FALSE, FALSE, sizeof(struct haul));
    struct search search = {index, selection.interval, is_selected, {0}, found, hauls};
    for (guint i = 0; i < ranks->len; i++) {
        is_selected[selected_rank(&selection, i)] = true;
        senders_add(search.senders, sender_bit(index, selected_rank(&selection, i)));
    }
    g_autoptr(GArray) sources = list_sources(&search);
    uint64_t budget = index->budget / 2 * CLAMP(limit / USUAL_LIMIT / 4, 1, 8);
    double weight =
        visit_sample(&search, sources, MAX(budget / (index->mean_leaf_bytes + READ_COST / 4), LEAST_LEAVES));
    out_integer(out, "total", llround(found->len * weight));
    out_text(out, "total_quality",
             quality_name(weight > 1                  ? QUALITY_ESTIMATED
                          : index->facts.lacks_events ? QUALITY_AT_LEAST
                                                      : QUALITY_EXACT));
    g_autoptr(GArray) kept = thin_out(&search, limit);
    g_array_sort(kept, compare_messages);
    out_open(out, "columns", '{');
    out_columns(out, columns, G_N_ELEMENTS(columns), kept);
    out_close(out, '}');
}
