/* Jansson needs 600 bytes for a pair of ranks, of which there may be millions, so matrices go straight to the file. */
#include "render/json.h"

#include <inttypes.h>

/* Enough for whole nanoseconds of eleven days, and few enough that 0.1 reads 0.1. */
#define SIGNIFICANT_DIGITS 15
#define DUMP_FLAGS (JSON_INDENT(1) | JSON_ENSURE_ASCII | JSON_ENCODE_ANY | JSON_REAL_PRECISION(SIGNIFICANT_DIGITS))

struct matrix {
    const GArray *pairs;
    const char *count_key;
};

struct position {
    FILE *out;
    int depth;
};

void put_matrix(json_t *object, const struct document *document, const GArray *pairs, const char *count_key)
{
    json_t *stand_in = json_array();
    struct matrix matrix = {pairs, count_key};
    if (pairs->len > 0)
        g_hash_table_insert(document->matrices, stand_in, g_memdup(&matrix, sizeof matrix));
    put(object, "matrix", stand_in);
}

static void write_matrix(struct position at, const struct matrix *matrix)
{
    for (guint i = 0; i < matrix->pairs->len; i++) {
        const struct mpi_pair *pair = &g_array_index(matrix->pairs, struct mpi_pair, i);
        fprintf(at.out,
                "%c\n%*s{\"from\": %" PRId32 ", \"to\": %" PRId32 ", \"%s\": %" PRId64 ", \"bytes\": %" PRId64 "}",
                i ? ',' : '[', at.depth + 1, "", pair->from, pair->to, matrix->count_key, pair->volume.count,
                pair->volume.bytes);
    }
    fprintf(at.out, "\n%*s]", at.depth, "");
}

/* Within a string a new line is escaped, so each one here is followed by indentation. */
static int write_indented(const char *text, size_t size, void *data)
{
    const struct position *at = data;
    for (size_t i = 0; i < size; i++) {
        putc_unlocked(text[i], at->out);
        for (int space = 0; text[i] == '\n' && space < at->depth; space++)
            putc_unlocked(' ', at->out);
    }
    return -ferror_unlocked(at->out);
}

static void write_value(struct position at, const struct document *document, json_t *value)
{
    const struct matrix *matrix = g_hash_table_lookup(document->matrices, value);
    if (matrix) {
        write_matrix(at, matrix);
        return;
    }
    if (json_object_size(value) == 0) {
        json_dump_callback(value, write_indented, &at, DUMP_FLAGS);
        return;
    }
    char separator = '{';
    for (void *member = json_object_iter(value); member; member = json_object_iter_next(value, member)) {
        json_t *key = json_string(json_object_iter_key(member)); /* some come from the run, as counters' names do */
        fprintf(at.out, "%c\n%*s", separator, at.depth + 1, "");
        json_dumpf(key, at.out, DUMP_FLAGS);
        fputs(": ", at.out);
        json_decref(key);
        write_value((struct position){at.out, at.depth + 1}, document, json_object_iter_value(member));
        separator = ',';
    }
    fprintf(at.out, "\n%*s}", at.depth, "");
}

void write_document(FILE *out, const struct document *document, json_t *root)
{
    write_value((struct position){out, 0}, document, root);
    fputc('\n', out);
}
