/* What people and other programs write as text. */
#include "target.h"

#include "convert/convert.h"
#include "convert/draft.h"
#include "host/quantity.h"
#include "replay/machine.h"

#include <math.h>
#include <string.h>

#define ADD_TEXTS(seeds, ...) add_texts(seeds, (const char *[]){__VA_ARGS__, NULL})

static void add_texts(GPtrArray *seeds, const char *const *texts)
{
    for (; *texts; texts++)
        g_ptr_array_add(seeds, g_string_new(*texts));
}

/* An import works in a child process, which would hide its crashes and the code that it reaches. */
// NOLINTBEGIN(bugprone-reserved-identifier, cert-dcl37-c, cert-dcl51-cpp, readability-identifier-naming): the linker's
__typeof__(draft_make_one) __wrap_draft_make_one;

bool __wrap_draft_make_one(const char *path, draft_maker *maker, void *data, GError **error)
{
    return maker(data, path, error);
}
// NOLINTEND(bugprone-reserved-identifier, cert-dcl37-c, cert-dcl51-cpp, readability-identifier-naming)

/* An import gives a run that opens, or else a reason. */
static bool import(const char *path)
{
    g_autoptr(GError) error = NULL;
    bool is_imported = convert_import(path, "run", &error);
    g_assert_true(is_imported ? use_run("run") : error != NULL);
    return is_imported;
}

#define TABLES                                                                                                  \
    "CHARE 1 \"Node\" -1\nCHARE 2 \"Cell\" 1\nCHARE 3 \"CkLocMgr\" -1\nENTRY CHARE 5 \"Node(int depth)\" 1 0\n" \
    "ENTRY CHARE 6 \"step()\" 2 0\nENTRY CHARE 7 \"immigrate(CkArrayElementMigrateMessage* m)\" 3 0\nEND\n"
#define LOG(records) "\fPROJECTIONS-RECORD 2\n6 0\n" records "7 5000\n"

/* Form feeds part the tables and the logs. */
static void add_projections_seeds(GPtrArray *seeds)
{
    ADD_TEXTS(seeds,
              "VERSION 11.0\nPROCESSORS 2\n" TABLES LOG(
                  "1 1 5 10 0 0 96 0\n1 1 5 11 1 0 96 0\n1 5 7 12 2 0 5000 0\n20 4 6 13 3 0 64 0 2\n"
                  "2 1 5 100 0 0 96 0 0 0 0 0 0\n8 105 0 0\n9 108 0 0\n3 0 5 110 0 0 0 0\n16 120 0\n17 130 0\n"
                  "28 140 4note\n14 2000 0\n15 3000 0\n")
                  LOG("2 1 5 20 1 0 96 0 0 0 0 0 0\n3 0 5 21 1 0 0 0\n2 5 7 50 2 0 5000 0 0 0 0 0 0\n18 55 1\n19 60 1\n"
                      "3 0 7 80 2 0 0 0\n2 4 6 90 3 0 64 0 7 0\n3 0 6 95 3 0 0 0\n12 100\n11 4000\n"),
              "VERSION 11.0\nPROCESSORS 4\nSMPMODE 1 2\n" TABLES LOG("1 1 5 10 0 0 96 0\n")
                  LOG("2 1 5 40 0 3 96 0 0 0 0 0 0\n3 0 5 41 0 3 0 0\n")
                      LOG("2 1 5 12 0 0 96 0 0 0 0 0 0\n1 1 5 12 0 2 96 0\n3 0 5 13 0 0 0 0\n")
                          LOG("2 1 5 30 0 2 96 0 0 0 0 0 0\n1 1 5 30 0 3 96 0\n3 0 5 31 0 2 0 0\n"),
              "VERSION 7.0\nPROCESSORS 1\nCHARE 1 Tree<int, 3>\nENTRY CHARE 5 Tree(int depth) 1 0\nEND\n" LOG(
                  "1 2 5 1 0 0 80 0\n2 2 5 2 0 0 80 0 0 0 0 0 0\n3 0 5 3 0 0 0 0\n"));
}

