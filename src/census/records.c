/* JSON and CSV. A row is made once, as a JSON object, and its keys are the columns of CSV. */
#include "census/output.h"

#include "render/csv.h"
#include "render/json.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

enum {
    DIGITS = 12
};

const struct census_kind_words census_kind_words[KIND_COUNT] = {
    {KIND_APPLICATION, "application", "applications"},
    {KIND_LIBRARY, "library", "libraries"},
    {KIND_FUNCTION, "function", "functions"},
    {KIND_ROUTINE, "routine", "routines"},
    {KIND_SHAPE, "shape", "shapes"},
};

const char *const census_state_names[STATE_COUNT] = {"complete", "incomplete", "running"};

static const char *const ranking_columns[] = {
    "kind",  "name",  "library",       "sizes", "core_hours", "core_hours_quality", "core_hours_low", "core_hours_high",
    "share", "calls", "calls_quality", "jobs",  NULL};

char *census_describe_sizes(const struct ranked *ranked)
{
    g_auto(GStrv) dimensions = g_strsplit(ranked->sizes, " ", SHAPE_AXES);
    GString *text = g_string_new(NULL);
    for (int i = 0; dimensions[i] != NULL; i++) {
        g_string_append_printf(text, "%s%.*s=%" PRId64, i > 0 ? " " : "", (int)strcspn(dimensions[i], ":"),
                               dimensions[i], ranked->low[i]);
        if (ranked->high[i] != ranked->low[i])
            g_string_append_printf(text, "..%" PRId64, ranked->high[i]);
    }
    return g_string_free(text, FALSE);
}

char *census_describe_moment(double unix_s)
{
    g_autoptr(GDateTime) moment = fabs(unix_s) < 1e11 ? g_date_time_new_from_unix_utc((gint64)unix_s) : NULL;
    return moment != NULL ? g_date_time_format(moment, "%Y-%m-%dT%H:%M:%SZ") : g_strdup("");
}

static json_t *text_or_null(const char *text)
{
    return text != NULL && *text != '\0' ? json_string(text) : json_null();
}

/* A lower bound of nothing says nothing. */
static void put_plain(json_t *object, const char *name, struct amount amount, json_t *value)
{
    bool is_known = amount.value > 0 || amount.doubts == 0;
    json_object_set(object, name, is_known ? value : json_null());
    json_decref(value);
    put_suffixed(object, name, "_quality",
                 json_string(quality_name(is_known ? amount_quality(amount) : QUALITY_UNAVAILABLE)));
}

static void put_core_hours(json_t *object, struct amount time)
{
    put(object, "core_hours", json_real(time.value / SECONDS_PER_HOUR));
    put(object, "core_hours_quality", json_string(quality_name(amount_quality(time))));
    put(object, "core_hours_low", json_real(time.low / SECONDS_PER_HOUR));
    put(object, "core_hours_high",
        time.doubts & AMOUNT_PARTIAL ? json_null() : json_real(time.high / SECONDS_PER_HOUR));
}

static json_t *dimensions_of(const struct ranked *ranked)
{
    json_t *array = json_array();
    g_auto(GStrv) dimensions = g_strsplit(ranked->sizes, " ", SHAPE_AXES);
    for (int i = 0; dimensions[i] != NULL; i++) {
        json_t *dimension = append_object(array);
        put(dimension, "name", json_stringn(dimensions[i], strcspn(dimensions[i], ":")));
        put(dimension, "low", json_integer(ranked->low[i]));
        put(dimension, "high", json_integer(ranked->high[i]));
    }
    return array;
}

static json_t *facets_of(const struct census_group *group)
{
    json_t *object = json_object();
    for (int facet = 0; facet < FACET_COUNT; facet++) {
        if (group->facets[facet] != NULL)
            put(object, census_facet_names[facet], text_or_null(group->facets[facet]));
    }
    return object;
}

static json_t *ranked_record(const struct census_group *group, enum census_kind kind, guint place)
{
    const struct ranked *ranked = &g_array_index(group->rankings[kind], struct ranked, place);
    json_t *object = facets_of(group);
    put(object, "name", json_string(ranked->name));
    if (*ranked->library != '\0')
        put(object, "library", json_string(ranked->library));
    if (kind == KIND_SHAPE) {
        put(object, "sizes", take_string(census_describe_sizes(ranked)));
        put(object, "dimensions", dimensions_of(ranked));
    }
    put_core_hours(object, ranked->time);
    put(object, "share", rounded(group->time.value > 0 ? ranked->time.value / group->time.value : -1));
    if (kind != KIND_APPLICATION)
        put_plain(object, "calls", ranked->calls, json_integer(count_of(ranked->calls.value)));
    put(object, "jobs", json_integer(ranked->job_count));
    return object;
}

