#include "monitor/loading.h"

#include "host/tasks.h"
#include "monitor/heartbeat.h"
#include "monitor/socket.h"
#include "monitor/survey.h"
#include "select/charm_wraps.h"
#include "select/gpu_wraps.h"
#include "select/openmp_wraps.h"

#include <string.h>

/* Of the 32 MB by which a process may grow. The rest is for counters, call paths and the agent itself. */
static const uint64_t patch_bytes_limit = 27 << 20;

struct loading {
    struct session *session;
    struct lives *lives;
    int connection;
    pid_t pid;
    uint32_t process_id; /* 0 for a launcher */
    bool is_start;
    bool may_patch;
    GPtrArray *binaries; /* by position in the request; NULL for one that has gone */
    GArray *biases;
    guint position;

    GHashTable *needed; /* the file names that probed modules ask for */
    bool follows_mpi;   /* from here on, what no probed module asks for was brought in by MPI or a driver */
    bool knows_needs;
    bool has_charm;
};

void loading_free(struct loading *loading)
{
    if (loading == NULL)
        return;
    g_ptr_array_unref(loading->binaries);
    g_array_unref(loading->biases);
    g_hash_table_unref(loading->needed);
    g_free(loading);
}

/* The request's modules, or NULL if they don't fit in it. */
static GPtrArray *list_modules(const struct request *request, size_t bytes)
{
    g_autoptr(GPtrArray) modules = g_ptr_array_new();
    size_t at = sizeof *request;
    for (uint32_t i = 0; i < request->module_count; i++) {
        const struct request_module *module = (const void *)((const char *)request + at);
        if (bytes - at < sizeof *module || module->path_bytes % 8 != 0 ||
            module->path_bytes > bytes - at - sizeof *module || memchr(module + 1, '\0', module->path_bytes) == NULL)
            return NULL;
        g_ptr_array_add(modules, (gpointer)module);
        at += sizeof *module + module->path_bytes;
    }
    return modules->len > 0 ? g_steal_pointer(&modules) : NULL;
}

/* As qemu-user, which runs a program for another processor within its own process. */
static bool is_emulator(const char *name)
{
    return g_str_has_prefix(name, "qemu-");
}

/* An emulator has a thread of its own, which runs none of the program's code. */
static bool has_threads(pid_t pid, const struct binary *executable)
{
    g_autoptr(GArray) threads = task_list_threads(pid);
    if (threads->len != 2)
        return threads->len > 2;
    g_autofree char *link = g_strdup_printf("/proc/%d/exe", pid);
    g_autofree char *path = g_file_read_link(link, NULL);
    return path == NULL || !is_emulator(strrchr(path, '/') + 1) || is_emulator(executable->name);
}

static struct process *start_process(struct loading *loading, const struct request *request, struct binary *executable)
{
    struct space *space = space_new();
    space->agent_start = request->agent_start;
    space->agent_end = request->agent_end;
    space->thunks_start = request->thunks_start;
    struct process *process = process_new(
        loading->session,
        &(struct process_origin){loading->pid, request->pid, request->rank, executable->path, request->start_ticks},
        space);
    if (process == NULL)
        return NULL;
    lives_watch(loading->lives, process);

    loading->may_patch = !has_threads(loading->pid, executable);
    if (!loading->may_patch && loading->connection >= 0)
        recorder_note(loading->session->recorder, false,
                      "%s is only sampled: a library started threads before sonde's agent ran, and code can't be "
                      "patched safely under them.",
                      executable->name);
    return process;
}

static void update_space(struct process *process, const GPtrArray *modules, const GPtrArray *binaries)
{
    if (g_ptr_array_index(binaries, 0) == NULL)
        process_resolve_addresses(process);
    for (guint i = 0; i < modules->len; i++) {
        const struct request_module *module = g_ptr_array_index(modules, i);
        if (module->is_gone) {
            space_unmap(process->space, module->bias);
            continue;
        }
        space_map(process->space, module->bias, g_ptr_array_index(binaries, i));
        survey_add_binary(process->session->survey, g_ptr_array_index(binaries, i));
    }
}

