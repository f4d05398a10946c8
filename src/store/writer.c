#include "store/writer.h"

#include "store/batch.h"
#include "store/chunk.h"
#include "store/event_writer.h"
#include "store/scanner.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>
#include <zstd.h>

enum {
    COMPRESSION_LEVEL = 1, /* the monitor's CPU time is charged to the budget */
    MAX_FILES_PER_HOST = 100000,
    FILE_MODE = 0666, /* before the umask */
};

struct writer {
    int fd;
    char *path, *tail_path, *draft_path;
    off_t size_bytes;
    uint64_t next_sequence;
    bool has_tail;
    ZSTD_CCtx *compressor;
    GString *payload, *chunk;
    struct event_writer *events; /* NULL until there are any */
};

static bool fail(GError **error, int code, const char *action, const char *path)
{
    g_set_error(error, G_FILE_ERROR, g_file_error_from_errno(code), "cannot %s %s: %s", action, path, g_strerror(code));
    return false;
}

/* The lock tells readers that the file is still growing. Where it fails, they go by the file's age. */
static struct writer *writer_new(int fd, const char *stem)
{
    struct flock lock = {.l_type = F_WRLCK, .l_whence = SEEK_SET};
    (void)fcntl(fd, F_OFD_SETLK, &lock);

    struct writer *writer = g_new(struct writer, 1);
    *writer = (struct writer){
        .fd = fd,
        .path = g_strconcat(stem, HOST_FILE_SUFFIX, NULL),
        .tail_path = g_strconcat(stem, TAIL_FILE_SUFFIX, NULL),
        .draft_path = g_strconcat(stem, TAIL_FILE_SUFFIX, ".new", NULL),
        .next_sequence = 1,
        .compressor = ZSTD_createCCtx(),
        .payload = g_string_new(NULL),
        .chunk = g_string_new(NULL),
    };
    return writer;
}

struct writer *writer_create(const char *run, const char *host, GError **error)
{
    g_autofree char *name = g_strdelimit(g_strdup(*host ? host : "host"), "/", '_');
    for (int number = 1;; number++) {
        g_autofree char *stem =
            number == 1 ? g_strdup_printf("%s/%s", run, name) : g_strdup_printf("%s/%s.%d", run, name, number);
        g_autofree char *path = g_strconcat(stem, HOST_FILE_SUFFIX, NULL);
        int fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, FILE_MODE);
        if (fd >= 0)
            return writer_new(fd, stem);
        if (errno != EEXIST || number == MAX_FILES_PER_HOST) {
            fail(error, errno, "create", path);
            return NULL;
        }
    }
}

/* Leaves BATCH in writer->chunk, as the next chunk. Returns 0 or an errno. */
static int build_chunk(struct writer *writer, const struct batch *batch)
{
    batch_encode(batch, writer->payload);
    size_t bound = ZSTD_compressBound(writer->payload->len);
    if (bound > CHUNK_MAX_BYTES)
        return EFBIG;
    if (!writer->compressor)
        return ENOMEM;
    g_string_set_size(writer->chunk, CHUNK_HEADER_BYTES + bound);
    char *stored = writer->chunk->str + CHUNK_HEADER_BYTES;
    size_t stored_bytes = ZSTD_compressCCtx(writer->compressor, stored, bound, writer->payload->str,
                                            writer->payload->len, COMPRESSION_LEVEL);
    if (ZSTD_isError(stored_bytes))
        return ENOMEM;
    struct chunk_header header = {
        .version = FORMAT_VERSION,
        .kind = CHUNK_KIND_TABLES,
        .sequence = writer->next_sequence,
        .stored_bytes = (uint32_t)stored_bytes,
        .raw_bytes = (uint32_t)writer->payload->len,
        .payload_crc = chunk_crc(stored, stored_bytes),
    };
    chunk_header_encode(&header, (uint8_t *)writer->chunk->str);
    g_string_truncate(writer->chunk, CHUNK_HEADER_BYTES + stored_bytes);
    return 0;
}

static bool append_chunk(struct writer *writer, const GString *chunk, GError **error)
{
    int code = file_write_at(writer->fd, chunk->str, chunk->len, writer->size_bytes);
    if (code != 0) {
        /* Should this fail too, the next chunk is written over the remains. */
        if (ftruncate(writer->fd, writer->size_bytes) != 0)
            return fail(error, code, "write or repair", writer->path);
        return fail(error, code, "write", writer->path);
    }
    writer->size_bytes += (off_t)chunk->len;
    return true;
}

bool writer_append(struct writer *writer, const struct batch *batch, GError **error)
{
    int code = build_chunk(writer, batch);
    if (code != 0)
        return fail(error, code, "write", writer->path);
    if (!append_chunk(writer, writer->chunk, error))
        return false;
    writer->next_sequence++;
    if (writer->has_tail)
        unlink(writer->tail_path);
    writer->has_tail = false;
    return true;
}

/* Returns 0 or an errno. */
static int write_draft(const struct writer *writer)
{
    int fd = open(writer->draft_path, O_WRONLY | O_CREAT | O_TRUNC | O_NOFOLLOW | O_CLOEXEC, FILE_MODE);
    if (fd < 0)
        return errno;
    int code = file_write_at(fd, writer->chunk->str, writer->chunk->len, 0);
    if (close(fd) != 0 && code == 0)
        code = errno;
    return code;
}

bool writer_replace_tail(struct writer *writer, const struct batch *batch, GError **error)
{
    int code = build_chunk(writer, batch);
    if (code == 0)
        code = write_draft(writer);
    if (code == 0 && rename(writer->draft_path, writer->tail_path) != 0)
        code = errno;
    if (code != 0) {
        unlink(writer->draft_path);
        return fail(error, code, "write", writer->tail_path);
    }
    writer->has_tail = true;
    return true;
}

static bool append_events(void *writer, const GString *chunk)
{
    return append_chunk(writer, chunk, NULL);
}

void writer_add_events(struct writer *writer, int64_t thread, const struct event *events, size_t count)
{
    if (!writer->events)
        writer->events = event_writer_new(writer->compressor, append_events, writer);
    event_writer_add(writer->events, thread, events, count);
}

void writer_end_events(struct writer *writer, int64_t thread)
{
    if (writer->events)
        event_writer_end(writer->events, thread);
}

int64_t writer_flush_events(struct writer *writer)
{
    return writer->events ? event_writer_flush(writer->events) : 0;
}

void writer_close(struct writer *writer)
{
    if (!writer)
        return;
    writer_flush_events(writer);
    event_writer_free(writer->events);
    close(writer->fd);
    ZSTD_freeCCtx(writer->compressor);
    g_string_free(writer->payload, TRUE);
    g_string_free(writer->chunk, TRUE);
    g_free(writer->path);
    g_free(writer->tail_path);
    g_free(writer->draft_path);
    g_free(writer);
}
