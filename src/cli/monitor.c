/* `sonde monitor`, which only sonde itself starts. */
#include "monitor/monitor.h"
#include "cli/cli.h"
#include "monitor/job.h"
#include "shm/census.h"
#include "shm/protocol.h"

#include <string.h>
#include <sys/socket.h>

int command_monitor(int argc, char **argv)
{
    static const char option[] = "--session="; /* from an agent that has a spool and no run */
    const char *session = argc == 2 && g_str_has_prefix(argv[1], option) ? argv[1] + strlen(option) : NULL;
    const char *folder = g_getenv(session != NULL ? ENV_SPOOL : ENV_RUN);
    int listens = 0;
    socklen_t bytes = sizeof listens;
    if ((argc != 1 && session == NULL) || folder == NULL ||
        getsockopt(MONITOR_LISTEN_FD, SOL_SOCKET, SO_ACCEPTCONN, &listens, &bytes) != 0 || !listens)
        return cli_fail(EXIT_USAGE, "monitor: it is started by `sonde run`, not by hand");

    g_autoptr(GError) error = NULL;
    g_auto(GStrv) environment = g_get_environ();
    struct job job = job_identify(environment, session ?: "");
    if (!(session != NULL ? monitor_serve_job(&job, folder, MONITOR_LISTEN_FD, &error)
                          : monitor_serve(folder, MONITOR_LISTEN_FD, &error)))
        return cli_fail(EXIT_RUN_FAILED, "monitor: %s", error->message);
    return 0;
}
