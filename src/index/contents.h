/*
 * What an index holds. Each thread's records are cut into leaves, which stay on disk. All else is in memory: a summary
 * of each leaf, and what the records' numbers stand for.
 */
#ifndef SONDE_INDEX_CONTENTS_H
#define SONDE_INDEX_CONTENTS_H

#include "analysis/figure.h"
#include "analysis/tally.h"
#include "query/category.h"
#include "query/roster.h"

#include <stdio.h>

#define NONE UINT32_MAX

enum {
    STAMP_BYTES = 32,
    CATEGORY_NONE = CATEGORY_COUNT, /* of a GPU stream that does nothing */
    WHOLE_SHARE = UINT16_MAX,
    SENDER_WORDS = 4,
    LEAVES_PER_BRANCH = 256,
    MAX_PATH_DEPTH = 256,
};

/* Bytes of the file. */
struct blob {
    uint64_t offset;
    uint32_t size, checksum;
};

/* In all of these, a text is an offset into PART_TEXTS, where 0 is "". */
struct process_entry {
    int64_t pid;
    uint32_t host, executable, world;
    int32_t rank, world_size;
};

/* After its leaves comes one more, which starts where the thread ends and has all tables and no record. */
struct thread_entry {
    uint64_t senders[SENDER_WORDS]; /* by sender_bit() */
    int64_t reach_ns;               /* the longest of its leaves' */
    uint32_t rank, label;
    uint32_t first_leaf, leaf_count;
    uint32_t depth; /* the most functions and calls that are open at once */
    uint32_t is_gpu;
};

enum {
    NAME_OUTSIDE, /* all traced functions and calls */
    NAME_DEEPER,
};

/* A function or a call site. */
struct name_entry {
    int64_t line;
    uint32_t name, module, caller, file;
    uint32_t subject; /* it breaks ties, since the names are numbered as the threads happen to come */
    uint8_t category, is_call;
    uint8_t quality; /* of its sums: whether all of its calls are in the trace */
};

enum {
    NODE_OUTSIDE,
    NODE_GPU,
    NODE_DEEPER, /* the parent of all that there is no room for below its true one */
    ROOT_COUNT,
};

/* A call path. A function that calls itself stays in its node. */
struct node {
    uint32_t parent; /* an earlier node; a root's is NODE_OUTSIDE */
    uint32_t name;
    uint16_t depth;
    uint8_t category;
};

/* It lasts until the next one starts. */
struct leaf {
    int64_t start_ns;
    struct blob blob;
    uint64_t names;   /* by name_bit(): those that start in it */
    float longest_ns; /* of the functions that end in it */
    float reach_ns;   /* how long before its start a message that it receives was sent */
    float sent_bytes, pending_ns, pending_byte_ns;
    uint32_t sent, received; /* the second counts only what was matched */
    uint32_t node;           /* at its start */
    uint16_t shares[CATEGORY_COUNT];
    uint16_t depth, least_depth; /* how many functions are open: at its start, and at the least */
    uint8_t tables;              /* a bit for each enum book */
    uint8_t has_hops;
};

/* The longest wait of one cause at one site. */
struct place {
    int64_t total_ns, longest_ns, start_ns, end_ns;
    uint32_t name, cause, thread, late_thread;
};

/* Some consecutive steps of the critical path. The blob has a thread and a length for each, the last first. */
struct leg {
    int64_t start_ns, end_ns;
    struct blob blob;
    uint32_t thread; /* of its longest step */
};

enum index_part {
    PART_TEXTS,
    PART_REPORT,
    PART_PROCESSES,
    PART_THREADS, /* by rank, and the main one first */
    PART_NAMES,
    PART_NODES,
    PART_LEAVES, /* by thread */
    PART_PLACES,
    PART_LEGS,
    PART_COUNT,
};

