/*
 * The streams of GPUs. They take no part in any analysis: they only follow their process, so that what is taken out of
 * its times is taken out of theirs, and a kernel stays where it was between its launch and the wait for it.
 */
#include "trace/engine.h"

#include <inttypes.h>

enum {
    FOLLOWER_BATCH = 32,
};

struct follower {
    uint32_t thread;
    struct event_cursor cursor;
    struct event_buffer buffer;
    size_t at;
    int64_t time_ns;
    uint32_t open_function; /* NO_INDEX between operations */
};

struct followers {
    const struct source *source;
    int64_t next_ns;  /* aligned: none has an earlier event left */
    int64_t shift_ns; /* of the process, so far */
    uint32_t count;
    struct follower each[];
};

char *trace_thread_label(const struct trace_thread *thread)
{
    if (thread->is_pe)
        return g_strdup_printf("PE %d", thread->pe);
    if (!thread->is_gpu_stream)
        return g_strdup_printf("thread %" PRId64, thread->number);
    if (thread->number == GPU_OTHER_STREAMS)
        return g_strdup_printf("GPU %" PRId64 " other streams", thread->gpu);
    return g_strdup_printf("GPU %" PRId64 " stream %" PRId64, thread->gpu, thread->number);
}

void followers_set_up(struct engine *engine)
{
    const struct trace *trace = engine->trace;
    if (engine->pass != PASS_DELIVERY && !engine->witness)
        return;
    engine->followers = g_new0(struct followers *, trace->processes->len + 1);
    for (uint32_t process = 0; process < trace->processes->len; process++) {
        const GArray *threads = origin_of(trace, process)->gpu_streams;
        uint32_t actor = engine->actor_of_process[process];
        if (!threads ||
            !(actor == NO_INDEX ? squad_leads(engine->squad) : actor_is_own(engine, &engine->actors[actor])))
            continue;
        struct followers *followers = g_malloc(sizeof *followers + threads->len * sizeof *followers->each);
        *followers = (struct followers){source_of(trace, process), INT64_MIN, 0, threads->len};
        for (guint i = 0; i < threads->len; i++) {
            uint32_t thread = g_array_index(threads, uint32_t, i);
            followers->each[i] = (struct follower){
                .thread = thread,
                .cursor = EVENT_CURSOR_OF(g_array_index(trace->threads, struct thread_origin, thread).stream),
                .time_ns = -TIME_LIMIT_NS,
                .open_function = NO_INDEX,
            };
        }
        engine->followers[process] = followers;
        if (actor != NO_INDEX)
            engine->actors[actor].followers = followers;
    }
}

static void emit(struct worker *worker, const struct follower *follower, struct event event)
{
    event.time_ns = event.end_ns = follower->time_ns;
    if (worker->engine->delivery)
        delivery_add(worker->engine->delivery, follower->thread, &event, NULL, 1);
    else
        sight_event(worker, follower->thread, &event);
}

static void end_operation(struct worker *worker, struct follower *follower)
{
    if (follower->open_function != NO_INDEX)
        emit(worker, follower, (struct event){.kind = EVENT_LEAVE, .subject = follower->open_function});
    follower->open_function = NO_INDEX;
}

static const struct event *upcoming(struct follower *follower)
{
    if (follower->at == follower->buffer.count) {
        follower->at = follower->buffer.count = 0;
        event_cursor_read(&follower->cursor, &follower->buffer, FOLLOWER_BATCH);
    }
    return follower->buffer.count > 0 ? &follower->buffer.events[follower->at] : NULL;
}

/* Returns the aligned time of its next event. */
static int64_t follow(struct worker *worker, const struct followers *followers, struct follower *follower,
                      int64_t until_ns, int64_t latest_ns)
{
    for (const struct event *event; (event = upcoming(follower)) != NULL; follower->at++) {
        int64_t aligned_ns = source_align(&worker->engine->trace->clocks, followers->source, event->time_ns);
        if (aligned_ns > until_ns)
            return aligned_ns;
        follower->time_ns =
            MAX(follower->time_ns, MIN(time_within_limits(aligned_ns + followers->shift_ns), latest_ns));
        end_operation(worker, follower);
        if (event->kind == EVENT_ENTER) {
            follower->open_function = index_of_id(followers->source->functions, event->subject);
            emit(
                worker, follower,
                (struct event){.kind = EVENT_ENTER, .subject = follower->open_function, .bytes = MAX(event->bytes, 0)});
        } else if (event->kind == EVENT_LOSS) {
            emit(worker, follower, (struct event){.kind = EVENT_LOSS, .count = MAX(event->count, 0)});
        }
    }
    end_operation(worker, follower);
    return INT64_MAX;
}

static void follow_all(struct worker *worker, struct followers *followers, int64_t until_ns, int64_t latest_ns)
{
    followers->next_ns = INT64_MAX;
    for (uint32_t i = 0; i < followers->count; i++) {
        int64_t next_ns = follow(worker, followers, &followers->each[i], until_ns, latest_ns);
        followers->next_ns = MIN(followers->next_ns, next_ns);
    }
}

void followers_keep_up(struct actor *actor)
{
    struct followers *followers = actor->followers;
    if (!actor->has_begun)
        return;
    if (followers->next_ns <= actor->pace.aligned_ns)
        follow_all(actor->worker, followers, actor->pace.aligned_ns, actor->pace.time_ns);
    followers->shift_ns = actor->pace.time_ns - actor->pace.aligned_ns;
}

void followers_finish(struct engine *engine)
{
    const struct trace *trace = engine->trace;
    for (uint32_t process = 0; engine->followers && process < trace->processes->len; process++) {
        struct followers *followers = engine->followers[process];
        if (!followers)
            continue;
        uint32_t actor = engine->actor_of_process[process];
        follow_all(actor != NO_INDEX ? engine->actors[actor].worker : engine->workers[0], followers, INT64_MAX,
                   INT64_MAX);
        for (uint32_t i = 0; i < followers->count; i++) {
            event_cursor_close(&followers->each[i].cursor);
            g_free(followers->each[i].buffer.events);
        }
        g_free(followers);
    }
    g_free((void *)engine->followers);
    engine->followers = NULL;
}
