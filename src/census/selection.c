#include "census/selection.h"

#include <fnmatch.h>
#include <math.h>
#include <string.h>

static const char query[] =
    "SELECT month, project, user, application, parts.id, runs.id, jobs.id, core_s, low_s, high_s, doubts, job_id,"
    " array_id, array_index, scheduler, cluster, jobs.uid, host, hosts, state, runs.start_s, runs.end_s, processes,"
    " unmeasured_processes, cpu_s, cpu_doubts, max_rss_bytes, max_rss_doubts,"
    " (SELECT name FROM items WHERE id = top_library), (SELECT name FROM items WHERE id = top_function)"
    " FROM jobs JOIN runs ON job = jobs.id JOIN parts ON run = runs.id"
    " WHERE ?1 IS NULL OR job_id = ?1 OR array_id = ?1 OR array_id || '_' || array_index = ?1"
    " OR (scheduler = 'pbs' AND substr(job_id, 1, length(?1) + 1) = ?1 || '.')"
    " ORDER BY jobs.start_s, jobs.id, runs.id";

/* The query's columns. The facets come first. */
enum {
    COLUMN_PART = FACET_COUNT,
    COLUMN_RUN,
    COLUMN_JOB,
    COLUMN_TIME,
    COLUMN_JOB_ID = COLUMN_TIME + 4,
    COLUMN_ARRAY_ID,
    COLUMN_ARRAY_INDEX,
    COLUMN_SCHEDULER,
    COLUMN_CLUSTER,
    COLUMN_UID,
    COLUMN_HOST,
    COLUMN_HOSTS,
    COLUMN_STATE,
    COLUMN_START,
    COLUMN_END,
    COLUMN_PROCESSES,
    COLUMN_UNMEASURED,
    COLUMN_CPU,
    COLUMN_PEAK = COLUMN_CPU + 2,
    COLUMN_LIBRARY = COLUMN_PEAK + 2,
    COLUMN_FUNCTION,
};

struct chooser {
    struct census_answer *answer;
    sqlite3_stmt *row;
    int64_t job_id, run_id;
    /* Of the current job. */
    GHashTable *hosts;
    struct tally applications; /* struct application_sum, by the address of the name */
    double largest_s;
};

struct application_sum {
    double time_s, largest_part_s;
    const char *library, *function;
};

static const char *keep(const struct chooser *chooser, int column)
{
    return g_string_chunk_insert_const(chooser->answer->texts, database_text(chooser->row, column));
}

static bool is_wanted(const struct census_question *question, sqlite3_stmt *row)
{
    for (int facet = 0; facet < FACET_COUNT; facet++) {
        const char *glob = question->globs[facet];
        if (glob != NULL && !g_str_equal(glob, database_text(row, facet)) &&
            fnmatch(glob, database_text(row, facet), 0) != 0 &&
            !(facet == FACET_USER && g_str_equal(glob, database_text(row, COLUMN_UID))))
            return false;
    }
    return question->without_users == NULL ||
           !(g_strv_contains(question->without_users, database_text(row, FACET_USER)) ||
             g_strv_contains(question->without_users, database_text(row, COLUMN_UID)));
}

static void begin_job(struct chooser *chooser)
{
    struct census_job job = {.id = keep(chooser, COLUMN_JOB_ID),
                             .array_id = keep(chooser, COLUMN_ARRAY_ID),
                             .array_index = keep(chooser, COLUMN_ARRAY_INDEX),
                             .scheduler = keep(chooser, COLUMN_SCHEDULER),
                             .cluster = keep(chooser, COLUMN_CLUSTER),
                             .user = keep(chooser, FACET_USER),
                             .project = keep(chooser, FACET_PROJECT),
                             .uid = sqlite3_column_int64(chooser->row, COLUMN_UID),
                             .start_s = INFINITY};
    g_array_append_val(chooser->answer->jobs, job);
    g_hash_table_remove_all(chooser->hosts);
    tally_clear(&chooser->applications);
    chooser->largest_s = -1;
}

/* One that has no interval. */
static struct amount plain_amount(sqlite3_stmt *row, int column)
{
    double value = sqlite3_column_double(row, column);
    return (struct amount){value, value, value, (unsigned)sqlite3_column_int(row, column + 1)};
}

