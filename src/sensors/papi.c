#include "sensors/papi.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <papi.h>
#include <perfmon/pfmlib.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

/* libpfm's pfm_perf_encode_arg_t. Its header brings a second copy of the kernel's, which clashes with the first. */
struct encoding {
    struct perf_event_attr *attributes;
    char **full_name;
    size_t size;
    int index, cpu, flags, padding;
};

struct library {
    __typeof__(&PAPI_library_init) initialise;
    __typeof__(&PAPI_event_name_to_code) code_of;
    __typeof__(&PAPI_event_code_to_name) name_of;
    __typeof__(&PAPI_get_event_info) describe;
    __typeof__(&pfm_initialize) initialise_pfm;
    __typeof__(&pfm_get_os_event_encoding) encode;
};

static void *open_papi(void)
{
    static const char *const names[] = {
        "libpapi.so", "libpapi.so.7.3", "libpapi.so.7.2", "libpapi.so.7.1", "libpapi.so.7.0", "libpapi.so.6.0", NULL};
    const char *chosen = g_getenv("SONDE_PAPI");
    if (chosen != NULL && *chosen != '\0')
        return dlopen(chosen, RTLD_NOW);
    void *handle = NULL;
    for (const char *const *name = names; handle == NULL && *name != NULL; name++)
        handle = dlopen(*name, RTLD_NOW);
    return handle;
}

/* PAPI starts only if it is told its own version. Returns NULL, or what went wrong. */
static const char *load(struct library *papi)
{
    void *handle = open_papi();
    if (handle == NULL)
        return dlerror();
    void *pfm = dlsym(handle, "pfm_initialize") != NULL ? handle : dlopen("libpfm.so.4", RTLD_NOW);
    if (pfm == NULL)
        return dlerror();
    *papi = (struct library){dlsym(handle, "PAPI_library_init"),
                             dlsym(handle, "PAPI_event_name_to_code"),
                             dlsym(handle, "PAPI_event_code_to_name"),
                             dlsym(handle, "PAPI_get_event_info"),
                             dlsym(pfm, "pfm_initialize"),
                             dlsym(pfm, "pfm_get_os_event_encoding")};
    if (!papi->initialise || !papi->code_of || !papi->name_of || !papi->describe || !papi->initialise_pfm ||
        !papi->encode)
        return "the library lacks PAPI's functions";
    for (int number = 60; number < 100; number++) {
        int version = PAPI_VERSION_NUMBER(number / 10, number % 10, 0, 0);
        if (papi->initialise(version) == version)
            return papi->initialise_pfm() == PFM_SUCCESS ? NULL : "libpfm does not start";
    }
    return "it does not start, or is older than version 6";
}

static bool add_term(const struct library *papi, struct counter *counter, const char *native)
{
    struct perf_event_attr term = {.size = sizeof term};
    if (counter->term_count == COUNTER_TERMS_MAX ||
        papi->encode(native, PFM_PLM3, PFM_OS_PERF_EVENT,
                     &(struct encoding){.attributes = &term, .size = sizeof(struct encoding)}) != PFM_SUCCESS)
        return false;
    counter->terms[counter->term_count++] = term;
    return true;
}

/* False for what is no count: a rate or a ratio. */
static bool find_formula(struct counter *counter, const PAPI_event_info_t *info)
{
    bool subtracts = g_str_equal(info->derived, "DERIVED_SUB");
    g_autoptr(GString) formula = g_string_new("N0|");
    if (g_str_equal(info->derived, "DERIVED_POSTFIX") || g_str_equal(info->derived, "DERIVED_INFIX"))
        g_string_assign(formula, info->postfix);
    else if (subtracts || g_str_equal(info->derived, "DERIVED_ADD"))
        for (int i = 1; i < counter->term_count; i++)
            g_string_append_printf(formula, "N%d|%c|", i, subtracts ? '-' : '+');
    else if (g_str_has_suffix(info->derived, "_PS"))
        return false;
    g_strlcpy(counter->formula, formula->str, sizeof counter->formula);
    double once[COUNTER_TERMS_MAX], twice[COUNTER_TERMS_MAX];
    for (int i = 0; i < COUNTER_TERMS_MAX; i++)
        twice[i] = 2 * (once[i] = 1 << (COUNTER_TERMS_MAX - i));
    return 2 * counter_evaluate(counter->formula, once, counter->term_count) ==
           counter_evaluate(counter->formula, twice, counter->term_count);
}

