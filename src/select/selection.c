#include "select/selection.h"

#include "select/charm_wraps.h"
#include "select/gpu_wraps.h"
#include "select/openblas.h"
#include "select/openmp_wraps.h"
#include "select/order_builder.h"
#include "select/pattern.h"
#include "select/tuning_wraps.h"
#include "select/wraps.h"
#include "shm/mpi_rules.h"

#include <fnmatch.h>
#include <string.h>

struct selection {
    const struct groups *groups;
    bool has_defaults; /* everything that is safe is selected, besides `includes` */
    bool skips_wrappers, tunes;
    GPtrArray *includes, *excludes;
    char *openblas_coretype;
};

/* A selection as it applies to one module. */
struct module_choice {
    const struct selection *selection;
    const struct image *image;
    const char *library;
    enum module_class kind;
    GPtrArray *includes, *excludes; /* the patterns that reach it */
    bool *is_foreign_kernel;        /* by function, or NULL */
};

static const struct {
    const char *symbol;
    enum module_class kind;
    enum site_hook hook;
} hooks[] = {
    {"_exit", MODULE_C_LIBRARY, HOOK_EXIT},
    {"execve", MODULE_C_LIBRARY, HOOK_EXEC},
    {"backtrace", MODULE_C_LIBRARY, HOOK_BACKTRACE},
    {"longjmp", MODULE_C_LIBRARY, HOOK_LONGJMP},
    {"__longjmp_chk", MODULE_C_LIBRARY, HOOK_LONGJMP},
    {"vfork", MODULE_C_LIBRARY, HOOK_VFORK},
    {"prctl", MODULE_C_LIBRARY, HOOK_PRCTL},
    {"syscall", MODULE_C_LIBRARY, HOOK_SYSCALL},
    {"dlopen", MODULE_C_LIBRARY, HOOK_CALLER},
    {"dlmopen", MODULE_C_LIBRARY, HOOK_CALLER},
    {"dlsym", MODULE_C_LIBRARY, HOOK_CALLER},
    {"dlvsym", MODULE_C_LIBRARY, HOOK_CALLER},
    {"__cxa_begin_catch", MODULE_ORDINARY, HOOK_CATCH},
    {"_Unwind_Find_FDE", MODULE_FORBIDDEN, HOOK_FIND_RULE},
};

/* Functions of the C library that return twice or elsewhere, switch stacks, or act on who called them. */
static const char *const untouchable[] = {
    "*setjmp*",          "*longjmp*",         "*vfork", "*clone", "*clone3",    "*[gs]etcontext", "*makecontext",
    "*swapcontext",      "*sigreturn",        "dl*",    "_dl_*",  "__libc_dl*", "*mcount*",       "__fentry__",
    "__libc_start_main", "__pthread_unwind*", NULL,
};

static const char *const mpi_entries[] = {"MPI_*", "MPIX_*", "PMPI_*", "mpi_*", "shmem_*", "shmemx_*", NULL};

/* The Fortran module of include/sonde, as gfortran, Intel's compilers and flang name its procedures. */
static const char *const region_api_prefixes[] = {"__sonde_MOD_sonde_", "sonde_mp_sonde_", "_QMsondePsonde_"};

static bool add_patterns(GPtrArray *patterns, char *const *texts, const struct groups *groups, GError **error)
{
    for (; texts && *texts; texts++) {
        struct pattern *pattern = pattern_new(*texts, groups, error);
        if (!pattern)
            return false;
        g_ptr_array_add(patterns, pattern);
    }
    return true;
}

struct selection *selection_new(const struct selection_patterns *patterns, const struct groups *groups, GError **error)
{
    struct selection *selection = g_new0(struct selection, 1);
    selection->groups = groups;
    selection->has_defaults = !patterns->functions || !patterns->functions[0];
    selection->skips_wrappers = patterns->skips_wrappers;
    selection->tunes = patterns->tunes;
    selection->includes = g_ptr_array_new_with_free_func((GDestroyNotify)pattern_free);
    selection->excludes = g_ptr_array_new_with_free_func((GDestroyNotify)pattern_free);
    selection->openblas_coretype = g_strdup(g_getenv("OPENBLAS_CORETYPE"));
    if (add_patterns(selection->includes, patterns->functions, groups, error) &&
        add_patterns(selection->includes, patterns->also, groups, error) &&
        add_patterns(selection->excludes, patterns->exclude, groups, error))
        return selection;
    selection_free(selection);
    return NULL;
}

