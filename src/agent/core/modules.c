#include "agent/core/modules.h"

#include "agent/core/placing.h"
#include "agent/core/shapes.h"
#include "agent/core/wrappers.h"
#include "shm/control.h"

#include <unistd.h>

/* Says whether the process has never had a second thread; only since glibc 2.32. */
extern char __libc_single_threaded __attribute__((weak)); // NOLINT: glibc's name

enum {
    STUB_ZONE_BYTES = 1 << 16,
    STUB_ZONES = 4096,
};

/*
 * Within reach of a module's code lies its area: a page that tells whether the process has forked, the control words,
 * then the stubs, any guards, the gate, and an annex for what does not fit in a stub.
 */
struct module {
    const struct order *order; /* NULL while the entry is free */
    size_t order_bytes;
    uintptr_t bias;
    uint8_t *area;
    size_t area_bytes;
    uint64_t *controls;
    size_t control_bytes;
    uint64_t control_offset;
    uint8_t *stubs;
    struct veneers veneers;
    uintptr_t first_entry, last_entry;
};

/* By the monitor's number. */
static struct module modules[MODULES_MAX];
static uint32_t module_limit;

/* Where there may be stubs. Every frame of every exception is looked up, and this settles nearly all. */
static bool stub_zones[STUB_ZONES];

static bool wrapped_slots[SLOTS_MAX];

/* Held while code is writable, since two threads could otherwise protect a page under each other. */
static bool rewriting;

/* What precedes a site's moved code in the annex. */
static size_t header_bytes(const struct order_site *site)
{
    return site->role == ROLE_HOOK ? sizeof(uint64_t) : site->is_wrapped ? sizeof(struct wrapped) : 0;
}

static size_t annex_bytes(const struct order_site *site)
{
    return header_bytes(site) + ((size_t)arch_stub_annex_bytes(site) + 7) / 8 * 8;
}

static uint8_t *guard_at(const struct module *module, const struct order *order, size_t rule)
{
    return module->stubs + (size_t)order->site_count * STUB_BYTES + rule * GUARD_BYTES;
}

static uint8_t *find_area(struct module *module, const struct order *order)
{
    uintptr_t low = module->bias + order->segments[0].start;
    uintptr_t high = module->bias + order->segments[order->segment_count - 1].end;
    uint8_t *area = placing_map_near(module->area_bytes, low, high, ARCH_REACH_BYTES);
    if (area != NULL || ARCH_VENEER_REACH_BYTES == 0)
        return area;
    area = placing_map_near(module->area_bytes, low, high, ARCH_VENEER_REACH_BYTES);
    if (area == NULL || veneers_open(&module->veneers, order, module->bias))
        return area;
    system_unmap(area, module->area_bytes);
    return NULL;
}

/* Where a site's patch is, and where that leads. */
static uint8_t *patch_place(const struct module *module, const struct order_site *site)
{
    return (uint8_t *)(module->bias + site->entry + site->patch_offset);
}

static const uint8_t *patch_target(const struct module *module, size_t index)
{
    return veneer_of(&module->veneers, index) ?: module->stubs + index * STUB_BYTES;
}

static bool map_area(struct module *module, const struct order *order, int memory_fd)
{
    const struct order_site *sites = order_sites(order);
    size_t code_bytes =
        (size_t)order->site_count * STUB_BYTES + (size_t)order->guard_count * GUARD_BYTES + ARCH_GATE_BYTES;
    for (uint32_t i = 0; i < order->site_count; i++)
        code_bytes += annex_bytes(&sites[i]);
    module->control_bytes = page_ceiling(order->site_count * sizeof(uint64_t));
    module->area_bytes = ARCH_PAGE_BYTES + module->control_bytes + page_ceiling(code_bytes);
    module->area = find_area(module, order);
    if (module->area == NULL)
        return false;
    module->controls = (uint64_t *)(module->area + ARCH_PAGE_BYTES);
    module->stubs = module->area + ARCH_PAGE_BYTES + module->control_bytes;
    system_mark_alive((uint64_t *)module->area);
    system_populate(module->stubs, code_bytes);
    if (memory_fd < 0 || system_map(module->controls, module->control_bytes, PROT_READ | PROT_WRITE, MAP_FIXED,
                                    memory_fd, module->control_offset) != NULL)
        return true;
    veneers_close(&module->veneers, order);
    system_unmap(module->area, module->area_bytes);
    return false;
}

