#include "monitor/process.h"

#include "host/tasks.h"
#include "monitor/accounts.h"
#include "monitor/admission.h"
#include "monitor/gpu.h"
#include "monitor/heartbeat.h"
#include "monitor/injection.h"
#include "monitor/samples.h"
#include "monitor/sites.h"
#include "monitor/stream.h"
#include "monitor/teams.h"
#include "monitor/tuning.h"
#include "shm/ticks.h"

#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <sys/mman.h>
#include <unistd.h>

/*
 * The agent measures its probes in a tight loop. Among a real program's calls they miss the caches and the branch
 * predictor; docs/performance.md has the measurements behind these.
 */
static const double timed_cost_factor = 1.5;
static const double traced_cost_factor = 2.5; /* with the monitor's work on the events */
static const double counted_cost_least_s = 1.5e-9;

static const struct {
    enum trouble trouble;
    const char *text;
} troubles[] = {
    {TROUBLE_NO_LOADER_HOOK, "libraries that it loads later are not probed, because a debugger or another tool has "
                             "taken the loader's hook"},
    {TROUBLE_NO_MONITOR_FOR_LOAD, "some libraries are not probed, because the monitor could not be asked in time"},
    {TROUBLE_NO_ROOM_FOR_STUBS, "some modules are not probed, because there was no free address space near them"},
    {TROUBLE_TEXT_PROTECTED, "some modules are not probed, because a security policy forbids changing their code"},
    {TROUBLE_MODULE_DIFFERS, "some modules are not probed, because their files differ from what is loaded"},
    {TROUBLE_SHADOW_STACK, "nothing is probed, because its return addresses are guarded in a way that sonde can't "
                           "follow, as by a hardware shadow stack"},
    {TROUBLE_SLOTS_FULL, "more than 65,535 functions ran, and the later ones are not counted"},
    {TROUBLE_PATHS_FULL, "a thread has more than 24,576 call paths, and the later ones begin at their last caller"},
    {TROUBLE_REGIONS_FULL, "there are more than 1,024 region names, and the later ones are not measured"},
    {TROUBLE_NO_MONITOR_FOR_CHILD, "a forked child is not measured, because it could not reach the monitor"},
    {TROUBLE_NO_ROOM_FOR_THREAD, "some threads are not counted, because there are over 4,096 or ulimit -v is too low"},
    {TROUBLE_THREADS_MERGED, "threads came and went so fast that several in a row are shown as one"},
    {TROUBLE_SITES_FULL, "a thread calls MPI in too many ways, and some of its calls are not counted"},
    {TROUBLE_PEERS_FULL, "a thread has more than 32,767 peers, and the later ones are shown as unknown"},
    {TROUBLE_NO_ROOM_FOR_MPI, "some messages are not recorded, because memory ran out"},
    {TROUBLE_SECOND_MPI, "two MPI libraries are loaded, and the second one's calls are timed as plain functions"},
    {TROUBLE_REGION_NOT_BEGUN, "sonde_region_end() was given a name that no sonde_region_begin() had"},
};

static void *map_shared(int fd, uint64_t offset, uint64_t bytes)
{
    void *pages = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_NORESERVE, fd, (off_t)offset);
    return pages == MAP_FAILED ? NULL : pages;
}

static void release_memory(struct process *process)
{
    if (process->block != NULL)
        munmap(process->block, PROCESS_BLOCK_BYTES);
    for (guint number = 0; process->controls != NULL && number < process->controls->len; number++) {
        if (g_ptr_array_index(process->controls, number) != NULL)
            munmap(g_ptr_array_index(process->controls, number), space_patched(process->space, number)->control_bytes);
    }
    g_clear_pointer(&process->controls, g_ptr_array_unref);
    if (process->memory_fd >= 0)
        close(process->memory_fd);
}

/* Sealed, so that neither side can shrink it under the other. */
static bool make_memory(struct process *process)
{
    int fd = process->memory_fd = memfd_create("sonde", MFD_CLOEXEC | MFD_ALLOW_SEALING);
    return fd >= 0 && ftruncate(fd, (off_t)MEMORY_FILE_BYTES) == 0 &&
           fcntl(fd, F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL) == 0 &&
           (process->block = map_shared(fd, 0, PROCESS_BLOCK_BYTES)) != NULL;
}

