/* Values as they lie in memory, one after another. Only the program that packed them can unpack them. */
#ifndef SONDE_CREW_PARCEL_H
#define SONDE_CREW_PARCEL_H

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

static inline void parcel_put(GByteArray *parcel, const void *bytes, size_t size)
{
    if (size > 0)
        g_byte_array_append(parcel, bytes, (guint)size);
}

#define PARCEL_PUT(parcel, value) parcel_put(parcel, &(value), sizeof(value))

static inline void parcel_put_number(GByteArray *parcel, uint64_t number)
{
    PARCEL_PUT(parcel, number);
}

/* Their size, and then the bytes. */
static inline void parcel_put_piece(GByteArray *parcel, const void *bytes, size_t size)
{
    parcel_put_number(parcel, size);
    parcel_put(parcel, bytes, size);
}

/* The same for all that is put from now on, until parcel_end_piece() gets what this returns. */
static inline guint parcel_begin_piece(GByteArray *parcel)
{
    parcel_put_number(parcel, 0);
    return parcel->len;
}

static inline void parcel_end_piece(GByteArray *parcel, guint start)
{
    uint64_t size = parcel->len - start;
    memcpy(parcel->data + start - sizeof size, &size, sizeof size);
}

static inline void parcel_put_rows(GByteArray *parcel, GArray *rows)
{
    parcel_put_piece(parcel, rows->data, (size_t)rows->len * g_array_get_element_size(rows));
}

/* What is left of a parcel. Beyond its end there are zeros. */
struct unpacking {
    const uint8_t *next;
    size_t left;
};

static inline struct unpacking parcel_open(const GByteArray *parcel)
{
    return (struct unpacking){parcel->data, parcel->len};
}

static inline struct unpacking parcel_take_bytes(struct unpacking *from, size_t size)
{
    struct unpacking bytes = {from->next, MIN(size, from->left)};
    from->next += bytes.left;
    from->left -= bytes.left;
    return bytes;
}

static inline void parcel_take(struct unpacking *from, void *into, size_t size)
{
    struct unpacking bytes = parcel_take_bytes(from, size);
    if (bytes.left == size && size > 0)
        memcpy(into, bytes.next, size);
    else
        memset(into, 0, size);
}

#define PARCEL_TAKE(from, value) parcel_take(from, &(value), sizeof(value))

static inline uint64_t parcel_take_number(struct unpacking *from)
{
    uint64_t number = 0;
    PARCEL_TAKE(from, number);
    return number;
}

static inline struct unpacking parcel_take_piece(struct unpacking *from)
{
    return parcel_take_bytes(from, parcel_take_number(from));
}

/* Appends them to ROWS. */
static inline void parcel_take_rows(struct unpacking *from, GArray *rows)
{
    struct unpacking piece = parcel_take_piece(from);
    g_array_append_vals(rows, piece.next, (guint)(piece.left / g_array_get_element_size(rows)));
}

#endif
