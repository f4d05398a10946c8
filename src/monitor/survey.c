#include "monitor/survey.h"

#include "plan/elf_file.h"
#include "sensors/environment.h"
#include "sensors/inputs.h"
#include "sensors/sensors.h"

#include <string.h>

enum {
    PATIENCE_US = 2000000,
    ENVIRONMENTS_MAX = 256,
    VALUES_MAX = 4,
    BINARIES_MAX = 4096,
    COMMENT_MAX_BYTES = 512,
    VERSION_MAX_BYTES = 64,
};

struct survey {
    struct session *session;
    struct sensors *sensors;
    int64_t start_raw_ns, start_unix_ns;
    GStrv command, inputs; /* the thread's, until it has finished */
    const char *directory;
    GThread *thread;
    GAsyncQueue *orders, *answers; /* each carries one message: "finish", and "finished" */
    int cpu_us;                    /* atomic */
    GHashTable *binaries, *names;
    GPtrArray *fresh_binaries;
    GHashTable *values; /* by key: an array of texts */
    int environments_read;
    bool has_environment;
};

static int64_t file_time_ns(void *survey)
{
    return clock_read_ns(CLOCK_MONOTONIC_RAW) - ((struct survey *)survey)->start_raw_ns;
}

static gpointer sense(gpointer data)
{
    struct survey *survey = data;
    while (sensors_open_next(survey->sensors))
        continue;
    int64_t opened_cpu_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID), wait_ns;
    do {
        int64_t due_ns = sensors_read(survey->sensors, false);
        g_atomic_int_set(&survey->cpu_us, (int)((clock_read_ns(CLOCK_THREAD_CPUTIME_ID) - opened_cpu_ns) / 1000));
        wait_ns = MAX(due_ns - file_time_ns(survey), 0);
    } while (g_async_queue_timeout_pop(survey->orders, (guint64)(wait_ns + wait_ns / 1000) / 1000 + 1) == NULL);
    sensors_read(survey->sensors, true);
    if (survey->command != NULL)
        survey->inputs = inputs_describe(survey->command, survey->directory, survey->start_unix_ns);
    g_async_queue_push(survey->answers, survey);
    return NULL;
}

static void add_fact(const struct survey *survey, const char *key, const char *value)
{
    if (*value != '\0')
        batch_add(recorder_events(survey->session->recorder), TABLE_FACT, &(struct fact_row){key, value});
}

struct survey *survey_new(struct session *session)
{
    struct survey *survey = g_new(struct survey, 1);
    *survey = (struct survey){
        .session = session,
        .start_raw_ns = clock_read_ns(CLOCK_MONOTONIC_RAW) - tick_clock_update(&session->clock),
        .start_unix_ns = clock_read_ns(CLOCK_REALTIME_COARSE), /* that of files */
        .command = session->job == NULL ? g_strdupv(session->launch.command) : NULL,
        .directory = g_intern_string(session->launch.directory),
        .orders = g_async_queue_new(),
        .answers = g_async_queue_new(),
        .binaries = g_hash_table_new(NULL, NULL),
        .names = g_hash_table_new(g_str_hash, g_str_equal),
        .fresh_binaries = g_ptr_array_new(),
        .values = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)g_ptr_array_unref),
    };
    const char *root = g_intern_string((session->job == NULL ? g_getenv("SONDE_SENSOR_ROOT") : NULL) ?: "");
    if (*root != '\0')
        recorder_note(session->recorder, false, "The sensors were read from %s, not from the machine.", root);
    static const struct source *const no_sources[] = {NULL};
    survey->sensors = sensors_new(&(struct sensors_setup){session->job != NULL ? no_sources : sources, root,
                                                          file_time_ns, survey, survey->directory});
    survey->thread = g_thread_try_new("sensors", sense, survey, NULL);
    return survey;
}

