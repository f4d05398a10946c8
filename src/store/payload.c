#include "store/payload.h"

#include <string.h>

enum {
    VARINT_MAX_BYTES = 10,
    COUNTED_BYTES = 240,
};

struct cursor {
    const uint8_t *next, *end;
};

/* The caller knows that the varint ends within the payload. One that is too long gives nonsense. */
static uint64_t read_varint(const uint8_t **next)
{
    const uint8_t *at = *next;
    uint64_t value = *at & 0x7f;
    for (unsigned shift = 7; *at++ >= 0x80; shift += 7)
        value |= (uint64_t)(*at & 0x7f) << (shift % 64);
    *next = at;
    return value;
}

static bool take_varint(struct cursor *cursor, uint64_t *value)
{
    for (ptrdiff_t i = 0; i < VARINT_MAX_BYTES && i < cursor->end - cursor->next; i++) {
        if (cursor->next[i] < 0x80) {
            *value = read_varint(&cursor->next);
            return true;
        }
    }
    return false;
}

static bool take_string(struct cursor *cursor, const char **text)
{
    const uint8_t *end = memchr(cursor->next, 0, (size_t)(cursor->end - cursor->next));
    if (!end)
        return false;
    *text = (const char *)cursor->next;
    cursor->next = end + 1;
    return true;
}

/* Every value ends in the only byte of its sort: a string in a zero, a number in a byte under 0x80. */
static uint64_t count_values(const uint8_t *bytes, size_t size, enum column_type type)
{
    const uint64_t high_bits = 0x8080808080808080, ones = 0x0101010101010101;
    uint64_t count = 0;
    size_t i = 0;
    /* A fixed length, so that the compiler does it with vectors. */
    for (; type != COLUMN_STRING && i + COUNTED_BYTES <= size; i += COUNTED_BYTES) {
        uint8_t continued = 0;
        for (size_t at = 0; at < COUNTED_BYTES; at++)
            continued += bytes[i + at] >> 7;
        count += COUNTED_BYTES - continued;
    }
    for (; i + sizeof(uint64_t) <= size; i += sizeof(uint64_t)) {
        uint64_t word;
        memcpy(&word, bytes + i, sizeof word);
        if (type == COLUMN_STRING)
            word |= (word & ~high_bits) + ~high_bits;
        count += (((~word & high_bits) >> 7) * ones) >> 56;
    }
    for (; i < size; i++)
        count += type == COLUMN_STRING ? bytes[i] == 0 : bytes[i] < 0x80;
    return count;
}

static bool is_integer(uint64_t type)
{
    return type == COLUMN_INTEGER || type == COLUMN_DELTA;
}

static int find_table(const char *name)
{
    for (int table = 0; table < TABLE_COUNT; table++)
        if (strcmp(table_schemas[table].name, name) == 0)
            return table;
    return -1;
}

static int find_column(int table, const char *name, uint64_t type)
{
    const struct column_schema *columns = table_schemas[table].columns;
    for (int i = 0; columns[i].name; i++)
        if (strcmp(columns[i].name, name) == 0)
            return type == columns[i].type || (is_integer(type) && is_integer(columns[i].type)) ? i : -1;
    return -1;
}

static bool take_table(struct payload *payload, struct cursor *cursor)
{
    const uint8_t *start = cursor->next;
    const char *name;
    uint64_t row_count, column_count;
    if (!take_string(cursor, &name) || !take_varint(cursor, &row_count) || !take_varint(cursor, &column_count))
        return false;
    int table = find_table(name);
    if (table >= 0 && payload->tables[table].rows_left > 0)
        return false;

    for (uint64_t i = 0; i < column_count; i++) {
        uint64_t type, size;
        if (!take_string(cursor, &name) || !take_varint(cursor, &type) || !take_varint(cursor, &size) ||
            size > (uint64_t)(cursor->end - cursor->next))
            return false;
        int column = table >= 0 ? find_column(table, name, type) : -1;
        if (column >= 0) {
            if (count_values(cursor->next, size, type) != row_count)
                return false;
            /* Only a column that we know vouches for the number of rows. */
            payload->tables[table].rows_left = row_count;
            payload->tables[table].columns[column] = (struct payload_column){.next = cursor->next, .type = type};
        }
        cursor->next += size;
    }
    if (table >= 0) {
        payload->tables[table].start = start;
        payload->tables[table].end = cursor->next;
    }
    return true;
}

bool payload_open(struct payload *payload, const uint8_t *bytes, size_t size)
{
    memset(payload, 0, sizeof *payload);
    struct cursor cursor = {bytes, bytes + size};
    payload->end = cursor.end;
    while (cursor.next < cursor.end) {
        if (!take_table(payload, &cursor)) {
            memset(payload, 0, sizeof *payload);
            return false;
        }
    }
    return true;
}

static void read_value(struct payload_column *column, const struct column_schema *schema, char *member)
{
    if (schema->type == COLUMN_STRING) {
        const char *text = column->next ? (const char *)column->next : "";
        if (column->next)
            column->next += strlen(text) + 1;
        *(const char **)member = text;
        return;
    }
    uint64_t bits = (uint64_t)schema->absent;
    if (column->next) {
        bits = read_varint(&column->next);
        if (column->type == COLUMN_DOUBLE)
            bits = GUINT64_SWAP_LE_BE(bits);
        else
            bits = column->previous + ((bits >> 1) ^ (0 - (bits & 1)));
        if (column->type == COLUMN_DELTA)
            column->previous = bits;
    }
    memcpy(member, &bits, sizeof bits);
}

