/* Finds the addresses of code that are held in data: jump tables, relocations, plain pointers and landing pads. */
#include "plan/plan.h"

enum {
    SECTION_RELR = 19
}; /* SHT_RELR, which C libraries before 2022 do not define */

void plan_add_reference(GArray *references, uint32_t from, uint64_t target, enum reference_kind kind)
{
    struct reference reference = {.from = from, .target = (uint32_t)target, .kind = kind};
    if (target < UINT32_MAX)
        g_array_append_val(references, reference);
}

static int compare_targets(const void *a, const void *b)
{
    const struct reference *left = a, *right = b;
    if (left->target != right->target)
        return left->target < right->target ? -1 : 1;
    return (left->from > right->from) - (left->from < right->from);
}

/*
 * Reads entries, as offsets from BASE, for as long as they lead to code. A table's length is not written anywhere, but
 * it ends before LIMIT. Returns whether it leads into the range that uses it.
 */
static bool read_table(struct plan *plan, const struct reference *table, uint64_t base, uint64_t limit)
{
    const struct range *user = &plan->ranges[table->from];
    bool has_pointers = table->kind == REFERENCE_POINTER_TABLE, is_own = false;

    for (struct reader reader = reader_at(plan->file, table->target); reader.address < limit;) {
        uint64_t target = has_pointers ? reader_fixed(&reader, 8) : base + reader_pointer(&reader, DW_EH_PE_sdata4);
        uint32_t range = reader.has_failed ? NO_RANGE : plan_range_at(plan, target);
        if (range == NO_RANGE || (base == user->label && range != table->from))
            break;
        is_own |= range == table->from && target != user->start;
        /* Clang points the cases that can't occur at the function's end. */
        if (range == table->from ? target - user->start < user->patch_end : target != user->end)
            plan_add_reference(plan->references, table->from, target, REFERENCE_BRANCH);
    }
    return is_own;
}

static void read_jump_tables(struct plan *plan)
{
    g_autoptr(GArray) list = g_array_new(FALSE, FALSE, sizeof(struct reference));
    for (unsigned i = 0; i < plan->references->len; i++) {
        const struct reference *reference = &g_array_index(plan->references, struct reference, i);
        if (reference->kind == REFERENCE_OFFSET_TABLE || reference->kind == REFERENCE_POINTER_TABLE)
            g_array_append_val(list, *reference);
    }
    g_array_sort(list, compare_targets);

    const struct reference *tables = (const struct reference *)list->data;
    for (unsigned i = 0, next = 0; i < list->len; i++) {
        if (i > 0 && compare_targets(&tables[i - 1], &tables[i]) == 0)
            continue;
        while (next < list->len && tables[next].target <= tables[i].target)
            next++;
        struct range *user = &plan->ranges[tables[i].from];
        uint64_t limit = next < list->len ? tables[next].target : UINT32_MAX;
        bool is_own = read_table(plan, &tables[i], tables[i].target, limit);
        /* Computed gotos in position-independent code use tables of distances from one label. */
        if (!is_own && user->label && tables[i].kind == REFERENCE_OFFSET_TABLE)
            is_own = read_table(plan, &tables[i], user->label, limit);
        if (is_own && user->open_jumps)
            user->open_jumps--;
    }
}

/* Sections that list the places where a tracer may patch. Nothing jumps to those. */
static bool lists_patch_sites(const struct elf_file *file, const Elf64_Shdr *section)
{
    const char *name = elf_file_section_name(file, section);
    return strcmp(name, "__patchable_function_entries") == 0 || strcmp(name, "__mcount_loc") == 0;
}

struct collector {
    struct plan *plan;
    GPtrArray *ignored_sections;
};

static void add_pointer(const struct collector *collector, uint64_t place, uint64_t value)
{
    if (plan_range_at(collector->plan, value) == NO_RANGE)
        return;
    for (unsigned i = 0; i < collector->ignored_sections->len; i++) {
        const Elf64_Shdr *section = collector->ignored_sections->pdata[i];
        if (place - section->sh_addr < section->sh_size)
            return;
    }
    plan_add_reference(collector->plan->references, NO_RANGE, value, REFERENCE_ADDRESS);
}

