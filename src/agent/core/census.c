#include "agent/core/census.h"

#include "agent/core/agent.h"
#include "agent/core/link.h"
#include "agent/core/words.h"
#include "shm/census.h"

#include <fcntl.h>
#include <link.h>
#include <linux/prctl.h>
#include <unistd.h>

enum {
    PATH_BYTES = 4096,
    STATUS_BYTES = 512,
    SOCKET_NAMES = 4,
    JOIN_TRIES = 8,
};

#define OFF_WORDS "off Off OFF no No NO false False FALSE 0"

/* The system's own programs are left alone, unless they compute: their name or a library tells. */
#define SYSTEM_FOLDERS \
    "/bin/ /sbin/ /lib/ /lib64/ /usr/bin/ /usr/sbin/ /usr/lib/ /usr/lib64/ /usr/libexec/ /usr/share/ /snap/"
#define COMPUTING_PROGRAMS "python julia octave ld-linux ld-2. ld.so"
#define COMPUTING_LIBRARIES                                                                                           \
    "libmpi liboshmem libblas libcblas libopenblas libblis libflexiblas libmkl liblapack libfftw libgsl libgfortran " \
    "libgomp libomp libiomp libcuda libamdhip libhdf5 libnetcdf"

/* These only start, watch or build programs, wherever they are installed. */
#define HELPERS                                                                                                    \
    "sonde sh bash dash zsh ksh csh tcsh fish env lua tclsh tmux screen ssh git make gmake ninja cmake ccache as " \
    "ar srun sbatch salloc mpirun mpiexec orterun orted prterun prte prted mpiexec.hydra hydra_pmi_proxy gdb"
/* The same as a part of a name, as in x86_64-conda-linux-gnu-gcc-12. */
#define COMPILERS                                                                                                  \
    "gcc g++ cc c++ cc1 cc1plus f951 gfortran collect2 lto1 clang clang++ flang ld ld.bfd ld.gold ld.lld lld icx " \
    "icpx ifx nvcc cicc ptxas opal_wrapper"

/* A process with one of these is being examined already. */
#define OTHER_TOOLS "vgpreload_ libasan libtsan liblsan libhwasan libclang_rt libTAU libscorep libhpcrun libprofiler"

static struct word word_after(struct word word, size_t length)
{
    return length < word.length ? (struct word){word.start + length, word.length - length} : word_of("");
}

static bool starts_with_any(struct word word, const char *prefixes)
{
    for (struct word rest = word_of(prefixes); rest.length > 0;) {
        struct word prefix = word_head(rest, " ");
        if (prefix.length <= word.length && bytes_equal(word.start, prefix.start, prefix.length))
            return true;
        rest = word_after(rest, prefix.length + 1);
    }
    return false;
}

static const struct link_map *last_library_among(const char *prefixes)
{
    const struct link_map *last = NULL;
    for (const struct link_map *map = _r_debug.r_map; map != NULL; map = map->l_next) {
        if (starts_with_any(word_tail(word_of(map->l_name), "/"), prefixes))
            last = map;
    }
    return last;
}

static const char *own_path(void)
{
    const struct link_map *map = _r_debug.r_map;
    while (map != NULL && map->l_addr != (uintptr_t)__ehdr_start)
        map = map->l_next;
    return map != NULL ? map->l_name : "";
}

bool census_is_last_agent(void)
{
    const struct link_map *last = last_library_among(AGENT_FILE);
    return last == NULL || last->l_addr == (uintptr_t)__ehdr_start;
}

/* It passes over libraries that have no name. Its own options would do too, but those are the program's to set. */
void census_yield_to_sanitizer(void)
{
    if (last_library_among("libasan libclang_rt.asan") == NULL)
        return;
    for (struct link_map *map = _r_debug.r_map; map != NULL; map = map->l_next) {
        if (map->l_addr == (uintptr_t)__ehdr_start || starts_with_any(word_tail(word_of(map->l_name), "/"), AGENT_FILE))
            map->l_name[0] = '\0';
    }
}

static bool is_helper(struct word name)
{
    for (struct word rest = name; rest.length > 0; rest = word_after(rest, word_head(rest, "-").length + 1)) {
        if (word_is_among(word_head(rest, "-"), COMPILERS))
            return true;
    }
    return word_is_among(name, HELPERS);
}

static bool is_worth_measuring(bool takes_all)
{
    char bytes[PATH_BYTES];
    long length = SYSTEM(SYS_readlinkat, AT_FDCWD, "/proc/self/exe", bytes, sizeof bytes);
    if (length <= 0)
        return false;
    struct word path = {bytes, (size_t)length}, name = word_tail(path, "/");
    bool computes = last_library_among(COMPUTING_LIBRARIES) != NULL;
    if (!takes_all && !computes && starts_with_any(path, SYSTEM_FOLDERS) && !starts_with_any(name, COMPUTING_PROGRAMS))
        return false;
    return computes || !is_helper(name);
}

static bool is_debugged(void)
{
    char status[STATUS_BYTES] = {0};
    int fd = (int)SYSTEM(SYS_openat, AT_FDCWD, "/proc/self/status", O_RDONLY | O_CLOEXEC);
    SYSTEM(SYS_read, fd, status, sizeof status - 1);
    link_close(fd);
    for (const char *at = status; *at != '\0'; at++) {
        const char *tracer = text_after(at, "\nTracerPid:\t");
        if (tracer != NULL)
            return *tracer != '0';
    }
    return false;
}

