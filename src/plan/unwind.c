#include "plan/unwind.h"

#include "plan/cfi.h"
#include "plan/image_private.h"
#include "plan/stack_tracker.h"

/*
 * Rules are kept in a table without chains: a collision costs one more lookup, and memory is bounded. It starts small,
 * because in a long run a stray sample falls into one library after another.
 */
enum {
    FIRST_SLOT_BITS = 4,
    SLOT_BITS_MAX = 12,
    TRACKED_BYTES_MAX = 16 << 10
};

struct slot {
    uint64_t address_plus_1;
    struct cfi_rule rule;
};

struct unwinder {
    const struct image *image;
    const struct elf_file *file;
    GArray *frames; /* only for a file without a search table */
    struct slot *slots;
    unsigned slot_bits, used_count;
};

struct unwinder *unwinder_new(const struct image *image)
{
    struct unwinder *unwinder = g_new0(struct unwinder, 1);
    unwinder->image = image;
    unwinder->slot_bits = FIRST_SLOT_BITS;
    unwinder->slots = g_new0(struct slot, 1 << FIRST_SLOT_BITS);
    unwinder->file = image_file(image);
    if (elf_file_is_intact(unwinder->file) && !cfi_is_searchable(unwinder->file))
        unwinder->frames = cfi_list(unwinder->file);
    return unwinder;
}

void unwinder_free(struct unwinder *unwinder)
{
    if (!unwinder)
        return;
    if (unwinder->frames)
        g_array_unref(unwinder->frames);
    g_free(unwinder->slots);
    g_free(unwinder);
}

static bool find_frame(const struct unwinder *unwinder, uint64_t address, struct cfi_range *frame)
{
    if (!unwinder->frames)
        return cfi_search(unwinder->file, address, frame);
    for (unsigned low = 0, high = unwinder->frames->len; low < high;) {
        unsigned middle = low + (high - low) / 2;
        *frame = g_array_index(unwinder->frames, struct cfi_range, middle);
        if (address < frame->start)
            high = middle;
        else if (address >= frame->end)
            low = middle + 1;
        else
            return true;
    }
    return false;
}

static struct cfi_rule rule_with_link(const struct stack_tracker *tracker)
{
    struct cfi_rule rule = cfi_entry_rule();
    int32_t fp_depth = stack_tracker_depth(tracker, arch.fp), depth = tracker->depth;
    bool has_record = fp_depth != DEPTH_UNKNOWN && (int64_t)fp_depth - arch.frame_return_slot == tracker->link_depth;
    if (depth == DEPTH_UNKNOWN && !has_record)
        return (struct cfi_rule){.cfa.kind = PLACE_UNKNOWN};
    if (depth == DEPTH_UNKNOWN) {
        depth = fp_depth;
        rule.cfa.reg = arch.fp;
    }
    rule.cfa.offset = depth;
    if (tracker->link_depth && depth >= tracker->link_depth)
        rule.return_address = (struct cfi_place){.kind = PLACE_AT_CFA, .offset = -tracker->link_depth};
    if (has_record && depth >= fp_depth)
        rule.fp = (struct cfi_place){.kind = PLACE_AT_CFA, .offset = -fp_depth};
    return rule;
}

/* For code without an unwind table: assembly kernels, and the PLTs that lld writes. */
static struct cfi_rule track_rule(const struct unwinder *unwinder, uint64_t address)
{
    struct cfi_rule rule = cfi_entry_rule(), none = {.cfa.kind = PLACE_UNKNOWN};
    uint32_t count, index = image_function_at(unwinder->image, address);
    if (index == IMAGE_NO_FUNCTION)
        return none;
    const struct image_function *function = &image_functions(unwinder->image, &count)[index];
    const char *name = image_function_name(unwinder->image, index, 0);
    bool is_entry = function->refusal != REFUSAL_NOT_AN_ENTRY || (name && g_str_has_suffix(name, "@plt"));
    if (!is_entry || function->flags & FUNCTION_FRAGMENT || address - function->start > TRACKED_BYTES_MAX)
        return none;

    struct reader code = reader_at(unwinder->file, function->start);
    struct stack_tracker tracker = {0};
    struct instruction instruction;
    stack_tracker_start(&tracker);
    while (code.left && arch_decode(code.bytes, code.left, code.address, &instruction) &&
           code.address + instruction.length <= address) {
        reader_take(&code, instruction.length);
        stack_tracker_step(&tracker, &instruction, code.address);
    }
    stack_tracker_clear(&tracker);
    if (arch.has_link_register)
        return rule_with_link(&tracker);

