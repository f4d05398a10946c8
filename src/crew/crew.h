/*
 * The tasks of one launch that run the same command, and divide its jobs through a folder that they share.
 * docs/scale.md has the rules.
 *
 * The first to arrive leads: it alone gives the result. Each other task offers to do every Nth job, and waits for
 * nobody. The leader does all that has not been begun when it needs it, and all that takes too long to come, so its
 * result never depends on the others.
 *
 * A process is in at most one crew. All functions take NULL for a process that is in none.
 */
#ifndef SONDE_CREW_CREW_H
#define SONDE_CREW_CREW_H

#include <glib.h>
#include <stdbool.h>

struct crew;

struct crew_task {
    const char *launch; /* the same text in all tasks that are to work together, and in no others */
    guint rank, size;
};

/* Meets the others in the first of FOLDERS that can be written, which end in NULL. NULL if none can. */
struct crew *crew_join(struct crew_task task, const char *const *folders);

/* The one that this process has joined and not left. */
struct crew *crew_current(void);

bool crew_leads(const struct crew *crew);

/* Without its `launch`. */
struct crew_task crew_own_task(const struct crew *crew);

/* Those that this process is allowed. */
guint crew_count_cores(void);

/* The leader says one thing to all, soon after joining. NULL is heard if it has finished, or is another program. */
void crew_announce(struct crew *crew, GBytes *news);
GBytes *crew_hear(struct crew *crew);

/* The last to leave removes what they have written. */
void crew_leave(struct crew *crew);

struct crew_job {
    const char *question, *name; /* together they say what the result depends on */
    guint index;                 /* among the jobs of that question */
};

/* For the leader, on any thread: another task's result; or NULL, if it must do the job itself. */
GBytes *crew_collect(struct crew *crew, struct crew_job job);

/* For the others: a claim to pass to crew_deliver(), or -1 if the job is not for this task. */
int crew_claim(struct crew *crew, struct crew_job job);

/* False if there is no use in going on. */
bool crew_deliver(struct crew *crew, int claim, struct crew_job job, GBytes *result);

/* This task has done a job, in so long. On any thread. */
void crew_note_job(struct crew *crew, int64_t time_us);

struct crew_counts {
    guint done, collected, abandoned; /* jobs; the last were begun by another task, and did not come */
};

struct crew_counts crew_counts(const struct crew *crew);

#endif
