#include "select/order_builder.h"

#include "shm/tuning.h"

#include <string.h>
#include <unistd.h>

struct site_purpose {
    uint8_t role, detail;
    bool is_wrapped;
};

struct order_builder {
    const struct image *image;
    const struct wrap_rule *wraps;
    uint32_t wrap_count, next_wrap;
    uint32_t *functions;
    struct site_purpose *purposes;
    uint32_t site_count, shape_count, code_size;
    struct shape_rule shapes[ORDER_SHAPES_MAX];
};

struct order_builder *order_builder_new(const struct image *image, const GArray *wraps)
{
    uint32_t function_count;
    image_functions(image, &function_count);
    struct order_builder *builder = g_new0(struct order_builder, 1);
    builder->image = image;
    builder->wraps = wraps != NULL ? (const struct wrap_rule *)wraps->data : NULL;
    builder->wrap_count = wraps != NULL ? wraps->len : 0;
    builder->functions = g_new(uint32_t, function_count);
    builder->purposes = g_new(struct site_purpose, function_count);
    return builder;
}

const struct wrap_rule *order_builder_rule_at(struct order_builder *builder, uint32_t entry)
{
    while (builder->next_wrap < builder->wrap_count && builder->wraps[builder->next_wrap].entry < entry)
        builder->next_wrap++;
    bool has_rule = builder->next_wrap < builder->wrap_count && builder->wraps[builder->next_wrap].entry == entry;
    return has_rule ? &builder->wraps[builder->next_wrap] : NULL;
}

const struct wrap_rule *order_builder_wrap_at(struct order_builder *builder, uint32_t entry)
{
    const struct wrap_rule *rule = order_builder_rule_at(builder, entry);
    return rule != NULL && !rule->is_only_service ? rule : NULL;
}

static void add_site(struct order_builder *builder, uint32_t function, enum site_role role, unsigned detail)
{
    const uint8_t *code;
    const struct order_site *site = image_function_site(builder->image, function, &code);
    builder->code_size += site->code_size;
    builder->functions[builder->site_count] = function;
    builder->purposes[builder->site_count++] =
        (struct site_purpose){(uint8_t)role, (uint8_t)detail, order_builder_wrap_at(builder, site->entry) != NULL};
}

/* 1 + the index of SHAPE, or 0 if the order has no room for another. */
static unsigned shape_detail(struct order_builder *builder, const struct shape_rule *shape)
{
    for (unsigned i = 0; i < builder->shape_count; i++) {
        if (memcmp(&builder->shapes[i], shape, sizeof *shape) == 0)
            return i + 1;
    }
    if (builder->shape_count == ORDER_SHAPES_MAX)
        return 0;
    builder->shapes[builder->shape_count++] = *shape;
    return builder->shape_count;
}

void order_builder_add_probe(struct order_builder *builder, uint32_t function, const struct shape_rule *shape)
{
    add_site(builder, function, ROLE_PROBE, shape ? shape_detail(builder, shape) : 0);
}

void order_builder_add_counter(struct order_builder *builder, uint32_t function)
{
    add_site(builder, function, ROLE_COUNT_ONLY, 0);
}

void order_builder_add_unseen(struct order_builder *builder, uint32_t function)
{
    add_site(builder, function, ROLE_UNSEEN, 0);
}

void order_builder_add_hook(struct order_builder *builder, uint32_t function, enum site_hook hook)
{
    add_site(builder, function, ROLE_HOOK, hook);
}

static uint64_t patched_page_bytes(const struct order *order)
{
    uint64_t page_size = (uint64_t)sysconf(_SC_PAGESIZE);
    uint64_t bytes = 0, covered_end = 0;
    for (uint32_t i = 0; i < order->site_count; i++) {
        uint64_t entry = order_sites(order)[i].entry;
        uint64_t start = MAX(entry & -page_size, covered_end);
        covered_end = (entry + ORDER_PATCH_BYTES + page_size - 1) & -page_size;
        bytes += covered_end - start;
    }
    return bytes;
}

struct module_order *order_builder_finish(struct order_builder *builder)
{
    size_t shape_bytes = builder->shape_count * sizeof(struct shape_rule);
    size_t wrap_bytes = builder->wrap_count * sizeof(struct wrap_rule);
    size_t size = sizeof(struct order) + builder->site_count * sizeof(struct order_site) + wrap_bytes + shape_bytes +
                  builder->code_size;
    struct order *order = g_malloc(size);
    *order = image_facts(builder->image)->identity;
    order->site_count = builder->site_count;
    order->wrap_count = builder->wrap_count;
    if (wrap_bytes > 0)
        memcpy((void *)order_wraps(order), builder->wraps, wrap_bytes);
    order->guard_count = 0;
    for (uint32_t i = 0; i < order->wrap_count; i++) {
        if (rule_is_guarded(&order_wraps(order)[i]))
            order->guard_count = order->wrap_count;
    }
    order->shape_count = builder->shape_count;
    order->code_size = builder->code_size;
    memcpy((void *)order_shapes(order), builder->shapes, shape_bytes);

    struct order_site *sites = (struct order_site *)order_sites(order);
    uint32_t code_offset = 0;
    for (uint32_t i = 0; i < builder->site_count; i++) {
        const uint8_t *code;
        sites[i] = *image_function_site(builder->image, builder->functions[i], &code);
        sites[i].code_offset = code_offset;
        sites[i].role = builder->purposes[i].role;
        sites[i].is_wrapped = builder->purposes[i].is_wrapped;
        sites[i].reaches_next = i + 1 < builder->site_count && builder->functions[i + 1] == builder->functions[i] + 1;
        sites[i].detail = builder->purposes[i].detail;
        memcpy((uint8_t *)order_code(order) + code_offset, code, sites[i].code_size);
        code_offset += sites[i].code_size;
    }

    struct module_order *result = g_new0(struct module_order, 1);
    result->page_bytes = patched_page_bytes(order);
    result->order = g_bytes_new_take(order, size);
    result->functions = g_renew(uint32_t, builder->functions, builder->site_count);
    result->site_count = builder->site_count;
    result->guard_count = order->guard_count;
    result->guarded = g_new(uint32_t, order->guard_count);
    for (uint32_t i = 0; i < order->guard_count; i++)
        result->guarded[i] = image_function_at(builder->image, order_wraps(order)[i].entry);
    result->unwrapped = IMAGE_NO_FUNCTION;
    g_free(builder->purposes);
    g_free(builder);
    return result;
}

void module_order_free(struct module_order *order)
{
    if (!order)
        return;
    g_bytes_unref(order->order);
    g_free(order->functions);
    g_free(order->guarded);
    g_free(order);
}
