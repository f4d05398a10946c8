#include "monitor/monitor.h"
#include "monitor/charm_names.h"

#include "monitor/accounts.h"
#include "monitor/admission.h"
#include "monitor/budget.h"
#include "monitor/counting.h"
#include "monitor/gpu.h"
#include "monitor/heartbeat.h"
#include "monitor/job.h"
#include "monitor/linger.h"
#include "monitor/loop.h"
#include "monitor/requests.h"
#include "monitor/samples.h"
#include "monitor/survey.h"
#include "monitor/tuning.h"
#include "sensors/counters.h"
#include "sensors/source.h"
#include "shm/protocol.h"

#include <errno.h>
#include <malloc.h>
#include <math.h>
#include <sched.h>
#include <signal.h>
#include <sys/resource.h>
#include <unistd.h>

enum {
    FIRST_BEAT_NS = 5000000,
    PAPI_LIMIT_MS = 8000,
    PAPI_MARGIN_MS = 500,
    DRAIN_MIN_NS = 500000,
    DRAIN_MAX_NS = 50000000,
};

static const int64_t trim_period_ns = 5000000000;

/* The first perf_event_open on a host can take tens of milliseconds, during which programs must not wait. */
struct calibration {
    GThread *thread;
    int is_done;
    bool works;
    struct sampling_costs costs;
    char *refusal;
};

struct monitor {
    struct session session;
    struct groups *groups;
    struct lives *lives;
    struct requests *requests;
    struct calibration calibration;
    struct batch *increments;
    int64_t beat_ns, beat_due_ns;   /* for processes that have just begun */
    int64_t round_ns, round_due_ns; /* a round is a beat for all */
    int64_t round_cpu_ns;           /* what the latest cost */
    int64_t beat_at_ns, beat_at_cpu_ns;
    int64_t drain_ns, drain_due_ns, draining_cpu_ns;
    int64_t trimmed_ns;
    uint32_t rested_after; /* how many processes a job had had when its run was last written as ended */
    int64_t busy_at_ns;    /* when there was last a reason to go on */
};

/* A monitor is started from inside a job, and inherits what was meant for the job's processes. */
static void shed_inheritance(void)
{
    /* Signals are meant for the program, or come with a full disk. The monitor ends when the program has. */
    sigset_t blocked;
    sigfillset(&blocked);
    sigdelset(&blocked, SIGSEGV);
    sigdelset(&blocked, SIGBUS);
    sigprocmask(SIG_SETMASK, &blocked, NULL);

    static const int raised[] = {RLIMIT_NOFILE, RLIMIT_MEMLOCK, RLIMIT_FSIZE, RLIMIT_AS};
    for (size_t i = 0; i < G_N_ELEMENTS(raised); i++) {
        struct rlimit limit;
        if (getrlimit(raised[i], &limit) == 0)
            setrlimit(raised[i], &(struct rlimit){limit.rlim_max, limit.rlim_max});
    }
    cpu_set_t everywhere;
    memset(&everywhere, 0xff, sizeof everywhere);
    sched_setaffinity(0, sizeof everywhere, &everywhere);
}

static gpointer calibrate(gpointer data)
{
    struct calibration *calibration = data;
    calibration->works = sampler_calibrate(&calibration->costs, &calibration->refusal);
    g_atomic_int_set(&calibration->is_done, 1);
    return NULL;
}

static void note_no_samples(struct session *session, const char *why)
{
    recorder_note(session->recorder, false,
                  "There are no samples (%s). Hot functions' times rest on bursts, those of removed functions and all "
                  "source lines are lost, and the time of code that is not probed stays with its caller.",
                  why);
}

static void finish_calibration(struct monitor *monitor)
{
    struct calibration *calibration = &monitor->calibration;
    struct session *session = &monitor->session;
    g_thread_join(g_steal_pointer(&calibration->thread));
    if (calibration->works) {
        session->sampling_costs = calibration->costs;
        session->sample_period_ns = budget_sample_period_ns(session->budget, calibration->costs.sample_ns);
        session->kept_period_ns = session->sample_period_ns;
    } else {
        note_no_samples(session, calibration->refusal);
    }
    g_clear_pointer(&calibration->refusal, g_free);
}

