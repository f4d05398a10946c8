/*
 * A backend's threads.
 *
 * They take none of the program's signals. A program that blocks one in all its own threads, to wait for it, would
 * otherwise die of it, and its handlers would run in threads that it does not know.
 *
 * They keep off the core of the thread that they serve. While the idle threads of the program's library spin, no core
 * looks free, and the kernel wakes a worker beside its waker. Then each waits for the other in a loop, a time slice at
 * every barrier: a dgemm of 3 ms has taken 90.
 */
#include "tuner/library.h"

#include <dlfcn.h>
#include <errno.h>
#include <link.h>
#include <sched.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

struct worker {
    struct worker *next;
    pthread_t thread;
    void *(*run)(void *);
    void *data;
};

static pthread_mutex_t workers_lock = PTHREAD_MUTEX_INITIALIZER;
static struct worker *workers;
static int avoided_core = -1;

/* Needs the lock. */
static void steer(void)
{
    cpu_set_t cores;
    int core = sched_getcpu();
    STORE(avoided_core, core);
    if (core < 0 || sched_getaffinity(0, sizeof cores, &cores) != 0 || CPU_COUNT(&cores) < 2)
        return;
    CPU_CLR(core, &cores);
    for (const struct worker *worker = workers; worker != NULL; worker = worker->next)
        pthread_setaffinity_np(worker->thread, sizeof cores, &cores);
}

void workers_make_way(void)
{
    if (LOAD(avoided_core) == sched_getcpu() || pthread_mutex_trylock(&workers_lock) != 0)
        return;
    steer();
    pthread_mutex_unlock(&workers_lock);
}

void workers_forget(void)
{
    workers_lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    workers = NULL;
}

static void retire(void *worker)
{
    pthread_mutex_lock(&workers_lock);
    struct worker **link = &workers;
    while (*link != NULL && *link != worker)
        link = &(*link)->next;
    if (*link != NULL)
        *link = (*link)->next;
    pthread_mutex_unlock(&workers_lock);
    free(worker);
}

static void *work(void *data)
{
    struct worker *worker = data;
    void *result;
    pthread_cleanup_push(retire, worker);
    result = worker->run(worker->data);
    pthread_cleanup_pop(true);
    return result;
}

static int create_worker(pthread_t *thread, const pthread_attr_t *attributes, void *(*run)(void *), void *data)
{
    static const int faults[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP, SIGSYS};
    struct worker *worker = malloc(sizeof *worker);
    if (worker == NULL)
        return EAGAIN;
    *worker = (struct worker){.run = run, .data = data};
    sigset_t blocked, former;
    sigfillset(&blocked);
    for (size_t i = 0; i < COUNT_OF(faults); i++)
        sigdelset(&blocked, faults[i]);
    pthread_sigmask(SIG_BLOCK, &blocked, &former);
    pthread_mutex_lock(&workers_lock);
    int failure = pthread_create(thread, attributes, work, worker);
    if (failure == 0) {
        worker->thread = *thread;
        worker->next = workers;
        workers = worker;
        steer();
    } else {
        free(worker);
    }
    pthread_mutex_unlock(&workers_lock);
    pthread_sigmask(SIG_SETMASK, &former, NULL);
    return failure;
}

static uintptr_t value_of(const struct link_map *map, int64_t tag)
{
    const Elf64_Dyn *entry = map->l_ld;
    while (entry->d_tag != DT_NULL && entry->d_tag != tag)
        entry++;
    return entry->d_tag == tag ? entry->d_un.d_val : 0;
}

/* The loader has added the bias, unless the dynamic section is read-only. */
static const void *table_of(const struct link_map *map, int64_t tag)
{
    uintptr_t address = value_of(map, tag);
    return (const void *)(address < map->l_addr ? address + map->l_addr : address);
}

static bool redirect(const struct link_map *map, int64_t table_tag, int64_t size_tag)
{
    const Elf64_Sym *symbols = table_of(map, DT_SYMTAB);
    const char *names = table_of(map, DT_STRTAB);
    const Elf64_Rela *relocations = table_of(map, table_tag);
    for (size_t i = 0, count = value_of(map, size_tag) / sizeof *relocations; i < count; i++) {
        size_t symbol = ELF64_R_SYM(relocations[i].r_info);
        if (symbol == 0 || strcmp(names + symbols[symbol].st_name, "pthread_create") != 0)
            continue;
        uintptr_t slot = map->l_addr + relocations[i].r_offset;
        if (mprotect((void *)(slot & -(uintptr_t)getpagesize()), sizeof(void *), PROT_READ | PROT_WRITE) != 0)
            return false;
        *(void **)slot = (void *)create_worker;
    }
    return true;
}

bool workers_adopt(void *handle)
{
    struct link_map *map = NULL;
    return dlinfo(handle, RTLD_DI_LINKMAP, (void *)&map) == 0 && redirect(map, DT_JMPREL, DT_PLTRELSZ) &&
           redirect(map, DT_RELA, DT_RELASZ);
}
