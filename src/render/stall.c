/* Who was waiting in what, in words. */
#include "render/mpi.h"

#include "parallel/worlds.h"
#include "render/words.h"

#include <inttypes.h>

enum {
    TOLD_GROUPS = 6,
    TOLD_CYCLE = 8
};

/* Waits that differ by less are told as one. */
#define ALIKE_SHARE 0.8

static const char *verb_for(const struct page *page, const GArray *ranks)
{
    static const char *const verbs[2][2] = {{"were", "was"}, {"are", "is"}};
    return verbs[page->profile->facts.is_running][ranks->len == 1];
}

static const char *peer_of(struct page *page, const struct stall_group *group)
{
    const char *way = group->is_sending ? "to" : "from";
    if (group->pattern == PEERS_UNKNOWN)
        return "";
    if (group->pattern == PEERS_VARIOUS)
        return page_format(page, " %s various ranks", way);
    if (group->pattern == PEERS_SHIFTED)
        return page_format(page, " %s their own rank %c %d", way, group->peer < 0 ? '-' : '+', ABS(group->peer));
    if (group->peer == PEER_ANY)
        return " from any rank";
    return page_format(page, " %s rank %" PRId32, way, group->peer);
}

static void add_group(GString *text, struct page *page, const struct stall_group *group)
{
    const char *place = describe_place(page, &group->site);
    bool is_waiting = group->longest_ns >= STALL_LONG_NS && !site_aborts(&group->site);
    g_string_append(text, page_keep(page, describe_ranks(group->ranks)));
    if (site_aborts(&group->site))
        g_string_append_printf(text, " called %s", group->site.name);
    else
        g_string_append_printf(text, " %s %sin %s%s", verb_for(page, group->ranks), is_waiting ? "waiting " : "",
                               group->site.name, peer_of(page, group));
    if (group->tag != TAG_ANY)
        g_string_append_printf(text, ", tag %" PRId32 "%s", group->tag, *place || is_waiting ? "," : "");
    if (*place)
        g_string_append_printf(text, " at %s", place);
    if (is_waiting)
        g_string_append_printf(text, " for %s%s", group->shortest_ns < ALIKE_SHARE * group->longest_ns ? "up to " : "",
                               page_keep(page, words_duration(group->longest_ns)));
}

static void add_absent(GString *text, struct page *page, enum absence absence)
{
    const struct stall *stall = page->explanation->stall;
    const struct mpi_profile *mpi = page->explanation->mpi;
    const GArray *ranks = stall->absent[absence];
    g_string_append_printf(text, "%s ", page_keep(page, describe_ranks(ranks)));
    const struct mpi_rank *first = mpi_find_rank(mpi, stall->world, g_array_index(ranks, int32_t, 0));
    if (absence == ABSENCE_COMPUTING && page->profile->facts.is_running)
        g_string_append_printf(text, "%s outside %s", verb_for(page, ranks), library_name(mpi));
    else if (absence == ABSENCE_COMPUTING)
        g_string_append_printf(text, "%s outside %s when a signal ended %s", verb_for(page, ranks), library_name(mpi),
                               ranks->len == 1 ? "it" : "them");
    else if (absence == ABSENCE_FINISHED)
        g_string_append(text, "had ended");
    else if (absence == ABSENCE_EXITED && ranks->len == 1 && first->exit_status >= 0)
        g_string_append_printf(text, "had ended with status %" PRId64 ", without finalising", first->exit_status);
    else if (absence == ABSENCE_EXITED)
        g_string_append(text, "had ended without finalising");
    else if (absence == ABSENCE_KILLED)
        g_string_append(text, "had ended earlier, by a crash or another signal");
    else
        g_string_append(text, "left no record of the end");
}

static void add_conclusion(GString *text, const struct stall *stall, bool is_running)
{
    const GArray *cycle = stall->cycle;
    if (cycle->len == 0) {
        if (stall->holds_all)
            g_string_append_printf(text, " Every rank %s waiting, which looks like a deadlock.",
                                   is_running ? "is" : "was");
        return;
    }
    g_string_append(text, " The waits form a cycle (");
    for (guint i = 0; i < cycle->len; i++) {
        if (i + 1 < TOLD_CYCLE || i + 1 == cycle->len)
            g_string_append_printf(text, "%" PRId32 " -> ", g_array_index(cycle, int32_t, i));
        else if (i + 1 == TOLD_CYCLE)
            g_string_append(text, "... -> ");
    }
    g_string_append_printf(text, "%" PRId32 "), which looks like a deadlock.", g_array_index(cycle, int32_t, 0));
}

const char *describe_stall(struct page *page)
{
    const struct stall *stall = page->explanation->stall;
    if (!stall)
        return "";
    GString *text = g_string_new(NULL);
    if (page->explanation->mpi->worlds->len > 1)
        g_string_printf(text, "in launch %" PRIu32 ", ", stall->world + 1);
    size_t start = text->len;
    guint untold = 0;
    for (guint i = 0; i < stall->groups->len; i++) {
        const struct stall_group *group = &g_array_index(stall->groups, struct stall_group, i);
        if (i < TOLD_GROUPS)
            add_group(g_string_append(text, i > 0 ? "; " : ""), page, group);
        else
            untold += group->ranks->len;
    }
    if (untold > 0)
        g_string_append_printf(text, "; %u more in other calls (--json has all)", untold);
    for (enum absence absence = 0; absence < ABSENCE_COUNT; absence++)
        if (stall->absent[absence]->len > 0)
            add_absent(g_string_append(text, text->len > start ? "; " : ""), page, absence);
    add_conclusion(g_string_append_c(text, '.'), stall, page->profile->facts.is_running);
    text->str[0] = g_ascii_toupper(text->str[0]);
    return page_keep(page, g_string_free(text, FALSE));
}
