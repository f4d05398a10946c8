/* Numbering a trace's ranks, threads, functions and call paths for the index. */
#include "index/builder.h"
#include "shm/charm_kinds.h"
#include "store/notes.h"

#include <inttypes.h>

enum {
    MAX_NODES = 1 << 17,
    FIRST_SUBJECT_NAME = NAME_DEEPER + 1,
};

struct candidate {
    uint32_t rank, thread;
    int order;     /* the main thread, the others, those of what ran in the process before, GPU streams */
    int64_t group; /* the GPU, or the last program first */
    int64_t number;
};

static const struct trace_process *process_in(const struct trace_definitions *definitions, uint32_t process)
{
    return &g_array_index(definitions->processes, struct trace_process, process);
}

static const struct trace_thread *thread_in(const struct trace_definitions *definitions, uint32_t thread)
{
    return &g_array_index(definitions->threads, struct trace_thread, thread);
}

/* A launcher's shells and helpers would only be empty rows. */
static void list_processes(struct index *index, const struct trace *trace)
{
    const struct trace_definitions *definitions = trace_definitions(trace);
    g_autofree bool *has_events = g_new0(bool, definitions->processes->len);
    for (uint32_t i = 0; i < definitions->threads->len; i++)
        has_events[thread_in(definitions, i)->process] |= trace_count_events(trace, i) > 0;
    for (uint32_t i = 0; i < definitions->processes->len; i++) {
        const struct trace_process *process = process_in(definitions, i);
        if (process->rank < 0 && !has_events[i])
            continue;
        struct process_entry entry = {process->pid,
                                      contents_add_text(index, definitions->hosts->pdata[process->host]),
                                      contents_add_text(index, process->executable),
                                      process->world,
                                      process->rank,
                                      process->world_size};
        g_array_append_val(index->parts[PART_PROCESSES], entry);
    }
    contents_derive_roster(index);
}

static int compare_candidates(const void *first, const void *second)
{
    const struct candidate *a = first, *b = second;
    const int64_t keys[][2] = {{a->rank, b->rank}, {a->order, b->order}, {a->group, b->group}, {a->number, b->number}};
    for (size_t i = 0; i < G_N_ELEMENTS(keys); i++)
        if (keys[i][0] != keys[i][1])
            return keys[i][0] < keys[i][1] ? -1 : 1;
    return 0;
}

static GArray *list_candidates(const struct index *index, const struct trace *trace)
{
    const struct trace_definitions *definitions = trace_definitions(trace);
    GArray *candidates = g_array_new(FALSE, FALSE, sizeof(struct candidate));
    for (uint32_t i = 0; i < definitions->threads->len; i++) {
        const struct trace_thread *thread = thread_in(definitions, i);
        const struct trace_process *process = process_in(definitions, thread->process);
        const struct roster_member member = {.host = definitions->hosts->pdata[process->host],
                                             .pid = process->pid,
                                             .world = process->world,
                                             .rank = process->rank};
        struct candidate candidate = {
            .rank = roster_find_process(index->roster, &member),
            .thread = i,
            .order = 4 * thread->is_gpu_stream + 2 * (process->rank < 0) + (i != process->main_thread),
            .group = thread->is_gpu_stream ? thread->gpu : -(int64_t)thread->process,
            .number = thread->number,
        };
        if (trace_count_events(trace, i) > 0 && candidate.rank != ROSTER_NONE)
            g_array_append_val(candidates, candidate);
    }
    g_array_sort(candidates, compare_candidates);
    return candidates;
}

