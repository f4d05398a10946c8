#include "monitor/unwinders.h"

static void admit(struct unwinders *unwinders, enum image_unwinder kind, const char *name)
{
    if (kind != UNWINDER_NONE && unwinders->holders[kind] == NULL)
        unwinders->holders[kind] = name;
}

void unwinders_add(struct unwinders *unwinders, struct unwinder_source source)
{
    admit(unwinders, source.hidden, source.name);
    unwinders->hides_nongnu |= source.hidden == UNWINDER_NONGNU;
    if (unwinders->shared == UNWINDER_NONE) {
        unwinders->shared = source.exported;
        unwinders->shared_is_global = source.is_at_start;
        admit(unwinders, source.exported, source.name);
    } else if (source.exported == UNWINDER_LLVM && !(source.is_library && unwinders->shared_is_global)) {
        admit(unwinders, source.exported, source.name);
    }
}

/* One that is not known is most often libgcc's, from -static-libgcc. */
static const char *holder_like_libgcc(const struct unwinders *unwinders)
{
    return unwinders->holders[UNWINDER_GCC] ?: unwinders->holders[UNWINDER_UNKNOWN];
}

static const char *holder_of_other(const struct unwinders *unwinders)
{
    return unwinders->holders[UNWINDER_LLVM] ?: unwinders->holders[UNWINDER_NONGNU];
}

char *unwinders_objection(const struct unwinders *unwinders, bool thunks_suit_llvm)
{
    const char *const *holders = unwinders->holders;
    /* To resume a frame, it overwrites the place of its return address, which a thunk shares with other calls. */
    if (holders[UNWINDER_NONGNU] != NULL && (unwinders->throws || unwinders->hides_nongnu))
        return g_strdup_printf("its exceptions go through the nongnu libunwind, in %s. Linking libgcc_s before "
                               "libunwind avoids that",
                               holders[UNWINDER_NONGNU]);
    if (holders[UNWINDER_LLVM] != NULL && !thunks_suit_llvm)
        return g_strdup_printf("on this processor LLVM's libunwind, in %s, can't pass a timed call. Linking libgcc_s "
                               "before libunwind avoids that",
                               holders[UNWINDER_LLVM]);
    if (holders[UNWINDER_UNKNOWN] != NULL && !thunks_suit_llvm)
        return g_strdup_printf("%s may have an unwinder of its own, and on this processor only libgcc's can pass a "
                               "timed call. With its symbols, sonde could tell which it is",
                               holders[UNWINDER_UNKNOWN]);
    /* Where thunks suit both, they do so by two rules, of which a process has one. */
    if (holder_like_libgcc(unwinders) != NULL && holder_of_other(unwinders) != NULL && thunks_suit_llvm)
        return g_strdup_printf("%s and %s have different unwinders, and a timed call can suit only one",
                               holder_like_libgcc(unwinders), holder_of_other(unwinders));
    return NULL;
}

bool unwinders_want_libgcc_rule(const struct unwinders *unwinders)
{
    return holder_like_libgcc(unwinders) != NULL || holder_of_other(unwinders) == NULL;
}
