/*
 * Reading a run, file by file and row by row, with one chunk in memory at a time.
 *
 * Once a run is open nothing fails: every whole chunk is delivered, and what is not whole is named in a sentence. A
 * run may be read while it is written. The reader vouches for a row's form, not for its values: after damage, or in a
 * hostile file, ids may refer to nothing.
 */
#ifndef SONDE_STORE_READER_H
#define SONDE_STORE_READER_H

#include "store/records.h"

#include <glib.h>
#include <stdbool.h>

struct row {
    enum table table;
    union {
        struct interval_row interval;
        struct launch_row launch;
        struct argument_row argument;
        struct host_row host;
        struct module_row module;
        struct function_row function;
        struct hint_row hint;
        struct path_row path;
        struct process_row process;
        struct thread_row thread;
        struct calls_row calls;
        struct path_time_row path_time;
        struct edge_row edge;
        struct sample_row sample;
        struct line_row line;
        struct hit_row hit;
        struct shape_row shape;
        struct thread_time_row thread_time;
        struct site_row site;
        struct rank_row rank;
        struct member_row member;
        struct stream_row stream;
        struct site_time_row site_time;
        struct message_size_row message_size;
        struct traffic_row traffic;
        struct blocked_row blocked;
        struct rank_end_row rank_end;
        struct parallel_region_row parallel_region;
        struct parallel_time_row parallel_time;
        struct member_time_row member_time;
        struct injection_row injection;
        struct tuning_row tuning;
        struct tuning_setting_row tuning_setting;
        struct tuning_wisdom_row tuning_wisdom;
        struct charm_row charm;
        struct charm_gap_row charm_gap;
        struct pe_row pe;
        struct chare_type_row chare_type;
        struct entry_row entry;
        struct charm_step_row charm_step;
        struct charm_stamp_row charm_stamp;
        struct charm_flow_row charm_flow;
        struct entry_time_row entry_time;
        struct pe_time_row pe_time;
        struct charm_counter_row charm_counter;
        struct fact_row fact;
        struct sensor_row sensor;
        struct track_row track;
        struct reading_row reading;
        struct usage_row usage;
        struct placement_row placement;
        struct counter_row counter;
        struct counted_row counted;
        struct gpu_process_row gpu_process;
        struct gpu_device_row gpu_device;
        struct gpu_stream_row gpu_stream;
        struct gpu_time_row gpu_time;
        struct gpu_counter_row gpu_counter;
        struct rung_row rung;
        struct gap_row gap;
        struct process_end_row process_end;
        struct task_row task;
        struct note_row note;
        struct end_row end;
    } as;
};

/* What the reader has found out about the files that it has read to their end. */
struct reader_findings {
    GPtrArray *warnings; /* sentences */
    bool data_is_missing;
    bool is_running; /* a monitor is still writing, or the first is yet to start */
    size_t chunk_count;
};

struct reader;

/* Fails if RUN is not a folder with a launch file or a host file in it. */
struct reader *reader_open(const char *run, GError **error);
void reader_close(struct reader *reader);

/* Whether the run was launched, and ended before any host had written a row. */
bool reader_is_blank(const struct reader *reader);

/* Moves to the next host file, in the order of their names. False after the last. */
bool reader_next_file(struct reader *reader);

/*
 * Call it before a file's first row to learn where its events are (store/event_reader.h). The result is complete after
 * the last row, and the caller frees it no earlier.
 */
struct event_file *reader_index_events(struct reader *reader);

/* False at the end of the file. ROW's strings last until the next call. A file of another launch has no rows. */
bool reader_next_row(struct reader *reader, struct row *row);

/* From now on, no row of TABLE is decoded. */
void reader_pass_over(struct reader *reader, enum table table);

/* In place of rows: the file's next chunk (store/payload.h), which lasts until the next call. NULL at its end. */
struct payload *reader_next_chunk(struct reader *reader);

/*
 * For reading files side by side, before any has been read. The first finds out which launch the run is of, and returns
 * how many files it has. The others may then be called by any thread.
 */
guint reader_divide(struct reader *reader);
const char *reader_file_name(const struct reader *reader, guint index);

/* A reader of its own for that file alone. */
struct reader *reader_of_file(const struct reader *reader, guint index);

const struct reader_findings *reader_findings(const struct reader *reader);

/* Adds what another has found out. */
void reader_add_findings(struct reader *reader, const struct reader_findings *more);

/* The path of the run in FOLDER that started last, or NULL if it has none. The caller frees it. */
char *run_find_newest(const char *folder);

#endif
