#include "monitor/launch.h"

#include "host/clock.h"
#include "host/machine.h"
#include "host/tasks.h"
#include "shm/protocol.h"

#include <errno.h>
#include <fcntl.h>
#include <glib/gstdio.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#define FIRST_WORDS "sonde run "
#define SETTINGS_TYPE "(issaayaayaydsbbbiaayaayaayddb)"
#define SETTINGS_FORMAT "(iss^aay^aay^aydsbbbi^aay^aay^aayddb)"

void launch_clear(struct launch *launch)
{
    g_free(launch->id);
    g_free(launch->socket);
    g_strfreev(launch->command);
    g_free(launch->directory);
    g_free(launch->policy);
    g_strfreev(launch->counters);
    g_free(launch->decisions);
    g_strfreev(launch->patterns.functions);
    g_strfreev(launch->patterns.also);
    g_strfreev(launch->patterns.exclude);
    *launch = (struct launch){0};
}

/* Hydra names no job. The other end of PMI_FD is its proxy, and all proxies of a launch have the same control port. */
static char *hydra_identity(void)
{
    struct ucred proxy;
    socklen_t bytes = sizeof proxy;
    const char *fd = g_getenv("PMI_FD");
    if (fd == NULL || getsockopt((int)g_ascii_strtoll(fd, NULL, 10), SOL_SOCKET, SO_PEERCRED, &proxy, &bytes) != 0)
        return g_strdup(g_getenv("PMI_PORT"));
    g_autofree char *path = g_strdup_printf("/proc/%d/cmdline", proxy.pid);
    g_autofree char *words = NULL;
    gsize length = 0;
    g_file_get_contents(path, &words, &length, NULL);
    for (gsize at = 0; at < length; at += strlen(words + at) + 1) {
        if (strcmp(words + at, "--control-port") == 0 && at + sizeof "--control-port" < length)
            return g_strdup(words + at + sizeof "--control-port");
    }
    return g_strdup_printf("%d.%" G_GINT64_FORMAT, proxy.pid, task_start_time(proxy.pid));
}

/* The innermost launcher comes first: mpirun in a Slurm job leaves Slurm's variables as they were. */
static const struct launcher {
    const char *size, *rank;
    const char *identity[3]; /* the first must be set */
    char *(*find_identity)(void);
} launchers[] = {
    {"OMPI_COMM_WORLD_SIZE",
     "OMPI_COMM_WORLD_RANK",
     {"PMIX_NAMESPACE", "OMPI_MCA_orte_precondition_transports", "OMPI_MCA_orte_hnp_uri"},
     NULL},
    {"PMI_SIZE", "PMI_RANK", {"MPI_LOCALNRANKS"}, hydra_identity},
    {"SLURM_STEP_NUM_TASKS", "SLURM_PROCID", {"SLURM_STEP_ID", "SLURM_JOB_ID", "SLURM_RESTART_COUNT"}, NULL},
    {"PMI_SIZE", "PMI_RANK", {"PALS_APID"}, NULL},
};

static int number_in(const char *variable)
{
    const char *text = g_getenv(variable);
    gint64 number;
    return text != NULL && g_ascii_string_to_signed(text, 10, 0, G_MAXINT, &number, NULL) ? (int)number : -1;
}

static char *launcher_identity(const struct launcher *launcher)
{
    if (g_getenv(launcher->identity[0]) == NULL)
        return NULL;
    if (launcher->find_identity != NULL)
        return launcher->find_identity();
    GString *identity = g_string_new(NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(launcher->identity) && launcher->identity[i] != NULL; i++) {
        const char *value = g_getenv(launcher->identity[i]);
        g_string_append_printf(identity, "%s/", value != NULL ? value : "");
    }
    return g_string_free(identity, FALSE);
}

int launch_identify(struct launch *launch)
{
    g_autofree char *secret = g_uuid_string_random();
    g_autofree char *identity = NULL;
    int rank = 0;
    launch->task_count = 1;
    for (const struct launcher *launcher = launchers; launcher < launchers + G_N_ELEMENTS(launchers); launcher++) {
        if (number_in(launcher->size) < 1 || number_in(launcher->rank) < 0)
            continue;
        if (number_in(launcher->size) == 1)
            break;
        if ((identity = launcher_identity(launcher)) != NULL) {
            launch->task_count = number_in(launcher->size);
            rank = number_in(launcher->rank);
            break;
        }
    }
    if (identity == NULL)
        identity = g_uuid_string_random();
    launch->id = g_compute_checksum_for_string(G_CHECKSUM_SHA256, identity, -1);
    launch->id[16] = '\0';
    launch->socket = g_strconcat("sonde/", secret, NULL);
    return rank;
}

