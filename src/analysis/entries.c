#include "analysis/entries.h"

#define SEVERAL UINT32_MAX

/* Only entries with untimed calls count here: a timed call is on the path of everything below it. */
struct entries {
    const struct catalog *catalog;
    struct tally calls;      /* char, by the pair of a caller and an entry */
    struct tally called_by;  /* uint32_t, by the pair of a caller and a library's group: the entry, or SEVERAL */
    struct tally seen_under; /* uint32_t, by the internal function right below an entry: likewise */
};

static uint32_t home_of(const struct catalog *catalog, uint32_t function)
{
    return catalog_module_of(catalog, function)->home_group;
}

static bool is_internal(const struct catalog *catalog, uint32_t function)
{
    return home_of(catalog, function) != GROUP_NONE && catalog_function(catalog, function)->group == GROUP_NONE;
}

static void note(struct tally *table, uint64_t key, uint32_t entry)
{
    uint32_t *known = tally_get(table, key);
    *known = *known == 0 || *known == entry ? entry : SEVERAL;
}

static uint32_t look_up(const struct tally *table, uint64_t key)
{
    const uint32_t *known = tally_find(table, key);
    return known ? *known : 0;
}

static void learn_path(struct entries *entries, const struct estimate *estimate, uint32_t path)
{
    const struct catalog *catalog = entries->catalog;
    const struct path *paths = (const struct path *)estimate->recording->paths->data;
    uint32_t outermost = PATH_ROOT, next = PATH_ROOT;
    for (uint32_t at = path; at != PATH_ROOT && home_of(catalog, paths[at].function) != GROUP_NONE;
         at = paths[at].parent) {
        next = outermost;
        outermost = at;
    }
    if (outermost == PATH_ROOT || paths[outermost].parent == PATH_ROOT)
        return;
    uint32_t entry = paths[outermost].function, caller = paths[paths[outermost].parent].function;
    const struct usage *usage = estimate_find_usage(estimate, outermost);
    if (is_internal(catalog, entry) || (usage && (usage->is_all_timed || usage->is_leaf)))
        return;
    tally_index(&entries->calls, tally_pair(caller, entry));
    note(&entries->called_by, tally_pair(caller, home_of(catalog, entry)), entry);
    if (next != PATH_ROOT && home_of(catalog, paths[next].function) == home_of(catalog, entry))
        note(&entries->seen_under, paths[next].function, entry);
}

struct entries *entries_new(const struct estimate *estimate, const struct activity *activity)
{
    const GArray *modules = estimate->recording->catalog->modules;
    bool has_libraries = false;
    for (guint i = 0; i < modules->len; i++)
        has_libraries |= g_array_index(modules, struct module, i).home_group != GROUP_NONE;
    if (!has_libraries)
        return NULL;
    struct entries *entries = g_new(struct entries, 1);
    *entries = (struct entries){estimate->recording->catalog, TALLY_OF(char), TALLY_OF(uint32_t), TALLY_OF(uint32_t)};
    for (const struct sheaf *sheaf = NULL; (sheaf = pile_next(&activity->times, sheaf));)
        for (uint32_t i = 0; i < sheaf->count; i++)
            learn_path(entries, estimate, sheaf->keys[i]);
    for (uint32_t i = 0; i < activity->samples.count; i++)
        learn_path(entries, estimate, (uint32_t)activity->samples.keys[i]);
    if (entries->calls.count == 0)
        g_clear_pointer(&entries, entries_free);
    return entries;
}

void entries_free(struct entries *entries)
{
    if (!entries)
        return;
    tally_clear(&entries->calls);
    tally_clear(&entries->called_by);
    tally_clear(&entries->seen_under);
    g_free(entries);
}

uint32_t entries_find_missing(const struct entries *entries, uint32_t caller, uint32_t callee)
{
    if (!entries || !is_internal(entries->catalog, callee) || home_of(entries->catalog, caller) != GROUP_NONE)
        return 0;
    uint32_t above = look_up(&entries->seen_under, callee);
    uint32_t called = look_up(&entries->called_by, tally_pair(caller, home_of(entries->catalog, callee)));
    /* A function with a name needs no entry, since the program may call it by itself. */
    bool needs_entry = !*catalog_function(entries->catalog, callee)->symbol;
    if (above != 0 && above != SEVERAL)
        return tally_find(&entries->calls, tally_pair(caller, above)) || (needs_entry && called == 0) ? above : 0;
    return called != SEVERAL && (needs_entry || above != 0) ? called : 0;
}
