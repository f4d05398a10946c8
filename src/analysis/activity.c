#include "analysis/activity.h"

#include <glib.h>

enum {
    FEW_ROWS = 128,
    NEVER_JOINED_ROWS = 4096, /* fewer take less memory than joining them takes time */
};

struct activity activity_empty(void)
{
    return (struct activity){.samples = TALLY_OF(struct sample_sum)};
}

void activity_clear(struct activity *activity)
{
    g_free(activity->calls.rows);
    g_free(activity->times.rows);
    tally_clear(&activity->samples);
    *activity = activity_empty();
}

static void join_calls(struct pile *pile)
{
    struct function_calls *rows = pile->rows;
    struct tally places = TALLY_OF(char);
    for (size_t i = 0; i < pile->count; i++) {
        uint32_t known = places.count, place = tally_index(&places, rows[i].function);
        if (place == known)
            rows[place] = rows[i];
        else
            calls_sum_add(&rows[place].sum, &rows[i].sum);
    }
    pile->count = places.count;
    tally_clear(&places);
}

static void join_times(struct pile *pile)
{
    struct path_time *rows = pile->rows;
    struct tally places = TALLY_OF(char);
    for (size_t i = 0; i < pile->count; i++) {
        uint32_t known = places.count, place = tally_index(&places, rows[i].path);
        if (place == known)
            rows[place] = rows[i];
        else
            rows[place].exclusive_ns += rows[i].exclusive_ns;
    }
    pile->count = places.count;
    tally_clear(&places);
}

static void *pile_add(struct pile *pile, size_t count, size_t expected, size_t row_size, void (*join)(struct pile *))
{
    if (pile->count + count > pile->capacity) {
        if (pile->count >= NEVER_JOINED_ROWS)
            join(pile);
        size_t needed = pile->count + count;
        expected = needed > FEW_ROWS ? MIN(expected, NEVER_JOINED_ROWS) : 0;
        pile->capacity = MAX(pile->capacity, needed <= expected ? expected : 2 * needed);
        pile->rows = g_realloc_n(pile->rows, pile->capacity, row_size);
    }
    pile->count += count;
    return (char *)pile->rows + (pile->count - count) * row_size;
}

struct function_calls *activity_add_calls(struct activity *activity, size_t count, const struct activity *like)
{
    return pile_add(&activity->calls, count, like ? like->calls.count * 3 / 2 : 0, sizeof(struct function_calls),
                    join_calls);
}

struct path_time *activity_add_times(struct activity *activity, size_t count, const struct activity *like)
{
    return pile_add(&activity->times, count, like ? like->times.count * 3 / 2 : 0, sizeof(struct path_time),
                    join_times);
}
