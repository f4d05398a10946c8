#include "analysis/catalog.h"

#include "plan/names.h"

#include <fnmatch.h>
#include <inttypes.h>
#include <string.h>

#define LOST_NAME "[lost]"

enum {
    TEXT_BLOCK_BYTES = 65536,
    OFFSET_BITS = 40
};

static const char *const startup_modules[] = {"libc.so*", "libc-*", "libpthread*", "ld-*", NULL};

static const char *const runtime_modules[] = {
    "libm.so*",  "libm-*",          "libmvec*",     "libdl*",       "librt.so*",  "libstdc++*", "libc++*",
    "libgcc_s*", "libgfortran*",    "libquadmath*", "libifcore*",   "libflang*",  "libgomp*",   "libomp*",
    "libiomp*",  "libmpi*",         "libopen-pal*", "libopen-rte*", "liboshmem*", "libpmi*",    "mca_*",
    "libmca_*",  "libuc[pstm].so*", "libfabric*",   "libpsm*",      "\\[*",       NULL,
};

struct catalog *catalog_new(void)
{
    struct catalog *catalog = g_new(struct catalog, 1);
    *catalog = (struct catalog){
        .modules = g_array_new(FALSE, FALSE, sizeof(struct module)),
        .functions = g_array_new(FALSE, FALSE, sizeof(struct function)),
        .groups = g_ptr_array_new(),
        .texts = g_string_chunk_new(TEXT_BLOCK_BYTES),
        .module_by_identity = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
        .group_by_name = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
        .region_by_name = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
        .function_by_place = TALLY_OF(uint32_t),
    };
    struct module module = {.name = LOST_NAME, .path = "", .is_runtime = true};
    struct function function = {.symbol = LOST_NAME, .dimensions = ""};
    g_array_append_val(catalog->modules, module);
    g_array_append_val(catalog->functions, function);
    g_ptr_array_add(catalog->groups, "");
    return catalog;
}

void catalog_free(struct catalog *catalog)
{
    if (!catalog)
        return;
    g_array_unref(catalog->modules);
    g_array_unref(catalog->functions);
    g_ptr_array_unref(catalog->groups);
    g_string_chunk_free(catalog->texts);
    g_hash_table_unref(catalog->module_by_identity);
    g_hash_table_unref(catalog->group_by_name);
    g_hash_table_unref(catalog->region_by_name);
    tally_clear(&catalog->function_by_place);
    g_free(catalog);
}

const char *catalog_keep(struct catalog *catalog, const char *text)
{
    if (!*text)
        return "";
    if (g_utf8_validate(text, -1, NULL))
        return g_string_chunk_insert(catalog->texts, text);
    g_autofree char *valid = g_utf8_make_valid(text, -1);
    return g_string_chunk_insert(catalog->texts, valid);
}

const char *text_keep_once(GStringChunk *texts, const char *text)
{
    g_autofree char *valid = g_utf8_validate(text, -1, NULL) ? NULL : g_utf8_make_valid(text, -1);
    return g_string_chunk_insert_const(texts, valid ?: text);
}

/* The index that TABLE has for KEY; if it has none, it gets NEXT. */
static uint32_t intern(GHashTable *table, const char *key, uint32_t next)
{
    const uint32_t *known = g_hash_table_lookup(table, key);
    if (known)
        return *known;
    /* The index lives behind its key, in the same allocation. */
    size_t size = strlen(key) + 1, words = size / sizeof(uint32_t) + 1;
    uint32_t *entry = g_new(uint32_t, words + 1);
    memcpy(entry, key, size);
    entry[words] = next;
    g_hash_table_insert(table, entry, &entry[words]);
    return next;
}

static uint32_t add_group(struct catalog *catalog, const char *name)
{
    if (!*name)
        return GROUP_NONE;
    uint32_t index = intern(catalog->group_by_name, name, catalog->groups->len);
    if (index == catalog->groups->len)
        g_ptr_array_add(catalog->groups, (char *)catalog_keep(catalog, name));
    return index;
}

