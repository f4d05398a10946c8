#include "plan/planner.h"

#include "plan/debug_file.h"
#include "plan/known_names.h"
#include "plan/plan.h"

#include <sys/mman.h>

/* The parts of a flat image while they grow. */
struct output {
    struct flat_header header;
    GArray *sites, *functions, *names;
    GByteArray *code;
    GString *strings;
};

static uint32_t add_string(struct output *output, const char *text, size_t length)
{
    uint32_t offset = output->strings->len;
    g_string_append_len(output->strings, text, (gssize)length);
    g_string_append_c(output->strings, '\0');
    return offset;
}

static uint32_t add_text(struct output *output, const char *text)
{
    return add_string(output, text, strlen(text));
}

static void add_name(struct output *output, const char *text, size_t length)
{
    uint32_t offset = add_string(output, text, length);
    g_array_append_val(output->names, offset);
}

static bool is_truncated(const struct elf_file *file)
{
    for (size_t i = 0; i < file->segment_count; i++) {
        const Elf64_Phdr *segment = &file->segments[i];
        if (segment->p_type == PT_LOAD && segment->p_filesz &&
            (segment->p_offset > file->size || segment->p_filesz > file->size - segment->p_offset))
            return true;
    }
    /* Were one of these taken to be empty, the references in it would be missed. */
    for (size_t i = 0, size; i < file->section_count; i++) {
        const Elf64_Shdr *section = &file->sections[i];
        if (section->sh_flags & SHF_ALLOC && section->sh_type != SHT_NOBITS && !elf_file_items(file, section, 1, &size))
            return true;
    }
    return false;
}

/* What the loader adds to the protection of the file's code. */
static uint32_t guard_of(const struct elf_file *file)
{
    enum {
        SEGMENT_GNU_PROPERTY = 0x6474e553,
        NOTE_HEADER_BYTES = 16
    };
    const Elf64_Phdr *segment = arch.guard_property ? elf_file_segment(file, SEGMENT_GNU_PROPERTY) : NULL;
    if (!segment)
        return 0;
    struct reader reader = reader_at(file, segment->p_vaddr);
    reader.left = MIN(reader.left, segment->p_filesz);
    for (reader_take(&reader, NOTE_HEADER_BYTES); reader.left && !reader.has_failed;) {
        uint64_t type = reader_fixed(&reader, 4), size = reader_fixed(&reader, 4);
        struct reader value = reader_take(&reader, (size + 7) / 8 * 8);
        if (type == arch.guard_property)
            return reader_fixed(&value, 4) & 1 ? arch.guard_protection : 0;
    }
    return 0;
}

/* How far it is from END to the next segment; 0 if there is none. */
static uint32_t room_after(const struct elf_file *file, uint64_t end)
{
    uint64_t room = UINT32_MAX;
    for (size_t i = 0; i < file->segment_count; i++)
        if (file->segments[i].p_type == PT_LOAD && file->segments[i].p_vaddr >= end)
            room = MIN(room, file->segments[i].p_vaddr - end);
    return room < UINT32_MAX ? (uint32_t)room : 0;
}

static void read_segments(struct plan *plan, struct order *identity)
{
    const struct elf_file *file = plan->file;
    for (size_t i = 0; i < file->segment_count; i++) {
        const Elf64_Phdr *segment = &file->segments[i];
        if (segment->p_type == PT_DYNAMIC)
            identity->dynamic_address = segment->p_vaddr;
        if (segment->p_type != PT_LOAD || !(segment->p_flags & PF_X))
            continue;
        if (segment->p_flags & PF_W)
            plan->refusal = "its code is writable";
        if (segment->p_vaddr >= UINT32_MAX || segment->p_memsz >= UINT32_MAX - segment->p_vaddr)
            plan->refusal = "it has code beyond 4 GB";
        else if (identity->segment_count == ORDER_SEGMENTS_MAX)
            plan->refusal = "it has too many executable segments";
        else
            identity->segments[identity->segment_count++] =
                (struct order_segment){segment->p_vaddr, segment->p_vaddr + segment->p_memsz,
                                       PROT_EXEC | (segment->p_flags & PF_R ? PROT_READ : 0) |
                                           (segment->p_flags & PF_W ? PROT_WRITE : 0) | guard_of(file),
                                       room_after(file, segment->p_vaddr + segment->p_memsz)};
    }
    if (file->build_id_size) {
        identity->build_id_address = file->build_id_address;
        identity->build_id_size = MIN(file->build_id_size, ORDER_BUILD_ID_MAX);
        memcpy(identity->build_id, file->build_id, identity->build_id_size);
    }
}

