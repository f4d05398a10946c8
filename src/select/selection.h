/*
 * Which functions a run probes: the user's patterns over the defaults, turned into a patch order per module.
 * Any thread may use a selection, several at once.
 */
#ifndef SONDE_SELECT_SELECTION_H
#define SONDE_SELECT_SELECTION_H

#include "plan/image.h"
#include "select/groups.h"

/* The lists of patterns end in NULL, and may be NULL. */
struct selection_patterns {
    char **functions; /* only these; none means everything that is safe */
    char **also;      /* these too, on top of the above */
    char **exclude;   /* never these */
    gboolean skips_wrappers;
    gboolean tunes;
};

/*
 * Replaces each of ARGUMENTS that names a file of patterns by the patterns in it, so that the result means the same
 * on every host. Returns NULL and says why for a file that can't be read. Free it with g_strfreev().
 */
char **selection_expand_files(char *const *arguments, GError **error);

struct selection;

/* GROUPS must outlive it. Returns NULL and says why for a malformed pattern or an unknown group. */
struct selection *selection_new(const struct selection_patterns *patterns, const struct groups *groups, GError **error);
void selection_free(struct selection *selection);

/* Whether the program at PATH is a shell, launcher or wrapper (env, time, numactl) that stays out of the profile. */
bool selection_is_launcher(const char *path);

/* What a module is to sonde, judged by its file name alone. */
enum module_class {
    MODULE_ORDINARY,  /* probed */
    MODULE_C_LIBRARY, /* hooked; probed only where a pattern asks for it by library, group or exact name */
    MODULE_MPI,       /* probed at its public entries only; what it alone loads is MODULE_INTERNAL */
    MODULE_INTERNAL,  /* MPI's internals, allocators, drivers: probed only where a pattern names the library */
    MODULE_FORBIDDEN, /* the loader, the vDSO, unwinders, sanitizers, JIT runtimes, the agent: never probed */
};

enum module_class selection_module_class(const char *library);

/* Whether selection_order() could patch anything in such a module; if not, it need not even be planned. */
bool selection_touches(const struct selection *selection, const char *library, enum module_class kind);

struct module_order {
    GBytes *order;       /* a struct order with all that follows it */
    uint32_t *functions; /* for each site, the index of its function in the image */
    uint32_t *guarded;   /* likewise for each guard */
    uint32_t guard_count;
    uint32_t site_count;
    uint32_t refused_count; /* functions that were selected but can't be patched */
    uint32_t unwrapped;     /* a function that communicates and can't be patched, or IMAGE_NO_FUNCTION */
    uint64_t charm_symbols; /* see charm_wraps_add() */
    uint64_t page_bytes;    /* the text that patching makes private */
};

/*
 * The order for IMAGE, loaded under the file name LIBRARY. It holds the hooks whatever the patterns say, and nothing
 * else if HOOKS_ONLY. It may have no sites.
 */
struct module_order *selection_order(struct selection *selection, const struct image *image, const char *library,
                                     enum module_class kind, bool hooks_only);
void module_order_free(struct module_order *order);

/* The patterns that have matched no patchable function in any order so far. Free it with g_strfreev(). */
char **selection_unmatched(struct selection *selection);

#endif
