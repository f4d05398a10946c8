#include "host/machine.h"

#include "host/processor.h"

#include <glib.h>
#include <stdio.h>
#include <string.h>
#include <sys/utsname.h>
#include <unistd.h>

/* Only the first processor's lines are read: the kernel may ask each one for its frequency. */
static char *cpu_name(void)
{
    FILE *file = fopen("/proc/cpuinfo", "re");
    if (file == NULL)
        return g_strdup("");
    char line[256];
    g_autofree char *implementer = NULL;
    char *name = NULL;
    while (name == NULL && fgets(line, sizeof line, file) != NULL && line[0] != '\n') {
        char *colon = strchr(line, ':');
        const char *value = colon != NULL ? g_strstrip(colon + 1) : "";
        if (g_str_has_prefix(line, "model name"))
            name = g_strdup(value);
        else if (g_str_has_prefix(line, "CPU implementer") && implementer == NULL)
            implementer = g_strdup(value);
        else if (g_str_has_prefix(line, "CPU part") && implementer != NULL)
            name = processor_arm_name(implementer, value);
    }
    fclose(file);
    return name ?: g_strdup("");
}

void machine_describe(struct machine *machine)
{
    struct utsname system = {0};
    uname(&system);
    machine->name = g_strdup(system.nodename);
    machine->kernel = g_strdup(system.release);
    machine->cpu = cpu_name();
    machine->cpu_count = (int)MAX(sysconf(_SC_NPROCESSORS_ONLN), 1);
}

void machine_clear(struct machine *machine)
{
    g_clear_pointer(&machine->name, g_free);
    g_clear_pointer(&machine->cpu, g_free);
    g_clear_pointer(&machine->kernel, g_free);
}

char *machine_origin(void)
{
    struct utsname system = {0};
    uname(&system);
    g_autofree char *network = g_file_read_link("/proc/self/ns/net", NULL);
    return g_strconcat(system.nodename, "/", network != NULL ? network : "", NULL);
}