struct process *process_new(struct session *session, const struct process_origin *origin, struct space *space)
{
    struct process *process = g_new0(struct process, 1);
    if (!make_memory(process)) {
        recorder_note(session->recorder, true, "%s was not measured: its shared memory could not be made: %s%s.",
                      origin->executable, g_strerror(errno), errno == EFBIG ? " (see ulimit -f)" : "");
        release_memory(process);
        space_free(space);
        g_free(process);
        return NULL;
    }
    process->session = session;
    process->id = ++session->process_count;
    process->pid = origin->pid;
    process->rank = origin->rank;
    process->executable = origin->executable;
    process->shares_pids = origin->pid == origin->own_pid;
    process->space = space;
    process->probed = g_array_new(FALSE, TRUE, sizeof(struct probed));
    process->policy = g_array_new(FALSE, TRUE, sizeof(struct policy_function));
    process->awake = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    process->controls = g_ptr_array_new();
    process->tracks = g_ptr_array_new();
    process->by_block = g_new0(struct track *, THREADS_MAX);
    process->start_ticks = process->beat_ticks = origin->start_ticks;
    heartbeat_prepare(process);
    gpu_prepare(process);

    batch_add(recorder_events(session->recorder), TABLE_PROCESS,
              &(struct process_row){.id = process->id,
                                    .pid = process->pid,
                                    .rank = process->rank,
                                    .executable = origin->executable,
                                    .start_ns = tick_clock_point_ns(&session->clock, origin->start_ticks)});
    g_ptr_array_add(session->processes, process);
    accounts_begin(session->accounts, process);
    tuning_ask(process);
    return process;
}

void process_was_missed(struct process *process)
{
    process->has_unread_calls = true;
    process->reports_exit = false;
    recorder_note(process->session->recorder, true, "The monitor was held up, and %s went on without waiting for it.",
                  process->executable);
}

uint64_t *process_controls(struct process *process, uint32_t number)
{
    const struct patched_module *module = space_patched(process->space, number);
    if (number >= process->controls->len)
        g_ptr_array_set_size(process->controls, (gint)number + 1);
    if (g_ptr_array_index(process->controls, number) == NULL)
        g_ptr_array_index(process->controls, number) =
            map_shared(process->memory_fd, CONTROLS_OFFSET + module->control_offset, module->control_bytes);
    return g_ptr_array_index(process->controls, number);
}

static void identify_region(struct process *process, uint32_t index, struct probed *probed)
{
    if (index >= REGIONS_MAX)
        return;
    struct region *region = &process->block->regions[index];
    g_autofree char *name = g_strndup(region->name, sizeof region->name);
    probed->function = catalogue_region(process->session->catalogue, name);
    probed->control = &region->control;
    probed->is_region = true;
}

static bool is_mpi_init(const struct image *image, uint32_t function)
{
    uint32_t count;
    const char *name =
        image_functions(image, &count)[function].name_count > 0 ? image_function_name(image, function, 0) : "";
    return strcmp(name, "MPI_Init") == 0 || strcmp(name, "MPI_Init_thread") == 0 || strcmp(name, "mpi_init_") == 0;
}

/* Returns the site, or NULL. */
static const struct order_site *identify_function(struct process *process, struct slot slot, struct probed *probed)
{
    const struct patched_module *module = space_patched(process->space, slot.module);
    if (module == NULL || slot.site >= module->order->plan->site_count)
        return NULL;
    uint64_t *controls = process_controls(process, slot.module);
    if (controls == NULL) {
        process->has_unread_calls = true;
        return NULL;
    }
    const struct order *order = g_bytes_get_data(module->order->plan->order, NULL);
    const struct order_site *site = &order_sites(order)[slot.site];
    probed->function =
        catalogue_function(process->session->catalogue, module->binary, module->order->plan->functions[slot.site]);
    probed->control = &controls[slot.site];
    probed->is_wrapped = site->is_wrapped;
    process->has_unwrapped_mpi |=
        !site->is_wrapped && is_mpi_init(module->binary->image, module->order->plan->functions[slot.site]);
    probed->is_pinned = site->detail != 0 && order_shapes(order)[site->detail - 1].kind == SHAPE_MAKES_HANDLE;
    return site;
}

struct probed *process_probed(struct process *process, uint32_t slot)
{
    if (slot == 0 || slot >= SLOTS_MAX)
        return NULL;
    if (slot >= process->probed->len) {
        g_array_set_size(process->probed, slot + 1);
        g_array_set_size(process->policy, slot + 1);
    }
    struct probed *probed = &g_array_index(process->probed, struct probed, slot);
    if (probed->function != 0)
        return probed;
    if (SHARED_LOAD(process->block->slots[slot].state) == SLOT_EMPTY)
        return NULL;

    struct slot entry = process->block->slots[slot];
    const struct order_site *site = NULL;
    if (entry.module == SLOT_MODULE_REGION)
        identify_region(process, entry.site, probed);
    else
        site = identify_function(process, entry, probed);
    if (probed->function == 0)
        return NULL;
    heartbeat_admit(process, slot, site == NULL || site->role == ROLE_PROBE);
    return probed;
}

