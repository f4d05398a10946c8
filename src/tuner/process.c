/* The tuner's start, its threads, and forks. */
#include "shm/ticks.h"
#include "tuner/backends.h"

#include <dlfcn.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
    LANES_MAX = 256,
};

struct tuner tuner = {.lock = PTHREAD_MUTEX_INITIALIZER};

static struct lane closed_lane = {.thread.is_busy = true};
static struct lane *lanes[LANES_MAX];
static pthread_key_t lane_key;
static enum {
    PROCESS_RUNS,
    PROCESS_HAS_FORKED,
    PROCESS_IS_LEFT_ALONE,
} state;
static bool fork_was_unsafe;

void tuner_note(const char *format, ...)
{
    char text[TUNING_NOTE_BYTES];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    uint32_t count = LOAD(tuner.block->note_count);
    for (uint32_t i = 0; i < count && i < TUNING_NOTES_MAX; i++) {
        if (strcmp(tuner.block->notes[i], text) == 0)
            return;
    }
    if (count < TUNING_NOTES_MAX &&
        (count = __atomic_fetch_add(&tuner.block->note_count, 1, __ATOMIC_RELAXED)) < TUNING_NOTES_MAX)
        memcpy(tuner.block->notes[count], text, strlen(text) + 1);
}

/* Frozen decisions must hold whatever other threads do. The limit is for a caller within a library's constructor,
 * which holds the loader's lock while the other thread waits for that. */
bool tuner_lock(void)
{
    struct timespec limit;
    if (tuner.mode == TUNING_LEARNS || clock_gettime(CLOCK_REALTIME, &limit) != 0)
        return pthread_mutex_trylock(&tuner.lock) == 0;
    limit.tv_sec += 60;
    if (pthread_mutex_timedlock(&tuner.lock, &limit) == 0)
        return true;
    tuner_note("A call was left alone, because another thread took too long to load a library.");
    return false;
}

void tuner_unlock(void)
{
    dlerror(); /* the program must not find the tuner's errors there */
    pthread_mutex_unlock(&tuner.lock);
}

double tuner_elapsed_ns(void)
{
    return (double)(ticks_now() - tuner.start_ticks) * tuner.block->ns_per_tick;
}

unsigned tuner_cores(void)
{
    return LOAD(tuner.block->cores) ?: 1;
}

static void lane_close(void *data)
{
    struct lane *lane = data;
    *lane->home = &closed_lane;
    if (lane->is_main)
        ways_end_threads();
    else
        STORE(lane->is_taken, false);
}

/* Lane 0 is the main thread's. */
static struct lane *take_lane(bool is_main)
{
    for (unsigned number = is_main ? 0 : 1; number < LANES_MAX; number++) {
        struct lane *lane = LOAD(lanes[number]), *none = NULL;
        if (lane != NULL && !__atomic_test_and_set(&lane->is_taken, __ATOMIC_ACQUIRE))
            return lane;
        if (lane != NULL)
            continue;
        if ((lane = calloc(1, sizeof *lane)) == NULL)
            return NULL;
        lane->number = number;
        lane->is_main = number == 0;
        lane->is_taken = true;
        if (__atomic_compare_exchange_n(&lanes[number], &none, lane, false, __ATOMIC_ACQ_REL, __ATOMIC_ACQUIRE))
            return lane;
        free(lane);
    }
    tuner_note("More than %d threads call BLAS, LAPACK or FFTW at once, and the later ones are left alone.", LANES_MAX);
    return NULL;
}

static bool is_alone_in_job(void)
{
    static const char *const sizes[] = {"OMPI_COMM_WORLD_SIZE", "PMI_SIZE", "SLURM_STEP_NUM_TASKS"};
    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
        const char *size = getenv(sizes[i]);
        if (size != NULL)
            return strcmp(size, "1") == 0;
    }
    return false;
}

