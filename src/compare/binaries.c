/* The programs and libraries of two sides: which stand for each other, and how much of the change is in each. */
#include "compare/comparison.h"

#include <math.h>
#include <string.h>

enum {
    BUILD_DIGITS = 12,
    WEIGHT_BLAMED = 100, /* and its share in percent */
    WEIGHT_PROGRAM = 68,
    WEIGHT_USED = 32,
    WEIGHT_UNUSED = 14,
};

#define BLAMED_SHARE 0.25

/* Its texts are interned. */
struct binary_file {
    const char *name, *path, *build_id, *compiler;
    bool is_program;
    struct binary_file *partner; /* on the other side */
    bool is_told;                /* as a part of another's difference */
};

struct matching {
    const struct comparison *comparison;
    GHashTable *files[SIDE_COUNT]; /* by name */
};

static const char *fact_of(const struct side *side, const char *kind, const char *name, const char *what)
{
    g_autofree char *key = g_strjoin(".", kind, name, what, NULL);
    return side_fact(side, key);
}

const char *side_build_id(const struct side *side, const char *name)
{
    return fact_of(side, "library", name, "build_id") ?: fact_of(side, "program", name, "build_id");
}

static GHashTable *files_of(const struct side *side)
{
    GHashTable *files = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    g_autoptr(GList) keys = g_hash_table_get_keys(side->facts);
    for (const GList *at = keys; at; at = at->next) {
        const char *key = at->data, *kind = g_str_has_prefix(key, "program.") ? "program" : "library";
        size_t length = strlen(key), around = strlen("library.") + strlen(".path");
        if (!g_str_has_prefix(key, kind) || !g_str_has_suffix(key, ".path") || length <= around)
            continue;
        g_autofree char *name = g_strndup(key + strlen("library."), length - around);
        struct binary_file *file = g_new(struct binary_file, 1);
        *file = (struct binary_file){g_intern_string(name), side_fact(side, key), fact_of(side, kind, name, "build_id"),
                                     fact_of(side, kind, name, "compiler"), .is_program = kind[0] == 'p'};
        g_hash_table_insert(files, (char *)file->name, file);
    }
    return files;
}

static struct binary_file *file_named(const struct matching *matching, int side, const char *name)
{
    return g_hash_table_lookup(matching->files[side], name);
}

static void pair_if_free(struct binary_file *a, struct binary_file *b)
{
    if (a && b && !a->partner && !b->partner && a->is_program == b->is_program)
        a->partner = b, b->partner = a;
}

static bool have_same_name(const struct binary_file *a, const struct binary_file *b)
{
    return a->name == b->name;
}

static bool have_same_build(const struct binary_file *a, const struct binary_file *b)
{
    return a->build_id && a->build_id == b->build_id;
}

/* libfoo.so.1 and libfoo.so.2 */
static bool have_same_stem(const struct binary_file *a, const struct binary_file *b)
{
    const char *suffix = strstr(a->name, ".so");
    return suffix && strncmp(a->name, b->name, (size_t)(suffix - a->name) + strlen(".so")) == 0;
}

static bool are_programs(const struct binary_file *a, const struct binary_file *b)
{
    return a->is_program && b->is_program;
}

static int by_file_name(const void *a, const void *b)
{
    return strcmp(((const struct binary_file *)a)->name, ((const struct binary_file *)b)->name);
}

static GList *sorted_files(const struct matching *matching, int side)
{
    return g_list_sort(g_hash_table_get_values(matching->files[side]), by_file_name);
}

static void pair_by(const struct matching *matching,
                    bool (*fit)(const struct binary_file *, const struct binary_file *))
{
    g_autoptr(GList) of_a = sorted_files(matching, SIDE_A), of_b = sorted_files(matching, SIDE_B);
    for (const GList *a = of_a; a; a = a->next)
        for (const GList *b = of_b; b && !((struct binary_file *)a->data)->partner; b = b->next)
            if (fit(a->data, b->data))
                pair_if_free(a->data, b->data);
}

