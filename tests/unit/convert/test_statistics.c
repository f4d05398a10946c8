/* Finding what Charm++ printed in text as people paste it. */
#include "convert/charm_statistics.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>
#include <inttypes.h>
#include <string.h>

#define CHARES                                                                                                  \
    "Charm Kernel Summary Statistics:\nProc 0: [30 created, 10 processed]\nProc 1: [5 created, 25 processed]\n" \
    "Total Chares: [35 created, 35 processed]\n"
#define DETAILS                                                                                                        \
    "   1  R          5         1         0         6         0         0\n      P         25         2         9    " \
    "     4         1         0\n"
#define NET(node, sent)                                                                      \
    "Net Statistics For Node " node "\nInterrupts: 0 \tProcessed: 0\nTotal Msgs Sent: " sent \
    " \tTotal Bytes Sent: 4000\n"                                                            \
    "Total Msgs Recv: 8 \tTotal Bytes Recv: 900\n[1]\t9\t1\t8\t2\t3\t9\n[TOTAL]\t9\t1\t8\t2\t3\t9\n"
#define PROGRESS                                                                                  \
    "Node[3] SMSG time in buffer\t[total:2.500000\tmax:0.100000\tAverage:0.025000](milisecond)\n" \
    "Node[3] Smsg  Msgs  \t[Total:100\t Data:100]\n   count\ttotal(s)\tmax(s)\taverage(us)\n"     \
    "PumpLocalTransactions(RDMA):  0\t0.000000\t0.000000\t-nan\nSendBufferMsg (SMSG):  "          \
    "50\t0.250000\t0.010000\t5000.000000\n"

/* All that was found, as lines. The caller frees it. */
static char *found_in(const char *text)
{
    g_autoptr(GString) copy = g_string_new(text);
    struct charm_statistics statistics = charm_statistics_parse(copy);
    GString *found = g_string_new(NULL);
    g_string_printf(found, "%" PRId64 " PEs\n", statistics.pe_count);
    for (guint i = 0; i < statistics.counters->len; i++) {
        const struct charm_counter_row *row = &g_array_index(statistics.counters, struct charm_counter_row, i);
        g_string_append_printf(found, "%s@%" PRId64 ": %" PRId64 " %" PRId64 " %" PRId64 " %" PRId64 " %" PRId64 "\n",
                               row->name, row->place, row->count, row->processed, row->bytes, row->total_ns,
                               row->longest_ns);
    }
    for (guint i = 0; i < statistics.notes->len; i++) {
        const struct note_row *note = &g_array_index(statistics.notes, struct note_row, i);
        g_string_append_printf(found, "%s: %s\n", note->data_is_missing ? "missing" : "note", note->text);
    }
    charm_statistics_clear(&statistics);
    return g_string_free(found, FALSE);
}

static void check(const char *text, const char *const *wanted)
{
    g_autofree char *found = found_in(text);
    for (; *wanted; wanted++)
        if (!strstr(found, *wanted))
            fail_msg("\"%s\" is not in:\n%s", *wanted, found);
}

#define CHECK(text, ...) check(text, (const char *[]){__VA_ARGS__, NULL})

static void reads_every_format(G_GNUC_UNUSED void **state)
{
    CHECK(CHARES DETAILS NET("0", "10") NET("1", "20") PROGRESS, "2 PEs\n", "\n@1: 5 25 ", "\n@-1: 35 35 ",
          "to groups@1: 6 4 ", "messages sent@0: 10 0 4000 ", "messages sent@1: 20 ", "messages received@1: 8 0 900 ",
          "packets sent again@1: 1 ", "in a buffer@3: 100 0 0 2500000 100000\n",
          "SendBufferMsg (SMSG)@3: 50 0 0 250000000 10000000\n", "PumpLocalTransactions(RDMA)@3: 0 ");
}

static void pasting_changes_nothing(G_GNUC_UNUSED void **state)
{
    static const char *const changes[][2] = {
        {"\n", "\r\n"},
        {"\n", "\n\n\n"},
        {"\n", "\n> > "},
        {"\n", "\r\n>\r\n> "},
        {"\n", "\r"},
        {"\t", "\xc2\xa0 "},
        {"created, ", "created,\n> "},
        {"\n", "\n&gt; "},
        {"\n", "<br>\n"},
        {"\nProc", "\nStep 7 of 9 done\nProc"},
        {"\n", "\n[1,0]<stdout>:"},
        {"\n", "\n 0: "},
    };
    const char *text = "\nDear all,\n" CHARES DETAILS NET("0", "10") PROGRESS "Regards";
    g_autofree char *clean = found_in(text);
    for (size_t i = 0; i < G_N_ELEMENTS(changes); i++) {
        g_autoptr(GString) changed = g_string_new(text);
        g_auto(GStrv) pieces = g_strsplit(changed->str, changes[i][0], -1);
        g_autofree char *joined = g_strjoinv(changes[i][1], pieces);
        g_string_assign(changed, joined);
        g_autofree char *found = found_in(changed->str);
        assert_string_equal(found, clean);
    }
    g_autofree char *twice = g_strconcat(text, text, NULL);
    g_autofree char *found = found_in(twice);
    assert_string_equal(found, clean);
}

static void says_what_is_missing_or_mixed(G_GNUC_UNUSED void **state)
{
    CHECK("Proc 0: [3 created, 1 processed]\nProc 1: [5 cre", "0 PEs", "missing: The line `Total Chares`");
    CHECK("Proc 0: [3 created, 1 processed]\nProc 2: [5 created, 1 processed]\nTotal Chares: [9 created, 9 processed]",
          "missing: The line of PE 1 ");
    CHECK("Proc 0: [3 created, 1 processed]\nTotal Chares: [9 created, 9 processed]", "0 PEs", "don't add up",
          "@-1: 9 9");
    CHECK(CHARES "Proc 0: [7 created, 7 processed]\nProc 2: [1 created, 1 processed]\n", "2 PEs", "@0: 30 10",
          "note: Line 5 has the statistics of another run");
}

static void mends_counters_that_overflowed(G_GNUC_UNUSED void **state)
{
    CHECK("Proc 0: [-1294967296 created, 2000000000 processed]\nProc 1: [2000000000 created, -1294967296 processed]\n"
          "Total Chares: [705032704 created, 705032704 processed]",
          "2 PEs", "@0: 3000000000 ", "@-1: 5000000000 5000000000 ", "note: Some counters are negative");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(reads_every_format),
        cmocka_unit_test(pasting_changes_nothing),
        cmocka_unit_test(says_what_is_missing_or_mixed),
        cmocka_unit_test(mends_counters_that_overflowed),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
