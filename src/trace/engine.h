/*
 * One pass over a trace, in the order of its dependencies. For the parts of this folder.
 *
 * Each process with events is an actor, and each of its threads a strand. An actor goes through its events until it
 * needs something of another that is not there yet. Actors share nothing and talk by letters, so what each does depends
 * on the trace alone, and workers can run them side by side. When none can go on, the run is stalled in a state that is
 * the same for any number of workers; all that needs a view of the whole is decided only then.
 *
 * In a squad, each member has workers for a range of the actors. It knows the others too, but only by their
 * definitions.
 */
#ifndef SONDE_TRACE_ENGINE_H
#define SONDE_TRACE_ENGINE_H

#include "trace/delivery.h"
#include "trace/heap.h"
#include "trace/ledger.h"
#include "trace/path_post.h"
#include "trace/witness.h"

enum pass {
    PASS_SURVEY, /* gathers evidence about the clocks */
    PASS_DELIVERY,
    PASS_ANALYSIS,
};

/* Whose arrival a member of a collective may wait for. */
enum need {
    NEED_NOTHING,
    NEED_ALL,
    NEED_ROOT,
    NEED_LOWER, /* in a scan */
};

/* A member's part in a collective. */
struct seat {
    uint64_t sequence;
    uint32_t communicator, place;
    uint8_t side, operation, need;
    bool is_root, is_certain;
};

/* One side of a message or a collective, from its start until both its owner and the other side are done with it. */
struct tie {
    struct tie *next;     /* in a channel, or among the free */
    struct tie *sibling;  /* of the same call */
    struct moment moment; /* its own while it is in a channel; once it is not pending, its cause, if any */
    union {
        struct key channel; /* a receive or probe that is pending */
        struct {            /* a send that has arrived, or the receive that it was paired with */
            uint64_t message;
            struct tie *reply;
        };
        struct seat seat; /* a collective in a survey */
    };
    uint32_t site;   /* a receive's bytes go here; NO_INDEX: to the call that completes it */
    uint8_t kind;    /* enum event_kind */
    uint8_t wait;    /* enum wait_kind */
    bool is_certain; /* it can't end before its cause. Otherwise it has waited only if the times say so */
    bool is_synchronous;
    bool is_pending, is_abandoned;
    bool is_owed; /* a receive that was delivered without its send */
    bool follows_loss, is_between_pes;
};

enum letter_kind {
    LETTER_SEND,    /* to the receiver */
    LETTER_CAUSE,   /* to the owner of `reply` */
    LETTER_ARRIVAL, /* to a communicator */
    LETTER_LEAVING, /* likewise: from `seat.sequence` on, the member takes no part */
};

struct letter {
    struct moment moment;
    struct tie *reply; /* NULL if no answer is wanted */
    union {
        struct {
            struct key channel;
            uint64_t message;
        };
        struct seat seat;
    };
    uint32_t to;
    uint8_t kind;
    bool follows_loss;
};

struct frame {
    uint32_t function, account;
};

/* What is known so far of the call that a strand is in. */
struct call_state {
    enum call_role role;
    uint32_t length, settled; /* events; the call itself is the first */
    enum wait_kind wait;
    int64_t start_ns;         /* as delivered */
    int64_t end_ns;           /* aligned */
    struct moment cause;      /* the latest of those that are certain */
    struct tie *first, *last; /* that it both starts and ends, in the order of their details */
    struct tie *uncertain, *unchecked;
    bool is_open, has_probe;
    bool is_whole; /* all of its time was within the library */
};

struct strand {
    struct event_buffer buffer;
    size_t at;
    struct call_state call;
    struct frame *frames;
    uint32_t depth, frame_capacity, dropped_frames;
    uint32_t index, thread, actor;
    int32_t pe, last_number; /* of Charm++: its PE or -1, and the tag of its last numbered message */
    bool has_begun, has_called, has_just_lost;
    struct {
        int64_t inner, outer, repeat, function;
        bool takes_pauses;
    } costs;
    struct ledger ledger;
    struct trace_match *matches; /* of the call, in a delivery or for a witness */
    uint32_t match_capacity;
    struct event_cursor cursor;
};

