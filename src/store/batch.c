#include "store/batch.h"

#include "store/schema.h"
#include "store/varints.h"

#include <string.h>

enum {
    STRING_BLOCK_BYTES = 16384
};

struct batch {
    GArray *rows[TABLE_COUNT];
    GStringChunk *strings;
};

struct batch *batch_new(void)
{
    struct batch *batch = g_new0(struct batch, 1);
    for (int table = 0; table < TABLE_COUNT; table++)
        batch->rows[table] = g_array_new(FALSE, FALSE, (guint)table_schemas[table].row_size);
    batch->strings = g_string_chunk_new(STRING_BLOCK_BYTES);
    return batch;
}

void batch_free(struct batch *batch)
{
    if (!batch)
        return;
    for (int table = 0; table < TABLE_COUNT; table++)
        g_array_unref(batch->rows[table]);
    g_string_chunk_free(batch->strings);
    g_free(batch);
}

static void add_rows(struct batch *batch, enum table table, const void *source, guint count)
{
    const struct table_schema *schema = &table_schemas[table];
    GArray *rows = batch->rows[table];
    guint first = rows->len;
    g_array_append_vals(rows, source, count);
    for (const struct column_schema *column = schema->columns; column->name; column++) {
        if (column->type != COLUMN_STRING)
            continue;
        for (guint i = first; i < rows->len; i++) {
            const char **text = (const char **)(rows->data + i * schema->row_size + column->offset);
            *text = *text && **text ? g_string_chunk_insert(batch->strings, *text) : "";
        }
    }
}

void batch_add(struct batch *batch, enum table table, const void *row)
{
    add_rows(batch, table, row, 1);
}

void batch_extend(struct batch *batch, const struct batch *other)
{
    for (int table = 0; table < TABLE_COUNT; table++)
        add_rows(batch, table, other->rows[table]->data, other->rows[table]->len);
}

size_t batch_row_count(const struct batch *batch)
{
    size_t count = 0;
    for (int table = 0; table < TABLE_COUNT; table++)
        count += batch->rows[table]->len;
    return count;
}

void batch_clear(struct batch *batch)
{
    for (int table = 0; table < TABLE_COUNT; table++)
        g_array_set_size(batch->rows[table], 0);
    g_string_chunk_clear(batch->strings);
}

static void put_varint(GString *out, uint64_t value)
{
    for (; value >= 0x80; value >>= 7)
        g_string_append_c(out, (char)(value | 0x80));
    g_string_append_c(out, (char)value);
}

static void put_string(GString *out, const char *text)
{
    g_string_append_len(out, text, (gssize)strlen(text) + 1);
}

static void put_values(GString *out, const GArray *rows, size_t row_size, const struct column_schema *column)
{
    uint64_t previous = 0;
    for (guint i = 0; i < rows->len; i++) {
        const char *member = rows->data + i * row_size + column->offset;
        if (column->type == COLUMN_STRING) {
            put_string(out, *(const char *const *)member);
            continue;
        }
        uint64_t bits;
        memcpy(&bits, member, sizeof bits);
        /* A round number has its zeros in the low bytes; swapped, they cost nothing. */
        put_varint(out, column->type == COLUMN_DOUBLE ? GUINT64_SWAP_LE_BE(bits)
                                                      : zigzag_encode((int64_t)(bits - previous)));
        if (column->type == COLUMN_DELTA)
            previous = bits;
    }
}

static void put_table(GString *out, const GArray *rows, const struct table_schema *schema)
{
    size_t column_count = 0;
    while (schema->columns[column_count].name)
        column_count++;
    put_string(out, schema->name);
    put_varint(out, rows->len);
    put_varint(out, column_count);
    for (const struct column_schema *column = schema->columns; column->name; column++) {
        put_string(out, column->name);
        put_varint(out, column->type);
        size_t start = out->len;
        put_values(out, rows, schema->row_size, column);
        uint8_t size[VARINT_MAX_BYTES];
        g_string_insert_len(out, (gssize)start, (char *)size, varint_put(size, out->len - start) - size);
    }
}

void batch_encode(const struct batch *batch, GString *payload)
{
    g_string_truncate(payload, 0);
    for (int table = 0; table < TABLE_COUNT; table++)
        if (batch->rows[table]->len > 0)
            put_table(payload, batch->rows[table], &table_schemas[table]);
}
