#include "gpu/counters.h"

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define BIND(library, place, symbol) (((place) = (__typeof__(place))dlsym(library, symbol)) != NULL)

enum {
    PAPI_SUCCESS = 0,
    PAPI_NO_SET = -1,
    PAPI_MAJOR_FIRST = 6,
    PAPI_MAJOR_LAST = 8,
    PAPI_MINOR_LAST = 9,
};

static struct {
    int (*initialise)(int version);
    int (*is_initialised)(void);
    int (*create_set)(int *set);
    int (*add_named_event)(int set, const char *name);
    int (*start)(int set);
    int (*stop)(int set, long long *values);
    char *(*explain)(int result);
} papi;

static int set = PAPI_NO_SET;
static bool has_tried, is_counting;
static uint32_t added; /* a bit for each of the block's counters */

static void explain(struct gpu_block *block, uint32_t counters, const char *reason, const char *detail)
{
    for (uint32_t i = 0; i < block->counter_count; i++) {
        if (counters & 1U << i)
            snprintf(block->counters[i].reason, GPU_TEXT_BYTES, "%s%s%s", reason, detail ? ": " : "", detail ?: "");
    }
}

bool counters_list(struct gpu_block *block)
{
    uint32_t count = 0;
    for (const char *next = getenv(ENV_GPU_COUNTERS); next != NULL && *next != '\0' && count < GPU_COUNTERS_MAX;) {
        size_t length = strcspn(next, ",");
        if (length > 0 && (strncmp(next, "cuda:", 5) == 0) == (block->vendor == GPU_NVIDIA)) {
            snprintf(block->counters[count].name, GPU_TEXT_BYTES, "%.*s", (int)length, next);
            snprintf(block->counters[count++].reason, GPU_TEXT_BYTES, "it is read only as the program exits in order");
        }
        next += length + (next[length] == ',');
    }
    __atomic_store_n(&block->counter_count, count, __ATOMIC_RELEASE);
    return count > 0;
}

void counters_refuse(struct gpu_block *block, const char *reason)
{
    counters_list(block);
    explain(block, UINT32_MAX, reason, NULL);
}

static bool load(void)
{
    static const char *const names[] = {"libpapi.so", "libpapi.so.7.3", "libpapi.so.7.2", "libpapi.so.7.1",
                                        "libpapi.so.7.0"};
    const char *chosen = getenv(ENV_PAPI);
    void *library = chosen != NULL ? dlopen(chosen, RTLD_NOW | RTLD_LOCAL) : NULL;
    for (size_t i = 0; chosen == NULL && library == NULL && i < sizeof names / sizeof *names; i++)
        library = dlopen(names[i], RTLD_NOW | RTLD_LOCAL);
    return library != NULL && BIND(library, papi.initialise, "PAPI_library_init") &&
           BIND(library, papi.is_initialised, "PAPI_is_initialized") &&
           BIND(library, papi.create_set, "PAPI_create_eventset") &&
           BIND(library, papi.add_named_event, "PAPI_add_named_event") && BIND(library, papi.start, "PAPI_start") &&
           BIND(library, papi.stop, "PAPI_stop") && BIND(library, papi.explain, "PAPI_strerror");
}

/* PAPI wants to be told its own version, and answers any other with an error and nothing more. */
static bool initialise(void)
{
    for (int major = PAPI_MAJOR_FIRST; major <= PAPI_MAJOR_LAST; major++) {
        for (int minor = 0; minor <= PAPI_MINOR_LAST; minor++) {
            if (papi.initialise(major << 24 | minor << 16) > 0)
                return true;
        }
    }
    return false;
}

/* NULL if there is none. */
static const char *find_obstacle(const struct gpu_block *block)
{
    if (strncmp(block->counters[0].name, "rocm:", 5) == 0 && getenv("HSA_TOOLS_LIB") == NULL)
        return "PAPI's rocm component reads zeros unless HSA_TOOLS_LIB and ROCP_METRICS are set for the program";
    if (!load())
        return "libpapi could not be loaded; set " ENV_PAPI " to one with this component";
    if (papi.is_initialised() != 0)
        return "the program uses PAPI itself";
    return initialise() && papi.create_set(&set) == PAPI_SUCCESS ? NULL : "PAPI could not be initialised";
}

static void start(struct gpu_block *block)
{
    const char *obstacle = find_obstacle(block);
    if (obstacle != NULL) {
        explain(block, UINT32_MAX, obstacle, NULL);
        return;
    }
    for (uint32_t i = 0; i < block->counter_count; i++) {
        int result = papi.add_named_event(set, block->counters[i].name);
        if (result == PAPI_SUCCESS)
            added |= 1U << i;
        else
            explain(block, 1U << i, "PAPI refused it (papi_component_avail tells what is built in)",
                    papi.explain(result));
    }
    int result = added != 0 ? papi.start(set) : PAPI_SUCCESS;
    if (result != PAPI_SUCCESS)
        explain(block, added, "PAPI could not start it", papi.explain(result));
    is_counting = added != 0 && result == PAPI_SUCCESS;
}

static void stop(struct gpu_block *block)
{
    long long values[GPU_COUNTERS_MAX], *next = values;
    int result = papi.stop(set, values);
    is_counting = false;
    for (uint32_t i = 0; result == PAPI_SUCCESS && i < block->counter_count; i++) {
        if (added & 1U << i)
            block->counters[i].value = *next++;
    }
    explain(block, added, result == PAPI_SUCCESS ? "" : "PAPI could not read it",
            result == PAPI_SUCCESS ? NULL : papi.explain(result));
}

static void at_early_exit(void)
{
    worker_ask(CHORE_EXITING);
}

void counters_work(enum chore chore, struct gpu_block *block)
{
    bool is_end = chore != CHORE_BEGIN && chore != CHORE_TICK;
    if (!has_tried && block->counter_count > 0) {
        has_tried = true;
        if (is_end)
            explain(block, UINT32_MAX, "the program was done before counting could begin", NULL);
        else
            start(block);
        if (is_counting) /* so that they are read before the handlers of the libraries that PAPI has loaded */
            atexit(at_early_exit);
    }
    if (is_counting && is_end)
        stop(block);
}
