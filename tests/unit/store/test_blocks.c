/* Rows that are decoded in blocks are those that were written, whatever the lengths of their values. */
#include "generated.h"

#include "store/batch.h"
#include "store/chunk.h"
#include "store/payload.h"

#include <string.h>
#include <zlib.h>

/* Runs of equal, short and long values, which take different ways through the decoder. */
static int64_t draw(GRand *dice, int style)
{
    uint64_t bits = (uint64_t)g_rand_int(dice) << 32 | g_rand_int(dice);
    return style == 0 ? 5 : (int64_t)bits >> g_rand_int_range(dice, style == 1 ? 58 : style == 2 ? 36 : 0, 64);
}

static void assert_round_trip(GRand *dice, size_t count)
{
    g_autofree struct calls_row *written = g_new(struct calls_row, count);
    struct batch *batch = batch_new();
    for (size_t i = 0, style = 0; i < count; i++) {
        style = g_rand_int_range(dice, 0, 30) == 0 ? (size_t)g_rand_int_range(dice, 0, 4) : style;
        int64_t values[sizeof *written / sizeof(int64_t)];
        for (size_t column = 0; column < G_N_ELEMENTS(values); column++)
            values[column] = draw(dice, (int)((style + column) % 4));
        memcpy(&written[i], values, sizeof values);
        batch_add(batch, TABLE_CALLS, &written[i]);
    }
    g_autoptr(GString) encoded = g_string_new(NULL);
    batch_encode(batch, encoded);
    batch_free(batch);

    /* Of the exact size, so that a sanitizer sees a read beyond it. */
    g_autofree uint8_t *bytes = memcpy(g_malloc(encoded->len), encoded->str, encoded->len);
    g_autofree struct payload *payload = g_new(struct payload, 1);
    g_autofree struct row_block *block = g_new(struct row_block, 1);
    assert_true(payload_open(payload, bytes, encoded->len));
    size_t done = 0;
    for (; payload_next_block(payload, block); done += block->count) {
        assert_in_range(block->count, 1, count - done);
        assert_memory_equal(row_block_rows(block), written + done, block->count * sizeof *written);
    }
    assert_int_equal(done, count);
}

static void blocks_hold_what_was_written(void **state)
{
    (void)state;
    g_autoptr(GRand) dice = g_rand_new_with_seed(1);
    for (size_t count = 1; count < 600; count += 1 + count / 20)
        assert_round_trip(dice, count);
}

static void assert_kernel_reads(const struct varint_kernel *kernel, const uint8_t *bytes, size_t size)
{
    const uint8_t *end = bytes + size, *next = bytes;
    size_t count = 0;
    for (size_t i = 0; i < size; i++)
        count += bytes[i] < 0x80;
    assert_int_equal(kernel->count(bytes, end), count);
    for (size_t wanted = count; wanted > 0; wanted -= (wanted + 1) / 2) {
        size_t taken = (wanted + 1) / 2;
        g_autofree int64_t *values = g_new(int64_t, taken + 1);
        values[taken] = INT64_MIN;
        const uint8_t *after = kernel->read(next, end, values, taken);
        assert_ptr_equal(kernel->pass(next, end, taken), after);
        for (size_t i = 0; i < taken; i++)
            assert_int_equal(values[i], zigzag_decode(varint_read(&next)));
        assert_ptr_equal(after, next);
        assert_int_equal(values[taken], INT64_MIN);
    }
}

/* From nothing but single bytes to varints far longer than any that is written. */
static void kernels_read_any_bytes_alike(void **state)
{
    (void)state;
    g_autoptr(GRand) dice = g_rand_new_with_seed(1);
    static const double continued_shares[] = {0, 0.02, 0.5, 0.8, 0.98};
    for (size_t size = 1; size < 1500; size += 1 + size / 50) {
        g_autofree uint8_t *bytes = g_malloc(size);
        for (size_t style = 0; style < G_N_ELEMENTS(continued_shares); style++) {
            for (size_t i = 0; i < size; i++)
                bytes[i] = (uint8_t)(g_rand_int(dice) % 0x80 + (g_rand_double(dice) < continued_shares[style]) * 0x80);
            assert_kernel_reads(&varints_portable, bytes, size);
            assert_kernel_reads(varints_fastest(), bytes, size);
        }
    }
}

/* A file may store any integer column as differences, or not have it. */
static void columns_read_alike_however_they_are_stored(void **state)
{
    (void)state;
    static const uint8_t integers[] = {0xd8, 4, 0xd8, 4, 0xd8, 4, 14, 14}, deltas[] = {0xd8, 4, 0, 0, 0xc9, 4, 0, 0};
    const struct {
        struct numbers numbers;
        int64_t values[5];
    } cases[] = {
        {{{integers, COLUMN_INTEGER, 0}, integers + sizeof integers, 0}, {300, 300, 300, 7, 7}},
        {{{deltas, COLUMN_DELTA, 0}, deltas + sizeof deltas, 0}, {300, 300, 300, 7, 7}},
        {{.absent = -1}, {-1, -1, -1, -1, -1}},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        int64_t values[5];
        uint8_t room[5 * VARINT_MAX_BYTES];
        struct numbers numbers = cases[i].numbers;
        struct packed_numbers packed = numbers_take_packed(&numbers, 5, room);
        const uint8_t *end = packed.bytes + packed.size;
        assert_ptr_equal(varints_portable.read(packed.bytes, end, values, 5), end);
        assert_memory_equal(values, cases[i].values, sizeof values);

        numbers = cases[i].numbers;
        for (size_t at = 0; at < 5;) {
            size_t length = numbers_read_run(&numbers, values, 5 - at);
            assert_in_range(length, 1, 5 - at);
            while (length-- > 0)
                assert_int_equal(values[0], cases[i].values[at++]);
        }
    }
    struct numbers numbers = cases[0].numbers;
    assert_int_equal(numbers_read_run(&numbers, &(int64_t){0}, 5), 3);
}

static void the_checksum_is_zlibs(void **state)
{
    (void)state;
    g_autoptr(GRand) dice = g_rand_new_with_seed(1);
    uint8_t bytes[1000];
    for (size_t i = 0; i < sizeof bytes; i++)
        bytes[i] = (uint8_t)g_rand_int(dice);
    for (size_t start = 0; start <= sizeof bytes; start++)
        assert_int_equal(chunk_crc(bytes + start, sizeof bytes - start),
                         crc32_z(0, bytes + start, sizeof bytes - start));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(blocks_hold_what_was_written),
        cmocka_unit_test(kernels_read_any_bytes_alike),
        cmocka_unit_test(columns_read_alike_however_they_are_stored),
        cmocka_unit_test(the_checksum_is_zlibs),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