static bool is_unwinder(const struct binary *binary)
{
    return g_str_has_prefix(binary->name, "libgcc_s") || g_str_has_prefix(binary->name, "libunwind");
}

static bool needs_plan(const struct loading *loading, const struct binary *binary, enum module_class kind)
{
    if (loading->process_id == 0)
        return kind == MODULE_C_LIBRARY;
    return selection_touches(loading->session->selection, binary->name, kind) || is_unwinder(binary);
}

/* Planning is started for all at once, so that it runs in parallel, and beside the agent's patching. */
static void plan_ahead(const struct loading *loading)
{
    bool is_first = true;
    for (guint i = 0; i < loading->binaries->len; i++) {
        struct binary *binary = g_ptr_array_index(loading->binaries, i);
        if (binary == NULL)
            continue;
        if (is_first && binary->kind == MODULE_INTERNAL && !needs_plan(loading, binary, binary->kind))
            return;
        is_first = false;
        if (needs_plan(loading, binary, binary->kind))
            binary_plan_soon(binary);
    }
}

static struct binary *find_binary(struct session *session, pid_t pid, const char *root,
                                  const struct request_module *module)
{
    const char *path = (const char *)(module + 1);
    struct binary *binary = binaries_find(session->binaries, pid, root, path);
    if (*path != '\0' || (binary->kind != MODULE_FORBIDDEN && !is_emulator(binary->name)))
        return binary;
    /* As in `ld.so ./app`, where the kernel knows only the loader; or under an emulator. */
    g_autofree char *program = task_file_at(pid, module->dynamic);
    if (program != NULL) {
        binary = binaries_find(session->binaries, pid, root, program);
        binary->is_executable = true;
    }
    return binary;
}

struct loading *loading_begin(struct session *session, struct lives *lives, int connection, pid_t pid,
                              const struct request *request, size_t bytes, uint32_t welcome_flags)
{
    g_autoptr(GPtrArray) modules = list_modules(request, bytes);
    if (modules == NULL)
        return NULL;
    struct loading *loading = g_new(struct loading, 1);
    *loading = (struct loading){.session = session,
                                .lives = lives,
                                .connection = connection,
                                .pid = pid,
                                .is_start = request->kind == REQUEST_START,
                                .may_patch = true,
                                .knows_needs = true,
                                .binaries = g_ptr_array_new(),
                                .biases = g_array_new(FALSE, FALSE, sizeof(uint64_t)),
                                .needed = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL)};
    g_autofree char *root = task_root(pid);
    for (guint i = 0; i < modules->len; i++) {
        const struct request_module *module = g_ptr_array_index(modules, i);
        g_array_append_val(loading->biases, module->bias);
        g_ptr_array_add(loading->binaries, module->is_gone ? NULL : find_binary(session, pid, root, module));
    }

    struct binary *first = g_ptr_array_index(loading->binaries, 0);
    bool is_launcher = loading->is_start && first != NULL && selection_is_launcher(first->path);
    struct process *process = NULL;
    if (loading->is_start)
        lives_replace(lives, pid, request->start_ticks);
    if (!loading->is_start)
        process = lives_find(lives, request->process, pid);
    else if (!is_launcher && first != NULL)
        process = start_process(loading, request, first);
    if (process == NULL && !is_launcher) {
        loading_free(loading);
        return NULL;
    }

    if (process != NULL) {
        loading->process_id = process->id;
        update_space(process, modules, loading->binaries);
    }
    if (connection < 0)
        return loading;
    plan_ahead(loading);
    struct reply welcome = {
        .kind = REPLY_WELCOME, .flags = is_launcher ? WELCOME_LAUNCHER : welcome_flags, .process = loading->process_id};
    if (!socket_reply(connection, &welcome, process != NULL ? process->memory_fd : -1) && process != NULL)
        process_was_missed(process);
    return loading;
}

