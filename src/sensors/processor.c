/* The processor and the settings that decide its speed. */
#include "host/processor.h"
#include "sensors/files.h"
#include "sensors/source.h"

#define CPUS "/sys/devices/system/cpu"

static void state_extensions(struct sensor *sensor, const char *const *flags, const char *const *notable)
{
    g_autoptr(GString) extensions = g_string_new(NULL);
    for (const char *const *flag = notable; *flag != NULL; flag++) {
        if (g_strv_contains(flags, *flag))
            g_string_append_printf(extensions, " %s", *flag);
    }
    sensor_fact(sensor, "cpu.extensions", "%s", g_strchug(extensions->str));
}

/* Nothing here tells a virtual machine from a real one. */
static void state_arm_identity(struct sensor *sensor, const char *info)
{
    static const char *const notable[] = {"asimd", "atomics", "sve", "sve2", "bf16", "sme", "paca", "bti", NULL};
    g_autofree char *implementer = text_value(info, "CPU implementer"), *part = text_value(info, "CPU part");
    g_autofree char *variant = text_value(info, "CPU variant"), *revision = text_value(info, "CPU revision");
    g_autofree char *name = processor_arm_name(implementer, part), *maker = processor_arm_maker(implementer);
    sensor_fact(sensor, "cpu.name", "%s", name);
    sensor_fact(sensor, "cpu.vendor", "%s", maker);
    sensor_fact(sensor, "cpu.model", "%s", part);
    sensor_fact(sensor, "cpu.stepping", "r%dp%s", (int)g_ascii_strtoll(variant, NULL, 16), revision);
    g_autofree char *line = text_value(info, "Features");
    g_auto(GStrv) flags = g_strsplit(line, " ", -1);
    state_extensions(sensor, (const char *const *)flags, notable);
    uint64_t bytes;
    if (sensor_number(sensor, &bytes, "/proc/sys/abi/sve_default_vector_length"))
        sensor_fact(sensor, "cpu.sve_bits", "%" G_GUINT64_FORMAT, 8 * bytes);
    /* The kernel gives twice the clock's megahertz. No single time is known better than one step of that clock. */
    g_autofree char *doubled = text_value(info, "BogoMIPS");
    if (g_ascii_strtod(doubled, NULL) >= 1)
        sensor_fact(sensor, "cpu.clock_hz", "%.0f", g_ascii_strtod(doubled, NULL) / 2 * 1e6);
}

static void state_identity(struct sensor *sensor, const char *info)
{
    static const char *const fields[][2] = {{"cpu.name", "model name"},   {"cpu.vendor", "vendor_id"},
                                            {"cpu.family", "cpu family"}, {"cpu.model", "model"},
                                            {"cpu.stepping", "stepping"}, {"cpu.microcode", "microcode"}};
    static const char *const notable[] = {"sse4_2", "avx", "avx2", "fma", "avx512f", "avx512_bf16", "amx_tile", NULL};
    for (size_t i = 0; i < G_N_ELEMENTS(fields); i++) {
        g_autofree char *value = text_value(info, fields[i][1]);
        sensor_fact(sensor, fields[i][0], "%s", value);
    }
    g_autofree char *line = text_value(info, "flags");
    g_auto(GStrv) flags = g_strsplit(line, " ", -1);
    state_extensions(sensor, (const char *const *)flags, notable);
    g_autofree char *hypervisor = sensor_text(sensor, "/sys/hypervisor/type");
    sensor_fact(sensor, "system.virtual_machine", "%s",
                g_strv_contains((const char *const *)flags, "hypervisor") ? hypervisor ?: "yes" : "no");
}

/* Processors may be set differently, so all of a setting's values are given. */
static void state_policies(struct sensor *sensor, char **policies, const char *key, const char *file)
{
    g_autoptr(GPtrArray) values = g_ptr_array_new_with_free_func(g_free);
    for (char **policy = policies; *policy != NULL; policy++) {
        g_autofree char *value = sensor_text(sensor, CPUS "/cpufreq/%s/%s", *policy, file);
        if (value != NULL && !g_ptr_array_find_with_equal_func(values, value, g_str_equal, NULL))
            g_ptr_array_add(values, g_steal_pointer(&value));
    }
    g_ptr_array_add(values, NULL);
    g_autofree char *joined = g_strjoinv(", ", (char **)values->pdata);
    sensor_fact(sensor, key, "%s", *joined != '\0' ? joined : "unavailable (no cpufreq driver)");
}

static const char *turbo_state(const struct sensor *sensor)
{
    uint64_t value;
    if (sensor_number(sensor, &value, CPUS "/intel_pstate/no_turbo"))
        return value != 0 ? "off" : "on";
    if (sensor_number(sensor, &value, CPUS "/cpufreq/boost"))
        return value != 0 ? "on" : "off";
    return "unavailable (no driver tells)";
}

static void *open_processor(struct sensor *sensor)
{
    g_autofree char *info = sensor_text(sensor, "/proc/cpuinfo");
    if (info != NULL && text_field(info, "CPU implementer") != NULL)
        state_arm_identity(sensor, info);
    else if (info != NULL)
        state_identity(sensor, info);
    else
        sensor_fail(sensor, SENSOR_ABSENT, NULL, "/proc/cpuinfo can't be read");
    g_auto(GStrv) policies = sensor_list(sensor, CPUS "/cpufreq", "policy*");
    state_policies(sensor, policies, "cpu.governor", "scaling_governor");
    if (*policies != NULL) {
        state_policies(sensor, policies, "cpu.max_khz", "scaling_max_freq");
        state_policies(sensor, (char *[]){*policies, NULL}, "cpu.frequency_driver", "scaling_driver");
    }
    sensor_fact(sensor, "cpu.turbo", "%s", turbo_state(sensor));
    uint64_t smt;
    if (sensor_number(sensor, &smt, CPUS "/smt/active"))
        sensor_fact(sensor, "cpu.smt", "%s", smt != 0 ? "on" : "off");
    return NULL;
}

const struct source source_processor = {"processor", "processor, governor, turbo and SMT", open_processor, NULL, NULL};
