/*
 * Private copies of libraries, kept in sonde's cache. A copy has settings of its own, so the program's are never
 * touched. It has another soname, so nothing that the program loads later binds to it. And it has no destructors,
 * since the program's own, or its other threads, may still call it at exit.
 */
#include "tuner/library.h"

#include <dlfcn.h>
#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#define GOMP "libgomp.so.1"
#define PRIVATE_GOMP "~ibgomp.so.1"

enum {
    LOCK_TRIES = 400,
    LOCK_PAUSE_US = 5000,
    BUNDLE_PARTS_MAX = 4,
};

/* A file in memory that may be changed. */
struct draft {
    uint8_t *bytes;
    size_t size;
    Elf64_Dyn *dynamic;
    size_t dynamic_count;
    char *strings;
    size_t string_bytes;
};

static uint64_t dynamic_value(const struct draft *draft, int64_t tag)
{
    for (size_t i = 0; i < draft->dynamic_count; i++) {
        if (draft->dynamic[i].d_tag == tag)
            return draft->dynamic[i].d_un.d_val;
    }
    return 0;
}

/* library_identify() has seen that the segments lie within the file. */
static bool find_tables(struct draft *draft)
{
    const Elf64_Ehdr *header = (const void *)draft->bytes;
    const Elf64_Phdr *segments = (const void *)(draft->bytes + header->e_phoff);
    for (unsigned i = 0; i < header->e_phnum; i++) {
        if (segments[i].p_type == PT_DYNAMIC) {
            draft->dynamic = (void *)(draft->bytes + segments[i].p_offset);
            draft->dynamic_count = segments[i].p_filesz / sizeof(Elf64_Dyn);
        }
    }
    draft->string_bytes = dynamic_value(draft, DT_STRSZ);
    for (unsigned i = 0; i < header->e_phnum; i++) {
        uint64_t within = dynamic_value(draft, DT_STRTAB) - segments[i].p_vaddr;
        if (segments[i].p_type == PT_LOAD && within < segments[i].p_filesz &&
            draft->string_bytes <= segments[i].p_filesz - within)
            draft->strings = (char *)draft->bytes + segments[i].p_offset + within;
    }
    return draft->strings != NULL && draft->string_bytes > 0 && draft->strings[draft->string_bytes - 1] == '\0';
}

/* Returns why the library can't be made private, or NULL. */
static const char *estrange(struct draft *draft, bool *needs_gomp)
{
    if (!find_tables(draft))
        return "it is damaged";
    for (Elf64_Dyn *entry = draft->dynamic; entry < draft->dynamic + draft->dynamic_count; entry++) {
        if (entry->d_tag == DT_FINI || entry->d_tag == DT_FINI_ARRAYSZ)
            *entry = (Elf64_Dyn){.d_tag = DT_FINI_ARRAYSZ};
        if ((entry->d_tag != DT_NEEDED && entry->d_tag != DT_SONAME) || entry->d_un.d_val >= draft->string_bytes)
            continue;
        char *name = draft->strings + entry->d_un.d_val;
        if (entry->d_tag == DT_SONAME) {
            *name = '~';
        } else if (strcmp(name, GOMP) == 0) {
            *name = '~';
            *needs_gomp = true;
        } else if (strstr(name, "omp") != NULL) {
            return "it would share its OpenMP runtime with the program";
        } else if (strstr(name, "blas") != NULL || strstr(name, "blis") != NULL || strstr(name, "mkl") != NULL) {
            return "it only leads to another library";
        }
    }
    return NULL;
}

static bool is_stored(const char *path, size_t size)
{
    struct stat status;
    return stat(path, &status) == 0 && (size_t)status.st_size == size;
}

/* Returns an errno, or 0. */
static int write_whole(const char *path, const uint8_t *bytes, size_t size)
{
    struct rlimit limit;
    if (getrlimit(RLIMIT_FSIZE, &limit) != 0 || limit.rlim_cur < size)
        return EFBIG;
    char draft[TUNING_PATH_BYTES + 16];
    snprintf(draft, sizeof draft, "%s.XXXXXX", path);
    int fd = mkostemp(draft, O_CLOEXEC);
    if (fd < 0)
        return errno;
    ssize_t written = 0;
    for (size_t at = 0; at < size && written >= 0; at += (size_t)written)
        written = write(fd, bytes + at, size - at);
    int failure = written < 0 ? errno : 0;
    if (close(fd) != 0 || (failure == 0 && rename(draft, path) != 0))
        failure = errno;
    if (failure != 0)
        unlink(draft);
    return failure;
}