static void list_threads(struct builder *builder, const struct trace *trace)
{
    const struct trace_definitions *definitions = trace_definitions(trace);
    g_autoptr(GArray) candidates = list_candidates(builder->index, trace);
    builder->lanes = g_new0(struct lane, candidates->len);
    builder->lane_of = g_new(uint32_t, definitions->threads->len);
    for (uint32_t i = 0; i < definitions->threads->len; i++)
        builder->lane_of[i] = NONE;
    for (uint32_t i = 0; i < candidates->len; i++) {
        const struct candidate *candidate = &g_array_index(candidates, struct candidate, i);
        const struct trace_thread *thread = thread_in(definitions, candidate->thread);
        const struct trace_process *process = process_in(definitions, thread->process);
        g_autofree char *label = trace_thread_label(thread);
        struct thread_entry entry = {.rank = candidate->rank,
                                     .label = contents_add_text(builder->index, label),
                                     .is_gpu = thread->is_gpu_stream};
        g_array_append_val(builder->index->parts[PART_THREADS], entry);
        builder->lane_of[candidate->thread] = i;
        builder->lanes[i].world = process->rank >= 0 ? process->world : NONE;
        builder->lanes[i].at.node = entry.is_gpu ? NODE_GPU : NODE_OUTSIDE;
        builder->event_count += MIN(trace_count_events(trace, candidate->thread), UINT64_C(1) << 40);
    }
}

static void list_sites(struct builder *builder, const GArray *sites)
{
    g_autoptr(GHashTable) firsts = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    builder->sites = g_array_append_vals(g_array_new(FALSE, FALSE, sizeof(struct call_site)), sites->data, sites->len);
    builder->same_sites = g_new(uint32_t, sites->len);
    builder->counts_one_sided = true;
    for (uint32_t i = 0; i < sites->len; i++) {
        const struct call_site *site = &g_array_index(sites, struct call_site, i);
        char *key =
            g_strdup_printf("%" PRIu32 " %" PRId64 " %s %s", site->caller, site->line, site->name, site->file ?: "");
        const uint32_t *first = g_hash_table_lookup(firsts, key);
        builder->same_sites[i] = first ? *first : i;
        g_hash_table_insert(firsts, key, &builder->same_sites[i]);
        builder->counts_one_sided &= !g_str_has_prefix(site->name, "MPI");
    }
}

void naming_begin(struct builder *builder, const struct trace *trace)
{
    static const struct node roots[ROOT_COUNT] = {
        [NODE_OUTSIDE] = {.name = NAME_OUTSIDE, .category = CATEGORY_COMPUTE},
        [NODE_GPU] = {.name = NAME_OUTSIDE, .category = CATEGORY_NONE},
        [NODE_DEEPER] = {.name = NAME_DEEPER, .depth = MAX_PATH_DEPTH, .category = CATEGORY_COMPUTE},
    };
    struct index *index = builder->index;
    const struct name_entry names[FIRST_SUBJECT_NAME] = {
        [NAME_OUTSIDE] = {.name = contents_add_text(index, "[outside traced calls]")},
        [NAME_DEEPER] = {.name = contents_add_text(index, "[further paths]")},
    };
    g_array_append_vals(index->parts[PART_NODES], roots, ROOT_COUNT);
    g_array_append_vals(index->parts[PART_NAMES], names, FIRST_SUBJECT_NAME);
    builder->catalog = trace_definitions(trace)->catalog;
    builder->function_count = trace_definitions(trace)->function_count;
    builder->has_chares = g_hash_table_contains(builder->catalog->region_by_name, CHARM_IDLE_NAME);
    if (builder->has_chares)
        g_array_index(index->parts[PART_NODES], struct node, NODE_OUTSIDE).category = CATEGORY_RUNTIME;
    builder->names = TALLY_OF(char);
    builder->nodes = TALLY_OF(uint32_t);
    list_processes(index, trace);
    list_threads(builder, trace);
    list_sites(builder, trace_definitions(trace)->sites);
}

static const struct call_site *site_of(const struct builder *builder, uint32_t subject)
{
    return &g_array_index(builder->sites, struct call_site, subject - builder->function_count);
}

static uint32_t name_of(struct builder *builder, uint32_t subject)
{
    uint32_t name = FIRST_SUBJECT_NAME + tally_index(&builder->names, subject);
    if (name == count_in(builder->index, PART_NAMES)) {
        struct name_entry entry = {.subject = subject + 1, .is_call = subject >= builder->function_count};
        entry.category = entry.is_call ? category_of_role(site_of(builder, subject)->role)
                                       : category_of_function(builder->catalog, subject);
        g_array_append_val(builder->index->parts[PART_NAMES], entry);
    }
    return name;
}

