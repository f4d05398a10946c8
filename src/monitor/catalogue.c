#include "monitor/catalogue.h"

#include "host/clock.h"
#include "monitor/inflation.h"

enum {
    PATHS_CROWDED = 1 << 19,
    GPU_OFFSET_DIGITS = 10,
    HINT_SHARE_PER_MILLE = 4, /* a function with this much of the time gets a hint at once */
    OTHER_HINTS_NS = 200000,  /* the rest get theirs as far as this much work at each writing goes */
};

struct function {
    struct binary *binary; /* NULL for a region, and on a GPU */
    uint32_t index;
    int64_t weight_ns;
};

struct hit {
    uint64_t key;             /* function << 32 | address */
    int64_t count, weight_ns; /* since the last commit */
};

/* A module's sampled addresses whose lines have not been looked up. */
struct unplaced {
    GArray *keys;
    struct inflation inflation;
};

struct catalogue {
    const struct groups *groups;
    struct batch *definitions;
    uint32_t module_count, parallel_region_count;
    GArray *functions;      /* by id */
    GArray *path_functions; /* by id */
    GHashTable *paths;      /* parent << 32 | function, as a pointer, to id */
    GHashTable *regions, *sites, *gpu_functions;
    uint32_t gpu_module;
    GArray *unhinted; /* ids */
    int64_t total_weight_ns, sampled_ns;
    GHashTable *hits;
    GPtrArray *recent_hits;
    GHashTable *unplaced; /* by binary */
};

static void unplaced_free(gpointer data)
{
    struct unplaced *unplaced = data;
    g_array_unref(unplaced->keys);
    g_free(unplaced);
}

static guint hash_pair(gconstpointer pair)
{
    return (guint)((uintptr_t)pair * UINT64_C(0x9e3779b97f4a7c15) >> 32);
}

static gpointer pair(uint32_t high, uint32_t low)
{
    return GSIZE_TO_POINTER((uint64_t)high << 32 | low);
}

struct catalogue *catalogue_new(const struct groups *groups, struct batch *definitions)
{
    struct catalogue *catalogue = g_new0(struct catalogue, 1);
    catalogue->groups = groups;
    catalogue->definitions = definitions;
    catalogue->functions = g_array_set_size(g_array_new(FALSE, TRUE, sizeof(struct function)), 1);
    catalogue->path_functions = g_array_set_size(g_array_new(FALSE, TRUE, sizeof(uint32_t)), 1);
    catalogue->paths = g_hash_table_new(hash_pair, NULL);
    catalogue->regions = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    catalogue->gpu_functions = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    catalogue->sites = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    catalogue->unhinted = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    catalogue->hits = g_hash_table_new_full(hash_pair, NULL, NULL, g_free);
    catalogue->recent_hits = g_ptr_array_new();
    catalogue->unplaced = g_hash_table_new_full(NULL, NULL, NULL, unplaced_free);
    return catalogue;
}

void catalogue_free(struct catalogue *catalogue)
{
    if (catalogue == NULL)
        return;
    g_array_unref(catalogue->functions);
    g_array_unref(catalogue->path_functions);
    g_hash_table_unref(catalogue->paths);
    g_hash_table_unref(catalogue->regions);
    g_hash_table_unref(catalogue->gpu_functions);
    g_hash_table_unref(catalogue->sites);
    g_array_unref(catalogue->unhinted);
    g_hash_table_unref(catalogue->hits);
    g_ptr_array_unref(catalogue->recent_hits);
    g_hash_table_unref(catalogue->unplaced);
    g_free(catalogue);
}

static struct function *function_at(const struct catalogue *catalogue, uint32_t id)
{
    return &g_array_index(catalogue->functions, struct function, id);
}