enum actor_state {
    ACTOR_READY,
    ACTOR_PAUSED,  /* so that it can't run ahead without bound */
    ACTOR_UNSURE,  /* of a cause that may have come too late to be one */
    ACTOR_BLOCKED, /* for a cause that is certain */
    ACTOR_FINISHED,
};

struct actor {
    enum actor_state state;
    uint32_t index, next_woken;
    int32_t rank;
    struct worker *worker;
    struct tie *awaited;
    struct pace pace;
    struct strand *strands;
    uint32_t strand_count;
    bool has_begun, has_run;
    bool is_released;            /* from waiting: there is no such cause */
    bool is_hopeless;            /* and none will come later */
    bool follows_loss, has_left; /* the second: its collectives */
    int64_t allowance;           /* calls until it pauses */
    uint64_t epoch;              /* of the allowance */
    const struct source *source;
    const struct world *world;
    const GArray *cancels;
    struct followers *followers; /* its GPU streams, if it has any and they are wanted */
    struct map requests, channels, seats;
    uint32_t open_sends;
    uint32_t awaited_sender; /* an actor, or NO_INDEX; as of the last stall */
    uint64_t last_message;
    int64_t waits_until_ns; /* when its call ends if there is no cause */
    int64_t resumed_ns;     /* after its last loss */
    struct map foreseen;    /* by request: the channel of a wildcard receive, or zeros */
    struct heap order;      /* of its strands, if it has several */
    struct span span;
};

/* The things that are counted for the findings. */
enum count_kind {
    COUNT_EVENTS,
    COUNT_LOST_EVENTS,
    COUNT_DAMAGED_BLOCKS,
    COUNT_SENDS,
    COUNT_RECEIVES,
    COUNT_MATCHED,
    COUNT_BACKWARDS,
    COUNT_SHIFTED,
    COUNT_PARTIAL_COLLECTIVES,
    COUNT_MIXED_COLLECTIVES,
    COUNT_STRAY_COLLECTIVES,
    COUNT_CYCLES,
    COUNT_STRAY_LEAVES,
    COUNT_STRAY_DETAILS,
    COUNT_STRAY_REQUESTS,
    COUNT_DEEP_ENTERS,
    COUNT_EVICTIONS,
    COUNT_BACKLOG, /* not a total: the ends of messages and collectives whose other ends are still to come */
    COUNT_KIND_COUNT,
};

/* Runs some of the actors, and keeps the collectives of some communicators. */
struct worker {
    struct engine *engine;
    uint32_t index;
    uint32_t first_woken; /* an actor, or NO_INDEX */
    /* The others that are ready take turns in the order of their ranks, so that neighbours are in the cache together.
     */
    uint32_t *turns, turn_count, next_turn;
    uint64_t *ready;                   /* a bit for each actor that waits for the next series of turns */
    uint32_t first_word, end_of_words; /* that have any */
    struct tie *free_ties;
    int64_t counts[COUNT_KIND_COUNT], longest_shift_ns;
    int64_t told_events; /* its part of the engine's `surveyed_events` */
    struct books books;
    struct map gatherings; /* by communicator and sequence */
    struct gathering *spare_gatherings;
    struct evidence evidence;
    struct sightings sightings;
    GPtrArray *slabs;  /* of ties */
    GArray *have_run;  /* actors, since the last stall */
    GArray **outboxes; /* by worker, those abroad included; NULL where empty */
    GPtrArray *inbox;
    uint32_t released; /* other workers' members of collectives that it has answered in this round */
    bool has_sent;
};

struct assembly {
    uint32_t worker;
    uint32_t present[2], departed[2]; /* members with events, by side */
    uint64_t next_sequence;
    bool has_two_groups, is_broken;
};

