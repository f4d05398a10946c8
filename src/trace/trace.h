/*
 * A traced run as one consistent stream of events: the hosts' clocks aligned, the cost of recording taken out, every
 * message matched, and none received before it was sent. Memory follows the number of threads and of messages in
 * flight, not of events.
 */
#ifndef SONDE_TRACE_TRACE_H
#define SONDE_TRACE_TRACE_H

#include "analysis/catalog.h"
#include "store/events.h"

struct trace_thread {
    uint32_t process; /* in `processes` */
    int64_t tid, number;
    /*
     * Only with `shows_gpu_streams` or a witness. A stream's `number` is its vendor's or GPU_OTHER_STREAMS, and several
     * may share one. Its kernels and copies are ENTER and LEAVE, never nested, of functions of GPU_MODULE_NAME; a
     * copy's ENTER has `bytes`. They take part in no analysis.
     */
    bool is_gpu_stream;
    int64_t gpu; /* as its process numbers them */
    bool is_pe;  /* of Charm++ */
    int32_t pe;
};

/* "thread 3", "PE 5", or "GPU 0 stream 7". The caller frees it. */
char *trace_thread_label(const struct trace_thread *thread);

struct trace_process {
    uint32_t host;  /* in `hosts` */
    uint32_t world; /* from 0, in order of start: a script may launch several */
    int32_t rank;   /* -1 for a process that is none */
    int32_t world_size;
    uint32_t main_thread; /* in `threads`: the one that initialised the library */
    int64_t pid;
    const char *executable, *library;
};

enum {
    SITE_LOST = 0 /* stands in where a definition was lost to damage */
};

/* Once per run, whatever the hosts' files call it. Its texts last as long as the catalog. */
struct call_site {
    const char *name;
    enum call_role role;
    uint32_t caller;  /* in the catalog; 0 if unknown */
    int64_t address;  /* in the caller's module */
    const char *file; /* NULL if unknown */
    int64_t line;
};

struct trace_communicator {
    uint64_t key;
    uint32_t world;
    /* World ranks by place, PEER_UNKNOWN where a member's file is missing. Only an intercommunicator has a second. */
    const int32_t *groups[2];
    int32_t sizes[2];
};

struct trace_definitions {
    struct catalog *catalog;
    uint32_t function_count;                             /* of the catalog, once the trace was open */
    GPtrArray *hosts;                                    /* names */
    GArray *processes, *threads, *sites, *communicators; /* each world's COMMUNICATOR_WORLD is among these too */
};

/*
 * How a host's clock was set against that of rank 0. Files whose host rows have the same `clock` other than 0 are
 * taken as aligned already: an importer sets that column to 1 and writes no stream costs, and then times that are
 * consistent are not moved.
 */
struct trace_clock {
    int64_t offset_ns;      /* how far it was ahead when its file began */
    double drift_ppm;       /* how much faster it ran */
    int64_t uncertainty_ns; /* of its times; -1 if nothing bounds it */
};

/* What reading has found. The counts are valid after trace_read(). */
struct trace_findings {
    int64_t events, lost_events;
    int64_t unmatched;                 /* sends without a receive, and receives without a send */
    int64_t backwards;                 /* messages that are still received before they were sent */
    int64_t unmatched_collectives;     /* that not all members took part in */
    int64_t shifted, longest_shift_ns; /* calls whose end was put off because it preceded its cause */
    int64_t compensated_ns;            /* the cost of recording that was taken out, over all threads */
    GArray *clocks;                    /* struct trace_clock, one for each host; valid after trace_open() */
    GPtrArray *warnings; /* about the events; the faults of the files are the reader's to tell (store/reader.h) */
};

struct trace_witness;

struct trace_options {
    bool keeps_overhead; /* leave the cost of recording in the times */
    bool shows_gpu_streams;
    bool divides; /* among the squad that this process may lead. Then trace_analyse() must follow, once */
    /* The catalog to define functions in, which must outlive the trace; NULL for one of its own. */
    struct catalog *catalog;
    int cores;                           /* to work on; 0 for all that are allowed. No result depends on it */
    const struct trace_witness *witness; /* of trace_analyse(); may be NULL */
};

/* The other end of a message. */
struct trace_match {
    uint64_t message; /* the same at both ends and unique in the run; 0 for an event that is no end of one */
    /* For a receive that is matched: */
    uint32_t sender; /* in `threads`; UINT32_MAX if there is none */
    int64_t sent_ns; /* when the sending call began */
};

/*
 * Gets the next COUNT events of THREAD, never part of a call, with a match for each. Subjects are indexes into the
 * catalog's functions and into `sites`, and every ENTER gets its LEAVE. A send is delivered before its receive,
 * except among calls that do both for each other (MPI_Sendrecv). A request that is cancelled is no end of a message.
 * Times count from the start of the run. Returns false to stop the reading.
 */
typedef bool trace_visitor(void *data, uint32_t thread, const struct event *events, const struct trace_match *matches,
                           size_t count);

struct trace;

/* Fails if RUN is no run, or with G_FILE_ERROR_NODEV if it has no trace. Damage is told in the findings. */
struct trace *trace_open(const char *run, const struct trace_options *options, GError **error);
void trace_close(struct trace *trace);

const struct trace_definitions *trace_definitions(const struct trace *trace);
const struct trace_findings *trace_findings(const struct trace *trace);

/* Whether it is one of Charm++. */
bool trace_has_pes(const struct trace *trace);

/* Whether RUN was launched with a trace. It reads only a little. */
bool trace_is_recorded(const char *run);

/* Delivers all events, on the calling thread. It may be called again. */
void trace_read(struct trace *trace, trace_visitor *visitor, void *data);

#endif