char **launch_task_settings(void)
{
    char **settings = g_new0(char *, 1);
    for (const struct launcher *launcher = launchers; launcher < launchers + G_N_ELEMENTS(launchers); launcher++) {
        if (number_in(launcher->size) < 1 || number_in(launcher->rank) < 0)
            continue;
        settings = g_environ_setenv(settings, launcher->size, g_getenv(launcher->size), TRUE);
        settings = g_environ_setenv(settings, launcher->rank, g_getenv(launcher->rank), TRUE);
    }
    return settings;
}

static const char *const *list_or_empty(char **list)
{
    static const char *const empty[] = {NULL};
    return list != NULL ? (const char *const *)list : empty;
}

static char *launch_format(const struct launch *launch)
{
    g_autoptr(GVariant) settings = g_variant_ref_sink(g_variant_new(
        SETTINGS_FORMAT, launch->tuning, launch->decisions ?: "", launch->socket, list_or_empty(launch->counters),
        launch->command, launch->directory, launch->budget_pct, launch->policy, launch->takes_samples, launch->traces,
        launch->patterns.skips_wrappers, launch->task_count, list_or_empty(launch->patterns.functions),
        list_or_empty(launch->patterns.also), list_or_empty(launch->patterns.exclude), launch->network.added_latency_s,
        launch->network.max_bandwidth, launch->network.between_hosts));
    g_autofree char *text = g_variant_print(settings, FALSE);
    return g_strconcat(FIRST_WORDS, launch->id, "\n", text, "\n", NULL);
}

bool launch_load(struct launch *launch, const char *folder, GError **error)
{
    g_autofree char *path = g_build_filename(folder, "launch", NULL);
    g_autofree char *text = NULL;
    if (!g_file_get_contents(path, &text, NULL, error))
        return false;
    const char *line_end = strchr(text, '\n');
    if (!g_str_has_prefix(text, FIRST_WORDS) || line_end == NULL) {
        g_set_error(error, G_FILE_ERROR, G_FILE_ERROR_INVAL, "%s is not sonde's", path);
        return false;
    }
    g_autoptr(GVariant) settings = g_variant_parse(G_VARIANT_TYPE(SETTINGS_TYPE), line_end, NULL, NULL, error);
    if (settings == NULL)
        return false;
    launch->id = g_strndup(text + strlen(FIRST_WORDS), (gsize)(line_end - text) - strlen(FIRST_WORDS));
    gboolean between_hosts;
    g_variant_get(settings, SETTINGS_FORMAT, &launch->tuning, &launch->decisions, &launch->socket, &launch->counters,
                  &launch->command, &launch->directory, &launch->budget_pct, &launch->policy, &launch->takes_samples,
                  &launch->traces, &launch->patterns.skips_wrappers, &launch->task_count, &launch->patterns.functions,
                  &launch->patterns.also, &launch->patterns.exclude, &launch->network.added_latency_s,
                  &launch->network.max_bandwidth, &between_hosts);
    launch->network.between_hosts = between_hosts;
    launch->patterns.tunes = launch->tuning != 0;
    return true;
}

static bool fail(GError **error, int number, const char *what)
{
    g_set_error(error, G_FILE_ERROR,
                number == EDQUOT || number == EFBIG ? G_FILE_ERROR_NOSPC : (int)g_file_error_from_errno(number),
                "%s: %s", what, g_strerror(number));
    return false;
}

static bool refuse(GError **error, const char *folder, const char *why)
{
    g_set_error(error, G_FILE_ERROR, G_FILE_ERROR_EXIST, "%s: %s; remove it or name another folder with -o", folder,
                why);
    return false;
}

static bool holds_other_files(const char *folder)
{
    g_autoptr(GDir) listing = g_dir_open(folder, 0, NULL);
    for (const char *name; listing != NULL && (name = g_dir_read_name(listing)) != NULL;) {
        if (!g_str_has_prefix(name, ".launch"))
            return true;
    }
    return false;
}