static json_t *job_record(const struct census_job *job)
{
    json_t *object = json_object();
    const char *const texts[][2] = {{"job_id", job->id},
                                    {"array_id", job->array_id},
                                    {"array_index", job->array_index},
                                    {"scheduler", job->scheduler},
                                    {"cluster", job->cluster},
                                    {"project", job->project},
                                    {"user", job->user}};
    for (size_t i = 0; i < G_N_ELEMENTS(texts); i++)
        put(object, texts[i][0], text_or_null(texts[i][1]));
    put(object, "uid", json_integer(job->uid));
    put(object, "state", json_string(census_state_names[job->state]));
    put(object, "start", take_string(census_describe_moment(job->start_s)));
    put(object, "end", take_string(census_describe_moment(job->end_s)));
    put(object, "wall_s", rounded(job->end_s - job->start_s));
    put(object, "hosts", json_integer(job->host_count));
    put(object, "runs", json_integer(job->run_count));
    put(object, "processes", json_integer(job->process_count));
    put(object, "unmeasured_processes", json_integer(job->unmeasured_count));
    put_core_hours(object, job->time);
    put_plain(object, "cpu_s", job->cpu, json_real(job->cpu.value));
    put_plain(object, "max_rss_bytes", job->peak_bytes, json_integer(count_of(job->peak_bytes.value)));
    put(object, "application", text_or_null(job->application));
    put(object, "top_library", text_or_null(job->library));
    put(object, "top_function", text_or_null(job->function));
    return object;
}

static const struct census_group *group_at(const struct census_answer *answer, guint index)
{
    return &g_array_index(answer->groups, struct census_group, index);
}

static json_t *load_record(const struct load_report *load)
{
    static const char *const names[FILED_COUNT] = {"new", "replaced", "unchanged", "copies"};
    json_t *object = json_object(), *refused = json_array();
    for (int i = 0; i < FILED_COUNT; i++)
        put(object, names[i], json_integer(load->counts[i]));
    put(object, "closed", json_integer(load->closed_count));
    put(object, "postponed", json_integer(load->postponed_count));
    for (guint i = 0; i < load->refusals->len; i++) {
        const struct refusal *refusal = &g_array_index(load->refusals, struct refusal, i);
        json_array_append_new(
            refused, json_pack("{ssssss}", "folder", refusal->folder, "user", refusal->user, "why", refusal->why));
    }
    put(object, "refused", refused);
    return object;
}

static json_t *totals_record(const struct census_answer *answer)
{
    json_t *object = json_object();
    put_core_hours(object, answer->time);
    put_plain(object, "cpu_s", answer->cpu, json_real(answer->cpu.value));
    put(object, "jobs", json_integer(answer->job_count));
    put(object, "runs", json_integer(answer->run_count));
    put(object, "running_runs", json_integer(answer->state_counts[STATE_RUNNING]));
    put(object, "incomplete_runs", json_integer(answer->state_counts[STATE_INCOMPLETE]));
    put(object, "first_month", text_or_null(answer->first_month));
    put(object, "last_month", text_or_null(answer->last_month));
    return object;
}

/* Writes a document a record a line, so that it is never in memory as a whole. */
struct stream {
    FILE *out;
    guint count; /* in the open list */
};

static void stream_value(struct stream *stream, const char *before, json_t *value)
{
    g_autofree char *text = json_dumps(value, JSON_ENCODE_ANY | JSON_ENSURE_ASCII | JSON_REAL_PRECISION(DIGITS));
    fprintf(stream->out, "%s%s", before, text ?: "null");
    json_decref(value);
}

static void stream_begin_list(struct stream *stream, const char *key)
{
    fprintf(stream->out, ",\n  \"%s\": [", key);
    stream->count = 0;
}

static void stream_record(struct stream *stream, json_t *record)
{
    stream_value(stream, stream->count++ > 0 ? ",\n    " : "\n    ", record);
}

static void stream_end_list(const struct stream *stream)
{
    fputs(stream->count > 0 ? "\n  ]" : "]", stream->out);
}