/* In a Charm++ run, all that lies outside the entry methods, which are regions, is the runtime's. */
static uint32_t append_node(struct builder *builder, uint32_t parent, uint32_t name, uint32_t subject)
{
    struct index *index = builder->index;
    struct node node = {parent, name, node_at(index, parent)->depth + 1, name_at(index, name)->category};
    bool is_region = subject < builder->function_count && catalog_function(builder->catalog, subject)->is_region;
    if (builder->has_chares && !is_region && node.category == CATEGORY_COMPUTE &&
        node_at(index, parent)->category == CATEGORY_RUNTIME)
        node.category = CATEGORY_RUNTIME;
    g_array_append_val(index->parts[PART_NODES], node);
    return count_in(index, PART_NODES) - 1;
}

uint32_t naming_add_node(struct builder *builder, uint32_t parent, uint32_t subject)
{
    const struct index *index = builder->index;
    if (!squad_leads(builder->squad))
        return contribution_ask_node(builder, parent, subject);
    uint32_t name = name_of(builder, subject), node = parent;
    if (node_at(index, parent)->name != name) {
        if (node_at(index, parent)->depth >= MAX_PATH_DEPTH || count_in(index, PART_NODES) >= MAX_NODES)
            parent = NODE_DEEPER;
        const uint32_t *known = tally_find(&builder->nodes, tally_pair(parent, subject));
        node = known ? *known : append_node(builder, parent, name, subject);
    }
    return *(uint32_t *)tally_get(&builder->nodes, tally_pair(parent, subject)) = node;
}

static uint32_t add_function_name(struct builder *builder, uint32_t function)
{
    g_autofree char *name = catalog_name(builder->catalog, function);
    return contents_add_text(builder->index, name);
}

static bool is_always_timed(const struct function_profile *function)
{
    return function->calls.quality != QUALITY_UNAVAILABLE && function->timed_calls >= function->calls.value &&
           function->lowest_rung != RUNG_REMOVED;
}

/* Its function_profile, by function. */
static GHashTable *regions_of(const struct profile *profile)
{
    GHashTable *regions = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < profile->regions->len; i++) {
        struct function_profile *region = &g_array_index(profile->regions, struct function_profile, i);
        g_hash_table_insert(regions, GUINT_TO_POINTER(region->function), region);
    }
    return regions;
}

void naming_finish(struct builder *builder, const struct profile *profile)
{
    struct index *index = builder->index;
    g_autoptr(GHashTable) regions = regions_of(profile);
    bool has_cuts = g_ptr_array_find_with_equal_func(profile->facts.warnings, NOTE_REGIONS_CUT, g_str_equal, NULL);
    for (uint32_t i = 0; i < builder->names.count; i++) {
        struct name_entry *entry = name_at(index, FIRST_SUBJECT_NAME + i);
        uint32_t subject = (uint32_t)builder->names.keys[i];
        if (!entry->is_call) {
            const struct function_profile *function =
                subject < builder->profiled_count ? profile_find(profile, subject) : NULL;
            function = function ?: g_hash_table_lookup(regions, GUINT_TO_POINTER(subject));
            entry->name = add_function_name(builder, subject);
            entry->module = contents_add_text(index, catalog_module_of(builder->catalog, subject)->name);
            entry->quality = !function || is_always_timed(function) ? QUALITY_EXACT : QUALITY_AT_LEAST;
            entry->quality = has_cuts ? QUALITY_ESTIMATED : entry->quality;
            continue;
        }
        const struct call_site *site = site_of(builder, subject);
        entry->name = contents_add_text(index, site->name);
        entry->caller = site->caller ? add_function_name(builder, site->caller) : 0;
        entry->file = contents_add_text(index, site->file);
        entry->line = site->line;
    }
    for (guint i = 0; i < profile->functions->len; i++) {
        const struct function_profile *function = profile_function_at(profile, i);
        index->facts.lacks_functions |= function->calls.quality != QUALITY_UNAVAILABLE && !is_always_timed(function);
    }
}
