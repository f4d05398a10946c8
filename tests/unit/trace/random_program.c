/* Sends and their receives are started in one global order, so the truth is known; all else is left to chance. */
#include "script.h"

enum {
    TAGS = 2,
    MAX_OPEN = 6,
    MAX_RANKS = 16,
};

struct open_request {
    struct event ending;
    int64_t not_before_ns;
};

struct program {
    struct script *script;
    GRand *random;
    GArray *open[MAX_RANKS];
    int64_t last_name;
};

static int pick(const struct program *program, int count)
{
    return g_rand_int_range(program->random, 0, count);
}

static void add_open(struct program *program, int rank, struct event ending, int64_t not_before_ns)
{
    struct open_request request = {ending, not_before_ns};
    g_array_append_val(program->open[rank], request);
}

static void spin_until(struct script *script, int rank, int64_t until_ns)
{
    int64_t span_ns = until_ns - script->now_ns[rank];
    if (span_ns < 1000)
        return;
    add_event(script, rank,
              (struct event){.kind = EVENT_CALL,
                             .subject = TEST,
                             .time_ns = script->now_ns[rank],
                             .end_ns = until_ns,
                             .inside_ns = span_ns * 3 / 4,
                             .count = span_ns / 100});
    script->now_ns[rank] = until_ns;
}

static void complete_some(struct program *program, int rank)
{
    GArray *open = program->open[rank];
    struct event endings[MAX_OPEN];
    int count = open->len ? 1 + pick(program, MIN((int)open->len, MAX_OPEN)) : 0;
    int64_t not_before_ns = 0;
    for (int i = 0; i < count; i++) {
        guint index = (guint)pick(program, (int)open->len);
        endings[i] = g_array_index(open, struct open_request, index).ending;
        not_before_ns = MAX(not_before_ns, g_array_index(open, struct open_request, index).not_before_ns);
        g_array_remove_index(open, index);
    }
    bool polls = pick(program, 4) == 0;
    if (polls)
        spin_until(program->script, rank, not_before_ns);
    call(program->script, rank, polls ? TEST : WAIT, not_before_ns);
    for (int i = 0; i < count; i++)
        add_event(program->script, rank, endings[i]);
}

static void add_receive(struct program *program, int rank, struct event receive, int64_t arrival_ns)
{
    struct script *script = program->script;
    int manner = pick(program, 6);
    struct event first = receive;
    first.kind = manner < 2 ? EVENT_PROBE : EVENT_POST;
    first.request = receive.request = manner == 0 || manner == 2 ? 0 : (uint64_t)++program->last_name;
    if (manner < 2) {
        call(script, rank, PROBE, arrival_ns);
        add_event(script, rank, first);
    }
    if (manner < 3) {
        call(script, rank, manner == 1 ? MRECV : RECV, arrival_ns);
        add_event(script, rank, receive);
        return;
    }
    first.peer = manner == 3 ? PEER_ANY : first.peer;
    first.tag = pick(program, 4) == 0 ? TAG_ANY : first.tag;
    call(script, rank, IRECV, 0);
    add_event(script, rank, first);
    add_open(program, rank, receive, arrival_ns);
}

static void add_message(struct program *program, int from, int to)
{
    struct script *script = program->script;
    struct event send = {.kind = EVENT_SEND,
                         .communicator = COMMUNICATOR_WORLD,
                         .peer = to,
                         .tag = pick(program, TAGS),
                         .bytes = ++program->last_name};
    struct event receive = send;
    receive.kind = EVENT_RECEIVE;
    receive.peer = from;
    /* Some block until the receive is posted, and some are slow for no reason. */
    int manner = pick(program, 5);
    int64_t done_ns =
        manner % 2 && from != to ? script->now_ns[to] + LATENCY : script->now_ns[from] + (manner == 4) * 5 * US;
    send.request = manner == 2 || manner == 3 ? (uint64_t)++program->last_name : 0;
    int64_t sent_ns = call(script, from, SEND, send.request ? 0 : done_ns);
    add_event(script, from, send);
    if (send.request)
        add_open(program, from, (struct event){.kind = EVENT_COMPLETE, .request = send.request}, done_ns);
    add_receive(program, to, receive, sent_ns + LATENCY);
}

static void add_cancelled(struct program *program, int rank, int peer)
{
    bool is_send = pick(program, 2);
    uint64_t request = (uint64_t)++program->last_name;
    call(program->script, rank, is_send ? SEND : IRECV, 0);
    DETAIL(program->script, rank, is_send ? EVENT_SEND : EVENT_POST, .peer = peer, .request = request);
    add_open(program, rank, (struct event){.kind = EVENT_CANCEL, .request = request}, 0);
}

