/*
 * When and how a host's file is written. Writing is at least once a second, but chunks are appended ever more rarely
 * as the run goes on, with the tail standing in between, so the file grows with the logarithm of the run's length.
 */
#ifndef SONDE_MONITOR_RECORDER_H
#define SONDE_MONITOR_RECORDER_H

#include "monitor/launch.h"

struct recorder;

/* Never fails: the file is created, and tried again, when there is something to write. */
struct recorder *recorder_new(const char *folder, const struct launch *launch, int64_t start_unix_ns);
void recorder_free(struct recorder *recorder);

/* Where rows go that are said once: definitions, events, the last increments of what has ended. */
struct batch *recorder_events(struct recorder *recorder);

/* Records a sentence for the user, unless the same has been recorded before. */
void recorder_note(struct recorder *recorder, bool data_is_missing, const char *format, ...) G_GNUC_PRINTF(3, 4);

/* See writer_add_events(). They are written with the next writing at the latest. */
void recorder_add_events(struct recorder *recorder, int64_t thread, const struct event *events, size_t count);
void recorder_end_events(struct recorder *recorder, int64_t thread);

/* Writes them now. Returns how many have been lost since the last time that this was asked. */
int64_t recorder_flush_events(struct recorder *recorder);

/* When the next writing is due. */
int64_t recorder_due_ns(const struct recorder *recorder);

/* Whether a writing at NOW_NS commits: then the next increments count from here, and else from the last commit. */
bool recorder_commits_at(const struct recorder *recorder, int64_t now_ns);

/* Writes the events and INCREMENTS. Nothing is lost on failure if a later writing succeeds. Returns an errno, or 0. */
int recorder_write(struct recorder *recorder, const struct batch *increments, bool commit, int64_t now_ns,
                   int64_t monitor_cpu_ns);

/* After the last writing has failed: if the file is still empty, it gets the launch and the reason, which may fit. */
void recorder_salvage(struct recorder *recorder);

#endif