    int32_t fp_depth = stack_tracker_depth(&tracker, arch.fp);
    if (fp_depth != DEPTH_UNKNOWN && (int64_t)fp_depth + arch.return_slot == arch.frame_return_slot) {
        rule.cfa = (struct cfi_place){.kind = PLACE_SUM, .reg = arch.fp, .offset = fp_depth};
        rule.fp = (struct cfi_place){.kind = PLACE_AT_CFA, .offset = -fp_depth};
        if (tracker.depth == DEPTH_UNKNOWN || tracker.depth >= fp_depth)
            return rule;
        rule = cfi_entry_rule();
    }
    rule.cfa.offset = tracker.depth;
    return tracker.depth == DEPTH_UNKNOWN ? none : rule;
}

static struct cfi_rule find_rule(const struct unwinder *unwinder, uint64_t address)
{
    struct cfi_range frame;
    struct cfi_cursor cursor;
    if (!elf_file_is_intact(unwinder->file))
        return (struct cfi_rule){.cfa.kind = PLACE_UNKNOWN};
    if (!find_frame(unwinder, address, &frame))
        return track_rule(unwinder, address);
    cfi_cursor_start(&cursor, unwinder->file, &frame);
    return cfi_cursor_seek(&cursor, address);
}

static bool evaluate(struct cfi_place place, const struct unwind_frame *frame, uint64_t cfa,
                     const struct unwind_stack *stack, uint64_t *value)
{
    uint64_t sum = (uint64_t)(int64_t)place.offset;
    if (place.kind == PLACE_AT_CFA)
        sum += cfa;
    else if ((place.kind == PLACE_SUM || place.kind == PLACE_AT_SUM) && (place.reg == arch.sp || place.reg == arch.fp))
        sum += place.reg == arch.sp ? frame->sp : frame->fp;
    else
        return false;

    if (place.kind == PLACE_SUM) {
        *value = sum;
        return true;
    }
    if (stack->size < sizeof(*value) || sum - stack->address > stack->size - sizeof(*value))
        return false;
    memcpy(value, stack->bytes + (sum - stack->address), sizeof(*value));
    return true;
}

static struct slot *slot_for(const struct unwinder *unwinder, uint64_t address)
{
    return &unwinder->slots[address * UINT64_C(0x9e3779b97f4a7c15) >> (64 - unwinder->slot_bits)];
}

/* Each slot becomes two, so no rule is lost. */
static void double_slots(struct unwinder *unwinder)
{
    g_autofree struct slot *old = unwinder->slots;
    size_t old_count = (size_t)1 << unwinder->slot_bits++;
    unwinder->slots = g_new0(struct slot, 2 * old_count);
    for (size_t i = 0; i < old_count; i++)
        if (old[i].address_plus_1 != 0)
            *slot_for(unwinder, old[i].address_plus_1 - 1) = old[i];
}

static const struct slot *find_slot(struct unwinder *unwinder, uint64_t address)
{
    struct slot *slot = slot_for(unwinder, address);
    if (slot->address_plus_1 == address + 1)
        return slot;
    if (unwinder->slot_bits < SLOT_BITS_MAX && 2 * unwinder->used_count >= 1U << unwinder->slot_bits) {
        double_slots(unwinder);
        slot = slot_for(unwinder, address);
    }
    unwinder->used_count += slot->address_plus_1 == 0;
    *slot = (struct slot){address + 1, find_rule(unwinder, address)};
    return slot;
}

bool unwinder_step(struct unwinder *unwinder, uint64_t address, const struct unwind_stack *stack,
                   struct unwind_frame *frame)
{
    const struct slot *slot = find_slot(unwinder, address);
    struct unwind_frame caller = {.fp = frame->fp};
    if (!evaluate(slot->rule.cfa, frame, 0, stack, &caller.sp) || caller.sp < frame->sp)
        return false;
    struct cfi_place place = slot->rule.return_address;
    if (place.kind == PLACE_UNCHANGED)
        caller.pc = frame->link;
    else if (caller.sp == frame->sp || !evaluate(place, frame, caller.sp, stack, &caller.pc))
        return false;
    caller.pc &= ~arch.signature_bits;
    if (!caller.pc)
        return false;
    /* In an epilogue the rule may still name the slot, now below the stack, that the register was restored from. */
    evaluate(slot->rule.fp, frame, caller.sp, stack, &caller.fp);
    *frame = caller;
    return true;
}