struct engine {
    struct trace *trace;
    enum pass pass;
    struct actor *actors, *first_own, *end_of_own;
    struct strand *strands;
    struct worker **workers;
    uint32_t actor_count, strand_count, worker_count;
    uint32_t *actor_of_process; /* NO_INDEX without events */
    uint32_t *actor_of_strand, *thread_of_strand;
    struct assembly *assemblies;          /* by communicator */
    struct map strand_of_pe, pe_channels; /* of Charm++; the first is by world and PE */
    struct delivery *delivery;
    struct followers **followers;        /* by process, while it runs */
    const struct trace_witness *witness; /* only in an analysis */
    int is_called_off;                   /* by the witness; atomic */
    double claimed_events;               /* in a survey */
    int64_t surveyed_events;             /* that the witness knows of; atomic */
    uint64_t epoch;
    int64_t allowance;
    uint32_t max_open_sends;
    struct heap waiting[ACTOR_FINISHED]; /* by state, as of the last stall */
    struct nursery survivors;
    struct squad *squad;   /* may be NULL */
    struct worker *abroad; /* by member: one that stands for all of its own. Their indexes follow the workers' */
    struct path_post post;
    int64_t exchanges;
};

enum {
    SLAB_TIES = 512,
    CACHE_LINE_BYTES = 64,
    PREFETCH_MAX_BYTES = 2048,
    PREFETCH_MIN_ACTORS = 128,
    MAX_DEPENDENCES = 2, /* of a call: on the latest of its certain causes, and of the others */
};

/* engine.c */
struct engine *engine_new(struct trace *trace, enum pass pass);
void engine_free(struct engine *engine);
int64_t engine_count(const struct engine *engine, enum count_kind kind);
void worker_add_ties(struct worker *worker);

/* rounds.c */
void engine_run(struct engine *engine);
void worker_send_away(struct worker *worker, uint32_t to, const struct letter *letter);

/* stall.c: lets some actor go on. False if all have finished. */
bool stall_resolve(struct engine *engine);

/* collecting.c */
size_t paths_new_bytes(const struct engine *engine);
bool paths_are_due(const struct engine *engine, size_t new_bytes); /* those of all members */
void paths_collect(struct engine *engine);

/* abroad.c: only in a squad. An exchange returns whether any member has work left. */
bool abroad_has_letters(const struct engine *engine);
bool abroad_exchange(struct engine *engine, bool has_work);

/* returns.c: likewise. ROWS has the sites, codes and traffic of a member's own actors. */
void returns_send(struct engine *engine, const struct trace_analysis *rows);
void returns_receive(struct engine *engine, uint32_t member, struct trace_analysis *rows);

/* actor.c: goes on until the actor's state says why not, or it is another's turn. */
void actor_run(struct actor *actor);
void actor_prefetch(const struct actor *actor); /* what its own fields point to */

/* call_begin.c and call_end.c */
void call_begin(struct actor *actor, struct strand *strand);
bool call_end(struct actor *actor, struct strand *strand); /* false if the actor has to wait */

/* messages.c */
void message_send(struct actor *actor, const struct event *send, const struct moment *moment, struct tie *reply);
void message_arrive(struct actor *actor, const struct letter *letter);
struct tie *message_post(struct actor *actor, struct key key, const struct moment *moment);
bool message_await(struct actor *actor, struct tie *receive, int64_t end_ns); /* whether it is settled now */
void message_peek(struct actor *actor, struct tie *probe);
void message_give_up(struct actor *actor, struct tie *receive, int64_t end_ns);
void messages_drop_unreceived(struct actor *actor, bool owed_too);
struct actor *actor_of_rank(const struct actor *actor, int32_t rank); /* NULL if it has no events */

/* foresight.c: the channel that a wildcard receive will get its message from; all zeros if it will get none. */
struct key foresee_channel(struct actor *actor, uint64_t request);

/* collectives.c */
struct tie *collective_begin(struct actor *actor, const struct event *event, const struct moment *moment);
void collective_report(struct actor *actor, const struct tie *tie, int64_t end_ns); /* in a survey */
void collective_receive(struct worker *worker, const struct letter *letter);
void collectives_leave(struct actor *actor);
void collectives_abandon(struct worker *worker);
void collectives_list_roots(struct worker *worker, GPtrArray *roots);

/* sightings.c: only if there is a witness. */
void sight_event(struct worker *worker, uint32_t thread, const struct event *event);
void sight_call(struct worker *worker, const struct strand *strand, const struct dependence *dependences);
void sightings_hand_over(struct worker *worker);

/* gpu_streams.c: in a delivery, and for a witness. */
void followers_set_up(struct engine *engine);
void followers_keep_up(struct actor *actor);
void followers_finish(struct engine *engine);