bool loading_adopt(struct session *session, struct lives *lives, pid_t pid, const struct request *request, size_t bytes)
{
    struct loading *loading = loading_begin(session, lives, -1, pid, request, bytes, 0);
    bool is_adopted = loading != NULL && loading->process_id != 0;
    loading_free(loading);
    return is_adopted;
}

/* There MPI's calls are the scheduler's polls and its messages over again, at a rate that no budget could bear. */
static bool mpi_serves_charm(const struct loading *loading)
{
    bool has_charm = loading->has_charm || g_hash_table_contains(loading->needed, "libck.so");
    return has_charm && !network_change_is_any(loading->session->launch.network) &&
           !loading->session->launch.patterns.skips_wrappers;
}

/* What may be probed of BINARY, given who brought it in. */
static enum module_class class_here(const struct loading *loading, const struct binary *binary)
{
    if (binary->kind == MODULE_MPI && mpi_serves_charm(loading))
        return MODULE_INTERNAL;
    bool is_theirs =
        loading->follows_mpi && loading->knows_needs && !g_hash_table_contains(loading->needed, binary->name);
    return binary->kind == MODULE_ORDINARY && is_theirs ? MODULE_INTERNAL : binary->kind;
}

static void learn_from(struct loading *loading, const struct binary *binary, enum module_class kind)
{
    const struct image *image = binary_is_ready(binary) ? binary->image : NULL;
    loading->follows_mpi |= kind == MODULE_MPI || kind == MODULE_INTERNAL;
    if (kind != MODULE_ORDINARY)
        return;
    if (image == NULL) /* what it asks for is not known */
        loading->knows_needs = false;
    for (const char *const *name = image != NULL ? image_facts(image)->needed : NULL; name != NULL && *name != NULL;
         name++)
        g_hash_table_add(loading->needed, g_path_get_basename(*name));
}

static void learn_unwinders(const struct loading *loading, struct process *process, const struct binary *binary)
{
    if (!binary_is_ready(binary) || binary->kind == MODULE_C_LIBRARY)
        return;
    struct unwinder_source source = {
        .name = binary->name, .is_library = is_unwinder(binary), .is_at_start = loading->is_start};
    if (binary->image != NULL) {
        source.exported = image_facts(binary->image)->unwinder;
        source.hidden = image_facts(binary->image)->hidden_unwinder;
    } else if (binary->kind == MODULE_ORDINARY) {
        source.hidden = UNWINDER_UNKNOWN;
    }
    unwinders_add(&process->space->unwinders, source);
}

static void note_unprobed(const struct loading *loading, const struct binary *binary, enum module_class kind)
{
    struct recorder *recorder = loading->session->recorder;
    if (loading->process_id == 0 || kind == MODULE_FORBIDDEN)
        return;
    if (binary->image == NULL)
        recorder_note(recorder, false, "%s is not probed: %s.", binary->name, binary->failure);
    else if (image_facts(binary->image)->refusal != NULL)
        recorder_note(recorder, false, "%s is only sampled: %s.", binary->name, image_facts(binary->image)->refusal);
}

/* The module's number, or -1 if it is not to be patched after all. */
static int find_room(const struct loading *loading, struct process *process, struct binary *binary,
                     enum module_class kind, const struct sealed_order *order)
{
    bool fits = space_patch_bytes(process->space) + order->memory_bytes <= patch_bytes_limit ||
                /* These have few hooks and wrappers, which are needed. */
                (kind != MODULE_ORDINARY && kind != MODULE_INTERNAL) || gpu_wraps_reach(binary->name);
    binary->was_too_large |= !fits;
    if (!fits || !loading->may_patch || order->fd < 0)
        return -1;
    return space_patch(process->space, g_array_index(loading->biases, uint64_t, loading->position), binary, order);
}