struct index_facts {
    uint8_t stamp[STAMP_BYTES];
    int64_t start_ns, end_ns;
    int64_t unplaced_wait_ns; /* in spins too long to be held back; 0 if it is negligible */
    uint32_t leaf_bytes;
    uint8_t is_running, lacks_events, lacks_functions, has_pes;
};

struct index {
    struct index_facts facts;
    GArray *parts[PART_COUNT];
    char *run;
    char *path; /* NULL if the file has no name */
    int fd;
    uint64_t file_bytes;
    int64_t opened_us;
    uint64_t budget; /* how many bytes of leaves an answer should decode at the most */
    _Atomic bool is_damaged;

    /* Derived from the parts by contents_derive(). */
    struct roster *roster;
    uint32_t rank_count;
    uint32_t (*rank_threads)[2]; /* the first, and how many */
    uint64_t mean_leaf_bytes;
    int64_t *starts;        /* of the leaves; searching these spares the cache */
    uint16_t *least_depths; /* of each LEAVES_PER_BRANCH leaves */
};

#define DEFINE_ACCESSOR(function, type, part)                            \
    static inline type *function(const struct index *index, uint32_t at) \
    {                                                                    \
        return &g_array_index(index->parts[part], type, at);             \
    }

/* NOLINTBEGIN(bugprone-macro-parentheses): the argument is a type */
DEFINE_ACCESSOR(text_at, char, PART_TEXTS)
DEFINE_ACCESSOR(thread_at, struct thread_entry, PART_THREADS)
DEFINE_ACCESSOR(name_at, struct name_entry, PART_NAMES)
DEFINE_ACCESSOR(node_at, struct node, PART_NODES)
DEFINE_ACCESSOR(leaf_at, struct leaf, PART_LEAVES)
/* NOLINTEND(bugprone-macro-parentheses) */

static inline uint32_t count_in(const struct index *index, enum index_part part)
{
    return index->parts[part]->len;
}

static inline int names_compare(const struct index *index, uint32_t a, uint32_t b)
{
    uint64_t first = tally_pair(name_at(index, a)->subject, a), second = tally_pair(name_at(index, b)->subject, b);
    return (first > second) - (first < second);
}

static inline uint64_t name_bit(uint32_t name)
{
    return UINT64_C(1) << name % 64;
}

/* Neighbours share one, so that a selection of ranks has few. */
static inline uint32_t sender_bit(const struct index *index, uint32_t rank)
{
    return (uint32_t)((uint64_t)rank * 64 * SENDER_WORDS / index->rank_count);
}

static inline void senders_add(uint64_t *senders, uint32_t bit)
{
    senders[bit / 64] |= UINT64_C(1) << bit % 64;
}

/* Empty, and without a file. index_close() frees it. */
struct index *contents_new(const char *run);

/* Undoes all adding, before anything but the roster was derived. */
void contents_empty(struct index *index);

/* TEXT may be NULL. */
uint32_t contents_add_text(struct index *index, const char *text);

/* Sets the roster from the processes. */
void contents_derive_roster(struct index *index);

/* Sets all else that is derived. False if the parts contradict each other. */
bool contents_derive(struct index *index);

/* A file that is being written. A failure is kept until the end. */
struct sink {
    FILE *file;
    char *buffer;
    uint64_t size;
    int failure; /* an errno */
};

/* It writes through a descriptor of its own. */
struct sink sink_open(int fd);
struct blob sink_add(struct sink *sink, const void *bytes, size_t size);

/* Empties the file. */
void sink_rewind(struct sink *sink);

/* These return the first failure, or 0. */
int sink_flush(struct sink *sink);
int sink_close(struct sink *sink);

/* Leaves room for what contents_save() writes last. */
void contents_begin(struct sink *sink);
void contents_save(const struct index *index, struct sink *sink);

/* Fills an empty index from its file. False if that is damaged, or does not have the index's stamp. */
bool contents_load(struct index *index);

bool blob_is_intact(struct blob blob, const void *bytes);

#endif
