/* In a round, each worker runs its actors as far as they get. Letters to other workers travel between rounds. */
#include "trace/engine.h"

enum {
    MIN_SHARED_EVENTS = 2000, /* after a round with fewer, waking other threads costs more than it brings */
    RELEASED_PART = 8,        /* of all actors */
    EVENTS_PER_PROGRESS = 1 << 15,
};

/* The threads that help the calling one. Any of them may run any worker. */
struct helpers {
    GThreadPool *pool;
    GMutex mutex;
    GCond is_done;
    uint32_t busy;
};

void worker_send_away(struct worker *worker, uint32_t to, const struct letter *letter)
{
    if (!worker->outboxes[to])
        worker->outboxes[to] = g_array_new(FALSE, FALSE, sizeof *letter);
    g_array_append_vals(worker->outboxes[to], letter, 1);
    worker->has_sent = true;
}

static void open_letter(struct worker *worker, const struct letter *letter)
{
    if (letter->kind == LETTER_SEND)
        message_arrive(&worker->engine->actors[letter->to], letter);
    else if (letter->kind == LETTER_CAUSE)
        tie_resolve(&worker->engine->actors[letter->to], letter->reply, &letter->moment);
    else
        collective_receive(worker, letter);
}

static bool is_stopped(const struct engine *engine)
{
    return engine->delivery ? delivery_is_stopped(engine->delivery) : g_atomic_int_get(&engine->is_called_off);
}

static bool has_ready(const struct worker *worker)
{
    return worker->first_woken != NO_INDEX || worker->next_turn < worker->turn_count || worker->end_of_words > 0;
}

static void line_up(struct worker *worker)
{
    worker->turn_count = worker->next_turn = 0;
    for (uint32_t i = worker->first_word; i < worker->end_of_words; i++)
        for (uint64_t *word = &worker->ready[i]; *word; *word &= *word - 1)
            worker->turns[worker->turn_count++] = 64 * i + (uint32_t)__builtin_ctzll(*word);
    worker->first_word = NO_INDEX;
    worker->end_of_words = 0;
}

static struct actor *take_ready(struct worker *worker)
{
    const struct engine *engine = worker->engine;
    if (worker->first_woken != NO_INDEX) {
        struct actor *actor = &engine->actors[worker->first_woken];
        worker->first_woken = actor->next_woken;
        if (engine->actor_count >= PREFETCH_MIN_ACTORS)
            actor_prefetch(actor);
        return actor;
    }
    if (worker->next_turn == worker->turn_count)
        line_up(worker);
    const uint32_t *turn = &worker->turns[worker->next_turn++];
    uint32_t later = engine->actor_count >= PREFETCH_MIN_ACTORS ? worker->turn_count - worker->next_turn : 0;
    if (later > 0)
        actor_prefetch(&engine->actors[turn[1]]);
    if (later > 1) {
        /* Reading where its strands are would be a miss; this is right where all have one. */
        prefetch(&engine->actors[turn[2]], sizeof(struct actor));
        prefetch(&engine->strands[turn[2]], offsetof(struct strand, cursor.decoder.context.guesses));
    }
    return &engine->actors[*turn];
}

static void tell_of_survey(struct worker *worker)
{
    struct engine *engine = worker->engine;
    const struct trace_witness *witness = engine->trace->options.witness;
    int64_t news = worker->counts[COUNT_EVENTS] - worker->told_events;
    if (!witness || news < EVENTS_PER_PROGRESS)
        return;
    worker->told_events += news;
    double events = (double)__atomic_add_fetch(&engine->surveyed_events, news, __ATOMIC_RELAXED);
    if (!witness->survey(witness->data, MIN(events / engine->claimed_events, 1)))
        g_atomic_int_set(&engine->is_called_off, true);
}

/* If the keeper of a large collective went on with its own members, the workers would only ever take turns. */
static bool holds_up_others(const struct worker *worker)
{
    return worker->released > worker->engine->actor_count / RELEASED_PART;
}