static void begin(void)
{
    tuner.mode = tuner.block->mode;
    tuner.keeps_ranks_alike = tuner.mode != TUNING_FROZEN && tuner.block->is_rank && !is_alone_in_job();
    tuner.start_ticks = ticks_now();
    STORE(tuner.block->has_started, 1);
}

/* A child has a new block from the monitor, and starts afresh with the libraries that are loaded. */
static void restart(void)
{
    pthread_mutex_lock(&tuner.lock);
    if (state == PROCESS_HAS_FORKED) {
        begin();
        ways_restart();
        if (fork_was_unsafe)
            tuner_note("A child is left alone: it was forked while other threads were using the tuner.");
        STORE(state, fork_was_unsafe || tuner.mode == TUNING_OFF ? PROCESS_IS_LEFT_ALONE : PROCESS_RUNS);
    }
    pthread_mutex_unlock(&tuner.lock);
}

static void after_fork(void)
{
    struct lane *own = pthread_getspecific(lane_key);
    for (unsigned number = 0; number < LANES_MAX; number++) {
        fork_was_unsafe |= lanes[number] != NULL && lanes[number]->is_taken &&
                           (lanes[number]->thread.is_busy || (lanes[number] != own && lanes[number]->has_shortcuts));
        lanes[number] = NULL;
    }
    if (own != NULL)
        *own->home = NULL;
    pthread_setspecific(lane_key, NULL);
    tuner.lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    workers_forget();
    if (state == PROCESS_RUNS)
        state = PROCESS_HAS_FORKED;
}

void lane_open(void **home)
{
    *home = &closed_lane;
    if (LOAD(state) == PROCESS_HAS_FORKED)
        restart();
    struct lane *lane = LOAD(state) == PROCESS_RUNS ? take_lane(syscall(SYS_gettid) == getpid()) : NULL;
    if (lane == NULL)
        return;
    pthread_attr_t attributes;
    void *stack = NULL;
    size_t stack_bytes = 0;
    if (pthread_getattr_np(pthread_self(), &attributes) == 0) {
        pthread_attr_getstack(&attributes, &stack, &stack_bytes);
        pthread_attr_destroy(&attributes);
    }
    lane->stack_low = (uintptr_t)stack;
    lane->stack_high = lane->stack_low + stack_bytes;
    lane->thread.stack_floor = lane->stack_low + SERIAL_STACK_BYTES;
    lane->thread.stack_span = stack_bytes > SERIAL_STACK_BYTES ? stack_bytes - SERIAL_STACK_BYTES : 0;
    lane->thread.is_busy = lane->is_refining = false;
    lane->thread.ready_ways = ALWAYS_READY;
    lane->home = home;
    pthread_setspecific(lane_key, lane);
    *home = lane;
}

static bool is_limited(int resource)
{
    struct rlimit limit;
    return getrlimit(resource, &limit) != 0 || limit.rlim_cur != RLIM_INFINITY;
}

/* Returns why another library could end this process, or NULL. */
static const char *find_danger(void)
{
    bool is_sanitized = dlsym(RTLD_DEFAULT, "__sanitizer_set_report_path") != NULL;
    dlerror();
    if (is_sanitized)
        return "it is built with a sanitizer, which allows no private copy of a library";
    if (is_limited(RLIMIT_AS) || is_limited(RLIMIT_DATA))
        return "its memory is limited by ulimit -v or -d, and a second BLAS that gets no buffer ends the program";
    return NULL;
}

__attribute__((visibility("default"))) tuner_entry *sonde_tuner_start(const struct tuner_services *services)
{
    tuner.services = *services;
    tuner.block = services->block;
    begin();
    const char *danger = find_danger();
    if (danger == NULL &&
        (pthread_key_create(&lane_key, lane_close) != 0 || pthread_atfork(NULL, NULL, after_fork) != 0))
        danger = "it has used up its thread keys or memory";
    if (danger != NULL)
        tuner_note("The program is not tuned: %s.", danger);
    return danger == NULL ? tuner_call : NULL;
}