/* False if the agent no longer listens. */
static bool send_order(struct loading *loading, struct process *process, struct binary *binary, enum module_class kind)
{
    note_unprobed(loading, binary, kind);
    const struct sealed_order *order = binary_order(binary, kind, process == NULL);
    if (order == NULL || order->plan->site_count == 0 || (process == NULL && order->fd < 0))
        return true;
    if (order->plan->unwrapped != IMAGE_NO_FUNCTION)
        recorder_note(loading->session->recorder, false, "%s in %s can't be patched safely, so %s.",
                      image_function_name(binary->image, order->plan->unwrapped, 0), binary->name,
                      openmp_wraps_has(image_function_name(binary->image, order->plan->unwrapped, 0))
                          ? "that runtime's parallel regions are not measured"
                      : gpu_wraps_has(image_function_name(binary->image, order->plan->unwrapped, 0))
                          ? "work on GPUs may be missing"
                          : "any calls of it are missing from the figures for MPI");
    struct reply reply = {.kind = REPLY_ORDER, .position = loading->position, .module = loading->position};
    if (process != NULL) {
        process->space->unwinders.throws |= order->catches;
        int number = find_room(loading, process, binary, kind, order);
        if (number < 0) {
            catalogue_gap(loading->session->catalogue, binary);
            return true;
        }
        reply.module = (uint32_t)number;
        reply.control_offset = CONTROLS_OFFSET + space_patched(process->space, reply.module)->control_offset;
        heartbeat_recall(process, reply.module);
        process->space->charm_symbols |= order->plan->charm_symbols;
        loading->has_charm |= charm_wraps_are_runtime(order->plan->charm_symbols);
    }
    return socket_reply(loading->connection, &reply, order->fd);
}

static void settle_timing(struct process *process)
{
    struct space *space = process->space;
    /* A timed call returns through a thunk, which means nothing in the process that its stack moves to. */
    g_autofree char *reason = space->charm_symbols & CHARM_SYMBOL_BIT(SYMBOL_MIGRATE_THREAD)
                                  ? g_strdup("its threads may migrate")
                                  : unwinders_objection(&space->unwinders, THUNKS_SUIT_LLVM);
    if (reason == NULL || space->forbids_timing)
        return;
    space->forbids_timing = true;
    heartbeat_forbid_timing(process);
    recorder_note(process->session->recorder, false, "Calls in %s are counted and sampled but not timed, because %s.",
                  process->executable, reason);
}

bool loading_continue(struct loading *loading)
{
    struct process *process = lives_find(loading->lives, loading->process_id, loading->pid);
    if (process == NULL && loading->process_id != 0)
        return true;
    for (; loading->position < loading->binaries->len; loading->position++) {
        struct binary *binary = g_ptr_array_index(loading->binaries, loading->position);
        if (binary == NULL)
            continue;
        enum module_class kind = class_here(loading, binary);
        if (needs_plan(loading, binary, kind)) {
            binary_plan_soon(binary);
            if (!binary_is_ready(binary))
                return false;
            if (!send_order(loading, process, binary, kind))
                return true;
        }
        learn_from(loading, binary, kind);
        if (process != NULL)
            learn_unwinders(loading, process, binary);
    }

    /* A runtime that is refused as a whole, such as Go's, leaves without the C library's _exit. */
    const struct binary *first = g_ptr_array_index(loading->binaries, 0);
    if (process != NULL && loading->is_start)
        process->reports_exit = loading->may_patch && binary_is_ready(first) && first->image != NULL &&
                                image_facts(first->image)->refusal == NULL;
    if (process != NULL)
        settle_timing(process);
    bool is_other = process != NULL && !unwinders_want_libgcc_rule(&process->space->unwinders);
    socket_reply(loading->connection, &(struct reply){.kind = REPLY_DONE, .flags = is_other ? DONE_OTHER_UNWINDER : 0},
                 -1);
    return true;
}