void selection_free(struct selection *selection)
{
    if (!selection)
        return;
    g_ptr_array_unref(selection->includes);
    g_ptr_array_unref(selection->excludes);
    g_free(selection->openblas_coretype);
    g_free(selection);
}

/* Whether PATTERN is explicit enough to select functions of such a module. */
static bool pattern_reaches(const struct pattern *pattern, const char *library, enum module_class kind)
{
    if (!pattern_covers_library(pattern, library))
        return false;
    switch (kind) {
    case MODULE_ORDINARY:
    case MODULE_MPI:
        return true;
    case MODULE_C_LIBRARY:
        return pattern->library || !pattern->glob;
    case MODULE_INTERNAL:
        return pattern->library != NULL;
    case MODULE_FORBIDDEN:
        break;
    }
    return false;
}

static GPtrArray *patterns_that_reach(const GPtrArray *patterns, const char *library, enum module_class kind)
{
    GPtrArray *reaching = g_ptr_array_new();
    for (unsigned i = 0; i < patterns->len; i++) {
        if (pattern_reaches(patterns->pdata[i], library, kind))
            g_ptr_array_add(reaching, patterns->pdata[i]);
    }
    return reaching;
}

static bool is_probed_by_default(const struct selection *selection, enum module_class kind)
{
    return selection->has_defaults && (kind == MODULE_ORDINARY || kind == MODULE_MPI);
}

bool selection_touches(const struct selection *selection, const char *library, enum module_class kind)
{
    if (selection->tunes && tuning_loads_late(library))
        return false;
    bool may_have_hooks = kind == MODULE_ORDINARY || kind == MODULE_C_LIBRARY;
    if (may_have_hooks || ((kind == MODULE_MPI || gpu_wraps_reach(library)) && !selection->skips_wrappers) ||
        is_probed_by_default(selection, kind))
        return true;
    g_autoptr(GPtrArray) includes = patterns_that_reach(selection->includes, library, kind);
    return includes->len > 0;
}

static bool has_name_among(const struct candidate *candidate, const char *const *globs)
{
    for (unsigned alias = 0; alias < candidate->function->name_count; alias++) {
        const char *symbol = image_function_name(candidate->image, candidate->index, alias);
        for (const char *const *glob = globs; *glob; glob++) {
            if ((**glob == '*' || **glob == *symbol) && fnmatch(*glob, symbol, 0) == 0)
                return true;
        }
    }
    return false;
}

/* What no pattern overrides. The C library's own helpers are out because, unnamed, they can't be told from longjmp. */
static bool may_be_probed(const struct candidate *candidate, enum module_class kind)
{
    bool is_exported = candidate->function->flags & FUNCTION_EXPORTED;
    if (kind == MODULE_C_LIBRARY)
        return is_exported && !has_name_among(candidate, untouchable);
    if (kind == MODULE_MPI)
        return is_exported && has_name_among(candidate, mpi_entries);
    return true;
}

/* Tries no more patterns than it takes to know the answer, which IS_KNOWN may be already, and which have matched. */
static bool any_matches(const struct module_choice *choice, const GPtrArray *patterns, struct candidate *candidate,
                        bool is_known)
{
    for (unsigned i = 0; i < patterns->len; i++) {
        struct pattern *pattern = patterns->pdata[i];
        if ((is_known && g_atomic_int_get(&pattern->has_matched)) ||
            !pattern_matches(pattern, choice->selection->groups, candidate))
            continue;
        if (!may_be_probed(candidate, choice->kind))
            return false;
        if (candidate->function->refusal == REFUSAL_NONE)
            g_atomic_int_set(&pattern->has_matched, true);
        is_known = true;
    }
    return is_known;
}