static void read_row(struct payload_table *table, enum table number, struct row *row)
{
    const struct column_schema *columns = table_schemas[number].columns;
    for (int i = 0; columns[i].name; i++)
        read_value(&table->columns[i], &columns[i], (char *)&row->as + columns[i].offset);
    row->table = number;
    table->rows_left--;
}

static bool find_rows(struct payload *payload)
{
    while (payload->current < TABLE_COUNT && payload->tables[payload->current].rows_left == 0)
        payload->current++;
    return payload->current < TABLE_COUNT;
}

bool payload_next_row(struct payload *payload, struct row *row)
{
    if (!find_rows(payload))
        return false;
    read_row(&payload->tables[payload->current], payload->current, row);
    return true;
}

bool payload_peek(const struct payload *payload, enum table table, struct row *row)
{
    if (payload->tables[table].rows_left == 0)
        return false;
    struct payload_table ahead = payload->tables[table];
    read_row(&ahead, table, row);
    return true;
}

static inline uint64_t load_word(const uint8_t *bytes)
{
    uint64_t word;
    memcpy(&word, bytes, sizeof word);
    return GUINT64_FROM_LE(word);
}

/* The varint in the low bytes of WORD, whose other bytes are zero. */
static inline uint32_t join_septets(uint32_t word)
{
    word = (word & 0x007f007f) | (word & 0x7f007f00) >> 1;
    return (word & 0x3fff) | word >> 16 << 14;
}

static inline void store_value(char *member, uint64_t bits, enum column_type type, uint64_t *previous)
{
    bits = type == COLUMN_DOUBLE ? GUINT64_SWAP_LE_BE(bits) : (bits >> 1) ^ (0 - (bits & 1));
    if (type == COLUMN_DELTA)
        bits = *previous += bits;
    memcpy(member, &bits, sizeof bits);
}

/* A bit for each of 64 bytes, set if a varint ends with it. */
static inline uint64_t find_stops(const uint8_t *bytes)
{
    uint64_t stops = 0;
#pragma GCC unroll 8
    for (size_t i = 0; i < 8; i++)
        stops |= ((~load_word(bytes + 8 * i) & 0x8080808080808080) * 0x0002040810204081) >> 56 << (8 * i);
    return stops;
}

/*
 * The ends of many values are found at once, since a branch on each one's length would mostly be mispredicted, and
 * each would wait for the one before. Runs of single bytes, as most columns are, need not even that.
 */
static inline __attribute__((always_inline)) void read_numbers(struct payload_column *column, enum column_type type,
                                                               const uint8_t *end, char *member, size_t stride,
                                                               size_t count)
{
    const uint8_t *next = column->next;
    const char *last = member + count * stride;
    uint64_t previous = column->previous;
    while (member < last) {
        if (end - next < 64 + 8) {
            store_value(member, read_varint(&next), type, &previous);
            member += stride;
        } else if (type != COLUMN_DELTA && member + 8 * stride <= last &&
                   load_word(next) == (next[0] & 0x7f) * UINT64_C(0x0101010101010101)) {
            uint64_t same = next[0];
#pragma GCC unroll 8
            for (size_t i = 0; i < 8; i++, member += stride)
                store_value(member, same, type, &previous);
            next += 8;
        } else if (member + 8 * stride <= last && (load_word(next) & 0x8080808080808080) == 0) {
#pragma GCC unroll 8
            for (size_t i = 0; i < 8; i++, member += stride)
                store_value(member, next[i], type, &previous);
            next += 8;
        } else {
            const uint8_t *base = next;
            uint64_t stops = find_stops(base);
            do {
                uint32_t word = (uint32_t)load_word(next), ends = ~word & 0x80808080;
                if (ends != 0) {
                    store_value(member, join_septets(word & (ends ^ (ends - 1))), type, &previous);
                } else {
                    store_value(member, read_varint(&next), type, &previous);
                    if (stops == 0) {
                        member += stride;
                        break;
                    }
                }
                next = base + __builtin_ctzll(stops) + 1;
                stops &= stops - 1;
                member += stride;
            } while (stops != 0 && member < last);
        }
    }
    column->next = next;
    column->previous = previous;
}

bool payload_next_block(struct payload *payload, struct row_block *block)
{
    if (!find_rows(payload))
        return false;
    struct payload_table *table = &payload->tables[payload->current];
    const struct table_schema *schema = &table_schemas[payload->current];
    size_t count = MIN(table->rows_left, ROW_BLOCK_ROWS), stride = schema->row_size;
    for (int i = 0; schema->columns[i].name; i++) {
        struct payload_column *column = &table->columns[i];
        char *member = (char *)block->rows + schema->columns[i].offset;
        if (column->is_skipped)
            continue;
        if (!column->next || column->type == COLUMN_STRING)
            for (size_t row = 0; row < count; row++)
                read_value(column, &schema->columns[i], member + row * stride);
        else if (column->type == COLUMN_INTEGER)
            read_numbers(column, COLUMN_INTEGER, payload->end, member, stride, count);
        else if (column->type == COLUMN_DELTA)
            read_numbers(column, COLUMN_DELTA, payload->end, member, stride, count);
        else
            read_numbers(column, COLUMN_DOUBLE, payload->end, member, stride, count);
    }
    block->table = payload->current;
    block->count = count;
    table->rows_left -= count;
    return true;
}

void payload_skip_column(struct payload *payload, enum table table, size_t offset)
{
    for (int i = 0; table_schemas[table].columns[i].name; i++)
        payload->tables[table].columns[i].is_skipped |= table_schemas[table].columns[i].offset == offset;
}

void row_block_get(const struct row_block *block, size_t index, struct row *row)
{
    size_t size = table_schemas[block->table].row_size;
    row->table = block->table;
    memcpy(&row->as, (const char *)block->rows + index * size, size);
}