static const char *home_group_of(const char *library)
{
    static const struct {
        const char *glob, *group;
    } homes[] = {
        {"libfftw3*", "fftw"},    {"lib*openblas*", "blas"},      {"libblas[.0-9]*", "blas"}, {"libblis*", "blas"},
        {"liblapack*", "lapack"}, {"libscalapack*", "scalapack"}, {"libhdf5*", "hdf5"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(homes); i++)
        if (fnmatch(homes[i].glob, library, 0) == 0)
            return homes[i].group;
    return "";
}

static bool matches_any(const char *const *globs, const char *name)
{
    for (; *globs; globs++)
        if (fnmatch(*globs, name, 0) == 0)
            return true;
    return false;
}

uint32_t catalog_add_module(struct catalog *catalog, const struct module_row *row)
{
    const char *identity = *row->build_id ? row->build_id : *row->path ? row->path : row->name;
    uint32_t index = intern(catalog->module_by_identity, identity, catalog->modules->len);
    if (index == catalog->modules->len) {
        struct module module = {
            .name = catalog_keep(catalog, row->name),
            .path = catalog_keep(catalog, row->path),
            .is_executable = row->is_executable != 0,
            .is_startup = matches_any(startup_modules, row->name),
            .is_runtime = matches_any(startup_modules, row->name) || matches_any(runtime_modules, row->name),
            .home_group = add_group(catalog, home_group_of(row->name)),
        };
        g_array_append_val(catalog->modules, module);
    }
    return index;
}

static bool is_remainder(const struct function_row *row)
{
    return row->size == 0 && !*row->symbol;
}

static uint32_t identify(struct catalog *catalog, const struct function_row *row, uint32_t module)
{
    uint32_t next = catalog->functions->len;
    if (row->flags & FUNCTION_ROW_REGION)
        return intern(catalog->region_by_name, row->symbol, next);
    const uint64_t offset_mask = (UINT64_C(1) << OFFSET_BITS) - 1;
    uint64_t offset = is_remainder(row) ? offset_mask : (uint64_t)row->offset & offset_mask;
    uint32_t *index = tally_get(&catalog->function_by_place, (uint64_t)module << OFFSET_BITS | offset);
    if (*index == 0)
        *index = next;
    return *index;
}

uint32_t catalog_add_function(struct catalog *catalog, const struct function_row *row, uint32_t module)
{
    uint32_t index = identify(catalog, row, module);
    if (index == catalog->functions->len) {
        struct function function = {
            .module = module,
            .group = add_group(catalog, row->group),
            .offset = row->offset,
            .symbol = catalog_keep(catalog, row->symbol),
            .dimensions = catalog_keep(catalog, row->dimensions),
            .is_remainder = is_remainder(row),
            .is_leaf = (row->flags & FUNCTION_ROW_LEAF) != 0,
            .is_region = (row->flags & FUNCTION_ROW_REGION) != 0,
        };
        g_array_append_val(catalog->functions, function);
        catalog_module(catalog, module)->has_group |= function.group != GROUP_NONE;
    } else if (!*catalog_function(catalog, index)->symbol) {
        /* Only some hosts may have the debug file. */
        catalog_function(catalog, index)->symbol = catalog_keep(catalog, row->symbol);
    }
    return index;
}

char *catalog_place(const struct catalog *catalog, uint32_t function)
{
    const struct function *entry = catalog_function(catalog, function);
    const char *module = catalog_module(catalog, entry->module)->name;
    if (entry->is_remainder)
        return g_strconcat(module, "+?", NULL);
    return g_strdup_printf("%s+0x%" PRIx64, module, (uint64_t)entry->offset);
}

char *catalog_symbol(const struct catalog *catalog, uint32_t function)
{
    const struct function *entry = catalog_function(catalog, function);
    return *entry->symbol || entry->is_region ? g_strdup(entry->symbol) : catalog_place(catalog, function);
}

char *catalog_name(const struct catalog *catalog, uint32_t function)
{
    const struct function *entry = catalog_function(catalog, function);
    if (!*entry->symbol || entry->is_region)
        return catalog_symbol(catalog, function);
    /* A mangled name's lengths may cut through a character. */
    g_autofree char *name = name_readable(entry->symbol);
    return g_utf8_make_valid(name, -1);
}

static bool text_matches(const char *text, const char *pattern)
{
    return strcmp(pattern, text) == 0 || fnmatch(pattern, text, 0) == 0;
}

bool catalog_function_matches(const struct catalog *catalog, uint32_t function, const char *pattern)
{
    g_autofree char *symbol = catalog_symbol(catalog, function);
    g_autofree char *place = catalog_place(catalog, function);
    if (text_matches(symbol, pattern) || strcmp(place, pattern) == 0)
        return true;
    g_autofree char *name = strchr(pattern, '(') ? name_with_parameters(symbol) : NULL;
    if (name && text_matches(name, pattern))
        return true;
    g_autofree char *short_name = catalog_name(catalog, function);
    return text_matches(short_name, pattern);
}