static void add_run(struct chooser *chooser, struct census_job *job)
{
    sqlite3_stmt *row = chooser->row;
    enum census_state state = MIN((unsigned)sqlite3_column_int(row, COLUMN_STATE), STATE_COUNT - 1);
    chooser->answer->run_count++;
    chooser->answer->state_counts[state]++;
    job->state = MAX(job->state, state);
    job->run_count++;
    g_hash_table_add(chooser->hosts, (gpointer)keep(chooser, COLUMN_HOST));
    job->host_count =
        MAX(MAX(job->host_count, sqlite3_column_int64(row, COLUMN_HOSTS)), g_hash_table_size(chooser->hosts));
    job->process_count += sqlite3_column_int(row, COLUMN_PROCESSES);
    job->unmeasured_count += sqlite3_column_int(row, COLUMN_UNMEASURED);
    job->start_s = fmin(job->start_s, sqlite3_column_double(row, COLUMN_START));
    job->end_s = fmax(job->end_s, sqlite3_column_double(row, COLUMN_END));
    amount_add(&chooser->answer->cpu, plain_amount(row, COLUMN_CPU));
    amount_add(&job->cpu, plain_amount(row, COLUMN_CPU));
    struct amount peak = plain_amount(row, COLUMN_PEAK);
    unsigned doubts = job->peak_bytes.doubts | peak.doubts;
    if (peak.value > job->peak_bytes.value)
        job->peak_bytes = peak;
    job->peak_bytes.doubts = doubts;
}

static void add_part(struct chooser *chooser, struct census_job *job, const struct chosen_part *part)
{
    struct census_answer *answer = chooser->answer;
    amount_add(&answer->time, part->time);
    const char *month = part->facets[FACET_MONTH];
    if (answer->first_month == NULL || strcmp(month, answer->first_month) < 0)
        answer->first_month = month;
    if (g_strcmp0(month, answer->last_month) > 0)
        answer->last_month = month;

    amount_add(&job->time, part->time);
    struct application_sum *sum = tally_get(&chooser->applications, (uintptr_t)part->facets[FACET_APPLICATION]);
    sum->time_s += part->time.value;
    if (sum->library == NULL || part->time.value > sum->largest_part_s)
        *sum = (struct application_sum){sum->time_s, part->time.value, keep(chooser, COLUMN_LIBRARY),
                                        keep(chooser, COLUMN_FUNCTION)};
    if (job->application != NULL && sum->time_s < chooser->largest_s)
        return;
    chooser->largest_s = sum->time_s;
    job->application = part->facets[FACET_APPLICATION];
    job->library = sum->library;
    job->function = sum->function;
}

GArray *census_choose_parts(struct database *database, const struct census_question *question,
                            struct census_answer *answer)
{
    GArray *parts = g_array_new(FALSE, FALSE, sizeof(struct chosen_part));
    struct chooser chooser = {.answer = answer,
                              .row = database_ask(database, query, "t", question->job_id),
                              .hosts = g_hash_table_new(NULL, NULL),
                              .applications = TALLY_OF(struct application_sum)};
    while (database_step(database, chooser.row)) {
        if (!is_wanted(question, chooser.row))
            continue;
        int64_t job_id = sqlite3_column_int64(chooser.row, COLUMN_JOB),
                run_id = sqlite3_column_int64(chooser.row, COLUMN_RUN);
        if (answer->jobs->len == 0 || job_id != chooser.job_id)
            begin_job(&chooser);
        struct census_job *job = &g_array_index(answer->jobs, struct census_job, answer->jobs->len - 1);
        if (run_id != chooser.run_id)
            add_run(&chooser, job);
        chooser.job_id = job_id;
        chooser.run_id = run_id;
        struct chosen_part part = {.id = sqlite3_column_int64(chooser.row, COLUMN_PART),
                                   .job = answer->jobs->len,
                                   .time = database_amount(chooser.row, COLUMN_TIME)};
        for (int facet = 0; facet < FACET_COUNT; facet++)
            part.facets[facet] = keep(&chooser, facet);
        add_part(&chooser, job, &part);
        g_array_append_val(parts, part);
    }
    answer->job_count = answer->jobs->len;
    g_hash_table_unref(chooser.hosts);
    tally_clear(&chooser.applications);
    return parts;
}