static void stream_groups(struct stream *stream, const struct census_answer *answer)
{
    stream_begin_list(stream, "groups");
    for (guint i = 0; i < answer->groups->len; i++) {
        json_t *record = facets_of(group_at(answer, i));
        put_core_hours(record, group_at(answer, i)->time);
        put(record, "jobs", json_integer(group_at(answer, i)->job_count));
        stream_record(stream, record);
    }
    stream_end_list(stream);
}

void census_write_json(FILE *out, const struct census_result *result)
{
    const struct census_answer *answer = result->answer;
    struct stream stream = {out, 0};
    stream_value(&stream, "{\n  \"schema_version\": ", json_integer(JSON_SCHEMA_VERSION));
    stream_value(&stream, ",\n  \"database\": ", take_string(g_utf8_make_valid(result->database, -1)));
    if (result->load != NULL)
        stream_value(&stream, ",\n  \"load\": ", load_record(result->load));
    stream_value(&stream, ",\n  \"totals\": ", totals_record(answer));
    if (result->question->facets != 0)
        stream_groups(&stream, answer);
    for (const struct census_kind_words *words = census_kind_words; words < census_kind_words + KIND_COUNT; words++) {
        if (!(result->question->kinds & 1U << words->kind))
            continue;
        stream_begin_list(&stream, words->many);
        for (guint i = 0; i < answer->groups->len; i++) {
            for (guint place = 0; place < group_at(answer, i)->rankings[words->kind]->len; place++)
                stream_record(&stream, ranked_record(group_at(answer, i), words->kind, place));
        }
        stream_end_list(&stream);
    }
    if (result->question->lists_jobs) {
        stream_begin_list(&stream, "jobs");
        for (guint i = 0; i < answer->jobs->len; i++)
            stream_record(&stream, job_record(&g_array_index(answer->jobs, struct census_job, i)));
        stream_end_list(&stream);
    }
    fputs("\n}\n", out);
}

static void write_header(FILE *out, const GPtrArray *columns)
{
    g_autoptr(GString) row = g_string_new(NULL);
    for (guint i = 0; i < columns->len; i++)
        csv_put_text(row, columns->pdata[i]);
    csv_end_row(out, row);
}

/* Takes RECORD. */
static void write_row(FILE *out, const GPtrArray *columns, json_t *record)
{
    g_autoptr(GString) row = g_string_new(NULL);
    for (guint i = 0; i < columns->len; i++) {
        const json_t *value = json_object_get(record, columns->pdata[i]);
        char number[G_ASCII_DTOSTR_BUF_SIZE] = "";
        if (json_is_integer(value))
            g_snprintf(number, sizeof number, "%" JSON_INTEGER_FORMAT, json_integer_value(value));
        else if (json_is_real(value))
            g_ascii_formatd(number, sizeof number, "%.12g", json_real_value(value));
        csv_put_text(row, json_string_value(value) ?: number);
    }
    csv_end_row(out, row);
    json_decref(record);
}

static void write_jobs(FILE *out, const struct census_answer *answer)
{
    json_t *model = job_record(&(struct census_job){0});
    g_autoptr(GPtrArray) columns = g_ptr_array_new();
    for (void *at = json_object_iter(model); at != NULL; at = json_object_iter_next(model, at))
        g_ptr_array_add(columns, (gpointer)json_object_iter_key(at));
    write_header(out, columns);
    for (guint i = 0; i < answer->jobs->len; i++)
        write_row(out, columns, job_record(&g_array_index(answer->jobs, struct census_job, i)));
    json_decref(model);
}

static void write_rankings(FILE *out, const struct census_result *result)
{
    g_autoptr(GPtrArray) columns = g_ptr_array_new();
    for (int facet = 0; facet < FACET_COUNT; facet++) {
        if (result->question->facets & 1U << facet)
            g_ptr_array_add(columns, (gpointer)census_facet_names[facet]);
    }
    for (const char *const *name = ranking_columns; *name != NULL; name++)
        g_ptr_array_add(columns, (gpointer)*name);
    write_header(out, columns);
    for (guint i = 0; i < result->answer->groups->len; i++) {
        const struct census_group *group = group_at(result->answer, i);
        for (const struct census_kind_words *words = census_kind_words; words < census_kind_words + KIND_COUNT;
             words++) {
            for (guint place = 0; place < group->rankings[words->kind]->len; place++) {
                json_t *record = ranked_record(group, words->kind, place);
                put(record, "kind", json_string(words->one));
                write_row(out, columns, record);
            }
        }
    }
}

void census_write_csv(FILE *out, const struct census_result *result)
{
    if (result->question->lists_jobs)
        write_jobs(out, result->answer);
    else
        write_rankings(out, result);
}
