#include "agent/core/placing.h"

enum {
    LOWEST_ADDRESS = 1 << 16,
    DONT_REPLACE = 0x100000, /* MAP_FIXED_NOREPLACE; to an older kernel the address is a hint */
};

struct wish {
    size_t bytes;
    uintptr_t low, high, reach;
};

static bool is_within_reach(uintptr_t area, const struct wish *wish)
{
    uintptr_t end = area + wish->bytes;
    return (end > wish->high ? end : wish->high) - (area < wish->low ? area : wish->low) < wish->reach;
}

static uint8_t *try_area(uintptr_t wanted, const struct wish *wish)
{
    uint8_t *area =
        system_map((void *)wanted, wish->bytes, PROT_READ | PROT_WRITE, wanted != 0 ? DONT_REPLACE : 0, -1, 0);
    if (area == NULL || is_within_reach((uintptr_t)area, wish))
        return area;
    system_unmap(area, wish->bytes);
    return NULL;
}

/* Above the code it goes as far away as it can, because the heap grows there. */
uint8_t *placing_map_near(size_t bytes, uintptr_t low, uintptr_t high, uintptr_t reach)
{
    const struct wish wish = {bytes, low, high, reach};
    uint8_t *area = try_area(0, &wish);
    for (uintptr_t gap = bytes + ARCH_PAGE_BYTES * 16; area == NULL && gap + LOWEST_ADDRESS <= low;
         gap += ARCH_SEARCH_STEP_BYTES) {
        if (!is_within_reach(low - gap, &wish))
            break;
        area = try_area(page_floor(low - gap), &wish);
    }
    for (uintptr_t end = low + reach - ARCH_SEARCH_STEP_BYTES; area == NULL && end > high + bytes;
         end -= ARCH_SEARCH_STEP_BYTES)
        area = try_area(page_floor(end - bytes), &wish);
    return area;
}

static const struct order_segment *last_segment(const struct order *order)
{
    return &order->segments[order->segment_count - 1];
}

/* The rest of the code's last page is mapped already. The loader keeps the pages after that inaccessible. */
bool veneers_open(struct veneers *veneers, const struct order *order, uintptr_t bias)
{
    uint32_t each_bytes = 0;
    for (uint32_t i = 0; i < order->site_count; i++) {
        uint32_t bytes = arch_veneer_bytes(&order_sites(order)[i]);
        each_bytes = bytes > each_bytes ? bytes : each_bytes;
    }
    const struct order_segment *segment = last_segment(order);
    uintptr_t code_end = bias + segment->end, start = (code_end + 15) / 16 * 16, hole = page_ceiling(code_end);
    uintptr_t end = start + (size_t)order->site_count * each_bytes;
    if (each_bytes == 0 || end > page_floor(code_end + segment->room) ||
        end - (bias + order->segments[0].start) >= ARCH_REACH_BYTES)
        return false;
    for (uintptr_t page = hole; page < end; page += ARCH_PAGE_BYTES) {
        if (system_is_readable(page))
            return false;
    }
    if (end > hole && system_map((void *)hole, end - hole, PROT_NONE, MAP_FIXED, -1, 0) == NULL)
        return false;
    if (!system_protect((const void *)start, end - start, (int)segment->protection | PROT_READ | PROT_WRITE))
        return false;
    *veneers = (struct veneers){(uint8_t *)start, each_bytes};
    return true;
}

bool veneers_close(const struct veneers *veneers, const struct order *order)
{
    if (veneers->start == NULL)
        return true;
    size_t bytes = (size_t)order->site_count * veneers->each_bytes;
    arch_code_written(veneers->start, bytes);
    return system_protect(veneers->start, bytes, (int)last_segment(order)->protection);
}