/*
 * Prepares the rules from *RULE up to SITE's own, which goes into WRAPPED if it has a wrapper. For a NULL site, all
 * that are left.
 */
static void prepare_wraps(const struct module *module, const struct order *order, const struct wrap_rule **rule,
                          const struct order_site *site, struct wrapped *wrapped)
{
    uint32_t number = (uint32_t)(module - modules);
    for (; *rule < order_wraps(order) + order->wrap_count && (site == NULL || (*rule)->entry <= site->entry); ++*rule) {
        struct wrapped unpatched;
        if (site != NULL && (*rule)->entry == site->entry && site->is_wrapped)
            wrapped_prepare(wrapped, *rule, number, (uintptr_t)(wrapped + 1));
        else if (site != NULL && (*rule)->entry == site->entry)
            wrapped_prepare(&unpatched, *rule, number,
                            (uintptr_t)(module->stubs + (site - order_sites(order)) * STUB_BYTES + STUB_RESUME));
        else
            wrapped_prepare(&unpatched, *rule, number, module->bias + (*rule)->entry);
    }
}

/* A stub that could not be written begins with a zero. */
static void write_stubs(const struct module *module, const struct order *order)
{
    const struct order_site *sites = order_sites(order);
    uint8_t *gate = guard_at(module, order, order->guard_count);
    struct stub_context context = {(const uint64_t *)module->area, &thread_counter_base, gate, NULL};
    arch_gate_write(gate);

    uint8_t *annex = gate + ARCH_GATE_BYTES;
    const struct wrap_rule *rule = order_wraps(order);
    for (uint32_t i = 0; i < order->site_count; i++) {
        const struct order_site *site = &sites[i];
        uint8_t *stub = module->stubs + (size_t)i * STUB_BYTES;
        uint64_t *control = &module->controls[i];
        if (site->role == ROLE_HOOK) { /* a constant word, which neither the monitor nor a fork changes */
            control = (uint64_t *)annex;
            *control = control_make(MODE_HOOK, site->detail, 0, 0);
        }
        if (order->wrap_count > 0)
            prepare_wraps(module, order, &rule, site, (struct wrapped *)annex);
        context.veneer = veneer_of(&module->veneers, i);
        if (!arch_stub_write(stub, annex + header_bytes(site), &context, control,
                             (const uint8_t *)(module->bias + site->entry), site,
                             order_code(order) + site->code_offset))
            stub[0] = 0;
        else if (site->is_wrapped)
            arch_stub_wrap(stub, annex, &context);
        if (stub[0] != 0 && site->is_wrapped && rule_is_guarded(rule - 1))
            tune_guard(stub, guard_at(module, order, (size_t)(rule - 1 - order_wraps(order))), (struct wrapped *)annex);
        if (site->role == ROLE_UNSEEN)
            arch_stub_bypass(stub);
        annex += annex_bytes(site);
    }
    prepare_wraps(module, order, &rule, NULL, NULL);
    arch_code_written(module->stubs, (uintptr_t)(annex - module->stubs));
}

static void populate_entries(uintptr_t bias, const struct order_site *site, const struct order_site *end)
{
    while (site < end) {
        uintptr_t start = page_floor(bias + site->entry), stop = start;
        for (; site < end && page_floor(bias + site->entry) <= stop; site++)
            stop = page_ceiling(bias + site->entry + ORDER_PATCH_BYTES);
        if (stop - start > ARCH_PAGE_BYTES)
            system_populate((const void *)start, stop - start);
    }
}

