#include "crew/squad.h"

#include "crew/link.h"

#include <fcntl.h>
#include <poll.h>
#include <sched.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <unistd.h>

enum {
    MUSTERING_US = 2 * 1000 * 1000,
    PATIENCE_S = 60,
    SEAT_BYTES = 32,
};

/* The first parcel on a link. */
struct greeting {
    uint8_t seat[SEAT_BYTES]; /* the same for tasks that have the same cores of one host */
    uint32_t rank, line, cores;
};

struct member {
    struct greeting greeting;
    int links[SQUAD_LINE_COUNT];
};

/* The first parcel from the leader. */
struct roll {
    uint32_t size, own_number;
    uint32_t cores[SQUAD_MEMBERS_MAX];
    uint32_t is_forced;
};

struct squad {
    struct roll roll;
    struct member members[SQUAD_MEMBERS_MAX]; /* of the others, a follower knows only the leader */
    const char *fault;                        /* atomic */
    int64_t own_units;

    /* The leader's, until it has mustered: */
    struct door door;
    int listener;
    GThread *porter;
    GMutex mutex;
    GCond has_changed;
    guint stride, expected, arrived;
    struct member guests[SQUAD_MEMBERS_MAX]; /* by rank over the stride */
};

static struct squad *current;

/* Of very many tasks only every Nth comes. */
static guint stride_of(struct crew_task task)
{
    return (task.size + SQUAD_MEMBERS_MAX - 1) / SQUAD_MEMBERS_MAX;
}

static struct greeting own_greeting(struct crew_task task)
{
    cpu_set_t allowed;
    CPU_ZERO(&allowed);
    struct greeting greeting = {.rank = task.rank, .cores = crew_count_cores()};
    g_autoptr(GChecksum) sum = g_checksum_new(G_CHECKSUM_SHA256);
    g_checksum_update(sum, (const guchar *)g_get_host_name(), -1);
    sched_getaffinity(0, sizeof allowed, &allowed);
    g_checksum_update(sum, (const guchar *)&allowed, sizeof allowed);
    g_checksum_get_digest(sum, greeting.seat, &(gsize){SEAT_BYTES});
    return greeting;
}

static struct squad *squad_new(void)
{
    struct squad *squad = g_new0(struct squad, 1);
    squad->listener = -1;
    g_mutex_init(&squad->mutex);
    g_cond_init(&squad->has_changed);
    for (int i = 0; i < SQUAD_MEMBERS_MAX; i++)
        squad->members[i] = squad->guests[i] = (struct member){.links = {-1, -1}};
    return squad;
}

static bool has_come(const struct member *member)
{
    return member->links[SQUAD_MAIN_LINE] >= 0 && member->links[SQUAD_SIDE_LINE] >= 0;
}

static void let_go(struct member *member)
{
    for (int line = 0; line < SQUAD_LINE_COUNT; line++) {
        if (member->links[line] >= 0)
            close(member->links[line]);
        member->links[line] = -1;
    }
}

static void take_guest(struct squad *squad, int link)
{
    g_autoptr(GByteArray) parcel = g_byte_array_new();
    bool has_greeted = link_receive(link, parcel);
    struct unpacking from = parcel_open(parcel);
    struct greeting greeting;
    PARCEL_TAKE(&from, greeting);
    struct member *guest = &squad->guests[greeting.rank / squad->stride % SQUAD_MEMBERS_MAX];
    if (!has_greeted || greeting.line >= SQUAD_LINE_COUNT || guest->links[greeting.line] >= 0) {
        close(link);
        return;
    }
    link_set_patience(link, greeting.line == SQUAD_MAIN_LINE ? PATIENCE_S : 0);
    guest->greeting = greeting;
    guest->links[greeting.line] = link;
    g_mutex_lock(&squad->mutex);
    squad->arrived += has_come(guest);
    g_cond_signal(&squad->has_changed);
    g_mutex_unlock(&squad->mutex);
}

/* Half of all descriptors are left for the work, to which a file that it can't open is a damaged one. */
static bool has_spare_descriptor(int any)
{
    struct rlimit limit = {0};
    getrlimit(RLIMIT_NOFILE, &limit);
    int lowest = fcntl(any, F_DUPFD_CLOEXEC, 0);
    return lowest >= 0 && close(lowest) == 0 && (rlim_t)lowest < limit.rlim_cur / 2;
}

