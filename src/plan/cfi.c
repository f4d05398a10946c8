#include "plan/cfi.h"

#include "plan/arch.h"

/* A CIE: what the ranges that refer to it share. */
struct common {
    uint64_t address, code_factor, data_factor, return_register;
    unsigned encoding, table_encoding;
    bool has_augmentation, is_signal_frame;
    struct reader program;
};

static struct reader take_record(struct reader *reader)
{
    uint64_t size = reader_fixed(reader, 4);
    return reader_take(reader, size == UINT32_MAX ? reader_fixed(reader, 8) : size);
}

static struct reader take_block(struct reader *reader)
{
    return reader_take(reader, reader_leb(reader, false));
}

static bool read_common(const struct elf_file *file, uint64_t address, struct common *common)
{
    struct reader section = reader_at(file, address), record = take_record(&section);
    *common = (struct common){.table_encoding = DW_EH_PE_omit};
    if (reader_fixed(&record, 4) != 0)
        return false;
    uint64_t version = reader_fixed(&record, 1);
    const char *letters = (const char *)record.bytes;
    while (reader_fixed(&record, 1))
        continue;
    common->code_factor = reader_leb(&record, false);
    common->data_factor = reader_leb(&record, true);
    common->return_register = version == 1 ? reader_fixed(&record, 1) : reader_leb(&record, false);
    if (record.has_failed || !letters || (letters[0] && letters[0] != 'z'))
        return false;

    common->has_augmentation = letters[0] == 'z';
    struct reader data = common->has_augmentation ? take_block(&record) : record;
    for (; *letters; letters++) {
        if (*letters == 'R')
            common->encoding = reader_fixed(&data, 1);
        else if (*letters == 'L')
            common->table_encoding = reader_fixed(&data, 1);
        else if (*letters == 'P')
            reader_pointer(&data, reader_fixed(&data, 1));
        else if (*letters == 'S')
            common->is_signal_frame = true;
    }
    common->program = record;
    common->address = data.has_failed ? 0 : address;
    return !data.has_failed;
}

/* Reads the next record, and returns whether it is an FDE. *COMMON is reused if it is the right one already. */
static bool read_range(const struct elf_file *file, struct reader *section, struct common *common,
                       struct cfi_range *range, struct reader *program)
{
    *range = (struct cfi_range){.record = section->address};
    struct reader record = take_record(section);
    uint64_t here = record.address, distance = reader_fixed(&record, 4);
    if (!distance || distance >= here)
        return false;
    if (common->address != here - distance && !read_common(file, here - distance, common))
        return false;

    range->start = reader_pointer(&record, common->encoding);
    range->end = range->start + reader_pointer(&record, common->encoding & 0x0f);
    range->is_signal_frame = common->is_signal_frame;
    if (common->has_augmentation) {
        struct reader data = take_block(&record);
        if (common->table_encoding != DW_EH_PE_omit)
            range->exception_table = reader_pointer(&data, common->table_encoding);
    }
    *program = record;
    return !record.has_failed && range->start < range->end;
}

/* Reads .eh_frame_hdr. *TABLE is left empty unless it has the pairs of 32-bit offsets that every linker writes. */
static uint64_t read_index(const struct elf_file *file, uint64_t *base, struct reader *table)
{
    const Elf64_Phdr *segment = elf_file_segment(file, PT_GNU_EH_FRAME);
    *table = (struct reader){0};
    if (!segment)
        return 0;

    struct reader reader = reader_at(file, *base = segment->p_vaddr);
    uint64_t version = reader_fixed(&reader, 1), frames_encoding = reader_fixed(&reader, 1);
    uint64_t count_encoding = reader_fixed(&reader, 1), table_encoding = reader_fixed(&reader, 1);
    uint64_t frames = reader_pointer(&reader, frames_encoding);
    if (version == 1 && table_encoding == (DW_EH_PE_datarel | DW_EH_PE_sdata4))
        *table = reader_take(&reader, 8 * reader_pointer(&reader, count_encoding));
    return frames;
}

static int compare_ranges(const void *a, const void *b)
{
    const struct cfi_range *left = a, *right = b;
    return (left->start > right->start) - (left->start < right->start);
}

GArray *cfi_list(const struct elf_file *file)
{
    GArray *ranges = g_array_new(FALSE, FALSE, sizeof(struct cfi_range));
    const Elf64_Shdr *header = elf_file_section_named(file, ".eh_frame");
    struct common common = {0};
    struct reader unused;
    uint64_t base;

    struct reader section = reader_at(file, header ? header->sh_addr : read_index(file, &base, &unused));
    if (header)
        section.left = MIN(section.left, header->sh_size);
    while (section.address && section.left) {
        struct cfi_range range;
        size_t left = section.left;
        if (read_range(file, &section, &common, &range, &unused))
            g_array_append_val(ranges, range);
        else if (!header && left - section.left == 4)
            break; /* an empty record marks the end */
    }
    g_array_sort(ranges, compare_ranges);
    return ranges;
}

