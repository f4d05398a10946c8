#include "agent/inject/pending.h"

enum {
    BUCKETS = 4096,
    SPIN_NS = 1000, /* so near its end, a hold only watches the clock */
    MPICH_ERRORS_RETURN = 0x54000001,
};

static struct pending *buckets[BUCKETS];
static struct pool pool;

/* In the order in which they began. */
static struct {
    struct pending *oldest, *newest, *cursor;
} unsettled;

void pending_clear(struct pending *pending)
{
    pending->parts = pending->unsettled = 0;
    pending->is_persistent = pending->is_listed = pending->is_claimed = false;
    pending->in.communicator = NULL;
    pending->in.lacks_status = pending->in.has_stamp = false;
    pending->walk.steps = NULL;
    pending->due_ns = 0;
    pending->has_failed = false;
}

static void drop_parts(struct pending *pending)
{
    communicator_release(pending->in.communicator);
    walk_free(&pending->walk);
}

static struct pending **bucket_of(uint64_t handle)
{
    return &buckets[hash_mix(0, handle) % BUCKETS];
}

static void link_handle(struct pending *pending, uint64_t handle)
{
    pending->handle = handle;
    pending->next = *bucket_of(handle);
    *bucket_of(handle) = pending;
}

static void unlink_handle(const struct pending *pending)
{
    struct pending **link = bucket_of(pending->handle);
    while (*link != pending)
        link = &(*link)->next;
    *link = pending->next;
}

struct pending *pending_keep(struct pending *pending, uint64_t handle)
{
    mpi_lock();
    struct pending *kept = pool_take(&pool, sizeof *kept);
    if (kept != NULL) {
        arch_copy_ints(kept, pending, sizeof *kept);
        link_handle(kept, handle);
    }
    mpi_unlock();
    if (kept == NULL)
        drop_parts(pending);
    return kept;
}

struct pending *pending_claim(uint64_t handle)
{
    mpi_lock();
    struct pending *pending = *bucket_of(handle);
    while (pending != NULL && (pending->handle != handle || pending->is_claimed))
        pending = pending->next;
    if (pending != NULL)
        pending->is_claimed = true;
    mpi_unlock();
    return pending;
}

void pending_release(struct pending *pending)
{
    SHARED_STORE(pending->is_claimed, false);
}

void pending_rename(struct pending *pending, uint64_t handle)
{
    mpi_lock();
    unlink_handle(pending);
    link_handle(pending, handle);
    mpi_unlock();
}

void pending_list(struct pending *pending)
{
    if (pending->unsettled == 0 || pending->is_listed)
        return;
    mpi_lock();
    pending->older = unsettled.newest;
    pending->newer = NULL;
    *(unsettled.newest != NULL ? &unsettled.newest->newer : &unsettled.oldest) = pending;
    unsettled.newest = pending;
    pending->is_listed = true;
    mpi_unlock();
}

void pending_keep_request(struct pending *pending, const struct call *call)
{
    pending->is_persistent = call_is(call, RULE_PERSISTENT);
    if (pending->is_persistent ? pending->parts == 0 : pending->unsettled == 0 && pending->due_ns == 0)
        return;
    struct pending *kept = pending_keep(pending, handle_at(call_pointer(call, ARGUMENT_REQUEST), 0));
    if (kept != NULL)
        pending_list(kept);
}

static void unlist(struct pending *pending)
{
    if (!pending->is_listed)
        return;
    mpi_lock();
    *(pending->older != NULL ? &pending->older->newer : &unsettled.oldest) = pending->newer;
    *(pending->newer != NULL ? &pending->newer->older : &unsettled.newest) = pending->older;
    if (unsettled.cursor == pending)
        unsettled.cursor = pending->newer;
    pending->is_listed = false;
    mpi_unlock();
}

void pending_forget(struct pending *pending)
{
    unlist(pending);
    drop_parts(pending);
    mpi_lock();
    unlink_handle(pending);
    pool_give_back(&pool, pending);
    mpi_unlock();
}

void pending_begin(struct pending *pending, int64_t begun_ns)
{
    pending->begun_ns = begun_ns;
    pending->due_ns = pending->sighting.ended_ns = pending->in.posting_ns = 0;
    pending->has_failed = pending->in.may_be_cancelled = false;
    pending->unsettled = pending->parts & ~PART_SEND;
    if (pending->parts & PART_ROUNDS)
        walk_begin(pending);
}

/* MPICH would call the world's error handler here, and then once more when the program completes the request. */
bool request_has_ended(uint64_t handle, int32_t *status, bool *has_failed)
{
    uint64_t handler = 0;
    bool silences = mpi.abi.name == ABI_MPICH && injection.has_error_handlers && !mpi.is_multiple &&
                    ASK(SERVICE_COMM_GET_ERRHANDLER, mpi.abi.world, &handler);
    if (silences)
        (void)ASK(SERVICE_COMM_SET_ERRHANDLER, mpi.abi.world, MPICH_ERRORS_RETURN);
    int32_t has_ended = 0;
    *has_failed = !ASK(SERVICE_REQUEST_GET_STATUS, handle, &has_ended, status);
    if (silences) {
        (void)ASK(SERVICE_COMM_SET_ERRHANDLER, mpi.abi.world, handler);
        (void)ASK(SERVICE_ERRHANDLER_FREE, &handler);
    }
    return has_ended || *has_failed;
}