static uint32_t module_id(struct catalogue *catalogue, struct binary *binary)
{
    if (binary->module_id == 0) {
        const struct image *image = binary_image(binary);
        binary->module_id = ++catalogue->module_count;
        batch_add(catalogue->definitions, TABLE_MODULE,
                  &(struct module_row){.id = binary->module_id,
                                       .name = binary->name,
                                       .path = binary->path,
                                       .build_id = image != NULL ? image_facts(image)->build_id : "",
                                       .is_executable = binary->is_executable});
    }
    return binary->module_id;
}

void catalogue_gap(struct catalogue *catalogue, struct binary *binary)
{
    if (!binary->has_gap)
        batch_add(catalogue->definitions, TABLE_GAP, &(struct gap_row){module_id(catalogue, binary)});
    binary->has_gap = true;
}

static uint32_t define(struct catalogue *catalogue, struct binary *binary, uint32_t index, struct function_row *row)
{
    row->id = catalogue->functions->len;
    row->module = binary != NULL ? module_id(catalogue, binary) : row->module;
    batch_add(catalogue->definitions, TABLE_FUNCTION, row);
    g_array_append_val(catalogue->functions, ((struct function){binary, index, 0}));
    return (uint32_t)row->id;
}

static uint32_t define_from_image(struct catalogue *catalogue, struct binary *binary, uint32_t index,
                                  const struct image_function *function)
{
    struct function_row row = {.offset = function->start,
                               .size = MAX(function->size, 1),
                               .flags = (function->flags & FUNCTION_EXPORTED ? FUNCTION_ROW_EXPORTED : 0) |
                                        (function->flags & FUNCTION_LEAF ? FUNCTION_ROW_LEAF : 0)};
    for (unsigned alias = 0; alias < function->name_count; alias++) {
        const char *name = image_function_name(binary->image, index, alias);
        if (alias == 0)
            row.symbol = name;
        if (row.group == NULL)
            row.group = groups_find(catalogue->groups, binary->name, name);
        if (row.group != NULL && row.dimensions == NULL)
            row.dimensions = groups_dimension_names(catalogue->groups, name);
    }
    uint32_t id = define(catalogue, binary, index, &row);
    if (function->name_count == 0)
        g_array_append_val(catalogue->unhinted, id);
    return id;
}

uint32_t catalogue_function(struct catalogue *catalogue, struct binary *binary, uint32_t index)
{
    if (index == IMAGE_NO_FUNCTION) {
        if (binary->elsewhere_id == 0)
            binary->elsewhere_id = define(catalogue, binary, index, &(struct function_row){0});
        return binary->elsewhere_id;
    }
    uint32_t count;
    const struct image_function *functions = image_functions(binary->image, &count);
    if (binary->function_ids == NULL)
        binary->function_ids = g_new0(uint32_t, count);
    index = functions[index].owner;
    if (binary->function_ids[index] == 0)
        binary->function_ids[index] = define_from_image(catalogue, binary, index, &functions[index]);
    return binary->function_ids[index];
}

uint32_t catalogue_region(struct catalogue *catalogue, const char *name)
{
    uint32_t id = GPOINTER_TO_UINT(g_hash_table_lookup(catalogue->regions, name));
    if (id == 0) {
        id = define(catalogue, NULL, 0, &(struct function_row){.symbol = name, .flags = FUNCTION_ROW_REGION});
        g_hash_table_insert(catalogue->regions, g_strdup(name), GUINT_TO_POINTER(id));
    }
    return id;
}

/* Files know each other's functions by their offsets, so here a digest of the name stands in for one. */
uint32_t catalogue_gpu_function(struct catalogue *catalogue, const char *name)
{
    uint32_t id = GPOINTER_TO_UINT(g_hash_table_lookup(catalogue->gpu_functions, name));
    if (id != 0)
        return id;
    if (catalogue->gpu_module == 0) {
        catalogue->gpu_module = ++catalogue->module_count;
        batch_add(catalogue->definitions, TABLE_MODULE,
                  &(struct module_row){.id = catalogue->gpu_module, .name = GPU_MODULE_NAME});
    }
    g_autofree char *digest = g_compute_checksum_for_string(G_CHECKSUM_SHA1, name, -1);
    digest[GPU_OFFSET_DIGITS] = '\0';
    struct function_row row = {
        .module = catalogue->gpu_module, .offset = g_ascii_strtoll(digest, NULL, 16), .size = 1, .symbol = name};
    id = define(catalogue, NULL, 0, &row);
    g_hash_table_insert(catalogue->gpu_functions, g_strdup(name), GUINT_TO_POINTER(id));
    return id;
}

