#include "index/contents.h"

#include "index/index.h"
#include "parallel/mpi.h"
#include "plan/checksum.h"
#include "store/scanner.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define MAGIC "sonde index"
#define FARTHEST_NS (INT64_C(1) << 62)

enum {
    SINK_BUFFER_BYTES = 1 << 20,
    USUAL_BUDGET = 6 << 20,
};

/* The start of the file. */
struct head {
    char magic[16];
    struct index_facts facts;
    struct blob parts[PART_COUNT];
    uint64_t checksum;
};

static const guint row_sizes[PART_COUNT] = {
    [PART_TEXTS] = 1,
    [PART_REPORT] = 1,
    [PART_PROCESSES] = sizeof(struct process_entry),
    [PART_THREADS] = sizeof(struct thread_entry),
    [PART_NAMES] = sizeof(struct name_entry),
    [PART_NODES] = sizeof(struct node),
    [PART_LEAVES] = sizeof(struct leaf),
    [PART_PLACES] = sizeof(struct place),
    [PART_LEGS] = sizeof(struct leg),
};

struct index *contents_new(const char *run)
{
    struct index *index = g_new0(struct index, 1);
    index->run = g_strdup(run);
    index->fd = -1;
    index->budget = USUAL_BUDGET;
    index->opened_us = g_get_monotonic_time();
    for (int part = 0; part < PART_COUNT; part++)
        index->parts[part] = g_array_new(FALSE, TRUE, row_sizes[part]);
    contents_empty(index);
    return index;
}

void contents_empty(struct index *index)
{
    for (int part = 0; part < PART_COUNT; part++)
        g_array_set_size(index->parts[part], 0);
    g_array_append_vals(index->parts[PART_TEXTS], "", 1);
    g_clear_pointer(&index->roster, roster_free);
}

void index_close(struct index *index)
{
    if (!index)
        return;
    for (int part = 0; part < PART_COUNT; part++)
        g_array_unref(index->parts[part]);
    if (index->fd >= 0)
        close(index->fd);
    roster_free(index->roster);
    g_free(index->rank_threads);
    g_free(index->starts);
    g_free(index->least_depths);
    g_free(index->path);
    g_free(index->run);
    g_free(index);
}

uint32_t contents_add_text(struct index *index, const char *text)
{
    if (!text || !*text)
        return 0;
    uint32_t offset = count_in(index, PART_TEXTS);
    g_autofree char *valid = g_utf8_make_valid(text, -1);
    g_array_append_vals(index->parts[PART_TEXTS], valid, (guint)strlen(valid) + 1);
    return offset;
}

void contents_derive_roster(struct index *index)
{
    uint32_t count = count_in(index, PART_PROCESSES);
    g_autofree struct roster_member *members = g_new(struct roster_member, count);
    for (uint32_t i = 0; i < count; i++) {
        const struct process_entry *process = &g_array_index(index->parts[PART_PROCESSES], struct process_entry, i);
        members[i] = (struct roster_member){text_at(index, process->host),
                                            text_at(index, process->executable),
                                            process->pid,
                                            process->world,
                                            process->rank,
                                            process->world_size};
    }
    index->roster = roster_new(members, count);
    index->rank_count = index->roster->members->len;
}

static bool is_text(const struct index *index, uint32_t offset)
{
    return offset < count_in(index, PART_TEXTS) && g_utf8_validate(text_at(index, offset), -1, NULL);
}

static bool has_sound_texts(const struct index *index)
{
    for (enum index_part part = PART_TEXTS; part <= PART_REPORT; part++)
        if (count_in(index, part) == 0 || index->parts[part]->data[count_in(index, part) - 1] != '\0')
            return false;
    for (uint32_t i = 0; i < count_in(index, PART_PROCESSES); i++) {
        const struct process_entry *process = &g_array_index(index->parts[PART_PROCESSES], struct process_entry, i);
        if (!is_text(index, process->host) || !is_text(index, process->executable))
            return false;
    }
    return g_utf8_validate(index->parts[PART_REPORT]->data, -1, NULL);
}

static bool has_sound_names(const struct index *index)
{
    uint32_t names = count_in(index, PART_NAMES), threads = count_in(index, PART_THREADS);
    bool is_sound = count_in(index, PART_NODES) >= ROOT_COUNT;
    for (uint32_t i = 0; i < names; i++) {
        const struct name_entry *name = name_at(index, i);
        is_sound &= is_text(index, name->name) && is_text(index, name->module) && is_text(index, name->caller) &&
                    is_text(index, name->file) && name->category < CATEGORY_COUNT &&
                    name->quality <= QUALITY_UNAVAILABLE;
    }
    for (uint32_t i = 0; is_sound && i < count_in(index, PART_NODES); i++) {
        const struct node *node = node_at(index, i);
        is_sound = node->name < names && node->category <= CATEGORY_NONE && node->parent < MAX(i, 1);
    }
    for (uint32_t i = 0; i < count_in(index, PART_PLACES); i++) {
        const struct place *place = &g_array_index(index->parts[PART_PLACES], struct place, i);
        is_sound &= place->name < names && place->cause < WAIT_CAUSE_COUNT && place->thread < threads;
    }
    return is_sound;
}