static bool patch_segment(const struct module *module, const struct order *order, const struct order_segment *segment)
{
    const struct order_site *sites = order_sites(order), *first = sites, *end = sites + order->site_count;
    while (first < end && first->entry < segment->start)
        first++;
    while (end > first && end[-1].entry + end[-1].patch_offset + ORDER_PATCH_BYTES > segment->end)
        end--;
    if (first == end)
        return true;

    /* Text stays executable throughout: a policy that refuses this would refuse to make it executable again. */
    const uint8_t *text = (const uint8_t *)(module->bias + segment->start);
    if (!system_protect(text, segment->end - segment->start, (int)segment->protection | PROT_READ | PROT_WRITE))
        return false;
    populate_entries(module->bias, first, end);
    for (const struct order_site *site = first; site < end; site++) {
        uint8_t *place = patch_place(module, site);
        size_t index = (size_t)(site - sites);
        if (module->stubs[index * STUB_BYTES] != 0 && bytes_equal(place, site->original, ORDER_PATCH_BYTES))
            arch_patch(place, patch_target(module, index));
    }
    system_protect(text, segment->end - segment->start, (int)segment->protection);
    return true;
}

static bool carry_out(struct module *module, const struct order *order, int memory_fd)
{
    if (!map_area(module, order, memory_fd)) {
        agent_report(TROUBLE_NO_ROOM_FOR_STUBS);
        return false;
    }
    write_stubs(module, order);
    bool patched = false;
    if (veneers_close(&module->veneers, order) &&
        system_protect(module->stubs, (size_t)(module->area + module->area_bytes - module->stubs),
                       PROT_READ | PROT_EXEC)) {
        for (uint32_t i = 0; i < order->segment_count; i++)
            patched |= patch_segment(module, order, &order->segments[i]);
    }
    if (!patched) {
        agent_report(TROUBLE_TEXT_PROTECTED);
        system_unmap(module->area, module->area_bytes);
    }
    return patched;
}

/* The file may have been replaced between the loader's mapping it and the monitor's reading it. */
static bool order_fits(const struct order *order, uintptr_t bias, uintptr_t dynamic)
{
    uintptr_t build_id = bias + order->build_id_address;
    return order->site_count > 0 && order->segment_count > 0 && bias + order->dynamic_address == dynamic &&
           (order->build_id_size == 0 ||
            (system_is_readable(build_id) && system_is_readable(build_id + order->build_id_size - 1) &&
             bytes_equal((const void *)build_id, order->build_id, order->build_id_size)));
}

static void mark_zones(const uint8_t *start, const uint8_t *end)
{
    for (uintptr_t zone = (uintptr_t)start / STUB_ZONE_BYTES; zone <= (uintptr_t)end / STUB_ZONE_BYTES; zone++)
        stub_zones[zone % STUB_ZONES] = true;
}

struct module *module_patch(uintptr_t bias, uintptr_t dynamic, const struct reply *reply, int order_fd, int memory_fd)
{
    long order_bytes = SYSTEM(SYS_lseek, order_fd, 0, SEEK_END);
    if (order_bytes < (long)sizeof(struct order) || reply->module >= MODULES_MAX ||
        modules[reply->module].order != NULL)
        return NULL;
    /* Private, because older kernels refuse even a read-only shared mapping of a sealed file. */
    long mapped = SYSTEM(SYS_mmap, NULL, order_bytes, PROT_READ, MAP_PRIVATE | MAP_POPULATE, order_fd, 0);
    if (mapped < 0) {
        agent_report(TROUBLE_NO_ROOM_FOR_STUBS);
        return NULL;
    }
    const struct order *order = (const struct order *)mapped;
    struct module *module = &modules[reply->module];
    *module =
        (struct module){.order_bytes = (size_t)order_bytes, .bias = bias, .control_offset = reply->control_offset};

    bool fits = order_fits(order, bias, dynamic);
    if (!fits)
        agent_report(TROUBLE_MODULE_DIFFERS);
    if (!fits || !carry_out(module, order, memory_fd)) {
        system_unmap(order, (size_t)order_bytes);
        return NULL;
    }
    module->first_entry = bias + order_sites(order)[0].entry;
    module->last_entry = bias + order_sites(order)[order->site_count - 1].entry;
    mark_zones(module->stubs, module->area + module->area_bytes);
    if (module->veneers.start != NULL)
        mark_zones(module->veneers.start, veneer_of(&module->veneers, order->site_count));
    SYSTEM(SYS_madvise, order, order_bytes, MADV_DONTNEED);
    if (agent.process != NULL)
        SHARED_STORE(agent.process->stubs[reply->module], (uintptr_t)module->stubs);
    if (module_limit <= reply->module)
        SHARED_STORE(module_limit, reply->module + 1);
    SHARED_STORE(module->order, order);
    return module;
}

