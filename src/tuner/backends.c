#include "tuner/backends.h"

#include <dlfcn.h>
#include <inttypes.h>
#include <link.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define ENV_BACKENDS "SONDE_TUNE_BACKENDS"

enum {
    REFERENCE_BYTES_MAX = 10 << 20, /* every optimised library is larger, with its kernels for many processors */
    OPENBLAS_LANES_DEFAULT = 16,
};

static const struct {
    const char *name, *part_of_file_name;
    const char *files[3];
    const char *get_threads, *set_threads;
} families[] = {
    [FAMILY_OPENBLAS] =
        {"OpenBLAS", "openblas", {"libopenblas.so.0"}, "openblas_get_num_threads", "openblas_set_num_threads"},
    [FAMILY_MKL] =
        {"MKL", "mkl", {"libmkl_core.so", "libmkl_core.so.3", "libmkl_core.so.2"}, "MKL_Get_Max_Threads", NULL},
    [FAMILY_BLIS] = {"BLIS",
                     "blis",
                     {"libblis.so.4", "libblis-mt.so.4", "libblis.so.3"},
                     "bli_thread_get_num_threads",
                     "bli_thread_set_num_threads"},
    [FAMILY_REFERENCE] = {"reference", "blas", {"blas/libblas.so.3"}, NULL, NULL},
};

static struct backend backends[BACKENDS_MAX];
static struct setting settings[WAYS_MAX];
static unsigned backend_count, setting_count = 1;
static bool own_libraries[BACKENDS_MAX];
/* A fork waits for the main thread's call to leave OpenBLAS's threads. The gate lets it in before the next call. */
static pthread_mutex_t pool_gate = PTHREAD_MUTEX_INITIALIZER, pool_lock = PTHREAD_MUTEX_INITIALIZER;
static __thread unsigned pool_depth;

_Static_assert((int)WAYS_MAX == (int)TUNING_SETTINGS_MAX, "a way's number is its setting's");

unsigned way_count(void)
{
    return LOAD(setting_count);
}

const struct setting *way_setting(unsigned way)
{
    return &settings[way];
}

static void publish(void)
{
    for (unsigned way = 1; way < setting_count; way++) {
        struct tuning_setting *shown = &tuner.block->settings[way];
        shown->choice = settings[way].choice;
        shown->is_own_library = own_libraries[settings[way].backend - backends];
        memcpy(shown->path, settings[way].backend->library.path, sizeof shown->path);
    }
    STORE(tuner.block->setting_count, setting_count);
}

static unsigned add_way(struct backend *backend, unsigned threads)
{
    for (unsigned way = 1; way < setting_count; way++) {
        if (settings[way].backend == backend && settings[way].choice.threads == threads)
            return way;
    }
    if (setting_count == WAYS_MAX)
        return WAY_OWN;
    unsigned instance = threads > 1 && backend->family != FAMILY_MKL;
    struct setting *setting = &settings[setting_count];
    *setting = (struct setting){
        backend, &backend->instances[instance], 2 * (unsigned)(backend - backends) + instance, {.threads = threads}};
    snprintf(setting->choice.library, sizeof setting->choice.library, "%s", families[backend->family].name);
    memcpy(setting->choice.build, backend->library.build, sizeof setting->choice.build);
    STORE(setting_count, setting_count + 1);
    return setting_count - 1;
}

static struct backend *add_backend(enum family family, const struct library *library)
{
    for (struct backend *known = backends; known < backends + backend_count; known++) {
        /* Two MKLs would meet in the symbols that they make global. */
        if (strcmp(known->library.build, library->build) == 0 || (family == FAMILY_MKL && known->family == family))
            return known;
    }
    if (backend_count == BACKENDS_MAX)
        return NULL;
    struct backend *backend = &backends[backend_count++];
    *backend = (struct backend){.family = family, .library = *library};
    for (unsigned i = 0; i < COUNT_OF(backend->instances) && family != FAMILY_MKL; i++)
        backend->instances[i].bytes_to_copy = library_has_copy(library, i) ? 0 : library->bytes;
    unsigned cores = tuner.mode == TUNING_FORCED ? 2 : tuner_cores();
    add_way(backend, 1);
    bool binds = openmp_binds_threads();
    for (unsigned part = 1; part <= 4 && cores / part > 1 && family != FAMILY_REFERENCE && !binds; part *= 2)
        add_way(backend, cores / part);
    return backend;
}

static void add_named(const char *path)
{
    struct library library;
    enum family family = 0;
    bool is_library = library_identify(path, &library);
    while (is_library && family < FAMILY_UNKNOWN &&
           strstr(strrchr(library.path, '/'), families[family].part_of_file_name) == NULL)
        family++;
    if (is_library && family < FAMILY_UNKNOWN)
        add_backend(family, &library);
    else
        tuner_note("%s, in " ENV_BACKENDS ", is left out: it is %s.", path,
                   is_library ? "not named like OpenBLAS, MKL, BLIS or the reference BLAS" : "no readable library");
}

