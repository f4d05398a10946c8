#include "server/pack.h"

#include "render/json.h"
#include "render/words.h"

#include <math.h>
#include <string.h>

enum {
    MOST_WIDTH = 65536,
    LEAST_WIDTH = 512,
    MOST_PIXELS = 1 << 20, /* in all rows */
    MOST_ROWS = 64,
    MOST_MESSAGES = 40000,
    MOST_EVENTS = 10000,
    MOST_SLICES = 64,
    MOST_FUNCTIONS = 32,
    MOST_SOURCES = 128,
    MOST_FREELY_COMPARED = 8,
    MOST_CHANGES = 256,
    MOST_REPLAYED_EVENTS = 10 * 1000 * 1000,
};

struct packer {
    const struct site *site;
    GString *text;
    size_t most_bytes;
    int level;
    GPtrArray *omitted;
    guint run;
    json_t *layout, *report;
};

static void omit(struct packer *packer, const char *format, ...) G_GNUC_PRINTF(2, 3);

static void omit(struct packer *packer, const char *format, ...)
{
    va_list rest;
    va_start(rest, format);
    g_autofree char *what = g_strdup_vprintf(format, rest);
    va_end(rest);
    g_autofree char *run = g_utf8_make_valid(lineup_name(packer->site->lineup, packer->run), -1);
    g_ptr_array_add(packer->omitted,
                    packer->site->subjects->len > 1 ? g_strconcat(run, ": ", what, NULL) : g_strdup(what));
}

/* Packs the answer to QUESTION, or why there is none. It takes VALUES, an object, and returns the answer or NULL. */
static char *add_and_keep(struct packer *packer, const char *question, json_t *values)
{
    if (packer->text->len > packer->most_bytes) {
        json_decref(values);
        return NULL;
    }
    struct query query = query_of(NULL, NULL);
    put(values, "run", json_integer(packer->run));
    for (void *at = json_object_iter(values); at; at = json_object_iter_next(values, at)) {
        const json_t *value = json_object_iter_value(at);
        g_autofree char *number = json_dumps(value, JSON_ENCODE_ANY);
        query_set(&query, json_object_iter_key(at), json_string_value(value) ?: number);
    }
    char *answer = site_answer(packer->site, question, &query);
    g_autofree char *why = query.error ? g_utf8_make_valid(query.error->message, -1) : NULL;
    g_autofree char *asked =
        answer_text(json_pack("{ss so ss*}", "question", question, "values", values, "error", why));
    g_string_append_printf(packer->text, "[%s,%s],", asked, answer ?: "null");
    query_clear(&query);
    return answer;
}

static void add(struct packer *packer, const char *question, json_t *values)
{
    g_free(add_and_keep(packer, question, values));
}

static json_t *add_and_read(struct packer *packer, const char *question, json_t *values)
{
    g_autofree char *answer = add_and_keep(packer, question, values);
    return answer ? json_loads(answer, 0, NULL) : NULL;
}

static double number_at(const json_t *object, const char *key)
{
    return json_number_value(json_object_get(object, key));
}

static void add_functions(struct packer *packer)
{
    const json_t *functions = json_object_get(packer->report, "functions");
    size_t count = MIN(json_array_size(functions), (size_t)MOST_FUNCTIONS >> packer->level);
    add(packer, "functions", json_pack("{ss}", "basis", "profile"));
    add(packer, "tree", json_pack("{ss}", "basis", "profile"));
    for (size_t i = 0; i < count; i++)
        add(packer, "function", json_pack("{sO*}", "name", json_object_get(json_array_get(functions, i), "name")));
    if (count < json_array_size(functions) && count < 2)
        omit(packer, "Callers and callees%s.", count > 0 ? ", but for the function with the most time" : "");
    else if (count < json_array_size(functions))
        omit(packer, "Callers and callees, but for the %zu functions with the most time.", count);
}

