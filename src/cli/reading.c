#include "cli/reading.h"

#include "cli/cli.h"
#include "compare/side.h"
#include "render/words.h"

#include <errno.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

enum {
    PLAIN_WIDTH = 100,
    PLAIN_HEIGHT = 30,
    MIN_WIDTH = 40
};

int cli_fail(int status, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *message = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    g_auto(GStrv) lines = g_strsplit(message, "\n", -1);
    g_autoptr(GString) text = g_string_new("sonde: ");
    for (char **line = lines; *line; line++) {
        g_autofree char *printable = words_printable(*line);
        g_string_append_printf(text, "%s\n", printable);
    }
    fputs(text->str, stderr);
    return status;
}

void cli_print_explained_summary(const struct explanation *explanation, const char *run)
{
    g_autoptr(GString) text = g_string_new(NULL);
    struct style style = terminal_style(STDERR_FILENO);
    render_summary(text, explanation, run, &style);
    fputs(text->str, stderr);
}

void cli_print_summary(const char *run)
{
    /* A trace is left alone, so that this is quick however long it is. */
    struct explanation *explanation =
        reading_explain(run, &(struct explanation_options){.profile.function_limit = SUMMARY_ROWS});
    if (!explanation)
        return;
    cli_print_explained_summary(explanation, run);
    explanation_free(explanation);
}

/* GOption's help has an ellipsis, which GLib turns into a question mark in the C locale. It exits after this. */
void cli_print_help(const char *text)
{
    g_auto(GStrv) parts = g_strsplit(text, "…", -1);
    g_autofree char *plain = g_strjoinv("...", parts);
    fputs(plain, stdout);
    if (output_flush(stdout, "standard output") != 0)
        exit(EXIT_FAILURE);
}

int reading_parse(int argc, char **argv, const GOptionEntry *entries, struct usage_text text, char **run)
{
    return reading_parse_operand(argc, argv, entries, text, "[RUN]", run);
}

int reading_parse_operands(int argc, char **argv, const GOptionEntry *entries, struct usage_text text,
                           const char *usage, char ***operands)
{
    const char *command = argv[0];
    g_autofree char *program = g_strconcat("sonde ", command, NULL);
    g_set_prgname(program);
    const GOptionEntry rest[] = {{G_OPTION_REMAINING, 0, 0, G_OPTION_ARG_FILENAME_ARRAY, (void *)operands, NULL, usage},
                                 {0}};
    g_autoptr(GOptionContext) context = g_option_context_new(NULL);
    g_option_context_set_summary(context, text.summary);
    g_option_context_set_description(context, text.examples);
    g_option_context_add_main_entries(context, entries, NULL);
    g_option_context_add_main_entries(context, rest, NULL);
    g_set_print_handler(cli_print_help);

    g_autoptr(GError) error = NULL;
    if (!g_option_context_parse(context, &argc, &argv, &error))
        return cli_fail(EXIT_USAGE, "%s: %s; see `%s --help`", command, error->message, program);
    return 0;
}

int reading_parse_operand(int argc, char **argv, const GOptionEntry *entries, struct usage_text text, const char *usage,
                          char **operand)
{
    const char *command = argv[0];
    g_auto(GStrv) words = NULL;
    int status = reading_parse_operands(argc, argv, entries, text, usage, &words);
    if (status != 0)
        return status;
    if (words && words[1])
        return cli_fail(EXIT_USAGE, "%s: it reads one run, and %s is a second; see `sonde %s --help`", command,
                        words[1], command);
    *operand = words ? g_strdup(words[0]) : NULL;
    return 0;
}

int reading_choose_run(const char *command, char **run)
{
    if (!*run)
        *run = run_find_newest(".");
    if (!*run)
        return cli_fail(EXIT_UNREADABLE,
                        "%s: there is no run in this folder; name one, or make one with `sonde run -- COMMAND`",
                        command);
    return 0;
}

int reading_fail(const GError *error)
{
    bool is_sentence = g_str_has_suffix(error->message, ".");
    return cli_fail(EXIT_UNREADABLE, "%s%s", error->message,
                    is_sentence ? "" : "; a run is the folder that `sonde run` writes");
}