static void add_pointer_at(const struct collector *collector, uint64_t place)
{
    struct reader reader = reader_at(collector->plan->file, place);
    add_pointer(collector, place, reader_fixed(&reader, 8));
}

static void read_relocations(const struct collector *collector, const Elf64_Shdr *section)
{
    const struct elf_file *file = collector->plan->file;
    size_t count, symbol_count;
    const Elf64_Rela *relocations = imports_relocations(file, section, &count);
    const Elf64_Sym *symbols =
        elf_file_items(file, elf_file_section_of_type(file, SHT_DYNSYM), sizeof(*symbols), &symbol_count);

    for (size_t i = 0; i < count; i++) {
        size_t type = ELF64_R_TYPE(relocations[i].r_info), symbol = ELF64_R_SYM(relocations[i].r_info);
        uint64_t addend = (uint64_t)relocations[i].r_addend;
        if (type == arch.relocation_relative || type == arch.relocation_indirect)
            add_pointer(collector, relocations[i].r_offset, addend);
        else if (type == arch.relocation_absolute && symbol < symbol_count && symbols[symbol].st_shndx != SHN_UNDEF)
            add_pointer(collector, relocations[i].r_offset, symbols[symbol].st_value + addend);
    }
}

/* An even word is the address of a pointer; an odd one is a bitmap of which of the next 63 words are pointers. */
static void read_packed_relocations(const struct collector *collector, const Elf64_Shdr *section)
{
    size_t count;
    const uint64_t *words = elf_file_items(collector->plan->file, section, sizeof(*words), &count);
    uint64_t place = 0;

    for (size_t i = 0; i < count; i++) {
        if (!(words[i] & 1))
            add_pointer_at(collector, place = words[i]);
        for (unsigned bit = 1; words[i] & 1 && bit < 64; bit++) {
            place += sizeof(*words);
            if (words[i] >> bit & 1)
                add_pointer_at(collector, place);
        }
    }
}

/* A program at a fixed address has no relocations, so any aligned word of its data may be a pointer. */
static void read_words(const struct collector *collector, const Elf64_Shdr *section)
{
    struct reader reader = reader_at(collector->plan->file, section->sh_addr);
    reader.left = MIN(reader.left, section->sh_size);
    for (reader_take(&reader, -section->sh_addr % 8); reader.left >= 8;) {
        uint64_t place = reader.address;
        add_pointer(collector, place, reader_fixed(&reader, 8));
    }
}

static bool holds_data(const Elf64_Shdr *section)
{
    uint32_t type = section->sh_type;
    return (section->sh_flags & (SHF_ALLOC | SHF_EXECINSTR)) == SHF_ALLOC &&
           (type == SHT_PROGBITS || type == SHT_INIT_ARRAY || type == SHT_FINI_ARRAY || type == SHT_PREINIT_ARRAY);
}

static void read_data(struct plan *plan)
{
    const struct elf_file *file = plan->file;
    g_autoptr(GPtrArray) ignored = g_ptr_array_new();
    struct collector collector = {plan, ignored};

    for (size_t i = 0; i < file->section_count; i++)
        if (lists_patch_sites(file, &file->sections[i]))
            g_ptr_array_add(ignored, (void *)&file->sections[i]);
    for (size_t i = 0; i < file->section_count; i++) {
        const Elf64_Shdr *section = &file->sections[i];
        if (section->sh_type == SHT_RELA)
            read_relocations(&collector, section);
        else if (section->sh_type == SECTION_RELR)
            read_packed_relocations(&collector, section);
        else if (file->header->e_type == ET_EXEC && holds_data(section))
            read_words(&collector, section);
    }
}

static void read_landing_pads(struct plan *plan)
{
    g_autoptr(GArray) pads = g_array_new(FALSE, FALSE, sizeof(uint64_t));
    for (unsigned i = 0; i < plan->frames->len; i++)
        cfi_landing_pads(plan->file, &g_array_index(plan->frames, struct cfi_range, i), pads);
    for (unsigned i = 0; i < pads->len; i++)
        plan_add_reference(plan->references, NO_RANGE, g_array_index(pads, uint64_t, i), REFERENCE_LANDING_PAD);
}

void plan_find_pointers(struct plan *plan)
{
    read_jump_tables(plan);
    read_data(plan);
    read_landing_pads(plan);
}