static bool is_selected(const struct module_choice *choice, struct candidate *candidate)
{
    bool by_default = is_probed_by_default(choice->selection, choice->kind) &&
                      !(choice->is_foreign_kernel && choice->is_foreign_kernel[candidate->index]) &&
                      may_be_probed(candidate, choice->kind);
    if (choice->includes->len == 0 && choice->excludes->len == 0)
        return by_default;
    bool is_included = any_matches(choice, choice->includes, candidate, by_default);
    bool is_excluded = any_matches(choice, choice->excludes, candidate, !is_included);
    candidate_clear(candidate);
    return is_included && !is_excluded;
}

/* What a function's names say about it. */
struct known_as {
    enum site_hook hook; /* HOOK_COUNT if it is none */
    bool is_region_api;
};

/* This runs for every name of every function, and comparing two bytes first settles nearly all. */
static bool begins_alike(const char *name, const char *symbol)
{
    return name[0] == symbol[0] && name[1] == symbol[1];
}

static struct known_as recognise(const struct module_choice *choice, const struct candidate *candidate)
{
    struct known_as known = {.hook = HOOK_COUNT};
    for (unsigned alias = 0; alias < candidate->function->name_count; alias++) {
        const char *symbol = image_function_name(choice->image, candidate->index, alias);
        for (size_t i = 0; i < G_N_ELEMENTS(hooks); i++) {
            const char *name = hooks[i].symbol;
            if (hooks[i].kind == choice->kind && begins_alike(name, symbol) && strcmp(name, symbol) == 0)
                known.hook = hooks[i].hook;
        }
        for (size_t i = 0; i < G_N_ELEMENTS(region_api_prefixes); i++) {
            const char *prefix = region_api_prefixes[i];
            known.is_region_api |= begins_alike(prefix, symbol) && g_str_has_prefix(symbol, prefix);
        }
    }
    return known;
}

static const struct shape_rule *find_shape(const struct module_choice *choice, const struct candidate *candidate)
{
    const struct shape_rule *shape = NULL;
    for (unsigned alias = 0; !shape && alias < candidate->function->name_count; alias++)
        shape =
            groups_shape_rule(choice->selection->groups, image_function_name(choice->image, candidate->index, alias));
    return shape;
}

/* Returns how many of the selected functions can't be patched. */
static uint32_t add_sites(const struct module_choice *choice, bool hooks_only, struct order_builder *builder)
{
    uint32_t count, refused_count = 0;
    const struct image_function *functions = image_functions(choice->image, &count);
    for (uint32_t i = 0; i < count; i++) {
        if (functions[i].flags & FUNCTION_FRAGMENT || functions[i].refusal == REFUSAL_NOT_AN_ENTRY)
            continue;
        struct candidate candidate = {choice->image, choice->library, i, &functions[i], NULL};
        struct known_as known = recognise(choice, &candidate);
        if ((known.hook == HOOK_PRCTL || known.hook == HOOK_SYSCALL) && hooks_only) /* a launcher exits in silence */
            continue;
        bool is_patchable = functions[i].refusal == REFUSAL_NONE;
        if (known.hook != HOOK_COUNT) {
            if (is_patchable)
                order_builder_add_hook(builder, i, known.hook);
            continue;
        }
        /* Charm++'s wrappers have figures of their own, and at a fine grain no time to spare for a probe. */
        const struct wrap_rule *rule = order_builder_rule_at(builder, functions[i].start);
        bool is_charm = rule != NULL && rule->module == WRAP_CHARM && rule->action != SYMBOL_MIGRATE_THREAD &&
                        (!rule->is_only_service || rule->action >= SYMBOL_STILL_IDLE);
        if (hooks_only || known.is_region_api || is_charm || !is_selected(choice, &candidate)) {
            if (is_patchable && order_builder_wrap_at(builder, functions[i].start) != NULL)
                order_builder_add_unseen(builder, i);
            continue;
        }
        if (!is_patchable)
            refused_count++;
        else if (functions[i].flags & FUNCTION_USES_RETURN_ADDRESS)
            order_builder_add_counter(builder, i);
        else
            order_builder_add_probe(builder, i, find_shape(choice, &candidate));
    }
    return refused_count;
}