bool cfi_is_searchable(const struct elf_file *file)
{
    uint64_t base;
    struct reader table;
    read_index(file, &base, &table);
    return table.left > 0;
}

bool cfi_search(const struct elf_file *file, uint64_t address, struct cfi_range *range)
{
    uint64_t base = 0, record = 0;
    struct reader table, program;
    read_index(file, &base, &table);

    for (size_t low = 0, high = table.left / 8; low < high;) {
        size_t middle = low + (high - low) / 2;
        int32_t pair[2];
        memcpy(pair, table.bytes + sizeof(pair) * middle, sizeof(pair));
        if (base + (uint64_t)pair[0] <= address) {
            record = base + (uint64_t)pair[1];
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    struct common common = {0};
    struct reader section = reader_at(file, record);
    return record && read_range(file, &section, &common, range, &program) && address >= range->start &&
           address < range->end;
}

void cfi_landing_pads(const struct elf_file *file, const struct cfi_range *range, GArray *pads)
{
    if (!range->exception_table)
        return;
    struct reader table = reader_at(file, range->exception_table);
    unsigned encoding = reader_fixed(&table, 1);
    uint64_t base = encoding == DW_EH_PE_omit ? range->start : reader_pointer(&table, encoding);
    if (reader_fixed(&table, 1) != DW_EH_PE_omit)
        reader_leb(&table, false); /* where the types are */
    encoding = reader_fixed(&table, 1);

    for (struct reader calls = take_block(&table); calls.left;) {
        reader_pointer(&calls, encoding); /* start */
        reader_pointer(&calls, encoding); /* length */
        uint64_t pad = base + reader_pointer(&calls, encoding);
        reader_leb(&calls, false); /* action */
        if (pad != base && !calls.has_failed)
            g_array_append_val(pads, pad);
    }
}

static struct cfi_place make_place(enum cfi_place_kind kind, uint64_t reg, uint64_t offset)
{
    return (struct cfi_place){.kind = kind, .reg = (uint8_t)MIN(reg, ARCH_NO_REGISTER), .offset = (int32_t)offset};
}

/* Understands "register + offset", which realigned stacks and signal frames use, followed by exactly SUFFIX or by 0. */
static struct cfi_place read_expression(struct reader expression, unsigned suffix)
{
    uint64_t operation = reader_fixed(&expression, 1), offset = reader_leb(&expression, true);
    bool is_simple = operation >= DW_OP_breg0 && operation <= DW_OP_breg31 &&
                     (!suffix || reader_fixed(&expression, 1) == suffix) && !expression.left && !expression.has_failed;
    return make_place(is_simple ? PLACE_AT_SUM : PLACE_UNKNOWN, operation - DW_OP_breg0, offset);
}

static void set_place(struct cfi_cursor *cursor, uint64_t reg, struct cfi_place place)
{
    if (reg == arch.fp)
        cursor->rule.fp = place;
    else if (reg == cursor->return_register)
        cursor->rule.return_address = place;
}

static void restore_place(struct cfi_cursor *cursor, uint64_t reg)
{
    set_place(cursor, reg, reg == arch.fp ? cursor->initial.fp : cursor->initial.return_address);
}

static uint64_t read_factored(struct cfi_cursor *cursor, bool is_signed)
{
    return reader_leb(&cursor->program, is_signed) * cursor->data_factor;
}

/* The operations that begin with a register. False if OPERATION is none of them. */
static bool run_register_operation(struct cfi_cursor *cursor, unsigned operation)
{
    struct reader *program = &cursor->program;
    struct cfi_place *cfa = &cursor->rule.cfa, unknown = {.kind = PLACE_UNKNOWN};
    uint64_t reg = reader_leb(program, false);

    switch (operation) {
    case DW_CFA_offset_extended:
    case DW_CFA_offset_extended_sf:
        set_place(cursor, reg, make_place(PLACE_AT_CFA, 0, read_factored(cursor, operation != DW_CFA_offset_extended)));
        return true;
    case DW_CFA_restore_extended:
        restore_place(cursor, reg);
        return true;
    case DW_CFA_same_value:
        set_place(cursor, reg, make_place(PLACE_UNCHANGED, 0, 0));
        return true;
    case DW_CFA_register:
    case DW_CFA_val_offset:
    case DW_CFA_val_offset_sf:
        reader_leb(program, false);
        __attribute__((fallthrough));
    case DW_CFA_undefined:
        set_place(cursor, reg, unknown);
        return true;
    case DW_CFA_expression:
        set_place(cursor, reg, read_expression(take_block(program), 0));
        return true;
    case DW_CFA_val_expression:
        take_block(program);
        set_place(cursor, reg, unknown);
        return true;
    case DW_CFA_def_cfa:
        *cfa = make_place(PLACE_SUM, reg, reader_leb(program, false));
        return true;
    case DW_CFA_def_cfa_sf:
        *cfa = make_place(PLACE_SUM, reg, read_factored(cursor, true));
        return true;
    case DW_CFA_def_cfa_register:
        *cfa = make_place(PLACE_SUM, reg, (uint64_t)cfa->offset);
        return true;
    default:
        return false;
    }
}

static bool run_operation(struct cfi_cursor *cursor)
{
    struct reader *program = &cursor->program;
    unsigned operation = reader_fixed(program, 1), operand = operation & 0x3f;

    switch (operation & 0xc0 ? operation & 0xc0 : operation) {
    case DW_CFA_advance_loc:
        cursor->location += operand * cursor->code_factor;
        return true;
    case DW_CFA_advance_loc1 ... DW_CFA_advance_loc4:
        cursor->location += reader_fixed(program, 1U << (operation - DW_CFA_advance_loc1)) * cursor->code_factor;
        return true;
    case DW_CFA_set_loc:
        cursor->location = reader_pointer(program, cursor->encoding);
        return true;
    case DW_CFA_offset:
        set_place(cursor, operand, make_place(PLACE_AT_CFA, 0, read_factored(cursor, false)));
        return true;
    case DW_CFA_restore:
        restore_place(cursor, operand);
        return true;
    case DW_CFA_remember_state:
        if (cursor->remembered_count == CFI_REMEMBERED_MAX)
            return false;
        cursor->remembered[cursor->remembered_count++] = cursor->rule;
        return true;
    case DW_CFA_restore_state:
        if (!cursor->remembered_count)
            return false;
        cursor->rule = cursor->remembered[--cursor->remembered_count];
        return true;
    case DW_CFA_def_cfa_offset:
        cursor->rule.cfa.offset = (int32_t)reader_leb(program, false);
        return true;
    case DW_CFA_def_cfa_offset_sf:
        cursor->rule.cfa.offset = (int32_t)read_factored(cursor, true);
        return true;
    case DW_CFA_def_cfa_expression:
        cursor->expression = take_block(program);
        cursor->rule.cfa = read_expression(cursor->expression, DW_OP_deref);
        if (cursor->rule.cfa.kind == PLACE_UNKNOWN)
            cursor->rule.cfa.kind = PLACE_EXPRESSION;
        return true;
    case DW_CFA_GNU_args_size:
        reader_leb(program, false);
        return true;
    case DW_CFA_GNU_window_save: /* on AArch64, the return address is now signed, or no longer */
    case DW_CFA_nop:
        return true;
    default:
        return run_register_operation(cursor, operation);
    }
}

static void run_until(struct cfi_cursor *cursor, uint64_t address)
{
    while (cursor->program.left && cursor->location <= address) {
        if (!run_operation(cursor) || cursor->program.has_failed) {
            cursor->program = (struct reader){.has_failed = true};
            cursor->rule.cfa.kind = PLACE_UNKNOWN;
        }
    }
}

void cfi_cursor_start(struct cfi_cursor *cursor, const struct elf_file *file, const struct cfi_range *range)
{
    struct reader section = reader_at(file, range->record), program;
    struct common common = {0};
    struct cfi_range again;

    *cursor = (struct cfi_cursor){.rule.cfa.kind = PLACE_UNKNOWN};
    if (!read_range(file, &section, &common, &again, &program))
        return;
    cursor->code_factor = common.code_factor;
    cursor->data_factor = common.data_factor;
    cursor->return_register = common.return_register;
    cursor->encoding = common.encoding;
    cursor->program = common.program;
    run_until(cursor, UINT64_MAX);
    cursor->initial = cursor->rule;
    cursor->location = range->start;
    if (!cursor->program.has_failed)
        cursor->program = program;
}

struct cfi_rule cfi_cursor_seek(struct cfi_cursor *cursor, uint64_t address)
{
    run_until(cursor, address);
    struct cfi_rule rule = cursor->rule;
    if (rule.cfa.kind == PLACE_EXPRESSION) {
        int32_t depth = arch_plt_depth(cursor->expression.bytes, cursor->expression.left, address);
        rule.cfa = make_place(depth ? PLACE_SUM : PLACE_UNKNOWN, arch.sp, (uint64_t)depth);
    }
    return rule;
}

struct cfi_rule cfi_entry_rule(void)
{
    return (struct cfi_rule){.cfa = {.kind = PLACE_SUM, .reg = arch.sp, .offset = arch.entry_depth},
                             .return_address = {.kind = arch.has_link_register ? PLACE_UNCHANGED : PLACE_AT_CFA,
                                                .offset = arch.return_slot}};
}

bool cfi_rule_is_entry(const struct cfi_rule *rule)
{
    return rule->cfa.kind == PLACE_SUM && rule->cfa.reg == arch.sp && rule->cfa.offset == arch.entry_depth &&
           (arch.has_link_register ||
            (rule->return_address.kind == PLACE_AT_CFA && rule->return_address.offset == arch.return_slot));
}
