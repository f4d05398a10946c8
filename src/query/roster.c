#include "query/roster.h"

#include "parallel/mpi.h"
#include "render/json.h"

#include <inttypes.h>
#include <string.h>

enum {
    /* Sizes come from the files. If they claim more ranks than these beyond the recorded ones, gaps get no places. */
    MAX_MISSING_RANKS = 1 << 16,
    TEXT_CHUNK_BYTES = 4096,
};

static int compare_places(const void *a, const void *b)
{
    const struct roster_member *first = a, *second = b;
    return compare_ranks(first->world, first->rank, second->world, second->rank);
}

static int compare_members(const void *a, const void *b)
{
    const struct roster_member *first = a, *second = b;
    if (first->rank >= 0 && second->rank >= 0)
        return compare_places(first, second);
    if (first->rank >= 0 || second->rank >= 0)
        return first->rank >= 0 ? -1 : 1;
    return strcmp(first->host, second->host) ?: (first->pid > second->pid) - (first->pid < second->pid);
}

static bool starts_world(const struct roster_member *sorted, size_t at)
{
    return at == 0 || sorted[at - 1].world != sorted[at].world;
}

static void add_missing_ranks(GArray *sorted)
{
    const struct roster_member *members = (const struct roster_member *)sorted->data;
    guint ranks = 0;
    int64_t claimed = 0;
    for (; ranks < sorted->len && members[ranks].rank >= 0; ranks++)
        claimed += starts_world(members, ranks) ? MAX(members[ranks].world_size, members[ranks].rank) : 0;
    g_autoptr(GArray) missing = g_array_new(FALSE, FALSE, sizeof(struct roster_member));
    for (guint at = 0; at < ranks && claimed - ranks <= MAX_MISSING_RANKS; at++) {
        struct roster_member gap = {"", "", 0, members[at].world, 0, members[at].world_size};
        bool ends_world = at + 1 == ranks || starts_world(members, at + 1);
        gap.rank = starts_world(members, at) ? 0 : members[at - 1].rank;
        for (int32_t end = ends_world ? gap.world_size : members[at].rank; gap.rank < end; gap.rank++) {
            if (missing->len == MAX_MISSING_RANKS + 1)
                return;
            if (!bsearch(&gap, members, ranks, sizeof gap, compare_places))
                g_array_append_val(missing, gap);
        }
    }
    g_array_append_vals(sorted, missing->data, missing->len);
    g_array_sort(sorted, compare_members);
}

static char *key_of(const struct roster_member *process, int32_t rank)
{
    return g_strdup_printf("%" PRId32 " %" PRId64 " %s", rank, process->pid, process->host);
}

static uint32_t look_up(const struct roster *roster, const struct roster_member *process, int32_t rank)
{
    g_autofree char *key = key_of(process, rank);
    const uint32_t *index = g_hash_table_lookup(roster->by_process, key);
    return index ? *index : ROSTER_NONE;
}

static void enter(struct roster *roster, const struct roster_member *process, int32_t rank, uint32_t index)
{
    g_hash_table_insert(roster->by_process, key_of(process, rank), g_memdup(&index, sizeof index));
}

static void add_member(struct roster *roster, struct roster_member member)
{
    member.host = g_string_chunk_insert_const(roster->texts, member.host);
    member.executable = g_string_chunk_insert_const(roster->texts, member.executable ?: "");
    uint32_t known = look_up(roster, &member, -1), index = roster->members->len;
    if (member.rank < 0 && known != ROSTER_NONE) {
        /* A process is known by the last program that it ran. */
        if (known >= roster->rank_count)
            g_array_index(roster->members, struct roster_member, known).executable = member.executable;
        return;
    }
    g_array_append_val(roster->members, member);
    enter(roster, &member, -1, index);
    if (member.rank < 0)
        return;
    enter(roster, &member, member.rank, index);
    roster->rank_count++;
    roster->world_count = member.world + 1;
}