static const char *dynamic_string(const struct elf_file *file, uint64_t address)
{
    size_t available;
    const char *text = (const char *)elf_file_at(file, address, &available);
    return text && memchr(text, '\0', available) ? text : "";
}

static bool next_dynamic_entry(struct reader *reader, uint64_t *tag, uint64_t *value)
{
    *tag = reader_fixed(reader, 8);
    *value = reader_fixed(reader, 8);
    return *tag != DT_NULL;
}

static void read_dynamic(struct plan *plan, struct output *output)
{
    const struct elf_file *file = plan->file;
    uint64_t address = output->header.identity.dynamic_address, tag, value, strings = 0;
    if (!address)
        return;

    for (struct reader reader = reader_at(file, address); next_dynamic_entry(&reader, &tag, &value);)
        if (tag == DT_STRTAB)
            strings = value;
    for (struct reader reader = reader_at(file, address); next_dynamic_entry(&reader, &tag, &value);) {
        if (tag == DT_NEEDED) {
            const char *name = dynamic_string(file, strings + value);
            add_name(output, name, strlen(name));
            output->header.needed_count++;
        } else if (tag == DT_SONAME) {
            output->header.soname = add_text(output, dynamic_string(file, strings + value));
        } else if (tag == DT_TEXTREL || (tag == DT_FLAGS && value & DF_TEXTREL)) {
            plan->refusal = "it has text relocations";
        } else if (tag == DT_INIT || tag == DT_FINI) {
            plan_add_reference(plan->references, NO_RANGE, value, REFERENCE_ADDRESS);
        }
    }
}

static void check_sections(struct plan *plan)
{
    const struct elf_file *file = plan->file;
    if (!file->section_count)
        plan->refusal = "it has no section headers";
    for (size_t i = 0; i < file->section_count && !plan->refusal; i++)
        plan->refusal = known_section_refusal(elf_file_section_name(file, &file->sections[i]));
}

static void add_stub_name(struct output *output, const struct plan *plan, const struct import *import)
{
    g_autofree char *name = NULL;
    if (import && import->name[0]) {
        name = g_strconcat(import->name, "@plt", NULL);
    } else if (import) {
        unsigned count;
        const struct symbol *symbols = plan_symbols_at(plan, import->definition, &count);
        if (count)
            name = g_strdup_printf("%.*s@plt", (int)symbols[0].length, symbols[0].name);
    }
    const char *text = name ? name : "[plt]";
    add_name(output, text, strlen(text));
}

static bool has_name(const struct output *output, uint32_t first, const struct symbol *symbol)
{
    for (uint32_t i = first; i < output->names->len; i++) {
        const char *name = output->strings->str + g_array_index(output->names, uint32_t, i);
        if (strncmp(name, symbol->name, symbol->length) == 0 && !name[symbol->length])
            return true;
    }
    return false;
}

static void add_symbol_names(struct output *output, const struct plan *plan, struct image_function *function)
{
    unsigned count;
    const struct symbol *symbols = plan_symbols_at(plan, function->start, &count);
    for (unsigned i = 0; i < count && output->names->len - function->names < UINT8_MAX; i++) {
        bool is_spare_label = symbols[i].kind == SYMBOL_LABEL && count > 1;
        if (symbols[i].kind == SYMBOL_IFUNC || is_spare_label || has_name(output, function->names, &symbols[i]))
            continue;
        add_name(output, symbols[i].name, symbols[i].length);
        function->flags |= symbols[i].is_exported ? FUNCTION_EXPORTED : 0;
    }
}

static enum image_refusal add_site(struct output *output, const struct plan *plan, const struct range *range)
{
    enum image_refusal refusal = plan_entry_refusal(plan, range);
    if (refusal != REFUSAL_NONE)
        return refusal;

    const struct range *next = range + 1;
    size_t size = range->end - range->start, room = size;
    if (next < plan->ranges + plan->range_count && next->kind == RANGE_GAP && next->code == range->code + size)
        room += next->end - next->start;

    struct order_site site;
    uint8_t moved[ORDER_CODE_MAX];
    refusal = arch_move_entry(range->code, size, room, range->start, &site, moved);
    if (refusal == REFUSAL_NONE) {
        site.code_offset = output->code->len;
        g_byte_array_append(output->code, moved, site.code_size);
        g_array_append_val(output->sites, site);
    }
    return refusal;
}

