#include "census/extract.h"

#include "analysis/resources.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#define OTHER_APPLICATIONS "[others]"
#define SET_TEXT(field, text) g_strlcpy(field, (text) ?: "", sizeof(field))

struct application {
    char *name;
    double time_ns;
    struct tally functions; /* struct part_function */
};

/* A row before it has its texts, which only the largest get. */
struct candidate {
    uint32_t index; /* of a module, function or shape */
    struct amount time, calls;
};

static void application_free(gpointer data)
{
    struct application *application = data;
    tally_clear(&application->functions);
    g_free(application->name);
    g_free(application);
}

static void add_functions(struct application *application, const struct part_function *more, guint count)
{
    for (guint i = 0; i < count; i++) {
        struct part_function *sum = tally_get(&application->functions, more[i].function);
        sum->function = more[i].function;
        sum->calls = add_saturating(sum->calls, more[i].calls);
        sum->self_ns += more[i].self_ns;
        sum->total_ns += more[i].total_ns;
        application->time_ns += more[i].self_ns;
    }
}

static int compare_applications(const void *a, const void *b)
{
    const struct application *first = *(struct application *const *)a, *second = *(struct application *const *)b;
    return (first->time_ns < second->time_ns) - (first->time_ns > second->time_ns);
}

static GPtrArray *find_applications(const struct profile *profile)
{
    GPtrArray *all = g_ptr_array_new_with_free_func(application_free);
    g_autoptr(GHashTable) by_name = g_hash_table_new(g_str_hash, g_str_equal);
    for (guint i = 0; i < profile->threads->len; i++) {
        const struct part *thread = &g_array_index(profile->threads, struct part, i);
        g_autofree char *name = g_path_get_basename(*thread->executable ? thread->executable : "[lost]");
        struct application *application = g_hash_table_lookup(by_name, name);
        if (application == NULL) {
            application = g_new(struct application, 1);
            *application = (struct application){g_steal_pointer(&name), 0, TALLY_OF(struct part_function)};
            g_hash_table_insert(by_name, application->name, application);
            g_ptr_array_add(all, application);
        }
        add_functions(application, (void *)thread->functions->data, thread->functions->len);
    }
    g_ptr_array_sort(all, compare_applications);
    if (all->len <= EXTRACT_APPLICATIONS_MAX)
        return all;
    struct application *rest = all->pdata[EXTRACT_APPLICATIONS_MAX - 1];
    g_free(rest->name);
    rest->name = g_strdup(OTHER_APPLICATIONS);
    for (guint i = EXTRACT_APPLICATIONS_MAX; i < all->len; i++) {
        const struct tally *functions = &((struct application *)all->pdata[i])->functions;
        add_functions(rest, (void *)functions->rows, functions->count);
    }
    g_ptr_array_set_size(all, EXTRACT_APPLICATIONS_MAX);
    return all;
}

static struct amount time_part(const struct profile *profile, struct figure whole, double part_ns)
{
    struct amount amount = amount_part(amount_of(whole, 1e-9), fmax(part_ns, 0) * 1e-9);
    amount.doubts |= profile->facts.is_whole ? 0 : AMOUNT_PARTIAL;
    return amount;
}

static struct amount calls_part(struct count whole, int64_t part)
{
    return amount_of(figure_of((double)part, whole.quality), 1);
}

static const struct collection *library_of(const struct profile *profile, uint32_t module)
{
    for (guint i = 0; i < profile->libraries->len; i++) {
        const struct collection *library = &g_array_index(profile->libraries, struct collection, i);
        if (library->path == catalog_module(profile->catalog, module)->path)
            return library;
    }
    return NULL;
}

static void list_libraries(const struct profile *profile, const struct application *application, GArray *list)
{
    struct tally modules = TALLY_OF(struct part_function);
    for (uint32_t i = 0; i < application->functions.count; i++) {
        const struct part_function *function = tally_row(&application->functions, i);
        struct part_function *sum = tally_get(&modules, catalog_function(profile->catalog, function->function)->module);
        sum->calls = add_saturating(sum->calls, function->calls);
        sum->self_ns += function->self_ns;
    }
    for (uint32_t i = 0; i < modules.count; i++) {
        const struct part_function *sum = tally_row(&modules, i);
        const struct collection *whole = library_of(profile, (uint32_t)modules.keys[i]);
        if (whole != NULL)
            g_array_append_vals(list,
                                &(struct candidate){(uint32_t)modules.keys[i],
                                                    time_part(profile, whole->self, sum->self_ns),
                                                    calls_part(whole->calls, sum->calls)},
                                1);
    }
    tally_clear(&modules);
}

