#include "target.h"

#include <stdint.h>
#include <string.h>

#define PICK(random, array) ((array)[g_rand_int(random) % G_N_ELEMENTS(array)])

struct span {
    gssize start, length;
};

/* The stretch about AT whose bytes are all in SET, or all not in it. */
static struct span span_at(const GString *input, gsize at, const char *set, bool is_in_set)
{
    gsize start = at, end = at;
    while (start > 0 && (strchr(set, input->str[start - 1]) != NULL) == is_in_set)
        start--;
    while (end < input->len && (strchr(set, input->str[end]) != NULL) == is_in_set)
        end++;
    return (struct span){(gssize)start, (gssize)(end - start)};
}

static struct span line_at(const GString *input, gsize at)
{
    struct span line = span_at(input, at, "\n", false);
    line.length += (gsize)(line.start + line.length) < input->len;
    return line;
}

static void replace_number(GString *input, gsize at, GRand *random)
{
    static const char *const numbers[] = {"0",
                                          "1",
                                          "2",
                                          "3",
                                          "-1",
                                          "-2",
                                          "64",
                                          "255",
                                          "65536",
                                          "1000000",
                                          "2147483647",
                                          "4294967295",
                                          "-2147483648",
                                          "1000000000000",
                                          "9223372036854775807",
                                          "-9223372036854775808",
                                          "18446744073709551616",
                                          "1e308",
                                          "nan",
                                          "inf"};
    at += strcspn(input->str + at, "0123456789");
    struct span number = span_at(input, at, "-.0123456789", true);
    g_string_insert(g_string_erase(input, number.start, number.length), number.start, PICK(random, numbers));
}

static void drop_line(GString *input, gsize at, G_GNUC_UNUSED GRand *random)
{
    struct span line = line_at(input, at);
    g_string_erase(input, line.start, line.length);
}

static void copy_line(GString *input, gsize at, GRand *random)
{
    struct span line = line_at(input, at), place = line_at(input, g_rand_int(random) % input->len);
    g_string_insert_len(input, g_rand_boolean(random) ? line.start : place.start, input->str + line.start, line.length);
}

static void replace_byte(GString *input, gsize at, GRand *random)
{
    input->str[at] = (char)g_rand_int(random);
}

static void replace_word(GString *input, gsize at, GRand *random)
{
    static const uint64_t words[] = {0, 1, INT32_MAX, UINT32_MAX, INT64_MAX, UINT64_MAX, UINT64_MAX - 15};
    gsize size = g_rand_boolean(random) ? sizeof(uint32_t) : sizeof(uint64_t);
    at -= at % size;
    memcpy(input->str + at, &PICK(random, words), MIN(size, input->len - at));
}

static void cut_off(GString *input, gsize at, G_GNUC_UNUSED GRand *random)
{
    g_string_truncate(input, at);
}

void mutate(GString *input, GRand *random)
{
    static void (*const of_text[])(GString *, gsize, GRand *) = {replace_number, replace_number, replace_number,
                                                                 drop_line,      copy_line,      replace_byte};
    static void (*const of_bytes[])(GString *, gsize, GRand *) = {replace_byte, replace_word};
    const double cut_share = 0.01;
    if (input->len == 0)
        return;
    gsize at = g_rand_int(random) % input->len;
    if (g_rand_double(random) < cut_share)
        cut_off(input, at, random);
    else if (strlen(input->str) == input->len)
        PICK(random, of_text)(input, at, random);
    else
        PICK(random, of_bytes)(input, at, random);
}