/* Those that supply the same function stand for each other, whatever they are called. */
static void pair_by_functions(const struct matching *matching)
{
    for (guint i = 0; i < matching->comparison->contrasts->len; i++) {
        const struct account *sides = contrast_at(matching->comparison, i)->sides;
        pair_if_free(file_named(matching, SIDE_A, sides[SIDE_A].module),
                     file_named(matching, SIDE_B, sides[SIDE_B].module));
        pair_if_free(file_named(matching, SIDE_A, sides[SIDE_A].engine),
                     file_named(matching, SIDE_B, sides[SIDE_B].engine));
    }
}

static bool is_same_file(const struct binary_file *a, const struct binary_file *b)
{
    return a && b && (a->build_id || b->build_id ? have_same_build(a, b) : a->path == b->path);
}

static double module_elapsed_s(const struct side *side, const struct binary_file *file)
{
    double sum_ns = 0;
    for (guint i = 0; file && i < side->digests->len; i++) {
        const double *time_ns = g_hash_table_lookup(side_digest(side, i)->module_ns, file->name);
        sum_ns += time_ns ? *time_ns : 0;
    }
    return sum_ns / 1e9 / side->digests->len / scale_units(side->scale);
}

static bool runs_in(const struct account *account, const struct binary_file *file)
{
    return file && (account->module == file->name || account->engine == file->name);
}

/* Its functions' share; or that of its code, which for a run-time library is charged to the callers. */
static void weigh(const struct comparison *comparison, struct binary_file *const *files, struct difference *difference)
{
    bool is_program = (files[SIDE_A] ?: files[SIDE_B])->is_program;
    double share = 0, own_s[SIDE_COUNT];
    for (guint i = 0; i < comparison->contrasts->len; i++) {
        const struct contrast *contrast = contrast_at(comparison, i);
        if (contrast->kind != CHARGE_FUNCTION || isnan(contrast->share) ||
            (!runs_in(&contrast->sides[SIDE_A], files[SIDE_A]) && !runs_in(&contrast->sides[SIDE_B], files[SIDE_B])))
            continue;
        share += contrast->share;
        if (contrast->is_likely && contrast->share > (difference->blamed ? difference->blamed->share : 0))
            difference->blamed = contrast;
    }
    for (int side = 0; side < SIDE_COUNT; side++)
        own_s[side] = module_elapsed_s(comparison->sides[side], files[side]);
    const struct interval *wall = comparison->measures[MEASURE_TIME].sides;
    double own_share = (own_s[SIDE_B] - own_s[SIDE_A]) / (wall[SIDE_B].value - wall[SIDE_A].value);
    if (comparison_has_changed(comparison))
        difference->share = difference->blamed ? share : own_share;
    difference->weight = difference->share >= BLAMED_SHARE   ? WEIGHT_BLAMED + (int)(100 * fmin(difference->share, 1))
                         : is_program                        ? WEIGHT_PROGRAM
                         : own_s[SIDE_A] + own_s[SIDE_B] > 0 ? WEIGHT_USED
                                                             : WEIGHT_UNUSED;
}

static char *describe(const struct binary_file *file, const struct binary_file *engine, const struct binary_file *other)
{
    if (!file)
        return NULL;
    GString *text = g_string_new(file->path);
    if (engine)
        g_string_append_printf(text, " on %s", engine->name);
    if (file->build_id)
        g_string_append_printf(text, ", build %.*s", strchr(file->build_id, '|') ? -1 : BUILD_DIGITS, file->build_id);
    if (file->compiler && other && file->compiler != other->compiler)
        g_string_append_printf(text, ", %s", file->compiler);
    return g_string_free(text, FALSE);
}

/* Debian's libblas.so.3 may be a shell around libopenblas.so.0, which only that side loads. */
static struct binary_file *engine_of(const struct matching *matching, int side, const struct binary_file *file)
{
    for (guint i = 0; file && i < matching->comparison->contrasts->len; i++) {
        const struct account *account = &contrast_at(matching->comparison, i)->sides[side];
        struct binary_file *engine = file_named(matching, side, account->engine);
        if (account->module == file->name && engine && !engine->partner)
            return engine;
    }
    return NULL;
}