static bool take_projections(const GString *input)
{
    const int files_max = 8;
    g_auto(GStrv) texts = g_strsplit(input->str, "\f", files_max);
    for (int i = 0; texts[i]; i++) {
        g_autofree char *name = i == 0 ? g_strdup("p.sts") : g_strdup_printf("p.%d.log", i - 1);
        write_whole(name, texts[i], strlen(texts[i]));
    }
    return import("p.sts");
}

static void add_statistics_seeds(GPtrArray *seeds)
{
    ADD_TEXTS(
        seeds,
        "Charm Kernel Summary Statistics:\nProc 0: [30 created, 10 processed]\nProc 1: [5 created, 25 processed]\n"
        "Total Chares: [35 created, 35 processed]\n"
        "   1  R   5   1   0   6   0   0\n      P  25   2   9   4   1   0\n",
        "Net Statistics For Node 0\nInterrupts: 0 \tProcessed: 0\nTotal Msgs Sent: 10 \tTotal Bytes Sent: 4000\n"
        "Total Msgs Recv: 8 \tTotal Bytes Recv: 900\n[1]\t9\t1\t8\t2\t3\t9\n[TOTAL]\t9\t1\t8\t2\t3\t9\n",
        "Node[3] SMSG time in buffer\t[total:2.5\tmax:0.1\tAverage:0.025](milisecond)\n"
        "Node[3] Smsg  Msgs  \t[Total:100\t Data:100]\n   count\ttotal(s)\tmax(s)\taverage(us)\n"
        "SendBufferMsg (SMSG):  50\t0.25\t0.01\t5000.0\n");
}

static bool take_statistics(const GString *input)
{
    write_whole("job.out", input->str, input->len);
    return import("job.out");
}

static void add_quantity_seeds(GPtrArray *seeds)
{
    ADD_TEXTS(seeds, "20us", "20µs", " 1.5 ms", "100MB/s", "200Gbit/s", "1GiB/s", "64 KiB", "2%", "4x", "1e-6s");
}

/* What is taken is finite and not negative, and reads back from how it is printed. */
static bool take_quantity(const GString *input)
{
    const double three_digits = 0.006;
    bool is_any = false;
    for (enum dimension dimension = DIMENSION_TIME; dimension <= DIMENSION_FACTOR; dimension++) {
        double value, again;
        g_autoptr(GError) error = NULL;
        if (!quantity_parse(input->str, dimension, &value, &error)) {
            g_assert_nonnull(error);
            continue;
        }
        g_autofree char *printed = quantity_format(value, dimension);
        if (!isfinite(value) || value < 0 || !quantity_parse(printed, dimension, &again, NULL) ||
            fabs(again - value) > three_digits * value)
            g_error("'%s' is %g, which is printed as '%s'", input->str, value, printed);
        is_any = true;
    }
    return is_any;
}

static void add_machine_seeds(GPtrArray *seeds)
{
    struct machine_model *machine = machine_model_new();
    machine->name = g_strdup("cluster");
    machine->links[REACH_WITHIN] = machine->links[REACH_BETWEEN] = (struct link_model){true, 1e-6, 2e-7, 1e10, 4096};
    machine->ranks_per_host = 64;
    machine->price = 3;
    g_assert_true(algorithm_choose(machine->algorithms, "allreduce", "ring", NULL));
    g_autofree char *text = machine_model_format(machine);
    ADD_TEXTS(seeds, text);
    machine_model_free(machine);
}

static bool take_machine(const GString *input)
{
    g_autoptr(GError) error = NULL;
    write_whole("machine.yaml", input->str, input->len);
    struct machine_model *machine = machine_model_read("machine.yaml", &error);
    g_assert_true(!machine != !error);
    machine_model_free(machine);
    return error == NULL;
}

const struct fuzz_target target_projections = {"projections", add_projections_seeds, take_projections};
const struct fuzz_target target_statistics = {"statistics", add_statistics_seeds, take_statistics};
const struct fuzz_target target_quantity = {"quantity", add_quantity_seeds, take_quantity};
const struct fuzz_target target_machine = {"machine", add_machine_seeds, take_machine};
