/* Divides a file's code into functions, PLT stubs and the gaps between them, by its symbols and unwind tables. */
#include "plan/known_names.h"
#include "plan/plan.h"

enum {
    INDEX_BLOCK_SHIFT = 9
};

/* An executable section. */
struct region {
    uint32_t start, end;
    const uint8_t *code;
    bool is_plt;
    uint32_t stub_bytes; /* 0 if that varies */
};

/* A claim that a function starts somewhere. Where claims coincide, the source listed first prevails. */
struct claim {
    uint32_t start, end; /* equal if the size is not known */
    enum {
        BY_SYMBOL,
        BY_FRAME,
        BY_UNTYPED_SYMBOL
    } source;
};

static int compare_regions(const void *a, const void *b)
{
    const struct region *left = a, *right = b;
    return (left->start > right->start) - (left->start < right->start);
}

static int compare_claims(const void *a, const void *b)
{
    const struct claim *left = a, *right = b;
    if (left->start != right->start)
        return left->start < right->start ? -1 : 1;
    if (left->source != right->source)
        return left->source < right->source ? -1 : 1;
    return (left->end < right->end) - (left->end > right->end);
}

static void add_region(const struct elf_file *file, GArray *regions, uint64_t start, uint64_t size, bool is_plt,
                       uint32_t stub_bytes)
{
    size_t available;
    const uint8_t *code = elf_file_at(file, start, &available);
    if (!code || !size || start >= UINT32_MAX || !(elf_file_segment_at(file, start)->p_flags & PF_X))
        return;
    struct region region = {start, MIN(start + MIN(size, available), UINT32_MAX), code, is_plt, stub_bytes};
    g_array_append_val(regions, region);
}

static GArray *list_regions(const struct elf_file *file)
{
    GArray *regions = g_array_new(FALSE, FALSE, sizeof(struct region));
    for (size_t i = 0; i < file->section_count; i++) {
        const Elf64_Shdr *section = &file->sections[i];
        const char *name = elf_file_section_name(file, section);
        bool is_plt = strcmp(name, ".plt") == 0 || g_str_has_prefix(name, ".plt.") || strcmp(name, ".iplt") == 0;
        uint32_t stub_bytes = section->sh_entsize == 8 ? 8 : arch.plt_stub_bytes;
        if (section->sh_flags & SHF_EXECINSTR)
            add_region(file, regions, section->sh_addr, section->sh_size, is_plt, stub_bytes);
    }
    for (size_t i = 0; !file->section_count && i < file->segment_count; i++)
        if (file->segments[i].p_type == PT_LOAD)
            add_region(file, regions, file->segments[i].p_vaddr, file->segments[i].p_filesz, false, 0);
    g_array_sort(regions, compare_regions);
    return regions;
}

static GArray *list_claims(const struct plan *plan)
{
    GArray *claims = g_array_new(FALSE, FALSE, sizeof(struct claim));
    for (unsigned i = 0; i < plan->symbols->len; i++) {
        const struct symbol *symbol = &g_array_index(plan->symbols, struct symbol, i);
        struct claim claim = {symbol->address, symbol->address + symbol->size,
                              symbol->kind == SYMBOL_UNTYPED ? BY_UNTYPED_SYMBOL : BY_SYMBOL};
        if (symbol->kind != SYMBOL_LABEL && symbol->kind != SYMBOL_DATA)
            g_array_append_val(claims, claim);
    }
    for (unsigned i = 0; i < plan->frames->len; i++) {
        const struct cfi_range *frame = &g_array_index(plan->frames, struct cfi_range, i);
        struct claim claim = {frame->start, frame->end, BY_FRAME};
        if (frame->end <= UINT32_MAX)
            g_array_append_val(claims, claim);
    }
    g_array_sort(claims, compare_claims);
    return claims;
}

static struct range *last_range(GArray *ranges)
{
    return &g_array_index(ranges, struct range, ranges->len - 1);
}

static struct range *add_range(GArray *ranges, const struct region *region, uint32_t start, uint32_t end,
                               enum range_kind kind)
{
    struct range range = {.start = start, .end = end, .owner = ranges->len, .kind = kind};
    range.code = region->code + (start - region->start);
    range.patch_end = arch_patch_offset(range.code, region->end - start) + ORDER_PATCH_BYTES;
    g_array_append_val(ranges, range);
    return last_range(ranges);
}

static const struct import *find_stub_import(const struct plan *plan, const uint8_t *code, uint32_t start, uint32_t end)
{
    struct instruction instruction;
    for (uint32_t at = start; at < end && arch_decode(code + (at - start), end - at, at, &instruction);
         at += instruction.length)
        if (instruction.operand == OPERAND_MEMORY)
            return imports_find(plan->imports, instruction.target);
    return NULL;
}

/* A stub ends with its jump and the padding after that. */
static uint32_t find_stub_end(const struct region *region, uint32_t start)
{
    if (region->stub_bytes)
        return start + MIN(region->stub_bytes, region->end - start);
    struct instruction instruction;
    bool has_jumped = false;
    for (uint32_t at = start; arch_decode(region->code + (at - region->start), region->end - at, at, &instruction);
         at += instruction.length) {
        if (has_jumped && instruction.flow != FLOW_NOP)
            return at;
        has_jumped |= instruction.flow == FLOW_JUMP_INDIRECT;
    }
    return region->end;
}