static void list_some_functions(const struct profile *profile, const struct application *application, bool are_routines,
                                GArray *list)
{
    for (uint32_t i = 0; i < application->functions.count; i++) {
        const struct part_function *part = tally_row(&application->functions, i);
        const struct function_profile *whole = profile_find(profile, part->function);
        if (whole == NULL || (are_routines && catalog_function(profile->catalog, part->function)->group == GROUP_NONE))
            continue;
        struct candidate candidate = {part->function,
                                      are_routines ? time_part(profile, whole->total, part->total_ns)
                                                   : time_part(profile, whole->self, part->self_ns),
                                      calls_part(whole->calls, part->calls)};
        g_array_append_val(list, candidate);
    }
}

static void list_functions(const struct profile *profile, const struct application *application, GArray *list)
{
    list_some_functions(profile, application, false, list);
}

static void list_routines(const struct profile *profile, const struct application *application, GArray *list)
{
    list_some_functions(profile, application, true, list);
}

/* A run has its shapes by function only, so where two applications call one, each may have had none of them or all. */
static struct amount divide_shape(struct amount whole, double share)
{
    return (struct amount){whole.value * fmin(fmax(share, 0), 1), 0, whole.high, whole.doubts | AMOUNT_ESTIMATED};
}

static void list_shapes(const struct profile *profile, const struct application *application, GArray *list)
{
    for (guint i = 0; i < profile->shapes->len; i++) {
        const struct shape *shape = &g_array_index(profile->shapes, struct shape, i);
        const struct part_function *part = tally_find(&application->functions, shape->function);
        const struct function_profile *whole = profile_find(profile, shape->function);
        if (part == NULL || part->calls <= 0)
            continue;
        struct candidate candidate = {i, time_part(profile, shape->total, shape->total.value),
                                      amount_of(shape->calls, 1)};
        if (part->calls < whole->calls.value) {
            candidate.time = divide_shape(candidate.time, part->total_ns / whole->total.value);
            candidate.calls = divide_shape(candidate.calls, (double)part->calls / (double)whole->calls.value);
        }
        g_array_append_val(list, candidate);
    }
}

static void name_library(const struct profile *profile, uint32_t module, struct extract_row *row)
{
    SET_TEXT(row->name, catalog_module(profile->catalog, module)->name);
}

static void name_function(const struct profile *profile, uint32_t function, struct extract_row *row)
{
    g_autofree char *name = catalog_name(profile->catalog, function);
    SET_TEXT(row->name, name);
    SET_TEXT(row->library, catalog_module_of(profile->catalog, function)->name);
}

static void name_shape(const struct profile *profile, uint32_t index, struct extract_row *row)
{
    const struct shape *shape = &g_array_index(profile->shapes, struct shape, index);
    name_function(profile, shape->function, row);
    g_auto(GStrv) names = g_strsplit(catalog_function(profile->catalog, shape->function)->dimensions, " ", -1);
    g_autoptr(GString) sizes = g_string_new(NULL);
    for (guint i = 0, count = 0; i < SHAPE_AXES; i++) {
        if (shape->high[i] < 0)
            continue;
        int64_t low = MAX(shape->low[i], 0);
        g_string_append_printf(sizes, "%s%.8s:%" PRId64, count > 0 ? " " : "",
                               i < g_strv_length(names) ? names[i] : "size",
                               low > 0 ? INT64_C(1) << (g_bit_storage((gulong)low) - 1) : 0);
        row->low[count] = low;
        row->high[count++] = shape->high[i];
    }
    SET_TEXT(row->sizes, sizes->str);
}

static const struct {
    void (*list)(const struct profile *profile, const struct application *application, GArray *list);
    void (*name)(const struct profile *profile, uint32_t index, struct extract_row *row);
} kinds[KIND_APPLICATION] = {
    [KIND_LIBRARY] = {list_libraries, name_library},
    [KIND_FUNCTION] = {list_functions, name_function},
    [KIND_ROUTINE] = {list_routines, name_function},
    [KIND_SHAPE] = {list_shapes, name_shape},
};

static int compare_candidates(const void *a, const void *b)
{
    const struct candidate *first = a, *second = b;
    return (first->time.value < second->time.value) - (first->time.value > second->time.value);
}

/* Returns the time of all rows of KIND, those that are left out included. */
static struct amount add_rows(const struct profile *profile, const struct application *application, uint32_t number,
                              enum census_kind kind, GArray *rows)
{
    g_autoptr(GArray) list = g_array_new(FALSE, FALSE, sizeof(struct candidate));
    kinds[kind].list(profile, application, list);
    g_array_sort(list, compare_candidates);
    struct amount sum = {0};
    for (guint i = 0; i < list->len; i++) {
        const struct candidate *candidate = &g_array_index(list, struct candidate, i);
        amount_add(&sum, candidate->time);
        if (i > EXTRACT_ROWS_MAX || !(candidate->time.value > 0))
            continue;
        struct extract_row row = {number, kind, .time = candidate->time, .calls = candidate->calls};
        if (i < EXTRACT_ROWS_MAX)
            kinds[kind].name(profile, candidate->index, &row);
        else
            row = (struct extract_row){number, kind, .time.high = candidate->time.value};
        g_array_append_val(rows, row);
    }
    return sum;
}