/* Before there are threads. A monitor that an agent has started has less time to answer than one of `sonde run`. */
static void start_sensing(struct session *session)
{
    GArray *counters = counters_resolve(
        session->launch.counters, g_getenv(ENV_ORIGIN) != NULL ? MONITOR_SILENCE_MS - PAPI_MARGIN_MS : PAPI_LIMIT_MS);
    sources_prepare();
    session->survey = survey_new(session);
    session->counting = counting_new(session, counters);
    session->accounts = accounts_new(session);
}

static bool monitor_start(struct monitor *monitor, const char *folder, int listener, GError **error)
{
    struct session *session = &monitor->session;
    tick_clock_start(&session->clock);
    g_autofree char *groups_folder = installed_path("share/sonde/groups");
    if (!launch_load(&session->launch, folder, error) ||
        (monitor->groups = groups_load(groups_folder, error)) == NULL ||
        (session->selection = selection_new(&session->launch.patterns, monitor->groups, error)) == NULL)
        return false;
    if ((session->loop = loop_new()) < 0) {
        g_set_error(error, G_FILE_ERROR, G_FILE_ERROR_FAILED, "epoll: %s", g_strerror(errno));
        return false;
    }
    /* The user's budget is on top of the native time, and the monitor sees only the slowed one. */
    session->budget =
        session->launch.budget_pct < 0 ? -1 : session->launch.budget_pct / (100 + session->launch.budget_pct);
    session->policy = policy_find(session->launch.policy) ?: &policies[0];
    session->cpu_count = (int)g_get_num_processors();
    struct rlimit address_space = {RLIM_INFINITY, RLIM_INFINITY};
    getrlimit(RLIMIT_AS, &address_space);
    session->blocks_left = address_space.rlim_cur / 2 / THREAD_BLOCK_BYTES;
    session->processes = g_ptr_array_new();
    session->recorder = recorder_new(folder, &session->launch, session->clock.start_unix_ns);
    session->catalogue = catalogue_new(monitor->groups, recorder_events(session->recorder));
    start_sensing(session);

    g_autoptr(GError) cache_error = NULL;
    g_autofree char *cache_dir = image_cache_locate(&cache_error);
    if (cache_dir == NULL && session->job == NULL)
        recorder_note(session->recorder, false, "Plans are not cached, so every start is slow: %s.",
                      cache_error->message);
    session->binaries = binaries_new(session->selection, cache_dir);

    if (session->launch.takes_samples)
        monitor->calibration.thread = g_thread_new("calibration", calibrate, &monitor->calibration);
    else
        note_no_samples(session, "--no-samples was given");
    monitor->lives = lives_new(session);
    if (session->job != NULL) {
        job_describe(session->job, recorder_events(session->recorder));
        session->admission = admission_new(session, monitor->lives);
    }
    monitor->requests = requests_new(session, monitor->lives, listener);
    monitor->increments = batch_new();
    monitor->beat_ns = monitor->beat_due_ns = monitor->round_ns = FIRST_BEAT_NS;
    monitor->drain_ns = DRAIN_MAX_NS;
    monitor->drain_due_ns = session->launch.traces ? DRAIN_MAX_NS : INT64_MAX;
    return true;
}

static void monitor_clear(struct monitor *monitor)
{
    struct session *session = &monitor->session;
    requests_free(monitor->requests);
    admission_free(session->admission);
    lives_free(monitor->lives);
    g_clear_pointer(&monitor->increments, batch_free);
    charm_names_free(session->charm_names);
    accounts_free(session->accounts);
    counting_free(session->counting);
    survey_free(session->survey);
    catalogue_free(session->catalogue);
    recorder_free(session->recorder);
    binaries_free(session->binaries);
    g_clear_pointer(&session->processes, g_ptr_array_unref);
    g_clear_pointer(&session->selection, selection_free);
    g_clear_pointer(&monitor->groups, groups_free);
    launch_clear(&session->launch);
}

