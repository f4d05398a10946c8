#include "agent/core/loader.h"

#include "agent/core/frames.h"
#include "agent/core/hooks.h"
#include "agent/core/link.h"
#include "agent/core/modules.h"
#include "agent/core/reach.h"

#include <link.h>

struct loaded {
    uintptr_t bias, dynamic;
    const char *path; /* until it has been announced */
    struct module *module;
    enum {
        LOADED_NEW,
        LOADED_ANNOUNCED,
        LOADED_GONE, /* and the monitor is still to be told */
    } state;
    bool was_seen;
};

/* From version 2 on, which came with glibc 2.35, each namespace of dlmopen has one of these. */
struct namespace_debug {
    struct r_debug base;
    const struct namespace_debug *next;
};

static struct loaded loaded[MODULES_MAX];
static uint32_t loaded_count;
static const struct namespace_debug *debug;

static struct {
    struct request header;
    uint64_t body[(REQUEST_BYTES_MAX - sizeof(struct request)) / sizeof(uint64_t)];
    size_t body_bytes;
} message;

/* An executable that refers to _r_debug has a stale copy of it, but its DT_DEBUG entry leads to the real one. */
static const void *find_debug(void)
{
    for (const ElfW(Dyn) *entry = _r_debug.r_map->l_ld; entry->d_tag != DT_NULL; entry++) {
        if (entry->d_tag == DT_DEBUG && entry->d_un.d_ptr != 0)
            return (const void *)entry->d_un.d_ptr;
    }
    return &_r_debug;
}

static bool message_add(uintptr_t bias, uintptr_t dynamic, const char *path, bool is_gone)
{
    size_t length = text_length(path), path_bytes = (length + 8) / 8 * 8;
    if (message.body_bytes + sizeof(struct request_module) + path_bytes > sizeof message.body)
        return false;
    struct request_module *entry = (struct request_module *)((uint8_t *)message.body + message.body_bytes);
    *entry = (struct request_module){bias, dynamic, (uint32_t)path_bytes, is_gone};
    bytes_copy(entry + 1, path, length + 1);
    message.body_bytes += sizeof *entry + path_bytes;
    message.header.module_count++;
    return true;
}

static const struct namespace_debug *next_namespace(const struct namespace_debug *namespace)
{
    return debug->base.r_version >= 2 ? namespace->next : NULL;
}

/* The lists change little between two looks, so the search starts where the last one ended. */
static struct loaded *find_loaded(const struct link_map *map, uint32_t *position)
{
    for (uint32_t i = 0; i < loaded_count; i++, ++*position) {
        struct loaded *entry = &loaded[*position % loaded_count];
        if (entry->state != LOADED_GONE && entry->bias == map->l_addr && entry->dynamic == (uintptr_t)map->l_ld)
            return entry;
    }
    return NULL;
}

/* Brings the list up to date. Namespaces that are there AT_START belong to LD_AUDIT, whose code is running. */
static void look_at_modules(bool at_start)
{
    uint32_t position = 0;
    for (const struct namespace_debug *namespace = debug; namespace != NULL; namespace = next_namespace(namespace)) {
        for (const struct link_map *map = namespace->base.r_map; map != NULL; map = map->l_next) {
            struct loaded *entry = find_loaded(map, &position);
            if (entry == NULL && loaded_count == MODULES_MAX) {
                /* What is missing from the list could later be taken for new, and patched while it runs. */
                agent_report_loss(TROUBLE_NO_MONITOR_FOR_LOAD);
                agent.number = 0;
                continue;
            }
            if (entry == NULL) {
                entry = &loaded[loaded_count++];
                *entry = (struct loaded){.bias = map->l_addr,
                                         .dynamic = (uintptr_t)map->l_ld,
                                         .path = map->l_name,
                                         .state = at_start && namespace != debug ? LOADED_ANNOUNCED : LOADED_NEW};
            }
            entry->was_seen = true;
        }
    }
    for (struct loaded *entry = loaded; entry < loaded + loaded_count; entry++) {
        if (!entry->was_seen) {
            module_release(entry->module);
            entry->module = NULL;
            entry->state = LOADED_GONE;
        }
        entry->was_seen = false;
    }
}

static void list_unloaded(void)
{
    uint32_t kept = 0;
    for (uint32_t i = 0; i < loaded_count; i++) {
        if (loaded[i].state != LOADED_GONE || !message_add(loaded[i].bias, loaded[i].dynamic, "", true))
            loaded[kept++] = loaded[i];
    }
    loaded_count = kept;
}

