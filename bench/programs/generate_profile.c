/*
 * Writes the profile of a large MPI run, with as many rows for each rank as LAMMPS's melt example gives when all of
 * its functions are probed: most run only at the start or the end, and some seventy in every chunk.
 *
 * A host's first chunk says who its ranks are and whom they talk to. Its other chunks take long to make, so all but
 * the first VARIANTS hosts get a copy of an earlier one's, which costs a reader the same.
 */
#include "store/chunk.h"
#include "store/writer.h"

#include <glib/gstdio.h>
#include <math.h>
#include <stdio.h>

#define SECOND INT64_C(1000000000)
#define ADD(table, type, ...) batch_add(batch, table, &(struct type){__VA_ARGS__})

enum {
    VARIANTS = 7,
    MODULES = 34,
    LIBRARY_FACTS = 275,
    SITES = 90,
    HOT_SITES = 10,
    HOT_FUNCTIONS = 70,
    SAMPLED_PATHS = 10,
    LOWERED_FUNCTIONS = 36,
    SAMPLE_PERIOD_NS = 10000000,
};

static struct {
    int ranks, hosts, functions, paths, chunks;
} options = {100000, 1000, 1150, 2500, 5};

/* The first HOT_FUNCTIONS paths have one function each, and are those that go on running. */
static struct path_row *paths;
static struct batch *batch;
static GRand *dice;

static int ranks_per_host(void)
{
    return options.ranks / options.hosts;
}

static void invent_paths(void)
{
    paths = g_new0(struct path_row, options.paths + 1);
    for (int id = 1; id <= options.paths; id++) {
        int parent = id == 1 ? 0 : id <= HOT_FUNCTIONS ? 1 + (id - 2) / 4 : id - 1;
        while (id > HOT_FUNCTIONS && parent > 1 && g_rand_double(dice) < 0.52)
            parent = (int)paths[parent].parent;
        int64_t cold = options.functions - HOT_FUNCTIONS, nth = id - HOT_FUNCTIONS - 1;
        int64_t newest = nth * cold / (options.paths - HOT_FUNCTIONS);
        bool is_new = nth == 0 || newest > (nth - 1) * cold / (options.paths - HOT_FUNCTIONS);
        int64_t recent = is_new ? newest : MAX(newest - g_rand_int_range(dice, 0, 40), 0);
        int64_t function = id <= HOT_FUNCTIONS ? id : HOT_FUNCTIONS + 1 + recent;
        paths[id] = (struct path_row){id, parent, function};
    }
}

static void define_code(void)
{
    for (int id = 1; id <= MODULES; id++) {
        g_autofree char *name = id == 1 ? g_strdup("app") : g_strdup_printf("libpart%d.so", id);
        ADD(TABLE_MODULE, module_row, id, name, name, "", id == 1);
    }
    for (int id = 1; id <= options.functions; id++) {
        g_autofree char *symbol = g_strdup_printf("_ZN9LAMMPS_NS9Class%04d12member%06dEii", id / 8 % 10000, id);
        bool is_stripped = id > HOT_FUNCTIONS && id / 8 % 10 < 3;
        ADD(TABLE_FUNCTION, function_row, id, id % 4 ? 2 : 1 + id % MODULES, 256L * id, 200, is_stripped ? "" : symbol,
            "", "", 0);
    }
    for (int id = 1; id <= options.paths; id++)
        batch_add(batch, TABLE_PATH, &paths[id]);
    static const struct site_row kinds[] = {{.name = "MPI_Send", .role = CALL_SEND},
                                            {.name = "MPI_Irecv", .role = CALL_RECEIVE},
                                            {.name = "MPI_Wait", .role = CALL_WAIT},
                                            {.name = "MPI_Allreduce", .role = CALL_COLLECTIVE},
                                            {.name = "MPI_Comm_rank", .role = CALL_LOCAL}};
    for (int id = 1; id <= SITES; id++) {
        const struct site_row *kind = &kinds[id % G_N_ELEMENTS(kinds)];
        int function = 1 + id % options.functions;
        ADD(TABLE_SITE, site_row, id, kind->name, kind->role, function, 256L * function + id);
    }
}

/* Its peers are its neighbours in three dimensions. */
static void define_rank(int id, int rank)
{
    g_autofree char *cpu = g_strdup_printf("%d", id - 1);
    ADD(TABLE_PROCESS, process_row, id, 1000 + id, rank, "app", 0);
    ADD(TABLE_THREAD, thread_row, id, id, 1000 + id, 0, 0);
    ADD(TABLE_RANK, rank_row, id, id, rank, options.ranks, 1, "generated", SECOND);
    ADD(TABLE_PLACEMENT, placement_row, id, 1000 + id, true, cpu, options.chunks * SECOND);
    ADD(TABLE_TRACK, track_row, 2L * id - 1, "cpu", "s", TRACK_AMOUNT, "usage", "rank", -1, rank);
    ADD(TABLE_TRACK, track_row, 2L * id, "memory", "B", TRACK_LEVEL, "usage", "rank", -1, rank);
    int side = (int)cbrt(options.ranks);
    for (int dimension = 0, stride = 1; dimension < 3; dimension++, stride *= side)
        for (int sign = -1; sign <= 1; sign += 2)
            ADD(TABLE_TRAFFIC, traffic_row, id, (rank + options.ranks + sign * stride) % options.ranks, TRAFFIC_MESSAGE,
                2712, 2712 * 10240L + rank);
}

