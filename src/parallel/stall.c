#include "parallel/stall.h"

#include <math.h>
#include <string.h>

/* In a run that is going, shorter waits come and go between two looks. */
#define LIVE_LONG_NS 1e9

/* A launcher takes some time to end all ranks, so one that died less before the others need not have been first. */
#define KILLING_NS 1e8

enum {
    /* So few ranks at one site are told one by one if their peers have no pattern. */
    SEPARATE_RANKS = 4
};

typedef const struct blocked_thread *waiter;

bool site_aborts(const struct call_site *site)
{
    return strcmp(site->name, "MPI_Abort") == 0 || strcmp(site->name, "shmem_global_exit") == 0;
}

/* One thread for each rank of WORLD, in order: the one that aborted, or else has waited longest. */
static GPtrArray *list_waiters(const struct mpi_profile *mpi, uint32_t world)
{
    GPtrArray *waiters = g_ptr_array_new();
    for (guint i = 0; i < mpi->blocked->len; i++) {
        waiter thread = &g_array_index(mpi->blocked, struct blocked_thread, i);
        if (thread->world != world)
            continue;
        if (waiters->len == 0 || ((waiter)waiters->pdata[waiters->len - 1])->rank != thread->rank)
            g_ptr_array_add(waiters, (void *)thread);
        else if (site_aborts(&thread->site))
            waiters->pdata[waiters->len - 1] = (void *)thread;
    }
    return waiters;
}

static int32_t shift_of(waiter thread, int32_t size)
{
    int64_t shift = (((int64_t)thread->peer - thread->rank) % size + size) % size;
    return (int32_t)(shift > size / 2 ? shift - size : shift);
}

static struct stall_group group_of(const waiter *threads, guint count, int32_t size)
{
    waiter first = threads[0];
    struct stall_group group = {
        .site = first->site,
        .ranks = g_array_sized_new(FALSE, FALSE, sizeof(int32_t), count),
        .tag = first->tag,
        .is_sending = first->is_sending,
        .shortest_ns = INFINITY,
    };
    bool is_same = true, is_shifted = count > 2;
    for (guint i = 0; i < count; i++) {
        g_array_append_val(group.ranks, threads[i]->rank);
        is_same &= threads[i]->peer == first->peer;
        is_shifted &= threads[i]->peer >= 0 && shift_of(threads[i], size) == shift_of(first, size);
        group.tag = threads[i]->tag == group.tag ? group.tag : TAG_ANY;
        group.shortest_ns = fmin(group.shortest_ns, threads[i]->waited_ns);
        group.longest_ns = fmax(group.longest_ns, threads[i]->waited_ns);
    }
    if (first->has_peer)
        group.pattern = is_same ? PEERS_SAME : is_shifted ? PEERS_SHIFTED : PEERS_VARIOUS;
    group.peer = group.pattern == PEERS_SHIFTED ? shift_of(first, size) : first->peer;
    return group;
}

static int order_waiters(const void *a, const void *b, void *catalog)
{
    waiter first = *(const waiter *)a, second = *(const waiter *)b;
    int order = compare_sites(catalog, &first->site, &second->site);
    return order ? order : (2 * first->has_peer + first->is_sending) - (2 * second->has_peer + second->is_sending);
}

static int order_groups(const void *a, const void *b)
{
    const struct stall_group *first = a, *second = b;
    if (site_aborts(&first->site) != site_aborts(&second->site))
        return site_aborts(&first->site) ? -1 : 1;
    if (first->ranks->len != second->ranks->len)
        return first->ranks->len > second->ranks->len ? -1 : 1;
    return g_array_index(first->ranks, int32_t, 0) - g_array_index(second->ranks, int32_t, 0);
}

static void find_groups(struct stall *stall, GPtrArray *waiters, int32_t size, const struct catalog *catalog)
{
    g_autoptr(GPtrArray) sorted = g_ptr_array_sized_new(waiters->len);
    for (guint i = 0; i < waiters->len; i++)
        g_ptr_array_add(sorted, waiters->pdata[i]);
    g_ptr_array_sort_with_data(sorted, order_waiters, (void *)catalog);
    const waiter *threads = (const waiter *)sorted->pdata;
    for (guint first = 0, end = 1; first < sorted->len; first = end++) {
        while (end < sorted->len && order_waiters(&threads[first], &threads[end], (void *)catalog) == 0)
            end++;
        struct stall_group group = group_of(threads + first, end - first, size);
        if (group.pattern != PEERS_VARIOUS || end - first > SEPARATE_RANKS) {
            g_array_append_val(stall->groups, group);
            continue;
        }
        g_array_unref(group.ranks);
        for (guint i = first; i < end; i++) {
            group = group_of(threads + i, 1, size);
            g_array_append_val(stall->groups, group);
        }
    }
    g_array_sort(stall->groups, order_groups);
}

/* A rank in the search for a cycle. */
struct node {
    waiter thread;
    guint visit; /* which walk came by first, from 1 */
};

/* Whether the rank at the other end of THREAD's message is busy with that same message. */
static bool is_transferring(const struct tally *nodes, waiter thread)
{
    const struct node *node = thread->has_peer && thread->peer >= 0 ? tally_find(nodes, (uint64_t)thread->peer) : NULL;
    waiter other = node ? node->thread : NULL;
    return other && other->has_peer && (other->peer == thread->rank || other->peer == PEER_ANY) &&
           other->is_sending != thread->is_sending &&
           (other->tag == thread->tag || other->tag == TAG_ANY || thread->tag == TAG_ANY);
}

