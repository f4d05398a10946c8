#include "analysis/fold.h"

#include <fnmatch.h>
#include <math.h>
#include <string.h>

#define PATTERN_ALL "all"

/* Rounding in a sum of a thread's paths. */
#define ROUNDING_SHARE 1e-9

/* What is known of a function's module and group. */
enum verdict {
    VERDICT_PENDING,
    VERDICT_NAMED,
    VERDICT_NOT_NAMED
};

struct fold {
    const char *const *patterns;
    bool *has_matched;
    bool folds_all;
    struct tally verdicts;    /* enum verdict, by the pair of module and group */
    struct tally own_modules; /* bool, by module, for those that an executable has called */
};

/* Where a node of the tree has gone. */
struct place {
    uint32_t node;
    bool is_in_library; /* `node` is an entry */
    bool is_startup;    /* nothing but the C library is on its path */
};

struct fold *fold_new(const char *const *patterns)
{
    struct fold *fold = g_new(struct fold, 1);
    *fold = (struct fold){
        .patterns = patterns,
        .has_matched = g_new0(bool, g_strv_length((char **)patterns)),
        .folds_all = g_strv_contains(patterns, PATTERN_ALL),
        .verdicts = TALLY_OF(enum verdict),
        .own_modules = TALLY_OF(bool),
    };
    return fold;
}

void fold_free(struct fold *fold)
{
    if (!fold)
        return;
    tally_clear(&fold->verdicts);
    tally_clear(&fold->own_modules);
    g_free(fold->has_matched);
    g_free(fold);
}

bool fold_has_matched(const struct fold *fold, size_t index)
{
    return fold->has_matched[index] || strcmp(fold->patterns[index], PATTERN_ALL) == 0;
}

void fold_note_match(struct fold *fold, size_t index)
{
    fold->has_matched[index] = true;
}

/* A library may be named without its version: `libblas` matches libblas.so.3. */
static bool pattern_matches(const char *pattern, const char *module, const char *group)
{
    if (pattern[0] == '@')
        return *group && strcmp(pattern + 1, group) == 0;
    size_t length = strlen(pattern);
    return fnmatch(pattern, module, 0) == 0 || (strncmp(module, pattern, length) == 0 && module[length] == '.');
}

static bool is_named(struct fold *fold, const struct catalog *catalog, const struct function *function)
{
    enum verdict *verdict = tally_get(&fold->verdicts, tally_pair(function->module, function->group));
    if (*verdict != VERDICT_PENDING)
        return *verdict == VERDICT_NAMED;
    *verdict = VERDICT_NOT_NAMED;
    const struct module *module = catalog_module(catalog, function->module);
    const char *group = catalog->groups->pdata[function->group != GROUP_NONE ? function->group : module->home_group];
    for (size_t i = 0; fold->patterns[i]; i++) {
        if (pattern_matches(fold->patterns[i], module->name, group)) {
            fold->has_matched[i] = true;
            *verdict = VERDICT_NAMED;
        }
    }
    return *verdict == VERDICT_NAMED;
}

/* Many programs are a thin executable around a library of their own, as lmp is around liblammps. */
static void find_own_modules(struct fold *fold, const struct estimate *estimate)
{
    const struct catalog *catalog = estimate->recording->catalog;
    for (uint32_t at = 1; at < estimate->tree.count; at++) {
        uint32_t caller = estimate->tree.nodes[at].parent;
        if (caller == TREE_ROOT ||
            !catalog_module_of(catalog, estimate_usage_at(estimate, caller)->function)->is_executable)
            continue;
        uint32_t index = catalog_function(catalog, estimate_usage_at(estimate, at)->function)->module;
        if (!tally_find(&fold->own_modules, index))
            *(bool *)tally_get(&fold->own_modules, index) = !catalog_module(catalog, index)->is_runtime;
    }
}

static bool is_own(const struct fold *fold, const struct catalog *catalog, uint32_t index)
{
    const struct module *module = catalog_module(catalog, index);
    const bool *is_called = tally_find(&fold->own_modules, index);
    return module->is_executable || (is_called && *is_called && !module->has_group);
}

/* Compacts the tree: a node that stays moves to the index `kept`. */
static void fold_tree(struct fold *fold, struct estimate *estimate, bool *has_gained)
{
    const struct catalog *catalog = estimate->recording->catalog;
    struct tree *tree = &estimate->tree;
    g_autofree struct place *places = g_new(struct place, tree->count);
    places[TREE_ROOT] = (struct place){.node = TREE_ROOT, .is_startup = true};
    uint32_t kept = 1;
    for (uint32_t at = 1; at < tree->count; at++) {
        struct tree_node node = tree->nodes[at];
        struct place above = places[node.parent];
        const struct function *function = catalog_function(catalog, estimate_usage(estimate, node.function)->function);
        bool named = is_named(fold, catalog, function), own = is_own(fold, catalog, function->module);
        if (above.is_in_library && (named || !own)) {
            tree->nodes[above.node].self_ns += node.self_ns;
            has_gained[tree->nodes[above.node].function] = true;
            places[at] = above;
            continue;
        }
        bool is_startup = above.is_startup && catalog_module(catalog, function->module)->is_startup;
        places[at] = (struct place){kept, !is_startup && (named || (fold->folds_all && !own)), is_startup};
        node.parent = above.node;
        tree->nodes[kept++] = node;
    }
    tree->count = kept;
}

static void settle_entry(struct usage *usage, bool has_unknown_context)
{
    bool has_callbacks = fabs(usage->total_ns - usage->self_ns) > ROUNDING_SHARE * usage->total_ns;
    usage->self_is_exact = usage->is_all_timed && !has_callbacks && !has_unknown_context;
    if (!has_callbacks)
        usage->self_margin = (struct margin){0};
    margin_add(&usage->self_margin, &usage->total_margin);
    if (!usage->is_all_timed)
        margin_add_bias(&usage->self_margin, usage->self_ns, usage->total_ns);
}

void fold_apply(struct fold *fold, struct estimate *estimate)
{
    struct tree *tree = &estimate->tree;
    g_autofree bool *has_gained = g_new0(bool, estimate->usages->len + 1);
    for (uint32_t at = 1; at < tree->count; at++) {
        estimate_usage_at(estimate, at)->is_folded = true;
        estimate_usage_at(estimate, at)->self_ns = 0;
    }
    find_own_modules(fold, estimate);
    fold_tree(fold, estimate, has_gained);
    tree_sum(tree);
    for (uint32_t at = 1; at < tree->count; at++) {
        estimate_usage_at(estimate, at)->is_folded = false;
        estimate_usage_at(estimate, at)->self_ns += tree->nodes[at].self_ns;
    }
    for (guint i = 0; i < estimate->usages->len; i++) {
        struct usage *usage = estimate_usage(estimate, i);
        usage->self_ns = fmin(usage->self_ns, usage->total_ns);
        if (has_gained[i])
            settle_entry(usage, estimate->has_unknown_context);
    }
}