void pending_end(struct pending *pending, int64_t since_ns, bool is_direct, const int32_t *status)
{
    struct incoming *in = &pending->in;
    int64_t ended_ns = now_ns();
    mpi_lock();
    pending->sighting = (struct sighting){since_ns, ended_ns, is_direct};
    in->from = in->wanted;
    mpi_unlock();
    if (!(pending->parts & PART_RECEIVE) || in->lacks_status)
        return;
    in->from.tag = status[mpi.abi.tag_at];
    in->bytes = status_bytes(status);
    if (in->may_be_cancelled && status_is_cancelled(status))
        in->from.peer = PEER_UNKNOWN;
    else if (in->wanted.peer == PEER_ANY)
        in->from.peer = world_rank(in->communicator, status[mpi.abi.source_at]);
}

bool pending_bears_no_look(const struct pending *pending)
{
    return pending->is_persistent && mpi.abi.name == ABI_MPICH && mpi.services[SERVICE_REQUEST_GET_STATUS_ALL] != 0;
}

static void look(struct pending *pending, int64_t since_ns, bool is_direct)
{
    if (pending_bears_no_look(pending))
        return;
    _Alignas(8) int32_t status[STATUS_INTS_MAX] = {0};
    pending->in.may_be_cancelled |= mpi.is_multiple; /* by another thread, at any moment */
    if (pending->sighting.ended_ns == 0 && request_has_ended(pending->handle, status, &pending->has_failed))
        pending_end(pending, since_ns, is_direct, status);
}

static bool settle(struct pending *pending)
{
    bool has_ended = pending->sighting.ended_ns != 0;
    if ((pending->unsettled & PART_ROUNDS) && walk_settle(pending))
        pending->unsettled &= ~PART_ROUNDS;
    if (has_ended && (pending->unsettled & PART_RECEIVE) && receive_settle(pending))
        pending->unsettled &= ~PART_RECEIVE;
    if (pending->unsettled == 0)
        unlist(pending);
    return pending->unsettled == 0;
}

bool pending_is_settled(struct pending *pending, int64_t since_ns)
{
    if (pending->unsettled == 0)
        return true;
    look(pending, since_ns, true);
    return settle(pending);
}

void pending_abandon(struct pending *pending)
{
    if (pending_is_settled(pending, now_ns()))
        return;
    struct address from = pending->sighting.ended_ns != 0 ? pending->in.from : pending->in.wanted;
    if ((pending->unsettled & PART_RECEIVE) && !pending->in.has_stamp && from.peer >= 0 && from.tag >= 0)
        stamp_forgo(from);
    unlist(pending);
    pending->unsettled = 0;
}

/* Where threads share the library, another's request may be gone at any moment. */
void pending_progress(int64_t since_ns)
{
    struct pending *pending = mpi.is_multiple ? NULL : unsettled.cursor ?: unsettled.oldest;
    if (pending == NULL || pending->is_claimed || pending->sighting.ended_ns != 0)
        stamps_progress();
    if (pending == NULL || !pending->is_listed)
        return;
    unsettled.cursor = pending->newer;
    if (!pending->is_claimed) {
        look(pending, since_ns, false);
        settle(pending);
    }
}

void hold_until(int64_t due_ns, int64_t since_ns)
{
    int64_t time_ns = now_ns();
    for (int64_t poll_ns = 0; due_ns - time_ns > SPIN_NS + 2 * poll_ns;) {
        pending_progress(since_ns);
        int64_t before_ns = time_ns;
        time_ns = now_ns();
        poll_ns = poll_ns == 0 ? time_ns - before_ns : earlier(poll_ns, time_ns - before_ns);
        poll_ns = earlier(poll_ns, 10 * SPIN_NS);
    }
    while (time_ns < due_ns)
        time_ns = now_ns();
}

void pending_hold(struct pending *pending)
{
    while (!settle(pending))
        pending_progress(pending->begun_ns);
    int64_t due_ns = pending->due_ns;
    drop_parts(pending);
    if (due_ns > pending->sighting.ended_ns)
        hold_until(due_ns, pending->begun_ns);
}

static bool is_earlier_receive(const struct pending *other, struct address from)
{
    const struct address *wanted = &other->in.wanted;
    return (other->unsettled & PART_RECEIVE) && !other->in.has_stamp && wanted->key == from.key &&
           (wanted->peer == from.peer || wanted->peer == PEER_ANY) &&
           (wanted->tag == from.tag || wanted->tag == TAG_ANY);
}

/*
 * Messages don't overtake, so an earlier receive that could have taken this message has taken an earlier one. Unless it
 * has wildcards, that was from the same peer and had the same tag.
 */
uint32_t pending_count_earlier(struct address from, int64_t posted_ns, int64_t since_ns)
{
    uint32_t count = 0;
    mpi_lock();
    for (struct pending *other = unsettled.oldest; other != NULL && other->begun_ns < posted_ns; other = other->newer) {
        const struct incoming *in = &other->in;
        if (!is_earlier_receive(other, from))
            continue;
        if (!mpi.is_multiple && (in->wanted.peer == PEER_ANY || in->wanted.tag == TAG_ANY || in->may_be_cancelled))
            look(other, since_ns, false);
        const struct address *known = other->sighting.ended_ns != 0 ? &in->from : &in->wanted;
        count += known->peer == from.peer && known->tag == from.tag;
    }
    mpi_unlock();
    return count;
}