void survey_free(struct survey *survey)
{
    if (survey == NULL || survey->thread != NULL) /* a source that hangs ends with the monitor */
        return;
    sensors_free(survey->sensors);
    g_strfreev(survey->command);
    g_strfreev(survey->inputs);
    g_async_queue_unref(survey->orders);
    g_async_queue_unref(survey->answers);
    g_hash_table_unref(survey->binaries);
    g_hash_table_unref(survey->names);
    g_ptr_array_unref(survey->fresh_binaries);
    g_hash_table_unref(survey->values);
    g_free(survey);
}

struct series_sink survey_sink(struct survey *survey)
{
    return (struct series_sink){recorder_events(survey->session->recorder), sensors_track_count(survey->sensors)};
}

int64_t survey_cpu_ns(const struct survey *survey)
{
    return (int64_t)(unsigned)g_atomic_int_get(&survey->cpu_us) * 1000;
}

void survey_add_binary(struct survey *survey, struct binary *binary)
{
    if (binary->reachable_path != NULL && g_hash_table_size(survey->binaries) < BINARIES_MAX &&
        g_hash_table_add(survey->binaries, binary))
        g_ptr_array_add(survey->fresh_binaries, binary);
}

/* Compilers and linkers sign the section .comment, each with a string. */
static char *compilers_of(const struct elf_file *file)
{
    size_t size = 0;
    const char *bytes = elf_file_items(file, elf_file_section_named(file, ".comment"), 1, &size);
    GString *text = g_string_new(NULL);
    for (size_t at = 0, length; bytes != NULL && at < size && text->len < COMMENT_MAX_BYTES; at += length + 1) {
        length = strnlen(bytes + at, size - at);
        if (length > 0)
            g_string_append_printf(text, "%s%.*s", text->len > 0 ? "; " : "", (int)MIN(length, COMMENT_MAX_BYTES),
                                   bytes + at);
    }
    return g_string_free(text, FALSE);
}

/* Open MPI, MPICH and their descendants export their version as a string. */
static void state_mpi_version(const struct survey *survey, const struct elf_file *file)
{
    static const char *const names[] = {"ompi_version_string", "MPII_Version_string", "MPIR_Version_string", NULL};
    const Elf64_Shdr *table = elf_file_section_of_type(file, SHT_DYNSYM);
    size_t count = 0, available;
    const Elf64_Sym *symbols = elf_file_items(file, table, sizeof *symbols, &count);
    for (size_t i = 0; symbols != NULL && i < count; i++) {
        if (ELF64_ST_TYPE(symbols[i].st_info) != STT_OBJECT || symbols[i].st_shndx == SHN_UNDEF ||
            !g_strv_contains(names, elf_file_string(file, table->sh_link, symbols[i].st_name)))
            continue;
        const uint8_t *bytes = elf_file_at(file, symbols[i].st_value, &available);
        g_autofree char *version =
            bytes != NULL ? g_strndup((const char *)bytes, MIN(available, VERSION_MAX_BYTES)) : NULL;
        if (version != NULL && g_ascii_isdigit(*version))
            add_fact(survey, "mpi.version", version);
    }
}