static void discover(void)
{
    const char *list = getenv(ENV_BACKENDS);
    for (const char *item = list; item != NULL && *item != '\0';) {
        char path[TUNING_PATH_BYTES];
        int length = (int)strcspn(item, ":");
        snprintf(path, sizeof path, "%.*s", length, item);
        if (length > 0)
            add_named(path);
        item += length + (item[length] == ':');
    }
    for (enum family family = 0; list == NULL && family < FAMILY_UNKNOWN; family++) {
        struct library library;
        bool is_found = false;
        for (unsigned i = 0; !is_found && i < COUNT_OF(families->files) && families[family].files[i] != NULL; i++)
            is_found = library_find(families[family].files[i], &library);
        if (is_found)
            add_backend(family, &library);
    }
}

static bool are_neighbours(const char *a, const char *b)
{
    size_t length = (size_t)(strrchr(a, '/') - a);
    return length == (size_t)(strrchr(b, '/') - b) && strncmp(a, b, length) == 0;
}

/* Debian's libblas.so.3 may be a front for OpenBLAS, and the reference LAPACK may stand on any BLAS. */
static void describe_core(const struct library *front, void *handle, struct host *host)
{
    for (enum family family = 0; family < FAMILY_REFERENCE; family++) {
        int (*get_threads)(void) = dlsym(handle, families[family].get_threads);
        struct library core;
        void *core_handle;
        if (get_threads == NULL || !library_identify_loaded((void *)get_threads, &core, &core_handle))
            continue;
        int threads = get_threads();
        host->family = family;
        host->threads = threads > 1 ? (unsigned)threads : 1;
        snprintf(host->build, sizeof host->build, "%016" PRIx64,
                 hash_bytes(hash_bytes(0, front->build, sizeof front->build), core.build, sizeof core.build));
        /* A program that has the library within it can't be copied. */
        bool is_library = strstr(strrchr(core.path, '/'), families[family].part_of_file_name) != NULL &&
                          strstr(strrchr(core.path, '/'), ".so") != NULL;
        struct backend *backend = is_library ? add_backend(family, &core) : NULL;
        if (backend == NULL)
            return;
        if (family == FAMILY_MKL && backend->instances[0].handle == NULL)
            backend->shared = core_handle;
        own_libraries[backend - backends] = true;
        host->backend = are_neighbours(front->path, core.path) ? backend : NULL;
        return;
    }
}

bool host_describe(const void *entry, struct host *host)
{
    static bool has_discovered;
    struct library library;
    void *handle;
    if (!library_identify_loaded(entry, &library, &handle))
        return false;
    *host = (struct host){.family = library.bytes < REFERENCE_BYTES_MAX && dlsym(handle, "flexiblas_exit") == NULL
                                        ? FAMILY_REFERENCE
                                        : FAMILY_UNKNOWN,
                          .threads = 1,
                          .name = strdup(strrchr(library.path, '/') + 1) ?: "a library"};
    memcpy(host->build, library.build, sizeof host->build);
    describe_core(&library, handle, host);
    if (!has_discovered)
        discover();
    has_discovered = true;
    for (struct backend *backend = backends; backend < backends + backend_count; backend++) {
        if (strcmp(backend->library.build, library.build) == 0)
            host->backend = backend;
    }
    publish();
    return true;
}

unsigned way_find(const struct tuning_choice *choice, unsigned threads)
{
    for (struct backend *backend = backends; backend < backends + backend_count; backend++) {
        if (strcmp(backend->library.build, choice->build) == 0) {
            unsigned way = add_way(backend, threads);
            publish();
            return way;
        }
    }
    return WAY_OWN;
}

static int is_mkl(struct dl_phdr_info *module, size_t size, void *data)
{
    (void)size, (void)data;
    return strstr(module->dlpi_name, "/libmkl_") != NULL;
}

static void *open_mkl(const struct backend *backend, const char **why)
{
    *why = "the program has an MKL of its own";
    if (backend->shared != NULL || dl_iterate_phdr(is_mkl, NULL))
        return backend->shared;
    return library_open_mkl(&backend->library, why);
}

/* OpenBLAS has buffers for so many callers, and without threads of its own it may have no locks. */
static unsigned openblas_lanes(void *handle)
{
    int (*get_parallel)(void) = dlsym(handle, "openblas_get_parallel");
    const char *(*get_config)(void) = dlsym(handle, "openblas_get_config");
    if (get_parallel == NULL || get_config == NULL || get_parallel() == 0)
        return 1;
    const char *limit = strstr(get_config(), "MAX_THREADS=");
    return limit != NULL ? (unsigned)strtoul(limit + strlen("MAX_THREADS="), NULL, 10) : OPENBLAS_LANES_DEFAULT;
}

static void take_pool(void)
{
    if (pool_depth++ > 0)
        return;
    pthread_mutex_lock(&pool_gate);
    pthread_mutex_lock(&pool_lock);
    pthread_mutex_unlock(&pool_gate);
}