void module_release(struct module *module)
{
    if (module == NULL)
        return;
    const struct order *order = module->order;
    SHARED_STORE(module->order, NULL);
    system_unmap(module->area, module->area_bytes);
    system_unmap(order, module->order_bytes);
}

bool modules_hook_empty_function(uintptr_t entry, uint32_t protection, unsigned hook)
{
    struct {
        struct order header;
        struct order_site site;
        uint8_t code[ORDER_CODE_MAX];
    } order = {.header = {.site_count = 1, .segment_count = 1, .segments = {{.protection = protection}}},
               .site = {.role = ROLE_HOOK, .detail = (uint8_t)hook}};
    const uint8_t *code;
    if (!arch_describe_empty_function((const uint8_t *)entry, &order.site, &code))
        return false;
    order.header.segments[0].end = order.site.patch_offset + ORDER_PATCH_BYTES;
    bytes_copy(order.code, code, order.site.code_size);
    struct module module = {.bias = entry};
    return carry_out(&module, &order.header, -1);
}

void modules_restart(int fd)
{
    rewriting = false;
    for (uint32_t i = 0; i < module_limit; i++) {
        const struct module *module = &modules[i];
        if (module->order == NULL)
            continue;
        system_map(module->controls, module->control_bytes, PROT_READ | PROT_WRITE, MAP_FIXED, fd,
                   fd < 0 ? 0 : module->control_offset);
        *(uint64_t *)module->area = UINT64_MAX;
        agent.process->stubs[i] = (uintptr_t)module->stubs;
    }
}

static struct module *module_holding(const uint64_t *control)
{
    for (uint32_t i = 0, limit = SHARED_LOAD(module_limit); i < limit; i++) {
        struct module *module = &modules[i];
        if (SHARED_LOAD(module->order) != NULL &&
            (uintptr_t)control - (uintptr_t)module->controls < module->control_bytes)
            return module;
    }
    return NULL;
}

uint16_t slot_new(uint16_t module, uint32_t site)
{
    struct process_block *process = agent.process;
    uint32_t slot = __atomic_add_fetch(&process->slot_count, 1, __ATOMIC_RELAXED);
    if (slot >= SLOTS_MAX) {
        agent_report(TROUBLE_SLOTS_FULL);
        return 0;
    }
    process->slots[slot].site = site;
    process->slots[slot].module = module;
    SHARED_STORE(process->slots[slot].state, SLOT_PATCHED);
    return (uint16_t)slot;
}

/* The tuner records no events, so what it wraps is traced like any other function. */
static bool has_recording_wrapper(const struct order *order, const struct order_site *site)
{
    for (uint32_t i = 0; site->is_wrapped && i < order->wrap_count; i++) {
        if (order_wraps(order)[i].entry == site->entry)
            return order_wraps(order)[i].module != WRAP_TUNE;
    }
    return false;
}

uint64_t modules_give_slot(uint64_t *control)
{
    const struct module *module = module_holding(control);
    if (module == NULL)
        return control_make(MODE_COUNTING, 0, 0, 0);
    uint32_t index = (uint32_t)(control - module->controls);
    const struct order_site *site = &order_sites(module->order)[index];
    const struct shape_rule *rule = site->detail != 0 ? &order_shapes(module->order)[site->detail - 1] : NULL;
    uint16_t slot = slot_new((uint16_t)(module - modules), index);

    uint64_t found = SHARED_LOAD(*control);
    enum control_mode mode = agent.process->first_mode;
    if (control_slot(found) != 0) /* another thread came first, and this slot stays unused */
        return found;
    if (slot != 0 && control_mode(found) == MODE_REMOVE)
        mode = MODE_REMOVE;
    else if (slot == 0 || site->role == ROLE_COUNT_ONLY)
        mode = MODE_COUNTING;
    else if (mode != MODE_COUNTING && rule != NULL && rule->kind == SHAPE_MAKES_HANDLE)
        mode = MODE_ALWAYS; /* one that is missed would leave a stale size */
    if (slot != 0)
        shape_assign(slot, rule);
    wrapped_slots[slot] = has_recording_wrapper(module->order, site);

    uint64_t word = control_make(mode, slot, agent.process->first_credit, 0);
    return __atomic_compare_exchange_n(control, &found, word, false, __ATOMIC_ACQ_REL, __ATOMIC_ACQUIRE) ? word : found;
}

