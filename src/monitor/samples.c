#include "monitor/samples.h"

#include "host/tasks.h"
#include "monitor/budget.h"
#include "shm/ticks.h"

#include <errno.h>
#include <unistd.h>

enum {
    FRAMES_MAX = 48,
    SAMPLED_THREADS_LEAST = 64,
    SAMPLED_THREADS_PER_CPU = 4,
    SCHEDULE_LEAST_NS = 30000000, /* the kernel's figures lag by a few milliseconds */
    GAP_WORTH_A_NOTE_NS = 400000000,
    COST_MEMORY_SAMPLES = 256,
    COST_MAX_NS = 50000, /* what goes beyond is paid once, to read a library's tables */
};

static const double switching_part = 0.5; /* of the budget, beyond which a thread is no longer sampled */

/* The frames of a sample, the innermost first. */
struct chain {
    struct location frames[FRAMES_MAX];
    unsigned count;
    bool reaches_timed_call; /* the last frame returns through a thunk */
};

static void on_ring_ready(struct watch *watch, bool hung_up)
{
    struct track *track = WATCH_OWNER(watch, struct track, watch);
    tick_clock_update(&track->process->session->clock);
    if (hung_up)
        samples_stop(track, SHARED_LOAD(track->process->block->exit_ticks) ?: ticks_now());
    else
        samples_drain(track, UINT64_MAX);
}

bool samples_are_at_limit(const struct process *process)
{
    return process->sampled_threads >=
           (uint32_t)MAX(SAMPLED_THREADS_LEAST, SAMPLED_THREADS_PER_CPU * process->session->cpu_count);
}

static void open_sampler(struct track *track)
{
    struct process *process = track->process;
    struct session *session = process->session;
    bool is_likely_busy = track->block != NULL && process->sampled_threads <= (uint32_t)session->cpu_count;
    const char *refusal = "they are in another PID namespace";
    if (process->shares_pids) {
        track->thinning =
            thinning_start(session->samplers_opened++, session->sample_period_ns, session->kept_period_ns);
        track->sampler = sampler_open(track->tid, track->thinning.period_ns, is_likely_busy);
        refusal = errno == ENOMEM ? "locked memory ran out (see ulimit -l)" : errno != ESRCH ? g_strerror(errno) : NULL;
    }
    if (track->sampler == NULL) {
        if (refusal != NULL)
            recorder_note(session->recorder, false, "Some threads were not sampled, so their times rest on bursts: %s.",
                          refusal);
        samples_stop(track, 0);
        return;
    }
    track->sampling = SAMPLING_ON;
    track->sampling_since = ticks_now();
    track->watch.ready = on_ring_ready;
    loop_add(session->loop, sampler_fd(track->sampler), &track->watch);
}

static void close_sampler(struct track *track, uint64_t end_ticks)
{
    if (track->sampler == NULL)
        return;
    samples_drain(track, end_ticks);
    track->sampled_ticks += end_ticks > track->sampling_since ? end_ticks - track->sampling_since : 0;
    g_clear_pointer(&track->sampler, sampler_close);
}

static void start(struct track *track)
{
    track->process->sampled_threads++;
    track->sampling = SAMPLING_PAUSED;
    track->stretch = 1;
    if (track->block != NULL && track->sampled_ticks == 0) /* none of the program's time, so none was missed */
        track->sampled_ticks = track->block->loading_ticks;
    track->schedule_fd = task_open_schedule(track->process->pid, track->tid);
    track->schedule_ticks = ticks_now();
    task_read_schedule(track->schedule_fd, &track->schedule);
    open_sampler(track);
}

void samples_stop(struct track *track, uint64_t end_ticks)
{
    close_sampler(track, end_ticks);
    if (track->sampling == SAMPLING_PAUSED && end_ticks > track->schedule_ticks)
        track->paused_ns +=
            (double)tick_clock_span_ns(&track->process->session->clock, (int64_t)(end_ticks - track->schedule_ticks));
    if (track->sampling == SAMPLING_ON || track->sampling == SAMPLING_PAUSED) {
        track->process->sampled_threads--;
        if (track->schedule_fd >= 0)
            close(track->schedule_fd);
    }
    track->sampling = SAMPLING_OVER;
}

