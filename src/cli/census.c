/* `sonde census`: loads a site's spool, and says where its users' time goes. */
#include "shm/census.h"
#include "census/output.h"
#include "cli/cli.h"
#include "cli/reading.h"

#include <errno.h>
#include <inttypes.h>
#include <string.h>
#include <unistd.h>

enum {
    OVERVIEW_ROWS = 5,
    RANKING_ROWS = 20,
    REFUSALS_SHOWN = 10,
};

struct options {
    char **spools;
    char *database, *job, *globs[FACET_COUNT];
    char **facets, **without_users;
    gboolean kinds[KIND_COUNT], jobs, skips_load, rereads, json, csv;
    int top;
};

static void options_clear(struct options *options)
{
    g_strfreev(options->spools);
    g_free(options->database);
    g_free(options->job);
    for (int facet = 0; facet < FACET_COUNT; facet++)
        g_free(options->globs[facet]);
    g_strfreev(options->facets);
    g_strfreev(options->without_users);
}

static int parse(int argc, char **argv, struct options *options)
{
    const GOptionEntry entries[] = {
        {"db", 0, 0, G_OPTION_ARG_FILENAME, (void *)&options->database,
         "The SQLite file (default: one for each spool, in ~/.local/share/sonde)", "FILE"},
        {"no-load", 0, 0, G_OPTION_ARG_NONE, &options->skips_load, "Answer from the database as it is", NULL},
        {"reload", 0, 0, G_OPTION_ARG_NONE, &options->rereads, "Read every run again, those that were left out too",
         NULL},
        {"applications", 0, 0, G_OPTION_ARG_NONE, &options->kinds[KIND_APPLICATION], "Rank applications", NULL},
        {"libraries", 0, 0, G_OPTION_ARG_NONE, &options->kinds[KIND_LIBRARY], "Rank libraries", NULL},
        {"functions", 0, 0, G_OPTION_ARG_NONE, &options->kinds[KIND_FUNCTION], "Rank functions, without their callees",
         NULL},
        {"routines", 0, 0, G_OPTION_ARG_NONE, &options->kinds[KIND_ROUTINE],
         "Rank the routines of BLAS, MPI and other standards, with their callees", NULL},
        {"shapes", 0, 0, G_OPTION_ARG_NONE, &options->kinds[KIND_SHAPE],
         "Rank the problem sizes of BLAS, LAPACK and FFTW", NULL},
        {"jobs", 0, 0, G_OPTION_ARG_NONE, &options->jobs, "A row for each job, by job ID", NULL},
        {"by", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, (void *)&options->facets,
         "Rank within each application, project, month or user", "WHAT[,WHAT...]"},
        {"application", 0, 0, G_OPTION_ARG_FILENAME, (void *)&options->globs[FACET_APPLICATION],
         "Only these applications", "GLOB"},
        {"project", 0, 0, G_OPTION_ARG_FILENAME, (void *)&options->globs[FACET_PROJECT], "Only these projects", "GLOB"},
        {"month", 0, 0, G_OPTION_ARG_FILENAME, (void *)&options->globs[FACET_MONTH],
         "Only this month, or a glob such as '2025-*'", "YYYY-MM"},
        {"user", 0, 0, G_OPTION_ARG_FILENAME, (void *)&options->globs[FACET_USER], "Only these users, or one uid",
         "GLOB"},
        {"without-user", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, (void *)&options->without_users,
         "Leave out a user or uid; repeatable", "USER"},
        {"job", 0, 0, G_OPTION_ARG_FILENAME, (void *)&options->job, "Only this job or array, with its row", "ID"},
        {"top", 0, 0, G_OPTION_ARG_INT, &options->top,
         "N rows of each ranking (default: a screenful; all in JSON and CSV)", "N"},
        {"json", 0, 0, G_OPTION_ARG_NONE, &options->json, "Write JSON", NULL},
        {"csv", 0, 0, G_OPTION_ARG_NONE, &options->csv, "Write CSV: the rankings, or the jobs", NULL},
        {0}};
    const struct usage_text text = {
        "Loads what is new in SPOOL (default: $SONDE_SPOOL), and ranks what a site's core-hours go to.\n\n"
        "Two variables in a module file fill the spool, which needs the mode 1777:\n"
        "  LD_PRELOAD=PREFIX/lib/sonde/libsonde-agent.so\n"
        "  SONDE_SPOOL=/shared/sonde-spool\n"
        "A user opts out with SONDE_CENSUS=off. Shells, compilers and the system's tools are not measured.\n"
        "Root loads all runs, and other users their own.",
        "Examples:\n"
        "  sonde census /shared/sonde-spool --db census.sqlite\n"
        "  sonde census --libraries --by project,month\n"
        "  sonde census --shapes --application 'pw*' --month 2025-03\n"
        "  sonde census --jobs --csv\n"};
    options->top = G_MININT;
    return reading_parse_operands(argc, argv, entries, text, "[SPOOL]", &options->spools);
}

