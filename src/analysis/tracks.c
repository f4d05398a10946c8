#include "analysis/tracks.h"

#include "analysis/catalog.h"

#include <inttypes.h>
#include <math.h>

/* A file may hold any number. Within these, no sum or difference overflows. */
#define TIME_LIMIT_NS (INT64_MAX / 4)
#define VALUE_LIMIT 1e30

enum {
    FIRST_POINTS = 4
};

static void track_free(gpointer track)
{
    g_array_unref(((struct sensor_track *)track)->points);
    g_free(track);
}

struct tracks *tracks_new(void)
{
    struct tracks *tracks = g_new(struct tracks, 1);
    *tracks = (struct tracks){.each = g_ptr_array_new_with_free_func(track_free),
                              .texts = g_string_chunk_new(1024),
                              .by_id = g_hash_table_new(g_int64_hash, g_int64_equal),
                              .host = ""};
    return tracks;
}

void tracks_free(struct tracks *tracks)
{
    if (!tracks)
        return;
    g_hash_table_unref(tracks->by_id);
    g_ptr_array_unref(tracks->each);
    g_string_chunk_free(tracks->texts);
    g_free(tracks);
}

static const char *keep(struct tracks *tracks, const char *text)
{
    return text_keep_once(tracks->texts, text);
}

static void name_track(struct tracks *tracks, struct sensor_track *track)
{
    const struct track_row *row = &track->row;
    track->name = row->name;
    track->unit = row->unit;
    if (row->kind != TRACK_LEVEL) {
        g_autofree char *rate = g_strconcat(row->unit, "/s", NULL);
        track->unit = g_str_equal(row->unit, "J") ? "W" : g_str_equal(row->unit, "s") ? "cores" : keep(tracks, rate);
        track->name = g_str_equal(row->name, "energy") ? "power" : row->name;
    }
    int64_t number = row->rank >= 0 ? row->rank : row->number;
    g_autofree char *label = number >= 0 ? g_strdup_printf("%s, %s %" PRId64, track->name, row->part, number)
                                         : g_strdup_printf("%s, %s", track->name, row->part);
    track->label = keep(tracks, label);
}

static void add_track(struct tracks *tracks, const struct track_row *row)
{
    struct sensor_track *track = g_new(struct sensor_track, 1);
    *track = (struct sensor_track){.host = tracks->host,
                                   .row = {row->id, keep(tracks, row->name), keep(tracks, row->unit), row->kind,
                                           keep(tracks, row->sensor), keep(tracks, row->part), row->number, row->rank},
                                   .points = g_array_sized_new(FALSE, FALSE, sizeof(struct track_point), FIRST_POINTS),
                                   .origin_unix_ns = tracks->file_origin_unix_ns};
    name_track(tracks, track);
    g_ptr_array_add(tracks->each, track);
    g_hash_table_replace(tracks->by_id, &track->row.id, track);
}

static void add_reading(struct tracks *tracks, const struct reading_row *row)
{
    struct sensor_track *track = g_hash_table_lookup(tracks->by_id, &row->track);
    if (!track || !(fabs(row->value) < VALUE_LIMIT && fabs(row->peak) < VALUE_LIMIT) || row->length_ns < 0 ||
        row->length_ns > TIME_LIMIT_NS || row->end_ns < -TIME_LIMIT_NS || row->end_ns > TIME_LIMIT_NS)
        return;
    struct track_point point = {row->end_ns - row->length_ns, row->end_ns, row->value, row->peak};
    GArray *points = track->points;
    if (points->len > 0 && point.start_ns < g_array_index(points, struct track_point, points->len - 1).end_ns)
        return;
    double length_ns = (double)row->length_ns;
    if (track->row.kind != TRACK_LEVEL) {
        track->total += row->value;
        if (row->length_ns == 0)
            return;
        point.value = point.peak = row->value / length_ns * 1e9;
    }
    track->covered_ns += length_ns;
    track->mean += (point.value - track->mean) * (track->covered_ns > 0 ? length_ns / track->covered_ns : 1);
    track->peak = points->len > 0 ? fmax(track->peak, point.peak) : point.peak;
    g_array_append_val(points, point);
}

void tracks_add(struct tracks *tracks, const struct row *row)
{
    if (row->table == TABLE_HOST) {
        tracks->host = keep(tracks, row->as.host.name);
        tracks->file_origin_unix_ns = CLAMP(row->as.host.start_unix_ns, 0, INT64_MAX / 2);
        if (tracks->origin_unix_ns == 0 || tracks->file_origin_unix_ns < tracks->origin_unix_ns)
            tracks->origin_unix_ns = tracks->file_origin_unix_ns;
    } else if (row->table == TABLE_TRACK) {
        add_track(tracks, &row->as.track);
    } else if (row->table == TABLE_READING) {
        add_reading(tracks, &row->as.reading);
    }
}

void tracks_end_file(struct tracks *tracks)
{
    g_hash_table_remove_all(tracks->by_id);
    tracks->host = "";
    tracks->file_origin_unix_ns = 0;
}

void tracks_finish(struct tracks *tracks)
{
    for (guint i = 0; i < tracks->each->len; i++) {
        const struct sensor_track *track = tracks->each->pdata[i];
        int64_t shift_ns = MAX(track->origin_unix_ns - tracks->origin_unix_ns, 0);
        for (guint at = 0; at < track->points->len; at++) {
            g_array_index(track->points, struct track_point, at).start_ns += shift_ns;
            g_array_index(track->points, struct track_point, at).end_ns += shift_ns;
        }
    }
}

struct tracks *tracks_read(const char *run, GError **error)
{
    struct reader *reader = reader_open(run, error);
    if (!reader)
        return NULL;
    struct tracks *tracks = tracks_new();
    for (enum table table = 0; table < TABLE_COUNT; table++)
        if (table != TABLE_HOST && table != TABLE_TRACK && table != TABLE_READING)
            reader_pass_over(reader, table);
    while (reader_next_file(reader)) {
        for (struct row row; reader_next_row(reader, &row);)
            tracks_add(tracks, &row);
        tracks_end_file(tracks);
    }
    reader_close(reader);
    tracks_finish(tracks);
    return tracks;
}

double track_amount_within(const struct sensor_track *track, int64_t start_ns, int64_t end_ns)
{
    double amount = 0;
    for (guint i = 0; i < track->points->len; i++) {
        const struct track_point *point = &g_array_index(track->points, struct track_point, i);
        amount += point->value * fmax((double)MIN(point->end_ns, end_ns) - (double)MAX(point->start_ns, start_ns), 0);
    }
    return amount * 1e-9;
}