static struct track *track_of_tid(const struct process *process, pid_t tid)
{
    for (guint i = 0; i < process->tracks->len; i++) {
        struct track *track = g_ptr_array_index(process->tracks, i);
        if (track->tid == tid && track->block == NULL)
            return track;
    }
    return NULL;
}

void process_find_threads(struct process *process)
{
    uint32_t count = MIN(SHARED_LOAD(process->block->thread_count), THREADS_MAX);
    for (uint32_t index = 0; index < count; index++) {
        if (process->by_block[index] != NULL || SHARED_LOAD(process->block->thread_states[index]) < THREAD_RUNNING)
            continue;
        struct thread_block *block = NULL;
        if (process->session->blocks_left > 0)
            block = map_shared(process->memory_fd, THREAD_BLOCK_OFFSET(index), THREAD_BLOCK_BYTES);
        if (block == NULL) {
            process->has_unread_calls = true;
            __atomic_fetch_or(&process->block->troubles, TROUBLE_NO_ROOM_FOR_THREAD, __ATOMIC_RELAXED);
            continue;
        }
        process->session->blocks_left--;
        struct track *track = process->shares_pids ? track_of_tid(process, block->tid) : NULL;
        if (track == NULL)
            track = track_new(process, block->tid, block->start_ticks);
        track->block = block;
        track->block_index = index;
        process->by_block[index] = track;
    }
}

/* Threads that never call a probed function, such as MPI's own, are known by their samples alone. */
static void find_other_threads(struct process *process)
{
    if (process->session->sample_period_ns == 0 || !process->shares_pids || samples_are_at_limit(process))
        return;
    g_autoptr(GArray) tids = task_list_threads(process->pid);
    g_autoptr(GHashTable) known = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < process->tracks->len; i++)
        g_hash_table_add(known, GINT_TO_POINTER(((struct track *)g_ptr_array_index(process->tracks, i))->tid));
    for (guint i = 0; i < tids->len; i++) {
        if (!g_hash_table_contains(known, GINT_TO_POINTER(g_array_index(tids, pid_t, i))))
            samples_beat(track_new(process, g_array_index(tids, pid_t, i), ticks_now()));
    }
}

static void end_track(struct process *process, guint position, uint64_t end_ticks)
{
    struct track *track = g_ptr_array_remove_index_fast(process->tracks, position);
    if (track->block != NULL && track->block->end_ticks != 0)
        end_ticks = MAX(track->block->end_ticks, track->block->switched_at);
    samples_stop(track, end_ticks);
    samples_explain_gaps(track, end_ticks);
    track_read(track, end_ticks);
    if (process->session->launch.traces)
        stream_finish(track, end_ticks);
    recorder_end_events(process->session->recorder, track->id);
    track_write(track, recorder_events(process->session->recorder), end_ticks, TRACK_FINAL);
    process->ended_threads_counting_s += track_counting_s(track);
    process->dearest_thread_s = fmax(process->dearest_thread_s, track_counting_s(track) + track_timing_s(track));
    if (track->block != NULL) {
        process->by_block[track->block_index] = NULL;
        munmap(track->block, THREAD_BLOCK_BYTES);
        process->session->blocks_left++;
    }
    track_free(track);
}

/* A block is claimed before its thread is looked for, because a new thread may take it over at any moment. */
static bool has_gone(struct process *process, struct track *track)
{
    if (track->block == NULL)
        return track->sampling != SAMPLING_ON && !task_exists(process->pid, track->tid);
    uint8_t *state = &process->block->thread_states[track->block_index], exiting = THREAD_EXITING;
    if (!process->shares_pids ||
        !__atomic_compare_exchange_n(state, &exiting, THREAD_CLAIMED, false, __ATOMIC_ACQ_REL, __ATOMIC_ACQUIRE))
        return false;
    if (!task_exists(process->pid, track->block->tid))
        return true;
    SHARED_STORE(*state, THREAD_EXITING);
    return false;
}

static void free_block(struct process *process, uint32_t index)
{
    if (fallocate(process->memory_fd, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, (off_t)THREAD_BLOCK_OFFSET(index),
                  (off_t)THREAD_BLOCK_BYTES) == 0)
        SHARED_STORE(process->block->thread_states[index], THREAD_FREE);
}

void process_read(struct process *process)
{
    tuning_notice(process);
    if (process->block->monitor_is_silent)
        SHARED_STORE(process->block->monitor_is_silent, 0);
    process_find_threads(process);
    uint64_t now_ticks = ticks_now();
    for (guint i = process->tracks->len; i-- > 0;) {
        struct track *track = g_ptr_array_index(process->tracks, i);
        if (has_gone(process, track)) {
            uint32_t index = track->block != NULL ? track->block_index : THREADS_MAX;
            end_track(process, i, now_ticks);
            if (index < THREADS_MAX)
                free_block(process, index);
            continue;
        }
        if (track->block != NULL && track->block->tid != track->tid) {
            samples_stop(track, now_ticks);
            track->tid = track->block->tid;
            track->sampling = SAMPLING_UNTRIED;
        }
        samples_beat(track);
        track_read(track, now_ticks);
    }
}