static void add_exchange(struct program *program, int a, int b)
{
    struct script *script = program->script;
    int64_t name = program->last_name += 2, arrival_ns = MAX(script->now_ns[a], script->now_ns[b]) + LATENCY;
    for (int side = 0; a != b && side < 2; side++) {
        call(script, side ? b : a, SENDRECV, arrival_ns);
        DETAIL(script, side ? b : a, EVENT_SEND, .peer = side ? a : b, .bytes = name - side);
        DETAIL(script, side ? b : a, EVENT_RECEIVE, .peer = side ? a : b, .bytes = name - !side);
    }
}

static void add_step(struct program *program)
{
    struct script *script = program->script;
    int rank = pick(program, script->ranks), peer = pick(program, script->ranks), choice = pick(program, 100);
    enum operation operation = (enum operation)pick(program, OPERATION_COUNT);
    if (choice < 25)
        compute(script, rank, (uint32_t)(WORK + pick(program, 3)), pick(program, 50000));
    else if (choice < 45 || program->open[rank]->len > MAX_OPEN)
        complete_some(program, rank);
    else if (choice < 48)
        add_cancelled(program, rank, peer);
    else if (choice < 53)
        add_exchange(program, rank, peer);
    else if (choice < 56)
        call(script, rank, WTIME, 0);
    else if (choice < 58)
        collective(script, operation, peer, (int64_t)8 * pick(program, 4));
    else
        add_message(program, rank, peer);
}

void script_add_random(struct script *script, uint32_t seed, int steps)
{
    struct program program = {script, g_rand_new_with_seed(seed), {0}, 0};
    assert_in_range(script->ranks, 1, MAX_RANKS);
    for (int rank = 0; rank < MAX_RANKS; rank++)
        program.open[rank] = g_array_new(FALSE, FALSE, sizeof(struct open_request));
    for (int step = 0; step < steps; step++)
        add_step(&program);
    for (int rank = 0; rank < MAX_RANKS; rank++) {
        while (program.open[rank]->len > 0)
            complete_some(&program, rank);
        g_array_unref(program.open[rank]);
    }
    g_rand_free(program.random);
}

static void spoil(struct event *event, GRand *random, bool is_wild)
{
    int64_t value = g_rand_int_range(random, -3, 20);
    if (is_wild)
        value = (int64_t)((uint64_t)value << g_rand_int_range(random, 0, 64));
    int64_t *wide[] = {
        &event->time_ns,           &event->end_ns, &event->bytes, &event->count, (int64_t *)&event->communicator,
        (int64_t *)&event->request};
    int32_t *narrow[] = {&event->peer, &event->tag, (int32_t *)&event->subject};
    uint8_t *tiny[] = {&event->kind, &event->kind, &event->flags, &event->operation};
    int field = g_rand_int_range(random, 0, 13);
    if (field < 6)
        *wide[field] = field < 2 ? value / 4 : value;
    else if (field < 9)
        *narrow[field - 6] = (int32_t)value;
    else
        *tiny[field - 9] = (uint8_t)value;
}

void script_spoil(struct script *script, uint32_t seed, int count)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(seed);
    for (int i = 0; i < count; i++) {
        GArray *events = script->events[i % script->threads];
        spoil(&g_array_index(events, struct event, g_rand_int_range(random, 0, (int)events->len)), random, seed % 2);
    }
}

int64_t script_add_flood(struct script *script, int thread, int peer)
{
    enum {
        CALLS = 12000,
        SENDS_PER_CALL = 100
    };
    for (int i = 0; i < CALLS; i++) {
        call(script, thread, START, 0);
        for (int j = 0; j < SENDS_PER_CALL; j++)
            DETAIL(script, thread, EVENT_SEND, .peer = peer, .flags = EVENT_BUFFERED);
    }
    return (int64_t)CALLS * SENDS_PER_CALL;
}

void write_random(struct generated *run, uint32_t seed, int steps)
{
    run_clear(run);
    struct script *script = script_new(run, 1 + (int)(seed % 9), 1 + (int)(seed % 9));
    script->hosts = MIN(1 + (int)(seed / 2 % 3), script->ranks);
    script->clocks[1] = (struct host_clock){1000 * SECOND, 80, 0};
    script->clocks[2] = (struct host_clock){-3 * SECOND, -40, 0};
    script->costs = seed % 2 ? (struct stream_row){0, 20.5, 30, 4, 300} : (struct stream_row){0};
    collective(script, OPERATION_BARRIER, PEER_ANY, 0);
    script_add_random(script, seed, steps);
    finalize(script);
    script_write(script);
    script_free(script);
}