void samples_explain_gaps(const struct track *track, uint64_t end_ticks)
{
    struct process *process = track->process;
    double alive_ns = (double)tick_clock_span_ns(&process->session->clock, (int64_t)(end_ticks - track->start_ticks));
    if (track->block == NULL || process->session->sample_period_ns == 0)
        return;
    /* The report does without the samples of a thread that has them for less than half of its life. */
    bool is_unsampled = track->sampled_ticks < (end_ticks - track->start_ticks) / 2;
    if ((track->paused_ns > alive_ns / 3 && track->paused_ns > GAP_WORTH_A_NOTE_NS) ||
        (is_unsampled && track->paused_ns > alive_ns / 8 && alive_ns > GAP_WORTH_A_NOTE_NS))
        recorder_note(process->session->recorder, false,
                      "Some threads slept and woke so often that sampling them would have broken the budget, so "
                      "their times rest on fewer samples, or on bursts. A larger --budget would allow it.");
    else if (track->number > 0 && is_unsampled && (process->unsampled_ns += alive_ns) > GAP_WORTH_A_NOTE_NS)
        recorder_note(process->session->recorder, false,
                      "Some threads were too short-lived or too many to be sampled, so their times rest on bursts.");
    else if (track->number == 0 && is_unsampled && track->sampled_ticks > 0 && alive_ns > GAP_WORTH_A_NOTE_NS)
        recorder_note(
            process->session->recorder, false,
            "Sampling began late in some processes, because the monitor was held up, so their times rest on bursts.");
}

/* A sampled thread pays for a timer each time that it sleeps and wakes, which some do 100,000 times a second. */
static void hold_switching_cost(struct track *track, int64_t switches, double length_ns)
{
    struct session *session = track->process->session;
    double cost_ns = (double)(switches * session->sampling_costs.switch_ns);
    double allowed_ns = session->budget * switching_part * length_ns;
    if (track->sampling == SAMPLING_PAUSED) {
        if (cost_ns <= allowed_ns)
            open_sampler(track);
        return;
    }
    track->sampling_cost_ns += (int64_t)cost_ns;
    track->switching_debt_ns = MAX(track->switching_debt_ns + cost_ns - allowed_ns, 0);
    if (session->budget < 0 || cost_ns <= allowed_ns ||
        track->switching_debt_ns < budget_advance_s(session->budget) * 1e9)
        return;
    close_sampler(track, ticks_now());
    track->sampling = SAMPLING_PAUSED;
}

void samples_beat(struct track *track)
{
    struct session *session = track->process->session;
    if (track->sampling == SAMPLING_UNTRIED && session->sample_period_ns != 0 && !samples_are_at_limit(track->process))
        start(track);
    if (track->sampling != SAMPLING_ON && track->sampling != SAMPLING_PAUSED)
        return;

    uint64_t now_ticks = ticks_now();
    double length_ns = (double)tick_clock_span_ns(&session->clock, (int64_t)(now_ticks - track->schedule_ticks));
    struct task_schedule before = track->schedule;
    if (track->schedule_fd < 0)
        track->busy = track->block != NULL;
    if (length_ns >= SCHEDULE_LEAST_NS && task_read_schedule(track->schedule_fd, &track->schedule)) {
        /* Samples see CPU time. A function that waits for a processor takes longer, and not its caller. */
        int64_t running_ns = track->schedule.running_ns - before.running_ns;
        if (running_ns > session->sample_period_ns / 4)
            track->stretch = MIN(1 + (double)(track->schedule.waiting_ns - before.waiting_ns) / (double)running_ns,
                                 MAX(length_ns / (double)running_ns, 1));
        track->schedule_ticks = now_ticks;
        track->busy = MIN((double)running_ns / length_ns, 1);
        track->paused_ns += track->sampling == SAMPLING_PAUSED ? length_ns : 0;
        hold_switching_cost(track, track->schedule.switches - before.switches, length_ns);
    }
    samples_drain(track, UINT64_MAX);
    int64_t period_ns = thinning_period_ns(&track->thinning, session->sample_period_ns, session->kept_period_ns);
    if (track->sampler != NULL && period_ns != track->thinning.period_ns &&
        sampler_set_period(track->sampler, period_ns))
        track->thinning.period_ns = period_ns;
}