static uint32_t find_unwrapped(const struct image *image, const GArray *wraps)
{
    uint32_t count;
    const struct image_function *functions = image_functions(image, &count);
    for (guint i = 0; wraps != NULL && i < wraps->len; i++) {
        const struct wrap_rule *rule = &g_array_index(wraps, struct wrap_rule, i);
        uint32_t function = image_function_at(image, rule->entry);
        bool matters = rule->module == WRAP_MPI ? rule->action > ACTION_BINDING : !rule->is_only_service;
        if (functions[function].refusal != REFUSAL_NONE && matters)
            return function;
    }
    return IMAGE_NO_FUNCTION;
}

static int compare_entries(const void *a, const void *b)
{
    uint32_t first = ((const struct wrap_rule *)a)->entry, second = ((const struct wrap_rule *)b)->entry;
    return (first > second) - (first < second);
}

/* An MPI that is linked into Charm++ is only its network layer. */
static uint64_t add_other_wraps(GArray *wraps, const struct image *image)
{
    guint mpi_count = wraps->len;
    uint64_t charm_symbols = charm_wraps_add(wraps, image);
    if (charm_wraps_are_runtime(charm_symbols) && mpi_count > 0)
        g_array_remove_range(wraps, 0, mpi_count);
    openmp_wraps_add(wraps, image);
    return charm_symbols;
}

struct module_order *selection_order(struct selection *selection, const struct image *image, const char *library,
                                     enum module_class kind, bool hooks_only)
{
    g_autoptr(GArray) wraps = hooks_only || selection->skips_wrappers ? NULL : wraps_find(image, kind);
    uint64_t charm_symbols = wraps != NULL && kind == MODULE_ORDINARY ? add_other_wraps(wraps, image) : 0;
    if (wraps != NULL && (kind == MODULE_ORDINARY || gpu_wraps_reach(library)))
        gpu_wraps_add(wraps, image);
    if (wraps != NULL && kind == MODULE_ORDINARY && selection->tunes)
        tuning_wraps_add(wraps, image, library);
    if (wraps != NULL)
        g_array_sort(wraps, compare_entries);
    struct order_builder *builder = order_builder_new(image, wraps);
    /* A launcher has no timed frames for an exception to leave, so it needs only the C library's hooks. */
    if (hooks_only && kind != MODULE_C_LIBRARY)
        return order_builder_finish(builder);
    if (kind == MODULE_FORBIDDEN && image_facts(image)->unwinder != UNWINDER_GCC)
        return order_builder_finish(builder);

    g_autoptr(GPtrArray) includes = patterns_that_reach(selection->includes, library, kind);
    /* To exclude, a pattern need not be explicit, so it reaches as far as in an ordinary module. */
    g_autoptr(GPtrArray) excludes = patterns_that_reach(selection->excludes, library, MODULE_ORDINARY);
    g_autofree bool *is_foreign_kernel = selection->has_defaults && kind == MODULE_ORDINARY
                                             ? openblas_find_foreign(image, selection->openblas_coretype)
                                             : NULL;
    const struct module_choice choice = {selection, image, library, kind, includes, excludes, is_foreign_kernel};
    uint32_t refused_count = add_sites(&choice, hooks_only || kind == MODULE_FORBIDDEN, builder);

    struct module_order *order = order_builder_finish(builder);
    order->refused_count = refused_count;
    order->charm_symbols = charm_symbols;
    order->unwrapped = find_unwrapped(image, wraps);
    return order;
}

static void append_unmatched(GPtrArray *texts, const GPtrArray *patterns)
{
    for (unsigned i = 0; i < patterns->len; i++) {
        struct pattern *pattern = patterns->pdata[i];
        if (!g_atomic_int_get(&pattern->has_matched))
            g_ptr_array_add(texts, g_strdup(pattern->text));
    }
}

char **selection_unmatched(struct selection *selection)
{
    GPtrArray *texts = g_ptr_array_new();
    append_unmatched(texts, selection->includes);
    append_unmatched(texts, selection->excludes);
    g_ptr_array_add(texts, NULL);
    return (char **)g_ptr_array_free(texts, false);
}
