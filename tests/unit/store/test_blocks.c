/* Rows that are decoded in blocks are those that were written, whatever the lengths of their values. */
#include "generated.h"

#include "store/batch.h"
#include "store/payload.h"

#include <string.h>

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

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(blocks_hold_what_was_written)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