static void list_hosts(struct roster *roster)
{
    struct tally hosts = TALLY_OF(char);
    roster->host_of = g_new(uint32_t, roster->members->len);
    for (guint i = 0; i < roster->members->len; i++) {
        const char *host = roster_at(roster, i)->host;
        roster->host_of[i] = tally_index(&hosts, (uintptr_t)host);
        if (roster->host_of[i] == roster->hosts->len)
            g_ptr_array_add(roster->hosts, (char *)host);
    }
    tally_clear(&hosts);
}

struct roster *roster_new(const struct roster_member *processes, size_t count)
{
    struct roster *roster = g_new(struct roster, 1);
    *roster = (struct roster){
        .members = g_array_new(FALSE, FALSE, sizeof(struct roster_member)),
        .hosts = g_ptr_array_new(),
        .by_process = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free),
        .texts = g_string_chunk_new(TEXT_CHUNK_BYTES),
    };
    g_autoptr(GArray) sorted = g_array_new(FALSE, FALSE, sizeof(struct roster_member));
    g_array_append_vals(sorted, processes, (guint)count);
    g_array_sort(sorted, compare_members);
    add_missing_ranks(sorted);
    for (guint i = 0; i < sorted->len; i++)
        add_member(roster, g_array_index(sorted, struct roster_member, i));
    list_hosts(roster);
    return roster;
}

void roster_free(struct roster *roster)
{
    if (!roster)
        return;
    g_array_unref(roster->members);
    g_ptr_array_unref(roster->hosts);
    g_hash_table_unref(roster->by_process);
    g_string_chunk_free(roster->texts);
    g_free(roster->host_of);
    g_free(roster);
}

uint32_t roster_find_process(const struct roster *roster, const struct roster_member *process)
{
    /* Imported worlds may share hosts and pids. */
    uint32_t index = roster_find_rank(roster, process->world, process->rank);
    const struct roster_member *member = index == ROSTER_NONE ? NULL : roster_at(roster, index);
    if (member && member->pid == process->pid && strcmp(member->host, process->host) == 0)
        return index;
    return look_up(roster, process, MAX(process->rank, -1));
}

uint32_t roster_find_rank(const struct roster *roster, uint32_t world, int32_t rank)
{
    if (rank < 0 || roster->rank_count == 0)
        return ROSTER_NONE;
    const struct roster_member key = {.world = world, .rank = rank}, *first = roster_at(roster, 0);
    if ((uint32_t)rank < roster->rank_count && compare_places(&key, first + rank) == 0)
        return (uint32_t)rank;
    const struct roster_member *found = bsearch(&key, first, roster->rank_count, sizeof key, compare_places);
    return found ? (uint32_t)(found - first) : ROSTER_NONE;
}

char *roster_label(const struct roster *roster, uint32_t index)
{
    const struct roster_member *member = roster_at(roster, index);
    if (member->rank < 0) {
        const char *slash = strrchr(member->executable, '/');
        return g_strdup_printf("%s %" PRId64, slash ? slash + 1 : member->executable, member->pid);
    }
    if (roster->world_count > 1)
        return g_strdup_printf("%" PRIu32 ":%" PRId32, member->world + 1, member->rank);
    return g_strdup_printf("%" PRId32, member->rank);
}

void roster_put(json_t *layout, const struct roster *roster, const uint32_t (*threads)[2])
{
    json_t *ranks = json_array();
    for (guint i = 0; i < roster->members->len; i++) {
        json_t *object = append_object(ranks);
        put(object, "label", take_string(roster_label(roster, i)));
        put(object, "host", json_integer(roster->host_of[i]));
        put(object, "pid", json_integer(roster_at(roster, i)->pid));
        put(object, "threads", json_pack("[ii]", threads ? (int)threads[i][0] : 0, threads ? (int)threads[i][1] : 0));
    }
    put(layout, "hosts", strings_of(roster->hosts));
    put(layout, "ranks", ranks);
    put(layout, "mpi_ranks", json_integer(roster->rank_count));
    put(layout, "worlds", json_integer(roster->world_count));
}