/* The lock only saves the ranks of a host from all writing the same file. */
static int store(const char *folder, const char *path, const uint8_t *bytes, size_t size)
{
    if (is_stored(path, size))
        return 0;
    mkdir(folder, 0700);
    int lock = open(folder, O_RDONLY | O_CLOEXEC);
    for (int tries = 0; tries < LOCK_TRIES && flock(lock, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK; tries++)
        usleep(LOCK_PAUSE_US);
    int failure = is_stored(path, size) ? 0 : write_whole(path, bytes, size);
    if (lock >= 0)
        close(lock);
    return failure;
}

/* OpenBLAS starts a thread for each core that it sees, and libgomp may bind the thread that loads it. */
static void *open_quietly(const char *path, int binding, bool hides_cores, const char **why)
{
    cpu_set_t cores, one;
    bool knows_cores = sched_getaffinity(0, sizeof cores, &cores) == 0;
    CPU_ZERO(&one);
    CPU_SET(sched_getcpu(), &one);
    if (knows_cores && hides_cores)
        sched_setaffinity(0, sizeof one, &one);
    void *handle = dlopen(path, binding | RTLD_LOCAL | RTLD_DEEPBIND);
    *why = handle == NULL ? dlerror() : NULL;
    if (knows_cores)
        sched_setaffinity(0, sizeof cores, &cores);
    if (handle != NULL && !workers_adopt(handle)) {
        *why = "its threads can't be kept from the program's signals";
        return NULL;
    }
    return handle;
}

/* False if there is no such place. The monitor knows by the name's beginning that such a file needs no probes. */
static bool name_copy(const struct library *library, unsigned instance, char folder[TUNING_PATH_BYTES],
                      char path[TUNING_PATH_BYTES])
{
    return tuner.block->copies[0] != '\0' &&
           snprintf(folder, TUNING_PATH_BYTES, "%s/%s-%u", tuner.block->copies, library->build, instance) <
               TUNING_PATH_BYTES &&
           snprintf(path, TUNING_PATH_BYTES, "%s/" TUNING_COPY_PREFIX "%s", folder, strrchr(library->path, '/') + 1) <
               TUNING_PATH_BYTES;
}

bool library_has_copy(const struct library *library, unsigned instance)
{
    char folder[TUNING_PATH_BYTES], path[TUNING_PATH_BYTES];
    return name_copy(library, instance, folder, path) && is_stored(path, library->bytes);
}

static bool store_as(const struct library *library, unsigned instance, const uint8_t *bytes, size_t size,
                     char path[TUNING_PATH_BYTES], const char **why)
{
    char folder[TUNING_PATH_BYTES];
    if (!name_copy(library, instance, folder, path)) {
        *why = "sonde has no cache folder to copy it to; set SONDE_CACHE_DIR";
        return false;
    }
    int failure = store(folder, path, bytes, size);
    static char reason[128];
    snprintf(reason, sizeof reason, "it can't be copied to sonde's cache: %s", strerror(failure));
    *why = reason;
    return failure == 0;
}

static bool make_copy(const struct library *library, unsigned instance, char path[TUNING_PATH_BYTES], bool *needs_gomp,
                      const char **why)
{
    struct library now;
    int fd = open(library->path, O_RDONLY | O_CLOEXEC);
    struct draft draft = {.bytes = MAP_FAILED, .size = library->bytes};
    if (fd >= 0 && library_identify(library->path, &now) && strcmp(now.build, library->build) == 0 &&
        now.bytes == library->bytes)
        draft.bytes = mmap(NULL, draft.size, PROT_READ | PROT_WRITE, MAP_PRIVATE, fd, 0);
    if (fd >= 0)
        close(fd);
    *why = "it can't be read, or has changed";
    if (draft.bytes == MAP_FAILED)
        return false;
    bool is_made = (*why = estrange(&draft, needs_gomp)) == NULL &&
                   store_as(library, instance, draft.bytes, draft.size, path, why);
    munmap(draft.bytes, draft.size);
    return is_made;
}

bool openmp_binds_threads(void)
{
    return getenv("OMP_PROC_BIND") != NULL || getenv("OMP_PLACES") != NULL || getenv("GOMP_CPU_AFFINITY") != NULL;
}

/*
 * In the program's libgomp, a team of another size would end threads, and their threadprivate data with them. This one
 * believes that there is one core, so its idle threads sleep within microseconds. They would else hold their cores for
 * milliseconds, and slow calls of other classes, which no trial would show.
 */
static bool open_gomp(const char **why)
{
    static void *handle;
    struct library gomp;
    char path[TUNING_PATH_BYTES];
    bool needs_gomp;
    *why = "it needs GCC's " GOMP;
    /* Some distributions link that name to LLVM's runtime, which refuses to be loaded twice. */
    bool is_found = handle == NULL && library_find(GOMP, &gomp) && strstr(gomp.path, "/libgomp") != NULL;
    if (handle == NULL && !is_found)
        is_found =
            library_identify("/usr/lib/" MACHINE_FOLDER "/" GOMP, &gomp) || library_identify("/usr/lib64/" GOMP, &gomp);
    if (is_found && make_copy(&gomp, 0, path, &needs_gomp, why))
        handle = open_quietly(path, RTLD_NOW, !openmp_binds_threads(), why);
    return handle != NULL;
}

void *library_open_copy(const struct library *library, unsigned instance, const char **why)
{
    char path[TUNING_PATH_BYTES];
    bool needs_gomp = false;
    if (!make_copy(library, instance, path, &needs_gomp, why) || (needs_gomp && !open_gomp(why)))
        return NULL;
    return open_quietly(path, RTLD_NOW, true, why);
}

/* A library with nothing in it but the names of others, which can then see each other's symbols. */
struct bundle {
    Elf64_Ehdr header;
    Elf64_Phdr segments[3];
    Elf64_Dyn dynamic[BUNDLE_PARTS_MAX + 4];
    Elf64_Sym no_symbol;
    char strings[BUNDLE_PARTS_MAX * (TUNING_PATH_BYTES + 32)];
};

static void bundle_write(struct bundle *bundle, const char *const *names, unsigned count)
{
    const size_t dynamic = offsetof(struct bundle, dynamic);
    *bundle = (struct bundle){
        .header = {.e_ident = {ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, ELFDATA2LSB, EV_CURRENT},
                   .e_type = ET_DYN,
                   .e_machine = MACHINE_ELF,
                   .e_version = EV_CURRENT,
                   .e_phoff = offsetof(struct bundle, segments),
                   .e_ehsize = sizeof(Elf64_Ehdr),
                   .e_phentsize = sizeof(Elf64_Phdr),
                   .e_phnum = COUNT_OF(bundle->segments)},
        .segments = {{PT_LOAD, PF_R | PF_W, 0, 0, 0, sizeof *bundle, sizeof *bundle, (uint64_t)getpagesize()},
                     {PT_DYNAMIC, PF_R | PF_W, dynamic, dynamic, 0, sizeof bundle->dynamic, sizeof bundle->dynamic, 8},
                     {.p_type = PT_GNU_STACK, .p_flags = PF_R | PF_W}},
        .dynamic = {{DT_STRTAB, {offsetof(struct bundle, strings)}},
                    {DT_STRSZ, {sizeof bundle->strings}},
                    {DT_SYMTAB, {offsetof(struct bundle, no_symbol)}}}};
    for (size_t i = 0, at = 1; i < count; at += strlen(names[i++]) + 1) {
        bundle->dynamic[3 + i] = (Elf64_Dyn){DT_NEEDED, {at}};
        memcpy(bundle->strings + at, names[i], strlen(names[i]));
    }
}

void *library_open_mkl(const struct library *library, const char **why)
{
    bool has_threads = open_gomp(why);
    const char *layers[] = {"gf_lp64", has_threads ? "gnu_thread" : "sequential", "core"};
    const char *version = strstr(strrchr(library->path, '/'), ".so") ?: ".so";
    static char paths[COUNT_OF(layers)][TUNING_PATH_BYTES + 32];
    for (unsigned i = 0; i < COUNT_OF(layers); i++)
        snprintf(paths[i], sizeof *paths, "%.*s/libmkl_%s%.12s", (int)(strrchr(library->path, '/') - library->path),
                 library->path, layers[i], version);
    static struct bundle bundle;
    bundle_write(&bundle, (const char *[]){paths[0], paths[1], paths[2], PRIVATE_GOMP}, has_threads ? 4 : 3);
    char path[TUNING_PATH_BYTES];
    unsigned instance = (unsigned)hash_bytes(0, bundle.strings, sizeof bundle.strings);
    if (!store_as(library, instance, (const uint8_t *)&bundle, sizeof bundle, path, why))
        return NULL;
    return open_quietly(path, RTLD_LAZY, false, why);
}