static void release_pool(void)
{
    if (--pool_depth == 0)
        pthread_mutex_unlock(&pool_lock);
}

static void release_pool_in_child(void)
{
    pool_gate = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    release_pool();
}

/* Without this, MKL's last bits depend on where arrays lie. */
static void make_repeatable(void *mkl)
{
    enum {
        MKL_CBWR_AUTO = 2
    };
    int (*set)(int) = dlsym(mkl, "MKL_CBWR_Set");
    if (set != NULL)
        set(MKL_CBWR_AUTO);
}

/* Returns why it can't be used, or NULL. */
static const char *take_controls(const struct backend *backend, struct instance *instance, void *handle)
{
    instance->lanes_max = backend->family == FAMILY_OPENBLAS ? openblas_lanes(handle) : UINT32_MAX;
    if (backend->family == FAMILY_MKL) {
        if (tuner.mode == TUNING_FROZEN && backend->shared == NULL)
            make_repeatable(handle);
        instance->set_local_threads = dlsym(handle, "MKL_Set_Num_Threads_Local");
        return instance->set_local_threads == NULL ? "its threads can't be set" : NULL;
    }
    instance->set_openmp_threads = dlsym(handle, "omp_set_num_threads");
    if (backend->family == FAMILY_REFERENCE)
        return NULL;
    instance->set_threads = dlsym(handle, families[backend->family].set_threads);
    if (instance->set_threads == NULL)
        return "its threads can't be set";
    instance->set_threads(instance->threads = 1);
    if (instance != backend->instances)
        instance->end_threads = dlsym(handle, "blas_thread_shutdown_");
    /* Handlers run in reverse order, so this one comes before OpenBLAS's. */
    if (instance->end_threads != NULL && pthread_atfork(take_pool, release_pool, release_pool_in_child) != 0)
        return "memory has run out";
    return NULL;
}

bool way_open(unsigned way)
{
    struct backend *backend = settings[way].backend;
    struct instance *instance = settings[way].instance;
    if (instance->handle != NULL || instance->has_failed)
        return !instance->has_failed;
    const char *why = NULL;
    void *handle = backend->family == FAMILY_MKL
                       ? open_mkl(backend, &why)
                       : library_open_copy(&backend->library, (unsigned)(instance - backend->instances), &why);
    if (handle == NULL || (why = take_controls(backend, instance, handle)) != NULL) {
        tuner_note("%s is not used for tuning: %s.", backend->library.path, why);
        STORE(instance->has_failed, true);
        return false;
    }
    STORE(instance->handle, handle);
    return true;
}

void ways_restart(void)
{
    /* libgomp would wait for threads that the child does not have. */
    for (unsigned way = 1; way < setting_count; way++) {
        struct instance *instance = settings[way].instance;
        if (instance->handle != NULL && settings[way].choice.threads > 1 &&
            (instance->set_openmp_threads != NULL || instance->set_local_threads != NULL))
            instance->has_failed = true;
    }
    publish();
}

void ways_end_threads(void)
{
    take_pool();
    for (unsigned way = 1; way < way_count(); way++) {
        if (LOAD(settings[way].instance->handle) != NULL && settings[way].instance->end_threads != NULL)
            settings[way].instance->end_threads();
    }
    release_pool();
}

bool way_must_be_left(unsigned way)
{
    return settings[way].backend->shared != NULL || settings[way].instance->end_threads != NULL;
}

uint32_t way_bits(unsigned way)
{
    const struct setting *setting = &settings[way];
    bool is_constant = setting->choice.threads == 1 && setting->backend->family != FAMILY_BLIS &&
                       setting->instance->set_openmp_threads == NULL && setting->instance->set_local_threads == NULL;
    return is_constant ? ALWAYS_READY : 1U << way;
}

void way_enter(struct lane *lane, unsigned way)
{
    const struct setting *setting = &settings[way];
    struct instance *instance = setting->instance;
    unsigned threads = setting->choice.threads;
    if (instance->end_threads != NULL)
        take_pool();
    if (threads > 1)
        workers_make_way();
    /* Later versions of BLIS keep the number by thread, and the earlier ones take it under a lock. */
    if (instance->set_threads != NULL && (instance->threads != threads || setting->backend->family == FAMILY_BLIS))
        instance->set_threads(threads);
    if (instance->threads != threads && instance->set_threads != NULL)
        instance->threads = threads;
    if (instance->set_openmp_threads != NULL)
        instance->set_openmp_threads((int)threads);
    if (instance->set_local_threads != NULL)
        lane->former_threads = instance->set_local_threads((int)threads);
    lane->thread.ready_ways = ALWAYS_READY | 1U << way;
}

void way_leave(struct lane *lane, unsigned way)
{
    if (settings[way].backend->shared != NULL)
        settings[way].instance->set_local_threads(lane->former_threads);
    if (settings[way].instance->end_threads != NULL)
        release_pool();
    if (way_must_be_left(way))
        lane->thread.ready_ways = ALWAYS_READY;
}
