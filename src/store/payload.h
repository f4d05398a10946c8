/* From a chunk's uncompressed payload to rows. Nothing is allocated: strings point into the payload. */
#ifndef SONDE_STORE_PAYLOAD_H
#define SONDE_STORE_PAYLOAD_H

#include "store/reader.h"
#include "store/schema.h"

#include <stdbool.h>

struct payload_column {
    const uint8_t *next; /* NULL if the chunk does not have it */
    enum column_type type;
    bool is_skipped;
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
    const uint8_t *end;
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

/* The member at OFFSET of TABLE's rows is left undefined in blocks. */
void payload_skip_column(struct payload *payload, enum table table, size_t offset);

static inline void payload_skip(struct payload *payload, enum table table)
{
    payload->tables[table].rows_left = 0;
}

#endif
