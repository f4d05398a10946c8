/* Decodes every instruction of a file once. Ranges are independent here, so a large file is shared among threads. */
#include "plan/plan.h"
#include "plan/stack_tracker.h"

enum {
    BATCH_RANGES = 64,
    CODE_BYTES_PER_THREAD = 2 << 20,
    THREADS_MAX = 8,
    TABLE_ENTRIES_MAX = 1024 /* of a table whose length is not known */
};

struct scanner {
    const struct plan *plan;
    int *next_batch;
    GArray *references;
    GArray *tables; /* the range's references to data, which matter only if it turns out to jump indirectly */
    uint32_t index;
    struct range range;
    const struct cfi_range *frame; /* the one that is being followed, or NULL for the tracker */
    unsigned next_frame;           /* the first that has not been followed */
    uint64_t frame_changes_at;
    struct cfi_cursor cursor;
    struct stack_tracker tracker;
    uint32_t furthest_target;
    bool is_in_epilogue;
    bool has_spent_link; /* the link register has been given another value than the return address */
};

static unsigned first_frame_after(const GArray *frames, uint64_t address)
{
    unsigned low = 0;
    for (unsigned high = frames->len; low < high;) {
        unsigned middle = low + (high - low) / 2;
        if (g_array_index(frames, struct cfi_range, middle).end <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static void change_frame(struct scanner *scanner, uint64_t address)
{
    const GArray *frames = scanner->plan->frames;
    if (scanner->frame)
        scanner->tracker.depth = DEPTH_UNKNOWN;
    scanner->frame = NULL;
    scanner->frame_changes_at = UINT64_MAX;
    for (; scanner->next_frame < frames->len; scanner->next_frame++) {
        const struct cfi_range *frame = &g_array_index(frames, struct cfi_range, scanner->next_frame);
        if (frame->end <= address)
            continue;
        scanner->frame_changes_at = frame->start > address ? frame->start : frame->end;
        if (frame->start <= address) {
            scanner->frame = frame;
            cfi_cursor_start(&scanner->cursor, scanner->plan->file, frame);
        }
        return;
    }
}

/* A function that has a link register saves it where it likes. */
static bool is_link_slot(struct scanner *scanner, const struct instruction *instruction, uint64_t address)
{
    if (instruction->slot_base == arch.fp)
        return scanner->tracker.copies >> arch.fp & 1 && instruction->slot_offset == arch.frame_return_slot;
    if (!scanner->frame)
        return scanner->tracker.link_depth && scanner->tracker.depth != DEPTH_UNKNOWN &&
               (int64_t)scanner->tracker.depth - instruction->slot_offset == scanner->tracker.link_depth;
    struct cfi_rule rule = cfi_cursor_seek(&scanner->cursor, address);
    return rule.cfa.kind == PLACE_SUM && rule.cfa.reg == arch.sp && rule.return_address.kind == PLACE_AT_CFA &&
           (int64_t)instruction->slot_offset - rule.cfa.offset == rule.return_address.offset;
}

static bool is_return_slot(struct scanner *scanner, const struct instruction *instruction, uint64_t address)
{
    int32_t depth;
    if (arch.has_link_register)
        return is_link_slot(scanner, instruction, address);
    if (scanner->frame) {
        struct cfi_place cfa = cfi_cursor_seek(&scanner->cursor, address).cfa;
        if (cfa.reg != instruction->slot_base || cfa.kind == PLACE_UNKNOWN)
            return false;
        if (cfa.kind == PLACE_AT_SUM) /* a realigned frame, whose record holds a copy of the return address */
            return cfa.reg == arch.fp && instruction->slot_offset == arch.frame_return_slot;
        depth = cfa.offset;
    } else {
        depth = stack_tracker_depth(&scanner->tracker, instruction->slot_base);
    }
    return depth != DEPTH_UNKNOWN && (int64_t)instruction->slot_offset - depth == arch.return_slot;
}

/* Whether the function is known to have something on the stack. */
static bool is_in_frame(struct scanner *scanner, uint64_t address)
{
    if (!scanner->frame)
        return scanner->tracker.depth != DEPTH_UNKNOWN && scanner->tracker.depth != arch.entry_depth;
    struct cfi_rule rule = cfi_cursor_seek(&scanner->cursor, address);
    /* Older compilers' tables say nothing about epilogues. */
    return !cfi_rule_is_entry(&rule) && !scanner->is_in_epilogue;
}

/* Compilers restore the stack pointer only in a frame that they find through another register. Assembly keeps it in a
 * register that calls preserve. */
static bool restores_own_stack(struct scanner *scanner, const struct instruction *instruction, uint64_t address)
{
    if (scanner->frame) {
        struct cfi_place cfa = cfi_cursor_seek(&scanner->cursor, address).cfa;
        if (cfa.kind != PLACE_SUM || cfa.reg != arch.sp)
            return true;
    }
    return (scanner->tracker.copies & arch.preserved_registers) >> instruction->stack_register & 1;
}

static void note_stack(struct scanner *scanner, const struct instruction *instruction, uint64_t address)
{
    enum instruction_stack effect = instruction->stack;
    if (effect == STACK_TO_REGISTER) {
        scanner->tracker.copies |= 1U << instruction->stack_register;
        return;
    }
    bool is_loaded = effect == STACK_FROM_REGISTER || effect == STACK_FROM_FRAME;
    if (effect == STACK_SWITCH || (is_loaded && !restores_own_stack(scanner, instruction, address)))
        scanner->range.traits |= TRAIT_USES_RETURN_ADDRESS;
    scanner->range.traits |= TRAIT_HAS_FRAME;
    scanner->is_in_epilogue = effect == STACK_FROM_REGISTER || (effect == STACK_ADJUST && instruction->stack_delta > 0);
}

/* Once it is saved, compilers use the link register like any other. */
static void note_link(struct scanner *scanner, enum instruction_link link, uint64_t address)
{
    bool is_intact =
        !scanner->has_spent_link ||
        (scanner->frame && cfi_cursor_seek(&scanner->cursor, address).return_address.kind == PLACE_UNCHANGED);
    if (link == LINK_STRIPPED || (link == LINK_READ && is_intact))
        scanner->range.traits |= TRAIT_USES_RETURN_ADDRESS;
    scanner->has_spent_link |= link == LINK_WRITTEN;
}

static void refer(struct scanner *scanner, uint64_t target, enum reference_kind kind)
{
    plan_add_reference(scanner->references, scanner->index, target, kind);
}

static void note_operand(struct scanner *scanner, const struct instruction *instruction)
{
    const struct plan *plan = scanner->plan;
    enum instruction_operand operand = instruction->operand;
    bool is_fixed = plan->file->header->e_type == ET_EXEC;
    if (operand == OPERAND_COPY || (!is_fixed && (operand == OPERAND_VALUE || operand == OPERAND_TABLE)))
        return;

    bool is_address = operand == OPERAND_ADDRESS || operand == OPERAND_VALUE;
    if (instruction->target >= plan->code_start && instruction->target < plan->code_end)
        refer(scanner, instruction->target, is_address ? REFERENCE_ADDRESS : REFERENCE_READ);
    if (is_address && instruction->target > scanner->range.start && instruction->target < scanner->range.end)
        scanner->range.label = instruction->target;
    if (operand == OPERAND_ADDRESS || operand == OPERAND_TABLE)
        plan_add_reference(scanner->tables, scanner->index, instruction->target,
                           operand == OPERAND_TABLE ? REFERENCE_POINTER_TABLE : REFERENCE_OFFSET_TABLE);
}

static void note_jump(struct scanner *scanner, const struct instruction *instruction, uint64_t address)
{
    struct range *range = &scanner->range;
    uint64_t target = instruction->target;
    if (target >= range->start && target < range->end) {
        if (target - range->start < range->patch_end)
            range->traits |= TRAIT_BRANCH_INTO_PATCH;
        scanner->furthest_target = MAX(scanner->furthest_target, target);
        return;
    }
    range->traits |= TRAIT_MAY_RETURN;
    if (is_in_frame(scanner, address))
        refer(scanner, target, REFERENCE_JUMP_IN_FRAME);
    else
        refer(scanner, target, instruction->flow == FLOW_JUMP ? REFERENCE_JUMP : REFERENCE_BRANCH);
}

/* Returns whether the indirect jump at ADDRESS goes through a table that the architecture explains. */
static bool follow_table(struct scanner *scanner, uint64_t address)
{
    struct range *range = &scanner->range;
    struct jump_table table;
    if (!arch_describe_table(range->code, range->start, address - range->start, &table) || table.base < range->start ||
        table.base >= range->end)
        return false;
    /* A table whose address was computed long before the jump is not in a loop around the entry. */
    struct reader reader = table.address ? reader_at(scanner->plan->file, table.address) : (struct reader){0};
    uint64_t sign = table.is_signed ? UINT64_C(1) << (8 * table.entry_bytes - 1) : 0;
    for (uint32_t i = 0; i < (table.length ?: TABLE_ENTRIES_MAX) && reader.left >= table.entry_bytes; i++) {
        uint64_t target = table.base + (((reader_fixed(&reader, table.entry_bytes) ^ sign) - sign) << table.shift);
        bool is_within = target >= range->start && target <= range->end;
        if (!is_within && !table.length)
            break;
        if (!is_within || target - range->start < range->patch_end)
            refer(scanner, target, REFERENCE_BRANCH);
    }
    return true;
}

static void note_flow(struct scanner *scanner, const struct instruction *instruction, uint64_t address)
{
    struct range *range = &scanner->range;
    bool has_slot = instruction->operand == OPERAND_MEMORY;

    switch (instruction->flow) {
    case FLOW_JUMP:
    case FLOW_BRANCH:
        note_jump(scanner, instruction, address);
        break;
    case FLOW_CALL:
        refer(scanner, instruction->target, REFERENCE_CALL);
        break;
    case FLOW_CALL_INDIRECT:
        if (has_slot)
            refer(scanner, instruction->target, REFERENCE_CALL_SLOT);
        else
            range->traits |= TRAIT_CALLS_OUT;
        break;
    case FLOW_JUMP_INDIRECT:
        if (follow_table(scanner, address))
            break;
        range->traits |= TRAIT_MAY_RETURN | (has_slot ? 0 : TRAIT_JUMPS_INDIRECTLY);
        if (has_slot)
            refer(scanner, instruction->target, REFERENCE_JUMP_SLOT);
        else if (!is_in_frame(scanner, address))
            range->open_jumps++;
        break;
    case FLOW_RETURN:
        range->traits |= TRAIT_MAY_RETURN;
        break;
    default:
        return;
    }
    scanner->is_in_epilogue = false;
}

/* Whether control may pass from the range's last instruction to whatever follows its padding. */
static void note_end(struct scanner *scanner, const struct instruction *last, bool had_frame)
{
    struct range *range = &scanner->range;
    if (scanner->frame && scanner->frame->is_signal_frame)
        return;
    if (last->flow == FLOW_NEXT || last->flow == FLOW_BRANCH || scanner->furthest_target >= range->code_end)
        range->traits |= TRAIT_RUNS_OFF_END;
    else if (last->flow == FLOW_CALL && !had_frame) /* with a frame it can't go on into an entry, so never returns */
        range->final_call = (uint32_t)last->target;
}

static void begin_range(struct scanner *scanner, uint32_t index)
{
    struct range *range = &scanner->range;
    *range = scanner->plan->ranges[index];
    range->code_end = range->start;
    scanner->index = index;
    scanner->furthest_target = 0;
    scanner->is_in_epilogue = scanner->has_spent_link = false;
    scanner->frame = NULL;
    scanner->next_frame = first_frame_after(scanner->plan->frames, range->start);
    g_array_set_size(scanner->tables, 0);
    stack_tracker_start(&scanner->tracker);
    if (range->kind == RANGE_GAP || range->traits & TRAIT_FRAGMENT)
        scanner->tracker.depth = DEPTH_UNKNOWN;

    change_frame(scanner, range->start);
    if (!scanner->frame)
        return;
    struct cfi_rule rule = cfi_cursor_seek(&scanner->cursor, range->start);
    bool has_caller =
        rule.return_address.kind == PLACE_AT_CFA || rule.return_address.kind == cfi_entry_rule().return_address.kind;
    if (scanner->frame->is_signal_frame || !has_caller)
        range->traits |= TRAIT_NOT_AN_ENTRY;
    else if (!cfi_rule_is_entry(&rule))
        range->traits |= TRAIT_STARTS_IN_FRAME;
}

/* Some linkers and assemblers pad with zeros. */
static bool is_zero_fill(const uint8_t *code, size_t size)
{
    return code[0] == 0 && memcmp(code, code + 1, size - 1) == 0;
}

static void scan_range(struct scanner *scanner, uint32_t index)
{
    struct range *range = &scanner->range;
    struct instruction instruction, last = {.flow = FLOW_STOP};
    bool had_frame = false;

    begin_range(scanner, index);
    for (uint64_t address = range->start, next; address < range->end; address = next) {
        const uint8_t *code = range->code + (address - range->start);
        if (is_zero_fill(code, range->end - address))
            break;
        if (!arch_decode(code, range->end - address, address, &instruction)) {
            range->traits |= TRAIT_UNDECODABLE; /* decoding falls back into step, and still finds most branches */
            next = address + 1;
            continue;
        }
        next = address + instruction.length;
        if (address >= scanner->frame_changes_at)
            change_frame(scanner, address);

        if (instruction.slot_base != ARCH_NO_REGISTER) {
            if (instruction.slot_offset >= 0 && is_return_slot(scanner, &instruction, address))
                range->traits |= TRAIT_USES_RETURN_ADDRESS;
            else if (instruction.slot_offset < 0 && instruction.slot_base == arch.sp)
                range->traits |= TRAIT_USES_RED_ZONE;
        }
        if (instruction.link != LINK_UNUSED)
            note_link(scanner, instruction.link, address);
        if (instruction.stack != STACK_UNCHANGED)
            note_stack(scanner, &instruction, address);
        if (instruction.operand != OPERAND_NONE)
            note_operand(scanner, &instruction);
        if (instruction.flow == FLOW_NEXT) {
            last.flow = FLOW_NEXT;
            range->code_end = next;
        } else if (instruction.flow == FLOW_FILLER) {
            last.flow = FLOW_STOP;
        } else if (instruction.flow != FLOW_NOP) {
            note_flow(scanner, &instruction, address);
            had_frame = instruction.flow == FLOW_CALL && is_in_frame(scanner, address);
            last = instruction;
            range->code_end = next;
        }
        if (!scanner->frame)
            stack_tracker_step(&scanner->tracker, &instruction, next);
    }
    note_end(scanner, &last, had_frame);
    if (range->traits & TRAIT_JUMPS_INDIRECTLY)
        g_array_append_vals(scanner->references, scanner->tables->data, scanner->tables->len);
    scanner->plan->ranges[index] = *range;
}

static void *scan_batches(void *data)
{
    struct scanner *scanner = data;
    const struct plan *plan = scanner->plan;
    for (uint32_t first; (first = g_atomic_int_add(scanner->next_batch, BATCH_RANGES)) < plan->range_count;)
        for (uint32_t index = first; index < MIN(first + BATCH_RANGES, plan->range_count); index++)
            if (plan->ranges[index].kind != RANGE_PLT)
                scan_range(scanner, index);
    return NULL;
}

void plan_scan(struct plan *plan)
{
    unsigned wanted = 1 + (plan->code_end - plan->code_start) / CODE_BYTES_PER_THREAD;
    unsigned count = MIN(MIN(wanted, g_get_num_processors()), THREADS_MAX);
    struct scanner scanners[THREADS_MAX];
    GThread *threads[THREADS_MAX] = {NULL};
    int next_batch = 0;

    for (unsigned i = 0; i < count; i++) {
        scanners[i] = (struct scanner){.plan = plan, .next_batch = &next_batch};
        scanners[i].references = g_array_new(FALSE, FALSE, sizeof(struct reference));
        scanners[i].tables = g_array_new(FALSE, FALSE, sizeof(struct reference));
        if (i > 0) /* if there is no thread to be had, the others do its share */
            threads[i] = g_thread_try_new("sonde-plan", scan_batches, &scanners[i], NULL);
    }
    for (unsigned i = 0; i < count; i++) {
        if (i == 0)
            scan_batches(&scanners[i]);
        else if (threads[i])
            g_thread_join(threads[i]);
        g_array_append_vals(plan->references, scanners[i].references->data, scanners[i].references->len);
        g_array_unref(scanners[i].references);
        g_array_unref(scanners[i].tables);
        stack_tracker_clear(&scanners[i].tracker);
    }
}
