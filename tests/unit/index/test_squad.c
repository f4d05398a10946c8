/* A trace that is divided among tasks gives what one process does. The other tasks are this program, run again. */
#include "asking.h"

#include "crew/link.h"
#include "trace/witness.h"

#include <glib/gstdio.h>
#include <poll.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    TASKS = 4,
    EXIT_DIED = 7,
};

static const char *program;
static void *meeting_place; /* a struct generated, for its folder */
static struct crew *crew;
static GPid tasks[TASKS];

static struct crew *join(const char *place, guint rank)
{
    return crew_join((struct crew_task){"launch", rank, TASKS}, (const char *[]){place, NULL});
}

static void die_if(const char *fate, const char *moment)
{
    if (g_str_equal(fate, moment))
        _exit(EXIT_DIED);
}

static bool survey(void *fate G_GNUC_UNUSED, double fraction G_GNUC_UNUSED)
{
    return true;
}

static void begin(void *fate, const struct trace *trace)
{
    (void)trace;
    die_if(fate, "begin");
}

static bool take(void *fate, struct sightings *batch)
{
    die_if(fate, "take");
    batch->count = 0;
    return true;
}

static void settle(void *fate)
{
    die_if(fate, "settle");
}

/* FATE is empty, or where the task dies. */
static int follow(const char *place, guint rank, char *fate)
{
    crew = join(place, rank);
    struct squad *squad = squad_join(crew);
    die_if(fate, "muster");
    if (squad && *fate)
        trace_help(squad, &(struct trace_witness){fate, survey, begin, take, settle, NULL});
    else if (squad)
        index_help(squad);
    squad_leave();
    crew_leave(crew);
    return 0;
}

/* The last task gets FATE. */
static void start_tasks(enum squad_need need, const char *fate)
{
    assert_int_equal(run_set_up(&meeting_place), 0);
    const char *place = ((struct generated *)meeting_place)->folder;
    crew = join(place, 0);
    squad_invite(crew, need);
    for (guint rank = 1; rank < TASKS; rank++) {
        const char *words[] = {program, place, (char[]){(char)('0' + rank), 0}, rank == TASKS - 1 ? fate : "", NULL};
        assert_true(
            g_spawn_async(NULL, (char **)words, NULL, G_SPAWN_DO_NOT_REAP_CHILD, NULL, NULL, &tasks[rank], NULL));
    }
}

static struct squad_summary end_tasks(int last_status)
{
    struct squad_summary summary = squad_summarise();
    squad_leave();
    crew_leave(crew);
    for (guint rank = 1; rank < TASKS; rank++) {
        int status = -1;
        assert_int_equal(waitpid(tasks[rank], &status, 0), tasks[rank]);
        assert_int_equal(status, W_EXITCODE(rank == TASKS - 1 ? last_status : 0, 0));
    }
    run_tear_down(&meeting_place);
    return summary;
}

static char *describe_analysis(const struct generated *run, struct trace_options options)
{
    struct outcome outcome = {trace_open(run->folder, &options, NULL), NULL, NULL};
    outcome.analysis = trace_analyse(outcome.trace);
    const struct trace_findings *findings = outcome.findings = trace_findings(outcome.trace);
    g_autofree char *values = outcome_describe(&outcome);
    GString *text = g_string_new(values);
    g_string_append_printf(text, "\n%" PRId64 " %" PRId64 " %" PRId64 " %" PRId64 " %u\n", findings->events,
                           findings->compensated_ns, findings->shifted, findings->longest_shift_ns,
                           outcome.analysis->sizes->len);
    for (guint i = 0; i < findings->warnings->len; i++)
        g_string_append_printf(text, "%s\n", (const char *)findings->warnings->pdata[i]);
    outcome_free(&outcome);
    return g_string_free(text, FALSE);
}

/* The leader's catalog has the functions in another order, as after a profile. */
static void assert_same_analysis(const struct generated *run, int cores)
{
    struct catalog *catalog = catalog_new();
    catalog_add_function(catalog, &(struct function_row){.symbol = "first", .group = "", .dimensions = ""},
                         MODULE_LOST);
    g_autofree char *alone = describe_analysis(run, (struct trace_options){.catalog = catalog, .cores = 1});
    g_autofree char *divided =
        describe_analysis(run, (struct trace_options){.divides = true, .catalog = catalog, .cores = cores});
    assert_same_lines(alone, divided);
    catalog_free(catalog);
}

static void assert_whole(struct squad_summary summary)
{
    assert_int_equal(summary.size, TASKS);
    assert_null(summary.fault);
}

static void random_programs_give_the_same(void **state)
{
    start_tasks(SQUAD_IN_ANY_CASE, "");
    for (uint32_t seed = 0; seed <= 17; seed++) {
        write_random(*state, seed, 300);
        assert_same_analysis(*state, 1 + (int)(seed % 2));
    }
    assert_whole(end_tasks(0));
}