uint32_t catalogue_path_function(const struct catalogue *catalogue, uint32_t path)
{
    return g_array_index(catalogue->path_functions, uint32_t, path);
}

uint32_t catalogue_path(struct catalogue *catalogue, uint32_t parent, uint32_t function)
{
    if (function == 0 || function == catalogue_path_function(catalogue, parent))
        return parent;
    uint32_t id = GPOINTER_TO_UINT(g_hash_table_lookup(catalogue->paths, pair(parent, function)));
    if (id == 0) {
        id = catalogue->path_functions->len;
        g_array_append_val(catalogue->path_functions, function);
        g_hash_table_insert(catalogue->paths, pair(parent, function), GUINT_TO_POINTER(id));
        batch_add(catalogue->definitions, TABLE_PATH, &(struct path_row){id, parent, function});
    }
    return id;
}

bool catalogue_is_crowded(const struct catalogue *catalogue)
{
    return catalogue->path_functions->len >= PATHS_CROWDED;
}

void catalogue_weigh(struct catalogue *catalogue, uint32_t function, int64_t time_ns)
{
    function_at(catalogue, function)->weight_ns += time_ns;
    catalogue->total_weight_ns += time_ns;
}

void catalogue_weigh_total(struct catalogue *catalogue, uint32_t function, int64_t total_ns)
{
    function_at(catalogue, function)->weight_ns += total_ns / 2;
}

static struct unplaced *unplaced_of(struct catalogue *catalogue, uint32_t function)
{
    struct binary *binary = function_at(catalogue, function)->binary;
    struct unplaced *unplaced = g_hash_table_lookup(catalogue->unplaced, binary);
    if (unplaced == NULL) {
        unplaced = g_new0(struct unplaced, 1);
        unplaced->keys = g_array_new(FALSE, FALSE, sizeof(uint64_t));
        g_hash_table_insert(catalogue->unplaced, binary, unplaced);
    }
    return unplaced;
}

static struct hit *hit_at(struct catalogue *catalogue, uint32_t function, uint32_t address)
{
    struct hit *hit = g_hash_table_lookup(catalogue->hits, pair(function, address));
    if (hit == NULL) {
        hit = g_new0(struct hit, 1);
        hit->key = GPOINTER_TO_SIZE(pair(function, address));
        g_hash_table_insert(catalogue->hits, pair(function, address), hit);
        g_array_append_val(unplaced_of(catalogue, function)->keys, hit->key);
    }
    return hit;
}

static void ask_for_line(struct catalogue *catalogue, uint32_t function, uint32_t address)
{
    if (function != 0 && function_at(catalogue, function)->binary->image != NULL)
        hit_at(catalogue, function, address);
}

uint32_t catalogue_site(struct catalogue *catalogue, const struct site_row *site)
{
    g_autofree char *key =
        g_strdup_printf("%s %jx %jx", site->name, (uintmax_t)site->function, (uintmax_t)site->address);
    struct site_row row = *site;
    row.id = GPOINTER_TO_UINT(g_hash_table_lookup(catalogue->sites, key));
    if (row.id != 0)
        return (uint32_t)row.id;
    row.id = g_hash_table_size(catalogue->sites) + 1;
    g_hash_table_insert(catalogue->sites, g_steal_pointer(&key), GUINT_TO_POINTER(row.id));
    batch_add(catalogue->definitions, TABLE_SITE, &row);
    ask_for_line(catalogue, (uint32_t)site->function, (uint32_t)site->address);
    return (uint32_t)row.id;
}

