/* sonde doctor: tries everything that a run would use, and says how to get what does not work. */
#include "cli/cli.h"
#include "cli/reading.h"
#include "host/clock.h"
#include "monitor/readiness.h"
#include "render/checks.h"
#include "sensors/counters.h"
#include "sensors/gpu_trials.h"
#include "sensors/sensors.h"

#include <unistd.h>

enum {
    PAPI_LIMIT_MS = 10000,
    BETWEEN_READINGS_US = 120000, /* Cray's meters move ten times a second */
};

static void check_basics(GArray *checks)
{
    g_autofree char *agent = readiness_try_agent(), *cache = readiness_try_cache(), *samples = readiness_try_samples();
    checks_add(checks, "agent", "functions, MPI and OpenMP", agent, "Build or install sonde again.");
    checks_add(checks, "cache", "cache of patch plans", cache,
               "Set SONDE_CACHE_DIR to a folder of your own; until then every start is slow.");
    checks_add(
        checks, "samples", "samples and source lines", samples,
        "Ask an administrator to set kernel.perf_event_paranoid to 2, and in a container to allow perf_event_open.");
    checks_add(checks, "io", "I/O of processes",
               access("/proc/self/io", R_OK) == 0 ? NULL : "there is no /proc/self/io",
               "It takes a kernel with CONFIG_TASK_IO_ACCOUNTING.");
    checks_add(checks, "otf2", "import and export of OTF2", SONDE_HAS_OTF2 ? NULL : "this sonde was built without it",
               "Install libopen-trace-format2-dev, and build sonde again.");
    checks_add(checks, "viewer", "the viewer", SONDE_HAS_VIEWER ? NULL : "this sonde was built without it",
               "Install libmicrohttpd-dev, and build sonde again with npm or from its source archive.");
}

/* An event that opens may still never get one of the processor's counters. */
static bool gets_counted(const struct counter *counter)
{
    struct open_counter open;
    if (counter_open(&open, counter, 0) != 0)
        return false;
    for (int64_t end_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID) + 1000000;
         clock_read_ns(CLOCK_THREAD_CPUTIME_ID) < end_ns;)
        continue;
    counter_take(&open, counter);
    counter_close(&open, counter);
    return !open.is_behind;
}

static void check_counters(GArray *checks, char **names)
{
    g_autoptr(GArray) counters = counters_resolve(names, PAPI_LIMIT_MS);
    for (guint i = 0; i < counters->len; i++) {
        const struct counter *counter = &g_array_index(counters, struct counter, i);
        g_autofree char *title = g_strconcat("counter ", counter->name, NULL);
        const char *reason = *counter->reason != '\0' ? counter->reason
                             : gets_counted(counter)  ? NULL
                                                      : "it opens, but others hold the processor's counters";
        checks_add(checks, counter->name, title, reason, counter->advice);
    }
}

static int64_t time_ns(void *start_ns)
{
    return clock_read_ns(CLOCK_MONOTONIC) - *(int64_t *)start_ns;
}

static void check_sources(GArray *checks)
{
    int64_t start_ns = clock_read_ns(CLOCK_MONOTONIC);
    g_autofree char *directory = g_get_current_dir();
    g_autofree char *root = g_strdup(g_getenv("SONDE_SENSOR_ROOT") ?: "");
    struct sensors *sensors = sensors_new(&(struct sensors_setup){sources, root, time_ns, &start_ns, directory});
    while (sensors_open_next(sensors))
        continue;
    g_usleep(BETWEEN_READINGS_US);
    sensors_read(sensors, true);
    for (size_t i = 0; sources[i] != NULL; i++) {
        const struct sensor_outcome *outcome = sensors_outcome(sensors, i);
        const char *reason = outcome->state != SENSOR_WORKS ? outcome->reason : NULL;
        if (reason == NULL && sensors_stands_still(sensors, i))
            reason = "its meters can be read, but do not move";
        if (reason == NULL && outcome->fact_count + outcome->gauge_count == 0 && sources[i]->read != NULL)
            continue; /* an earlier source does its work */
        checks_add(checks, sources[i]->name, sources[i]->title, reason, outcome->advice);
    }
    sensors_free(sensors);
}

static void check_gpus(GArray *checks, char **counters)
{
    const char *advice;
    g_autofree char *cupti = gpu_try_cupti(&advice);
    checks_add(checks, "cupti", "NVIDIA GPUs: kernels and copies (CUPTI)", cupti, advice);
    g_autofree char *hip = gpu_try_hip(&advice);
    checks_add(checks, "hip", "AMD GPUs: kernels and copies (HIP)", hip, advice);
    for (; *counters != NULL; counters++) {
        g_autofree char *title = g_strconcat("counter ", *counters, NULL);
        if (counter_is_of_gpu(*counters))
            checks_add(checks, *counters, title, "it counts only within a program that uses the GPU",
                       "Try it with `sonde run --counters`.");
    }
}

int command_doctor(int argc, char **argv)
{
    static const struct usage_text text = {
        "Tries each thing that sonde can measure on this host, and says how to get the rest.",
        "Examples:\n"
        "  srun -N1 sonde doctor\n"
        "  sonde doctor --counters cache,PAPI_L2_DCM\n",
    };
    static char *usual[] = {"page-faults,context-switches,perf::TASK-CLOCK,ipc,PAPI_TOT_INS,PAPI_DP_OPS", NULL};
    g_auto(GStrv) lists = NULL;
    gboolean json = FALSE;
    const GOptionEntry entries[] = {
        {"counters", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, (void *)&lists, "Try these counters", "EVENT[,EVENT...]"},
        {"json", 0, 0, G_OPTION_ARG_NONE, &json, "Write JSON", NULL},
        {0}};
    g_autofree char *operand = NULL;
    int status = reading_parse_operand(argc, argv, entries, text, "", &operand);
    if (status != 0)
        return status;
    g_autoptr(GError) error = NULL;
    g_auto(GStrv) names = counter_names_parse(lists != NULL ? lists : usual, &error);
    if (names == NULL || operand != NULL)
        return cli_fail(EXIT_USAGE, "doctor: %s; see `sonde doctor --help`",
                        names == NULL ? error->message : "it examines this host, and takes no run");

    sources_prepare();
    g_autoptr(GArray) checks = checks_new();
    check_basics(checks);
    check_counters(checks, names);
    check_sources(checks);
    check_gpus(checks, names);
    struct style style = terminal_style(STDOUT_FILENO);
    render_checks(stdout, checks, json ? NULL : &style);
    return output_flush(stdout, "standard output");
}