static void add_sources(struct packer *packer)
{
    const json_t *lists[] = {json_object_get(json_object_get(packer->report, "mpi"), "sites"),
                             json_object_get(packer->report, "lines")};
    if (packer->site->source_roots->len == 0) {
        omit(packer, "Source lines, which --source would include.");
        return;
    }
    /* An answer reaches further than this on both sides. */
    const int stretch = 100;
    g_autoptr(GHashTable) seen = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (size_t list = 0; list < G_N_ELEMENTS(lists); list++)
        for (size_t i = 0, added = 0; i < json_array_size(lists[list]) && added < (MOST_SOURCES >> packer->level) / 2U;
             i++) {
            const char *file = NULL;
            int line = 0;
            if (json_unpack(json_array_get(lists[list], i), "{ss si}", "file", &file, "line", &line) != 0 ||
                !g_hash_table_add(seen, g_strdup_printf("%d %s", line / stretch, file)))
                continue;
            add(packer, "source", json_pack("{ss si}", "file", file, "line", line));
            added++;
        }
    omit(packer, "Source that is far from the calls and lines with the most time.");
}

static void add_sums(struct packer *packer, const json_t *range)
{
    json_t *matrix = json_deep_copy(range);
    put(matrix, "size", json_integer(MOST_ROWS));
    add(packer, "ranks", json_deep_copy(range));
    add(packer, "matrix", json_deep_copy(matrix));
    put(matrix, "by", json_string("host"));
    add(packer, "matrix", matrix);
}

/* A range is answered by adding up the slices that it touches. */
static void add_slices(struct packer *packer, double start_s, double end_s)
{
    size_t ranks = MAX(json_array_size(json_object_get(packer->layout, "ranks")), 1);
    size_t count = MAX(MIN(MOST_SLICES, MOST_PIXELS / 16 / ranks) >> packer->level, 1);
    double length_s = (end_s - start_s) / (double)count;
    for (size_t i = 0; i < count; i++) {
        json_t *range =
            json_pack("{sf sf}", "from", start_s + (double)i * length_s, "to", start_s + (double)(i + 1) * length_s);
        add_sums(packer, range);
        add(packer, "functions", range);
    }
    g_autofree char *length = words_duration(length_s * 1e9);
    omit(packer, "Statistics of time ranges finer than %s, and call trees of a range.", length);
}

static void add_timeline(struct packer *packer, double length_s)
{
    int ranks = (int)json_array_size(json_object_get(packer->layout, "ranks"));
    int threads = (int)json_array_size(json_object_get(packer->layout, "threads"));
    int rows = CLAMP(ranks, 1, MOST_ROWS);
    bool has_stacks = ranks == rows && threads <= 2 * MOST_ROWS;
    int width = MAX(MIN(MOST_WIDTH, MOST_PIXELS / MAX(rows, has_stacks ? threads : 0)) >> packer->level, LEAST_WIDTH);
    g_autofree char *all = g_strdup_printf("0-%d", rows - 1), *pixel = words_duration(length_s * 1e9 / width);
    add(packer, "timeline", json_pack("{si si}", "width", width, "rows", rows));
    if (has_stacks)
        add(packer, "timeline", json_pack("{si si ss}", "width", width, "rows", rows, "open", all));
    add(packer, "path", json_pack("{si}", "width", width));
    add(packer, "activity", json_pack("{si}", "width", MAX(width / 8, LEAST_WIDTH)));
    omit(packer, "In the timeline, detail finer than %s%s.", pixel,
         ranks > rows ? ", and single ranks but for outliers"
         : has_stacks ? ""
                      : ", and threads and their call stacks");
}

static void add_events(struct packer *packer)
{
    int limit = MOST_EVENTS >> packer->level;
    json_t *messages = add_and_read(packer, "messages", json_pack("{si}", "limit", MOST_MESSAGES >> packer->level));
    json_t *events = add_and_read(packer, "events", json_pack("{si}", "limit", limit));
    size_t sampled = json_array_size(json_object_get(json_object_get(messages, "columns"), "sent_s"));
    g_autofree char *some = words_integer((int64_t)sampled), *first = words_integer(limit);
    if ((double)sampled < number_at(messages, "total"))
        omit(packer, "Single messages, but for a sample of %s.", some);
    if (json_array_size(json_object_get(events, "events")) >= (size_t)limit)
        omit(packer, "The peers, tags and bytes of calls, but for the first %s events.", first);
    json_decref(messages);
    json_decref(events);
}

