#include "target.h"

#include "convert/convert.h"
#include "index/index.h"
#include "query/profile_answers.h"
#include "render/prediction.h"
#include "render/render.h"
#include "render/words.h"

#include <stdlib.h>

static const struct style style = {.width = 100, .has_unicode = true};

struct output {
    FILE *file;
    char *text;
    size_t size;
};

static FILE *output_open(struct output *output)
{
    return output->file = open_memstream(&output->text, &output->size);
}

static void check_json(const char *text)
{
    json_error_t fault;
    json_t *root = json_loads(text, JSON_DECODE_INT_AS_REAL | JSON_ALLOW_NUL, &fault);
    if (!root)
        g_error("not JSON: %s, in %.80s", fault.text, text + MAX(fault.position - 60, 0));
    json_decref(root);
}

static void output_close(struct output *output, bool is_json)
{
    g_assert_cmpint(fclose(output->file), ==, 0);
    if (is_json)
        check_json(output->text);
    free(output->text);
}

/* Nothing in a run may steer a terminal. */
static void check_text(const GString *text)
{
    g_auto(GStrv) lines = g_strsplit_set(text->str, "\n", -1);
    for (char **line = lines; *line; line++) {
        g_autofree char *printable = words_printable(*line);
        g_assert_cmpstr(printable, ==, *line);
    }
}

static bool report(const char *run)
{
    const struct explanation_options options = {
        {.paths = true, .ranks = true, .threads = true, .lines = true, .shapes = true, .timeline = true, .focus = "*"},
        {.pairs = true, .rank_calls = true, .trace = true}};
    const struct view overview = {.run = run}, all = {.run = run, .sections = 2 * SECTION_TUNING - 1};
    struct explanation *explanation = explanation_read(run, &options, NULL);
    if (!explanation)
        return false;
    g_autoptr(GString) text = g_string_new(NULL);
    render_summary(text, explanation, run, &style);
    render_report(text, explanation, &overview, &style);
    render_report(text, explanation, &all, &style);
    check_text(text);
    struct output output;
    render_json(output_open(&output), explanation, &all);
    output_close(&output, true);
    render_csv(output_open(&output), explanation, &overview);
    render_folded(output.file, explanation->profile);
    output_close(&output, false);
    explanation_free(explanation);
    return true;
}

static void predict(const char *run)
{
    const struct change change = {.setting = {{1e-5, 1e9, 2}}};
    struct recorded *recorded = recorded_open(run, &(struct recorded_options){.ignores_unmatched = true}, NULL);
    struct prediction *prediction = recorded ? prediction_new(recorded, &change, NULL, 0, NULL) : NULL;
    if (prediction) {
        g_autoptr(GString) text = g_string_new(NULL);
        render_prediction(text, prediction, &style);
        check_text(text);
        struct output output;
        render_prediction_json(output_open(&output), prediction);
        output_close(&output, true);
    }
    prediction_free(prediction);
    recorded_close(recorded);
}

static void export_trace(const char *run)
{
    struct trace *trace = trace_open(run, &(struct trace_options){.shows_gpu_streams = true, .cores = 1}, NULL);
    if (!trace)
        return;
    struct output output;
    convert_export_perfetto(trace, output_open(&output));
    output_close(&output, true);
    trace_close(trace);
}

static void view(const char *run)
{
    static const char *const questions[] = {"layout",   "ranks",    "functions", "tree", "matrix",
                                            "timeline", "messages", "activity",  "path", "stack",
                                            "events",   "find",     "places"};
    struct index *index = index_open(run, NULL, NULL, NULL);
    struct profile_answers *answers = profile_answers_new(run);
    for (size_t i = 0; i < G_N_ELEMENTS(questions); i++) {
        struct query query = query_of("width", "20", "thread", "0", "open", "0", "time", "0.3", "text", "e", NULL);
        g_autofree char *text = index ? index_answer(index, questions[i], &query) : NULL;
        if (text)
            check_json(text);
        if (!index && profile_answers_know(questions[i]))
            json_decref(profile_answer(answers, questions[i], &query));
        query_clear(&query);
    }
    profile_answers_free(answers);
    index_close(index);
}

bool use_run(const char *run)
{
    if (!report(run))
        return false;
    predict(run);
    export_trace(run);
    view(run);
    return true;
}
