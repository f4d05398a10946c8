/*
 * Inputs far beyond the limits on size and nesting in docs/limits.md, which no small change of a seed reaches. Each
 * must be read or refused without exhausting the stack, the memory or the test's time.
 */
#include "target.h"

#include <stdio.h>
#include <sys/resource.h>

#define RUN                                                                                              \
    "interval\t0\t1000000000\nlaunch\tid\t1\t/\t1\tfair\t1\t1\nhost\tnode\nmodule\t1\tapp\t/app\t\t1\n"  \
    "function\t1\t1\t16\t16\tmain\nprocess\t1\t1\t0\tapp\nthread\t1\t1\t1\nthread_time\t1\t1000000000\n" \
    "stream\t1\ncalls\t1\t1\t1\t1\t1000\n"
#define TABLES "VERSION 11.0\nCHARE 1 \"Node\" -1\nENTRY CHARE 5 \"Node()\" 1 0\n"

enum {
    MANY = 50000,
    FEWER = 20000,
    PEAK_MAX_KB = 1500000,
};

/* In what is repeated, # stands for the turn, from 1, and @ for the turn before. */
static const struct extreme {
    const char *name;
    const struct fuzz_target *target;
    int turns;
    const char *start, *repeated, *end;
} extremes[] = {
    {"a deep call path", &target_rows, MANY, RUN, "path\t#\t@\t1\npath_time\t1\t#\t1\t1000\n", ""},
    {"deep calls", &target_rows, MANY, RUN, "event\t1\t1\t10\t0\t0\t0\t0\t0\t1\n", ""},
    {"a nested name", &target_rows, MANY, RUN "calls\t1\t2\t1\t1\t1000\nfunction\t2\t1\t32\t16\t_Z1f", "1aI", "\n"},
    {"a long name", &target_rows, MANY, RUN "calls\t1\t2\t1\t1\t1000\nfunction\t2\t1\t32\t16\t", "long name ", "\n"},
    {"a huge world", &target_rows, 1, RUN "rank\t1\t1\t2147483646\t2147483647\t0\tMPI\n", "", ""},
    {"a large world", &target_rows, 1, RUN "rank\t1\t1\t999999\t1000000\t0\tMPI\n", "", ""},
    {"many large worlds", &target_rows, 200, RUN, "process\t1#\t#\t0\tapp\nrank\t1#\t1\t0\t1000000\t#\tMPI\n", ""},
    {"distant ids", &target_rows, 2000, RUN, "function\t#000000\t1\t#\t1\tf\npath\t#000000\t0\t1\n", ""},
    {"a huge machine", &target_projections, 1, TABLES "PROCESSORS 16000000\nEND\n\fPROJECTIONS-RECORD\n6 0\n7 9\n", "",
     ""},
    {"nested entries", &target_projections, FEWER, TABLES "PROCESSORS 1\nEND\n\fPROJECTIONS-RECORD\n6 0\n",
     "2 1 5 # # 0 96 0 0 0 0 0 0\n", "7 200000\n"},
    {"a long record", &target_projections, MANY, TABLES "PROCESSORS 1\nEND\n\fPROJECTIONS-RECORD\n6 0\n2",
     " 1234567890", ""},
    {"a distant PE", &target_statistics, 1, "Proc 16000000: [1 created, 1 processed]\n", "", ""},
    {"a long line", &target_statistics, MANY, "", "Proc 0: [1 created, ", ""},
    {"nested lists", &target_machine, FEWER, "name: ", "[", ""},
    {"nested maps", &target_machine, FEWER / 2, "within: ", "{a: ", ""},
    {"a long number", &target_quantity, MANY, "", "9", "us"},
};

static GString *spell_out(const struct extreme *extreme)
{
    GString *text = g_string_new(extreme->start);
    for (int turn = 1; turn <= extreme->turns; turn++) {
        for (const char *next = extreme->repeated; *next; next++) {
            if (*next == '#' || *next == '@')
                g_string_append_printf(text, "%d", turn - (*next == '@'));
            else
                g_string_append_c(text, *next);
        }
    }
    return g_string_append(text, extreme->end);
}

void take_extremes(const struct fuzz_target *target)
{
    for (const struct extreme *extreme = extremes; extreme < extremes + G_N_ELEMENTS(extremes); extreme++) {
        if (extreme->target != target)
            continue;
        g_autoptr(GString) input = spell_out(extreme);
        fprintf(stderr, "%s: ", extreme->name);
        fprintf(stderr, "%s\n", target_take(target, input) ? "read" : "refused");
        struct rusage usage;
        getrusage(RUSAGE_SELF, &usage);
        g_assert_cmpint(usage.ru_maxrss, <, PEAK_MAX_KB);
    }
}
