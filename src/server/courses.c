#include "server/courses.h"

#include "analysis/tracks.h"
#include "render/json.h"

#include <inttypes.h>
#include <string.h>

enum {
    MOST_TRACKS = 256,
    MOST_WIDTH = 65536,
};

struct courses {
    char *run;
    struct tracks *tracks;
    GHashTable *offsets; /* seconds by host: how far its clock was ahead of the trace's */
};

struct window {
    int64_t from_ns, to_ns, width;
};

struct courses *courses_new(const char *run)
{
    struct courses *courses = g_new0(struct courses, 1);
    courses->run = g_strdup(run);
    courses->offsets = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    return courses;
}

void courses_free(struct courses *courses)
{
    if (!courses)
        return;
    g_clear_pointer(&courses->tracks, tracks_free);
    g_hash_table_unref(courses->offsets);
    g_free(courses->run);
    g_free(courses);
}

void courses_align(struct courses *courses, const char *report)
{
    /* The report is long, and most runs have one clock. */
    const char *first = strstr(report, "\"drift_ppm\"");
    if (!first || !strstr(first + 1, "\"drift_ppm\""))
        return;
    json_t *root = json_loads(report, 0, NULL), *clocks = json_object_get(json_object_get(root, "trace"), "clocks");
    for (size_t i = 0; i < json_array_size(clocks); i++) {
        const char *host = NULL;
        double offset_s = 0;
        if (json_unpack(json_array_get(clocks, i), "{ss sF}", "host", &host, "offset_s", &offset_s) == 0)
            g_hash_table_insert(courses->offsets, g_strdup(host), g_memdup(&offset_s, sizeof offset_s));
    }
    json_decref(root);
}

static char *place_key(const char *host, int64_t rank)
{
    return g_strdup_printf("%" PRId64 " %s", rank, host);
}

/* The selected ranks, by their host and their rank in their own world, which is all that a track knows; and their
 * hosts. */
static GHashTable *selected_places(const struct roster *roster, struct query *query)
{
    g_autoptr(GArray) ranks = query_ranks(query, "ranks", roster->members->len, true);
    GHashTable *places = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (guint i = 0; i < ranks->len; i++) {
        const struct roster_member *member = roster_at(roster, g_array_index(ranks, uint32_t, i));
        g_autofree char *host = g_utf8_make_valid(member->host, -1);
        g_hash_table_add(places, place_key(host, member->rank));
        g_hash_table_add(places, place_key(host, -1));
    }
    return places;
}

/* An array of tracks for each quantity, in order of appearance. Without PLACES, all are selected. */
static GPtrArray *selected_by_quantity(const struct tracks *tracks, GHashTable *places)
{
    GPtrArray *quantities = g_ptr_array_new_with_free_func((GDestroyNotify)g_ptr_array_unref);
    g_autoptr(GHashTable) by_name = g_hash_table_new(g_str_hash, g_str_equal);
    for (guint i = 0; i < tracks->each->len; i++) {
        struct sensor_track *track = tracks->each->pdata[i];
        g_autofree char *place = places ? place_key(track->host, MAX(track->row.rank, -1)) : NULL;
        if (track->points->len == 0 || (places && !g_hash_table_contains(places, place)))
            continue;
        GPtrArray *alike = g_hash_table_lookup(by_name, track->name);
        if (!alike) {
            g_ptr_array_add(quantities, alike = g_ptr_array_new());
            g_hash_table_insert(by_name, (void *)track->name, alike);
        }
        g_ptr_array_add(alike, track);
    }
    return quantities;
}

/* How many of each quantity there is room for, so that the many of one do not crowd out the few of another. */
static guint most_of_each(const GPtrArray *quantities)
{
    for (guint most = MOST_TRACKS; most > 1; most--) {
        guint count = 0;
        for (guint i = 0; i < quantities->len; i++)
            count += MIN(((const GPtrArray *)quantities->pdata[i])->len, most);
        if (count <= MOST_TRACKS)
            return most;
    }
    return 1;
}

/* Points that touch are averaged until they are a pixel long. */
static json_t *course_of(const struct sensor_track *track, const struct window *window, double offset_ns)
{
    json_t *starts = json_array(), *ends = json_array(), *values = json_array();
    const struct track_point *points = (const struct track_point *)track->points->data;
    guint count = track->points->len;
    double to_ns = MIN((double)window->to_ns, (double)points[count - 1].end_ns - offset_ns);
    double pixel_ns = (to_ns - (double)window->from_ns) / (double)window->width;
    for (guint first = 0, last = 0; first < count; first = ++last) {
        double start_ns = (double)points[first].start_ns, end_ns = start_ns, sum = 0;
        for (;; last++) {
            sum += points[last].value * ((double)points[last].end_ns - end_ns);
            end_ns = (double)points[last].end_ns;
            if (end_ns - start_ns >= pixel_ns || last + 1 == count || points[last + 1].start_ns != points[last].end_ns)
                break;
        }
        if (end_ns - offset_ns < (double)window->from_ns || start_ns - offset_ns > to_ns)
            continue;
        json_array_append_new(starts, seconds(start_ns - offset_ns));
        json_array_append_new(ends, seconds(end_ns - offset_ns));
        json_array_append_new(values, json_real(end_ns > start_ns ? sum / (end_ns - start_ns) : points[last].value)
                                          ?: json_null());
    }
    return json_pack("{ss ss ss ss ss sf so so so}", "name", track->name, "label", track->label, "unit", track->unit,
                     "host", track->host, "part", track->row.part, "peak", track->peak, "start_s", starts, "end_s",
                     ends, "value", values);
}

json_t *courses_answer(struct courses *courses, const struct roster *roster, struct query *query)
{
    g_autoptr(GHashTable) places = roster && *query_text(query, "ranks", "") ? selected_places(roster, query) : NULL;
    const struct window window = {query_time_ns(query, "from", 0), query_time_ns(query, "to", INT64_MAX),
                                  query_integer(query, "width", 1, MOST_WIDTH, 1000)};
    g_autoptr(GError) error = NULL;
    if (!query->error && !courses->tracks)
        courses->tracks = tracks_read(courses->run, &error);
    if (error)
        query_fail(query, QUERY_ERROR_UNAVAILABLE, "%s", error->message);
    if (query->error)
        return NULL;
    g_autoptr(GPtrArray) quantities = selected_by_quantity(courses->tracks, places);
    guint most = most_of_each(quantities);
    json_t *listed = json_array();
    json_int_t total = 0;
    for (guint i = 0; i < quantities->len; i++) {
        const GPtrArray *alike = quantities->pdata[i];
        size_t count = MIN(alike->len, most);
        for (size_t at = 0; at < count && json_array_size(listed) < MOST_TRACKS; at++) {
            const struct sensor_track *track = alike->pdata[at * alike->len / count];
            const double *offset_s = g_hash_table_lookup(courses->offsets, track->host);
            json_array_append_new(listed, course_of(track, &window, offset_s ? *offset_s * 1e9 : 0));
        }
        total += alike->len;
    }
    return json_pack("{so sI}", "tracks", listed, "total", total);
}