static void add_functions(struct output *output, const struct plan *plan)
{
    g_autofree uint32_t *function_of_range = g_new(uint32_t, plan->range_count);
    for (uint32_t i = 0, count = 0; i < plan->range_count; i++) {
        function_of_range[i] = count;
        count += plan->ranges[i].kind != RANGE_GAP;
    }
    for (uint32_t i = 0; i < plan->range_count; i++) {
        const struct range *range = &plan->ranges[i];
        if (range->kind == RANGE_GAP)
            continue;
        bool is_fragment = range->traits & TRAIT_FRAGMENT;
        struct image_function function = {
            .start = range->start,
            .size = range->end - range->start,
            .owner = function_of_range[is_fragment ? range->owner : i],
            .flags = (is_fragment ? FUNCTION_FRAGMENT : 0) |
                     (range->traits & TRAIT_USES_RETURN_ADDRESS ? FUNCTION_USES_RETURN_ADDRESS : 0) |
                     (range->kind == RANGE_FUNCTION && !(range->traits & TRAIT_CALLS_OUT) ? FUNCTION_LEAF : 0),
            .refusal = add_site(output, plan, range),
            .names = output->names->len,
        };
        function.site = function.refusal == REFUSAL_NONE ? output->sites->len - 1 : FLAT_NO_SITE;
        if (range->kind == RANGE_PLT)
            add_stub_name(output, plan, range->import);
        else
            add_symbol_names(output, plan, &function);
        function.name_count = output->names->len - function.names;
        g_array_append_val(output->functions, function);
    }
}

static GBytes *finish(struct output *output, const struct plan *plan)
{
    struct flat_header *header = &output->header;
    g_autofree char *build_id = elf_file_build_id(plan->file);
    header->build_id = add_text(output, build_id);
    header->refusal = plan->refusal ? add_text(output, plan->refusal) : 0;
    header->is_stripped = plan->is_stripped;
    header->unwinder = plan->unwinder;
    header->hidden_unwinder = plan->hidden_unwinder;
    header->site_count = output->sites->len;
    header->function_count = output->functions->len;
    header->name_count = output->names->len;
    header->code_size = output->code->len;
    header->string_size = output->strings->len;
    return flat_pack(&(struct flat){
        .header = header,
        .sites = (const struct order_site *)output->sites->data,
        .functions = (const struct image_function *)output->functions->data,
        .names = (const uint32_t *)output->names->data,
        .code = output->code->data,
        .strings = output->strings->str,
    });
}

GBytes *planner_run(const struct elf_file *file, const struct flat_key *key, GError **error)
{
    if (is_truncated(file)) {
        g_set_error(error, G_FILE_ERROR, G_FILE_ERROR_INVAL, "%s is truncated or damaged", file->path);
        return NULL;
    }
    g_autoptr(GArray) sites = g_array_new(FALSE, FALSE, sizeof(struct order_site));
    g_autoptr(GArray) functions = g_array_new(FALSE, FALSE, sizeof(struct image_function));
    g_autoptr(GArray) names = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    g_autoptr(GByteArray) code = g_byte_array_new();
    g_autoptr(GString) strings = g_string_new(NULL);
    struct output output = {{.key = *key}, sites, functions, names, code, strings};
    add_text(&output, ""); /* offset 0 stands for no string */

    g_autoptr(GArray) imports = imports_read(file);
    g_autoptr(GArray) frames = cfi_list(file);
    g_autoptr(GArray) symbols = g_array_new(FALSE, FALSE, sizeof(struct symbol));
    g_autoptr(GArray) references = g_array_new(FALSE, FALSE, sizeof(struct reference));
    struct elf_file *debug_file = debug_file_open(file);
    struct plan plan = {file, debug_file, symbols, imports, frames, .references = references};

    check_sections(&plan);
    read_segments(&plan, &output.header.identity);
    read_dynamic(&plan, &output);
    plan_read_symbols(&plan);
    plan_find_unwinder(&plan);
    plan_divide(&plan);
    if (key->is_outline) {
        plan.refusal = "its code has not been read";
    } else {
        plan_scan(&plan);
        plan_find_pointers(&plan);
        plan_judge(&plan);
    }
    add_functions(&output, &plan);
    GBytes *bytes = finish(&output, &plan);

    g_free(plan.ranges);
    g_free(plan.range_index);
    elf_file_close(debug_file);
    return bytes;
}