static void define_host(int host, const char *name)
{
    ADD(TABLE_INTERVAL, interval_row, 0, SECOND, 0);
    ADD(TABLE_LAUNCH, launch_row, "generated", SONDE_VERSION, "/", 1, "greedy", .task_count = 1);
    ADD(TABLE_ARGUMENT, argument_row, "app");
    ADD(TABLE_HOST, host_row, name, "generated", "generated", ranks_per_host(), 1700000000 * SECOND + host, 0, 0);
    define_code();
    for (int id = 1; id <= ranks_per_host(); id++)
        define_rank(id, host * ranks_per_host() + id - 1);
    for (int i = 0; i < LIBRARY_FACTS; i++) {
        g_autofree char *key = g_strdup_printf("library.libpart%d.so", i);
        ADD(TABLE_FACT, fact_row, key, "/usr/lib/generated 0123456789abcdef");
    }
    ADD(TABLE_SENSOR, sensor_row, "usage", SENSOR_WORKS, "");
    if (host == 0)
        ADD(TABLE_TASK, task_row, .end_ns = options.chunks * SECOND);
}

static int64_t about(double value)
{
    return (int64_t)(value * g_rand_double_range(dice, 0.9, 1.1));
}

/* The paths from FIRST up to END ran. The untimed calls of a hot function are what samples find. */
static void add_calls(int thread, int first, int end, bool is_hot)
{
    g_autofree struct calls_row *sums = g_new0(struct calls_row, options.functions + 1);
    for (int id = first; id < end; id++) {
        int64_t calls = is_hot ? 200 : 1 + id % 5 * id % 3;
        int64_t time_ns = about(is_hot ? 0.15 * SECOND / id : 50 << id * 7 % 11);
        struct calls_row *sum = &sums[paths[id].function];
        ADD(TABLE_PATH_TIME, path_time_row, thread, id, calls, time_ns);
        ADD(TABLE_EDGE, edge_row, paths[paths[id].parent].function, paths[id].function, calls);
        sum->timed_calls += calls;
        sum->total_ns += time_ns;
        for (int64_t above = paths[id].parent; is_hot && above != 0; above = paths[above].parent)
            sums[above].total_ns += time_ns;
    }
    for (int function = 1; function <= options.functions; function++) {
        struct calls_row sum = sums[function];
        int64_t untimed = is_hot && function > HOT_FUNCTIONS - LOWERED_FUNCTIONS ? 100 : 0;
        if (sum.timed_calls > 0)
            ADD(TABLE_CALLS, calls_row, thread, function, sum.timed_calls + untimed, sum.timed_calls, sum.total_ns,
                sum.total_ns / sum.timed_calls, sum.timed_calls > 1 ? sum.total_ns / 2 : sum.total_ns, 0, 0, 0);
    }
}

static void add_sites(int thread, int count)
{
    for (int site = 1; site <= count; site++) {
        int64_t calls = site <= HOT_SITES ? 1200 : 2;
        ADD(TABLE_SITE_TIME, site_time_row, thread, site, calls, calls, about(1e4 * (double)calls), 0, 10240 * calls);
        ADD(TABLE_MESSAGE_SIZE, message_size_row, site, 14, calls);
    }
}

static void add_second(int id, int chunk)
{
    bool is_first = chunk == 1, is_last = chunk + 1 == options.chunks;
    int64_t end_ns = (chunk + 1) * SECOND;
    int late_path = options.paths - (options.paths - HOT_FUNCTIONS) / 5;
    add_calls(id, 1, HOT_FUNCTIONS + 1, true);
    if (is_first)
        add_calls(id, HOT_FUNCTIONS + 1, late_path, false);
    if (is_last)
        add_calls(id, late_path, options.paths + 1, false);
    for (int path = HOT_FUNCTIONS; path > HOT_FUNCTIONS - SAMPLED_PATHS; path--) {
        ADD(TABLE_SAMPLE, sample_row, id, paths[path].parent, path, 1, about(SAMPLE_PERIOD_NS / 4.0));
        ADD(TABLE_HIT, hit_row, path, 256L * path + g_rand_int_range(dice, 0, 32), 1, SAMPLE_PERIOD_NS / 4);
    }
    for (int function = HOT_FUNCTIONS; is_first && function > HOT_FUNCTIONS - LOWERED_FUNCTIONS; function--)
        ADD(TABLE_RUNG, rung_row, id, function, RUNG_COUNTED, about((double)end_ns));
    add_sites(id, is_first ? SITES : is_last ? SITES / 2 : HOT_SITES);
    ADD(TABLE_THREAD_TIME, thread_time_row, id, SECOND, SECOND, about(2e6), about(1e6), about(1e5), 0, 0, 0);
    ADD(TABLE_READING, reading_row, 2L * id - 1, end_ns, SECOND, (double)about(900) / 1000, 0);
    ADD(TABLE_READING, reading_row, 2L * id, end_ns, SECOND, (double)about(6e7), 7e7);
    if (!is_last)
        return;
    ADD(TABLE_USAGE, usage_row, id, true, about(0.8 * (double)end_ns), about(1e8), 0, about(7e7),
        .minor_faults = about(1e4));
    ADD(TABLE_RANK_END, rank_end_row, id, end_ns);
    ADD(TABLE_PROCESS_END, process_end_row, .process = id, .end_ns = end_ns);
}

