/* Takes the place of view.c in a build without the viewer. */
#include "cli/cli.h"

#include <string.h>

#define NO_VIEWER                                                                                                     \
    "this sonde was built without the viewer; install libmicrohttpd, and build it again with npm or from its source " \
    "archive"

int command_view(int argc, char **argv)
{
    if (argc != 2 || (strcmp(argv[1], "--help") != 0 && strcmp(argv[1], "-h") != 0))
        return cli_fail(EXIT_UNREADABLE, "view: " NO_VIEWER);
    cli_print_help("Usage:\n  sonde view [RUN...]\n\nIt would show runs in a browser, but " NO_VIEWER ".\n");
    return 0;
}