static int add_facet(struct census_question *question, const char *word)
{
    for (int facet = 0; facet < FACET_COUNT; facet++) {
        g_autofree char *plural = g_strconcat(census_facet_names[facet], "s", NULL);
        if (strlen(word) >= strlen("app") && g_str_has_prefix(plural, word)) {
            question->facets |= 1U << facet;
            return 0;
        }
    }
    return cli_fail(EXIT_USAGE, "census: --by %s: it divides by application, project, month or user", word);
}

static int read_facets(char **lists, struct census_question *question)
{
    int status = 0;
    for (; lists != NULL && *lists != NULL; lists++) {
        g_auto(GStrv) words = g_strsplit(*lists, ",", -1);
        for (char **word = words; *word != NULL && status == 0; word++)
            status = add_facet(question, g_strstrip(*word));
    }
    return status;
}

static const char *find_misuse(const struct options *options, const struct census_question *question)
{
    const char *month = options->globs[FACET_MONTH];
    if (options->spools != NULL && options->spools[1] != NULL)
        return "it loads one spool at a time; give several the same --db";
    if (options->json && options->csv)
        return "choose one of --json and --csv";
    if (options->csv && options->jobs && question->kinds != 0)
        return "a CSV file holds either --jobs or rankings";
    if (options->jobs && question->kinds == 0 && question->facets != 0)
        return "--by divides rankings, and not --jobs";
    if (options->top != G_MININT && options->top < 1)
        return "--top takes a number from 1 up";
    if (options->skips_load && options->rereads)
        return "choose one of --no-load and --reload";
    if (month != NULL && strpbrk(month, "*?[") == NULL &&
        !g_regex_match_simple("^[0-9]{4}-(0[1-9]|1[0-2])$", month, G_REGEX_RAW, 0))
        return "--month takes a month such as 2025-03, or a glob such as '2025-*'";
    return NULL;
}

static int make_question(const struct options *options, struct census_question *question)
{
    *question =
        (struct census_question){.job_id = options->job, .without_users = (const char *const *)options->without_users};
    for (int facet = 0; facet < FACET_COUNT; facet++)
        question->globs[facet] = options->globs[facet];
    for (int kind = 0; kind < KIND_COUNT; kind++)
        question->kinds |= options->kinds[kind] ? 1U << kind : 0;
    int status = read_facets(options->facets, question);
    const char *misuse = find_misuse(options, question);
    if (status != 0 || misuse != NULL)
        return status ?: cli_fail(EXIT_USAGE, "census: %s; see `sonde census --help`", misuse);

    bool is_overview = question->kinds == 0 && !options->jobs;
    question->lists_jobs = options->jobs || (is_overview && options->job != NULL);
    if (is_overview)
        question->kinds = (1U << KIND_COUNT) - 1;
    if (options->top > 0)
        question->top = (guint)options->top;
    else if (!options->json && !options->csv)
        question->top = is_overview ? OVERVIEW_ROWS : RANKING_ROWS;
    return 0;
}