/* The process may have ended, or the file been replaced, so what the planner saw of it comes first. */
static void describe_binary(struct survey *survey, const struct binary *binary)
{
    const char *planned =
        binary_is_ready(binary) && binary->image != NULL ? image_facts(binary->image)->build_id : NULL;
    struct elf_file *file = elf_file_open(binary->reachable_path, NULL);
    if (file == NULL && planned != NULL && *planned != '\0')
        file = elf_file_open(binary->path, NULL);
    g_autofree char *build_id = file != NULL ? elf_file_build_id(file) : NULL;
    g_autofree char *compilers =
        file != NULL && (planned == NULL || g_str_equal(planned, build_id)) ? compilers_of(file) : NULL;
    if (compilers != NULL && g_str_has_prefix(binary->name, "libmpi"))
        state_mpi_version(survey, file);
    g_clear_pointer(&file, elf_file_close);

    int number = GPOINTER_TO_INT(g_hash_table_lookup(survey->names, binary->name)) + 1;
    g_hash_table_insert(survey->names, binary->name, GINT_TO_POINTER(number));
    g_autofree char *suffix = number > 1 ? g_strdup_printf("#%d", number) : g_strdup("");
    const char *const facts[][2] = {
        {"path", binary->path}, {"build_id", planned ?: build_id ?: ""}, {"compiler", compilers ?: ""}};
    for (size_t i = 0; i < G_N_ELEMENTS(facts); i++) {
        g_autofree char *key =
            g_strconcat(binary->is_executable ? "program." : "library.", binary->name, suffix, ".", facts[i][0], NULL);
        add_fact(survey, key, facts[i][1]);
    }
}

GStrv survey_read_environment(struct survey *survey, pid_t pid)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/environ", pid);
    g_autofree char *bytes = NULL;
    gsize size;
    if (survey->session->job != NULL || survey->environments_read == ENVIRONMENTS_MAX ||
        !g_file_get_contents(path, &bytes, &size, NULL))
        return NULL;
    survey->environments_read++;
    GPtrArray *entries = g_ptr_array_new();
    for (const char *entry = bytes, *value; entry < bytes + size; entry += strlen(entry) + 1) {
        g_autofree char *key = environment_fact(entry, &value);
        if (key != NULL)
            g_ptr_array_add(entries, g_strdup(entry));
    }
    g_ptr_array_add(entries, NULL);
    return (GStrv)g_ptr_array_free(entries, FALSE);
}

static int compare_texts(const void *a, const void *b)
{
    return strverscmp(*(char *const *)a, *(char *const *)b);
}

void survey_add_environment(struct survey *survey, char **entries)
{
    survey->has_environment |= entries != NULL;
    for (const char *value; entries != NULL && *entries != NULL; entries++) {
        g_autofree char *key = environment_fact(*entries, &value);
        if (key == NULL)
            continue;
        if (!g_hash_table_contains(survey->values, key))
            g_hash_table_insert(survey->values, g_strdup(key), g_ptr_array_new_with_free_func(g_free));
        GPtrArray *values = g_hash_table_lookup(survey->values, key);
        if (values->len > VALUES_MAX || g_ptr_array_find_with_equal_func(values, value, g_str_equal, NULL))
            continue;
        g_ptr_array_add(values, g_strdup(value));
        g_ptr_array_sort(values, compare_texts);
        g_autoptr(GString) text = g_string_new(NULL);
        for (guint i = 0; i < values->len; i++)
            g_string_append_printf(text, "%s%s", i > 0 ? " | " : "", i < VALUES_MAX ? (char *)values->pdata[i] : "...");
        add_fact(survey, key, text->str);
    }
}

void survey_finish(struct survey *survey)
{
    g_async_queue_push(survey->orders, survey);
    if (!survey->has_environment && survey->session->job == NULL) {
        g_auto(GStrv) own = g_get_environ();
        survey_add_environment(survey, own);
    }
    if (survey->thread == NULL || g_async_queue_timeout_pop(survey->answers, PATIENCE_US) == NULL) {
        sensors_give_up(survey->sensors);
        return;
    }
    g_thread_join(g_steal_pointer(&survey->thread));
    for (char **fact = survey->inputs; fact != NULL && *fact != NULL; fact += 2)
        add_fact(survey, fact[0], fact[1]);
}

void survey_write(struct survey *survey, struct batch *increments, bool commit)
{
    for (guint i = 0; i < survey->fresh_binaries->len; i++)
        describe_binary(survey, survey->fresh_binaries->pdata[i]);
    g_ptr_array_set_size(survey->fresh_binaries, 0);
    sensors_write(survey->sensors, recorder_events(survey->session->recorder), increments, commit);
}