/* The orphaned monitor would become this process's child. */
static bool adopts_orphans(void)
{
    int is_reaper = 0;
    SYSTEM(SYS_prctl, PR_GET_CHILD_SUBREAPER, &is_reaper);
    return is_reaper != 0 || SYSTEM(SYS_getpid) == 1;
}

static const char *value_of(char *const *environment, const char *name)
{
    return (*name != '\0' ? environment_find(environment, name) : NULL) ?: "";
}

bool census_wants(char *const *environment)
{
    struct word choice = word_of(value_of(environment, ENV_CENSUS));
    return *value_of(environment, ENV_SPOOL) != '\0' && !word_is_among(choice, OFF_WORDS) &&
           is_worth_measuring(word_is_among(choice, "all")) && last_library_among(OTHER_TOOLS) == NULL &&
           SYSTEM(SYS_prctl, PR_GET_DUMPABLE) == 1 && /* else it has privileges that its user lacks */
           !is_debugged() && !adopts_orphans();
}

/* Hydra gives each rank a session of its own. The other end of PMI_FD is the proxy that has started them all. */
static uint64_t find_session(char *const *environment)
{
    int fd = 0;
    for (const char *digit = value_of(environment, "PMI_FD"); *digit >= '0' && *digit <= '9' && fd < 1 << 20; digit++)
        fd = fd * 10 + (*digit - '0');
    struct ucred proxy = {0};
    socklen_t bytes = sizeof proxy;
    if (fd > 0)
        SYSTEM(SYS_getsockopt, fd, SOL_SOCKET, SO_PEERCRED, &proxy, &bytes);
    long session = SYSTEM(SYS_getsid, proxy.pid);
    return session > 0 ? (uint64_t)session : 0;
}

/* FNV-1a. */
static uint64_t hash_number(uint64_t hash, uint64_t number)
{
    return (hash ^ number) * UINT64_C(0x100000001b3);
}

static uint64_t hash_text(uint64_t hash, const char *text)
{
    do
        hash = hash_number(hash, (uint8_t)*text);
    while (*text++ != '\0');
    return hash;
}

/* The same for all processes that are to share a monitor. */
static uint64_t job_key(char *const *environment, uint64_t session)
{
    static const struct scheduler schedulers[] = {SCHEDULERS};
    uint64_t key = hash_text(hash_number(PROTOCOL_VERSION, (uint64_t)SYSTEM(SYS_geteuid)), own_path());
    key = hash_text(hash_text(key, value_of(environment, ENV_SPOOL)), value_of(environment, ENV_PROJECT));
    for (const struct scheduler *one = schedulers; one < schedulers + sizeof schedulers / sizeof *one; one++) {
        const char *const parts[] = {one->id, one->step, one->array_index, one->project, one->cluster};
        if (*value_of(environment, one->id) == '\0')
            continue;
        for (size_t i = 0; i < sizeof parts / sizeof *parts; i++)
            key = hash_text(key, value_of(environment, parts[i]));
        return hash_text(key, one->name);
    }
    return hash_number(key, session);
}

static char *number_after(const char *prefix, uint64_t number)
{
    struct draft draft = {0};
    draft_add(&draft, prefix);
    draft_add_number(&draft, number);
    return draft_finish(&draft);
}

/* The sonde of the installation that this agent is a part of, whatever links LD_PRELOAD has reached it through. */
static const char *find_program(void)
{
    char bytes[PATH_BYTES];
    int fd = (int)SYSTEM(SYS_openat, AT_FDCWD, own_path(), O_PATH | O_CLOEXEC);
    const char *link = fd >= 0 ? number_after("/proc/self/fd/", (uint64_t)fd) : NULL;
    long length = link != NULL ? SYSTEM(SYS_readlinkat, AT_FDCWD, link, bytes, sizeof bytes) : 0;
    link_close(fd);
    if (length <= 0)
        return NULL;
    struct word path = {bytes, (size_t)length};
    struct draft draft = {0};
    draft_add_word(&draft, (struct word){bytes, path.length - word_tail(path, "/").length});
    draft_add(&draft, "../../bin/sonde");
    const char *program = draft_finish(&draft);
    return program != NULL && SYSTEM(SYS_faccessat, AT_FDCWD, program, X_OK) == 0 ? program : NULL;
}

static bool start_monitor(int listener, uint64_t session, char *const *environment)
{
    const char *program = find_program(), *argument = number_after("--session=", session);
    if (program != NULL && argument != NULL)
        link_spawn_monitor(listener, program, argument, environment);
    else
        link_close(listener);
    return program != NULL && argument != NULL;
}

bool census_join(char *const *environment)
{
    uint64_t session = find_session(environment), key = job_key(environment, session);
    for (unsigned names = 0; names < SOCKET_NAMES && link_set_name(number_after("sonde/job-", key)); names++) {
        enum link_holder holder = HOLDER_NOBODY;
        for (unsigned tries = 0; tries < JOIN_TRIES && holder == HOLDER_NOBODY; tries++) {
            if (tries > 0) /* a monitor is about to listen, or has just ended */
                SYSTEM(SYS_sched_yield);
            int listener = link_listen();
            if (listener >= 0)
                return start_monitor(listener, session, environment);
            holder = link_find_holder();
        }
        if (holder == HOLDER_SELF)
            return true;
        /* Anybody may take any name, but can hardly foresee this one. */
        key = hash_number(key, (uint64_t)SYSTEM(SYS_getppid));
    }
    return false;
}
