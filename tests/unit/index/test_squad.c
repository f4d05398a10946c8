/* A trace that is divided among tasks gives what one process does. The other tasks are this program, run again. */
#include "asking.h"

#include "crew/link.h"
#include "store/chunk.h"
#include "trace/witness.h"

#include <glib/gstdio.h>
#include <poll.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    TASKS = 4,
    EXIT_DIED = 7,
};

static const char *program;
static void *meeting_place; /* a struct generated, for its folder */
static struct crew *crew;
static guint task_count;
static GPid tasks[SQUAD_MEMBERS_MAX];

static struct crew *join(const char *place, guint rank)
{
    return crew_join((struct crew_task){"launch", rank, task_count}, (const char *[]){place, NULL});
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

/* As if its host had lost the file system. */
static void lose_files(void)
{
    struct stat status;
    for (int fd = STDERR_FILENO + 1; fd < 100; fd++)
        if (fstat(fd, &status) == 0 && S_ISREG(status.st_mode))
            dup2(STDIN_FILENO, fd);
}

static void begin(void *fate, const struct trace *trace)
{
    (void)trace;
    if (g_str_equal(fate, "blindness"))
        lose_files();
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

/* FATE is empty, where the task dies, "blindness", or a host file that only the leader has read. */
static int follow(const char *place, guint rank, char *fate)
{
    crew = join(place, rank);
    struct squad *squad = squad_join(crew);
    die_if(fate, "muster");
    if (g_path_is_absolute(fate))
        g_unlink(fate);
    if (squad && *fate)
        trace_help(squad, &(struct trace_witness){fate, survey, begin, take, settle, NULL});
    else if (squad)
        index_help(squad);
    squad_leave();
    crew_leave(crew);
    return 0;
}

/* The last task gets FATE. */
static void start_so_many(guint count, enum squad_need need, const char *fate)
{
    task_count = count;
    assert_int_equal(run_set_up(&meeting_place), 0);
    const char *place = ((struct generated *)meeting_place)->folder;
    crew = join(place, 0);
    squad_invite(crew, need);
    for (guint rank = 1; rank < count; rank++) {
        g_autofree char *numbers = g_strdup_printf("%u %u", rank, count);
        const char *words[] = {program, place, numbers, rank == count - 1 ? fate : "", NULL};
        assert_true(
            g_spawn_async(NULL, (char **)words, NULL, G_SPAWN_DO_NOT_REAP_CHILD, NULL, NULL, &tasks[rank], NULL));
    }
}

static void start_tasks(enum squad_need need, const char *fate)
{
    start_so_many(TASKS, need, fate);
}

static struct squad_summary end_tasks(int last_status)
{
    struct squad_summary summary = squad_summarise();
    squad_leave();
    crew_leave(crew);
    for (guint rank = 1; rank < task_count; rank++) {
        int status = -1;
        assert_int_equal(waitpid(tasks[rank], &status, 0), tasks[rank]);
        assert_int_equal(status, W_EXITCODE(rank == task_count - 1 ? last_status : 0, 0));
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
    assert_int_equal(summary.size, task_count);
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

static void end(void *fate, const struct trace *trace, const struct trace_analysis *analysis)
{
    (void)fate, (void)trace, (void)analysis;
}

static void a_task_that_cannot_read_does_not_damage_the_result(void **state)
{
    const struct trace_witness witness = {(char[]){""}, survey, begin, take, settle, end};
    write_many_paths(*state);
    g_autofree char *alone = describe_analysis(*state, (struct trace_options){0});
    start_so_many(2, SQUAD_IN_ANY_CASE, "blindness");
    g_autofree char *divided = describe_analysis(*state, (struct trace_options){.divides = true, .witness = &witness});
    const char *fault = end_tasks(0).fault;
    assert_same_lines(alone, divided);
    assert_non_null(fault);
}

static void a_small_trace_stays_with_the_leader(void **state)
{
    write_random(*state, 8, 300);
    start_tasks(SQUAD_IF_IT_PAYS, "");
    assert_same_analysis(*state, 1);
    assert_int_equal(end_tasks(0).size, 0);
}

static void the_leader_says_that_a_task_sees_other_files(void **state)
{
    const struct generated *run = *state;
    write_many_paths(*state);
    g_autoptr(GDir) entries = g_dir_open(run->folder, 0, NULL);
    const char *name;
    while (!g_str_has_suffix(name = g_dir_read_name(entries), HOST_FILE_SUFFIX))
        continue;
    g_autofree char *path = g_build_filename(run->folder, name, NULL);
    start_so_many(2, SQUAD_IN_ANY_CASE, path);
    assert_same_analysis(run, 1);
    assert_non_null(strstr(end_tasks(0).fault, "other files"));
}

static void as_many_tasks_as_fit_all_take_part(void **state)
{
    (void)state;
    start_so_many(SQUAD_MEMBERS_MAX, SQUAD_IN_ANY_CASE, "");
    assert_non_null(squad_muster(SQUAD_MEMBERS_MAX));
    assert_whole(end_tasks(0));
}

static void links_leave_descriptors_for_the_files(void **state)
{
    enum {
        DESCRIPTORS = 24
    };
    write_many_paths(*state);
    struct rlimit before;
    getrlimit(RLIMIT_NOFILE, &before);
    int lowest = dup(STDERR_FILENO);
    close(lowest);
    assert_int_equal(setrlimit(RLIMIT_NOFILE, &(struct rlimit){(rlim_t)lowest + DESCRIPTORS, before.rlim_max}), 0);
    start_so_many(DESCRIPTORS / 2 + 2, SQUAD_IN_ANY_CASE, "");
    squad_muster(2);
    assert_same_analysis(*state, 1);
    assert_in_range(end_tasks(0).size, 1, DESCRIPTORS / 4 + 1);
    setrlimit(RLIMIT_NOFILE, &before);
}

/* It comes first, while there is no other thread. */
static void the_door_takes_no_signal(void **state)
{
    (void)state;
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGUSR1);
    start_tasks(SQUAD_IF_IT_PAYS, "");
    pthread_sigmask(SIG_BLOCK, &signals, NULL);
    kill(getpid(), SIGUSR1);
    end_tasks(0);
    assert_int_equal(sigtimedwait(&signals, NULL, &(struct timespec){0}), SIGUSR1);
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
    if (argc == 4) {
        guint rank = (guint)strtoul(argv[2], &argv[2], 10);
        task_count = (guint)strtoul(argv[2], NULL, 10);
        return follow(argv[1], rank, argv[3]);
    }
    program = argv[0];
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_door_takes_no_signal),
        RUN_TEST(random_programs_give_the_same),
        RUN_TEST(many_ranks_give_the_same),
        RUN_TEST(senseless_traces_give_the_same),
        RUN_TEST(a_backlog_is_dropped_alike),
        RUN_TEST(the_index_gives_the_same_answers),
        RUN_TEST(the_leader_begins_again_if_a_task_dies),
        RUN_TEST(a_task_that_cannot_read_does_not_damage_the_result),
        RUN_TEST(a_small_trace_stays_with_the_leader),
        RUN_TEST(the_leader_says_that_a_task_sees_other_files),
        cmocka_unit_test(as_many_tasks_as_fit_all_take_part),
        RUN_TEST(links_leave_descriptors_for_the_files),
        cmocka_unit_test(both_ends_need_the_secret),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