static int64_t charged_cpu_ns(struct monitor *monitor)
{
    int64_t awaited_ns = requests_state(monitor->requests)->awaited_cpu_ns;
    return clock_read_ns(CLOCK_PROCESS_CPUTIME_ID) - awaited_ns;
}

/* The lesser of this cost and the one before, so that what is paid only once slows nothing down. */
static int64_t steady_cost_ns(int64_t *latest_ns, int64_t cost_ns)
{
    int64_t steady_ns = MIN(*latest_ns, cost_ns);
    *latest_ns = cost_ns;
    return steady_ns;
}

static void beat_processes(struct monitor *monitor, int64_t now_ns, bool is_round)
{
    struct session *session = &monitor->session;
    samples_pace(session);
    int64_t before_cpu_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID) - session->unwinding_cpu_ns;
    for (guint i = 0; i < session->processes->len; i++) {
        struct process *process = g_ptr_array_index(session->processes, i);
        if (!is_round && now_ns - process->served_ns < process->rest_ns)
            continue;
        process_read(process);
        heartbeat_beat(process);
        process->served_ns = now_ns;
        if (process->probed->len > 0)
            process->rest_ns = MIN(MAX(process->rest_ns * 2, FIRST_BEAT_NS), monitor->round_ns);
    }
    if (!is_round)
        return;
    int64_t cost_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID) - session->unwinding_cpu_ns - before_cpu_ns;
    monitor->round_ns =
        budget_next_beat_ns(session->budget, monitor->round_ns, steady_cost_ns(&monitor->round_cpu_ns, cost_ns));
    monitor->round_due_ns = now_ns + monitor->round_ns;
}

static void beat(struct monitor *monitor, int64_t now_ns, bool is_round)
{
    struct session *session = &monitor->session;
    if (monitor->calibration.thread != NULL && g_atomic_int_get(&monitor->calibration.is_done)) {
        finish_calibration(monitor);
        is_round = true;
    }
    lives_check(monitor->lives);
    if (session->admission != NULL)
        admission_beat(session->admission);
    beat_processes(monitor, now_ns, is_round || now_ns >= monitor->round_due_ns);
    accounts_beat(session->accounts, now_ns);

    int64_t cpu_ns = charged_cpu_ns(monitor) - monitor->draining_cpu_ns,
            length_ns = MAX(now_ns - monitor->beat_at_ns, 1);
    double share = (double)(cpu_ns - monitor->beat_at_cpu_ns) / (double)length_ns;
    session->monitor_share += MIN((double)length_ns * 1e-9, 1) * (share - session->monitor_share);
    monitor->beat_at_ns = now_ns;
    monitor->beat_at_cpu_ns = cpu_ns;
    monitor->beat_ns = MIN(monitor->beat_ns * 2, monitor->round_ns);
    if (monitor->calibration.thread != NULL) /* sampling begins at the first beat after it */
        monitor->beat_ns = FIRST_BEAT_NS;
    monitor->beat_due_ns = MIN(now_ns + monitor->beat_ns, monitor->round_due_ns);
}

/* Comes back when the fullest ring should be an eighth full. What this costs is outside the budget. */
static void drain(struct monitor *monitor, int64_t now_ns)
{
    const GPtrArray *processes = monitor->session.processes;
    int64_t before_cpu_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID);
    double fullest = 1.0 / 16;
    for (guint i = 0; i < processes->len; i++)
        fullest = fmax(fullest, process_drain(g_ptr_array_index(processes, i)));
    monitor->draining_cpu_ns += clock_read_ns(CLOCK_THREAD_CPUTIME_ID) - before_cpu_ns;
    double next_ns = fullest > 0.9 ? 0 : (double)monitor->drain_ns / (8 * fullest);
    monitor->drain_ns = (int64_t)CLAMP(next_ns, DRAIN_MIN_NS, DRAIN_MAX_NS);
    monitor->drain_due_ns = now_ns + monitor->drain_ns;
}