static void warn_of_load(const char *spool, const struct load_report *load)
{
    for (guint i = 0; i < MIN(load->refusals->len, REFUSALS_SHOWN); i++) {
        const struct refusal *refusal = &g_array_index(load->refusals, struct refusal, i);
        g_autofree char *line =
            g_strdup_printf("%s/%s of user %s is left out: %s", spool, refusal->folder, refusal->user, refusal->why);
        cli_fail(0, "%s", g_strdelimit(line, "\n", '?'));
    }
    const struct {
        int64_t count;
        const char *what;
    } counts[] = {
        {(int64_t)load->refusals->len - REFUSALS_SHOWN, "further runs that are left out, which --json lists"},
        {load->closed_count, "runs that are closed to you, which root can load"},
        {load->postponed_count, "runs that wait for the next load, because others of their user took too long"},
        {load->counts[FILED_COPY], "copies of other runs, which are not counted again"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(counts); i++) {
        if (counts[i].count > 0)
            cli_fail(0, "%s: %s: %" PRId64, spool, counts[i].what, counts[i].count);
    }
    if (load->is_unguarded)
        cli_fail(0, "%s: users can remove each other's runs; prevent that with chmod +t", spool);
}

static int print(const struct options *options, const struct census_result *result)
{
    if (options->json) {
        census_write_json(stdout, result);
    } else if (options->csv) {
        census_write_csv(stdout, result);
    } else {
        g_autoptr(GString) text = g_string_new(NULL);
        struct style style = terminal_style(STDOUT_FILENO);
        census_write_text(text, result, &style);
        fputs(text->str, stdout);
    }
    return output_flush(stdout, "standard output");
}

static int answer(const struct options *options, struct database *database, struct census_result result)
{
    struct census_answer *found = census_ask(database, result.question);
    result.answer = found;
    int status;
    if (database_failure(database) != NULL)
        status = cli_fail(EXIT_UNREADABLE, "%s", database_failure(database));
    else if (options->job != NULL && found->job_count == 0)
        status = cli_fail(EXIT_UNREADABLE, "census: there is no job %s; --jobs lists them", options->job);
    else
        status = print(options, &result);
    census_answer_free(found);
    return status;
}

/* SPOOL is NULL if nothing is to be loaded. */
static int consult(const struct options *options, const struct census_question *question, const char *spool,
                   const char *path)
{
    if (spool != NULL && access(spool, F_OK) != 0)
        return cli_fail(EXIT_UNREADABLE, "%s: %s; --no-load answers without the spool", spool, g_strerror(errno));
    if (spool != NULL && !g_file_test(spool, G_FILE_TEST_IS_DIR))
        return cli_fail(EXIT_UNREADABLE, "%s: a spool is a folder; a database is named with --db", spool);
    g_autoptr(GError) error = NULL;
    struct database *database = database_open(path, spool != NULL);
    struct load_report load = {0};
    bool loads = spool != NULL && database_failure(database) == NULL;
    int status = 0;
    if (loads && !census_load(database, spool, options->rereads, &load, &error))
        status = cli_fail(EXIT_UNREADABLE, "%s", error->message);
    else if (loads && database_failure(database) == NULL)
        warn_of_load(spool, &load);
    if (status == 0)
        status = answer(options, database, (struct census_result){question, NULL, loads ? &load : NULL, path});
    load_report_clear(&load);
    database_close(database);
    return status;
}

static int take_census(const struct options *options)
{
    struct census_question question;
    int status = make_question(options, &question);
    if (status != 0)
        return status;
    const char *spool = options->spools != NULL ? options->spools[0] : g_getenv(ENV_SPOOL);
    spool = spool != NULL && *spool != '\0' ? spool : NULL;
    if (spool == NULL && options->database == NULL)
        return cli_fail(
            EXIT_USAGE,
            "census: name a spool, set SONDE_SPOOL, or give a database with --db; see `sonde census --help`");
    g_autofree char *path = options->database != NULL ? g_strdup(options->database) : database_default_path(spool);
    return consult(options, &question, options->skips_load ? NULL : spool, path);
}

int command_census(int argc, char **argv)
{
    struct options options = {0};
    int status = parse(argc, argv, &options) ?: take_census(&options);
    options_clear(&options);
    return status;
}