static bool is_stuck(const struct tally *nodes, waiter thread)
{
    return thread->waited_ns >= STALL_LONG_NS && !site_aborts(&thread->site) && thread->site.role != CALL_FILE &&
           !is_transferring(nodes, thread);
}

/* Whom THREAD has long been waiting for, if that one is in a call too. */
static struct node *awaited(const struct tally *nodes, waiter thread)
{
    if (!thread->has_peer || thread->peer < 0 || !is_stuck(nodes, thread))
        return NULL;
    return tally_find(nodes, (uint64_t)thread->peer);
}

static void find_cycle(struct stall *stall, const struct tally *nodes)
{
    for (guint walk = 1; walk <= nodes->count; walk++) {
        struct node *node = tally_row(nodes, walk - 1);
        for (; node && node->visit == 0; node = awaited(nodes, node->thread))
            node->visit = walk;
        if (!node || node->visit != walk)
            continue;
        const struct node *member = node;
        do {
            g_array_append_val(stall->cycle, member->thread->rank);
            member = awaited(nodes, member->thread);
        } while (member && member != node);
        return;
    }
}

static enum absence absence_of(const struct mpi_rank *rank, double others_life_ns, bool is_running)
{
    if (rank->has_finalised)
        return ABSENCE_FINISHED;
    if (rank->state == RANK_RUNNING)
        return is_running ? ABSENCE_COMPUTING : ABSENCE_UNRECORDED;
    if (rank->state == RANK_EXITED)
        return ABSENCE_EXITED;
    return rank->life_ns + KILLING_NS < others_life_ns ? ABSENCE_KILLED : ABSENCE_COMPUTING;
}

static void find_absent(struct stall *stall, const struct mpi_profile *mpi, const struct tally *nodes, bool is_running)
{
    double life_ns = 0;
    for (uint32_t i = 0; i < nodes->count; i++) {
        double own_ns = mpi_find_rank(mpi, stall->world, (int32_t)nodes->keys[i])->life_ns;
        life_ns = i == 0 ? own_ns : fmin(life_ns, own_ns);
        stall->holds_all &= is_stuck(nodes, ((const struct node *)tally_row(nodes, i))->thread);
    }
    for (guint i = 0; i < mpi->ranks->len; i++) {
        const struct mpi_rank *rank = &g_array_index(mpi->ranks, struct mpi_rank, i);
        if (rank->world != stall->world || tally_find(nodes, (uint64_t)rank->rank))
            continue;
        enum absence absence = absence_of(rank, life_ns, is_running);
        g_array_append_val(stall->absent[absence], rank->rank);
        stall->holds_all = false;
    }
}

/* A run that is going has stalled if a rank has waited long, and one that has ended if a rank did not end in order. */
static bool find_world(const struct mpi_profile *mpi, bool is_running, uint32_t *world)
{
    for (guint i = mpi->blocked->len; i-- > 0;) {
        waiter thread = &g_array_index(mpi->blocked, struct blocked_thread, i);
        *world = thread->world;
        if (!is_running || thread->waited_ns >= LIVE_LONG_NS)
            return true;
    }
    for (guint i = mpi->ranks->len; i-- > 0 && !is_running;) {
        const struct mpi_rank *rank = &g_array_index(mpi->ranks, struct mpi_rank, i);
        *world = rank->world;
        if (!rank->has_finalised && rank->state == RANK_KILLED)
            return true;
    }
    return false;
}

struct stall *stall_find(const struct mpi_profile *mpi, const struct catalog *catalog, bool is_running)
{
    uint32_t index;
    if (!find_world(mpi, is_running, &index))
        return NULL;
    const struct mpi_world *world = &g_array_index(mpi->worlds, struct mpi_world, index);
    struct stall *stall = g_new(struct stall, 1);
    *stall = (struct stall){
        .world = index,
        .groups = g_array_new(FALSE, FALSE, sizeof(struct stall_group)),
        .cycle = g_array_new(FALSE, FALSE, sizeof(int32_t)),
        .holds_all = world->recorded == world->size,
    };
    for (int absence = 0; absence < ABSENCE_COUNT; absence++)
        stall->absent[absence] = g_array_new(FALSE, FALSE, sizeof(int32_t));
    g_autoptr(GPtrArray) waiters = list_waiters(mpi, index);
    struct tally nodes = TALLY_OF(struct node);
    for (guint i = 0; i < waiters->len; i++)
        ((struct node *)tally_get(&nodes, (uint64_t)((waiter)waiters->pdata[i])->rank))->thread = waiters->pdata[i];
    find_groups(stall, waiters, world->size, catalog);
    find_cycle(stall, &nodes);
    find_absent(stall, mpi, &nodes, is_running);
    /* A collective that all have entered is slow, not stuck. */
    stall->holds_all &=
        stall->groups->len != 1 || g_array_index(stall->groups, struct stall_group, 0).pattern != PEERS_UNKNOWN;
    tally_clear(&nodes);
    return stall;
}

void stall_free(struct stall *stall)
{
    if (!stall)
        return;
    for (guint i = 0; i < stall->groups->len; i++)
        g_array_unref(g_array_index(stall->groups, struct stall_group, i).ranks);
    for (int absence = 0; absence < ABSENCE_COUNT; absence++)
        g_array_unref(stall->absent[absence]);
    g_array_unref(stall->groups);
    g_array_unref(stall->cycle);
    g_free(stall);
}