/* A scheduler kills a lingering monitor, so between a job's programs the tail says that the run has ended. */
static int write_job(struct monitor *monitor, bool commit, bool is_last, int64_t now_ns, int64_t cpu_ns)
{
    struct session *session = &monitor->session;
    admission_write(session->admission, monitor->increments);
    if (session->processes->len > 0)
        return recorder_write(session->recorder, monitor->increments, commit, now_ns, cpu_ns);
    monitor->rested_after = session->process_count;
    if (commit && !is_last) {
        recorder_write(session->recorder, monitor->increments, true, now_ns, cpu_ns);
        batch_clear(monitor->increments);
    }
    batch_add(monitor->increments, TABLE_TASK,
              &(struct task_row){.exit_code = -1, .end_ns = admission_active_ns(session->admission)});
    if (!is_last)
        batch_add(monitor->increments, TABLE_END, &(struct end_row){now_ns});
    return recorder_write(session->recorder, monitor->increments, is_last, now_ns, cpu_ns);
}

/* Planning a library or inflating its debug data takes megabytes for a moment, which malloc would keep. */
static void return_free_memory(struct monitor *monitor, int64_t now_ns)
{
    if (now_ns - monitor->trimmed_ns < trim_period_ns)
        return;
    monitor->trimmed_ns = now_ns;
    malloc_trim(0);
}

/* The last writing comes after the command, and does not delay it. */
static int write_all(struct monitor *monitor, bool is_last)
{
    struct session *session = &monitor->session;
    int64_t now_ns = tick_clock_update(&session->clock);
    int64_t cpu_before_ns = charged_cpu_ns(monitor);
    bool commit = is_last || recorder_commits_at(session->recorder, now_ns);
    batch_clear(monitor->increments);
    for (guint i = 0; i < session->processes->len; i++)
        process_write(g_ptr_array_index(session->processes, i), monitor->increments, commit);
    accounts_write(session->accounts, monitor->increments, commit);
    counting_write(session->counting, monitor->increments, commit, now_ns);
    survey_write(session->survey, monitor->increments, commit);
    catalogue_write_hits(session->catalogue, monitor->increments, commit);
    catalogue_explain(session->catalogue, now_ns, is_last);
    return_free_memory(monitor, now_ns);
    int64_t cpu_ns = is_last ? cpu_before_ns : charged_cpu_ns(monitor);
    return session->job != NULL ? write_job(monitor, commit, is_last, now_ns, cpu_ns)
                                : recorder_write(session->recorder, monitor->increments, commit, now_ns, cpu_ns);
}

/* How much longer the monitor goes on unless something happens. */
static int64_t time_left_ns(struct monitor *monitor, int64_t now_ns)
{
    const struct requests_state *state = requests_state(monitor->requests);
    const struct session *session = &monitor->session;
    bool has_work = session->processes->len > 0 || state->open_connections > 0;
    bool tasks_decide = state->had_task && !state->lost_task;
    if (state->running_tasks > 0 || (has_work && !tasks_decide))
        monitor->busy_at_ns = now_ns;

    if (session->job != NULL)
        return MAX(monitor->busy_at_ns, admission_active_ns(session->admission)) + JOB_LINGER_MS * INT64_C(1000000) -
               now_ns;
    struct lingering lingering = {.had_task = state->had_task,
                                  .tasks_are_done = state->running_tasks == 0 && tasks_decide,
                                  .had_process = session->process_count > 0,
                                  .has_work = has_work,
                                  .awaits_child = !has_work && lives_await_child(monitor->lives)};
    return monitor->busy_at_ns + linger_ns(lingering) - now_ns;
}