static int take_typical_run(char **run, const struct operand *operand)
{
    const struct side *side = operand->sides->pdata[0];
    g_autofree char *listing = operand_listing(operand);
    if (operand->sides->len > 1)
        return cli_fail(EXIT_USAGE, "%s: it has several variants; name one of these:%s", *run, listing);
    if (!side->typical_run)
        return cli_fail(EXIT_UNREADABLE, "%s: it has no successful run; name a folder trials/NUMBER/run in it", *run);
    cli_fail(0, "%s: reading its typical run, %s", *run, side->typical_run);
    g_free(*run);
    *run = g_strdup(side->typical_run);
    return 0;
}

int reading_resolve_variant(char **run)
{
    if (!operand_is_experiment(*run))
        return 0;
    g_autoptr(GError) error = NULL;
    struct operand *operand = operand_open(*run, &error);
    if (!operand)
        return cli_fail(error->domain == G_OPTION_ERROR ? EXIT_USAGE : EXIT_UNREADABLE, "%s", error->message);
    int status = take_typical_run(run, operand);
    operand_free(operand);
    return status;
}

int reading_parse_top(const char *text, guint *rows)
{
    guint64 number = 0;
    if (text && !g_ascii_string_to_unsigned(text, 10, 1, G_MAXINT, &number, NULL))
        return cli_fail(EXIT_USAGE, "--top %s: not a number of rows; give a whole number, 1 or more", text);
    *rows = (guint)number;
    return 0;
}

struct profile *reading_load(const char *run, const struct profile_options *options)
{
    g_autoptr(GError) error = NULL;
    struct profile *profile = profile_read(run, options, &error);
    if (!profile)
        reading_fail(error);
    return profile;
}

struct explanation *reading_explain(const char *run, const struct explanation_options *options)
{
    g_autoptr(GError) error = NULL;
    struct explanation *explanation = explanation_read(run, options, &error);
    if (!explanation)
        reading_fail(error);
    return explanation;
}

void reading_warn_if_incomplete(const struct profile *profile)
{
    for (guint i = 0; !profile->facts.is_complete && i < profile->facts.warnings->len; i++)
        cli_fail(0, "warning: %s", (const char *)profile->facts.warnings->pdata[i]);
}

/* As setlocale() would choose, which is not called so that numbers stay the same everywhere. */
static bool locale_is_utf8(void)
{
    static const char *const variables[] = {"LC_ALL", "LC_CTYPE", "LANG"};
    for (size_t i = 0; i < G_N_ELEMENTS(variables); i++) {
        const char *locale = g_getenv(variables[i]);
        if (locale && *locale)
            return strcasestr(locale, "utf-8") || strcasestr(locale, "utf8");
    }
    return false;
}

struct style terminal_style(int fd)
{
    struct style style = {.width = PLAIN_WIDTH, .has_unicode = locale_is_utf8()};
    /* Open MPI gives its tasks a terminal of its own, wherever the output goes. */
    if (!isatty(fd) || g_getenv("OMPI_COMM_WORLD_RANK"))
        return style;
    struct winsize size;
    if (ioctl(fd, TIOCGWINSZ, &size) == 0 && size.ws_col > 0)
        style.width = MAX(size.ws_col, MIN_WIDTH);
    const char *no_colour = g_getenv("NO_COLOR");
    style.has_colour = !(no_colour && *no_colour) && g_strcmp0(g_getenv("TERM"), "dumb") != 0;
    return style;
}

int terminal_height(int fd)
{
    struct winsize size;
    return ioctl(fd, TIOCGWINSZ, &size) == 0 && size.ws_row > 0 ? size.ws_row : PLAIN_HEIGHT;
}

int output_flush(FILE *out, const char *name)
{
    if (fflush(out) == 0 && !ferror(out))
        return 0;
    return cli_fail(EXIT_FAILURE, "cannot write to %s: %s", name, g_strerror(errno));
}
