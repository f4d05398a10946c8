#include "store/payload.h"

#include <string.h>

struct cursor {
    const uint8_t *next, *end;
};

static bool take_varint(struct cursor *cursor, uint64_t *value)
{
    for (ptrdiff_t i = 0; i < VARINT_MAX_BYTES && i < cursor->end - cursor->next; i++) {
        if (cursor->next[i] < 0x80) {
            *value = varint_read(&cursor->next);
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
    if (type != COLUMN_STRING)
        return varints_fastest()->count(bytes, bytes + size);
    uint64_t count = 0;
    for (size_t i = 0; i < size; i++)
        count += bytes[i] == 0;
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
    while (cursor.next < cursor.end) {
        if (!take_table(payload, &cursor)) {
            memset(payload, 0, sizeof *payload);
            return false;
        }
    }
    return true;
}

static int64_t read_number(struct payload_column *column, int64_t absent)
{
    if (!column->next)
        return absent;
    uint64_t bits = column->previous + (uint64_t)zigzag_decode(varint_read(&column->next));
    if (column->type == COLUMN_DELTA)
        column->previous = bits;
    return (int64_t)bits;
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
    int64_t number = read_number(column, schema->absent);
    if (schema->type == COLUMN_DOUBLE)
        memcpy(member, &(double){number_as_double(number)}, sizeof(double));
    else
        memcpy(member, &number, sizeof number);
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

void numbers_read(struct numbers *numbers, int64_t *values, size_t count)
{
    struct payload_column *column = &numbers->column;
    if (!column->next) {
        for (size_t i = 0; i < count; i++)
            values[i] = numbers->absent;
        return;
    }
    column->next = varints_fastest()->read(column->next, numbers->end, values, count);
    if (column->type != COLUMN_DELTA)
        return;
    uint64_t sum = column->previous;
#pragma GCC unroll 8
    for (size_t i = 0; i < count; i++)
        values[i] = (int64_t)(sum += (uint64_t)values[i]);
    column->previous = sum;
}

bool payload_next_block(struct payload *payload, struct row_block *block)
{
    if (!find_rows(payload))
        return false;
    struct payload_table *table = &payload->tables[payload->current];
    const struct table_schema *schema = &table_schemas[payload->current];
    size_t count = MIN(table->rows_left, ROW_BLOCK_ROWS), stride = schema->row_size;
    for (int i = 0; schema->columns[i].name; i++) {
        char *member = (char *)block->rows + schema->columns[i].offset;
        if (schema->columns[i].type == COLUMN_STRING) {
            for (size_t row = 0; row < count; row++)
                read_value(&table->columns[i], &schema->columns[i], member + row * stride);
            continue;
        }
        int64_t values[ROW_BLOCK_ROWS];
        struct numbers numbers = {table->columns[i], table->end, schema->columns[i].absent};
        numbers_read(&numbers, values, count);
        table->columns[i] = numbers.column;
        for (size_t row = 0; schema->columns[i].type == COLUMN_DOUBLE && row < count; row++)
            memcpy(&values[row], &(double){number_as_double(values[row])}, sizeof(double));
#pragma GCC unroll 4
        for (size_t row = 0; row < count; row++)
            memcpy(member + row * stride, &values[row], sizeof *values);
    }
    block->table = payload->current;
    block->count = count;
    table->rows_left -= count;
    return true;
}

struct numbers payload_numbers(const struct payload *payload, enum table table, size_t offset)
{
    int index = 0;
    while (table_schemas[table].columns[index].offset != offset)
        index++;
    const struct payload_table *stored = &payload->tables[table];
    return (struct numbers){stored->columns[index], stored->end, table_schemas[table].columns[index].absent};
}

static size_t count_equal_bytes(const uint8_t *first, const uint8_t *second, size_t limit)
{
    size_t count = 0;
    while (count + sizeof(uint64_t) <= limit && memcmp(first + count, second + count, sizeof(uint64_t)) == 0)
        count += sizeof(uint64_t);
    while (count < limit && first[count] == second[count])
        count++;
    return count;
}

size_t numbers_read_run(struct numbers *numbers, int64_t *value, size_t limit)
{
    struct payload_column *column = &numbers->column;
    const uint8_t *start = column->next;
    *value = read_number(column, numbers->absent);
    if (!start)
        return limit;
    if (column->type == COLUMN_DELTA && *start != 0)
        return 1;
    size_t size = (size_t)(column->next - start), room = (size_t)(numbers->end - column->next);
    size_t repeats = count_equal_bytes(start, column->next, MIN((limit - 1) * size, room)) / size;
    column->next += repeats * size;
    return 1 + repeats;
}

struct packed_numbers numbers_take_packed(struct numbers *numbers, size_t count, uint8_t *room)
{
    const uint8_t *start = numbers->column.next;
    if (start && numbers->column.type != COLUMN_DELTA) {
        numbers->column.next = varints_fastest()->pass(start, numbers->end, count);
        return (struct packed_numbers){start, (size_t)(numbers->column.next - start)};
    }
    uint8_t *end = room;
    for (size_t i = 0; i < count; i++)
        end = varint_put(end, zigzag_encode(read_number(&numbers->column, numbers->absent)));
    return (struct packed_numbers){room, (size_t)(end - room)};
}

void row_block_get(const struct row_block *block, size_t index, struct row *row)
{
    size_t size = table_schemas[block->table].row_size;
    row->table = block->table;
    memcpy(&row->as, (const char *)block->rows + index * size, size);
}