void samples_pace(struct session *session)
{
    if (session->sample_period_ns == 0)
        return;
    session->sample_load.busy_threads = 0;
    for (guint i = 0; i < session->processes->len; i++) {
        const GPtrArray *tracks = ((const struct process *)session->processes->pdata[i])->tracks;
        for (guint number = 0; number < tracks->len; number++) {
            const struct track *track = tracks->pdata[number];
            session->sample_load.busy_threads += track->sampler != NULL ? track->busy : 0;
        }
    }
    session->kept_period_ns = budget_kept_period_ns(session->budget, session->sample_period_ns, session->kept_period_ns,
                                                    session->sample_load);
}

/* The node that was innermost at TICKS, or -1 if the log has moved on. Samples must be asked for in order. */
static int64_t node_at_time(struct track *track, uint64_t ticks)
{
    const struct thread_block *block = track->block;
    uint32_t innermost = SHARED_LOAD(block->node);
    uint64_t count = SHARED_LOAD(block->log_count);
    /* The oldest entries may be being overwritten. */
    uint64_t oldest = count > LOG_LENGTH - 64 ? count - (LOG_LENGTH - 64) : 0;
    uint64_t low = CLAMP(track->log_position, oldest, count), high = count;
    while (low < high) {
        uint64_t middle = low + (high - low) / 2;
        if ((int64_t)(block->log[middle % LOG_LENGTH] - (ticks << 16)) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    if (low == oldest && oldest > track->log_position)
        return -1;
    track->log_position = low;
    return low < count ? (uint16_t)block->log[low % LOG_LENGTH] : innermost;
}

static bool is_in_agent(const struct space *space, uint64_t address)
{
    return address >= space->agent_start && address < space->agent_end;
}

/* False for a sample within the agent, whose time the probes' own clock accounts for. */
static bool unwind(const struct process *process, const struct sample *sample, struct chain *chain)
{
    const struct space *space = process->space;
    if (is_in_agent(space, sample->pc))
        return false;
    const struct unwind_stack stack = {sample->sp, sample->stack, sample->stack_bytes};
    struct unwind_frame frame = {sample->pc, sample->sp, sample->fp, sample->link};
    struct location location;
    uint32_t offset;
    int stub_bytes = 0;
    if (space_locate_stub(space, process->block->stubs, sample->pc, &location, &offset))
        stub_bytes = stub_stack_bytes(offset);
    else
        location = space_locate(space, sample->pc, true);
    frame.sp += (uint64_t)stub_bytes;

    chain->frames[0] = location;
    chain->count = 1;
    chain->reaches_timed_call = false;
    while (location.binary != NULL && stub_bytes >= 0 &&
           inspector_unwind(binary_inspector(location.binary), location.address, &stack, &frame)) {
        chain->reaches_timed_call = space_is_thunk(space, frame.pc);
        if (chain->reaches_timed_call || chain->count == FRAMES_MAX)
            break;
        location = space_locate(space, frame.pc - 1, true);
        if (location.binary != NULL && !is_in_agent(space, frame.pc)) /* a wrapper's frame */
            chain->frames[chain->count++] = location;
    }
    return true;
}

static uint32_t function_of(const struct session *session, struct location location)
{
    return catalogue_function(session->catalogue, location.binary ?: binaries_anonymous(session->binaries),
                              location.function);
}

static bool is_plumbing(struct location location)
{
    return location.binary != NULL &&
           (location.binary->kind == MODULE_C_LIBRARY || location.binary->kind == MODULE_FORBIDDEN);
}

/* Of the C library's frames only the one that was called from outside, and the one that was running, say anything. */
static bool is_telling(const struct chain *chain, unsigned index)
{
    if (index == 0 || !is_plumbing(chain->frames[index]))
        return true;
    if (index + 1 == chain->count)
        return chain->reaches_timed_call;
    if (is_plumbing(chain->frames[index + 1]))
        return false;
    /* The outermost frame of the main thread is _start, which calls the C library to call main. */
    return chain->reaches_timed_call || index + 2 < chain->count;
}

static uint32_t continue_path(const struct session *session, uint32_t context, const struct chain *chain)
{
    uint32_t paths[FRAMES_MAX + 1] = {context};
    unsigned length = 1;
    for (unsigned index = catalogue_is_crowded(session->catalogue) ? 1 : chain->count; index-- > 0;) {
        if (!is_telling(chain, index))
            continue;
        uint32_t function = function_of(session, chain->frames[index]);
        /* A recursion is one step, as it is among timed calls. */
        unsigned step = 0;
        while (step < length && catalogue_path_function(session->catalogue, paths[step]) != function)
            step++;
        if (step == length)
            paths[step] = catalogue_path(session->catalogue, paths[step - 1], function);
        length = step + 1;
    }
    return paths[length - 1];
}

static guint sample_hash(gconstpointer data)
{
    const struct sample_row *row = data;
    return (guint)(row->path * 31 + row->context);
}

static gboolean sample_equal(gconstpointer a, gconstpointer b)
{
    const struct sample_row *left = a, *right = b;
    return left->context == right->context && left->path == right->path;
}

static void count_sample(struct track *track, int64_t context, uint32_t path, int64_t weight_ns)
{
    if (track->samples == NULL)
        track->samples = g_hash_table_new_full(sample_hash, sample_equal, g_free, NULL);
    const struct sample_row key = {.context = context, .path = path};
    struct sample_row *row = g_hash_table_lookup(track->samples, &key);
    if (row == NULL) {
        row = g_new(struct sample_row, 1);
        *row = key;
        g_hash_table_add(track->samples, row);
    }
    row->count++;
    row->weight_ns += weight_ns;
}

static int64_t find_context(struct track *track, const struct chain *chain, uint64_t ticks)
{
    if (track->block == NULL)
        return 0;
    int64_t node = node_at_time(track, ticks);
    track_resolve_nodes(track);
    if (node >= 0)
        return track_node_path(track, (uint32_t)node);
    if (!chain->reaches_timed_call)
        return -1;
    return track_latest_path(track, function_of(track->process->session, chain->frames[chain->count - 1]));
}

static void take_in(struct track *track, const struct sample *sample, uint64_t ticks, int64_t weight_ns)
{
    struct session *session = track->process->session;
    struct chain chain;
    if (!unwind(track->process, sample, &chain))
        return;
    int64_t context = find_context(track, &chain, ticks);
    uint32_t path = continue_path(session, (uint32_t)MAX(context, 0), &chain);
    count_sample(track, context, path, (int64_t)((double)weight_ns * track->stretch));

    uint32_t leaf = catalogue_path_function(session->catalogue, path);
    if (path != context)
        catalogue_weigh(session->catalogue, leaf, weight_ns);
    struct binary *binary = chain.frames[0].binary;
    if (binary == NULL)
        return;
    catalogue_hit(session->catalogue, leaf, chain.frames[0].address, weight_ns);
    if (binary->was_too_large) { /* worth saying only now that it turns out to run */
        binary->was_too_large = false;
        recorder_note(session->recorder, false,
                      "%s is only sampled, to keep sonde's memory under 32 MB a process. To have its calls counted, "
                      "--exclude other libraries or name it with --functions '%s:*'.",
                      binary->name, binary->name);
    }
}

static void learn_cost(struct session *session, int64_t count, int64_t cpu_ns)
{
    struct sample_load *load = &session->sample_load;
    session->unwinding_cpu_ns += cpu_ns;
    load->cost_ns += ((double)MIN(cpu_ns / count, COST_MAX_NS) - load->cost_ns) * (double)count /
                     (double)(count + COST_MEMORY_SAMPLES);
}

void samples_drain(struct track *track, uint64_t until_ticks)
{
    if (track->sampler == NULL)
        return;
    struct session *session = track->process->session;
    int64_t start_cpu_ns = 0, taken = 0;
    for (;;) {
        struct sample sample;
        struct thinning after = track->thinning;
        int64_t weight_ns = thinning_step(&after, session->kept_period_ns);
        if (!sampler_next(track->sampler, weight_ns > 0 ? &sample : NULL))
            break;
        track->thinning = after;
        track->sampling_cost_ns += session->sampling_costs.sample_ns;
        uint64_t ticks = weight_ns > 0 ? tick_clock_from_kernel(&session->clock, sample.kernel_ns) : UINT64_MAX;
        if (ticks >= until_ticks)
            continue;
        if (taken++ == 0)
            start_cpu_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID);
        take_in(track, &sample, ticks, weight_ns);
    }
    if (taken > 0)
        learn_cost(session, taken, clock_read_ns(CLOCK_THREAD_CPUTIME_ID) - start_cpu_ns);
    track->process->lost_samples += sampler_take_lost(track->sampler);
}