static void monitor_run(struct monitor *monitor)
{
    struct session *session = &monitor->session;
    for (;;) {
        int64_t now_ns = tick_clock_update(&session->clock);
        struct requests_state *state = requests_state(monitor->requests);
        int64_t left_ns = time_left_ns(monitor, now_ns);
        if (left_ns <= 0 && !loop_turn(session->loop, 0))
            return;
        if (left_ns < -IDLE_NS) /* a straggler that never rests must not keep the run open */
            return;
        /* A new program's first calls show what is hot, so beats start quick and slow down. */
        if (state->wants_beat && state->open_connections == 0) {
            state->wants_beat = false;
            monitor->beat_ns = FIRST_BEAT_NS;
            monitor->beat_due_ns = MIN(monitor->beat_due_ns, now_ns + FIRST_BEAT_NS);
        }

        bool is_awaited = state->wants_writing && (state->running_tasks > 0 || !state->had_task || state->lost_task);
        bool comes_to_rest =
            session->job != NULL && session->processes->len == 0 && monitor->rested_after != session->process_count;
        bool writes = is_awaited || comes_to_rest || now_ns >= recorder_due_ns(session->recorder);
        int64_t counting_due_ns = counting_read(session->counting, now_ns);
        if (left_ns > 0 && (writes || now_ns >= monitor->beat_due_ns))
            beat(monitor, now_ns, writes);
        if (left_ns > 0 && session->launch.traces && (writes || now_ns >= monitor->drain_due_ns))
            drain(monitor, now_ns);
        if (left_ns > 0 && writes) {
            int error = write_all(monitor, false);
            requests_reassure(monitor->requests);
            if (is_awaited)
                requests_confirm(monitor->requests, error, false);
        }
        int64_t due_ns = MIN(MIN(monitor->beat_due_ns, monitor->drain_due_ns), recorder_due_ns(session->recorder));
        loop_turn(session->loop, MIN(MIN(due_ns, counting_due_ns) - tick_clock_update(&session->clock), left_ns));
    }
}

static void note_unmatched_patterns(struct session *session)
{
    g_auto(GStrv) patterns = selection_unmatched(session->selection);
    for (char **pattern = patterns; session->process_count > 0 && pattern != NULL && *pattern != NULL; pattern++)
        recorder_note(session->recorder, false,
                      "The pattern '%s' matched no function that can be probed. It may have been inlined.", *pattern);
}

static void monitor_finish(struct monitor *monitor)
{
    struct session *session = &monitor->session;
    requests_stop_listening(monitor->requests);
    lives_end_all(monitor->lives);
    accounts_finish(session->accounts, tick_clock_update(&session->clock));
    survey_finish(session->survey);
    tuning_finish(session);
    if (monitor->calibration.thread != NULL && g_atomic_int_get(&monitor->calibration.is_done))
        finish_calibration(monitor);
    note_unmatched_patterns(session);
    gpu_note_unused_counters(session);
    batch_add(recorder_events(session->recorder), TABLE_END, &(struct end_row){tick_clock_update(&session->clock)});
    int error = write_all(monitor, true);
    if (error)
        recorder_salvage(session->recorder);
    requests_confirm(monitor->requests, error, true);
    if (monitor->calibration.thread != NULL)
        finish_calibration(monitor);
}

static bool serve(const char *folder, const struct job *job, int listener, GError **error)
{
    struct monitor monitor = {.session.job = job};
    bool started = monitor_start(&monitor, folder, listener, error);
    if (started) {
        monitor_run(&monitor);
        monitor_finish(&monitor);
    }
    if (job != NULL && monitor.session.process_count == 0)
        job_discard_run();
    monitor_clear(&monitor);
    return started;
}

bool monitor_serve(const char *folder, int listener, GError **error)
{
    shed_inheritance();
    return serve(folder, NULL, listener, error);
}

bool monitor_serve_job(const struct job *job, const char *spool, int listener, GError **error)
{
    shed_inheritance();
    if (job_enter_run(job, spool, error) && serve(".", job, listener, error))
        return true;
    job_refuse_all(listener);
    return false;
}
