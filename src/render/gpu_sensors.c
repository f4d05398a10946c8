/* What the sensors say of each GPU, as text and as JSON. */
#include "render/resources.h"
#include "render/sections.h"

#include <math.h>

enum {
    GPUS_MAX = 64 /* of a host */
};

static const struct level {
    const char *track, *key, *suffix;
    const char *title; /* NULL if the text leaves it out */
} levels[] = {
    {"power", "power", "_w", "power"},
    {"utilisation", "utilisation", "", "busy"},
    {"memory", "memory", "_bytes", "memory"},
    {"clock", "clock", "_hz", "clock"},
    {"memory_clock", "memory_clock", "_hz", NULL},
    {"temperature", "temperature", "_c", "temperature"},
    {"throttled", "throttled", "", NULL},
};

struct gpu {
    const struct host_survey *host;
    int number;
    const struct sensor_track *tracks[G_N_ELEMENTS(levels)];
};

static const char *fact_of(const struct gpu *gpu, const char *name)
{
    g_autofree char *key = g_strdup_printf("gpu.%d.%s", gpu->number, name);
    return g_hash_table_lookup(gpu->host->facts, key);
}

static void find_tracks(struct gpu *gpu, const GPtrArray *tracks)
{
    for (guint i = 0; tracks && i < tracks->len; i++) {
        const struct sensor_track *track = tracks->pdata[i];
        if (track->row.number != gpu->number)
            continue;
        for (size_t level = 0; level < G_N_ELEMENTS(levels); level++)
            if (g_str_equal(track->name, levels[level].track) && (track->row.kind == TRACK_LEVEL || track->total > 0))
                gpu->tracks[level] = track;
    }
}

/* By a host's name: the tracks of its GPUs. */
static GHashTable *tracks_by_host(const GPtrArray *tracks)
{
    GHashTable *hosts = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, (GDestroyNotify)g_ptr_array_unref);
    for (guint i = 0; i < tracks->len; i++) {
        struct sensor_track *track = tracks->pdata[i];
        if (track->points->len == 0 || !g_str_equal(track->row.part, "gpu"))
            continue;
        if (!g_hash_table_contains(hosts, track->host))
            g_hash_table_insert(hosts, (char *)track->host, g_ptr_array_new());
        g_ptr_array_add(g_hash_table_lookup(hosts, track->host), track);
    }
    return hosts;
}

static GArray *find_gpus(const struct resources *resources)
{
    GArray *gpus = g_array_new(FALSE, FALSE, sizeof(struct gpu));
    g_autoptr(GHashTable) tracks = tracks_by_host(resources->tracks->each);
    for (guint i = 0; i < resources->hosts->len; i++) {
        for (int number = 0; number < GPUS_MAX; number++) {
            struct gpu gpu = {.host = resources->hosts->pdata[i], .number = number};
            if (!fact_of(&gpu, "vendor") && !fact_of(&gpu, "name"))
                continue;
            find_tracks(&gpu, g_hash_table_lookup(tracks, gpu.host->name));
            g_array_append_val(gpus, gpu);
        }
    }
    return gpus;
}

static struct figure energy_of(const struct resources *resources, const struct gpu *gpu)
{
    return gpu->tracks[0] ? figure_of(gpu->tracks[0]->total, resources->energy.parts[ENERGY_GPU].quality)
                          : figure_of(0, QUALITY_UNAVAILABLE);
}

json_t *gpu_sensors_of(const struct resources *resources)
{
    static const char *const texts[] = {"vendor", "name", "pci"};
    g_autoptr(GArray) gpus = find_gpus(resources);
    json_t *array = json_array();
    for (guint i = 0; i < gpus->len; i++) {
        const struct gpu *gpu = &g_array_index(gpus, struct gpu, i);
        json_t *object = append_object(array);
        put(object, "host", json_string(gpu->host->name));
        put(object, "number", json_integer(gpu->number));
        for (size_t at = 0; at < G_N_ELEMENTS(texts); at++)
            put(object, texts[at], take_string(g_strdup(fact_of(gpu, texts[at]))));
        struct figure energy = energy_of(resources, gpu);
        put(object, "energy_j", rounded(energy.quality != QUALITY_UNAVAILABLE ? energy.value : -1));
        put(object, "energy_quality", json_string(quality_name(energy.quality)));
        for (size_t at = 0; at < G_N_ELEMENTS(levels); at++) {
            const struct sensor_track *track = gpu->tracks[at];
            g_autofree char *mean = g_strconcat(levels[at].key, "_mean", NULL);
            g_autofree char *peak = g_strconcat(levels[at].key, "_peak", NULL);
            put_suffixed(object, mean, levels[at].suffix,
                         track ? json_real(round(track->mean * 1e6) / 1e6) : json_null());
            put_suffixed(object, peak, levels[at].suffix,
                         track ? json_real(round(track->peak * 1e6) / 1e6) : json_null());
        }
    }
    return array;
}

void list_gpu_sensors(struct page *page, const struct view *view)
{
    const struct resources *resources = page->profile->resources;
    g_autoptr(GArray) gpus = find_gpus(resources);
    if (gpus->len == 0)
        return;
    struct column columns[2 + G_N_ELEMENTS(levels)] = {{"GPU, mean over the run", true, 0}, {"energy", false, 0}};
    for (size_t at = 0; at < G_N_ELEMENTS(levels); at++)
        columns[2 + at] = (struct column){levels[at].title ?: "", false, (int)at + 1};
    page_gap(page);
    struct page_table *table = table_new(page, columns, G_N_ELEMENTS(columns));
    guint count = view_rows(view, gpus->len, SECTION_ROWS);
    for (guint i = 0; i < count; i++) {
        const struct gpu *gpu = &g_array_index(gpus, struct gpu, i);
        struct figure energy = energy_of(resources, gpu);
        const char *cells[G_N_ELEMENTS(columns)] = {
            page_format(page, "%s:%d %s", gpu->host->name, gpu->number, fact_of(gpu, "name") ?: ""),
            page_marked(page, energy.quality, page_scaled(page, energy.value, "J"))};
        for (size_t at = 0; at < G_N_ELEMENTS(levels); at++)
            cells[2 + at] = !levels[at].title ? ""
                            : gpu->tracks[at] ? page_track_value(page, gpu->tracks[at], gpu->tracks[at]->mean)
                                              : page_marked(page, QUALITY_UNAVAILABLE, "");
        table_add_row(table, cells);
    }
    table_finish(table);
    note_rest(page, count, gpus->len, "more GPU", "more GPUs");
}
