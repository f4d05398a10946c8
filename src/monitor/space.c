#include "monitor/space.h"

#include "shm/guard.h"

struct mapping {
    uint64_t bias;
    struct binary *binary;
};

struct space *space_new(void)
{
    struct space *space = g_new0(struct space, 1);
    space->mappings = g_array_new(FALSE, FALSE, sizeof(struct mapping));
    space->patched = g_array_new(FALSE, FALSE, sizeof(struct patched_module));
    return space;
}

struct space *space_copy(const struct space *space)
{
    struct space *copy = g_new(struct space, 1);
    *copy = *space;
    copy->mappings = g_array_new(FALSE, FALSE, sizeof(struct mapping));
    copy->patched = g_array_new(FALSE, FALSE, sizeof(struct patched_module));
    g_array_append_vals(copy->mappings, space->mappings->data, space->mappings->len);
    g_array_append_vals(copy->patched, space->patched->data, space->patched->len);
    return copy;
}

void space_free(struct space *space)
{
    if (space == NULL)
        return;
    g_array_unref(space->mappings);
    g_array_unref(space->patched);
    g_free(space);
}

static struct mapping *mapping_at(const struct space *space, guint index)
{
    return &g_array_index(space->mappings, struct mapping, index);
}

static struct patched_module *patched_at(const struct space *space, guint number)
{
    return &g_array_index(space->patched, struct patched_module, number);
}

/* How many mappings have a bias of ADDRESS or less. */
static guint count_up_to(const struct space *space, uint64_t address)
{
    guint low = 0, high = space->mappings->len;
    while (low < high) {
        guint middle = (low + high) / 2;
        if (mapping_at(space, middle)->bias <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

void space_map(struct space *space, uint64_t bias, struct binary *binary)
{
    g_array_insert_val(space->mappings, count_up_to(space, bias), ((struct mapping){bias, binary}));
}

void space_unmap(struct space *space, uint64_t bias)
{
    guint count = count_up_to(space, bias);
    if (count == 0 || mapping_at(space, count - 1)->bias != bias)
        return;
    for (guint number = 0; number < space->patched->len; number++) {
        if (patched_at(space, number)->bias == bias)
            patched_at(space, number)->is_loaded = false;
    }
    g_array_remove_index(space->mappings, count - 1);
}

int space_patch(struct space *space, uint64_t bias, struct binary *binary, const struct sealed_order *order)
{
    for (guint number = 0; number < space->patched->len; number++) {
        struct patched_module *module = patched_at(space, number);
        if (module->order == order && !module->is_loaded) {
            module->is_loaded = true;
            module->bias = bias;
            return (int)number;
        }
    }
    uint64_t bytes = BLOCK_ROUND(order->plan->site_count * sizeof(uint64_t));
    if (space->patched->len >= MODULES_MAX || space->control_bytes + bytes > CONTROLS_BYTES)
        return -1;
    g_array_append_val(space->patched,
                       ((struct patched_module){binary, order, bias, space->control_bytes, bytes, true}));
    space->control_bytes += bytes;
    return (int)space->patched->len - 1;
}

const struct patched_module *space_patched(const struct space *space, uint32_t number)
{
    return number < space->patched->len ? patched_at(space, number) : NULL;
}

uint64_t space_patch_bytes(const struct space *space)
{
    uint64_t bytes = 0;
    for (guint number = 0; number < space->patched->len; number++)
        bytes += patched_at(space, number)->is_loaded ? patched_at(space, number)->order->memory_bytes : 0;
    return bytes;
}

static bool is_code(const struct image *image, uint32_t address)
{
    const struct order *identity = &image_facts(image)->identity;
    for (uint32_t i = 0; i < identity->segment_count; i++) {
        if (address >= identity->segments[i].start && address < identity->segments[i].end)
            return true;
    }
    return false;
}

struct location space_locate(const struct space *space, uint64_t address, bool may_plan)
{
    const struct location nowhere = {NULL, 0, IMAGE_NO_FUNCTION};
    guint count = count_up_to(space, address);
    const struct mapping *mapping = count > 0 ? mapping_at(space, count - 1) : NULL;
    if (mapping == NULL || address - mapping->bias > UINT32_MAX || !(may_plan || binary_is_ready(mapping->binary)))
        return nowhere;
    const struct image *image = binary_image(mapping->binary);
    if (image == NULL)
        return nowhere;
    uint32_t in_file = (uint32_t)(address - mapping->bias), function = image_function_at(image, in_file);
    if (function == IMAGE_NO_FUNCTION && !is_code(image, in_file))
        return nowhere;
    return (struct location){mapping->binary, in_file, function};
}

/* DISTANCE is from the module's first stub. Throughout a guard, the stack is as at the beginning of a stub. */
static uint32_t function_of_stub(const struct patched_module *module, uint64_t distance, uint32_t *offset)
{
    const struct module_order *plan = module->order->plan;
    uint64_t guard = (distance - (uint64_t)plan->site_count * STUB_BYTES) / GUARD_BYTES;
    *offset = guard < plan->guard_count ? 0 : (uint32_t)(distance % STUB_BYTES);
    if (guard < plan->guard_count)
        return plan->guarded[guard];
    return distance / STUB_BYTES < plan->site_count ? plan->functions[distance / STUB_BYTES] : IMAGE_NO_FUNCTION;
}

bool space_locate_stub(const struct space *space, const uint64_t *stubs, uint64_t address, struct location *location,
                       uint32_t *offset)
{
    for (guint number = 0; number < space->patched->len; number++) {
        const struct patched_module *module = patched_at(space, number);
        uint64_t distance = address - stubs[number];
        if (!module->is_loaded || stubs[number] == 0)
            continue;
        uint32_t count, function = function_of_stub(module, distance, offset);
        if (function == IMAGE_NO_FUNCTION)
            continue;
        *location =
            (struct location){module->binary, image_functions(module->binary->image, &count)[function].start, function};
        return true;
    }
    return false;
}