static bool derive_threads(struct index *index)
{
    index->rank_threads = g_malloc0_n(index->rank_count, sizeof *index->rank_threads);
    uint64_t next_leaf = 0;
    for (uint32_t i = 0; i < count_in(index, PART_THREADS); i++) {
        const struct thread_entry *thread = thread_at(index, i);
        if (thread->rank >= index->rank_count || (i > 0 && thread->rank < thread[-1].rank) ||
            thread->first_leaf != next_leaf || !is_text(index, thread->label))
            return false;
        next_leaf += (uint64_t)thread->leaf_count + 1;
        if (index->rank_threads[thread->rank][1]++ == 0)
            index->rank_threads[thread->rank][0] = i;
    }
    return next_leaf == count_in(index, PART_LEAVES);
}

static bool derive_leaves(struct index *index)
{
    uint32_t count = count_in(index, PART_LEAVES);
    index->starts = g_new(int64_t, count);
    index->least_depths = g_new(uint16_t, count / LEAVES_PER_BRANCH + 1);
    for (uint32_t i = 0; i < count; i++) {
        const struct leaf *leaf = leaf_at(index, i);
        uint16_t *least = &index->least_depths[i / LEAVES_PER_BRANCH];
        *least = i % LEAVES_PER_BRANCH ? MIN(*least, leaf->least_depth) : leaf->least_depth;
        index->starts[i] = leaf->start_ns;
        if (leaf->node >= count_in(index, PART_NODES) || leaf->start_ns < -FARTHEST_NS || leaf->start_ns > FARTHEST_NS)
            return false;
        index->mean_leaf_bytes += leaf->blob.size;
    }
    index->mean_leaf_bytes /= MAX(count, 1);
    return true;
}

bool contents_derive(struct index *index)
{
    if (!has_sound_texts(index) || !has_sound_names(index))
        return false;
    if (!index->roster)
        contents_derive_roster(index);
    return derive_threads(index) && derive_leaves(index);
}

struct sink sink_open(int fd)
{
    int own = fcntl(fd, F_DUPFD_CLOEXEC, 0);
    struct sink sink = {.file = own >= 0 ? fdopen(own, "w+") : NULL};
    if (sink.file) {
        sink.buffer = g_malloc(SINK_BUFFER_BYTES);
        setvbuf(sink.file, sink.buffer, _IOFBF, SINK_BUFFER_BYTES);
        return sink;
    }
    sink.failure = errno;
    if (own >= 0)
        close(own);
    return sink;
}

void sink_rewind(struct sink *sink)
{
    if (sink_flush(sink) == 0 && (ftruncate(fileno(sink->file), 0) != 0 || fseek(sink->file, 0, SEEK_SET) != 0))
        sink->failure = errno;
    sink->size = 0;
}

bool blob_is_intact(struct blob blob, const void *bytes)
{
    return (uint32_t)checksum_fast(bytes, blob.size) == blob.checksum;
}

struct blob sink_add(struct sink *sink, const void *bytes, size_t size)
{
    bytes = size > 0 ? bytes : "";
    struct blob blob = {sink->size, (uint32_t)size, (uint32_t)checksum_fast(bytes, size)};
    if (size > UINT32_MAX)
        sink->failure = EFBIG;
    if (!sink->failure && fwrite_unlocked(bytes, 1, size, sink->file) != size)
        sink->failure = errno;
    sink->size += size;
    return blob;
}

int sink_flush(struct sink *sink)
{
    if (!sink->failure && fflush(sink->file) != 0)
        sink->failure = errno;
    return sink->failure;
}

int sink_close(struct sink *sink)
{
    if (sink->file && fclose(g_steal_pointer(&sink->file)) != 0 && !sink->failure)
        sink->failure = errno;
    g_clear_pointer(&sink->buffer, g_free);
    return sink->failure;
}

void contents_begin(struct sink *sink)
{
    static const struct head blank;
    sink_add(sink, &blank, sizeof blank);
}

void contents_save(const struct index *index, struct sink *sink)
{
    struct head head = {.magic = MAGIC, .facts = index->facts};
    for (enum index_part part = 0; part < PART_COUNT; part++)
        head.parts[part] = sink_add(sink, index->parts[part]->data, (size_t)count_in(index, part) * row_sizes[part]);
    head.checksum = checksum_fast(&head, offsetof(struct head, checksum));
    if (sink_flush(sink) == 0 && pwrite(fileno(sink->file), &head, sizeof head, 0) != sizeof head)
        sink->failure = EIO;
}

static bool load_part(struct index *index, enum index_part part, struct blob blob)
{
    if (blob.offset > index->file_bytes || blob.size > index->file_bytes - blob.offset || blob.size % row_sizes[part])
        return false;
    GArray *rows = g_array_set_size(index->parts[part], blob.size / row_sizes[part]);
    return blob.size == 0 ||
           (file_read_at(index->fd, rows->data, blob.size, (int64_t)blob.offset) && blob_is_intact(blob, rows->data));
}

bool contents_load(struct index *index)
{
    struct head head;
    struct stat status;
    if (fstat(index->fd, &status) != 0 || !file_read_at(index->fd, &head, sizeof head, 0) ||
        head.checksum != checksum_fast(&head, offsetof(struct head, checksum)) ||
        memcmp(head.facts.stamp, index->facts.stamp, STAMP_BYTES) != 0)
        return false;
    index->facts = head.facts;
    index->file_bytes = (uint64_t)status.st_size;
    for (enum index_part part = 0; part < PART_COUNT; part++)
        if (!load_part(index, part, head.parts[part]))
            return false;
    return contents_derive(index);
}