/* Returns NULL, or why it can't be counted. */
static const char *resolve(const struct library *papi, struct counter *counter)
{
    if (strstr(counter->name, ":::") != NULL)
        return "of PAPI's components, only those for CPUs and GPUs are read";
    int code;
    if (papi->code_of(counter->name, &code) != PAPI_OK || !(code & PAPI_PRESET_MASK))
        return add_term(papi, counter, counter->name) ? NULL : "neither perf nor PAPI has such an event here";
    /* Later versions have a longer struct, with the same members up to `code`. */
    g_autofree PAPI_event_info_t *info = g_new0(PAPI_event_info_t, 16);
    if (papi->describe(code, info) != PAPI_OK || info->count == 0 || info->count > COUNTER_TERMS_MAX)
        return "PAPI has no such preset for this processor";
    for (unsigned i = 0; i < info->count; i++) {
        char native[PAPI_HUGE_STR_LEN];
        if (papi->name_of((int)info->code[i], native) != PAPI_OK || !add_term(papi, counter, native))
            return "PAPI makes it of an event that this processor lacks";
    }
    return find_formula(counter, info) ? NULL : "it is a rate or a ratio, which can't be summed; count its parts";
}

static void resolve_all(struct counter *counters, size_t count)
{
    int nowhere = open("/dev/null", O_WRONLY);
    dup2(nowhere, STDOUT_FILENO);
    dup2(nowhere, STDERR_FILENO);
    g_setenv("PAPI_DISABLE_COMPONENTS", "cuda,nvml,rocm,rocm_smi,rocp_sdk", TRUE);
    struct library papi = {0};
    const char *failure = load(&papi);
    for (struct counter *counter = counters; counter < counters + count; counter++) {
        if (counter->term_count > 0)
            continue;
        struct counter found = *counter;
        const char *reason = failure == NULL && papi.code_of != NULL ? resolve(&papi, &found) : failure;
        if (reason == NULL)
            *counter = found;
        g_snprintf(counter->reason, sizeof counter->reason, "%s%s",
                   failure != NULL ? "it is no event of perf's, and PAPI could not be loaded: " : "", reason ?: "");
        if (reason != NULL)
            counter->advice = failure != NULL ? "Install PAPI, load its module, or name its library in SONDE_PAPI."
                                              : "papi_avail and papi_native_avail list PAPI's events.";
    }
}

/* The pipe hangs up when the child ends, however it does. */
static void resolve_in_child(struct counter *shared, size_t count, int limit_ms)
{
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) != 0)
        return;
    pid_t child = fork();
    if (child == 0) {
        resolve_all(shared, count);
        _exit(0);
    }
    close(ends[1]);
    if (child > 0) {
        bool has_ended = poll(&(struct pollfd){.fd = ends[0]}, 1, limit_ms) == 1;
        if (!has_ended)
            kill(child, SIGKILL);
        waitpid(child, NULL, has_ended ? 0 : WNOHANG);
    }
    close(ends[0]);
}

void papi_resolve(struct counter *counters, size_t count, int limit_ms)
{
    for (struct counter *counter = counters; counter < counters + count; counter++) {
        if (counter->term_count == 0)
            g_strlcpy(counter->reason, "PAPI crashed or did not answer in time", sizeof counter->reason);
    }
    size_t bytes = count * sizeof *counters;
    struct counter *shared = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (shared == MAP_FAILED)
        return;
    memcpy(shared, counters, bytes);
    resolve_in_child(shared, count, limit_ms);
    memcpy(counters, shared, bytes);
    munmap(shared, bytes);
}
