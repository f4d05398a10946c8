/* From a chunk's uncompressed payload to rows. Nothing is allocated: strings point into the payload. */
#ifndef SONDE_STORE_PAYLOAD_H
#define SONDE_STORE_PAYLOAD_H

#include "store/reader.h"
#include "store/schema.h"
#include "store/varints.h"

#include <stdbool.h>
#include <string.h>

struct payload_column {
    const uint8_t *next; /* NULL if the chunk does not have it */
    enum column_type type;
    uint64_t previous;
};

struct payload_table {
    uint64_t rows_left;
    const uint8_t *start, *end; /* these bytes are a payload with this table alone */
    struct payload_column columns[SCHEMA_MAX_COLUMNS];
};

/* All zeros is a payload without rows. A copy reads on independently. */
struct payload {
    struct payload_table tables[TABLE_COUNT];
    enum table current;
};

/* Checks all of BYTES first, so that a chunk gives all of its rows or none. False if it is malformed. */
bool payload_open(struct payload *payload, const uint8_t *bytes, size_t size);

/* False after the last row. */
bool payload_next_row(struct payload *payload, struct row *row);

/* TABLE's next row, which stays to be read. False if it has none. */
bool payload_peek(const struct payload *payload, enum table table, struct row *row);

enum {
    ROW_BLOCK_ROWS = 128
};

/* Rows of one table, as an array of its struct. */
struct row_block {
    enum table table;
    size_t count;
    struct row rows[ROW_BLOCK_ROWS]; /* only as room: see row_block_rows() */
};

/* As payload_next_row(), but column by column, which is several times as fast. */
bool payload_next_block(struct payload *payload, struct row_block *block);

static inline const void *row_block_rows(const struct row_block *block)
{
    return block->rows;
}

void row_block_get(const struct row_block *block, size_t index, struct row *row);

static inline void payload_skip(struct payload *payload, enum table table)
{
    payload->tables[table].rows_left = 0;
}

/* One column of numbers, read by itself. Its user keeps count of the rows. A copy reads on independently. */
struct numbers {
    struct payload_column column;
    const uint8_t *end;
    int64_t absent;
};

/* Those of the member at OFFSET of the rows that TABLE has left. */
struct numbers payload_numbers(const struct payload *payload, enum table table, size_t offset);
void numbers_read(struct numbers *numbers, int64_t *values, size_t count);

/* Reads one into *VALUE, and passes over repetitions of it. Returns how many that were: at most LIMIT, which is not 0.
 */
size_t numbers_read_run(struct numbers *numbers, int64_t *value, size_t limit);

/* Varints, from which store/varints.h reads what numbers_read() would have given. */
struct packed_numbers {
    const uint8_t *bytes;
    size_t size;
};

/* They lie in the payload, or else in ROOM, which has VARINT_MAX_BYTES for each. */
struct packed_numbers numbers_take_packed(struct numbers *numbers, size_t count, uint8_t *room);

/* What a number stands for in a column of doubles, and the reverse. */
static inline double number_as_double(int64_t number)
{
    uint64_t bits = GUINT64_SWAP_LE_BE(zigzag_encode(number));
    double value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

static inline int64_t number_of_double(double value)
{
    uint64_t bits;
    memcpy(&bits, &value, sizeof bits);
    return zigzag_decode(GUINT64_SWAP_LE_BE(bits));
}

#endif