static void add_predictions(struct packer *packer)
{
    static const char *const sweeps[] = {"latency", "bandwidth", "cpu"};
    if (!json_object_get(packer->report, "mpi"))
        return;
    bool is_quick = number_at(json_object_get(packer->report, "trace"), "events") <= MOST_REPLAYED_EVENTS;
    for (size_t i = 0; is_quick && i < G_N_ELEMENTS(sweeps); i++)
        add(packer, "predict", json_pack("{ss si}", "sweep", sweeps[i], "world", 1));
    omit(packer, is_quick ? "Predictions in which several things change at once." : "Predictions.");
    if (is_quick && number_at(packer->layout, "worlds") > 1)
        omit(packer, "Predictions, but for the first launch of MPI.");
}

static void add_run(struct packer *packer)
{
    packer->layout = add_and_read(packer, "layout", json_object());
    packer->report = add_and_read(packer, "report", json_object());
    json_t *whole = json_object();
    add_sums(packer, whole);
    add_functions(packer);
    add_sources(packer);
    add(packer, "tracks", json_pack("{si}", "width", 2048 >> packer->level));
    if (json_is_true(json_object_get(packer->layout, "traced"))) {
        double start_s = number_at(packer->layout, "start_s"), end_s = number_at(packer->layout, "end_s");
        add(packer, "places", json_object());
        add(packer, "functions", json_object());
        add(packer, "tree", json_object());
        add_slices(packer, start_s, end_s);
        add_timeline(packer, end_s - start_s);
        add_events(packer);
        add_predictions(packer);
    }
    if (json_array_size(json_object_get(packer->layout, "ranks")) > 1)
        omit(packer, "Functions, activity and message sizes of selected ranks: these are for all ranks together only.");
    json_decref(whole);
    json_decref(packer->layout);
    json_decref(packer->report);
}

static void add_comparisons(struct packer *packer)
{
    guint count = packer->site->subjects->len;
    bool has_all = count <= (guint)MOST_FREELY_COMPARED >> packer->level || count <= 2;
    packer->run = 0;
    /* The page does not ask for that of one run, which would have to be read once more. */
    if (count > 1 || lineup_has_experiment(packer->site->lineup))
        add(packer, "lineup", json_object());
    for (guint b = 0; b < count; b++) {
        int baseline = lineup_baseline(packer->site->lineup, b);
        for (guint a = 0; a < count; a++)
            if (count > 1 && (has_all || (a == 0 && b > 0) || (int)a == baseline))
                add(packer, "compare",
                    json_pack("{si si si}", "a", a, "b", b, "top", MAX(MOST_CHANGES >> packer->level, 16)));
    }
    if (!has_all)
        g_ptr_array_add(packer->omitted,
                        g_strdup("Comparisons, but for those with the first run and with each baseline."));
}

static json_t *runs_of(const struct site *site, const GPtrArray *omitted)
{
    json_t *runs = site_runs(site), *plugins = json_array();
    for (guint i = 0; i < site->plugins->len; i++) {
        g_autofree char *script = NULL;
        gsize size = 0;
        g_file_get_contents(site->plugins->pdata[i], &script, &size, NULL);
        g_autofree char *encoded = g_base64_encode((const guchar *)script, size);
        json_array_append_new(plugins, take_string(g_strconcat("data:text/javascript;base64,", encoded, NULL)));
    }
    put(runs, "plugins", plugins);
    put(runs, "omitted", strings_of(omitted));
    return runs;
}

GString *pack_site(const struct site *site, int level, size_t most_bytes, GPtrArray *omitted)
{
    struct packer packer = {site, g_string_new("["), most_bytes, level, omitted, 0, NULL, NULL};
    for (; packer.run < site->subjects->len; packer.run++)
        add_run(&packer);
    add_comparisons(&packer);
    g_autofree char *runs = answer_text(runs_of(site, omitted));
    g_string_append_printf(packer.text, "[{\"question\":\"runs\",\"values\":{}},%s]]", runs);
    if (packer.text->len <= most_bytes)
        return packer.text;
    g_string_free(packer.text, TRUE);
    return NULL;
}
