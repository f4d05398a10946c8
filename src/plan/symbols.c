/* Collects the symbols that stand in a file's code, from all of its symbol tables. */
#include "plan/known_names.h"
#include "plan/plan.h"

enum {
    VERSION_HIDDEN = 0x8000
};

static bool classify(const Elf64_Sym *raw, struct symbol *symbol)
{
    switch (ELF64_ST_TYPE(raw->st_info)) {
    case STT_FUNC:
        symbol->kind = SYMBOL_FUNCTION;
        return true;
    case STT_GNU_IFUNC:
        symbol->kind = SYMBOL_IFUNC;
        return true;
    case STT_NOTYPE:
        symbol->kind = symbol->is_local ? SYMBOL_LABEL : SYMBOL_UNTYPED;
        /* Annobin and the linker leave markers that nothing jumps to, and Arm's assemblers $x and $d. */
        return symbol->name[0] != '.' && !(symbol->name[0] == '$' && symbol->is_local) &&
               !g_str_has_prefix(symbol->name, "__start_") && !g_str_has_prefix(symbol->name, "__stop_");
    case STT_OBJECT:
        symbol->kind = SYMBOL_DATA;
        return true;
    default:
        return false;
    }
}

/* Returns whether FILE has such a table. */
static bool read_table(struct plan *plan, const struct elf_file *file, uint32_t type)
{
    const Elf64_Shdr *table = elf_file_section_of_type(file, type);
    const Elf64_Shdr *version_table = type == SHT_DYNSYM ? elf_file_section_of_type(file, SHT_GNU_versym) : NULL;
    size_t count, version_count;
    const Elf64_Sym *raw = elf_file_items(file, table, sizeof(*raw), &count);
    const Elf64_Versym *versions = elf_file_items(file, version_table, sizeof(*versions), &version_count);

    for (size_t i = 1; i < count; i++) {
        const char *name = elf_file_string(file, table->sh_link, raw[i].st_name);
        size_t section = raw[i].st_shndx;
        if (!plan->refusal)
            plan->refusal = known_name_refusal(name, section != SHN_UNDEF);
        if (section >= file->section_count || !(file->sections[section].sh_flags & SHF_EXECINSTR) ||
            raw[i].st_value >= UINT32_MAX)
            continue;

        bool is_local = ELF64_ST_BIND(raw[i].st_info) == STB_LOCAL;
        struct symbol symbol = {
            .name = name,
            .length = (uint32_t)(strchrnul(name, '@') - name),
            .address = (uint32_t)raw[i].st_value,
            .size = (uint32_t)MIN(raw[i].st_size, UINT32_MAX - raw[i].st_value),
            .is_exported = type == SHT_DYNSYM && !is_local,
            .is_local = is_local,
            .is_obsolete = i < version_count && versions[i] & VERSION_HIDDEN,
        };
        if (symbol.length && classify(&raw[i], &symbol))
            g_array_append_val(plan->symbols, symbol);
    }
    return count > 0;
}

void plan_read_symbols(struct plan *plan)
{
    read_table(plan, plan->file, SHT_DYNSYM);
    bool has_own = read_table(plan, plan->file, SHT_SYMTAB);
    bool has_separate = plan->debug_file && read_table(plan, plan->debug_file, SHT_SYMTAB);
    plan->is_stripped = !has_own && !has_separate;
    plan_sort_symbols(plan);
}

/* Lower for the name that a user is likelier to know. */
static uint64_t obscurity(const struct symbol *symbol)
{
    uint64_t rank = !symbol->is_exported;
    rank = rank << 1 | (symbol->kind != SYMBOL_IMPLEMENTATION);
    rank = rank << 1 | symbol->is_obsolete;
    rank = rank << 1 | symbol->is_local;
    rank = rank << 8 | MIN(strspn(symbol->name, "_"), UINT8_MAX);
    return rank << 32 | symbol->length;
}

static int compare_symbols(const void *a, const void *b)
{
    const struct symbol *left = a, *right = b;
    if (left->address != right->address)
        return left->address < right->address ? -1 : 1;
    uint64_t left_rank = obscurity(left), right_rank = obscurity(right);
    return left_rank == right_rank ? memcmp(left->name, right->name, left->length) : left_rank < right_rank ? -1 : 1;
}

void plan_sort_symbols(struct plan *plan)
{
    g_array_sort(plan->symbols, compare_symbols);
}

const struct symbol *plan_symbols_at(const struct plan *plan, uint64_t address, unsigned *count)
{
    const struct symbol *symbols = (const struct symbol *)plan->symbols->data;
    unsigned low = 0;
    for (unsigned high = plan->symbols->len; low < high;) {
        unsigned middle = low + (high - low) / 2;
        if (symbols[middle].address < address)
            low = middle + 1;
        else
            high = middle;
    }
    for (*count = 0; low + *count < plan->symbols->len && symbols[low + *count].address == address;)
        ++*count;
    return *count ? symbols + low : NULL;
}