/* Makes PATH appear whole, or fails with EEXIST. Returns an errno, or 0. */
static int create_whole(const char *folder, const char *path, const char *text)
{
    g_autofree char *draft = g_build_filename(folder, ".launchXXXXXX", NULL);
    int fd = g_mkstemp_full(draft, O_WRONLY | O_CLOEXEC, 0666);
    if (fd < 0)
        return errno;
    errno = ENOSPC; /* what a short write means */
    int failure = write(fd, text, strlen(text)) == (ssize_t)strlen(text) ? 0 : errno;
    if (close(fd) != 0 && failure == 0)
        failure = errno;
    if (failure == 0 && link(draft, path) != 0) {
        failure = errno;
        if (failure != EEXIST) /* a file system without hard links */
            failure = renameat2(AT_FDCWD, draft, AT_FDCWD, path, RENAME_NOREPLACE) == 0 ? 0 : errno;
    }
    g_unlink(draft);
    return failure;
}

/* A script under a launcher may call `sonde run` twice, in what is the same launch to the launcher. */
static bool rank_is_new(const char *folder, int rank)
{
    g_autofree char *path = g_build_filename(folder, "tasks", NULL);
    int fd = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0666);
    if (fd < 0)
        return true;
    char mark = 0;
    bool was_marked = pread(fd, &mark, 1, rank) == 1 && mark != 0;
    if (!was_marked && pwrite(fd, "x", 1, rank) != 1)
        g_debug("%s: %s", path, g_strerror(errno)); /* a full disk must not stop the program */
    close(fd);
    return !was_marked;
}

static bool join(struct launch *launch, const char *folder, GError **error)
{
    struct launch first = {0};
    bool is_run = launch_load(&first, folder, NULL);
    bool is_ours = is_run && strcmp(first.id, launch->id) == 0;
    if (is_ours) {
        g_free(launch->socket);
        launch->socket = g_steal_pointer(&first.socket);
    }
    launch_clear(&first);
    return is_ours || refuse(error, folder, is_run ? "it holds an earlier run" : "the folder is not empty");
}

bool launch_claim(struct launch *launch, int rank, const char *folder, GError **error)
{
    if (g_mkdir_with_parents(folder, 0777) != 0)
        return fail(error, errno, folder);
    g_autofree char *path = g_build_filename(folder, "launch", NULL);
    g_autofree char *text = launch_format(launch);
    int failure = holds_other_files(folder) ? EEXIST : create_whole(folder, path, text);
    if (failure != 0 && failure != EEXIST)
        return fail(error, failure, folder);
    if (failure == EEXIST && !join(launch, folder, error))
        return false;
    return launch->task_count == 1 || rank_is_new(folder, rank) || refuse(error, folder, "it holds an earlier run");
}

void launch_describe(const struct launch *launch, int64_t start_unix_ns, struct batch *batch)
{
    batch_add(batch, TABLE_LAUNCH,
              &(struct launch_row){.id = launch->id,
                                   .version = SONDE_VERSION,
                                   .directory = launch->directory,
                                   .budget_pct = launch->budget_pct,
                                   .policy = launch->policy,
                                   .task_count = launch->task_count,
                                   .tuning = launch->tuning,
                                   .traces = launch->traces,
                                   .added_latency_s = launch->network.added_latency_s,
                                   .max_bandwidth = launch->network.max_bandwidth,
                                   .between_hosts = launch->network.between_hosts});
    for (char **word = launch->command; *word != NULL; word++)
        batch_add(batch, TABLE_ARGUMENT, &(struct argument_row){*word});

    struct machine machine;
    machine_describe(&machine);
    batch_add(batch, TABLE_HOST,
              &(struct host_row){.name = machine.name,
                                 .cpu = machine.cpu,
                                 .kernel = machine.kernel,
                                 .cpu_count = machine.cpu_count,
                                 .start_unix_ns = start_unix_ns,
                                 .clock_step_ns = clock_measure_step_ns()});
    machine_clear(&machine);
}

char *installed_path(const char *relative)
{
    g_autofree char *program = g_file_read_link("/proc/self/exe", NULL);
    g_autofree char *folder = g_path_get_dirname(program != NULL ? program : "bin/sonde");
    g_autofree char *prefix = g_path_get_dirname(folder);
    return g_build_filename(prefix, relative, NULL);
}