bool modules_slot_is_wrapped(uint16_t slot)
{
    return wrapped_slots[slot];
}

static bool holds_mpi(const struct order *order)
{
    for (uint32_t i = 0; i < order->wrap_count; i++) {
        if (order_wraps(order)[i].module == WRAP_MPI)
            return true;
    }
    return false;
}

bool modules_is_program(uintptr_t address)
{
    for (uint32_t i = 0, limit = SHARED_LOAD(module_limit); i < limit; i++) {
        const struct order *order = SHARED_LOAD(modules[i].order);
        if (order != NULL && address >= modules[i].first_entry &&
            address < modules[i].bias + order->segments[order->segment_count - 1].end)
            return !holds_mpi(order);
    }
    return false;
}

const struct order *modules_order_at(uintptr_t address, uintptr_t *bias)
{
    for (uint32_t i = 0, limit = SHARED_LOAD(module_limit); i < limit; i++) {
        const struct order *order = SHARED_LOAD(modules[i].order);
        if (order != NULL && address >= modules[i].bias + order->segments[0].start &&
            address < modules[i].bias + order->segments[order->segment_count - 1].end) {
            *bias = modules[i].bias;
            return order;
        }
    }
    return NULL;
}

uintptr_t modules_bias(uint32_t number)
{
    return modules[number].bias;
}

uint64_t *modules_control_of(struct slot slot)
{
    const struct module *module = slot.module < MODULES_MAX ? &modules[slot.module] : NULL;
    if (slot.state == SLOT_EMPTY || module == NULL || module->order == NULL || slot.site >= module->order->site_count)
        return NULL;
    return &module->controls[slot.site];
}

static bool origin_in(const struct module *module, const struct order *order, uintptr_t pc, struct origin *origin)
{
    const struct order_site *sites = order_sites(order);
    const uint8_t *gate = guard_at(module, order, order->guard_count), *annex = gate + ARCH_GATE_BYTES;
    size_t guard = (pc - (uintptr_t)guard_at(module, order, 0)) / GUARD_BYTES;
    if (guard < order->guard_count) {
        *origin = (struct origin){.address = module->bias + order_wraps(order)[guard].entry};
        return true;
    }
    if (pc - (uintptr_t)gate < ARCH_GATE_BYTES) {
        *origin = arch_gate_origin((uint32_t)(pc - (uintptr_t)gate));
        return true;
    }
    size_t index = (pc - (uintptr_t)module->stubs) / STUB_BYTES;
    if (pc >= (uintptr_t)annex) {
        for (index = 0; index < order->site_count && pc >= (uintptr_t)annex + annex_bytes(&sites[index]); index++)
            annex += annex_bytes(&sites[index]);
        if (index == order->site_count)
            return false;
    }
    const struct order_site *site = &sites[index];
    return arch_stub_origin(pc, module->stubs + index * STUB_BYTES, annex + header_bytes(site),
                            (const uint8_t *)(module->bias + site->entry), site, order_code(order) + site->code_offset,
                            origin);
}

static bool origin_in_veneers(const struct module *module, const struct order *order, uintptr_t pc,
                              struct origin *origin)
{
    uintptr_t distance = pc - (uintptr_t)module->veneers.start;
    uint32_t each_bytes = module->veneers.each_bytes;
    if (distance >= (uintptr_t)order->site_count * each_bytes)
        return false;
    const struct order_site *site = &order_sites(order)[distance / each_bytes];
    return arch_veneer_origin((uint32_t)(distance % each_bytes), (const uint8_t *)(module->bias + site->entry), site,
                              order_code(order) + site->code_offset, origin);
}