/* Until the listener is shut down, or there is no room for more. */
static void *keep_door(void *data)
{
    struct squad *squad = data;
    for (struct pollfd knock = {squad->listener, POLLIN, 0};
         !(knock.revents & ~POLLIN) && has_spare_descriptor(squad->listener);) {
        int link = poll(&knock, 1, -1) > 0 ? link_admit(squad->listener, &squad->door) : -1;
        if (link >= 0)
            take_guest(squad, link);
    }
    shutdown(squad->listener, SHUT_RDWR);
    g_mutex_lock(&squad->mutex);
    squad->expected = squad->arrived;
    g_cond_signal(&squad->has_changed);
    g_mutex_unlock(&squad->mutex);
    return NULL;
}

/* It takes no signal, or one that the command holds back would end the process. */
static GThread *start_porter(struct squad *squad)
{
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, &before);
    GThread *porter = g_thread_try_new("door", keep_door, squad, NULL);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return porter;
}

static void close_door(struct squad *squad)
{
    if (squad->listener < 0)
        return;
    shutdown(squad->listener, SHUT_RDWR);
    if (squad->porter)
        g_thread_join(squad->porter);
    close(squad->listener);
    squad->listener = -1;
}

void squad_invite(struct crew *crew, enum squad_need need)
{
    struct squad *squad = current = squad_new();
    struct crew_task task = crew_own_task(crew);
    squad->roll.is_forced = need == SQUAD_IN_ANY_CASE;
    squad->members[SQUAD_LEADER].greeting = own_greeting(task);
    squad->stride = stride_of(task);
    squad->expected = (task.size + squad->stride - 1) / squad->stride - (task.rank % squad->stride == 0);
    squad->listener = need != SQUAD_NOT_NEEDED ? door_open(&squad->door) : -1;
    squad->porter = squad->listener >= 0 ? start_porter(squad) : NULL;
    if (!squad->porter)
        close_door(squad);
    g_autoptr(GBytes) news = g_bytes_new(&squad->door, squad->porter ? sizeof squad->door : 0);
    crew_announce(crew, news);
}

static bool connect_to_leader(struct squad *squad, const struct door *door, struct greeting greeting)
{
    g_autoptr(GByteArray) parcel = g_byte_array_new();
    for (greeting.line = 0; greeting.line < SQUAD_LINE_COUNT; greeting.line++) {
        int link = squad->members[SQUAD_LEADER].links[greeting.line] = link_connect(door);
        PARCEL_PUT(parcel, greeting);
        if (link < 0 || !squad_send(squad, SQUAD_LEADER, greeting.line, parcel))
            return false;
        link_set_patience(link, 0);
    }
    if (!squad_receive(squad, SQUAD_LEADER, SQUAD_MAIN_LINE, parcel))
        return false;
    struct unpacking from = parcel_open(parcel);
    PARCEL_TAKE(&from, squad->roll);
    return true;
}

struct squad *squad_join(struct crew *crew)
{
    struct crew_task task = crew_own_task(crew);
    g_autoptr(GBytes) news = task.rank % stride_of(task) == 0 ? crew_hear(crew) : NULL;
    if (!news || g_bytes_get_size(news) != sizeof(struct door))
        return NULL;
    current = squad_new();
    if (!connect_to_leader(current, g_bytes_get_data(news, NULL), own_greeting(task)))
        squad_leave();
    return current;
}

/* Tasks on the same cores would only take turns, which the threads of one do better. */
static bool brings_cores(const struct squad *squad, const struct member *guest)
{
    for (guint i = 0; i < squad->roll.size; i++)
        if (memcmp(squad->members[i].greeting.seat, guest->greeting.seat, SEAT_BYTES) == 0)
            return false;
    return true;
}

static void choose_members(struct squad *squad, guint most)
{
    struct roll *roll = &squad->roll;
    roll->size = 1;
    for (struct member *guest = squad->guests; guest < squad->guests + SQUAD_MEMBERS_MAX; guest++) {
        if (has_come(guest) && roll->size < SQUAD_MEMBERS_MAX &&
            (roll->is_forced || (roll->size < most && brings_cores(squad, guest)))) {
            squad->members[roll->size++] = *guest;
            *guest = (struct member){.links = {-1, -1}};
        }
        let_go(guest);
    }
    for (guint i = 0; i < roll->size; i++)
        roll->cores[i] = squad->members[i].greeting.cores;
    g_autoptr(GByteArray) parcel = g_byte_array_new();
    FOR_EACH_FOLLOWER (member, squad) {
        struct roll theirs = *roll;
        theirs.own_number = member;
        PARCEL_PUT(parcel, theirs);
        squad_send(squad, member, SQUAD_MAIN_LINE, parcel);
    }
}