static bool flush(struct writer *writer, GError **error)
{
    bool is_written = writer_append(writer, batch, error);
    batch_clear(batch);
    return is_written;
}

static bool write_seconds(struct writer *writer, GError **error)
{
    for (int chunk = 1; chunk < options.chunks; chunk++) {
        ADD(TABLE_INTERVAL, interval_row, chunk * SECOND, (chunk + 1) * SECOND, SECOND / 1000);
        for (int id = 1; id <= ranks_per_host(); id++)
            add_second(id, chunk);
        if (chunk + 1 == options.chunks)
            ADD(TABLE_END, end_row, options.chunks * SECOND);
        if (!flush(writer, error))
            return false;
    }
    return true;
}

/* Appends all but the first chunk of the file FROM to the file TO. */
static bool copy_seconds(const char *from, const char *to, GError **error)
{
    g_autofree char *bytes = NULL;
    gsize size = 0;
    struct chunk_header header;
    if (!g_file_get_contents(from, &bytes, &size, error) || !chunk_header_decode((uint8_t *)bytes, &header))
        return false;
    size_t start = CHUNK_HEADER_BYTES + header.stored_bytes;
    FILE *out = fopen(to, "ae");
    bool is_written = out && fwrite(bytes + start, 1, size - start, out) == size - start;
    return out && fclose(out) == 0 && is_written;
}

static bool write_host(const char *run, int host, GError **error)
{
    g_autofree char *name = g_strdup_printf("node%d", host);
    g_autofree char *path = g_strdup_printf("%s/%s" HOST_FILE_SUFFIX, run, name);
    g_autofree char *model = g_strdup_printf("%s/node%d" HOST_FILE_SUFFIX, run, host % VARIANTS);
    struct writer *writer = writer_create(run, name, error);
    define_host(host, name);
    bool is_written = writer && flush(writer, error) && (host >= VARIANTS || write_seconds(writer, error));
    writer_close(writer);
    return is_written && (host < VARIANTS || copy_seconds(model, path, error));
}

int main(int argc, char **argv)
{
    const GOptionEntry entries[] = {
        {"ranks", 0, 0, G_OPTION_ARG_INT, &options.ranks, "How many ranks (100000)", "N"},
        {"hosts", 0, 0, G_OPTION_ARG_INT, &options.hosts, "How many hosts, which all have as many ranks (1000)", "N"},
        {"functions", 0, 0, G_OPTION_ARG_INT, &options.functions, "That each rank runs: 100 or more (1150)", "N"},
        {"paths", 0, 0, G_OPTION_ARG_INT, &options.paths, "Of each rank: at least one for each function (2500)", "N"},
        {"chunks", 0, 0, G_OPTION_ARG_INT, &options.chunks, "Of each file: 2 or more (5)", "N"},
        {0},
    };
    g_autoptr(GOptionContext) context = g_option_context_new("RUN");
    g_autoptr(GError) error = NULL;
    g_option_context_add_main_entries(context, entries, NULL);
    if (!g_option_context_parse(context, &argc, &argv, &error) || argc != 2 || options.hosts < 1 || options.ranks < 1 ||
        options.ranks % options.hosts != 0 || options.functions < 100 || options.paths < options.functions ||
        options.chunks < 2) {
        g_printerr("generate_profile: %s\n",
                   error ? error->message : "it takes a new folder; see --help for the sizes");
        return 2;
    }
    batch = batch_new();
    dice = g_rand_new_with_seed(1);
    invent_paths();
    bool is_written = g_mkdir(argv[1], 0777) == 0;
    for (int host = 0; is_written && host < options.hosts; host++)
        is_written = write_host(argv[1], host, &error);
    if (!is_written)
        g_printerr("generate_profile: %s: %s\n", argv[1], error ? error->message : "it exists, or cannot be written");
    return !is_written;
}