static void divide_plt(const struct plan *plan, const struct region *region, GArray *ranges)
{
    for (uint32_t start = region->start, end; start < region->end; start = end) {
        end = find_stub_end(region, start);
        const struct import *import = find_stub_import(plan, region->code + (start - region->start), start, end);
        if (!import && start > region->start && !last_range(ranges)->import)
            last_range(ranges)->end = end;
        else
            add_range(ranges, region, start, end, RANGE_PLT)->import = import;
    }
}

static void divide_text(const struct region *region, const struct claim *claims, size_t count, GArray *ranges)
{
    uint32_t covered = region->start; /* where the last range ends */
    bool is_open = false;             /* the last range has no size, and so runs up to the next */

    for (size_t i = 0; i < count; i++) {
        struct claim claim = claims[i];
        if (claim.start < region->start || claim.start >= region->end)
            continue;
        for (; i + 1 < count && claims[i + 1].start == claim.start; i++)
            if (claim.end == claim.start || claims[i + 1].source == BY_FRAME)
                claim.end = MAX(claim.end, claims[i + 1].end);

        bool is_nested = claim.start < covered;
        if (is_nested && claim.source != BY_SYMBOL)
            continue;
        uint32_t owner = is_nested ? last_range(ranges)->owner : ranges->len;
        if (is_nested || is_open)
            last_range(ranges)->end = claim.start;
        else if (covered < claim.start)
            add_range(ranges, region, covered, claim.start, RANGE_GAP);

        covered = MIN(MAX(covered, claim.end), region->end);
        is_open = covered <= claim.start;
        struct range *range = add_range(ranges, region, claim.start, is_open ? region->end : covered, RANGE_FUNCTION);
        if (is_nested) {
            range->traits = TRAIT_NESTED;
            range->owner = owner;
        }
    }
    if (!is_open && covered < region->end)
        add_range(ranges, region, covered, region->end, RANGE_GAP);
}

static void index_ranges(struct plan *plan)
{
    if (!plan->range_count)
        return;
    plan->code_start = plan->ranges[0].start;
    plan->code_end = plan->ranges[plan->range_count - 1].end;
    uint32_t block_count = ((plan->code_end - 1 - plan->code_start) >> INDEX_BLOCK_SHIFT) + 1;
    plan->range_index = g_new(uint32_t, block_count);
    for (uint32_t block = 0, range = 0; block < block_count; block++) {
        while (plan->ranges[range].end <= plan->code_start + (block << INDEX_BLOCK_SHIFT))
            range++;
        plan->range_index[block] = range;
    }
}

uint32_t plan_range_at(const struct plan *plan, uint64_t address)
{
    if (address < plan->code_start || address >= plan->code_end)
        return NO_RANGE;
    uint32_t range = plan->range_index[(address - plan->code_start) >> INDEX_BLOCK_SHIFT];
    while (plan->ranges[range].end <= address)
        range++;
    return address >= plan->ranges[range].start ? range : NO_RANGE;
}

static uint32_t traits_of_symbol(const struct symbol *symbol)
{
    static const struct {
        unsigned name_trait;
        uint32_t range_trait;
    } meanings[] = {
        {NAME_NOT_AN_ENTRY, TRAIT_NOT_AN_ENTRY},
        {NAME_RUNTIME, TRAIT_RUNTIME},
        {NAME_USES_RETURN_ADDRESS, TRAIT_USES_RETURN_ADDRESS},
        {NAME_INSPECTS_CALLER, TRAIT_INSPECTS_CALLER},
    };
    if (symbol->kind == SYMBOL_DATA)
        return TRAIT_NOT_AN_ENTRY;
    if (known_name_owner_length(symbol->name))
        return TRAIT_FRAGMENT;

    uint32_t traits = symbol->kind == SYMBOL_FUNCTION || symbol->kind == SYMBOL_IFUNC ? TRAIT_DECLARED : 0;
    unsigned name_traits = known_name_traits(symbol->name);
    for (size_t i = 0; i < G_N_ELEMENTS(meanings); i++)
        if (name_traits & meanings[i].name_trait)
            traits |= meanings[i].range_trait;
    return traits;
}

static void apply_symbols(struct plan *plan)
{
    for (unsigned i = 0; i < plan->symbols->len; i++) {
        const struct symbol *symbol = &g_array_index(plan->symbols, struct symbol, i);
        uint32_t index = plan_range_at(plan, symbol->address);
        if (index != NO_RANGE && plan->ranges[index].start == symbol->address)
            plan->ranges[index].traits |= traits_of_symbol(symbol);
        else if (index != NO_RANGE)
            plan_add_reference(plan->references, NO_RANGE, symbol->address, REFERENCE_READ);
    }
}

void plan_divide(struct plan *plan)
{
    g_autoptr(GArray) regions = list_regions(plan->file);
    g_autoptr(GArray) claims = list_claims(plan);
    GArray *ranges = g_array_new(FALSE, FALSE, sizeof(struct range));

    for (unsigned i = 0; i < regions->len; i++) {
        const struct region *region = &g_array_index(regions, struct region, i);
        if (ranges->len && region->start < last_range(ranges)->end)
            plan->refusal = "its sections overlap";
        else if (region->is_plt)
            divide_plt(plan, region, ranges);
        else
            divide_text(region, (const struct claim *)claims->data, claims->len, ranges);
    }
    plan->range_count = ranges->len;
    plan->ranges = (struct range *)g_array_free(ranges, FALSE);
    index_ranges(plan);
    apply_symbols(plan);
}