static void describe_job(struct extract *extract, const struct profile *profile)
{
    if (profile->resources->hosts->len > 0) {
        GHashTable *facts = ((const struct host_survey *)profile->resources->hosts->pdata[0])->facts;
        const struct {
            char *field;
            const char *key;
        } texts[] = {{extract->scheduler, "job.scheduler"}, {extract->cluster, "job.cluster"},
                     {extract->project, "job.project"},     {extract->job_id, "job.id"},
                     {extract->array_id, "job.array_id"},   {extract->array_index, "job.array_index"}};
        for (size_t i = 0; i < G_N_ELEMENTS(texts); i++)
            g_strlcpy(texts[i].field, g_hash_table_lookup(facts, texts[i].key) ?: "", EXTRACT_WORD_BYTES);
        extract->unmeasured_count =
            g_ascii_strtoll(g_hash_table_lookup(facts, "job.unmeasured_processes") ?: "", NULL, 10);
    }
    if (*extract->job_id == '\0') /* an ordinary run that somebody has put there */
        SET_TEXT(extract->job_id, extract->launch);
}

static void describe_run(struct extract *extract, const struct profile *profile)
{
    const struct facts *facts = &profile->facts;
    extract->state = facts->is_running ? STATE_RUNNING : facts->is_complete ? STATE_COMPLETE : STATE_INCOMPLETE;
    extract->host_count = facts->hosts->len;
    if (facts->hosts->len > 0)
        SET_TEXT(extract->host, g_array_index(facts->hosts, struct host, 0).name);
    extract->process_count = facts->process_count;
    extract->start_s = (double)facts->start_unix_ns * 1e-9;
    extract->end_s = extract->start_s + facts->wall_ns * 1e-9;
    extract->cpu = amount_of(usage_figure(&profile->resources->usage, USAGE_CPU), 1e-9);
    extract->peak_bytes = amount_of(usage_figure(&profile->resources->usage, USAGE_PEAK), 1);
    extract->cpu.doubts |= facts->is_whole ? 0 : AMOUNT_PARTIAL;
    extract->peak_bytes.doubts |= facts->is_whole ? 0 : AMOUNT_PARTIAL;
    describe_job(extract, profile);
}

static void see_row(void *extract, struct recording *recording, const struct row *row)
{
    (void)recording;
    if (row->table == TABLE_LAUNCH)
        SET_TEXT(((struct extract *)extract)->launch, row->as.launch.id);
}

static void see_thread(void *extract, const struct thread *thread, const struct estimate *estimate)
{
    (void)extract, (void)thread, (void)estimate;
}

static void see_file_end(void *extract, const struct recording *recording, const char *host)
{
    (void)extract, (void)recording, (void)host;
}

static void see_run_end(void *extract, struct facts *facts)
{
    (void)extract, (void)facts;
}

struct extract *extract_of_failure(const char *why)
{
    struct extract *extract = g_new0(struct extract, 1);
    SET_TEXT(extract->failure, why);
    return extract;
}

struct extract *extract_read(const char *run)
{
    g_autoptr(GError) error = NULL;
    struct extract *extract = g_new0(struct extract, 1);
    const struct profile_listener listener = {extract, see_row, see_thread, see_file_end, see_run_end, {0}};
    struct profile *profile = profile_read(
        run, &(struct profile_options){.paths = true, .threads = true, .shapes = true, .listener = &listener}, &error);
    if (profile == NULL) {
        SET_TEXT(extract->failure, error->message + (g_str_has_prefix(error->message, run) ? strlen(run) + 2 : 0));
        return extract;
    }
    describe_run(extract, profile);
    g_autoptr(GPtrArray) applications = find_applications(profile);
    g_autoptr(GArray) rows = g_array_new(FALSE, FALSE, sizeof(struct extract_row));
    extract->application_count = applications->len;
    for (guint i = 0; i < applications->len; i++) {
        const struct application *application = applications->pdata[i];
        SET_TEXT(extract->applications[i].name, application->name);
        extract->applications[i].time = add_rows(profile, application, i, KIND_LIBRARY, rows);
        for (enum census_kind kind = KIND_FUNCTION; kind < KIND_APPLICATION; kind++)
            add_rows(profile, application, i, kind, rows);
    }
    profile_free(profile);
    extract->row_count = rows->len;
    extract = g_realloc(extract, extract_bytes(rows->len));
    if (rows->len > 0)
        memcpy(extract->rows, rows->data, rows->len * sizeof *extract->rows);
    return extract;
}