bool modules_find_origin(uintptr_t pc, struct origin *origin)
{
    if (!stub_zones[pc / STUB_ZONE_BYTES % STUB_ZONES])
        return false;
    for (uint32_t i = 0, limit = SHARED_LOAD(module_limit); i < limit; i++) {
        const struct module *module = &modules[i];
        const struct order *order = SHARED_LOAD(module->order);
        if (order != NULL && pc >= (uintptr_t)module->stubs && pc < (uintptr_t)module->area + module->area_bytes)
            return origin_in(module, order, pc, origin);
        if (order != NULL && module->veneers.start != NULL && origin_in_veneers(module, order, pc, origin))
            return true;
    }
    return false;
}

uint32_t modules_function_key(uintptr_t address)
{
    for (uint32_t i = 0, limit = SHARED_LOAD(module_limit); i < limit; i++) {
        const struct module *module = &modules[i];
        const struct order *order = SHARED_LOAD(module->order);
        if (order == NULL || address < module->first_entry || address >= module->last_entry)
            continue;
        const struct order_site *site = order_sites(order);
        for (uint32_t count = order->site_count; count > 1; count -= count / 2)
            site += module->bias + site[count / 2].entry <= address ? count / 2 : 0;
        uint64_t number = (module->control_offset - CONTROLS_OFFSET) / sizeof(uint64_t) + (site - order_sites(order));
        return site->reaches_next ? (uint32_t)number + 1 : 0;
    }
    return 0;
}

static int protection_at(const struct order *order, uint32_t address)
{
    uint32_t i = 0;
    while (i + 1 < order->segment_count && address >= order->segments[i].end)
        i++;
    return (int)order->segments[i].protection;
}

static bool take_out(const struct module *module, uint32_t index)
{
    const struct order_site *site = &order_sites(module->order)[index];
    uint8_t *entry = patch_place(module, site), *stub = module->stubs + (size_t)index * STUB_BYTES;
    bool is_alone = &__libc_single_threaded != NULL && __libc_single_threaded;
    /* A program that has made its code writable patches it itself, and neither that nor the protection is ours. */
    bool is_ours = !system_is_writable((uintptr_t)entry) &&
                   !system_is_writable((uintptr_t)entry + ORDER_PATCH_BYTES - 1) &&
                   system_is_readable((uintptr_t)entry) && arch_is_patched(entry, patch_target(module, index));
    bool restores = is_ours && (is_alone || arch_can_unpatch(entry));
    uint8_t *place = restores ? entry : stub;

    if (!system_protect(place, ORDER_PATCH_BYTES, PROT_READ | PROT_WRITE | PROT_EXEC))
        return false;
    if (restores)
        arch_unpatch(entry, site->original);
    else
        arch_stub_bypass(stub);
    system_protect(place, ORDER_PATCH_BYTES,
                   restores ? protection_at(module->order, site->entry) : PROT_READ | PROT_EXEC);
    return true;
}

void modules_remove_patch(uint64_t *control)
{
    const struct module *module = module_holding(control);
    if (module == NULL || SHARED_LOAD(rewriting))
        return;
    uint64_t mask = system_block_signals();
    if (!__atomic_test_and_set(&rewriting, __ATOMIC_ACQUIRE)) {
        uint16_t number = control_slot(*control);
        struct slot *slot = &agent.process->slots[number];
        /* Said first, so that no call goes uncounted while the count still passes for exact. */
        SHARED_STORE(slot->state, SLOT_REMOVED);
        if (!take_out(module, (uint32_t)(control - module->controls))) {
            SHARED_STORE(slot->state, SLOT_STUCK);
            SHARED_STORE(*control, control_make(MODE_COUNTING, number, 0, 0));
        }
        __atomic_clear(&rewriting, __ATOMIC_RELEASE);
    }
    system_restore_signals(mask);
}
