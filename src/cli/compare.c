/* sonde compare: what changed between two runs or experiments, and why. */
#include "cli/cli.h"
#include "cli/reading.h"
#include "compare/output.h"
#include "host/quantity.h"

#include <unistd.h>

enum {
    EXIT_SLOWER = 3,
    EXIT_INCONCLUSIVE = 4,
};

struct request {
    char **operands;
    char *by, *limit, *top;
    gboolean wants_json, fails_if_inconclusive;
    double limit_fraction;
    guint top_count;
};

static int parse(int argc, char **argv, struct request *request)
{
    static const struct usage_text text = {
        "Says whether B is faster or slower than A, which functions account for it, and what differs.\n"
        "Each is a run, an experiment, or EXPERIMENT:VARIANT, by the variant's name, number, or some of its words.\n"
        "Two experiments are matched by variant. One experiment alone compares its variants.\n\n"
        "--fail-if-slower exits 3 if B's time exceeds A's by more than the limit and the 95% interval shows B to\n"
        "be slower at all; single runs have no interval and go by their times alone. It also exits 3 if B failed.\n"
        "If the interval can't tell, it warns and exits 0, or 4 with --fail-if-inconclusive.",
        "Examples:\n"
        "  sonde compare before after\n"
        "  sonde compare main-branch my-branch --fail-if-slower 3%\n"
        "  sonde compare study:ranks=1 study:ranks=8",
    };
    const GOptionEntry entries[] = {
        {"json", 0, 0, G_OPTION_ARG_NONE, &request->wants_json, "Write everything as JSON", NULL},
        {"top", 0, 0, G_OPTION_ARG_FILENAME, (void *)&request->top, "Show N rows of each list, noise or not", "N"},
        {"by", 0, 0, G_OPTION_ARG_FILENAME, (void *)&request->by,
         "Within one experiment, compare variants that differ in this parameter", "NAME"},
        {"fail-if-slower", 0, 0, G_OPTION_ARG_FILENAME, (void *)&request->limit,
         "Exit 3 if B is slower by more than this", "PERCENT"},
        {"fail-if-inconclusive", 0, 0, G_OPTION_ARG_NONE, &request->fails_if_inconclusive,
         "With that, exit 4 unless B is shown to be within the limit", NULL},
        {0},
    };
    int status = reading_parse_operands(argc, argv, entries, text, "A [B]", &request->operands);
    if (status != 0)
        return status;
    g_autoptr(GError) error = NULL;
    if (!request->operands || g_strv_length(request->operands) > 2)
        return cli_fail(EXIT_USAGE,
                        "compare: name two runs or experiments, or one experiment; see `sonde compare --help`");
    if (reading_parse_top(request->top, &request->top_count) != 0)
        return EXIT_USAGE;
    if (request->limit && !quantity_parse(request->limit, DIMENSION_FRACTION, &request->limit_fraction, &error))
        return cli_fail(EXIT_USAGE, "--fail-if-slower %s: %s", request->limit, error->message);
    if (request->limit && !strchr(request->limit, '%')) {
        g_autofree char *bare = request->limit;
        request->limit = g_strconcat(bare, "%", NULL);
    }
    if (request->fails_if_inconclusive && !request->limit)
        return cli_fail(EXIT_USAGE, "--fail-if-inconclusive: it needs a limit; add --fail-if-slower 3%%");
    if (request->by && request->operands[1])
        return cli_fail(EXIT_USAGE, "--by: it is for the variants of one experiment; leave it or B out");
    return 0;
}

static int judge(const struct request *request, const struct study *study)
{
    const struct comparison *worst;
    enum gate gate = study_gate(study, request->limit_fraction, &worst);
    struct interval ratio = worst->measures[MEASURE_TIME].ratio;
    const char *a = worst->sides[SIDE_A]->name, *b = worst->sides[SIDE_B]->name;
    g_autofree char *change = compare_say_ratio(ratio.value), *bounds = compare_say_bounds(ratio);
    const char *basis = *bounds ? bounds : "no interval without repeats";
    if (gate == GATE_BROKEN)
        return cli_fail(EXIT_SLOWER, "--fail-if-slower: %s has no successful run",
                        worst->measures[MEASURE_TIME].sides[SIDE_A].value > 0 ? b : a);
    if (gate == GATE_SLOWER && ratio.low > 1 + request->limit_fraction)
        return cli_fail(EXIT_SLOWER, "--fail-if-slower: %s is slower than %s by more than %s: %s (%s)", b, a,
                        request->limit, change, basis);
    if (gate == GATE_SLOWER && *bounds)
        return cli_fail(EXIT_SLOWER, "--fail-if-slower: %s is slower than %s, probably by more than %s: %s (%s)", b, a,
                        request->limit, change, basis);
    if (gate == GATE_SLOWER)
        return cli_fail(EXIT_SLOWER,
                        "--fail-if-slower: %s took over %s longer than %s: %s. That goes by the times alone and may be "
                        "noise, since a single run gives no interval; `sonde bench` repeats a command",
                        b, request->limit, a, change);
    if (gate == GATE_UNDECIDED)
        return cli_fail(
            request->fails_if_inconclusive ? EXIT_INCONCLUSIVE : 0,
            "--fail-if-slower: it is not known whether %s is within %s of %s: %s (%s); more runs would tell", b,
            request->limit, a, change, basis);
    return 0;
}

static int compare(const struct request *request)
{
    g_autoptr(GError) error = NULL;
    struct study *study = study_open(request->operands[0], request->operands[1], request->by, &error);
    if (g_error_matches(error, G_FILE_ERROR, G_FILE_ERROR_NOENT) ||
        g_error_matches(error, G_FILE_ERROR, G_FILE_ERROR_NOTDIR))
        return cli_fail(EXIT_UNREADABLE, "%s; name folders that `sonde run` or `sonde bench` wrote", error->message);
    if (!study)
        return error->domain == G_OPTION_ERROR ? cli_fail(EXIT_USAGE, "%s", error->message)
                                               : cli_fail(EXIT_UNREADABLE, "%s", error->message);
    if (request->wants_json) {
        json_t *root = compare_study_json(study, request->top_count);
        json_dumpf(root, stdout, JSON_INDENT(2) | JSON_REAL_PRECISION(12));
        putchar('\n');
        json_decref(root);
    } else {
        g_autoptr(GString) text = g_string_new(NULL);
        const struct style style = terminal_style(STDOUT_FILENO);
        compare_print(text, study, request->top_count, &style);
        fputs(text->str, stdout);
    }
    int status = output_flush(stdout, "standard output") ?: request->limit ? judge(request, study) : 0;
    study_free(study);
    return status;
}

int command_compare(int argc, char **argv)
{
    struct request request = {0};
    int status = parse(argc, argv, &request) ?: compare(&request);
    g_strfreev(request.operands);
    g_free(request.by);
    g_free(request.limit);
    g_free(request.top);
    return status;
}