/* A ring with a collective now and then, which is long enough for pauses, and for the paths to be collected. */
static void many_ranks_give_the_same(void **state)
{
    enum {
        RANKS = 400
    };
    struct script *script = script_new(*state, RANKS, RANKS);
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    for (int step = 0; step < 300; step++) {
        int64_t sent_ns[RANKS];
        for (int rank = 0; rank < RANKS; rank++) {
            compute(script, rank, WORK + (uint32_t)step % 2, g_rand_int_range(random, 30 * US, 90 * US));
            sent_ns[rank] = send_to(script, rank, (rank + 1) % RANKS, 8);
        }
        for (int rank = 0; rank < RANKS; rank++)
            receive_from(script, rank, (rank + RANKS - 1) % RANKS, 8, sent_ns[(rank + RANKS - 1) % RANKS]);
        if (step % 50 == 0)
            collective(script, OPERATION_ALLREDUCE, PEER_ANY, 8);
    }
    finalize(script);
    script_write(script);
    script_free(script);
    start_tasks(SQUAD_IN_ANY_CASE, "");
    assert_same_analysis(*state, 2);
    assert_whole(end_tasks(0));
}

static void senseless_traces_give_the_same(void **state)
{
    start_tasks(SQUAD_IN_ANY_CASE, "");
    for (uint32_t seed = 0; seed < 24; seed++) {
        run_clear(*state);
        struct script *script = script_new(*state, 6, 6);
        script_add_random(script, seed, 300);
        script_spoil(script, seed, 100);
        script->hosts = 1 + (int)(seed / 2 % 2);
        script_write(script);
        script_free(script);
        assert_same_analysis(*state, 1);
    }
    assert_whole(end_tasks(0));
}

static void a_backlog_is_dropped_alike(void **state)
{
    struct script *script = script_new(*state, 2, 2);
    script_add_flood(script, 0, 1);
    collective(script, OPERATION_BARRIER, PEER_ANY, 0);
    script_write(script);
    script_free(script);
    start_tasks(SQUAD_IN_ANY_CASE, "");
    assert_same_analysis(*state, 1);
    assert_whole(end_tasks(0));
}

static char *describe_index(const struct generated *run)
{
    struct index *index = open_index(run);
    g_autofree char *answers = ask_everything(index);
    assert_non_null(answers);
    char *text = g_strconcat(index_report(index), answers, NULL);
    assert_int_equal(g_unlink(index->path), 0);
    index_close(index);
    return text;
}

/* Each rank has paths of its own, more in all than a byte can number, and another order of the common ones. */
static void write_many_paths(struct generated *run)
{
    struct script *script = script_new(run, 8, 8);
    script->hosts = 2;
    for (int rank = 0; rank < script->ranks; rank++) {
        for (int depth = 0; depth < 40; depth++)
            cross(script, rank, EVENT_ENTER, WORK + (uint32_t)(depth % 2 ? 2 : (rank >> depth / 2 % 3) & 1));
    }
    script_add_random(script, 3, 800);
    finalize(script);
    script_write(script);
    script_free(script);
}

static void the_index_gives_the_same_answers(void **state)
{
    write_many_paths(*state);
    g_autofree char *alone = describe_index(*state);
    start_tasks(SQUAD_IN_ANY_CASE, "");
    for (int turn = 0; turn < 2; turn++) {
        g_autofree char *divided = describe_index(*state);
        assert_same_lines(alone, divided);
    }
    assert_whole(end_tasks(0));
}

static void the_leader_begins_again_if_a_task_dies(void **state)
{
    static const char *const fates[] = {"muster", "begin", "take", "settle"};
    write_many_paths(*state);
    g_autofree char *alone = describe_index(*state);
    for (size_t i = 0; i < G_N_ELEMENTS(fates); i++) {
        start_tasks(SQUAD_IN_ANY_CASE, fates[i]);
        g_autofree char *divided = describe_index(*state);
        assert_non_null(end_tasks(EXIT_DIED).fault);
        assert_same_lines(alone, divided);
    }
}

static void a_small_trace_stays_with_the_leader(void **state)
{
    write_random(*state, 8, 300);
    start_tasks(SQUAD_IF_IT_PAYS, "");
    assert_same_analysis(*state, 1);
    assert_int_equal(end_tasks(0).size, 0);
}

static void *connect_to(void *door)
{
    return GINT_TO_POINTER(link_connect(door));
}

static void both_ends_need_the_secret(void **state)
{
    (void)state;
    struct door door;
    int listener = door_open(&door);
    door.address_count = 0;
    for (uint8_t error = 0; error < 2; error++) {
        struct door theirs = door;
        theirs.secret[5] ^= error;
        GThread *thread = g_thread_new("task", connect_to, &theirs);
        assert_int_equal(poll(&(struct pollfd){listener, POLLIN, 0}, 1, -1), 1);
        int admitted = link_admit(listener, &door), connected = GPOINTER_TO_INT(g_thread_join(thread));
        assert_int_equal(close(admitted), -error);
        assert_int_equal(close(connected), -error);
    }
    close(listener);
}

int main(int argc, char **argv)
{
    if (argc == 4)
        return follow(argv[1], (guint)(argv[2][0] - '0'), argv[3]);
    program = argv[0];
    const struct CMUnitTest tests[] = {
        RUN_TEST(random_programs_give_the_same),       RUN_TEST(many_ranks_give_the_same),
        RUN_TEST(senseless_traces_give_the_same),      RUN_TEST(a_backlog_is_dropped_alike),
        RUN_TEST(the_index_gives_the_same_answers),    RUN_TEST(the_leader_begins_again_if_a_task_dies),
        RUN_TEST(a_small_trace_stays_with_the_leader), cmocka_unit_test(both_ends_need_the_secret),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
