#include "analysis/digests.h"

#include "crew/crew.h"

#include <malloc.h>
#include <stdlib.h>

enum {
    MAX_THREADS = 16, /* more would wait for the one that takes the digests, and each holds a file's rows */
    LARGEST_KEPT_BYTES = 32 << 20,
    WINDOW = 2 * MAX_THREADS,
};

struct digests {
    struct reader *reader;
    const struct profile_options *options;
    struct crew *crew; /* may be NULL */
    char *question;
    GThread *threads[MAX_THREADS];
    guint thread_count;

    GMutex mutex;
    GCond changed;
    guint count, begun, taken;
    GBytes *ready[WINDOW]; /* by index, modulo that */
};

/* All that a digest depends on, but for its file. */
static char *describe_question(const char *run, const struct profile_options *options)
{
    g_autofree char *folder = realpath(run, NULL);
    g_autofree char *folds = options->folds ? g_strjoinv("\n", (char **)options->folds) : NULL;
    return g_strdup_printf("%s\n%d%d%d%d%d%d %u\n%s\n%s", folder ?: run, options->paths, options->ranks,
                           options->threads, options->lines, options->timeline, options->focus != NULL,
                           options->part_function_limit, options->focus ?: "", folds ?: "");
}

static struct crew_job job_of(const struct digests *digests, guint index)
{
    return (struct crew_job){digests->question, reader_file_name(digests->reader, index), index};
}

static GBytes *make(const struct digests *digests, guint index)
{
    int64_t start_us = g_get_monotonic_time();
    GBytes *digest = digest_make(digests->reader, index, digests->options);
    crew_note_job(digests->crew, g_get_monotonic_time() - start_us);
    return digest;
}

/* Holding the mutex. False if there is nothing to begin now. */
static bool obtain_one(struct digests *digests)
{
    guint index = digests->begun;
    if (index == digests->count || index - digests->taken >= 2 * (digests->thread_count + 1))
        return false;
    digests->begun++;
    g_mutex_unlock(&digests->mutex);
    GBytes *digest = crew_collect(digests->crew, job_of(digests, index)) ?: make(digests, index);
    g_mutex_lock(&digests->mutex);
    digests->ready[index % WINDOW] = digest;
    g_cond_broadcast(&digests->changed);
    return true;
}

static void *obtain_all(void *data)
{
    struct digests *digests = data;
    g_mutex_lock(&digests->mutex);
    while (digests->begun < digests->count)
        if (!obtain_one(digests))
            g_cond_wait(&digests->changed, &digests->mutex);
    g_mutex_unlock(&digests->mutex);
    return NULL;
}

/* Giving a file's memory back, only to have it cleared for the next, would take a sixth of the time. */
static void keep_freed_memory(void)
{
    mallopt(M_MMAP_THRESHOLD, LARGEST_KEPT_BYTES);
    mallopt(M_TRIM_THRESHOLD, 2 * LARGEST_KEPT_BYTES);
}

struct digests *digests_start(const char *run, struct reader *reader, const struct profile_options *options)
{
    struct digests *digests = g_new(struct digests, 1);
    *digests = (struct digests){.reader = reader,
                                .options = options,
                                .crew = crew_current(),
                                .question = describe_question(run, options),
                                .count = reader_divide(reader)};
    keep_freed_memory();
    g_mutex_init(&digests->mutex);
    g_cond_init(&digests->changed);
    guint wanted = MIN(MIN(crew_count_cores(), digests->count), MAX_THREADS);
    g_mutex_lock(&digests->mutex);
    for (guint i = 1; i < wanted; i++) {
        GThread *thread = g_thread_try_new("digest", obtain_all, digests, NULL);
        if (thread)
            digests->threads[digests->thread_count++] = thread;
    }
    g_mutex_unlock(&digests->mutex);
    return digests;
}

GBytes *digests_next(struct digests *digests)
{
    if (digests->taken == digests->count)
        return NULL;
    g_mutex_lock(&digests->mutex);
    GBytes **ready = &digests->ready[digests->taken % WINDOW];
    while (!*ready)
        if (!obtain_one(digests))
            g_cond_wait(&digests->changed, &digests->mutex);
    GBytes *digest = g_steal_pointer(ready);
    digests->taken++;
    g_cond_broadcast(&digests->changed);
    g_mutex_unlock(&digests->mutex);
    return digest;
}

void digests_finish(struct digests *digests)
{
    for (guint i = 0; i < digests->thread_count; i++)
        g_thread_join(digests->threads[i]);
    g_mutex_clear(&digests->mutex);
    g_cond_clear(&digests->changed);
    g_free(digests->question);
    g_free(digests);
}

void digests_help(const char *run, struct reader *reader, const struct profile_options *options)
{
    g_autofree char *question = describe_question(run, options);
    const struct digests digests = {.reader = reader, .options = options, .crew = crew_current(), .question = question};
    keep_freed_memory();
    for (guint index = 0, count = reader_divide(reader); index < count; index++) {
        int claim = crew_claim(digests.crew, job_of(&digests, index));
        if (claim < 0)
            continue;
        g_autoptr(GBytes) digest = make(&digests, index);
        if (!crew_deliver(digests.crew, claim, job_of(&digests, index), digest))
            return;
    }
}