struct squad *squad_muster(guint most)
{
    struct squad *squad = current;
    if (!squad || (most < 2 && !squad->roll.is_forced))
        return NULL;
    if (squad->listener >= 0) {
        int64_t limit_us = g_get_monotonic_time() + (int64_t)MUSTERING_US * (squad->roll.is_forced ? 10 : 1);
        g_mutex_lock(&squad->mutex);
        while (squad->arrived < squad->expected && g_cond_wait_until(&squad->has_changed, &squad->mutex, limit_us))
            continue;
        g_mutex_unlock(&squad->mutex);
        close_door(squad);
        choose_members(squad, most);
        if (squad->arrived == 0)
            squad_break(squad, "no other task could connect to it");
    }
    return squad->roll.size > 1 && !squad_is_broken(squad) ? squad : NULL;
}

void squad_leave(void)
{
    struct squad *squad = g_steal_pointer(&current);
    if (!squad)
        return;
    close_door(squad);
    for (int i = 0; i < SQUAD_MEMBERS_MAX; i++) {
        let_go(&squad->members[i]);
        let_go(&squad->guests[i]);
    }
    g_mutex_clear(&squad->mutex);
    g_cond_clear(&squad->has_changed);
    g_free(squad);
}

void squad_note_work(struct squad *squad, int64_t units)
{
    squad->own_units += units;
}

struct squad_summary squad_summarise(void)
{
    if (!current)
        return (struct squad_summary){0};
    return (struct squad_summary){current->roll.size, current->own_units,
                                  __atomic_load_n(&current->fault, __ATOMIC_SEQ_CST)};
}

guint squad_size(const struct squad *squad)
{
    return squad ? squad->roll.size : 1;
}

guint squad_own_number(const struct squad *squad)
{
    return squad ? squad->roll.own_number : SQUAD_LEADER;
}

guint squad_cores(const struct squad *squad, guint member)
{
    return squad ? squad->roll.cores[member] : crew_count_cores();
}

bool squad_is_forced(const struct squad *squad)
{
    return squad->roll.is_forced;
}

/* The descriptors stay open, since another thread may be about to use one. */
void squad_break(struct squad *squad, const char *fault)
{
    const char *none = NULL;
    __atomic_compare_exchange_n(&squad->fault, &none, fault, false, __ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST);
    for (int i = 0; i < SQUAD_MEMBERS_MAX; i++)
        for (int line = 0; line < SQUAD_LINE_COUNT; line++)
            if (squad->members[i].links[line] >= 0)
                shutdown(squad->members[i].links[line], SHUT_RDWR);
}

bool squad_is_broken(struct squad *squad)
{
    return squad && __atomic_load_n(&squad->fault, __ATOMIC_SEQ_CST);
}

static bool check(struct squad *squad, bool has_worked)
{
    if (!has_worked)
        squad_break(squad, "a task ended, failed or did not answer");
    return has_worked;
}

bool squad_send(struct squad *squad, guint member, enum squad_line line, GByteArray *parcel)
{
    bool is_sent = check(squad, link_send(squad->members[member].links[line], parcel));
    g_byte_array_set_size(parcel, 0);
    return is_sent;
}

bool squad_receive(struct squad *squad, guint member, enum squad_line line, GByteArray *parcel)
{
    g_byte_array_set_size(parcel, 0);
    return !squad_is_broken(squad) && check(squad, link_receive(squad->members[member].links[line], parcel));
}

bool squad_broadcast(struct squad *squad, GByteArray *parcel)
{
    FOR_EACH_FOLLOWER (member, squad)
        check(squad, link_send(squad->members[member].links[SQUAD_MAIN_LINE], parcel));
    return squad_leads(squad) ? !squad_is_broken(squad) : squad_receive(squad, SQUAD_LEADER, SQUAD_MAIN_LINE, parcel);
}

bool squad_share(struct squad *squad, void *bytes, size_t size)
{
    g_autoptr(GByteArray) parcel = g_byte_array_new();
    parcel_put(parcel, bytes, size);
    if (!squad_broadcast(squad, parcel))
        return false;
    struct unpacking from = parcel_open(parcel);
    parcel_take(&from, bytes, size);
    return true;
}
