/* sonde export: writes a run in another tool's format. */
#include "cli/cli.h"
#include "cli/dividing.h"
#include "cli/reading.h"
#include "convert/convert.h"
#include "convert/draft.h"

#include <errno.h>
#include <string.h>
#include <sys/stat.h>

struct request {
    const char *run;
    const char *path; /* NULL for standard output */
    const struct profile *profile;
    struct trace_options options;
};

static bool fail_to_write(const struct request *request, GError **error)
{
    g_set_error(error, G_FILE_ERROR, g_file_error_from_errno(errno), "cannot write to %s: %s",
                request->path ?: "standard output", g_strerror(errno));
    return false;
}

static FILE *open_output(const char *path)
{
    return path ? fopen(path, "we") : stdout;
}

static bool close_output(const struct request *request, FILE *out, GError **error)
{
    bool is_written = (fflush(out) == 0 && !ferror(out)) || fail_to_write(request, error);
    if (out != stdout && fclose(out) != 0 && is_written)
        return fail_to_write(request, error);
    return is_written;
}

static bool export_folded(struct request *request, GError **error)
{
    FILE *out = open_output(request->path);
    if (!out)
        return fail_to_write(request, error);
    render_folded(out, request->profile);
    return close_output(request, out, error);
}

static bool write_perfetto(void *data, const char *path, GError **error)
{
    const struct request *request = data;
    struct trace_options options = request->options;
    options.shows_gpu_streams = true;
    struct trace *trace = trace_open(request->run, &options, error);
    if (!trace)
        return false;
    FILE *out = open_output(path);
    if (out)
        convert_export_perfetto(trace, out);
    bool is_written = out ? close_output(request, out, error) : fail_to_write(request, error);
    trace_close(trace);
    return is_written;
}

static bool export_perfetto(struct request *request, GError **error)
{
    struct stat status;
    bool is_stream = !request->path || (stat(request->path, &status) == 0 && !S_ISREG(status.st_mode));
    return is_stream ? write_perfetto(request, request->path, error)
                     : draft_make_one(request->path, write_perfetto, request, error);
}

static bool export_otf2(struct request *request, GError **error)
{
    return convert_export_otf2(request->run, &request->options, request->path, error);
}

static const struct format {
    const char *name;
    bool (*export)(struct request *request, GError **error);
    bool has_events, needs_path;
} formats[] = {
    {"otf2", export_otf2, true, true},
    {"perfetto", export_perfetto, true, false},
    {"folded", export_folded, false, false},
};

/* NULL, after saying what is wrong. */
static const struct format *choose_format(const char *name, const char *path, bool has_folds)
{
    const struct format *format = formats;
    while (format < formats + G_N_ELEMENTS(formats) && g_strcmp0(format->name, name) != 0)
        format++;
    if (!name)
        cli_fail(0, "export: no format is given; add --format otf2, perfetto or folded");
    else if (format == formats + G_N_ELEMENTS(formats))
        cli_fail(0, "--format %s: no such format; use otf2, perfetto or folded", name);
    else if (path ? !*path : format->needs_path)
        cli_fail(0, "--format %s: it needs a path to write to; add -o PATH", name);
    else if (has_folds && format->has_events)
        cli_fail(0, "--fold: it applies to call paths; use it with --format folded");
    else
        return format;
    return NULL;
}

static int export(const struct format *format, struct request *request, char **folds)
{
    struct profile_options options = {
        .paths = !format->has_events, .function_limit = format->has_events, .folds = (const char *const *)folds};
    if (!dividing_begin((const char *[]){request->run, NULL}, &options, false))
        return 0;
    struct profile *profile = reading_load(request->run, &options);
    dividing_end();
    if (!profile)
        return EXIT_UNREADABLE;
    reading_warn_if_incomplete(profile);
    request->profile = profile;
    g_autoptr(GError) error = NULL;
    int status = 0;
    if (!format->export(request, &error))
        status = error->code != G_FILE_ERROR_NODEV
                     ? cli_fail(EXIT_FAILURE, "%s", error->message)
                     : cli_fail(EXIT_UNREADABLE,
                                "%s: it has no trace; measure again with `sonde run --trace`, or use --format folded",
                                request->run);
    profile_free(profile);
    return status;
}

int command_export(int argc, char **argv)
{
    static const struct usage_text text = {
        "Writes a run in another tool's format: by default the newest in this folder.\n\n"
        "  otf2      the trace, for Vampir and Scalasca: PATH/traces.otf2, or PATH itself if it ends in .otf2\n"
        "  perfetto  the trace, as JSON for ui.perfetto.dev\n"
        "  folded    call paths with their self time in microseconds",
        "Examples:\n"
        "  sonde export my-run --format otf2 -o my-trace\n"
        "  sonde export my-run --format perfetto -o my-trace.json\n"
        "  sonde export my-run --format folded | flamegraph.pl >flames.svg",
    };
    g_autofree char *run = NULL;
    g_autofree char *name = NULL;
    g_autofree char *path = NULL;
    g_auto(GStrv) folds = NULL;
    gboolean keeps_overhead = FALSE;
    const GOptionEntry entries[] = {
        {"format", 0, 0, G_OPTION_ARG_FILENAME, (void *)&name, "otf2, perfetto or folded", "FORMAT"},
        {"output", 'o', 0, G_OPTION_ARG_FILENAME, (void *)&path, "Write to PATH; - or none is standard output", "PATH"},
        {"no-compensation", 0, 0, G_OPTION_ARG_NONE, &keeps_overhead, "Leave the cost of recording in a trace's times",
         NULL},
        FOLD_OPTION((void *)&folds),
        dividing_alone_option,
        dividing_verbose_option,
        {0},
    };
    int status = reading_parse(argc, argv, entries, text, &run);
    if (status != 0)
        return status;
    if (g_strcmp0(path, "-") == 0)
        g_clear_pointer(&path, g_free);
    const struct format *format = choose_format(name, path, folds != NULL);
    status = format ? reading_choose_run("export", &run) ?: reading_resolve_variant(&run) : EXIT_USAGE;
    if (status != 0)
        return status;
    return export(format, &(struct request){.run = run, .path = path, .options.keeps_overhead = keeps_overhead}, folds);
}