static bool accept_welcome(const struct reply *reply, int memory_fd)
{
    if (reply->flags & WELCOME_LAUNCHER)
        return true;
    if (memory_fd < 0)
        return false;
    if (agent.process == NULL) {
        agent.process = system_map(NULL, PROCESS_BLOCK_BYTES, PROT_READ | PROT_WRITE, 0, memory_fd, 0);
        if (agent.process == NULL)
            return false;
        /* A core dump would fill in the sparse file. Thread blocks inherit this. */
        SYSTEM(SYS_madvise, agent.process, PROCESS_BLOCK_BYTES, MADV_DONTDUMP);
        reach_prepare(memory_fd);
        agent.number = reply->process;
        agent.says_goodbye = (reply->flags & WELCOME_SAY_GOODBYE) != 0;
    }
    return true;
}

/* Sends the message and carries out the orders. Its module number SKIPPED is loaded[FIRST]. */
static bool exchange(uint32_t first, uint32_t skipped)
{
    int connection = link_request(&message.header, message.body, message.body_bytes);
    int memory_fd = -1, fd = -1;
    struct reply reply = {0};
    bool is_welcome = connection >= 0 && link_receive(connection, &reply, &memory_fd) && reply.kind == REPLY_WELCOME &&
                      accept_welcome(&reply, memory_fd);
    bool may_patch = !arch_has_shadow_stack();
    if (!may_patch)
        agent_report(TROUBLE_SHADOW_STACK);

    while (is_welcome && link_receive(connection, &reply, &fd) && reply.kind == REPLY_ORDER) {
        uint32_t index = first + reply.position - skipped;
        struct loaded *entry = index >= first && index < loaded_count ? &loaded[index] : NULL;
        if (fd < 0) /* the program has no descriptor to spare */
            agent_report(TROUBLE_NO_MONITOR_FOR_LOAD);
        if (may_patch && fd >= 0 && entry != NULL)
            entry->module = module_patch(entry->bias, entry->dynamic, &reply, fd, memory_fd);
        if ((entry == NULL || entry->module == NULL) && agent.process != NULL && reply.module < MODULES_MAX)
            agent.process->missed_modules[reply.module] = 1;
        link_close(fd);
    }
    if (reply.kind == REPLY_DONE && (reply.flags & DONE_OTHER_UNWINDER))
        arch_thunks_suit_libgcc(false);
    if (reply.kind != REPLY_DONE)
        agent_report_loss(TROUBLE_NO_MONITOR_FOR_LOAD);
    link_close(memory_fd);
    link_close(connection);
    return is_welcome;
}

static uint32_t first_new(void)
{
    uint32_t index = 0;
    while (index < loaded_count && loaded[index].state != LOADED_NEW)
        index++;
    return index;
}

/* Announces the new modules. Each is offered once: by a second time its code may be running. */
static bool announce(enum request_kind kind)
{
    bool is_welcome = true;
    for (; first_new() < loaded_count; kind = REQUEST_LOAD) {
        message.header = (struct request){.kind = kind};
        message.body_bytes = 0;
        list_unloaded();
        uint32_t first = first_new(), skipped = message.header.module_count;
        for (struct loaded *entry = loaded + first; entry < loaded + loaded_count && entry->state == LOADED_NEW &&
                                                    message_add(entry->bias, entry->dynamic, entry->path, false);
             entry++)
            entry->state = LOADED_ANNOUNCED;
        if (message.header.module_count == 0) /* a path that fits in no message */
            loaded[first].state = LOADED_ANNOUNCED;
        else if (kind == REQUEST_START || agent.number != 0)
            is_welcome &= exchange(first, skipped);
    }
    return is_welcome;
}

bool loader_start(void)
{
    debug = find_debug();
    loaded_count = 0;
    look_at_modules(true);
    if (!announce(REQUEST_START))
        return false;
    if (agent.process != NULL &&
        !modules_hook_empty_function(debug->base.r_brk, arch_loader_protection(debug->base.r_ldbase), HOOK_LOADER))
        agent_report(TROUBLE_NO_LOADER_HOOK);
    return true;
}

void loader_notice_changes(void)
{
    for (const struct namespace_debug *namespace = debug; namespace != NULL; namespace = next_namespace(namespace)) {
        if (namespace->base.r_state != RT_CONSISTENT)
            return;
    }
    if (*agent.alive == 0 && !agent_adopt_child())
        return;
    uint64_t start_ticks = ticks_now();
    uint64_t mask = system_block_signals();
    look_at_modules(false);
    announce(REQUEST_LOAD);

    struct thread *thread = thread_self;
    if (thread != NULL && thread->busy_at == 0) {
        thread->block->loading_ticks += ticks_now() - start_ticks;
        thread_pause(thread, start_ticks);
        ring_note_pause(thread, start_ticks);
    }
    system_restore_signals(mask);
}