/* The file that supplies a function on the side that lacks the library of the other. */
static const char *displaced_by(const struct difference *difference, int lacking)
{
    return difference->blamed ? difference->blamed->sides[lacking].module : NULL;
}

static char *phrase_of(struct binary_file *const *files, struct binary_file *const *engines,
                       const struct difference *difference)
{
    const struct binary_file *a = files[SIDE_A], *b = files[SIDE_B];
    if (!a || !b) {
        const char *other = displaced_by(difference, a ? SIDE_B : SIDE_A), *name = (a ?: b)->name;
        return other ? g_strdup_printf("%s takes the place of %s", a ? other : name, a ? name : other)
                     : g_strdup_printf("only %c loads %s", a ? 'A' : 'B', name);
    }
    if (a->is_program && a->name != b->name)
        return g_strdup("the program differs");
    if (a->name != b->name)
        return g_strdup_printf("%s takes the place of %s", b->name, a->name);
    if (!engines[SIDE_A] == !engines[SIDE_B])
        return g_strdup_printf("%s differs", a->name);
    return g_strdup_printf("%s differs (%c's runs on %s)", a->name, engines[SIDE_A] ? 'A' : 'B',
                           (engines[SIDE_A] ?: engines[SIDE_B])->name);
}

static void add_pair(const struct matching *matching, struct binary_file *a, struct binary_file *b, GArray *facts)
{
    struct binary_file *files[SIDE_COUNT] = {a, b}, *engines[SIDE_COUNT] = {NULL, NULL};
    const char *kind = (a ?: b)->is_program ? "program" : "library";
    struct difference difference = {g_strconcat(kind, ".", (a ?: b)->name, NULL), .kind = kind, .share = NAN};
    if (is_same_file(a, b)) {
        difference.values[SIDE_A] = describe(a, NULL, NULL);
        difference.values[SIDE_B] = describe(a, NULL, NULL);
        g_array_append_val(facts, difference);
        return;
    }
    for (int side = 0; side < SIDE_COUNT; side++) {
        engines[side] = engine_of(matching, side, files[side]);
        if (engines[side])
            engines[side]->is_told = true;
        difference.values[side] = describe(files[side], engines[side], files[!side]);
    }
    weigh(matching->comparison, files, &difference);
    difference.phrase = phrase_of(files, engines, &difference);
    g_array_append_val(facts, difference);
}

static void add_all(const struct matching *matching, GArray *facts)
{
    g_autoptr(GList) of_a = sorted_files(matching, SIDE_A), of_b = sorted_files(matching, SIDE_B);
    for (const GList *at = of_a; at; at = at->next)
        if (((struct binary_file *)at->data)->partner)
            add_pair(matching, at->data, ((struct binary_file *)at->data)->partner, facts);
    for (int side = 0; side < SIDE_COUNT; side++)
        for (const GList *at = side == SIDE_A ? of_a : of_b; at; at = at->next) {
            struct binary_file *file = at->data;
            if (!file->partner && !file->is_told)
                add_pair(matching, side == SIDE_A ? file : NULL, side == SIDE_B ? file : NULL, facts);
        }
}

void differences_add_binaries(const struct comparison *comparison, GArray *facts)
{
    const struct matching matching = {comparison,
                                      {files_of(comparison->sides[SIDE_A]), files_of(comparison->sides[SIDE_B])}};
    if (g_hash_table_size(matching.files[SIDE_A]) > 0 && g_hash_table_size(matching.files[SIDE_B]) > 0) {
        pair_by(&matching, have_same_name);
        pair_by(&matching, have_same_build);
        pair_by_functions(&matching);
        pair_by(&matching, have_same_stem);
        pair_by(&matching, are_programs);
        add_all(&matching, facts);
    }
    g_hash_table_unref(matching.files[SIDE_A]);
    g_hash_table_unref(matching.files[SIDE_B]);
}