uint32_t catalogue_parallel_region(struct catalogue *catalogue, const struct parallel_region_row *region)
{
    struct parallel_region_row row = *region;
    row.id = ++catalogue->parallel_region_count;
    batch_add(catalogue->definitions, TABLE_PARALLEL_REGION, &row);
    ask_for_line(catalogue, (uint32_t)row.function, (uint32_t)row.address);
    return (uint32_t)row.id;
}

void catalogue_hit(struct catalogue *catalogue, uint32_t function, uint32_t address, int64_t weight_ns)
{
    unplaced_of(catalogue, function)->inflation.sampled_ns += weight_ns;
    catalogue->sampled_ns += weight_ns;
    struct hit *hit = hit_at(catalogue, function, address);
    if (hit->count++ == 0)
        g_ptr_array_add(catalogue->recent_hits, hit);
    hit->weight_ns += weight_ns;
}

void catalogue_write_hits(struct catalogue *catalogue, struct batch *rows, bool commit)
{
    for (guint i = 0; i < catalogue->recent_hits->len; i++) {
        struct hit *hit = g_ptr_array_index(catalogue->recent_hits, i);
        batch_add(rows, TABLE_HIT,
                  &(struct hit_row){(int64_t)(hit->key >> 32), (uint32_t)hit->key, hit->count, hit->weight_ns});
        if (commit)
            hit->count = hit->weight_ns = 0;
    }
    if (commit)
        g_ptr_array_set_size(catalogue->recent_hits, 0);
}

static void define_hints(struct catalogue *catalogue, int64_t least_weight_ns, int64_t deadline_ns)
{
    for (guint i = catalogue->unhinted->len; i-- > 0;) {
        uint32_t id = g_array_index(catalogue->unhinted, uint32_t, i);
        const struct function *function = function_at(catalogue, id);
        if (function->weight_ns < least_weight_ns)
            continue;
        if (clock_read_ns(CLOCK_MONOTONIC) > deadline_ns)
            return;
        g_autofree char *text = inspector_hint(binary_inspector(function->binary), function->index);
        if (text != NULL)
            batch_add(catalogue->definitions, TABLE_HINT, &(struct hint_row){id, text});
        g_array_remove_index_fast(catalogue->unhinted, i);
    }
}

static void define_lines(struct catalogue *catalogue, struct inspector *inspector, struct unplaced *unplaced,
                         int64_t now_ns, bool is_last)
{
    enum inflation_choice choice =
        inflation_choose(&unplaced->inflation, inspector_line_cost(inspector), catalogue->sampled_ns, now_ns, is_last);
    if (choice == INFLATION_WAIT)
        return;
    for (guint i = 0; i < unplaced->keys->len; i++) {
        uint64_t key = g_array_index(unplaced->keys, uint64_t, i);
        const char *file;
        unsigned line;
        if (inspector_line(inspector, (uint32_t)key, &file, &line))
            batch_add(catalogue->definitions, TABLE_LINE,
                      &(struct line_row){(int64_t)(key >> 32), (uint32_t)key, file, line});
    }
    g_array_set_size(unplaced->keys, 0);
    if (choice == INFLATION_USE_ONCE)
        inspector_forget_lines(inspector);
}

void catalogue_explain(struct catalogue *catalogue, int64_t now_ns, bool is_last)
{
    define_hints(catalogue, MAX(catalogue->total_weight_ns / 1000 * HINT_SHARE_PER_MILLE, 1), INT64_MAX);
    define_hints(catalogue, MAX(catalogue->total_weight_ns / 20000, 1),
                 clock_read_ns(CLOCK_MONOTONIC) + OTHER_HINTS_NS);

    GHashTableIter iterator;
    gpointer binary, unplaced;
    g_hash_table_iter_init(&iterator, catalogue->unplaced);
    while (g_hash_table_iter_next(&iterator, &binary, &unplaced)) {
        if (((struct unplaced *)unplaced)->keys->len > 0)
            define_lines(catalogue, binary_inspector(binary), unplaced, now_ns, is_last);
    }
}