double process_drain(struct process *process)
{
    double fullest = gpu_drain(process);
    process_find_threads(process);
    for (guint i = 0; i < process->tracks->len; i++)
        fullest = fmax(fullest, stream_drain(g_ptr_array_index(process->tracks, i)));
    return fullest;
}

void process_resolve_addresses(struct process *process)
{
    process_find_threads(process);
    for (guint i = 0; i < process->tracks->len; i++) {
        track_resolve_nodes(g_ptr_array_index(process->tracks, i));
        sites_resolve(g_ptr_array_index(process->tracks, i));
        teams_resolve(g_ptr_array_index(process->tracks, i));
        samples_drain(g_ptr_array_index(process->tracks, i), UINT64_MAX);
    }
}

static void note_troubles(struct process *process)
{
    for (uint32_t number = 0; space_patched(process->space, number) != NULL; number++) {
        if (process->block->missed_modules[number])
            catalogue_gap(process->session->catalogue, space_patched(process->space, number)->binary);
    }
    uint32_t fresh = SHARED_LOAD(process->block->troubles) & ~process->troubles_noted;
    process->troubles_noted |= fresh;
    for (size_t i = 0; fresh != 0 && i < G_N_ELEMENTS(troubles); i++) {
        g_autofree char *name = g_path_get_basename(process->executable);
        if (fresh & troubles[i].trouble)
            recorder_note(process->session->recorder, false, "In %s, %s.", name, troubles[i].text);
    }
}

void process_write(struct process *process, struct batch *rows, bool commit)
{
    uint64_t now_ticks = ticks_now();
    for (guint i = 0; i < process->tracks->len; i++) {
        track_write(g_ptr_array_index(process->tracks, i), rows, now_ticks, commit ? TRACK_COMMIT : TRACK_PREVIEW);
    }
    gpu_write(process, rows, commit);
    heartbeat_record_removals(process);
    note_troubles(process);
    find_other_threads(process);
}

static void note_unknown_mpi(const struct process *process)
{
    if (process->has_unwrapped_mpi && !process->is_rank && !process->session->launch.patterns.skips_wrappers &&
        process->space->charm_symbols == 0)
        recorder_note(
            process->session->recorder, false,
            "This MPI library is unknown: it has the ABI of neither Open MPI nor MPICH, or is linked statically. "
            "Its calls are timed as plain functions, without bytes, peers or waits.");
}

struct space *process_end(struct process *process, enum process_ending ending, int status, uint64_t end_ticks)
{
    struct session *session = process->session;
    tick_clock_update(&session->clock);
    process_find_threads(process);
    if (session->admission != NULL)
        admission_see_end(session->admission, process, end_ticks);
    accounts_end(session->accounts, process, ending);
    while (process->tracks->len > 0)
        end_track(process, process->tracks->len - 1, end_ticks);
    gpu_end(process);
    if (session->launch.traces)
        process->lost_events += (uint64_t)recorder_flush_events(session->recorder);
    note_unknown_mpi(process);
    injection_record(process);
    tuning_record(process);
    heartbeat_record_removals(process);
    note_troubles(process);
    batch_add(recorder_events(session->recorder), TABLE_PROCESS_END,
              &(struct process_end_row){.process = process->id,
                                        .ending = ending,
                                        .status = status,
                                        .end_ns = tick_clock_point_ns(&session->clock, end_ticks),
                                        .lost_calls = (int64_t)process->block->lost_calls + process->has_unread_calls,
                                        .lost_samples = (int64_t)process->lost_samples,
                                        .lost_events = (int64_t)process->lost_events});

    struct space *space = process->space;
    session->ended_probes_s += process->dearest_thread_s / MAX(session->processes->len - 1, 1);
    g_ptr_array_remove_fast(session->processes, process);
    release_memory(process);
    g_array_unref(process->probed);
    g_array_unref(process->policy);
    g_array_unref(process->awake);
    g_ptr_array_unref(process->tracks);
    g_free(process->by_block);
    g_free(process->method_functions);
    g_free(process);
    return space;
}

double process_timed_cost_s(const struct process *process)
{
    const struct probe_costs *costs = &process->block->costs;
    return fmax(costs->inner_ticks + costs->outer_ticks, 1) * process->session->clock.ns_per_tick * 1e-9 *
           (process->session->launch.traces ? traced_cost_factor : timed_cost_factor);
}

double process_counted_cost_s(const struct process *process)
{
    return fmax(process->block->costs.counted_milliticks * process->session->clock.ns_per_tick * 1e-12,
                counted_cost_least_s);
}