static void worker_run(struct worker *worker)
{
    worker->released = 0;
    for (guint i = 0; i < worker->inbox->len; i++) {
        const GArray *letters = worker->inbox->pdata[i];
        for (guint j = 0; j < letters->len; j++)
            open_letter(worker, &g_array_index(letters, struct letter, j));
    }
    g_ptr_array_set_size(worker->inbox, 0);
    while (has_ready(worker) && !holds_up_others(worker) && !is_stopped(worker->engine)) {
        struct actor *actor = take_ready(worker);
        if (!actor->has_run)
            g_array_append_val(worker->have_run, actor->index);
        actor->has_run = true;
        actor_run(actor);
        if (worker->engine->pass == PASS_SURVEY)
            tell_of_survey(worker);
    }
}

static void help(void *worker, void *data)
{
    struct helpers *helpers = data;
    worker_run(worker);
    g_mutex_lock(&helpers->mutex);
    if (--helpers->busy == 0)
        g_cond_signal(&helpers->is_done);
    g_mutex_unlock(&helpers->mutex);
}

static void carry_letters(struct engine *engine)
{
    for (uint32_t from = 0; from < engine->worker_count; from++) {
        struct worker *worker = engine->workers[from];
        for (uint32_t to = 0; worker->has_sent && to < engine->worker_count; to++)
            if (worker->outboxes[to])
                g_ptr_array_add(engine->workers[to]->inbox, g_steal_pointer(&worker->outboxes[to]));
        worker->has_sent = false;
    }
}

/* False if no worker had anything to do. */
static bool run_round(struct engine *engine, struct helpers *helpers, bool is_shared)
{
    struct worker *own = NULL;
    carry_letters(engine);
    for (uint32_t i = 0; i < engine->worker_count; i++) {
        struct worker *worker = engine->workers[i];
        if (!has_ready(worker) && worker->inbox->len == 0)
            continue;
        if (!own) {
            own = worker;
        } else if (is_shared && helpers->pool) {
            g_mutex_lock(&helpers->mutex);
            helpers->busy++;
            g_mutex_unlock(&helpers->mutex);
            g_thread_pool_push(helpers->pool, worker, NULL);
        } else {
            worker_run(worker);
        }
    }
    if (own)
        worker_run(own);
    g_mutex_lock(&helpers->mutex);
    while (helpers->busy > 0)
        g_cond_wait(&helpers->is_done, &helpers->mutex);
    g_mutex_unlock(&helpers->mutex);
    return own != NULL;
}

static void helpers_start(struct helpers *helpers, uint32_t count)
{
    g_autoptr(GError) error = NULL;
    g_mutex_init(&helpers->mutex);
    g_cond_init(&helpers->is_done);
    helpers->pool = count > 0 ? g_thread_pool_new(help, helpers, (int)count, TRUE, &error) : NULL;
    if (error && helpers->pool)
        g_thread_pool_free(g_steal_pointer(&helpers->pool), TRUE, TRUE);
}

void engine_run(struct engine *engine)
{
    followers_set_up(engine);
    struct helpers helpers = {0};
    helpers_start(&helpers, engine->worker_count - 1);
    /* Long and short rounds alternate, so their length is smoothed. */
    int64_t usual_events = MIN_SHARED_EVENTS;
    while (!is_stopped(engine) && !squad_is_broken(engine->squad)) {
        int64_t before = engine_count(engine, COUNT_EVENTS);
        bool has_work = run_round(engine, &helpers, usual_events >= MIN_SHARED_EVENTS);
        if (has_work)
            usual_events += (engine_count(engine, COUNT_EVENTS) - before - usual_events) / 16;
        if (engine->squad && (!has_work || abroad_has_letters(engine)))
            has_work = abroad_exchange(engine, has_work);
        if (!has_work && !stall_resolve(engine))
            break;
    }
    if (engine->squad && is_stopped(engine))
        squad_break(engine->squad, "the first attempt at its index failed");
    followers_finish(engine);
    if (!squad_leads(engine->squad) && event_reading_has_failed())
        squad_break(engine->squad, "it can't read what the leader perhaps can");
    for (uint32_t i = 0; engine->witness && i < engine->worker_count; i++)
        sightings_hand_over(engine->workers[i]);
    if (helpers.pool)
        g_thread_pool_free(helpers.pool, FALSE, TRUE);
    g_mutex_clear(&helpers.mutex);
    g_cond_clear(&helpers.is_done);
}