/* findings.c */
void findings_gather(const struct engine *engine);

/* With thousands of actors, each is out of the cache when its turn comes, and misses would take most of the time. */
static inline void prefetch(const void *start, size_t bytes)
{
    for (size_t at = 0; at < MIN(bytes, PREFETCH_MAX_BYTES); at += CACHE_LINE_BYTES)
        __builtin_prefetch((const char *)start + at);
}

static inline bool event_is_wildcard(const struct event *post)
{
    return post->peer == PEER_ANY || post->tag == TAG_ANY;
}

static inline struct key channel_of(const struct event *event)
{
    return key_with(event->communicator, event->peer >= 0 ? (uint32_t)event->peer : INT32_MAX, (uint32_t)event->tag);
}

static inline struct actor *actor_of_moment(const struct engine *engine, const struct moment *moment)
{
    return &engine->actors[engine->actor_of_strand[moment->strand]];
}

static inline bool actor_is_own(const struct engine *engine, const struct actor *actor)
{
    return actor >= engine->first_own && actor < engine->end_of_own;
}

static inline int64_t actor_align(const struct actor *actor, int64_t time_ns)
{
    const struct engine *engine = actor->worker->engine;
    if (engine->pass == PASS_SURVEY)
        return time_within_limits(time_ns) + actor->source->start_ns;
    return source_align(&engine->trace->clocks, actor->source, time_ns);
}

static inline void actor_enqueue(struct actor *actor)
{
    struct worker *worker = actor->worker;
    actor->state = ACTOR_READY;
    worker->ready[actor->index / 64] |= UINT64_C(1) << actor->index % 64;
    worker->first_word = MIN(worker->first_word, actor->index / 64);
    worker->end_of_words = MAX(worker->end_of_words, actor->index / 64 + 1);
}

/* One that a message wakes has mostly run a moment ago, and goes on while it is still in the cache. */
static inline void actor_wake(struct actor *actor)
{
    struct worker *worker = actor->worker;
    if (actor->state != ACTOR_UNSURE && actor->state != ACTOR_BLOCKED)
        return;
    if (actor->awaited->kind == EVENT_COLLECTIVE) {
        actor_enqueue(actor);
        return;
    }
    actor->state = ACTOR_READY;
    actor->next_woken = worker->first_woken;
    worker->first_woken = actor->index;
}

static inline struct tie *tie_new(struct worker *worker, enum event_kind kind)
{
    if (!worker->free_ties)
        worker_add_ties(worker);
    struct tie *tie = worker->free_ties;
    worker->free_ties = tie->next;
    /* Field by field, because the compiler clears the whole of it far more slowly. */
    tie->sibling = NULL;
    tie->moment.strand = NO_INDEX;
    tie->kind = (uint8_t)kind;
    tie->wait = WAIT_LATE_SENDER;
    tie->is_certain = tie->is_synchronous = tie->is_pending = tie->is_abandoned = false;
    tie->is_owed = tie->follows_loss = tie->is_between_pes = false;
    return tie;
}

/* Its owner is done with it. */
static inline void tie_release(struct worker *worker, struct tie *tie)
{
    tie->is_abandoned = true;
    if (tie->is_pending)
        return;
    tie->moment.path = NULL;
    tie->next = worker->free_ties;
    worker->free_ties = tie;
}

/* The other side is done with it. */
static inline void tie_resolve(struct actor *actor, struct tie *tie, const struct moment *cause)
{
    tie->moment = *cause;
    tie->is_pending = false;
    if (tie->is_abandoned)
        tie_release(actor->worker, tie);
    else if (actor->awaited == tie)
        actor_wake(actor);
}

/* Tells the owner of REPLY, if that is not NULL, its cause. */
static inline void worker_answer(struct worker *worker, struct actor *owner, struct tie *reply,
                                 const struct moment *cause)
{
    if (reply && owner->worker == worker)
        tie_resolve(owner, reply, cause);
    else if (reply)
        worker_send_away(worker, owner->worker->index,
                         &(struct letter){.kind = LETTER_CAUSE, .to = owner->index, .reply = reply, .moment = *cause});
}

#endif
