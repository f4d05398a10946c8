#include "analysis/injected.h"

#include "analysis/figure.h"

#include <glib.h>
#include <math.h>

static const struct {
    const char *key, *words;
} unslowed_names[UNSLOWED_COUNT] = {
    [UNSLOWED_ONE_SIDED] = {"one_sided", "one-sided transfers"},
    [UNSLOWED_FILES] = {"io", "MPI-IO"},
    [UNSLOWED_SHMEM] = {"openshmem", "OpenSHMEM"},
    [UNSLOWED_PARTITIONED] = {"partitioned", "partitioned messages"},
    [UNSLOWED_OTHER_WORLDS] = {"other_worlds", "messages between worlds"},
    [UNSLOWED_SESSIONS] = {"sessions", "sessions without MPI_Init"},
    [UNSLOWED_UNKNOWN_MPI] = {"unknown_mpi", "an MPI library that sonde does not know"},
    [UNSLOWED_PERSISTENT] = {"persistent", "persistent requests of this MPICH"},
};

static const char *const reasons[INJECTION_STATE_COUNT] = {
    [INJECTION_RANK_MISSING] =
        "not all ranks of its world answered. Each must run under sonde and reach the run's folder",
    [INJECTION_UNABLE] = "sonde could not wrap all that it needs of this MPI library",
    [INJECTION_ONE_HOST] = "--between-hosts was given, and all its ranks are on one host",
};

const char *unslowed_key(enum unslowed what)
{
    return unslowed_names[what].key;
}

static double amount(double stored)
{
    return isfinite(stored) && stored > 0 ? stored : 0;
}

void injected_ask(struct injected *injected, const struct launch_row *row)
{
    injected->asked =
        (struct network_change){amount(row->added_latency_s), amount(row->max_bandwidth), row->between_hosts != 0};
}

void injected_add(struct injected *injected, const struct injection_row *row)
{
    injected->ranks[row->state >= 0 && row->state < INJECTION_STATE_COUNT ? row->state : INJECTION_UNABLE]++;
    injected->messages = add_saturating(injected->messages, MAX(row->messages, 0));
    injected->collectives = add_saturating(injected->collectives, MAX(row->collectives, 0));
    injected->estimates = add_saturating(injected->estimates, MAX(row->estimates, 0));
    /* Beside MPI_Init, a session's communicators are slowed like any other. */
    injected->unslowed |= (uint32_t)row->unslowed & ~(row->state == INJECTION_ACTIVE ? 1U << UNSLOWED_SESSIONS : 0);
}

bool injected_is_everywhere(const struct injected *injected)
{
    for (enum injection_state state = 0; state < INJECTION_STATE_COUNT; state++)
        if (reasons[state] && injected->ranks[state] > 0)
            return false;
    return injected->ranks[INJECTION_ACTIVE] > 0;
}

char **injected_warnings(const struct injected *injected, bool is_whole)
{
    GPtrArray *warnings = g_ptr_array_new();
    for (enum injection_state state = 0; state < INJECTION_STATE_COUNT; state++)
        if (reasons[state] && injected->ranks[state] > 0)
            g_ptr_array_add(warnings, g_strdup_printf("The program ran on the real network, not a slower one: %s.",
                                                      reasons[state]));
    if (is_whole && network_change_is_any(injected->asked) && warnings->len == 0 &&
        injected->ranks[INJECTION_ACTIVE] == 0)
        g_ptr_array_add(warnings,
                        g_strdup("Nothing was slowed: no process called MPI_Init of Open MPI or MPICH under sonde."));
    g_autoptr(GString) list = g_string_new(NULL);
    for (enum unslowed what = 0; what < UNSLOWED_COUNT; what++)
        if (injected->unslowed & 1U << what)
            g_string_append_printf(list, ", %s", unslowed_names[what].words);
    if (list->len > 0)
        g_ptr_array_add(warnings, g_strdup_printf("The program used what sonde can't slow: %s.", list->str + 2));
    g_ptr_array_add(warnings, NULL);
    return (char **)g_ptr_array_free(warnings, FALSE);
}
